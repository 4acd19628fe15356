"""The likelihood: for each state left, a multinomial logit over the moves that were seen.

With x a step's row of the design, move j has the chance p_j ∝ exp(β_j·x). The first move, which is
staying or else the commonest, has β = 0. The score of β_j is Σ (y_j − p_j) x, and the information
is Σ (diag p − p pᵀ) ⊗ x xᵀ. The coefficients of all states are a linear function of the parameters.
Where no parameter is tied to several of them, each state is climbed by itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from markovlik.common import Array, Progress, silent, stages
from markovlik.engine.objective import Blocks, Single, TimeBlocks
from markovlik.engine.region import Free
from markovlik.engine.search import Maxima, best_of, known_maxima
from markovlik.numerics.linalg import chunks
from markovlik.transitions.design import Span, gram
from markovlik.transitions.effects import Effects
from markovlik.transitions.logits.blocks import Blocking, Influence, blocking_of

AT_REST = 1e-4
"""The squared distance to the top, in standard errors, that no reader would notice."""
MOST_CLIMBS = 4
_LARGEST_LOGIT = 300.0
"""Up to this, a sum of odds is far from overflowing."""


class _Coefficients(Free):
    """The likelihood is concave, and its supremum at a sharp threshold lies a long way out."""

    stride, damping = np.inf, 1e-4


@dataclass(eq=False)
class Logit(Single):
    """The steps out of one source.

    Attributes
    ----------
    targets : the states that were moved to, with the reference first.
    x, counts : the (columns, rows) of the design, and the steps in each row.
    sums : (moves, columns); x summed over the steps of each move but the reference.
    steps, row, move : the frame's steps from the source, their rows, and their places in `targets`.
    """

    source: int
    targets: Array
    x: Array
    counts: Array
    sums: Array
    steps: Array
    row: Array
    move: Array
    negligible = 1e-7

    def __post_init__(self) -> None:
        self.region, self.terms = _Coefficients(self.sums.size), float(self.counts.sum())

    def within(self, columns: Array) -> "Logit":
        return replace(self, x=self.x[columns], sums=self.sums[:, columns])

    @property
    def plain(self) -> Array:
        """The (moves, columns) coefficients of the first-order chain."""
        moved, found = self.sums[:, 0], np.zeros(self.sums.shape)
        found[:, 0] = np.log(moved / (self.terms - moved.sum()))
        return found

    def start(self) -> Array:
        """Newton's first step off the first-order chain, which needs no pass over the moves."""
        p, squares = self.sums[:, 0] / self.terms, gram(self.x, self.counts)
        gradient = self.sums - np.outer(p, squares[0])
        step = (np.diag(1 / p) + 1 / (1 - p.sum())) @ gradient @ Span(squares).inverse
        step /= max(np.abs(step).max(), 1)  # a long step is seldom good
        return (self.plain + step).ravel()

    def chances(self, theta: Array, x: Array) -> Array:
        """Of shape (targets, the rows of x)."""
        return softmax(theta.reshape(self.sums.shape) @ x)[0]

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        (m, d), beta = self.sums.shape, theta.reshape(self.sums.shape)
        value, gradient = float(theta @ self.sums.ravel()), self.sums.copy()
        hessian, own = np.zeros((m * d, m * d)), np.zeros((m * d, d))
        for rows in chunks(len(self.counts), min(m * d, 256)):
            x, n = self.x[:, rows], self.counts[rows]
            p, normaliser = softmax(beta @ x)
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

    def scores_by(self, block: Array, blocks: int, theta: Array) -> Array:
        """The (blocks, coefficients) scores, given the block of each of the frame's steps."""
        p, rows = self.chances(theta, self.x), np.ascontiguousarray(self.x.T)
        own, shape = (block[self.steps], self.row), (blocks, len(self.counts))
        residuals = ((self.move == j) - p[j][self.row] for j in range(1, len(p)))
        return np.hstack([sparse.coo_array((r, own), shape) @ rows for r in residuals])


