"""The profile of an objective: its highest value among the θ with g(θ) = ψ.

The maximiser of objective − ½ρ (g(θ) − t)² lies exactly on the profile, at its own ψ = g(θ), which
rises with t and stays close to it. That problem has no constraint that could be out of reach, so
the one optimiser always solves it, and every question about the profile is a search along t.

The signed root is r = sign(ψ̂ − ψ) √(2 (maximum − profile)).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Objective
from markovlik.engine.optimise import maximise
from markovlik.engine.sandwich import Sandwich, variance
from markovlik.numerics.linalg import outer, positive_inverse

STIFF, SOFT = 2e3, 20.0
"""ρ as a multiple of the profile's own curvature. A soft penalty is quicker, but stops short of an
edge: it serves for drawing, where any point of the profile will do."""
ENDLESS = 1e5
"""A profile that has not fallen this many standard errors out never will."""


@dataclass(eq=False)
class Penalised(Objective):
    """objective − ½ρ (g − t)², where g is the interest's quantity `which`."""

    objective: Objective
    interest: Interest
    which: Array
    target: Array
    rho: Array

    def __post_init__(self) -> None:
        self.region, self.n = self.objective.region, self.objective.n
        self.tolerance = self.objective.tolerance

    @property
    def cells(self) -> int:
        return self.objective.cells

    def take(self, index: Array | slice) -> "Penalised":
        rest = self.which[index], self.target[index], self.rho[index]
        return Penalised(self.objective.take(index), self.interest, *rest)

    def reach(self, theta: Array, step: Array) -> Array | float:
        return self.objective.reach(theta, step)

    def psi(self, theta: Array) -> Array:
        return self.interest.values(theta)[np.arange(len(theta)), self.which]

    def value(self, theta: Array) -> Array:
        return self.objective.value(theta) - self.rho / 2 * (self.psi(theta) - self.target) ** 2

    def lagrangian(self, theta: Array, multipliers: Array) -> tuple[Array, Array]:
        gradient, hessian = self.objective.lagrangian(theta, multipliers)
        normal = self.interest.gradients(theta)[np.arange(len(theta)), :, self.which]
        force = self.rho * (self.target - self.psi(theta))
        hessian = hessian + force[:, None, None] * self.interest.hessian(theta, self.which)
        stiff = self.rho[:, None, None] * outer(normal, normal)
        return gradient + force[:, None] * normal, hessian - stiff


class Points(NamedTuple):
    """Points on profiles. `r` is NaN where the optimiser did not converge."""

    sample: Array
    which: Array
    theta: Array
    psi: Array
    r: Array


