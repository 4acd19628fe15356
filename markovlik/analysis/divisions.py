"""Ways to divide the steps into parts whose chances may differ: by past, time, record or column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.columns import YEAR
from markovlik.data.counting import rank
from markovlik.errors import DataError
from markovlik.io.guess.headers import words
from markovlik.limits import MAX_LEVELS
from markovlik.prediction.steps import Steps
from markovlik.transitions.terms import Category, Term
from markovlik.transitions.variables import clock, column_term

_STRETCHES = 25 * 4 ** np.arange(8)
_FEWEST_STRETCHES = 4
"""In a record, on average. With fewer, stretches are little more than the records."""
_DEEPEST, _RANGES, _PHASES = 8, 4, 12
_USUAL_PERIODS = 7, 12, 24
"""In steps, for data without dates: days of the week, months and hours."""
_CODON = 3
"""The one period that is tried in DNA."""
_FEW_IDS, _MOST_SCORES = 20, 200
"""Numbers of different values. A few ids are groups, such as clinics, which may well differ."""
MOST_BLANK = 0.3
"""The share of the steps that may lack the value of a column which is tried."""


class Cycle(NamedTuple):
    """`period` is in the units of the times, and `step` is the usual length of one."""

    name: str
    period: float
    step: float


class CandidateColumns(NamedTuple):
    """By name, the columns that may be tried as terms, and why each other one cannot."""

    terms: dict[str, Term]
    unusable: dict[str, str]


def times_of(steps: Steps) -> Array:
    """The time of each step, or its place in its record where the data lack one."""
    values = clock(steps.data, steps.at).values
    return steps.place + 1.0 if np.isnan(values).any() else values


def cycles_of(steps: Steps) -> list[Cycle]:
    """Those that the times allow: it takes two cycles to tell one from a trend, and 3 steps in it.

    A period that is only guessed takes four cycles, since fewer can mimic a curved trend.

    >>> import markovlik as mk
    >>> [cycle.name for cycle in cycles_of(Steps(mk.examples.seattle()))]
    ['season', 'weekly cycle']
    """
    times = clock(steps.data, steps.at)
    if not len(steps) or np.isnan(times.values).any():
        return []
    gaps = np.diff(times.values)
    step = times.step or (float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else np.inf)
    periods = {"season": YEAR, "weekly cycle": 7.0, "daily cycle": 1.0}
    guessed: list[float] = []
    if not times.dates:
        counts = [_CODON] if _is_dna(steps.data) else _USUAL_PERIODS
        guessed = [] if times.period else [count * step for count in counts]
        own = [times.period] if times.period else [*guessed]
        own += [YEAR] if times.unit == "days" else []
        periods = {f"cycle of {period:.4g}": float(period) for period in own}
    span = np.ptp(times.values) + 2 * step
    return [
        Cycle(name, period, step)
        for name, period in periods.items()
        if span >= (3.99 if period in guessed else 1.99) * period and 3 * step <= period * 1.01
    ]


def _is_dna(data: Data) -> bool:
    return set(data.states) in (set("ACGT"), set("ACGU"))


def phases(steps: Steps, cycle: Cycle) -> Array:
    """Which part of the cycle each step is in: its month, its weekday, or about its hour."""
    count = min(round(cycle.period / cycle.step), _PHASES)
    # A step is dated at its beginning, so the parts are moved a little clear of that.
    shifted = times_of(steps) + cycle.period / count / 6
    return (shifted % cycle.period * count // cycle.period).astype(np.intp)


def columns_of(steps: Steps) -> CandidateColumns:
    """The data's other columns, and their groups."""
    data, found = steps.data, CandidateColumns({}, {})
    names = list(data.columns)
    if len(data.groups) > 1 and group_name(data) not in names:
        names.insert(0, "group")
    for name in names:
        try:
            term = column_term(data, name, steps.at, False)
        except DataError:
            found.unusable[name] = "its values cannot be read as one kind"
            continue
        known = term.values[np.isfinite(term.values)]
        if (blank := 1 - len(known) / len(steps)) > MOST_BLANK:
            found.unusable[name] = f"{blank:.0%} of the steps lack its value"
        elif not np.ptp(known):
            found.unusable[name] = "it has one value in every step"
        elif isinstance(term, Category) and len(np.unique(known)) > MAX_LEVELS:
            found.unusable[name] = f"it has over {MAX_LEVELS} levels"
        elif _is_identifier(name, known, len(data.starts)):
            found.unusable[name] = "it looks like an identifier"
        elif _repeats_the_state(term, steps):
            found.unusable[name] = "it only repeats the present state"
        elif _repeats_the_time(term, steps):
            found.unusable[name] = "it only counts the steps, as the trend does"
        else:
            found.terms[name] = term
    return found


