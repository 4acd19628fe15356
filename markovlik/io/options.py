"""The options of `mk.read` that say how one file is laid out. None leaves it to be detected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovlik.errors import DataError
from markovlik.io.classes import Classes
from markovlik.io.questions import EVENT, NONE, WEEKDAY

MOLECULE_LAYOUTS = ["fasta", "fastq", "genbank"]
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
    classes: Classes | None = None


def joined(columns: Any) -> Any:
    """One column's name, or the names of several as one."""
    if isinstance(columns, list | tuple):
        return JOIN.join(map(str, columns)) or NONE
    return NONE if columns is False else columns


def checked_sep(sep: Any) -> str | None:
    if sep is not None and not (isinstance(sep, str) and sep and "\n" not in sep):
        raise DataError(f"sep must be a mark such as ';' or '>', or 'space' or 'tab', not {sep!r}.")
    return SEP_NAMES.get(sep, sep.strip() or sep[0]) if sep else None


def checked_step(step: Any) -> float | str | None:
    if step is None or (isinstance(step, str) and step in (EVENT, WEEKDAY)):
        return step
    try:
        if 0 < float(step) < np.inf:
            return float(step)
    except (TypeError, ValueError):
        pass
    raise DataError(f"step must be a positive number, '{EVENT}' or '{WEEKDAY}', not {step!r}.")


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
