"""A chain given by its transition matrix P: stationary law, classes and sampling.

The stationary law solves πP = π. The fundamental matrix Z = (I − P + 1π)⁻¹ exists for every
chain with one closed class, periodic or not. A chain of order r is an array of shape
(k,) * (r + 1), indexed by the r last symbols, oldest first, and then the next one.
"""

import math
from bisect import bisect_left
from itertools import accumulate

import numpy as np
from scipy.sparse import csgraph, csr_array

from markovlik.common import Array, Seed, generator
from markovlik.numerics.linalg import inverse, rolled

_TINY = 1e-290


def stationary(P: Array) -> Array:
    """The stationary law of each matrix in a stack, which must have one closed class.

    The Grassmann–Taksar–Heyman algorithm never subtracts, so even a probability of 1e-200
    keeps its relative accuracy.

    >>> stationary(np.array([[0.9, 0.1], [0.3, 0.7]])).round(2).tolist()
    [0.75, 0.25]
    """
    work = rolled(np.asarray(P) * 1.0, -2).copy()
    k = len(work)
    rows, columns = np.nonzero(work.reshape(k, k, -1).any(axis=-1))
    band = int(np.abs(rows - columns).max(initial=0))  # elimination never widens a band
    leaving, pi = np.ones_like(work[0]), np.ones_like(work[0])
    for i in range(k - 1, 0, -1):
        near = slice(max(0, i - band), i)
        leaving[i] = work[i, near].sum(axis=0) + _TINY
        work[near, near] += work[near, i, None] * (work[i, near] / leaving[i])
    for i in range(1, k):
        pi[i] = (pi[:i] * work[:i, i]).sum(axis=0) / leaving[i]
        pi[: i + 1] /= 1 + pi[i]
    return rolled(pi, 1)


def fundamental(P: Array, pi: Array) -> Array:
    """Z = (I − P + 1π)⁻¹."""
    return inverse(pi[..., None, :] - P + np.eye(P.shape[-1]))


def powers(P: Array, exponents: Array) -> Array:
    """P to each of the whole `exponents`, along a new first axis."""
    result = np.broadcast_to(np.eye(P.shape[-1]), (len(exponents), *P.shape)).astype(P.dtype)
    for bit in range(int(exponents.max(initial=0)).bit_length()):
        odd = (exponents >> bit) & 1 == 1
        result[odd] = result[odd] @ P
        P = P @ P
    return result


def visits(P: Array, lengths: Array) -> Array:
    """I + P + … + P^(L−1) for each L in `lengths`, along a new first axis."""
    k, eye = P.shape[-1], np.broadcast_to(np.eye(P.shape[-1]), P.shape)
    return powers(np.block([[P, eye], [np.zeros_like(eye), eye]]), lengths)[..., :k, k:]


def classes(P: Array) -> tuple[list[Array], list[bool]]:
    """The communicating classes, by their first state, and whether each is closed."""
    moves = csr_array(P > 0)
    _, label = csgraph.connected_components(moves, connection="strong")
    source, target = (label[ends] for ends in moves.nonzero())
    leaky = set(source[source != target])
    order = list(dict.fromkeys(label))
    return [np.flatnonzero(label == c) for c in order], [c not in leaky for c in order]


def reachable(P: Array) -> Array:
    """For a stack of matrices, whether each state leads to each other in any number of steps."""
    k = P.shape[-1]
    reach = ((P > 0) | np.eye(k, dtype=bool)).astype(np.float32)
    for _ in range(k.bit_length()):
        reach = np.minimum(reach @ reach, 1)
    return reach > 0


def lift(P: Array) -> Array:
    """A chain of order r ≥ 1 as a first-order chain on its words of r symbols."""
    k = P.shape[-1]
    rows = P.reshape(-1, k)
    word = np.arange(len(rows))[:, None]
    lifted = np.zeros((len(rows), len(rows)))
    lifted[word, (word * k + np.arange(k)) % len(rows)] = rows
    return lifted


def sample(
    P: Array, n: int, replicates: int = 1, rng: Seed = None, *, start: int | None = None
) -> Array:
    """State numbers of shape (replicates, n) from a chain of any order.

    Paths begin in equilibrium, or in the state (for a higher order, the word) `start`.
    """
    random = generator(rng)
    P = np.asarray(P, float)
    if P.ndim == 1:
        P = np.tile(P, (len(P), 1))
    k = P.shape[-1]
    law = stationary(lift(P)) if start is None else np.eye(P.size // k)[start]
    first = random.choice(len(law), size=replicates, p=law)
    path = np.empty((replicates, n), np.min_scalar_type(k))
    path[:, 0] = first % k
    path[:, 1:] = follow(P, first, random.random((replicates, n - 1))) % k
    return path


def follow(P: Array, first: Array, uniforms: Array) -> Array:
    """The word after each step, for paths that begin at `first` and use these uniforms.

    `uniforms` and the result have shape (paths, steps). A few long paths are cut into stretches
    that advance side by side. A first pass runs each stretch from every word to find where it
    would end, which tells each where it really begins.
    """
    k, (paths, steps) = P.shape[-1], uniforms.shape
    cumulative = P.reshape(-1, k).cumsum(axis=1)
    words = len(cumulative)
    # Row w owns the numbers from 2w to 2w + 1, so one search serves all rows.
    cells = np.flatnonzero(P > 0)
    edges = (cumulative / cumulative[:, -1:] + 2 * np.arange(words)[:, None]).ravel()[cells]
    after = 2.0 * (cells % words)

    def advance(position: Array, uniforms: Array, out: Array | None = None) -> Array:
        for t, uniform in enumerate(uniforms):
            position = after[edges.searchsorted(position + uniform)]
            if out is not None:
                out[t] = position
        return position

    if paths <= 6 and words > 8:  # too few to go side by side, and too many words for two passes
        ends, nexts = edges.tolist(), after.tolist()
        walks = (
            accumulate(row.data, lambda at, u: nexts[bisect_left(ends, at + u)], initial=2 * word)
            for word, row in zip(first.tolist(), uniforms, strict=True)
        )
        return np.array([np.fromiter(walk, np.int32, steps + 1)[1:] // 2 for walk in walks])
    parts = max(1, math.isqrt(steps)) if paths * words <= 64 else 1
    padded = np.zeros((paths, parts * -(-steps // parts)))
    padded[:, :steps] = uniforms
    uniforms = padded.reshape(paths, parts, -1).T
    begin = np.tile(2.0 * first, (parts, 1))
    if parts > 1:
        ends = advance(2.0 * np.arange(words)[:, None, None], uniforms)
        for part in range(1, parts):
            begin[part] = ends[(begin[part - 1] // 2).astype(int), part - 1, np.arange(paths)]
    visited = np.empty(uniforms.shape, np.min_scalar_type(2 * words))
    advance(begin, uniforms, visited)
    return visited.T.reshape(paths, -1)[:, :steps] // 2
