"""The highest of the maxima that several starts lead to, and whether it is an estimate."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Generic, TypeVar

import numpy as np

from markovlik.common import Array, Progress, silent
from markovlik.engine.objective import Objective
from markovlik.engine.optimise import Optimum, maximise

Kind = TypeVar("Kind", bound=Objective)


class Outcome(IntEnum):
    ESTIMATE = 0
    DEGENERATE = 1
    UNCONVERGED = 2


@dataclass(frozen=True, eq=False)
class Maxima(Generic[Kind]):
    """The maximisers of a stack of objectives.

    Attributes
    ----------
    theta : (samples, d). It is an estimate only where `outcome` is `Outcome.ESTIMATE`.
    value : the maximised objective, per observation.
    active : which of the region's constraints hold with equality.
    tied : the parameters in which another maximum, just as high, differs.
    hits : how many starts came within 0.01 of the highest total.
    """

    objective: Kind
    theta: Array
    value: Array
    outcome: Array
    active: Array
    tied: Array
    hits: Array

    @property
    def found(self) -> Array:
        return self.outcome == Outcome.ESTIMATE

    @property
    def boundary(self) -> Array:
        return self.found & self.active.any(axis=-1)

    def take(self, index: Array) -> "Maxima[Kind]":
        rest = self.theta, self.value, self.outcome, self.active, self.tied, self.hits
        return Maxima(self.objective.take(index), *(part[index] for part in rest))

    def moved(self, theta: Array) -> "Maxima[Kind]":
        """As if the estimates were these points inside the region."""
        return replace(self, theta=theta, active=np.zeros_like(self.active))


def best_of(
    objective: Kind, starts: Array, progress: Progress = silent, *, barrier: float = 1e-6
) -> Maxima[Kind]:
    """Climb from starts of shape (samples, tries, d), or (tries, d) for one sample.

    A start first moves √barrier of the way to the region's centre: one near the top needs less.
    """
    starts = np.array(starts, float, ndmin=3)
    region, (samples, tries, d) = objective.region, starts.shape
    every = np.arange(samples)
    climbed = maximise(
        objective.take(every.repeat(tries)),
        starts.reshape(-1, d),
        barrier=barrier,
        progress=progress,
    )
    thetas, values, ends = (part.reshape(samples, tries, *part.shape[1:]) for part in climbed)
    values = np.where(np.isnan(values), -np.inf, values)
    winner = np.argmax(values + max(1e-10, 100 * objective.tolerance) * ends, axis=1)
    theta, value, converged = thetas[every, winner], values[every, winner], ends[every, winner]
    hits = (values >= (value - 0.01 / objective.n)[:, None]).sum(axis=1)
    rivals = ends & np.isclose(values, value[:, None], rtol=0, atol=1e-13)
    apart = np.abs(thetas - theta[:, None]) > np.where(region.bounded, 1e-3 * region.width, 0.1)
    tied = (rivals[..., None] & apart).any(axis=1)
    return judge(objective, Optimum(theta, value, converged), tied, hits)


def known_maxima(objective: Kind, theta: Array) -> Maxima[Kind]:
    """Maximisers that a shortcut has found."""
    once = np.ones(len(theta), int)
    return judge(
        objective,
        Optimum(theta, objective.value(theta), once > 0),
        np.zeros(theta.shape, bool),
        once,
    )


def judge(objective: Kind, best: Optimum, tied: Array, hits: Array) -> Maxima[Kind]:
    """Say which are estimates, and put those within a hair of an edge on it."""
    region, (theta, value, converged) = objective.region, best
    outcome = np.where(converged, Outcome.ESTIMATE, Outcome.UNCONVERGED)
    outcome[objective.degenerate(theta)] = Outcome.DEGENERATE
    active = region.on_edge(theta, objective.n) & (outcome == Outcome.ESTIMATE)[:, None]
    if len(edge := np.flatnonzero(active.any(axis=-1))):
        with np.errstate(all="ignore"):
            exact, there = region.settle(theta[edge], active[edge]), objective.take(edge)
            height, valid = there.value(exact), (region.slack(exact) >= -1e-12).all(axis=-1)
            outcome[edge[there.degenerate(exact)]] = Outcome.DEGENERATE
        good = valid & (height > value[edge] - 1e-10)
        theta[edge[good]], value[edge[good]] = exact[good], height[good]
        active[edge[~good]] = False
    return Maxima(objective, theta, value, outcome, active, tied, hits)
