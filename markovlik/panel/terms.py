"""The terms of transitions/ for a panel's columns and times, measured from a reference subject.

The reference has each category's first level, the lower of a number's two values or else its mean,
a season's average and a trend's first time. There every column is 0, an interaction's too, so the
first parameters are that subject's rates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.data.visits import UNITS, Panel
from markovlik.errors import DataError
from markovlik.text import listed
from markovlik.transitions.design import Design
from markovlik.transitions.seasons import Season
from markovlik.transitions.specification import Specification, interactions
from markovlik.transitions.terms import Category, Interaction, Term, Trend
from markovlik.transitions.variables import term_of, values_as

CLOCKS = Season, Trend


@dataclass(frozen=True, eq=False)
class Number(Term):
    """A number whose effect is shown for each `step` from its reference value."""

    @cached_property
    def typical(self) -> float:
        """A spread that ignores outliers; 0 for a number with at most two values."""
        x = self.values
        if ((x == x.min()) | (x == x.max())).all():
            return 0.0
        away = abs(x - np.median(x))
        return 1.5 * float(np.median(away[away > 0]))

    @cached_property
    def usual(self) -> float:
        return float(self.values.mean() if self.typical else self.values.min())

    @cached_property
    def spread(self) -> float:
        if not self.typical:
            return float(np.ptp(self.values))
        return min(float(self.values.std()), 10 * self.typical)

    @property
    def step(self) -> float:
        """The change that a hazard ratio refers to: 1, unless that is far from the spread."""
        return 1.0 if 0.05 <= self.spread <= 500 else 10.0 ** round(np.log10(self.spread))

    @property
    def scale(self) -> tuple[float, float]:
        return 0.0, self.step / self.spread


def complete(panel: Panel, wanted: Specification) -> Panel:
    """The visits that have the terms' values."""
    terms, _ = _terms(panel, wanted)
    panel = panel.complete([term.name for term in terms if not isinstance(term, CLOCKS)])
    if not panel.n_intervals:
        raise DataError(f"No interval has values of {listed(wanted.covariates)}. Leave one out.")
    return panel


def design_of(panel: Panel, wanted: Specification) -> Design:
    """The terms, with their values in the panel's intervals."""
    terms, products = _terms(panel, wanted)
    start = both = panel.opening
    if any(isinstance(term, CLOCKS) for term in terms):  # time runs on within an interval
        both, start = np.append(start, start + 1), np.tile(start, 2)
    terms = [term.take(both if isinstance(term, CLOCKS) else start) for term in terms]
    for term in terms:
        if not np.ptp(term.values):
            raise DataError(
                f"'{term.name}' is the same in every interval, so leave it out of the model."
            )
    return Design.whole([*terms, *interactions(terms, products)])


def is_column(panel: Panel, name: str) -> bool:
    return name in panel.covariates or name in panel.unusable


def column_term(panel: Panel, name: str, categorical: bool) -> Term:
    """A column, with a value for each visit."""
    return term_of(name, panel.covariate(name), categorical, Number)


def values_in(panel: Panel, term: Term) -> Array:
    """A fitted term's value at each visit of any panel; NaN at a last visit, for a new level."""
    found = column_term(panel, term.name, isinstance(term, Category))
    if isinstance(found, Category) and isinstance(term, Category):
        known = np.flatnonzero(np.isin(found.levels, term.levels))
        needed = np.isin(found.values, known)
        needed[panel.opening] = True
        found = replace(found, values=np.where(needed, found.values, np.nan))
    return values_as(term, found)


def epoch(panel: Panel) -> float:
    """What turns the panel's times into those of terms: days since 1970, where they are dates."""
    return 0.0 if panel.origin is None else (panel.origin - pd.Timestamp(0)) / pd.Timedelta(days=1)


def names(term: Term | Interaction) -> list[str]:
    """Its columns, as in the name of a parameter."""
    if isinstance(term, Interaction):
        return [" × ".join(each) for each in product(*map(names, term.parts))]
    if isinstance(term, Category):
        return [f"{term.name}={level}" for level in term.levels[1:]]
    return term.labels


def titles(term: Term | Interaction) -> list[str]:
    """Its columns, as what a hazard ratio compares."""
    if isinstance(term, Interaction):
        return [" × ".join(each) for each in product(*map(titles, term.parts))]
    if isinstance(term, Category):
        return [f"{term.name}: {level} against {term.levels[0]}" for level in term.levels[1:]]
    return [f"{term.name}, per {term.step:g}"] if isinstance(term, Number) else term.labels


def typical_size(term: Term | Interaction) -> float:
    """Of its columns, or 0 unless it holds time, or a number with many values."""
    numbers = [part for part in term.parts if isinstance(part, Number) and part.typical]
    timed = any(isinstance(part, CLOCKS) for part in term.parts)
    return min((part.typical / part.spread for part in numbers), default=float(timed))


def _terms(panel: Panel, wanted: Specification) -> tuple[list[Term], list[tuple[str, ...]]]:
    unit = f"{panel.unit}s" if panel.unit in UNITS else None
    return wanted.outside_terms(
        lambda name: is_column(panel, name),
        lambda name, categorical: column_term(panel, name, categorical),
        lambda: Times(panel.time + epoch(panel), unit, panel.origin is not None),
    )
