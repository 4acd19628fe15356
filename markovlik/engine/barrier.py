"""The logarithmic barrier μ Σ log c(θ), which keeps a climb inside the constraints c(θ) > 0.

Every array has a row for each sample that is still climbing. `normals` are the gradients of the
constraints at the present θ, and `change` is what a whole step adds to each, to first order.
"""

from collections.abc import Callable

import numpy as np

from markovlik.common import Array
from markovlik.engine.region import Region
from markovlik.numerics.linalg import apply

FINAL_BARRIER = 1e-12


class Barrier:
    """Each constraint's slack c, its μ, and its multiplier `dual`, which tends to μ / c."""

    def __init__(self, region: Region, slack: Array, mu: float) -> None:
        self.region, self.slack, self.mu = region, slack, np.full(slack.shape, mu)
        self.dual = self.mu / slack

    @property
    def final(self) -> Array:
        """The least μ, which keeps each slack above rounding error."""
        return FINAL_BARRIER * np.maximum(1, self.dual)

    def curvature(self, normals: Array) -> Array | float:
        """What the barrier adds to the negative Hessian."""
        return self.region.gram(normals, self.dual / self.slack)

    def eased_ascent(
        self, normals: Array, gradient: Array, solve: Callable[[Array], Array]
    ) -> Array:
        """Lower μ as the optimum of the present barrier nears, and add its gradient."""
        mu, slack, dual = self.mu, self.slack, self.dual
        ascent = gradient + apply(normals, mu / slack)
        distance = (ascent * solve(ascent)).sum(axis=-1, keepdims=True)
        distance += (np.abs(dual * slack - mu) / np.maximum(1, dual)).max(axis=-1, keepdims=True)
        self.mu = np.maximum(self.final, np.clip(0.02 * distance, 1e-3 * mu, mu))
        return gradient + apply(normals, self.mu / slack)

    def along(self, change: Array, gain: Array, tolerance: float) -> tuple[Array, Array]:
        """The share of each step that stays inside, and whether the step ends the climb."""
        final = self.final
        settled = (self.mu == final).all(axis=-1)
        settled &= gain < tolerance + 1e-6 * final.max(axis=-1)
        settled &= (np.abs(change) < 0.1 * self.slack).all(axis=-1)
        return 0.995 / (-change / self.slack).max(axis=-1, initial=0.995), settled

    def height(self, slack: Array, samples: Array | slice = slice(None)) -> Array | float:
        return (self.mu[samples] * np.log(slack)).sum(axis=-1)

    def move(self, change: Array, slack: Array) -> None:
        """Go to where the step has ended, with this slack."""
        dual = np.maximum((self.mu - self.dual * change) / self.slack, 0.005 * self.dual)
        self.slack, self.dual = slack, np.clip(dual, 1e-8 * self.mu / slack, 1e8 * self.mu / slack)

    def keep(self, samples: Array) -> None:
        self.slack, self.mu, self.dual = self.slack[samples], self.mu[samples], self.dual[samples]


class EmptyBarrier(Barrier):
    """That of a region with no constraints, where the climb is plain Newton's method."""

    def curvature(self, normals: Array) -> float:
        return 0.0

    def eased_ascent(
        self, normals: Array, gradient: Array, solve: Callable[[Array], Array]
    ) -> Array:
        return gradient

    def along(self, change: Array, gain: Array, tolerance: float) -> tuple[Array, Array]:
        return np.ones(len(gain)), gain < tolerance

    def height(self, slack: Array, samples: Array | slice = slice(None)) -> float:
        return 0.0

    def move(self, change: Array, slack: Array) -> None:
        """There is no slack to follow."""


def barrier_at(region: Region, theta: Array, mu: float) -> Barrier:
    """The barrier for a climb that starts at θ."""
    slack = region.slack(theta)
    return (Barrier if slack.shape[-1] else EmptyBarrier)(region, slack, mu)
