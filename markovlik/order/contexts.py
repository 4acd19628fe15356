"""The fitted chain of any order: p̂(a | v) = n(va)/n(v) for each context v that occurs.

If the chain has at most this order, the symbols that follow a context are multinomial, and each
probability gets a binomial interval.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.common import Array, whole
from markovlik.data.counting import rank
from markovlik.data.words import windows, words_of
from markovlik.engine.wilson import wilson
from markovlik.errors import DataError, LimitError
from markovlik.io import as_data
from markovlik.limits import MAX_CONTEXT_ROWS, MAX_ORDER
from markovlik.summary import Result, Section

_ROWS_WITH_ZEROS = 300_000


@dataclass(frozen=True, eq=False, repr=False)
class ContextTable(Result):
    """`table` has a row for each context and next symbol, commonest context first."""

    order: int
    table: pd.DataFrame
    confidence_level: float
    notes: list[str]

    def search(self, text: str) -> pd.DataFrame:
        """The rows whose context contains `text`, taken literally and in either case."""
        return self.table[self.table["context"].str.contains(text, case=False, regex=False)]

    def sections(self) -> list[Section]:
        text = (
            f"Contexts read oldest symbol first. The {100 * self.confidence_level:g}% intervals "
            f"hold one at a time, if the order is at most {self.order}."
        )
        return [Section(f"Fitted chain of order {self.order}", text, self.table, self.notes)]


def context_table(data: object, order: int, *, confidence_level: float = 0.95) -> ContextTable:
    """Next-symbol probabilities, with intervals, after each context of `order` symbols.

    Examples
    --------
    >>> context_table("AABAABAAB", 2).search("aa")[["context", "next", "count", "probability"]]
      context next  count  probability
    0      AA    A      0          0.0
    1      AA    B      3          1.0
    """
    data, order = as_data(data), whole("order", order, 0)
    if order > MAX_ORDER:
        raise LimitError(f"order can be at most {MAX_ORDER}, not {order:,}.")
    if not windows(data, order + 1):
        raise DataError(f"The data hold no {order + 1} symbols in a row. Choose a lower order.")
    words, k = words_of(data, order + 1).complete(), len(data.states)
    if len(words.keys) > MAX_CONTEXT_ROWS:
        raise LimitError(
            f"The chain of order {order} has {len(words.keys):,} rows, and a table can hold "
            f"{MAX_CONTEXT_ROWS:,}. Choose a lower order."
        )
    contexts, row = rank(words.keys // words.base)
    symbol, count = (words.keys % words.base).astype(np.intp), words.counts
    totals = np.bincount(row, count).astype(np.int64)
    notes = ["A context that never occurs has no estimate and no row."]
    if len(contexts) * k <= _ROWS_WITH_ZEROS:
        count = np.bincount(row * k + symbol, count, len(contexts) * k).astype(np.int64)
        row, symbol = np.divmod(np.arange(len(count)), k)
    else:
        notes.append("To keep the table short, a next symbol with a count of 0 has no row.")
    commonest = np.argsort(-totals[row], kind="stable")
    row, symbol, count = row[commonest], symbol[commonest], count[commonest]
    low, high = wilson(count, totals[row], confidence_level)
    columns = {
        "context": _spell(contexts, data.states, order)[row],
        "next": np.array(data.states, object)[symbol],
        "count": count,
        "total": totals[row],
        "probability": count / totals[row],
        "low": low,
        "high": high,
    }
    return ContextTable(order, pd.DataFrame(columns), confidence_level, notes)


def _spell(contexts: Array, states: list[str], order: int) -> Array:
    if order == 0:
        return np.array(["(any)"], object)
    if all(len(state) == 1 for state in states):
        # A space at either end of a context would be invisible.
        states, between = [state.replace(" ", "␣") for state in states], ""
    else:
        between = " | " if any(" " in state for state in states) else " "
    labels, base = np.array(states, object), len(states) + 1
    digits = (labels[(contexts // base**j % base).astype(np.intp)] for j in reversed(range(order)))
    return np.array([between.join(word) for word in zip(*digits, strict=True)], object)
