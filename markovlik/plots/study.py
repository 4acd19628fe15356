"""Simulated estimates beside their limit laws."""

import numpy as np

from markovlik.common import Array
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import (
    ABOVE,
    ACCENT,
    COLOURS,
    MARKERS,
    ROW_GAP,
    Figure,
    Spec,
    axis,
    faint,
    figure,
    line,
    on,
    panels,
    rule,
    text,
    two_errors,
)
from markovlik.simulation.regression import TRUE, RegressionStudy
from markovlik.simulation.result import Study
from markovlik.simulation.studies import Sweep
from markovlik.theory.departures import position


@figure_of.register
def histograms(study: Study, parameter: str | None = None) -> Figure:
    """Each method's estimates of a parameter, under their limiting normal, with the target dotted.

    Panels share a scale unless that would squeeze ML's into a few bars.
    Titles count the chains with no estimate, on the boundary and off the scale.
    """
    i, rows = position(study.model, parameter), study.rows(parameter)
    samples = [x[~np.isnan(x)] for x in (fits.estimate[:, i] for fits in study.fits.values())]
    limits, bounds = rows[["limit", "limit_sd"]].to_numpy(), study.model.bounds[i]
    common = _edges(samples, *limits.T, bounds=bounds)
    own = [_edges([x], *limits[[j]].T, bounds=bounds) for j, x in enumerate(samples)]
    shared = np.ptp(common) < 4 * np.ptp(own[0])
    theta = [study.theta[i]]
    traces, titles, layout = [], [], dict[str, Spec]()
    for panel, (x, (method, row)) in enumerate(zip(samples, rows.iterrows(), strict=True)):
        edges = common if shared else own[panel]
        normal = row["limit"], row.limit_sd, study.replicates
        traces += _histogram(x, edges, *normal, str(method), COLOURS[str(method)], panel)
        apart = {
            "with no estimate": row.no_estimate,
            "on the boundary": row.boundary,
            "off the scale": np.count_nonzero((x < edges[0]) | (x > edges[-1])),
        }
        said = [f"{count:,.0f} {words}" for words, count in apart.items() if count]
        counts = "<br>".join(filter(None, [", ".join(said[:1]), ", ".join(said[1:])]))
        titles.append(f'<b>{method}</b>  <span style="font-size:12px">{counts}</span>')
        across = {"title": {"text": f"estimate of {text(study.model.symbols[i])}"}}
        layout[axis("xaxis", panel)] = across | {"range": _span([*edges, *theta])}
        if panel and shared:
            layout[axis("yaxis", panel)] = {"matches": "y"}
    layout["yaxis"] = {"title": {"text": "chains"}}
    marks = [rule("x", value, panel) for value in theta for panel in range(len(rows))]
    grid = panels(titles)
    grid["grid"]["xgap"] = 0.12
    for title in grid["annotations"]:
        title["align"] = "left"
    return figure(traces, shapes=marks, height=290, margin={"t": 44}, **_BARS, **grid, **layout)


def coverage(study: Study, parameter: str | None = None) -> Figure:
    """How often model-based and robust intervals cover, with two Monte Carlo errors each way."""
    rows, traces = study.rows(parameter), []
    kinds = {"coverage": ("model-based", "circle-open"), "robust_coverage": ("robust", "circle")}
    for column, (name, symbol) in kinds.items():
        look = {
            "size": 12,
            "symbol": symbol,
            "color": ACCENT,
            "line": {"width": 2, "color": ACCENT},
        }
        traces.append(
            {"x": list(rows.index), "y": rows[column].to_numpy(), "name": name, "mode": "markers"}
            | {"marker": look, "error_y": two_errors(rows[column], rows[f"{column}_mc"], ACCENT)}
        )
    ends = [rows[column] - 2 * rows[f"{column}_mc"] for column in kinds]
    low = np.fmin.reduce(ends, axis=None, initial=study.confidence_level - 0.05)
    return figure(
        traces,
        scattermode="group",
        scattergap=0.6,
        shapes=[rule("y", study.confidence_level, 0)],
        yaxis={"title": {"text": "coverage"}, "tickformat": ".0%", "range": [low - 0.02, 1.01]},
        height=230,
    )


