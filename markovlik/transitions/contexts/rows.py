"""The rows of a fitted chain of any order: p̂(a | v) = n(va)/n(v).

The symbols that follow a context are multinomial, so the errors are those of engine/shares.py.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.data.counting import distinct, rank
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Simplexes
from markovlik.engine.shares import Shares
from markovlik.errors import DataError
from markovlik.io import as_data
from markovlik.summary import Result, Section
from markovlik.transitions.contexts.tree import Tree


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

    Read backward, a word that is cut at a break is a symbol with the history that it has.
    """
    k, offsets = tree.k, np.maximum(len(codes) - 1 - edges[:0:-1], 0)
    keys, counts = distinct(codes[::-1].copy(), k, width, (offsets, np.arange(len(offsets))[::-1]))

    def digit(j: int) -> Array:
        return (keys // (k + 1) ** (width - 1 - j) % (k + 1)).astype(np.intp)

    is_step = digit(1) < k
    keys, counts = keys[is_step], counts[is_step]
    law = tree.read(map(digit, range(1, width)), len(keys))
    return (keys // (k + 1) ** width).astype(np.intp), law, digit(0), counts


def cells_by_block(tree: Tree, data: Data) -> Blocks | None:
    """The counts of the tree's cells in the blocks of the data."""
    if not isinstance(data, Sequences) or not data.store.n_blocks:
        return None
    part, law, following, n = steps_by_part(
        tree, data.codes, data.store.edges, max(tree.depth, 1) + 1
    )
    parts, block = rank(part)
    fitted = 1.0 * n * (law < len(tree.owner))  # a pooled law is not fitted to these steps alone
    cells = block, tree.cell(law, following)
    table = sparse.csr_array((fitted, cells), (len(parts), len(tree.p)))
    return Blocks(table, np.bincount(block, n), data.store.trust)


class Rows(Single):
    """The likelihood of the rows, for profiles and tests. θ lacks one cell of each row.

    `row` is the row of each entry of θ. `free` and `last` are the cells of those entries, and of
    each row's remaining one; -1 is a cell with a count of 0.
    """

    def __init__(self, shares: Shares, row: Array, free: Array, last: Array) -> None:
        rows, self.row = rank(row)
        self.shares, self.cells_used = shares, (free, last[rows])
        self.counts = [np.append(shares.counts.data, 0)[x] for x in self.cells_used]
        self.region = Simplexes((np.bincount(self.row) + 1).tolist())
        self.terms = float(shares.totals[rows].sum())

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        (p, q), (n, m) = self._chances(theta), self.counts
        same = self.row[:, None] == self.row
        hessian = -np.diag(n / p**2) - same * (m / q**2)[self.row]
        return xlogy(n, p).sum() + xlogy(m, q).sum(), n / p - (m / q)[self.row], hessian

    def scores(self, theta: Array) -> Blocks | None:
        if (blocks := self.shares.blocks) is None:
            return None
        free, last = (
            blocks.sums[:, cells].toarray() * (cells >= 0) / p
            for cells, p in zip(self.cells_used, self._chances(theta), strict=True)
        )
        return blocks._replace(sums=free - last[:, self.row])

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

    def gist(self) -> str:
        return f"order {self.order}, {len(self.table):,} moves"

    def sections(self) -> list[Section]:
        text = (
            f"Contexts read oldest symbol first. The {100 * self.confidence_level:g}% intervals "
            "hold one at a time."
        )
        return [Section(f"Fitted chain of order {self.order}", text, self.table, self.notes)]
