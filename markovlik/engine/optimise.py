"""The one optimiser: a primal-dual interior-point Newton method on a stack of objectives.

It maximises objective + μ Σ log c(θ) over the constraints c of the valid region, while μ falls to
1e-12. Every step stays inside the region, and an optimum on the edge is reached to that accuracy.
With no constraints it is Newton's method, damped where a step would pass the region's stride.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from markovlik.common import Array, Progress, silent, stages
from markovlik.engine.barrier import Barrier, barrier_at
from markovlik.engine.objective import Objective
from markovlik.numerics.linalg import apply, chunks, diagonal, positive_inverse

MOST_STEPS, USUAL_STEPS = 150, 10
CRAWL = 1e-5
"""A step cut to this share, with nothing left to gain, has met a kink or rounding error."""
LARGE = 100
"""Parameters, from which work on the Hessian outweighs all else and is worth sparing."""


class Optimum(NamedTuple):
    theta: Array
    value: Array
    converged: Array


def maximise(
    problem: Objective, start: Array, *, barrier: float = 1e-6, progress: Progress = silent
) -> Optimum:
    """Climb each objective from its start, which must be valid, to a local maximum."""
    with np.errstate(all="ignore"):  # a trial step may leave the region; it is then shortened
        start = problem.region.inward(start, barrier**0.5)
        parts = [
            _climb(problem.take(part), start[part], barrier, report)
            for part, report in stages(progress, list(chunks(len(start), problem.cells)))
        ]
    return Optimum(*map(np.concatenate, zip(*parts, strict=True)))


def _climb(problem: Objective, theta: Array, mu: float, progress: Progress) -> Optimum:
    region, tolerance = problem.region, problem.tolerance
    value, barrier = problem.value(theta), barrier_at(region, theta, mu)
    result = Optimum(theta.copy(), value.copy(), np.zeros(len(theta), bool))
    index = np.arange(len(theta))
    ridge = np.diag(np.where(region.bounded, 1e-9 / region.width**2, region.damping * tolerance))
    for taken in range(MOST_STEPS):
        progress(taken / (taken + USUAL_STEPS / 2))
        gradient, hessian = problem.lagrangian(theta, barrier.dual)
        normals = region.normals(theta)
        curvature = barrier.curvature(normals) - hessian + ridge
        solve, saddle = _solver(curvature)
        if region.least_information and saddle.any():  # a flat ridge bends a little either way
            bend = np.linalg.eigvalsh(curvature[saddle])[:, 0] * problem.take(saddle).n
            saddle[saddle] = bend < -region.least_information

        ascent = barrier.eased_ascent(normals, gradient, solve)
        step = solve(ascent)
        if (far := np.abs(step).max(axis=-1) > region.stride).any():
            step[far] = _damped(curvature[far], ascent[far], region.stride)
        gain, change = (ascent * step).sum(axis=-1), apply(normals.mT, step)
        longest, settled = barrier.along(change, gain, tolerance)
        if settled.all() and np.abs(step).max() < problem.negligible:
            result.converged[index] = ~saddle
            break

        length = np.minimum(longest, problem.reach(theta, step))
        slack, stuck = _advance(problem, barrier, theta, value, step, length, gain)
        barrier.move(change, slack)
        result.theta[index], result.value[index] = theta, value
        result.converged[index] = settled & ~saddle
        going = ~settled & ~stuck & ~problem.lost(theta)
        if not going.any():
            break
        if not going.all():
            problem, index = problem.take(going), index[going]
            theta, value = theta[going], value[going]
            barrier.keep(going)
    return result


def _advance(
    problem: Objective,
    barrier: Barrier,
    theta: Array,
    value: Array,
    step: Array,
    length: Array,
    gain: Array,
) -> tuple[Array, Array]:
    """Move each θ and value in place, by the longest share of its step that gains enough.

    Returns the new slack, and where no share does.
    """
    slack = barrier.slack.copy()
    merit = value + barrier.height(slack) - 1e-14 * (1 + np.abs(value))
    waiting, stuck = np.flatnonzero(np.isfinite(gain)), np.ones(len(gain), bool)
    shortest = np.minimum(CRAWL * length, problem.tolerance / gain)
    for _ in range(30):
        if not len(waiting):
            break
        trial = theta[waiting] + length[waiting, None] * step[waiting]
        height, left = problem.take(waiting).value(trial), problem.region.slack(trial)
        rise = height + barrier.height(left, waiting) - merit[waiting]
        good = rise >= 1e-4 * (length * gain)[waiting]
        moved, waiting = waiting[good], waiting[~good]
        theta[moved], value[moved], slack[moved] = trial[good], height[good], left[good]
        stuck[moved] = False
        length[waiting] *= 0.3
        waiting = waiting[length[waiting] >= shortest[waiting]]
    return slack, stuck


def _damped(curvature: Array, ascent: Array, stride: float) -> Array:
    """Newton's step, cut to the stride along each axis of the curvature."""
    values, vectors = np.linalg.eigh(curvature)
    along = apply(vectors.mT, ascent) / np.maximum(np.abs(values), 1e-300)
    return apply(vectors, np.clip(along, -stride / 2, stride / 2))


def _solver(curvature: Array) -> tuple[Callable[[Array], Array], Array]:
    """What turns an ascent into a step, and where the curvature is a saddle's."""
    if curvature.shape[-1] >= LARGE:
        with suppress(ValueError):  # one is not finite, or not positive definite
            factors = [cho_factor(matrix) for matrix in curvature]

            def solve(ascent: Array) -> Array:
                pairs = zip(factors, ascent, strict=True)
                return np.array([cho_solve(x, y, check_finite=False) for x, y in pairs])

            return solve, np.zeros(len(curvature), bool)
    metric, saddle = _metric(curvature)
    return partial(apply, metric), saddle


def _metric(curvature: Array) -> tuple[Array, Array]:
    """The inverse curvature, with negative eigenvalues made positive, and where there were any."""
    metric = positive_inverse(curvature)
    saddle = np.isnan(metric[:, 0, 0]) & np.isfinite(curvature).all(axis=(1, 2))
    if saddle.any():
        scale = np.abs(diagonal(curvature[saddle]))[:, :, None] ** -0.5
        values, vectors = np.linalg.eigh(scale * curvature[saddle] * scale.mT)
        vectors *= scale
        metric[saddle] = (vectors / np.maximum(np.abs(values), 1e-14)[:, None, :]) @ vectors.mT
        saddle[saddle] = values[:, 0] < -1e-9
    return metric, saddle
