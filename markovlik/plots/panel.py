"""Figures for panel fits, each drawn from one of the fit's tables."""

from itertools import cycle
from textwrap import wrap

import numpy as np
import pandas as pd

from markovlik.panel.example import Schedules
from markovlik.panel.result import PanelFit
from markovlik.panel.tables import At
from markovlik.plots.chain import diagram
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import (
    ACCENT,
    PALETTE,
    Figure,
    Spec,
    axis,
    band,
    error_bars,
    figure,
    on,
    panels,
    rule,
    text,
)

MOST_PANELS = 9
"""Starting states in the plot of end states."""
SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "pentagon", "star"]


def overview(fit: PanelFit, at: At = None, time: float | None = None) -> dict[str, Figure]:
    """The figures of a report, by caption."""
    return {
        "Rates": rates(fit, at, time),
        "Prevalence": prevalence(fit.prevalence().table),
        "End states": end_states(fit.end_states().table, fit.model.states),
    }


@figure_of.register
def rates(fit: PanelFit, at: At = None, time: float | None = None) -> Figure:
    """The states, and the rates of the moves between them."""
    return diagram(fit.generator_at(at, time=time), fit.model.states, rates=True)


def hazard_ratios(table: pd.DataFrame) -> Figure:
    """Each ratio with its interval on a log scale; those without an interval are not drawn."""
    shown = table[np.isfinite(table["high"]) & (table["low"] > 0)]
    labels = [text(f"{effect} · {move}") for effect, move in shown.index]
    ratio = shown["ratio"].to_numpy()
    bars = error_bars(ratio, shown["low"].to_numpy(), shown["high"].to_numpy(), ACCENT)
    points = {"x": ratio, "y": labels, "mode": "markers", "marker": {"color": ACCENT, "size": 9}}
    return figure(
        [points | {"error_x": bars} | {"hovertemplate": "%{y}: %{x:.4g}<extra></extra>"}],
        xaxis={"type": "log", "title": {"text": "hazard ratio"}, "minorloglabels": "complete"},
        yaxis={"type": "category", "autorange": "reversed", "ticks": ""},
        shapes=[rule("x", 1)],
        height=110 + 26 * len(labels),
        margin={"t": 8, "r": 16, "b": 48},
    )


def probabilities(
    curves: pd.DataFrame, states: list[str], start: str, t: float, title: str = "time t"
) -> Figure:
    """P(t) from one state to each other, with 95% bands and a line at the chosen time."""
    traces = []
    colours = dict(zip(states, cycle(PALETTE)))
    for state, part in curves.xs(start, level="from").groupby("to", sort=False):
        times, colour = part.index.get_level_values("t").to_numpy(), colours[state]
        curve = {"x": times, "y": part["probability"].to_numpy(), "name": text(state)}
        traces += [
            band(times, part["low"], part["high"], colour) | {"legendgroup": text(state)},
            curve | {"mode": "lines", "line": {"color": colour}, "legendgroup": text(state)},
        ]
    return figure(
        traces,
        xaxis={"title": {"text": text(title)}},
        yaxis={"title": {"text": "probability"}, "range": [0, 1.02]},
        shapes=[rule("x", t)],
        height=330,
    )


def prevalence(table: pd.DataFrame) -> Figure:
    """Expected shares as lines, and observed shares as points."""
    traces: list[Spec] = []
    groups = table.groupby("state", sort=False)
    for (state, part), colour, symbol in zip(groups, cycle(PALETTE), cycle(SYMBOLS)):
        traces += _pair(part.index.get_level_values("time"), part, state, colour, symbol, True)
    return figure(
        traces,
        xaxis={"title": {"text": "time since the first visit"}},
        yaxis={"title": {"text": "share of subjects"}, "range": [-0.03, 1.03]},
        height=340,
    )


def end_states(table: pd.DataFrame, states: list[str]) -> Figure:
    """For each starting state, the shares of end states by gap. Sparse cells are hollow."""
    starts = list(table.index.unique("from"))[:MOST_PANELS]
    looks = dict(zip(states, zip(cycle(PALETTE), cycle(SYMBOLS)), strict=False))
    traces, layout, named = [], {}, set()
    for i, start in enumerate(starts):
        counts = table.xs(start)
        shares = counts[["observed", "expected"]]
        shares = shares / shares.groupby("gap", sort=False).transform("sum")
        for state, part in shares.assign(sparse=counts["sparse"]).groupby("to", sort=False):
            colour, symbol = looks[state]
            gaps = ["<br>".join(wrap(gap, 12)) for gap in part.index.get_level_values("gap")]
            symbols = [f"{symbol}-open" if sparse else symbol for sparse in part["sparse"]]
            pair = _pair(gaps, part, state, colour, symbols, state not in named)
            traces += [trace | on(i) for trace in pair]
            named.add(state)
        layout[axis("xaxis", i)] = {"type": "category", "title": {"text": "gap"}, "tickangle": 0}
        layout[axis("yaxis", i)] = {
            "range": [-0.05, 1.05],
            "title": {"text": "" if i % 3 else "share"},
        }
    if starts:
        layout |= panels([f"from {text(start)}" for start in starts], min(len(starts), 3))
    height = 60 + 280 * max(1, -(-len(starts) // 3))
    return figure(
        traces, **layout, height=height, legend={"y": 1 + 26 / (height - 130)}, margin={"t": 60}
    )


def schedules(lesson: Schedules, longest: float) -> Figure:
    """Each schedule's raw share as a point, on the curves that the two fits give."""
    curves = lesson.curves(longest)
    traces: list[Spec] = []
    for name, colour, dash, symbol in zip(
        curves, PALETTE[::2], ("solid", "dash"), SYMBOLS, strict=False
    ):
        row = lesson.table.loc[name]
        curve: Spec = {"x": curves.index.to_numpy(), "y": curves[name].to_numpy(), "mode": "lines"}
        point: Spec = {"x": [row["gap"]], "y": [row["share who fell ill"]], "mode": "markers+text"}
        point |= {"text": [name], "textposition": "top left", "name": f"raw share, {name}"}
        traces += [
            curve | {"name": f"P(Δ) fitted to {name}", "line": {"color": colour, "dash": dash}},
            point | {"marker": {"color": colour, "symbol": symbol, "size": 13}},
        ]
    return figure(
        traces,
        xaxis={"title": {"text": "gap Δ between visits"}},
        yaxis={"title": {"text": "share of the well found ill"}, "range": [0, 0.45]},
        height=320,
    )


def _pair(
    x: object, part: pd.DataFrame, state: object, colour: str, symbol: object, legend: bool
) -> list[Spec]:
    """A line through the expected values and a point at each observed one."""
    both = {"x": np.asarray(x), "name": text(state), "legendgroup": text(state)}
    line = {"y": part["expected"].to_numpy(), "line": {"color": colour}, "showlegend": False}
    dots = {"y": part["observed"].to_numpy(), "mode": "markers", "showlegend": legend}
    return [
        both
        | line
        | {"mode": "lines" if len(part) > 1 else "markers"}
        | {"marker": {"symbol": "line-ew-open", "size": 24, "color": colour}}
        | {"hovertemplate": "expected %{y:.3f}"},
        both
        | dots
        | {"marker": {"color": colour, "symbol": symbol, "size": 9}}
        | {"hovertemplate": "observed %{y:.3f}"},
    ]
