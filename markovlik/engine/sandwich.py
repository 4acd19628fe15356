"""Covariances of a stack of estimates: model-based, and robust.

Both are sandwiches, bread · K · bread. The model-based one takes the bread J⁻¹ and K from the
fitted chain, at the observed frequencies and lengths of run. The robust one takes the bread from
the observed Hessian, and K from the scores summed within blocks of the data, so it allows for any
dependence inside a block.

On the edge of the valid region both are taken along that edge. A direction with no information is
reported as flat, and whatever moves along it is not identified.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from markovlik.chains.runs import Runs
from markovlik.chains.scores import inner
from markovlik.chains.search import Estimates
from markovlik.common import Array
from markovlik.engine.region import Region
from markovlik.linalg import diagonal, positive_inverse

FLAT = 1e-9
FEWEST_BLOCKS = 5

Blocks: TypeAlias = Array | sparse.csr_array | None


class Spread:
    """The uncertainty of estimates that were all found.

    `blocks` holds window counts by block: dense, (samples, blocks, windows), or for a stack of one
    a sparse (blocks, windows), or a function that gives them when needed. Without it there is no
    robust covariance. `windows` numbers the columns of dense blocks, if they are not all there.

    Attributes
    ----------
    J, K : the sensitivity and the variance of the score, for the whole sample.
    bread, covariance : J⁻¹ and the model-based covariance.
    flat : (samples, d, columns); its non-zero columns are the directions with no information.
    free : the projection on the directions along the edge; the identity inside the region.
    """

    def __init__(
        self,
        estimates: Estimates,
        runs: Runs,
        blocks: Blocks | Callable[[], Blocks] = None,
        windows: Array | None = None,
    ) -> None:
        self.estimates, self.runs, self._blocks, self._windows = estimates, runs, blocks, windows
        objective, theta = estimates.objective, estimates.theta
        scores, n = objective.scores(theta), objective.n[:, None, None]
        self.free = Region(objective.model).tangent(theta, estimates.active)
        left = estimates.pairs.sum(axis=-1)
        self.J = self.K = information = scores.ml(left)
        self._size = diagonal(self.free @ information @ self.free)
        if objective.skip is not None:
            triples = runs.count @ (runs.lengths - 1)
            linked = 1 - runs.count @ (runs.lengths > 1) / triples if triples else 1.0
            self.J, self.K = scores.pl(n[..., 0] * objective.skip.sum(axis=-1), linked)
        elif objective.state is not None:
            self.J, self.K = (n * part for part in scores.ql(objective.order, runs))
        self.bread, flat = _invert(self.J, self.free, self._size)
        self.covariance, flats = self.bread, [flat]
        if self.J is not information:
            self.covariance = self.bread @ self.K @ self.bread
            flats.append(self.observed[1])
        if not left.all():  # whatever π or an edge suggests, a row never left is unknown
            seen = inner(scores.dP * (left > 0)[:, None, :, None], scores.dP)
            flats.append(_invert(seen, np.eye(theta.shape[-1])[None], diagonal(seen))[1])
        if objective.state is not None and not runs.known:
            K = n * scores.ql(objective.order)[1]
            endless = self.bread @ K @ self.bread
            if diagonal(endless).sum() > diagonal(self.covariance).sum():
                self.K, self.covariance = K, endless
        self.flat = np.concatenate(flats, axis=-1)

    @cached_property
    def information(self) -> Array:
        """Minus the Hessian of the objective."""
        objective = self.estimates.objective
        return -objective.n[:, None, None] * objective.derivatives(self.estimates.theta)[1]

    @cached_property
    def observed(self) -> tuple[Array, Array]:
        """The inverse of the observed information, and its flat directions."""
        return _invert(self.information, self.free, self._size)

    @cached_property
    def blocks(self) -> Blocks:
        return self._blocks() if callable(self._blocks) else self._blocks

    @property
    def n_blocks(self) -> int:
        return 0 if self.blocks is None else self.blocks.shape[-2]

    @cached_property
    def robust(self) -> Array:
        """The robust covariance; NaN without enough blocks."""
        if self.blocks is None or self.n_blocks < FEWEST_BLOCKS:
            return np.full(self.J.shape, np.nan)
        objective, theta = self.estimates.objective, self.estimates.theta
        if isinstance(self.blocks, np.ndarray):
            seen = np.arange(self.blocks.shape[-1]) if self._windows is None else self._windows
            sums = self.blocks @ objective.window_scores(theta, seen).mT
        else:
            seen = np.unique(self.blocks.indices)
            sums = (self.blocks[:, seen] @ objective.window_scores(theta, seen)[0].T)[None]
        K = sums.mT @ sums * self.n_blocks / (self.n_blocks - 1)
        if objective.state is not None and self.runs.count.sum() < self.n_blocks:
            # QL's scores are correlated from block to block too; the fitted chain says how much.
            cut = self.runs.cut(max(1, round(objective.n[0] / self.n_blocks)))
            within = (
                objective.n[:, None, None] * objective.scores(theta).ql(objective.order, cut)[1]
            )
            values, vectors = np.linalg.eigh(self.K - within)
            K = K + vectors * np.maximum(values, 0)[:, None] @ vectors.mT
        return self.observed[0] @ K @ self.observed[0]

    @cached_property
    def inside(self) -> "Spread":
        """The same, one observation's worth inside the region, where no variance is 0."""
        estimates = self.estimates
        if not estimates.boundary.any():
            return self
        share = estimates.boundary / (1 + estimates.objective.n)
        theta = Region(estimates.objective.model).inward(estimates.theta, share[:, None])
        return Spread(replace(estimates, theta=theta, active=estimates.active & False), self.runs)

    def unidentified(self, gradients: Array) -> Array:
        """Which quantities the data cannot fix, given their gradients (samples, d, quantities)."""
        size = np.linalg.norm(gradients, axis=-2)
        drift = np.linalg.norm(self.flat.mT @ gradients, axis=-2)
        return (drift > 1e-6 * size) | (self.estimates.tied[..., None] & (gradients != 0)).any(-2)

    def errors(self, gradients: Array | None = None, *, robust: bool = False) -> Array:
        """Standard errors of the parameters, or of quantities with these gradients."""
        gradients = np.eye(self.J.shape[-1])[None] if gradients is None else gradients
        square = variance(self.robust if robust else self.covariance, gradients)
        return np.where(self.unidentified(gradients), np.nan, np.sqrt(square))


