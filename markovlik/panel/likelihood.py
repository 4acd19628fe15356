"""The log-likelihood of a panel, given each subject's first state, with exact derivatives.

Most intervals run between two known states at one set of rates (intervals.py). The others form
runs (runs.py). An exactly timed move contributes a density, so the log-likelihood then shifts by a
constant with the unit of time. Subjects are the independent blocks.

First visits that may be wrong are part of the likelihood, as they tell of the errors. It is then
divided by that of their own shares, so that it is the usual one where no error is made.
"""

import numpy as np
from scipy.special import xlogy

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Free
from markovlik.panel.intervals import Intervals, Stays
from markovlik.panel.model import RateModel
from markovlik.panel.parts import Visits
from markovlik.panel.runs import Runs
from markovlik.panel.transition import totals

BLOCK = 20_000
"""Intervals whose scores are held at once."""


class Likelihood(Single):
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
        opening = visits.opening
        opening = opening[(np.cumsum(visits.begins[opening]) - 1) % stride == 0]
        self.terms, self.region = len(opening), Free(model.size)
        self._subject, self._sizes = panel.subject, np.bincount(panel.subject[opening])
        start, end = panel.state[opening], panel.state[opening + 1]
        densities = start != end if panel.exact_times else model.timed[end]
        self._shift = -np.log(model.unit) * densities.sum()
        entries = np.bincount(start[visits.first[opening] & ~visits.known[opening]])
        self._shift -= xlogy(entries, entries / max(entries.sum(), 1)).sum()
        self._parts = _parts(visits, opening)

    @np.errstate(all="ignore")
    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        value, gradient, hessian = self._shift, 0 * theta, np.zeros((len(theta),) * 2)
        for part in self._parts:
            for share in part.shares(theta, False):
                value += share.value
                gradient += share.gradient
                hessian += share.hessian
            if not np.isfinite(value + hessian.sum()):
                return -np.inf, 0 * theta, -np.eye(len(theta))
        return float(value), gradient, hessian

    def scores(self, theta: Array) -> Blocks:
        each = (share.each for part in self._parts for share in part.shares(theta, True))
        sums = (totals(self._subject[at], own, len(self._sizes)) for at, own in filter(None, each))
        # Each covariate can take up one more subject's worth of the spread, as in a regression.
        subjects, columns = int(np.count_nonzero(self._sizes)), len(self.model.columns)
        lost = max(subjects - 1, 1) / max(subjects - 1 - columns, 1)
        return Blocks(np.asarray(sum(sums)) * np.sqrt(lost), self._sizes)

    def lost(self, theta: Array) -> Array:
        """Where an effect has grown huge, and the likelihood is level in some direction."""
        if not self.model.runs_away(theta[0]):
            return super().lost(theta)
        return np.linalg.eigvalsh(-self.evaluated(theta[0])[2])[:1] < 1


def _parts(visits: Visits, opening: Array) -> list[Intervals | Runs | Stays]:
    model, panel = visits.model, visits.panel
    if panel.exact_times:
        return [Stays(visits, opening[i : i + BLOCK]) for i in range(0, len(opening), BLOCK)]
    begin, end = panel.time[opening], panel.time[opening + 1]
    simple = visits.known[opening] & model.sure[panel.state[opening + 1]]
    simple &= np.searchsorted(model.cuts, end) <= model.period(begin)
    plain = opening[simple]
    if len(plain) > BLOCK:  # alike intervals then share a block, and a long one slows no other
        plain = plain[np.lexsort(((end - begin)[simple], visits.pattern[plain]))]
    blocks = [Intervals(visits, plain[i : i + BLOCK]) for i in range(0, len(plain), BLOCK)]
    return [*blocks, *Runs.of(visits, opening[~simple])]
