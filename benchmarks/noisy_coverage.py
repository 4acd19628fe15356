"""How often the default 95% intervals of the noisy two-state model cover, in simulated data.

`python -m benchmarks.noisy_coverage [REPLICATES]`. The three parameters are pooled.
"""

import sys
from collections.abc import Callable

import numpy as np

import markovlik as mk
from benchmarks.harness import report

MODEL, THETA = mk.models.noisy_two_state(), [0.1, 0.2, 0.1]
METHODS = ["ML", "QL of order 3", "PL of order 3"]
Draw = Callable[[np.random.Generator], object]


def with_gaps(rng: np.random.Generator) -> object:
    symbols = mk.simulate(MODEL, THETA, 2000, rng=rng)[0].astype(object)
    return np.where(rng.random(2000) < 0.1, None, symbols).tolist()


def differing(rng: np.random.Generator, records: int = 30) -> object:
    """Each record has chances of a switch of its own."""
    thetas = THETA * np.exp(rng.normal(0, [0.5, 0.4, 0], (records, 3)))
    return np.vstack([mk.simulate(MODEL, x.clip(0, 0.9), 150, rng=rng) for x in thetas])


CASES: dict[str, Draw] = {
    "one run of 300": lambda rng: mk.simulate(MODEL, THETA, 300, rng=rng),
    "300 records of 6": lambda rng: mk.simulate(MODEL, THETA, 6, 300, rng=rng),
    "one run of 2,000, a tenth missing": with_gaps,
    "30 records of 150 that differ": differing,
}


def main() -> None:
    replicates, rng = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(1)
    many = mk.as_data(differing(rng, 10_000))
    for case, draw in CASES.items():
        samples = [mk.as_data(draw(rng)) for _ in range(replicates)]
        for method in METHODS:
            target = mk.fit(many, MODEL, method).theta if draw is differing else np.array(THETA)
            hits = []
            for data in samples:
                try:
                    low, high = mk.fit(data, MODEL, method).intervals()[["low", "high"]].T.values
                except mk.MarkovlikError:
                    continue
                hits += ((low <= target) & (target <= high))[low <= high].tolist()
            withheld = 1 - len(hits) / (3 * replicates)
            report(f"{method}, {case}", f"{np.mean(hits):.1%}", f"{withheld:.1%} withheld")


if __name__ == "__main__":
    main()
