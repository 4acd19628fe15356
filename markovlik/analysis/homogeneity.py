"""The p-value of "all parts share one transition matrix", when visits to a state come in clumps.

There is a table for each state, part against next state. The moment test takes the row totals as
given, but in a chain they depend on the outcomes: a part holds few visits to a sticky state
*because* the chain left it early. With few clumps per part X² is then far too large; for 12 sticky
states and 400 symbols the moment test rejects nine true nulls in ten.

Let hᵢ be the returns to state i that follow a visit, beyond its usual share, and Rᵢ_b its expected
visits in part b. The mean of X² rises by about Σ (cᵢ − 1) hᵢ/Rᵢ_b, with cᵢ the table's columns.
While that is a small part of its standard deviation, the moment test stands. Otherwise X² over
its mean is referred to its law in simulations of the pooled chain, with the data's own
starts and lengths. Data too long to simulate are tested without the states that cause the rise.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from markovlik import chain
from markovlik.common import Array, Seed
from markovlik.errors import NoEstimateError
from markovlik.order.contingency import Tables, monte_carlo_pvalue, rank

MAX_SIMULATED_PAIRS = 100_000
_HARMLESS = 0.1
"""A shift of this many standard deviations turns a level of 5% into about 6%."""
_STEPS = 2_000_000
_STEPS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Split:
    """Transitions in parts.

    `cells` is (state, part, next state, count). `runs` is the first state and the length of each
    unbroken stretch, or None if the transitions are independent draws. `parts()` gives the part
    of each transition, run after run, and is called only for a simulation.
    """

    k: int
    cells: tuple[Array, Array, Array, Array]
    runs: tuple[Array, Array] | None
    parts: Callable[[], Array]
    per_run: int = 1
    """How many parts a run passes through."""


def shared_matrix_pvalue(split: Split, tables: Tables, rng: Seed) -> tuple[float, str]:
    """The p-value, and a note if it is not the plain moment test's."""
    test, (state, _, following, count), k = tables.moment_test, split.cells, split.k
    if split.runs is None:
        return test.pvalue, ""
    pooled = np.bincount(state * k + following, count, k * k).reshape(k, k)
    rise = _rise(split, pooled, split.runs[1] - 1)[tables.labels]
    if rise.sum() <= _HARMLESS * test.variance**0.5:
        return test.pvalue, ""
    why = "visits to some states come in few clumps"
    if tables.n <= MAX_SIMULATED_PAIRS:
        draws = int(np.clip(_STEPS // tables.n, 100, 1000)) - 1
        null = _simulated(split, pooled, split.runs, draws, np.random.default_rng(rng))
        note = f"{why}, so p comes from {draws} simulations and is at least {1 / (draws + 1):.2g}"
        return monte_carlo_pvalue(test.statistic / test.mean, null), note
    variance = tables.moments[2]
    mildest = np.argsort(rise / np.maximum(variance, 1e-9))
    fine = np.cumsum(rise[mildest]) <= _HARMLESS * np.cumsum(variance[mildest]) ** 0.5
    kept = tables.labels[mildest[: np.flatnonzero(fine).max(initial=-1) + 1]]
    chosen = np.isin(state, kept)
    if (
        not chosen.any()
        or not (rest := Tables(*(x[chosen] for x in split.cells))).moment_test.tables
    ):
        raise NoEstimateError("The chain changes state too seldom for parts of it to be compared.")
    note = f"{why}, so p rests on the moves from {len(kept):,} of {len(tables.labels):,} states"
    return rest.moment_test.pvalue, note


def _rise(split: Split, pooled: Array, steps: Array) -> Array:
    """By state, roughly what its clumps add to the mean of X²."""
    visits, n = pooled.sum(axis=1), pooled.sum()
    # A run goes on within its part with this probability.
    goes_on = max(1 - split.per_run * n / (steps.astype(float) @ steps), 0)
    P = pooled / np.maximum(visits, 1)[:, None]
    returns = np.diag(np.linalg.inv(np.eye(split.k) - goes_on * P)) - 1
    # Where records end in a state such as death, no state has a share in the long run.
    absorbed = (pooled.sum(axis=0)[visits == 0] > 1).any()
    usual = 0 if absorbed else visits / n * goes_on / (1 - goes_on)
    excess = np.maximum(returns - usual, 0)
    shares = np.bincount(split.cells[1], split.cells[3]) / n
    expected = np.outer(np.maximum(visits, 1), shares[shares > 0])
    columns = np.maximum(np.count_nonzero(pooled, axis=1) - 1, 0)
    return columns * np.minimum(excess[:, None] / expected, 1).sum(axis=1)


def _simulated(
    split: Split, pooled: Array, runs: tuple[Array, Array], draws: int, rng: np.random.Generator
) -> Array:
    """X² over its mean given the margins, for data drawn from the pooled chain."""
    k, first, steps = split.k, runs[0], runs[1] - 1
    # A path that reaches a state never seen to be left ends there, in an extra state k.
    P = np.pad(pooled, (0, 1))
    P[~P.any(axis=1), k] = 1
    parts = split.parts()
    state, following = np.empty((2, draws, len(parts)), np.min_scalar_type(k))
    for length in np.unique(steps[steps > 0]):
        which = np.flatnonzero(steps == length)
        begin = np.tile(first[which], draws)
        paths = np.column_stack([begin, chain.follow(P, begin, rng.random((len(begin), length)))])
        where = ((np.cumsum(steps) - steps)[which, None] + np.arange(length)).ravel()
        state[:, where] = paths[:, :-1].reshape(draws, -1)
        following[:, where] = paths[:, 1:].reshape(draws, -1)
    sums, size, step = np.zeros((3, draws)), int(parts.max()) + 1, _STEPS_AT_ONCE // len(parts)
    for start in range(0, draws, step):
        i, j = state[start : start + step], following[start : start + step]
        table = np.arange(start, start + len(i))[:, None] * k + i
        keys, place = rank(((table * size + parts) * k + j)[j < k])
        tables = Tables(keys // (size * k), keys // k % size, keys % k, np.bincount(place))
        sums += [np.bincount(tables.labels // k, x, draws) for x in tables.moments]
    x2, mean, _ = sums
    # Like the data, a draw counts only if it leaves something to test.
    return x2[mean > 0] / mean[mean > 0]
