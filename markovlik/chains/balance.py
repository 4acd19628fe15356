"""The reversible chain's estimates on any number of states, with no derivative of P.

Both methods give a symmetric table x, and p_ab = x_ab / Σ_c x_ac. QL's is N + Nᵀ. ML's is
(N_ab + N_ba) / (λ_a + λ_b), where λ are the strengths of a Bradley–Terry model in which a beats b
with each move from a to b. Newton's method finds them in a few steps.

In φ = log x, one for each pair that was seen, the information is D − U diag(N_a) Uᵀ. Here D is
diagonal, with N_a p_ab + N_b p_ba, and U has p_ab at the pair {a, b} and the state a. So its
inverse needs only a solve in the k states. In long runs QL has the same errors as ML.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.special import xlogy

from markovlik.chains.counts import blocks_of
from markovlik.chains.solutions import Numerical
from markovlik.common import Array
from markovlik.composite.pieces import Method, quasi
from markovlik.data import Data, Sequences
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich, jackknife, usable
from markovlik.errors import NoEstimateError
from markovlik.models import Model
from markovlik.models.checks import check_model
from markovlik.models.pairs import upper
from markovlik.numerics.linalg import chunks

MOST_STEPS = 500
WIDEST = 600
"""The range of log λ past which the stationary law is too uneven for a float."""


def has_closed_form(data: Data, method: Method) -> bool:
    """For ML; and for QL where the runs' ends are too few to matter, however they started."""
    if method != quasi():
        return method.is_likelihood
    left, entered = (data.counts(2).sum(axis=axis) for axis in (1, 0))
    runs = len(data.runs[0]) if isinstance(data, Sequences) else 1
    few_runs = runs <= max(1, 0.1 * data.n_pairs**0.5)
    return few_runs and bool((np.abs(left - entered) <= np.maximum(1, 0.2 * left**0.5)).all())


class Balanced:
    """A solution, as in solutions.py, for counts in which every state leads to every other."""

    df = np.inf

    def __init__(self, data: Data, model: Model, method: Method) -> None:
        self._data, self._model, self._method, pairs = data, model, method, data.counts(2)
        table = (pairs + pairs.T).astype(float)
        if method.is_likelihood:
            strengths = _strengths(pairs)
            table /= strengths[:, None] + strengths
        self.Q = table / table.sum()
        self.P = self.Q / self.Q.sum(axis=1, keepdims=True)
        self._upper = upper(len(pairs))
        self.theta = self.Q[self._upper][:-1]
        self.identified = len(self.theta)

    @cached_property
    def value(self) -> float:
        chances = self.P if self._method.is_likelihood else self.Q
        return float(xlogy(self._data.counts(2), chances).sum())

    @cached_property
    def sandwich(self) -> Sandwich:
        """Only formulas, profiles and tests need the derivative, and so its limit of size."""
        check_model(self._model)
        return Numerical(self._data, self._model, self._method).sandwich

    @cached_property
    def blocks(self) -> Blocks | None:
        return usable(blocks_of(self._data))

    def errors(self, *, robust: bool) -> Array:
        """log q_e is φ_e less a mean of all φ."""
        seen = self._seen
        shares = sparse.csr_array((self.Q[seen.a, seen.b] * (1 + (seen.a != seen.b)))[None])
        errors = np.zeros(self.Q.shape)
        errors[seen.a, seen.b] = self._about(
            shares, np.arange(len(seen.a)), np.zeros_like(seen.a), robust
        )
        return (self.Q * errors)[self._upper][:-1] + self._missing(robust)

    def matrix_errors(self, *, robust: bool) -> Array:
        """log p_ab is φ_ab less a mean of its row's φ."""
        (a, b), errors = self.P.nonzero(), np.zeros(self.P.shape)
        errors[a, b] = self._about(self._seen.U.T.tocsr(), self._seen.number[a, b], a, robust)
        return self.P * errors + self._missing(robust)

    def errors_along(self, slopes: Array) -> list[Array]:
        seen, weighted = self._seen, slopes * self.P
        centred = weighted - weighted.sum(axis=-1, keepdims=True) * self.P
        gradients = (centred[:, seen.a, seen.b] + centred[:, seen.b, seen.a] * (seen.a != seen.b)).T
        effects, robust = seen.solve(gradients), np.full(len(slopes), np.nan)
        if self.blocks is not None:
            pairs, rows = self._by_block
            robust = ((pairs @ effects - rows @ (seen.U.T @ effects)) ** 2).sum(axis=0)
        return [np.sqrt(np.maximum((gradients * effects).sum(axis=0), 0)), np.sqrt(robust)]

    def _missing(self, robust: bool) -> float:
        return np.nan if robust and self.blocks is None else 0.0

    def _about(self, means: sparse.csr_array, pair: Array, mean: Array, robust: bool) -> Array:
        """The errors of φ[pair] − (means @ φ)[mean]."""
        seen, variance = self._seen, np.zeros(len(pair))
        if not robust:
            own = (1 - 2 * means[mean, pair]) / seen.D[pair] + (means**2 @ (1 / seen.D))[mean]
            for part in chunks(seen.root.shape[1], len(pair), 1 << 21):
                changes = seen.V @ seen.root[:, part]
                own += ((changes[pair] - (means @ changes)[mean]) ** 2).sum(axis=1)
            return np.sqrt(np.maximum(own, 0))
        if self.blocks is not None:
            pairs, rows = self._by_block
            for part in chunks(len(rows), len(pair), 1 << 21):
                changes = seen.solve(pairs[part].T.toarray() - seen.U @ rows[part].T)
                variance += ((changes[pair] - (means @ changes)[mean]) ** 2).sum(axis=1)
        return np.sqrt(variance)

    @cached_property
    def _seen(self) -> "SeenPairs":
        return SeenPairs(self.P, self._data.counts(2).sum(axis=1))

    @cached_property
    def _by_block(self) -> tuple[sparse.csr_array, Array]:
        """Each block's counts by pair and by state left, scaled for the jackknife."""
        assert self.blocks is not None
        a, b = self._data.counts(2).nonzero()
        sums = sparse.diags_array(jackknife(self.blocks.sizes)[0] ** 0.5) @ self.blocks.sums

        def by(group: Array, size: int) -> sparse.csr_array:
            cells = np.ones(len(a)), group, np.arange(len(a) + 1)
            return sums @ sparse.csr_array(cells, (len(a), size))

        return by(self._seen.number[a, b], len(self._seen.a)), by(a, len(self.P)).toarray()


