"""The likelihood of intervals that run between two known states, at one set of rates.

From state a to state b it is P(t)[a, b]. For an exactly timed entry to b it is (P(t) Q)[a, b]: the
subject was in some other state just before, and moved then. Either is Σₙ wₙ Rⁿ[a, b], for the R of
transition.py, so only one entry of each power is needed.

Where every move is exactly timed, a stay of length t in a has the likelihood exp(Q[a, a] t), times
Q[a, b] if it ends in a move to b.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from markovlik.common import Array
from markovlik.panel.parts import CELLS, Share, Visits, row_codes
from markovlik.panel.runs import VisitRuns
from markovlik.panel.transition import Powers, fastest, poisson, series_length, totals

LONGEST = 300.0
"""The λt up to which the series' weights stay within the range of floats."""
SHARED = 64
"""Intervals for each generator from which a table of the powers' derivatives pays for itself."""


class Intervals:
    """Some such intervals, given by the visits that open them. Equal ones are worked out once."""

    def __init__(self, visits: Visits, opening: Array) -> None:
        self.visits, self.opening, self.model = visits, opening, visits.model
        model, panel = visits.model, visits.panel
        self._z, which = visits.generators(opening, model.periods.at(panel.time[opening]))
        t = (panel.time[opening + 1] - panel.time[opening]) / model.unit
        k = len(model.states)
        start, end = panel.state[opening], panel.state[opening + 1]
        cell = (which * k + start) * k + end
        lengths = row_codes(t)
        keys = cell * (lengths.max() + 1) + lengths
        _, one, self._row = np.unique(keys, return_index=True, return_inverse=True)
        self._repeats = np.bincount(self._row).astype(float)
        self._cell, self._t, self._which = cell[one], t[one], which[one]
        self._start, self._end = start[one], end[one]

    def shares(self, theta: Array, by_subject: bool) -> Iterator[Share]:
        model = self.model
        rates = model.rates(self._z, theta)
        jumps = fastest(model.E, rates)[self._which] * self._t
        long = jumps > LONGEST
        if long.any():
            for runs in VisitRuns.of(self.visits, self.opening[long[self._row]]):
                yield from runs.shares(theta, by_subject)
        column, move = model.terms[:, 0], model.terms[:, 1]
        scores = np.zeros((len(model.terms), len(jumps)))
        value, half = 0.0, np.zeros((len(model.terms),) * 2)
        for rows, count in self._chunks(~long, jumps):
            which = self._which[rows]
            new = _changes(which)
            logs, slopes, bend = self._entries(rows, rates[which[new]], new, jumps[rows], count)
            scores[:, rows] = slopes[move] * self._z.T[column].take(which, axis=1)
            value += float(self._repeats[rows] @ logs)
            if not by_subject:
                half += model.by_terms(self._z[which[new]], bend())
        weighted = scores * self._repeats
        hessian = model.ties.T @ (half + half.T - weighted @ scores.T) @ model.ties
        each = None
        if by_subject:
            each = (
                self.opening,
                self.visits.panel.time[self.opening],
                (scores.T @ model.ties)[self._row],
            )
        yield Share(value, weighted.sum(axis=1) @ model.ties, hessian, each)

    def _chunks(self, wanted: Array, jumps: Array) -> Iterator[tuple[Array | slice, int]]:
        """Wanted rows whose generators need series of a similar length, and that length."""
        m, k, _ = self.model.E.shape
        if len(self._z) == 1 and wanted.all():
            yield slice(None), int(series_length(jumps.max(), k))
            return
        if not len(rows := np.flatnonzero(wanted)):
            return
        heads = np.flatnonzero(_changes(self._which[rows]))
        sizes = np.diff(heads, append=len(rows))
        counts = series_length(np.maximum.reduceat(jumps[rows], heads), k)
        rows = rows[np.argsort(counts.repeat(sizes), kind="stable")]
        order = np.argsort(counts, kind="stable")
        counts, sizes = counts[order], sizes[order]
        chunk = np.cumsum(counts * k * (m + np.minimum(sizes, SHARED))) // CELLS
        last = np.flatnonzero(np.diff(chunk, append=-1))
        yield from zip(
            np.split(rows, np.cumsum(sizes)[last[:-1]]), counts[last].tolist(), strict=True
        )

    def _entries(
        self, rows: Array | slice, rates: Array, new: Array, jumps: Array, count: int
    ) -> tuple[Array, Array, Callable[[], Array]]:
        """Each row's log L, its slopes (log rates, rows), and each generator's curvature of L.

        `new` marks each generator's first row. The curvature is relative to L, over all repeats.
        It takes most of the time, and so waits to be called for.
        """
        model, which = self.model, np.cumsum(new) - 1
        cell, start, end = self._cell[rows], self._start[rows], self._end[rows]
        powers = Powers(model.E, rates, count, model.exact)
        weights = poisson(jumps, count)
        if len(timed := np.flatnonzero(model.exact[end])):  # λ Poisson(n − 1) = Poisson(n) n / t
            weights[:, timed] *= np.arange(count)[:, None] / self._t[rows][timed]
        heads = np.flatnonzero(_changes(cell))
        cells = which[heads], start[heads], slice(None), end[heads]
        if len(jumps) >= SHARED * len(rates):
            tables = powers.with_derivatives().swapaxes(3, 4)[cells]
            stacked = np.empty((1 + rates.shape[1], len(jumps)))
            ends = pairwise([*heads.tolist(), len(jumps)])
            for table, (low, high) in zip(tables, ends, strict=True):
                np.matmul(table.T, weights[:, low:high], out=stacked[:, low:high])
            L, dL = stacked[0], stacked[1:]
        else:
            L, dL = _one_by_one(powers, which, start, end, weights)

        def curvature() -> Array:
            Y = np.zeros(powers.table.shape)
            Y[cells] = np.add.reduceat(weights * (self._repeats[rows] / L), heads, axis=1).T
            return powers.curvature(Y)

        return np.log(L) - jumps, dL / L, curvature


