"""How often a method that can rule out a move has no estimate in a chain of n symbols.

PL sees a rare move mostly where it is undone at once, as in a b a. Take an edge of the valid region
at which some moves have probability 0. As θ nears it, the term of such a window falls without
bound, and those of the other windows stay finite. Unless the others lose, a chain with no
such window has nothing to hold θ back, so its chance is taken for that of no estimate. It is about
exp(−λn), where λ is the rate at which the first such window comes, at the edge where they are
rarest. In chains of a few dozen symbols there are other ways to fail, which this leaves out.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.composite.by_lag import log_laws
from markovlik.composite.pieces import Method
from markovlik.models import Model
from markovlik.numerics.linalg import chunks, divide
from markovlik.theory.truth import Truth

MOST_WINDOWS = 20_000
"""A method with more possible windows than this is not judged."""
_NEAR = np.array([1e-4, 1e-5])
"""Two shares of the way from an edge to θ, between which a term's fall is measured."""


def rescue_rates(truths: Sequence[Truth], theta: Array, method: Method) -> Array:
    """λ under each truth. It is ∞ where no edge draws the method, or its windows are too many."""
    model, width = truths[0].model, method.width
    never = np.full(len(truths), np.inf)
    if method.keeps_moves or truths[-1].count_windows(width) > MOST_WINDOWS:
        return never
    windows, chances = _windows(truths, width)
    k, edges = len(model.states), _edges(model, theta)
    symbols = np.unravel_index(windows, (k,) * width)
    at_theta = _terms(model, theta[None], method, symbols)
    least, rescuing = never.copy(), np.zeros(chances.shape, bool)
    for part in chunks(len(edges), len(windows) + width * k * k, 1 << 20):
        toward = (edges[part] + t * (theta - edges[part]) for t in _NEAR)
        far, near = (_terms(model, points, method, symbols) for points in toward)
        falls = far - near > 0.1
        gains = chances @ np.where(falls, 0, near - at_theta).T
        shares = chances @ falls.T
        # Until the first such window comes, the others must not have lost more than a unit.
        shares[(shares == 0) | (gains < -shares)] = np.inf
        rarer = shares.min(axis=1) < least
        least[rarer] = shares.min(axis=1)[rarer]
        rescuing[rarer] = falls[shares.argmin(axis=1)[rarer]]
    return np.where(np.isfinite(least), _first_rate(windows, chances, rescuing, k, width), np.inf)


def _windows(truths: Sequence[Truth], width: int) -> tuple[Array, Array]:
    """The possible windows, and their chances, of shape (truths, windows)."""
    numbers, chances = zip(*(truth.windows(width) for truth in truths), strict=True)
    windows, column = np.unique(np.concatenate(numbers) % truths[0].k ** width, return_inverse=True)
    row = np.repeat(range(len(truths)), list(map(len, numbers)))
    return windows, sparse.coo_array((np.concatenate(chances), (row, column))).toarray()


def _edges(model: Model, theta: Array) -> Array:
    """The chains with a few of θ's parameters, or all, at their lower or upper bounds."""
    d = len(theta)
    sizes = {*range(1, min(d, 3 if d <= 12 else 1) + 1), d}
    groups = [group for size in sizes for group in combinations(range(d), size)]
    moved = np.zeros((len(groups), d), bool)
    for row, group in zip(moved, groups, strict=True):
        row[list(group)] = True
    points = np.vstack([np.where(moved, ends, theta) for ends in model.bounds.T])
    return points[model.valid(points + _NEAR[-1] * (theta - points))]


def _terms(model: Model, points: Array, method: Method, symbols: Sequence[Array]) -> Array:
    """Each window's term of the objective at each θ, of shape (points, windows)."""
    k = len(model.states)
    lags = sorted({factor.lag for piece, _ in method.terms for factor in piece.factors})
    logs = dict(zip(lags, log_laws(model.values(points), lags), strict=True))
    terms = np.zeros((len(points), len(symbols[0])))
    for piece, weight in method.terms:
        for (site, lag), sign in piece.factors.items():
            cell = symbols[site] * k + symbols[site + lag] if lag else symbols[site]
            terms += sign * weight / method.scale * logs[lag][:, cell]
    return terms


def _first_rate(windows: Array, chances: Array, rescuing: Array, k: int, width: int) -> Array:
    """−log of the chance that a window does not rescue, given that those before it did not."""
    contexts, places = np.unique([windows // k, windows % k ** (width - 1)], return_inverse=True)
    before, after = places.reshape(2, -1)
    begins, ends = (
        sparse.csr_array((np.ones(len(x)), x, np.arange(len(x) + 1)), (len(x), len(contexts)))
        for x in (before, after)
    )
    law = chances @ begins
    step = np.where(rescuing, 0, divide(chances, law[:, before]))
    for _ in range(2 * width):
        law = (law[:, before] * step) @ ends
        lasting = law.sum(axis=1)
        law = divide(law, lasting[:, None])
    return -np.log(np.maximum(lasting, 1e-300))
