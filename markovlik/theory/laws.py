"""Limit laws when the model is right: √n (θ̂ − θ) tends to N(0, J⁻¹KJ⁻¹).

A method's efficiency for a parameter is ML's limiting variance over its own. In a stack of θ, a
point that is no valid chain, or where a method cannot identify θ, gives NaN. For one θ it is an
error with the reason.
"""

from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.composite.information import in_chunks, limit, why_no_limit
from markovlik.composite.names import MethodLike, as_method, as_methods
from markovlik.composite.pieces import ML, Method
from markovlik.errors import NoEstimateError
from markovlik.models import BaseModel
from markovlik.models.checks import check_model
from markovlik.numerics.linalg import diagonal


def relative(ml: Array, other: Array) -> Array:
    """Each parameter's efficiency, from ML's covariance and another method's."""
    return np.minimum(diagonal(ml) / diagonal(other), 1)


def covariances(
    model: BaseModel, theta: ArrayLike, methods: Collection[Method]
) -> dict[str, Array]:
    """`limit_covariance` for several methods in one pass, by name."""
    check_model(model, hidden=True)
    theta = model.as_theta(theta)
    if theta.ndim == 1:
        model.check(theta, interior=True)
    d = theta.shape[-1]
    points = theta.reshape(-1, d)
    result = {method.name: np.full((len(points), d, d), np.nan) for method in methods}
    for where, known in in_chunks(model, points, list(methods)):
        for method in methods:
            result[method.name][where] = limit(known, method)
    for method in methods:
        if theta.ndim == 1 and np.isnan(result[method.name]).any():
            raise NoEstimateError(why_no_limit(model, theta, method))
    return {name: value.reshape(*theta.shape, d) for name, value in result.items()}


def limit_covariance(
    model: BaseModel,
    theta: ArrayLike,
    method: MethodLike = "ML",
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
) -> Array:
    """The covariance of the limit of √n (θ̂ − θ), from shape (..., d) to (..., d, d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.limit_covariance(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [[0.114, 0.163], [0.163, 0.889]]
    """
    chosen = as_method(method, ql_order, pl_order, model)
    return covariances(model, theta, [chosen])[chosen.name]


def efficiencies(
    model: BaseModel,
    theta: ArrayLike,
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
    methods: Iterable[MethodLike] = ("PL", "QL"),
) -> dict[str, Array]:
    """`efficiency` for several methods in one pass, by name."""
    chosen = as_methods(methods, ql_order, pl_order, model)
    found = covariances(model, theta, ({ML.name: ML} | chosen).values())
    return {name: relative(found[ML.name], found[name]) for name in chosen}


def efficiency(
    model: BaseModel,
    theta: ArrayLike,
    method: MethodLike,
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
) -> Array:
    """ML's limiting variance over the method's for each parameter, from (..., d) to (..., d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.efficiency(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [0.623, 0.304]
    """
    found = efficiencies(model, theta, ql_order=ql_order, pl_order=pl_order, methods=[method])
    return next(iter(found.values()))
