"""A quick look, from counts alone, at why one first-order matrix may not do.

A season, a trend, records that differ and hidden regimes all look like memory to a test of order.
Each of them is a way to divide the steps into parts, and so is memory itself, by the states before
the current one. The likeliest cause is the division whose parts gain most by rows of their own
(gains.py). `mk.explain` fits each cause as a model, and has the last word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.columns import YEAR
from markovlik.data.counting import rank
from markovlik.data.words import step_positions
from markovlik.io import as_data
from markovlik.order.gains import Cells, gain

MOST_SEARCHED = 1_000_000
"""Symbols searched for a cause, or for a memory of more than two steps."""
CAUSES = {
    "memory": "a longer memory",
    "season": "the season",
    "trend": "a change over time",
    "covariates": "a difference between the groups",
    "classes": "records that differ from one another",
    "regimes": "stretches of the sequence that differ from one another",
}
"""By their names in `mk.explain`."""
_STRETCHES = 25 * 4 ** np.arange(8)
_FEWEST_STRETCHES = 4
"""In a record, on average. With fewer, stretches are little more than the records."""
_DEEPEST = 8
_CHANCE = 3
"""A gain that chance alone gives one division in 140, and some division about one time in 20."""


class Steps:
    """Each symbol after the first of its run, in the order of the data's codes."""

    def __init__(self, data: Data) -> None:
        assert data.codes is not None
        self.data, self.codes, self.k = data, data.codes, len(data.states)
        self.at = step_positions(data)
        self.state, self.following = (self.codes[self.at + i].astype(np.int64) for i in (0, 1))

    @cached_property
    def record(self) -> Array:
        return np.searchsorted(self.data.starts, self.at, side="right") - 1

    @cached_property
    def place(self) -> Array:
        """The position of each step in its record."""
        return self.at - self.data.starts[self.record].astype(np.int64)

    @cached_property
    def depth(self) -> Array:
        """How many steps of its run come before each."""
        first = np.flatnonzero(np.diff(self.at, prepend=-2) > 1)
        return np.arange(len(self.at)) - np.repeat(first, np.diff(first, append=len(self.at)))

    @cached_property
    def time(self) -> Array:
        """The time of each step, or its place in its record where the data lack one."""
        times = self.data.times
        if times is None or np.isnan(values := times.values[self.at]).any():
            return self.place
        return values

    @cached_property
    def month(self) -> Array | None:
        """The twelfth of the year of each step, if the dates can show a season."""
        times = self.data.times
        if times is None or not times.dates or not len(self.at):
            return None
        # It takes two cycles to tell a season from a trend, and a few steps in each.
        span = np.ptp(self.time) + 2 * (times.step or 1)
        if span < 2 * YEAR - 2 or (times.step or 1) > YEAR / 3:
            return None
        # A monthly step is dated the 1st, so the twelfths are moved a few days clear of that.
        return ((self.time + 5) % YEAR * 12 // YEAR).astype(np.int64)

    def earlier(self, lag: int) -> Array:
        """The symbol `lag` places before each step's state, or k if the run began since."""
        return np.where(self.depth >= lag, self.codes[np.maximum(self.at - lag, 0)], self.k)

    def stretches(self) -> Iterator[Array]:
        """For several lengths, which stretch of which record each step is in."""
        records = np.count_nonzero(np.diff(self.record, prepend=-1))
        for length in _STRETCHES[_FEWEST_STRETCHES * records * _STRETCHES <= len(self.at)]:
            new = np.diff(self.record, prepend=-1) | np.diff(self.place // length, prepend=0)
            yield np.cumsum(new != 0) - 1

    def histories(self) -> Iterator[Array]:
        """For one earlier symbol, two and so on, which history each step has."""
        history = np.zeros(len(self.at), np.int64)
        for lag in range(1, min(_DEEPEST, self.depth.max() + 1)):
            seen, history = rank(history * (self.k + 1) + self.earlier(lag))
            yield history
            if len(seen) * self.k > len(self.at):  # longer histories would hardly repeat
                return

    def divisions(self) -> Iterator[tuple[str, Array]]:
        """Each cause that these steps could show, with each of its ways to divide them."""
        yield from (("memory", part) for part in self.histories())
        if self.month is not None:
            yield "season", self.month
        yield from (("trend", quantiles(self.time, count)) for count in (3, 12))
        if self.record[0] < self.record[-1]:
            yield "classes", self.record
        yield from (("regimes", part) for part in self.stretches())

    def gain(self, part: Array) -> float:
        return gain(Cells.of_steps(self.state, part, self.following, self.k), self.k)


def quantiles(values: Array, count: int) -> Array:
    """Which of up to `count` ranges, with about equally many values, each value is in."""
    return np.unique(np.quantile(values, np.arange(1, count) / count)).searchsorted(values)


@dataclass(frozen=True)
class Suspect:
    """The likeliest `cause`, a key of `CAUSES` or None, and the `gains` of all that were tried."""

    cause: str | None
    gains: dict[str, float]

    @property
    def sentence(self) -> str:
        if self.cause is None:
            return "No single cause stands out."
        return f"The likeliest cause is {CAUSES[self.cause]}."


def likeliest_cause(data: object) -> Suspect:
    """What most likely lies behind a first-order chain's failure, by a quick look at counts.

    Examples
    --------
    >>> likeliest_cause("AABB" * 50).cause
    'memory'
    >>> rng = np.random.default_rng(1)
    >>> likeliest_cause(rng.random((40, 30)) < rng.choice([0.2, 0.8], (40, 1))).cause
    'classes'
    """
    data = as_data(data)
    if data.codes is None or data.sites:
        return Suspect(None, {})
    steps = Steps(data.prefix(MOST_SEARCHED))
    if not len(steps.at):
        return Suspect(None, {})
    gains = {"covariates": _groups_gain(data)} if len(data.groups) > 1 else {}
    for cause, part in steps.divisions():
        gains[cause] = max(gains.get(cause, 0.0), steps.gain(part))
    best = max(gains, key=lambda cause: gains[cause])
    return Suspect(best if gains[best] > _CHANCE else None, gains)


def season_gain(steps: Steps) -> float:
    """The gain from a matrix for each month; NaN if the data cannot show a season."""
    return np.nan if steps.month is None else steps.gain(steps.month)


def _groups_gain(data: Data) -> float:
    tables = (group.with_states(data.states).counts(2) for group in data.groups.values())
    cells = Cells.joined([Cells.of_table(pairs, i) for i, pairs in enumerate(tables)])
    return gain(cells, len(data.states))
