"""Tables with a row for each sequence, or a column for each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.errors import DataError
from markovlik.io.grid import check_cells
from markovlik.io.guess import layouts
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
from markovlik.io.times import Times, are_dates, parse_times, read_times
from markovlik.text import listed


def read_wide(table: Table, options: Options) -> Data:
    """A row for each sequence. Numbers or dates in the column names give the order and the gaps."""
    group = None if options.group is None else table.find(options.group, "group")
    columns = _state_columns(table, replace(options, group=group))
    subject = layouts.index_column(table, options, "subject", columns)
    notes: list[str] = []
    skips, times = np.zeros(len(columns), bool), Times(np.arange(len(columns)) + 1.0, step=1.0)
    if table.header_line and options.time not in (NONE, False):
        when, unit = parse_times(np.array(columns, object), f"{table.name}, header", options.dates)
        if unit is None and len(when) > 2 and np.isnan(when[0]):  # a baseline before the follow-up
            when[0] = when[1] - np.abs(np.diff(when[1:])).min()
        monthly = unit is not None and not any(map(str.isdigit, columns[0]))
        if len(set(when[np.isfinite(when)])) == len(columns) and not monthly:
            columns, when = [columns[i] for i in np.argsort(when)], np.sort(when)
            times = Times(when, unit, are_dates(when, unit))
            skips[1:], step = _skipped_in(table, times, options, notes)
            times = replace(times, step=step)
    names = np.arange(1, len(table.cells) + 1) if subject is None else table.column(subject)
    tally = None if subject else _tally(table, columns)
    rows = np.arange(len(names))
    if tally is not None:
        rows = np.repeat(rows, table.numbers(tally).astype(np.int64))
        notes.append(f"Each row stands for as many sequences as '{tally}' says.")
    data, kept, places = _block(
        table, table.block(columns)[rows], skips, names[rows], options, notes
    )
    levels, groups = group_codes(table, group)
    kept = rows[kept]
    data = by_record(data, table.covariates(table.others([*columns, subject, tally])), kept)
    data = replace(data, times=times.at(places))
    notes.append(f"Each row is a sequence, from '{columns[0]}' to '{columns[-1]}'.")
    others = table.others(columns)
    detected = {"subject": subject, "time": options.time, "state": columns, "group": group}
    return replace(
        with_groups(data, levels[kept], groups),
        notes=notes + unused(table, [*columns, subject, group, tally]),
        detected={**detected, "dates": options.dates, "step": options.step},
        choices={"subject": [*others, NONE], "group": others},
    )


def _tally(table: Table, columns: list[str]) -> str | None:
    """The column that says how often each pattern occurred, if the rows are distinct patterns."""
    named = [x for x in table.columns if x.lower() in ("count", "counts", "freq", "frequency")]
    if len(named) != 1 or not all(map(str.isdecimal, table.column(named[0]))):
        return None
    if pd.DataFrame(table.block(table.others(named))).duplicated().any():
        return None
    check_cells(table.name, int(table.numbers(named[0]).sum()) * len(columns))
    return named[0]


def read_columns(table: Table, options: Options) -> Data:
    """A column for each sequence, and perhaps one for the time."""
    columns = _state_columns(table, options)
    time, notes = layouts.index_column(table, options, "time", columns), []
    rows, skips = np.arange(len(table.cells)), table.gaps > 0
    times = None
    if time is None and skips[1:].any():
        notes.append(empty_lines(skips[1:]))
    if time is not None:
        times = read_times(table, time, dates=options.dates)
        rows = np.argsort(times.values, kind="stable")
        if (bad := ~(np.diff(times.values[rows]) > 0)).any():
            where = table.where(rows[bad.argmax() + 1], time)
            raise DataError(f"{where}: the time is missing or repeated. Give each row its own.")
        skips, step = _skipped_in(table, times.at(rows), options, notes)
        skips, times = np.append(False, skips), replace(times, step=step)
    data, _, places = _block(
        table, table.block(columns)[rows].T, skips, np.array(columns, object), options, notes
    )
    places, others = np.append(rows, -1)[places], table.covariates(table.others([*columns, time]))
    data = replace(data, times=times and times.at(places), columns=others.at(places))
    notes.append(f"Each of the columns {listed(columns)} is a sequence.")
    return replace(
        data,
        notes=notes + unused(table, [*columns, time]),
        detected={"time": time, "state": columns, "dates": options.dates, "step": options.step},
        choices={"time": [*table.others(columns), NONE]},
    )


def _state_columns(table: Table, options: Options) -> list[str]:
    columns = layouts.state_columns(table, options)
    if not columns:
        raise DataError(
            f"No columns of {table.name} share a set of states. Choose another layout, or set "
            f"state to a list of the columns, out of {listed(table.columns)}."
        )
    return columns


def _skipped_in(
    table: Table, times: Times, options: Options, notes: list[str]
) -> tuple[Array, float]:
    try:
        return skipped_steps(times, times.values[:-1], times.values[1:], options, notes)
    except UnevenTimesError as error:
        long = "A panel needs a row for each visit: subject, time, state."
        raise UnevenTimesError(f"{table.name}: {error} {long}") from None


def _block(
    table: Table, cells: Array, skips: Array, names: Array, options: Options, notes: list[str]
) -> tuple[Data, Array, Array]:
    """A sequence to a row, less blanks at either end; which rows had any; each code's column."""
    codes, states = encode_cells(table, cells.ravel(), table.name, options, notes)
    codes = codes.reshape(cells.shape)
    seen = codes < len(states)
    inside = np.maximum.accumulate(seen, 1) & np.maximum.accumulate(seen[:, ::-1], 1)[:, ::-1]
    kept = np.flatnonzero(inside.any(axis=1))
    record = np.repeat(np.arange(len(kept), dtype=np.int32), inside.sum(axis=1)[kept])
    skips = np.broadcast_to(skips, cells.shape)[inside] & (np.diff(record, prepend=-1) == 0)
    data = from_records(codes[inside], states, record, skips, names[kept])
    places = np.broadcast_to(np.arange(cells.shape[1], dtype=np.int32), cells.shape)[inside]
    return data, kept, spread(data, places, skips)
