"""Tables with a row for each observation, or with a whole sequence in each cell."""

from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.data.dataset import Data
from markovlik.errors import DataError
from markovlik.io import prose
from markovlik.io.guess import layouts, roles, traits
from markovlik.io.guess.headers import NAMES, marks
from markovlik.io.layouts import spells, weights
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
from markovlik.io.questions import EVENT, FILE_ORDER, ChoiceError, answer
from markovlik.io.steps import skipped_steps
from markovlik.io.table import TextTable
from markovlik.io.times import read_times
from markovlik.text import listed, several


def read_long(table: TextTable, options: Options) -> Data:
    """A row for each observation. The subject and the time are optional."""
    if not isinstance(options.state, str | int | None):
        raise DataError(f"A long table has one column of states, not {listed(options.state)}.")
    extra = {
        role: table.find_optional(getattr(options, role), role)
        for role in ("group", "weight", "stop", "duration")
    }
    named = (
        layouts.path_column(table, options.sep)
        if options.state is None
        else table.find(options.state, "state")
    )
    if named and (
        options.state is None or options.coding or layouts.holds_paths(table, named, options.sep)
    ):
        return _cells(table, options, named, extra["group"])
    found = roles.find_roles(
        table,
        subject=options.subject,
        time=options.time,
        state=options.state,
        reserved=tuple(extra.values()),
        measured=options.cuts,
        ties=options.step == EVENT,
    )
    if options.coding or (named is None and layouts.holds_paths(table, found.state, options.sep)):
        return _cells(table, options, found.state, extra["group"])
    notes, where = list(found.notes), f"{table.name}, column '{found.state}',"
    amounts = bool(table.header_line) and not marks(found.state, "state")
    codes, states = encode_cells(table, table.column(found.state), where, options, notes, amounts)
    subjects, names = table.codes(found.subject), np.array([found.state], object)
    if found.subject is not None:
        names = table.factor(found.subject)[1]
    times = None
    if found.time is not None:
        times = read_times(table, found.time, dates=options.dates, subject=found.subject)
    if options.stop is None and options.duration is None and options.step != EVENT:
        spells.refuse_spells(table, found, times, codes)
    rows = _placed(table, found, subjects, times, notes)
    levels, groups = group_codes(table, extra["group"])
    rows, record, skips = _sorted(table, found, rows, levels, times)
    blanks = int(table.gaps[1:].sum()) if times is None and found.subject is None else 0
    if times is None and (blanks or (skips.any() and not groups)):
        notes.append(empty_lines(skips))
    if (extra["stop"] or extra["duration"]) and options.step != EVENT:
        rows, record, skips, times = spells.expand(
            table, options, found, times, rows, record, notes
        )
        record = pd.factorize(record)[0]
    elif times is not None:
        rows, record, skips, times = _in_time(
            table, options, found, times, rows, record, codes, notes
        )
    first = rows[np.flatnonzero(np.diff(record, prepend=-1))]
    if len(first) > len(set(subjects[first].tolist())):
        notes.append(
            f"A sequence is split where '{extra['group']}' changes, so that each part belongs to "
            "one group."
        )
    data = from_records(codes[rows], states, record, skips, names[subjects[first]])
    used = {"subject": found.subject, "time": found.time, "state": found.state}
    others = table.others([*used.values(), extra["weight"], extra["stop"], extra["duration"]])
    data = replace(
        data,
        times=times and times.at(spread(data, np.arange(len(rows), dtype=np.int32), skips)),
        columns=table.covariates(others).at(spread(data, rows, skips)),
    )
    if weight := extra["weight"]:
        varies = (np.diff(weights.read_weights(table, weight)[rows]) != 0) & (np.diff(record) == 0)
        if varies.any():
            raise DataError(
                f"{table.where(rows[varies.argmax() + 1], weight)}: the weight changes within a "
                "sequence. If it says how long the state lasted, give it as duration."
            )
    data, first = weights.repeated(data, table, weight, first)
    if len(table.columns) > 1:
        given = ", ".join(f"{role} '{name}'" for role, name in used.items() if name)
        notes.append(
            f"Columns: {given}." + ("" if found.time else " Rows are taken in file order.")
        )
        notes += weights.weight_note(weight) + unused(table, [*used.values(), *extra.values()])
    elif table.header_line and options.header is None and found.state.lower() not in NAMES:
        notes.append(f"Took '{found.state}' as the column's name, not a state (option header).")
    return replace(
        with_groups(data, levels[first], groups),
        notes=notes,
        n_missing=data.n_missing + blanks,
        record_kind=found.subject or "",
        detected={**used, **extra, "dates": options.dates, "step": options.step},
    )


