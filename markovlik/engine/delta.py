"""From values and their gradients in θ to default limits, by the delta method.

An interval is symmetric on the scale of a link, so that it stays in the quantity's range. Its
margin is the widest of the model's and those of each set of blocks.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from markovlik.common import Array, cutoff
from markovlik.engine.sandwich import Sandwich, variance

SIDES = np.array([-1.0, 1.0])
Link = Literal["identity", "log", "logit"]


class Limits(NamedTuple):
    """For each quantity: its limits, and both standard errors on the link's scale."""

    low: Array
    high: Array
    se: Array
    robust_se: Array


@np.errstate(all="ignore")
def normal_limits(
    sandwich: Sandwich,
    values: Array,
    gradients: Array,
    link: Link = "identity",
    level: float = 0.95,
    *,
    df: Array | float | None = None,
    robust: bool = True,
    known: Array | None = None,
) -> Limits:
    """Limits for one fit's `values`, (quantities,), with `gradients` of shape (d, quantities).

    All is NaN for a value at an end of the link's range, and for one that is not `known`; by
    default, those that the data identify are. `df` replaces the records' degrees of freedom.
    With `robust=False` the limits assume the model.
    """
    slopes = (gradients / _stretch(values, link))[None]
    inside = np.isfinite(slopes[0]).all(axis=0)
    slopes = np.where(inside, slopes, 0)
    known = inside & (~sandwich.unidentified(slopes)[0] if known is None else known)
    se = np.sqrt(variance(sandwich.covariance, slopes))
    spreads, margin = sandwich.spreads(slopes, df), cutoff(level) * se
    if robust:
        margin = spreads.widen(margin, level)
    se, robust_se, margin = np.where(known, np.vstack([se, spreads.error, margin]), np.nan)
    low, high = around(values, margin * _stretch(values, link), link).T
    return Limits(low, high, se, robust_se)


def around(values: Array, margin: Array, link: Link) -> Array:
    """values ± margin, made symmetric on the link's scale. At an end of its range they are NaN."""
    values = values[..., None]
    with np.errstate(all="ignore"):
        reach = margin[..., None] * SIDES / _stretch(values, link)
        if link == "log":
            return values * np.exp(reach)
        if link == "logit":
            return expit(logit(values) + reach)
    return values + reach


def _stretch(values: Array, link: Link) -> Array:
    """The change in each value for one unit on the link's scale."""
    if link == "identity":
        return np.ones(values.shape)
    return values if link == "log" else values * (1 - values)
