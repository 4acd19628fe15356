"""A method's objective for a model and a stack of counts, as the engine takes it."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from markovlik.chains.counts import Counts
from markovlik.chains.loglinear import pseudo_maximum
from markovlik.chains.methods import ML, Method, logs
from markovlik.chains.runs import Runs
from markovlik.chains.scores import Scores, inner
from markovlik.common import Array, Progress, silent
from markovlik.engine.objective import Blocks, Covariances, Moments, Objective
from markovlik.engine.region import Region
from markovlik.engine.search import Maxima, best_of, known_maxima
from markovlik.models import Model
from markovlik.numerics.linalg import complex_step, divide, packed

SHORT = 199
"""Under this many pairs default intervals start from r* for ML, and from t for the others."""
FEW_STATES = 4
"""With more, counts of 0 are common: a short sequence has no r*, and PL is slow to climb in P."""
TRIES = 2
"""The candidates that a stack climbs from. A single fit can afford three times as many."""

_SURVEYED: WeakKeyDictionary[Model, dict[Method, Array]] = WeakKeyDictionary()


class ModelRegion(Region):
    """A model's bounds, cut down to where no entry of P is negative."""

    def __init__(self, model: Model) -> None:
        super().__init__(model.bounds[:, 0], model.bounds[:, 1], model.example)
        self.model, self.linear = model, model.linear
        self.cells, self.sides = model.constraints

    def cuts(self, theta: Array) -> Array:
        return self.model.values(theta).reshape(len(theta), -1)[:, self.cells]

    def cut_normals(self, theta: Array) -> Array:
        return self.model.derivative(theta).reshape(*theta.shape, -1)[..., self.cells]


