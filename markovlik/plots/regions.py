"""The methods' confidence regions in the limit law: ellipses, or intervals for one parameter."""

import numpy as np

from markovlik.models.base import symbol
from markovlik.plots import style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import COLOURS, Figure, Spec, text
from markovlik.theory.comparison import Comparison
from markovlik.theory.departures import position


@figure_of.register
def _comparison(comparison: Comparison, *parameters: str) -> Figure:
    """Ellipses for two parameters, by default the first two, or intervals for one."""
    model = comparison.model
    shown = [model.parameters[position(model, name)] for name in parameters or model.parameters[:2]]
    return ellipses(comparison, *shown) if len(shown) > 1 else intervals(comparison, *shown)


def ellipses(comparison: Comparison, first: str, second: str) -> Figure:
    """Each method's confidence ellipse for two parameters."""
    traces = []
    for method in comparison.covariance:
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
        for method in comparison.covariance
    ]
    return style.figure(
        traces,
        xaxis={"title": {"text": text(symbol(parameter))}},
        yaxis={"title": {"text": "method"}, "range": [len(traces) - 0.5, -0.5], "showgrid": False},
        showlegend=False,
        height=260,
    )


def _region(method: str) -> Spec:
    fill = {"fill": "toself", "fillcolor": style.faint(COLOURS[method], 0.07)}
    return {"name": method, "mode": "lines", "line": style.broad_lines([method])[method]} | fill
