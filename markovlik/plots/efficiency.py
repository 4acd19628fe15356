"""Efficiency as contours and curves, and the three methods' confidence regions."""

from collections.abc import Mapping, Sequence

import numpy as np

from markovlik.chains.methods import METHODS
from markovlik.common import Array
from markovlik.models.base import symbol
from markovlik.plots import style
from markovlik.plots.style import COLOURS, Figure, Spec, axis, text
from markovlik.theory.comparison import Comparison
from markovlik.theory.surface import ORDERS, RIVALS, Surface

COUNTED = {"k": "number of states k", **ORDERS}
"""Axes of whole numbers, which are drawn on a log scale."""
_INK = "#1d1733"
# Plotly flattens its own circle on a log axis.
_DISC = "M7,0 C7,3.9 3.9,7 0,7 C-3.9,7 -7,3.9 -7,0 C-7,-3.9 -3.9,-7 0,-7 C3.9,-7 7,-3.9 7,0 Z"
_SHAPES = ["circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross"]


def contours(
    surface: Surface,
    parameters: Sequence[str],
    *,
    ratio: bool = False,
    point: Sequence[float] | None = None,
    here: Comparison | None = None,
    height: int = 380,
) -> Figure:
    """A panel of contours for each method and parameter whose efficiency is not 1 throughout.

    A colour means the same efficiency in every panel, while each panel has its own levels.

    Parameters
    ----------
    ratio : bool
        Show the variance ratio, which is the inverse of the efficiency.
    point, here
        The coordinates to mark, and the comparison there, which gives the mark its number.

    Examples
    --------
    >>> import markovlik as mk
    >>> from markovlik.theory.surface import efficiency_surface
    >>> axes = {"alpha": [0.1, 0.2, 0.3], "beta": [0.1, 0.2, 0.3]}
    >>> surface = efficiency_surface(mk.models.two_state(), [0.1, 0.1], axes)
    >>> [trace["name"] for trace in contours(surface, ["alpha"])["data"]]
    ['PL']
    """
    shown = panels(surface, parameters)
    x, y = surface.axes.values()
    titles = [f"{_named(m)} {_measure(ratio)} for {text(symbol(name))}" for m, name in shown]
    layout = style.panels(titles, min(len(shown), 2))
    layout["shapes"] = []
    across, up = (_axis(surface, name) | {"showgrid": False} for name in surface.axes)
    traces = []
    for i, (method, name) in enumerate(shown):
        z = surface.values(method, name, ratio=ratio).T
        trace: Spec = {"type": "contour", "name": method, "x": x, "y": y, "z": z.astype("f4")}
        trace |= {"xaxis": axis("x", i), "yaxis": axis("y", i), "showscale": False}
        lines = {"color": style.faint(_INK, 0.45), "width": 0.7, "smoothing": 0}
        trace |= {"line": lines, "hoverinfo": "skip"}
        traces.append(trace | _bands(z, ratio))
        layout |= {axis("xaxis", i): across, axis("yaxis", i): up}
        if i:
            layout[axis("xaxis", i)] = across | {"matches": "x"}
            layout[axis("yaxis", i)] = up | {"matches": "y"}
        if point is not None:
            value = here.efficiency(method)[here.model.parameters.index(name)] if here else np.nan
            dot, label = _mark(point, 1 / value if ratio else value, (across, up), i)
            layout["shapes"].append(dot | {"fillcolor": COLOURS[method], "legendgroup": method})
            layout["annotations"].append(label)
    rows = layout["grid"]["rows"]
    layout["meta"] = {"levels": True}  # the dashboard places the contours' labels itself
    return style.figure(traces, **layout, height=height if rows == 1 else 300 * rows)


def panels(surface: Surface, parameters: Sequence[str]) -> list[tuple[str, str]]:
    """The methods and parameters that have contours to show."""
    return [
        (method, name)
        for method in RIVALS
        for name in parameters
        if np.isfinite(surface.values(method, name)).any() and not surface.is_one(method, name)
    ]


