"""The closed form for multinomial laws: each cell's share p̂ = n/N of its law, with both errors.

The model-based variance is p̂ (1 − p̂)/N. The robust one sums the squares of n − p̂ N over the blocks
of the data, so it allows for any dependence within a block.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.data.counting import rank
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import jackknife, usable, wider_error
from markovlik.engine.wilson import wilson_at


class Shares:
    """`counts` is (laws, outcomes), and its stored entries are the cells.

    `by_block` gives the (blocks, cells) counts as sparse `sums`. Only robust errors call it.

    >>> shares = Shares(sparse.csr_array([[8, 2], [0, 5]]), lambda: None)
    >>> shares.p.tolist(), shares.errors(robust=False).round(3).tolist()
    ([0.8, 0.2, 1.0], [0.126, 0.126, 0.0])
    """

    def __init__(self, counts: sparse.csr_array, by_block: Callable[[], Blocks | None]) -> None:
        self.counts, self._by_block, self.totals = counts, by_block, counts.sum(axis=1)
        self.law = np.repeat(np.arange(len(self.totals)), np.diff(counts.indptr))
        self.p = counts.data / self.totals[self.law]

    @cached_property
    def blocks(self) -> Blocks | None:
        return usable(self._by_block())

    def errors(self, *, robust: bool) -> Array:
        """By cell."""
        return self._robust if robust else np.sqrt(self.p * (1 - self.p) / self.totals[self.law])

    def along(self, slopes: Array) -> tuple[Array, Array]:
        """Both errors of quantities with these (cells, quantities) derivatives."""
        parts = self.p, np.arange(len(self.p)), self.counts.indptr
        means = sparse.csr_array(parts, (len(self.totals), len(self.p))) @ slopes
        effects = (slopes - means[self.law]) / self.totals[self.law, None]  # of one more count
        robust = np.full(slopes.shape[1], np.nan)
        if self.blocks is not None:
            robust = jackknife(self.blocks.sizes)[0] @ (self.blocks.sums @ effects) ** 2
        return np.sqrt(self.counts.data @ effects**2), np.sqrt(robust)

    def limits(self, p: Array, errors: tuple[Array, Array], trials: Array, level: float) -> Array:
        """Wilson's, for as many trials as the wider of the two margins is worth."""
        return wilson_at(p, wider_error(*errors, self.blocks, level), trials, level)

    @cached_property
    def _robust(self) -> Array:
        if self.blocks is None:
            return np.full(len(self.p), np.nan)
        cells, laws = sparse.coo_array(self.blocks.sums), len(self.totals)
        factors = jackknife(self.blocks.sizes)[0]
        # (n − p̂ N)² = n (n − 2 p̂ N) + p̂² N², and the first part is 0 where n is.
        rows, row = rank(cells.row.astype(np.int64) * laws + self.law[cells.col])
        left = np.bincount(row, cells.data)
        own = cells.data * (cells.data - 2 * self.p[cells.col] * left[row])
        squares = np.bincount(cells.col, own * factors[cells.row], len(self.p))
        shared = np.bincount(rows % laws, left**2 * factors[rows // laws], laws)
        variance = np.maximum(squares + self.p**2 * shared[self.law], 0)
        return np.sqrt(variance) / self.totals[self.law]
