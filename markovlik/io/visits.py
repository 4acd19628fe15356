"""A long table, with a row for each visit, as a `Panel`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent
from markovlik.data.visits import Panel
from markovlik.errors import DataError, LimitError
from markovlik.io.guess.roles import find_roles
from markovlik.io.questions import ChoiceError
from markovlik.io.source import Source
from markovlik.io.states import as_labels, read_states
from markovlik.io.table import Table, read_table
from markovlik.io.times import read_times
from markovlik.limits import MAX_LEVELS, MAX_PANEL_STATES
from markovlik.text import listed, several


def read_panel(
    source: Source,
    *,
    subject: str | None = None,
    time: str | None = None,
    state: str | None = None,
    states: Iterable[object] | None = None,
    missing: Any = None,
    merge: Mapping[Any, Any] | None = None,
    categorical: Iterable[str] = (),
    dates: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Panel:
    """Read visits from a table with a subject, a time and a state in each row, in any order.

    Parameters
    ----------
    source : path, bytes, open file or DataFrame
    subject, time, state : str, optional
        Column names, where they are not to be detected. Other columns may serve as covariates.
    states, missing, merge, dates, sheet, header, encoding : optional
        As in `read`: the order of the states, the markers of a missing state, states to join,
        the order of day and month, where the table is, and how its text is encoded.
    categorical : names
        Numeric columns whose values are codes for groups.

    Examples
    --------
    >>> panel = read_panel(b"id,date,state\\na,2024-03-01,ill\\na,2024-02-01,well\\n")
    >>> panel.states, panel.gaps.tolist(), panel.unit
    (['ill', 'well'], [29.0], 'day')
    """
    table = read_table(source, sheet=sheet, header=header, encoding=encoding, progress=progress)
    grouped = tuple(table.find(name, "categorical") for name in as_labels(categorical))
    roles = find_roles(table, subject=subject, time=time, state=state, reserved=grouped)
    others = [
        name for name in table.columns if name not in (roles.subject, roles.time, roles.state)
    ]
    if roles.time is None:
        if not others:
            raise DataError(
                f"{table.name} has no column of times. Panel data need a row for each visit, "
                "with the subject, the time and the state."
            )
        raise ChoiceError(f"Which column of {table.name} holds the times?", "time", others)
    found = read_states(table, roles.state, states=states, missing=missing, merge=merge)
    if len(found.labels) > MAX_PANEL_STATES:
        raise LimitError(
            f"{table.name}, column '{roles.state}', has {len(found.labels):,} states, and a panel "
            f"may have {MAX_PANEL_STATES}. Choose another column, or merge states."
        )
    times = read_times(table, roles.time, dates=dates, subject=roles.subject)
    who, subjects = _subjects(table, roles.subject)

    notes = [*table.notes, *roles.notes, *found.notes]
    if roles.subject is None:
        notes.append("Read all the rows as one subject (option subject).")
    lacking = (who < 0) | np.isnan(times.values) | (found.codes == len(found.labels))
    if lacking.any():
        notes.append(
            f"Left out for want of a subject, a time or a state: {several(lacking.sum(), 'row')}, "
            f"the first on line {table.lines[lacking.argmax()]}. The visits on either side of "
            "such a row form one interval."
        )
    rows = np.lexsort((lacking, times.values, who))
    bridged = np.zeros(len(rows), bool)
    bridged[rows[:-1]] = lacking[rows[1:]]
    rows = rows[~lacking[rows]]
    rows = _without_repeats(table, rows, who, subjects, times.values, roles.time, notes)
    covariates, unusable = _covariates(table, others, grouped, rows)
    panel = Panel(
        found.labels,
        subjects,
        who[rows],
        times.values[rows],
        found.codes[rows].astype(np.intp),
        table.lines[rows],
        bridged[rows],
        covariates,
        {"subject": roles.subject or "", "time": roles.time, "state": roles.state},
        notes=notes,
        unusable=unusable,
        sheets=table.sheets,
        head=table.head,
    )
    if not panel.n_intervals:
        raise DataError(
            f"{table.name}: no subject has two visits with a time and a state. Check that "
            f"'{roles.subject}' names the subjects and '{roles.time}' holds the times."
        )
    if times.unit is None:
        return panel
    day = np.floor(panel.time.min())
    origin = pd.Timestamp(np.datetime64(int(day), "D"))
    notes.append(f"Times are days since {origin:%Y-%m-%d}.")
    return replace(panel, time=panel.time - day, origin=origin)


def _subjects(table: Table, column: str | None) -> tuple[Array, Array]:
    """Codes in the order of the labels, so that the order of the rows leaves no trace."""
    if column is None:
        return np.zeros(len(table.lines), int), np.array(["all rows"], object)
    codes, labels = table.factor(column)
    order = np.argsort(labels)
    return np.append(np.argsort(order), -1)[codes], labels[order]


def _without_repeats(
    table: Table,
    rows: Array,
    who: Array,
    subjects: Array,
    times: Array,
    column: str,
    notes: list[str],
) -> Array:
    """Drop rows that repeat another in every cell. Other visits at one time are refused."""
    twice = np.flatnonzero((np.diff(who[rows]) == 0) & (np.diff(times[rows]) == 0))
    if not len(twice):
        return rows
    differ = (table.cells[rows[twice]] != table.cells[rows[twice + 1]]).any(axis=1)
    first, second = rows[twice[differ.argmax()] :][:2]
    name, lines = listed([subjects[who[first]]]), f"{table.lines[first]} and {table.lines[second]}"
    if differ.any():
        more = f" Such pairs in all: {differ.sum():,}." if differ.sum() > 1 else ""
        raise DataError(
            f"{table.name}, lines {lines}: subject {name} has two different rows at time "
            f"{table.column(column)[first]}, and their order cannot be known. Remove one, or "
            f"correct its time.{more}"
        )
    notes.append(
        f"Left out as copies of another: {several(len(twice), 'row')}. The first is of subject "
        f"{name}, lines {lines}."
    )
    return np.delete(rows, twice + 1)


def _covariates(
    table: Table, names: list[str], grouped: tuple[str, ...], rows: Array
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that can be covariates. A fault in another matters only if it is asked for."""
    columns: dict[str, Any] = {}
    unusable = {}
    for name in names:
        try:
            values = table.values(name, categorical=name in grouped)
        except DataError as error:
            unusable[name] = f"{error} If it names groups, list it in categorical."
            continue
        if values.dtype == "category" and (levels := len(values.cat.categories)) > MAX_LEVELS:
            unusable[name] = (
                f"'{name}' has {levels:,} different values, and a categorical covariate may "
                f"have {MAX_LEVELS}. Merge them into fewer groups."
            )
        else:
            columns[name] = values.array[rows]
    return pd.DataFrame(columns, pd.RangeIndex(len(rows))), unusable
