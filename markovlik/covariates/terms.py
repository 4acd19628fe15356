"""What a step may depend on: a number, a category, a season, a trend or an earlier state.

A term has a value for each step, that of the step's first observation, and turns values into
columns of the design. A season's are the cosine and sine of multiples of 2π · time / period.
"""

import calendar
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.columns import YEAR, Times
from markovlik.errors import DataError, LimitError, ModelError
from markovlik.limits import MAX_COVARIATE_TERMS
from markovlik.text import listed, several

CLASSES = 12
_EPOCH, _DAY = pd.Timestamp(0), pd.Timedelta(days=1)


@dataclass(frozen=True, eq=False)
class Term:
    """A number. `values` has one for each step, NaN where it is missing."""

    name: str
    values: Array
    dates: bool = False
    """Whether the values are days since 1970."""

    @property
    def labels(self) -> list[str]:
        """The names of its columns."""
        return [self.name]

    @property
    def description(self) -> str:
        return self.name

    @cached_property
    def usual(self) -> float:
        """Its value where none is chosen."""
        return float(self.values.mean())

    @cached_property
    def spread(self) -> float:
        return float(self.values.std() if np.ptp(self.values) else np.inf)

    def columns(self, values: Array) -> Array:
        """Of shape (labels, values), and about 1 in size."""
        return (values[None] - self.usual) / self.spread

    @property
    def scale(self) -> tuple[float, float]:
        """(a, b) such that a column is a + b · x, for the x in whose units effects are shown."""
        return -self.usual / self.spread, 1 / self.spread

    def read(self, value: object) -> float:
        """A value as a user gives it."""
        if self.dates and not isinstance(value, Real):
            date = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
            number = np.nan if pd.isna(date) else (date.tz_localize(None) - _EPOCH) / _DAY
        else:
            number = np.nan if self.dates else float(pd.to_numeric(str(value), errors="coerce"))
        if not np.isfinite(number):
            wanted = "a date, such as '2015-07-31'" if self.dates else "a number"
            raise ModelError(f"'{self.name}' needs {wanted}, not {value!r:.60}.")
        return float(number)

    def write(self, value: float) -> str:
        return f"{_EPOCH + value * _DAY:%Y-%m-%d}" if self.dates else f"{value:.6g}"

    def place(self, values: Array) -> Array:
        """Where values lie on the axis of a figure."""
        return values

    def write_place(self, value: float) -> str:
        """A value of `grid` in words."""
        return self.write(value)

    def grid(self, points: int) -> Array:
        """Values that are spread evenly over those seen."""
        seen = np.unique(self.values[:10_000])  # enough to tell a few values from many
        if len(seen) <= points and len(seen := np.unique(self.values)) <= points:
            return seen
        return np.linspace(self.values.min(), self.values.max(), points)

    def classes(self) -> Array:
        """The class of each step, for showing observed shares."""
        if len(seen := np.unique(self.values)) <= CLASSES:
            return np.searchsorted(seen, self.values)
        cuts = np.quantile(self.values, np.arange(1, CLASSES) / CLASSES)
        return np.searchsorted(np.unique(cuts), self.values)

    def is_beyond(self, value: float) -> bool:
        return not self.values.min() <= value <= self.values.max()

    def take(self, steps: Array | slice) -> Self:
        return replace(self, values=self.values[steps])


@dataclass(frozen=True, eq=False, kw_only=True)
class Trend(Term):
    """Time. Its effect is shown for each `unit` of it, from the first step on."""

    unit: float
    unit_name: str

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}, per {self.unit_name}"]

    @property
    def description(self) -> str:
        return "a trend"

    @property
    def scale(self) -> tuple[float, float]:
        return (self.values.min() - self.usual) / self.spread, self.unit / self.spread


