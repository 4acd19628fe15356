"""The likelihood: for each state left, a multinomial logit over the moves that were seen.

With x a step's row of the design, move j has the chance p_j ∝ exp(β_j·x). The first move, which is
staying or else the commonest, has β = 0. The score of β_j is Σ (y_j − p_j) x, and the information
is Σ (diag p − p pᵀ) ⊗ x xᵀ. States share no parameter, so each is climbed by itself.

A group of few records draws the fit toward those records, which hides their spread. So, after Bell
and McCaffrey, a block's squared score is divided by 1 − h, where h is the leverage of its mean row,
and each quantity has the degrees of freedom of the blocks that it rests on.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.common import Array, Progress, silent
from markovlik.covariates.design import Span
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Free
from markovlik.engine.sandwich import jackknife
from markovlik.engine.search import Maxima, best_of, known_maxima
from markovlik.numerics.linalg import chunks, divide

ALONE = 0.999
"""The leverage from which the terms single a block out, and it has no residual."""
AT_REST = 1e-4
"""The squared distance to the top, in standard errors, that no reader would notice."""


class Blocking(NamedTuple):
    """The blocks of robust errors: where they begin among the codes, and the steps in each."""

    edges: Array
    sizes: Array
    trust: float
    of_records: bool


class _Logits(Free):
    """The likelihood is concave, and its supremum at a sharp threshold lies a long way out."""

    stride, drag = np.inf, 1e-4


@dataclass(eq=False)
class Logit(Single):
    """The steps out of one state.

    Attributes
    ----------
    targets : the states that were moved to, with the reference first.
    x, counts : the (columns, rows) of the design, and the steps in each row.
    sums : (moves, columns); x summed over the steps of each move but the reference.
    at, row, move : for each step, its position in the codes, its row and its place in `targets`.
    """

    state: int
    targets: Array
    x: Array
    counts: Array
    sums: Array
    at: Array
    row: Array
    move: Array
    blocking: Blocking | None = None
    negligible = 1e-7

    def __post_init__(self) -> None:
        self.region, self.terms = _Logits(self.sums.size), float(self.counts.sum())

    def within(self, columns: Array) -> "Logit":
        return replace(self, x=self.x[columns], sums=self.sums[:, columns])

    def climb(self, progress: Progress = silent) -> Maxima["Logit"]:
        """From Newton's first step off the first-order chain, which needs no pass over the rows."""
        moved, start = self.sums[:, 0], np.zeros(self.sums.shape)
        p, stayed = moved / self.terms, self.terms - moved.sum()
        start[:, 0] = np.log(moved / stayed)
        gradient = self.sums - np.outer(p, self.gram[0])
        step = (np.diag(1 / p) + self.terms / stayed) @ gradient @ self.span.inverse
        start += step / max(np.abs(step).max(), 1)  # a long step is seldom a good one
        maxima = best_of(self, start.ravel(), progress)
        if maxima.found[0]:
            return maxima
        # A rare move can be fenced in ever more sharply. The effects that still drift have no
        # finite estimate, and the others stand once they have come to rest.
        _, gradient, hessian = self.evaluated(maxima.theta[0])
        information, axes = np.linalg.eigh(-hessian)
        firm = information > self.region.least_information
        left = np.sum((gradient @ axes[:, firm]) ** 2 / information[firm])
        return known_maxima(self, maxima.theta) if left < AT_REST else maxima

    def chances(self, theta: Array, x: Array) -> Array:
        """Of shape (targets, the rows of x)."""
        return _softmax(theta.reshape(self.sums.shape) @ x)[0]

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        (m, d), beta = self.sums.shape, theta.reshape(self.sums.shape)
        value, gradient = float(theta @ self.sums.ravel()), self.sums.copy()
        hessian, own = np.zeros((m * d, m * d)), np.zeros((m * d, d))
        for rows in chunks(len(self.counts), min(m * d, 256)):
            x, n = self.x[:, rows], self.counts[rows]
            p, normaliser = _softmax(beta @ x)
            value -= n @ normaliser
            if m == 1:
                gradient -= (n * p[1]) @ x.T
                own += (x * (n * p[0] * p[1])) @ x.T
            else:
                x = x if self.terms == len(self.counts) else np.sqrt(n) * x
                weighted = (p[1:, None] * x).reshape(m * d, -1)
                hessian += weighted @ weighted.T
                own += weighted @ x.T
        if m > 1:  # the first column of the design is 1
            gradient -= own[:, 0].reshape(m, d)
        moves = np.arange(m)
        hessian.reshape(m, d, m, d)[moves, :, moves] -= own.reshape(m, d, d)
        return value, gradient.ravel(), hessian

    def scores(self, theta: Array) -> Blocks | None:
        if self.blocking is None:
            return None
        p, x = self.chances(theta, self.x), self._rows
        residuals = ((self.move == j) - p[j][self.row] for j in range(1, len(p)))
        sums = np.hstack([self._by_block(residual) @ x for residual in residuals])
        _, sizes, trust, _ = self.blocking
        # The engine allows for the leverage that a block has by its size.
        extra = divide(1 - sizes / sizes.sum(), (1 - self.leverage) * (self.leverage < ALONE))
        return Blocks(sums * np.sqrt(np.maximum(extra, 1))[:, None], sizes, trust)

    @cached_property
    def span(self) -> Span:
        return Span(self.gram)

    @cached_property
    def gram(self) -> Array:
        return gram(self.x, self.counts)

    @cached_property
    def leverage(self) -> Array:
        """Of each block's mean row: 1/g for one of g equal records that make up a group."""
        totals = (self._members @ self._rows).T
        return divide(self.span.leverage(totals), totals[0])

    def degrees(self, x: Array) -> Array:
        """The degrees of freedom of the robust error of log odds at each column of x.

        They are Satterthwaite's, from each block's share of the variance: g − 1 for a mean of g
        equal records, and about Welch's for a difference of two means.
        """
        if self.blocking is None:
            return np.full(x.shape[1], np.nan)
        weights = self.span.inverse @ x
        parts = chunks(x.shape[1], len(self.counts), 1 << 22)
        shares = np.hstack([self._members @ (self.x.T @ weights[:, j]) ** 2 for j in parts])
        shares = divide(shares, shares.sum(axis=0))
        found = divide((1 - self.leverage) @ shares, (shares**2).sum(axis=0))
        sizes = self.blocking.sizes
        return np.clip(found, 1, jackknife(sizes[sizes > 0])[1])

    @cached_property
    def _rows(self) -> Array:
        return np.ascontiguousarray(self.x.T)

    @cached_property
    def _members(self) -> sparse.csr_array:
        return self._by_block(np.ones(len(self.row)))

    def _by_block(self, values: Array) -> sparse.csr_array:
        """The (blocks, rows) that hold one value for each step."""
        assert self.blocking is not None
        firsts = np.searchsorted(self.at, self.blocking.edges)
        return sparse.csr_array((values, self.row, firsts), (len(firsts) - 1, len(self.counts)))


