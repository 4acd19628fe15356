"""Efficiency as contours and curves."""

from collections.abc import Container, Mapping, Sequence
from itertools import cycle

import numpy as np

from markovlik.common import Array
from markovlik.models.base import symbol
from markovlik.plots import labels, style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import COLOURS, Figure, Spec, axis, on, text
from markovlik.theory.comparison import Comparison
from markovlik.theory.departures import position
from markovlik.theory.surface import ORDERS, Surface

COUNTED = {"k": "number of states k", **ORDERS}
"""Axes of whole numbers, which are drawn on a log scale."""
_ORDER_OF = {"ql_order": "QL", "pl_order": "PL"}
_TIP = {"hovertemplate": "%{x:.4g}: %{y:.4g}"}
_PANELS = {1: labels.WIDE - 80 + 230j, 2: 200 + 230j}
"""The least size of a panel in pixels, by the number side by side."""
LADDER = np.array([1, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1e3, 1e4, 1e5, 1e6])
"""The levels of a variance ratio that soars, as it does toward the edges of a model."""
_INK = "#1d1733"
# Plotly flattens its own circle on a log axis.
_DISC = "M7,0 C7,3.9 3.9,7 0,7 C-3.9,7 -7,3.9 -7,0 C-7,-3.9 -3.9,-7 0,-7 C3.9,-7 7,-3.9 7,0 Z"


@figure_of.register
def _surface(surface: Surface, parameter: str | None = None, *, ratio: bool = False) -> Figure:
    """Contours over two axes, and curves where there are none to show."""
    shown = [surface.model.parameters[position(surface.model, parameter)]]
    has_contours = len(surface.axes) == 2 and min(map(len, surface.axes.values())) > 1
    if has_contours and panels(surface, shown):
        return contours(surface, shown, ratio=ratio)
    return curves(surface, shown, ratio=ratio)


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
    shown = {
        (method, name): (
            surface.values(method, name),
            here.efficiency(method)[here.model.parameters.index(name)] if here else np.nan,
        )
        for method, name in panels(surface, parameters)
    }
    counted = [name for name in surface.axes if _counted(surface, name)]
    return contour_panels(
        surface.axes, shown, ratio=ratio, point=point, height=height, counted=counted
    )


def contour_panels(
    axes: Mapping[str, Array],
    shown: Mapping[tuple[str, str], tuple[Array, float]],
    *,
    ratio: bool = False,
    point: Sequence[float] | None = None,
    height: int = 380,
    counted: Container[str] = (),
    scope: str = "",
) -> Figure:
    """`contours` of any efficiencies. `counted` names the axes that are among `COUNTED`.

    `shown` gives for each (method, parameter) the efficiencies over the axes, and that at `point`.
    `scope` ends each title.
    """
    x, y = axes.values()
    titles = [f"{_named(m)} {_measure(ratio)} for {text(symbol(name))}{scope}" for m, name in shown]
    layout = style.panels(titles, min(len(shown), 2))
    layout["shapes"] = []
    across, up = (_axis(name, axes[name], name in counted) | {"showgrid": False} for name in axes)
    traces = []
    for i, ((method, _), (values, value)) in enumerate(shown.items()):
        z = 1 / values.T if ratio else values.T
        trace: Spec = {"type": "contour", "name": method, "x": x, "y": y, "z": z.astype("f4")}
        trace |= on(i) | {"showscale": False}
        lines = {"color": style.faint(_INK, 0.45), "width": 0.7, "smoothing": 0}
        trace |= {"line": lines, "hoverinfo": "skip"}
        traces.append(trace | (_ladder(z) if ratio and np.nanmax(z) > 2 else _bands(z, ratio)))
        layout |= {axis("xaxis", i): across, axis("yaxis", i): up}
        if i:
            layout[axis("xaxis", i)] = across | {"matches": "x"}
            layout[axis("yaxis", i)] = up | {"matches": "y"}
        if point is not None:
            layout["shapes"].append(_dot(point, method, i))
            label = _readout(point, 1 / value if ratio else value, (across, up), i)
            layout["annotations"].append(label)
    if on_ladder := [trace for trace in traces if "colorbar" in trace]:
        max(on_ladder, key=lambda trace: len(trace["colorscale"]))["showscale"] = True
    rows = layout["grid"]["rows"]
    layout["meta"] = {"levels": True}  # the dashboard places the contours' labels itself
    return style.figure(traces, **layout, height=height if rows == 1 else 300 * rows)


