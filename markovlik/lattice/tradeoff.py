"""What each method keeps of ML's efficiency on a strip, and what it costs.

The cost for each site is 1 for Besag's PL, m 2^m for blocks of m columns, and 2^width for ML: the
table entries that one evaluation of the objective works through.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, whole
from markovlik.errors import MarkovlikError
from markovlik.lattice.field import PARAMETERS, as_theta
from markovlik.lattice.strips import efficiencies
from markovlik.models.base import symbol
from markovlik.summary import Result, Section
from markovlik.text import listed, several

_SHARES = {2: "half", 4: "a quarter of", 8: "an eighth of"}


def method_name(columns: int) -> str:
    return f"PL on blocks of {several(columns, 'column')}" if columns else "Besag's PL"


def cost(columns: int) -> int:
    return max(1, columns << columns)


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoff(Result):
    """`efficiency` has a row for each of `columns`, and a column for α and for β."""

    public = "efficiency"

    theta: Array
    width: int
    columns: list[int]
    efficiency: Array

    @property
    def table(self) -> pd.DataFrame:
        """A row for each method, with ML last."""
        names = pd.Index([*map(method_name, self.columns), "Exact ML"], name="method")
        kept = np.vstack([self.efficiency, np.ones(2)]).T
        costs = [*map(cost, self.columns), 2**self.width]
        numbers = {f"efficiency, {name}": x for name, x in zip(PARAMETERS, kept, strict=True)}
        return pd.DataFrame({"cost per site": costs} | numbers, names)

    def sentence(self, columns: int, parameter: str = "beta") -> str:
        """What one size of block keeps for a parameter, and at what cost."""
        if columns not in self.columns or parameter not in PARAMETERS:
            raise MarkovlikError(
                f"columns must be one of {self.columns}, and the parameter one of "
                f"{listed(PARAMETERS)}."
            )
        kept = self.efficiency[self.columns.index(columns), PARAMETERS.index(parameter)]
        percent = f"{100 * kept:.{3 if kept > 0.99 else 2}g}%"
        times = 2**self.width / cost(columns)
        if times == 1:
            price = "at ML's own cost"
        elif times < 1:
            price = f"but at {1 / times:g} times its cost: so narrow a strip needs no shortcut"
        elif times in _SHARES:
            price = f"at {_SHARES[int(times)]} its cost"
        else:
            price = (
                f"at 1/{times:g} of its cost"
                if times % 1 == 0
                else f"at {1 / times:.0%} of its cost"
            )
        return (
            f"{method_name(columns)} keeps {percent} of ML's efficiency for {symbol(parameter)} "
            f"here, {price}."
        )

    def sections(self) -> list[Section]:
        cheaper = [m for m in self.columns if 2 * cost(m) <= 2**self.width] or self.columns[:1]
        where = f"A strip of width {self.width} at α = {self.theta[0]:g}, β = {self.theta[1]:g}."
        return [Section("Efficiency and cost", f"{where} {self.sentence(cheaper[-1])}", self.table)]


def tradeoff(theta: ArrayLike, width: int = 8, columns: Sequence[int] = range(5)) -> Tradeoff:
    """Efficiency and cost at one θ, from Besag's PL through larger blocks to ML.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.lattice.tradeoff([0, 0.4], width=8).sentence(4)
    "PL on blocks of 4 columns keeps 90% of ML's efficiency for β here, at a quarter of its cost."
    """
    point, width = as_theta(theta, one=True), whole("width", width, 1)
    sizes = sorted({whole("columns", m, 0) for m in np.ravel(columns).tolist()} or {0})
    return Tradeoff(point, width, sizes, efficiencies(point, width, sizes))
