"""A composite likelihood: its weights, what it costs, and what it buys."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from markovlik.composite.pieces import Method
from markovlik.composite.weights import BestWeights
from markovlik.plots import style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, COLOURS, MARKERS, Figure, Spec, figure, on, text
from markovlik.theory.godambe import Godambe
from markovlik.theory.tradeoff import Tradeoff


def lag_bars(method: Method, longest: int = 1, height: int = 190) -> Figure:
    """The weights by lag that a method comes to in a chain, up to `longest` at least.

    >>> from markovlik.composite.pieces import pseudo
    >>> lag_bars(pseudo())["data"][0]["y"]
    [0.0, 2.0, -1.0]
    """
    lags = range(max([longest, *method.lags]) + 1)
    weights = [method.lags.get(lag, 0.0) for lag in lags]
    drawn = _bars(["π", *map(str, lags[1:])], weights, "lag", "weight", COLOURS[method.name])
    return style.amend(drawn, height=height, margin={"t": 8})


@figure_of.register
def _weights(found: BestWeights) -> Figure:
    return _bars(list(found.weights.index), found.weights.to_numpy(), "piece", "weight", ACCENT)


@figure_of.register
def _efficiencies(found: Godambe) -> Figure:
    colour = COLOURS[found.method.name]
    drawn = _bars(found.model.symbols, found.efficiency, "parameter", "efficiency", colour)
    return style.amend(drawn, yaxis={"range": [0, 1.02]})


@figure_of.register
def costs_and_gains(found: Tradeoff) -> Figure:
    """The errors of the stationary law and of the farthest forecast against efficiency.

    A third panel has the forecast's error at each number of steps.
    """
    titles = [
        "Error of π",
        f"Error of the forecast {found.steps} ahead",
        "Forecasts, by steps ahead",
    ]
    layout, traces = style.panels(titles), list[Spec]()
    for method, efficiency in found.efficiency.items():
        name, errors = str(method), found.forecast_error[method]
        look = {"name": text(name), "legendgroup": name, "showlegend": False}
        size = 17 if name == "ML" else 10  # ML shows where another is on it
        marker = {"color": COLOURS[name], "symbol": MARKERS[name], "size": size}
        for panel, error in enumerate((found.law_error[method], errors.iloc[-1])):
            point = {"x": [efficiency], "y": [error], "mode": "markers", "marker": marker}
            traces.append(point | look | {"cliponaxis": False} | on(panel))
        curve = {"x": errors.index.to_numpy(), "y": errors.to_numpy(), "mode": "lines+markers"}
        curve |= {
            "line": style.broad_lines([name])[name],
            "marker": {"symbol": MARKERS[name], "size": 7},
        }
        traces.append(curve | look | {"showlegend": True} | on(2))
    right = {"title": {"text": "efficiency if right"}, "range": [0, 1.08]}
    ahead = {"title": {"text": "steps ahead"}, "dtick": max(1, found.steps // 5)}
    for panel, across in enumerate((right, right, ahead)):
        layout[style.axis("xaxis", panel)] = across
        layout[style.axis("yaxis", panel)] = {"rangemode": "tozero", "exponentformat": "power"}
    layout["grid"]["xgap"] = 0.25
    return figure(traces, height=320, **layout, **style.ABOVE)


def _bars(names: Sequence[str], values: ArrayLike, across: str, up: str, colour: str) -> Figure:
    bars: style.Spec = {"type": "bar", "x": list(map(text, names)), "y": values, "name": up}
    bars["meta"] = style.PLAIN
    return figure(
        [bars | {"marker": {"color": colour}, "hovertemplate": "%{x}: %{y:.4g}<extra></extra>"}],
        xaxis={"type": "category", "title": {"text": across}, "showgrid": False},
        yaxis={"title": {"text": up}, "zeroline": True, "zerolinecolor": style.GREY},
        height=300,
    )
