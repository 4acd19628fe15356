"""The rows that are read: those that `where` keeps, and a row for each of the `events`."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

import numpy as np

from markovlik.common import Array
from markovlik.data.labels import label
from markovlik.errors import DataError
from markovlik.io.options import Options
from markovlik.io.questions import EVENT
from markovlik.io.table import TextTable
from markovlik.text import joined, listed, several

START = "start"
"""The state before any event."""
EVENT_ROLES = ("subject", "time", "state")


def selected(table: TextTable, options: Options) -> TextTable:
    table = replace(table, missing=options.missing)
    if options.where:
        table = _where(table, options.where)
    return _events(table, options.events, options.step != EVENT) if options.events else table


def _where(table: TextTable, wanted: Mapping[str, list[str]]) -> TextTable:
    keep, said = np.ones(len(table.cells), bool), []
    for given, values in wanted.items():
        name = table.find(given, "where")
        codes, labels = table.factor(name)
        if absent := [x for x in values if x.casefold() not in {y.casefold() for y in labels}]:
            raise DataError(
                f"No row of {table.name} has {listed(absent)} in '{name}', which holds "
                f"{listed(list(labels))}. Correct the option where."
            )
        folded = {x.casefold() for x in values if x not in labels}
        keep &= np.array([*(x in values or x.casefold() in folded for x in labels), False])[codes]
        said.append(f"'{name}' is {joined([listed([x]) for x in values], 'or')}")
    if not keep.any():
        raise DataError(f"In no row of {table.name} is it true that {joined(said)}.")
    note = f"Kept {keep.sum():,} of {several(len(keep), 'row')}, in which {joined(said)}."
    return replace(table.take(np.flatnonzero(keep)), notes=[*table.notes, note])


def _events(table: TextTable, given: list[str], closing: bool) -> TextTable:
    """A row for each subject as a row for each move: the start at time 0, and each event.

    With `closing`, a subject who was followed past the last event gets a row that repeats it.
    """
    pairs = [_event(table, text) for text in given]
    stems = [_stem(*pair) for pair in pairs]
    named = all(stems) and len({START, *stems}) > len(stems)
    states = np.array([START, *(stems if named else [flag for _, flag in pairs])], object)
    times = np.column_stack([np.zeros(len(table.cells)), *(table.numbers(x) for x, _ in pairs)])
    flags = [table.numbers(flag) == 1 for _, flag in pairs]
    happened = np.column_stack([np.ones(len(times), bool), *flags]) & (times >= 0)
    last = np.nanmax(times, axis=1)
    row, state = np.nonzero(happened)
    order = np.lexsort((state, times[row, state], row))
    row, state = row[order], state[order]
    when = times[row, state]
    tied = np.append((np.diff(row) == 0) & (np.diff(when) == 0), False)
    row, state, when = row[~tied], state[~tied], when[~tied]
    closed = np.flatnonzero(np.append(np.diff(row) != 0, True) & (when < last[row]) & closing)
    when = np.insert(when, closed + 1, last[row[closed]])
    row, state = (np.insert(x, closed + 1, x[closed]) for x in (row, state))

    others = table.others(name for pair in pairs for name in pair)
    ids = [x for x in others[:1] if len(table.labels(x)) == len(table.cells)]
    subjects = table.column(ids[0]) if ids else table.row_numbers.astype(str).astype(object)
    others = others[len(ids) :]
    names = [*EVENT_ROLES, *(f"{x} (2)" if x in EVENT_ROLES else x for x in others)]
    cells = [subjects[row], spelled(when), states[state], table.block(others)[row]]
    notes = [f"Each subject is in '{START}' at time 0, and moves at each event that is flagged 1."]
    if tied.any():
        notes.append(
            "Where a subject has several events at one time, only the last counts "
            f"({several(tied.sum(), 'place')})."
        )
    return replace(
        table.take(row),
        columns=names,
        cells=np.column_stack(cells),
        gaps=np.zeros(len(row), int),
        notes=table.notes + notes,
    )


def _event(table: TextTable, text: str) -> list[str]:
    time, _, flag = text.rpartition(":")
    if not time:
        raise DataError(f"Give each of the events as 'time column: flag column', not {text!r}.")
    time, flag = table.find(time.strip(), "events"), table.find(flag.strip(), "events")
    if not table.labels(flag) <= {"0", "1"}:
        raise DataError(f"{table.name}: '{flag}' must be 1 where the event happened, and else 0.")
    return [time, flag]


def _stem(time: str, flag: str) -> str:
    """What two names begin with, as "ill_day" and "ill_status" do with "ill"."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(time, flag, strict=False))
    return time[: len(list(shared))].rstrip("_. ")


def spelled(numbers: Array) -> Array:
    return np.array([label(number) for number in numbers.tolist()], object)
