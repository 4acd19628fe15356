"""The maximum of a panel likelihood, by Newton steps in a trust region.

A rate whose best value is 0 or infinite drifts there in its logarithm, and the likelihood
flattens on the way; rates that the visits cannot tell apart lie on a flat ridge. So a point
counts as a maximum when the likelihood is concave and at its peak in the directions where it is
curved, and level in the rest. The flat directions are handed on, to be reported.

Rates that are fast beside the gaps can give several peaks. Unless the first peak is sharp and its
rates are slow, the search is repeated from other starts.

The effect of a continuous covariate on a rare move can grow without end, making the move certain
for a few subjects and impossible for the rest. There is then no maximum. The effect is left out,
which the result reports, and the smaller model is fitted.
"""

from dataclasses import dataclass, replace

import numpy as np

from markovlik.common import Array, Progress, silent, stage
from markovlik.data.visits import Panel
from markovlik.errors import NoEstimateError
from markovlik.panel.likelihood import Likelihood
from markovlik.panel.model import RateModel
from markovlik.panel.transition import fastest

FLAT = 1e-3
"""Information below which a direction of θ is flat: a standard error over 30 on the log scale."""
RUNAWAY = 8.0
"""A log hazard ratio, per typical spread of a covariate, taken to be growing without end."""
MOST_STEPS = 200
RESTARTS = 3, 8
FEW = 2_000
"""Further starts: the larger number is for fast rates in at most FEW intervals."""
PILOT = 20_000
"""A panel of several times this many intervals is searched on about this many, then refined."""


@dataclass(frozen=True, eq=False)
class Peak:
    """Where a search ended, with the eigenvalues and eigenvectors of the observed information."""

    theta: Array
    loglik: float
    information: Array
    directions: Array
    converged: bool

    @property
    def flat(self) -> Array:
        """The flat directions, as columns."""
        return self.directions[:, self.information < FLAT]

    @property
    def root(self) -> Array:
        """A square root of the covariance of θ in the directions that are not flat."""
        curved = self.information >= FLAT
        return self.directions[:, curved] / np.sqrt(self.information[curved])


def maximise(model: RateModel, panel: Panel, progress: Progress = silent) -> tuple[RateModel, Peak]:
    """The model less any runaway effects, and its highest peak that was found.

    Raises `NoEstimateError` if the search does not settle.
    """
    start = crude(model, panel)
    stride = panel.n_intervals // PILOT
    if stride >= 3:
        pilot = _search(model, panel, start, stride, stage(progress, 0, 0.3))
        peak = climb(Likelihood(model, panel), _inward(pilot, start), stage(progress, 0.3, 1))
    else:
        peak = _search(model, panel, start, 1, progress)
    if not peak.converged and _runs_away(model, peak.theta):
        smaller = model.without(int(abs(peak.theta * model.leverage).argmax()))
        return maximise(smaller, panel, progress)
    if not peak.converged:
        raise NoEstimateError(_unsettled(model, panel, peak, start))
    progress(1.0)
    return model, peak


def crude(model: RateModel, panel: Panel) -> Array:
    """θ as if each change seen were a single move, with no effects."""
    k, (a, b) = len(model.states), model.moves.T
    exposure = np.bincount(panel.state[panel.opening], panel.gaps / model.unit, k)
    seen = panel.counts[a, b] + 0.5
    logs = np.log(seen / (exposure[a] + 1))
    return logs @ model.loading[0] / np.maximum(model.loading[0].sum(axis=0), 1)


def climb(
    likelihood: Likelihood, theta: Array, progress: Progress = silent, known: Peak | None = None
) -> Peak:
    """Go uphill from θ to a peak. A search that comes close under a `known` peak ends there."""

    def evaluate(point: Array, count: int) -> tuple[float, Array, Array]:
        return likelihood(point, stage(progress, 1 - 0.8**count, 1 - 0.8 ** (count + 1)))

    value, gradient, hessian = evaluate(theta, 0)
    n = likelihood.n
    level, noise, radius = min(1e-6 * max(1, n / 2e4), FLAT / 10), 2e-14 * (n + 100), 2.0
    for count in range(1, MOST_STEPS + 1):
        if known and known.converged and -0.05 < value - known.loglik < 0:
            offset = (theta - known.theta) @ known.directions
            if known.information @ offset**2 < 0.1:
                return known
        information, directions = np.linalg.eigh(-hessian)
        slope = gradient @ directions
        flat = information < FLAT
        settled = np.where(
            flat,
            (abs(slope) < level) & (information > -level),
            slope**2 < 1e-11 * information,
        )
        if value == -np.inf or settled.all() or radius < 1e-9 or count == MOST_STEPS:
            break
        if information[0] < 1 and _runs_away(likelihood.model, theta):
            break
        # At a saddle the slope is 0, and only a push finds the way up.
        slope = np.where((information < -level) & (abs(slope) < level), level, slope)
        step = _step(np.where(flat & settled, 0, slope), information, radius)
        promised = slope @ step - information @ step**2 / 2
        trial = evaluate(theta + directions @ step, count)
        gained, length = trial[0] - value + noise, float(np.linalg.norm(step))
        if gained > 0:
            theta, (value, gradient, hessian) = theta + directions @ step, trial
        if gained < 0.2 * promised:
            radius = length / 3
        elif gained > 0.7 * promised:
            radius = min(max(radius, 2 * length), 20.0)
    return Peak(theta, value, information, directions, bool(value > -np.inf and settled.all()))


