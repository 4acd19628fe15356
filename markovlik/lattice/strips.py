"""Exact efficiencies on an endless strip, whose columns are a Markov chain on 2^width states.

The transfer matrix is T_ab = exp(θᵀt_ab), where t_ab holds the bonds between two columns and half
of each one's own terms. With its top eigenvalue λ and vector v, P_ab = T_ab v_b / (λ v_a) and
π = v². So ML's information is the chain's, and block PL is the chain's PL of that order.

A block of b columns spans L = b + 1 steps. With u = ∂log P, w = ∂log P^L and I = E[uuᵀ],

    J = L I − E[wwᵀ],   K = J + Σ_h (C_h + C_hᵀ),   C_h = J − h I + E[w(x_0, x_L) w(x_h, x_L+h)ᵀ],

over the lags h = 1 … b at which two blocks overlap. The bonds between two columns are a Kronecker
product over the rows, so P is applied to a matrix half a column at a time, for 2^(1 − width/2) of
the work of a full product.

For Besag's PL, a site's score has mean 0 given all other sites. So K holds only each site with
itself, which gives J, and with its neighbours.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, reports_progress, silent, stage, whole
from markovlik.errors import LimitError, NoEstimateError
from markovlik.lattice.field import BOUNDS, as_theta, lines, neighbour_sums
from markovlik.limits import MAX_EXACT_SIDE, MAX_STRIP_WIDTH, MAX_STRIP_WORK
from markovlik.numerics.linalg import chunks, diagonal, divide, outer, positive_inverse, symmetric

LEAST_GAP = 1e-6
"""Under this relative gap between T's two largest eigenvalues, rounding spoils the result."""
LEAST_INFORMATION = 1e-8
"""As does a J whose pivots are under this share of ML's information."""
SIGNS = np.array([-1.0, 1.0])


@reports_progress
def efficiency(
    theta: ArrayLike, width: int = 6, columns: int = 0, *, progress: Progress = silent
) -> Array:
    """ML's limiting variance over PL's for α and β, on a long strip: from (..., 2) to (..., 2).

    `columns` is the number of whole columns in each block, and 0 gives Besag's PL. In a stack, a
    point at which the strip is so ordered that rounding spoils the result is NaN.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.lattice.efficiency([0, 0.4], width=4, columns=2).round(3).tolist()
    [0.95, 0.825]
    """
    return efficiencies(theta, width, [columns], progress)[0]


