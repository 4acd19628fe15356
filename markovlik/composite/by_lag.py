"""The objective of any method in an observed chain: Σ W⁰_a log π_a + Σ_h Σ Wʰ_ab log (Pʰ)_ab.

Wʰ sums the pairs that lie h apart, with a sign and a weight, over each piece's own windows. So end
effects are exact, and after counting the cost does not depend on the length of the data.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.composite.pieces import Factor, Method, Sites
from markovlik.composite.scores import Scores, each, inner
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, packed, product, symmetric

FEW_WORDS = 512
"""A piece with no more words than this is counted whole, and any other factor by factor."""


class Pattern(NamedTuple):
    """What is counted: the symbols at `sites`, in every unbroken window of `width`."""

    width: int
    sites: Sites

    @classmethod
    def whole(cls, width: int) -> "Pattern":
        return cls(width, tuple(range(width)))

    def symbols(self, words: Array, k: int) -> dict[int, Array]:
        """By site, the symbols of words that are numbered in base k."""
        return dict(zip(self.sites, np.unravel_index(words, (k,) * len(self.sites)), strict=True))


PAIRS = Pattern.whole(2)

FactorWeights = dict[Factor, float]


def patterns(method: Method, k: int) -> dict[Pattern, FactorWeights]:
    """What a method counts on k states, with the factors that each count serves.

    Their weights are scaled so that the method's largest is 1. For each width, some pattern begins
    at site 0.
    """
    found: dict[Pattern, FactorWeights] = {}
    for piece, weight in method.in_chain.terms:
        whole = len(piece.sites) <= 2 or k ** len(piece.sites) <= FEW_WORDS
        if not whole and all(factor.site for factor in piece.factors):
            found.setdefault(Pattern(piece.width, (0,)), {})
        for factor, sign in piece.factors.items():
            sites = piece.sites if whole else tuple(sorted({factor.site, factor.site + factor.lag}))
            factors = found.setdefault(Pattern(piece.width, sites), {})
            factors[factor] = factors.get(factor, 0.0) + sign * weight / method.scale
    return found


def summed(table: Array, symbols: Mapping[int, Array], factor: Factor, k: int) -> Array:
    """Counts of words, (samples, words), as counts of one factor's k or k² cells."""
    cell = symbols[factor.site]
    if factor.lag:
        cell = cell * k + symbols[factor.site + factor.lag]
    shape = len(cell), k * k if factor.lag else k
    return table @ sparse.csr_array((np.ones(len(cell)), cell, np.arange(len(cell) + 1)), shape)


def word_scores(s: Scores, symbols: Mapping[int, Array], factors: FactorWeights) -> Array:
    """The score that some factors give each word, of shape (samples, d, words)."""
    total = np.zeros(1)
    for (site, lag), weight in factors.items():
        a = symbols[site]
        total = total + weight * (s.w(lag)[..., a, symbols[site + lag]] if lag else s.v[..., a])
    return total


def logs(chances: Array) -> Array:
    """Logarithms with a floor, flattened to (samples, cells)."""
    return np.log(np.maximum(chances, 1e-300)).reshape(len(chances), -1)


def log_laws(P: Array, lags: Iterable[int]) -> Iterator[Array]:
    """log π or log Pʰ, for lags in rising order."""
    power, reached = P, 1
    for lag in lags:
        if lag > reached:
            power, reached = power @ np.linalg.matrix_power(P, lag - reached), lag
        yield logs(power if lag else chain.stationary(np.maximum(P, 0)))


def value(P: Array, weights: Mapping[int, Array]) -> Array:
    """The objective, for `weights` W by rising lag, each of shape (samples, cells)."""
    terms = zip(weights.values(), log_laws(P, weights), strict=True)
    return np.add.reduce([np.einsum("sc,sc->s", W, log) for W, log in terms])


def add_other_lags(s: Scores, weights: Mapping[int, Array], slope: Array, hessian: Array) -> None:
    """For all lags but 1, add ∂/∂p_ab to `slope`, and the Hessian at a fixed ∂P/∂θ to `hessian`."""
    if 0 in weights:
        state = packed(weights[0][:, None, :])
        pull = s.odds * product(state, s.Z)
        slope += pull
        hessian -= product(s.v * state, s.v.mT)
        hessian += symmetric(product(s.v, np.einsum("siab,sab->sai", s.dP, pull)))
    ratio = np.zeros(1)  # Σ Wʰ / Pʰ over the longer lags, carried back to just after step `lag`
    for lag in range(max(weights), 1, -1):
        if lag in weights:
            W, w = packed(weights[lag].reshape(s.P.shape)), s.w(lag)
            ratio = ratio + divide(W, s.power(lag))
            hessian -= inner(w * each(W), w)
        slope += product(s.power(lag - 1).mT, ratio)
        hessian += symmetric(inner(s.power_derivative(lag - 1), product(each(ratio), s.dP.mT)))
        ratio = product(ratio, s.P.mT)
    slope += ratio
