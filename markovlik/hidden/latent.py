"""What classes and regimes share: a likelihood in probabilities that make up several laws.

A *point* is a table with a row for each hidden state. Its first column is the law of the first
hidden state, and its last columns are each state's chances of what is seen. θ is the point without
one cell of each law. A cell times the derivative of log L in it is its expected count given the
data, and those counts as shares of their laws are one step of EM.
"""

from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Simplexes
from markovlik.numerics.linalg import divide

NEVER = 1e-40
"""Stands for a probability of 0, at which derivatives are then their limits."""


class Windows(NamedTuple):
    """The symbols (width 1) or moves (width 2) that were seen, by their number in base k."""

    states: list[str]
    width: int
    cells: Array
    counts: Array

    @classmethod
    def of(cls, data: Data, width: int) -> "Windows":
        table = data.counts(width).ravel()
        return cls(data.states, width, np.flatnonzero(table), table[table > 0])

    @property
    def law(self) -> Array:
        """Which law each belongs to, from 0: one for symbols, and one for each state left."""
        return np.unique(self.cells // len(self.states), return_inverse=True)[1]

    @property
    def free(self) -> int:
        """The number of parameters in one hidden state's laws."""
        return len(self.cells) - int(self.law[-1]) - 1

    @property
    def labels(self) -> list[tuple[str, ...]]:
        digits = np.unravel_index(self.cells, (len(self.states),) * self.width)
        return [tuple(self.states[i] for i in window) for window in zip(*digits, strict=True)]

    def spread(self, values: Array) -> Array:
        """One value for each window, as a table of (states left or 1, k) with 0 for the unseen."""
        k = len(self.states)
        table = np.zeros((*values.shape[:-1], k**self.width))
        table[..., self.cells] = values
        return table.reshape(*values.shape[:-1], -1, k)


class Slopes(NamedTuple):
    """log L; its gradient in the cells of a point; and its Hessian and blocks' scores in θ."""

    value: float
    gradient: Array
    hessian: Array
    blocks: Blocks


class Laws(Simplexes):
    """The region of a model. `cells` says which one each constraint holds above 0."""

    lean = 0.02  # a ridge of this likelihood is curved, so its direction is found only roughly

    def __init__(self, model: "Latent", sizes: list[int], cells: Array) -> None:
        super().__init__(sizes)
        self.model, self.cells = model, cells

    def on_edge(self, theta: Array, n: Array) -> Array:
        """Judged by expected counts, since a law may rest on one observation of a million."""
        point, counts = self.model.point(theta[0]), self.model.counts_at(theta[0])
        return (np.maximum(point, counts) < 1e-3).ravel()[None, self.cells]


class Latent(Single):
    """The likelihood of `count` hidden states, each with its own laws of the `windows`."""

    noun: ClassVar[str]
    plural: ClassVar[str]
    size: int
    """What one pass over the data costs, in about the unit of one symbol."""

    def __init__(self, windows: Windows, count: int, switches: int) -> None:
        self.windows, self.count, self.terms = windows, count, int(windows.counts.sum())
        self.seen = slice(1 + switches, None)
        own = np.append(np.zeros(switches, int), (switches > 0) + windows.law)
        rows = 1 + own + (own[-1] + 1) * np.arange(count)[:, None]
        self.law = np.column_stack([np.zeros(count, int), rows])
        self.members = 1.0 * (self.law.reshape(-1, 1) == np.arange(self.law.max() + 1))
        sizes = np.bincount(self.law.ravel())
        order = np.argsort(self.law.ravel(), kind="stable")
        last = order[np.cumsum(sizes) - 1]
        self.free = order[~np.isin(order, last)]
        self.region = Laws(self, sizes.tolist(), np.append(last[sizes > 1], self.free))
        self.offset = np.isin(np.arange(self.law.size), last).astype(float)
        self.jacobian = np.zeros((self.law.size, len(self.free)))
        """The derivative of the cells in θ."""
        self.jacobian[self.free, np.arange(len(self.free))] = 1
        self.jacobian[last[self.law.flat[self.free]], np.arange(len(self.free))] = -1

    def expected(self, points: Array) -> tuple[Array, Array]:
        """log L and the cells' expected counts, for a stack of points."""
        raise NotImplementedError

    def loglik(self, point: Array) -> float:
        raise NotImplementedError

    def slopes(self, point: Array) -> Slopes:
        raise NotImplementedError

    def with_count(self, count: int) -> Self:
        """The same data with another number of hidden states."""
        raise NotImplementedError

    def part(self, size: int) -> Self:
        """The same model of a part of the data, spread evenly over them."""
        raise NotImplementedError

    def starts(self, tries: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def coarse_starts(self, rng: np.random.Generator) -> Array:
        """Starts for what a part of the data would not show."""
        return np.zeros((0, *self.law.shape))

    def relabelled(self, point: Array, states: Array) -> Array:
        """The point with these hidden states, which may repeat; it is then not normalised."""
        return point[states]

    def shares(self, counts: Array) -> Array:
        """Each hidden state's share of the data, from the expected counts."""
        raise NotImplementedError

    def first_loglik(self, point: Array) -> float:
        """The part of log L that is due to the first symbol of each run."""
        return 0.0

    def posterior(self, point: Array) -> Array:
        """The chance of each hidden state given the data, (states, records or positions)."""
        raise NotImplementedError

    def ahead(self, point: Array, at: Array) -> Array:
        """The hidden state's law in the steps from these positions, given the past alone."""
        raise NotImplementedError

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """Each cell's name and labels."""
        raise NotImplementedError

    def totals(self, counts: Array) -> Array:
        """For each cell, the sum over its law."""
        return (counts.reshape(*counts.shape[:-2], -1) @ self.members)[..., self.law]

    def normalised(self, counts: Array) -> Array:
        counts = np.maximum(counts, NEVER)
        return np.maximum(divide(counts, self.totals(counts)), NEVER)

    def perturbed(self, points: Array, weight: Array, rng: np.random.Generator) -> Array:
        """Each point's laws of what is seen, as if estimated from `weight` draws."""
        moved = self.normalised(points)
        moved[..., self.seen] = rng.gamma(0.5 + weight[:, None, None] * moved[..., self.seen])
        return self.normalised(moved)

    def variants(self, counts: Array, rng: np.random.Generator) -> Array:
        """Points in which the hidden states have traded about two laws, or two symbols."""
        unit = self.windows.law if self.windows.width == 2 else np.arange(len(self.windows.cells))
        shape = len(counts), self.count, unit[-1] + 1
        traded = rng.random((shape[0], 1, shape[2])) < min(0.4, 2 / shape[2])
        owners = np.where(traded, rng.random(shape).argsort(axis=1), np.indices(shape)[1])
        counts = counts.copy()
        counts[..., self.seen] = np.take_along_axis(counts[..., self.seen], owners[..., unit], 1)
        points = self.normalised(counts + 1)
        return self.perturbed(points, np.geomspace(20, 2000, len(counts)), rng)

    def pooled(self, tries: int) -> Array:
        """Points at which all the hidden states are alike."""
        points = np.ones((tries, *self.law.shape))
        points[..., self.seen] = self.windows.counts
        return self.normalised(points)

    def cells_at(self, theta: Array) -> Array:
        return self.offset + theta @ self.jacobian.T

    def point(self, theta: Array) -> Array:
        cells = self.cells_at(theta).reshape(self.law.shape)
        return np.maximum(cells, NEVER)

    def slopes_at(self, theta: Array) -> Slopes:
        """`slopes`, remembered for the last θ, of which a fit asks several things."""
        if self._last is None or not np.array_equal(self._last[0], theta):
            self._last = theta.copy(), self.slopes(self.point(theta))
        return self._last[1]

    _last: tuple[Array, Slopes] | None = None

    def counts_at(self, theta: Array) -> Array:
        return self.point(theta) * self.slopes_at(theta).gradient

    def height(self, theta: Array) -> float:
        return self.loglik(self.point(theta))

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        value, gradient, hessian, _ = self.slopes_at(theta)
        return value, gradient.ravel() @ self.jacobian, hessian

    def scores(self, theta: Array) -> Blocks:
        return self.slopes_at(theta).blocks
