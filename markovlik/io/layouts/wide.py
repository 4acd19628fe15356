"""Tables with a row for each sequence, or a column for each."""

import re
from dataclasses import replace

import numpy as np

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.data.dataset import Data
from markovlik.data.sequences import Sequences
from markovlik.errors import DataError
from markovlik.io.guess import layouts
from markovlik.io.layouts import weights
from markovlik.io.layouts.sequences import (
    by_record,
    empty_lines,
    encode_cells,
    from_records,
    group_codes,
    spread,
    unused,
    with_groups,
)
from markovlik.io.options import Options
from markovlik.io.questions import FILE_ORDER, NONE
from markovlik.io.steps import skipped_steps
from markovlik.io.table import TextTable
from markovlik.io.times import MONTH, parse_times, read_times, unwrapped
from markovlik.text import listed


def read_wide(table: TextTable, options: Options) -> Data:
    """A row for each sequence. Numbers or dates in the column names give the order and the gaps."""
    group = table.find_optional(options.group, "group")
    columns = _state_columns(table, replace(options, group=group))
    notes: list[str] = []
    # As with birthdays, rows stop differing by chance once they are as many as √(patterns).
    kinds = max(len(table.factor(x)[1]) for x in columns[:3])
    crowded = 2 * np.log(len(table.cells)) >= len(columns) * np.log(max(kinds, 2))
    weight = weights.find_weight(table, options, columns, bool(crowded), notes)
    subject = layouts.index_column(table, options, "subject", [*columns, weight or columns[0]])
    columns, times, skips = _waves(table, columns, options, notes)
    names = table.row_numbers if subject is None else table.column(subject)
    data, kept, places = _block(table, table.block(columns), skips, names, options, notes)
    levels, groups = group_codes(table, group)
    data = by_record(data, table.covariates(table.others([*columns, subject, weight])), kept)
    data, kept = weights.repeated(replace(data, times=times.at(places)), table, weight, kept)
    notes.append(f"Each row is a sequence, from '{columns[0]}' to '{columns[-1]}'.")
    detected = {"subject": subject, "time": options.time, "state": columns, "group": group}
    return replace(
        with_groups(data, levels[kept], groups),
        notes=notes
        + weights.weight_note(weight)
        + unused(table, [*columns, subject, group, weight]),
        record_kind=subject or "row",
        detected={**detected, "weight": weight, "dates": options.dates, "step": options.step},
    )


def _waves(
    table: TextTable, columns: list[str], options: Options, notes: list[str]
) -> tuple[list[str], Times, Array]:
    """The columns in order of time, their times, and whether a step is skipped before each."""
    skips = np.zeros(len(columns), bool)
    if table.header_line and options.time not in (NONE, FILE_ORDER):
        times = parse_times(np.array(_stemless(columns), object), table.name, options.dates)
        when = unwrapped(times, np.zeros(len(columns))).values
        if times.unit is None and len(when) > 2 and np.isnan(when[0]):  # a baseline comes first
            when[0] = when[1:].min() - np.diff(np.sort(when[1:])).min()
        if len(set(when[np.isfinite(when)])) == len(columns):
            if (np.diff(when) < 0).any():
                notes.append("The columns were put in the order of the times in their names.")
            columns = [columns[i] for i in np.argsort(when)]
            times = replace(times, values=np.sort(when))
            skips[1:], step = _skipped_in(table, times, options, notes)
            return columns, replace(times, step=step), skips
    return columns, Times(np.arange(len(columns)) + 1.0, step=1.0), skips


def _stemless(names: list[str]) -> list[str]:
    """Names such as status_Jan without the word that they all begin with."""
    stems = {re.split(r"[_. ]", name)[0] for name in names}
    word = stems.pop()
    shared = not stems and word.isalpha() and word.lower() not in MONTH and word not in names
    return [name[len(word) + 1 :] for name in names] if shared else names


def read_columns(table: TextTable, options: Options) -> Data:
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
        record_kind="",
        detected={"time": time, "state": columns, "dates": options.dates, "step": options.step},
    )


def _state_columns(table: TextTable, options: Options) -> list[str]:
    columns = layouts.state_columns(table, options)
    if not columns:
        raise DataError(
            f"No columns of {table.name} share a set of states. Choose another layout, or set "
            f"state to a list of the columns, out of {listed(table.columns)}."
        )
    return columns


def _skipped_in(
    table: TextTable, times: Times, options: Options, notes: list[str]
) -> tuple[Array, float | None]:
    return skipped_steps(
        times, times.values[:-1], times.values[1:], options.step, table.name, notes
    )


def _block(
    table: TextTable, cells: Array, skips: Array, names: Array, options: Options, notes: list[str]
) -> tuple[Sequences, Array, Array]:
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
