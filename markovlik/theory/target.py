"""What an estimate should be near when the truth is not in the model.

The target is the θ whose matrix is nearest the truth's one-step matrix, by least squares on the
entries off the diagonal. It is θ itself for a truth in the model, and for a departure that adds to
some entries what it takes from their like, as in Hjort and Varin's figures 7.1 and 7.2.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovlik.chains.objectives import TRIES, ModelRegion
from markovlik.common import Array
from markovlik.composite.scores import each, inner
from markovlik.engine.objective import Objective
from markovlik.engine.search import best_of
from markovlik.theory.truth import Truth


@dataclass(eq=False)
class Nearness(Objective):
    """Minus half the sum of squares from P(θ) to each of `matrices`, in the `counted` cells."""

    region: ModelRegion
    matrices: Array
    counted: Array
    n: Array

    def take(self, index: Array | slice) -> "Nearness":
        matrices, counted, n = self.matrices[index], self.counted[index], self.n[index]
        return replace(self, matrices=matrices, counted=counted, n=n)

    def gaps(self, theta: Array) -> Array:
        return self.counted * (self.matrices - self.region.model.values(theta))

    def value(self, theta: Array) -> Array:
        return -(self.gaps(theta) ** 2).sum(axis=(1, 2)) / 2

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        model, gaps = self.region.model, self.gaps(theta)
        dP = model.derivative(theta)
        hessian = model.curvature(theta, gaps) - inner(dP * each(self.counted), dP)
        return np.einsum("siab,sab->si", dP, gaps), hessian


def targets(truths: Sequence[Truth]) -> Array:
    """The target under each truth, of shape (truths, d)."""
    model = truths[0].model
    matrices = np.stack([truth.one_step for truth in truths])
    counted = matrices.any(axis=-1, keepdims=True) & ~np.eye(len(model.states), dtype=bool)
    nearness = Nearness(ModelRegion(model), matrices, counted, np.ones(len(truths)))
    if model.linear:  # one maximum
        return best_of(nearness, np.tile(model.example, (len(truths), 1, 1))).theta
    survey = [nearness.take(slice(i, i + 1)).value(model.candidates) for i in range(len(truths))]
    return best_of(nearness, model.candidates[np.argsort(survey)[:, -3 * TRIES :]]).theta
