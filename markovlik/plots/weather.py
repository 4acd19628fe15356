"""The first lesson's likelihoods: of a few days, factor by factor, and of a long record."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markovlik.plots import style
from markovlik.plots.style import ACCENT, Figure, Spec

COLOURS = {"sun": "#e69f00", "rain": "#3d9be0"}
_MARKERS = {"sun": "circle", "rain": "diamond-tall"}
_ALPHA = {"title": {"text": "α, the chance of rain after sun"}, "fixedrange": True}


def _curve(values: pd.Series) -> Spec:
    spots = {"x": values.index.to_numpy(), "y": values.to_numpy(), "name": "likelihood"}
    look = {"line": style.line("ML"), "hovertemplate": "α = %{x:.3f}: %{y:.3g}<extra></extra>"}
    return spots | look | {"mode": "lines"}


def factors(
    days: Sequence[str], likelihood: pd.Series, guess: float, value: float, height: int
) -> Figure:
    """The days, each sunny one's factor at `guess`, and their product `value` on its curve."""
    above = {"xaxis": "x2", "yaxis": "y2", "hoverinfo": "skip"}
    symbols = {"symbol": [_MARKERS[day] for day in days], "size": 15}
    symbols["color"] = [COLOURS[day] for day in days]
    row = {"x": list(range(len(days))), "y": [1] * len(days), "mode": "markers", "marker": symbols}
    steps = {i + 0.5: days[i + 1] for i in range(len(days) - 1) if days[i] == "sun"}
    written = [
        f"<b>{guess:.2f}</b>" if after == "rain" else f"{1 - guess:.2f}" for after in steps.values()
    ]
    # Neighbouring factors take turns on two lines, so that a phone has room for them.
    heights = [-0.1 - 0.75 * (int(place) % 2) for place in steps]
    under = {"x": list(steps), "y": heights, "text": written, "mode": "text"}
    dot = {"x": [guess], "y": [value], "mode": "markers", "name": "guess", "cliponaxis": False}
    dot |= {"marker": {"color": ACCENT, "size": 15}, "hoverinfo": "skip"}
    hidden = {"visible": False, "fixedrange": True}
    return style.figure(
        [_curve(likelihood), dot, row | above, under | above],
        xaxis=_ALPHA | {"range": [0, 1]},
        yaxis={"title": {"text": "likelihood"}, "range": [0, 1.1 * likelihood.max()]}
        | {"domain": [0, 0.68], "fixedrange": True},
        xaxis2=hidden | {"range": [-0.5, len(days) - 0.5], "anchor": "y2"},
        yaxis2=hidden | {"range": [-1.4, 1.7], "domain": [0.72, 1], "anchor": "x2"},
        showlegend=False,
        height=height,
        margin={"t": 4, "r": 8},
    )


def narrowing(
    relative: pd.Series, interval: tuple[float, float], truth: float, height: int
) -> Figure:
    """The likelihood over its maximum, shaded across the interval, with the true value marked."""
    inside = relative.loc[interval[0] : interval[1]]
    shade = style.band(inside.index, np.zeros(len(inside)), inside, style.COLOURS["ML"])
    label = {"x": truth, "y": 1, "yref": "y domain", "yanchor": "bottom"}
    return style.figure(
        [shade, _curve(relative)],
        xaxis=_ALPHA | {"range": [0, relative.index[-1]]},
        yaxis={"title": {"text": "likelihood / its peak"}, "range": [0, 1.05], "fixedrange": True},
        shapes=[style.rule("x", truth)],
        annotations=[label | {"text": f"the true α = {truth:g}"}],
        showlegend=False,
        height=height,
        margin={"t": 24, "r": 8},
    )
