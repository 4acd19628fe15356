"""A fit's chances along one of its terms, over the shares that were seen."""

import calendar

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import YEAR
from markovlik.plots.chain import short
from markovlik.plots.style import (
    ABOVE,
    SERIES,
    Figure,
    Spec,
    axis,
    band,
    error_bars,
    figure,
    on,
    panels,
    text,
)
from markovlik.transitions.result import TransitionFit
from markovlik.transitions.seasons import Season
from markovlik.transitions.terms import Category, Term

MOST_PANELS, MOST_MOVES, STRONGEST = 6, 4, 3
POINTS = 73
_VAGUE = 0.9
"""The width of an interval from which an estimate says nothing, and is not drawn."""
_RARE = 30
"""A move seen less often has a band so wide that it hides the others."""
_FAINT_COUNT = 10
"""Steps behind an observed share, below which it is mostly noise and is not drawn."""


def along(fit: TransitionFit, name: str) -> Figure:
    """A panel for each of the states most often left, with its commonest moves but staying.

    Lines and bands, or bars for groups, are fitted with the other terms at their usual values.
    Hollow points are the shares seen. Under a hidden layer, the lines are those of the largest
    class or regime, and no share is drawn.
    """
    effects, states = fit.term_effects, fit.data.states
    term, sources = effects.variable(name), effects.frame.source_names
    (grid, p, low, high), moves, seen = _chances(fit, term), _moves(fit), fit.observed(name)
    left = [a for a in np.argsort(-moves.sum(axis=1), kind="stable") if moves[a].any()]
    left, traces = sorted(left[:MOST_PANELS]), []
    targets = {a: np.argsort(-moves[a], kind="stable")[:MOST_MOVES] for a in left}
    drawn = sorted({b for a in left for b in targets[a] if moves[a, b]})
    for i, b in enumerate(drawn):
        colour, listed = SERIES[i % len(SERIES)], False
        shift = 0.5 * ((i + 0.5) / len(drawn) - 0.5) if isinstance(term, Category) else 0
        for panel, a in enumerate(left):
            if b not in targets[a] or not moves[a, b]:
                continue
            own = seen[(seen["from"] == sources[a]) & (seen["to"] == states[b])]
            own = own[(own["steps"] >= _FAINT_COUNT) & (not fit.has_layer)]
            shares = {"x": _x(term, own["at"].to_numpy() + shift), "y": own["observed"].to_numpy()}
            look = {"mode": "markers", "marker": {"color": colour, "symbol": "circle-open"}}
            draw = _bars if isinstance(term, Category) else _curve
            x = _x(term, term.place(grid) + shift)
            *rest, main = shares | look, *draw(x, p[:, a, b], low[:, a, b], high[:, a, b], colour)
            both = on(panel) | {"name": f"to {short(states[b], 24)}", "legendgroup": str(b)}
            traces += [both | part | {"showlegend": False} for part in rest]
            traces.append(both | main | {"showlegend": not listed})
            listed = True
    columns = 2 if len(left) in (2, 4) else min(len(left), 3)
    titles = [f"from {short(sources[a], 24)}" if len(sources) > 1 else "" for a in left]
    layout = panels(titles, columns)
    for panel in range(len(left)):
        title = {"text": text(name) if panel + columns >= len(left) else ""}
        layout[axis("xaxis", panel)] = _axis(term) | {"title": title}
        # A rare move's upper limit can be near 1, and would flatten the whole panel.
        own = [x for x in traces if x["yaxis"] == axis("y", panel) and "fill" not in x]
        top = 1.3 * max(np.nanmax(x["y"], initial=0.001) for x in own)
        scale = (
            {"rangemode": "tozero"} if isinstance(term, Category) else {"range": [0, min(top, 1)]}
        )
        layout[axis("yaxis", panel)] = scale
    layout["yaxis"]["title"] = {"text": "chance of the move"}
    height = 140 + 200 * layout["grid"]["rows"]
    return figure(traces, **layout, **ABOVE, height=height, showlegend=True)


