"""The likelihood of a hidden model, given each record's first symbol, by the forward recursion.

A symbol x is the matrix P Eₓ, and a missing one is P. A record's first symbol is a matrix of equal
rows, each the law of the hidden state given that symbol.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from markovlik.chains.hidden.counts import Layout
from markovlik.chains.hidden.objective import HiddenObjective
from markovlik.chains.objectives import ModelRegion
from markovlik.common import Array
from markovlik.data import Sequences
from markovlik.engine.objective import Blocks, Single
from markovlik.models import HiddenModel
from markovlik.numerics.forward import Forward
from markovlik.numerics.linalg import complex_step


def factors(model: HiddenModel, theta: Array, width: int = 0) -> Array:
    """The matrices (..., 2, 2, kinds) of each symbol, a missing one, and each first symbol.

    With a `width`, those of all words of so many symbols follow, the oldest as the highest digit.
    """
    start, switches, emissions = model.chain(theta)
    symbols = switches[..., None] * emissions[..., None, :, :]
    first = start[..., None] * emissions
    shares = first.sum(axis=-2, keepdims=True)
    first = first / np.where(shares.real > 0, shares, 1)
    kinds = [symbols, switches[..., None], np.stack([first, first], axis=-3)]
    words = symbols
    for _ in range(width - 1):
        words = np.einsum("...ihw,...hjx->...ijwx", words, symbols).reshape(*switches.shape, -1)
    return np.concatenate([*kinds, words] if width else kinds, axis=-1)


class HiddenLikelihood(Single, HiddenObjective):
    """That of one data set, with any records and gaps."""

    def __init__(self, model: HiddenModel, data: Sequences) -> None:
        self.model, self.region, self.layout = model, ModelRegion(model), Layout.of(data)
        k, steps = len(model.states), data.codes.copy()
        first = data.starts
        if (steps[first] == k).any():
            seen = np.flatnonzero(steps < k)
            first = np.unique(seen.take(seen.searchsorted(first), mode="clip"))
        steps[first] += k + 1
        self.terms = self.layout.steps
        self.forward = Forward(steps, 2 * k + 1, self.layout.edges[:-1])
        self._scores: tuple[bytes, Array] | None = None

    def height(self, theta: Array) -> float:
        return float(self.forward.value(factors(self.model, theta)))

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        matrices = partial(factors, self.model)
        found = self.forward.derivatives(matrices(theta), complex_step(matrices, theta))
        self._scores = theta.tobytes(), found.scores

        def pull(theta: Array) -> Array:
            return np.einsum("...aijk,ijk->...a", complex_step(matrices, theta), found.gradient)

        return found.value, pull(theta), found.curvature + self.model.differentiate(pull, theta)

    def scores(self, theta: Array) -> Blocks | None:
        if self.layout.blocks is None:
            return None
        if self._scores is None or self._scores[0] != theta.tobytes():
            self.evaluate(theta)
        assert self._scores is not None
        return self.layout.blocks._replace(sums=self._scores[1])


@dataclass(eq=False)
class HiddenLikelihoods(HiddenObjective):
    """Those of the unbroken `paths[rows]`, side by side, in `steps` of `width` symbols."""

    model: HiddenModel
    region: ModelRegion
    layout: Layout
    paths: Array
    width: int
    forward: Forward
    rows: Array
    steps: Array
    n: Array

    @classmethod
    def of(cls, model: HiddenModel, paths: Array, layout: Layout) -> "HiddenLikelihoods":
        k, (count, length) = len(model.states), paths.shape
        width = 1
        while (
            8 * (width + 1) * k ** (width + 1) < length
        ):  # then its table costs less than it saves
            width += 1
        singles = 1 + (length - 1) % width
        words = paths[:, singles:].reshape(count, -1, width) @ k ** np.arange(width)[::-1]
        steps = np.hstack([paths[:, :singles], 2 * k + 1 + words])
        steps[:, 0] += k + 1
        forward = Forward(np.arange(steps.shape[1]), steps.shape[1])
        rest = np.arange(count), steps, np.full(count, length - 1.0)
        return cls(model, ModelRegion(model), layout, paths, width, forward, *rest)

    @property
    def cells(self) -> int:
        return 8 * self.steps.shape[1] * len(self.model.parameters)

    def take(self, index: Array | slice) -> "HiddenLikelihoods":
        return replace(self, rows=self.rows[index], steps=self.steps[index], n=self.n[index])

    def value(self, theta: Array) -> Array:
        return self.forward.value(self._by_step(self._table(theta))) / self.n

    def gradient(self, theta: Array) -> Array:
        pull = self.forward.gradient(self._by_step(self._table(theta)))[1]
        slopes = complex_step(self._table, theta)
        by_kind = np.bincount(
            self._places(slopes.shape[-1]).ravel(), pull.ravel(), slopes[:, 0].size
        )
        slopes = slopes.reshape(*theta.shape, -1)
        return (slopes @ by_kind.reshape(len(theta), -1, 1))[..., 0] / self.n[:, None]

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        def gradients(shifted: Array) -> Array:
            again = self.take(np.tile(np.arange(len(theta)), len(shifted)))
            return again.gradient(shifted.reshape(-1, theta.shape[1])).reshape(shifted.shape)

        return self.gradient(theta), self.model.differentiate(gradients, theta)

    def block_scores(self, theta: Array) -> Blocks | None:
        """The paths are taken end to end as records, each with matrices of its own."""
        if self.layout.blocks is None:
            return None
        (count, d), k, length = theta.shape, len(self.model.states), self.paths.shape[1]
        each, matrices = np.arange(count)[:, None], partial(factors, self.model)
        steps = self.paths[self.rows] + each * (2 * k + 1)
        steps[:, 0] += k + 1
        begins = (each * length + self.layout.edges[:-1]).ravel()
        forward = Forward(steps.ravel(), count * (2 * k + 1), begins)
        joined = (
            np.concatenate(x, axis=-1) for x in (matrices(theta), complex_step(matrices, theta))
        )
        scores = forward.derivatives(*joined).scores
        return self.layout.blocks._replace(sums=scores.reshape(count, -1, d))

    def _table(self, theta: Array) -> Array:
        return factors(self.model, theta, self.width)

    def _places(self, kinds: int) -> Array:
        """Where each entry of each step's matrix is, in the flattened tables of the samples."""
        entries = np.arange(4 * len(self.steps)).reshape(-1, 2, 2, 1)
        return entries * kinds + self.steps[:, None, None]

    def _by_step(self, table: Array) -> Array:
        return table.take(self._places(table.shape[-1]))
