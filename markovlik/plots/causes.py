"""Why a chain fails: the ranking of causes, the checks to look at, and each family's figures."""

from contextlib import suppress

import numpy as np
import pandas as pd

from markovlik.analysis.visible import SharesOverTime, SpellLengths, shares_over_time, spell_lengths
from markovlik.causes.result import Explanation
from markovlik.covariates.result import CovariateFit
from markovlik.errors import LimitError, NoEstimateError
from markovlik.hidden.fits import HiddenFit, MixtureFit
from markovlik.order.fitted import OrderFit
from markovlik.plots import chain, covariates, hidden
from markovlik.plots.style import ACCENT, GREY, SERIES, Figure, Spec, faint, figure

MOST_CONTEXTS, MOST_NEXT = 20, 24


def ranking(found: Explanation) -> Figure:
    """How far each candidate's BIC is from the best."""
    gaps = found.table["ΔBIC"]
    bars = {"type": "bar", "orientation": "h", "x": gaps.to_numpy(), "y": np.arange(len(gaps))}
    labels = {"text": [f"+{x:,.0f}" if x else "best" for x in gaps], "textposition": "outside"}
    return figure(
        [bars | labels | {"marker": {"color": ACCENT}, "cliponaxis": False, "hoverinfo": "skip"}],
        xaxis={"title": {"text": "BIC, above the best"}},
        yaxis=chain.named_rows(list(gaps.index)),
        margin={"t": 8, "r": 56},
        height=70 + 30 * len(gaps),
    )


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
    return figure(
        traces,
        xaxis={"title": {"text": "steps"}},
        yaxis={"title": {"text": "spells this long or longer"}, "type": "log", "dtick": 1},
        showlegend=True,
    )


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


def contexts(fit: OrderFit) -> Figure:
    """The chances of the next state after the commonest contexts, those that end alike together."""
    tree = fit.tree
    rows = np.argsort(-tree.totals[: len(fit.contexts)], kind="stable")[:MOST_CONTEXTS]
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


def overview(result: object) -> dict[str, Figure]:
    """A report's figures by caption, for an explanation or a fit of any family."""
    if isinstance(result, Explanation):
        return {"The causes, ranked.": ranking(result)} | overview(result.fits[result.best])
    found = {}
    if isinstance(result, HiddenFit | MixtureFit):
        found = hidden.figures(result)
    elif isinstance(result, OrderFit):
        found = {"The chance of each next state, by context.": contexts(result)}
    elif isinstance(result, CovariateFit):
        found = {
            f"The chance of each move by {name}.": covariates.along(result, name)
            for name in result.terms
        }
    with suppress(NoEstimateError, LimitError):  # the tables give the reason
        found["Spells: points are seen, and lines are fitted."] = spells(spell_lengths(result))
    with suppress(NoEstimateError, LimitError):
        found["Shares: points are seen, and lines are fitted."] = shares(shares_over_time(result))
    return found