class SeenPairs:
    """The pairs a ≤ b that were seen, and the inverse of their information: D⁻¹ + V R Rᵀ Vᵀ."""

    def __init__(self, P: Array, left: Array) -> None:
        self.a, self.b = np.triu(P).nonzero()
        self.number = np.zeros(P.shape, int)
        self.number[self.a, self.b] = self.number[self.b, self.a] = np.arange(len(self.a))
        a, b = P.nonzero()
        self.U = sparse.csr_array((P[a, b], (self.number[a, b], a)))
        self.D = self.U @ left
        self.V = sparse.diags_array(1 / self.D) @ self.U
        scale = np.sqrt(left)[:, None]
        values, vectors = np.linalg.eigh(np.eye(len(P)) - scale * (self.U.T @ self.V) * scale.T)
        self.root = scale * vectors[:, 1:] / np.sqrt(values[1:])  # the first only scales x

    def solve(self, columns: Array) -> Array:
        return columns / self.D[:, None] + self.V @ (
            self.root @ (self.root.T @ (self.V.T @ columns))
        )


def _strengths(pairs: Array) -> Array:
    """λ, with the largest at 1."""
    won = pairs * (1 - np.eye(len(pairs)))
    games, wins = won + won.T, won.sum(axis=1)
    played, strengths = games > 0, np.sqrt(wins / won.sum(axis=0))
    for _ in range(MOST_STEPS):
        chances = strengths[:, None] / (strengths[:, None] + strengths)
        expected = games * chances
        curvature = -expected * chances.T
        np.fill_diagonal(curvature, -curvature.sum(axis=1))
        factor = linalg.cho_factor(curvature[1:, 1:].T, check_finite=False)
        slope = wins - expected.sum(axis=1)
        step = np.append(0, linalg.cho_solve(factor, slope[1:], check_finite=False))  # in log λ
        reach = ((step[:, None] - step) * played).max()
        step *= np.log1p(reach) / reach if reach > 0.1 else 1  # which is sure to climb
        logs = np.log(strengths) + step
        if np.ptp(logs) > WIDEST:
            break
        strengths = np.exp(logs - logs.max())
        if reach < 1e-5:  # what is left is about its square
            return strengths
    raise NoEstimateError("ML did not converge to a maximum for these data. Try a simpler model.")
