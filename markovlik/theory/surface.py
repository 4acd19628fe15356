"""Efficiency along a line or over a plane of settings, with the reason where it is exactly 1.

QL is ML plus the term Σ N_a log π_a(θ). That term changes nothing in the limit when π is free of
θ, and when the model leaves every row free, for then ML's π already fits the frequencies.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.chains.methods import ML, Method, method_named, methods_named
from markovlik.common import Array, Progress, silent
from markovlik.errors import LimitError, MarkovlikError, ModelError
from markovlik.limits import MAX_SURFACE_CELLS
from markovlik.models import Model
from markovlik.models.checks import check_model
from markovlik.numerics import chain
from markovlik.summary import Result, Section
from markovlik.theory.laws import Piece, pieces, relative

RIVALS = ("PL", "QL")
ORDERS = {"ql_order": "order of QL", "pl_order": "order of PL"}
ROUNDING = 1e-9
"""An efficiency this close to 1 is 1."""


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
        For "PL" and "QL", an array with the grid's axes and then one for the parameter estimated.
    """

    model: Model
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
        model, of_states = self.model, method_named(method).needs_equilibrium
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
        said = (self.why_one(method, name) for method in RIVALS for name in parameters)
        return list(dict.fromkeys(filter(None, said)))

    def table(self, *, ratio: bool = False) -> pd.DataFrame:
        """One row for each point of the grid."""
        mesh = np.meshgrid(*self.axes.values(), indexing="ij")
        columns = {name: values.ravel() for name, values in zip(self.axes, mesh, strict=True)}
        measure = "variance ratio" if ratio else "efficiency"
        for method in RIVALS:
            for name in self.model.parameters:
                values = self.values(method, name, ratio=ratio)
                columns[f"{method} {measure}, {name}"] = values.ravel()
        return pd.DataFrame(columns)

    def sections(self) -> list[Section]:
        notes = self.reasons(self.model.parameters)
        if self.has_gaps:
            notes.append("A dash: no valid chain, or the parameters cannot be told apart there.")
        return [Section(f"Efficiency in the {self.model.name} model", "", self.table(), notes)]


def efficiency_surface(
    model: Model | Callable[..., Model],
    theta: ArrayLike,
    axes: Mapping[str, ArrayLike],
    *,
    ql_order: int = 2,
    pl_order: int = 1,
    progress: Progress = silent,
) -> Surface:
    """The efficiencies of PL and QL as one or two settings vary and the others stay at `theta`.

    Parameters
    ----------
    model : Model, or a function that makes one
        A function is called with each value of the last axis, as a keyword.
    axes : dict
        The values on each axis. The first is a parameter. A second is another parameter,
        "ql_order", "pl_order", or the keyword of `model`.

    Examples
    --------
    >>> import markovlik as mk
    >>> walks = efficiency_surface(mk.models.reflecting_walk, [0.3], {"p": [0.5], "k": [6, 15]})
    >>> walks.values("PL", "p").round(3).tolist()
    [[0.083, 0.026]]
    """
    methods_named(ql_order=ql_order)
    return surfaces_by_order(model, theta, axes, pl_order=pl_order, progress=progress)(ql_order)


def surfaces_by_order(
    model: Model | Callable[..., Model],
    theta: ArrayLike,
    axes: Mapping[str, ArrayLike],
    *,
    pl_order: int = 1,
    progress: Progress = silent,
) -> Callable[[int], Surface]:
    """`efficiency_surface` as a function of the order of QL, which then costs almost nothing."""
    grid = _grid(axes)
    *_, last = grid
    models: list[Any] = [model]
    if callable(model) and len(grid) == 2:
        models = [model(**{last: value}) for value in grid[last].tolist()]
    family, shown = callable(model), models[-1]
    check_model(shown)
    d = len(shown.parameters)
    if math.prod(map(len, grid.values())) * d * d > MAX_SURFACE_CELLS:
        raise LimitError(
            f"A surface of this model can have {MAX_SURFACE_CELLS // d**2:,} points. Use a coarser "
            "grid."
        )
    by_order = len(grid) == 2 and last in ORDERS and last not in shown.parameters
    varied = list(grid)[: len(grid) - (family or by_order)]
    for name in varied:
        if name not in shown.parameters:
            known = ", ".join(shown.parameters)
            raise ModelError(f"The axis {name!r} is none of the parameters {known}.")
    if shown.as_theta(theta).ndim != 1:
        raise ModelError("theta must be one point: the axes make the grid.")
    mesh = np.meshgrid(*(grid[name] for name in varied), indexing="ij")
    points = np.tile(shown.as_theta(theta), (*mesh[0].shape, 1))
    for name, values in zip(varied, mesh, strict=True):
        points[..., shown.parameters.index(name)] = values

    def orders(name: str, fixed: int) -> list[int]:
        return grid[last].tolist() if by_order and last == name else [fixed]

    flat, quasi = points.reshape(-1, d), method_named("QL")  # its terms serve at every order
    pseudo = [method_named("PL", pl_order=m) for m in orders("pl_order", pl_order)]
    found: list[list[Piece]] = [[] for _ in models]
    for i, each in enumerate(models):
        for piece in pieces(each, flat, [ML, quasi, *pseudo]):
            found[i].append(piece)
            progress((i + piece.where[-1] / len(flat)) / len(models))

    def layer(found: list[Piece], rival: Method, source: Method) -> Array:
        values = np.full(flat.shape, np.nan)
        for where, terms in found:
            values[where] = relative(ML.limit(terms[ML]), rival.limit(terms[source]))
        return np.where(values > 1 - ROUNDING, 1, values).reshape(points.shape)

    def surface(ql_order: int) -> Surface:
        rivals = [method_named("QL", m) for m in orders("ql_order", ql_order)]
        layers = {
            "PL": [layer(f, rival, rival) for f in found for rival in pseudo],
            "QL": [layer(f, rival, quasi) for f in found for rival in rivals],
        }
        level = np.zeros((*map(len, grid.values()), d))  # as a method is along the other's order
        joined = {m: np.stack(x, axis=1) if family or by_order else x[0] for m, x in layers.items()}
        return Surface(shown, grid, {m: level + values for m, values in joined.items()})

    return surface


def _grid(axes: Mapping[str, ArrayLike]) -> dict[str, Array]:
    grid = {name: np.asarray(v) for name, v in axes.items()} if isinstance(axes, Mapping) else {}
    usable = (v.ndim == 1 and v.size and v.dtype.kind in "iuf" for v in grid.values())
    if len(grid) not in (1, 2) or not all(usable):
        raise MarkovlikError(
            'axes must give one or two names a list of numbers each, as in {"alpha": [0.1, 0.2]}.'
        )
    return grid
