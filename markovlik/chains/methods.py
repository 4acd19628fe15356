"""ML, PL and QL. Each is a weighted log-likelihood, Σ step_ab log p_ab, plus a penalty:

                    step                            penalty
    ML              N_ab
    PL of order m   pairs in all windows of m + 2   − Σ N_a…c log (P^(m+1))_ac, by the windows' ends
    QL of order m   (m − 1) N_ab                    Σ N_a log π_a

A method turns counts into those weights, and knows its penalty's derivatives and its J and K.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from markovlik.chains.counts import Counts
from markovlik.chains.runs import Runs
from markovlik.chains.scores import Scores, each, inner, ql_moments
from markovlik.common import Array, whole
from markovlik.errors import MarkovlikError
from markovlik.limits import MAX_PL_ORDER
from markovlik.numerics import chain
from markovlik.numerics.linalg import (
    diagonal,
    divide,
    packed,
    positive_inverse,
    product,
    row_shares,
    symmetric,
)

FLAT = 1e-10
"""Information below this share of ML's is rounding error."""


@dataclass(frozen=True)
class Method:
    """Maximum likelihood, given each run's first state; and the base of the other two."""

    order: int = 1

    name: ClassVar[str] = "ML"
    is_likelihood: ClassVar[bool] = True
    needs_equilibrium: ClassVar[bool] = False
    degeneracy: ClassVar[str] = "degenerate"
    """What a study calls a maximum that is no estimate."""
    steps_each: ClassVar[int] = 0
    """The steps for each parameter that its default profile interval needs to hold its level."""

    @property
    def label(self) -> str:
        return self.name

    @property
    def width(self) -> int:
        """The number of symbols in the windows that it counts."""
        return 2

    def weights(self, counts: Counts) -> tuple[Array, Array]:
        """The table `step`, and the weights of the penalty's terms."""
        return counts.pairs, np.zeros((len(counts.pairs), 0))

    def penalty(self, P: Array) -> Array:
        """The terms of the penalty, of shape (samples, terms)."""
        return np.zeros((len(P), 0))

    def add_penalty(self, s: Scores, weights: Array, slope: Array, hessian: Array) -> None:
        """Add ∂penalty/∂p_ab to `slope`, and its Hessian at a fixed ∂P/∂θ to `hessian`."""

    def window_scores(self, s: Scores, symbols: tuple[Array, ...]) -> Array:
        """The scores of the windows with these symbols, of shape (samples, d, windows)."""
        return s.u[..., symbols[0], symbols[1]]

    def moments(self, s: Scores, ml: Array, weights: Array, runs: Runs) -> tuple[Array, Array]:
        """J and K of whole samples, from ML's information in them and the penalty's counts."""
        return ml, ml

    def between_blocks(self, s: Scores, K: Array, runs: Runs, count: int) -> Array | float:
        return 0.0

    def degenerate(self, P: Array, pairs: Array) -> Array:
        return np.zeros(len(P), bool)

    def lost(self, P: Array, pairs: Array) -> Array:
        return np.zeros(len(P), bool)

    def limit_terms(self, s: Scores) -> tuple[Array, ...]:
        """The costly part of `limit`, as d × d matrices."""
        return (positive_inverse(s.steps, FLAT * diagonal(s.steps)),)

    def limit(self, terms: tuple[Array, ...]) -> Array:
        """The covariance of the limit of √n (θ̂ − θ) in one long run."""
        return terms[0]


ML = Method()


class Pseudo(Method):
    """Each `order` neighbours, given the two symbols that flank them."""

    name, is_likelihood, steps_each = "PL", False, 10

    @property
    def label(self) -> str:
        return self.name if self.order == 1 else f"{self.name} of order {self.order}"

    @property
    def width(self) -> int:
        return self.order + 2

    def weights(self, counts: Counts) -> tuple[Array, Array]:
        k, count = counts.pairs.shape[-1], len(counts.windows)
        x = np.array(np.unravel_index(counts.windows, (k,) * self.width))
        cells = np.vstack([x[:-1] * k + x[1:], k * k + x[0] * k + x[-1]]).T.ravel()
        rows = np.arange(count + 1) * self.width
        tables = counts.table @ sparse.csr_array(
            (np.ones(len(cells)), cells, rows), shape=(count, 2 * k * k)
        )
        return tables[:, : k * k].reshape(-1, k, k), tables[:, k * k :]

    def penalty(self, P: Array) -> Array:
        return -logs(np.linalg.matrix_power(P, self.order + 1))

    def add_penalty(self, s: Scores, weights: Array, slope: Array, hessian: Array) -> None:
        lag, skip = self.order + 1, packed(weights.reshape(s.P.shape))
        ratio, w = divide(skip, s.power(lag)), s.w(lag)
        hessian += inner(w * each(skip), w)
        for j in range(self.order, 0, -1):  # `ratio` is carried back to just after step j + 1
            slope -= product(s.power(j).mT, ratio)
            hessian -= symmetric(inner(s.power_derivative(j), product(each(ratio), s.dP.mT)))
            ratio = product(ratio, s.P.mT)
        slope -= ratio

    def window_scores(self, s: Scores, symbols: tuple[Array, ...]) -> Array:
        steps = sum(s.u[..., symbols[i], symbols[i + 1]] for i in range(self.order + 1))
        return steps - s.w(self.order + 1)[..., symbols[0], symbols[-1]]

    def moments(self, s: Scores, ml: Array, weights: Array, runs: Runs) -> tuple[Array, Array]:
        # For each h, the number of windows that have another one h places on.
        windows = runs.lengths - np.arange(self.order, 2 * self.order + 1)[:, None]
        total, *followed = np.maximum(windows, 0) @ runs.count
        linked = [count / total if total else 1.0 for count in followed]
        return s.pl(self.order, weights.reshape(s.P.shape).sum(axis=-1), linked)

    def degenerate(self, P: Array, pairs: Array) -> Array:
        return np.asarray(vanishing(P, pairs).any(axis=(1, 2)))

    def lost(self, P: Array, pairs: Array) -> Array:
        """Where an observed transition is all but ruled out."""
        expected = P * pairs.sum(axis=(1, 2), keepdims=True)
        return np.asarray(((pairs > 0) & (expected < 1e-5)).any(axis=(1, 2)))

    def limit_terms(self, s: Scores) -> tuple[Array, ...]:
        return (_sandwich(*s.pl(self.order), s.steps),)


