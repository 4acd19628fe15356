"""Confidence intervals for a stack of samples, of shape (samples, quantities, 2).

wald      ψ̂ ± z · SE, with the observed information for ML. It can leave the valid range.
profile   Where r, divided by its model-based standard deviation, lies within ±z.
rstar     Where r* lies within ±z. ML only.
robust    The profile interval at the wider of two cut-offs: the model-based one, and the one from
          the robust variance with a t quantile.

Where the estimate lies against an edge of the valid region, r is far from normal. There `rstar`
and `robust` use r² ≤ −2 log(tail), which at a count of zero gives the exact binomial limit.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from markovlik.common import Array, tail
from markovlik.engine.profile import Points, Profile
from markovlik.engine.rstar import Exact
from markovlik.engine.sandwich import variance

SHORT = 199
"""Under this many pairs a robust variance is too noisy to help."""
SIDES = np.array([-1.0, 1.0])


def default_kind(method: str, n_pairs: float) -> str:
    return "rstar" if method == "ML" and n_pairs < SHORT else "robust"


def limits(profile: Profile, kind: str, confidence_level: float = 0.95) -> Array:
    """The lower and upper limits. They are NaN for a quantity that is not `profile.known`."""
    z = -ndtri(tail(confidence_level))
    if kind == "wald":
        return profile.estimate[..., None] + SIDES * z * wald_error(profile)[..., None]
    cutoff = z * np.sqrt(profile.inflation)
    if kind != "profile":
        exact = np.sqrt(-2 * np.log(tail(confidence_level)) * profile.inflation)
        cutoff = np.where(against_edge(profile), exact, cutoff)
    if kind == "robust" and profile.estimates.pairs[0].sum() >= SHORT:
        spread = profile.spread
        with np.errstate(all="ignore"):
            naive = variance(spread.observed[0], profile.gradients)
            ratio = variance(spread.robust, profile.gradients) / np.where(naive > 0, naive, np.nan)
        cutoff = np.fmax(cutoff, robust_quantile(spread.n_blocks, confidence_level) * ratio**0.5)
    goals = cutoff[..., None] * SIDES
    if kind == "rstar":
        modified = Exact(profile)

        def measure(points: Points) -> Array:
            return -points.r - np.nan_to_num(modified.parts(points).sum(axis=-1))

        points, _ = profile.search(goals, measure)
    else:
        points, _ = profile.where_r(goals)
    return _tidy(profile, points.psi)


def robust_quantile(blocks: int, confidence_level: float) -> float:
    return -stdtrit(max(blocks - 1, 1), tail(confidence_level))


def wald_error(profile: Profile) -> Array:
    """The standard error in Wald's statistic; NaN where it would be 0, on an edge."""
    objective, spread = profile.estimates.objective, profile.spread
    is_ml = objective.skip is None and objective.state is None
    square = variance(spread.observed[0] if is_ml else spread.covariance, profile.gradients)
    return np.sqrt(np.where(profile.known & (square > 1e-12 * profile.scale**2), square, np.nan))


def against_edge(profile: Profile) -> Array:
    """Which quantities would change if the estimate left the edge that it lies on."""
    gradients = profile.gradients
    across = np.linalg.norm(gradients - profile.spread.free @ gradients, axis=-2)
    return profile.estimates.boundary[:, None] & ~(
        across < 1e-9 * np.linalg.norm(gradients, axis=-2)
    )


def _tidy(profile: Profile, ends: Array) -> Array:
    """Put an end that the barrier holds a hair from the estimate, or from a bound, on it."""
    hair = 1e-4 * profile.scale[..., None]
    marks: list[Array | float] = [profile.estimate[..., None], 0.0, 1.0]
    if profile.interest.parameters is not None:
        marks = [marks[0], profile.estimates.objective.model.bounds[profile.interest.parameters]]
    for mark in marks:
        ends = np.where(np.abs(ends - mark) < hair, mark, ends)
    return ends