@dataclass(eq=False)
class ChainObjective(Objective):
    """The samples `rows` of `counts`. The weights are per window, and `n` counts the windows."""

    region: ModelRegion
    method: Method
    counts: Counts
    rows: Array
    n: Array
    step: Array
    penalty: Array

    @classmethod
    def of(cls, model: Model, method: Method, counts: Counts) -> "ChainObjective":
        n, (step, penalty) = counts.table.sum(axis=1) * 1.0, method.weights(counts)
        weights = step / n[:, None, None], penalty / n[:, None]
        return cls(ModelRegion(model), method, counts, np.arange(len(n)), n, *weights)

    @property
    def model(self) -> Model:
        return self.region.model

    @property
    def cells(self) -> int:
        return len(self.model.parameters) * len(self.model.states) ** 2

    @property
    def df(self) -> float:  # type: ignore[override]
        """A short sample fixes a sandwich poorly. One for five steps was found by simulation."""
        short = not self.method.is_likelihood and self.n.max() < SHORT
        return max(2, self.n.max() / 5) if short else np.inf

    @cached_property
    def pairs(self) -> Array:
        return self.counts.pairs[self.rows]

    @property
    def runs(self) -> Runs:
        assert self.counts.runs is not None
        return self.counts.runs.take(self.rows)

    def take(self, index: Array | slice) -> "ChainObjective":
        rest = self.rows[index], self.n[index], self.step[index], self.penalty[index]
        return ChainObjective(self.region, self.method, self.counts, *rest)

    def value(self, theta: Array) -> Array:
        P = self.model.values(theta)
        steps = np.einsum("sc,sc->s", self.step.reshape(len(self.step), -1), logs(P))
        return steps + np.einsum("sc,sc->s", self.penalty, self.method.penalty(P))

    def survey(self) -> Array:
        """Every objective at each of the model's candidate points."""
        known = _SURVEYED.setdefault(self.model, {})
        if self.method not in known:
            P = self.model.values(self.model.candidates)
            known[self.method] = np.hstack([logs(P), self.method.penalty(P)]).T
        return np.hstack([self.step.reshape(len(self.n), -1), self.penalty]) @ known[self.method]

    def scores(self, theta: Array) -> Scores:
        P = self.model.values(theta)
        return Scores(np.where(P > 1e-15, P, 0), self.model.derivative(theta))

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        return self.lagrangian(theta, None)

    def lagrangian(self, theta: Array, multipliers: Array | None) -> tuple[Array, Array]:
        s, step = self.scores(theta), packed(self.step)
        slope = divide(step, s.P)
        hessian = -self.model.gram(s.dP, divide(slope, s.P))
        self.method.add_penalty(s, self.penalty, slope, hessian)
        gradient = np.einsum("siab,sab->si", s.dP, slope)
        if multipliers is not None and not self.model.linear:
            a, b = np.divmod(self.region.cells, len(self.model.states))
            slope[:, a, b] += multipliers[:, : len(a)]
        return gradient, hessian + self.model.curvature(theta, slope)

    def window_scores(self, theta: Array, windows: Array) -> Array:
        """The score of each of the numbered windows, of shape (samples, d, windows)."""
        shape = (len(self.model.states),) * self.method.width
        return self.method.window_scores(self.scores(theta), np.unravel_index(windows, shape))

    def block_scores(self, theta: Array) -> Blocks | None:
        if (blocks := self.counts.blocks()) is None:
            return None
        scores = self.window_scores(theta, self.counts.windows).mT
        if blocks.sums.ndim == 3:
            return blocks._replace(sums=blocks.sums[self.rows] @ scores)
        return blocks._replace(sums=blocks.sums @ scores[0])

    def moments(self, theta: Array) -> Moments:
        """At the observed frequencies and lengths of run, so they hold out of equilibrium."""
        s, left = self.scores(theta), self.pairs.sum(axis=-1)
        ml, seen = self.model.gram(s.dP, divide(left[..., None], s.P)), None
        if not left.all():  # whatever π or an edge suggests, a row never left is unknown
            seen = self.model.gram(s.dP, (left > 0)[..., None] + 0 * s.P)
        J, K = self.method.moments(s, ml, self.n[:, None] * self.penalty, self.runs)
        return Moments(J, K, ml, seen)

    def between_blocks(self, theta: Array, K: Array, count: int) -> Array | float:
        return self.method.between_blocks(self.scores(theta), K, self.runs, count)

    def lost(self, theta: Array) -> Array:
        return self.method.lost(self.model.values(theta), self.pairs)

    def degenerate(self, theta: Array) -> Array:
        return self.method.degenerate(self.model.values(theta), self.pairs)

    def covariances(self, theta: Array) -> Covariances | None:
        """Exact: the score's covariance with the counts is the derivative D of their mean.

        Given the observed first states, î = D Ĝᵀ, S = D G̃ᵀ and q = D (log p̂ − log p̃), G = ∂log p.
        """
        if not self.method.is_likelihood:
            return None

        def mean_counts(theta: Array) -> Array:
            P = self.model.values(theta)
            return self.runs.expected_rows(P)[..., None] * P

        found: list[Array] = []

        def at(sample: Array, other: Array) -> tuple[Array, Array, Array]:
            if not found:
                found.append(complex_step(mean_counts, theta))
            D, hat, tilde = found[0][sample], self.scores(theta[sample]), self.scores(other)
            log_ratio = np.log(np.where(hat.P > 0, hat.P, 1) / np.where(tilde.P > 0, tilde.P, 1))
            return inner(D, hat.u), inner(D, tilde.u), np.einsum("siab,sab->si", D, log_ratio)

        return at


def estimate(
    model: Model,
    method: Method,
    counts: Counts,
    *,
    ml: Array | None = None,
    tries: int = TRIES,
    progress: Progress = silent,
) -> Maxima[ChainObjective]:
    """The global maximum for each sample: a fit, a study's replicates or a row of truths.

    Each objective is surveyed on the model's candidate points and climbed from the best `tries`.
    PL and QL are climbed from ML's estimate too, which may be given as `ml`.
    """
    objective, k = ChainObjective.of(model, method, counts), len(model.states)
    starts = np.empty((len(counts.pairs), 0, len(model.parameters)))
    if model.free_rows and k > FEW_STATES and len(starts) == 1 and method.width > 2:
        P = pseudo_maximum(method, objective.step, objective.penalty)
        if P is not None:
            return known_maxima(objective, P[None, ~np.eye(k, dtype=bool)])
    if model.free_rows:
        smooth = counts.pairs + 0.1 / k
        starts = (smooth / smooth.sum(axis=-1, keepdims=True))[:, None, ~np.eye(k, dtype=bool)]
    elif not method.is_likelihood:
        if ml is None:
            ml = estimate(model, ML, Counts.of_tables(counts.pairs), tries=tries).theta
        starts = ml[:, None]
    if not (starts.size and model.proportions):  # those have one maximum
        concave = method.is_likelihood and model.linear
        best = np.argsort(-objective.survey(), axis=1)[:, : 1 if concave else tries]
        starts = np.hstack([starts, model.candidates[best]])
    return best_of(objective, starts, progress)
