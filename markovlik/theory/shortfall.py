"""Where on a surface a method's efficiency falls under a level, for any parameter."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.models import Model
from markovlik.models.base import symbol
from markovlik.models.checks import as_chain_model
from markovlik.summary import Result, Section
from markovlik.theory.laws import limit_covariance
from markovlik.theory.surface import ORDERS, Surface


@dataclass(frozen=True, eq=False, repr=False)
class Shortfall(Result):
    """If any point is under the level, `point` is the lowest by axis, and `parameter` its loser."""

    sentence: str
    point: dict[str, float] = field(default_factory=dict)
    parameter: str = ""

    def sections(self) -> list[Section]:
        return [Section("Shortfall", self.sentence)]


def shortfall(surface: Surface, *, level: float = 0.9) -> Shortfall:
    """How many of a grid's chains have QL's efficiency under `level`, and where it is lowest.

    >>> import markovlik as mk
    >>> axes = {"p": [0.1, 0.3, 0.5, 0.9]}
    >>> shortfall(mk.efficiency_surface(mk.models.reflecting_walk(k=10), [0.5], axes)).point
    {'p': 0.3}
    """
    values = surface.efficiency["QL"]
    least = np.fmin.reduce(values, axis=-1)
    count, under = np.isfinite(least).sum(), (least < level).sum()
    if not count:
        return Shortfall("QL has no efficiency anywhere on this grid.")
    if not under:
        return Shortfall(f"QL keeps at least {100 * level:g}% efficiency all over this grid.")
    *place, loser = np.unravel_index(np.nanargmin(values), values.shape)
    point = {
        name: surface.axes[name][i].item() for name, i in zip(surface.axes, place, strict=True)
    }
    where = ", ".join(
        f"{ORDERS.get(name) or symbol(name)} = {at:.3g}" for name, at in point.items()
    )
    sentence = (
        f"QL falls under {100 * level:g}% efficiency for some parameter in {under:,} of "
        f"this grid's {count:,} chains. The lowest is {np.nanmin(values):.3g} for "
        f"{surface.model.symbols[loser]}, at {where}."
    )
    return Shortfall(sentence, point, surface.model.parameters[int(loser)])


def clear_of_edge(model: Model, theta: ArrayLike) -> Array:
    """The n at which every free probability lies five of QL's standard errors above 0.

    In a much shorter run estimates pile up on the edge, and cannot confirm the limit law.

    >>> import markovlik as mk
    >>> clear_of_edge(mk.models.two_state(), [[0.5, 0.5], [0.01, 0.01]]).round().tolist()
    [50.0, 4950.0]
    """
    points = np.atleast_2d(model.as_theta(theta))
    with np.errstate(all="ignore"):
        slopes = model.derivative(points)[..., model.moving]
        variances = (slopes * (limit_covariance(model, points, "QL") @ slopes)).sum(-2)
        return 25 * (variances / model.matrix(points)[..., model.moving] ** 2).max(axis=-1)


def checkable(surface: Surface, theta: ArrayLike, n: int) -> Surface:
    """The part of one model's surface through `theta` that runs of n symbols can confirm."""
    model = surface.model
    mesh = dict(zip(surface.axes, np.meshgrid(*surface.axes.values(), indexing="ij"), strict=True))
    pairs = zip(model.parameters, model.as_theta(theta), strict=True)
    points = np.stack(np.broadcast_arrays(*(mesh.get(*pair) for pair in pairs)), axis=-1)
    clear = clear_of_edge(as_chain_model(model), points)[..., None] <= n
    kept = {method: np.where(clear, x, np.nan) for method, x in surface.efficiency.items()}
    return replace(surface, efficiency=kept)
