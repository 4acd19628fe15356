"""Laws on the states whose log odds are parameters: errors of recording, and the first state."""

from dataclasses import dataclass

import numpy as np

from markovlik.common import Array
from markovlik.numerics.linalg import divide


@dataclass(frozen=True, eq=False)
class Choices:
    """Some multinomial logits, one to a row.

    Attributes
    ----------
    possible : (rows, k) bool array
    cells, places : (n, 2) and (n,) int arrays
        Cells whose log odds are in θ, and where. Any other possible cell has the odds 1.
    """

    possible: Array
    cells: Array
    places: Array

    def chances(self, theta: Array) -> Array:
        """(rows, k). A row in which nothing is possible is 0."""
        odds = self.possible.astype(float)
        odds[tuple(self.cells.T)] *= np.exp(theta[self.places].clip(-50, 50))
        return divide(odds, odds.sum(axis=1, keepdims=True))

    def slopes(self, theta: Array) -> Array:
        """(parameters, rows, k): the derivatives of `chances`."""
        p, (row, cell) = self.chances(theta), self.cells.T
        slopes = np.zeros((len(theta), *p.shape))
        slopes[self.places, row] = p[row, cell, None] * (np.eye(p.shape[1])[cell] - p[row])
        return slopes

    def curvature(self, theta: Array, weight: Array) -> Array:
        """An S such that S + Sᵀ is the Hessian of Σ weight × `chances`."""
        gradient = np.einsum("pab,ab->pa", self.slopes(theta), weight)  # by row
        row, cell = self.cells.T
        half = np.diag(gradient.sum(axis=1) / 2)
        half[self.places] -= self.chances(theta)[row, cell, None] * gradient[:, row].T
        return half
