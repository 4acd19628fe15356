"""How often the 95% intervals of classes and regimes hold the truth, in simulated data.

Where the data break the model, the target is the fit of one sample a few hundred times as large.
`python -m benchmarks.hidden_coverage 1000` takes more samples.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

import markovlik as mk
from benchmarks.harness import report
from markovlik.common import Array
from markovlik.numerics import chain
from markovlik.transitions.result import TransitionFit

Draw = Callable[[np.random.Generator, int], Any]
"""Data from a generator, at so many times the usual size."""


def subjects(leaving: list[list[float]], records: int, length: int, spread: float = 0.0) -> Draw:
    """Two-state records: 70% leave their states with the first chances, 30% with the second."""

    def draw(rng: np.random.Generator, times: int) -> list[Array]:
        count = records * times
        own = logit(leaving)[(rng.random(count) < 0.3) * 1]
        leave, x = expit(own + spread * rng.normal(size=own.shape)), np.zeros((length, count), int)
        x[0] = rng.integers(0, 2, count)
        for t in range(1, length):
            x[t] = x[t - 1] ^ (rng.random(count) < leave[np.arange(count), x[t - 1]])
        return list(x.T)

    return draw


def regimes(
    switches: list[list[float]], laws: Any, length: int, records: int = 1, sticky: float = 0.0
) -> Draw:
    """Hidden states with laws or chains. With the chance `sticky`, a symbol just repeats."""
    K, k = len(laws), np.shape(laws)[-1]
    chains = np.broadcast_to(np.reshape(laws, (K, -1, k)), (K, k, k))
    joint = np.einsum("ij,jab->iajb", switches, (1 - sticky) * chains + sticky * np.eye(k))

    def draw(rng: np.random.Generator, times: int) -> list[Array]:
        shape = (length * times, 1) if records == 1 else (length, records * times)
        return list(chain.sample(joint.reshape(K * k, -1), *shape, rng) % k)

    return draw


APART, ALIKE = [[0.05, 0.1], [0.5, 0.6]], [[0.2, 0.25], [0.5, 0.55]]
SLOW, SLOWER = [[0.99, 0.01], [0.02, 0.98]], [[0.999, 0.001], [0.002, 0.998]]
LAWS, NEAR = [[0.6, 0.3, 0.1], [0.15, 0.3, 0.55]], [[0.42, 0.3, 0.28], [0.22, 0.3, 0.48]]
CHAINS = [[[0.9, 0.1], [0.2, 0.8]], [[0.3, 0.7], [0.6, 0.4]]]
# Each regime passes through two phases, so its stays are not geometric.
PHASES = [[0.98, 0.02, 0, 0], [0, 0.98, 0.02, 0], [0, 0, 0.96, 0.04], [0.04, 0, 0, 0.96]]
of_chains = partial(mk.fit_hidden, order=1)
CASES: dict[str, tuple[Callable[..., TransitionFit], Draw]] = {
    "Classes, 300 records of 20": (mk.fit_mixture, subjects(APART, 300, 20)),
    "Classes, 40 records of 50": (mk.fit_mixture, subjects(APART, 40, 50)),
    "Classes whose members differ (logits with SD 0.5)": (
        mk.fit_mixture,
        subjects(APART, 200, 30, 0.5),
    ),
    "The same, 40 records of 50": (mk.fit_mixture, subjects(APART, 40, 50, 0.5)),
    "Classes that overlap": (mk.fit_mixture, subjects(ALIKE, 500, 10)),
    "Regimes, 5,000 symbols": (mk.fit_hidden, regimes(SLOW, LAWS, 5000)),
    "Regimes, 100 records of 60": (mk.fit_hidden, regimes(SLOW, LAWS, 60, 100)),
    "Regimes of chains": (of_chains, regimes(SLOW, CHAINS, 5000)),
    "Regimes with few switches": (mk.fit_hidden, regimes(SLOWER, LAWS, 8000)),
    "Regimes with an estimate on the edge": (
        mk.fit_hidden,
        regimes([[0.3, 0.7], [0.98, 0.02]], [[0.01, 0.99], [0.8, 0.2]], 500),
    ),
    "Regimes whose symbols stick": (mk.fit_hidden, regimes(SLOW, LAWS, 5000, sticky=0.1)),
    "Regimes whose stays are not geometric": (
        mk.fit_hidden,
        regimes(PHASES, np.repeat(LAWS, 2, axis=0), 5000),
    ),
    "Regimes that overlap": (mk.fit_hidden, regimes(SLOW, NEAR, 5000)),
}
NONE: dict[str, tuple[Callable[..., TransitionFit], Draw]] = {
    "classes": (mk.fit_mixture, subjects([[0.2, 0.3]] * 2, 100, 12)),
    "regimes": (mk.fit_hidden, regimes(SLOW, [LAWS[0]] * 2, 500)),
}


def coverage(fit_of: Callable[..., TransitionFit], draw: Draw, samples: int) -> tuple[str, str]:
    rng = np.random.default_rng(1)
    large = fit_of(draw(rng, 300), starts=8)
    target = large.point.copy()
    if len(large.data.starts) == 1:  # one record says next to nothing of the first regime's law
        target[:, 0] = np.nan
    held, flagged = [], 0
    for _ in range(samples):
        fit = fit_of(draw(rng, 1), starts=8)
        if fit.withheld or fit.cautions:
            flagged += 1
            continue
        # Which hidden state is the larger is itself a matter of chance.
        either = [fit.model.relabelled(target, np.array(order)) for order in ([0, 1], [1, 0])]
        truth = min(either, key=lambda x: np.abs(x - fit.point)[:, fit.model.seen].sum()).ravel()
        table = fit.intervals()
        held.append(((table["low"] <= truth) & (truth <= table["high"]))[~np.isnan(truth)])
    detail = f"{flagged} of {samples} fits came with a caution or no estimate"
    if len(held) < samples / 10:
        return "too few fits without a caution", detail
    rates = 100 * np.mean(held, axis=0)
    return f"{rates.mean():.1f}%, and {rates.min():.1f}% for the worst parameter", detail


def main() -> None:
    samples = int(sys.argv[1]) if sys.argv[1:] else 400
    for what, (fit_of, draw) in CASES.items():
        report(what, *coverage(fit_of, draw, samples))
    for plural, (fit_of, draw) in NONE.items():
        rng = np.random.default_rng(1)
        fits = [fit_of(draw(rng, 1)) for _ in range(samples // 2)]
        report(
            f"Two {plural} estimated where there is one",
            f"{sum(not fit.withheld for fit in fits)} of {len(fits)}",
            f"{sum(not (fit.withheld or fit.cautions) for fit in fits)} without a caution",
        )


if __name__ == "__main__":
    main()
