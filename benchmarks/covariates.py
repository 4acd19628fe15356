"""Chains with covariates beside statsmodels' MNLogit, and the memory that a million steps take.

Both sides go from observations in memory, through a design for each state, to estimates with errors
that are robust by record. The data are simulated.
"""

import sys
import time

import numpy as np
import pandas as pd

import markovlik as mk
from benchmarks.harness import best, peak_bytes, report, skip


def table(records: int, length: int, k: int, terms: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    z = rng.normal(size=(records, length, terms))
    effects, x = rng.normal(0, 0.2, (k, terms, k)), rng.integers(k, size=(records, length))
    for i in range(1, length):
        logits = np.eye(k)[x[:, i - 1]] + np.einsum("rt,rtb->rb", z[:, i - 1], effects[x[:, i - 1]])
        x[:, i] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    who, when = np.indices(x.shape).reshape(2, -1)
    columns = {f"z{j}": z[..., j].ravel() for j in range(terms)}
    return pd.DataFrame({"id": who, "time": when, "state": x.ravel(), **columns})


def fitted(frame: pd.DataFrame) -> tuple[mk.Data, list[str]]:
    return mk.read(frame, subject="id", time="time", state="state"), list(frame.columns[3:])


def beside_statsmodels(records: int, length: int, k: int, terms: int) -> None:
    what = f"{records * (length - 1):,} steps, {k} states, {terms} columns"
    try:
        from statsmodels.api import MNLogit
    except ImportError:
        return skip(what, "statsmodels is not installed")
    frame = table(records, length, k, terms)
    data, names = fitted(frame)

    def theirs() -> float:
        steps = frame.assign(next=frame.groupby("id")["state"].shift(-1), one=1.0).dropna()
        fits = [
            MNLogit(x["next"].to_numpy(int), x[["one", *names]].to_numpy()).fit(
                disp=0, cov_type="cluster", cov_kwds={"groups": x["id"].to_numpy()}
            )
            for _, x in steps.groupby("state")
        ]
        assert all(np.isfinite(fit.bse).all() for fit in fits)
        return sum(fit.llf for fit in fits)

    def ours() -> float:
        fit = mk.fit_covariates(data, names)
        assert fit.robust_se.notna().all()
        return fit.loglik

    if abs(theirs() - ours()) > 1e-4:
        raise SystemExit(f"{what}: the log-likelihoods differ")
    slow, fast = best(theirs, ours, repeat=7)
    report(what, f"{slow / fast:.1f} times as fast as MNLogit", f"{fast:.3f} s")


def main() -> None:
    for sizes in ((100, 221, 2, 4), (500, 101, 3, 5), (2000, 101, 4, 10)):
        beside_statsmodels(*sizes)
    code = "import markovlik as mk; from benchmarks.covariates import fitted, table;"
    code += "mk.fit_covariates(*fitted(table(10_000, 101, 3, 10))).odds_ratios()"
    start = time.perf_counter()
    peak, seconds = peak_bytes([sys.executable, "-c", code]), time.perf_counter() - start
    report("A million steps with ten columns", f"{peak / 1e6:.0f} MB", f"{seconds:.0f} s in all")


if __name__ == "__main__":
    main()
