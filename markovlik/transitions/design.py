"""The design: an intercept and the terms' columns, less those that earlier columns determine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.numerics.linalg import chunks
from markovlik.transitions.terms import Interaction, Term

DEPENDENT = 1e-10
"""A column is a combination of others if they leave under this share of its sum of squares."""


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of some terms. Those numbered in `kept` have coefficients."""

    terms: Sequence[Term | Interaction]
    kept: Array

    @classmethod
    def whole(cls, terms: Sequence[Term | Interaction]) -> "Design":
        return cls(terms, np.arange(1 + sum(len(term.labels) for term in terms)))

    @cached_property
    def variables(self) -> dict[str, Term]:
        """By name, the terms that have values of their own."""
        return {part.name: part for term in self.terms for part in term.parts}

    @cached_property
    def labels(self) -> list[str]:
        every = ["intercept", *(label for term in self.terms for label in term.labels)]
        return [every[j] for j in self.kept]

    @cached_property
    def owner(self) -> Array:
        """The number of each column's term; -1 for the intercept."""
        widths = [1, *(len(term.labels) for term in self.terms)]
        return np.repeat(np.arange(-1, len(self.terms)), widths)[self.kept]

    @cached_property
    def within_term(self) -> Array:
        """The number of each column among those of its term."""
        widths = [1, *(len(term.labels) for term in self.terms)]
        return np.concatenate([np.arange(width) for width in widths])[self.kept]

    @cached_property
    def shown(self) -> Array:
        """The matrix that turns the columns' coefficients into effects in the users' units."""
        a, b = np.array([*(term.scale for term in self.terms), (1.0, 1.0)])[self.owner].T
        shown = np.diag(b)
        shown[0] = a
        return shown

    @cached_property
    def usual(self) -> dict[str, Array]:
        return {name: np.array([term.usual]) for name, term in self.variables.items()}

    def all_columns(self, values: Mapping[str, Array], rows: int) -> Array:
        """The (columns, rows), kept or not, for one value or `rows` values of each variable."""
        values = {name: np.broadcast_to(values[name], rows) for name in self.variables}
        x, first = np.empty((1 + sum(len(term.labels) for term in self.terms), rows)), 1
        x[0] = 1
        for term in self.terms:
            x[first : first + len(term.labels)] = term.design(values)
            first += len(term.labels)
        return x

    def columns(self, values: Mapping[str, Array], rows: int) -> Array:
        return self.all_columns(values, rows)[self.kept]

    def marks(self, chosen: Sequence[bool], intercept: bool = False) -> Array:
        """For each column, whether its term is `chosen`."""
        return np.array([*chosen, intercept], bool)[self.owner]

    def reduced(self, gram: Array) -> tuple["Design", Array, dict[str, list[str]]]:
        """Of a whole design with these sums of products: the part that can be fitted.

        Also gives the columns of the terms that stay, and each column that is left out with those
        that determine it. A term with no column left is no part of the model.
        """
        if not (found := dependent(gram)):
            return self, self.kept, {}
        left_out = {self.labels[j]: [self.labels[i] for i in by] for j, by in found.items()}
        kept = np.setdiff1d(self.kept, list(found))
        stay = np.flatnonzero(np.isin(self.owner, self.owner[kept]))
        terms = [term for i, term in enumerate(self.terms) if i in self.owner[kept]]
        return Design(terms, np.searchsorted(stay, kept)), stay, left_out


def gram(x: Array, counts: Array) -> Array:
    """Σ n x xᵀ."""
    parts = chunks(len(counts), len(x))
    return sum(((x[:, j] * counts[j]) @ x[:, j].T for j in parts), np.zeros((len(x),) * 2))


def dependent(gram: Array) -> dict[int, list[int]]:
    """The columns that earlier ones determine, each with those; none but the intercept is listed.

    >>> x = np.array([[1, 1, 1], [0, 1, 2], [3, 3, 3], [1, 3, 5]])
    >>> dependent(x @ x.T)
    {2: [], 3: [1]}
    """
    kept, found = [0], {}
    for j in range(1, len(gram)):
        slopes = np.linalg.solve(gram[kept][:, kept], gram[kept, j])
        if gram[j, j] - gram[j, kept] @ slopes > DEPENDENT * max(gram[j, j], 1):
            kept.append(j)
        else:
            found[j] = [kept[i] for i in np.flatnonzero(np.abs(slopes) > DEPENDENT**0.5) if i]
    return found


class Span:
    """The rows x of a design that some steps can speak of, from their sums of products G.

    Where G is what is left of a larger matrix, `size` is that one's, which sets the rounding error.
    """

    def __init__(self, gram: Array, size: float = 1.0) -> None:
        self.gram = gram
        values, vectors = np.linalg.eigh(gram)
        inside = values > DEPENDENT * values.max(initial=size)
        self.rank, self._outside = int(inside.sum()), vectors[:, ~inside]
        self.inverse = vectors[:, inside] / values[inside] @ vectors[:, inside].T

    def holds(self, x: Array) -> Array:
        return ((self._outside.T @ x) ** 2).sum(axis=0) <= DEPENDENT * (x**2).sum(axis=0)

    def leverage(self, x: Array) -> Array:
        return (x * (self.inverse @ x)).sum(axis=0)

    def equivalent_steps(self, x: Array) -> Array:
        """How many steps at x the steps are worth, 1 / xᵀG⁻¹x. For a group it is their count."""
        return np.where(self.holds(x), 1 / np.maximum(self.leverage(x), 1e-300), 0)
