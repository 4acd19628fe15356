"""P(t) = exp(Qt) with its first and second derivatives, for many generators and gaps at once.

Q = Σ qⱼEⱼ, where Eⱼ has +1 at the j-th allowed move and −1 on the diagonal of its row. With λ the
largest rate of leaving a state, R = I + Q/λ is a stochastic matrix and

    P(t) = Σₙ Poisson(n; λt) Rⁿ.

No term is negative, so even a tiny probability has full relative accuracy, and no eigenvalue is
computed, so repeated and complex ones are no special case. The powers of R are formed once for
each generator, however many gaps share them. Where λt is large, the series gives P(t/2ˢ), which is
squared s times. Derivatives are in the log rates, with λ held fixed.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from markovlik.common import Array

LONG = 48.0
"""The λt past which squaring is quicker than a longer series."""


def basis(moves: Array, k: int) -> Array:
    """The matrices Eⱼ, shape (m, k, k), for `moves` of shape (m, 2)."""
    each = np.arange(len(moves))
    E = np.zeros((len(moves), k, k))
    E[each, moves[:, 0], moves[:, 1]] = 1
    E[each, moves[:, 0], moves[:, 0]] = -1
    return E


def fastest(E: Array, rates: Array) -> Array:
    """λ for each row of `rates`."""
    return np.maximum((rates @ -E.diagonal(axis1=1, axis2=2)).max(axis=-1), 1e-100)


def series_length(jumps: Array, k: int) -> Array:
    """Terms that leave a relative error near 1e-15, even in an entry k − 1 moves away."""
    return (jumps + 8 * np.sqrt(jumps)).astype(int) + 8 + k


def doublings(count: int) -> Iterator[tuple[int, int]]:
    """Pairs (h, n) that fill a table of powers from R¹: Rʰ times powers 1 to n gives the next n."""
    for level in range((count - 2).bit_length()):
        yield 1 << level, min(1 << level, count - 1 - (1 << level))


def poisson(jumps: Array, count: int) -> Array:
    """(count, gaps): the weights Poisson(n; λt) times exp(λt), for λt up to a few hundred."""
    most = max(jumps.max(), 1e-100)
    weights = np.empty((count, len(jumps)))
    weights[0], weights[1] = 1, jumps / most
    for h, n in doublings(count):
        np.multiply(weights[1 : n + 1], weights[h], out=weights[h + 1 : h + n + 1])
    weights[1:] *= np.cumprod(most / np.arange(1, count))[:, None]
    return weights


class Powers:
    """The first `count` powers of R for each row of `rates`: `table[g, a, n, b]` is Rⁿ[a, b].

    The rows of R that `cleared` marks are set to 0. For an absorbing state b, Rⁿ[a, b] is then the
    chance of entering it at the n-th step.
    """

    def __init__(self, E: Array, rates: Array, count: int, cleared: Array | None = None) -> None:
        (G, m), k = rates.shape, E.shape[1]
        self.E, self.shares = E, rates / fastest(E, rates)[:, None]
        stay = np.eye(k) if cleared is None else np.diag(1.0 - cleared)
        self.table = table = np.empty((G, k, count, k))
        table[:, :, 0] = np.eye(k)
        table[:, :, 1] = np.maximum(stay + (self.shares @ E.reshape(m, -1)).reshape(G, k, k), 0)
        self._wide = wide = table.reshape(G, k, -1)
        for h, n in doublings(count):
            next_ones = wide[:, :, (h + 1) * k : (h + n + 1) * k]
            np.matmul(table[:, :, h], wide[:, :, k : (n + 1) * k], out=next_ones)

    def with_derivatives(self) -> Array:
        """(generators, k, count, 1 + m, k): each power, followed by its derivatives."""
        G, k, count, _ = self.table.shape
        m = len(self.E)
        # The derivative of Rʰ⁺ⁿ is Rʰ ∂Rⁿ + ∂Rʰ Rⁿ. Each product is one of wide matrices.
        slopes = np.zeros((G, m, k, count * k))
        slopes[..., k : 2 * k] = self.shares[:, :, None, None] * self.E
        for h, n in doublings(count):
            first, new = slice(k, (n + 1) * k), slice((h + 1) * k, (h + n + 1) * k)
            moved = slopes[..., h * k : (h + 1) * k].reshape(G, -1, k) @ self._wide[:, :, first]
            onward = self.table[:, None, :, h] @ slopes[..., first]
            np.add(moved.reshape(onward.shape), onward, out=slopes[..., new])
        stacked = np.concatenate([self._wide[:, None], slopes], axis=1)
        return stacked.reshape(G, 1 + m, k, count, k).transpose(0, 2, 3, 1, 4)

    def curvature(self, Y: Array) -> Array:
        """(generators, m, m): an S such that S + Sᵀ is the Hessian of Σ Y · table. Overwrites Y.

        With Gⱼ = Σᵢₗ (Rⁱ)ᵀ Yⱼ₊ᵢ₊ₗ (Rˡ)ᵀ, the first derivative along Eₚ is G₁ · Eₚ, and the second
        along Eₚ and then E_q is Σⱼ Gⱼ₊₂ · Eₚ Rʲ E_q. Each Eₚ has a single row that is not 0.
        """
        (G, k, count, _), m = Y.shape, len(self.E)
        wide, tall, flat = Y.reshape(G, k, -1), Y.reshape(G, -1, k), self.E.reshape(m, -1).T
        for h, _ in doublings(count + 1):
            back = self.table[:, :, h].mT.copy()
            wide[:, :, : -h * k] += (tall @ back).reshape(G, k, -1)[:, :, h * k :]
            wide[:, :, : -h * k] += back @ wide[:, :, h * k :]
        onward = (self.E.sum(axis=1) @ self._wide[:, :, : -2 * k]).reshape(G, m, -1, k)
        sources = self.E.min(axis=2).argmin(axis=1)
        S = (onward.mT @ Y[:, sources, 2:]).reshape(-1, k * k) @ flat
        S = S.reshape(G, m, m) * self.shares[:, None]
        S.reshape(G, -1)[:, :: m + 1] += Y[:, :, 1].reshape(G, -1) @ flat / 2
        return S * self.shares[:, :, None]


class Transition:
    """P(t) for n gaps, and its derivatives.

    Parameters
    ----------
    E : (m, k, k)
    rates : (generators, m)
    which, t : (n,)
        The generator and the length of each gap.
    derive : bool
        Whether derivatives are wanted.

    Attributes
    ----------
    with_derivatives : (n, k, 1 + m, k)
        P, followed on the third axis by qⱼ ∂P/∂qⱼ.

    Examples
    --------
    >>> E = basis(np.array([[0, 1]]), 2)
    >>> found = Transition(E, np.array([[2.0]]), np.array([0]), np.array([0.5]))
    >>> found.with_derivatives[0, 0].round(4)
    array([[ 0.3679,  0.6321],
           [-0.3679,  0.3679]])
    """

    def __init__(
        self, E: Array, rates: Array, which: Array, t: Array, *, derive: bool = True
    ) -> None:
        n, k, G = len(t), E.shape[1], len(rates)
        jumps = fastest(E, rates)[which] * t
        squarings = math.ceil(math.log2(jumps.max())) if jumps.max() > LONG else 0
        jumps = jumps / 2.0**squarings
        count = int(series_length(jumps.max(), k))
        self._which, self._powers = which, Powers(E, rates, count)
        # A row for each gap, with its weights in the columns of its generator's powers.
        weights = (poisson(jumps, count) * np.exp(-jumps)).T
        columns = (which[:, None] * count + np.arange(count)).ravel()
        parts = weights.ravel(), columns, np.arange(n + 1) * count
        self._mix = weights if G == 1 else csr_array(parts, shape=(n, G * count))
        table = self._powers.with_derivatives() if derive else self._powers.table
        stacked = (self._mix @ table.swapaxes(1, 2).reshape(G * count, -1)).reshape(n, k, -1, k)
        self._halves = []
        for _ in range(squarings):
            self._halves += [stacked] if derive else []
            stacked = _square(stacked)
        self.with_derivatives = stacked

    def curvature(self, weight: Array) -> Array:
        """As `Powers.curvature`, of Σ weight · P for `weight` of shape (n, k, k)."""
        (G, m), (n, k, _) = self._powers.shares.shape, weight.shape
        crossed = np.zeros((G, m, m))
        for stacked in reversed(self._halves):
            P, dP = stacked[:, :, 0], stacked[:, :, 1:]
            # Rows of P² sum to 1, so a constant in a row of weights adds only rounding error.
            weight = weight - (weight * (P @ P)).sum(axis=2, keepdims=True)
            right = (dP.reshape(n, -1, k) @ weight.mT).reshape(n, k, m, k).transpose(0, 3, 1, 2)
            both = dP.transpose(0, 2, 1, 3).reshape(n, m, -1) @ right.reshape(n, -1, m)
            crossed += totals(self._which, both, G)
            weight = weight @ P.mT + P.mT @ weight
        Y = (self._mix.T @ weight.reshape(n, -1)).reshape(G, -1, k, k).swapaxes(1, 2)
        return crossed + self._powers.curvature(Y.copy())


def totals(group: Array, rows: Array, groups: int) -> Array:
    """The sum of the rows in each group."""
    width = math.prod(rows.shape[1:])
    places = (group[:, None] * width + np.arange(width)).ravel()
    return np.bincount(places, rows.ravel(), groups * width).reshape(groups, *rows.shape[1:])


def _square(stacked: Array) -> Array:
    """P² and its derivatives, with row sums put back to 1 so that rounding cannot double."""
    n, k = stacked.shape[:2]
    P = stacked[:, :, 0]
    out = (stacked.reshape(n, -1, k) @ P).reshape(stacked.shape)
    out[:, :, 1:] += (P @ stacked.reshape(n, k, -1)).reshape(stacked.shape)[:, :, 1:]
    sums = (out.reshape(-1, k) @ np.ones(k)).reshape(n, k, -1, 1)
    out[:, :, :1] /= sums[:, :, :1]
    out[:, :, 1:] -= out[:, :, :1] * sums[:, :, 1:]
    return out
