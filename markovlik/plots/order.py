"""Figures about the order of a chain."""

import numpy as np
import pandas as pd

from markovlik.order import OrderByLength, OrderComparison, OrderSelection
from markovlik.plots.chain import named_rows
from markovlik.plots.dispatch import figure_of
from markovlik.plots.intervals import first_rows
from markovlik.plots.style import ACCENT, GREY, PALETTE, Figure, Spec, faint, figure, panels
from markovlik.simulation.recovery import OrderRecovery
from markovlik.transitions.contexts.rows import ContextTable

_LIMIT = PALETTE[2]
_SMALLEST_P = 1e-10
_OUTCOMES = {
    "right": ("right", ACCENT),
    "too_low": ("too low", PALETTE[3]),
    "too_high": ("too high", _LIMIT),
    "no_answer": ("no answer", GREY),
}
_SURROGATES = {
    "p_within_context": ("within-context permutation", PALETTE[1], "x-thin-open"),
    "p_randomisation": ("randomisation", PALETTE[3], "cross-thin-open"),
}


@figure_of.register
def evidence(result: OrderSelection, *, bias_limit: bool = True) -> Figure:
    """The CMI against its limits, and the p-values against theirs, by order.

    Without `bias_limit`, the only limit drawn is that of the default test.

    >>> from markovlik.order import select_order
    >>> evidence(select_order("AABAB" * 40, 3))["data"][0]["name"]
    'significance limit'
    """
    table = result.table
    orders, significant = table.index.to_numpy(), table["significant"].to_numpy()
    right = {"xaxis": "x2", "yaxis": "y2"}

    def curve(name: str, column: str, colour: str, dash: str, **more: object) -> Spec:
        values = table[column].where(table[column] > 1e-12).to_numpy()
        return {
            "x": orders,
            "y": values,
            "name": name,
            "mode": "lines+markers",
            "line": {"color": colour, "dash": dash, "width": 2},
            "marker": {"size": 4},
            "hovertemplate": "order %{x}: %{y:.3g} nats",
        } | more

    def pvalues(name: str, column: str, marker: Spec, **more: object) -> Spec:
        p = table[column].to_numpy()
        return (
            {
                "x": orders,
                "y": np.maximum(p, _SMALLEST_P),
                "text": [f"= {x:.3g}" if x > _SMALLEST_P else f"< {_SMALLEST_P:g}" for x in p],
                "name": name,
                "mode": "markers",
                "marker": marker,
                "cliponaxis": False,
                "hovertemplate": "order %{x}: p %{text}",
            }
            | right
            | more
        )

    dots = {"size": 11, "color": ACCENT, "line": {"width": 2, "color": ACCENT}}
    dots["symbol"] = np.where(significant, "circle", "circle-open").tolist()
    ends, cut = [0.5, result.max_order + 0.5], result.level / result.max_order
    limit = {"mode": "lines", "line": {"color": _LIMIT, "dash": "dash", "width": 2}} | right
    traces = [
        curve("significance limit", "cmi_limit", _LIMIT, "dash"),
        *([curve("bias limit", "bias_limit", GREY, "dot")] if bias_limit else []),
        curve("data (filled: significant)", "cmi", ACCENT, "solid", marker=dots, legendrank=1),
        {"x": ends, "y": [cut, cut], "showlegend": False, "hoverinfo": "skip"} | limit,
        pvalues("moment test", "p_moment", dots, showlegend=False),
        *(
            pvalues(
                name, column, {"color": colour, "symbol": mark, "size": 9, "line": {"width": 2}}
            )
            for column, (name, colour, mark) in _SURROGATES.items()
            if column in table
        ),
    ]
    information: Spec = {"title": {"text": "CMI, nats"}, "type": "log", "tickformat": ".2~g"}
    drawn = table[["cmi", "cmi_limit"]].to_numpy()
    drawn = drawn[drawn > 1e-12]
    if drawn.size and 5 < drawn.max() / drawn.min() < 1000:
        information["dtick"] = "D2"  # 1, 2 and 5, since labels at every digit would overlap
    across = {"title": {"text": "order m"}, "range": ends, "dtick": 1 + len(orders) // 16}
    ticks = {"tickvals": [1, 1e-2, 1e-4, 1e-6, 1e-8, _SMALLEST_P]}
    labels = ["1", "0.01", *(f"10<sup>−{power}</sup>" for power in (4, 6, 8)), "≤10<sup>−10</sup>"]
    return figure(
        traces,
        **panels(["Information that lag m adds", "Evidence for it"]),
        xaxis=across,
        xaxis2=across,
        yaxis=information,
        yaxis2={"title": {"text": "p-value"}, "type": "log", "range": [0.5, -10.6]}
        | {**ticks, "ticktext": labels},
        legend={"y": 1.1},
        margin={"t": 60},
    )


def _orders(table: pd.DataFrame) -> Spec:
    top = int(table["highest_tried"].max())
    return {"title": {"text": "order"}, "range": [-0.4, top + 0.4], "dtick": 1 + top // 13}


@figure_of.register
def by_length(result: OrderByLength) -> Figure:
    """The order found against the length of the prefix."""
    table, lengths = result.table, result.table.index.to_numpy()
    hover = {"x": lengths, "hovertemplate": "%{x:,} symbols: %{y}"}
    found = {"mode": "lines+markers", "marker": {"size": 10}, "line": {"color": ACCENT}}
    ceiling = {"mode": "lines", "line": {"color": GREY, "dash": "dot"}}
    return figure(
        [
            {"y": table["order"].to_numpy(), "name": "order found"} | hover | found,
            {"y": table["highest_tried"].to_numpy(), "name": "highest tried"} | hover | ceiling,
        ],
        xaxis={"title": {"text": "symbols used, from the start"}, "type": "log"}
        | {"tickvals": lengths[::-1][:: 1 + len(lengths) // 6], "tickformat": ",d"},
        yaxis=_orders(table),
    )


@figure_of.register
def side_by_side(result: OrderComparison) -> Figure:
    """Each part's order, on a bar as long as the highest order that was tried for it."""
    table = result.table
    rows = {"y": np.arange(len(table)), "hovertemplate": "%{x}"}
    tried = {"type": "bar", "orientation": "h", "width": 0.3, "marker": {"color": faint(GREY, 0.3)}}
    found = {"mode": "markers", "marker": {"size": 14, "color": ACCENT}}
    return figure(
        [
            {"x": table["highest_tried"].to_numpy(), "name": "orders tried"} | rows | tried,
            {"x": table["order"].to_numpy(), "name": "order found"} | rows | found,
        ],
        xaxis=_orders(table),
        yaxis=named_rows(list(table.index)),
        height=150 + 26 * len(table),
    )


@figure_of.register
def recovery(result: OrderRecovery) -> Figure:
    """How often each method's order is right, too low and too high."""
    table = result.table
    return figure(
        [
            {
                "type": "bar",
                "orientation": "h",
                "x": table[outcome].to_numpy(),
                "y": np.arange(len(table)),
                "name": name,
                "marker": {"color": colour},
                "text": [f"{x:.0%}" if x >= 0.08 else "" for x in table[outcome]],
                "textposition": "inside",
                "textfont": {"color": "white" if outcome == "right" else "#14131c"},
                "hovertemplate": "%{x:.0%}",
            }
            for outcome, (name, colour) in _OUTCOMES.items()
            if outcome in table
        ],
        barmode="stack",
        legend={"traceorder": "normal"},
        xaxis={"title": {"text": "share of simulated sequences"}, "tickformat": ".0%"},
        yaxis=named_rows(list(table.index), 48),
        height=100 + 28 * len(table),
    )


@figure_of.register
def context_chances(result: ContextTable) -> Figure:
    """The chances of the next symbol after the commonest contexts, with their intervals."""
    table = result.table.rename(columns={"probability": "estimate"})
    moves = (table["context"].astype(str) + "→" + table["next"].astype(str)).tolist()
    level = f"{100 * result.confidence_level:g}%"
    return first_rows(table, moves, f"probability, with its {level} interval")
