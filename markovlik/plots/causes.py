"""Why a chain fails: the ranking of causes, the checks to look at, and each family's figures."""

from contextlib import suppress

import numpy as np
import pandas as pd

from markovlik.analysis.checks import p_text
from markovlik.analysis.verdict import SUBJECTS, Verdict
from markovlik.analysis.visible import SharesOverTime, SpellLengths, shares_over_time, spell_lengths
from markovlik.common import Array
from markovlik.engine.nested import LEVEL
from markovlik.errors import LimitError, NoEstimateError
from markovlik.explain.choice import Choice
from markovlik.explain.result import Explanation
from markovlik.plots import chain, covariates, hidden
from markovlik.plots.dispatch import figure_of
from markovlik.plots.intervals import estimates
from markovlik.plots.style import ACCENT, GREY, SERIES, Figure, Spec, amend, faint, figure
from markovlik.transitions.contexts.solution import ContextSolution
from markovlik.transitions.result import TransitionFit

MOST_CONTEXTS, MOST_NEXT = 20, 24
SMALLEST_P = 1e-6


@figure_of.register
def ranking(found: Explanation) -> Figure:
    """How far each model's BIC is from the best."""
    gaps = found.table["ΔBIC"]
    labels = ["best", *(f"{gap:+,.0f}" for gap in gaps.iloc[1:])]
    return _bars(list(gaps.index), gaps.to_numpy(), labels, "BIC, above the best")


@figure_of.register
def checks(verdict: Verdict) -> Figure:
    """The evidence against a model in each check, beside the level at which one fails."""
    p = np.maximum(list(verdict.pvalues.values()), SMALLEST_P)
    names = [SUBJECTS.get(key, key) for key in verdict.pvalues]
    labels = [p_text(x) for x in verdict.pvalues.values()]
    found = _bars(names, -np.log10(p), labels, "evidence against the model, −log₁₀ p")
    level = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": GREY, "dash": "dot"},
    }
    return amend(found, shapes=[level | dict.fromkeys(("x0", "x1"), -np.log10(LEVEL))])


def _bars(names: list[str], values: Array, labels: list[str], title: str) -> Figure:
    bars = {"type": "bar", "orientation": "h", "x": values, "y": np.arange(len(names))}
    look = {"text": labels, "textposition": "outside", "marker": {"color": ACCENT}}
    return figure(
        [bars | look | {"cliponaxis": False, "hoverinfo": "skip"}],
        xaxis={"title": {"text": title}},
        yaxis=chain.named_rows(names),
        margin={"t": 8, "r": 80},
        height=70 + 30 * len(names),
    )


@figure_of.register
def spells(check: SpellLengths) -> Figure:
    """How many spells last each length or more, for the states with the most."""
    table, traces = check.table, []
    states = list(table["seen"].groupby("state").max().nlargest(len(SERIES)).index)
    if check.misfit and check.misfit[0] not in states:
        states[-1] = check.misfit[0]
    for state, colour in zip(states, SERIES, strict=False):
        rows = table.loc[state]
        seen, expected = (rows[x].where(rows[x] >= 0.1) for x in ("seen", "expected"))
        traces += _seen_and_fitted(state, colour, rows.index.to_numpy(), seen, expected)
    drawn = np.concatenate([trace["y"] for trace in traces])
    ticks = 1 if np.nanmax(drawn) > 100 * np.nanmin(drawn) else "D2"  # powers of 10; or 1, 2 and 5
    return figure(
        traces,
        xaxis={"title": {"text": "steps"}},
        yaxis={"title": {"text": "spells this long or longer"}, "type": "log"}
        | {"dtick": ticks, "tickformat": ",~g"},
        showlegend=True,
    )


@figure_of.register
def shares(check: SharesOverTime) -> Figure:
    """The shares of the commonest states in each period."""
    observed, traces = check.observed, []
    for state, colour in zip(observed.mean().nlargest(len(SERIES)).index, SERIES, strict=False):
        x = observed.index.tolist()
        traces += _seen_and_fitted(state, colour, x, observed[state], check.fitted[state])
    return figure(
        traces,
        xaxis={"title": {"text": observed.index.name}},
        yaxis={"title": {"text": "share"}, "rangemode": "tozero"},
        showlegend=True,
    )


