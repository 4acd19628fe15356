"""A chain seen through noise: efficiency against the size of the window, and a strip of states."""

from collections.abc import Sequence

import numpy as np

from markovlik.common import Array
from markovlik.plots import style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import COLOURS, DASHES, MARKERS, Figure, Spec, text
from markovlik.theory.departures import position
from markovlik.theory.windows import WindowCurves

_LOOKS = {name: (COLOURS[name], DASHES[name], MARKERS[name]) for name in ("QL", "PL")} | {
    "pairs": (style.SERIES[1], "dot", "triangle-up"),
    "prediction": (style.ACCENT, "solid", "circle"),
}
_SHADES = [style.faint(style.GREY, 0.22), style.ACCENT]
_MISREAD = COLOURS["PL"]


@figure_of.register
def efficiency_by_window(
    curves: WindowCurves, parameter: str | None = None, *, height: int = 340, reach: int = 0
) -> Figure:
    """Each family's efficiency for one parameter. A ring marks the smallest window that will do.

    The axis goes on to a window of `reach`, if that is wider than the curves.
    """
    i = position(curves.model, parameter)
    traces: list[Spec] = [
        {"x": curves.sizes, "y": curves.efficiency[family][:, i], "mode": "lines+markers"}
        | {"name": family, "marker": {"symbol": marker, "size": 7}}
        | {"line": {"color": colour, "dash": dash, "width": 2.5}}
        | {"hovertemplate": "window of %{x}: %{y:.4g}", "cliponaxis": False}
        for family, (colour, dash, marker) in _LOOKS.items()
    ]
    found = curves.smallest(curves.model.parameters[i])
    ring = {"symbol": "circle-open", "size": 20, "color": style.GREY, "line": {"width": 2}}
    traces.append(
        {"x": [found.size] if found else [], "y": [found.efficiency] if found else []}
        | {"mode": "markers", "marker": ring, "showlegend": False, "hoverinfo": "skip"}
        | {"cliponaxis": False}
    )
    across = {"dtick": 1, "range": [curves.sizes[0] - 0.3, max(curves.sizes[-1], reach) + 0.3]}
    up = {"title": {"text": f"efficiency for {text(curves.model.symbols[i])}"}, "range": [0, 1.06]}
    return style.figure(
        traces,
        xaxis=across | {"title": {"text": "sites in a window"}, "showgrid": False},
        yaxis=up,
        shapes=[style.rule("y", curves.level)],
        height=height,
    )


def strip(true: Array, recorded: Array, states: Sequence[str]) -> Figure:
    """The true states above the recorded ones, both as 0 or 1, with each misreading marked."""
    steps, edges = np.arange(1, len(true) + 1), np.arange(len(true) + 1) + 0.5
    bands: list[Spec] = []
    for level, row in ((1, true), (0, recorded)):
        for state, colour in enumerate(_SHADES):
            # A line along the band's lower edge rises to its upper one wherever the state is.
            heights = level - 0.42 + 0.84 * np.append(row == state, False)
            outline = {"x": np.append(0.5, edges), "y": np.append(level - 0.42, heights)}
            look = {"line": {"shape": "hv", "width": 0}, "fill": "toself", "fillcolor": colour}
            name = {"name": f"state {text(states[state])}", "hoverinfo": "name", "hoveron": "fills"}
            bands.append(outline | look | name | {"mode": "lines"})
    wrong = steps[true != recorded]
    marks = {"x": wrong, "y": np.full(len(wrong), -0.72), "mode": "markers", "hoverinfo": "skip"}
    marks["marker"] = {"symbol": "triangle-up", "size": 6, "color": _MISREAD}
    rows = {"tickvals": [1, 0, -0.72], "ticktext": ["true", "recorded", "misread"], "ticks": ""}
    return style.figure(
        [*bands, marks],
        xaxis={"range": [0.5, len(true) + 0.5], "showgrid": False, "showline": False},
        yaxis=rows | {"range": [-1, 1.5], "showgrid": False, "showline": False},
        showlegend=False,
        height=104,
        margin={"t": 4, "b": 24},
    )
