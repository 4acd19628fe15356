"""From the labels in a file to states: missing values, spellings, merges and a declared order."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from markovlik.common import Array
from markovlik.data.dataset import Data, assemble
from markovlik.data.labels import MISSING, declared, label, spellings
from markovlik.errors import DataError
from markovlik.io.classes import Classes
from markovlik.io.objects import encode
from markovlik.io.options import TABLE_LAYOUTS
from markovlik.io.table import Table
from markovlik.text import listed, several

DASHES = {"-", "–", "—", "--"}
"""Missing too, unless the states are signs."""
PADDING = {"*", "%"}
"""In a table, TraMineR's marks for a gap and for the time after a sequence's end."""
SUSPECT = {"-9", "-99", "-999", "-9999", "99", "999", "9999", "inf", "-inf", "infinity", "missing"}


@dataclass(frozen=True, eq=False)
class States:
    """A code for each row, `len(labels)` where missing; `ordered` if the order was declared."""

    codes: Array
    labels: list[str]
    ordered: bool
    notes: list[str]


def read_states(
    table: Table,
    column: str,
    *,
    states: Iterable[object] | None = None,
    missing: Any = None,
    merge: Mapping[Any, Any] | None = None,
) -> States:
    """Read a column of states, with the options that `mk.read` has.

    >>> from markovlik.io.table import read_table
    >>> found = read_states(read_table(b"id,state\\na,2\\na,NA\\nb,1.0\\n"), "state")
    >>> found.codes.tolist(), found.labels
    ([1, 2, 0], ['1', '2'])
    """
    codes, labels = encode(table.column(column), f"{table.name}, column '{column}',", Classes())
    data = as_declared(assemble(codes, labels, np.array([len(codes)])), table, [column])
    data = tidy(data, states, missing, merge)
    assert data.codes is not None
    return States(data.codes[:-1], data.states, data.ordered, data.notes)


def as_declared(data: Data, table: Table, columns: list[str]) -> Data:
    """Data with what a DataFrame's types say of the states in these columns."""
    if table.kinds is None:
        return data
    literal = frozenset(x for name in columns for x in table.literal(name))
    order = table.order(columns[0])
    return replace(
        data.with_states(order) if set(order) >= set(data.states) and order else data,
        literal=literal,
    )


def as_labels(values: Any) -> list[str]:
    """One value or several as a list of labels."""
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [name for value in (values if many else [values]) if (name := label(value))]


def tidy(
    data: Data, states: Iterable[object] | None, missing: Any, merge: Mapping[Any, Any] | None
) -> Data:
    """Apply the missing-value markers, join stray spellings, merge, and put the states in order."""
    order = None if states is None else declared(states)
    merges = _merges(merge)
    named = {*(order or ()), *merges, *data.literal}
    seen = dict(zip(data.states, data.counts(1).tolist(), strict=True))
    usual = (MISSING if "+" in seen else MISSING | DASHES) - named
    if data.layout in TABLE_LAYOUTS and sum(any(map(str.isalnum, x)) for x in seen) > 1:
        usual |= PADDING - named
    if set(seen) in ({*"ACGTN"}, {*"ACGUN"}):
        usual |= {"N"} - named
    markers = usual if missing is None else set(as_labels(missing))
    changes: dict[str, str | None] = {name: None for name in seen if name in markers}
    notes = []
    if changes:
        values = several(sum(seen[name] for name in changes), "value")
        notes.append(f"Read {listed(list(changes))} as missing: {values} (option missing).")
    kept = {name: count for name, count in seen.items() if name not in changes}
    strays, apart = spellings(kept, named)
    changes.update(strays)
    if strays:
        notes.append(
            f"Read {listed(list(strays))} as {listed(list(strays.values()))}. To keep such "
            "spellings apart, list them all in the option states."
        )
    if apart:
        notes.append(f"Kept {listed(apart)} apart, though they differ only in case (option merge).")
    odd = [x for x in kept if x not in named and (x in usual or _is_code(x, kept))]
    if odd:
        notes.append(
            f"Kept {listed(odd)} among the states. Use the option missing if that is wrong."
        )
    if unknown := [name for name in merges if name not in seen]:
        raise DataError(f"Cannot merge {listed(unknown)}: the states are {listed(data.states)}.")
    for name in seen:
        if (spelled := changes.get(name, name)) in merges:
            changes[name] = merges[spelled]
    data = replace(data.recode(changes) if changes else data, notes=data.notes + notes)
    return data if order is None else data.with_states(order)


def _is_code(name: str, states: Collection[str]) -> bool:
    """Whether a state looks like a code for a missing value, such as -1 beside 0, 1 and 2."""
    if (
        re.fullmatch(r"-\d+", name)
        and "2" in states
        and not any(x < "." for x in states if x != name)
    ):
        return True
    return name.lower() in SUSPECT and len(states) < 50


def _merges(merge: Mapping[Any, Any] | None) -> dict[Any, str]:
    """{old: new} from {old: new} or {new: [old, ...]}."""
    if not isinstance(merge, Mapping | None):
        raise DataError("Give merge as {'old': 'new'} or as {'new': ['old', 'other']}.")
    changes = {}
    for key, value in (merge or {}).items():
        many = isinstance(value, Iterable) and not isinstance(value, str)
        olds, new = (value, key) if many else (key, value)
        changes.update(dict.fromkeys(as_labels(olds), declared([new])[0]))
    return changes