class Quasi(Method):
    """The joint law of each `order` neighbours."""

    name, is_likelihood, needs_equilibrium, degeneracy = "QL", False, True, "reducible"

    @property
    def label(self) -> str:
        return f"{self.name} of order {self.order}"

    def weights(self, counts: Counts) -> tuple[Array, Array]:
        return (self.order - 1) * counts.pairs, counts.pairs.sum(axis=-1)

    def penalty(self, P: Array) -> Array:
        return logs(chain.stationary(np.maximum(P, 0)))

    def add_penalty(self, s: Scores, weights: Array, slope: Array, hessian: Array) -> None:
        state = packed(weights[:, None, :])
        pull = s.odds * product(state, s.Z)
        slope += pull
        hessian -= product(s.v * state, s.v.mT)
        hessian += symmetric(product(s.v, np.einsum("siab,sab->sai", s.dP, pull)))

    def window_scores(self, s: Scores, symbols: tuple[Array, ...]) -> Array:
        return s.v[..., symbols[0]] + (self.order - 1) * s.u[..., symbols[0], symbols[1]]

    def moments(self, s: Scores, ml: Array, weights: Array, runs: Runs) -> tuple[Array, Array]:
        n = weights.sum(axis=-1)[:, None, None]
        J, K = s.ql(self.order, runs)
        if not runs.known:  # take the worse of separate pairs and one endless run
            bread = np.linalg.pinv(J, hermitian=True)
            K = max(K, s.ql(self.order)[1], key=lambda K: diagonal(bread @ K @ bread).sum())
        return n * J, n * K

    def between_blocks(self, s: Scores, K: Array, runs: Runs, count: int) -> Array | float:
        """The stretches of a run are correlated, and the fitted chain says how much."""
        if runs.count.sum() >= count:
            return 0.0
        n = runs.count @ runs.lengths
        within = n * s.ql(self.order, runs.cut(max(1, round(n / count))))[1]
        values, vectors = np.linalg.eigh(K - within)
        return vectors * np.maximum(values, 0)[:, None] @ vectors.mT

    def degenerate(self, P: Array, pairs: Array) -> Array:
        """Where the chain has several equilibria."""
        several = np.asarray((P <= 1e-15).any(axis=(1, 2)))
        several[several] = ~chain.reachable(P[several] > 1e-15).all(axis=-2).any(axis=-1)
        return several

    def limit_terms(self, s: Scores) -> tuple[Array, ...]:
        """They are the same at every order."""
        return s.ql_terms()

    def limit(self, terms: tuple[Array, ...]) -> Array:
        return _sandwich(*ql_moments(self.order, *terms), terms[0])


def methods_named(
    names: Iterable[str] | str = ("ML", "PL", "QL"), ql_order: int = 2, pl_order: int = 1
) -> dict[str, Method]:
    """The methods with these names, in capitals and in the order ML, PL, QL.

    >>> [method.label for method in methods_named(["ql", "ML"], ql_order=3).values()]
    ['ML', 'QL of order 3']
    """
    pseudo = Pseudo(whole("pl_order", pl_order, 1, MAX_PL_ORDER))
    known = {x.name: x for x in (ML, pseudo, Quasi(whole("ql_order", ql_order, 2)))}
    asked = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in asked:
        if not isinstance(name, str) or name.upper() not in known:
            raise MarkovlikError(f"The method must be 'ML', 'PL' or 'QL', not {name!r}.")
    return {name: x for name, x in known.items() if name in map(str.upper, asked)}


def method_named(name: str, ql_order: int = 2, pl_order: int = 1) -> Method:
    [method] = methods_named([name], ql_order, pl_order).values()
    return method


METHODS = tuple(methods_named())


def logs(chances: Array) -> Array:
    """Logarithms with a floor, flattened to (samples, cells)."""
    return np.log(np.maximum(chances, 1e-300)).reshape(len(chances), -1)


def vanishing(P: Array, pairs: Array) -> Array:
    """The observed transitions that P all but rules out.

    Under 0.01 of them are expected in the sample. Or, since the barrier holds them up when only
    their product tends to 0, they are tiny and a thousand times rarer than observed.
    """
    n, shares = pairs.sum(axis=(1, 2), keepdims=True), row_shares(pairs)
    return (pairs > 0) & (np.maximum(0.01 / n, np.minimum(1e-5, shares / 1e3)) > P)


def _sandwich(J: Array, K: Array, steps: Array) -> Array:
    bread = positive_inverse(J, FLAT * diagonal(steps))
    return product(product(bread, K), bread)
