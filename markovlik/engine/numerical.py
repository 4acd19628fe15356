"""Derivatives, maxima and profiles of log-likelihoods that are known only as Python functions.

Differences are taken along a basis whose columns are about one standard error long, so the scales
and correlations of the parameters do not matter. Newton's method finds that basis as it goes. A
function is NaN outside its range.

A profile is followed out from the maximum. A step along its tangent fixes the next ψ, and Newton's
method finds the maximum on that surface, so no step depends on the scale in which ψ is written.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.engine.rstar import lagrangian
from markovlik.errors import NoEstimateError

Function = Callable[[Array], float]

MOST_STEPS = 200


def step_for(height: float) -> float:
    """The step, in standard errors, that balances rounding against the neglected terms."""
    return min(2e-4 * (100 + abs(height)) ** 0.25, 0.1)


def axes(f: Function, x: Array, basis: Array, h: float) -> tuple[float, Array, Array]:
    """The value, and the first and second derivatives along each column of `basis`."""
    centre = f(x)
    up, down = (np.array([f(x + step) for step in side * basis.T]) for side in (h, -h))
    return centre, (up - down) / (2 * h), (up + down - 2 * centre) / h**2


def derivatives(f: Function, x: Array, basis: Array, h: float) -> tuple[float, Array, Array]:
    """The value, gradient and Hessian of y ↦ f(x + basis · y) at 0."""
    centre, gradient, bends = axes(f, x, basis, h)
    hessian = np.diag(bends)
    for a, b in combinations(range(len(bends)), 2):
        step = h * (basis[:, a] + basis[:, b])
        both = (f(x + step) + f(x - step) - 2 * centre) / h**2
        hessian[a, b] = hessian[b, a] = (both - bends[a] - bends[b]) / 2
    return centre, gradient, hessian


def climb(f: Function, x: Array) -> tuple[Array, Array | None]:
    """A local maximum, and a basis in which the Hessian there is minus the identity.

    The basis is None unless the point is a regular maximum, inside the range and with a parabola
    around it in every direction.
    """
    basis = np.diag(np.where(x == 0, 1.0, np.abs(x)))
    for _ in range(MOST_STEPS):
        h = step_for(f(x))
        height, gradient, hessian = derivatives(f, x, basis, h)
        if not np.isfinite(hessian).all():
            basis = basis / 10
            continue
        curvatures, turn = np.linalg.eigh(-hessian)
        turn = turn / np.sqrt(np.maximum(np.abs(curvatures), 1e-2))
        basis, step = basis @ turn, gradient @ turn
        size = np.linalg.norm(step)
        if size < h**2 and np.abs(curvatures - 1).max() < 1e-2:
            x = x + basis @ step
            bends = axes(f, x, basis, 50 * step_for(0))[2]
            return x, basis if (np.abs(bends + 1) < 0.5).all() else None
        # Far from the top the parabola misleads, so a step promises at most a few times the height.
        lengths = min(1, (10 + abs(height)) ** 0.5 / (size + 1e-300)) * 0.5 ** np.arange(40)
        trials = (x + length * basis @ step for length in lengths)
        x = next((trial for trial in trials if f(trial) >= height - 10 * h**4), x)
    return x, None


class Point(NamedTuple):
    """A point on a profile, with ∇g and the Lagrangian's information there.

    `tangent` points along the profile to a larger ψ, and `basis` suits differences at the point.
    """

    z: Array
    psi: float
    r: float
    normal: Array
    information: Array
    tangent: Array
    basis: Array


class Path:
    """The profile of `f` in `g`. The maximum of `f` is at 0, with minus the identity as Hessian."""

    def __init__(self, f: Function, g: Function, size: int, name: str) -> None:
        self.f, self.g, self.name = f, g, name
        z, basis = np.zeros(size), np.eye(size)
        self.maximum = f(z)
        self.h = step_for(self.maximum)
        psi, normal, bends = axes(g, z, basis, self.h)
        self.se = float(np.linalg.norm(normal))
        if not self.se > self.h * np.abs(bends).max():
            raise NoEstimateError(
                f"{name} must vary smoothly with the parameters at the estimate, but it is "
                "constant there, or has an extreme, a corner or no value."
            )
        self.top = Point(z, psi, 0.0, normal, basis, normal / self.se, basis)

    def find(self, miss: Callable[[Point], float], tolerance: float = 1e-9) -> Point:
        """The point where `miss` is 0. It must rise with ψ, by about 1 for each standard error."""
        from scipy.optimize import brentq

        point, behind = self.top, miss(self.top)
        stride = -np.copysign(np.clip(1.2 * abs(behind), 0.01, 3), behind)
        for _ in range(MOST_STEPS):
            step = cache(partial(self._step, point))
            gap = cache(lambda t, step=step, zero=behind: miss(step(t)) if t else zero)
            try:
                if np.sign(ahead := gap(stride)) != np.sign(behind):
                    return step(brentq(gap, 0, stride, xtol=tolerance))
                point, behind, stride = step(stride), ahead, 1.5 * stride
            except _Lost:
                stride /= 2
                if abs(stride) < 1e-6:
                    break
        raise NoEstimateError(
            f"The profile of {self.name} could be followed only to {point.psi:.4g}, where r is "
            f"{point.r:.3g}. There it meets the edge of the valid range, levels off or stops being "
            "smooth. Test a nearer value, or lower the confidence level."
        )

    def _step(self, origin: Point, stride: float) -> Point:
        """The maximum on the surface of g that lies `stride` along the tangent."""
        if not stride:
            return origin
        z, basis = origin.z + stride * origin.tangent, origin.basis
        goal = self.g(z)
        if abs(stride) > self.h and not (goal - origin.psi) * stride > 0:
            raise _Lost
        for _ in range(12):
            _, score, hessian = derivatives(self.f, z, basis, self.h)
            psi, normal, bend = derivatives(self.g, z, basis, self.h)
            information, slope = lagrangian(score, hessian, normal, bend), np.linalg.norm(normal)
            if not np.isfinite(information).all():
                raise _Lost
            unit, to_z = normal / slope, np.linalg.inv(basis)
            system = np.block([[information, unit[:, None]], [unit, 0]])
            if np.linalg.eigvalsh(system)[1] < 1e-9:  # no maximum along the surface
                raise _Lost
            inverse = np.linalg.inv(system)[:-1]
            move = inverse @ np.append(score, (goal - psi) / slope)
            if np.linalg.norm(move) > 1 + abs(stride) / 2:
                raise _Lost
            used, z = basis, z + basis @ move
            curvatures, turn = np.linalg.eigh(to_z.T @ hessian @ to_z)
            basis = turn / np.sqrt(np.maximum(np.abs(curvatures), 1))
            suited = np.linalg.norm(np.linalg.solve(basis, used), 2) < 2
            if suited and np.linalg.norm(move) < self.h**2 * (1 + np.linalg.norm(score)):
                tangent = used @ inverse[:, -1] / np.linalg.norm(inverse[:, -1])
                local = to_z.T @ normal, to_z.T @ information @ to_z, tangent, basis
                return Point(z, goal, self._root(z, goal), *local)
        raise _Lost

    def _root(self, z: Array, psi: float) -> float:
        fall = self.maximum - self.f(z)
        if fall < -(self.h**2):
            raise NoEstimateError(
                f"The log-likelihood is higher where {self.name} is {psi:.4g} than at the "
                "estimate, so it has several maxima. Fit again from a start near that value."
            )
        return float(np.sign(self.top.psi - psi) * np.sqrt(2 * max(fall, 0)))


class _Lost(Exception):
    """A step was too long for Newton's method to return to the profile."""
