"""Transitions in parts, such as records or months, and what the parts gain by rows of their own.

Let each part draw its row for state a from a Dirichlet law with the pooled row p as mean and the
concentration α. With n_b the part's moves to b and n their sum, its likelihood ratio is

    Γ(α)/Γ(α + n) × Π Γ(α p_b + n_b) / (Γ(α p_b) p_b^n_b).

The *gain* is the log of that ratio, summed over parts and states, at the best α. It is the gain of
predicting each step from the earlier ones of its part, so it holds however the visits clump, and
it puts any two ways of dividing the steps on one scale. The pooled row is itself fitted, which is
allowed for as in restricted likelihood. With one matrix for all, twice the gain is then near
½χ²₀ + ½χ²₁, and below it where parts are few.

Where a model's chances follow the past, as under a hidden layer, they differ within a part, and
their mean would depend on the outcomes. The same gain is then made a step at a time: each chance p
is multiplied by (α p + seen)/(α p + expected), from the earlier steps of its part.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, ndtr

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.data.counting import rank
from markovlik.data.words import count_words
from markovlik.numerics.linalg import divide

_CONCENTRATIONS = np.geomspace(0.5, 2e6, 12)[:, None]
_FINER = np.geomspace(0.5, 2, 5)[:, None]
_MOST_RECORDS = 20_000
"""Records, evenly spread, that are enough to show whether they differ."""


class Cells(NamedTuple):
    """The count of each (state, part, next state) that occurs."""

    state: Array
    part: Array
    following: Array
    times: Array

    @classmethod
    def along(cls, data: Sequences, offsets: Array, labels: Array) -> "Cells":
        """Of sequences: the steps from each offset on belong to the part with its label."""
        words = count_words(data.codes, len(data.states), 2, parts=(offsets, labels)).complete()
        part, state, following = words.symbols()
        return cls(state, part, following, words.counts)

    @classmethod
    def of_steps(cls, state: Array, part: Array, following: Array, k: int) -> "Cells":
        """From one entry for each step."""
        keys, place = rank((part.astype(np.int64) * k + state) * k + following)
        return cls(keys // k % k, keys // k**2, keys % k, np.bincount(place))

    @classmethod
    def of_table(cls, pairs: Array, part: int) -> "Cells":
        state, following = np.nonzero(pairs)
        return cls(state, np.full(len(state), part), following, pairs[state, following])

    @classmethod
    def joined(cls, pieces: list["Cells"]) -> "Cells":
        return cls(*(np.concatenate(column) for column in zip(*pieces, strict=True)))

    def pooled(self, k: int) -> Array:
        return np.bincount(self.state * k + self.following, self.times, k * k).reshape(k, k)


def gain(cells: Cells, k: int, chances: Array | None = None) -> float:
    """The gain in log-likelihood, 0 or more, from giving each part rows of its own.

    `chances` has one for each cell, and takes the place of the pooled rows.

    >>> unlike = [Cells.of_table(np.array([[n, 20 - n], [10, 10]]), n) for n in (2, 18)]
    >>> gain(Cells.joined(unlike), 2) > 5, gain(unlike[0], 2) < 0.1
    (True, True)
    """
    if not len(cells.times):
        return 0.0
    lines, line = rank(cells.part * k + cells.state)
    keys, place = rank(np.bincount(line, cells.times).astype(np.int64) * k + lines % k)
    # Rows of one state with the same sum add the same term, and so do equal cells of one move.
    totals, state, rows = keys // k, keys % k, np.bincount(place)
    if chances is None:
        moves, move = rank(cells.state * k + cells.following)
        pooled = np.bincount(move, cells.times)
        left = np.bincount(moves // k, pooled, k)
        keys, place = rank(cells.times * len(moves) + move)
        n = keys // len(moves)
        p = (pooled / left[moves // k])[keys % len(moves)]
        alike = np.bincount(place)
        # A fitted chance costs a degree of freedom only as far as its move recurs within a part.
        recurs = np.bincount(move, cells.times * (cells.times - 1.0))
        could = np.bincount(state, rows * totals * (totals - 1.0), k) / np.maximum(left, 1) ** 2
        costs = np.minimum(divide(recurs, could[moves // k] * pooled * (pooled - 1)), 1)
        free = np.maximum(np.bincount(moves // k, costs, k) - 1, 0)
    else:
        n, p, alike, free = cells.times, chances, np.ones(len(chances), int), np.zeros(k)
    single, (n, p, alike) = alike[n == 1].sum(), (x[n > 1] for x in (n, p, alike))
    by_state = sparse.csr_array((rows * totals, (np.arange(len(rows)), state)), (len(rows), k))[
        :, free > 0
    ]

    def gains(alpha: Array) -> Array:
        each = gammaln(alpha * p + n) - gammaln(alpha * p) - n * np.log(p)
        whole = each @ alike + single * np.log(alpha[:, 0])
        information = ((1 + alpha) / (totals + alpha)) @ by_state / by_state.sum(axis=0)
        whole -= np.log(information) @ free[free > 0] / 2
        return whole - (gammaln(alpha + totals) - gammaln(alpha)) @ rows

    rough = _CONCENTRATIONS[gains(_CONCENTRATIONS).argmax()]
    return max(float(gains(rough * _FINER).max()), 0.0)


def running_gain(line: Array, outcome: Array, chances: Array) -> float:
    """`gain` for steps in order of time, with these (steps, outcomes) chances. A line is a part's
    steps from one state."""
    order = np.argsort(line, kind="stable")
    p, happened = chances[order].T, np.arange(chances.shape[1])[:, None] == outcome[order]
    begins = np.flatnonzero(np.diff(line[order], prepend=-1))
    lengths = np.diff(begins, append=len(order))

    def earlier(each: Array) -> Array:
        before = each.cumsum(axis=1) - each
        return np.maximum(before - before[:, begins].repeat(lengths, axis=1), 0)

    seen, expected = earlier(happened.astype(float)), earlier(p) + 1e-12
    places = outcome[order], np.arange(len(order))

    def at(alpha: float) -> float:
        ratios = (alpha * p + seen + 1e-12) / (alpha * p + expected)
        return float(np.log(ratios[places] / np.einsum("bn,bn->n", p, ratios)).sum())

    rough = max(_CONCENTRATIONS[::2, 0].tolist(), key=at)
    return max(at(rough / 2.5), at(rough), at(rough * 2.5), 0.0)


def gain_pvalue(gained: float) -> float:
    """The chance of such a gain if all parts share one matrix."""
    return float(ndtr(-np.sqrt(2 * gained))) if gained else 1.0


def records_gain(data: Data) -> float:
    """The gain from giving each record a matrix of its own; NaN without two records to compare."""
    if not isinstance(data, Sequences) or np.count_nonzero(data.store.steps > 1) < 2:
        return np.nan
    if len(data.starts) > _MOST_RECORDS:
        data = data.take(np.arange(_MOST_RECORDS) * len(data.starts) // _MOST_RECORDS)
    return gain(Cells.along(data, data.starts, np.arange(len(data.starts))), len(data.states))
