"""Wilson's score interval for a proportion. It stays in [0, 1] and has width at a count of 0."""

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, cutoff
from markovlik.numerics.linalg import spread_nan


def wilson(
    count: ArrayLike, total: ArrayLike, confidence_level: float = 0.95
) -> tuple[Array, Array]:
    """The lower and upper limits; NaN where the total is 0.

    >>> [round(float(limit), 4) for limit in wilson(0, 30)]
    [0.0, 0.1135]
    """
    count, z2 = np.asarray(count, float), cutoff(confidence_level) ** 2
    total = np.where(np.asarray(total) > 0, total, np.nan)
    half = np.sqrt(z2 * (count * (total - count) / total + z2 / 4))
    low, high = ((count + z2 / 2 + sign * half) / (total + z2) for sign in (-1, 1))
    low, high = np.where(count > 0, low, 0.0), np.where(count < total, high, 1.0)
    return spread_nan(low, total), spread_nan(high, total)


def wilson_at(p: Array, error: Array, trials: Array | float, confidence_level: float) -> Array:
    """Limits (..., 2) for as many trials as the standard `error` is worth; at 0 or 1, `trials`."""
    with np.errstate(all="ignore"):
        trials = np.where((error > 0) & (p * (1 - p) > 0), p * (1 - p) / error**2, trials)
    ends = np.stack(wilson(p * trials, trials, confidence_level), axis=-1)
    return spread_nan(ends, p[..., None])
