"""The long format of R's mstate, with a row for each move at risk, as a log of moves.

A stay is a subject in the state `from`, between a start and a stop. It has a row for each state
that it could lead `to`, and a status of 1 in the row of the move that ended it, if one did.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.errors import DataError
from markovlik.io.guess import traits
from markovlik.io.guess.headers import words
from markovlik.io.options import Options
from markovlik.io.selection import spelled
from markovlik.io.table import TextTable
from markovlik.text import listed, several

TIME, STATE = "time", "state"
"""The columns of the log."""


class AtRiskColumns(NamedTuple):
    subject: str
    origin: str
    target: str
    start: str
    stop: str
    status: str


def at_risk_columns(table: TextTable, options: Options) -> AtRiskColumns | None:
    """The columns, if the table is in this format and the user has not chosen another reading."""
    if options.state not in (None, STATE) or options.time not in (None, TIME):
        return None

    def named(*names: str) -> list[str]:
        return [x for x in table.columns if " ".join(words(x)) in names]

    given = [x for x in table.columns if x == options.subject]
    found = [
        given or traits.by_name(table.columns, "subject"),
        named("from"),
        named("to"),
        named("tstart", "start"),
        named("tstop", "stop"),
        named("status", "event"),
    ]
    if any(len(names) != 1 for names in found):
        return None
    columns = AtRiskColumns(*(names[0] for names in found))
    timed = table.is_numeric(columns.start) and table.is_numeric(columns.stop)
    return columns if timed and table.labels(columns.status) <= {"0", "1"} else None


def log_of_moves(table: TextTable, columns: AtRiskColumns) -> TextTable:
    """A row for each subject's entry and for the end of each stay, with the state from then on."""
    _check_filled(table, columns)
    start, stop = table.numbers(columns.start), table.numbers(columns.stop)
    moved, who = table.numbers(columns.status) == 1, table.codes(columns.subject)
    stay = table.combined([columns.subject, columns.origin, columns.start, columns.stop])
    # Of a stay's rows, that of the move that happened stands for it.
    rows = np.lexsort((~moved, stay))
    rows = rows[np.unique(stay[rows], return_index=True)[1]]
    if moved.sum() > moved[rows].sum():
        extra = np.setdiff1d(np.flatnonzero(moved), rows)[0]
        raise DataError(
            f"{table.where(extra, columns.status)}: another row of this stay also has a status "
            "of 1, and a stay can end in only one move. Correct one of them."
        )
    rows = np.sort(rows)
    rows = rows[np.lexsort((stop[rows], start[rows], who[rows]))]
    origin = table.column(columns.origin)[rows]
    after = np.where(moved[rows], table.column(columns.target)[rows], origin)
    goes_on = np.append(who[rows][1:] == who[rows][:-1], False)
    _check_joined(table, columns, rows, goes_on, after)

    # Each stay gives its start. A subject's last stay also gives its stop.
    last = np.flatnonzero(~goes_on)
    time = np.insert(start[rows], last + 1, stop[rows][last])
    state = np.insert(origin, last + 1, after[last])
    rows = np.insert(rows, last + 1, rows[last])
    passed = np.append((np.diff(who[rows]) == 0) & (np.diff(time) == 0), False)
    rows, time, state = rows[~passed], time[~passed], state[~passed]

    others = table.others(columns)
    stays = len(np.unique(stay))
    key = columns.subject, columns.origin, columns.start, columns.stop
    kept = [x for x in others if traits.combinations(table, *key, x) == stays]
    notes = [
        f"Each row is a move at risk, from '{columns.origin}' to '{columns.target}'. It happened "
        f"at '{columns.stop}' if '{columns.status}' is 1."
    ]
    if passed.any():
        notes.append(
            f"Left out {several(passed.sum(), 'stay')} of no length. The move into each is taken "
            "to lead to the state that followed it."
        )
    if varying := [x for x in others if x not in kept]:
        notes.append(f"Left out as differing between the rows of one stay: {listed(varying)}.")
    names = [f"{x} (2)" if x in (TIME, STATE) else x for x in kept]
    cells = [table.column(columns.subject)[rows], spelled(time), state, table.block(kept)[rows]]
    return replace(
        table.take(rows),
        columns=[columns.subject, TIME, STATE, *names],
        cells=np.column_stack(cells),
        gaps=np.zeros(len(rows), int),
        notes=table.notes + notes,
    )


def _check_filled(table: TextTable, columns: AtRiskColumns) -> None:
    for name in columns:
        if (lacking := table.codes(name) < 0).any():
            raise DataError(
                f"{table.where(int(lacking.argmax()), name)}: the value is missing, and each move "
                "at risk needs one. Fill it in, or remove that subject's rows."
            )


def _check_joined(
    table: TextTable, columns: AtRiskColumns, rows: Array, goes_on: Array, after: Array
) -> None:
    """Each stay must begin when, and in the state in which, the one before it ended."""
    start, stop = table.numbers(columns.start)[rows], table.numbers(columns.stop)[rows]
    if (backward := stop < start).any():
        raise DataError(
            f"{table.where(rows[backward.argmax()], columns.stop)}: the stay stops before it "
            "starts. Correct its times."
        )
    origin = table.column(columns.origin)[rows]
    apart = goes_on[:-1] & ((start[1:] != stop[:-1]) | (origin[1:] != after[:-1]))
    if apart.any():
        i = int(apart.argmax())
        raise DataError(
            f"{table.where(rows[i + 1], columns.start)}: this stay is in {listed([origin[i + 1]])} "
            f"from {start[i + 1]:g}, but the subject's last one led to {listed([after[i]])} at "
            f"{stop[i]:g}. Correct it, or give the later stays a subject of their own."
        )
