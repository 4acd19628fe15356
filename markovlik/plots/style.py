"""The one look of every figure.

Figures have a transparent background and leave the colour of text and grid to their template,
which the dashboard swaps for the visitor's theme. Every colour here reads on white and on
near-black; the methods' come from Okabe and Ito's palette for colour-blind readers.
"""

import base64
import html
import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from plotly.utils import PlotlyJSONEncoder

T = TypeVar("T")
Spec = dict[str, Any]
"""A trace or a piece of layout, as plotly.js takes it."""
Figure = dict[str, Any]
"""The `data` and `layout` of a Plotly figure, for `plotly.io.show` or `go.Figure`.

Building and unpacking a `go.Figure` would take a sixth of the time of a slider move.
"""


class ByMethod(dict[str, T]):
    """A look for ML, PL and QL. Any further method has one of `others`, which its name fixes."""

    def __init__(self, standard: dict[str, T], others: Sequence[T]) -> None:
        super().__init__(standard)
        self.others = others

    def __missing__(self, method: str) -> T:
        return self.others[zlib.crc32(method.encode()) % len(self.others)]


COLOURS = ByMethod(
    {"ML": "#1f83c6", "PL": "#d55e00", "QL": "#009e73"},
    ["#a5673f", "#cc79a7", "#c99700", "#8571dc", "#e0607e"],
)
DASHES = ByMethod(
    {"ML": "solid", "PL": "dash", "QL": "dashdot"}, ["longdashdot", "longdash", "dot"]
)
MARKERS = ByMethod(
    {"ML": "circle", "PL": "square", "QL": "diamond"}, ["x", "star", "triangle-up", "triangle-down"]
)
ACCENT = "#8571dc"
GREY = "#85849a"
PAPER = "white"
"""As an annotation's `bgcolor`, the dashboard turns this into the page's colour."""
INK = "black"
"""As a trace's `textfont.color`, the dashboard turns this into the colour of its text."""
PALETTE = [ACCENT, "#cc79a7", "#c99700", "#56b4e9", GREY, "#a5673f", "#7f9c2c", "#e0607e"]
"""For series that are not methods."""
SERIES = [PALETTE[i] for i in (0, 2, 3, 1, 6, 5, 7, 4)]
"""The same, in an order in which the first few differ most."""
SCALE = [[0, "#8f7dd8"], [0.25, "#b98ad0"], [0.5, "#e59ab6"], [0.75, "#fbc5a6"], [1, "#fdf3d6"]]
"""For surfaces: lighter all the way. The labels' contrast is at least 4.5 everywhere."""
PATTERNS = ["solid", "dash", "dot", "dashdot"]
"""Dashes for the `SERIES`, so that colour is not the only cue."""
_PALE_ML = "#86bce3"
"""Opaque, since a see-through line is dim on a dark page."""

DOTTED = {"color": GREY, "width": 1.5, "dash": "dot"}
PLAIN = {"plain": True}
"""The `meta` of bars in one colour, or cells in two, which the dashboard can sketch in a drag."""
ABOVE: Spec = {"legend": {"y": 1, "yref": "container", "yanchor": "top"}, "margin": {"t": 60}}
"""A layout with the legend above the panels' titles."""
ROW_GAP = 0.38
"""Between rows of panels whose axes have titles."""

_AXIS = {
    "gridcolor": "rgba(133,132,154,0.18)",
    "linecolor": "rgba(133,132,154,0.6)",
    "tickcolor": "rgba(133,132,154,0.6)",
    "showline": True,
    "zeroline": False,
    "automargin": True,
    "ticks": "outside",
    "ticklen": 4,
    "title": {"standoff": 8, "font": {"size": 14}},
    "tickfont": {"size": 13},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": "'Source Sans', Helvetica, Arial, sans-serif", "size": 14},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "colorway": PALETTE,
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "margin": {"l": 56, "r": 16, "t": 36, "b": 48},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "title": {"x": 0, "xref": "paper", "font": {"size": 15}},
        "annotationdefaults": {"showarrow": False},
        "hovermode": "closest",
    }
}


def text(label: object) -> str:
    """Users' text made literal for Plotly, which would read tags and templates in it.

    >>> text("<b>A</b> & %{x}")
    '&lt;b&gt;A&lt;/b&gt; &amp; &#37;{x}'
    """
    return html.escape(str(label), quote=False).replace("%{", "&#37;{")


def line(method: str, width: float = 2.5) -> Spec:
    """The `line` of a method's trace: its colour and its dashes."""
    return {"color": COLOURS[method], "dash": DASHES[method], "width": width}


