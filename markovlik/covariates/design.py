"""The design: an intercept and the terms' columns, less those that earlier columns determine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.covariates.terms import Term

DEPENDENT = 1e-10
"""A column is a combination of others if they leave under this share of its sum of squares."""


@dataclass(frozen=True, eq=False)
class Design:
    """The columns of some terms. Those numbered in `kept` have coefficients."""

    terms: list[Term]
    kept: Array

    @cached_property
    def labels(self) -> list[str]:
        every = labels_of(self.terms)
        return [every[j] for j in self.kept]

    @cached_property
    def owner(self) -> Array:
        """The number of each column's term; -1 for the intercept."""
        widths = [1, *(len(term.labels) for term in self.terms)]
        return np.repeat(np.arange(-1, len(self.terms)), widths)[self.kept]

    @cached_property
    def shown(self) -> Array:
        """The matrix that turns the columns' coefficients into effects in the users' units."""
        a, b = np.array([*(term.scale for term in self.terms), (1.0, 1.0)])[self.owner].T
        shown = np.diag(b)
        shown[0] = a
        return shown


def labels_of(terms: list[Term]) -> list[str]:
    return ["intercept", *(label for term in terms for label in term.labels)]


def columns_of(terms: list[Term], values: Sequence[Array], rows: int) -> Array:
    """All the (columns, rows) for these values of each term."""
    columns = [term.columns(x) for term, x in zip(terms, values, strict=True)]
    return np.concatenate([np.ones((1, rows)), *columns])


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


def alike(values: list[Array], steps: int) -> tuple[Array, Array]:
    """Steps with the same values share a row: the row of each step, and a step of each row.

    Where most steps differ, each has a row of its own.
    """
    row, rows = np.zeros(steps, np.intp), 1
    for x in values:
        some = x[:: 1 + steps // 500]  # where none of these repeats, few values do
        if len(some) > 400 and len(np.unique(some)) == len(some):
            return np.arange(steps), np.arange(steps)
        codes, distinct = pd.factorize(x)
        if 2 * max(len(distinct), rows) > steps:
            return np.arange(steps), np.arange(steps)
        row, distinct = pd.factorize(row * len(distinct) + codes)
        rows = len(distinct)
    first = np.empty(rows, np.intp)
    first[row] = np.arange(steps)
    return row, first


class Span:
    """The rows x of a design that some steps can speak of, from their sums of products G."""

    def __init__(self, gram: Array) -> None:
        values, vectors = np.linalg.eigh(gram)
        inside = values > DEPENDENT * max(values[-1], 1)
        self.rank, self._outside = int(inside.sum()), vectors[:, ~inside]
        self.inverse = vectors[:, inside] / values[inside] @ vectors[:, inside].T

    def holds(self, x: Array) -> Array:
        return ((self._outside.T @ x) ** 2).sum(axis=0) <= DEPENDENT * (x**2).sum(axis=0)

    def leverage(self, x: Array) -> Array:
        return (x * (self.inverse @ x)).sum(axis=0)

    def worth(self, x: Array) -> Array:
        """How many steps at x the steps are worth, 1 / xᵀG⁻¹x. For a group it is their count."""
        return np.where(self.holds(x), 1 / np.maximum(self.leverage(x), 1e-300), 0)
