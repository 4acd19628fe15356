"""Covariances of a stack of estimates: model-based, and robust.

Both are sandwiches, bread · K · bread. The model-based one takes the bread J⁻¹ and K from the
model. The robust one takes the bread from the observed Hessian, and K from the scores summed within
blocks of the data, so it allows for any dependence inside a block. Where records share a calendar,
times are a second set of blocks, and a quantity that rests on time takes the more cautious.

On the edge of the valid region both are taken along that edge. A direction with no information is
reported as flat, and whatever moves along it is not identified.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from markovlik.common import Array, cutoff
from markovlik.engine.objective import Blocks, Moments, TimeBlocks
from markovlik.engine.optimise import LARGE
from markovlik.engine.search import Maxima
from markovlik.numerics.linalg import diagonal, positive_inverse

FLAT = 1e-9
"""The share of the usual information that is rounding error."""
FEWEST_BLOCKS = 3


class Spreads(NamedTuple):
    """The robust standard errors of some quantities, with their degrees of freedom.

    They are by the objective's blocks and by time, and NaN where there are none.
    """

    by_block: Array
    block_df: Array | float
    trust: float
    by_time: Array
    time_df: Array

    @property
    def error(self) -> Array:
        return np.fmax(self.by_block, self.by_time)

    def widen(self, margin: Array, level: float, per: Array | float = 1.0) -> Array:
        """A model-based `margin`, or the widest robust one. Margins are in units of `per`."""
        margin = _wider(margin, self.by_block / per, self.block_df, self.trust, level)
        if np.isnan(self.time_df).all():
            return margin
        return _wider(margin, self.by_time / per, self.time_df, 1.0, level)


class Sandwich:
    """The uncertainty of estimates that were all found. Arrays lead with the stack's axis.

    Attributes
    ----------
    J, K : the sensitivity and the variance of the score, for the whole sample.
    bread, covariance : J⁻¹ and the model-based covariance.
    flat : (samples, d, columns); its non-zero columns are the directions with no information.
    free : the projection on the directions along the edge; the identity inside the region.
    """

    def __init__(self, maxima: Maxima[Any], *, at_peak: bool = True) -> None:
        self.maxima, self.objective, self.theta = maxima, maxima.objective, maxima.theta
        region = self.objective.region
        self.free = region.tangent(self.theta, maxima.active)
        moments = self.objective.moments(self.theta)
        is_observed = moments is None and at_peak
        if moments is None:
            J = self.information if at_peak else _absolute(self.information)
            moments = Moments(J, J, J)
        self.J, self.K, self.is_likelihood = moments.J, moments.K, moments.J is moments.K
        self._size = diagonal(_projected(moments.scale, self.free))
        if region.least_information:
            self._size = np.full(self._size.shape, region.least_information / FLAT)
        self.bread, flat = self.observed if is_observed else _invert(self.J, self.free, self._size)
        self.covariance, flats = self.bread, [flat]
        if not self.is_likelihood:
            self.covariance = self.bread @ self.K @ self.bread
            flats.append(self.observed[1])
        if moments.seen is not None:
            eye = np.eye(self.theta.shape[-1])[None]
            flats.append(_invert(moments.seen, eye, diagonal(moments.seen))[1])
        self.flat = np.concatenate(flats, axis=-1)

    @cached_property
    def information(self) -> Array:
        """Minus the Hessian of the objective."""
        return -self.objective.n[:, None, None] * self.objective.derivatives(self.theta)[1]

    @cached_property
    def observed(self) -> tuple[Array, Array]:
        """The inverse of the observed information, and its flat directions."""
        return _invert(self.information, self.free, self._size)

    @cached_property
    def blocks(self) -> Blocks | None:
        return usable(self.objective.block_scores(self.theta))

    @property
    def n_blocks(self) -> int:
        return 0 if self.blocks is None else len(self.blocks.sizes)

    @cached_property
    def df(self) -> float:
        """The degrees of freedom of the robust covariance."""
        return np.nan if self.blocks is None else jackknife(self.blocks.sizes)[1]

    @cached_property
    def robust(self) -> Array:
        """The robust covariance by `blocks`; NaN without enough of them."""
        if self.blocks is None:
            return np.full(self.J.shape, np.nan)
        sums = self.blocks.sums * jackknife(self.blocks.sizes)[0][:, None] ** 0.5
        K = sums.mT @ sums + self.objective.between_blocks(self.theta, self.K, self.n_blocks)
        return self.observed[0] @ K @ self.observed[0]

    @cached_property
    def times(self) -> TimeBlocks | None:
        return self.objective.time_scores(self.theta[0])

    @cached_property
    def robust_by_time(self) -> Array:
        """The robust covariance by `times`; NaN without them."""
        if self.times is None:
            return np.full(self.J.shape, np.nan)
        return self.observed[0] @ (self.times.sums.T @ self.times.sums) @ self.observed[0]

    def time_df(self, gradients: Array) -> Array:
        """For each quantity, that of the weakest parameter of time in it; NaN if it has none.

        A contrast within times, as between two arms, meets the same shocks on both its sides.
        """
        if self.times is None:
            return np.full(gradients[..., 0, :].shape, np.nan)
        used = np.abs(gradients) > 1e-6 * np.linalg.norm(gradients, axis=-2, keepdims=True)
        return np.fmin.reduce(np.where(used, self.times.df[:, None], np.nan), axis=-2)

    def spreads(self, gradients: Array, df: Array | float | None = None) -> Spreads:
        """The robust errors of quantities with these gradients. `df` replaces that of `blocks`."""
        by_block, time_df = np.sqrt(variance(self.robust, gradients)), self.time_df(gradients)
        by_time = np.full(by_block.shape, np.nan)
        if (timed := ~np.isnan(time_df)).any():
            by_time = np.where(timed, np.sqrt(variance(self.robust_by_time, gradients)), np.nan)
        trust = 0.0 if self.blocks is None else self.blocks.trust
        return Spreads(by_block, self.df if df is None else df, trust, by_time, time_df)

    def at(self, theta: Array) -> "Sandwich":
        """The information at a smaller model's θ, (d,), with the robust scores of this fit.

        Scores at the smaller fit would count a real effect as noise.
        """
        moved = Sandwich(self.maxima.moved(theta[None]))
        moved.blocks, moved.times = self.blocks, self.times
        return moved

    @cached_property
    def inside(self) -> "Sandwich":
        """The same, one observation's worth inside the region, where no variance is 0."""
        if not self.maxima.boundary.any():
            return self
        share = self.maxima.boundary / (1 + self.objective.n)
        theta = self.objective.region.inward(self.theta, share[:, None])
        return Sandwich(self.maxima.moved(theta), at_peak=False)

    def unidentified(self, gradients: Array) -> Array:
        """Which quantities the data cannot fix, given their gradients (samples, d, quantities)."""
        used = _used(gradients)
        gradients = gradients[..., used, :]
        size = np.linalg.norm(gradients, axis=-2)
        drift = np.linalg.norm(self.flat[:, used].mT @ gradients, axis=-2)
        tied = (self.maxima.tied[:, used, None] & (gradients != 0)).any(axis=-2)
        return (drift > self.objective.region.flat_tolerance * size) | tied

    def errors(self, gradients: Array | None = None, *, robust: bool = False) -> Array:
        """Standard errors of the parameters, or of quantities with these gradients."""
        gradients = np.eye(self.J.shape[-1])[None] if gradients is None else gradients
        if robust:
            errors = self.spreads(gradients).error
        else:
            errors = np.sqrt(variance(self.covariance, gradients))
        return np.where(self.unidentified(gradients), np.nan, errors)

    def margins(self, gradients: Array, level: float, df: Array | None = None) -> Array:
        """The half-widths of default normal intervals, for quantities with these gradients."""
        return self.spreads(gradients, df).widen(cutoff(level) * self.errors(gradients), level)