@dataclass(frozen=True, eq=False, kw_only=True)
class Season(Term):
    """A cycle in time. The value NaN stands for its average on the scale of log odds."""

    harmonics: int
    period: float
    monthly: bool = False
    """Whether the steps are whole months, so that a date stands for its place in every year."""
    usual = np.nan
    scale = 0.0, 1.0

    @property
    def labels(self) -> list[str]:
        waves = range(1, self.harmonics + 1)
        return [f"{self.name}, {wave} {j}" for j in waves for wave in ("cos", "sin")]

    @property
    def description(self) -> str:
        return f"a season of {several(self.harmonics, 'harmonic')}"

    @property
    def yearly(self) -> bool:
        return self.dates and self.period == YEAR

    def columns(self, values: Array) -> Array:
        angle = 2 * np.pi * (values / self.period - np.round(values / self.period))
        waves = [np.cos(angle), np.sin(angle)]
        for _ in range(1, self.harmonics):
            cos, sin = waves[-2:]
            waves += [cos * waves[0] - sin * waves[1], sin * waves[0] + cos * waves[1]]
        columns = np.array(waves)
        columns[:, np.isnan(values)] = 0
        return columns

    def read(self, value: object) -> float:
        time = super().read(value)
        return float(_by_month(np.array([time]))[0]) if self.monthly else time

    def write(self, value: float) -> str:
        if self.monthly and not np.isnan(value):
            return self.write_place(value)
        return "its average" if np.isnan(value) else super().write(value)

    def place(self, values: Array) -> Array:
        return values % self.period

    def write_place(self, value: float) -> str:
        if self.monthly:
            return calendar.month_abbr[int(self._twelfth(np.array(value))) + 1]
        if self.yearly:
            return f"{(_EPOCH + value * _DAY):%d %b}".lstrip("0")
        if self.dates and self.period == 7:
            return f"{_EPOCH + value * _DAY:%A}"
        return f"{value:.4g}"

    def grid(self, points: int) -> Array:
        """Places in the cycle, without any in a twelfth of it that holds no step."""
        few = self.monthly or self.period <= points
        if few and len(seen := np.unique(self.place(self.values))) <= points:
            return seen
        places = (np.arange(points) + 0.5) / points * self.period
        return places[np.isin(self._twelfth(places), self._twelfth(self.values))]

    def classes(self) -> Array:
        return self._twelfth(self.values)

    def is_beyond(self, value: float) -> bool:
        return not (np.isnan(value) or self._twelfth(np.array(value)) in self.classes())

    def _twelfth(self, values: Array) -> Array:
        return (self.place(values) * CLASSES // self.period).astype(np.intp)


@dataclass(frozen=True, eq=False, kw_only=True)
class Category(Term):
    """Values are places among `levels`. Effects are against the first level."""

    levels: list[str]
    scale = 0.0, 1.0

    @property
    def labels(self) -> list[str]:
        return [f"{self.name} = {level}" for level in self.levels[1:]]

    @cached_property
    def usual(self) -> float:
        return float(np.bincount(self.values.astype(np.intp)).argmax())

    def columns(self, values: Array) -> Array:
        return (values == np.arange(1, len(self.levels))[:, None]).astype(float)

    def read(self, value: object) -> float:
        text = f"{value:.15g}" if isinstance(value, float) else str(value)
        if text not in self.levels:
            raise ModelError(f"'{self.name}' is one of {listed(self.levels)}, not {value!r:.60}.")
        return float(self.levels.index(text))

    def write(self, value: float) -> str:
        return self.levels[int(value)]

    def grid(self, points: int) -> Array:
        return np.arange(float(len(self.levels)))

    def classes(self) -> Array:
        return self.values.astype(np.intp)

    def take(self, steps: Array | slice) -> Self:
        """Without the levels that these steps lack."""
        values = self.values[steps].astype(np.intp)
        seen = np.bincount(values, minlength=len(self.levels)) > 0
        levels = [self.levels[i] for i in np.flatnonzero(seen)]
        if len(levels) > MAX_COVARIATE_TERMS:
            raise LimitError(
                f"'{self.name}' has {len(levels):,} levels, and the limit is "
                f"{MAX_COVARIATE_TERMS}. Merge some, or leave it out."
            )
        return replace(self, values=(np.cumsum(seen) - 1.0)[values], levels=levels)


@dataclass(frozen=True, eq=False, kw_only=True)
class Earlier(Category):
    """The state `lag` places before the current one. A run's first state stands for any before."""

    lag: int

    @property
    def description(self) -> str:
        return f"the {self.name}"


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
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.cat.codes.to_numpy(), list(map(str, column.cat.categories))
    elif categorical:
        codes, numbers = pd.factorize(column, sort=True)
        levels = [f"{x:.15g}" for x in numbers]
    else:
        return Term(name, column.to_numpy(float))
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
    return Category(data.detected.get("group") or name, group * 1.0, levels=list(data.groups))


def clock(data: Data, at: Array) -> Times:
    """The time of each step; without times, its place in its record, from 1."""
    if data.times is not None:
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
            name, _by_month(times.values), True, harmonics=harmonics, period=period, monthly=True
        )
    return Season(name, times.values, times.dates, harmonics=harmonics, period=period)


def _by_month(days: Array) -> Array:
    """Each date's place in a year of equal months.

    Leap years move a month by hours. A move that is made in one month only would be fitted to that.
    """
    dates = pd.to_datetime(days, unit="D")
    return np.asarray((dates.month - 1) * (YEAR / 12) + np.minimum(dates.day, 30) - 0.5, float)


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


def earlier_terms(data: Data, at: Array, order: int) -> list[Term]:
    assert data.codes is not None
    terms: list[Term] = []
    for lag in range(1, order):
        at = at - (data.codes[at - 1] < len(data.states))  # the last code of all is a break
        name = "state before" if lag == 1 else f"state {lag} before"
        terms.append(Earlier(name, data.codes[at].astype(float), levels=data.states, lag=lag))
    return terms