def _step(slope: Array, information: Array, radius: float) -> Array:
    """The best step within the radius on the quadratic model, in the information's axes."""
    moving = slope != 0
    curvature = np.where(moving, information - min(information[moving].min(), 0), 1.0)
    damping = max(float((abs(slope) / radius - curvature).max()), 0.0)
    for _ in range(30):
        step = slope / (curvature + damping)
        length = np.linalg.norm(step)
        if length <= 1.05 * radius:
            break
        damping += (length / radius - 1) * length**2 / (step**2 / (curvature + damping)).sum()
    return step


def _search(model: RateModel, panel: Panel, start: Array, stride: int, progress: Progress) -> Peak:
    likelihood = Likelihood(model, panel, stride)
    rates = model.loading[0].any(axis=0)
    first = start.copy()
    if model.columns:
        terms = model.terms[: len(model.moves)]
        plain = replace(model, columns=[], cuts=model.cuts[:0], terms=terms)
        first[rates] = _inward(climb(Likelihood(plain, panel, stride), start[rates]), start[rates])
    best = climb(likelihood, first, stage(progress, 0, 0.5))
    if _runs_away(model, best.theta):
        return best
    jumps = fastest(model.E, model.rates(np.eye(1, len(model.loading)), best.theta))[0]
    slow = best.converged and bool(jumps * np.median(panel.gaps) / model.unit < 1)
    restarts = (
        0 if slow and best.information[0] > 0.25 else RESTARTS[not slow and likelihood.n <= FEW]
    )
    rng = np.random.default_rng(0)
    for i in range(restarts):
        other = start + rates * (0.8 * ((i + 1) % 4) + rng.normal(size=len(start)) * (i > 0))
        part = stage(progress, 0.5 + i / restarts / 2, 0.5 + (i + 1) / restarts / 2)
        peak = climb(likelihood, other, part, best)
        if _runs_away(model, peak.theta) and not peak.converged:
            continue
        if peak.loglik + 1e-4 * peak.converged > best.loglik + 1e-4 * best.converged + 1e-5:
            best = peak
    return best


def _runs_away(model: RateModel, theta: Array) -> bool:
    return bool(abs(theta * model.leverage).max() > RUNAWAY)


def _inward(peak: Peak, start: Array) -> Array:
    """A start for a larger search: the peak, drawn back where it has drifted far."""
    if not np.isfinite(peak.loglik):
        return start
    loose = (peak.directions[:, peak.information < 0.25] ** 2).sum(axis=1) > 0.01
    return np.where(loose, np.clip(peak.theta, start - 1.5, start + 1.5), peak.theta)


def _unsettled(model: RateModel, panel: Panel, peak: Peak, start: Array) -> str:
    """Why there is no estimate."""
    longest = int(panel.gaps.argmax())
    times = panel.gaps[longest] / np.median(panel.gaps)
    if times > 300:
        return (
            f"No maximum of the likelihood can be computed. {panel.place(panel.opening[longest])}: "
            f"this gap is {times:,.0f} times the median, so check those two times."
        )
    column, move, _ = model.terms[model.terms[:, 2] == abs(peak.theta - start).argmax()][0]
    names = ["the rate of", *(f"the effect of '{c.name}' on" for c in model.columns)]
    what = names[column] if column < len(names) else "the change over time in"
    return (
        f"The likelihood does not settle at a maximum: {what} {model.names[move]} keeps drifting. "
        "The visits hold too little about it. Leave it out, or constrain it equal to another."
    )
