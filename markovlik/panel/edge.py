"""The upper limit of a rate, or of odds, whose estimate is 0.

Its log has drifted to −∞, where no normal interval holds. But the profile likelihood falls as the
rate rises from 0, and nearly in a straight line, so Newton's method on the rate itself soon finds
where it has fallen by a given amount. At a fall of −log(tail), that is the exact Poisson limit for
a move that would have been seen and never was.
"""

import numpy as np
from scipy.linalg import null_space

from markovlik.common import Array
from markovlik.engine.objective import Single
from markovlik.engine.region import Free
from markovlik.engine.search import best_of
from markovlik.panel.search import PanelMaximum, inward
from markovlik.panel.start import first_guess

UNBOUNDED = 7.0
"""The log of a rate per mean gap, or of odds, which only an endless profile reaches."""
CLOSE = 0.02
"""The miss in log-likelihood from which one more step of Newton's is as good as exact."""


class _Held(Single):
    """The likelihood on the plane through `origin` that the columns of `axes` span."""

    def __init__(self, whole: Single, origin: Array, axes: Array) -> None:
        self.whole, self.origin, self.axes = whole, origin, axes
        self.region, self.terms = Free(axes.shape[1]), whole.terms

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        return 1e-4 / self.terms

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        value, gradient, hessian = self.whole.evaluated(self.origin + self.axes @ theta)
        return value, gradient @ self.axes, self.axes.T @ hessian @ self.axes


class UpperLimits:
    """Those of one fit, each searched for once. `slope` is the gradient of the quantity's log."""

    def __init__(self, peak: PanelMaximum) -> None:
        self.peak = peak
        self._found: dict[tuple[bytes, float], Array | None] = {}

    def theta(self, slope: Array, reach: float) -> Array | None:
        """The θ on the profile at which the signed root r is `reach`; None if it never is."""
        key = slope.tobytes(), reach
        if key not in self._found:
            self._found[key] = _upper_end(self.peak, slope, reach**2 / 2)
        return self._found[key]

    def rate(self, slope: Array, reach: float) -> float:
        """The limit of a rate, per unit of the data's time."""
        theta = self.theta(slope, reach)
        if theta is None:
            return np.inf
        return float(np.exp(slope @ theta) / self.peak.objective.model.unit)


def _upper_end(peak: PanelMaximum, slope: Array, fall: float) -> Array | None:
    """The θ at which the profile of exp(slope · θ) has fallen by `fall`; None if it never does.

    A climb can stop short of the profile, for a rate that has drifted to 0 cannot come back. So
    each starts from the last point within the limit, a point that seemed beyond it is tried again
    before the search is turned back, and the end is checked by a climb from the first start.
    """
    likelihood, axes = peak.objective, null_space(slope[None])
    top, along = float(peak.value[0]) * likelihood.terms, slope / (slope @ slope)

    def profiled(start: Array, log: float) -> Array:
        origin = start + along * (log - slope @ start)
        if not axes.size:
            return origin
        held = _Held(likelihood, origin, axes)
        return origin + axes @ best_of(held, held.region.centre).theta[0]

    first = within = inward(peak, first_guess(likelihood.model, likelihood.panel))
    log, low, high = np.log(fall / likelihood.terms) + 1, -np.inf, np.inf
    for _ in range(40):
        theta = profiled(within, log)
        if abs(top - likelihood.height(theta) - fall) < CLOSE:
            theta = max(theta, profiled(first, log), key=likelihood.height)
        value, gradient, _ = likelihood.evaluated(theta)
        miss, steepness = top - value - fall, -gradient @ along
        newton = log + np.log(np.clip(1 - miss / max(steepness, 1e-9), 0.05, 20))
        if abs(miss) < CLOSE:
            return theta + along * (np.clip(newton, low, high) - log)
        if miss > 0:
            high = log
            log = newton if newton > low else (low + high) / 2
        elif log > UNBOUNDED:
            break
        else:
            within, low = theta, log
            if low == high:
                high = np.inf
            log = min(newton, high)
    return None