def efficiencies(
    theta: ArrayLike, width: int, columns: Sequence[int], progress: Progress = silent
) -> Array:
    """`efficiency` for several sizes of block in one pass, along a new first axis."""
    theta, width = as_theta(theta), whole("width", width, 1)
    columns, points = [whole("columns", m, 0) for m in columns], theta.reshape(-1, 2)
    if width > MAX_STRIP_WIDTH or max(columns) > MAX_EXACT_SIDE:
        raise LimitError(
            f"Exact efficiencies need a width of at most {MAX_STRIP_WIDTH} and blocks of at most "
            f"{MAX_EXACT_SIDE} columns, not {width:,} and {max(columns):,}."
        )
    if len(points) > (most := MAX_STRIP_WORK // (4**width * (max(columns) + 2))):
        raise LimitError(f"At this width and block, give at most {most:,} values of theta.")
    found = np.full((len(columns), *points.shape), np.nan)
    inside = np.flatnonzero((np.abs(points) <= BOUNDS).all(axis=-1))
    for part in chunks(len(inside), 4**width, 1 << 15):
        with np.errstate(all="ignore"):
            report = stage(progress, part.start / len(inside), part.stop / len(inside))
            found[:, inside[part]] = _efficiencies(points[inside[part]], width, columns, report)
        progress(part.stop / len(inside))
    if theta.ndim == 1 and np.isnan(found).any():
        raise NoEstimateError(
            "Here the strip is so nearly frozen in one pattern that rounding spoils its "
            "efficiencies. Move α and β toward 0, or narrow the strip."
        )
    return found.reshape(len(columns), *theta.shape)


def _efficiencies(theta: Array, width: int, columns: list[int], progress: Progress) -> Array:
    strip = Strip(theta, width)
    moments = {0: _besag(strip, theta, width)} if 0 in columns else {}
    for size, found in strip.blocks(columns):
        moments[size] = found
        progress((size / max(columns)) ** 2)
    floor, ratios = LEAST_INFORMATION * diagonal(strip.information), []
    best = diagonal(positive_inverse(strip.information, floor))
    for J, K in (moments[size] for size in columns):
        bread = positive_inverse(J, floor)
        ratios.append(best / diagonal(bread @ K @ bread))
    return np.where(strip.mixing[:, None], np.minimum(ratios, 1), np.nan)


@cache
def _statistics(width: int) -> Array:
    """t_ab, of shape (2, k, k)."""
    x = lines(width)
    own = np.array([x.sum(axis=1), (x[:, 1:] * x[:, :-1]).sum(axis=1)]) / 2
    t = own[:, :, None] + own[:, None, :]
    t[1] += x @ x.T
    return t


class Strip:
    """The chain of columns at each θ of a stack. `mixing` says where it can be computed.

    Arrays have the points on their first axis, and then the parameters if they are derivatives.
    """

    def __init__(self, theta: Array, width: int) -> None:
        t = _statistics(width)
        logs = np.tensordot(theta, t, axes=1)
        logs -= logs.max(axis=(1, 2), keepdims=True)
        T = np.exp(logs)
        values, vectors = np.linalg.eigh(T)
        self.mixing = np.abs(values[:, :-1]).max(axis=1) < (1 - LEAST_GAP) * values[:, -1]
        T[~self.mixing], v = 1, np.abs(vectors[..., -1:])
        for _ in range(4):  # gives the small entries their relative accuracy
            v = T @ v
        self.P = P = T * v.mT / (T @ v)
        self.pi = v[..., 0] ** 2 / (v**2).sum(axis=1)
        # ∂log p_ab = t_ab − E t + g_b − g_a, where g = ∂log v solves g − Pg = E[t | a] − E t.
        ahead = np.vecdot(P[:, None], t)
        mean = ahead @ self.pi[..., None]
        self.g = g = np.linalg.solve(np.eye(len(t[0])) - P + self.pi[:, None], (ahead - mean).mT).mT
        u = t + g[:, :, None] - (g + mean)[..., None]
        self.dP, self.information = P[:, None] * u, self._expected(P, u, u)
        # P is the bonds between two columns, with its columns and then its rows rescaled.
        halves = map(lines, (width // 2, width - width // 2))
        self._bonds = [np.exp(theta[:, 1, None, None, None] * (x @ x.T)) for x in halves]
        self._columns = (np.exp(diagonal(logs) / 2)[..., None] * v)[:, None]
        self._rows = 1 / self._bonded(self._columns)

    def step(self, X: Array) -> Array:
        """P X, for X of shape (points, any, k, any)."""
        return self._rows * self._bonded(self._columns * X)

    def blocks(self, sizes: Sequence[int]) -> Iterator[tuple[int, tuple[Array, Array]]]:
        """Each size above 0 in rising order, with J and K for blocks of so many columns."""
        powers, derivative = [self.P], self.dP
        for size in range(1, max(sizes) + 1):
            derivative = self.step(derivative) + self.dP @ powers[-1][:, None]
            powers.append(self.step(powers[-1][:, None])[:, 0])
            if size in sizes:
                yield size, self._moments(powers, divide(derivative, powers[-1][:, None]))

    def _moments(self, powers: list[Array], w: Array) -> tuple[Array, Array]:
        """J and K for windows of L steps, from P, P², … P^L and their w.

        `before` is the mean of w(x_0, x_L) given x_h and x_L. The chain is reversible, so w(a, c)
        is w(c, a) + 2 g_c − 2 g_a, and the later window's mean needs no product of its own.
        """
        L = len(powers)
        J = L * self.information - self._expected(powers[-1], w, w)
        K, before, g = J, w, self.g[..., None]
        carried = g
        for h in range(1, L):
            before, carried = self.step(before), self.step(carried)
            after = before.mT + 2 * (carried.mT - g)
            overlap = self._expected(powers[L - h - 1], before, after)
            K = K + symmetric(J - h * self.information + overlap)
        return J, K

    def _expected(self, onward: Array, first: Array, second: Array) -> Array:
        """E[first secondᵀ] over two columns: one in equilibrium, and one `onward` from it."""
        weighted = (self.pi[..., None] * onward)[:, None] * first
        return weighted.reshape(*first.shape[:2], -1) @ second.reshape(*first.shape[:2], -1).mT

    def _bonded(self, X: Array) -> Array:
        (one, other), (points, count, _, size) = self._bonds, X.shape
        part = one @ X.reshape(points, count, one.shape[-1], -1)
        return (other @ part.reshape(points, -1, other.shape[-1], size)).reshape(X.shape)


def _besag(s: Strip, theta: Array, width: int) -> tuple[Array, Array]:
    """J and K for one column. Given it, the columns on its two sides are independent and alike.

    The axes are p for the point; b and c for columns; i for a site; x, y, u and v for colours; and
    d and e for parameters.
    """
    spins, k = lines(width), 1 << width
    holds = (spins[..., None] == SIGNS).astype(float)
    both = outer(holds[:, :-1], holds[:, 1:])
    beside = (s.P @ holds.reshape(k, -1)).reshape(len(theta), *holds.shape)
    pair_beside = (s.P @ both.reshape(k, -1)).reshape(len(theta), *both.shape)
    sums = neighbour_sums(spins[:, None])[:, 0, :, None, None] + np.add.outer(SIGNS, SIGNS)
    design = np.stack([np.ones_like(sums), sums], axis=-1)
    pull = np.moveaxis(design @ theta.T, -1, 0)
    x = spins[:, :, None, None]
    scores = (2 * x / (1 + np.exp(2 * x * pull)))[..., None] * design  # x − tanh(pull)
    flat = len(theta), -1, 2

    def expected(chance: Array, first: Array, second: Array) -> Array:
        weights = np.einsum("pb,pb...->pb...", s.pi, chance)[..., None]
        return (weights * first).reshape(flat).mT @ second.reshape(flat)

    J = expected(outer(beside, beside), scores, scores)
    below = np.einsum("pbixu,pbiuve->pbixve", pair_beside, scores[:, :, 1:])
    below = np.einsum("pbiyv,pbixve->pbixye", pair_beside, below)
    down = expected(np.ones(below.shape[:-1]), scores[:, :, :-1], below)
    # A site of colour u, whose neighbour in the next column has the colour y.
    onward = np.einsum("biu,pbix,pbixyd->pbiuyd", holds, beside, scores)
    back = (s.P @ onward.swapaxes(3, 4).reshape(len(theta), k, -1)).reshape(onward.shape)
    across = expected(np.ones(back.shape[:-1]), onward, back)
    return J, J + symmetric(down + across)
