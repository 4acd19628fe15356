"""The tail of Σ λ_i χ²₁, the law of a composite or misspecified likelihood-ratio statistic.

With M(s) = Π (1 − 2λ_i s)^(−½), the tail at x is the integral of M(s) e^(−sx) / (2πi s) along any
path that crosses the real axis between 0 and 1/(2 max λ). The path taken is a hyperbola through the
saddlepoint, on which the integrand dies quickly and the trapezoid rule keeps its relative accuracy
far into the tail.
"""

import numpy as np
from numpy.typing import ArrayLike

_STEP, _REACH = 0.04, 40


def weighted_tail(weights: ArrayLike, x: float) -> float:
    """P(Σ λ_i χ²₁ > x), for weights of which at least one is positive.

    >>> round(weighted_tail([2.0], 2 * 3.841459), 6)
    0.05
    """
    weights = np.asarray(weights, float)
    weights, x = weights[weights > 0] / weights.max(), x / weights.max()
    if x < 1e-10:
        return 1.0
    low, high = 0.0, 0.5
    for _ in range(45):
        c = (low + high) / 2
        low, high = (low, c) if np.sum(weights / (1 - 2 * weights * c)) > x + 1 / c else (c, high)
    width = (2 * np.sum((weights / (1 - 2 * weights * c)) ** 2) + c**-2) ** -0.5
    u = np.arange(_STEP / 2, _REACH, _STEP)
    s = c + width * (1j * np.sinh(u) + (np.cosh(u) - 1) / 4)
    slope = width * (1j * np.cosh(u) + np.sinh(u) / 4)
    exponent = -np.log(1 - 2 * np.outer(s, weights)).sum(axis=1) / 2 - s * x
    return float(np.clip(np.sum((np.exp(exponent) * slope / s).imag) * _STEP / np.pi, 0, 1))
