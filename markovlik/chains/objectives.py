"""The three objectives, as one formula with three tables of weights:

    Σ step_ab log p_ab + Σ state_a log π_a − Σ skip_ac log (P²)_ac

         step               state    skip
    ML   N_ab
    PL   N_ab· + N_·ab               N_a·c
    QL   (m − 1) N_ab       N_a

So PL and QL are penalised likelihoods. The counts may be probabilities, and come as a stack.
"""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from markovlik import chain
from markovlik.chains.scores import Scores, each, inner
from markovlik.common import Array
from markovlik.linalg import divide, packed, product, symmetric
from markovlik.models import Model

_SURVEYED: WeakKeyDictionary[Model, dict[tuple[bool, bool], Array]] = WeakKeyDictionary()


def width(method: str) -> int:
    """The number of symbols in the windows that a method counts."""
    return 3 if method == "PL" else 2


@dataclass(frozen=True, eq=False)
class Objective:
    """A stack of objectives. The weights are per window, and `n` is the number of windows."""

    model: Model
    n: Array
    step: Array
    state: Array | None = None
    skip: Array | None = None
    order: int = 2

    @classmethod
    def of(cls, model: Model, method: str, counts: Array, ql_order: int = 2) -> "Objective":
        """From a stack of tables of pairs, or of triples for PL."""
        n = counts.reshape(len(counts), -1).sum(axis=1) * 1.0
        per = n[:, None, None]
        if method == "PL":
            step = np.einsum("sabc->sab", counts) + np.einsum("sabc->sbc", counts)
            return cls(model, n, step / per, skip=np.einsum("sabc->sac", counts) / per)
        shares = counts / per
        if method == "QL":
            return cls(model, n, (ql_order - 1) * shares, shares.sum(axis=-1), order=ql_order)
        return cls(model, n, shares)

    def take(self, index: Array | slice) -> "Objective":
        state, skip = (None if part is None else part[index] for part in (self.state, self.skip))
        return replace(self, n=self.n[index], step=self.step[index], state=state, skip=skip)

    def value(self, theta: Array) -> Array:
        """Each objective at its own θ, per window."""
        terms = zip(self._weights(), self._logs(theta), strict=True)
        return np.sum([np.einsum("sc,sc->s", *term) for term in terms], axis=0)

    def lost(self, theta: Array) -> Array:
        """Where PL has all but ruled out an observed transition, so that climbing on is in vain."""
        if self.skip is None:
            return np.zeros(len(theta), bool)
        expected = self.model.values(theta) * self.n[:, None, None]
        return np.asarray(((self.step > 0) & (expected < 1e-5)).any(axis=(1, 2)))

    def survey(self) -> Array:
        """Every objective at every point of the model's cloud."""
        known = _SURVEYED.setdefault(self.model, {})
        terms = self.state is None, self.skip is None
        if terms not in known:
            known[terms] = np.hstack(self._logs(self.model.cloud)).T
        return np.hstack(self._weights()) @ known[terms]

    def _weights(self) -> list[Array]:
        tables = self.step, self.state, self.skip
        return [table.reshape(len(table), -1) for table in tables if table is not None]

    def _logs(self, theta: Array) -> list[Array]:
        """What each table of weights multiplies."""
        P = self.model.values(theta)
        terms = [(1, P)]
        if self.state is not None:
            terms.append((1, chain.stationary(np.maximum(P, 0))))
        if self.skip is not None:
            terms.append((-1, P @ P))
        return [sign * np.log(np.maximum(p, 1e-300)).reshape(len(p), -1) for sign, p in terms]

    def scores(self, theta: Array) -> Scores:
        P = self.model.values(theta)
        return Scores(np.where(P > 1e-15, P, 0), self.model.derivative(theta))

    def derivatives(self, theta: Array, push: Array | float = 0.0) -> tuple[Array, Array]:
        """The gradient and the Hessian per window. `push` adds Σ push_ab ∂²p_ab to the Hessian."""
        s, step = self.scores(theta), packed(self.step)
        slope = divide(step, s.P)  # ∂objective/∂p_ab
        hessian = -inner(s.u * each(step), s.u)
        if self.skip is not None:
            skip = packed(self.skip)
            ratio = divide(skip, s.P2)
            slope -= product(ratio, s.P.mT) + product(s.P.mT, ratio)
            hessian += inner(s.w * each(skip), s.w)
            hessian -= symmetric(inner(s.dP, product(each(ratio), s.dP.mT)))
        if self.state is not None:
            state = packed(self.state[:, None, :])
            pull = s.odds * product(state, s.Z)
            slope += pull
            hessian -= product(s.v * state, s.v.mT)
            hessian += symmetric(product(s.v, np.einsum("siab,sab->sai", s.dP, pull)))
        gradient = np.einsum("siab,sab->si", s.dP, slope)
        return gradient, hessian + self.model.curvature(theta, slope + push)

    def window_scores(self, theta: Array, windows: Array) -> Array:
        """The score of each of the numbered windows, of shape (samples, d, windows)."""
        s, k = self.scores(theta), len(self.model.states)
        if self.skip is not None:
            a, b, c = np.unravel_index(windows, (k, k, k))
            return s.u[..., a, b] + s.u[..., b, c] - s.w[..., a, c]
        a, b = np.unravel_index(windows, (k, k))
        return (
            s.u[..., a, b]
            if self.state is None
            else s.v[..., a] + (self.order - 1) * s.u[..., a, b]
        )
