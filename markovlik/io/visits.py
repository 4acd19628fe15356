"""A long table, with a row for each visit, as a `Panel`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, reports_progress, silent
from markovlik.data.labels import as_labels
from markovlik.data.sequences import Sequences
from markovlik.data.visits import Panel
from markovlik.errors import DataError, LimitError
from markovlik.io.at_risk import STATE, TIME, at_risk_columns, log_of_moves
from markovlik.io.guess import gate
from markovlik.io.guess.layouts import refuse_events
from markovlik.io.guess.roles import Roles, find_roles
from markovlik.io.loading import as_table, fetch
from markovlik.io.options import Options
from markovlik.io.questions import FILE_ORDER, NONE, ChoiceError, showing, with_outcomes
from markovlik.io.source import Source
from markovlik.io.states import as_declared, read_states, tidy
from markovlik.io.table import TextTable
from markovlik.io.times import read_times
from markovlik.limits import MAX_LEVELS, MAX_PANEL_STATES
from markovlik.text import listed, several


@reports_progress
def read_panel(
    source: Source,
    *,
    subject: str | None = None,
    time: str | None = None,
    state: str | None = None,
    states: Iterable[object] | None = None,
    missing: Any = None,
    merge: Mapping[Any, Any] | None = None,
    cut: float | Sequence[float] | str | None = None,
    where: Mapping[str, Any] | str | None = None,
    events: Mapping[str, str] | Sequence[str] | str | None = None,
    categorical: Iterable[str] = (),
    dates: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    progress: Progress = silent,
) -> Panel:
    """Read visits from a table with a subject, a time and a state in each row, in any order.

    Parameters
    ----------
    source : path, bytes, open file or DataFrame
    subject, time, state : str, optional
        Column names, where they are not to be detected. Other columns may serve as covariates.
    states, missing, merge, cut, where, events, dates, sheet, header, encoding, sep : optional
        As in `read`. The markers in `missing` apply to the covariates too.
    categorical : names
        Numeric columns whose values are codes for groups.

    Examples
    --------
    >>> panel = read_panel(b"id,date,state\\na,2024-03-01,ill\\na,2024-02-01,well\\n")
    >>> panel.states, panel.gaps.tolist(), panel.unit
    (['ill', 'well'], [29.0], 'day')
    """
    options = Options().updated(
        subject=subject,
        time=time,
        state=state,
        states=states,
        missing=missing,
        merge=merge,
        cut=cut,
        where=where,
        events=events,
        dates=dates,
        sheet=sheet,
        header=header,
        encoding=encoding,
        sep=sep,
    )
    content = fetch(source, progress)

    def attempt(**answer: Any) -> Panel:
        tried = options.updated(**answer)
        table = as_table(content, tried)
        with showing(table.head):
            return _panel(table, tried, as_labels(categorical))

    return with_outcomes(attempt, _outcome, content.size)


def _outcome(panel: Panel) -> str:
    return f"{panel.description} among {listed(panel.states, 4)}"


def _states(table: TextTable, roles: Roles, options: Options) -> Sequences:
    where = f"{table.name}, column '{roles.state}',"
    detected = {"subject": roles.subject, "time": roles.time, "state": roles.state}
    cells = table.column(roles.state)
    data = read_states(table, cells, where, options, layout="panel", detected=detected)
    data = as_declared(data, table, [roles.state])
    reading, data = gate.Reading(table.name, data, options, table), tidy(data, options)
    if len(data.states) > MAX_PANEL_STATES:
        raise LimitError(
            f"{where} has {len(data.states):,} states, and a panel may have {MAX_PANEL_STATES}. "
            "Choose another column, or merge states."
        )
    gate.judge(reading)
    return data


def _panel(table: TextTable, options: Options, categorical: list[str]) -> Panel:
    refuse_events(table, options)
    if at_risk := at_risk_columns(table, options):
        table = log_of_moves(table, at_risk)
        options = options.updated(subject=at_risk.subject, time=TIME, state=STATE)
    grouped = tuple(table.find(name, "categorical") for name in categorical)
    roles = find_roles(
        table,
        subject=options.subject,
        time=FILE_ORDER if options.time == NONE else options.time,
        state=next(iter(as_labels(options.state)), None),
        reserved=grouped,
        measured=options.cuts,
    )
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
    found = _states(table, roles, options)
    codes = found.codes[:-1]
    times = read_times(table, roles.time, dates=options.dates, subject=roles.subject)
    who, subjects = _subjects(table, roles.subject)

    notes = [*table.notes, *roles.notes, *found.notes, *table.missing_codes(others)]
    if roles.subject is None:
        notes.append("Read all the rows as one subject (option subject).")
    lacking = (who < 0) | np.isnan(times.values) | (codes == len(found.states))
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
        found.states,
        subjects,
        who[rows],
        times.values[rows],
        codes[rows].astype(np.intp),
        table.lines[rows],
        bridged[rows],
        covariates,
        {"subject": roles.subject or "", "time": roles.time, "state": roles.state},
        notes=notes,
        unusable=unusable,
        sheets=table.sheets,
        exact_times=bool(at_risk or options.events),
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


def _subjects(table: TextTable, column: str | None) -> tuple[Array, Array]:
    """Codes in the order of the labels, so that the order of the rows leaves no trace."""
    if column is None:
        return np.zeros(len(table.lines), int), np.array(["all rows"], object)
    codes, labels = table.factor(column)
    order = np.argsort(labels)
    return np.append(np.argsort(order), -1)[codes], labels[order]


def _without_repeats(
    table: TextTable,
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
    table: TextTable, names: list[str], grouped: tuple[str, ...], rows: Array
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns that can be covariates. A fault in another matters only if it is asked for."""
    columns: dict[str, Any] = {}
    unusable = {}
    for name in names:
        try:
            values = table.covariate(name, categorical=name in grouped)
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
