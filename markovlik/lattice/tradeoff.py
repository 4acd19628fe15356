"""What each method keeps of ML's efficiency on a strip, and what it costs.

The cost for each site is 1 for Besag's PL, b 2^b for blocks of b columns, and 2^width for ML: the
table entries that one evaluation of the objective works through.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, reports_progress, silent, whole
from markovlik.errors import MarkovlikError
from markovlik.lattice.field import PARAMETERS, as_theta
from markovlik.lattice.strips import efficiencies
from markovlik.models.base import symbol
from markovlik.summary import Result, Section
from markovlik.text import listed, several

ENOUGH = 0.9
"""The efficiency for which the cheapest block is named."""
_SHARES = {2: "half", 4: "a quarter of", 8: "an eighth of"}


def method_name(columns: int) -> str:
    return f"PL on blocks of {several(columns, 'column')}" if columns else "Besag's PL"


def cost(columns: int) -> int:
    return max(1, columns << columns)


@dataclass(frozen=True, eq=False, repr=False)
class BlockTradeoff(Result):
    """`efficiency` has a row for each of `columns`, and a column for α and for β."""

    public = "efficiency enough"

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
        if columns not in self.columns:
            raise MarkovlikError(f"columns must be one of {self.columns}, not {columns!r:.60}.")
        price = self._price(columns)
        if cost(columns) > 2**self.width:
            price = f"but {price}"
        return (
            f"{method_name(columns)} keeps {_percent(self._kept(parameter)[columns])} of ML's "
            f"efficiency for {symbol(parameter)} here, {price}."
        )

    def enough(self, parameter: str = "beta") -> int | None:
        """The smallest of `columns` that keeps 90% of ML's efficiency; None if none does."""
        return next((size for size, kept in self._kept(parameter).items() if kept >= ENOUGH), None)

    def advice(self, parameter: str = "beta") -> str:
        """Which block keeps 90%, or that none cheaper than ML does."""
        size, ml, level = self.enough(parameter), 2**self.width, f"{ENOUGH:.0%}"
        tried = next(x for x in count() if x not in self.columns)  # all smaller blocks were
        if size is not None and size < tried and cost(size) < ml:
            return f"The cheapest to keep {level} is {method_name(size)}, {self._price(size)}."
        if cost(tried) < ml and (size is None or size > tried):
            found = "none of these blocks" if size is None else method_name(size)
            return f"Not all blocks cheaper than ML were tried, and {found} keeps {level}."
        none = f"No block cheaper than ML keeps {level}"
        if size is None:
            return f"{none}, nor does one of {several(self.columns[-1], 'column')}."
        return f"{none}. {method_name(size)} does, {self._price(size)}."

    def sections(self) -> list[Section]:
        cheaper = [x for x in self.columns if 2 * cost(x) <= 2**self.width] or self.columns[:1]
        where = f"A strip of width {self.width} at α = {self.theta[0]:g}, β = {self.theta[1]:g}."
        text = f"{where} {self.sentence(cheaper[-1])} {self.advice()}"
        return [Section("Efficiency and cost", text, self.table)]

    def _kept(self, parameter: str) -> dict[int, float]:
        if parameter not in PARAMETERS:
            raise MarkovlikError(f"The parameter must be one of {listed(PARAMETERS)}.")
        return dict(zip(self.columns, self.efficiency[:, PARAMETERS.index(parameter)], strict=True))

    def _price(self, columns: int) -> str:
        times = 2**self.width / cost(columns)
        if times == 1:
            return "at ML's own cost"
        if times < 1:
            return f"at {1 / times:,g} times ML's cost"
        if times in _SHARES:
            return f"at {_SHARES[int(times)]} ML's cost"
        return (
            f"at 1/{times:g} of ML's cost" if times % 1 == 0 else f"at {1 / times:.0%} of ML's cost"
        )


def _percent(kept: float) -> str:
    """A share in per cent, which is never rounded up to 90 or to 100.

    >>> [_percent(x) for x in (0.428, 0.898, 0.89999, 0.9, 0.9999, 1)]
    ['43%', '89.8%', '89.9%', '90%', '99.9%', '100%']
    """
    if any(level - 0.005 <= kept < level - 1e-9 for level in (ENOUGH, 1)):
        return f"{min(round(100 * kept, 1), math.ceil(100 * kept) - 0.1):.1f}%"
    return f"{100 * kept:.{2 if kept < 0.99 else 3}g}%"


def longest_block(width: int) -> int:
    """The longest block tried by default. Even 8 columns cost more than ML on any strip allowed."""
    return 16 if width <= 7 else 8


@reports_progress
def tradeoff(
    theta: ArrayLike,
    width: int = 8,
    columns: Sequence[int] | None = None,
    *,
    progress: Progress = silent,
) -> BlockTradeoff:
    """Efficiency and cost at one θ, from Besag's PL through larger blocks to ML.

    By default the blocks have up to 16 `columns`, or up to 8 on a strip of width 8 or more.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.lattice.tradeoff([0, 0.4], width=8).advice()
    "The cheapest to keep 90% is PL on blocks of 4 columns, at a quarter of ML's cost."
    """
    point, width = as_theta(theta, one=True), whole("width", width, 1)
    if columns is None:
        columns = range(longest_block(width) + 1)
    sizes = sorted({whole("columns", size, 0) for size in np.ravel(columns).tolist()} or {0})
    return BlockTradeoff(point, width, sizes, efficiencies(point, width, sizes, progress))
