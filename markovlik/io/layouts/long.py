"""Tables with a row for each observation, or with a whole sequence in each cell."""

from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.data.labels import MISSING
from markovlik.errors import DataError
from markovlik.io import prose
from markovlik.io.guess import layouts, roles
from markovlik.io.guess.headers import NAMES, rank
from markovlik.io.layouts.sequences import (
    by_record,
    empty_lines,
    encode_cells,
    from_records,
    group_codes,
    skipped_steps,
    spread,
    unused,
    with_groups,
)
from markovlik.io.options import Options
from markovlik.io.questions import NONE, UnevenTimesError
from markovlik.io.table import Table
from markovlik.io.times import Times, read_times
from markovlik.text import listed, several


def read_long(table: Table, options: Options) -> Data:
    """A row for each observation. The subject and the time are optional."""
    group = None if options.group is None else table.find(options.group, "group")
    if not isinstance(options.state, str | int | None):
        raise DataError(f"A long table has one column of states, not {listed(options.state)}.")
    found = roles.find_roles(
        table,
        subject=options.subject,
        time=options.time,
        state=options.state,
        reserved=() if group is None else (group,),
    )
    notes, cells = list(found.notes), table.column(found.state)
    timed = found.time is not None and rank(found.time, "time") < np.inf
    if options.coding or (not timed and prose.are_sequences(table.sample(found.state))):
        return _cells(table, options, found.state, group)
    codes, states = encode_cells(
        table, cells, f"{table.name}, column '{found.state}',", options, notes
    )
    subjects, names = (np.zeros(len(cells), np.int32), np.array([found.state], object))
    if found.subject is not None:
        subjects, names = table.factor(found.subject)
    times = None if found.time is None else read_times(table, found.time, dates=options.dates)
    rows = _placed(table, found, subjects, times, notes)
    if times is None:
        rows = rows[np.argsort(subjects[rows], kind="stable")]
    levels, groups = group_codes(table, group)
    record = pd.factorize(subjects[rows].astype(np.int64) * (len(groups) + 1) + levels[rows])[0]
    if times is None:
        rows, record, skips = _in_file_order(table, rows, record)
    else:
        order = np.lexsort((times.values[rows], record))
        rows, record = rows[order], record[order]
        rows, record, skips, step = _in_time(
            table, options, found, times, rows, record, codes, notes
        )
        times = replace(times, step=step)
    blanks = int(table.gaps[1:].sum()) if times is None and found.subject is None else 0
    if times is None and (blanks or (skips.any() and not group)):
        notes.append(empty_lines(skips))
    first = rows[np.flatnonzero(np.diff(record, prepend=-1))]
    if len(first) > len(set(subjects[first].tolist())):
        notes.append(f"A sequence is split where '{group}' changes, so that it is in one group.")
    data = from_records(codes[rows], states, record, skips, names[subjects[first]])
    positions = spread(data, rows, skips)
    columns = table.covariates(table.others([found.subject, found.time, found.state]))
    data = replace(data, times=times and times.at(positions), columns=columns.at(positions))
    used = {"subject": found.subject, "time": found.time, "state": found.state}
    if len(table.columns) > 1:
        given = ", ".join(f"{role} '{name}'" for role, name in used.items() if name)
        notes.append(f"Columns: {given}." + " Rows are taken in file order." * (times is None))
        notes += unused(table, [*used.values(), group])
    elif table.header_line and options.header is None and found.state.lower() not in NAMES:
        notes.append(f"Took '{found.state}' as the column's name, not a state (option header).")
    return replace(
        with_groups(data, levels[first], groups),
        notes=notes,
        n_missing=data.n_missing + blanks,
        detected={**used, "group": group, "dates": options.dates, "step": options.step},
        choices={
            **{role: [*table.columns, NONE] for role in ("subject", "time")},
            "state": table.columns,
            "group": [name for name in table.columns if name not in (found.time, found.state)],
        },
    )


def _placed(
    table: Table, found: roles.Roles, subjects: Array, times: Times | None, notes: list[str]
) -> Array:
    """The rows that have a subject and a time."""
    placed = subjects >= 0
    lost = ~placed & table.column(found.state).astype(bool)
    if found.subject and lost.any() and (times is None or lost.mean() > 0.3):
        raise DataError(
            f"{table.where(int(lost.argmax()), found.subject)} is empty, so the row belongs to no "
            "sequence. Fill in the subject on every row."
        )
    if times is not None:
        placed &= ~np.isnan(times.values)
    if not placed.any():
        raise DataError(f"No row of {table.name} has both a subject and a time. Check the columns.")
    if not placed.all():
        count, line = several(int((~placed).sum()), "row"), table.lines[placed.argmin()]
        notes.append(f"Left out {count} without a subject or a time, first at line {line}.")
    return np.flatnonzero(placed)


def _in_file_order(table: Table, rows: Array, record: Array) -> tuple[Array, Array, Array]:
    """Rows by record, and whether an empty line or another group's row comes before each."""
    order = np.argsort(record, kind="stable")
    rows, record = rows[order], record[order]
    skips = (np.diff(order) != 1) | (table.gaps[rows[1:]] > 0)
    return rows, record, np.append(False, skips & (np.diff(record) == 0))


def _in_time(
    table: Table,
    options: Options,
    found: roles.Roles,
    times: Times,
    rows: Array,
    record: Array,
    codes: Array,
    notes: list[str],
) -> tuple[Array, Array, Array, float]:
    """Sorted rows without exact repeats, and whether a step is skipped before each."""
    assert found.time is not None
    when, same = times.values[rows], np.diff(record) == 0
    twice = same & (np.diff(when) == 0)
    clash = twice & (codes[rows[1:]] != codes[rows[:-1]])
    within = same & ~twice
    skips = np.zeros(len(rows), bool)
    try:
        skips[1:][within], step = skipped_steps(
            times, when[:-1][within], when[1:][within], options, notes
        )
    except UnevenTimesError as error:
        raise UnevenTimesError(f"{table.name}, column '{found.time}': {error}") from None
    if clash.any():
        a, b = sorted(rows[clash.argmax() :][:2])
        whose = f" for '{table.column(found.subject)[a]}'" if found.subject else ""
        raise DataError(
            f"{table.name}, lines {table.lines[a]} and {table.lines[b]}: two different states"
            f"{whose} at {found.time} {table.column(found.time)[a]}, so their order is unknown. "
            f"Remove one, choose the subject column, or set time to '{NONE}' for file order."
        )
    if twice.any():
        notes.append(f"Left out {several(int(twice.sum()), 'row')} that repeat a time and state.")
    keep = np.append(True, ~twice)
    return rows[keep], record[keep], skips[keep], step


def _cells(table: Table, options: Options, column: str, group: str | None) -> Data:
    """A whole sequence in each cell, such as AABC or home > cart > paid."""
    rows = np.flatnonzero([bool(cell) and cell not in MISSING for cell in table.column(column)])
    data = prose.read_records(table.name, table.column(column)[rows].tolist(), options)
    subject = layouts.index_column(table, options, "subject", [column])
    levels, groups = group_codes(table, group)
    notes = [f"Each cell of '{column}' is a sequence.", *data.notes]
    names = table.lines[rows] if subject is None else table.column(subject)[rows]
    data = by_record(data, table.covariates(table.others([column, subject])), rows)
    return replace(
        with_groups(replace(data, record_names=names), levels[rows], groups),
        notes=notes + unused(table, [column, subject, group]),
        detected={**data.detected, "subject": subject, "state": column, "group": group},
        choices={**data.choices, "state": table.columns, "group": table.columns},
    )
