"""Exact efficiencies on an endless strip, whose columns are a Markov chain on 2^width states.

The transfer matrix is T_ab = exp(θᵀt_ab), where t_ab holds the bonds between two columns and half
of each one's own terms. With its top eigenvalue λ and vector v, P_ab = T_ab v_b / (λ v_a) and
π = v². So ML's information is the chain's, and block PL is the chain's PL of that order.

For Besag's PL, a site's score has mean 0 given all other sites. So K holds only each site with
itself, which gives J, and with its neighbours.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from markovlik.chains.scores import Scores, each
from markovlik.common import Array, Progress, silent, whole
from markovlik.errors import LimitError, NoEstimateError
from markovlik.lattice.field import BOUNDS, as_theta, lines, neighbour_sums
from markovlik.limits import MAX_EXACT_SIDE, MAX_STRIP_WIDTH, MAX_STRIP_WORK
from markovlik.numerics.linalg import chunks, diagonal, outer, positive_inverse, symmetric

LEAST_GAP = 1e-6
"""Under this relative gap between T's two largest eigenvalues, rounding spoils the result."""
LEAST_INFORMATION = 1e-8
"""As does a J whose pivots are under this share of ML's information."""
SIGNS = np.array([-1.0, 1.0])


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
            found[:, inside[part]] = _efficiencies(points[inside[part]], width, columns)
        progress(part.stop / len(inside))
    if theta.ndim == 1 and np.isnan(found).any():
        raise NoEstimateError(
            "Here the strip is so nearly frozen in one pattern that rounding spoils its "
            "efficiencies. Move α and β toward 0, or narrow the strip."
        )
    return found.reshape(len(columns), *theta.shape)


def _efficiencies(theta: Array, width: int, columns: list[int]) -> Array:
    s, mixing = _chain(theta, width)
    floor, found = LEAST_INFORMATION * diagonal(s.steps), []
    for m in columns:
        J, K = s.pl(m) if m else _besag(s, theta, width)
        bread = positive_inverse(J, floor)
        found.append(diagonal(positive_inverse(s.steps, floor)) / diagonal(bread @ K @ bread))
    return np.where(mixing[:, None], np.minimum(found, 1), np.nan)


@cache
def _statistics(width: int) -> Array:
    """t_ab, of shape (2, k, k)."""
    x = lines(width)
    own = np.array([x.sum(axis=1), (x[:, 1:] * x[:, :-1]).sum(axis=1)]) / 2
    t = own[:, :, None] + own[:, None, :]
    t[1] += x @ x.T
    return t


def _chain(theta: Array, width: int) -> tuple[Scores, Array]:
    """The chain of columns at each θ, and whether it mixes fast enough to be computed."""
    t = _statistics(width)
    T = np.tensordot(theta, t, axes=1)
    T = np.exp(T - T.max(axis=(1, 2), keepdims=True))
    values, vectors = np.linalg.eigh(T)
    mixing = np.abs(values[:, :-1]).max(axis=1) < (1 - LEAST_GAP) * values[:, -1]
    T[~mixing], v = 1, np.abs(vectors[..., -1:])
    for _ in range(4):  # gives the small entries their relative accuracy
        v = T @ v
    P = T * v.mT / (T @ v)
    pi = v[..., 0] ** 2 / (v**2).sum(axis=1)
    # ∂log p_ab = t_ab − E t + g_b − g_a, where g = ∂log v solves g − Pg = E[t | a] − E t.
    ahead = np.vecdot(each(P), t)
    mean = ahead @ pi[..., None]
    g = np.linalg.solve(np.eye(len(t[0])) - P + pi[:, None], (ahead - mean).mT).mT
    s = Scores(P, each(P) * (t + g[:, :, None] - (g + mean)[..., None]))
    s.pi = pi
    return s, mixing


def _besag(s: Scores, theta: Array, width: int) -> tuple[Array, Array]:
    """J and K for one column. Given it, the columns on its two sides are independent and alike.

    The axes are p for the point; b and c for columns; i for a site; x, y, u and v for colours; and
    d and e for parameters.
    """
    spins, k = lines(width), 1 << width
    holds = 1.0 * (spins[..., None] == SIGNS)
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
