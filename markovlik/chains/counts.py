"""A stack of samples, as the counts that a method reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from markovlik.chains.runs import Runs
from markovlik.common import Array
from markovlik.data import Data
from markovlik.engine.objective import Blocks


@dataclass(frozen=True, eq=False)
class Counts:
    """`pairs` is (samples, k, k). `table` counts the `windows`, which are numbers in base k.

    Only errors need the `runs`. Only robust ones need the `blocks`, whose sums count those windows.
    """

    pairs: Array
    windows: Array
    table: Array
    runs: Runs | None = None
    blocks: Callable[[], Blocks | None] = lambda: None

    @classmethod
    def of_tables(
        cls, pairs: Array, words: Array | None = None, runs: Runs | None = None
    ) -> "Counts":
        """From whole tables, of longer `words` too for PL. Give chances as counts of a million."""
        table = (pairs if words is None else words).reshape(len(pairs), -1)
        return cls(pairs, np.arange(table.shape[1]), table, runs)

    @classmethod
    def of_data(cls, data: Data, width: int) -> "Counts":
        blocks = partial(blocks_of, data, width)
        if width <= 3:
            table = data.counts(width).ravel()
            windows = np.flatnonzero(table)
            table = table[windows]
        else:
            windows, table = _seen(data.block_counts(width))
            table = table.sum(axis=0)
        return cls(data.counts(2)[None], windows, table[None], Runs.of(data), blocks)


def blocks_of(data: Data, width: int) -> Blocks | None:
    """The counts of the windows that occur. None for a table, and for data that are too short."""
    if not data.store.n_blocks:
        return None
    table = _seen(data.block_counts(width))[1]
    sizes = table.sum(axis=1) if data.clustered else np.ones(table.shape[0])
    return Blocks(table, sizes, data.store.trust)


def _seen(table: sparse.csr_array) -> tuple[Array, sparse.csr_array]:
    windows, columns = np.unique(table.indices, return_inverse=True)
    shape = table.shape[0], len(windows)
    return windows, sparse.csr_array((table.data, columns, table.indptr), shape=shape)