def _seen_and_fitted(
    state: str, colour: str, x: object, seen: pd.Series, fitted: pd.Series
) -> list[Spec]:
    both = {"x": x, "name": chain.short(state, 32), "legendgroup": colour}
    points = {"mode": "markers", "marker": {"color": colour, "size": 6}, "showlegend": False}
    line = {"mode": "lines", "line": {"color": colour}}
    return [both | points | {"y": seen.to_numpy()}, both | line | {"y": fitted.to_numpy()}]


def contexts(fit: ContextSolution, most: int = MOST_CONTEXTS) -> Figure:
    """The chances of the next state after the commonest contexts, those that end alike together."""
    tree = fit.tree
    rows = np.argsort(-tree.totals[: len(fit.contexts)], kind="stable")[:most]
    rows = rows[np.lexsort((rows, tree.state[rows]))]
    counts = tree.counts[rows].toarray()
    columns = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_NEXT])
    chances = counts[:, columns] / tree.totals[rows, None]
    cells = {"type": "heatmap", "z": chances, "zmin": 0, "zmax": 1, "xgap": 2, "ygap": 2}
    look = {"colorscale": [[0, faint(GREY, 0.06)], [1, ACCENT]], "showscale": False}
    words = {"texttemplate": "%{z:.2f}", "hoverinfo": "skip", "textfont": {"color": "black"}}
    states = [chain.short(fit.data.states[j], 12) for j in columns]
    some = f", after the {len(rows)} commonest contexts" if len(rows) < len(fit.contexts) else ""
    return figure(
        [cells | look | words],
        xaxis={"title": {"text": f"next state{some}"}, "side": "top", "showgrid": False}
        | {"tickvals": list(range(len(columns))), "ticktext": states, "showline": False},
        yaxis=chain.named_rows([fit.contexts[i] for i in rows]) | {"showline": False},
        margin={"b": 8},
        height=90 + 26 * len(rows),
    )


def own_figures(fit: TransitionFit) -> dict[str, Figure]:
    """By caption, the figures of a fit's hidden states, terms or contexts."""
    if isinstance(fit.solution, ContextSolution):
        return {"The chance of each next state, by context.": contexts(fit.solution)}
    if fit.withheld:
        return {}
    found = hidden.figures(fit) if fit.has_layer else {}
    whose = f", in {fit.hidden.noun} 1" if fit.has_layer else ""
    for name in fit.term_effects.design.variables:
        found[f"The chance of each move by {name}{whose}."] = covariates.along(fit, name)
    return found


@figure_of.register
def transitions(fit: TransitionFit, term: str | None = None) -> Figure:
    """The hidden states, or else the chances along the first term or the one named.

    A fit whose estimates are withheld shows how fewer hidden states compare.
    """
    if fit.withheld:
        gaps = fit.comparison["HQ"] - fit.comparison["HQ"].min()
        names, labels = list(map(str, gaps.index)), [f"{gap:+,.0f}" for gap in gaps]
        title = f"HQ above the best, by the number of {fit.hidden.plural}"
        return _bars(names, gaps.to_numpy(), labels, title)
    if term is not None or (fit.terms and not fit.has_layer):
        return covariates.along(fit, term or next(iter(fit.term_effects.design.variables)))
    if fit.has_layer:
        return next(iter(hidden.figures(fit).values()))
    return next(iter(own_figures(fit).values()), None) or estimates(fit)


@figure_of.register
def chosen(choice: Choice) -> Figure:
    return figure_of(choice.fit)


def overview(result: object) -> dict[str, Figure]:
    """A report's figures by caption, for an explanation or a fit of any family."""
    if isinstance(result, Explanation):
        return {"The causes, ranked.": ranking(result)} | overview(result.fit)
    found = own_figures(result) if isinstance(result, TransitionFit) else {}
    with suppress(NoEstimateError, LimitError):  # the tables give the reason
        found["Spells: points are seen, and lines are fitted."] = spells(spell_lengths(result))
    with suppress(NoEstimateError, LimitError):
        found["Shares: points are seen, and lines are fitted."] = shares(shares_over_time(result))
    return found