def usable(blocks: Blocks | None) -> Blocks | None:
    """The blocks that hold observations, if there are enough of them."""
    if blocks is None or (used := blocks.sizes > 0).sum() < FEWEST_BLOCKS:
        return None
    if used.all():
        return blocks
    sums = blocks.sums[used] if blocks.sums.ndim == 2 else blocks.sums[:, used]
    return Blocks(sums, blocks.sizes[used], blocks.trust)


def wider_error(error: Array, robust: Array, blocks: Blocks | None, level: float) -> Array:
    """The standard error whose normal margin is the default one, for a fit with no sandwich."""
    if blocks is None:
        return error
    z = cutoff(level)
    return _wider(z * error, robust, jackknife(blocks.sizes)[1], blocks.trust, level) / z


def _wider(margin: Array, robust: Array, df: Array | float, trust: float, level: float) -> Array:
    """A margin, or the `robust` error times t's quantile where that is wider."""
    return margin + trust * np.fmax(cutoff(level, df) * robust - margin, 0)


def jackknife(sizes: Array) -> tuple[Array, float]:
    """A factor for each block's squared score, and the degrees of freedom of their sum.

    A block with the share w of the data draws the estimate toward itself, which leaving it out
    undoes: its score grows by 1/(1 − w). The sum is then scaled to be unbiased, and given
    Satterthwaite's degrees of freedom, for blocks whose own parameters differ at random. G equal
    blocks get G/(G − 1) and G − 1.

    >>> factors, df = jackknife(np.full(5, 30))
    >>> factors.round(2).tolist(), round(df, 2)
    ([1.25, 1.25, 1.25, 1.25, 1.25], 4.0)
    """
    w = sizes / sizes.sum()
    # The blocks' deviations from their weighted mean have the covariance δ_gh + c_g + c_h.
    D, c = (w / (1 - w)) ** 2, w @ w / 2 - w
    mean = D @ (1 + 2 * c)
    spread = D**2 @ (1 + 4 * c) + 2 * D.sum() * (D @ c**2) + 2 * (D @ c) ** 2
    fewest = 2 - 1.5 / len(w)  # beside one large block his fall to 1, and 95% intervals cover 99%
    return (w @ w) / mean / (1 - w) ** 2, max(float(mean**2 / spread), fewest)


