"""Classes and regimes: where each lies, and how they differ."""

import numpy as np

from markovlik.plots.chain import short
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import GREY, SERIES, Figure, Spec, error_bars, faint, figure, text
from markovlik.prediction.decoding import Decoding
from markovlik.transitions.result import TransitionFit

MOST_POINTS = 1500
"""Along a sequence. A longer one is drawn as the means of equal stretches."""
MOST_ROWS = 16

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star")


def posterior(found: Decoding, record: int = 0, span: tuple[int, int] | None = None) -> Figure:
    """The chances of the regimes along one record, from 0, or along a `span` of its positions.

    >>> import markovlik as mk
    >>> found = mk.fit_hidden("ab" * 50 + "cd" * 30).decode()
    >>> [trace["name"] for trace in posterior(found)["data"]]
    ['regime 1', 'regime 2']
    """
    first, last = span or (1, found.lengths[record])
    rows = found.firsts[record] + first - 1 + np.array([0, last - first + 1])
    points = min(last - first + 1, MOST_POINTS)
    edges = np.linspace(rows[0], rows[1], points + 1).round().astype(int)
    sums = np.add.reduceat(found.chances[:, : rows[1]], edges[:-1], axis=1)
    middles, times = (edges[:-1] + edges[1:] - 1) // 2, found.data.times
    x, title = middles - found.firsts[record] + 1, "position"
    if times is not None:
        x, title = found.times(middles), text(times.name or "time")
    traces = [
        {"x": x.astype(str) if x.dtype.kind == "M" else x, "y": chances, "stackgroup": "all"}
        | {"name": f"regime {j + 1}", "fillcolor": faint(_colour(j), 0.75), "mode": "lines"}
        | {"line": {"width": 0, "shape": "hvh", "color": _colour(j)}, "yhoverformat": ".3f"}
        for j, chances in enumerate(sums / np.diff(edges))
    ]
    return figure(
        traces,
        xaxis={"title": {"text": title}},
        yaxis={"title": {"text": "chance of each regime"}, "range": [0, 1], "fixedrange": True},
        legend={"traceorder": "normal"},
        hovermode="x unified",
        height=300,
    )


def laws(fit: TransitionFit, rows: int = MOST_ROWS) -> Figure:
    """Each hidden state's chances, with intervals, of the symbols or moves that differ most."""
    solution, table = fit.hidden.solution, fit.intervals()
    model, labels = solution.model, solution.cell_labels
    estimate, low, high = (
        solution.table(table[name].to_numpy())[:, model.seen]
        for name in ("estimate", "low", "high")
    )
    difference = fit.hidden.differences
    shown = np.sort(np.argsort(-difference)[: min(rows, np.isfinite(difference).sum())])
    names = [" → ".join(short(state) for state in labels[i]) for i in shown]
    traces = [
        {"x": estimate[j, shown], "y": np.arange(len(shown)) + offset, "text": names}
        | {"name": f"{fit.hidden.noun} {j + 1}", "mode": "markers", "marker": _marker(j)}
        | {"error_x": error_bars(estimate[j, shown], low[j, shown], high[j, shown], _colour(j))}
        | {"hovertemplate": "%{text}: %{x:.4f}"}
        for j, offset in enumerate(0.6 * (np.arange(model.count) + 0.5) / model.count - 0.3)
    ]
    some = (
        f"<br>the {len(shown)} that differ most"
        if len(shown) < np.isfinite(difference).sum()
        else ""
    )
    ticks = {"tickvals": list(range(len(shown))), "ticktext": names, "showgrid": False}
    rules = [
        {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
        | {"line": {"color": faint(GREY), "width": 1}}
        for y in np.arange(len(shown) - 1) + 0.5
    ]
    return figure(
        traces,
        xaxis={"title": {"text": f"chance, with its 95% interval{some}"}},
        yaxis=ticks | {"range": [len(shown) - 0.5, -0.5], "fixedrange": True},
        shapes=rules,
        height=110 + len(shown) * (14 + 8 * model.count),
    )


def membership(found: Decoding) -> Figure:
    """How sure the records are of their likeliest classes."""
    chances = found.informed
    edges = np.linspace(1 / len(chances), 1, 21)
    surest, likeliest = np.clip(chances.max(axis=0), edges[0], 1), chances.argmax(axis=0)
    traces = [
        {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "name": f"class {j + 1}"}
        | {"y": np.histogram(surest[likeliest == j], edges)[0], "marker": {"color": _colour(j)}}
        for j in range(len(chances))
    ]
    return figure(
        traces,
        xaxis={"title": {"text": "chance of a record's likeliest class"}},
        yaxis={"title": {"text": "records"}},
        legend={"traceorder": "normal"},
        barmode="stack",
        bargap=0.05,
        height=260,
    )


@figure_of.register
def decoded(found: Decoding) -> Figure:
    """How sure the records are of their classes, or the regimes along the longest record."""
    if found.noun == "class":
        return membership(found)
    return posterior(found, int(found.lengths.argmax()))


def figures(fit: TransitionFit) -> dict[str, Figure]:
    """A report's figures, by caption."""
    found, differences = fit.hidden.decoding, {f"How the {fit.hidden.plural} differ.": laws(fit)}
    if found.noun == "class":
        return differences | {"How sure the records are of their classes.": decoded(found)}
    longest = fit.data.names[int(found.lengths.argmax())]
    caption = f"The chance of each regime along {longest}, given all the data."
    along = {caption: decoded(found)}
    return differences | along if len(found.lengths) > 2 else along | differences


def _colour(j: int) -> str:
    return SERIES[j % len(SERIES)]


def _marker(j: int) -> Spec:
    return {"color": _colour(j), "size": 8, "symbol": _SYMBOLS[j % len(_SYMBOLS)]}