def panels(surface: Surface, parameters: Sequence[str]) -> list[tuple[str, str]]:
    """The methods and parameters that have contours to show."""
    return [
        (method, name)
        for method in surface.efficiency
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
    """Efficiency against the surface's first axis, on one scale, with a dot at `here`.

    With one axis there is a panel for each parameter. With two there is a panel for each method,
    and a curve for each value of the second axis. Those carry their names where all can be told
    apart, and otherwise have a legend.
    """
    x_name, *second = surface.axes
    up: Spec = {"range": [0, 1.05]}
    if second:
        traces, layout, up = _families(surface, parameters, ratio)
    else:
        titles = [f"{_measure(ratio).capitalize()} for {text(symbol(n))}" for n in parameters]
        traces = _methods(surface, parameters, ratio)
        layout = style.panels(titles, min(len(titles), 2))
        layout["shapes"] = _dots(here, x_name, parameters, ratio) if here else []
    if ratio:  # without a format, Plotly would label 20, 30 and 50 as 2, 3 and 5
        up = (up if second else {}) | {"type": "log", "tickformat": ",~g"}
    layout |= style.ABOVE | {"legend": style.ABOVE["legend"] | {"itemwidth": 40}}
    for i in range(len({trace["yaxis"] for trace in traces})):
        layout[axis("xaxis", i)] = _axis(x_name, surface.axes[x_name], False)
        shared = {"matches": "y"} if i else {}
        layout[axis("yaxis", i)] = up | shared | {"title": {"text": _measure(ratio)}}
    return style.figure(traces, **layout, height=height * layout["grid"]["rows"])


def _methods(surface: Surface, parameters: Sequence[str], ratio: bool) -> list[Spec]:
    (x,), traces = surface.axes.values(), []
    for i, name in enumerate(parameters):
        rivals = {
            method: surface.values(method, name, ratio=ratio) for method in surface.efficiency
        }
        ml = np.where(np.isnan(list(rivals.values())).all(0), np.nan, 1)
        traces += [
            {"x": x, "y": rivals.get(method, ml), "mode": "lines", "name": method}
            | {"line": line, "legendgroup": method, "showlegend": i == 0}
            | _TIP
            | on(i)
            for method, line in style.broad_lines(["ML", *rivals]).items()
        ]
    return traces


def _dots(here: Comparison, across: str, parameters: Sequence[str], ratio: bool) -> list[Spec]:
    place = here.model.parameters.index
    return [
        _dot((here.theta[place(across)], 1 / value if ratio else value), method, i)
        for i, name in enumerate(parameters)
        for method in list(here.covariance)[1:]
        if np.isfinite(value := here.efficiency(method)[place(name)])
    ]


def _families(
    surface: Surface, parameters: Sequence[str], ratio: bool
) -> tuple[list[Spec], Spec, Spec]:
    """The curves, the layout with its titles and names, and the range that the panels share."""
    (_, x), (y_name, y) = surface.axes.items()
    method = _ORDER_OF.get(y_name) if _counted(surface, y_name) else None
    shown = [(m, name) for m in ([method] if method else surface.efficiency) for name in parameters]
    names = [f"{'order' if method else symbol(y_name) + ' ='} {value:g}" for value in y]
    titles = [f"{_named(m)} {_measure(ratio)} for {text(symbol(name))}" for m, name in shown]
    layout, traces, named = style.panels(titles, min(len(titles), 2)), [], []
    values = np.array([surface.values(m, name, ratio=ratio).T for m, name in shown])
    heights = np.log10(values) if ratio else values
    low, high = _extent(heights) if ratio or len(shown) == 1 else (0, 1.05)
    shares = (x - x.min()) / (np.ptp(x) or 1) + 1j * (heights - low) / (high - low)
    looks = list(zip(names, cycle(style.SERIES), cycle(style.PATTERNS)))
    for i in range(len(shown)):
        spots = labels.on_curves(shares[i], names, _PANELS[layout["grid"]["columns"]], 13)
        for j, (name, colour, dash) in enumerate(looks):
            line = {"color": colour, "dash": dash, "width": 2.5}
            curve = {"x": x, "y": values[i, j], "name": text(name), "mode": "lines", "line": line}
            traces.append(curve | {"legendgroup": name, "showlegend": i == 0} | _TIP | on(i))
            if spots:
                named.append(
                    {"x": x[spots[j]], "y": heights[i, j, spots[j]], "text": text(name)}
                    | {"xref": axis("x", i), "yref": axis("y", i), "font": {"size": 13}}
                    | {"bgcolor": style.PAPER, "bordercolor": colour, "borderpad": 1}
                )
    legend = {"annotations": layout["annotations"], "showlegend": True}
    if len(named) < len(traces):
        layout |= legend
    else:
        layout |= {"annotations": layout["annotations"] + named, "showlegend": False}
        layout["meta"] = {"narrow": legend}
    return traces, layout, {"range": [low, high]}


def _extent(values: Array) -> tuple[float, float]:
    """A range that holds these values, with a margin."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    margin = 0.06 * (high - low) or 0.05
    return float(low - margin), float(high + margin)


def _named(method: str) -> str:
    return f'<span style="color:{COLOURS[method]}"><b>{method}</b></span>'


def _measure(ratio: bool) -> str:
    return "variance ratio" if ratio else "efficiency"


def _counted(surface: Surface, name: str) -> bool:
    return name in COUNTED and name not in surface.model.parameters


def _axis(name: str, values: Array, counted: bool) -> Spec:
    ends = [float(values.min()), float(values.max())]
    if not counted:
        return {"title": {"text": text(symbol(name))}, "range": ends}
    ticks = [1, 2, 3, 4, 6, 10, 15, 25, 50, 100] if ends[1] > 2 * ends[0] else values
    scale = {"type": "log", "range": np.log10(ends).tolist(), "tickvals": ticks}
    return {"title": {"text": COUNTED[name]}} | scale


def _bands(z: Array, ratio: bool) -> Spec:
    """About eight round levels, and for each band between them the colour of its efficiency."""
    low, high = np.nanmin(z), np.nanmax(z)
    rough = max(high - low, 1e-6 * high) / 10
    power = 10 ** np.floor(np.log10(rough))
    size = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.999)
    first = np.floor(low / size + 1e-6) + 1
    levels = size * np.arange(first, max(np.ceil(high / size - 1e-6), first + 2))
    middles = np.append(levels - size / 2, levels[-1] + size / 2)
    look = _coloured(levels, size, 1 / np.maximum(middles, 1) if ratio else middles)
    look["contours"] |= {"showlabels": True, "labelformat": ".7~g"}
    return look


def _ladder(ratios: Array) -> Spec:
    """Bands between the rungs of `LADDER`.

    Plotly's levels are evenly spaced, so the surface is drawn as its height in rungs. A colour bar
    says what they stand for; the dashboard labels the contours instead, from `meta.ladder`.
    """
    z = np.interp(np.log(ratios), np.log(LADDER), np.arange(len(LADDER)))
    first = min(int(np.nanmin(z)) + 1, len(LADDER) - 3)
    rungs = np.arange(first, max(int(np.ceil(np.nanmax(z))), first + 2))
    middles = np.sqrt(LADDER[1:] * LADDER[:-1])[first - 1 : rungs[-1] + 1]
    key = {"tickvals": rungs, "ticktext": [f"{LADDER[i]:,g}" for i in rungs]}
    return _coloured(rungs, 1, 1 / middles) | {
        "z": z.astype("f4"),
        "meta": {"ladder": LADDER.tolist()},
        "colorbar": key | {"thickness": 10, "outlinewidth": 0},
    }


def _coloured(levels: Array, size: float, efficiencies: Array) -> Spec:
    """Contours at these levels, with the colours of these efficiencies below, between and above."""
    stops = np.array([stop for stop, _ in style.SCALE])
    channels = np.array([list(bytes.fromhex(str(colour)[1:])) for _, colour in style.SCALE]).T
    colours = np.transpose([np.interp(efficiencies, stops, c) for c in channels]).round()
    return {
        "autocontour": False,
        "contours": {"start": float(levels[0]), "end": float(levels[-1]), "size": size}
        | {"labelfont": {"size": 12, "color": _INK}},
        "colorscale": [
            [j / len(levels), "rgb({:.0f},{:.0f},{:.0f})".format(*colour)]
            for j, colour in enumerate(colours)
        ],
    }


def _number(value: float) -> str:
    if np.isnan(value):
        return "no value"
    return f"{value:,.0f}" if value > 99 else f"{value:.{5 if 0.999 < value < 1.01 else 3}g}"


def _dot(point: Sequence[float], method: str, panel: int) -> Spec:
    """A shape, which the dashboard moves without drawing the figure again."""
    return (
        {"name": "point", "legendgroup": method, "xref": axis("x", panel), "yref": axis("y", panel)}
        | {"type": "path", "path": _DISC, "xsizemode": "pixel", "ysizemode": "pixel"}
        | {"xanchor": point[0], "yanchor": point[1], "fillcolor": COLOURS[method]}
        | {"line": {"color": "#ffffff", "width": 2.5}}
    )


def _readout(point: Sequence[float], value: float, axes: Sequence[Mapping], panel: int) -> Spec:
    """The dot's number, on the side that faces the middle of the panel."""
    label: Spec = {"name": "point", "xref": axis("x", panel), "yref": axis("y", panel)}
    label |= {"text": f"<b>{_number(value)}</b>", "bgcolor": _INK, "borderpad": 3}
    label["font"] = {"color": "#ffffff", "size": 13}
    sides = {"x": ("left", "right"), "y": ("bottom", "top")}
    for name, at, scale in zip("xy", point, axes, strict=True):
        label[name] = float(np.log10(at) if scale.get("type") == "log" else at)
        low_side, high_side = sides[name]
        if label[name] > sum(scale["range"]) / 2:
            label |= {f"{name}anchor": high_side, f"{name}shift": -7}
        else:
            label |= {f"{name}anchor": low_side, f"{name}shift": 7}
    return label
