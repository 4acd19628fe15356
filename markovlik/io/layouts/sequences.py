"""What the table layouts share: breaks, records and groups."""

from dataclasses import replace
from functools import partial

import numpy as np

from markovlik.common import Array
from markovlik.data.columns import Columns
from markovlik.data.dataset import Data
from markovlik.data.labels import natural
from markovlik.data.sequences import Sequences, assemble
from markovlik.errors import LimitError
from markovlik.io.objects import encode
from markovlik.io.options import Options
from markovlik.io.table import TextTable
from markovlik.limits import MAX_GROUPS
from markovlik.text import listed, several


def encode_cells(
    table: TextTable,
    cells: Array,
    where: str,
    options: Options,
    notes: list[str],
    whole: bool = False,
) -> tuple[Array, list[str]]:
    return encode(cells, where, options.classes, notes, partial(table.parse, where=where), whole)


def from_records(
    codes: Array, states: list[str], record: Array, skips: Array, names: Array
) -> Sequences:
    """Observations sorted by record, with a break put before each that follows a skipped step."""
    k, at = len(states), np.flatnonzero(skips)
    lengths = np.bincount(record) + np.bincount(record[at], minlength=len(names))
    missing = int(np.count_nonzero(codes == k))
    return assemble(np.insert(codes, at, k), states, lengths, record_names=names, n_missing=missing)


def spread(data: Data, values: Array, skips: Array) -> Array:
    """A whole number for each observation, laid out as the codes are, with -1 at each break."""
    values = np.insert(values, np.flatnonzero(skips), -1)
    ends = np.append(data.starts[1:], len(values) + len(data.starts))
    return np.insert(values, ends - np.arange(1, len(ends) + 1), -1)


def by_record(data: Sequences, columns: Columns, rows: Array) -> Sequences:
    """Give every position of a record the columns of that record's row."""
    if not columns:
        return data
    lengths = np.diff(data.starts, append=len(data.codes))
    positions = np.repeat(rows.astype(np.int32), lengths)
    positions[data.starts + lengths - 1] = -1
    return replace(data, columns=replace(columns, rows=positions))


def group_codes(table: TextTable, group: str | None) -> tuple[Array, list[str]]:
    """Each row's group, and the groups' names in natural order. Missing is a group of its own."""
    if group is None:
        return np.zeros(len(table.cells), np.int64), []
    codes, labels = table.factor(group)
    if len(labels) > MAX_GROUPS:
        raise LimitError(
            f"The column '{group}' has {len(labels):,} different values, and the limit is "
            f"{MAX_GROUPS} groups. Choose a column with a few classes."
        )
    names = natural(labels) + (["(missing)"] if (codes < 0).any() else [])
    return np.array([*map(names.index, labels), len(labels)])[codes], names


def with_groups(data: Sequences, levels: Array, names: list[str]) -> Sequences:
    members = {name: np.flatnonzero(levels == i) for i, name in enumerate(names)}
    return replace(data, groups={name: data.take(x) for name, x in members.items() if len(x)})


def empty_lines(skips: Array) -> str:
    return f"An empty line breaks a sequence, in {several(int(skips.sum()), 'place')}."


def unused(table: TextTable, used: list[str | None]) -> list[str]:
    others = table.others(used)
    return [*table.missing_codes(others), f"Other columns: {listed(others)}."] if others else []
