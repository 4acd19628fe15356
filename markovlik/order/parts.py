"""The default order of parts of the data: growing prefixes, or records side by side.

More data reveal weaker dependence. An order that levels off as the prefix grows suggests a
finite memory. One that keeps growing does not prove a long memory: a hidden chain with a short
memory, a change of composition along the sequence and a high finite order all do the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Progress, reports_progress, silent, stage
from markovlik.data import Data, Sequences, sequences_of
from markovlik.errors import DataError, MarkovlikError
from markovlik.io import as_data
from markovlik.limits import MAX_COMPARED_PARTS
from markovlik.order.result import OrderSelection
from markovlik.order.selection import select_order
from markovlik.summary import Result, Section
from markovlik.text import listed
from markovlik.transitions.contexts.rows import in_sequence

_SHORTEST_PREFIX = 100


@dataclass(frozen=True, eq=False, repr=False)
class OrderByLength(Result):
    """`table` has the order and the highest order tried, by the length of the prefix."""

    table: pd.DataFrame

    @property
    def answer(self) -> str:
        orders, top = self.table["order"].to_numpy(), self.table["highest_tried"].iloc[-1]
        if len(orders) < 3:
            return "The data are too short to show how the order changes with length."
        if orders[-1] == top:
            return f"The order reaches {top}, the highest tried, so it may not have levelled off."
        if np.all(orders[-3:] == orders[-1]):
            return f"The order stays at {orders[-1]} from a quarter of the data to all of it."
        if orders[-1] > orders[-3]:
            return f"The order grows from {orders[-3]} on a quarter of the data to {orders[-1]}."
        return "The order wavers with length, so the evidence for its highest lags is marginal."

    def sections(self) -> list[Section]:
        note = (
            "Levelling off suggests a finite order. Growth does not prove long memory: a hidden "
            "Markov model, repeats, drifting composition or a high finite order can all make the "
            "order grow."
        )
        return [Section("Order against length", self.answer, _headed(self.table), [note])]


@reports_progress
def order_by_length(
    data: object, max_order: int | None = None, *, level: float = 0.05, progress: Progress = silent
) -> OrderByLength:
    """The default order of the whole, its first half, its first quarter and so on.

    Every prefix is tried up to the same order as the whole.

    Examples
    --------
    >>> order_by_length("AABB" * 100, max_order=4).table["order"].to_dict()
    {100: 2, 200: 2, 400: 2}
    """
    refusal = "A table of counts has no prefixes. Load the sequences themselves."
    data = sequences_of(in_sequence(data), refusal)
    whole = select_order(data, max_order, level=level, progress=stage(progress, 0, 0.5))
    found, length = [_summary(whole)], data.n_symbols // 2
    while length >= _SHORTEST_PREFIX:
        prefix = data.prefix(length)
        if not prefix.n_windows(2):
            break
        found.insert(0, _summary(select_order(prefix, whole.max_order, level=level)))
        progress(1 - 0.5 ** len(found))
        length //= 2
    progress(1.0)
    return OrderByLength(pd.DataFrame(found).set_index("symbols"))


@dataclass(frozen=True, eq=False, repr=False)
class OrderComparison(Result):
    """`table` has a row for each part, and `results` its full result by name."""

    table: pd.DataFrame
    results: dict[str, OrderSelection]
    notes: list[str]

    def gist(self) -> str:
        return ", ".join(f"{name}: order {order:g}" for name, order in self.table["order"].items())

    def sections(self) -> list[Section]:
        text = "A longer part can reveal a higher order, so compare parts of like length."
        return [Section("Orders side by side", text, _headed(self.table), self.notes)]


@reports_progress
def compare_orders(
    data: object,
    max_order: int | None = None,
    *,
    by: str = "records",
    level: float = 0.05,
    progress: Progress = silent,
) -> OrderComparison:
    """The default order of each part of the data.

    Parameters
    ----------
    data
        Data to split, or a mapping from names to parts.
    by : {"records", "groups", "regions"}
        Groups are files or the values of a group column. Regions are the genes and the
        intergenic stretches of a GenBank file.

    Examples
    --------
    >>> compare_orders({"a": "AB" * 99, "b": "AABB" * 50}).table["order"].tolist()
    [1, 2]
    """
    parts, notes = (dict(data), []) if isinstance(data, Mapping) else _split(in_sequence(data), by)
    results: dict[str, OrderSelection] = {}
    rows: list[dict[str, Any]] = []
    for done, (name, part) in enumerate(parts.items(), 1):
        part = as_data(part)
        if part.n_windows(2):
            found = select_order(part, max_order, level=level)
            if found.reach:
                results[name] = found
                rows.append({"part": name, **_summary(found)})
        progress(done / len(parts))
    if not rows:
        raise DataError(
            "Each part is too short, or changes state too seldom, to show an order by itself. "
            "Compare larger parts, such as files or the values of a group column."
        )
    if blind := [name for name in parts if name not in results]:
        notes.append(f"Left out as too short or too constant to show an order: {listed(blind)}.")
    if any(row["symbols"] < _SHORTEST_PREFIX for row in rows):
        notes.append(f"In under {_SHORTEST_PREFIX} symbols, only a strong memory would show.")
    return OrderComparison(pd.DataFrame(rows).set_index("part"), results, notes)


def _split(data: Data, by: str) -> tuple[dict[str, Data], list[str]]:
    if by not in ("records", "groups", "regions"):
        raise MarkovlikError(f"by must be 'records', 'groups' or 'regions', not {by!r}.")
    if by == "records" and isinstance(data, Sequences):
        names, lengths = data.names, np.diff(np.r_[data.starts, len(data.codes)])
    else:
        named = {"groups": data.groups, "regions": data.regions}.get(by)
        if not named:
            source = {"groups": "several files or a group column", "regions": "a GenBank file"}
            raise DataError(f"These data have no {by}. Load {source.get(by, 'the sequences')}.")
        names, lengths = list(named), np.array([part.n_pairs for part in named.values()])
    parts: dict[str, Data] = {}
    for i in np.sort(np.argsort(-lengths, kind="stable")[:MAX_COMPARED_PARTS]).tolist():
        name = f"{names[i]} ({i + 1})" if names[i] in parts else names[i]
        parts[name] = data.select([i]) if by == "records" else getattr(data, by)[name]
    note = f"These are the {MAX_COMPARED_PARTS} longest of {len(names):,} {by}."
    return parts, [note] if len(names) > MAX_COMPARED_PARTS else []


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns={"highest_tried": "highest tried"})


def _summary(result: OrderSelection) -> dict[str, int]:
    symbols = result.data.n_symbols
    return {"symbols": symbols, "order": result.order, "highest_tried": result.max_order}
