"""Each method's sensitivity J and score variance K when the model is right.

With u_ab = ∂log p_ab, w_ac = ∂log (P^(m+1))_ac and v_a = ∂log π_a, one window's score is

    ML   u_ab
    PL   u_ab + u_bc − w_ac at order m = 1, and likewise with m + 1 steps
    QL   v_a + (m − 1) u_ab

ML's scores are uncorrelated, PL's are correlated up to lag m, and QL's at every lag. All of it
is matrix products, O(k³) per parameter. Derivatives have shape (..., d, k, k).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from markovlik.chains.runs import Runs
from markovlik.common import Array
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, packed, product, symmetric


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

    def ml(self, first: Array) -> Array:
        """The information in pairs whose first states are counted by `first`."""
        return inner(self.dP * first[..., None, :, None], self.u)

    @cached_property
    def steps(self) -> Array:
        """The information in one pair in equilibrium."""
        return self.ml(self.pi)

    def pl(
        self, order: int = 1, first: Array | None = None, linked: Sequence[float] = ()
    ) -> tuple[Array, Array]:
        """J and K for one window in equilibrium, or for those whose first states `first` counts.

        For those, `linked[h - 1]` is the share that have another window h places on.
        """
        L, w = order + 1, self.w(order + 1)
        start = (self.pi if first is None else first)[..., :, None]
        skips = inner(w * each(start * self.power(L)), w)
        later, lags = np.zeros(1), np.zeros(1)  # the states that steps h to L − 1 leave
        for h in range(order, 0, -1):
            P, pairs = self.power(h), start * self.power(h)
            before, after = product(each(pairs.mT), w), product(w, each(P.mT))
            lag = inner(each(self.power(L - h)) * before, after)
            if first is None:
                lag += (L - h) * self.steps - skips
            else:
                shared, there = self.power_derivative(L - h), pairs.sum(axis=-2)
                later = later + there
                mixed = shared @ each(P) * there[..., None, :, None] + each(pairs) @ shared
                lag = linked[h - 1] * (lag + self.ml(later) - inner(mixed, w))
            lags = lag if h == order else lags + lag
        J = (L * self.steps if first is None else self.ml(first + later)) - skips
        return J, J + symmetric(lags)

    def ql(self, order: int, runs: Runs | None = None) -> tuple[Array, Array]:
        """J and K per pair in equilibrium: for one endless run, or for the given runs."""
        return ql_moments(order, *self.ql_terms(runs))

    def ql_terms(self, runs: Runs | None = None) -> tuple[Array, Array, Array, Array]:
        """The four d × d matrices from which `ql_moments` gives J and K at any order."""
        v = self.v
        weighted = (v * self.pi[..., None, :]).mT
        states = product(v, weighted)
        ahead = product(v, self.Z.mT)  # the earlier scores, over all lags
        if runs is None:
            return self.steps, states, product(ahead, weighted), states
        forgotten = np.eye(v.shape[-1]) - chain.powers(self.backward, runs.lengths)
        share = runs.count / (runs.count @ runs.lengths)
        # Lags longer than a run are missing.
        weighted = weighted - (np.tensordot(share, forgotten, axes=1) @ self.Z).mT @ weighted
        return self.steps, states, ahead @ weighted, v @ weighted


def ql_moments(
    order: int, steps: Array, states: Array, lags: Array, more_lags: Array
) -> tuple[Array, Array]:
    """QL's J and K. `lags` is the sum of the lagged covariances at order 2."""
    J = states + (order - 1) * steps
    return J, states + (order - 1) ** 2 * steps + symmetric(lags + (order - 2) * more_lags)
