"""A p-value from draws of a statistic under its null, with no more draws than the answer needs.

Drawing stops at the 40th draw that reaches the data's value (Besag and Clifford's sequential
p-value). Where no draw passes it, the count can only say "below 1/draws", and a tail takes over.
By default that is exponential, with the mean excess of the top tenth of the draws. Allowing for the
error of that mean gives (1 + x/Σ excess)^(−count), which is heavier than the tail of any χ² law.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from markovlik.common import Array

MOST_DRAWS = 999
_FEWEST_DRAWS = 99
_ENOUGH = 40
_SETTLED = 1e-6
"""A tail this small is not changed, for any decision, by more draws."""


def resampled_pvalue(
    observed: float,
    draw: Callable[[int], Array],
    *,
    most: int = MOST_DRAWS,
    at_once: int = MOST_DRAWS,
    tail: Callable[[], float] | None = None,
    cautious: bool = False,
) -> float:
    """The chance of `observed` or more. `draw(count)` gives up to that many null values.

    `most` bounds the draws, though 99 are always allowed, and `at_once` those of one call. With
    `cautious`, p is never below the given `tail`.

    >>> rng = np.random.default_rng(1)
    >>> 0.03 < resampled_pvalue(3.84, lambda count: rng.chisquare(1, count)) < 0.08
    True
    >>> resampled_pvalue(60, lambda count: rng.chisquare(1, count)) < 1e-6
    True
    """
    most, tie = min(max(most, _FEWEST_DRAWS), MOST_DRAWS), 1e-7 * (1 + abs(observed))
    null, asked, pvalue = np.zeros(0), 0, 1.0
    tail = cache(tail) if tail else None
    while asked < most:
        count = min(_FEWEST_DRAWS + 2 * asked, most - asked, max(at_once, 1))
        null, asked = np.append(null, draw(count)), asked + count
        reached = np.flatnonzero(null >= observed - tie)
        enough = len(reached) >= _ENOUGH
        pvalue = _ENOUGH / (1 + reached[_ENOUGH - 1]) if enough else _share(reached, null)
        if asked >= _FEWEST_DRAWS and not (null > observed + tie).any():
            pvalue = min(pvalue, tail() if tail else _exponential_tail(observed, null))
        if asked >= _FEWEST_DRAWS and (enough or pvalue < _SETTLED):
            break
    return float(max(pvalue, tail()) if cautious and tail else pvalue)


def _share(reached: Array, null: Array) -> float:
    return (1 + len(reached)) / (1 + len(null))


def _exponential_tail(observed: float, null: Array) -> float:
    top = np.sort(null)[::-1][: len(null) // 10 + 1]
    if len(top) < 2 or top[0] == top[-1] or observed <= top[0]:
        return 1.0
    excess = float(np.sum(top - top[-1]))
    return len(top) / (1 + len(null)) * (1 + (observed - top[-1]) / excess) ** (1.0 - len(top))
