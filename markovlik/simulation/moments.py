"""Statistics of simulated estimates, each with its Monte Carlo standard error.

Those of a root or a ratio come from the delta method, with no assumption of normality. A statistic
of fewer than two values is NaN.
"""

import math

import numpy as np

from markovlik.common import Array

ValueAndError = tuple[float, float]
"""A value and its Monte Carlo standard error."""

_NONE = (math.nan, math.nan)
_ROUNDING = 1e-18


def mean(x: Array) -> ValueAndError:
    """The mean.

    >>> mean(np.array([1.0, 3.0]))
    (2.0, 1.0)
    """
    if len(x) < 2:
        return _NONE
    return float(x.mean()), float(x.std(ddof=1) / math.sqrt(len(x)))


def root_mean_square(x: Array) -> ValueAndError:
    square, error = mean(x**2)
    return math.sqrt(square), error / (2 * math.sqrt(square)) if square else 0.0


def sd(x: Array) -> ValueAndError:
    return root_mean_square(_centred(x)) if len(x) > 1 else _NONE


def share(hits: Array) -> ValueAndError:
    """The share of hits. Its error counts one hit and one miss more, so it is never 0."""
    if len(hits) < 2:
        return _NONE
    smooth = (hits.sum() + 1) / (len(hits) + 2)
    return float(hits.mean()), math.sqrt(smooth * (1 - smooth) / len(hits))


def variance_ratio(x: Array, y: Array) -> ValueAndError:
    """Var x / Var y over the replicates that have both, allowing for their correlation."""
    both = ~np.isnan(x + y)
    if both.sum() < 2:
        return _NONE
    a, b = _centred(x[both]) ** 2, _centred(y[both]) ** 2
    if b.mean() < _ROUNDING:
        return _NONE
    ratio = float(a.mean() / b.mean())
    return ratio, mean((a - ratio * b) / b.mean())[1]


def written(value: float, error: float) -> str:
    """A value and its error, to two digits of the error.

    >>> written(0.123456, 0.00123), written(-1e-9, 0.05), written(math.nan, math.nan)
    ('0.1235 ± 0.0012', '0.000 ± 0.050', '–')
    """
    if math.isnan(value):
        return "–"
    if error < 1e-7:
        return f"{round(value, 7) + 0.0:.4g}"
    places = max(0, 1 - math.floor(math.log10(error)))
    return f"{round(value, places) + 0.0:.{places}f} ± {error:.{places}f}"


def percent(part: float) -> str:
    """A share in whole per cent, which never rounds to none or to all.

    >>> percent(0.38), percent(0.001), percent(0.999)
    ('38%', 'under 1%', 'over 99%')
    """
    if 0 < part < 0.01:
        return "under 1%"
    if 0.99 < part < 1:
        return "over 99%"
    return f"{part:.0%}"


def _centred(x: Array) -> Array:
    return (x - x.mean()) * math.sqrt(len(x) / (len(x) - 1))