def curves(
    surface: Surface,
    parameters: Sequence[str],
    *,
    ratio: bool = False,
    here: Comparison | None = None,
    height: int = 340,
) -> Figure:
    """Efficiency against the surface's first axis, with a dot at `here`.

    With one axis there is a panel for each parameter. With two there is a panel for each method,
    and a curve for each value of the second axis.
    """
    (x_name, x), *second = surface.axes.items()
    tip = "%{x:.4g}: %{y:.4g}"
    traces: list[Spec] = []
    if second:
        ((y_name, y),) = second
        by_order = _counted(surface, y_name) and y_name == "ql_order"
        shown = [(m, name) for m in RIVALS[by_order:] for name in parameters]
        titles = [f"{_named(m)} {_measure(ratio)} for {text(symbol(name))}" for m, name in shown]
        for i, (method, name) in enumerate(shown):
            for j, values in enumerate(surface.values(method, name, ratio=ratio).T):
                label = f"{'order' if by_order else text(symbol(y_name)) + ' ='} {y[j]:g}"
                marker = {"symbol": _SHAPES[j % len(_SHAPES)], "size": 8, "maxdisplayed": 7}
                traces.append(
                    {"x": x, "y": values, "name": label, "mode": "lines+markers"}
                    | {"line": style.line(method, 1.8), "marker": marker | {"color": style.GREY}}
                    | {"legendgroup": label, "showlegend": i == 0, "hovertemplate": tip}
                    | _on(i)
                )
    else:
        titles = [f"{_measure(ratio).capitalize()} for {text(symbol(n))}" for n in parameters]
        for i, name in enumerate(parameters):
            ml = np.where(np.isnan([surface.values(m, name) for m in RIVALS]).all(0), np.nan, 1)
            for method in METHODS:
                values = ml if method == "ML" else surface.values(method, name)
                traces.append(
                    {"x": x, "y": 1 / values if ratio else values, "mode": "lines"}
                    | {"name": method, "line": _line(method), "hovertemplate": tip}
                    | {"legendgroup": method, "showlegend": i == 0}
                    | _on(i)
                )
                if here and method != "ML":
                    known = here.model.parameters
                    value = here.efficiency(method)[known.index(name)]
                    traces.append(
                        {"x": [here.theta[known.index(x_name)]], "y": [value ** (1 - 2 * ratio)]}
                        | {"mode": "markers", "marker": {"size": 11, "color": COLOURS[method]}}
                        | {"name": method, "legendgroup": method, "showlegend": False}
                        | {"hovertemplate": tip, "cliponaxis": False}
                        | _on(i)
                    )
    layout = style.panels(titles, min(len(titles), 2))
    up: Spec = {"type": "log"} if ratio else {} if second else {"range": [0, 1.05]}
    for i in range(len(titles)):
        layout[axis("xaxis", i)] = _axis(surface, x_name)
        layout[axis("yaxis", i)] = up | {"title": {"text": _measure(ratio)}}
    return style.figure(
        traces,
        **layout,
        legend={"y": 1, "yref": "container", "yanchor": "top", "itemwidth": 40},
        margin={"t": 60},
        height=height * layout["grid"]["rows"],
    )


def ellipses(comparison: Comparison, first: str, second: str) -> Figure:
    """Each method's confidence ellipse for two parameters."""
    traces = []
    for method in METHODS:
        x, y = comparison.ellipse(method, first, second)
        traces.append({"x": x, "y": y} | _region(method))
    x, y = (comparison.theta[[comparison.model.parameters.index(n)]] for n in (first, second))
    dot = {"mode": "markers", "marker": {"color": style.GREY, "symbol": "cross", "size": 9}}
    reach = 1.1 * np.nanmax([trace["x"] - x for trace in traces])
    return style.figure(
        [*traces, {"x": x, "y": y, "name": "true value"} | dot],
        xaxis={"title": {"text": text(symbol(first))}, "range": [x[0] - reach, x[0] + reach]},
        yaxis={"title": {"text": text(symbol(second))}},
    )


def intervals(comparison: Comparison, parameter: str) -> Figure:
    """Each method's confidence interval: what is left of an ellipse with one parameter."""
    i = comparison.model.parameters.index(parameter)
    traces = [
        {"x": comparison.theta[i] + comparison.half_width(method)[i] * np.array([-1, 1])}
        | {"y": [method] * 2, "name": method, "line": style.line(method, 3)}
        | {"mode": "lines+markers", "marker": {"symbol": style.MARKERS[method], "size": 9}}
        for method in METHODS
    ]
    return style.figure(
        traces,
        xaxis={"title": {"text": text(symbol(parameter))}},
        yaxis={"title": {"text": "method"}, "range": [2.5, -0.5], "showgrid": False},
        showlegend=False,
        height=260,
    )


