"""The modified likelihood root r* = r + NP + INF, in Skovgaard's form.

With θ̂ the full fit, θ̃ the fit at ψ, U the score and j the observed information, it needs three
covariances over new data at θ̂:

    î = Var U(θ̂),   S = Cov(U(θ̂), U(θ̃)),   q = Cov(U(θ̂), ℓ(θ̂) − ℓ(θ̃)).

The objective supplies them.

The nuisance block's determinants are written as determinants bordered by ∇g, so ψ need not be a
coordinate.
"""

from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.engine.objective import Covariances
from markovlik.engine.profile import Points, Profile
from markovlik.numerics.linalg import chunks

NEAR = 0.1
"""Within this of r = 0 the corrections are 0/0, and are interpolated."""


def corrections(
    r: Array, *, j: tuple[Array, Array], normal: tuple[Array, Array], i: Array, S: Array, q: Array
) -> Array:
    """NP and INF on a last axis; NaN where a logarithm has no value.

    `normal` is ∇g at θ̂ and at θ̃. `j` is the information at both, to which at θ̃ the multiple of
    ∇²g has been added that makes it the Lagrangian's: see `lagrangian`.
    """
    (j_hat, j_tilde), (g_hat, g_tilde) = j, normal
    with np.errstate(all="ignore"):
        size = np.abs(i).max(axis=(-2, -1), keepdims=True)  # keeps determinants in range
        i, S, j_hat, j_tilde, q = i / size, S / size, j_hat / size, j_tilde / size, q / size[..., 0]
        nuisance = _bordered(j_tilde, g_tilde, g_tilde)
        A = S.mT @ np.linalg.solve(i, j_hat)
        C = _bordered(A, g_tilde, g_hat) / np.sqrt(_bordered(j_hat, g_hat, g_hat) * nuisance)
        Cu = _bordered(S, q, g_tilde) / np.linalg.det(i)
        Cu = Cu * np.sqrt(size[..., 0, 0] * np.linalg.det(j_hat) / nuisance)
        parts = np.log(np.stack([C, Cu / C / r], axis=-1)) / r[..., None]
    return np.where(np.isfinite(parts).all(axis=-1, keepdims=True), parts, np.nan)


def lagrangian(score: Array, hessian: Array, normal: Array, bend: Array | float) -> Array:
    """The information at θ̃ along the surface g = ψ, whose Hessian is `bend`."""
    multiplier = np.sum(score * normal, axis=-1) / np.sum(normal * normal, axis=-1)
    return multiplier[..., None, None] * bend - hessian


def bridge(r: Array, parts: Array, sides: Array) -> Array:
    """`parts`, with a straight line near r = 0 between their `sides` at r = −NEAR and NEAR."""
    share = (r[..., None] + NEAR) / (2 * NEAR)
    line = (1 - share) * sides[..., 0, :] + share * sides[..., 1, :]
    return np.where(np.abs(r[..., None]) < NEAR, line, parts)


def _bordered(matrix: Array, column: Array, row: Array) -> Array:
    """|matrix| · rowᵀ matrix⁻¹ column, which exists for a singular matrix too."""
    border = np.concatenate([row, np.zeros_like(row[..., :1])], axis=-1)[..., None, :]
    return -np.linalg.det(np.block([[matrix, column[..., None]], [border]]))


class RStar:
    """r* along the profiles of a stack of samples. It is NaN on the edge of the region."""

    def __init__(self, profile: Profile, covariances: Covariances | None = None) -> None:
        self.profile, self.objective, sandwich = profile, profile.maxima.objective, profile.sandwich
        self.available = ~profile.maxima.boundary & ~sandwich.flat.any(axis=(1, 2))
        self._covariances = covariances or self.objective.covariances(sandwich.theta)

    def parts(self, points: Points) -> Array:
        """NP and INF at the points, on a last axis."""
        parts = self._raw(points)
        if (np.abs(points.r) < NEAR).any():
            parts = bridge(points.r, parts, self._sides[points.sample, points.which])
        return parts

    def rstar(self, points: Points) -> Array:
        return points.r + self.parts(points).sum(axis=-1)

    @cached_property
    def _sides(self) -> Array:
        return self._raw(self.profile.where_r(np.array([NEAR, -NEAR]))[0])

    def _raw(self, points: Points) -> Array:
        sample, which, r = points.sample.ravel(), points.which.ravel(), points.r.ravel()
        theta, parts = points.theta.reshape(len(r), -1), np.full((len(r), 2), np.nan)
        edge = self.objective.region.on_edge(theta, self.objective.n[sample]).any(axis=-1)
        usable = np.flatnonzero(self.available[sample] & ~edge & np.isfinite(r))
        for part in chunks(len(usable), self.objective.cells):
            at = usable[part]
            parts[at] = self._inside(sample[at], which[at], theta[at], r[at])
        return parts.reshape(*points.r.shape, 2)

    def _inside(self, sample: Array, which: Array, theta: Array, r: Array) -> Array:
        assert self._covariances is not None
        profile, objective = self.profile, self.objective.take(sample)
        normal = profile.interest.gradients(theta)[np.arange(len(r)), :, which]
        bend = profile.interest.hessian(theta, which)
        score, hessian = objective.derivatives(theta)
        j = objective.n[:, None, None] * lagrangian(score, hessian, normal, bend)
        i, S, q = self._covariances(sample, theta)
        normals = profile.gradients[sample, :, which], normal
        return corrections(
            r, j=(profile.sandwich.information[sample], j), normal=normals, i=i, S=S, q=q
        )
