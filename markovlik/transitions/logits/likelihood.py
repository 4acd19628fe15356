"""The likelihood: for each state left, a multinomial logit over the moves that were seen.

With x a step's row of the design, move j has the chance p_j ∝ exp(β_j·x). The first move, which is
staying or else the commonest, has β = 0. The score of β_j is Σ (y_j − p_j) x, and the information
is Σ (diag p − p pᵀ) ⊗ x xᵀ. The coefficients of all states are a linear function of the parameters.
Where no parameter is tied to several of them, each state is climbed by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from markovlik.common import Array, Progress, silent, stages
from markovlik.engine.objective import Blocks, Single, TimeBlocks
from markovlik.engine.optimise import maximise
from markovlik.engine.region import Free
from markovlik.engine.search import Maxima, known_maxima
from markovlik.numerics.linalg import chunks
from markovlik.transitions.design import Span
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
    span : that of the steps' rows, with their sums of products.
    sums : (moves, columns); x summed over the steps of each move but the reference.
    steps, row, move : the frame's steps from the source, their rows, and their places in `targets`.
    """

    source: int
    targets: Array
    x: Array
    counts: Array
    span: Span
    sums: Array
    steps: Array
    row: Array
    move: Array
    negligible = 1e-7

    def __post_init__(self) -> None:
        self.region, self.terms = _Coefficients(self.sums.size), float(self.counts.sum())

    def within(self, columns: Array) -> "Logit":
        span = Span(self.span.gram[np.ix_(columns, columns)])
        return replace(self, x=self.x[columns], span=span, sums=self.sums[:, columns])

    @property
    def plain(self) -> Array:
        """The (moves, columns) coefficients of the first-order chain."""
        moved, found = self.sums[:, 0], np.zeros(self.sums.shape)
        found[:, 0] = np.log(moved / (self.terms - moved.sum()))
        return found

    def start(self) -> Array:
        """Newton's first step off the first-order chain, which needs no pass over the moves."""
        p = self.sums[:, 0] / self.terms
        gradient = self.sums - np.outer(p, self.span.gram[0])
        step = (np.diag(1 / p) + 1 / (1 - p.sum())) @ gradient @ self.span.inverse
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
                expected = n * p[1]
                gradient -= x @ expected
                own += (x * (expected * p[0])) @ x.T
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
        self.effects, self.frame, self._columns = effects, effects.frame, columns
        if columns is not None:
            logits = [logit.within(columns) for logit in logits]
        ends = np.cumsum([logit.sums.size for logit in logits]).tolist()
        self.logits, self.parts = logits, list(map(slice, [0, *ends], ends))
        self.region, self.terms = _Coefficients(len(effects)), self.frame.n_fitted

    @cached_property
    def ties(self) -> sparse.csr_array:
        """From the parameters to the logits' coefficients, end to end."""
        ties = self.effects.ties
        if self._columns is None:
            return ties
        return ties[np.flatnonzero(np.resize(self._columns, ties.shape[0]))]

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
        whole = np.zeros((len(theta), len(theta)))
        if self.effects.tied:
            for hessian, (used, ties) in zip(hessians, self._ties, strict=True):
                whole[np.ix_(used, used)] += ties.T @ hessian @ ties
        else:
            for hessian, part in zip(hessians, self.parts, strict=True):
                whole[part, part] = hessian
        return sum(values), self._in_parameters(gradients), whole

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
        return Blocks(self._in_parameters(sums), blocking.sizes, blocking.trust)

    def time_scores(self, theta: Array) -> TimeBlocks | None:
        if (calendar := self.frame.calendar) is None:
            return None
        own = zip(self.logits, self.coefficients(theta), strict=True)
        sums = [x.scores_by(calendar.block, len(calendar), beta) for x, beta in own]
        return calendar.scores(self._in_parameters(sums), self.effects.column)

    def _in_parameters(self, scores: Sequence[Array]) -> Array:
        """The scores of the parameters, from those of each logit's coefficients."""
        joined = np.hstack(scores)
        return joined @ self.ties if self.effects.tied else joined

    @cached_property
    def _ties(self) -> list[tuple[Array, Array]]:
        """For each logit, the parameters that it uses, and its coefficients' slopes in them."""
        rows = np.split(self.ties.toarray(), [part.stop for part in self.parts[:-1]])
        used = [np.flatnonzero(ties.any(axis=0)) for ties in rows]
        return [(own, ties[:, own]) for own, ties in zip(used, rows, strict=True)]

    def _influences(self, blocking: Blocking) -> list[Influence]:
        return [Influence(blocking, x.x, x.steps, x.row, x.span) for x in self.logits]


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
        counts, span = frame.counts[rows], effects.spans[a]
        logits.append(Logit(a, targets, x, counts, span, sums, steps, row, move))
    return logits


def _top(objective: Single, start: Array, progress: Progress) -> Array | None:
    """The maximum; or, where some effects drift without end, the point at which the rest stand.

    A rare move can be fenced in ever more sharply, and those effects have no finite estimate.
    """
    for _ in range(MOST_CLIMBS):
        optimum = maximise(objective, start[None], progress=progress)
        start, progress = optimum.theta[0], silent
        if optimum.converged[0]:
            return start
        _, gradient, hessian = objective.evaluated(start)
        information, axes = np.linalg.eigh(-hessian)
        firm = information > objective.region.least_information
        if np.sum((gradient @ axes[:, firm]) ** 2 / information[firm]) < AT_REST:
            return start
    return None


def softmax(logits: Array) -> tuple[Array, Array]:
    """The chances, with the reference's first, and the log of the sum that was divided by."""
    p, top = np.empty((len(logits) + 1, logits.shape[1])), 0.0
    if (logits > _LARGEST_LOGIT).any():
        top = logits.max(axis=0, initial=0)
        logits = logits - top
    p[0] = np.exp(-top)
    np.exp(logits, out=p[1:])
    total = p.sum(axis=0)
    p /= total
    return p, top + np.log(total)
