"""The figures of an analysis: intervals, profiles, residuals, rankings and forecasts."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import pandas as pd

from markovlik.analysis.conversion import Conversion
from markovlik.analysis.distance import Distance
from markovlik.analysis.goodness import Goodness
from markovlik.analysis.groups import GroupComparison
from markovlik.analysis.method_fits import MethodFits
from markovlik.analysis.ranking import Ranking
from markovlik.analysis.result import Analysis
from markovlik.common import cutoff
from markovlik.models.base import symbol
from markovlik.panel.compare import PanelComparison
from markovlik.plots import chain, style
from markovlik.plots.dispatch import figure_of
from markovlik.plots.intervals import MOST_SHOWN, first_rows, marks, rows, sharpest, which
from markovlik.plots.style import COLOURS, GREY, MARKERS, PALETTE, Figure, Spec, figure, text

MOST_PANELS = 6
"""Parameters that each get an axis of their own."""
LONGEST_TITLE = 16
"""Characters in the name of a parameter that heads a panel."""


def overview(analysis: MethodFits) -> dict[str, Figure]:
    """The figures of a report, by caption."""
    figures = {"Estimates and their intervals, by each method.": intervals(analysis)}
    if not isinstance(analysis, Analysis):
        return figures
    figures["The chain fitted by ML."] = chain.diagram(analysis.chain.P, analysis.chain.states)
    if isinstance(analysis.goodness, Goodness):
        figures["Residuals: red where a move is commoner than expected."] = residuals(
            analysis.goodness
        )
    return figures


def shown_parameters(analysis: MethodFits) -> list[str]:
    """Those with an estimate; of many, the ones estimated most sharply."""
    return list(sharpest(analysis.tables[analysis.ml.method]).index)


@figure_of.register
def intervals(analysis: MethodFits) -> Figure:
    """Each method's estimates and intervals: a panel for each parameter, or one axis for many.

    >>> import markovlik as mk
    >>> len(intervals(mk.analyse(mk.examples.onegin()))["data"])
    6
    """
    names = shown_parameters(analysis)
    labels = [text(symbol(name)) for name in names]
    tables = {method: table.loc[names] for method, table in analysis.tables.items()}
    few = 0 < len(names) <= (MOST_PANELS if len(tables) > 1 else 4)
    if not few or max(map(len, names)) > LONGEST_TITLE:
        part = which(len(names), len(analysis.model.parameters))
        series = [marks(method, table, COLOURS[method]) for method, table in tables.items()]
        return rows(series, [symbol(name) for name in names], f"estimate{part}")
    traces: list[Spec] = []
    columns = len(names) if len(names) <= 4 else 3
    layout = style.panels([f"<b>{label}</b>" for label in labels], columns)
    layout["grid"] |= {"ygap": 0.42, "xgap": 0.2}
    for i in range(len(names)):
        for method, table in tables.items():
            axes = style.on(i) | {"y": [method]}
            traces.append(marks(method, table.iloc[[i]], COLOURS[method], 11) | axes)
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


@figure_of.register
def groups(compared: GroupComparison, confidence_level: float = 0.95) -> Figure:
    """Each group's chance of the moves that differ most, with its default interval."""
    moves = compared.pvalues.index[: MOST_SHOWN // 2]
    fits = list(compared.fits.items())[: len(PALETTE)]
    series = []
    for (name, fit), colour, shape in zip(fits, PALETTE, cycle(MARKERS.values()), strict=False):
        a, b = (part[: len(moves)] for part in compared.cells)
        low, high = fit.entry_limits(a, b, confidence_level).T
        table = pd.DataFrame({"estimate": fit.solution.P[a, b], "low": low, "high": high}, moves)
        series.append(marks(name, table, colour, 7, shape))
    part = f" (the first {len(fits)} groups)" if len(fits) < len(compared.fits) else ""
    return rows(series, list(moves), f"probability, with its {confidence_level:.0%} interval{part}")


@figure_of.register
def substitution_rates(distance: Distance) -> Figure:
    """Each substitution's rate, with two standard errors each way, down to 0."""
    rate, margin = distance.rates["rate"], 2 * distance.rates["SE"]
    low, high = (rate - margin).clip(lower=0), rate + margin
    table = pd.DataFrame({"estimate": rate, "low": low, "high": high})
    return first_rows(table, list(table.index), "substitutions per site, ± 2 SE")


@figure_of.register
def outcomes(conversion: Conversion) -> Figure:
    """The share of records that end in each way, with its interval."""
    table = conversion.table.rename(columns={"share": "estimate"})
    return first_rows(table, list(table.index), "share of the records, with its interval")


def profiles(
    curves: Mapping[str, pd.DataFrame], name: str, confidence_level: float = 0.95
) -> Figure:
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
        }
        | style.on(i)
        for i in range(2)
        for method, curve in curves.items()
    ]
    layout = style.panels(["Objective less its maximum", "Adjusted by J and K"])
    for i in range(2):
        layout[style.axis("xaxis", i)] = {"title": {"text": text(symbol(name))}}
        layout[style.axis("yaxis", i)] = {"range": [-6, 0.3]}
    cut = style.rule("y", -(cutoff(confidence_level) ** 2) / 2, 1)
    legend = {"y": 1.12}
    return figure(traces, **layout, shapes=[cut], legend=legend, height=330, margin={"t": 56})


