"""The rows of a fitted chain of any order: p̂(a | v) = n(va)/n(v), with standard errors.

The symbols that follow a context are multinomial. The robust variance sums the squares of
n(va) − p̂ n(v) over the blocks of the data, so it allows for a longer memory and for records that
differ. An interval is Wilson's, for as many trials as the wider of the two margins is worth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, xlogy

from markovlik.common import Array, tail
from markovlik.data import Data
from markovlik.data.counting import distinct, rank
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Simplexes
from markovlik.engine.sandwich import FEWEST_BLOCKS, jackknife, widen
from markovlik.engine.wilson import wilson_at
from markovlik.errors import DataError
from markovlik.io import as_data
from markovlik.order.tree import Tree
from markovlik.summary import Result, Section


def in_sequence(data: object) -> Data:
    """Data that can have an order."""
    data = as_data(data)
    if data.sites:
        raise DataError(
            "These data are the pairs of symbols at the sites of an alignment, which have no "
            "order. To see how far back one record remembers, read that record along its length."
        )
    return data


def steps_by_part(tree: Tree, codes: Array, edges: Array, width: int) -> tuple[Array, ...]:
    """The part, the law, the next symbol and the count of the steps between successive edges.

    Read backward, a word that is cut at a break is a symbol with the history that it has. A `width`
    of 1 takes the first symbols of runs too.
    """
    k, offsets = tree.k, np.maximum(len(codes) - min(width - 1, 1) - edges[:0:-1], 0)
    keys, counts = distinct(codes[::-1].copy(), k, width, (offsets, np.arange(len(offsets))[::-1]))

    def digit(j: int) -> Array:
        return (keys // (k + 1) ** (width - 1 - j) % (k + 1)).astype(np.intp)

    is_step = digit(min(width - 1, 1)) < k
    keys, counts = keys[is_step], counts[is_step]
    law = tree.read(map(digit, range(1, width)), len(keys))
    return (keys // (k + 1) ** width).astype(np.intp), law, digit(0), counts


class Errors:
    """The uncertainty of a tree's probabilities.

    `table` has the (blocks, cells) counts, and is None where there is no robust error.
    """

    def __init__(self, tree: Tree, data: Data) -> None:
        self.tree, self.table = tree, None
        if data.codes is None or not data.store.n_blocks:
            return
        part, law, following, n = steps_by_part(tree, data.codes, data.store.edges, tree.depth + 1)
        blocks, block = rank(part)
        if len(blocks) >= FEWEST_BLOCKS:
            self.sizes, self.trust = np.bincount(block, n), data.store.trust
            self.factors, self.df = jackknife(self.sizes)
            n = n * (law < len(tree.owner))  # a pooled law is not fitted to these steps alone
            cells = block, tree.cell(law, following)
            self.table = sparse.csr_array((n * 1.0, cells), (len(blocks), len(tree.p)))

    @cached_property
    def model_based(self) -> Array:
        """By cell."""
        return np.sqrt(self.tree.p * (1 - self.tree.p) / self.tree.totals[self.tree.law])

    @cached_property
    def robust(self) -> Array:
        tree = self.tree
        if self.table is None:
            return np.full(len(tree.p), np.nan)
        cells, laws = self.table.tocoo(), len(tree.totals)
        rows, row = rank(cells.row.astype(np.int64) * laws + tree.law[cells.col])
        left = np.bincount(row, cells.data)
        own = cells.data * (cells.data - 2 * tree.p[cells.col] * left[row])
        squares = np.bincount(cells.col, own * self.factors[cells.row], len(tree.p))
        shared = np.bincount(rows % laws, left**2 * self.factors[rows // laws], laws)
        return (
            np.sqrt(np.maximum(squares + tree.p**2 * shared[tree.law], 0)) / tree.totals[tree.law]
        )

    def along(self, slopes: Array) -> tuple[Array, Array]:
        """Both errors of quantities with these (cells, quantities) derivatives."""
        tree = self.tree
        parts = tree.p, np.arange(len(tree.p)), tree.counts.indptr
        means = sparse.csr_array(parts, (len(tree.totals), len(tree.p))) @ slopes
        effects = (slopes - means[tree.law]) / tree.totals[tree.law, None]
        robust = np.nan if self.table is None else self.factors @ (self.table @ effects) ** 2
        return np.sqrt(tree.counts.data @ effects**2), np.sqrt(robust)

    def limits(self, p: Array, error: Array, robust: Array, trials: Array, level: float) -> Array:
        if self.table is not None:
            z = -ndtri(tail(level))
            error = widen(z * error, robust, self.df, self.trust, level) / z
        return wilson_at(p, error, trials, level)

    def of_cells(self, law: Array, cell: Array, level: float) -> Array:
        """The limits of some cells, of which -1 is a step that was never seen."""
        parts = self.tree.p, self.model_based, self.robust
        p, error, robust = (np.append(x, 0)[cell] for x in parts)
        return self.limits(p, error, robust, self.tree.totals[law], level)


class Rows(Single):
    """The likelihood of the rows, for profiles and tests. θ lacks one cell of each row.

    `row` is the row of each entry of θ. `free` and `last` are the cells of those entries, and of
    each row's remaining one; -1 is a cell with a count of 0.
    """

    def __init__(self, errors: Errors, row: Array, free: Array, last: Array) -> None:
        rows, self.row = rank(row)
        self.errors, self.cells_used = errors, (free, last[rows])
        self.counts = [np.append(errors.tree.counts.data, 0)[x] for x in self.cells_used]
        self.region = Simplexes((np.bincount(self.row) + 1).tolist())
        self.terms = float(errors.tree.totals[rows].sum())

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        (p, q), (n, m) = self._chances(theta), self.counts
        same = self.row[:, None] == self.row
        hessian = -np.diag(n / p**2) - same * (m / q**2)[self.row]
        return xlogy(n, p).sum() + xlogy(m, q).sum(), n / p - (m / q)[self.row], hessian

    def scores(self, theta: Array) -> Blocks | None:
        if (table := self.errors.table) is None:
            return None
        free, last = (
            table[:, cells].toarray() * (cells >= 0) / p
            for cells, p in zip(self.cells_used, self._chances(theta), strict=True)
        )
        return Blocks(free - last[:, self.row], self.errors.sizes, self.errors.trust)

    def _chances(self, theta: Array) -> tuple[Array, Array]:
        return np.maximum(theta, 1e-100), np.maximum(1 - np.bincount(self.row, theta), 1e-100)


@dataclass(frozen=True, eq=False, repr=False)
class ContextTable(Result):
    """`table` has a row for each context and next symbol, commonest context first."""

    order: int
    table: pd.DataFrame
    confidence_level: float
    notes: list[str]

    def search(self, text: str) -> pd.DataFrame:
        """The rows whose context contains `text`, taken literally and in either case."""
        return self.table[self.table["context"].str.contains(text, case=False, regex=False)]

    def sections(self) -> list[Section]:
        text = (
            f"Contexts read oldest symbol first. The {100 * self.confidence_level:g}% intervals "
            "hold one at a time."
        )
        return [Section(f"Fitted chain of order {self.order}", text, self.table, self.notes)]
