"""Least-false values and their errors as the truth leaves the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import (
    ABOVE,
    COLOURS,
    DOTTED,
    GREY,
    ROW_GAP,
    Figure,
    Spec,
    axis,
    broad_lines,
    faint,
    figure,
    on,
    panels,
    rule,
    text,
)
from markovlik.theory.departures import position
from markovlik.theory.least_false import LeastFalse
from markovlik.theory.robustness import Robustness

LENGTHS = np.geomspace(20, 100_000, 75).round()
THIN = 0.2
"""The share of a panel's height under which curves get a close view."""
EPSILON = {"title": {"text": "departure ε"}}
LOG_N = {"title": {"text": "length n"}, "type": "log", "dtick": 1, "tickformat": ",d"}


@figure_of.register
def least_false_curves(
    result: Robustness,
    parameters: Sequence[str] | None = None,
    *,
    epsilon: float | None = None,
    close_up: Sequence[str] | None = None,
) -> Figure:
    """A panel for each parameter, by default the first four. Its target and ε are dotted.

    A parameter in `close_up` has a second panel, without the method that strays furthest. By
    default those are the `squeezed` ones. For Kimura's model under `unequal_transitions` these
    are Hjort and Varin's figures 7.1 and 7.2.
    """
    close_up = squeezed(result) if close_up is None else close_up
    model, views = result.model, list[tuple[int, str, Spec]]()
    for i in (position(model, name) for name in parameters or model.parameters[:4]):
        title, scale = f"Least-false <b>{text(model.symbols[i])}</b>", {}
        if not np.nan_to_num(result.bias[..., i]).any() and not np.ptp(result.target[:, i]):
            span = 0.05 * np.ptp(model.bounds[i])
            scale = {"range": result.target[0, i] + np.array([-span, span])}
        views.append((i, title, scale))
        if model.parameters[i] in close_up:
            low, high = _close_ends(result, i)
            margin = 0.1 * (high - low) or 0.05 * np.ptp(model.bounds[i])
            views.append((i, f"{title}, close up", {"range": [low - margin, high + margin]}))
    layout = panels([title for _, title, _ in views], min(len(views), 2))
    traces, targets, shapes = [], [], []
    for panel, (i, _, scale) in enumerate(views):
        traces += _curves(result, result.epsilons, result.least_false[..., i], panel)
        target = {"x": result.epsilons, "y": result.target[:, i], "name": "target", "mode": "lines"}
        look = {"line": DOTTED, "legendgroup": "target", "showlegend": panel == 0}
        targets.append(target | look | on(panel))
        shapes += _mark(epsilon, panel)
        layout |= {axis("xaxis", panel): EPSILON, axis("yaxis", panel): scale}
    rows, layout["grid"]["ygap"] = layout["grid"]["rows"], ROW_GAP
    return figure(traces + targets, shapes=shapes, height=100 + 210 * rows, **layout, **ABOVE)


def squeezed(result: Robustness) -> list[str]:
    """The parameters for which one method strays so far that the others merge in a thin band."""
    found = []
    for i, name in enumerate(result.model.parameters):
        whole = np.ptp(_ends(result.least_false[..., i], result.target[:, i]))
        if 1e-4 * whole < np.ptp(_close_ends(result, i)) < THIN * whole:
            found.append(name)
    return found


def _close_ends(result: Robustness, i: int) -> Array:
    """The narrowest range that holds a parameter's target and all methods but one."""
    values, target = result.least_false[..., i], result.target[:, i]
    without_one = (_ends(np.delete(values, j, axis=0), target) for j in range(len(values)))
    return min(without_one, key=np.ptp)


def _ends(values: Array, target: Array) -> Array:
    known = np.append(values[np.isfinite(values)], target)
    return np.array([np.nanmin(known), np.nanmax(known)])


@figure_of.register
def implied_law(limit: LeastFalse) -> Figure:
    """The true stationary law, beside the one that the least-false value implies."""
    states = [text(state) for state in limit.model.states]
    implied = f"implied by {text(limit.method)}"
    laws = {"true": (limit.true_law, GREY), implied: (limit.law, COLOURS[limit.method])}
    return figure(
        [
            {"type": "bar", "x": states, "y": law, "name": name, "marker": {"color": colour}}
            for name, (law, colour) in laws.items()
        ],
        xaxis={"type": "category", "title": {"text": "state"}},
        yaxis={"title": {"text": "long-run share π"}},
        height=300,
    )


def error_curves(
    result: Robustness, parameter: str | None = None, *, epsilon: float | None = None
) -> Figure:
    """A parameter's bias, and the total variation error of the implied stationary law."""
    i = position(result.model, parameter)
    titles = [f"Bias of <b>{text(result.model.symbols[i])}</b>", "Error of the stationary law"]
    return figure(
        _curves(result, result.epsilons, result.bias[..., i], 0)
        + _curves(result, result.epsilons, result.law_error, 1),
        shapes=[rule("y", 0, 0), *_mark(epsilon, 0), *_mark(epsilon, 1)],
        xaxis=EPSILON,
        xaxis2=EPSILON,
        yaxis2={"rangemode": "nonnegative"},
        height=320,
        **panels(titles),
        **ABOVE,
    )