class Logits(Single):
    """The logits of the sources that have several moves, as one objective in the parameters.

    With `columns`, only the marked columns of the design have any.
    """

    negligible = 1e-7

    def __init__(self, effects: Effects, logits: list[Logit], columns: Array | None = None) -> None:
        self.effects, self.frame, self.ties = effects, effects.frame, effects.ties
        if columns is not None:
            logits = [logit.within(columns) for logit in logits]
            self.ties = self.ties[np.flatnonzero(np.resize(columns, self.ties.shape[0]))]
        ends = np.cumsum([logit.sums.size for logit in logits]).tolist()
        self.logits, self.parts = logits, list(map(slice, [0, *ends], ends))
        self.region, self.terms = _Coefficients(len(effects)), self.frame.n_fitted

    def coefficients(self, theta: Array) -> list[Array]:
        """Those of each logit."""
        if not self.effects.tied:
            return [theta[part] for part in self.parts]
        return [ties @ theta[used] for used, ties in self._ties]

    def climb(self, progress: Progress = silent) -> Array | None:
        """The θ at the top, or None if no top is reached."""
        if self.effects.tied:
            start = np.zeros(len(self.effects))
            start[self.effects.column == 0] = np.hstack([x.plain[:, 0] for x in self.logits])
            return _top(self, start, progress)
        costs = [logit.sums.size * len(logit.counts) for logit in self.logits]
        tops = [_top(x, x.start(), report) for x, report in stages(progress, self.logits, costs)]
        found = [top for top in tops if top is not None]
        return np.hstack(found) if len(found) == len(tops) else None

    def maxima(self, theta: Array) -> Maxima["Logits"]:
        return known_maxima(self, theta[None])

    def height(self, theta: Array) -> float:
        own = zip(self.logits, self.coefficients(theta), strict=True)
        return sum(logit.height(beta) for logit, beta in own)

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        own = zip(self.logits, self.coefficients(theta), strict=True)
        values, gradients, hessians = zip(*(x.evaluated(beta) for x, beta in own), strict=True)
        if not self.effects.tied:
            return sum(values), np.hstack(gradients), block_diag(*hessians)
        whole = np.zeros((len(theta), len(theta)))
        for hessian, (used, ties) in zip(hessians, self._ties, strict=True):
            whole[np.ix_(used, used)] += ties.T @ hessian @ ties
        return sum(values), np.hstack(gradients) @ self.ties, whole

    @cached_property
    def blocking(self) -> Blocking | None:
        return blocking_of(self.frame, self._influences)

    @cached_property
    def influences(self) -> list[Influence]:
        """Of the blocks on each logit; none without blocks."""
        return [] if self.blocking is None else self._influences(self.blocking)

    def scores(self, theta: Array) -> Blocks | None:
        if (blocking := self.blocking) is None:
            return None
        own = zip(self.logits, self.coefficients(theta), self.influences, strict=True)
        sums = [
            logit.scores_by(blocking.block, len(blocking.sizes), beta) * influence.factors[:, None]
            for logit, beta, influence in own
        ]
        return Blocks(np.hstack(sums) @ self.ties, blocking.sizes, blocking.trust)

    def time_scores(self, theta: Array) -> TimeBlocks | None:
        if (calendar := self.frame.calendar) is None:
            return None
        own = zip(self.logits, self.coefficients(theta), strict=True)
        sums = np.hstack([x.scores_by(calendar.block, len(calendar), beta) for x, beta in own])
        return calendar.scores(sums @ self.ties, self.effects.column)

    @cached_property
    def _ties(self) -> list[tuple[Array, Array]]:
        """For each logit, the parameters that it uses, and its coefficients' slopes in them."""
        rows = np.split(self.ties.toarray(), [part.stop for part in self.parts[:-1]])
        used = [np.flatnonzero(ties.any(axis=0)) for ties in rows]
        return [(own, ties[:, own]) for own, ties in zip(used, rows, strict=True)]

    def _influences(self, blocking: Blocking) -> list[Influence]:
        spans = self.effects.spans
        return [Influence(blocking, x.x, x.steps, x.row, spans[x.source]) for x in self.logits]


def logits_of(effects: Effects) -> list[Logit]:
    """One for each source that is left."""
    frame, logits = effects.frame, []
    by_source = np.argsort(frame.source, kind="stable")
    ends = np.cumsum(np.bincount(frame.source)[list(frame.rows_of)])
    for (a, rows), steps in zip(frame.rows_of.items(), np.split(by_source, ends[:-1]), strict=True):
        targets, x = effects.target[effects.source == a], frame.x[:, rows]
        place = np.zeros(frame.k, frame.following.dtype)
        place[targets] = np.arange(len(targets))
        move, row = place[frame.following[steps]], frame.row[steps] - np.intp(rows.start)
        weight = 1 if frame.weight is None else frame.weight[steps]
        moved = [x @ np.bincount(row, weight * (move == j)) for j in range(1, len(targets))]
        sums = np.reshape(moved, (-1, len(x)))
        logits.append(Logit(a, targets, x, frame.counts[rows], sums, steps, row, move))
    return logits


def _top(objective: Single, start: Array, progress: Progress) -> Array | None:
    """The maximum; or, where some effects drift without end, the point at which the rest stand.

    A rare move can be fenced in ever more sharply, and those effects have no finite estimate.
    """
    for _ in range(MOST_CLIMBS):
        maxima = best_of(objective, start, progress)
        start, progress = maxima.theta[0], silent
        if maxima.found[0]:
            return start
        _, gradient, hessian = objective.evaluated(start)
        information, axes = np.linalg.eigh(-hessian)
        firm = information > objective.region.least_information
        if np.sum((gradient @ axes[:, firm]) ** 2 / information[firm]) < AT_REST:
            return start
    return None


def softmax(logits: Array) -> tuple[Array, Array]:
    """The chances, with the reference's first, and the log of the sum that was divided by."""
    p, top = np.ones((len(logits) + 1, logits.shape[1])), 0.0
    if (logits > _LARGEST_LOGIT).any():
        top = logits.max(axis=0, initial=0)
        logits, p[0] = logits - top, np.exp(-top)
    np.exp(logits, out=p[1:])
    total = p.sum(axis=0)
    p /= total
    return p, top + np.log(total)
