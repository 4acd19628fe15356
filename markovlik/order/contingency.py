"""Independence of rows and columns in each of a stack of sparse two-way tables.

A table with total t, row sums R and column sums C has expected counts E = R C / t. Summed over
the cells of all tables,

    G² = 2 Σ n log(n/E),    X² = Σ (n − E)²/E,    CR = (9/5) Σ n ((n/E)^(2/3) − 1).

Their χ² laws fail when the tables are sparse. The *moment test* does not: it refers X² to the
gamma law with X²'s exact mean and variance given the margins (Haldane and Dawson). For a table
with r rows and c columns that are not empty,

    mean = (r−1)(c−1) t/(t−1),    variance = 2t (ν−σ)(μ−τ)/(t−3) + t² στ/(t−1),

where ν = (r−1)(t−r)/(t−1), σ = (t Σ 1/R − r²)/(t−2), and μ and τ are the same for columns.

Only the cells that occur are read, and only the margins are kept.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from markovlik.common import Array
from markovlik.data.counting import rank
from markovlik.data.words import Words

_NO_VARIANCE = 1e-9  # rounding error in a variance that is exactly 0
_NIL = 1e-6  # a statistic that is 0 but for rounding
_CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class MomentTest:
    """X², its exact null moments and G², summed over the `tables` whose margins let them vary."""

    tables: int
    statistic: float
    mean: float
    variance: float
    g2: float

    @property
    def pvalue(self) -> float:
        if not self.tables:
            return 1.0
        scale = self.variance / self.mean
        return float(special.gammaincc(self.mean / scale, self.statistic / scale))

    def critical(self, level: float) -> float:
        """The statistic whose p-value is `level`; NaN when no table can vary."""
        if not self.tables:
            return np.nan
        scale = self.variance / self.mean
        return float(special.gammainccinv(self.mean / scale, level) * scale)


class Margin(NamedTuple):
    """The `sums` of the rows, or columns, that are not empty, and how many each table has."""

    sums: Array
    size: Array

    @classmethod
    def of(cls, table: Array, index: Array, count: Array) -> tuple["Margin", Array]:
        """Also the place of each cell's line."""
        width = int(index.max(initial=0)) + 1
        lines, of_cell = rank(table * width + index)
        return cls(np.bincount(of_cell, count), np.bincount(lines // width)), of_cell

    def total(self, values: Array) -> Array:
        """By table, of a value for each line."""
        return np.bincount(np.repeat(np.arange(len(self.size)), self.size), values)


class Tables:
    """A stack of two-way tables, given by its distinct cells with a positive count.

    Parameters
    ----------
    table, row, column : int arrays
        Where each cell is. Table labels may be any non-negative integers.
    count : array
        What each cell holds.

    Examples
    --------
    >>> tables = Tables.from_dense([[[10, 2], [3, 9]], [[1, 0], [0, 0]]])
    >>> round(tables.x2, 3), tables.df, round(tables.moment_test.pvalue, 4)
    (8.224, 1, 0.0045)
    """

    def __init__(self, table: Array, row: Array, column: Array, count: Array) -> None:
        self.labels, table = rank(table)
        self.rows, in_row = Margin.of(table, row, count)
        self.columns, in_column = Margin.of(table, column, count)
        self.totals, self.cells = self.rows.total(self.rows.sums), len(count)
        shares = self.rows.sums / np.repeat(self.totals, self.rows.size)
        ratio = count / (shares[in_row] * self.columns.sums[in_column])
        self.g2_by_table = np.maximum(2 * np.bincount(table, count * np.log(ratio)), 0)
        self.x2_by_table = np.maximum(np.bincount(table, count * (ratio - 1)), 0)
        self.cressie_read = max(1.8 * float(count @ (np.cbrt(ratio) ** 2 - 1)), 0.0)

    @classmethod
    def from_dense(cls, counts: object) -> "Tables":
        """The stack held by an array of shape (tables, rows, columns)."""
        counts = np.asarray(counts)
        table, row, column = np.nonzero(counts)
        return cls(table, row, column, counts[table, row, column])

    @classmethod
    def from_words(cls, words: Words) -> "Tables":
        """Oldest against newest symbol: a table for each label and each context between them.

        Many words are taken a range of contexts at a time, which bounds the memory.
        """
        base, middle = words.base, words.base ** (words.width - 2)

        def of(keys: Array, counts: Array) -> "Tables":
            part = Words(keys, counts, base, words.width).complete()
            history = part.keys // base
            head = history // middle
            label = head // base
            oldest, newest = head - label * base, part.keys - history * base
            table = history + (label - head) * middle
            return cls(table, oldest.astype(np.intp), newest.astype(np.intp), part.counts)

        count = len(words.keys) // _CELLS_AT_ONCE
        if count < 2 or words.keys[-1] >= middle * base**2:
            return of(words.keys, words.counts)
        sample = words.keys[:: 1 + len(words.keys) // (64 * count)] // base % middle
        cuts = np.append(np.unique(np.append(np.sort(sample)[::64], 0)), middle)
        # The words are sorted, so those with one oldest symbol and a range of contexts are a slice.
        oldest = np.arange(base).astype(words.keys.dtype)
        ends = np.searchsorted(words.keys, (cuts[:, None] + oldest * middle) * base)
        parts = []
        for starts, stops in pairwise(ends):
            chosen = np.concatenate(list(map(np.arange, starts, stops)))
            parts.append(of(words.keys[chosen], words.counts[chosen]))
        return cls._joined([part for part in parts if part.cells])

    @staticmethod
    def _joined(parts: list["Tables"]) -> "Tables":
        whole = copy(parts[0])
        for name in ("labels", "totals", "g2_by_table", "x2_by_table"):
            setattr(whole, name, np.concatenate([getattr(part, name) for part in parts]))
        whole.rows = Margin(*map(np.concatenate, zip(*(x.rows for x in parts), strict=True)))
        whole.columns = Margin(*map(np.concatenate, zip(*(x.columns for x in parts), strict=True)))
        whole.cells = sum(part.cells for part in parts)
        whole.cressie_read = sum(part.cressie_read for part in parts)
        return whole

    @property
    def n(self) -> int:
        return int(self.totals.sum())

    @property
    def g2(self) -> float:
        return float(self.g2_by_table.sum())

    @property
    def x2(self) -> float:
        return float(self.x2_by_table.sum())

    @property
    def df(self) -> int:
        """Σ (r−1)(c−1), counting the rows and columns that are not empty."""
        return int((self.rows.size - 1) @ (self.columns.size - 1))

    @property
    def df_cells(self) -> int:
        """Cells − rows − columns + tables, counting those that are not empty. May be negative."""
        return self.cells - len(self.rows.sums) - len(self.columns.sums) + len(self.totals)

    @cached_property
    def free(self) -> Array:
        """Whether no margin alone fixes a table's X² and G²."""
        r, c, t = self.rows.size, self.columns.size, self.totals
        return (r > 1) & (c > 1) & (r < t) & (c < t)

    @cached_property
    def moments(self) -> Array:
        """Rows of X², its mean and its variance by table; all 0 where X² cannot vary."""
        free = self.free
        t = self.totals[free]

        def terms(margin: Margin) -> tuple[Array, Array, Array]:
            r = margin.size[free]
            sigma = (t * margin.total(1 / margin.sums)[free] - r**2) / (t - 2)
            return r - 1, sigma, (r - 1) * (t - r) / (t - 1) - sigma

        (r, sigma, row_rest), (c, tau, column_rest) = terms(self.rows), terms(self.columns)
        mean = r * c * t / (t - 1)
        # At t = 3 the first term is 0/0 and the second is the whole variance, 9/8.
        variance = 2 * t * row_rest * column_rest / np.maximum(t - 3, 1)
        variance += t**2 * sigma * tau / (t - 1)
        moments = np.zeros((3, len(self.totals)))
        moments[:, free] = np.array([self.x2_by_table[free], mean, variance])
        return np.where(moments[2] > _NO_VARIANCE, moments, 0)

    @cached_property
    def moment_test(self) -> MomentTest:
        varies = self.moments[2] > 0
        x2, mean, variance = self.moments.sum(axis=1).tolist()
        return MomentTest(int(varies.sum()), x2, mean, variance, float(self.g2_by_table @ varies))

    def g2_limit(self, level: float) -> float:
        """The moment test's critical X², carried over to G² in their observed proportion.

        G² passes it exactly when the test rejects. It is G²'s own quantile only when the
        tables are full; on sparse tables G² and X² do not move in step.
        """
        test = self.moment_test
        proportion = test.g2 / test.statistic if min(test.g2, test.statistic) > _NIL else 1.0
        return self.g2 + proportion * (test.critical(level) - test.statistic)


def monte_carlo_pvalue(observed: float, surrogates: Array) -> float:
    """(1 + the surrogates that reach `observed`) / (1 + all of them). Ties count as reaching it.

    >>> monte_carlo_pvalue(2.0, np.array([1.0, 2.0, 3.0]))
    0.75
    """
    reach = surrogates >= observed - 1e-7 - 1e-12 * abs(observed)  # ties, but for rounding
    return (1 + int(reach.sum())) / (1 + len(surrogates))