def variance(covariance: Array, gradients: Array) -> Array:
    """gᵀ C g for each column g."""
    used = _used(gradients)
    gradients, covariance = gradients[..., used, :], covariance[..., used, :][..., used]
    return np.maximum(np.sum(gradients * (covariance @ gradients), axis=-2), 0)


def _used(gradients: Array) -> Array | slice:
    """The parameters that some quantities depend on, if those are few of many."""
    if (d := gradients.shape[-2]) >= LARGE:
        used = np.flatnonzero(gradients.any(axis=-1).reshape(-1, d).any(axis=0))
        if 0 < len(used) < d / 2:
            return used
    return slice(None)


def _absolute(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.abs(values)[:, None] @ vectors.mT


def _projected(matrix: Array, free: Array) -> Array:
    """The matrix along the edge. Inside the region that is the matrix itself."""
    return matrix if (diagonal(free) == 1).all() else free @ matrix @ free


def _invert(matrix: Array, free: Array, size: Array) -> tuple[Array, Array]:
    """The inverse along the edge and across the flat directions, and those directions.

    `size` is the diagonal against which a direction's information is judged.
    """
    size = np.where(size > 1e-12, size, 1)
    scale = size[:, :, None] ** -0.5
    held = (np.eye(size.shape[-1]) - free) * (diagonal(free) * size + 1).max(axis=-1)[:, None, None]
    scaled = scale * (_projected(matrix, free) + held) * scale.mT
    inverse, flat = positive_inverse(scaled, 1e3 * FLAT), np.zeros(matrix.shape)
    if (doubtful := np.isnan(inverse[:, 0, 0])).any():
        values, vectors = np.linalg.eigh(scaled[doubtful])
        inverse[doubtful] = vectors / np.where(values > FLAT, values, np.inf)[:, None] @ vectors.mT
        directions = scale[doubtful] * vectors
        directions /= np.linalg.norm(directions, axis=-2, keepdims=True)
        flat[doubtful] = directions * (values <= FLAT)[:, None]
    return _projected(scale * inverse * scale.mT, free), flat
