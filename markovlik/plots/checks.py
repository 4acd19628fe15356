"""Tests as figures: p-values beside their level, and statistics on their normal law."""

import numpy as np

from markovlik.analysis.checks import LEVEL, Check, Checks
from markovlik.engine.significance import STATISTICS, ValueTest
from markovlik.plots.chain import named_rows
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, GREY, SERIES, Figure, Spec, faint, figure, rule, text

SMALLEST_P = 1e-10


@figure_of.register
def pvalues(result: Check | Checks) -> Figure:
    """Each test's p-value on a log scale. One that rejects is filled, and the level is dotted."""
    checks = result.all if isinstance(result, Checks) else [result]
    p = np.array([check.pvalue for check in checks])
    marker = {"color": ACCENT, "size": 12, "line": {"width": 2, "color": ACCENT}}
    marker["symbol"] = ["circle" if check.rejected else "circle-open" for check in checks]
    points: Spec = {"x": np.maximum(p, SMALLEST_P), "y": np.arange(len(p)), "marker": marker}
    points |= {"mode": "markers+text", "textposition": "top center", "hoverinfo": "skip"}
    points["text"] = [f"< {SMALLEST_P:g}" if x < SMALLEST_P else f"{x:.2g}" for x in p]
    untested = [
        {"text": "not tested", "xref": "paper", "x": 0.5, "y": i, "font": {"color": GREY}}
        for i in np.flatnonzero(np.isnan(p)).tolist()
    ]
    return figure(
        [points | {"cliponaxis": False}],
        xaxis={"title": {"text": f"p-value; the line is at {LEVEL:g}"}, "type": "log"}
        | {"range": [-10.8, 0.4], "exponentformat": "power"},
        yaxis=named_rows([check.name for check in checks], 32),
        shapes=[rule("x", LEVEL)],
        annotations=untested,
        height=100 + 50 * len(checks),
    )


@figure_of.register
def statistics(test: ValueTest) -> Figure:
    """Wald's statistic, r and r* under the standard normal law that they have if the test holds."""
    found = zip(STATISTICS, (test.wald, test.r, test.rstar), strict=True)
    values = {name: value for name, value in found if np.isfinite(value)}
    z = np.linspace(-4, 4, 161)
    law: Spec = {"x": z, "y": np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), "name": "standard normal"}
    law |= {"mode": "lines", "line": {"color": GREY}, "fill": "tozeroy", "fillcolor": faint(GREY)}
    marks = [
        {"x": [value, value], "y": [0, 0.1 * (i + 1)], "name": f"{name} = {value:.3g}"}
        | {"mode": "lines+markers", "line": {"color": SERIES[i]}, "marker": {"size": [0, 10]}}
        for i, (name, value) in enumerate(values.items())
    ]
    return figure(
        [law, *marks],
        xaxis={"title": {"text": text(f"statistic for {test.interest} = {test.value:g}")}},
        yaxis={"title": {"text": "density"}, "rangemode": "tozero"},
        height=300,
    )
