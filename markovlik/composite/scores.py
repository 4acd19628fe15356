"""The scores that every piece of a chain is made of.

With u⁽ʰ⁾_ab = ∂log (Pʰ)_ab and v_a = ∂log π_a, the score of a piece is a signed sum of these.
Each u⁽ʰ⁾ has mean 0 given its first state. All of it is matrix products, O(k³) per parameter and
lag. Derivatives have shape (..., d, k, k).
"""

from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, packed, product


def inner(x: Array, y: Array) -> Array:
    """Σ_ab x_iab y_jab, of shape (..., d, d)."""
    return product(x.reshape(*x.shape[:-2], -1), y.reshape(*y.shape[:-2], -1).mT)


def each(cells: Array) -> Array:
    """A stack of k × k matrices, made to broadcast over the parameters."""
    return cells[..., None, :, :]


class Scores:
    """The scores of a stack of chains P with derivatives dP. Each part is computed once."""

    def __init__(self, P: Array, dP: Array) -> None:
        self.P, self.dP = packed(P), packed(dP)
        self._powers, self._derivatives = [self.P], [self.dP]
        self._w: dict[int, Array] = {}

    @cached_property
    def u(self) -> Array:
        return self.dP * each(divide(1.0, self.P))

    def power(self, j: int) -> Array:
        """P to a power of at least 1."""
        while len(self._powers) < j:
            self._powers.append(product(self._powers[-1], self.P))
        return self._powers[j - 1]

    def power_derivative(self, j: int) -> Array:
        while (known := len(self._derivatives)) < j:
            onward = product(self._derivatives[-1], each(self.P))
            onward += product(each(self.power(known)), self.dP)
            self._derivatives.append(onward)
        return self._derivatives[j - 1]

    def w(self, lag: int) -> Array:
        """u⁽ʰ⁾, for a lag of at least 1."""
        if lag == 1:
            return self.u
        if lag not in self._w:
            self._w[lag] = self.power_derivative(lag) * each(divide(1.0, self.power(lag)))
        return self._w[lag]

    @cached_property
    def pi(self) -> Array:
        return chain.stationary(self.P)

    @cached_property
    def odds(self) -> Array:
        """π_a / π_b at [a, b], and 0 where π_b is too small to divide by."""
        return self.pi[..., :, None] / np.where(self.pi > 1e-280, self.pi, np.inf)[..., None, :]

    @cached_property
    def backward(self) -> Array:
        """The chain run backward in time."""
        return (self.P * self.odds).mT

    @cached_property
    def Z(self) -> Array:
        """The backward chain's fundamental matrix."""
        return chain.fundamental(self.backward, self.pi)

    @cached_property
    def g(self) -> Array:
        """E[u_ab | b], of shape (..., d, k)."""
        return np.einsum("...iab,...ab->...ib", self.dP, self.odds)

    @cached_property
    def v(self) -> Array:
        """∂log π. Solved on the backward chain, it stays accurate where π is far below 1e-16."""
        return product(self.g, self.Z.mT)

    @cached_property
    def forward_Z(self) -> Array:
        """The chain's own fundamental matrix."""
        return chain.fundamental(self.P, self.pi)

    def information(self, lag: int, first: Array) -> Array:
        """That in pairs so far apart, or at lag 0 in states, whose first states `first` counts."""
        if lag == 0:
            return product(self.v * first[..., None, :], self.v.mT)
        return inner(self.power_derivative(lag) * first[..., None, :, None], self.w(lag))

    @cached_property
    def steps(self) -> Array:
        """The information in one adjacent pair in equilibrium."""
        return self.information(1, self.pi)
