"""Intervals for whole tables of a fitted chain, on any number of states.

Each quantity is a probability, or a mean number of steps, whose reciprocal is one. Its derivative
in P gives both standard errors, and the interval is Wilson's at the number of trials that the wider
is worth. A move that was never seen adds nothing to those errors, though it may be possible. So on
each side the variance gains the squared effect of one such move, the one that matters most.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from markovlik.chains.dynamics.longrun import LongRun
from markovlik.chains.interest import Call, arrival, ends_of
from markovlik.common import Array, cutoff
from markovlik.engine.wilson import wilson
from markovlik.numerics import chain as markov
from markovlik.numerics.linalg import chunks, divide, spread_nan

LONGEST = 1e12
"""Past this many steps a derivative is lost in rounding."""


class Quantities(NamedTuple):
    """Some cells of a table. `slopes` yields the derivative in P of each, as a k × k matrix.

    A column of a slope is NaN where a move into that state is ruled out by the quantity's meaning.
    """

    rows: Array
    columns: Array
    values: Array
    is_time: Array
    slopes: Iterator[Array]
    work: int


def limits(
    found: Quantities,
    level: float,
    *,
    P: Array,
    left: Array,
    unseen: Array,
    errors_along: Callable[[Array], Array],
) -> Array:
    """Of shape (quantities, 2).

    `left` counts the steps from each state, and `unseen` marks the moves that are possible but have
    the estimate 0. `errors_along` gives the standard errors of quantities with some slopes in P.
    """
    p = np.clip(np.where(found.is_time, divide(1, found.values), found.values), 0, 1)
    scale = np.where(found.is_time, -(p**2), 1)
    error, (down, up) = np.zeros(len(p)), np.zeros((2, len(p)))
    # An error that rests on several rows of P is itself noisy where the steps are few.
    noisy = cutoff(level, max(left.sum() / 2, 1)) / cutoff(level)
    for part in chunks(len(p), P.size, 1 << 19):
        slopes = np.array(list(islice(found.slopes, len(p[part])))) * scale[part, None, None]
        possible = unseen & ~np.isnan(slopes)
        slopes[np.isnan(slopes)] = 0
        errors = errors_along(slopes)
        rows = np.count_nonzero(np.ptp(slopes, axis=-1) > 1e-12, axis=-1)
        error[part] = errors * np.where(rows > 1, noisy, 1)
        slopes -= np.einsum("qab,ab->qa", slopes, P)[..., None]
        slopes *= possible
        up[part] = divide(slopes.max(axis=-1), left).max(axis=-1).clip(0)
        down[part] = divide(-slopes.min(axis=-1), left).max(axis=-1).clip(0)
    ends = np.column_stack([1 - _upper(1 - p, error, down, level), _upper(p, error, up, level)])
    with np.errstate(divide="ignore"):
        return np.where(found.is_time[:, None], 1 / ends[:, ::-1], ends)


def _upper(p: Array, error: Array, unseen: Array, level: float) -> Array:
    variance = error**2 + unseen**2
    trials = divide((p + unseen) * (1 - p), variance)
    return spread_nan(np.where(trials > 0, wilson(p * trials, trials, level)[1], p), error)


def stationary(chain: LongRun, wanted: Array | bool = True) -> Quantities:
    """Within a closed class, dπ = π dP Z."""
    laws = chain.stationary.to_numpy()

    def slopes(column: int, rows: Array) -> Iterator[Array]:
        states, pi = chain.closed[column], laws[:, column]
        Z = np.full(chain.P.shape, np.nan)
        Z[np.ix_(states, states)] = markov.fundamental(chain.P[np.ix_(states, states)], pi[states])
        return (np.outer(pi, Z[:, j]) for j in rows)

    return _cells(chain, laws, (laws > 0) & wanted, False, slopes)


def absorption(chain: LongRun) -> Quantities:
    table, member = chain.absorption.to_numpy(), chain.membership
    outside = np.flatnonzero(~member.any(axis=1))
    payoffs, count = np.pad(member, [(0, 0), (0, 1)]), member.shape[1]
    inner = ~member.any(axis=1) & ~chain.blank

    def slopes(column: int, rows: Array) -> Iterator[Array]:
        _, visits, on_arrival = arrival(
            chain.known, inner, payoffs[:, column], float(column == count)
        )
        return (
            np.outer(visits[i], np.where(chain.blank, np.nan, on_arrival)) for i in outside[rows]
        )

    return _cells(chain, table, table < LONGEST, np.arange(count + 1) == count, slopes)


def passage(chain: LongRun, wanted: Array | bool = True) -> Quantities:
    times = chain.passage.to_numpy()

    def slopes(column: int, rows: Array) -> Iterator[Array]:
        target = np.arange(len(times)) == column
        inner = (times[:, column] < LONGEST) & ~target
        _, visits, on_arrival = arrival(chain.known, inner, np.zeros(len(inner)), 1)
        return (np.outer(visits[i], np.where(inner | target, on_arrival, np.nan)) for i in rows)

    return _cells(chain, times, (times < LONGEST) & wanted, True, slopes)


def forecast(chain: LongRun, laws: Array, wanted: Array | bool = True) -> Quantities:
    """The law at step t has the derivative Σ_s law_s ⊗ P^(t − 1 − s)."""

    def slopes(column: int, rows: Array) -> Iterator[Array]:
        onward = np.zeros((len(laws), len(chain.P)))
        onward[0, column] = 1
        for t in range(1, len(laws)):
            onward[t] = chain.known @ onward[t - 1]
        return (laws[:t].T @ onward[:t][::-1] for t in rows)

    return _cells(chain, laws, np.isfinite(laws) & wanted, False, slopes)


def single(chain: LongRun, call: Call) -> Quantities:
    """One quantity, or none if it has no finite value."""
    first, second = (np.arange(len(chain.P)) == state for state in (call.a, call.b))
    if call.name == "pi":
        return stationary(chain, first[:, None] & (len(chain.closed) == 1))
    if call.name == "passage":
        return passage(chain, np.outer(first, second))
    if call.name == "P":
        laws = chain.forecast(chain.states[call.a], call.steps).to_numpy()
        return forecast(chain, laws, np.outer(np.arange(len(laws)) == call.steps, second))
    inner, payoff = ends_of(chain, call.b)
    _, visits, on_arrival = arrival(chain.known, inner, payoff, 0)
    slope = np.outer(visits[call.a] * inner[call.a], on_arrival)
    return _cells(chain, on_arrival[:, None], first[:, None], False, lambda *_: iter([slope]))


TABLES: dict[str, Callable[[LongRun], Quantities]] = {
    "stationary": stationary,
    "absorption": absorption,
    "passage": passage,
}


def _cells(
    chain: LongRun,
    table: Array,
    wanted: Array,
    is_time: Array | bool,
    slopes: Callable[[int, Array], Iterator[Array]],
) -> Quantities:
    """The wanted cells, column by column, since a column's slopes share their costly part."""
    columns, rows = wanted.T.nonzero()
    lazy = (x for j in np.unique(columns) for x in slopes(j, rows[columns == j]))
    times = np.broadcast_to(is_time, table.shape[1])[columns]
    return Quantities(rows, columns, table[rows, columns], times, lazy, len(rows) * chain.P.size)
