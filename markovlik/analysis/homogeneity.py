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

from markovlik.analysis.gains import Cells
from markovlik.analysis.resampling import resampled_pvalue
from markovlik.common import Array, Seed, generator
from markovlik.data.counting import rank
from markovlik.errors import NoEstimateError
from markovlik.numerics import chain
from markovlik.order.contingency import Tables

_MOST_SIMULATED = 100_000
_HARMLESS = 0.1
"""A shift of this many standard deviations turns a level of 5% into about 6%."""
_CALM = 0.25
"""Clumps only raise X², so a p-value above this stands: the true one is no smaller."""
_STEPS = 2_000_000
_STEPS_AT_ONCE = 500_000
_LONGEST_LIFE = 5
"""Times the mean length, which under 1% of geometric lives pass."""


@dataclass(frozen=True, eq=False)
class Split:
    """Transitions in parts.

    `runs` is the first state and the length of each unbroken stretch, or None if the transitions
    are independent draws. Only a simulation calls `last()`, for the last state of each run, and
    `parts(run, place)`, for the part of the transition at each place in each run.
    """

    k: int
    cells: Cells
    runs: tuple[Array, Array] | None
    last: Callable[[], Array]
    parts: Callable[[Array, Array], Array]
    per_run: int = 1
    """How many parts a run passes through."""


def shared_matrix_pvalue(split: Split, tables: Tables, rng: Seed) -> tuple[float, str]:
    """The p-value, and a note if it is not the plain moment test's."""
    test = tables.moment_test
    if split.runs is None or test.pvalue > _CALM:
        return test.pvalue, ""
    pooled = split.cells.pooled(split.k)
    rise = _rise(split, pooled, split.runs[1] - 1)[tables.labels]
    why = "some states are visited in only a few long spells"
    if rise.sum() <= _HARMLESS * test.variance**0.5:
        return test.pvalue, ""
    if tables.n <= _MOST_SIMULATED:
        pvalue = _simulated(split, pooled, test.statistic / test.mean, generator(rng))
        return pvalue, f"{why}, so p comes from simulations"
    variance = tables.moments[2]
    mildest = np.argsort(rise / np.maximum(variance, 1e-9))
    fine = np.cumsum(rise[mildest]) <= _HARMLESS * np.cumsum(variance[mildest]) ** 0.5
    kept = tables.labels[mildest[: np.flatnonzero(fine).max(initial=-1) + 1]]
    chosen = np.isin(split.cells.state, kept)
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
    shares = np.bincount(split.cells.part, split.cells.times) / n
    expected = np.outer(np.maximum(visits, 1), shares[shares > 0])
    columns = np.maximum(np.count_nonzero(pooled, axis=1) - 1, 0)
    return columns * np.minimum(excess[:, None] / expected, 1).sum(axis=1)


def _simulated(split: Split, pooled: Array, observed: float, rng: np.random.Generator) -> float:
    """The p-value of X² over its mean given the margins, among data from the pooled chain."""
    assert split.runs is not None
    k, first, steps = split.k, split.runs[0], split.runs[1] - 1
    # A path that reaches a state never seen to be left ends there, in an extra state k.
    P = np.pad(pooled, (0, 1))
    P[~P.any(axis=1), k] = 1
    # The length of a run that ended so is an outcome: drawn again, it may last longer.
    life = min(steps.max(), int(_LONGEST_LIFE * steps.mean()))
    steps = np.where((P[split.last(), k] > 0) & (steps > 0), np.maximum(steps, life), steps)
    before = np.cumsum(steps) - steps
    run = np.repeat(np.arange(len(steps)), steps)
    parts = split.parts(run, np.arange(len(run)) - before[run])
    size = int(parts.max()) + 1

    def draw(count: int) -> Array:
        i, j = np.empty((2, count, len(parts)), np.min_scalar_type(k))
        for length in np.unique(steps[steps > 0]):
            which = np.flatnonzero(steps == length)
            begin = np.tile(first[which], count)
            after = chain.follow(P, begin, rng.random((len(begin), length)))
            where = (before[which, None] + np.arange(length)).ravel()
            i[:, where] = np.column_stack([begin, after[:, :-1]]).reshape(count, -1)
            j[:, where] = after.reshape(count, -1)
        sums, step = np.zeros((3, count)), 1 + _STEPS_AT_ONCE // len(parts)
        for start in range(0, count, step):
            some = slice(start, start + step)
            table = np.arange(count)[some, None] * k + i[some]
            keys, place = rank(((table * size + parts) * k + j[some])[j[some] < k])
            tables = Tables(keys // (size * k), keys // k % size, keys % k, np.bincount(place))
            sums += [np.bincount(tables.labels // k, x, count) for x in tables.moments]
        x2, mean, _ = sums
        # Like the data, a draw counts only if it leaves something to test.
        return x2[mean > 0] / mean[mean > 0]

    most = _STEPS // len(parts)
    return resampled_pvalue(observed, draw, most=most, at_once=5 * most)
