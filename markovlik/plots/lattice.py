"""A grid of two colours, efficiency against cost, and a grid's estimates side by side."""

from collections.abc import Sequence

import numpy as np

from markovlik.common import Array
from markovlik.lattice.field import PARAMETERS
from markovlik.lattice.fitting import GridFits
from markovlik.lattice.grid import Grid
from markovlik.lattice.tradeoff import ENOUGH, BlockTradeoff
from markovlik.models.base import symbol
from markovlik.plots import labels, style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, COLOURS, MARKERS, Figure, Spec, axis, text

MOST_DRAWN = 300
"""Rows or columns of a grid. More would be under two pixels each."""
_PALE = style.faint(style.GREY, 0.22)


def field(
    spins: Array, colours: Sequence[str] = ("−1", "+1"), *, block: int | None = None
) -> Figure:
    """The cells as squares, blank where missing. `block` outlines one of PL's blocks of columns."""
    shown = spins[:MOST_DRAWN, :MOST_DRAWN]
    (rows, columns), shapes = shown.shape, []
    cells: Spec = {"type": "heatmap", "z": np.where(shown, shown, np.nan).astype("f4")}
    cells |= {"x": np.arange(columns) + 1, "y": np.arange(rows) + 1, "zmin": -1, "zmax": 1}
    cells |= {"colorscale": [[0, _PALE], [1, ACCENT]], "showscale": False, "hoverinfo": "skip"}
    if block is not None:
        left, top = columns // 2 + 0.5, 0.5 if block else (rows - 1) // 2 + 0.5
        box = {
            "x0": left,
            "x1": left + max(block, 1),
            "y0": top,
            "y1": top + (rows if block else 1),
        }
        shapes.append({"type": "rect", "line": {"color": COLOURS["PL"], "width": 3}} | box)
    key = "   ".join(
        f'<span style="color:{colour}">■</span> {text(name)}'
        for name, colour in zip(colours, (style.faint(style.GREY, 0.4), ACCENT), strict=True)
    )
    if shown.shape != spins.shape:
        key += f"   The first {rows} rows and {columns} columns"
    bare = {"showgrid": False, "showline": False, "constrain": "domain"}
    return style.figure(
        [cells | {"name": "cells", "meta": style.PLAIN}],
        shapes=shapes,
        annotations=style.panels([key])["annotations"],
        xaxis=bare | {"range": [0.5, columns + 0.5], "constraintoward": "left"},
        yaxis=bare | {"range": [rows + 0.5, 0.5], "scaleanchor": "x", "tickvals": [1, rows]},
        margin={"t": 26, "b": 28, "l": 32},
        height=int(np.clip(64 + 850 * rows / columns, 100, 400)),
    )


@figure_of.register
def _grid(grid: Grid) -> Figure:
    return field(grid.spins, grid.labels)


@figure_of.register
def efficiency_against_cost(
    result: BlockTradeoff, parameter: str = "beta", *, chosen: int | None = None, height: int = 340
) -> Figure:
    """From Besag's PL through larger blocks to ML, with 90% dotted.

    The `chosen` size of block is drawn larger. Points are named as far as there is room.
    """
    table = result.table
    x, y = table["cost per site"].to_numpy(), table[f"efficiency, {parameter}"].to_numpy()
    tip: Spec = {"hovertemplate": "%{customdata}: %{y:.4f} at a cost of %{x}<extra></extra>"}
    tip |= {"cliponaxis": False}
    sizes = [15 if size == chosen else 7 for size in result.columns]
    blocks = (
        {"x": x[:-1], "y": y[:-1], "customdata": table.index[:-1].tolist(), "name": "PL"}
        | {"mode": "lines+markers", "line": style.line("PL", 2)}
        | {"marker": {"symbol": MARKERS["PL"], "size": sizes, "opacity": 1}}
    )
    exact = {"x": x[-1:], "y": y[-1:], "customdata": table.index[-1:].tolist(), "name": "ML"}
    exact |= {"mode": "markers", "marker": {"color": COLOURS["ML"], "size": 13}}
    across, up = [-0.5, np.log10(max(x.max(), 64)) + 0.3], [0, 1.12]
    title = style.panels([f"Efficiency for {symbol(parameter)}, by columns in a block"])
    names = [*(str(size or "Besag") for size in result.columns), "ML"]
    first = [len(names) - 1, *(i for i, size in enumerate(result.columns) if size == chosen)]
    order = list(dict.fromkeys([*first, *range(len(names))]))
    panel = complex(labels.NARROW - 72, height - 100)
    points = (np.log10(x) - across[0]) / np.ptp(across) * panel.real + 1j * y / up[1] * panel.imag
    shifts = [np.array([15j] if name == "ML" else [5 - 16j, 16j]) for name in names]
    spots = labels.placed(
        [labels.Label(labels.size_of(names[i], 13), points[i] + shifts[i]) for i in order]
    )
    notes = [
        {"x": np.log10(x[i]), "y": y[i], "text": names[i], "font": {"size": 13}, "borderpad": 0}
        | {"xshift": shifts[i][spot].real, "yshift": shifts[i][spot].imag}
        for i, spot in zip(order, spots, strict=True)
        if spot is not None
    ]
    return style.figure(
        [blocks | tip, exact | tip],
        annotations=title["annotations"] + notes,
        shapes=[style.rule("y", ENOUGH)],
        xaxis={"title": {"text": "cost for each site"}, "type": "log", "range": across}
        | {"dtick": 1, "exponentformat": "SI"},
        yaxis={"title": {"text": "efficiency"}, "range": up},
        showlegend=False,
        height=height,
    )


@figure_of.register
def estimates(result: GridFits) -> Figure:
    """Each method's estimate and 95% interval, in a panel for α and one for β."""
    layout = style.panels([f"<b>{symbol(name)}</b>" for name in PARAMETERS])
    traces = []
    for i, name in enumerate(PARAMETERS):
        for place, (title, fit) in enumerate(result.fits.items()):
            estimate, low, high = result.table.loc[(name, title), ["estimate", "low", "high"]]
            marker = {"symbol": ["line-ns-open", MARKERS[fit.method], "line-ns-open"], "size": 10}
            traces.append(
                {"x": [low, estimate, high], "y": [place] * 3, "name": title}
                | {"mode": "lines+markers", "line": style.line(fit.method), "marker": marker}
                | style.on(i)
                | {"hovertemplate": "%{x:.4g}"}
            )
            label = {"text": title, "x": estimate, "y": place, "yshift": 15, "font": {"size": 13}}
            layout["annotations"].append(label | {"xref": axis("x", i), "yref": axis("y", i)})
        layout[axis("yaxis", i)] = {"visible": False, "range": [len(result.fits) - 0.6, -0.7]}
    return style.figure(traces, **layout, showlegend=False, height=220, margin={"l": 16, "b": 30})
