"""Independence of rows and columns in each of a stack of sparse two-way tables.

A table with total t, row sums R and column sums C has expected counts E = R C / t. Summed over
the cells of all tables,

    G² = 2 Σ n log(n/E),    X² = Σ (n − E)²/E,    CR = (9/5) Σ n ((n/E)^(2/3) − 1).

Their χ² laws fail when the tables are sparse. The *moment test* does not: it refers X² to the
gamma law with X²'s exact mean and variance given the margins (Haldane and Dawson). For a table
with r rows and c columns that are not empty,

    mean = (r−1)(c−1) t/(t−1),    variance = 2t (ν−σ)(μ−τ)/(t−3) + t² στ/(t−1),

where ν = (r−1)(t−r)/(t−1), σ = (t Σ 1/R − r²)/(t−2), and μ and τ are the same for columns.

Only the cells that occur are stored.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from markovlik.common import Array, Progress, silent
from markovlik.data.counting import rank
from markovlik.data.words import Words

_NO_VARIANCE = 1e-9  # rounding error in a variance that is exactly 0
_NIL = 1e-6  # a statistic that is 0 but for rounding
_CELLS_AT_ONCE = 2**20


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


@dataclass(frozen=True, eq=False)
class _Margin:
    """The rows, or the columns, that are not empty, in the order of their tables."""

    of_cell: Array
    table: Array
    sums: Array

    @classmethod
    def of(cls, table: Array, index: Array, count: Array) -> "_Margin":
        size = int(index.max(initial=0)) + 1
        lines, of_cell = rank(table * size + index)
        return cls(of_cell, lines // size, np.bincount(of_cell, count))

    @cached_property
    def size(self) -> Array:
        return np.bincount(self.table)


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
        self.labels, self.table = rank(table)
        self.count = count.astype(float)
        self.rows = _Margin.of(self.table, row, self.count)
        self.columns = _Margin.of(self.table, column, self.count)
        self.totals = np.bincount(self.rows.table, self.rows.sums)
        shares = self.rows.sums / self.totals[self.rows.table]
        expected = shares[self.rows.of_cell] * self.columns.sums[self.columns.of_cell]
        self.ratio = self.count / expected

    @classmethod
    def from_dense(cls, counts: object) -> "Tables":
        """The stack held by an array of shape (tables, rows, columns)."""
        counts = np.asarray(counts)
        table, row, column = np.nonzero(counts)
        return cls(table, row, column, counts[table, row, column])

    @classmethod
    def from_words(cls, words: Words) -> "Tables":
        """Oldest against newest symbol: a table for each label and each context between them."""
        words, middle = words.complete(), words.base ** (words.width - 2)
        history = words.keys // words.base
        head = history // middle
        label = head // words.base
        oldest, newest = head - label * words.base, words.keys - history * words.base
        table = history + (label - head) * middle
        return cls(table, oldest.astype(np.intp), newest.astype(np.intp), words.counts)

    @property
    def n(self) -> int:
        return int(self.totals.sum())

    @cached_property
    def g2_by_table(self) -> Array:
        return np.maximum(2 * np.bincount(self.table, self.count * np.log(self.ratio)), 0)

    @cached_property
    def x2_by_table(self) -> Array:
        return np.maximum(np.bincount(self.table, self.count * (self.ratio - 1)), 0)

    @property
    def g2(self) -> float:
        return float(self.g2_by_table.sum())

    @property
    def x2(self) -> float:
        return float(self.x2_by_table.sum())

    @property
    def cressie_read(self) -> float:
        return max(1.8 * float(self.count @ (self.ratio ** (2 / 3) - 1)), 0.0)

    @property
    def df(self) -> int:
        """Σ (r−1)(c−1), counting the rows and columns that are not empty."""
        return int((self.rows.size - 1) @ (self.columns.size - 1))

    @property
    def df_cells(self) -> int:
        """Cells − rows − columns + tables, counting those that are not empty. May be negative."""
        return len(self.count) - len(self.rows.sums) - len(self.columns.sums) + len(self.totals)

    @cached_property
    def _free(self) -> Array:
        """The tables in which no margin alone fixes X² and G²."""
        r, c, t = self.rows.size, self.columns.size, self.totals
        return np.flatnonzero((r > 1) & (c > 1) & (r < t) & (c < t))

    @cached_property
    def moments(self) -> Array:
        """Rows of X², its mean and its variance by table; all 0 where X² cannot vary."""
        free = self._free
        t = self.totals[free]

        def terms(margin: _Margin) -> tuple[Array, Array, Array]:
            r = margin.size[free]
            sigma = (t * np.bincount(margin.table, 1 / margin.sums)[free] - r**2) / (t - 2)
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

    @property
    def permutation_cells(self) -> int:
        """The cells that `permuted_g2` draws for one surrogate, which measures its work."""
        return int(self.rows.size[self._free] @ self.columns.size[self._free])

    def permuted_g2(
        self, surrogates: int, rng: np.random.Generator, progress: Progress = silent
    ) -> Array:
        """G² of `surrogates` stacks, each table drawn afresh with its margins fixed."""
        from scipy.stats import random_table

        def entropy_terms(n: Array) -> Array:
            return special.xlogy(n, n)

        observed = np.bincount(self.table, entropy_terms(self.count))
        rows, columns = (
            np.split(margin.sums.astype(np.int64), np.cumsum(margin.size))
            for margin in (self.rows, self.columns)
        )
        change, done, work = np.zeros(surrogates), 0, self.permutation_cells * surrogates
        for z in self._free:
            cells = len(rows[z]) * len(columns[z])
            step = max(_CELLS_AT_ONCE // cells, 1)
            for start in range(0, surrogates, step):
                part = change[start : start + step]
                drawn = random_table.rvs(rows[z], columns[z], size=len(part), random_state=rng)
                part += entropy_terms(drawn).sum(axis=(1, 2)) - observed[z]
                done += cells * len(part)
                progress(done / work)
        return self.g2 + 2 * change


def monte_carlo_pvalue(observed: float, surrogates: Array) -> float:
    """(1 + the surrogates that reach `observed`) / (1 + all of them). Ties count as reaching it.

    >>> monte_carlo_pvalue(2.0, np.array([1.0, 2.0, 3.0]))
    0.75
    """
    reach = surrogates >= observed - 1e-7 - 1e-12 * abs(observed)  # ties, but for rounding
    return (1 + int(reach.sum())) / (1 + len(surrogates))
