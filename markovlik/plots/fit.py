"""The figures of an analysis: intervals, profiles, residuals, rankings and forecasts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from markovlik.analysis.goodness import Goodness
from markovlik.analysis.ranking import Ranking
from markovlik.analysis.result import Analysis
from markovlik.models.base import symbol
from markovlik.plots import chain, style
from markovlik.plots.style import COLOURS, GREY, MARKERS, PALETTE, Figure, Spec, figure, text

MOST_PANELS = 6
"""Parameters that each get an axis of their own."""
MOST_SHOWN = 20


def overview(analysis: Analysis) -> dict[str, Figure]:
    """The figures of a report, by caption."""
    figures = {
        "Estimates and their intervals, by each method.": intervals(analysis),
        "The chain fitted by ML.": chain.diagram(analysis.chain.P, analysis.chain.states),
    }
    if isinstance(analysis.goodness, Goodness):
        figures["Residuals: red where a move is commoner than expected."] = residuals(
            analysis.goodness
        )
    return figures


def shown_parameters(analysis: Analysis) -> list[str]:
    """Those with an estimate; of many, the ones estimated most sharply."""
    table = analysis.tables["ML"].dropna(subset="estimate")
    if len(table) > MOST_SHOWN:
        sharpness = table["estimate"] / (table["high"] - table["low"])
        table = table[table.index.isin(sharpness.nlargest(MOST_SHOWN).index)]
    return list(table.index)


def intervals(analysis: Analysis) -> Figure:
    """Each method's estimates and intervals: a panel for each parameter, or one axis for many.

    >>> import markovlik as mk
    >>> len(intervals(mk.analyse(mk.examples.onegin()))["data"])
    6
    """
    names = shown_parameters(analysis)
    labels = [text(symbol(name)) for name in names]
    tables = {method: table.loc[names] for method, table in analysis.tables.items()}
    if not 0 < len(names) <= (MOST_PANELS if len(tables) > 1 else 4):
        return _shared_axis(tables, labels, len(analysis.model.parameters))
    traces: list[Spec] = []
    columns = len(names) if len(names) <= 4 else 3
    layout = style.panels([f"<b>{label}</b>" for label in labels], columns)
    layout["grid"] |= {"ygap": 0.42, "xgap": 0.2}
    for i in range(len(names)):
        for method, table in tables.items():
            axes = {"xaxis": style.axis("x", i), "yaxis": style.axis("y", i), "y": [method]}
            traces.append(_marks(method, table.iloc[[i]], "x", 11) | axes)
        layout[style.axis("xaxis", i)] = {"nticks": 5, "tickangle": 0}
        layout[style.axis("yaxis", i)] = {
            "type": "category",
            "range": [len(tables) - 0.4, -0.6],
            "ticks": "",
            "showline": False,
            "showgrid": False,
        }
    height = 230 if len(names) <= 4 else 320
    return figure(traces, **layout, showlegend=False, height=height, margin={"l": 36, "b": 28})


def _shared_axis(tables: Mapping[str, pd.DataFrame], labels: list[str], total: int) -> Figure:
    places = np.arange(len(labels))
    traces = [
        _marks(method, table, "y", 7) | {"x": places + 0.2 * (i - (len(tables) - 1) / 2)}
        for i, (method, table) in enumerate(tables.items())
    ]
    ticks = {"tickvals": places, "ticktext": labels, "showgrid": False}
    if total > MOST_SHOWN:
        ticks["title"] = {"text": f"the {len(labels)} best determined of {total:,} parameters"}
    return figure(
        traces, xaxis=ticks, yaxis={"title": {"text": "estimate"}}, showlegend=True, height=300
    )


def _marks(method: str, table: pd.DataFrame, along: str, size: int) -> Spec:
    estimate, low, high = (table[column].to_numpy() for column in ("estimate", "low", "high"))
    bars = {"array": high - estimate, "arrayminus": estimate - low, "symmetric": False}
    tips = [
        f"{text(name)}, {method}: {x:.4g}" + (f" ({a:.4g} to {b:.4g})" if a <= b else "")
        for name, x, a, b in zip(table.index, estimate, low, high, strict=True)
    ]
    return {
        along: estimate,
        f"error_{along}": bars | {"color": COLOURS[method], "thickness": 2, "width": size / 2},
        "name": method,
        "mode": "markers",
        "marker": {"color": COLOURS[method], "symbol": MARKERS[method], "size": size},
        "hovertext": tips,
        "hoverinfo": "text",
    }


def profiles(curves: Mapping[str, pd.DataFrame], name: str) -> Figure:
    """Each method's profiled objective, from `Fit.profile`, as it is and on the scale of χ²."""
    traces = [
        {
            "x": curve["value"].to_numpy(),
            "y": (-(curve["r"] ** 2) / 2 if i else curve["objective"]).to_numpy(),
            "name": method,
            "legendgroup": method,
            "showlegend": i == 0,
            "mode": "lines",
            "line": style.line(method),
            "xaxis": style.axis("x", i),
            "yaxis": style.axis("y", i),
        }
        for i in range(2)
        for method, curve in curves.items()
    ]
    layout = style.panels(["Objective less its maximum", "Adjusted by J and K"])
    for i in range(2):
        layout[style.axis("xaxis", i)] = {"title": {"text": text(symbol(name))}}
        layout[style.axis("yaxis", i)] = {"range": [-6, 0.3]}
    cut = {"type": "line", "xref": "x2 domain", "x0": 0, "x1": 1, "yref": "y2"}
    cut |= {"y0": -1.9207, "y1": -1.9207, "line": {"color": GREY, "width": 1, "dash": "dot"}}
    legend = {"y": 1.12}
    return figure(traces, **layout, shapes=[cut], legend=legend, height=330, margin={"t": 56})


