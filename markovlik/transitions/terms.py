"""What a step may depend on: a number, a category, time, the past, or a product of these.

A term has a value for each step, that of the step's first observation, and turns values into
columns of the design. Cycles are in seasons.py.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_COVARIATE_TERMS
from markovlik.text import listed

CLASSES = 12
EPOCH, DAY = pd.Timestamp(0), pd.Timedelta(days=1)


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

    def design(self, values: Mapping[str, Array]) -> Array:
        """`columns`, from the values of all terms by name."""
        return self.columns(values[self.name])

    @property
    def parts(self) -> tuple["Term", ...]:
        """The terms whose values it takes."""
        return (self,)

    @property
    def scale(self) -> tuple[float, float]:
        """(a, b) such that a column is a + b · x, for the x in whose units effects are shown."""
        return -self.usual / self.spread, 1 / self.spread

    def read(self, value: object) -> float:
        """A value as a user gives it."""
        if self.dates and not isinstance(value, Real):
            date = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
            number = np.nan if pd.isna(date) else (date.tz_localize(None) - EPOCH) / DAY
        else:
            number = np.nan if self.dates else float(pd.to_numeric(str(value), errors="coerce"))
        if not np.isfinite(number):
            wanted = "a date, such as '2015-07-31'" if self.dates else "a number"
            raise ModelError(f"'{self.name}' needs {wanted}, not {value!r:.60}.")
        return float(number)

    def write(self, value: float) -> str:
        return f"{EPOCH + value * DAY:%Y-%m-%d}" if self.dates else f"{value:.6g}"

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
    """The state `lag` places before the current one."""

    lag: int

    @property
    def description(self) -> str:
        return f"the {self.name}"


@dataclass(frozen=True, eq=False)
class Duration(Term):
    """The age of the spell in the present state, whose logarithm moves the odds of leaving.

    The value 0 is a run's first spell. Its age is not known, so it has odds of its own.
    """

    UNKNOWN_AGE = 1
    """Which of its two columns marks a first spell."""
    scale = 0.0, 1.0

    @property
    def labels(self) -> list[str]:
        return [f"log {self.name}", f"unknown {self.name}"]

    @property
    def description(self) -> str:
        return "the time spent in the state"

    @cached_property
    def usual(self) -> float:
        return float(np.round(np.median(self._known)))

    def columns(self, values: Array) -> Array:
        return np.array([np.log(np.maximum(values, 1.0)), values == 0])

    def read(self, value: object) -> float:
        if (age := super().read(value)) < 1:
            raise ModelError(f"'{self.name}' counts steps in the state from 1, not {value!r:.60}.")
        return age

    def grid(self, points: int) -> Array:
        return np.unique(np.linspace(1, self._known.max(), points).round())

    def classes(self) -> Array:
        """−1 where the age is not known."""
        found = np.full(len(self.values), -1)
        found[self.values > 0] = Term(self.name, self.values[self.values > 0]).classes()
        return found

    @property
    def _known(self) -> Array:
        known = self.values[self.values > 0]
        return known if len(known) else np.ones(1)


@dataclass(frozen=True, eq=False)
class Interaction:
    """The products of its parts' columns, each in the units in which its effects are shown."""

    parts: tuple[Term, ...]

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts)

    @property
    def labels(self) -> list[str]:
        return [" × ".join(each) for each in product(*(part.labels for part in self.parts))]

    @property
    def description(self) -> str:
        return f"the interaction {self.name}"

    def design(self, values: Mapping[str, Array]) -> Array:
        a, b = self.scale
        return a + b * self._products(values)

    @cached_property
    def scale(self) -> tuple[float, float]:
        """As for a term. One pair serves all its columns, since it only keeps their size near 1."""
        spaced = slice(None, None, 1 + len(self.parts[0].values) // 10_000)
        products = self._products({part.name: part.values[spaced] for part in self.parts})
        mean, spread = float(products.mean()), float(products.std()) or 1.0
        return -mean / spread, 1 / spread

    def _products(self, values: Mapping[str, Array]) -> Array:
        def times(left: Array, right: Array) -> Array:
            return (left[:, None] * right).reshape(-1, left.shape[-1])

        # A constant has the slope 0, and then makes constant columns, which are left out.
        each = ((x.design(values) - x.scale[0]) / (x.scale[1] or 1.0) for x in self.parts)
        return reduce(times, each)
