"""How often the 95% intervals of classes and regimes hold the truth, in simulated data.

Every record starts in its own equilibrium, and the target is the chances that made the data. Where
members of a class differ, it is their pooled chance of each move. Every fit that has estimates is
counted, with or without a caution. `python -m benchmarks.hidden_coverage 1000` takes more samples.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

import markovlik as mk
from benchmarks.harness import report
from markovlik.common import Array
from markovlik.numerics import chain
from markovlik.transitions.result import TransitionFit


class Case(NamedTuple):
    """`truth` has the parameters' values, with {a} and {b} for the numbers of the hidden states."""

    fit: Callable[..., TransitionFit]
    draw: Callable[[np.random.Generator], Any]
    truth: dict[str, float]


def classes(leaving: list[list[float]], records: int, length: int, spread: float = 0.0) -> Case:
    """Two-state records: 60% leave their states with the first chances, 40% with the second."""

    def members(own: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Their chances of leaving, and their equilibria."""
        leave = expit(logit(leaving)[own] + spread * rng.normal(size=(len(own), 2)))
        return leave, leave[:, ::-1] / leave.sum(axis=1, keepdims=True)

    def draw(rng: np.random.Generator) -> Array:
        leave, law = members((rng.random(records) < 0.4) * 1, rng)
        x = np.zeros((length, records), int)
        x[0] = rng.random(records) < law[:, 1]
        for t in range(1, length):
            x[t] = x[t - 1] ^ (rng.random(records) < leave[np.arange(records), x[t - 1]])
        return x.T

    truth = {"share({a})": 0.6}
    for own, name in enumerate(["{a}", "{b}"]):
        leave, law = members(np.full(10**5, own), np.random.default_rng(0))
        pooled = (leave * law).sum(axis=0) / law.sum(axis=0)
        truth |= {f"P({name}, 0, 1)": pooled[0], f"P({name}, 1, 0)": pooled[1]}
    return Case(mk.fit_mixture, draw, truth)


def regimes(switches: list[list[float]], laws: Any, records: int, length: int) -> Case:
    """Two hidden states, each with a law of symbols or a chain."""
    laws, k = np.array(laws), np.shape(laws)[-1]
    chains = np.broadcast_to(laws.reshape(2, -1, k), (2, k, k))
    joint = np.einsum("ij,jab->iajb", switches, chains).reshape(2 * k, -1)
    truth = {"switch({a}, {b})": switches[0][1], "switch({b}, {a})": switches[1][0]}
    for (own, *symbols), chance in np.ndenumerate(laws):
        truth[f"P({['{a}', '{b}'][own]}, {', '.join(map(str, symbols))})"] = chance
    fit = partial(mk.fit_hidden, order=laws.ndim - 2)
    return Case(fit, lambda rng: chain.sample(joint, length, records, rng) % k, truth)


OPPOSITE, APART = [[0.05, 0.3], [0.4, 0.1]], [[0.05, 0.1], [0.5, 0.6]]
QUICK, SLOW = [[0.9, 0.1], [0.15, 0.85]], [[0.99, 0.01], [0.02, 0.98]]
LASTING = [[0.97, 0.03], [0.05, 0.95]]
LAWS = [[0.7, 0.2, 0.1], [0.1, 0.25, 0.65]]
CHAINS = [[[0.95, 0.05], [0.3, 0.7]], [[0.3, 0.7], [0.6, 0.4]]]
CASES = {
    "Classes, 1,000 records of 5": classes(APART, 1000, 5),
    "Classes that favour opposite states, 1,000 records of 8": classes(OPPOSITE, 1000, 8),
    "The same, 200 records of 30": classes(OPPOSITE, 200, 30),
    "Classes, 40 records of 30": classes(APART, 40, 30),
    "Classes whose members differ (logits with SD 0.3), 200 of 30": classes(APART, 200, 30, 0.3),
    "Regimes, 1,000 records of 5": regimes(QUICK, LAWS, 1000, 5),
    "Regimes, 100 records of 30": regimes(QUICK, LAWS, 100, 30),
    "Regimes of chains, 1,500 records of 8": regimes(LASTING, CHAINS, 1500, 8),
    "Regimes of chains, 200 records of 30": regimes(LASTING, CHAINS, 200, 30),
    "Regimes, one record of 5,000": regimes(SLOW, LAWS, 1, 5000),
    "Regimes of chains, one record of 5,000": regimes(SLOW, CHAINS, 1, 5000),
}
NONE = {
    "classes": classes([[0.2, 0.3]] * 2, 100, 12),
    "regimes": regimes(SLOW, [LAWS[0]] * 2, 1, 500),
}


def coverage(case: Case, samples: int) -> tuple[str, str]:
    rng, truth = np.random.default_rng(1), np.array(list(case.truth.values()))
    held, cautioned = [], 0
    for _ in range(samples):
        fit = case.fit(case.draw(rng), starts=6)
        if fit.withheld:
            continue
        # Which hidden state is the larger is itself a matter of chance.
        table = fit.intervals()
        either = [table.loc[[x.format(a=a, b=3 - a) for x in case.truth]] for a in (1, 2)]
        own = min(either, key=lambda rows: np.abs(rows["estimate"] - truth).sum())
        held.append((own["low"] <= truth) & (truth <= own["high"]))
        cautioned += bool(fit.cautions)
    rates = 100 * np.mean(held, axis=0)
    detail = f"{samples - len(held)} of {samples} withheld, and {cautioned} with a caution"
    return f"{rates.mean():.1f}%, and {rates.min():.1f}% for the worst parameter", detail


def main() -> None:
    samples = int(sys.argv[1]) if sys.argv[1:] else 400
    for what, case in CASES.items():
        report(what, *coverage(case, samples))
    for plural, case in NONE.items():
        rng = np.random.default_rng(1)
        fits = [case.fit(case.draw(rng), starts=6) for _ in range(samples // 2)]
        report(
            f"Two {plural} estimated where there is one",
            f"{sum(not fit.withheld for fit in fits)} of {len(fits)}",
            f"{sum(not (fit.withheld or fit.cautions) for fit in fits)} without a caution",
        )


if __name__ == "__main__":
    main()
