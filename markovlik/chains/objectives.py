"""A method's objective for a model and a stack of counts, as the engine takes it."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from markovlik.chains.counts import Counts
from markovlik.chains.loglinear import is_log_linear, pseudo_maximum
from markovlik.chains.runs import Runs
from markovlik.common import Array, Progress, silent
from markovlik.composite import by_lag
from markovlik.composite.pieces import ML, Factor, Method
from markovlik.composite.scores import Scores, inner
from markovlik.composite.short_runs import sample_moments
from markovlik.engine.objective import Blocks, Covariances, Moments, Objective
from markovlik.engine.region import Region
from markovlik.engine.search import Maxima, best_of, known_maxima
from markovlik.models import BaseModel, Model
from markovlik.models.checks import as_chain_model
from markovlik.models.pairs import Reversible
from markovlik.numerics import chain
from markovlik.numerics.linalg import (
    complex_step,
    diagonal,
    divide,
    packed,
    row_shares,
    spread_nan,
    symmetric,
)

SHORT = 199
"""Under this many pairs default intervals start from r* for ML, and from t for the others."""
STEPS_EACH = 10
"""The steps for each parameter that a default profile interval needs, if moves can vanish."""
FEW_STATES = 4
"""With more, counts of 0 are common: a short sequence has no r*, and PL is slow to climb in P."""
SURVEYED_STATES = 12
"""With more, and free rows, no candidate is near a peak. Climbs begin at the observed shares."""
TRIES = 2
"""The candidates that a stack climbs from. A single fit can afford three times as many."""
ENDLESS = 10**15
"""The symbols in a run whose ends are lost in rounding."""

_SURVEYED: WeakKeyDictionary[Model, dict[int, Array]] = WeakKeyDictionary()


class ModelRegion(Region):
    """A model's bounds, cut down to where no entry of P is negative."""

    def __init__(self, model: BaseModel) -> None:
        super().__init__(model.bounds[:, 0], model.bounds[:, 1], model.example)
        self.model, self.linear = model, model.linear
        self.cells, self.sides = model.constraints

    def cuts(self, theta: Array) -> Array:
        return self.model.values(theta).reshape(len(theta), -1)[:, self.cells]

    def cut_normals(self, theta: Array) -> Array:
        return self.model.derivative(theta).reshape(*theta.shape, -1)[..., self.cells]