class Stays:
    """Intervals in which nothing happened but the move at the end, in pieces of constant rates."""

    def __init__(self, visits: Visits, opening: Array) -> None:
        self.model, state = visits.model, visits.panel.state
        interval, period, self._start, t = visits.pieces(opening)
        self.visit = visit = opening[interval]
        self._z, self._which = visits.generators(visit, period)
        leaving = self.model.moves[:, 0] == state[visit, None]
        ending = np.where(np.diff(interval, append=-1), state[visit + 1], -1)
        self._moved = (leaving & (self.model.moves[:, 1] == ending[:, None])).astype(float)
        self._exposed = leaving * t[:, None] / self.model.unit
        self._moves, self._exposure = (
            totals(self._which, x, len(self._z)) for x in (self._moved, self._exposed)
        )

    def shares(self, theta: Array, by_subject: bool) -> Iterator[Share]:
        model, rates = self.model, self.model.rates(self._z, theta)
        column, move = model.terms[:, 0], model.terms[:, 1]
        expected, z = rates * self._exposure, self._z[:, column]
        value = np.sum(xlogy(self._moves, rates) - expected)
        gradient = ((self._moves - expected)[:, move] * z).sum(axis=0) @ model.ties
        bend = (expected[:, move] * z).T @ z * (move[:, None] == move)
        each = None
        if by_subject:
            residuals = self._moved - rates[self._which] * self._exposed
            each = self.visit, self._start, (residuals[:, move] * z[self._which]) @ model.ties
        yield Share(value, gradient, -model.ties.T @ bend @ model.ties, each)


def _one_by_one(
    powers: Powers, which: Array, start: Array, end: Array, weights: Array
) -> tuple[Array, Array]:
    """L and its derivatives, Σᵢ Rⁱ[a] Eⱼ γᵢ₊₁, where γᵢ = Σₗ wᵢ₊ₗ Rˡ[:, b]."""
    (count, n), (m, k, _) = weights.shape, powers.E.shape
    each = np.arange(n)
    R = np.ascontiguousarray(powers.table[which, :, 1].transpose(1, 2, 0))
    after = np.zeros((count, k, n))
    after[:, end, each] = weights
    for i in range(count - 2, -1, -1):
        after[i] += np.einsum("abn,bn->an", R, after[i + 1])
    both = powers.table[which, start, :-1].mT @ np.ascontiguousarray(after[1:].transpose(2, 0, 1))
    slopes = both.reshape(n, -1) @ powers.E.reshape(m, -1).T * powers.shares[which]
    return after[0, start, each], slopes.T


def _changes(values: Array) -> Array:
    """Where a run of equal values begins."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new
