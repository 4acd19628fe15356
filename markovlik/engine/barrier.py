"""The logarithmic barrier μ Σ log c(θ), which keeps a climb inside the constraints c(θ) > 0.

A step of optimise.py calls `curvature`, `eased_ascent` and `along`, then tries points, and last
calls `arrive`. Every array has a row for each sample that is still climbing.
"""

from collections.abc import Callable

import numpy as np

from markovlik.common import Array
from markovlik.engine.region import Region
from markovlik.numerics.linalg import apply

FINAL_BARRIER = 1e-12


class NoBarrier:
    """For a region with no constraints, where the climb is plain Newton's method."""

    def __init__(self, samples: int) -> None:
        self.dual = np.zeros((samples, 0))

    def curvature(self, theta: Array) -> Array | float:
        """What the barrier adds to the negative Hessian."""
        return 0.0

    def eased_ascent(self, gradient: Array, solve: Callable[[Array], Array]) -> Array:
        """The gradient with the barrier's, once μ has fallen as far as it now may."""
        return gradient

    def along(self, step: Array, gain: Array, tolerance: float) -> tuple[Array, Array]:
        """The share of each step that stays inside, and whether the step ends the climb."""
        return np.ones(len(step)), gain < tolerance

    def height(self) -> Array | float:
        return 0.0

    def trial_height(self, samples: Array, theta: Array) -> Array | float:
        return 0.0

    def accept(self, samples: Array, good: Array) -> None:
        """These samples have moved to the `good` ones of the last trial."""

    def arrive(self) -> None:
        """The step is over."""

    def keep(self, samples: Array) -> None:
        self.dual = self.dual[samples]


class Barrier(NoBarrier):
    """Each constraint's slack c, its μ, and its multiplier `dual`, which tends to μ / c."""

    def __init__(self, region: Region, slack: Array, mu: float) -> None:
        self.region, self.slack, self.mu = region, slack, np.full(slack.shape, mu)
        self.dual = self.mu / slack

    def curvature(self, theta: Array) -> Array:
        self._normals = self.region.normals(theta)
        return self.region.gram(self._normals, self.dual / self.slack)

    def eased_ascent(self, gradient: Array, solve: Callable[[Array], Array]) -> Array:
        """μ follows the distance to the optimum of the present barrier."""
        mu, slack, dual = self.mu, self.slack, self.dual
        ascent = gradient + apply(self._normals, mu / slack)
        distance = (ascent * solve(ascent)).sum(axis=-1, keepdims=True)
        distance += (np.abs(dual * slack - mu) / np.maximum(1, dual)).max(axis=-1, keepdims=True)
        self._final = FINAL_BARRIER * np.maximum(1, dual)  # keeps each slack above rounding error
        self.mu = np.maximum(self._final, np.clip(0.02 * distance, 1e-3 * mu, mu))
        return gradient + apply(self._normals, self.mu / slack)

    def along(self, step: Array, gain: Array, tolerance: float) -> tuple[Array, Array]:
        change = apply(self._normals.mT, step)
        self._next_dual = (self.mu - self.dual * change) / self.slack
        settled = (self.mu == self._final).all(axis=-1)
        settled &= gain < tolerance + 1e-6 * self._final.max(axis=-1)
        settled &= (np.abs(change) < 0.1 * self.slack).all(axis=-1)
        return 0.995 / (-change / self.slack).max(axis=-1, initial=0.995), settled

    def height(self) -> Array:
        return (self.mu * np.log(self.slack)).sum(axis=-1)

    def trial_height(self, samples: Array, theta: Array) -> Array:
        self._trial_slack = self.region.slack(theta)
        return (self.mu[samples] * np.log(self._trial_slack)).sum(axis=-1)

    def accept(self, samples: Array, good: Array) -> None:
        self.slack[samples] = self._trial_slack[good]

    def arrive(self) -> None:
        dual = np.maximum(self._next_dual, 0.005 * self.dual)
        self.dual = np.clip(dual, 1e-8 * self.mu / self.slack, 1e8 * self.mu / self.slack)

    def keep(self, samples: Array) -> None:
        self.slack, self.mu, self.dual = self.slack[samples], self.mu[samples], self.dual[samples]


def barrier_at(region: Region, theta: Array, mu: float) -> NoBarrier:
    """The barrier for a climb that starts at θ."""
    slack = region.slack(theta)
    return Barrier(region, slack, mu) if slack.shape[-1] else NoBarrier(len(theta))