class Joint(Single):
    """The logits of all states as one objective, with their parameters end to end."""

    def __init__(self, logits: list[Logit], steps: float) -> None:
        ends = np.cumsum([logit.sums.size for logit in logits]).tolist()
        self.logits, self.parts = logits, list(map(slice, [0, *ends], ends))
        self.region, self.terms = Free(ends[-1]), steps

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        value, gradient, hessian = 0.0, np.empty(len(theta)), np.zeros((len(theta),) * 2)
        for logit, part in zip(self.logits, self.parts, strict=True):
            height, gradient[part], hessian[part, part] = logit.evaluated(theta[part])
            value += height
        return value, gradient, hessian

    def scores(self, theta: Array) -> Blocks | None:
        each = (x.scores(theta[part]) for x, part in zip(self.logits, self.parts, strict=True))
        found = [blocks for blocks in each if blocks is not None]
        return found[0]._replace(sums=np.hstack([x.sums for x in found])) if found else None

    def joined(self, each: list[Maxima[Logit]]) -> Maxima["Joint"]:
        """The maximum that these maxima of the states make."""
        theta, first = np.hstack([x.theta for x in each]), each[0]
        value = sum(x.value * x.objective.terms for x in each) / self.n
        tied = np.zeros(theta.shape, bool)
        return Maxima(self, theta, value, first.outcome, first.active, tied, first.hits)


def gram(x: Array, counts: Array) -> Array:
    """Σ n x xᵀ."""
    parts = chunks(len(counts), len(x))
    return sum(((x[:, j] * counts[j]) @ x[:, j].T for j in parts), np.zeros((len(x),) * 2))


def _softmax(logits: Array) -> tuple[Array, Array]:
    """The chances, with the reference's first, and the log of the sum that was divided by."""
    top = logits.max(axis=0, initial=0)
    p = np.empty((len(logits) + 1, len(top)))
    np.negative(top, out=p[0])
    np.subtract(logits, top, out=p[1:])
    total = np.exp(p, out=p).sum(axis=0)
    p /= total
    return p, top + np.log(total)