def residuals(goodness: Goodness) -> Figure:
    """Pearson's residuals as a heat map: red above what the model expects, blue below."""
    values = goodness.residuals.to_numpy()
    heat = chain.heat_map(values.round(1) + 0.0, list(goodness.residuals.index))
    reach = max(4.0, float(np.nanmax(np.abs(values))))
    tints = {0: ("#2f7fd6", 0.75), 0.5: (GREY, 0.08), 1: ("#d6404f", 0.75)}  # for either theme
    scale = [[place, style.faint(*tint)] for place, tint in tints.items()]
    heat["data"][0] |= {"zmin": -reach, "zmax": reach, "colorscale": scale}
    return heat


def ranking(ranked: Ranking) -> Figure:
    """How far each model is behind the best, by AIC and by BIC."""
    names = [text(name) for name in ranked.table.index]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "x": ranked.table[column].to_numpy(),
            "y": names,
            "name": column,
            "text": [f"{x:,.1f}" if x else "best" for x in ranked.table[column]],
            "textposition": "outside",
            "cliponaxis": False,
            "marker": {"color": colour},
        }
        for column, colour in (("ΔAIC", style.ACCENT), ("ΔBIC", GREY))
    ]
    return figure(
        traces,
        xaxis={"title": {"text": "behind the best model"}, "rangemode": "tozero"},
        yaxis={"type": "category", "autorange": "reversed", "ticks": ""},
        height=110 + 30 * len(names),
        margin={"r": 56},
    )


def forecast(laws: pd.DataFrame) -> Figure:
    """The chance of each state at each step, for the states that are most often likely."""
    likely = laws.columns.isin(laws.sum().nlargest(len(PALETTE)).index)
    dashes = ["solid", "dash", "dot", "dashdot"]
    traces = [
        {
            "x": laws.index.to_numpy(),
            "y": laws[state].to_numpy(),
            "name": text(state),
            "mode": "lines+markers" if len(laws) <= 30 else "lines",
            "line": {"color": PALETTE[i], "dash": dashes[i % 4]},
        }
        for i, state in enumerate(laws.columns[likely])
    ]
    cut = "" if likely.all() else f" (the {likely.sum()} likeliest states)"
    return figure(
        traces,
        xaxis={"title": {"text": "steps ahead" + cut}},
        yaxis={"title": {"text": "probability"}, "range": [-0.03, 1.03]},
        showlegend=True,
        height=300,
    )
