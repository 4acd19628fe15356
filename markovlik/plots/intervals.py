"""Estimates with their intervals, a row for each: the figure of any fit, and of such tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markovlik.engine.fit import BaseFit
from markovlik.models.base import symbol
from markovlik.plots import chain, style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, COLOURS, GREY, MARKERS, Figure, Spec, figure, text

MOST_SHOWN = 20


@figure_of.register
def estimates(fit: BaseFit) -> Figure:
    """The parameters with their default 95% intervals.

    >>> import markovlik as mk
    >>> estimates(mk.fit("AABBBABAA"))["layout"]["yaxis"]["ticktext"]
    ['A→B', 'B→A']
    """
    whole = fit.intervals()
    table, colour = sharpest(whole), COLOURS.get(fit.method, ACCENT)
    title = f"estimate, with its 95% interval{which(len(table), len(whole))}"
    return rows([marks(fit.method, table, colour)], [symbol(x) for x in table.index], title)


def sharpest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows with an estimate; of many, the ones estimated most sharply."""
    table = table.dropna(subset="estimate")
    if len(table) <= MOST_SHOWN:
        return table
    sharpness = table["estimate"].abs() / (table["high"] - table["low"])
    return table[table.index.isin(sharpness.nlargest(MOST_SHOWN).index)]


def which(shown: int, total: int) -> str:
    """What an axis's title adds where `sharpest` has left rows out."""
    return f" (the {shown} best determined of {total:,})" if total > MOST_SHOWN else ""


def first_rows(table: pd.DataFrame, names: Sequence[str], title: str) -> Figure:
    """One series: the first rows of a table with the columns estimate, low and high."""
    part = f" (the first {MOST_SHOWN} of {len(table):,})" if len(table) > MOST_SHOWN else ""
    names = list(names[:MOST_SHOWN])
    shown = table.iloc[:MOST_SHOWN].set_axis(names)
    return style.amend(rows([marks("", shown, ACCENT)], names, title + part), showlegend=False)


def rows(series: list[Spec], names: list[str], title: str) -> Figure:
    """A row for each name, on one axis, with the `marks` of the series one under another in it."""
    places, gap = np.arange(len(names)), 0.7 / len(series)
    traces = [x | {"y": places + gap * (i - (len(series) - 1) / 2)} for i, x in enumerate(series)]
    stripe = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    look = {"fillcolor": style.faint(GREY, 0.08), "line": {"width": 0}}
    return figure(
        traces,
        xaxis={"title": {"text": title}},
        yaxis=chain.named_rows(names),
        shapes=[stripe | look | {"y0": i - 0.5, "y1": i + 0.5} for i in range(0, len(names), 2)],
        showlegend=True,
        height=100 + max(34, 9 * len(series)) * len(names),
    )


def marks(name: str, table: pd.DataFrame, colour: str, size: int = 7, shape: str = "") -> Spec:
    """A series with the columns estimate, low and high, as points and bars along x."""
    estimate, low, high = (table[column].to_numpy() for column in ("estimate", "low", "high"))
    own = f", {name}" if name else ""
    tips = [
        text(f"{row}{own}: {x:.4g}") + (f" ({a:.4g} to {b:.4g})" if a <= b else "")
        for row, x, a, b in zip(table.index, estimate, low, high, strict=True)
    ]
    return {
        "x": estimate,
        "error_x": style.error_bars(estimate, low, high, colour, cap=size / 2),
        "name": chain.short(name),
        "mode": "markers",
        "marker": {"color": colour, "symbol": shape or MARKERS.get(name, "circle"), "size": size},
        "hovertext": tips,
        "hoverinfo": "text",
    }
