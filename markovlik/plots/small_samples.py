"""Figures that compare Wald's statistic, r and r*."""

import numpy as np
from scipy.special import ndtr

from markovlik.chains.confidence import STAND_IN, Confidence
from markovlik.common import tail
from markovlik.engine.significance import STATISTICS
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import (
    ACCENT,
    GREY,
    PALETTE,
    Figure,
    Spec,
    faint,
    figure,
    on,
    panels,
    rule,
    text,
    two_errors,
)
from markovlik.simulation.tails import TailErrors

_LINES = {
    "Wald": {"color": PALETTE[2], "dash": "dot", "width": 2.5},
    "r": {"color": PALETTE[3], "dash": "dash", "width": 2.5},
    "r*": {"color": ACCENT, "dash": "solid", "width": 2.5},
}
_LINES[STAND_IN] = _LINES["r*"]
_MARKERS = {"Wald": "square", "r": "diamond", "r*": "circle"}
_GUIDE = {"color": faint(GREY, 0.7), "width": 1}
_SHOWN = 2.7
"""The figure reaches at least to where r is this large."""


@figure_of.register
def distributions(result: Confidence) -> Figure:
    """The confidence distributions with their intervals under them, and the profile.

    >>> import markovlik as mk
    >>> shown = distributions(mk.confidence(mk.fit("0011101000110"), "pi(1)"))
    >>> [trace["name"] for trace in shown["data"] if trace.get("showlegend", True)]
    ['Wald', 'r', 'r*']
    """
    profile, ends, share = result.profile, result.intervals.dropna(), tail(result.confidence_level)
    low, high = _span(result)
    grid, values = np.linspace(low, high, 121), profile["value"].to_numpy()
    wald = (result.estimate - grid) / result.se
    curves = {name: (values, column.to_numpy()) for name, column in result.distributions.items()}
    curves["Wald"] = grid, ndtr(-wald)
    traces = [
        _curve(str(name), x, y, hovertemplate="%{x:.4g}: %{y:.3f}")
        for name, (x, y) in curves.items()
        if np.isfinite(y).any()
    ]
    rows = -0.1 - 0.085 * np.arange(len(ends))
    for height, (name, limits) in zip(rows, ends.iterrows(), strict=True):
        tips = np.where(np.isinf(limits), ["triangle-left", "triangle-right"], "line-ns-open")
        bar: Spec = {"mode": "lines+markers", "showlegend": False, "hovertemplate": "%{text}"}
        bar |= {"marker": {"symbol": tips.tolist(), "size": 9, "line": {"width": 2}}}
        bar |= {"line": _LINES[str(name)] | {"dash": "solid", "width": 3}}
        bar |= {"text": [f"{x:.4g}" for x in limits], "cliponaxis": False}
        traces.append(_curve(str(name), np.clip(limits.to_numpy(), low, high), [height] * 2, **bar))
    right: Spec = {"xaxis": "x2", "yaxis": "y2", "showlegend": False}
    right["hovertemplate"] = "%{x:.4g}: %{y:.3g}"
    if np.isfinite(result.se):
        traces.append(_curve("Wald", grid, -(wald**2) / 2, **right))
    traces.append(_curve("r", values, -(profile["r"].to_numpy() ** 2) / 2, **right))
    shapes = [_level(share, 0), _level(1 - share, 0), _level(-(result.z**2) / 2, 1)]
    if result.value is not None:
        shapes += [_mark(result.value, 0), _mark(result.value, 1)]
    across = {"title": {"text": text(result.interest)}, "range": [low, high]}
    names = ["widened" if name == STAND_IN else name for name in ends.index]
    ticks = {"tickvals": [*rows, 0, 0.5, 1], "ticktext": [*names, "0", "0.5", "1"]}
    ml = result.fit.estimator.is_likelihood
    objective = "Profile log-likelihood" if ml else f"Adjusted {result.fit.method} profile"
    return figure(
        traces,
        **panels(["Confidence distributions and intervals", objective]),
        xaxis=across,
        xaxis2=across,
        yaxis={"range": [-0.1 - 0.085 * len(ends), 1.03], "showgrid": False} | ticks,
        yaxis2={"title": {"text": "below the maximum"}, "range": [-max(4, result.z**2 / 1.8), 0.1]},
        shapes=shapes,
        showlegend=True,
        legend={"y": 1.1},
        margin={"t": 60},
    )


@figure_of.register
def tails(result: TailErrors) -> Figure:
    """Both tail errors against n, with bars of two Monte Carlo standard errors."""
    table, target = result.table, tail(result.confidence_level)
    lengths, traces = table.index.unique("n").to_numpy(), []
    for panel, side in enumerate(("below", "above")):
        for place, name in enumerate(STATISTICS):
            rows = table.xs(name, level="interval")
            bars = two_errors(rows[side], rows[f"{side}_se"], str(_LINES[name]["color"]))
            more = on(panel) | {"showlegend": not panel}
            more |= {"mode": "lines+markers", "marker": {"symbol": _MARKERS[name], "size": 8}}
            more |= {"error_y": bars, "customdata": lengths, "cliponaxis": False}
            more |= {"hovertemplate": "n = %{customdata}: %{y:.2%}"}
            traces.append(
                _curve(name, lengths * 1.03 ** (place - 1), rows[side].to_numpy(), **more)
            )
    highest = table[["below", "above"]].to_numpy() + 2 * table[["below_se", "above_se"]].to_numpy()
    top = 1.05 * np.nanmax([2 * target, *highest.ravel()])
    across = {"title": {"text": "symbols n"}, "type": "log", "tickvals": lengths}
    up = {"range": [0, top], "tickformat": ".1~%"}
    return figure(
        traces,
        **panels(["Truth below the interval", "Truth above the interval"]),
        xaxis=across,
        xaxis2=across,
        yaxis=up | {"title": {"text": "share of samples"}},
        yaxis2=up,
        shapes=[_level(target, 0, width=1.5), _level(target, 1, width=1.5)],
        legend={"y": 1.1},
        margin={"t": 60},
    )


def _span(result: Confidence) -> tuple[float, float]:
    """The values to show: the body of the profile, every finite limit, and the tested value."""
    profile = result.profile
    points = [*profile["value"][profile["r"].abs() <= _SHOWN], *result.intervals.to_numpy().flat]
    if result.value is not None and profile["value"].min() < result.value < profile["value"].max():
        points.append(result.value)
    finite = [x for x in points if np.isfinite(x)]
    margin = 0.04 * (max(finite) - min(finite))
    return min(finite) - margin, max(finite) + margin


def _curve(name: str, x: object, y: object, **more: object) -> Spec:
    look = {"name": name, "legendgroup": name, "mode": "lines", "line": _LINES[name]}
    return {"x": x, "y": y} | look | more


def _level(y: float, panel: int, width: float = 1) -> Spec:
    return rule("y", y, panel, _GUIDE | {"width": width})


def _mark(x: float, panel: int) -> Spec:
    label = {"text": "tested", "font": {"size": 12, "color": GREY}, "yanchor": "top"}
    return rule("x", x, panel, _GUIDE) | {"label": label}
