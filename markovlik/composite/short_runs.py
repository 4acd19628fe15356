"""J and K of a whole sample, whose runs may be short and need not be in equilibrium.

The score is a sum of factors u⁽ʰ⁾ or v, one for each window of each piece. So K sums T(h, j, l),
the covariance of a factor of lag h with one of lag j that starts l later, as often as a run holds
both their windows. A factor u has mean 0 given the past, so it meets only what starts before it
ends, and later factors v. Those last fade like Pˡ, and past twice the method's width they are
summed in closed form.

T depends on the law of the state where the earlier window starts. That is π for a method that
needs an equilibrium. For any other it is the observed law of the windows' first states.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.composite.pieces import Method
from markovlik.composite.scores import Scores, each, inner
from markovlik.numerics import chain
from markovlik.numerics.linalg import packed, product, symmetric

TAIL = -1
"""In place of a lag: all the factors v from there on."""


class Meetings(NamedTuple):
    """Each way in which two factors of a method can lie beside one another.

    `kinds` lists the distinct (h, j, l). `starts` lists the distinct (width of the wider window,
    steps from the first window's start to the first factor). The rest has an entry for each way.
    """

    kinds: Array
    starts: Array
    kind: Array
    start: Array
    extent: Array
    weight: Array


def sample_moments(
    s: Scores, method: Method, first: Mapping[int, Array], symbols: Array, count: Array
) -> tuple[Array, Array]:
    """J and K, with the method's largest weight taken as 1.

    `first[width]` counts the first states of the windows of that width, (samples, k). There are
    `count[i]` runs of `symbols[i]` symbols.
    """

    def law(width: int, steps: int) -> Array:
        if method.needs_equilibrium:
            return s.pi * first[width].sum(axis=-1, keepdims=True)
        return (first[width][:, None] @ s.power(steps))[:, 0] if steps else first[width]

    by_lag: dict[int, Array] = {}
    for width, site, lag, weight in _factors(method):
        by_lag[lag] = by_lag.get(lag, 0.0) + weight * law(width, site)
    J = np.add.reduce([s.information(lag, counted) for lag, counted in by_lag.items()])

    met, far = _meetings(method), 2 * method.in_chain.width
    windows = np.maximum(symbols - np.arange(far + 1)[:, None] + 1, 0) @ count
    held = np.where(met.kinds[met.kind, 1] == TAIL, 1, windows[met.extent])
    often = met.weight * held / windows[met.starts[met.start, 0]]
    laws = np.stack([law(*start).ravel() for start in met.starts.tolist()])
    laws = sparse.csr_array((often, (met.kind, met.start))) @ laws
    later = {}
    if method.needs_equilibrium:
        later = {0: s.v, TAIL: _tail(s, symbols - far + 1, count)}
    K = np.zeros_like(J)
    for (h, j, shift), counted in zip(met.kinds.tolist(), laws, strict=True):
        if not counted.any():
            continue
        counted = packed(counted.reshape(len(J), -1, 1))
        if j in later:
            K += _with_state(s, counted, h, later[j], shift)
        else:
            K += _with_pair(s, counted, h, j, shift)
    return J, symmetric(K)


def _factors(method: Method) -> list[tuple[int, int, int, float]]:
    """The width of its piece, the site, the lag and the weight of each factor."""
    totals: dict[tuple[int, int, int], float] = {}
    for piece, weight in method.in_chain.terms:
        for factor, sign in piece.factors.items():
            key = piece.width, factor.site, factor.lag
            totals[key] = totals.get(key, 0.0) + sign * weight / method.scale
    return [(*key, weight) for key, weight in totals.items()]


@lru_cache(maxsize=8)
def _meetings(method: Method) -> Meetings:
    *places, weights = map(np.array, zip(*_factors(method), strict=True))
    width, site, lag = places
    a, b = np.indices((len(lag), len(lag))).reshape(2, -1)  # the earlier factor, and the later
    far = 2 * method.in_chain.width
    last = np.where(lag[b] > 0, lag[a] - 1, far - width[b] - site[a] + site[b])
    a, b = a.repeat(last + 1), b.repeat(last + 1)
    ends = np.cumsum(last + 1)
    shift = np.arange(len(a)) - (ends - last - 1).repeat(last + 1)
    h, j = lag[a], np.where((lag[b] == 0) & (shift == last.repeat(last + 1)), TAIL, lag[b])
    # Two factors that start together are met once, and a v tells nothing of a u from its site on.
    share = np.where(shift > 0, 1.0, np.select([h == j, (h > j) & (j > 0)], [0.5, 1.0], 0.0))
    opens = site[a] + shift - site[b]  # where the later factor's window starts
    extent = np.maximum(width[a], opens + width[b]) - np.minimum(opens, 0)
    used = share > 0

    def distinct(*columns: Array) -> tuple[Array, Array]:
        rows = np.stack(columns)[:, used]
        keys = np.ravel_multi_index(tuple(rows - TAIL), (far + 2,) * len(columns))
        _, index, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return rows.T[index], inverse

    kinds, kind = distinct(h, j, shift)
    starts, start = distinct(np.maximum(width[a], width[b]), site[a] - np.minimum(opens, 0))
    weight = share * weights[a] * weights[b]
    return Meetings(kinds, starts, kind, start, extent[used], weight[used])


def _tail(s: Scores, windows: Array, count: Array) -> Array:
    """Σ (m − l) Pˡ v over l < m and over the runs, where a run holds m of the widest windows."""
    windows, count = windows[windows > 0], count[windows > 0]
    once = product(s.v, s.forward_Z.mT)
    twice = product(product(once, s.forward_Z.mT), s.P.mT)
    forgotten = np.tensordot(count, np.eye(s.P.shape[-1]) - chain.powers(s.P, windows), 1)
    return (count @ windows) * once - twice @ forgotten.mT


def _carried(s: Scores, first: Array, h: int, steps: int) -> Array:
    """Σ_a first_a (P^steps)_ab u⁽ʰ⁾_ad, at [b, d]."""
    if steps == 0:
        return each(first) * s.w(h)
    return product(each(first * s.power(steps)).mT, s.w(h))


def _back(s: Scores, values: Array, steps: int) -> Array:
    """The mean of a function of the state on its last axis, so many steps before."""
    if steps == 0:
        return values
    P = s.power(steps).mT
    return product(values, P if values.ndim == 3 else each(P))


def _with_pair(s: Scores, first: Array, h: int, j: int, shift: int) -> Array:
    """T for two factors u."""
    carried = _carried(s, first, h, shift)
    if shift + j >= h:
        return inner(carried * each(s.power(h - shift)), _back(s, s.w(j), shift + j - h))
    return inner(_back(s, carried, h - shift - j), s.power_derivative(j))


def _with_state(s: Scores, first: Array, h: int, values: Array, shift: int) -> Array:
    """T for any factor and a function of a later state."""
    if shift < h:
        there = (_carried(s, first, h, shift) * each(s.power(h - shift))).sum(axis=-1)
        return product(there, values.mT)
    at_end = (each(first) * s.power_derivative(h)).sum(axis=-2) if h else first.mT * s.v
    return product(at_end, _back(s, values, shift - h).mT)
