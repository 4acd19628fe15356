"""The log-likelihood of a panel, given each subject's first state, with exact derivatives.

Most intervals run between two known states at one set of rates (intervals.py). The others form
runs (runs.py). An exactly timed entry contributes a density, so the log-likelihood then shifts by a
constant with the unit of time.
"""

import numpy as np

from markovlik.common import Array, Progress, silent
from markovlik.data.visits import Panel
from markovlik.panel.intervals import Intervals
from markovlik.panel.model import RateModel
from markovlik.panel.parts import Visits
from markovlik.panel.runs import Runs

BLOCK = 20_000
"""Intervals whose scores are held at once."""


class Likelihood:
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
        self.n = len(opening)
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
    def __call__(self, theta: Array, progress: Progress = silent) -> tuple[float, Array, Array]:
        value, gradient, hessian = self._shift, 0 * theta, np.zeros((len(theta),) * 2)
        for done, part in enumerate(self._parts, 1):
            for share in part.shares(theta, False):
                value += share.value
                gradient += share.gradient
                hessian += share.hessian
            if not np.isfinite(value + hessian.sum()):
                return -np.inf, 0 * theta, -np.eye(len(theta))
            progress(done / len(self._parts))
        return float(value), gradient, hessian
