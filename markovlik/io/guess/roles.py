"""Which columns of a long table hold the subject, the time and the state.

Names decide where they can, and content where they cannot. What is still open is asked.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import NUMBER
from markovlik.errors import DataError
from markovlik.io.guess.headers import rank, words
from markovlik.io.prose import are_sequences
from markovlik.io.questions import NONE, ChoiceError
from markovlik.io.table import Table
from markovlik.io.times import TOLERANCE, Times, find_step, gaps_between, read_times
from markovlik.limits import MAX_STATES
from markovlik.text import listed

DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b.*|(19|20)\d\d(-\d\d|\W?[QMW]\d\d?)|\d\d?:\d\d(:\d\d)?"
    r"|(\d\d?\W?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d\d?\W*\d*",
    re.IGNORECASE,
)
SEARCHED = 40
"""Columns whose content is examined when their names do not settle the roles."""


@dataclass(frozen=True)
class Roles:
    """Column names. Without a subject all rows are one sequence; without a time, in file order."""

    subject: str | None
    time: str | None
    state: str
    notes: tuple[str, ...] = ()


def find_roles(
    table: Table,
    *,
    subject: str | None = None,
    time: str | None = None,
    state: str | None = None,
    reserved: tuple[str, ...] = (),
) -> Roles:
    """Check the roles that are given and find the others, or raise a `ChoiceError`.

    `subject` and `time` may be "(none)". Columns in `reserved`, such as covariates, get no role.

    >>> from markovlik.io.table import read_table
    >>> find_roles(read_table(b"job,year,id\\nwork,2018,7\\nidle,2019,7\\nwork,2018,8\\n"))
    Roles(subject='id', time='year', state='job', notes=())
    """
    given = {"subject": subject, "time": time, "state": state}
    found = {
        role: None if name in (NONE, False) and role != "state" else table.find(name, role)
        for role, name in given.items()
        if name is not None
    }

    def free() -> list[str]:
        return [name for name in table.columns if name not in (*found.values(), *reserved)]

    if len(chosen := [name for name in found.values() if name]) > len(set(chosen)):
        role = list(found)[-1]
        raise ChoiceError(f"One column cannot have two roles: {listed(chosen)}.", role, free())
    if "state" not in found:
        named = free() if len(free()) == 1 else by_name(free(), "state", worst=0)
        if len(named) == 1:
            found["state"] = named[0]
    spare = "state" not in found  # a column must be left for the states
    if "time" not in found and len(free()) > spare and (name := _named_time(table, free())):
        found["time"] = name
    if "subject" not in found and len(free()) > spare:
        found.update(_named_subject(table, free(), found.get("time")))
    if "subject" not in found and len(free()) > spare:
        found.update(_subject_by_content(table, free()[:SEARCHED], found))
    if "time" not in found and len(free()) > spare:
        found["time"] = _time_by_content(table, free()[:SEARCHED], found.get("subject"))
    _codes(table, found.get("subject"))
    notes = [note for name, note in table.respelled.items() if name == found.get("subject")]
    column = found.get("state") or _state(table, free(), notes)
    if state is None and (who := found.get("subject")) and _is_fixed(table, who, column):
        others = [x for x in free()[:SEARCHED] if not _is_fixed(table, who, x)]
        if others := [x for x in others if could_be_states(table, x)]:
            question = f"No subject's '{column}' ever changes. Which column holds the states?"
            raise ChoiceError(question, "state", [*others, column])
    who, when = found.get("subject"), found.get("time")
    if time is None and when is not None:
        when = _clock(table, [x for x in free()[:SEARCHED] if x != column], who, when)
    return Roles(who, when, column, tuple(notes))


def by_name(columns: list[str], role: str, worst: float = 9) -> list[str]:
    """The columns whose names mark a role most surely."""
    ranks = {name: rank(name, role) for name in columns}
    best = min([worst, *ranks.values()])
    return [name for name in columns if ranks[name] == best]


def is_dates(table: Table, name: str) -> bool:
    cells = table.sample(name)
    return 2 * sum(bool(DATE.fullmatch(cell)) for cell in cells) > len(cells)


def is_timelike(table: Table, name: str) -> bool:
    cells = table.sample(name)
    return 2 * sum(any(map(str.isdigit, cell)) for cell in cells) > len(cells)


def is_unique(table: Table, name: str) -> bool:
    codes, labels = table.factor(name)
    return bool(len(labels) == np.count_nonzero(codes >= 0) > 0.7 * len(codes))


def could_be_states(table: Table, name: str) -> bool:
    """Whether values repeat as states do, and are not dates or measurements."""
    cells = table.sample(name)
    distinct = set(cells)
    fractions = sum(bool(NUMBER.fullmatch(x)) and float(x) % 1 != 0 for x in distinct)
    if not cells or fractions > max(10, len(cells) / 10) or is_dates(table, name):
        return False
    codes, labels = table.factor(name)
    return len(labels) <= min(MAX_STATES, max(8, 0.7 * np.count_nonzero(codes >= 0)))


def rises(table: Table, name: str, subjects: Array) -> bool:
    """Whether a column is numbers that go up from row to row within every subject."""
    if not table.is_numeric(name):
        return False
    codes, labels = table.factor(name)
    order = np.argsort(subjects, kind="stable")
    values = np.append(table.parse(labels, f"{table.name}, column '{name}'"), np.nan)[codes[order]]
    within = np.diff(subjects[order]) == 0
    return bool(within.sum() > 1 and (values[1:] > values[:-1])[within].all())


def _codes(table: Table, name: str | None) -> Array:
    return np.zeros(len(table.cells), np.int32) if name is None else table.factor(name)[0]


def _combinations(table: Table, *names: str | None) -> int:
    first, second = (_codes(table, name).astype(np.int64) + 1 for name in names)
    return len(pd.unique(first << 32 | second))


def _is_fixed(table: Table, subject: str, name: str) -> bool:
    return _combinations(table, subject, name) == _combinations(table, subject, None)


def _same_partition(table: Table, names: list[str]) -> bool:
    sizes = {_combinations(table, name, other) for name in names for other in (None, names[0])}
    return len(sizes) == 1


def _named_time(table: Table, free: list[str]) -> str | None:
    named = [name for name in free if rank(name, "time") <= min(9, rank(name, "subject") + 2)]
    named = [name for name in named if not {"birth", "dob", "id"} & set(words(name))]
    named = [name for name in named if is_timelike(table, name)]
    named = named or [name for name in free[:SEARCHED] if is_dates(table, name)]
    named = [name for name in named if len(set(table.column(name)[:100_000])) > 1] or named[:1]
    subjects = by_name([name for name in free if name not in named], "subject")
    if subjects and not is_unique(table, subjects[0]):  # a date of entry or an age is no clock
        named = [name for name in named if not _is_fixed(table, subjects[0], name)]
    best = by_name(named, "time") or named
    if len(best) > 1 and not _same_partition(table, best):
        raise ChoiceError(f"Which column of {table.name} holds the times?", "time", [*best, NONE])
    return best[0] if best else None


def _named_subject(table: Table, free: list[str], time: str | None) -> dict[str, str]:
    free = [name for name in free if rank(name, "subject") < rank(name, "state")]
    repeated = [name for name in free if not is_unique(table, name)]
    one_clock = time is not None and is_unique(table, time)
    best = by_name(repeated, "subject", worst=0.5 if one_clock else 9)
    if len(best) > 1 and not _same_partition(table, best):
        question = f"Which column of {table.name} says which sequence a row belongs to?"
        raise ChoiceError(question, "subject", [*best, NONE])
    if not best and time is not None and not one_clock:
        best = by_name(free, "subject", worst=0)
    return {"subject": best[0]} if best else {}


def _subject_by_content(
    table: Table, free: list[str], found: dict[str, str | None]
) -> dict[str, str]:
    """With times, a column that tells equal times apart; without, one that comes in blocks."""
    rows, time = len(table.cells), found.get("time")
    if time is not None and is_unique(table, time):
        return {}
    free = [name for name in free if 1 < len(table.factor(name)[1]) < rows]
    if time is not None:
        fits = [name for name in free if _combinations(table, name, time) == rows]
    else:
        changes = {name: np.count_nonzero(np.diff(table.factor(name)[0])) for name in free}
        fits = [name for name in free if changes[name] < len(table.factor(name)[1])]
        fits = fits if "state" in found or len(fits) < len(free) else []
    if len(fits) == 1 or (fits and _same_partition(table, fits)):
        return {"subject": fits[0]}
    if not fits and "time" not in found:  # shuffled rows: subject and time fill a grid
        size = {name: len(table.factor(name)[1]) for name in free}
        grids = [
            (a, b)
            for a, b in permutations(free, 2)
            if rows <= size[a] * size[b] <= 3 * rows and table.is_numeric(b)
            if _combinations(table, a, b) == rows
        ]
        if len(grids) == 1:
            return {"subject": grids[0][0], "time": grids[0][1]}
        if grids:
            choices = [*dict.fromkeys(b for _, b in grids), NONE]
            raise ChoiceError(f"Which column of {table.name} holds the times?", "time", choices)
    if fits:
        question = f"Which column of {table.name} says which sequence a row belongs to?"
        raise ChoiceError(question, "subject", [*fits, NONE])
    return {}


def _time_by_content(table: Table, free: list[str], subject: str | None) -> str | None:
    """A column that rises within each subject. Steps that may be out of order are asked about."""
    rows = len(table.cells)
    free = [x for x in free if table.is_numeric(x) and _combinations(table, subject, x) == rows]
    if rising := [name for name in free if rises(table, name, _codes(table, subject))]:
        return rising[0]
    longest = np.bincount(_codes(table, subject) + 1).max()
    steps = [x for x in free if all(map(str.isdigit, table.factor(x)[1]))]
    steps = [x for x in steps if np.ptp(table.factor(x)[1].astype(float)) < 1.5 * longest]
    if steps and rows > 8:
        raise ChoiceError(f"Which column of {table.name} holds the times?", "time", [*steps, NONE])
    return None


def _clock(table: Table, free: list[str], subject: str | None, time: str) -> str:
    """The column of times, where the one that was found may only number the visits.

    A rival goes up from visit to visit, by steps that are out of proportion to those of `time`.
    """
    tier = np.floor(rank(time, "time"))  # 1 names a unit, such as year; 2 a count, such as visit
    if not free or tier == 1 or is_dates(table, time) or (visits := _times(table, time)) is None:
        return time
    who = _codes(table, subject)
    rows = np.lexsort((visits.values, who))
    within = (np.diff(who[rows]) == 0) & (np.diff(visits.values[rows]) > 0)
    before, after = rows[:-1][within], rows[1:][within]
    steps = visits.values[after] - visits.values[before]
    if len(steps) < 2 or (tier != 2 and find_step(steps) is None):
        return time
    rivals = {}  # whether each lies on no grid at all
    for name in free:
        if rank(name, "subject") < rank(name, "time") or (times := _times(table, name)) is None:
            continue
        gaps = times.values[after] - times.values[before]
        rising = gaps > 0
        counts_rows = (np.diff(times.values) == 1).all()
        if rising.sum() > max(1, 0.9 * np.isfinite(gaps).sum()) and not counts_rows:
            gaps, _ = gaps_between(times, times.values[before[rising]], times.values[after[rising]])
            if all(np.ptp(x) > 2 * TOLERANCE * x.max() for x in (gaps, gaps / steps[rising])):
                rivals[name] = find_step(gaps) is None
    if not rivals:
        return time
    named = by_name(list(rivals), "time")
    if len(named) == 1 and tier >= 2 and rivals[named[0]]:
        return named[0]
    raise ChoiceError(
        f"Which column of {table.name} holds the times? Besides '{time}', {listed(list(rivals))} "
        "goes up from visit to visit, and by it the visits are not evenly spaced.",
        "time",
        [*rivals, time, NONE],
    )


def _times(table: Table, name: str) -> Times | None:
    """A column as times, if it can be read so. Ambiguous dates take the shortest span."""
    if not is_timelike(table, name):
        return None
    with suppress(DataError):
        try:
            return read_times(table, name)
        except ChoiceError as error:
            readings = [read_times(table, name, dates=order) for order in error.choices]
            return min(readings, key=lambda x: np.nanmax(x.values) - np.nanmin(x.values))
    return None


def _state(table: Table, free: list[str], notes: list[str]) -> str:
    if len(free) == 1:
        return free[0]
    spelled = [x for x in free[:SEARCHED] if not table.is_numeric(x) and not is_dates(table, x)]
    if len(spelled := [x for x in spelled if are_sequences(table.sample(x))]) == 1:
        return spelled[0]
    able = [name for name in free[:SEARCHED] if could_be_states(table, name)]
    able = [name for name in able if len(table.factor(name)[1]) > 1] or able
    able = [name for name in able if rank(name, "time") > 2] or able
    able = by_name(able, "state", worst=1.5) or able
    if not able or not _same_partition(table, able):
        question = f"Which column of {table.name} holds the states?"
        raise ChoiceError(question, "state", able or free or table.columns)
    best = min(able, key=table.is_numeric)
    if others := [name for name in able if name != best]:
        notes.append(f"Read the states from '{best}'; {listed(others)} codes the same thing.")
    return best
