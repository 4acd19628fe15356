"""ML's information in a chain with two hidden states, by collocation.

The filter is one number: q, the chance of the second hidden state given the past. With its
derivative t = ∂logit(q)/∂θ it is a Markov chain. A symbol x has the chance p(q, x), and

    takes q to F(q, x),    takes t to A(q, x) t + b(q, x),    and scores g(q, x) t + c(q, x).

So the mean square of the score needs only three measures on q: its stationary law, and the first
and second moments of t. Each obeys a linear equation, driven by the one before. A measure is kept
as weights at Chebyshev nodes, and what falls between the nodes is shared out by interpolation,
which makes each equation one small solve.

q lies between the two entries of a column of the switches. As functions of logit(q), all of the
above are analytic within π of the real line, so on that scale the error falls geometrically with
the number of nodes, also where the chain forgets slowly.
"""

import numpy as np

from markovlik.common import Array
from markovlik.numerics.linalg import chunks, diagonal, divide, positive_inverse, symmetric
from markovlik.numerics.words import HiddenChain

NODES = (10, 15, 22, 33, 50, 75, 112, 168, 252)
SETTLED = 3e-6
"""How closely two numbers of nodes must agree. The larger is then right to about seven digits."""
_PER_UNIT = 3.5
"""Fewer nodes than this for each unit of logit(q) are seldom enough, and are not tried."""
_SHIFT = 1e-4
"""Keeps the logit finite where a switch is impossible, so that q can be 0 or 1."""


def information(chain: HiddenChain, slopes: HiddenChain) -> Array:
    """The information in one step, of shape (samples, d, d); NaN where it does not settle.

    Each sample gets more `NODES` until two in a row agree.
    """
    samples, d = slopes.start.shape[:2]
    found, waiting = np.full((samples, d, d), np.nan), np.arange(samples)
    before, fewest = found.copy(), np.minimum(_PER_UNIT * _Grid(chain.switches, 1).span, NODES[-2])
    for nodes in NODES:
        now, ready = np.full(before.shape, np.nan), np.flatnonzero(fewest[waiting] <= nodes)
        for part in chunks(len(ready), nodes**2 * chain.emissions.shape[-1], 1 << 16):
            rows = waiting[ready[part]]
            some = (HiddenChain(*(x[rows] for x in both)) for both in (chain, slopes))
            now[ready[part]] = at_nodes(*some, nodes=nodes)
        done = _agree(before, now)
        found[waiting[done]] = now[done]
        waiting, before = waiting[~done], now[~done]
        if not len(waiting):
            break
    return found