def _placed(
    table: TextTable, found: roles.Roles, subjects: Array, times: Times | None, notes: list[str]
) -> Array:
    """The rows that have a subject and a time, and do more than close a bout."""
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
    for name in table.others([found.subject, found.time, found.state])[: traits.SEARCHED]:
        if (closing := traits.stops(table, name)) is not None:
            opened, closed = (table.column(found.state)[x] for x in (~closing, closing))
            if len(closed) >= 0.5 * len(opened) and set(closed) <= set(opened):
                count = several(len(closed), "row")
                notes.append(f"Each bout counts once: left out {count} in which '{name}' ends one.")
                placed &= ~closing
    return np.flatnonzero(placed)


def _sorted(
    table: TextTable, found: roles.Roles, rows: Array, levels: Array, times: Times | None
) -> tuple[Array, Array, Array]:
    """Rows by record and time, their records, and without times the breaks before them.

    Rows that share a time keep their order, or reverse it in a file that has the newest first.
    """
    who = table.codes(found.subject)
    rows = rows[np.argsort(who[rows], kind="stable")]
    record = pd.factorize(who[rows].astype(np.int64) * (levels.max() + 1) + levels[rows])[0]
    if times is None:
        order = np.argsort(record, kind="stable")
        rows, record = rows[order], record[order]
        skips = (np.diff(order) != 1) | (table.gaps[rows[1:]] > 0)
        return rows, record, np.append(False, skips & (np.diff(record) == 0))
    when = times.values[rows]
    gaps = np.diff(when)[np.diff(record) == 0]
    if (gaps < 0).any() or (np.diff(record) < 0).any():
        order = np.lexsort((-rows if np.sign(gaps).sum() < 0 else rows, when, record))
        rows, record = rows[order], record[order]
    return rows, record, np.zeros(len(rows), bool)


def _in_time(
    table: TextTable,
    options: Options,
    found: roles.Roles,
    times: Times,
    rows: Array,
    record: Array,
    codes: Array,
    notes: list[str],
) -> tuple[Array, Array, Array, Times]:
    """Sorted rows without repeats: their records, whether a step is skipped first, and when."""
    assert found.time is not None
    when, same = times.values[rows], np.diff(record) == 0
    twice = same & (np.diff(when) == 0)
    clash, within = twice & (codes[rows[1:]] != codes[rows[:-1]]), same & ~twice
    skips, where = np.zeros(len(rows), bool), f"{table.name}, column '{found.time}'"
    visits = all(traits.stops(table, name) is None for name in table.columns[: traits.SEARCHED])
    skips[1:][within], step = skipped_steps(
        times, when[:-1][within], when[1:][within], options.step, where, notes, panel=visits
    )
    if step is None:
        if twice.any():
            count = several(int(twice.sum()), "row")
            notes.append(f"Where times are equal ({count}), the file's order decides.")
        return rows, record, skips, times.at(rows)
    if clash.any():
        a, b = sorted(rows[clash.argmax() :][:2])
        whose = f" for '{table.column(found.subject)[a]}'" if found.subject else ""
        others = table.others([found.subject, found.time, found.state])
        raise ChoiceError(
            f"{table.name}, lines {table.lines[a]} and {table.lines[b]}: two different states"
            f"{whose} at {found.time} {table.column(found.time)[a]}. Remove one if it is wrong.",
            "subject" if others and not found.subject else "step",
            [
                *(table.describe("subject", x) for x in others if not found.subject),
                answer("step", EVENT, "each row is a step, and at equal times the file decides"),
                answer("time", FILE_ORDER, "take the rows as they stand"),
            ],
        )
    if twice.any():
        notes.append(f"Left out {several(int(twice.sum()), 'row')} that repeat a time and state.")
    keep = np.append(True, ~twice)
    return rows[keep], record[keep], skips[keep], replace(times.at(rows[keep]), step=step)


def _cells(table: TextTable, options: Options, column: str, group: str | None) -> Data:
    """A whole sequence in each cell, such as AABC or home > cart > paid."""
    notes = [f"Each cell of '{column}' is a sequence."]
    weight = weights.find_weight(table, options, [column], True, notes)
    rows = np.flatnonzero(table.codes(column) >= 0)
    data = prose.read_records(table.name, table.column(column)[rows].tolist(), options)
    subject = layouts.index_column(table, options, "subject", [column, weight or column])
    levels, groups = group_codes(table, group)
    names = table.row_numbers[rows] if subject is None else table.column(subject)[rows]
    data = by_record(data, table.covariates(table.others([column, subject, weight])), rows)
    data, rows = weights.repeated(replace(data, record_names=names), table, weight, rows)
    notes += data.notes + weights.weight_note(weight)
    detected = {"subject": subject, "state": column, "group": group, "weight": weight}
    return replace(
        with_groups(data, levels[rows], groups),
        notes=notes + unused(table, [column, subject, group, weight]),
        record_kind=subject or "row",
        detected=data.detected | detected,
    )
