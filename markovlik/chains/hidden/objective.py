"""What the objectives of a hidden model share: its region, and where its chain falls apart."""

import numpy as np

from markovlik.chains.objectives import ModelRegion
from markovlik.common import Array
from markovlik.engine.objective import Objective
from markovlik.models import HiddenModel

STUCK = 1e-3
"""With fewer switches than this to be expected in the data, the hidden states are never left."""


class HiddenObjective(Objective):
    region: ModelRegion
    model: HiddenModel

    def lagrangian(self, theta: Array, multipliers: Array) -> tuple[Array, Array]:
        gradient, hessian = self.derivatives(theta)
        weights, cells = np.zeros((len(theta), *self.model.moving.shape)), self.region.cells
        weights.reshape(len(theta), -1)[:, cells] = multipliers[:, : len(cells)]
        return gradient, hessian + self.model.curvature(theta, weights)

    def degenerate(self, theta: Array) -> Array:
        return self.stuck(theta)

    def lost(self, theta: Array) -> Array:
        return self.stuck(theta, STUCK / 1000)

    def stuck(self, theta: Array, under: float = STUCK) -> Array:
        """Where the chain falls apart in two, and so has no one equilibrium."""
        table = self.model.values(theta)
        return (table[:, 0, 1] + table[:, 1, 0]) * self.n < under
