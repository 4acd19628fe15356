"""Terms of time alone, in simulated firms that share a shock each year.

500 firms are seen for 20 years. Each year's shock has SD 0.3 in the log odds of moving.
`python -m benchmarks.shocks 1000` takes more samples.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import markovlik as mk
from benchmarks.harness import report

FIRMS, YEARS, SHOCK = 500, 20, 0.3
TERMS = {
    "economy": ({"covariates": "economy"}, 0.3, "0→1: economy"),
    "trend": ({"trend": True}, 0.06, "0→1: trend, per unit"),
    "season": ({"season": 1, "period": 5}, 0.5, "0→1: season, cos 1"),
}
"""The options of each term, the size of a real effect, and the parameter that is followed."""


def firms(rng: np.random.Generator, term: str, effect: float) -> mk.Data:
    year, economy = np.arange(YEARS), rng.normal(size=YEARS)
    driver = {"economy": economy, "trend": year - 9.5, "season": np.cos(2 * np.pi * year / 5)}[term]
    moves = rng.random((FIRMS, YEARS)) < expit(-1.5 + effect * driver + rng.normal(0, SHOCK, YEARS))
    x = (moves.cumsum(axis=1) - moves + rng.integers(2, size=(FIRMS, 1))) % 2
    who, when = np.indices(x.shape).reshape(2, -1)
    table = pd.DataFrame({"id": who, "time": when, "state": x.ravel(), "economy": economy[when]})
    return mk.read(table, subject="id", time="time", state="state")


def main() -> None:
    samples = int(sys.argv[1]) if sys.argv[1:] else 400
    for term, (options, effect, name) in TERMS.items():
        rng, rows = np.random.default_rng(1), []
        for _ in range(samples):
            fit = mk.fit_covariates(firms(rng, term, 0), **options)
            low, high = fit.interval(name)
            plain = abs(fit.estimate[name]) < 1.96 * fit.se[name]
            rows.append((low < 0 < high, plain, fit.tests()["p"].item() <= 0.05))
        covered, plain, rejected = 100 * np.mean(rows, axis=0)
        real = (mk.fit_covariates(firms(rng, term, effect), **options) for _ in range(samples // 4))
        found = np.mean([fit.tests()["p"].item() <= 0.05 for fit in real])
        detail = (
            f"model-based {plain:.1f}%; rejects {rejected:.1f}%; finds a real one in {found:.0%}"
        )
        report(f"Coverage for the {term}", f"{covered:.1f}%", detail)


if __name__ == "__main__":
    main()
