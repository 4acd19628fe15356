"""The options of `mk.read` that say how one file is laid out. None leaves it to be detected."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from markovlik.data.labels import as_labels, declared
from markovlik.errors import DataError
from markovlik.io.classes import Binning, classes_from
from markovlik.io.questions import EVENT, NONE, WEEKDAY, ChoiceError
from markovlik.text import split

MOLECULE_LAYOUTS = ["fasta", "fastq", "genbank", "clustal", "nexus", "phylip", "stockholm"]
TEXT_LAYOUTS = ["text", "lines"]
TABLE_LAYOUTS = ["column", "long", "wide", "columns", "pairs", "counts", "probabilities"]
LAYOUTS = [*TABLE_LAYOUTS, *TEXT_LAYOUTS, *MOLECULE_LAYOUTS]
CODINGS = ["letters", "words", "vowels", "dna", "protein"]
JOIN = " + "
"""Between columns that play one role together, as in "year + month + day"."""
SEP_NAMES = {"space": " ", "tab": "\t", "\\t": "\t"}
"""For the marks that are hard to type."""
ROLES = {
    "state": "State",
    "subject": "Subject",
    "time": "Time",
    "weight": "Times seen",
    "stop": "End of spell",
    "duration": "Length of spell",
    "group": "Group",
}
"""The options that name columns, in plain words."""


@dataclass(frozen=True)
class Options:
    """Checked options. An empty `where` or `events` says that the user wants none."""

    layout: str | None = None
    subject: str | None = None
    time: str | None = None
    state: str | Sequence[str] | None = None
    group: str | None = None
    weight: str | None = None
    stop: str | None = None
    duration: str | None = None
    totals: str | None = None
    sheet: str | None = None
    header: int | None = None
    dates: str | None = None
    step: float | str | None = None
    coding: str | None = None
    encoding: str | None = None
    sep: str | None = None
    where: dict[str, list[str]] | None = None
    events: list[str] | None = None
    cut: Any = None
    states: list[str] | None = None
    missing: list[str] | None = None
    merge: Mapping[Any, Any] | None = None
    end: str | None = None

    def updated(self, **given: Any) -> "Options":
        """With these keywords of a reader, as users write them."""
        checked = {
            name: CHECKS[name](value) if name in CHECKS and value is not None else value
            for name, value in given.items()
        }
        return replace(self, **checked)

    @cached_property
    def classes(self) -> Binning | None:
        return classes_from(self.cut, self.states, self.missing)

    @property
    def cuts(self) -> bool:
        """Whether the states are measurements to be cut into classes."""
        return bool(self.classes and self.classes.cuts)


def joined(columns: Any) -> Any:
    """One column's name, or the names of several as one."""
    if isinstance(columns, list | tuple):
        return JOIN.join(map(str, columns)) or NONE
    return NONE if columns is False else columns


def _sep(sep: Any) -> str:
    if not (isinstance(sep, str) and sep and "\n" not in sep):
        raise DataError(f"sep must be a mark such as ';' or '>', or 'space' or 'tab', not {sep!r}.")
    return SEP_NAMES.get(sep, sep.strip() or sep[0])


def _step(step: Any) -> float | str:
    if isinstance(step, str) and step in (EVENT, WEEKDAY):
        return step
    try:
        if 0 < float(step) < np.inf:
            return float(step)
    except (TypeError, ValueError):
        pass
    raise DataError(f"step must be a positive number, '{EVENT}' or '{WEEKDAY}', not {step!r}.")


def _layout(layout: Any) -> str:
    if layout not in LAYOUTS:
        raise ChoiceError(f"There is no layout '{layout}'.", "layout", LAYOUTS)
    return str(layout)


def _where(where: Any) -> dict[str, list[str]]:
    """By column, the values to keep.

    >>> _where("field = F1, F2; status=1") == _where({"field": ["F1", "F2"], "status": 1})
    True
    """
    if isinstance(where, str):
        parts = [x.partition("=") for x in where.split(";") if x.strip() and where != NONE]
        where = {column.strip(): split(values.lstrip("=")) for column, _, values in parts}
    if not isinstance(where, Mapping) or not all(map(as_labels, where.values())):
        raise DataError("Give where as a column and the values to keep, such as 'status = 1'.")
    return {column: as_labels(values) for column, values in where.items()}


def _events(events: Any) -> list[str]:
    if isinstance(events, Mapping):
        return [f"{time}: {flag}" for time, flag in events.items()]
    return [
        x for x in (split(events) if isinstance(events, str) else as_labels(events)) if x != NONE
    ]


CHECKS: dict[str, Callable[[Any], Any]] = {
    "layout": _layout,
    "subject": joined,
    "time": joined,
    "weight": joined,
    "state": lambda state: (
        state[0] if isinstance(state, list | tuple) and len(state) == 1 else state
    ),
    "step": _step,
    "sep": _sep,
    "where": _where,
    "events": _events,
    "states": declared,
    "missing": as_labels,
    "end": lambda end: None if end == NONE else declared([end])[0],
}


def roles_of(options: Mapping[str, Any], columns: Sequence[str]) -> dict[str, str]:
    """Each column's role under these options of `mk.read`, or under `data.detected`; else "".

    >>> roles_of({"time": "y + m", "state": "sky"}, ["y", "m", "sky", "wind"])
    {'y': 'time', 'm': 'time', 'sky': 'state', 'wind': ''}
    """
    found = dict.fromkeys(columns, "")
    for role in ROLES:
        given = options.get(role) or []
        if isinstance(given, str):
            given = [given] if given in found else given.split(JOIN)
        found |= {name: role for name in given if name in found}
    return found


def options_for(roles: Mapping[str, str]) -> dict[str, Any]:
    """The keywords of `mk.read` that give columns these roles.

    >>> options_for({"y": "time", "m": "time", "sky": "state", "wind": ""})
    {'state': 'sky', 'time': 'y + m'}
    """
    names = {role: [x for x in roles if roles[x] == role] for role in ROLES}
    return {
        role: x if role == "state" and len(x) > 1 else JOIN.join(x)
        for role, x in names.items()
        if x
    }
