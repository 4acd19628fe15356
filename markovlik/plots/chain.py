"""A chain as a diagram, its matrix as a heat map, its stationary law and a path."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from markovlik.chains.dynamics.result import FittedChain
from markovlik.common import Array
from markovlik.plots.dispatch import figure_of
from markovlik.plots.labels import NARROW, WIDE
from markovlik.plots.lettering import ArrowLabel, Lettering
from markovlik.plots.style import ACCENT, GREY, INK, Figure, Spec, faint, figure, text

MOST_DRAWN = 12
"""States in a diagram. A longer walk loses its middle; any other chain becomes a heat map."""
MOST_LABELS = 16
"""Arrows that carry their number. With more, the numbers show on pointing."""
MOST_CELLS = 200
"""Rows and columns of a heat map."""


def short(label: str, most: int = 24) -> str:
    """A label for Plotly, without its middle if it is long: like names often differ at the end.

    >>> short("unemployed for over a year", 16)
    'unemployed…a year'
    """
    tail = most * 3 // 8
    return text(label if len(label) <= most + 1 else f"{label[: most - tail]}…{label[-tail:]}")


def named_rows(names: Sequence[str], most: int = 24) -> Spec:
    """An axis with a name for each of 0, 1, ..., from the top down. A long move takes two lines."""
    labels = [
        ("→" if len(name) <= 16 else "<br>→ ").join(short(x, most) for x in name.split("→", 1))
        for name in names
    ]
    ticks = {"tickvals": list(range(len(names))), "ticktext": labels, "ticks": ""}
    return ticks | {"range": [len(names) - 0.5, -0.5], "showgrid": False}


def diagram(
    matrix: ArrayLike, states: Sequence[str], *, rates: bool = False, tallest: int = 440
) -> Figure:
    """States as discs, and moves as arrows that thicken with their probability or rate.

    Parameters
    ----------
    matrix : (k, k) array
        Transition probabilities, or with `rates` a generator. NaN and 0 draw no arrow.
    states : list of str
        The labels. A chain that only steps to neighbours in this order is drawn in a line.
    tallest : int
        The greatest height, in pixels.

    >>> len(diagram([[0.9, 0.1], [0.3, 0.7]], ["dry", "wet"])["data"]) > 4
    True
    """
    weights = np.nan_to_num(np.array(matrix, dtype=float))
    if rates:
        np.fill_diagonal(weights, 0)
    k, labels = len(weights), [str(state) for state in states]
    in_line = not (np.triu(weights, 2).any() or np.tril(weights, -2).any())
    if k > MOST_DRAWN and not in_line:
        return heat_map(matrix, states, rates=rates)
    listed = [
        {"from": labels[a], "to": labels[b], "rate" if rates else "probability": weights[a, b]}
        for a, b in np.argwhere(weights > 0)
    ]
    if k > MOST_DRAWN:
        kept = [0, 1, 2, 3, k // 2, k - 4, k - 3, k - 2, k - 1]
        weights, labels, k = weights[np.ix_(kept, kept)], [labels[i] for i in kept], len(kept)
        weights[4], weights[:, 4], labels[4] = 0, 0, "⋯"

    # Points of the plane are complex numbers, and neighbours are 1 apart.
    if in_line:
        centres, outward = np.arange(k) + 0j, np.full(k, 1j)
        outward[[0, -1]] = -1, 1
    else:
        outward = np.exp(1j * np.pi * (0.5 + (1 - 2 * np.arange(k)) / k))
        centres = outward / (2 * np.sin(np.pi / k))
    radius = head = 0.15 if k <= 4 else 0.22
    if max(map(len, labels)) > 3:
        radius = 0.22 if k <= 4 else 0.27
    moves = np.argwhere(weights > 0)
    traces, heads, places, reach = [], [], [], [centres + radius * s for s in (1, -1, 1j, -1j)]
    for a, b in moves:
        if a == b:
            path, own = _loop(centres[a], outward[a], radius)
        else:
            path, own = _arc(centres[a], centres[b], radius, weights[b, a] > 0)
        share = np.sqrt(weights[a, b] / weights.max())
        stroke = {"color": faint(GREY, round(0.5 + 0.4 * share, 2)), "width": 0.8 + 2.8 * share}
        traces.append(_xy(path[:-1]) | {"mode": "lines", "line": stroke, "hoverinfo": "skip"})
        along = (path[-1] - path[-3]) / abs(path[-1] - path[-3]) * head * (0.3 + 0.2 * share)
        heads += [*(path[-1] - along * np.array([0, 1 + 0.45j, 1 - 0.45j, 0])), np.nan]
        places.append(own)
    solid = {"mode": "lines", "fill": "toself", "line": {"width": 0}, "hoverinfo": "skip"}
    traces.append(_xy(heads) | solid | {"fillcolor": GREY})
    ring = np.append(radius * np.exp(2j * np.pi * np.linspace(0, 1, 41)), np.nan)
    discs = np.add.outer(centres[[label != "⋯" for label in labels]], ring).ravel()
    rim = {"fillcolor": faint(ACCENT, 0.22), "line": {"color": ACCENT, "width": 1.5}}
    traces.append(_xy(discs) | solid | rim)
    spots = [own[0] for own in places]
    tips = [f"{text(labels[a])} → {text(labels[b])}: {weights[a, b]:.4g}" for a, b in moves]
    unseen = {"mode": "markers", "marker": {"opacity": 0}, "hoverinfo": "text"}
    traces.append(_xy([*centres, *spots]) | unseen | {"hovertext": [*map(text, labels), *tips]})
    points = np.concatenate([*reach, spots])
    across, up = ([part.min() - 0.2, part.max() + 0.2] for part in (points.real, points.imag))
    numbers = []
    if len(moves) <= (3 * k if in_line else MOST_LABELS):
        for (a, b), own in zip(moves, places, strict=True):
            beside = in_line and 0 < a + b < 2 * k - 2  # the loops at the ends have room
            lift = (10 if b >= a else -10) if beside else 0
            numbers.append(ArrowLabel(f"{weights[a, b]:.3g}", own, lift))
    lettering = Lettering(labels, centres, radius, numbers, complex(np.ptp(across), np.ptp(up)))
    height = min(190 if in_line else _ring_height(k), tallest)
    bare = {"visible": False, "fixedrange": True, "constrain": "domain"}
    return figure(
        traces,
        xaxis=bare | {"range": across},
        yaxis=bare | {"range": up, "scaleanchor": "x"},
        showlegend=False,
        meta={"numbers": listed, "narrow": lettering.layout(NARROW, height)},
        **lettering.layout(WIDE, height),
    )


@figure_of.register
def _fitted_chain(chain: FittedChain) -> Figure:
    return diagram(chain.P, chain.states)


def heat_map(
    matrix: ArrayLike, states: Sequence[str], *, rates: bool = False, form: str = ".3g"
) -> Figure:
    """The matrix with rows "from" and columns "to", and its numbers where they fit.

    >>> heat_map([[0.9, 0.1], [0.3, 0.7]], ["dry", "wet"])["data"][0]["type"]
    'heatmap'
    """
    values = np.asarray(matrix, dtype=float)[:MOST_CELLS, :MOST_CELLS]
    labels = [text(state) for state in states[:MOST_CELLS]]
    k = len(labels)
    ticks = {"type": "category", "showgrid": False, "showline": False, "ticks": ""}
    ticks["labelalias"] = {text(x): short(x, 16) for x in states[:MOST_CELLS] if len(x) > 16}
    cut = f" (the first {k} of {len(states):,} states)" if k < len(states) else ""
    trace = {
        "type": "heatmap",
        "z": np.maximum(values, 0) if rates else values,
        "x": labels,
        "y": labels,
        "zmin": 0,
        "zmax": float(np.nanmax(values, initial=1e-300)),
        "colorscale": [[0, faint(ACCENT, 0.06)], [1, faint(ACCENT, 0.85)]],
        "showscale": k > 10,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": "%{y} → %{x}: %{z:.4g}<extra></extra>",
    }
    if k <= 10:
        cells = [["" if np.isnan(x) else f"{x:{form}}" for x in row] for row in values]
        trace |= {"text": cells, "texttemplate": "%{text}", "xgap": 3, "ygap": 3}
        trace |= {"hovertemplate": "%{y} → %{x}: %{text}<extra></extra>"}
        trace |= {"textfont": {"color": INK}}
    return figure(
        [trace],
        xaxis=ticks | {"title": {"text": "to" + cut}, "side": "top"},
        yaxis=ticks | {"title": {"text": "from"}, "autorange": "reversed"},
        height=min(120 + 50 * k, 420),
        margin={"l": 48, "r": 8, "t": 52, "b": 8},
    )


def law(probabilities: ArrayLike, states: Sequence[str]) -> Figure:
    """A bar for each state's stationary probability."""
    bars = {"type": "bar", "x": [text(s) for s in states], "y": np.asarray(probabilities)}
    return figure(
        [bars | {"hovertemplate": "%{x}: %{y:.4g}<extra></extra>"}],
        xaxis={"type": "category", "title": {"text": "state"}, "nticks": 16},
        yaxis={"title": {"text": "long-run share π"}},
        height=240,
        margin={"t": 8},
    )


