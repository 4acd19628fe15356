"""A model is a map θ ↦ P, its derivative and its valid region.

The derivative comes from the map itself by the complex step, Im P(θ + ih)/h, which is exact to
rounding. The valid region is the box of bounds cut down to where no entry of P is negative.

All of that holds for any table of chances, such as a hidden chain's, and so is in `BaseModel`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.numerics.chain import reachable
from markovlik.numerics.linalg import complex_step, product
from markovlik.summary import Public
from markovlik.text import several

SLACK = 1e-12
"""How far rounding may carry a probability or a parameter past its limit."""

Labels = Literal["fixed", "arbitrary", "ordered"]

_GREEK = dict(
    zip(
        ["alpha", "beta", "gamma", "delta", "epsilon", "theta", "kappa", "lambda", "mu", "rho"],
        "αβγδεθκλμρ",
        strict=True,
    )
)


def symbol(name: str) -> str:
    """A parameter's name as it is printed.

    >>> symbol("gamma1")
    'γ₁'
    """
    stem = name.rstrip("0123456789")
    if not name.isidentifier():
        return name
    index = name[len(stem) :].translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    return _GREEK.get(stem, stem) + index


class BaseModel(Public):
    """A family of tables of chances. The table P is a chain's matrix, or a hidden chain's rows.

    Parameters
    ----------
    name, code
        The name to print, and the Python that builds this model.
    states, parameters
        Labels of the symbols that are seen, and of θ's entries.
    function
        θ of shape (..., d) to P of shape (..., rows, k). It must accept complex θ.
    bounds
        The lowest and highest value of each parameter.
    example
        A θ strictly inside the valid region.
    meanings
        A few words on each parameter.
    linear
        Whether P is linear in θ, so that its derivative is worked out only once.
    labels
        How data with other labels are matched: never ("fixed"), by position ("arbitrary"), or
        by position if they have a known order ("ordered").
    entry
        The formula of P[a, b], for messages. A linear model writes its own.
    departure
        The name of the function in `mk.departures` that was made to lead out of it, if any.
    """

    proportions = False
    """Whether the parameters are plain proportions, which Wilson's interval suits."""
    free_rows = False
    """Whether they are the entries off the diagonal, so that ML has a closed form."""
    balanced = False
    """Whether it is the reversible chain, whose parameters are a free symmetric table."""
    memoryless = False
    """Whether all rows are equal."""
    substitution = False
    """Whether it is a model of changes between the four bases."""
    ql_order = 2
    """The default order of QL."""

    def __init__(
        self,
        name: str,
        *,
        code: str,
        states: Sequence[str],
        parameters: Sequence[str],
        function: Callable[[Array], Array],
        bounds: ArrayLike,
        example: ArrayLike,
        meanings: Sequence[str] = (),
        linear: bool = False,
        labels: Labels = "arbitrary",
        entry: Callable[[int, int], str] | None = None,
        departure: str = "",
    ) -> None:
        self.name, self.code, self.linear, self.labels = name, code, linear, labels
        self.states, self.parameters = list(states), parameters
        self.meanings = meanings or ["parameter of the model"] * len(parameters)
        self.bounds = np.broadcast_to(np.asarray(bounds, float), (len(parameters), 2))
        self.example = np.asarray(example, float)
        self.values, self.departure = function, departure
        self.entry = entry or self._linear_entry

    def __repr__(self) -> str:
        return self.code

    @cached_property
    def symbols(self) -> list[str]:
        return [symbol(name) for name in self.parameters]

    def checked_values(self, theta: ArrayLike) -> Array:
        """P at one θ, which must be valid, or at a stack of them with NaN for the invalid."""
        theta = self.as_theta(theta)
        if theta.ndim == 1:
            self.check(theta)
        with np.errstate(all="ignore"):
            P = self.values(theta)
        return np.where(self.valid(theta)[..., None, None], np.clip(P, 0, 1), np.nan)

    def as_theta(self, theta: ArrayLike) -> Array:
        """θ as floats with the parameters on the last axis. A dict or Series goes by name."""
        d, names = len(self.parameters), ", ".join(self.parameters[:12])
        try:
            if hasattr(theta, "keys") and set(theta.keys()) == set(self.parameters):
                named = [theta[name] for name in self.parameters]  # type: ignore[index]
                theta = np.stack(np.broadcast_arrays(*named), axis=-1)
            values = np.atleast_1d(np.asarray(theta, float))
        except (TypeError, ValueError):
            raise ModelError(f"theta must be numbers, one for each of {names}.") from None
        if values.shape[-1] != d:
            raise ModelError(
                f"The {self.name} model has {several(d, 'parameter')} ({names}), but theta "
                f"has {values.shape[-1]} on its last axis."
            )
        return values

    def as_point(self, theta: ArrayLike) -> Array:
        """`as_theta`, where a stack of θ has no place."""
        point = self.as_theta(theta)
        if point.ndim != 1:
            raise ModelError(
                f"theta must be one point, not an array of shape {point.shape}. A grid of points "
                "can be given to mk.efficiency."
            )
        return point

    def valid(self, theta: ArrayLike, *, interior: bool = False) -> Array:
        """Where θ gives a chain. With `interior`, no entry that can move may be 0 either."""
        theta = self.as_theta(theta)
        with np.errstate(all="ignore"):
            P = self.values(theta)
        floor = np.where(self.moving, SLACK, -SLACK) if interior else -SLACK
        inside = (theta >= self.bounds[:, 0] - SLACK) & (theta <= self.bounds[:, 1] + SLACK)
        return inside.all(axis=-1) & (floor <= P).all(axis=(-2, -1))

    def check(self, theta: ArrayLike, *, interior: bool = False) -> None:
        """Raise a ModelError that names the constraint which one θ fails, if any."""
        theta = self.as_theta(theta)
        if self.valid(theta, interior=interior):
            return
        for name, value, (low, high) in zip(self.symbols, theta, self.bounds, strict=True):
            if not low - SLACK <= value <= high + SLACK:
                raise ModelError(
                    f"{name} must lie between {low:.4g} and {high:.4g}, not {value:g}."
                )
        with np.errstate(all="ignore"):
            P = np.where(self.moving, self.values(theta), 1)
        a, b = (int(i) for i in np.unravel_index(np.argmin(P), P.shape))
        cell = f"{self.cell(a, b)} = {self.entry(a, b)}"
        if np.isnan(P[a, b]):
            raise ModelError(f"{cell} has no value here. Choose other parameter values.")
        if P[a, b] < -SLACK:
            raise ModelError(f"No valid chain: {cell} is {P[a, b]:.4g}, but must not be negative.")
        raise ModelError(
            f"{cell} is 0 here, on the edge of the valid region, where estimators have no normal "
            "limit. Choose values that make it positive."
        )

    def derivative(self, theta: Array) -> Array:
        """∂P/∂θ, of shape (..., d, k, k)."""
        if self.linear:
            return np.broadcast_to(self._basis, theta.shape[:-1] + self._basis.shape)
        return complex_step(self.values, theta)

    def curvature(self, theta: Array, weights: Array) -> Array:
        """Σ_ab weights_ab ∂²p_ab/∂θ∂θᵀ, by central differences of the exact derivative."""
        if self.linear:
            return np.zeros(theta.shape + theta.shape[-1:])
        return self.differentiate(
            lambda t: np.einsum("...iab,...ab->...i", self.derivative(t), weights), theta
        )

    def differentiate(self, gradient: Callable[[Array], Array], theta: Array) -> Array:
        """The Hessian from an exact gradient. Steps shrink near a bound, where a log may lurk."""
        low, high = self.bounds.T
        room = np.minimum(theta - low, high - theta)
        step = np.clip(1e-4 * room, 1e-11 * (high - low), 1e-5 * (high - low))
        d = theta.shape[-1]
        shift = np.eye(d).reshape(d, *[1] * (theta.ndim - 1), d) * step
        slopes = gradient(theta + np.concatenate([shift, -shift]))
        change = np.moveaxis(slopes[:d] - slopes[d:], 0, -1)
        hessian = change / (2 * step[..., None, :])
        # Of the two estimates of each entry, keep the one made with the longer step.
        return np.where(step[..., None, :] >= step[..., :, None], hessian, hessian.mT)

    @cached_property
    def candidates(self) -> Array:
        """Fixed points spread over the inside of the valid region, beginning with the example.

        Draws crowd toward the bounds, where real chains often lie. One that is not valid moves
        toward the example until it is.
        """
        low, high = self.bounds.T
        count = int(np.clip(2**21 // len(self.states) ** 2, 8, 256))
        share = np.random.default_rng(0).beta(0.7, 0.7, (count, len(low)))
        points = low + (high - low) * (0.002 + 0.996 * share)
        for _ in range(60):
            outside = ~self.valid(points, interior=True)
            if not outside.any():
                break
            points[outside] = self.example + 0.7 * (points[outside] - self.example)
        points = self.example + 0.99 * (points - self.example)
        return np.vstack([self.example, points[self.valid(points, interior=True)]])

    @cached_property
    def probes(self) -> Array:
        """A few irregular points near the example: what agrees on them agrees everywhere."""
        jitter = np.random.default_rng(0).uniform(-1e-4, 1e-4, (3, len(self.parameters)))
        return self.example + jitter * (self.bounds[:, 1] - self.bounds[:, 0])

    @cached_property
    def moving(self) -> Array:
        """Which entries of P depend on θ."""
        return np.ptp(self.values(self.probes), axis=0) > 1e-15

    @cached_property
    def constraints(self) -> tuple[Array, Array]:
        """The cells of P that move, and the lower and then upper bounds, less those that repeat."""
        cells, (low, high) = np.flatnonzero(self.moving), self.bounds.T
        entries = self.values(self.probes).reshape(len(self.probes), -1)[:, cells]
        slack, sides = np.hstack([self.probes - low, high - self.probes, entries]), 2 * len(low)
        _, first = np.unique(slack.round(13), axis=1, return_index=True)
        return cells[first[first >= sides] - sides], first[first < sides]

    @cached_property
    def possible(self) -> Array:
        """Which symbol can follow which."""
        raise NotImplementedError

    def cell(self, a: int, b: int) -> str:
        """What P[a, b] is the chance of, for messages."""
        raise NotImplementedError

    @cached_property
    def _basis(self) -> Array:
        return complex_step(self.values, self.example)

    def _linear_entry(self, a: int, b: int) -> str:
        origin = self.values(np.zeros(len(self.parameters)))[a, b]
        terms = [(origin, ""), *zip(self._basis[:, a, b], self.symbols, strict=True)]
        text = "".join(
            f" {'−' if size < 0 else '+'} "
            + ("" if name and np.isclose(abs(size), 1) else f"{abs(size):.4g}")
            + name
            for size, name in terms
            if abs(size) > SLACK
        )
        return text.removeprefix(" + ").strip()


class Model(BaseModel):
    """A family of transition matrices."""

    public = "states parameters bounds matrix valid"

    def matrix(self, theta: ArrayLike) -> Array:
        """P at θ. One invalid θ is an error that names the constraint; in a stack it gives NaN.

        >>> from markovlik.models import two_state
        >>> two_state().matrix([0.25, 0.5]).tolist()
        [[0.75, 0.25], [0.5, 0.5]]
        """
        return self.checked_values(theta)

    def cell(self, a: int, b: int) -> str:
        return f"P({self.states[a]} → {self.states[b]})"

    def gram(self, dP: Array, weights: Array) -> Array:
        """Σ_ab weights_ab ∂p_ab ∂p_abᵀ, for the derivatives `dP` of a stack."""
        weighted = dP * weights[:, None]
        return product(weighted.reshape(*dP.shape[:2], -1), dP.reshape(*dP.shape[:2], -1).mT)

    @cached_property
    def possible(self) -> Array:
        """Which transitions the model allows."""
        return self.moving | (self.values(self.example) > SLACK)

    @cached_property
    def unreachable(self) -> list[str]:
        """A state and one that it never leads to; empty if the model is irreducible."""
        return [self.states[i] for i in np.argwhere(~reachable(self.possible))[:1].ravel()]
