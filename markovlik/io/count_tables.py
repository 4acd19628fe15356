"""Arrays and DataFrames of counts as `Data`, and how to tell them from probabilities."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import CountTable, Data
from markovlik.data.labels import check_states, declared, natural
from markovlik.data.store import Tallies
from markovlik.errors import DataError
from markovlik.text import listed


def counts(pairs: Any, triples: Any = None, states: Iterable[object] | None = None) -> Data:
    """Published counts as data.

    Parameters
    ----------
    pairs : (k, k) array or DataFrame
        Counts of steps from the row's state to the column's. A DataFrame is aligned by label.
    triples : (k, k, k) array, optional
        Counts of runs of three, which PL needs, with the states in the order of the rows.
    states : list, optional
        The labels in order; by default a DataFrame's own, or else 0 to k - 1.

    Examples
    --------
    >>> counts([[1104, 7534], [7534, 3827]], states=["vowel", "consonant"]).n_pairs
    19999
    """
    order = None if states is None else declared(states)
    names = order
    if isinstance(pairs, pd.DataFrame) and not all(
        isinstance(axis, pd.RangeIndex) and axis.start == 0 for axis in pairs.axes
    ):
        rows, columns = declared(pairs.index), declared(pairs.columns)
        if not set(rows) & set(columns) and isinstance(pairs.index, pd.RangeIndex):
            rows = columns[: len(rows)] if len(rows) == len(columns) else rows
        if not set(rows) & set(columns):
            raise DataError(
                f"The rows are labelled {listed(rows)} and the columns {listed(columns)}. "
                "Both must name the same states."
            )
        names = list(dict.fromkeys(rows + columns))
        pairs = pairs.set_axis(rows).set_axis(columns, axis=1)
        pairs = pairs.reindex(index=names, columns=names, fill_value=0)
        order = order or (None if rows == columns else natural(names))
    tables = {2: _checked(pairs, "pairs", 2, names)}
    k = len(tables[2])
    names = names or [str(i) for i in range(k)]
    # The table does not say how many runs there were; for a single run this is out by 1 at most.
    tables[1] = np.maximum(tables[2].sum(axis=0), tables[2].sum(axis=1))
    notes = []
    if triples is not None:
        tables[3] = _checked(triples, "triples", 3, names)
        if (np.maximum(tables[3].sum(axis=0), tables[3].sum(axis=2)) > tables[2]).any():
            notes.append(
                "Some pairs occur more often in the triples than in the table of pairs, so the "
                "two cannot come from the same sequences. Check the order of the triples' axes."
            )
    data = CountTable(names, Tallies(k, tables=tables), layout="counts", notes=notes)
    data = data.with_states(order) if order else data
    return replace(data, ordered=states is not None or data.states != natural(data.states))


def row_total(table: Array) -> int | None:
    """1, 100 or 1,000 if each row that is not all zero adds up to that, but for rounding.

    Each entry may be off by half a unit of the last decimal place that the table uses, and a
    row by 3% at most.

    >>> [row_total(np.array(x)) for x in ([[0.33, 0.66], [0, 1]], [[0.31, 0.66], [0, 1]])]
    [1, None]
    """
    places = next((n for n in range(8) if np.allclose(table, table.round(n), 0, 1e-11)), 8)
    sums, slack = table.sum(axis=-1), table.shape[-1] * 0.5 * 10.0**-places
    if not (sums.any() and (table >= 0).all()):
        return None
    for total in (1, 100, 1000):
        allowed = min(max(slack, total / 1e3), 0.03 * total) + 1e-9
        if (np.abs(sums[sums > 0] - total) <= allowed).all():
            return total
    return None


def _checked(given: Any, what: str, width: int, states: list[str] | None) -> Array:
    try:
        table = np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"The {what} must be numbers, in rows of equal length.") from error
    k = len(states) if states else len(np.atleast_1d(table))
    check_states(k, "The table")
    if table.shape != (k,) * width:
        raise DataError(
            f"For {k} states the {what} must have shape {(k,) * width}, not {table.shape}."
        )
    fine = (table >= 0) & (table < 2**53 / max(table.size, 1))
    if fine.all() and (np.abs(table - table.round()) > 1e-9).any() and (total := row_total(table)):
        raise DataError(
            f"Each row of the {what} adds up to {total}, so these are probabilities, not counts. "
            "They do not say how much was observed: give the counts behind them, or explore the "
            "chain with mk.fitted_chain."
        )
    fine[fine] = np.abs(table[fine] - table[fine].round()) <= 1e-9
    if not fine.all():
        cell = np.argwhere(~fine)[0]
        path = " → ".join(states[i] if states else str(i) for i in cell)
        value = "blank" if np.isnan(table[*cell]) else f"{table[*cell]:g}"
        raise DataError(
            f"The count of {path} is {value}. Counts are whole numbers, 0 or more, "
            "with no point between the thousands."
        )
    if not table.any():
        raise DataError(f"The table of {what} is empty or all zero, so there is nothing to fit.")
    return table.round().astype(np.int64)
