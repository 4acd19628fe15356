"""Sequences as a long table, with a row for each position."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Columns, Times


def long_table(
    codes: Array,
    starts: Array,
    states: list[str],
    *,
    names: list[str],
    times: Times | None,
    columns: Columns,
    groups: Array | None,
    headings: Mapping[str, object],
) -> pd.DataFrame:
    """A missing value has a blank state. A gap in the times has no row, since they show it.

    `names` and `groups` have an entry for each record, and a single record needs no column for its
    name. `headings` has, by role, the names that the columns had when they were read.
    """
    lengths = np.diff(starts, append=len(codes))
    record = np.arange(len(lengths)).repeat(lengths)
    kept = np.ones(len(record), bool)
    kept[starts + lengths - 1] = False
    if times is not None:
        kept &= ~np.isnan(times.values) | (codes < len(states))
    at = np.flatnonzero(kept)
    record, codes = record[at], codes[at].astype(np.intp)

    when: object = at - starts[record] + 1
    if times is not None and times.dates:
        when = pd.to_datetime(pd.Series(times.values[at]), unit="D").dt.round("ms")
    elif times is not None:
        when = pd.Series(times.values[at]).convert_dtypes()
    state = pd.Categorical.from_codes(np.where(codes < len(states), codes, -1), states)
    own = {"subject": np.array(names, object)[record], "time": when, "state": state}
    if len(lengths) == 1:
        del own["subject"]
    if groups is not None:
        own["group"] = groups[record]
    table: dict[str, object] = {}
    for role, values in own.items():
        name = headings.get(role)
        if not isinstance(name, str) or name == "(none)":
            name = "record" if role == "subject" else role
        table[unused(name, [*table, *columns])] = values
    others = {name: columns[name].array.take(at) for name in columns}
    return pd.DataFrame(table | others)


def unused(name: str, taken: list[str]) -> str:
    """A name for a column that no other has."""
    while name in taken:
        name += "_"
    return name


def record_groups(names: list[str], groups: Mapping[str, list[str]]) -> Array | None:
    """The group of each record, if each is in one. `groups` has the names of their records."""
    members = [(name, group) for group, own in groups.items() for name in own]
    if len(members) != len(names) or not members:
        return None
    by_name = dict(members)
    if set(by_name) == set(names) and len(by_name) == len(members):
        return np.array([by_name[name] for name in names], object)
    return np.array([group for _, group in members], object)  # files, which lie end to end
