"""Limit laws when the model is right: √n (θ̂ − θ) tends to N(0, J⁻¹KJ⁻¹).

A method's efficiency for a parameter is ML's limiting variance over its own. In a stack of θ, a
point that is no valid chain, or where a method cannot identify θ, gives NaN. For one θ it is an
error with the reason.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from markovlik.chains.methods import ML, Method, method_named, methods_named
from markovlik.chains.scores import Scores
from markovlik.common import Array
from markovlik.errors import NoEstimateError
from markovlik.models import Model
from markovlik.models.checks import check_irreducible, check_model
from markovlik.numerics.linalg import chunks, diagonal


class Piece(NamedTuple):
    """Each method's `limit_terms` at some valid points of a stack."""

    where: Array
    terms: dict[Method, tuple[Array, ...]]


def pieces(model: Model, points: Array, methods: Collection[Method]) -> Iterator[Piece]:
    """The costly part of the limit laws for a flat stack of θ, a chunk at a time."""
    check_irreducible(model, "A limit law")
    for part in chunks(len(points), check_model(model)):
        keep = part.start + np.flatnonzero(model.valid(points[part], interior=True))
        if len(keep):
            scores = Scores(model.values(points[keep]), model.derivative(points[keep]))
            yield Piece(keep, {method: method.limit_terms(scores) for method in methods})


def relative(ml: Array, other: Array) -> Array:
    """Each parameter's efficiency, from ML's covariance and another method's."""
    return np.minimum(diagonal(ml) / diagonal(other), 1)


def covariances(model: Model, theta: ArrayLike, methods: Collection[Method]) -> dict[str, Array]:
    """`limit_covariance` for several methods in one pass, by name."""
    check_model(model)
    theta = model.as_theta(theta)
    if theta.ndim == 1:
        model.check(theta, interior=True)
    d = theta.shape[-1]
    points = theta.reshape(-1, d)
    result = {method.name: np.full((len(points), d, d), np.nan) for method in methods}
    for piece in pieces(model, points, methods):
        for method in methods:
            result[method.name][piece.where] = method.limit(piece.terms[method])
    for name, covariance in result.items():
        if theta.ndim == 1 and np.isnan(covariance).any():
            raise NoEstimateError(
                f"{name} cannot tell the parameters apart at this point: its information is "
                "singular. Choose other values."
            )
    return {name: value.reshape(*theta.shape, d) for name, value in result.items()}


def limit_covariance(
    model: Model, theta: ArrayLike, method: str = "ML", *, ql_order: int = 2, pl_order: int = 1
) -> Array:
    """The covariance of the limit of √n (θ̂ − θ), from shape (..., d) to (..., d, d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.limit_covariance(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [[0.114, 0.163], [0.163, 0.889]]
    """
    chosen = method_named(method, ql_order, pl_order)
    return covariances(model, theta, [chosen])[chosen.name]


def efficiencies(
    model: Model,
    theta: ArrayLike,
    *,
    ql_order: int = 2,
    pl_order: int = 1,
    methods: Sequence[str] = ("PL", "QL"),
) -> dict[str, Array]:
    """`efficiency` for several methods in one pass."""
    limit = covariances(
        model, theta, methods_named([ML.name, *methods], ql_order, pl_order).values()
    )
    return {m: relative(limit[ML.name], limit[m.upper()]) for m in methods}


def efficiency(
    model: Model, theta: ArrayLike, method: str, *, ql_order: int = 2, pl_order: int = 1
) -> Array:
    """ML's limiting variance over the method's for each parameter, from (..., d) to (..., d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.efficiency(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [0.623, 0.304]
    """
    return efficiencies(model, theta, ql_order=ql_order, pl_order=pl_order, methods=[method])[
        method
    ]