def path(codes: ArrayLike, states: Sequence[str]) -> Figure:
    """A run of the chain, given as indices into `states`, against time."""
    labels = [text(state) for state in states]
    visited = [labels[code] for code in np.asarray(codes)]
    steps = {"x": np.arange(1, len(visited) + 1), "y": visited, "mode": "lines"}
    order = {"type": "category", "categoryorder": "array", "categoryarray": labels}
    return figure(
        [steps | {"line": {"shape": "hv", "width": 1.8}, "name": "state"}],
        xaxis={"title": {"text": "step"}, "showgrid": False},
        yaxis=order | {"title": {"text": "state"}, "range": [-0.5, len(labels) - 0.5]},
        height=240,
        margin={"t": 8},
    )


def _arc(start: complex, end: complex, radius: float, bent: bool) -> tuple[Array, Array]:
    """An arrow between two discs, bent if it has one coming back, and places for its label."""
    length = abs(end - start)
    along = (end - start) / length
    turn = np.exp(0.45j / length * bent)
    first, last = start + radius * along * turn, end - 1.08 * radius * along / turn
    middle = (first + last) / 2 + 0.07j * along * bent
    t = np.linspace(0, 1, 17)
    curve = (1 - t) ** 2 * first + 2 * t * (1 - t) * middle + t**2 * last
    # Long arrows cross at their middles, so they are labelled nearer their tails.
    return curve, curve[[8, 6, 10, 4, 12] if length < 1.01 else [4, 3, 5, 2, 6, 11, 12, 10, 13]]


def _loop(centre: complex, outward: complex, radius: float) -> tuple[Array, Array]:
    """An arrow from a disc to itself, and its label's place."""
    circle = 1.4 + 0.72 * np.exp(1j * np.linspace(2.4, -2.35, 25))
    spot = centre + outward * (2.12 * radius + 0.12 * (outward != 1j))
    return centre + outward * radius * circle, np.array([spot])


def _ring_height(k: int) -> int:
    """In pixels, for k states round a circle."""
    if k <= 3:
        return 340
    return 380 if k <= 6 else 440


def _xy(points: ArrayLike) -> Spec:
    plane = np.asarray(points, dtype=np.complex64)
    return {"x": plane.real.copy(), "y": np.where(np.isnan(plane), np.nan, plane.imag)}
