"""Models written as the joint law Q of two neighbours, whose margins are equal.

Its margin is the stationary law, and its rows give the matrix: p_ab = q_ab / Σ_c q_ac. So QL is the
plain multinomial fit of that table. A free symmetric table is the reversible chain.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial

import numpy as np

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.models import survey
from markovlik.models.base import Model
from markovlik.models.builtin import state_labels
from markovlik.models.names import PairNames
from markovlik.models.typed import FormulaTable, Matrix, typed_model
from markovlik.numerics.linalg import symmetric


def from_pairs(
    table: Matrix,
    bounds: Mapping[str, tuple[float, float]],
    *,
    states: Iterable[object] | None = None,
) -> Model:
    """A model of your own, typed as the chance of each pair of neighbours.

    The arguments are those of `custom`, but the whole table sums to 1, and one cell of it may be
    "rest". Each state's row must have the same sum as its column.

    Examples
    --------
    >>> model = from_pairs("p - s, s; s, rest", {"p": (0, 1), "s": (0, 0.5)})
    >>> model.matrix([0.25, 0.15]).round(2).tolist()
    [[0.4, 0.6], [0.2, 0.8]]
    """
    return typed_model(PairTable, "from_pairs", table, bounds, states)


class PairTable(FormulaTable):
    """θ ↦ P, from the formulas of the joint law."""

    @property
    def linear(self) -> bool:
        return False

    def joint(self, theta: Array) -> Array:
        Q = self.written(theta)
        Q[..., self.rest] = 1 - Q.sum(axis=(-2, -1))[..., None]
        return Q

    def __call__(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            Q = self.joint(theta)
            return Q / Q.sum(axis=-1, keepdims=True)

    def entry(self, a: int, b: int) -> str:
        cell = "the rest of the table" if self.rest[a, b] else f"({self.rows[a][b]})"
        return f"{cell} over the sum of its row"

    def move(self, a: int, b: int) -> str:
        return f"{self.states[a]} then {self.states[b]}"

    def check(self, points: Array) -> Array:
        if self.rest.sum() > 1:
            raise ModelError(
                "A table of pairs sums to 1 as a whole, so only one cell can be 'rest'."
            )
        with np.errstate(all="ignore"):
            Q = self.joint(points)
            usable = (np.abs(Q) < 1e100).all(axis=(1, 2))
        Q, names = Q[usable], partial(survey.written, self.names)
        rounding = 1e-10 * np.abs(Q).sum(axis=(1, 2))
        if len(wrong_totals := np.flatnonzero(np.abs(Q.sum(axis=(1, 2)) - 1) > rounding)):
            i = wrong_totals[0]
            raise ModelError(
                f"The table sums to {Q[i].sum():.12g} at {names(points[usable][i])}, but the "
                "chances of all pairs must always sum to 1. Correct it, or write rest in one cell."
            )
        first, second = Q.sum(axis=2), Q.sum(axis=1)
        if len(unequal := np.argwhere(np.abs(first - second) > rounding[:, None])):
            i, a = unequal[0]
            raise ModelError(
                f"At {names(points[usable][i])}, row {a + 1} sums to {first[i, a]:.6g} and column "
                f"{a + 1} to {second[i, a]:.6g}. Both are the long-run share of {self.state(a)}, "
                "so they must always be equal."
            )
        absent = (np.abs(first) <= rounding[:, None]).all(axis=0)
        if usable.any() and absent.any():
            a = int(absent.argmax())
            raise ModelError(
                f"{self.row(a)} is always 0, so {self.state(a)} never occurs. Drop it."
            )
        return super().check(points)


class Reversible(Model):
    """Q is linear in θ, so both derivatives of P have closed forms."""

    proportions = balanced = True

    def joint(self, theta: Array) -> Array:
        return _joint(len(self.states), theta)

    def theta_of(self, Q: Array) -> Array:
        """From symmetric tables of any total."""
        return Q[..., upper(len(self.states))][..., :-1] / Q.sum(axis=(-2, -1))[..., None]

    def derivative(self, theta: Array) -> Array:
        Q = self.joint(theta)[..., None, :, :]
        shares = Q.sum(axis=-1, keepdims=True)
        return (self._slopes - Q / shares * self._slopes.sum(axis=-1, keepdims=True)) / shares

    def curvature(self, theta: Array, weights: Array) -> Array:
        pull = np.einsum("...iab,...ab->...ia", self.derivative(theta), weights)
        pull /= self.joint(theta).sum(axis=-1)[..., None, :]
        return -symmetric(pull @ self._slopes.sum(axis=-1).T)

    @cached_property
    def _slopes(self) -> Array:
        d = len(self.parameters)
        return self.joint(np.eye(d)) - self.joint(np.zeros(d))

    @cached_property
    def moving(self) -> Array:
        return np.ones((len(self.states),) * 2, bool)

    @cached_property
    def constraints(self) -> tuple[Array, Array]:
        """No parameter is negative, and nor is the one cell that they leave."""
        return np.array([len(self.states) ** 2 - 1]), np.arange(len(self.parameters))


def reversible(states: Iterable[object] | int) -> Model:
    """Any chain that looks the same run backward: π_a p_ab = π_b p_ba.

    The parameter "a↔b" is that chance of a followed by b. The last state's with itself is the rest.

    >>> reversible("XY").parameters
    ['X↔X', 'X↔Y']
    """
    labels = state_labels(states)
    k, names = len(labels), PairNames(labels)
    same = np.eye(k, dtype=bool)[upper(k)][:-1]
    return Reversible(
        "reversible",
        code=f"mk.models.reversible({labels!r})",
        states=labels,
        parameters=names if k > 100 else list(names),
        meanings=["chance of this pair, in each order"] * len(names),
        function=partial(_balanced_rows, k),
        bounds=np.column_stack([np.zeros(len(names)), np.where(same, 1, 0.5)]),
        example=0.5 / k**2 + same * (0.5 / k),
        labels="fixed",
        entry=_entry,
    )


def upper(k: int) -> Array:
    """The cells of the pairs a ≤ b. In order, all but the last are the parameters."""
    return ~np.tri(k, k=-1, dtype=bool)


def _joint(k: int, theta: Array) -> Array:
    a, b = (index[:-1] for index in np.triu_indices(k))
    Q = np.zeros((*theta.shape[:-1], k, k), theta.dtype)
    Q[..., a, b] = Q[..., b, a] = theta
    Q[..., -1, -1] = 1 - Q.sum(axis=(-2, -1))
    return Q


def _balanced_rows(k: int, theta: Array) -> Array:
    Q = _joint(k, theta)
    with np.errstate(all="ignore"):
        return Q / Q.sum(axis=-1, keepdims=True)


def _entry(a: int, b: int) -> str:
    return "the chance of that pair over the sum of its row"
