"""A cycle as a term. Its columns are the cosine and sine of multiples of 2π · time / period."""

import calendar
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import YEAR
from markovlik.text import several
from markovlik.transitions.terms import CLASSES, DAY, EPOCH, Term

_CYCLES = {1.0: "a daily cycle", 7.0: "a weekly cycle"}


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
        cycle = "a season" if self.yearly else f"a cycle of {self.length}"
        if self.dates and self.period in _CYCLES:
            cycle = _CYCLES[self.period]
        return f"{cycle} with {several(self.harmonics, 'harmonic')}"

    @property
    def length(self) -> str:
        return f"{self.period:.4g} days" if self.dates else f"{self.period:.4g}"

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
        """A date or a time; or a place in the cycle, such as "January", "Monday" or "18:30"."""
        time = _named_place(str(value), self.period) if self.dates else None
        if time is None:
            time = super().read(value)
        return float(by_month(np.array([time]))[0]) if self.monthly else time

    def write(self, value: float) -> str:
        if np.isnan(value):
            return "its average"
        named = self.yearly or (self.dates and self.period in _CYCLES)
        return self.write_place(value) if named else super().write(value)

    def place(self, values: Array) -> Array:
        return (values % self.period).round(9) % self.period

    def write_place(self, value: float) -> str:
        if self.monthly:
            return calendar.month_abbr[int(self._twelfth(np.array(value))) + 1]
        if self.yearly:
            return f"{(EPOCH + value * DAY):%d %b}".lstrip("0")
        if self.dates and self.period == 7:
            return f"{EPOCH + value * DAY:%A}"
        if self.dates and self.period == 1:
            return f"{(EPOCH + value * DAY).round('min'):%H:%M}"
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


def by_month(days: Array) -> Array:
    """Each date's place in a year of equal months.

    Leap years move a month by hours. A move that is made in one month only would be fitted to that.
    """
    dates = pd.to_datetime(days, unit="D")
    return np.asarray((dates.month - 1) * (YEAR / 12) + np.minimum(dates.day, 30) - 0.5, float)


def _named_place(text: str, period: float) -> float | None:
    """A time, in days, at the place in a year, a week or a day that the text names.

    >>> _named_place("February", YEAR), _named_place("2 feb", YEAR), _named_place("18:00", 1)
    (45.0, 32.0, 0.75)
    """
    words = re.findall(r"[a-z]+|\d+", text.lower())
    names = [word for word in words if word.isalpha()]
    numbers = [int(word) for word in words if word.isdigit()]
    if period == 1 and re.fullmatch(r"\s*([01]?\d|2[0-3]):[0-5]\d\s*", text):
        return (numbers[0] + numbers[1] / 60) / 24
    if len(names) != 1 or len(names[0]) < 3 or len(numbers) > 1:
        return None
    for i, weekday in enumerate(calendar.day_name):
        if period == 7 and weekday.lower().startswith(names[0]):
            return 4.0 + i  # the first Monday of 1970
    for i, month in enumerate(calendar.month_name):
        day = numbers[0] if numbers else 15
        if period == YEAR and month.lower().startswith(names[0]) and 1 <= day <= 31:
            return (pd.Timestamp(1970, i, 1) - EPOCH) / DAY + day - 1
    return None
