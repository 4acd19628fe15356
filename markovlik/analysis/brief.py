"""Tables of estimates that fit on one screen, and that cost no more than what they show."""

import numpy as np
import pandas as pd

from markovlik.chains.result import Fit
from markovlik.common import Array
from markovlik.engine.fit import IntervalTable
from markovlik.models.names import move_place
from markovlik.summary import BLANK, number
from markovlik.text import listed

FEW_PARAMETERS = 12
"""Up to here the short answer has every method: the general model on four states."""
MOST_ROWS = 15


def side_by_side(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A column of "estimate (low to high)" for each method's table of intervals."""

    def cell(estimate: float, low: float, high: float) -> str:
        ends = f"{number(low)} to {number(high)}" if low <= high else "no interval"
        return BLANK if np.isnan(estimate) else f"{number(estimate)} ({ends})"

    columns = {
        method: [cell(*row) for row in table[["estimate", "low", "high"]].to_numpy()]
        for method, table in tables.items()
    }
    return pd.DataFrame(columns, next(iter(tables.values())).index)


def largest(fit: Fit, kind: str | None, level: float) -> tuple[str, pd.DataFrame, list[str]]:
    """The text, table and notes for a model of many parameters: some of them, by this fit alone."""
    if not fit.model.free_rows:
        table, description, notes = fit.interval_table(kind=kind, confidence_level=level)
        shown = side_by_side({fit.method: table[:MOST_ROWS]})
        text = f"{len(shown)} of its {len(table):,} parameters, with {description}."
        return text, shown, [*fit.notes, *notes]
    pairs, (a, b) = fit.data.counts(2), _moves(fit)
    top = np.sort(np.argsort(-pairs[a, b], kind="stable")[:MOST_ROWS])
    table, description, notes = _moves_table(fit, a[top], b[top], kind, level)
    shown = side_by_side({fit.method: table}).assign(seen=pairs[a[top], b[top]])
    which = f"The {len(top)} commonest of the {len(a):,}" if len(top) < len(a) else "All the"
    if never := [x for x, n in zip(fit.data.states, pairs.sum(axis=1), strict=True) if not n]:
        notes = [*notes, f"Never left, and so without a row: {listed(never)}."]
    return f"{which} moves that were seen, with {description}.", shown, notes


def moves_seen(fit: Fit, kind: str | None, level: float) -> IntervalTable:
    """The general model's `interval_table`, without the moves that were never made."""
    return _moves_table(fit, *_moves(fit), kind, level)


def _moves(fit: Fit) -> tuple[Array, Array]:
    a, b = np.nonzero(fit.data.counts(2))
    return a[a != b], b[a != b]


def _moves_table(fit: Fit, a: Array, b: Array, kind: str | None, level: float) -> IntervalTable:
    states = fit.data.states
    if kind is not None:
        whole = fit.interval_table(kind=kind, confidence_level=level)
        return whole._replace(table=whole.table.iloc[move_place(a, b, len(states))])
    names = [f"{states[i]}→{states[j]}" for i, j in zip(a.tolist(), b.tolist(), strict=True)]
    se, robust = (fit.solution.matrix_errors(robust=x)[a, b] for x in (False, True))
    low, high = fit.entry_limits(a, b, level).T
    columns = {"estimate": fit.solution.P[a, b], "SE": se, "robust SE": robust}
    table = pd.DataFrame(columns | {"low": low, "high": high}, pd.Index(names, name="parameter"))
    return IntervalTable(table, fit.describe(fit.default_kind(True), level), [])
