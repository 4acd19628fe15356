"""From the labels in a file to states: missing values, spellings, merges and a declared order."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from markovlik.common import Array
from markovlik.data.dataset import AnyData, Data
from markovlik.data.labels import MISSING, as_labels, declared, spellings
from markovlik.data.sequences import Sequences, assemble
from markovlik.errors import DataError
from markovlik.io.objects import encode
from markovlik.io.options import TABLE_LAYOUTS, Options
from markovlik.io.table import TextTable
from markovlik.io.values import DASHES
from markovlik.text import listed, several

PADDING = {"*", "%"}
"""In a table, TraMineR's marks for a gap and for the time after a sequence's end."""


def read_states(
    table: TextTable, cells: Array, where: str, options: Options, **fields: Any
) -> Sequences:
    """Cells as one record, not yet tidied: for a panel's visits, or for a grid's sites."""
    notes: list[str] = []
    parse = partial(table.parse, where=where)
    codes, labels = encode(cells, where, options.classes, notes, parse)
    return assemble(codes, labels, np.array([len(codes)]), notes=notes, **fields)


def as_declared(data: AnyData, table: TextTable, columns: list[str]) -> AnyData:
    """Data with what a DataFrame's types say of the states in these columns."""
    if table.kinds is None:
        return data
    literal = frozenset(x for name in columns for x in table.literal(name))
    order = table.order(columns[0])
    return replace(
        data.with_states(order) if set(order) >= set(data.states) and order else data,
        literal=literal,
    )


def missing_among(data: Data, missing: list[str] | None, named: Collection[str] = ()) -> list[str]:
    """The labels that stand for a missing value: the user's markers, or else the usual ones."""
    seen = data.states
    if missing is not None:
        return [x for x in seen if x in missing]
    usual = set(MISSING if "+" in seen else MISSING | DASHES)
    if data.layout in TABLE_LAYOUTS and sum(any(map(str.isalnum, x)) for x in seen) > 1:
        usual |= PADDING
    if set(seen) in ({*"ACGTN"}, {*"ACGUN"}):
        usual.add("N")
    if len(set(seen) - usual) == 1:  # a drawing, as in X..X, has two colours
        usual -= {".", "-"}
    return [x for x in seen if x in usual and x not in named and x not in data.literal]


def tidy(data: AnyData, options: Options) -> AnyData:
    """Apply the missing-value markers, join stray spellings, merge, and put the states in order."""
    order, merges = options.states, merges_from(options.merge)
    if options.classes and options.cuts and not merges:
        order = list(options.classes.labels)
    named = {*(order or ()), *merges, *data.literal}
    seen = dict(zip(data.states, data.counts(1).tolist(), strict=True))
    markers = [] if options.cuts else missing_among(data, options.missing, named)
    changes: dict[str, str | None] = dict.fromkeys(markers)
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
    if odd := [x for x in kept if x not in named and x in MISSING]:
        notes.append(f"Kept {listed(odd)} among the states (option missing).")
    if unknown := [name for name in merges if name not in seen]:
        raise DataError(f"Cannot merge {listed(unknown)}: the states are {listed(data.states)}.")
    for name in seen:
        if (spelled := changes.get(name, name)) in merges:
            changes[name] = merges[spelled]
    data = replace(data.recode(changes) if changes else data, notes=data.notes + notes)
    return data if order is None else data.with_states(order)


def merges_from(merge: Mapping[Any, Any] | None) -> dict[Any, str]:
    """{old: new} from {old: new} or {new: [old, ...]}."""
    if not isinstance(merge, Mapping | None):
        raise DataError("Give merge as {'old': 'new'} or as {'new': ['old', 'other']}.")
    changes = {}
    for key, value in (merge or {}).items():
        many = isinstance(value, Iterable) and not isinstance(value, str)
        olds, new = (value, key) if many else (key, value)
        changes.update(dict.fromkeys(as_labels(olds), declared([new])[0]))
    return changes
