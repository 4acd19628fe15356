"""Sequences as a long table, with a row for each position."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from markovlik.errors import DataError

if TYPE_CHECKING:
    from markovlik.data.dataset import Data


def long_table(data: "Data") -> pd.DataFrame:
    """A missing value has a blank state. A gap in the times has no row, since they show it.

    A single record needs no column for its name.
    """
    if data.codes is None:
        raise DataError("A table of counts has no sequences to list. Use its `pairs`.")
    lengths = np.diff(data.starts, append=len(data.codes))
    record = np.arange(len(lengths)).repeat(lengths)
    kept = np.ones(len(record), bool)
    kept[data.starts + lengths - 1] = False
    if data.times is not None:
        kept &= ~np.isnan(data.times.values) | (data.codes < len(data.states))
    at = np.flatnonzero(kept)
    record, codes = record[at], data.codes[at].astype(np.intp)

    when: object = at - data.starts[record] + 1
    if data.times is not None:
        times = pd.Series(data.times.values[at])
        dates = data.times.dates
        when = pd.to_datetime(times, unit="D").dt.round("ms") if dates else times.convert_dtypes()
    states = pd.Categorical.from_codes(np.where(codes < len(data.states), codes, -1), data.states)
    own = {"subject": np.array(data.names, object)[record], "time": when, "state": states}
    if len(lengths) == 1:
        del own["subject"]
    if (group := _groups(data)) is not None and data.detected.get("group") not in data.columns:
        own["group"] = group[record]
    table: dict[str, object] = {}
    for role, values in own.items():
        name = data.detected.get(role) if data.layout in ("long", "column") else None
        if not isinstance(name, str) or name == "(none)":
            name = "record" if role == "subject" else role
        table[unused(name, [*table, *data.columns])] = values
    others = {name: data.columns[name].array.take(at) for name in data.columns}
    return pd.DataFrame(table | others)


def unused(name: str, taken: list[str]) -> str:
    """A name for a column that no other has."""
    while name in taken:
        name += "_"
    return name


def _groups(data: "Data") -> np.ndarray | None:
    """The group of each record, if each is in one."""
    members = [(name, group) for group, part in data.groups.items() for name in part.names]
    if len(members) != len(data.names) or not members:
        return None
    by_name = dict(members)
    if set(by_name) == set(data.names) and len(by_name) == len(members):
        return np.array([by_name[name] for name in data.names], object)
    return np.array([group for _, group in members], object)  # files, which lie end to end
