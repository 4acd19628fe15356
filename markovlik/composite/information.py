"""What a model tells a method in one long run: √n (θ̂ − θ) tends to N(0, J⁻¹KJ⁻¹).

J is the sensitivity, minus the expected slope of the score, and K is the score's long-run variance.
J K⁻¹ J is the Godambe information. For a weighted sum of methods, J is linear in the weights and K
is quadratic, so once their blocks are known, other weights cost only small sums.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.composite.collocation import NODES
from markovlik.composite.long_run import ChainInformation
from markovlik.composite.pieces import Method
from markovlik.composite.scores import Scores
from markovlik.composite.words import HiddenInformation
from markovlik.errors import LimitError
from markovlik.limits import MAX_LAG_CELLS
from markovlik.models import BaseModel, HiddenModel
from markovlik.models.checks import check_irreducible, check_model
from markovlik.numerics.linalg import chunks, diagonal, positive_inverse, product, row_shares

FLAT = 1e-10
"""Information below this share of ML's is rounding error."""
NOISE = 1e-12
"""A variance must stand above what this share of the terms of K would make of it."""


class Information(Protocol):
    """All that the limit laws ask of a model, at a stack of valid points."""

    @property
    def ml(self) -> Array:
        """Fisher's information per step, of shape (points, d, d)."""

    def moments(self, methods: Sequence[Method]) -> tuple[Array, Array]:
        """Each method's J, (points, p, d, d), and their scores' K, (points, p, d, p, d)."""


def information(model: BaseModel, points: Array) -> Information:
    if isinstance(model, HiddenModel):
        return HiddenInformation(model, points)
    return ChainInformation(Scores(model.values(points), model.derivative(points)))


def cells(model: BaseModel, methods: Sequence[Method]) -> int:
    """The size of the working arrays for one point. Too large a job is refused."""
    if isinstance(model, HiddenModel):
        widest = max(methods, key=lambda method: method.width)
        model.check_width(widest.width, widest.label)
        return max(128, len(model.states) ** widest.width // 8)  # it cuts a chunk up further itself
    size, width = check_model(model), max(method.in_chain.width for method in methods)
    if size * width > MAX_LAG_CELLS:
        raise LimitError(
            f"In a model of this size a piece can span {MAX_LAG_CELLS // size} sites, not {width}. "
            "Use shorter lags, or merge states."
        )
    return size


def in_chunks(
    model: BaseModel, points: Array, methods: Sequence[Method]
) -> Iterator[tuple[Array, Information]]:
    """The numbers of the valid points in a flat stack, and their information, a chunk at a time."""
    size = cells(model, methods)
    check_irreducible(model, "A limit law")
    for part in chunks(len(points), size):
        keep = part.start + np.flatnonzero(model.valid(points[part], interior=True))
        if len(keep):
            yield keep, information(model, points[keep])


def at_point(
    model: BaseModel, theta: ArrayLike, methods: Sequence[Method]
) -> tuple[Array, Information]:
    """One θ, which must lie inside the valid region, and the information there."""
    check_model(model, hidden=True)
    point = model.as_point(theta)
    model.check(point, interior=True)
    [(_, known)] = in_chunks(model, point[None], methods)
    return point, known


def ml_covariance(known: Information) -> Array:
    """NaN where the parameters cannot be told apart."""
    return positive_inverse(known.ml, FLAT * diagonal(known.ml))


def limit(known: Information, method: Method) -> Array:
    """The covariance of the limit of √n (θ̂ − θ); NaN where the method does not identify θ."""
    if method.is_likelihood:
        return ml_covariance(known)
    return Basis(known, [method]).covariance([1.0])


class Basis:
    """The blocks of J and K for some methods, from which any weighted sum of them follows."""

    def __init__(self, known: Information, methods: Sequence[Method]) -> None:
        J, K = known.moments(methods)
        # The points go innermost, as in `packed`, and a weighted sum is then one product.
        self.J = np.ascontiguousarray(J.transpose(1, 2, 3, 0))
        self.K = np.ascontiguousarray(K.transpose(1, 3, 2, 4, 0))
        self._usual = diagonal(known.ml).copy(order="K")
        self._scales = np.array([method.scale for method in methods])
        self._sizes = np.array([sum(abs(w) * x.width for x, w in m.terms) for m in methods])

    def moments(self, weights: ArrayLike) -> tuple[Array, Array]:
        """J and K of the weighted sum, each of shape (points, d, d)."""
        w = np.asarray(weights, float)
        shape = self.J.shape[1:]
        J = (w @ self.J.reshape(len(w), -1)).reshape(shape).transpose(2, 0, 1)
        K = (
            (np.outer(w, w).ravel() @ self.K.reshape(w.size**2, -1))
            .reshape(shape)
            .transpose(2, 0, 1)
        )
        return J, K

    def covariance(self, weights: ArrayLike) -> Array:
        """J⁻¹KJ⁻¹. It is NaN unless J is positive definite, and by more than rounding."""
        (J, K), size = self.moments(weights), np.abs(np.asarray(weights, float))
        if len(J) < 100 or J.shape[-1] > 8:  # here whole matrices are quicker
            J, K = np.ascontiguousarray(J), np.ascontiguousarray(K)
        bread = positive_inverse(J, FLAT * (size * self._scales).max() * self._usual)
        covariance = product(product(bread, K), bread)
        noise = np.einsum("sij,sij,sj->si", bread, bread, self._usual)
        noise *= NOISE * (size @ self._sizes) ** 2
        covariance[(diagonal(covariance) < noise).any(axis=-1)] = np.nan
        return covariance


def why_no_limit(model: BaseModel, theta: Array, method: Method) -> str:
    """The reason why `limit` is NaN at one valid point."""
    known = information(model, theta[None])
    opening = f"{method.name} cannot tell the parameters apart at this point"
    if np.isnan(known.ml).any():
        return (
            f"The numerical integral for ML's information did not converge with {NODES[-1]} "
            "nodes: at this point the hidden chain forgets too slowly. Choose larger chances of "
            "a switch."
        )
    if not method.is_likelihood and 1 < method.width < model.ql_order:
        return (
            f"{method.label} cannot tell the parameters of the {model.name} model apart: adjacent "
            f"pairs say too little. That takes a piece that spans {model.ql_order} sites."
        )
    if method.order or np.isnan(ml_covariance(known)).any():
        return f"{opening}: its information is singular. Choose other values."
    root = np.linalg.inv(np.linalg.cholesky(known.ml[0]))
    values = np.linalg.eigvalsh(root @ known.moments([method])[0][0, 0] @ root.T) / method.scale
    if values[0] < -1e-8:
        return (
            f"{method.name} has no maximum at the true parameters: its negative weights outweigh "
            "the others. Make them smaller."
        )
    fixed = min(np.count_nonzero(values > 1e-6 * max(values[-1], 1e-4)), len(values) - 1)
    share = f"only {fixed} of the {len(values)} directions" if fixed else "no direction"
    reason = f"{opening}: its pieces hold information on {share} in which they can move."
    if method.width == 1:
        return f"{reason} Single sites show only the stationary law. Add a piece of two sites."
    if isinstance(known, ChainInformation) and (period := _period(model)) > 1:
        reason += (
            f" The chain has period {period}, so a distant state is largely determined by the "
            "present one."
        )
    return f"{reason} Add a piece with neighbouring sites, or give one more weight."


def _period(model: BaseModel) -> int:
    """An irreducible chain has as many eigenvalues on the unit circle as its period."""
    values = np.linalg.eigvals(row_shares(model.possible.astype(float)))
    return int(np.count_nonzero(np.abs(values) > 1 - 1e-9))