def _is_identifier(name: str, known: Array, records: int) -> bool:
    """Whether a column numbers its subjects or their households, so that its size is no cause.

    "household_id" says so by its name. "idhous" begins as "ideology" does, so it must also have
    more values than a score has, and at most one for each record.
    """
    if (known % 1).any():
        return False
    if {"id", "uid", "pid"} & set(words(name)):
        return len(np.unique(known)) > _FEW_IDS
    return name.lower().startswith("id") and _MOST_SCORES < len(np.unique(known)) <= records


def _repeats_the_state(term: Term, steps: Steps) -> bool:
    """Whether each state has one value, so that the rows of a chain already allow for it."""
    value_of = np.zeros(steps.k)
    value_of[steps.state] = term.values
    return bool((value_of[steps.state] == term.values).all())


def _repeats_the_time(term: Term, steps: Steps) -> bool:
    """Whether the values are a straight line in the time, as the numbers of the rows are."""
    times = times_of(steps)
    if isinstance(term, Category) or not np.ptp(times):
        return False
    return bool(abs(np.corrcoef(times, term.values)[0, 1]) > 1 - 1e-12)


def group_name(data: Data) -> str:
    return data.detected.get("group") or "group"


def ranges(term: Term) -> Array:
    """Each step's level, or its range of a measurement. Missing values make a part of their own."""
    known, part = np.isfinite(term.values), np.zeros(len(term.values), np.intp)
    values = term.values[known]
    own = values if isinstance(term, Category) else quantiles(values, _RANGES)
    if not np.ptp(own):  # most values are the highest, so the rest make the other part
        own = values < values.max()
    part[known] = own + 1
    return part


def histories(steps: Steps) -> Iterator[tuple[int, Array]]:
    """For the state 2 steps back, 3 and so on: that lag, and which history each step has."""
    history, deepest = np.zeros(len(steps), np.int64), min(_DEEPEST, int(steps.depth.max()) + 1)
    for lag, earlier in enumerate(steps.history(deepest)[1:], 2):
        seen, history = rank(history * (steps.k + 1) + earlier)
        yield lag, history
        if len(seen) * steps.k > len(steps):  # longer histories would hardly repeat
            return


def stretches(steps: Steps) -> Iterator[Array]:
    """For several lengths, which stretch of which record each step is in."""
    opens = np.diff(steps.record, prepend=-1) != 0
    for length in _STRETCHES[_FEWEST_STRETCHES * opens.sum() * _STRETCHES <= len(steps)]:
        yield np.cumsum(opens | (np.diff(steps.place // length, prepend=0) != 0)) - 1


def ages(steps: Steps) -> Array:
    """Classes of the age of the spell, each about √2 times the one before; 0 if it is not known."""
    age = np.maximum(steps.age, 1)
    return np.where(steps.age > 0, 1 + np.log2(age) * 2, 0).astype(np.intp)


def quantiles(values: Array, count: int) -> Array:
    """Which of up to `count` ranges, with about equally many values, each value is in."""
    return np.unique(np.quantile(values, np.arange(1, count) / count)).searchsorted(values)