def _region(method: str) -> Spec:
    fill = {"fill": "toself", "fillcolor": style.faint(COLOURS[method], 0.07)}
    return {"name": method, "mode": "lines", "line": _line(method)} | fill


def _line(method: str) -> Spec:
    """ML is broad and pale, so that it still shows where QL lies on top of it."""
    pale = {"color": style.faint(COLOURS["ML"], 0.5), "width": 5}
    return style.line(method) | (pale if method == "ML" else {})


def _on(panel: int) -> Spec:
    return {"xaxis": axis("x", panel), "yaxis": axis("y", panel)}


def _named(method: str) -> str:
    return f'<span style="color:{COLOURS[method]}"><b>{method}</b></span>'


def _measure(ratio: bool) -> str:
    return "variance ratio" if ratio else "efficiency"


def _counted(surface: Surface, name: str) -> bool:
    return name in COUNTED and name not in surface.model.parameters


def _axis(surface: Surface, name: str) -> Spec:
    ends = [float(surface.axes[name].min()), float(surface.axes[name].max())]
    if not _counted(surface, name):
        return {"title": {"text": text(symbol(name))}, "range": ends}
    ticks = [1, 2, 3, 4, 6, 10, 15, 25, 50, 100] if ends[1] > 2 * ends[0] else surface.axes[name]
    scale = {"type": "log", "range": np.log10(ends).tolist(), "tickvals": ticks}
    return {"title": {"text": COUNTED[name]}} | scale


def _bands(z: Array, ratio: bool) -> Spec:
    """About eight round levels, and for each band between them the colour of its efficiency."""
    known = z[np.isfinite(z)]
    # A variance ratio soars at the edges, where levels would be wasted.
    low, high = known.min(), np.quantile(known, 0.9) if ratio else known.max()
    rough = max(high - low, 1e-6 * high) / (14 if ratio else 10)
    power = 10 ** np.floor(np.log10(rough))
    size = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.999)
    first = np.floor(low / size + 1e-6) + 1
    levels = size * np.arange(first, max(np.ceil(high / size - 1e-6), first + 2))
    middles = np.append(levels - size / 2, levels[-1] + size / 2)
    stops = [stop for stop, _ in style.SCALE]
    channels = np.array([list(bytes.fromhex(str(colour)[1:])) for _, colour in style.SCALE]).T
    shares = 1 / np.maximum(middles, 1) if ratio else middles
    colours = np.transpose([np.interp(shares, np.array(stops), c) for c in channels]).round()
    labels = {"showlabels": True, "labelfont": {"size": 12, "color": _INK}, "labelformat": ".7~g"}
    return {
        "autocontour": False,
        "contours": {"start": levels[0], "end": levels[-1], "size": size} | labels,
        "colorscale": [
            [j / len(levels), "rgb({:.0f},{:.0f},{:.0f})".format(*colour)]
            for j, colour in enumerate(colours)
        ],
    }


def _readout(value: float) -> str:
    if np.isnan(value):
        return "no value"
    return f"{value:,.0f}" if value > 99 else f"{value:.{5 if 0.999 < value < 1.01 else 3}g}"


def _mark(
    point: Sequence[float], value: float, axes: Sequence[Mapping], panel: int
) -> tuple[Spec, Spec]:
    """The dot and its number, as a shape and an annotation: these move without a new contour."""
    on = {"name": "point", "xref": axis("x", panel), "yref": axis("y", panel)}
    dot = {"type": "path", "xsizemode": "pixel", "ysizemode": "pixel"}
    size = {"path": _DISC, "line": {"color": "#ffffff", "width": 2.5}}
    label: Spec = {"text": f"<b>{_readout(value)}</b>", "bgcolor": _INK, "borderpad": 3}
    label["font"] = {"color": "#ffffff", "size": 13}
    sides = {"x": ("left", "right"), "y": ("bottom", "top")}
    for name, at, scale in zip("xy", point, axes, strict=True):
        label[name] = float(np.log10(at) if scale.get("type") == "log" else at)
        past = bool(label[name] > sum(scale["range"]) / 2)
        label |= {f"{name}anchor": sides[name][past], f"{name}shift": -7 if past else 7}
    return on | dot | size | {"xanchor": point[0], "yanchor": point[1]}, on | label
