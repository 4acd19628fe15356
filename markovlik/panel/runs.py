"""The likelihood of runs of intervals with an unknown state inside, by the forward recursion.

A run begins at a visit whose state is known, or at a subject's first. Its likelihood is a product
of steps:

    start    every row is the known state, or else the law of the first true state;
    span     P(t), for each period that an interval meets, so the state at a change may be any;
    record   on the diagonal, each true state's chance of what the visit recorded;
    entry    in place of a record, the rates into a state whose time of entry is exact.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.data.counting import spans
from markovlik.errors import LimitError
from markovlik.limits import MAX_PIECE_CELLS, MAX_UNCERTAIN_CELLS
from markovlik.numerics.forward import Forward
from markovlik.panel.parts import CELLS, Share, Visits, row_codes
from markovlik.panel.transition import Transition, totals

SHARING = 10
"""How many times larger a group is where its runs share the steps of a season or a trend."""


class VisitRuns:
    """Whole runs, given by the visits that open their intervals, in order."""

    @classmethod
    def of(cls, visits: Visits, opening: Array) -> list["VisitRuns"]:
        """These runs in groups that are small enough to work on in one go."""
        model = visits.model
        if not len(opening):
            return []
        run = np.flatnonzero(visits.begins[opening])
        width = len(model.states) ** 2 * (1 + max(model.size, len(model.moves)))
        lengths = np.add.reduceat(model.periods.cells(*visits.stretches(opening)), run)
        if lengths.max() * width > MAX_UNCERTAIN_CELLS:
            raise LimitError(
                f"{visits.panel.place(opening[run[lengths.argmax()]])}: {lengths.max():,} "
                f"{'steps of the season or trend' if model.clocks else 'visits'} in a row have an "
                "uncertain state, and with this many states and parameters the "
                f"limit is {MAX_UNCERTAIN_CELLS // width:,}. Simplify the model, or cut the record."
            )
        if model.clocks and lengths.sum() * width > MAX_PIECE_CELLS:
            raise LimitError(
                f"The season or trend changes the rates {lengths.sum():,} times between visits. "
                f"With this many states and parameters the limit is {MAX_PIECE_CELLS // width:,}. "
                "Use fewer harmonics or a longer period, or let the terms act on fewer rates."
            )
        cells = CELLS
        if model.clocks:  # runs that meet the same rates then share a group, and so their products
            cells *= SHARING
            order = np.lexsort((visits.panel.time[opening[run]], visits.pattern[opening[run]]))
            sizes, lengths = np.diff(run, append=len(opening))[order], lengths[order]
            opening, run = opening[spans(run[order], sizes)], np.cumsum(sizes) - sizes
        chunk = (np.cumsum(lengths) - lengths) * width // cells
        return [cls(visits, part) for part in np.split(opening, run[1:][np.diff(chunk) > 0])]

    def __init__(self, visits: Visits, opening: Array) -> None:
        self.model = model = visits.model
        state, k = visits.panel.state, len(model.states)
        begins, labels = np.flatnonzero(visits.begins[opening]), len(model.codes)
        interval, period, _, t = visits.pieces(opening)
        self._z, which = visits.generators(opening[interval], period)
        _, one, span = np.unique(row_codes(which, t), return_index=True, return_inverse=True)
        self._which, self._t = which[one], t[one] / model.unit

        end, last = state[opening + 1], np.flatnonzero(np.diff(interval, append=-1))
        timed = model.timed[end]
        entries, entry = np.unique(which[last[timed]] * k + end[timed], return_inverse=True)
        self._entering, self._entered = np.divmod(entries, k)
        # The kinds of step are numbered in the order: spans, entries, records, first records,
        # known starts, and the unknown start.
        fixed = len(one) + len(entries)
        closing = fixed + end
        closing[timed] = len(one) + entry
        first, unsure = state[opening[begins]], ~visits.known[opening[begins]]
        starts = fixed + labels + k + np.where(unsure, k, first)
        steps = np.concatenate([starts, fixed + labels + first[unsure], span, closing])
        owner = np.concatenate([begins, begins[unsure], interval, np.arange(len(opening))])
        order = np.argsort(owner, kind="stable")
        self._steps, self._kinds = steps[order], fixed + labels + 2 * k + 1
        self._forward = Forward(self._steps, self._kinds, np.flatnonzero(order < len(begins)))
        self._opening, self._start = opening, visits.panel.time[opening]
        self._interval = owner[order]

    @cached_property
    def _by_interval(self) -> Forward:
        """The plan that gives each interval's score, given the visits before it."""
        return Forward(
            self._steps, self._kinds, np.flatnonzero(np.diff(self._interval, prepend=-1))
        )

    def shares(self, theta: Array, by_subject: bool) -> Iterator[Share]:
        model, gaps, entries = self.model, len(self._t), len(self._entered)
        (m, k, _), d = model.E.shape, len(theta)
        rates, loads = model.rates(self._z, theta), np.tensordot(self._z, model.loading, 1)
        moving = Transition(model.E, rates, self._which, self._t)
        into = rates[self._entering] * (model.moves[:, 1] == self._entered[:, None])
        entering = into[:, None, :, None] * np.maximum(model.E, 0).swapaxes(0, 1)

        eye, codes = np.eye(k), model.codes
        records = np.vstack(
            [codes @ model.confusion(theta).T, model.first_recording.chances(theta).T]
        )
        starts = np.vstack([eye, model.starting.chances(theta)])[:, None].repeat(k, axis=1)
        matrices = np.concatenate(
            [moving.with_derivatives[:, :, 0], entering.sum(axis=2), records[:, None] * eye, starts]
        )
        derivatives = np.concatenate([moving.with_derivatives[:, :, 1:], entering]).swapaxes(1, 2)
        owner = np.append(self._which, self._entering)
        slopes = np.zeros((d, k, k, len(matrices)))
        own = loads[owner].mT @ derivatives.reshape(len(owner), m, -1)
        slopes[..., : len(owner)] = own.reshape(-1, d, k, k).transpose(1, 2, 3, 0)
        states, later = np.arange(k), len(owner) + len(codes)
        recorded = np.s_[..., states, states, len(owner) : later]
        first_recorded = np.s_[..., states, states, later : later + k]
        slopes[recorded] = model.recording.slopes(theta) @ codes.T
        slopes[first_recorded] = model.first_recording.slopes(theta)
        slopes[..., -1] = model.starting.slopes(theta)
        forward = self._by_interval if by_subject else self._forward
        found = forward.derivatives(matrices.transpose(1, 2, 0), slopes)

        weight = found.gradient.transpose(2, 0, 1)
        S = moving.curvature(weight[:gaps])
        if entries:
            pulled = np.einsum("najb,nab->nj", entering, weight[gaps : gaps + entries])
            S[:, np.arange(m), np.arange(m)] += totals(self._entering, pulled, len(S)) / 2
        half = model.ties.T @ model.by_terms(self._z, S) @ model.ties
        half += model.recording.curvature(theta, found.gradient[recorded] @ codes)
        half += model.first_recording.curvature(theta, found.gradient[first_recorded])
        half += model.starting.curvature(theta, weight[-1].sum(axis=0, keepdims=True))
        each = (self._opening, self._start, found.scores) if by_subject else None
        yield Share(found.value, found.scores.sum(axis=0), found.curvature + half + half.T, each)
