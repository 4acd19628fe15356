"""Where θ may lie: a set of constraints c(θ) ≥ 0."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.numerics.linalg import apply


class Region:
    """The box from `low` to `high`, with `centre` strictly inside. A bound may be infinite.

    A subclass cuts the box down by `cuts` and `cut_normals`.
    """

    linear = True
    """Whether every constraint is linear in θ."""
    stride = np.inf
    """The longest step that the optimiser takes."""
    damping = 1.0
    """The curvature that stills a flat direction, as a multiple of the objective's tolerance."""
    least_information = 0.0
    """Under this a direction of θ is flat, whatever the information in the others."""
    flat_tolerance = 1e-6
    """The share of its gradient along a flat direction past which a quantity is not identified."""

    def __init__(self, low: ArrayLike, high: ArrayLike, centre: ArrayLike) -> None:
        self.centre = np.asarray(centre, float)
        self.low, self.high = (np.broadcast_to(x, self.centre.shape) * 1.0 for x in (low, high))
        self.bounded = np.isfinite(self.high - self.low)
        self.width = np.where(self.bounded, self.high - self.low, 1)
        self.sides = np.flatnonzero(np.isfinite(np.append(self.low, self.high)))

    def cuts(self, theta: Array) -> Array:
        """The constraints besides the box, of shape (samples, cuts)."""
        return theta[:, :0]

    def cut_normals(self, theta: Array) -> Array:
        """Their gradients, of shape (samples, d, cuts)."""
        return np.zeros((*theta.shape, 0))

    def slack(self, theta: Array) -> Array:
        """c(θ), of shape (samples, constraints)."""
        sides = np.hstack([theta - self.low, self.high - theta])[:, self.sides]
        return np.hstack([self.cuts(theta), sides])

    def normals(self, theta: Array) -> Array:
        """∂c/∂θ, of shape (samples, d, constraints); if linear, one for all samples."""
        return self._fixed_normals if self.linear else self._normals(theta)

    @cached_property
    def _fixed_normals(self) -> Array:
        return self._normals(self.centre[None])

    def _normals(self, theta: Array) -> Array:
        d = theta.shape[-1]
        sides = (np.arange(d)[:, None] == self.sides % d) * np.where(self.sides < d, 1.0, -1.0)
        sides = np.broadcast_to(sides, (len(theta), *sides.shape))
        return np.concatenate([self.cut_normals(theta), sides], axis=-1)

    def gram(self, normals: Array, weights: Array) -> Array:
        """Σ weight × normal normalᵀ over the constraints. The box adds only to the diagonal."""
        cuts, d = normals.shape[-1] - len(self.sides), normals.shape[-2]
        total = (normals[..., :cuts] * weights[:, None, :cuts]) @ normals[..., :cuts].mT
        total[:, range(d), range(d)] += weights[:, cuts:] @ np.abs(normals[0, :, cuts:]).T
        return total

    def inward(self, theta: Array, share: Array | float) -> Array:
        """θ moved a share of the way to the centre, or further where that is not inside."""
        for _ in range(12):
            moved = theta + share * (self.centre - theta)
            inside = (self.slack(moved) > 0).all(axis=-1, keepdims=True)
            if inside.all():
                break
            share = np.where(inside, share, np.minimum(1, 10 * share))
        return moved

    def on_edge(self, theta: Array, n: Array) -> Array:
        """The constraints whose slack is far below anything that n observations could resolve."""
        return self.slack(theta) < np.minimum(1e-5, 0.01 / n)[:, None]

    def settle(self, theta: Array, active: Array) -> Array:
        """The nearest θ at which the active constraints hold exactly."""
        for _ in range(1 if self.linear else 3):
            normals = self.normals(theta) * active[:, None, :]
            gram = np.linalg.pinv(normals @ normals.mT, rtol=1e-10, hermitian=True)
            theta = theta - apply(gram, apply(normals, self.slack(theta)))
        close = 1e-14 * self.width
        return np.select(
            [theta < self.low + close, theta > self.high - close], [self.low, self.high], theta
        )

    def tangent(self, theta: Array, active: Array) -> Array:
        """The projection on the directions that keep the active constraints at 0."""
        free = np.tile(np.eye(theta.shape[-1]), (len(theta), 1, 1))
        edge = active.any(axis=-1)
        if edge.any():
            normals = self.normals(theta[edge]) * active[edge, None, :]
            values, vectors = np.linalg.eigh(normals @ normals.mT)
            along = (vectors * (values < 1e-10 * values[:, -1:])[:, None, :]) @ vectors.mT
            free[edge] = np.where(np.abs(along) > 1e-12, along, 0)
        return free


class Free(Region):
    """All of d-space, for parameters whose natural unit is about 1, such as log rates and logits.

    One whose best value is infinite drifts out until the objective is flat along it, and is then
    not identified.
    """

    stride = 4.0
    least_information = 1e-3  # a standard error over 30
    flat_tolerance = 0.02

    def __init__(self, d: int) -> None:
        super().__init__(-np.inf, np.inf, np.zeros(d))

    def slack(self, theta: Array) -> Array:
        return theta[:, :0]

    def inward(self, theta: Array, share: Array | float) -> Array:
        return theta.copy()


class Simplexes(Region):
    """Laws on `sizes` outcomes, end to end, each without its last probability."""

    def __init__(self, sizes: Sequence[int]) -> None:
        law = np.repeat(np.arange(len(sizes)), np.subtract(sizes, 1))
        super().__init__(0, 1, 1 / np.array(sizes)[law])
        self.sides, self._members = np.arange(len(law)), law[:, None] == np.unique(law)

    def cuts(self, theta: Array) -> Array:
        return 1 - theta @ self._members

    def cut_normals(self, theta: Array) -> Array:
        return -1.0 * self._members[None]