class Profile:
    """The profiles of some quantities in a stack of samples.

    Attributes
    ----------
    estimate, scale : (samples, quantities); ψ̂, and the distance in which r changes by about 1.
    inflation : the model-based variance of r, which is 1 for ML.
    known : where ψ̂ exists and is identified.
    outdone : whether a search has met a point higher than the estimate.
    """

    def __init__(self, sandwich: Sandwich, interest: Interest, stiffness: float = STIFF) -> None:
        self.stiffness, self.outdone = stiffness, False
        self.sandwich, self.interest, self.maxima = sandwich, interest, sandwich.maxima
        inside = sandwich.inside
        with np.errstate(all="ignore"):
            self.estimate = interest.values(self.maxima.theta)
            self.gradients = interest.gradients(self.maxima.theta)
            near = interest.gradients(inside.maxima.theta)
            self.scale = np.sqrt(variance(inside.bread, near))
            self.inflation = variance(inside.covariance, near) / self.scale**2
        self.known = np.isfinite(self.estimate) & (self.scale > 0)
        self.known &= ~sandwich.unidentified(self.gradients) & ~sandwich.unidentified(near)

    def at(self, values: Array) -> Points:
        """The points at `values` of ψ, (samples, quantities, values). Out of reach, r is NaN."""
        shape = (*self.estimate.shape, values.shape[-1])
        sample, which, _ = (axis.ravel() for axis in np.indices(shape))
        value, psi = np.broadcast_to(values, shape).ravel(), self.estimate[sample, which]
        points = Points(sample, which, self.maxima.theta[sample], psi, np.full(len(psi), np.nan))
        scale, force = self.scale[sample, which], np.zeros(len(psi))
        i = np.flatnonzero(self.known[sample, which] & np.isfinite(value))
        for turn in range(40):  # the method of multipliers, on the scale of the point reached
            if not len(i):
                break
            most, before = 8 * 2.0**turn * scale[i], psi[i]
            spring = scale[i] ** 2 / self.stiffness
            target = before + np.clip(value[i] - before, -most, most) + force[i] * spring
            new = self._solve(sample[i], which[i], target, spring, points.theta[i])
            points.theta[i], psi[i], force[i] = new.theta, new.psi, (target - new.psi) / spring
            close = 1e-9 * scale[i] + 1e-15 * np.abs(value[i])
            there = np.abs(new.psi - value[i]) <= close
            points.r[i[there]] = new.r[there]
            i = i[~there & np.isfinite(new.r) & ((np.abs(new.psi - before) > close) | (turn == 0))]
            if len(far := i[(np.abs(psi[i] - value[i]) > 0.01 * scale[i]) | (turn > 2)]):
                scale[far] = self._scale_at(sample[far], which[far], points.theta[far])
        return Points(*(part.reshape(shape + part.shape[1:]) for part in points))

    def where_r(self, goals: Array, tolerance: float = 1e-7) -> tuple[Points, Array]:
        """The points where −r has the given values; see `search`."""
        return self.search(goals, lambda points: -points.r, tolerance)

    def search(
        self, goals: Array, measure: Callable[[Points], Array], tolerance: float = 1e-7
    ) -> tuple[Points, Array]:
        """The points where a measure, roughly (ψ − ψ̂) / scale, meets its goals, and if it does.

        `goals` and the results have the shape (samples, quantities, goals). Where a goal is not
        met, ψ is the end of its range, perhaps infinite; it is NaN where nothing can be said.
        """
        shape = (*self.estimate.shape, goals.shape[-1])
        sample, which, _ = (axis.ravel() for axis in np.indices(shape))
        goal = np.broadcast_to(goals, shape).ravel()
        psi, r, last_t, last_miss = np.full((4, len(goal)), np.nan)
        points = Points(sample, which, self.maxima.theta[sample], psi, r)
        t, low, high = np.clip(goal, -8, 8), np.full(len(goal), -np.inf), np.full(len(goal), np.inf)
        reached, failures = np.zeros(len(goal), bool), np.zeros(len(goal), int)
        i = np.flatnonzero(self.known[sample, which] & np.isfinite(goal))
        for turn in range(60):
            if not len(i):
                break
            centre, scale = self.estimate[sample[i], which[i]], self.scale[sample[i], which[i]]
            spring = scale**2 * (1 + np.abs(t[i]) / 8) / self.stiffness
            new = self._solve(sample[i], which[i], centre + t[i] * scale, spring, points.theta[i])
            crept = np.abs(new.psi - psi[i]) / scale
            psi[i], r[i] = new.psi, new.r
            points.theta[i] = np.where(np.isnan(new.r)[:, None], points.theta[i], new.theta)
            miss = measure(new) - goal[i]
            # A failed climb counts as too far out, so that the search comes back from it.
            miss = np.where(np.isnan(miss), np.copysign(np.inf, t[i]), miss)
            low[i], high[i] = np.where(miss < 0, t[i], low[i]), np.where(miss < 0, high[i], t[i])
            gap, size = high[i] - low[i], 1 + np.abs(t[i])
            reached[i] = (np.abs(miss) < tolerance * size) | (gap < 1e-7 * size)
            open_ended = np.isinf(gap) & ~reached[i] & np.isfinite(miss)
            at_edge = open_ended & (size > 3) & (crept < 1e-5 * np.abs(t[i] - last_t[i]))
            endless = open_ended & ~at_edge & (size > ENDLESS)
            psi[i[endless]] = np.copysign(np.inf, t[i[endless]])
            with np.errstate(all="ignore"):
                slope = (miss - last_miss[i]) / (t[i] - last_t[i]) if turn else 1.0
                secant = t[i] - np.clip(miss / np.maximum(slope, 1e-9), -3 * size, 3 * size)
                onward = np.where(np.isinf(miss), t[i] / 2, t[i] - np.sign(miss) * size)
                fallback = np.where(np.isinf(gap), onward, (low[i] + high[i]) / 2)
            trusted = (secant > low[i]) & (secant < high[i]) & np.isfinite(miss)
            trusted &= turn < 8 or turn % 2 == 0
            last_t[i], last_miss[i], t[i] = t[i], miss, np.where(trusted, secant, fallback)
            failures[i] += np.isinf(miss)
            psi[i[failures[i] > 4]] = np.nan
            i = i[~(reached[i] | at_edge | endless) & (failures[i] <= 4)]
        psi[i] = np.nan
        # A bracket that closed against a failed climb has found the failure, not the goal.
        failed = np.isnan(r) | (reached & ~(np.abs(last_miss) < 0.01 + 10 * tolerance))
        psi[failed], reached[failed] = np.nan, False
        shaped = Points(*(part.reshape(shape + part.shape[1:]) for part in points))
        return shaped, reached.reshape(shape)

    def _scale_at(self, sample: Array, which: Array, theta: Array) -> Array:
        objective = self.maxima.objective.take(sample)
        normal = self.interest.gradients(theta)[np.arange(len(theta)), :, which, None]
        with np.errstate(all="ignore"):
            local = positive_inverse(-objective.n[:, None, None] * objective.derivatives(theta)[1])
        both = [variance(x, normal)[:, 0] for x in (local, self.sandwich.inside.bread[sample])]
        return np.sqrt(np.fmin(*both)) + 1e-150

    def _solve(self, sample: Array, which: Array, t: Array, spring: Array, start: Array) -> Points:
        """`spring` is 1/ρ for the whole sample."""
        objective = self.maxima.objective.take(sample)
        penalised = Penalised(objective, self.interest, which, t, 1 / (objective.n * spring))
        theta, _, converged = maximise(penalised, start, barrier=1e-9)
        psi = penalised.psi(theta)
        fall = objective.n * (self.maxima.value[sample] - objective.value(theta))
        self.outdone |= bool((fall < -0.01).any())
        r = np.sign(self.estimate[sample, which] - psi) * np.sqrt(2 * np.maximum(fall, 0))
        return Points(sample, which, theta, psi, np.where(converged, r, np.nan))
