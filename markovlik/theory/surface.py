"""Efficiency along a line or over a plane of settings, with the reason where it is exactly 1.

QL is ML plus the term Σ N_a log π_a(θ). That term changes nothing in the limit when π is free of
θ, and when the model leaves every row free, for then ML's π already fits the frequencies.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, reports_progress, silent
from markovlik.composite.information import Basis, Information, in_chunks, limit, ml_covariance
from markovlik.composite.long_run import ChainInformation
from markovlik.composite.names import MethodLike, as_method, as_methods
from markovlik.composite.pieces import Method, conditional, joint, pseudo, quasi
from markovlik.errors import LimitError, MarkovlikError, ModelError
from markovlik.limits import MAX_SURFACE_CELLS
from markovlik.models import BaseModel, Model
from markovlik.models.checks import check_model
from markovlik.numerics import chain
from markovlik.summary import Result, Section
from markovlik.theory.laws import relative

RIVALS = ("PL", "QL")
ORDERS = {"ql_order": "order of QL", "pl_order": "order of PL"}
ROUNDING = 1e-9
"""An efficiency this close to 1 is 1."""
QUASI_PIECES = joint(0, 1), conditional(1, given=0)
"""In a chain, QL of order m gives these the weights 1 and m − 2."""


@dataclass(frozen=True, eq=False, repr=False)
class Surface(Result):
    """Efficiencies on a grid, NaN where there is no valid chain or θ is not identified.

    Attributes
    ----------
    model : Model
        The model; if it varies along an axis, the last one.
    axes : dict
        The values on each axis, by name.
    efficiency : dict
        By method, an array with the grid's axes and then one for the parameter estimated.
    """

    model: BaseModel
    axes: dict[str, Array]
    efficiency: dict[str, Array]

    @property
    def has_gaps(self) -> bool:
        return any(np.isnan(values).any() for values in self.efficiency.values())

    @property
    def is_blank(self) -> bool:
        return all(np.isnan(values).all() for values in self.efficiency.values())

    def is_one(self, method: str, parameter: str) -> bool:
        """Whether the method loses nothing anywhere on the grid."""
        values = self.values(method, parameter)
        values = values[~np.isnan(values)]
        return values.size > 0 and bool(values.min() == 1)

    def values(self, method: str, parameter: str, *, ratio: bool = False) -> Array:
        """The efficiency for one parameter, or with `ratio` its inverse, the variance ratio."""
        values = self.efficiency[method][..., self.model.parameters.index(parameter)]
        return 1 / values if ratio else values

    def why_one(self, method: str, parameter: str) -> str:
        """Why the efficiency is 1 all over the grid; empty if it is not."""
        if not self.is_one(method, parameter):
            return ""
        model, of_states = self.model, method == "QL" and isinstance(self.model, Model)
        if of_states and np.ptp(chain.stationary(model.values(model.probes)), 0).max() < 1e-13:
            return (
                "QL's efficiency is exactly 1: the stationary law does not depend on the "
                "parameters, so the term that QL adds to the likelihood is a constant."
            )
        if of_states and len(model.parameters) == model.possible.sum() - len(model.states):
            return (
                "QL's efficiency is exactly 1: every row of the matrix is free, so ML already "
                "fits the state frequencies, and the term that QL adds has nothing to correct."
            )
        return (
            f"{method}'s efficiency for {model.symbols[model.parameters.index(parameter)]} is 1 "
            "all over this range, to nine digits: what it changes in the likelihood does not bear "
            "on this parameter, so in a long run it gives ML's estimate."
        )

    def reasons(self, parameters: Sequence[str]) -> list[str]:
        """Each distinct answer of `why_one` for these parameters."""
        said = (self.why_one(method, name) for method in self.efficiency for name in parameters)
        return list(dict.fromkeys(filter(None, said)))

    def table(self, *, ratio: bool = False) -> pd.DataFrame:
        """One row for each point of the grid."""
        mesh = np.meshgrid(*self.axes.values(), indexing="ij")
        columns = {name: values.ravel() for name, values in zip(self.axes, mesh, strict=True)}
        measure = "variance ratio" if ratio else "efficiency"
        for method in self.efficiency:
            for name in self.model.parameters:
                values = self.values(method, name, ratio=ratio)
                columns[f"{method} {measure}, {name}"] = values.ravel()
        return pd.DataFrame(columns)

    def gist(self) -> str:
        grid = " by ".join(f"{name} ({len(values):,})" for name, values in self.axes.items())
        return f"efficiency in the {self.model.name} model, over {grid}"

    def sections(self) -> list[Section]:
        notes = self.reasons(self.model.parameters)
        if self.has_gaps:
            notes.append("A dash: no valid chain, or the parameters cannot be told apart there.")
        return [Section(f"Efficiency in the {self.model.name} model", "", self.table(), notes)]


@reports_progress
def efficiency_surface(
    model: BaseModel | Callable[..., BaseModel],
    theta: ArrayLike,
    axes: Mapping[str, ArrayLike],
    *,
    methods: Iterable[MethodLike] = RIVALS,
    ql_order: int | None = None,
    pl_order: int = 1,
    progress: Progress = silent,
) -> Surface:
    """The efficiencies of some methods as one or two settings vary and the others stay at `theta`.

    Parameters
    ----------
    model : Model, or a function that makes one
        A function is called with each value of the last axis, as a keyword.
    axes : dict
        The values on each axis. The first is a parameter. A second is another parameter,
        "ql_order", "pl_order", or the keyword of `model`.
    methods : names or composite likelihoods
        By default PL and QL.

    Examples
    --------
    >>> import markovlik as mk
    >>> walks = efficiency_surface(mk.models.reflecting_walk, [0.3], {"p": [0.5], "k": [6, 15]})
    >>> walks.values("PL", "p").round(3).tolist()
    [[0.083, 0.026]]
    """
    chosen = as_methods(methods, ql_order, pl_order, model)
    order = chosen.get("QL", as_method("QL", ql_order, model=model)).order
    return surfaces_by_order(model, theta, axes, methods=chosen.values(), progress=progress)(order)


def surfaces_by_order(
    model: BaseModel | Callable[..., BaseModel],
    theta: ArrayLike,
    axes: Mapping[str, ArrayLike],
    *,
    methods: Iterable[MethodLike] = RIVALS,
    pl_order: int = 1,
    progress: Progress = silent,
) -> Callable[[int], Surface]:
    """`efficiency_surface` as a function of the order of QL, which in a chain then costs little."""
    grid, chosen = as_grid(axes), as_methods(methods, pl_order=pl_order)
    *_, last = grid
    models: list[Any] = [model]
    if callable(model) and len(grid) == 2:
        try:
            inspect.signature(model).bind(**{last: None})
        except TypeError:
            raise ModelError(
                f"The function that makes the model cannot be called with {last!r} alone. Put a "
                "parameter's axis first, and the function's keyword last."
            ) from None
        models = [model(**{last: value}) for value in grid[last].tolist()]
    family, shown = callable(model), models[-1]
    check_model(shown, hidden=True)
    d = len(shown.parameters)
    check_size(shown, grid)
    by_order = len(grid) == 2 and last in ORDERS and last not in shown.parameters
    varied = list(grid)[: len(grid) - (family or by_order)]
    points = grid_points(shown, theta, {name: grid[name] for name in varied})
    flat = points.reshape(-1, d)

    def along(method: Method) -> list[Method]:
        """The method at each order on the last axis, if that is its own."""
        if by_order and last == f"{method.name.lower()}_order" and method.order:
            return [(pseudo if method.name == "PL" else quasi)(m) for m in grid[last].tolist()]
        return [method]

    fixed = [one for name, method in chosen.items() if name != "QL" for one in along(method)]
    values = {method: np.full((len(models), *flat.shape), np.nan) for method in fixed}
    quasi_parts = []
    for i, each in enumerate(models):
        for where, known in in_chunks(
            each, flat, [x for one in chosen.values() for x in along(one)]
        ):
            ml = ml_covariance(known)
            for method, layers in values.items():
                layers[i, where] = relative(ml, limit(known, method))
            if "QL" in chosen:
                quasi_parts.append((i, where, ml, _quasi_by_order(known)))
            progress((i + where[-1] / len(flat)) / len(models))

    def layers_of(method: Method) -> Array:
        if method.name != "QL":
            return values[method]
        layers = np.full((len(models), *flat.shape), np.nan)
        for i, where, ml, covariance in quasi_parts:
            layers[i, where] = relative(ml, covariance(method.order))
        return layers

    def surface(ql_order: int) -> Surface:
        found, level = {}, np.zeros((*map(len, grid.values()), d))
        for name, method in chosen.items():
            rivals = along(quasi(ql_order) if name == "QL" else method)
            layers = rounded(np.concatenate([layers_of(rival) for rival in rivals]))
            layers = layers.reshape(-1, *points.shape)
            # A method is level along another's order.
            found[name] = level + (layers.swapaxes(0, 1) if family or by_order else layers[0])
        return Surface(shown, grid, found)

    return surface


def _quasi_by_order(known: Information) -> Callable[[int], Array]:
    """QL's covariance. In a hidden model each order has words of its own."""
    if not isinstance(known, ChainInformation):
        return lambda order: limit(known, quasi(order))
    basis = Basis(known, QUASI_PIECES)
    return lambda order: basis.covariance([1, order - 2])