def strongest(fit: TransitionFit, name: str) -> Figure:
    """In one panel, the few moves whose counts the term changes most."""
    term, states = fit.term_effects.variable(name), fit.data.states
    sources, (grid, p, low, high) = fit.term_effects.frame.source_names, _chances(fit, term)
    moves, traces = _moves(fit), []
    # The root of a count has a steady variance, so common and rare moves are compared fairly.
    roots = np.sqrt(p * fit.term_effects.frame.pairs.sum(axis=1, keepdims=True))
    change = np.nan_to_num(np.fmax.reduce(roots) - np.fmin.reduce(roots))
    change[moves == 0] = 0
    shown = np.argsort(-change, axis=None, kind="stable")[: min(STRONGEST, (change > 0).sum())]
    for i, (a, b) in enumerate(zip(*np.unravel_index(shown, moves.shape), strict=True)):
        shift = 0.5 * ((i + 0.5) / len(shown) - 0.5) if isinstance(term, Category) else 0
        draw = _bars if isinstance(term, Category) else _curve
        x = _x(term, term.place(grid) + shift)
        *rest, main = draw(x, p[:, a, b], low[:, a, b], high[:, a, b], SERIES[i])
        move = [sources[a], states[b]] if len(sources) > 1 else [states[b]]
        both = {"name": "→".join(short(x, 12) for x in move), "legendgroup": str(i)}
        traces += [*(both | part | {"showlegend": False} for part in rest), both | main]
    return figure(
        traces,
        xaxis=_axis(term) | {"title": {"text": text(name)}},
        yaxis={"title": {"text": "chance"}, "rangemode": "tozero"},
        showlegend=True,
    )


def _chances(fit: TransitionFit, term: Term) -> tuple[Array, Array, Array, Array]:
    """A grid of the term's values, and at each the (sources, k) chances with their limits."""
    effects, grid = fit.term_effects, term.grid(POINTS)
    p, low, high = effects.by_source(effects.values_at({}) | {term.name: grid}, len(grid))
    p, high = np.where(high - low < _VAGUE, [p, high], np.nan)
    return grid, p, low, high


def _moves(fit: TransitionFit) -> Array:
    """The counts of the moves that are worth drawing, and 0 for stays and rare ones."""
    pairs = fit.term_effects.frame.pairs
    moves = pairs * (1 - np.eye(pairs.shape[1]) if len(pairs) > 1 else 1)
    return np.where(moves < min(_RARE, moves.max()), 0, moves)


def _curve(x: Array, p: Array, low: Array, high: Array, colour: str) -> list[Spec]:
    return [
        band(x, low, high, colour),
        {"x": x, "y": p, "mode": "lines", "line": {"color": colour}},
    ]


def _bars(x: Array, p: Array, low: Array, high: Array, colour: str) -> list[Spec]:
    bars = error_bars(p, low, high, colour)
    return [{"x": x, "y": p, "mode": "markers", "marker": {"color": colour}, "error_y": bars}]


def _x(term: Term, places: Array) -> Array:
    if term.dates and not isinstance(term, Season):
        return pd.to_datetime(places, unit="D").round("s").to_numpy().astype(str)
    return places


def _axis(term: Term) -> Spec:
    if isinstance(term, Category):
        labels = [short(level, 14) for level in term.levels]
        ticks = {"tickvals": list(range(len(labels))), "ticktext": labels, "showgrid": False}
        return ticks | {"range": [-0.5, len(labels) - 0.5]}
    if isinstance(term, Season) and term.yearly:
        months = {"tickvals": np.arange(4) * YEAR / 4, "ticktext": calendar.month_abbr[1::3]}
        return months | {"range": [0, YEAR]}
    if isinstance(term, Season) and term.dates and term.period in (1, 7):
        places = np.arange(7.0) if term.period == 7 else np.arange(4) / 4
        names = [term.write_place(x)[: 3 if term.period == 7 else 5] for x in places]
        return {"tickvals": places, "ticktext": names}
    return {}
