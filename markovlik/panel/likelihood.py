"""The log-likelihood of a panel, given each subject's first state, with exact derivatives.

Most intervals run between two known states at one set of rates (intervals.py). The others form
runs (runs.py). An exactly timed move contributes a density, so the log-likelihood then shifts by a
constant with the unit of time. Subjects are the independent blocks.

First visits that may be wrong are part of the likelihood, as they tell of the errors. It is then
divided by that of their own shares, so that it is the usual one where no error is made.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import xlogy

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.engine.calendar import Calendar, of_time_alone
from markovlik.engine.objective import Blocks, Single, TimeBlocks
from markovlik.engine.region import Free
from markovlik.panel.intervals import Intervals, Stays
from markovlik.panel.model import RateModel
from markovlik.panel.parts import Visits
from markovlik.panel.runs import VisitRuns
from markovlik.panel.transition import totals

BLOCK = 20_000
"""Intervals whose scores are held at once."""
STRETCHES = 40
"""The most blocks of time into which irregular visits are pooled."""


class PanelLikelihood(Single):
    """θ ↦ the log-likelihood with its gradient and Hessian, or −∞ where it underflows.

    Parameters
    ----------
    model, panel
    stride : int
        Use only every so many runs, for a first approximation.
    """

    negligible = 1e-7

    def __init__(self, model: RateModel, panel: Panel, stride: int = 1) -> None:
        self.model, self.panel, visits = model, panel, Visits(model, panel)
        self._visits, opening = visits, visits.opening
        opening = opening[(np.cumsum(visits.begins[opening]) - 1) % stride == 0]
        self.terms, self.region = len(opening), Free(model.size)
        self._sizes = np.bincount(panel.subject[opening])
        start, end = panel.state[opening], panel.state[opening + 1]
        densities = start != end if panel.exact_times else model.timed[end]
        self._shift = -np.log(model.unit) * densities.sum()
        entries = np.bincount(start[visits.first[opening] & ~visits.known[opening]])
        self._shift -= xlogy(entries, entries / max(entries.sum(), 1)).sum()
        self._parts = _parts(visits, opening)

    @np.errstate(all="ignore")
    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        value, gradient, hessian = self._shift, np.zeros_like(theta), np.zeros((len(theta),) * 2)
        for part in self._parts:
            for share in part.shares(theta, False):
                value += share.value
                gradient += share.gradient
                hessian += share.hessian
            if not np.isfinite(value + hessian.sum()):
                return -np.inf, np.zeros_like(theta), -np.eye(len(theta))
        return float(value), gradient, hessian

    def scores(self, theta: Array) -> Blocks:
        sums = self._sums(theta, lambda visit, _: self.panel.subject[visit], len(self._sizes))
        # Each covariate can take up one more subject's worth of the spread, as in a regression.
        subjects, columns = int(np.count_nonzero(self._sizes)), len(self.model.design.kept) - 1
        lost = max(subjects - 1, 1) / max(subjects - 1 - columns, 1)
        return Blocks(sums * np.sqrt(lost), self._sizes)

    def time_scores(self, theta: Array) -> TimeBlocks | None:
        if (calendar := self.calendar) is None:
            return None
        sums = self._sums(theta, lambda _, time: calendar.block_at(time), len(calendar))
        columns = np.full(len(theta), -1)
        columns[: len(self.model.leading)] = self.model.leading[:, 0]
        return calendar.scores(sums, columns)

    @cached_property
    def calendar(self) -> Calendar | None:
        """The blocks of time, if several subjects share a term that depends on time alone."""
        model, visits, opening = self.model, self._visits, self._visits.opening
        if not model.design.terms or self.panel.n_subjects < 2:
            return None
        time, length = visits.stretches(opening)
        alone = of_time_alone(time, visits.x[opening])
        names = {*compress(model.covariates, alone), *model.clocks}
        if not names:
            return None
        timed = [all(part.name in names for part in term.parts) for term in model.design.terms]
        if self.panel.exact_times:  # a stay is scored piece by piece
            owner, _, time, length = visits.pieces(opening)
            opening = opening[owner]
        # Visits on a schedule are blocks by themselves. Others are pooled into stretches, which
        # are no shorter than a typical interval.
        gap = float(np.median(length))
        scheduled = len(np.unique(time)) <= 2 * (1 + np.ptp(time) / gap)
        span = 0.0 if scheduled else max(gap, np.ptp(time) / STRETCHES)
        z = model.z_at(visits.x[opening], time)
        marks = np.pad(model.design.marks(timed, intercept=True), (0, len(model.cuts)))
        return Calendar.of(time, z, marks, span=span)

    def _sums(self, theta: Array, block: Callable[[Array, Array], Array], count: int) -> Array:
        """The scores summed within blocks, which `block` finds from visits and times."""
        sums = np.zeros((count, len(theta)))
        for part in self._parts:
            for share in part.shares(theta, True):
                assert share.each is not None
                visit, time, scores = share.each
                sums += totals(block(visit, time), scores, count)
        return sums

    def lost(self, theta: Array) -> Array:
        """Where an effect has grown huge, and the likelihood is level in some direction."""
        if not self.model.runs_away(theta[0]):
            return super().lost(theta)
        return np.linalg.eigvalsh(-self.evaluated(theta[0])[2])[:1] < 1


def _parts(visits: Visits, opening: Array) -> list[Intervals | VisitRuns | Stays]:
    model, panel = visits.model, visits.panel
    if panel.exact_times:
        return [Stays(visits, opening[i : i + BLOCK]) for i in range(0, len(opening), BLOCK)]
    start, length = visits.stretches(opening)
    simple = visits.known[opening] & model.sure[panel.state[opening + 1]]
    simple &= model.periods.steady(start, length)
    plain = opening[simple]
    if len(plain) > BLOCK:  # alike intervals then share a block, and a long one slows no other
        plain = plain[np.lexsort((length[simple], visits.pattern[plain]))]
    blocks = [Intervals(visits, plain[i : i + BLOCK]) for i in range(0, len(plain), BLOCK)]
    return [*blocks, *VisitRuns.of(visits, opening[~simple])]
