"""A composite likelihood of a hidden model, Σ N log p(word), as the engine takes it.

Once the words are counted, nothing here grows with the length of the data.
"""

from dataclasses import dataclass, replace

import numpy as np

from markovlik.chains.hidden.counts import WordCounts
from markovlik.chains.hidden.objective import HiddenObjective
from markovlik.chains.objectives import ModelRegion
from markovlik.common import Array
from markovlik.composite.words import run_moments
from markovlik.engine.objective import Blocks, Moments
from markovlik.models import HiddenModel
from markovlik.numerics.linalg import apply, chunks, divide
from markovlik.numerics.words import WordLaws


@dataclass(eq=False)
class WordObjective(HiddenObjective):
    """The samples `rows` of `counts`. The `weights` of the words are per step."""

    model: HiddenModel
    region: ModelRegion
    counts: WordCounts
    rows: Array
    n: Array
    weights: Array

    @classmethod
    def of(cls, model: HiddenModel, counts: WordCounts) -> "WordObjective":
        rows, steps = np.arange(len(counts.total)), counts.layout.steps
        n = np.full(len(rows), steps)
        return cls(model, ModelRegion(model), counts, rows, n, counts.total / steps)

    @property
    def cells(self) -> int:
        return self.weights.shape[1] * (1 + len(self.model.parameters))

    def take(self, index: Array | slice) -> "WordObjective":
        return replace(self, rows=self.rows[index], n=self.n[index], weights=self.weights[index])

    def chances(self, theta: Array) -> Array:
        """Of shape (..., columns)."""
        return self._laws(WordLaws(self.model.chain(theta)))[..., 0, :]

    def with_slopes(self, theta: Array) -> tuple[Array, Array]:
        """The chances (samples, 1, columns) and their derivatives (samples, d, columns)."""
        laws = self._laws(WordLaws(*self.model.with_slopes(theta)))
        return laws[:, :1], laws[:, 1:]

    def value(self, theta: Array) -> Array:
        chances = np.where(self.weights == 0, 1, self.chances(theta))
        logs = np.log(np.where(chances > 0, chances, np.nan))
        return np.einsum("sc,sc->s", self.weights, logs)

    def survey(self) -> Array:
        """Every objective at each of the model's candidate points."""
        points, used = self.model.candidates, np.flatnonzero(self.weights.any(axis=0))
        logs = (
            np.log(np.maximum(self.chances(points[part])[:, used], 1e-300))
            for part in chunks(len(points), self.weights.shape[1])
        )
        return np.hstack([self.weights[:, used] @ part.T for part in logs])

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        chances, slopes = self.with_slopes(theta)
        ratios = divide(self.weights, chances[:, 0])

        def pull(shifted: Array) -> Array:
            """The gradient at each shift of θ, with the ratios held."""
            found = np.empty(shifted.shape)
            for part in chunks(len(shifted), len(theta) * self.cells):
                there = self.with_slopes(shifted[part].reshape(-1, theta.shape[1]))[1]
                found[part] = apply(there.reshape(-1, *slopes.shape), ratios)
            return found

        squares = (slopes * divide(ratios[:, None], chances)) @ slopes.mT
        return apply(slopes, ratios), self.model.differentiate(pull, theta) - squares

    def block_scores(self, theta: Array) -> Blocks | None:
        if (blocks := self.counts.layout.blocks) is None:
            return None
        chances, slopes = self.with_slopes(theta)
        return blocks._replace(sums=self.counts.block_sums(self.rows, divide(slopes, chances)))

    def moments(self, theta: Array) -> Moments:
        return self._moments(theta, self.counts.layout.lengths, self.counts.layout.runs)

    def between_blocks(self, theta: Array, K: Array, count: int) -> Array | float:
        """The stretches of a run are correlated, and the fitted chain says how much."""
        layout, overlap = self.counts.layout, self.counts.method.width - 1
        if layout.runs.sum() >= count:
            return 0.0
        windows = np.maximum(layout.lengths - overlap, 0)
        longest = max(1, round(layout.steps / count))
        stretches = layout.runs * np.maximum(windows / longest, 1)
        within = self._moments(theta, np.minimum(layout.lengths, longest + overlap), stretches).K
        values, vectors = np.linalg.eigh(K - within)
        return vectors * np.maximum(values, 0)[:, None] @ vectors.mT

    def degenerate(self, theta: Array) -> Array:
        """Also where a word that was seen is ruled out."""
        with np.errstate(all="ignore"):
            return super().degenerate(theta) | np.isnan(self.value(theta))

    def _moments(self, theta: Array, lengths: Array, runs: Array) -> Moments:
        method = self.counts.method
        return run_moments(self.model, theta, method * (1 / method.scale), lengths, runs)

    def _laws(self, laws: WordLaws) -> Array:
        return np.concatenate([laws.law(sites) for sites in self.counts.joints], axis=-1)
