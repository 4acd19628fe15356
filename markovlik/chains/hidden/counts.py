"""A stack of samples, as the counts of words that a composite likelihood reads.

A piece is a joint law, less that of its given sites, at each place where it fits. So the objective
is Σ N log p over the words of a few joint laws, where N is a weighted count that may be negative.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.composite.pieces import Method, Sites
from markovlik.data import Data, Sequences, counting
from markovlik.engine.objective import Blocks


@dataclass(frozen=True, eq=False)
class Layout:
    """What the samples of a stack share.

    Attributes
    ----------
    lengths, runs : the lengths in symbols that unbroken runs have, and how many have each.
    edges : where each block of the robust errors begins, and where the last one ends.
    blocks : their sizes and trust, with no sums; None where there are no robust errors.
    """

    lengths: Array
    runs: Array
    edges: Array
    blocks: Blocks | None

    @classmethod
    def of(cls, data: Data, width: int = 2) -> "Layout":
        """A table is read as one long run, with as many windows of this width."""
        if not isinstance(data, Sequences):
            length = data.n_windows(width) + width - 1
            return cls(np.array([length]), np.ones(1), np.arange(2), None)
        store, blocks = data.store, None
        if store.n_blocks:
            sizes = np.ones(store.n_blocks)
            if data.clustered:
                sizes = store.block_counts(2).sum(axis=1)
            blocks = Blocks(None, sizes, store.trust)
        return cls(*np.unique(data.runs[1], return_counts=True), store.edges, blocks)

    @property
    def steps(self) -> float:
        return float((self.lengths - 1) @ self.runs)


@dataclass(frozen=True, eq=False)
class WordCounts:
    """`windows(width)` counts windows as `Data.block_counts` does, with each sample's rows in turn.

    The columns of `by_block` and `total` are the words of each of the `joints` in turn. The
    weights are divided by the largest.
    """

    method: Method
    k: int
    layout: Layout
    windows: Callable[[int], sparse.csr_array]

    @classmethod
    def of_data(cls, data: Data, method: Method) -> "WordCounts":
        return cls(method, len(data.states), Layout.of(data, method.width), data.block_counts)

    @cached_property
    def joints(self) -> dict[Sites, slice]:
        """The columns of each joint law."""
        parts = (x for piece, _ in self.method.terms for x in (piece.sites, piece.given) if x)
        distinct = list(dict.fromkeys(map(_from_zero, parts)))
        ends = np.cumsum([self.k ** len(sites) for sites in distinct]).tolist()
        return {
            x: slice(end - self.k ** len(x), end) for x, end in zip(distinct, ends, strict=True)
        }

    @cached_property
    def by_block(self) -> sparse.csr_array:
        widths = {piece.width for piece, _ in self.method.terms}
        first, *others = (self._pieces_of(width) for width in sorted(widths))
        return sum(others, first)

    @cached_property
    def total(self) -> Array:
        """Of shape (samples, columns)."""
        blocks = len(self.layout.edges) - 1
        rows = np.arange(self.by_block.shape[0])
        summing = sparse.csr_array((np.ones(len(rows)), (rows // blocks, rows)))
        return (summing @ self.by_block).toarray()

    def block_sums(self, samples: Array, scores: Array) -> Array:
        """From some samples' scores (samples, d, columns) to their sums (samples, blocks, d)."""
        blocks = len(self.layout.edges) - 1
        table = self.by_block[(samples[:, None] * blocks + np.arange(blocks)).ravel()].tocoo()
        own_columns = table.row // blocks * table.shape[1] + table.col
        shape = table.shape[0], len(samples) * table.shape[1]
        apart = sparse.csr_array((table.data, (table.row, own_columns)), shape=shape)
        return (apart @ scores.mT.reshape(shape[1], -1)).reshape(len(samples), blocks, -1)

    def _pieces_of(self, width: int) -> sparse.csr_array:
        table = self.windows(width)
        seen, place = counting.rank(table.indices)
        symbols = np.array(np.unravel_index(seen, (self.k,) * width))
        columns, weights = [], []
        for piece, weight in self.method.terms:
            for sites, sign in ((piece.sites, 1), (piece.given, -1)):
                if sites and piece.width == width:
                    words = self.k ** np.arange(len(sites)) @ symbols[list(sites)]
                    columns.append(self.joints[_from_zero(sites)].start + words)
                    weights.append(sign * weight / self.method.scale)
        rows = np.tile(np.arange(len(seen)), len(weights))
        shape = len(seen), max(part.stop for part in self.joints.values())
        spread = sparse.csr_array(
            (np.repeat(weights, len(seen)), (rows, np.hstack(columns))), shape
        )
        compact = sparse.csr_array((table.data, place, table.indptr), (table.shape[0], len(seen)))
        return compact @ spread


def _from_zero(sites: Sites) -> Sites:
    return tuple(site - sites[0] for site in sites)
