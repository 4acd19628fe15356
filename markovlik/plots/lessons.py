"""Figures that only the lessons show: estimates side by side, windows, and penalties."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markovlik.chains.result import Fit
from markovlik.common import Array
from markovlik.composite.pieces import METHODS
from markovlik.plots import style
from markovlik.plots.style import COLOURS, Figure, axis, on, text

WINDOWS = {"ML": ([-1], [0]), "PL": ([-1, 1], [0]), "QL": ([], [-1, 0])}
"""The places, counted from a window's own, that a method takes as given and that it predicts."""


def estimates(fits: Sequence[Fit], ranges: Sequence[tuple[float, float]], height: int) -> Figure:
    """A panel for each parameter, with each fit's estimate and two standard errors either side."""
    model = fits[0].model
    layout, traces = style.panels([f"Estimate of {text(s)} ± 2 SE" for s in model.symbols]), []
    for i, name in enumerate(model.parameters):
        for fit in fits:
            colour, value = COLOURS[fit.method], fit.estimate[name]
            traces.append(
                {"x": [value], "y": [fit.method], "name": fit.method, "mode": "markers+text"}
                | {"text": [f"{value:.3f}"], "textposition": "top center", "hoverinfo": "skip"}
                | {"marker": {"color": colour, "size": 12, "symbol": style.MARKERS[fit.method]}}
                | {"error_x": style.two_errors([value], [fit.se[name]], colour, cap=5)}
                | on(i)
            )
        layout[axis("xaxis", i)] = {"title": {"text": text(model.symbols[i])}, "range": ranges[i]}
        layout[axis("yaxis", i)] = {"range": [len(fits) - 0.5, -0.6], "showgrid": False}
    return style.figure(traces, **layout, showlegend=False, height=height)


def windows(table: pd.DataFrame, place: int, height: int) -> Figure:
    """The sequence once for each method, with its window at `place` marked.

    `table` is from `mk.teaching.windows`.
    """
    symbols, traces = table["symbol"].map(text), []
    for method, (given, predicted) in WINDOWS.items():
        colour = COLOURS[method]
        for offsets, fill in ((given, 0), (predicted, 0.45)):
            box = {"symbol": "square", "size": 25, "color": style.faint(colour, fill)}
            box["line"] = {"color": colour, "width": 2}
            spots = {"x": [place + offset for offset in offsets], "y": [method] * len(offsets)}
            traces.append(spots | {"mode": "markers", "marker": box, "hoverinfo": "skip"})
        row = {"x": table.index.to_numpy(), "y": [method] * len(table), "text": symbols.tolist()}
        traces.append(row | {"mode": "text", "textfont": {"size": 18}, "hoverinfo": "skip"})
    before, here, after = symbols.loc[place - 1 : place + 1]
    events = {
        "ML": f"{here} after {before}",
        "PL": f"{here} between {before} and {after}",
        "QL": f"the pair {before}{here}",
    }
    past = place > len(table) / 2
    notes = [
        {"x": place + (0.4 if past else -1.4), "y": i, "yshift": 26}
        | {"text": f"{event}: <b>{table.at[place, method]:.3f}</b>"}
        | {"xanchor": "right" if past else "left"}
        for i, (method, event) in enumerate(events.items())
    ]
    bare = {"showgrid": False, "fixedrange": True}
    return style.figure(
        traces,
        xaxis=bare | {"title": {"text": "place"}, "range": [0.4, len(table) + 0.6], "dtick": 1},
        yaxis=bare | {"range": [2.4, -0.7], "showline": False, "ticks": ""},
        annotations=notes,
        showlegend=False,
        height=height,
        margin={"t": 4, "l": 36, "r": 4},
    )


def penalties(name: str, values: Array, table: pd.DataFrame, height: int) -> Figure:
    """For PL and QL: the log-likelihood, the penalty and their sum against one parameter.

    `table` is from `mk.teaching.penalties`, with a row for each of `values`.
    """
    layout, traces = style.panels(["PL / 2 = ML + penalty", "QL = ML + penalty"]), []
    for i, method in enumerate(METHODS[1:]):
        curves = {
            "ML": (table["ML"], style.line("ML")),
            method: (table[method], style.line(method)),
            "penalty": (table[f"{method} penalty"], style.DOTTED | {"width": 2.5}),
        }
        traces += [
            {"x": values, "y": y.to_numpy(), "name": part, "legendgroup": part, "line": line}
            | {"mode": "lines", "showlegend": i == 0 or part == method}
            | {"hovertemplate": "%{x:.3g}: %{y:.4g}"}
            | on(i)
            for part, (y, line) in curves.items()
        ]
        reach = float(np.abs(table.to_numpy()).max())
        layout[axis("xaxis", i)] = {"title": {"text": text(name)}}
        layout[axis("yaxis", i)] = {"range": [-1.05 * reach, 0.7 * reach]}
    layout["yaxis"]["title"] = {"text": "change from ML's peak"}
    return style.figure(traces, **layout, **style.ABOVE, height=height)