def at_nodes(chain: HiddenChain, slopes: HiddenChain, *, nodes: int) -> Array:
    """The information as this many nodes give it. Arrays are (samples, [d,] symbols, nodes)."""
    grid = _Grid(chain.switches, nodes)
    q0, q1 = grid.first[:, None], grid.second[:, None]
    e0, e1 = chain.emissions[:, 0, :, None], chain.emissions[:, 1, :, None]
    de0, de1 = slopes.emissions[:, :, 0, :, None], slopes.emissions[:, :, 1, :, None]
    P, dP = chain.switches[..., None, None], slopes.switches[..., None, None]

    p = q0 * e0 + q1 * e1
    r0, r1 = divide(q0 * e0, p), divide(q1 * e1, p)  # the hidden state, given this symbol too
    g, c = r1 - q1, divide(q0[:, None] * de0 + q1[:, None] * de1, p[:, None])
    dr1 = divide(q0 * q1, p**2)[:, None] * (de1 * e0[:, None] - de0 * e1[:, None])
    next0, next1 = r0 * P[:, 0, 0] + r1 * P[:, 1, 0], r0 * P[:, 0, 1] + r1 * P[:, 1, 1]
    memory, stretch = P[:, 1, 1] - P[:, 0, 1], divide(1.0, next0 * next1)
    A = memory * r0 * r1 * stretch
    b = memory[:, None] * dr1 + r0[:, None] * dP[:, :, 0, 1] + r1[:, None] * dP[:, :, 1, 1]
    b = b * stretch[:, None]

    shared = grid.shares(next0, next1)
    samples, d = b.shape[:2]
    arriving = shared.reshape(samples, -1, nodes)

    def remainder(kept: Array) -> Array:
        """I minus what a step keeps of a measure. Its solve gives the steady one of a source."""
        return np.eye(nodes) - np.einsum("sxj,sxjl->slj", kept, shared)

    def squares(slope: Array, shift: Array, weight: Array) -> Array:
        """Σ weight (slope·t + shift)², but for t², as a half to be added to its transpose."""
        half = weight[:, None] * (slope[:, None] * first[:, :, None] + law[:, None] * shift / 2)
        return half.reshape(samples, d, -1) @ shift.reshape(samples, d, -1).mT

    law = np.linalg.solve(remainder(p) + 1 / nodes, np.full((samples, nodes, 1), 1 / nodes)).mT
    source = ((p * law)[:, None] * b).reshape(samples, d, -1) @ arriving
    first = np.linalg.solve(remainder(p * A), source.mT).mT
    # Of the second moments only one sum is needed, so the transposed equation is solved, once.
    later = np.linalg.solve(remainder(p * A**2).mT, (p * g**2).sum(axis=1)[..., None])
    carried = squares(A, b, p * (arriving @ later).reshape(p.shape))
    return symmetric(carried + squares(g, c, p))


class _Grid:
    """Chebyshev nodes in logit(q) over the filter's range: `first` is 1 − q and `second` is q."""

    def __init__(self, switches: Array, nodes: int) -> None:
        self._shift = _SHIFT * (switches.min(axis=1) <= 0).T[..., None, None]
        ends = self._logit(switches[:, None, :, 0], switches[:, None, :, 1])
        self._middle, self._half = ends.mean(axis=-1, keepdims=True), np.diff(ends) / 2
        self.span = 2 * np.abs(self._half[:, 0, 0])
        angles = np.pi * (np.arange(nodes) + 0.5) / nodes
        self._nodes, self._weights = np.cos(angles), np.sin(angles) * (-1) ** np.arange(nodes)
        odds = np.exp(self._middle + self._half * self._nodes)
        whole = (1 + self._shift.sum(axis=0)) / (1 + odds)
        self.first = (whole - self._shift[0])[:, 0]
        self.second = (whole * odds - self._shift[1])[:, 0]

    def shares(self, first: Array, second: Array) -> Array:
        """Each node's share in these values of the filter, by the barycentric formula."""
        with np.errstate(all="ignore"):  # the range is a point where the chain has no memory
            places = np.nan_to_num((self._logit(first, second) - self._middle) / self._half)
        gaps = np.clip(places, -1, 1)[..., None] - self._nodes
        gaps[gaps == 0] = 1e-200
        terms = np.divide(self._weights, gaps, out=gaps)
        terms /= (terms @ np.ones(len(self._nodes)))[..., None]
        return terms

    def _logit(self, first: Array, second: Array) -> Array:
        return np.log((second + self._shift[1]) / (first + self._shift[0]))


def _agree(before: Array, now: Array) -> Array:
    """Whether the variances agree. Where the information is singular, its entries must."""
    size = np.abs(diagonal(now))
    old, new = (diagonal(positive_inverse(x, 1e-10 * size)) for x in (before, now))
    scale = np.sqrt(size[:, :, None] * size[:, None]) + 1e-15 * size.max(axis=-1)[:, None, None]
    entries = (np.abs(now - before) <= SETTLED * scale).all(axis=(1, 2))
    singular = np.isnan(old[:, 0]) & np.isnan(new[:, 0])
    rounding = 1e-14 * (size * new).max(axis=-1, keepdims=True)  # as much as the inverse magnifies
    return entries & (singular | (np.abs(new - old) <= (SETTLED + rounding) * new).all(axis=-1))
