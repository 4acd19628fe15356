"""What a column's name and content show: the evidence on which roles and layouts are guessed."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.errors import DataError
from markovlik.io.classes import are_measurements
from markovlik.io.guess.headers import ANY, DATE, MOSTLY, NUMBERING, UNIT, doubt, is_called, marks
from markovlik.io.questions import ChoiceError
from markovlik.io.table import TextTable
from markovlik.io.times import DAY, MONTH, read_times
from markovlik.limits import MAX_STATES

SEARCHED = 40
"""Columns whose content is examined when their names do not settle the roles."""


def by_name(columns: list[str], role: str, up_to: int = ANY) -> list[str]:
    """The columns whose names mark a role most surely."""
    doubts = {name: doubt(name, role) for name in columns if marks(name, role, up_to=up_to)}
    least = min(doubts.values(), default=None)
    return [name for name in doubts if doubts[name] == least]


def called(columns: list[str], role: str) -> list[str]:
    """The columns whose whole name is one of a role's surest words."""
    return [name for name in columns if is_called(name, role)]


def names_a_time(name: str) -> bool:
    """A word that only numbers the rows must stand alone: "visit" does, "visit_type" does not."""
    return marks(name, "time", up_to=UNIT) or is_called(name, "time", up_to=NUMBERING)


def is_dates(table: TextTable, name: str) -> bool:
    cells = table.sample(name)[::10]
    return 2 * sum(bool(DATE.fullmatch(cell)) for cell in cells) > len(cells)


def is_timelike(table: TextTable, name: str) -> bool:
    cells = [x.lower() for x in table.sample(name)[::10]]
    return 2 * sum(x in MONTH or x in DAY or bool(re.search(r"\d", x)) for x in cells) > len(cells)


def is_unique(table: TextTable, name: str) -> bool:
    codes, labels = table.factor(name)
    return bool(len(labels) == np.count_nonzero(codes >= 0) > MOSTLY * len(codes))


def is_timed(table: TextTable) -> bool:
    return any(is_timelike(table, x) for x in by_name(table.columns[:SEARCHED], "time", NUMBERING))


def in_blocks(table: TextTable, name: str) -> bool:
    return bool(np.count_nonzero(np.diff(table.codes(name))) < len(table.factor(name)[1]))


def could_be_states(table: TextTable, name: str) -> bool:
    """Whether values repeat as states do, and are not dates or measurements."""
    cells = table.sample(name)
    if not cells or is_dates(table, name) or are_measurements(list(set(cells))):
        return False
    codes, labels = table.factor(name)
    most = max(8, MOSTLY * np.count_nonzero(codes >= 0))  # in a tiny table nothing need repeat
    return len(labels) <= min(MAX_STATES, most)


def neighbours(
    table: TextTable, subject: str | None, times: Array | None = None
) -> tuple[Array, Array]:
    """Each row that its subject has another after, and that other: in time, or in the file."""
    who = table.codes(subject)
    rows = np.argsort(who, kind="stable") if times is None else np.lexsort((times, who))
    within = np.diff(who[rows]) == 0
    return rows[:-1][within], rows[1:][within]


def rises(table: TextTable, name: str, subject: str | None, sign: int = 1) -> bool:
    """Whether a column is numbers that go up from row to row within every subject."""
    if not table.is_numeric(name):
        return False
    codes, labels = table.factor(name)
    values = sign * np.append(table.parse(labels, f"{table.name}, column '{name}'"), np.nan)[codes]
    before, after = neighbours(table, subject)
    return bool(len(before) > 1 and (values[after] > values[before]).all())


def combinations(table: TextTable, *names: str | None) -> int:
    """How many different rows these columns have."""
    return len(pd.unique(table.combined([name for name in names if name])))


def is_copy(table: TextTable, name: str, source: str) -> bool:
    """Whether a column is another moved by a row, where it is not blank."""
    copy, cells = table.column(name)[:2_000], table.column(source)[:2_000]
    known = table.codes(name)[:2_000] >= 0
    shifts = (slice(1, None), slice(-1)), (slice(-1), slice(1, None))
    same = [(copy[a] == cells[b])[known[a]] for a, b in shifts]
    # Fewer than ten cells could agree by chance.
    return any(len(x) > 9 and x.all() for x in same) and not (copy == cells)[known].all()


def as_times(table: TextTable, name: str, subject: str | None) -> Times | None:
    """A column as times, if it can be read so. Ambiguous dates take the shortest span."""
    with suppress(DataError):
        try:
            return read_times(table, name, subject=subject) if is_timelike(table, name) else None
        except ChoiceError as error:
            readings = [read_times(table, name, dates=x, subject=subject) for x in error.choices]
            return min(readings, key=lambda x: np.nanmax(x.values) - np.nanmin(x.values))
    return None


def is_fixed(table: TextTable, subject: str | None, name: str) -> bool:
    return combinations(table, subject, name) == combinations(table, subject)


def agree(table: TextTable, names: list[str]) -> bool:
    """Whether columns are codes for the same thing."""
    return all(is_fixed(table, x, names[0]) and is_fixed(table, names[0], x) for x in names[1:])


def stops(table: TextTable, name: str) -> Array | None:
    """The rows that only close a bout, if this column marks each bout's start and its stop."""
    if len(seen := {x.lower() for x in table.column(name)[:200]} - {"", "point"}) != 2:
        return None
    if not seen & {"start", "begin", "onset"} or not seen & {"stop", "end", "complete", "offset"}:
        return None
    codes, labels = table.factor(name)
    closing = [x.lower() in seen - {"start", "begin", "onset"} for x in labels]
    return np.array([*closing, False])[codes]