def rounded(efficiency: Array) -> Array:
    return np.where(efficiency > 1 - ROUNDING, 1, efficiency)


def check_size(model: BaseModel, grid: Mapping[str, Array], pieces: int = 1) -> None:
    each = (pieces * len(model.parameters)) ** 2
    if math.prod(map(len, grid.values())) * each > MAX_SURFACE_CELLS:
        raise LimitError(
            f"A surface of this model can have {MAX_SURFACE_CELLS // each:,} points. Use a coarser "
            "grid."
        )


def grid_points(model: BaseModel, theta: ArrayLike, grid: Mapping[str, Array]) -> Array:
    """θ at each point of a grid of parameters, where the others stay at `theta`."""
    for name in grid:
        if name not in model.parameters:
            known = ", ".join(model.parameters)
            raise ModelError(f"The axis {name!r} is none of the parameters {known}.")
    mesh = np.meshgrid(*grid.values(), indexing="ij")
    points = np.tile(model.as_point(theta), (*mesh[0].shape, 1))
    for name, values in zip(grid, mesh, strict=True):
        points[..., model.parameters.index(name)] = values
    return points


def as_grid(axes: Mapping[str, ArrayLike]) -> dict[str, Array]:
    grid = {name: np.asarray(v) for name, v in axes.items()} if isinstance(axes, Mapping) else {}
    usable = (v.ndim == 1 and v.size and v.dtype.kind in "iuf" for v in grid.values())
    if len(grid) not in (1, 2) or not all(usable):
        raise MarkovlikError(
            'axes must give one or two names a list of numbers each, as in {"alpha": [0.1, 0.2]}.'
        )
    return grid
