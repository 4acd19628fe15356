"""Confidence intervals for a stack of samples, of shape (samples, quantities, 2).

wald      ψ̂ ± z · SE, with the observed information for ML. It can leave the valid range.
profile   Where r, divided by its model-based standard deviation, lies within ±z.
rstar     Where r* lies within ±z. ML only.
robust    The profile interval at the wider of two cut-offs: the model-based one, and the one from
          the robust variance with a t quantile. `robust rstar` widens r*'s interval likewise.
normal    The wider of the same two margins about ψ̂, on the scale of a link.

Where the estimate lies against an edge of the valid region, r is far from normal. There `rstar`
and `robust` use r² ≤ −2 log(tail), which at a count of zero gives the exact binomial limit.
"""

import numpy as np

from markovlik.common import Array, cutoff, tail
from markovlik.engine.delta import SIDES, Link, around
from markovlik.engine.profile import Points, Profile
from markovlik.engine.rstar import RStar
from markovlik.engine.sandwich import variance


def limits(
    profile: Profile,
    kind: str,
    confidence_level: float = 0.95,
    link: Link = "identity",
    may_lapse: bool = True,
) -> Array:
    """The lower and upper limits. They are NaN for a quantity that is not `profile.known`.

    Where there is no r*, r takes its place if it `may_lapse`.
    """
    sandwich, z = profile.sandwich, cutoff(confidence_level)
    if kind == "wald":
        return profile.estimate[..., None] + SIDES * z * wald_error(profile)[..., None]
    reach = z * np.sqrt(profile.inflation)
    if kind != "profile":
        reach = cutoff(confidence_level, sandwich.objective.df) * np.sqrt(profile.inflation)
        exact = edge_cutoff(confidence_level) * np.sqrt(profile.inflation)
        reach = np.where(against_edge(profile), np.maximum(exact, reach), reach)
    if kind not in ("profile", "rstar"):
        with np.errstate(all="ignore"):
            naive = np.sqrt(variance(sandwich.observed[0], profile.gradients))
            spreads = sandwich.spreads(profile.gradients)
            reach = spreads.widen(reach, confidence_level, np.where(naive > 0, naive, np.nan))
    goals = reach[..., None] * SIDES
    if kind == "normal":
        ends = around(profile.estimate, sandwich.margins(profile.gradients, confidence_level), link)
        pinned = np.isnan(wald_error(profile))[..., None]  # on an edge only the profile has width
        found = profile.where_r(np.where(pinned, goals, np.nan))[0].psi
        return np.where(pinned, _tidy(profile, found), ends)
    if kind in ("rstar", "robust rstar"):
        modified = RStar(profile)

        def measure(points: Points) -> Array:
            shift = modified.parts(points).sum(axis=-1)
            return -points.r - (np.nan_to_num(shift) if may_lapse else shift)

        points, _ = profile.search(goals, measure, sandwich.objective.precision)
    else:
        points, _ = profile.where_r(goals)
    return _tidy(profile, points.psi)


def edge_cutoff(confidence_level: float) -> float:
    """The r at which a count of zero has its exact binomial limit."""
    return float(np.sqrt(-2 * np.log(tail(confidence_level))))


def wald_error(profile: Profile) -> Array:
    """The standard error in Wald's statistic; NaN where it would be 0, on an edge."""
    sandwich = profile.sandwich
    covariance = sandwich.observed[0] if sandwich.is_likelihood else sandwich.covariance
    square = variance(covariance, profile.gradients)
    return np.sqrt(np.where(profile.known & (square > 1e-12 * profile.scale**2), square, np.nan))


def against_edge(profile: Profile) -> Array:
    """Which quantities would change if the estimate left the edge that it lies on."""
    gradients = profile.gradients
    across = np.linalg.norm(gradients - profile.sandwich.free @ gradients, axis=-2)
    return profile.maxima.boundary[:, None] & ~(across < 1e-9 * np.linalg.norm(gradients, axis=-2))


def _tidy(profile: Profile, ends: Array) -> Array:
    """Put an end that the barrier holds a hair from the estimate, or from a bound, on it."""
    hair = 1e-4 * profile.scale[..., None]
    marks: list[Array | float] = [profile.estimate[..., None], 0.0, 1.0]
    if profile.interest.parameters is not None:
        region = profile.maxima.objective.region
        marks = [marks[0], np.column_stack([region.low, region.high])[profile.interest.parameters]]
    for mark in marks:
        ends = np.where(np.abs(ends - mark) < hair, mark, ends)
    return ends