@dataclass(eq=False)
class ChainObjective(Objective):
    """The samples `rows` of `counts`.

    `n` counts the windows of the narrowest piece. `weights` has the tables of by_lag.py, per window
    and with the method's largest weight taken as 1. `first` counts the windows' first states, by
    width, in all the samples of `counts`.
    """

    region: ModelRegion
    method: Method
    counts: Counts
    first: dict[int, Array]
    rows: Array
    n: Array
    weights: dict[int, Array]

    @classmethod
    def of(cls, model: Model, method: Method, counts: Counts) -> "ChainObjective":
        k, rows, first = len(model.states), np.arange(len(counts.pairs)), {}
        tables = {1: np.zeros((len(rows), k * k))}
        for pattern, factors in by_lag.patterns(method, k).items():
            words, table, _ = counts.tally(pattern)
            symbols = pattern.symbols(words, k)
            if 0 in symbols:
                first[pattern.width] = by_lag.summed(table, symbols, Factor(0, 0), k)
            for factor, weight in factors.items():
                counted = by_lag.summed(table, symbols, factor, k)
                tables[factor.lag] = tables.get(factor.lag, 0.0) + weight * counted
        n = first[min(first)].sum(axis=1)
        weights = {lag: tables[lag] / n[:, None] for lag in sorted(tables)}
        return cls(ModelRegion(model), method, counts, first, rows, n, weights)

    @property
    def model(self) -> Model:
        return as_chain_model(self.region.model)

    @property
    def cells(self) -> int:
        longest = max(2, max(self.weights))
        return len(self.model.parameters) * len(self.model.states) ** 2 * (longest // 2)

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
        weights = {lag: table[index] for lag, table in self.weights.items()}
        rest = self.rows[index], self.n[index], weights
        return ChainObjective(self.region, self.method, self.counts, self.first, *rest)

    def value(self, theta: Array) -> Array:
        return by_lag.value(self.model.values(theta), self.weights)

    def survey(self) -> Array:
        """Every objective at each of the model's candidate points."""
        known = _SURVEYED.setdefault(self.model, {})
        if new := [lag for lag in self.weights if lag not in known]:
            P = self.model.values(self.model.candidates)
            known.update(zip(new, by_lag.log_laws(P, new), strict=True))
        return np.add.reduce([table @ known[lag].T for lag, table in self.weights.items()])

    def scores(self, theta: Array) -> Scores:
        P = self.model.values(theta)
        return Scores(np.where(P > 1e-15, P, 0), self.model.derivative(theta))

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        return self.lagrangian(theta, None)

    def lagrangian(self, theta: Array, multipliers: Array | None) -> tuple[Array, Array]:
        s = self.scores(theta)
        slope = divide(packed(self.weights[1].reshape(s.P.shape)), s.P)
        hessian = -self.model.gram(s.dP, divide(slope, s.P))
        by_lag.add_other_lags(s, self.weights, slope, hessian)
        gradient = np.einsum("siab,sab->si", s.dP, slope)
        if multipliers is not None and not self.model.linear:
            a, b = np.divmod(self.region.cells, len(self.model.states))
            slope[:, a, b] += multipliers[:, : len(a)]
        return gradient, hessian + self.model.curvature(theta, slope)

    def block_scores(self, theta: Array) -> Blocks | None:
        s, k, parts = self.scores(theta), len(self.model.states), []
        for pattern, factors in sorted(by_lag.patterns(self.method, k).items()):
            if (blocks := self.counts.blocks(pattern)) is None:
                return None
            if factors:
                symbols = pattern.symbols(self.counts.tally(pattern).words, k)
                scores = by_lag.word_scores(s, symbols, factors).mT
                stacked = blocks.sums.ndim == 3
                sums = blocks.sums[self.rows] @ scores if stacked else blocks.sums @ scores[0]
                parts.append(blocks._replace(sums=sums))
        return parts[0]._replace(sums=sum(part.sums for part in parts))  # the narrowest one's sizes

    def moments(self, theta: Array) -> Moments:
        """At the observed frequencies and lengths of run, so they hold out of equilibrium."""
        s, left = self.scores(theta), self.pairs.sum(axis=-1)
        ml, seen = self.model.gram(s.dP, divide(left[..., None], s.P)), None
        if not left.all():  # whatever π or an edge suggests, a row never left is unknown
            seen = self.model.gram(s.dP, spread_nan((left > 0)[..., None], s.P))
        if self.method.is_likelihood:
            return Moments(ml, ml, ml, seen)
        if (runs := self.runs).known:
            return Moments(*self._moments(s, runs.lengths + 1, runs.count), ml, seen)
        J, K = self._moments(s, np.array([ENDLESS]), np.ones(1))
        if self.method.needs_equilibrium:  # take the worse of separate windows and one endless run
            apart = self._moments(s, np.array([self.method.in_chain.width]), np.ones(1))[1]
            bread = np.linalg.pinv(J, hermitian=True)
            K = max(apart, K, key=lambda K: diagonal(bread @ K @ bread).sum())
        return Moments(J, K, ml, seen)

    def _moments(self, s: Scores, symbols: Array, count: Array) -> tuple[Array, Array]:
        first = {width: states[self.rows] for width, states in self.first.items()}
        return sample_moments(s, self.method, first, symbols, count)

    def between_blocks(self, theta: Array, K: Array, count: int) -> Array | float:
        """Through π the stretches of a run are correlated, and the fitted chain says how much."""
        runs = self.runs
        if not self.method.needs_equilibrium or runs.count.sum() >= count:
            return 0.0
        windows = max(1, round(runs.count @ runs.lengths / count))
        runs = runs.cut(windows + max(self.method.in_chain.width - 2, 0))
        within = self._moments(self.scores(theta), runs.lengths + 1, runs.count)[1]
        values, vectors = np.linalg.eigh(K - within)
        return vectors * np.maximum(values, 0)[:, None] @ vectors.mT

    def lost(self, theta: Array) -> Array:
        """Where an observed transition is all but ruled out."""
        if self.method.keeps_moves:
            return np.zeros(len(theta), bool)
        expected = self.model.values(theta) * self.pairs.sum(axis=(1, 2), keepdims=True)
        return np.asarray(((self.pairs > 0) & (expected < 1e-5)).any(axis=(1, 2)))

    def degenerate(self, theta: Array) -> Array:
        return self.reducible(theta) | self.vanishing(theta).any(axis=(1, 2))

    def reducible(self, theta: Array) -> Array:
        """Where the chain has several equilibria, and the method needs one."""
        if not self.method.needs_equilibrium:
            return np.zeros(len(theta), bool)
        P = self.model.values(theta)
        several = np.asarray((P <= 1e-15).any(axis=(1, 2)))
        several[several] = ~chain.reachable(P[several] > 1e-15).all(axis=-2).any(axis=-1)
        return several

    def vanishing(self, theta: Array) -> Array:
        """The observed transitions that the chain all but rules out, of shape (samples, k, k).

        Under 0.01 of them are expected in the sample. Or, since the barrier holds them up when only
        their product tends to 0, they are tiny and a thousand times rarer than observed.
        """
        if self.method.keeps_moves:
            return np.zeros(self.pairs.shape, bool)
        n, shares = self.pairs.sum(axis=(1, 2), keepdims=True), row_shares(self.pairs)
        least = np.maximum(0.01 / n, np.minimum(1e-5, shares / 1e3))
        return (self.pairs > 0) & (least > self.model.values(theta))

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


def has_one_maximum(model: Model, method: Method) -> bool:
    """Longer lags bring other maxima, such as other roots of a power of P."""
    return model.proportions and (method.keeps_moves or is_log_linear(method))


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
    A composite is climbed from ML's estimate too, which may be given as `ml`.
    """
    objective, k = ChainObjective.of(model, method, counts), len(model.states)
    starts = np.empty((len(counts.pairs), 0, len(model.parameters)))
    if model.free_rows and k > FEW_STATES and len(starts) == 1 and is_log_linear(method):
        P = pseudo_maximum(objective.weights, k)
        if P is not None:
            return known_maxima(objective, P[None, ~np.eye(k, dtype=bool)])
    if model.free_rows:
        smooth = counts.pairs + 0.1 / k
        starts = (smooth / smooth.sum(axis=-1, keepdims=True))[:, None, ~np.eye(k, dtype=bool)]
    elif isinstance(model, Reversible):
        starts = model.theta_of(symmetric(counts.pairs) + 0.1 / k)[:, None]
    elif not method.is_likelihood:
        if ml is None:
            ml = estimate(model, ML, Counts.of_tables(counts.pairs), tries=tries).theta
        starts = ml[:, None]
    vast = model.free_rows and k > SURVEYED_STATES
    if not (starts.size and (vast or has_one_maximum(model, method))):
        concave = method.is_likelihood and model.linear
        best = np.argsort(-objective.survey(), axis=1)[:, : 1 if concave else tries]
        starts = np.hstack([starts, model.candidates[best]])
    return best_of(objective, starts, progress)