@figure_of.register
def sweep_curves(sweep: Sweep, parameter: str | None = None) -> Figure:
    """Spread, bias, coverage and failures against n, with the limit's value dotted.

    Bars are two Monte Carlo errors each way.
    """
    table = sweep.table.xs(sweep.named(parameter)[0], level="parameter")
    sizes, traces = table.index.unique("n").to_numpy(), []
    scale = table.limit_sd.where(table.limit_sd > 0)
    kind = "robust_coverage" if sweep.wrong else "coverage"
    views = {
        "SD ÷ limit SD": (table.sd / scale, table.sd_mc / scale, 1),
        "Bias ÷ limit SD": (table.bias / scale, table.bias_mc / scale, 0),
        f"Coverage, {'robust' if sweep.wrong else 'model-based'}": (
            table[kind],
            table[f"{kind}_mc"],
            sweep.confidence_level,
        ),
        "No estimate, or on the boundary": (
            failed := (table.no_estimate + table.boundary) / sweep.replicates,
            np.sqrt(failed * (1 - failed) / sweep.replicates),
            0,
        ),
    }
    layout, shapes = panels(list(views), 2), []
    for panel, (values, errors, limit) in enumerate(views.values()):
        for method in table.index.unique("method"):
            y, error = (x.xs(method, level="method").to_numpy() for x in (values, errors))
            traces.append(
                {"x": sizes, "y": y, "mode": "lines+markers", "line": line(method)}
                | {"marker": {"symbol": MARKERS[method], "size": 7}}
                | {"error_y": two_errors(y, error, faint(COLOURS[method], 0.6))}
                | {"name": method, "legendgroup": method, "showlegend": panel == 0}
                | on(panel)
            )
        shapes.append(rule("y", limit, panel))
        ticks = {"type": "log", "tickvals": sizes, "tickformat": ",d"}
        layout[axis("xaxis", panel)] = {"title": {"text": "length n"}, **ticks}
    layout["grid"]["ygap"] = ROW_GAP
    top = max(0.05, 1.15 * failed.max())
    layout["yaxis3"] = {"tickformat": ".0%"}
    layout["yaxis4"] = {"tickformat": ".0%", "range": [-0.04 * top, top]}
    return figure(traces, shapes=shapes, height=520, **layout, **ABOVE)


@figure_of.register
def regression_histograms(result: RegressionStudy, parameter: str = "slope") -> Figure:
    """Estimates by the errors' law and by n, under their limiting normal; the truth is dotted."""
    table = result.table.xs(parameter, level="parameter")
    samples = [result.estimates[errors, n, parameter] for errors, n in table.index]
    low = min(TRUE[parameter], (table["limit"] - 4 * table.limit_sd).min())
    high = (table["limit"] + 4 * table.limit_sd).max()
    titles = [f"{errors.capitalize()} errors, n = {n:,}" for errors, n in table.index]
    layout, traces = panels(titles, len(titles) // 2), []
    for panel, (x, (_, row)) in enumerate(zip(samples, table.iterrows(), strict=True)):
        edges = np.linspace(x.min(), x.max(), 31)
        normal = row["limit"], row.limit_sd, len(x)
        traces += _histogram(x, edges, *normal, titles[panel], ACCENT, panel)
        across = {"title": {"text": f"estimated {parameter}"}, "range": [low, high]}
        layout[axis("xaxis", panel)] = across
        layout[axis("yaxis", panel)] = {"title": {"text": "samples"}}
    layout["grid"]["ygap"] = ROW_GAP
    marks = [rule("x", TRUE[parameter], panel) for panel in range(len(titles))]
    return figure(traces, shapes=marks, height=480, **_BARS, **layout)


_BARS: Spec = {"showlegend": False, "bargap": 0.04}


def _edges(samples: list[Array], centres: Array, sds: Array, *, bounds: Array) -> Array:
    """Equal bins over the limit laws and all but the most extreme estimates."""
    ends = [*(centres - 3.5 * sds), *(centres + 3.5 * sds)]
    for x in filter(len, samples):
        ends += [*np.quantile(x, [0.005, 0.995], method="nearest")]
    known = np.clip([end for end in ends if not np.isnan(end)] or bounds, *bounds)
    bins = int(np.clip(1.2 * max(map(len, samples)) ** 0.5, 12, 44))
    room = max(np.ptp(known), 1e-4 * np.ptp(bounds)) / bins / 2
    return np.linspace(known.min() - room, known.max() + room, bins + 1)


def _span(values: list[float]) -> list[float]:
    room = 0.02 * np.ptp(values)
    return [min(values) - room, max(values) + room]


def _histogram(
    x: Array, edges: Array, centre: float, sd: float, total: int, name: str, colour: str, panel: int
) -> list[Spec]:
    """Counts, and the counts that the normal expects of `total` replicates."""
    middles, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    bars = {"type": "bar", "x": middles, "y": np.histogram(x, edges)[0], "name": name}
    traces = [bars | {"marker": {"color": faint(colour, 0.55), "line": {"width": 0}}} | on(panel)]
    if sd > 0:
        z = np.linspace(-4, 4, 81)
        height = total * width * np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi))
        traces.append(
            {"x": centre + sd * z, "y": height, "mode": "lines", "name": f"{name}, limit"}
            | {"line": {"color": colour, "width": 2.5}}
            | on(panel)
        )
    return traces
