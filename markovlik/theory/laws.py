"""Limit laws when the model is right: √n (θ̂ − θ) tends to N(0, J⁻¹KJ⁻¹).

A method's efficiency for a parameter is ML's limiting variance over its own. In a stack of θ, a
point that is no valid chain, or where a method cannot identify θ, gives NaN. For one θ it is an
error with the reason.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from markovlik.chains.scores import Scores, ql_moments
from markovlik.common import Array, whole
from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.limits import MAX_DERIVATIVE_CELLS, MAX_MODEL_PARAMETERS
from markovlik.linalg import chunks, diagonal, positive_inverse, product
from markovlik.models import Model

METHODS = ("ML", "PL", "QL")
FLAT = 1e-10
"""Information below this share of ML's is rounding error."""


def check_method(method: str, ql_order: int = 2) -> tuple[str, int]:
    """The method's name in capitals, and the order of QL."""
    if not isinstance(method, str) or method.upper() not in METHODS:
        raise MarkovlikError(f"The method must be 'ML', 'PL' or 'QL', not {method!r}.")
    return method.upper(), whole("ql_order", ql_order, 2)


def check_model(model: Model) -> int:
    """Refuse what is no model, or too large a one. Gives the size of its derivative."""
    if not isinstance(model, Model):
        raise MarkovlikError(
            f"The model must be one such as mk.models.two_state(), not {model!r:.60}."
        )
    d, k = len(model.parameters), len(model.states)
    if d > MAX_MODEL_PARAMETERS or d * k * k > MAX_DERIVATIVE_CELLS:
        raise LimitError(
            f"A model of {d:,} parameters on {k:,} states is too large: the limits are "
            f"{MAX_MODEL_PARAMETERS:,} parameters and {MAX_DERIVATIVE_CELLS:,} for parameters × "
            "states² (33 states in the general model). Merge states, or fit the general model by "
            "ML."
        )
    return d * k * k


def check_irreducible(model: Model, needed_by: str) -> None:
    if model.unreachable:
        source, target = model.unreachable
        raise NoEstimateError(
            f"The {model.name} model is reducible: state {target!r} cannot be reached from "
            f"{source!r}. {needed_by} needs a chain with an equilibrium on all its states."
        )


class Piece(NamedTuple):
    """The limit laws at some valid points of a stack, short of choosing the order of QL."""

    where: Array
    known: dict[str, Array]
    ql_terms: tuple[Array, ...]

    def covariance(self, method: str, ql_order: int) -> Array:
        if method != "QL":
            return self.known[method]
        return _sandwich(*ql_moments(ql_order, *self.ql_terms), steps=self.ql_terms[0])


def pieces(model: Model, points: Array, methods: Sequence[str] = METHODS) -> Iterator[Piece]:
    """The costly part of the limit laws for a flat stack of θ, a chunk at a time."""
    check_irreducible(model, "A limit law")
    for part in chunks(len(points), check_model(model)):
        keep = part.start + np.flatnonzero(model.valid(points[part], interior=True))
        if not len(keep):
            continue
        scores, known = Scores(model.values(points[keep]), model.derivative(points[keep])), {}
        if "ML" in methods:
            known["ML"] = positive_inverse(scores.steps, FLAT * diagonal(scores.steps))
        if "PL" in methods:
            known["PL"] = _sandwich(*scores.pl(), steps=scores.steps)
        yield Piece(keep, known, scores.ql_terms() if "QL" in methods else ())


def relative(ml: Array, other: Array) -> Array:
    """Each parameter's efficiency, from ML's covariance and another method's."""
    return np.minimum(diagonal(ml) / diagonal(other), 1)


def _sandwich(J: Array, K: Array, steps: Array) -> Array:
    bread = positive_inverse(J, FLAT * diagonal(steps))
    return product(product(bread, K), bread)


def covariances(
    model: Model, theta: ArrayLike, *, ql_order: int = 2, methods: Sequence[str] = METHODS
) -> dict[str, Array]:
    """`limit_covariance` for several methods in one pass."""
    check_model(model)
    methods = [check_method(method, ql_order)[0] for method in methods]
    theta = model.as_theta(theta)
    if theta.ndim == 1:
        model.check(theta, interior=True)
    d = theta.shape[-1]
    points = theta.reshape(-1, d)
    result = {method: np.full((len(points), d, d), np.nan) for method in methods}
    for piece in pieces(model, points, methods):
        for method in methods:
            result[method][piece.where] = piece.covariance(method, ql_order)
    for method, covariance in result.items():
        if theta.ndim == 1 and np.isnan(covariance).any():
            raise NoEstimateError(
                f"{method} cannot tell the parameters apart at this point: its information is "
                "singular. Choose other values."
            )
    return {method: value.reshape(*theta.shape, d) for method, value in result.items()}


def limit_covariance(
    model: Model, theta: ArrayLike, method: str = "ML", *, ql_order: int = 2
) -> Array:
    """The covariance of the limit of √n (θ̂ − θ), from shape (..., d) to (..., d, d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.limit_covariance(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [[0.114, 0.163], [0.163, 0.889]]
    """
    return covariances(model, theta, ql_order=ql_order, methods=[method])[method.upper()]


def efficiencies(
    model: Model, theta: ArrayLike, *, ql_order: int = 2, methods: Sequence[str] = ("PL", "QL")
) -> dict[str, Array]:
    """`efficiency` for several methods in one pass."""
    limit = covariances(model, theta, ql_order=ql_order, methods=["ML", *methods])
    return {m: relative(limit["ML"], limit[m.upper()]) for m in methods}


def efficiency(model: Model, theta: ArrayLike, method: str, *, ql_order: int = 2) -> Array:
    """ML's limiting variance over the method's for each parameter, from (..., d) to (..., d).

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.efficiency(mk.models.two_state(), [0.05, 0.1], "PL").round(3).tolist()
    [0.623, 0.304]
    """
    return efficiencies(model, theta, ql_order=ql_order, methods=[method])[method]
