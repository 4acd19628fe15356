"""Regimes beside hmmlearn on simulated bases, and beside R's depmixS4 on public data.

Our time runs from the bases to the printed table: the search of starts, both errors, the intervals
and the posterior. hmmlearn's is three runs of its `scaling` code from its own random starts, each
until it gains under 0.01 a round, which is its default tolerance. depmixS4's is one start of its
EM, with no errors, on the same model. Its log-likelihood includes first symbols, as our `objective`
does.
"""

import shutil
import subprocess
import sys
import time
from typing import Any

import numpy as np

import markovlik as mk
from benchmarks.harness import peak_bytes, public, report, skip
from markovlik.common import Array

EMISSIONS = np.array([[0.270, 0.208, 0.198, 0.324], [0.246, 0.248, 0.298, 0.208]])
"""Those of the lambda phage."""
STAYS = 4400, 8700


def bases(n: int, seed: int = 1) -> Array:
    rng = np.random.default_rng(seed)
    lengths = rng.geometric(1 / np.array(STAYS), (n // 1000 + 1, 2)).ravel()
    regime = np.resize(np.array([0, 1], np.uint8), len(lengths))
    last = lengths.cumsum().searchsorted(n) + 1
    regime, symbols = regime[:last].repeat(lengths[:last])[:n], np.empty(n, np.uint8)
    for j, law in enumerate(EMISSIONS):
        symbols[regime == j] = rng.choice(4, np.count_nonzero(regime == j), p=law)
    return symbols


def ours(symbols: Array) -> tuple[float, float]:
    start = time.process_time()
    fit = mk.fit_hidden(symbols)
    str(fit)
    assert not fit.withheld, fit.withheld
    return time.process_time() - start, fit.objective


def beside_hmmlearn(n: int = 300_000) -> None:
    what = f"Two regimes in {n:,} bases"
    try:
        from hmmlearn.hmm import CategoricalHMM
    except ImportError:
        return skip(what, "hmmlearn is not installed")
    symbols = bases(n)
    (fast, height), start, heights, rounds = ours(symbols), time.process_time(), [], 0
    for seed in range(3):
        peer = CategoricalHMM(2, n_iter=500, implementation="scaling", random_state=seed)
        heights.append(peer.fit(symbols[:, None]).score(symbols[:, None]))
        rounds += peer.monitor_.iter
    slow = time.process_time() - start
    report(
        what,
        f"{slow / fast:.1f} times as fast as three runs of hmmlearn",
        f"{fast:.2f} s against {slow:.1f} s for {rounds} rounds of EM",
    )
    report("Our log-likelihood less the best of those runs", f"{height - max(heights):+.3f}")
    peer = CategoricalHMM(2, n_iter=500, tol=1e-4, implementation="scaling", init_params="s")
    leave = 1 / np.array(STAYS)[:, None]
    peer.transmat_, peer.emissionprob_ = np.where(np.eye(2), 1 - leave, leave), EMISSIONS
    peer.set_params(random_state=0).fit(symbols[:, None])
    report("And less that of a run from the truth", f"{height - peer.score(symbols[:, None]):+.3f}")


DEPMIX = """
suppressMessages(library(depmixS4))
x <- read.csv(commandArgs(TRUE)[1])
{model}
set.seed(1)
seconds <- system.time(capture.output(found <- fit(model, emcontrol = em.control(maxit = 500))))
cat(seconds[1], logLik(found))
"""
SLEEP = """
model <- depmix(factor(state) ~ 1, data = x, nstates = 4, family = multinomial("identity"),
                ntimes = rle(x$id)$lengths)
"""
RAIN = """
wet <- x$precip_mm >= 1; n <- length(wet); angle <- 2 * pi * as.numeric(as.Date(x$date)) / 365.2425
y <- data.frame(wet = 1 * wet[-1], before = 1 * wet[-n], cos = cos(angle[-n]), sin = sin(angle[-n]))
model <- depmix(wet ~ before * (cos + sin), data = y, nstates = 2, family = binomial())
"""
"""depmixS4 gives each regime a season of its own, so its model has 4 more parameters than ours."""


def beside_depmix(name: str, model: str, read: dict[str, Any], **options: Any) -> None:
    what = f"{options['regimes']} regimes on {name}"
    if not public(name).exists() or not shutil.which("Rscript"):
        return skip(what, "it needs that file in MARKOVLIK_DATA, and R with depmixS4")
    data, start = mk.read(public(name), **read), time.process_time()
    fit = mk.fit_hidden(data, **options)
    fit.intervals()
    fast = time.process_time() - start
    script = DEPMIX.format(model=model)
    done = subprocess.run(["Rscript", "-e", script, public(name)], capture_output=True, text=True)
    if done.returncode:
        return skip(what, done.stderr.strip().splitlines()[0])
    slow, height = map(float, done.stdout.split()[-2:])
    detail = f"{fast:.2f} s against {slow:.1f} s; log-likelihood {fit.objective - height:+.2f}"
    report(what, f"{slow / fast:.1f} times as fast as one start of depmixS4", detail)


def main() -> None:
    beside_hmmlearn()
    beside_depmix("sleep_disorders.csv", SLEEP, {}, regimes=4)
    beside_depmix("sanmartino.csv", RAIN, {"cut": [0.999]}, regimes=2, order=1, season=1)
    for n in (10**5, 10**6, 10**7):
        seconds, _ = ours(bases(n))
        report(
            f"Two regimes in {n:,} bases", f"{seconds:.1f} s", f"{1e6 * seconds / n:.1f} µs a base"
        )
    code = "import markovlik as mk; from benchmarks.hidden import bases;"
    code += "fit = mk.fit_hidden(bases(10**7)); str(fit); fit.segments"
    peak = peak_bytes([sys.executable, "-c", code])
    report("Peak memory for 10,000,000 bases, with the segments", f"{peak / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
