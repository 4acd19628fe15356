"""What the engine asks of a family: a region, a value, two derivatives, and scores by block."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from markovlik.common import Array
from markovlik.engine.region import Region

Covariances = Callable[[Array, Array], tuple[Array, Array, Array]]
"""From the numbers of some samples and a θ̃ for each, the î, S and q of rstar.py."""


class Blocks(NamedTuple):
    """Scores summed within independent blocks of the data, such as subjects.

    `sums` is (blocks, d), which may be sparse, or (samples, blocks, d). `sizes` counts each block's
    observations.
    `trust` is the share of a robust error's excess that default intervals take on.
    """

    sums: Any
    sizes: Array
    trust: float = 1.0


class TimeBlocks(NamedTuple):
    """Scores summed by time, for records that share a calendar. calendar.py makes them.

    `sums` is (times, d), corrected for leverage. `df` has each parameter's degrees of freedom, and
    NaN for one whose term varies within a time.
    """

    sums: Array
    df: Array


class Moments(NamedTuple):
    """The sensitivity J and the score's variance K under the model, for each whole sample.

    For a likelihood K is J itself. A direction is flat if J is negligible beside `scale`, or if
    `seen`, where given, is singular along it.
    """

    J: Array
    K: Array
    scale: Array
    seen: Array | None = None


class Objective:
    """A stack of functions to maximise. Row i of a θ of shape (samples, d) goes to function i.

    `n` counts each sample's observations. Values and derivatives are per observation.
    """

    region: Region
    n: Array
    tolerance = 1e-14
    """The gain per observation under which a climb ends."""
    negligible = 0.0
    """A last step this short is not worth another evaluation."""
    precision = 1e-7
    """How closely r* can be found, given the noise in the derivatives."""
    df = np.inf
    """The degrees of freedom of the model-based variance, where it is noisy enough to matter."""

    @property
    def cells(self) -> int:
        """The size of the working arrays for one sample, which sets how many are taken at once."""
        return self.region.centre.size**2

    def value(self, theta: Array) -> Array:
        """NaN or −∞ where there is none."""
        raise NotImplementedError

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        """The gradient and the Hessian."""
        raise NotImplementedError

    def take(self, index: Array | slice) -> Self:
        """Some of the stack."""
        raise NotImplementedError

    def block_scores(self, theta: Array) -> Blocks | None:
        """Without them there is no robust covariance."""
        return None

    def time_scores(self, theta: Array) -> TimeBlocks | None:
        """At the θ of one sample, (d,). Without them the records share no shocks."""
        return None

    def moments(self, theta: Array) -> Moments | None:
        """Without them the objective is a likelihood, with the observed information as J and K."""
        return None

    def between_blocks(self, theta: Array, K: Array, count: int) -> Array | float:
        """The part of K that comes from correlation between `count` blocks."""
        return 0.0

    def lagrangian(self, theta: Array, multipliers: Array) -> tuple[Array, Array]:
        """`derivatives`, with the constraints' Hessians times their multipliers added."""
        return self.derivatives(theta)

    def reach(self, theta: Array, step: Array) -> Array | float:
        """The share of each step that a climb may take at once."""
        return 1.0

    def lost(self, theta: Array) -> Array:
        """Where climbing on is in vain."""
        return np.zeros(len(theta), bool)

    def degenerate(self, theta: Array) -> Array:
        """Where a maximum would be no estimate."""
        return np.zeros(len(theta), bool)

    def covariances(self, theta: Array) -> Covariances | None:
        """What r* needs at the estimates. Without it there is no r*."""
        return None


class Single(Objective):
    """The objective of one data set, written for one θ at a time and as totals.

    A subclass sets `region` and `terms`, the number of observations, and gives `evaluate`. Where
    the value alone is much cheaper, it gives `height` too.
    """

    terms: float

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        """The value, the gradient and the Hessian."""
        raise NotImplementedError

    def height(self, theta: Array) -> float:
        return self.evaluated(theta)[0]

    def scores(self, theta: Array) -> Blocks | None:
        return None

    def evaluated(self, theta: Array) -> tuple[float, Array, Array]:
        """`evaluate`, remembered, since a climb asks for derivatives where it has just stepped."""
        key, known = theta.tobytes(), self._known
        if key not in known:
            if len(known) * theta.size**2 > 1 << 21 or len(known) > 256:
                del known[next(iter(known))]
            known[key] = self.evaluate(theta.copy())
        return known[key]

    @cached_property
    def _known(self) -> dict[bytes, tuple[float, Array, Array]]:
        return {}

    @property
    def n(self) -> Array:  # type: ignore[override]
        return np.array([float(self.terms)])

    @property
    def tolerance(self) -> float:  # type: ignore[override]
        return max(1e-14, 1e-7 / self.terms)

    def take(self, index: Array | slice) -> Self:
        return self

    def value(self, theta: Array) -> Array:
        return np.array([self.height(row) for row in theta]) / self.terms

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        _, gradients, hessians = zip(*map(self.evaluated, theta), strict=True)
        return np.array(gradients) / self.terms, np.array(hessians) / self.terms

    def block_scores(self, theta: Array) -> Blocks | None:
        return self.scores(theta[0])
