"""Terms made from the columns and the times of some data, and their values in other data."""

from numbers import Real

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.columns import YEAR, Times
from markovlik.errors import DataError, ModelError
from markovlik.text import listed, several
from markovlik.transitions.seasons import Season, by_month
from markovlik.transitions.terms import Category, Term, Trend


def column_term(data: Data, name: str, at: Array, categorical: bool) -> Term:
    """The column of this name, for the steps that begin at the positions `at`."""
    if name == "group" and name not in data.columns and data.groups:
        name = data.detected.get("group") or name
        if name not in data.columns:
            return _groups_term(data, at)
    categorical |= name == data.detected.get("group")
    if data.times is not None and name == data.times.name:
        if data.times.dates:
            raise DataError(f"'{name}' holds the dates. Ask for a trend or a season instead.")
        column = pd.Series(data.times.values[at])
    else:
        column = data.columns.at(at)[name]
    return term_of(name, column, categorical)


def term_of(name: str, column: pd.Series, categorical: bool, number: type[Term] = Term) -> Term:
    """A category, for words or for numbers that are `categorical`; otherwise a `number`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.cat.codes.to_numpy(), list(map(str, column.cat.categories))
    elif categorical:
        codes, numbers = pd.factorize(column, sort=True)
        levels = [f"{x:.15g}" for x in numbers]
    else:
        return number(name, column.to_numpy(float))
    return Category(name, np.where(codes < 0, np.nan, codes), levels=levels)


def _groups_term(data: Data, at: Array) -> Category:
    """Groups with no column: files, whose records lie end to end, or sets of named records."""
    groups = list(data.groups.values())
    names = [name for group in groups for name in group.names]
    level = np.repeat(np.arange(float(len(groups))), [len(group.starts) for group in groups])
    if len(set(names)) == len(names) and set(names) <= set(data.names):
        level = pd.Series(level, names).reindex(data.names).to_numpy()
    record = np.searchsorted(data.starts, at, side="right") - 1
    return Category("group", level[record], levels=list(data.groups))


def counted_groups(data: Data, name: str, group: Array) -> Category:
    """The groups of a table of counts."""
    if name not in ("group", data.detected.get("group")):
        raise DataError(f"A table of counts has no column '{name}'. Use 'group'.")
    return Category(
        data.detected.get("group") or name, group.astype(float), levels=list(data.groups)
    )


def clock(data: Data, at: Array, *, by_place: bool = False) -> Times:
    """The time of each step; without times, or `by_place`, its place in its record, from 1."""
    if data.times is not None and not by_place:
        return data.times.at(at)
    start = data.starts[np.searchsorted(data.starts, at, side="right") - 1]
    return Times(at - start + 1.0, "steps", step=1.0)


def season_term(name: str, times: Times, harmonics: int, period: float | None) -> Season:
    if period is None and not times.dates:
        raise DataError(
            "A season needs dates, and these data have none. Give its period, in "
            f"{times.unit or 'the units of the times'}."
        )
    if period is not None and not (isinstance(period, Real) and 0 < period < np.inf):
        raise ModelError(f"period must be a positive number, such as 7, not {period!r:.60}.")
    period = YEAR if period is None else float(period)
    if times.step and (most := int(period / times.step / 2 + 0.01)) < harmonics:
        raise ModelError(
            f"A cycle of {period / times.step:.3g} steps can show {several(most, 'harmonic')}, not "
            f"{harmonics}. Ask for fewer, or give a longer period."
        )
    if times.dates and period == YEAR and (times.step or 0) >= YEAR / 13:
        return Season(
            name, by_month(times.values), True, harmonics=harmonics, period=period, monthly=True
        )
    return Season(name, times.values, times.dates, harmonics=harmonics, period=period)


def trend_term(name: str, times: Times) -> Trend:
    """Its unit is a year, or the power of ten of which the data span under a thousand."""
    known = times.values[np.isfinite(times.values)]
    span = float(np.ptp(known)) if len(known) else 0.0
    if times.unit == "days" and span >= YEAR:
        return Trend(name, times.values, times.dates, unit=YEAR, unit_name="year")
    count = 10 ** max(int(np.log10(max(span, 1))) - 2, 0)
    noun = times.unit.removesuffix("s") if times.unit else "unit"
    unit_name = several(count, noun) if count > 1 else noun
    return Trend(name, times.values, times.dates, unit=count, unit_name=unit_name)


def has_column(data: Data, name: str) -> bool:
    is_time = data.times is not None and name == data.times.name
    return name in data.columns or is_time or (name == "group" and bool(data.groups))


def values_in(term: Term, data: Data, at: Array, fitted: Times | None) -> Array:
    """A fitted term's values for the steps of other data. `fitted` are the times of its own."""
    if isinstance(term, Season | Trend):
        if fitted is not None and (data.times is None or data.times.dates != fitted.dates):
            kind = "dates" if fitted.dates else "times that are numbers"
            raise DataError(
                f"The model has {term.description}, so the new data need {kind}, as the fitted "
                "data have. Give them as a table with a column of times."
            )
        values = clock(data, at, by_place=fitted is None).values
        return by_month(values) if isinstance(term, Season) and term.monthly else values
    if not has_column(data, term.name):
        raise DataError(
            f"The model depends on '{term.name}', and the new data have no such column. Give "
            "them as a table that has it."
        )
    found = column_term(data, term.name, at, isinstance(term, Category))
    return values_as(term, found)


def values_as(term: Term, found: Term) -> Array:
    """The values of a term that was `found` in other data, coded as those of the fitted `term`."""
    if not isinstance(found, Category):
        return found.values
    if not isinstance(term, Category):
        raise DataError(f"'{term.name}' held numbers in the fitted data, and holds words here.")
    seen = ~np.isnan(found.values)
    own, place = found.values[seen].astype(np.intp), pd.Index(term.levels).get_indexer(found.levels)
    if strange := [found.levels[i] for i in np.unique(own[place[own] < 0])]:
        raise DataError(
            f"'{term.name}' is {listed(strange)} in the new data, and the fit knows only "
            f"{listed(term.levels)}. Leave those rows out, or fit again with them."
        )
    values = np.full(len(seen), np.nan)
    values[seen] = place[own]
    return values
