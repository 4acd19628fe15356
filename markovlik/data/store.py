"""The codes behind a `Data`, their counts, and the blocks that robust errors rest on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.data import counting
from markovlik.errors import DataError

FEW_STATES = 7
"""Up to here one pass counts triples by block, and every other table is a sum of that one."""
MOST_CLUSTERS, FEWEST_STRETCHES = 2_000, 5
NEARLY_ALL = 0.9, 0.95
"""The shares past which the longest record, or the longest two, are all that the data describe."""


def stretch_trust(pairs: int) -> float:
    """How far intervals follow a robust error from stretches, which is noisy in a short run."""
    return float(np.clip((pairs - 49) / 50, 0, 1))


@dataclass(frozen=True, eq=False)
class Tallies:
    """Tables of counts over k states, by width, shared by every relabelling of them."""

    k: int
    tables: dict[int, Array] = field(default_factory=dict, kw_only=True)

    @property
    def steps(self) -> Array:
        """The steps that each record spans, with those that are missing."""
        return np.zeros(0, np.int64)

    @property
    def clustered(self) -> bool:
        return False

    @property
    def n_blocks(self) -> int:
        """0 where there is no robust error."""
        return 0

    def require(self, width: int) -> None:
        if width not in self.tables:
            raise DataError(
                "A table of pairs holds no triples. Give the sequence itself, or pass triples= to "
                "mk.counts."
            )

    def counts(self, width: int) -> Array:
        return self.tables[width]

    def recoded(self, new: Array, k: int) -> "Tallies":
        """With state i as `new[i]`, of k states. The code k leaves a state out."""
        tables = {}
        for width, stored in self.tables.items():
            table = np.zeros((k + 1,) * width, np.int64)
            np.add.at(table, np.ix_(*[new] * width), stored)
            tables[width] = table[*[slice(k)] * width]
        return Tallies(k, tables=tables)


@dataclass(frozen=True, eq=False)
class Store(Tallies):
    """The codes of sequences, whose tables are counted when they are first asked for."""

    codes: Array
    starts: Array

    def require(self, width: int) -> None:
        """Windows of any width can be counted."""

    def recoded(self, new: Array, k: int) -> "Store":
        table = np.append(new, k).astype(counting.code_type(k))
        return Store(k, counting.translate(self.codes, table), self.starts)

    @property
    def steps(self) -> Array:
        return np.maximum(np.diff(self.starts.astype(np.int64), append=len(self.codes)) - 2, 0)

    @cached_property
    def dominant(self) -> Array:
        """The one or two records that hold nearly all the steps, if any do."""
        steps = self.steps
        longest = np.argsort(-steps)[:2] if len(steps) < 3 else np.argpartition(-steps, (0, 1))[:2]
        enough = steps[longest].cumsum() >= steps.sum() * np.array(NEARLY_ALL[: len(longest)])
        return longest[: enough.argmax() + 1 if enough.any() else 0]

    @property
    def clustered(self) -> bool:
        """Whether the blocks are whole records. Otherwise they are equal stretches."""
        return not len(self.dominant)

    @property
    def n_blocks(self) -> int:
        count = len(self.edges) - 1
        return count if self.clustered or count >= FEWEST_STRETCHES else 0

    @property
    def trust(self) -> float:
        return 1.0 if self.clustered else stretch_trust(int(self.counts(2).sum()))

    @cached_property
    def edges(self) -> Array:
        if not self.clustered:
            return counting.stretches(self.codes, self.k)
        blocks = min(len(self.starts), MOST_CLUSTERS)
        firsts = np.arange(blocks) * len(self.starts) // blocks
        return np.append(self.starts[firsts], len(self.codes))

    @cached_property
    def triples_by_block(self) -> Array:
        return counting.dense(self.codes, self.k, 3, self.edges)

    def few_by_block(self, width: int) -> Array:
        table = np.einsum(self.triples_by_block, range(4), range(width + 1))
        return table[(slice(None), *[slice(self.k)] * width)]

    def counts(self, width: int) -> Array:
        if width not in self.tables:
            if self.k <= FEW_STATES:
                table = self.few_by_block(width).sum(axis=0)
            else:
                table = counting.dense(self.codes, self.k, width, np.array([0, len(self.codes)]))
                table = table[0][(slice(self.k),) * width].copy()
            self.tables[width] = table
        return self.tables[width]

    def block_counts(self, width: int) -> sparse.csr_array:
        if self.k > FEW_STATES or width > 3:
            return counting.scattered(self.codes, self.k, width, self.edges)
        return sparse.csr_array(self.few_by_block(width).reshape(-1, self.k**width))