def _invert(matrix: Array, free: Array, size: Array) -> tuple[Array, Array]:
    """The inverse along the edge and across the flat directions, and those directions.

    `size` is the diagonal against which a direction's information is judged.
    """
    size = np.where(size > 1e-12, size, 1)
    scale = size[:, :, None] ** -0.5
    held = (np.eye(size.shape[-1]) - free) * (diagonal(free) * size + 1).max(axis=-1)[:, None, None]
    scaled = scale * (free @ matrix @ free + held) * scale.mT
    inverse, flat = positive_inverse(scaled, 1e3 * FLAT), np.zeros(matrix.shape)
    if (doubtful := np.isnan(inverse[:, 0, 0])).any():
        values, vectors = np.linalg.eigh(scaled[doubtful])
        inverse[doubtful] = vectors / np.where(values > FLAT, values, np.inf)[:, None] @ vectors.mT
        directions = scale[doubtful] * vectors
        directions /= np.linalg.norm(directions, axis=-2, keepdims=True)
        flat[doubtful] = directions * (values <= FLAT)[:, None]
    return free @ (scale * inverse * scale.mT) @ free, flat


def variance(covariance: Array, gradients: Array) -> Array:
    """gᵀ C g for each column g."""
    return np.maximum(np.sum(gradients * (covariance @ gradients), axis=-2), 0)
