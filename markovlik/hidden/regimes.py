"""Regimes that switch along a sequence, each with its own law of symbols or its own chain.

The matrix of a step is the switches times each regime's chance of the symbol, given the one before
if the order is 1. A regime runs on through a gap, where nothing is seen; at order 1 nothing is seen
at the first symbol of a run either. Each record begins afresh, from the law of the first regime.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.data import counting
from markovlik.data.dataset import Data
from markovlik.engine.objective import Blocks
from markovlik.hidden.classes import Classes, Tables
from markovlik.hidden.latent import Latent, Slopes, Windows
from markovlik.hidden.search import race
from markovlik.numerics.forward import STRETCH, Forward
from markovlik.numerics.linalg import chunks, symmetric

WORKING_NUMBERS = 1 << 24
"""In the derivatives of one stretch."""
PIECE = 1 << 10
"""A part of the data is made of pieces this long."""
COARSE_STRETCHES, COARSE_TRIES = 256, 4


@dataclass(frozen=True, eq=False)
class Steps:
    """The kind of the step at each position of the data's codes.

    With m windows, the kind is the window's number, or m where nothing is seen. A record's first
    step has m + 1 added, and the break that ends it is the last kind, which changes nothing.
    """

    data: Data
    windows: Windows
    kinds: Array
    blocks: Array
    stretch: int

    @classmethod
    def of(cls, data: Data, windows: Windows, regimes: int) -> "Steps":
        assert data.codes is not None
        codes, k, m = data.codes, len(data.states), len(windows.cells)
        number = np.full((k + 1,) * windows.width, m, np.min_scalar_type(2 * m + 2))
        number[np.unravel_index(windows.cells, (k,) * windows.width)] = np.arange(m)
        kinds = number[(np.roll(codes, 1), codes)[-windows.width :]]
        kinds[data.starts] += m + 1
        kinds[data.starts - 1] = 2 * m + 2
        stretch = min(STRETCH, WORKING_NUMBERS // (regimes**2 * free_in(windows, regimes) + 1))
        return cls(data, windows, kinds, np.unique(data.store.edges[:-1]), stretch)

    @property
    def n_kinds(self) -> int:
        return 2 * len(self.windows.cells) + 3

    @cached_property
    def forward(self) -> Forward:
        return Forward(self.kinds, self.n_kinds, self.blocks, stretch=self.stretch)

    def counts(self, blocks: Array) -> Array:
        """Of each window, in the blocks that begin at these positions."""
        edges, m = np.append(blocks, len(self.kinds)), len(self.windows.cells)
        table = counting.dense(self.kinds, self.n_kinds - 1, 1, edges)
        return table[:, :m] + table[:, m + 1 : 2 * m + 1]

    @cached_property
    def sizes(self) -> Array:
        return self.counts(self.blocks).sum(axis=1)


def free_in(windows: Windows, regimes: int) -> int:
    """The number of parameters."""
    return regimes**2 - 1 + regimes * windows.free


class Regimes(Latent):
    """A point's columns are the first regime's law, the switches, and the chances of windows."""

    noun, plural = "regime", "regimes"

    def __init__(self, steps: Steps, count: int) -> None:
        super().__init__(steps.windows, count, count)
        self.steps, self.size = steps, len(steps.kinds)
        # Each entry of each kind's matrix is the product of two cells, or of a 1 or a 0 after them.
        cell = np.arange(self.law.size).reshape(self.law.shape)
        one, m = self.law.size, len(self.windows.cells)
        first, switch = np.tile(cell[:, 0], (count, 1)), cell[:, 1 : 1 + count]
        self._move = np.stack([switch, first, one + 1 - np.eye(count, dtype=int)], axis=-1)
        self._move = self._move.repeat([m + 1, m + 1, 1], axis=-1)
        emit = np.column_stack([cell[:, self.seen], np.full(count, one)])
        self._emit = np.broadcast_to(np.hstack([emit, emit, emit[:, -1:]]), self._move.shape)

    def with_count(self, count: int) -> Self:
        return type(self)(self.steps, count)

    def part(self, size: int) -> Self:
        begins = np.linspace(0, self.size - PIECE, size // PIECE).astype(np.intp)
        kinds = self.steps.kinds[begins[:, None] + np.arange(PIECE)].ravel()
        return type(self)(replace(self.steps, kinds=kinds, blocks=begins[:1]), self.count)

    def starts(self, tries: int, rng: np.random.Generator) -> Array:
        """From regimes that take turns to those that last, and from far apart to much alike."""
        odds = np.geomspace(0.03, np.clip(self.size / 10, 10, 1000), tries)
        weights = 2 + odds ** rng.random(tries)
        return self._staying(self.perturbed(self.pooled(tries), weights, rng), odds, rng)

    def coarse_starts(self, rng: np.random.Generator) -> Array:
        """The best classes of long stretches."""
        if self.size < COARSE_STRETCHES * 16:
            return super().coarse_starts(rng)
        counts = self.steps.counts(np.arange(COARSE_STRETCHES) * self.size // COARSE_STRETCHES)
        tables = Tables.counted(self.steps.data, self.windows, sparse.csr_array(counts))
        classes = Classes(tables, self.count)
        length = np.full(COARSE_TRIES, self.size / COARSE_STRETCHES)
        found = race(classes, classes.perturbed(classes.pooled(COARSE_TRIES), length, rng))
        point = self.pooled(1)
        point[..., self.seen] = classes.normalised(found.counts[found.best] + 0.5)[:, 1:]
        return self._staying(point, 4 * length[:1], rng)

    def _staying(self, points: Array, odds: Array, rng: np.random.Generator) -> Array:
        """The points with these odds of staying, and random switches, which often make a cycle."""
        switches = 0.01 + rng.dirichlet([0.3] * (self.count - 1), (len(points), self.count))
        stay = np.eye(self.count, dtype=bool)
        points[..., 1 : 1 + self.count][:, ~stay] = switches.reshape(len(points), -1)
        points[..., 1 : 1 + self.count][:, stay] = odds[:, None]
        return self.normalised(points)

    def relabelled(self, point: Array, states: Array) -> Array:
        count = len(point)
        return point[states][:, np.r_[0, 1 + states, 1 + count : point.shape[1]]]

    def shares(self, counts: Array) -> Array:
        return counts[:, self.seen].sum(axis=1) / counts[:, self.seen].sum()

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        names = [str(j + 1) for j in range(self.count)]
        row = [("start",), *(("switch", to) for to in names)]
        row += [("P", *window) for window in self.windows.labels]
        return [(name, regime, *rest) for regime in names for name, *rest in row]

    def _factors(self, points: Array, constants: tuple[float, float] = (1, 0)) -> list[Array]:
        """The two factors of every entry, of shape (..., K, K, kinds)."""
        cells = np.empty((*points.shape[:-2], self.law.size + 2))
        cells[..., :-2], cells[..., -2:] = points.reshape(*points.shape[:-2], -1), constants
        return [cells.take(index, axis=-1) for index in (self._move, self._emit)]

    def matrices(self, points: Array) -> Array:
        return np.multiply(*self._factors(points))

    @cached_property
    def _uses(self) -> sparse.csr_array:
        """Which cells stand in each entry of the matrices."""
        cells = np.stack([self._move.ravel(), self._emit.ravel()], axis=1).ravel()
        rows = np.arange(0, len(cells) + 1, 2)
        uses = sparse.csr_array((np.ones(len(cells)), cells, rows))
        return sparse.csr_array(uses[:, : self.law.size].T)

    def _counts(self, entries: Array) -> Array:
        """The cells' expected counts, from those of the matrices' entries."""
        flat = entries.reshape(-1, self._move.size)
        return (self._uses @ flat.T).T.reshape(*entries.shape[:-3], *self.law.shape)

    def posterior(self, point: Array) -> Array:
        chances = self.steps.forward.posterior(self.matrices(point))
        return np.delete(chances, self.steps.data.starts - 1, axis=1)

    def ahead(self, point: Array, at: Array) -> Array:
        before = self.steps.forward.filtered(self.matrices(point))[:, at + 1]
        return point[:, 1 : 1 + self.count].T @ before

    def path(self, point: Array) -> Array:
        return np.delete(self.steps.forward.path(self.matrices(point)), self.steps.data.starts - 1)

    def loglik(self, point: Array) -> float:
        return float(self.steps.forward.value(self.matrices(point)))

    def expected(self, points: Array) -> tuple[Array, Array]:
        values, counts = np.empty(len(points)), np.empty(points.shape)
        for some in chunks(len(points), self.count**2 * self.size, 1 << 20):
            matrices = self.matrices(points[some])
            values[some], gradient = self.steps.forward.gradient(matrices)
            counts[some] = self._counts(gradient * matrices)
        return values, counts

    def slopes(self, point: Array) -> Slopes:
        move, emit = self._factors(point)
        d_move, d_emit = self._factors(self.jacobian.T.reshape(-1, *point.shape), (0, 0))
        found = self.steps.forward.derivatives(move * emit, d_move * emit + move * d_emit)
        both = np.tensordot(d_move * found.gradient, d_emit, ((1, 2, 3), (1, 2, 3)))
        gradient = self._counts(found.gradient * move * emit) / point
        blocks = Blocks(found.scores, self.steps.sizes, self.steps.data.store.trust)
        return Slopes(found.value, gradient, found.curvature + symmetric(both), blocks)

    def first_loglik(self, point: Array) -> float:
        if self.windows.width == 2:
            return 0.0
        kinds, m = self.steps.kinds, len(self.windows.cells)
        seen = (kinds != m) & (kinds <= 2 * m)
        later = seen & np.roll(seen, 1)
        end = len(kinds) - (seen & ~later)[::-1].argmax()  # nothing after the last run's start
        firsts = np.where(later[:end], m, kinds[:end])
        return float(Forward(firsts, self.steps.n_kinds).value(self.matrices(point)))
