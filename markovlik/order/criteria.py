"""Orders chosen without a test: AIC, BIC and the fluctuations of Peres and Shields.

The criteria of each order up to the highest, M, are those of `fit_order`. It scores every symbol
after the first of its run, and counts the moves that were seen.

The fluctuation Δⱼ is the largest |n(va) − n(v) p̂(a | last j symbols of v)| over symbols a and
contexts v of j+1 to M+1 symbols. It collapses once j reaches the order, so the ratio rule takes
the j that maximises Δⱼ₋₁/Δⱼ. The rule is a reconstruction, and cannot give 0.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent
from markovlik.data import Data, Sequences
from markovlik.data.words import Words
from markovlik.engine.nested import aic, bic
from markovlik.transitions.contexts.solution import levels_of
from markovlik.transitions.contexts.tree import Level

_CELLS_AT_ONCE = 2**16


def _fit_each_order(words: Words) -> list[Level]:
    """The chains of order 0, 1, ..., all fitted to the last symbols of `words`."""
    fits = [Level(words.complete())]
    while fits[-1].words.width > 1:
        fits.append(Level(fits[-1].words.without_oldest()))
    return fits[::-1]


def information_criteria(data: Data, highest: int, progress: Progress = silent) -> pd.DataFrame:
    """Log-likelihood, parameters, AIC and BIC of each order up to the highest.

    A table of triples has no single steps, so all its orders score the last symbols of those.
    """
    if not isinstance(data, Sequences):
        fits, early = _fit_each_order(data.words(highest + 1)), np.zeros(highest + 1)
    else:
        fits = levels_of(data, highest, progress)
        fits[0], early = Level(fits[1].words.without_oldest()), _early_logliks(data, fits)
    loglik = np.array([fit.words.counts @ np.log(fit.probability) for fit in fits]) + early
    moves, base = np.zeros(len(data.states)), fits[1].words.base
    moves[fits[1].contexts.astype(np.intp)] = fits[1].sizes - 1
    each = [moves[(fit.contexts % base).astype(np.intp)] for fit in fits[1:]]
    # A context that no longer one extends stays a row of every higher order.
    ends = [
        np.delete(own, b.under(a)[1]).sum()
        for own, (a, b) in zip(each, pairwise(fits[1:]), strict=False)
    ]
    counted = [own.sum() for own in each] + np.cumsum([0, *ends])
    parameters = np.array([fits[0].sizes[0] - 1, *counted])
    columns = {
        "loglik": loglik,
        "parameters": parameters,
        "AIC": aic(loglik, parameters),
        "BIC": bic(loglik, parameters, fits[0].totals[0]),
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(fits), name="order"))


def _early_logliks(data: Sequences, fits: list[Level]) -> Array:
    """For each order, that of the steps too early in their runs, by the contexts that they have."""
    codes, k, each = data.codes, len(data.states), np.zeros(len(fits))
    at = np.flatnonzero((codes < k) & (np.roll(codes, 1) == k))
    word = codes[at].astype(fits[-1].words.keys.dtype)
    for length, fit in enumerate(fits[1:-1], 1):
        goes_on = codes[at + 1] < k
        at = at[goes_on] + 1
        word = word[goes_on] * (k + 1) + codes[at]
        each[length + 1] = np.log(fit.probability[fit.words.keys.searchsorted(word)]).sum()
    return each.cumsum()


def fluctuations(words: Words, progress: Progress = silent) -> Array:
    """Δ₀ to Δ_M, from words of M + 2 symbols."""
    fits = _fit_each_order(words)
    delta = np.zeros(len(fits) - 1)
    step = max(_CELLS_AT_ONCE // words.base, 1)
    for length, long in enumerate(fits):
        for j in range(length):
            progress((length * (length - 1) + 2 * j) / (len(fits) * len(delta)))
            for start in range(0, len(long.totals), step):
                # A context seen n times cannot be off by more than n.
                contexts = start + np.flatnonzero(long.totals[start : start + step] > delta[j])
                if len(contexts):
                    delta[j] = max(delta[j], _largest_gap(long, contexts, fits[j]))
    return delta


def _largest_gap(long: Level, contexts: Array, short: Level) -> float:
    """Over these contexts and every symbol that `short` allows after them, seen or not."""
    base, keys = long.words.base, long.words.keys
    suffix = long.contexts[contexts] % base ** (short.words.width - 1)
    rows = np.searchsorted(short.contexts, suffix)
    sizes = short.sizes[rows]
    cells = np.arange(sizes.sum()) + np.repeat(short.first[rows] - np.cumsum(sizes) + sizes, sizes)
    contexts = np.repeat(contexts, sizes)
    wanted = long.contexts[contexts] * base + short.words.keys[cells] % base
    place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    seen = long.words.counts[place] * (keys[place] == wanted)
    return float(np.abs(seen - long.totals[contexts] * short.probability[cells]).max())


def sharpest_drop(delta: Array) -> int | None:
    """The j ≥ 1 that maximises Δⱼ₋₁/Δⱼ; None when nothing fluctuates.

    >>> sharpest_drop(np.array([14.6, 9.0, 2.8, 2.2]))
    2
    """
    if not delta[0] > 0:
        return None
    return int(np.argmax(delta[:-1] / np.maximum(delta[1:], 1e-9))) + 1  # a drop to 0 wins