def rmse_curves(
    result: Robustness,
    parameter: str | None = None,
    *,
    epsilon: float,
    n: int,
    moving: bool = False,
) -> Figure:
    """A parameter's large-sample RMSE against n at one ε, and against ε at one n.

    While those two are `moving`, the titles leave out their values.
    """
    i, at = position(result.model, parameter), result.nearest(epsilon)
    of = f"RMSE of <b>{text(result.model.symbols[i])}</b>"
    where = [f"at ε = {result.epsilons[at]:g}", f"at n = {n:,}"]
    if moving:
        where = ["at this ε", "at this n"]
    logarithmic = {"type": "log", "dtick": "D2", "tickformat": "~g"}
    return figure(
        _curves(result, LENGTHS, result.rmse(LENGTHS)[:, :, at, i], 0)
        + _curves(result, result.epsilons, result.rmse(n)[..., i], 1),
        shapes=[*_mark(n, 0), *_mark(epsilon, 1)],
        xaxis=LOG_N,
        xaxis2=EPSILON,
        yaxis=logarithmic,
        yaxis2=logarithmic,
        height=320,
        **panels([f"{of} {x}" for x in where]),
        **ABOVE,
    )


def winner_map(
    result: Robustness,
    parameter: str | None = None,
    *,
    point: tuple[float, float] | None = None,
) -> Figure:
    """The method of least RMSE for a parameter, over ε and n, with a `point` (ε, n) marked."""
    i = position(result.model, parameter)
    winners = result.winners(LENGTHS)[..., i]
    traces = []
    labels = panels([f"Least RMSE for <b>{text(result.model.symbols[i])}</b>"])["annotations"]
    for name in sorted(set(winners.ravel().tolist()) - {""}, key=lambda name: (len(name), name)):
        here = winners == name
        colour = faint(COLOURS[name] if name in result.limits else _TIES.get(name, GREY), 0.55)
        traces.append(
            _filled(here, _edges(result.epsilons), np.exp(_edges(np.log(LENGTHS))))
            | {"name": name, "fillcolor": colour, "showlegend": True}
        )
        if here.mean() > 0.02:
            row, column = _deepest(here)
            place = {"x": result.epsilons[column], "y": np.log10(LENGTHS[row])}
            labels.append(place | {"text": f"<b>{name}</b>", "font": {"size": 16}})
    if point:
        dot = {"size": 11, "color": "white", "line": {"color": "#222222", "width": 2}}
        traces.append(
            {"x": [point[0]], "y": [point[1]], "mode": "markers", "marker": dot}
            | {"showlegend": False, "hoverinfo": "skip", "cliponaxis": False}
        )
    return figure(
        traces,
        annotations=labels,
        xaxis=EPSILON | {"showgrid": False, "range": result.epsilons[[0, -1]]},
        yaxis=LOG_N | {"showgrid": False, "range": np.log10(LENGTHS[[0, -1]])},
        legend=ABOVE["legend"] | {"itemclick": False, "itemdoubleclick": False},
        margin=ABOVE["margin"],
    )


def winner_table(result: Robustness, parameter: str | None = None) -> pd.DataFrame:
    """The cells of `winner_map`, one to a row."""
    winners = result.winners(LENGTHS)[..., position(result.model, parameter)]
    across, up = np.meshgrid(result.epsilons, LENGTHS.astype(int))
    return pd.DataFrame({"ε": across.ravel(), "n": up.ravel(), "least RMSE": winners.ravel()})


_TIES = {"ML = QL": "#56b4e9", "ML = PL": "#cc79a7", "PL = QL": "#c99700"}


def _curves(result: Robustness, x: Array, values: Array, panel: int) -> list[Spec]:
    return [
        {"x": x, "y": y, "mode": "lines", "line": line}
        | {"name": method, "legendgroup": method, "showlegend": panel == 0}
        | on(panel)
        for (method, line), y in zip(broad_lines(result.limits).items(), values, strict=True)
    ]


def _mark(x: float | None, panel: int) -> list[Spec]:
    """A line at a slider's value. By its name the dashboard moves it without a redraw."""
    return [] if x is None else [rule("x", x, panel) | {"name": "mark"}]


def _filled(region: Array, across: Array, up: Array) -> Spec:
    """The cells of a region, between these edges, as a box for each run of them in a column."""
    changes = np.diff(np.pad(region.T * 1, ((0, 0), (1, 1))))
    (column, first), (_, after) = np.nonzero(changes == 1), np.nonzero(changes == -1)
    left, right, low, high = across[column], across[column + 1], up[first], up[after]
    gap = np.full(len(column), np.nan)
    x, y = [left, right, right, left, gap], [low, low, high, high, gap]
    look = {"mode": "none", "fill": "toself", "hoveron": "fills", "hoverinfo": "name"}
    return {"x": np.ravel(x, "F"), "y": np.ravel(y, "F")} | look


def _edges(centres: Array) -> Array:
    return np.concatenate([centres[:1], (centres[:-1] + centres[1:]) / 2, centres[-1:]])


def _deepest(region: Array) -> tuple[int, int]:
    """The cell of a region that lies furthest from its edge."""
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(region, 1), 1 / np.array(region.shape))[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return int(row), int(column)
