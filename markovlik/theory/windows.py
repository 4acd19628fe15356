"""What a wider window buys in a hidden model, and what it costs.

Four families of composite likelihood are compared by the number of sites that they span:

    QL           the joint law of the whole window
    PL           its inner sites, given the two ends
    pairs        the joint law of its first site with each other one
    prediction   its last site, given all before it

Cost is counted in steps of the forward recursion. One evaluation of ML takes n of them. One of a
composite takes a step for each of its words and for each of their beginnings, whatever n is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, whole
from markovlik.composite.information import Basis, information, ml_covariance, why_no_limit
from markovlik.composite.pieces import ML, Method, conditional, pairs, pseudo, quasi
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.models import HiddenModel
from markovlik.summary import Result, Section
from markovlik.text import joined
from markovlik.theory.departures import position
from markovlik.theory.laws import relative

FAMILIES = ("QL", "PL", "pairs", "prediction")
NARROWEST, USUAL_WIDEST = 3, 12


class Window(NamedTuple):
    """One family at one size, with its least efficiency among the parameters asked about."""

    size: int
    method: Method
    efficiency: float
    cost: int


@dataclass(frozen=True, eq=False, repr=False)
class WindowCurves(Result):
    """`efficiency` is (sizes, parameters) for each family, and NaN where θ is not identified."""

    public = "sizes efficiency smallest sentence"

    model: HiddenModel
    theta: Array
    sizes: Array
    efficiency: dict[str, Array]
    level: float

    def smallest(self, parameters: Sequence[str] | str | None = None) -> Window | None:
        """The best of the narrowest windows that keep `level` for these parameters, or for all."""
        enough = [x for x in self._windows(parameters) if x.efficiency >= self.level]
        return min(enough, key=lambda x: (x.size, -x.efficiency), default=None)

    def sentence(self, parameters: Sequence[str] | str | None = None) -> str:
        signs = joined(self.model.symbols[i] for i in self._places(parameters))
        goal = f"{100 * self.level:g}% of ML's efficiency for {signs}"
        if found := self.smallest(parameters):
            size = f"{found.size} sites"
            opening = f"The smallest window to keep {goal} has {size}: {found.method.label}."
        elif found := max(self._windows(parameters), key=lambda x: x.efficiency, default=None):
            opening = (
                f"No window of up to {self.sizes[-1]} keeps {goal}. The best is "
                f"{found.method.label}, with {_percent(found.efficiency)}."
            )
        else:
            return f"No window of up to {self.sizes[-1]} can tell the parameters apart here."
        return f"{opening} It is cheaper to compute than ML from about n = {found.cost:,}."

    def table(self) -> pd.DataFrame:
        """One row for each family and size."""
        names = [f"efficiency, {name}" for name in self.model.parameters]
        rows = [
            [family, size, cost(self.model, method_of(family, size)), *kept]
            for family, values in self.efficiency.items()
            for size, kept in zip(self.sizes.tolist(), values, strict=True)
        ]
        return pd.DataFrame(rows, columns=["method", "window", "cost", *names])

    def sections(self) -> list[Section]:
        note = (
            "The cost of one evaluation is in steps of the forward recursion, of which ML takes n. "
            "Counting the words takes one quick pass over the data, before the first evaluation."
        )
        title = f"Efficiency by window in the {self.model.name} model"
        return [Section(title, self.sentence(), self.table(), [note])]

    def _places(self, parameters: Sequence[str] | str | None) -> list[int]:
        names = [parameters] if isinstance(parameters, str) else parameters or self.model.parameters
        return [position(self.model, name) for name in names]

    def _windows(self, parameters: Sequence[str] | str | None) -> list[Window]:
        places, found = self._places(parameters), []
        for family, values in self.efficiency.items():
            for size, kept in zip(self.sizes.tolist(), values[:, places].min(axis=1), strict=True):
                if not np.isnan(kept):
                    method = method_of(family, size)
                    found.append(Window(size, method, float(kept), cost(self.model, method)))
        return found


def efficiency_by_window(
    model: HiddenModel, theta: ArrayLike, widest: int | None = None, *, level: float = 0.9
) -> WindowCurves:
    """The efficiency of QL, PL, pairs and prediction at each size of window, from 3 to `widest`.

    By default that is 12 for two symbols, and for more the size that has as many words.

    Examples
    --------
    >>> import markovlik as mk
    >>> curves = mk.efficiency_by_window(mk.models.noisy_two_state(), [0.1, 0.2, 0.1])
    >>> curves.smallest("alpha").size, curves.efficiency["QL"][[0, 3], 0].round(2).tolist()
    (4, [0.65, 0.97])
    """
    if not isinstance(model, HiddenModel):
        raise MarkovlikError(
            f"The model must be a hidden one, such as mk.models.noisy_two_state(), not "
            f"{model!r:.60}. In a chain that is seen, a window of 2 holds all the information."
        )
    if not isinstance(level, Real) or not 0 < level < 1:
        raise MarkovlikError(f"level must lie between 0 and 1, such as 0.9, not {level!r:.60}.")
    if widest is None:
        widest = max(NARROWEST, int(USUAL_WIDEST / np.log2(len(model.states))))
    widest = whole("widest", widest, NARROWEST)
    model.check_width(widest, "The widest window")
    point = model.as_point(theta)
    model.check(point, interior=True)
    known = information(model, point[None])
    if np.isnan(ml := ml_covariance(known)[0]).any():
        raise NoEstimateError(why_no_limit(model, point, ML))
    sizes, kept = np.arange(NARROWEST, widest + 1), []
    for size in sizes.tolist():
        basis = Basis(known, [method_of(family, size) for family in FAMILIES])
        kept.append([relative(ml, basis.covariance(alone)[0]) for alone in np.eye(len(FAMILIES))])
    by_family = dict(zip(FAMILIES, np.swapaxes(kept, 0, 1), strict=True))
    return WindowCurves(model, point, sizes, by_family, level)


@cache
def method_of(family: str, size: int) -> Method:
    """The member of a family that spans so many sites."""
    last = size - 1
    if family == "pairs":
        return pairs(last).named(f"pairs to lag {last}")
    if family == "prediction":
        return conditional(last, given=range(last)).named(f"prediction from the last {last}")
    return quasi(size) if family == "QL" else pseudo(size - 2)


def cost(model: HiddenModel, method: Method) -> int:
    """The steps of the forward recursion in one evaluation of a composite likelihood.

    >>> import markovlik as mk
    >>> cost(mk.models.noisy_two_state(), quasi(3))
    14
    """
    beginnings = {sites[: i + 1] for sites in method.joints for i in range(len(sites))}
    return sum(len(model.states) ** len(sites) for sites in beginnings)


def _percent(share: float) -> str:
    """Rounded down, so that it never seems to reach the level."""
    return "under 1%" if share < 0.01 else f"{int(100 * share)}%"
