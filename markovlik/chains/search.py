"""Estimates for a stack of count tables: the search for the global maximum, and its verdict.

Each objective is surveyed on the model's cloud of points and climbed from the best of them. PL and
QL are climbed from the ML estimate too. A fit is a stack of one, a study a stack of replicates, and
a least-false value a stack of probabilities.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from markovlik import chain
from markovlik.chains.objectives import Objective
from markovlik.common import Array, Progress, silent
from markovlik.engine.optimise import maximise
from markovlik.engine.region import Region
from markovlik.linalg import divide
from markovlik.models import Model
from markovlik.models.builtin import General, Proportions

TRIES = 2
"""The points of the cloud that a stack climbs from. A single fit can afford three times as many."""


class Outcome(IntEnum):
    ESTIMATE = 0
    DEGENERATE = 1
    """The objective is highest where an observed transition has probability 0."""
    REDUCIBLE = 2
    """QL is highest at a chain with several equilibria."""
    UNCONVERGED = 3


@dataclass(frozen=True, eq=False)
class Estimates:
    """Maximisers of a stack of objectives.

    Attributes
    ----------
    theta : (samples, d). It is an estimate only where `outcome` is `Outcome.ESTIMATE`.
    value : the maximised objective, per window.
    active : which of the `Region`'s constraints hold with equality.
    tied : the parameters in which another maximum, just as high, differs.
    """

    objective: Objective
    pairs: Array
    theta: Array
    value: Array
    outcome: Array
    active: Array
    tied: Array

    @property
    def found(self) -> Array:
        return self.outcome == Outcome.ESTIMATE

    @property
    def boundary(self) -> Array:
        return self.found & self.active.any(axis=-1)

    def take(self, index: Array) -> "Estimates":
        rest = self.pairs, self.theta, self.value, self.outcome, self.active, self.tied
        return Estimates(self.objective.take(index), *(part[index] for part in rest))


def estimate(
    model: Model,
    method: str,
    pairs: Array,
    triples: Array | None = None,
    *,
    ql_order: int = 2,
    ml: Array | None = None,
    tries: int = TRIES,
    progress: Progress = silent,
) -> Estimates:
    """Maximise a method's objective for each table in a stack.

    Parameters
    ----------
    pairs, triples
        Counts, of shape (samples, k, k) and, for PL, (samples, k, k, k). Give probabilities as
        counts out of a million.
    ml
        The ML estimates, if they are at hand.
    tries
        How many of the cloud's points to climb from where there may be several maxima.
    """
    objective = Objective.of(model, method, pairs if method != "PL" else triples, ql_order)  # type: ignore[arg-type]
    samples, d = len(pairs), len(model.parameters)
    starts = np.empty((samples, 0, d))
    if isinstance(model, General):
        smooth = pairs + 0.1 / len(model.states)
        starts = (smooth / smooth.sum(axis=-1, keepdims=True))[
            :, ~np.eye(len(smooth[0]), dtype=bool)
        ]
        starts = starts[:, None]
    elif method != "ML":
        starts = (estimate(model, "ML", pairs, tries=tries).theta if ml is None else ml)[:, None]
    if not (starts.size and isinstance(model, Proportions)):  # those have one maximum
        concave = method == "ML" and model.linear
        best = np.argsort(-objective.survey(), axis=1)[:, : 1 if concave else tries]
        starts = np.hstack([starts, model.cloud[best]])
    return best_of(objective, pairs, starts, progress)


def best_of(
    objective: Objective, pairs: Array, starts: Array, progress: Progress = silent
) -> Estimates:
    """Climb from starts of shape (samples, tries, d), keep the highest maximum, and judge it."""
    model, (samples, tries, d) = objective.model, starts.shape
    every = np.arange(samples)
    climbed = maximise(
        objective.take(every.repeat(tries)), starts.reshape(-1, d), progress=progress
    )
    thetas, values, ends = (part.reshape(samples, tries, *part.shape[1:]) for part in climbed)
    winner = np.argmax(np.nan_to_num(values, nan=-np.inf) + 1e-10 * ends, axis=1)
    theta, value, converged = thetas[every, winner], values[every, winner], ends[every, winner]
    rivals = ends & (np.abs(values - value[:, None]) < 1e-13)
    apart = np.abs(thetas - theta[:, None]) > 1e-3 * np.ptp(model.bounds, axis=1)
    tied = (rivals[..., None] & apart).any(axis=1)

    outcome = np.where(converged, Outcome.ESTIMATE, Outcome.UNCONVERGED)
    if objective.skip is not None:
        outcome[vanishing(model, theta, pairs).any(axis=(1, 2))] = Outcome.DEGENERATE

    region = Region(model)
    active = on_edge(region, theta, objective.n) & (outcome == Outcome.ESTIMATE)[:, None]
    if len(edge := np.flatnonzero(active.any(axis=-1))):
        with np.errstate(all="ignore"):
            exact = region.settle(theta[edge], active[edge])
            height = objective.take(edge).value(exact)
        if objective.state is not None:
            reach = chain.reachable(objective.scores(exact).P)
            outcome[edge[~reach.all(axis=-2).any(axis=-1)]] = Outcome.REDUCIBLE
        good = model.valid(exact) & (height > value[edge] - 1e-10)
        theta[edge[good]], value[edge[good]] = exact[good], height[good]
        active[edge[~good]] = False
    return Estimates(objective, pairs, theta, value, outcome, active, tied)


def on_edge(region: Region, theta: Array, n: Array) -> Array:
    """The constraints whose slack is far below anything that n windows could resolve."""
    return region.slack(theta) < np.minimum(1e-5, 0.01 / n)[:, None]


def vanishing(model: Model, theta: Array, pairs: Array) -> Array:
    """The observed transitions that θ all but rules out.

    Under 0.01 of them are expected in the sample. Or, since the barrier holds them up when only
    their product tends to 0, they are tiny and a thousand times rarer than observed.
    """
    n, shares = pairs.sum(axis=(1, 2), keepdims=True), divide(pairs, pairs.sum(-1, keepdims=True))
    return (pairs > 0) & (
        model.values(theta) < np.maximum(0.01 / n, np.minimum(1e-5, shares / 1e3))
    )
