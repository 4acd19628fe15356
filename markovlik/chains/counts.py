"""A stack of samples, as the counts that methods read."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.chains.runs import Runs
from markovlik.common import Array
from markovlik.composite.by_lag import PAIRS, Pattern
from markovlik.composite.pieces import Method
from markovlik.data import Data, Sequences, counting, sequences_of
from markovlik.engine.objective import Blocks
from markovlik.limits import MAX_TRIPLE_STATES


class Tally(NamedTuple):
    """The `words` of one pattern, as numbers in base k, and their counts, (samples, words).

    The sums of `blocks` count the same words, if they are known.
    """

    words: Array
    table: Array
    blocks: Blocks | None = None

    @classmethod
    def of_table(cls, table: Array) -> "Tally":
        """From a count for every possible word."""
        table = table.reshape(len(table), -1)
        words = np.flatnonzero(table.any(axis=0))
        return cls(words, table[:, words])

    @classmethod
    def of_windows(cls, table: Array, pattern: Pattern) -> "Tally":
        """From a stack of tables of whole windows."""
        others = tuple(1 + site for site in range(pattern.width) if site not in pattern.sites)
        return cls.of_table(table.sum(axis=others))


@dataclass(frozen=True, eq=False)
class Counts:
    """`pairs` is (samples, k, k). Give chances as counts of a million.

    Only errors need the `runs`. A method that counts more than the pairs needs its `tallies`.
    """

    pairs: Array
    runs: Runs | None = None
    tallies: dict[Pattern, Tally] = field(default_factory=dict)

    @classmethod
    def of_tables(cls, pairs: Array, runs: Runs | None = None) -> "Counts":
        return cls(pairs, runs)

    def tally(self, pattern: Pattern) -> Tally:
        if pattern == PAIRS and PAIRS not in self.tallies:
            return Tally.of_table(self.pairs)
        return self.tallies[pattern]

    def blocks(self, pattern: Pattern) -> Blocks | None:
        """Only robust errors need them."""
        return self.tally(pattern).blocks


@dataclass(frozen=True, eq=False, kw_only=True)
class DataCounts(Counts):
    """One data set, which is counted as it is asked."""

    data: Data

    @classmethod
    def of(cls, data: Data, method: Method) -> "DataCounts":
        shortest = min(2, *(piece.width for piece, _ in method.terms))
        return cls(data.counts(2)[None], Runs.of(data, shortest), data=data)

    def tally(self, pattern: Pattern) -> Tally:
        if pattern in self.tallies:
            return self.tallies[pattern]
        if pattern.width <= (3 if len(self.data.states) <= MAX_TRIPLE_STATES else 2):
            return Tally.of_windows(self.data.counts(pattern.width)[None], pattern)
        return self.tallies.setdefault(pattern, _by_block(sequences_of(self.data), pattern))

    def blocks(self, pattern: Pattern) -> Blocks | None:
        if pattern in self.tallies:
            return self.tallies[pattern].blocks
        return blocks_of(self.data, pattern)


def blocks_of(data: Data, pattern: Pattern = PAIRS) -> Blocks | None:
    """The counts of the words that occur. None for a table, and for data that are too short."""
    return _by_block(sequences_of(data), pattern).blocks if data.store.n_blocks else None


def _by_block(data: Sequences, pattern: Pattern) -> Tally:
    if len(pattern.sites) == pattern.width:
        table = data.block_counts(pattern.width)
    else:
        k, edges = len(data.states), data.store.edges
        table = counting.spaced(data.codes, k, pattern.sites, pattern.width, edges)
    words, columns = np.unique(table.indices, return_inverse=True)
    table = sparse.csr_array((table.data, columns, table.indptr), (table.shape[0], len(words)))
    sizes = table.sum(axis=1) if data.clustered else np.ones(table.shape[0])
    blocks = Blocks(table, sizes, data.store.trust) if data.store.n_blocks else None
    return Tally(words, table.sum(axis=0)[None], blocks)
