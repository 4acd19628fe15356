"""J and K in one long run of an observed chain, from a method's weights by lag.

With I_h = E u⁽ʰ⁾u⁽ʰ⁾ᵀ and I₀ = E vvᵀ, the sensitivity is J = Σ c_h I_h. K is the long-run variance
of Σ c_h u⁽ʰ⁾. Lag 1 is the likelihood's score, whose covariance with any other score is that
score's J, so only the other lags need work. Up to end effects, Σ v(x_t) is a sum of lag-1 terms
g_b − (Pg)_a, where g = Zv.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from markovlik.common import Array
from markovlik.composite.pieces import Method
from markovlik.composite.scores import Scores, each, inner
from markovlik.numerics.linalg import packed, product, symmetric


class ChainInformation:
    """The information in a stack of observed chains, per step."""

    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self._by_lag = {1: scores.steps}

    @property
    def ml(self) -> Array:
        return self.scores.steps

    def moments(self, methods: Sequence[Method]) -> tuple[Array, Array]:
        """J of shape (points, methods, d, d), and K of shape (points, methods, d, methods, d)."""
        lags = sorted({1, *(lag for method in methods for lag in method.lags)})
        c = np.array([[method.lags.get(lag, 0.0) for lag in lags] for method in methods])
        steps, others = c[:, lags.index(1)], {x: c[:, i] for i, x in enumerate(lags) if x != 1}
        shared = (c - steps[:, None] / 2 * np.equal(lags, 1)) * steps[:, None, None]
        parts, in_K = [self._at(lag) for lag in lags], shared + shared.swapaxes(0, 1)
        if len(others) == 1:  # as in PL and QL
            [(lag, weights)] = others.items()
            parts, in_K = [*parts, self._alone(lag)], np.dstack([in_K, np.outer(weights, weights)])
        (count, d, _), p = self.ml.shape, len(methods)
        flat = np.stack([part.transpose(1, 2, 0) for part in parts]).reshape(len(parts), -1)
        J = (c @ flat[: len(lags)]).reshape(p, d, d, count).transpose(3, 0, 1, 2)
        K = (in_K.reshape(p * p, -1) @ flat).reshape(p, p, d, d, count).transpose(4, 0, 2, 1, 3)
        if len(others) > 1:
            K += self._together(others).reshape(K.shape)
        return J, K

    def _at(self, lag: int) -> Array:
        if lag not in self._by_lag:
            self._by_lag[lag] = self.scores.information(lag, self.scores.pi)
        return self._by_lag[lag]

    def _alone(self, lag: int) -> Array:
        """The long-run variance at one lag, in about half the work that `_together` takes."""
        s = self.scores
        if lag == 0:
            earlier = product(s.v, s.Z.mT)
            return symmetric(product(earlier, (s.v * s.pi[:, None]).mT)) - self._at(0)
        P, ahead, overlapping = each(s.P), s.w(lag), None
        expected = [ahead := product(ahead, P.mT) for _ in range(lag - 1)]
        for j in range(1, lag):
            own = expected.pop()
            own *= each(s.power(j))
            if overlapping is not None:
                own += overlapping
            overlapping = product(P if j < lag - 1 else P * s.pi[:, None, :, None], own)
        assert overlapping is not None
        return self._at(lag) + symmetric(inner(s.w(lag), overlapping))

    def _together(self, weights: dict[int, Array]) -> Array:
        """That at several lags, with the methods laid end to end along the parameters."""
        s, terms = self.scores, {}
        for lag, c in weights.items():
            score = s.w(lag) if lag else innovations(s.P, s.forward_Z, s.v)
            stacked = c[:, None, None, None] * score[:, None]
            terms[max(lag, 1)] = packed(stacked.reshape(len(score), -1, *score.shape[2:]))
        return long_run_variance(s.power, s.pi, terms)


def innovations(P: Array, Z: Array, values: Array) -> Array:
    """Lag-1 terms of mean 0 given their first state, whose sum is that of centred `values`."""
    g = product(values, Z.mT)
    return g[..., None, :] - product(g, P.mT)[..., None]


def long_run_variance(
    power: Callable[[int], Array], pi: Array, terms: Mapping[int, Array]
) -> Array:
    """lim Var(Σ_t F_t)/n for F_t = Σ_h f_h(x_{t−h}, x_t), if each f_h has mean 0 given x_{t−h}.

    `terms` holds f_h, of shape (..., d, k, k), and `power(h)` is Pʰ. The limit is E F_t R_tᵀ plus
    its transpose, where R_t is half of F_t and what is expected at t of all later F. Only the
    pairs that have begun count in that, so R_t = Σ_j R_j(x_{t−j}, x_t). One sweep down the lags
    finds each R_j and gathers the longer ones for each f_h, and one sweep up gathers the shorter.
    """
    P, start = each(power(1)), pi[..., None, :, None]
    shortest, longest = min(terms), max(terms)
    R, partner = {longest: terms[longest] / 2}, {}
    longer = partner[longest] = start * R[longest]
    whole = terms[longest]
    for j in range(longest - 1, 0, -1):
        R[j] = whole = product(whole, P.mT)
        if j in terms:
            R[j], whole = whole + terms[j] / 2, whole + terms[j]
        if j >= shortest:
            longer = partner[j] = product(P.mT, longer) + start * R[j]
    total, shorter = np.zeros(1), None
    for j in range(1, longest + 1):
        if j in terms:
            met = each(power(j)) * partner[j]
            total = total + inner(terms[j], met if shorter is None else met + start * shorter)
        if j < longest:
            own = each(power(j)) * R.pop(j)
            shorter = product(P, own if shorter is None else own + shorter)
    return symmetric(total)
