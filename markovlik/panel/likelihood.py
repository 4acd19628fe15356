"""The log-likelihood of a panel, given each subject's first state, with exact derivatives.

Most intervals run between two known states at one set of rates (intervals.py). The others form
runs (runs.py). An exactly timed entry contributes a density, so the log-likelihood then shifts by a
constant with the unit of time.
"""

import numpy as np

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Free
from markovlik.panel.intervals import Intervals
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
        Use only every so many intervals, for a first approximation.
    """

    def __init__(self, model: RateModel, panel: Panel, stride: int = 1) -> None:
        self.model, visits = model, Visits(model, panel)
        opening = visits.opening[::stride]
        self.terms, self.region = len(opening), Free(model.size)
        self._subject, self._sizes = panel.subject, np.bincount(panel.subject[opening])
        begin, end = panel.time[opening], panel.time[opening + 1]
        crossing = np.searchsorted(model.cuts, end) > model.period(begin)
        plain = opening[~crossing]
        if len(plain) > BLOCK:  # alike intervals then share a block, and a long one slows no other
            plain = plain[np.lexsort(((end - begin)[~crossing], visits.pattern[plain]))]
        self._parts: list[Intervals | Runs] = [
            Intervals(visits, plain[i : i + BLOCK]) for i in range(0, len(plain), BLOCK)
        ]
        if crossing.any():
            self._parts += Runs.of(visits, opening[crossing])
        self._shift = -np.log(model.unit) * model.exact[panel.state[opening + 1]].sum()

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
        return Blocks(np.asarray(sum(sums)), self._sizes, trust=0.0)

    def lost(self, theta: Array) -> Array:
        """Where an effect has grown huge, and the likelihood is level in some direction."""
        if not self.model.runs_away(theta[0]):
            return super().lost(theta)
        return np.linalg.eigvalsh(-self.evaluated(theta[0])[2])[:1] < 1
