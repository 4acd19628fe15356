"""Classes of records, each with its own transition matrix.

    L = Π_r Σ_c w_c Π_ab p_cab ^ N_rab,

given the first symbol of each run. With no switches, the forward recursion's product is diagonal,
and each record's table of pairs N_r is enough. Records with one table are worked out once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.data.store import MOST_CLUSTERS
from markovlik.engine.objective import Blocks
from markovlik.hidden.latent import Latent, Slopes, Windows
from markovlik.numerics.linalg import chunks


@dataclass(frozen=True, eq=False)
class Tables:
    """The distinct `rows` of counts, each after a 1 for its share, and `which` is each record's."""

    data: Data
    windows: Windows
    rows: sparse.csr_array
    which: Array

    @classmethod
    def of(cls, data: Data) -> "Tables":
        assert data.codes is not None
        windows, k, codes = Windows.of(data, 2), len(data.states), data.codes
        column = np.zeros((k + 1, k + 1), np.int32)  # 0 for a pair that holds a break
        column[np.divmod(windows.cells, k)] = 1 + np.arange(len(windows.cells))
        moves = column[codes[:-1], codes[1:]]
        bounds = np.append(data.starts, len(moves))
        shape = len(data.starts), 1 + len(windows.cells)
        table = sparse.csr_array((np.ones(len(moves), np.int32), moves, bounds), shape=shape)
        table.sum_duplicates()
        return cls.counted(data, windows, table[:, 1:])

    @classmethod
    def counted(cls, data: Data, windows: Windows, table: sparse.csr_array) -> "Tables":
        """From the counts of the windows, with a row for each record."""
        salt = np.random.default_rng(0).integers(2**63, size=table.shape[1], dtype=np.uint64)
        which, distinct = pd.factorize(table.astype(np.uint64) @ salt)
        one_of_each = np.empty(len(distinct), np.intp)
        one_of_each[which] = np.arange(len(which))
        ones = sparse.csr_array(np.ones((len(distinct), 1)))
        return cls(data, windows, sparse.hstack([ones, table[one_of_each]], format="csr"), which)

    @cached_property
    def repeats(self) -> Array:
        return np.bincount(self.which, minlength=self.rows.shape[0])

    @cached_property
    def columns(self) -> sparse.csc_array:
        return self.rows.T

    @cached_property
    def steps(self) -> Array:
        """The number in each distinct row."""
        return self.rows.sum(axis=1) - 1

    @cached_property
    def clusters(self) -> sparse.csr_array:
        """How often each row stands in each block of the robust errors."""
        n = len(self.which)
        block = np.arange(n) * min(n, MOST_CLUSTERS) // n
        return sparse.csr_array((np.ones(n), (block, self.which)))


class Classes(Latent):
    """A point's columns are the share, and the chance of each move that was seen."""

    noun, plural = "class", "classes"

    def __init__(self, tables: Tables, count: int) -> None:
        super().__init__(tables.windows, count, 0)
        self.tables, self.size = tables, 1 + tables.rows.nnz // 4

    def with_count(self, count: int) -> Self:
        return type(self)(self.tables, count)

    def part(self, size: int) -> Self:
        records = self.tables.which[:: -(-self.size // size)]
        used, which = np.unique(records, return_inverse=True)
        tables = replace(self.tables, rows=self.tables.rows[used], which=which)
        return type(self)(tables, self.count)

    def starts(self, tries: int, rng: np.random.Generator) -> Array:
        return self.perturbed(self.pooled(tries), np.geomspace(2, 50, tries), rng)

    def shares(self, counts: Array) -> Array:
        return counts[:, 0] / counts[:, 0].sum()

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        row = [("share",), *(("P", *move) for move in self.windows.labels)]
        return [(name, str(c + 1), *rest) for c in range(self.count) for name, *rest in row]

    def membership(self, points: Array) -> tuple[Array, Array]:
        """log L of each point, and the chances (points, classes, rows) given each row."""
        logs = self.tables.rows @ np.log(points).reshape(-1, points.shape[-1]).T
        logs = np.ascontiguousarray(logs.T).reshape(len(points), self.count, -1)
        top = logs.max(axis=1, keepdims=True)
        chances = np.exp(np.maximum(logs - top, -600))  # denormal numbers are slow
        total = chances.sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0] @ self.tables.repeats, chances / total

    def posterior(self, point: Array) -> Array:
        return self.membership(point[None])[1][0][:, self.tables.which]

    def ahead(self, point: Array, at: Array) -> Array:
        data = self.tables.data
        assert data.codes is not None
        tables = self.windows.spread(np.log(point[:, self.seen]))
        logs = tables[:, data.codes[at], data.codes[at + 1]]
        past, firsts = logs.cumsum(axis=1) - logs, at.searchsorted(data.starts)
        past -= past[:, firsts.repeat(np.diff(firsts, append=len(at)))]
        return softmax(np.log(point[:, :1]) + past, axis=0)

    def loglik(self, point: Array) -> float:
        return float(self.membership(point[None])[0][0])

    def expected(self, points: Array) -> tuple[Array, Array]:
        values, counts = np.empty(len(points)), np.empty(points.shape)
        for some in chunks(len(points), self.count * len(self.tables.repeats)):
            values[some], chances = self.membership(points[some])
            weights = (chances * self.tables.repeats).reshape(-1, chances.shape[-1])
            counts[some] = (self.tables.columns @ weights.T).T.reshape(-1, *self.law.shape)
        return values, counts

    def slopes(self, point: Array) -> Slopes:
        rows, repeats, clusters = self.tables.rows, self.tables.repeats, self.tables.clusters
        (value,), (chances,) = self.membership(point[None])
        ordered_pairs = rows.power(2) - rows
        own = [sparse.csr_array(rows * chance[:, None]) for chance in chances]
        within = [(part.T @ (rows * repeats[:, None])).toarray() for part in own]
        for square, chance in zip(within, chances, strict=True):
            np.fill_diagonal(square, (chance * repeats) @ ordered_pairs)
        counts, cells = sparse.hstack(own, format="csr"), point.ravel()
        bend = block_diag(*within) - (counts.T @ (counts * repeats[:, None])).toarray()
        along = self.jacobian / cells[:, None]
        blocks = Blocks((clusters @ counts) @ along, clusters @ self.tables.steps)
        gradient = (repeats @ counts / cells).reshape(point.shape)
        return Slopes(value, gradient, along.T @ bend @ along, blocks)