def broad_lines(methods: Iterable[str] = COLOURS) -> dict[str, Spec]:
    """Each method's `line`, with ML's broad and pale, so that it shows where another lies on it."""
    broad: Spec = {"color": _PALE_ML, "width": 5}
    return {method: line(method) | (broad if method == "ML" else {}) for method in methods}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> Spec:
    """The area between two limits, where they are known."""
    known = np.isfinite(high)
    x, low, high = (np.asarray(values)[known] for values in (x, low, high))
    outline: Spec = {"x": np.append(x, x[::-1]), "y": np.append(low, high[::-1]), "mode": "none"}
    look = {"fill": "toself", "fillcolor": faint(colour, 0.18), "hoverinfo": "skip"}
    return outline | look | {"showlegend": False}


def error_bars(
    value: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, *, cap: float = 0
) -> Spec:
    """The `error_x` or `error_y` of points at `value`, with ends that are `cap` pixels wide.

    >>> bars = error_bars([3], [2], [7], GREY)
    >>> bars["arrayminus"].tolist(), bars["array"].tolist()
    ([1], [4])
    """
    reach = {"array": np.subtract(high, value), "arrayminus": np.subtract(value, low)}
    return reach | {"symmetric": False, "color": colour, "thickness": 1.8, "width": cap}


def two_errors(value: ArrayLike, error: ArrayLike, colour: str, *, cap: float = 0) -> Spec:
    """`error_bars` of two standard errors each way."""
    centre, margin = np.asarray(value), 2 * np.asarray(error)
    return error_bars(centre, centre - margin, centre + margin, colour, cap=cap)


def rule(along: str, value: float, panel: int = 0, look: Spec = DOTTED) -> Spec:
    """A line across a panel, where the coordinate `along` has this value."""
    other = "y" if along == "x" else "x"
    return (
        {"type": "line", "layer": "below", "line": look}
        | {f"{along}ref": axis(along, panel), f"{along}0": value, f"{along}1": value}
        | {f"{other}ref": f"{axis(other, panel)} domain", f"{other}0": 0, f"{other}1": 1}
    )


def faint(colour: str, opacity: float = 0.2) -> str:
    """A see-through version of a colour, for bands and fills.

    >>> faint("#ff0000", 0.5)
    'rgba(255,0,0,0.5)'
    """
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(name: str, panel: int) -> str:
    """Plotly's name for something of a panel counted from 0: "x", "x2", or "yaxis", "yaxis2"."""
    return name + (str(panel + 1) if panel else "")


def on(panel: int) -> Spec:
    """What puts a trace in a panel."""
    return {"xaxis": axis("x", panel), "yaxis": axis("y", panel)}


def panels(titles: list[str], columns: int | None = None) -> Spec:
    """The `grid` and `annotations` of a layout with titled panels side by side.

    Panel i has the axes `axis("x", i)` and `axis("y", i)`. On a phone the dashboard stacks them.
    """
    columns = columns or len(titles)
    shape = {"rows": -(-len(titles) // columns), "columns": columns}
    place = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "yshift": 3}
    return {
        "grid": {**shape, "pattern": "independent", "xgap": 0.17, "ygap": 0.3},
        "annotations": [
            {"text": title, "xref": f"{axis('x', i)} domain", "yref": f"{axis('y', i)} domain"}
            | place
            for i, title in enumerate(titles)
        ],
    }


def figure(traces: Iterable[Spec], **layout: Any) -> Figure:
    """A figure in the project's look.

    Nothing is validated or expanded, so write what plotly.js takes: nested dicts
    (`marker={"size": 3}`, not `marker_size`) and titles as `{"text": ...}`.

    >>> figure([{"x": [0, 1], "y": [1, 2], "line": line("PL")}])["layout"]["height"]
    360
    """
    data = [{"type": "scatter", **trace} for trace in traces]
    return {"data": data, "layout": {"template": _TEMPLATE, "height": 360, **layout}}


def amend(figure: Figure, **changes: Any) -> Figure:
    """The figure with another layout. A dict adds to the one that is there.

    >>> amend(figure([], xaxis={"type": "log"}), xaxis={"dtick": 1})["layout"]["xaxis"]
    {'type': 'log', 'dtick': 1}
    """
    layout = dict(figure["layout"])
    for name, value in changes.items():
        layout[name] = layout.get(name, {}) | value if isinstance(value, dict) else value
    return figure | {"layout": layout}


class _Encoder(PlotlyJSONEncoder):
    def default(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray) or value.dtype.kind != "f" or value.size < 20:
            return super().default(value)
        dtype = "f4" if value.itemsize == 4 else "f8"
        packed = base64.b64encode(value.astype(f"<{dtype}").tobytes()).decode()
        return {"dtype": dtype, "bdata": packed, "shape": ",".join(map(str, value.shape))}


def to_json(figure: Figure) -> str:
    """The figure for plotly.js: long arrays of floats as bytes, and any other NaN as null.

    >>> to_json({"data": [{"y": np.array([1, np.nan])}]})
    '{"data":[{"y":[1.0,null]}]}'
    """
    return json.dumps(figure, cls=_Encoder, separators=(",", ":"))