@figure_of.register
def residuals(goodness: Goodness) -> Figure:
    """Pearson's residuals as a heat map: red above what the model expects, blue below."""
    values = goodness.residuals.to_numpy()
    heat = chain.heat_map(values.round(1) + 0.0, list(goodness.residuals.index))
    reach = max(4.0, float(np.nanmax(np.abs(values))))
    tints = {0: ("#2f7fd6", 0.75), 0.5: (GREY, 0.08), 1: ("#d6404f", 0.75)}  # for either theme
    scale = [[place, style.faint(*tint)] for place, tint in tints.items()]
    heat["data"][0] |= {"zmin": -reach, "zmax": reach, "colorscale": scale}
    return heat


@figure_of.register
def ranking(ranked: Ranking | PanelComparison) -> Figure:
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
        for column, colour in zip(ranked.table.filter(like="Δ"), (style.ACCENT, GREY), strict=False)
    ]
    return figure(
        traces,
        xaxis={"title": {"text": "behind the best model"}, "rangemode": "tozero"},
        yaxis={"type": "category", "autorange": "reversed", "ticks": ""},
        height=110 + 30 * len(names),
        margin={"r": 56},
    )


def likeliest_states(laws: pd.DataFrame) -> list[str]:
    """The states that the figure of a forecast shows."""
    return list(laws.columns[laws.columns.isin(laws.sum().nlargest(len(PALETTE)).index)])


def forecast(laws: pd.DataFrame, limits: Sequence[pd.DataFrame] | None = None) -> Figure:
    """The chance of the likeliest states at each step, in a band between any `limits`."""
    likely, steps = likeliest_states(laws), laws.index.to_numpy()
    traces: list[Spec] = []
    for state, colour, dash in zip(likely, PALETTE, cycle(["solid", "dash", "dot", "dashdot"])):
        together = {"legendgroup": str(len(traces)), "name": chain.short(state, 32)}
        if limits:
            traces.append(together | style.band(steps, limits[0][state], limits[1][state], colour))
        curve = {"x": steps, "y": laws[state].to_numpy(), "line": {"color": colour, "dash": dash}}
        traces.append(together | curve | {"mode": "lines+markers" if len(laws) <= 30 else "lines"})
    cut = "" if len(likely) == laws.shape[1] else f" (the {len(likely)} likeliest states)"
    return figure(
        traces,
        xaxis={"title": {"text": "steps ahead" + cut}},
        yaxis={"title": {"text": "probability"}, "range": [-0.03, 1.03]},
        showlegend=True,
        height=300,
    )
