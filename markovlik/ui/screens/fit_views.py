"""The fit page's views. Each draws itself, and returns what the downloads add."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from markovlik.analysis.brief import side_by_side
from markovlik.analysis.distance import Distance
from markovlik.analysis.result import Analysis
from markovlik.common import stages
from markovlik.data import Data, in_time_order
from markovlik.errors import LimitError, NoEstimateError
from markovlik.models.base import symbol
from markovlik.plots import fit as plots
from markovlik.summary import Section
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import chain, verbs
from markovlik.ui.screens.fit import checked, show_intervals
from markovlik.ui.screens.visible import shares, spells
from markovlik.ui.upload import Loaded

MOST_PROFILED_STATES = 12


def offered(loaded: Loaded[Data]) -> dict[str, tuple[str, Callable[[Analysis], Shown]]]:
    """By its name in the URL, each view's label and function."""
    views: dict[str, tuple[str, Callable[[Analysis], Shown]]] = {
        "estimates": ("ML, PL and QL", estimates),
        "profiles": ("Profiles", profiles),
        "checks": ("Does it hold?", checks),
        "spells": ("Spells and shares", visible),
        "groups": ("Groups", groups),
        "models": ("Compare models", rivals),
        "chain": ("Long run", partial(long_run, loaded)),
        "forecast": (verbs.LABEL, lambda result: verbs.view(result.chain, "result.chain", loaded)),
        "counts": ("Counts", counts),
    }
    if len(loaded.data.groups) < 2:
        del views["groups"]
    if not in_time_order(loaded.data):
        del views["spells"]
    return views


def estimates(result: Analysis) -> Shown:
    _fit_all(result)
    show_intervals(result)
    for method, reason in result.withheld.items():
        kit.say(f"No {method} estimate. {reason}", "note")
    if len(result.methods) == 1:
        kit.say(
            "PL and QL are slow for so large a model. “Orders and intervals” adds them.", "note"
        )
    intervals, shown = result.intervals_section(), plots.shown_parameters(result)
    table = side_by_side({method: x.loc[shown] for method, x in result.tables.items()})
    kit.show(Section("", intervals.text, table, intervals.notes))
    if isinstance(result.distance, Distance):
        kit.show(result.distance.sections()[1])
    fold = st.expander(
        "Standard errors, and notes on the estimates", key="errors", on_change="rerun"
    )
    if fold.open:
        with fold:
            kit.show(result.estimates_section())
    return Shown(code=["print(result.estimates, result.intervals, sep='\\n')"])


def profiles(result: Analysis) -> Shown:
    if result.model.free_rows and len(result.data.states) > MOST_PROFILED_STATES:
        raise LimitError(
            f"Profiles of the general model are drawn for up to {MOST_PROFILED_STATES} states. "
            "Merge some states, or choose a smaller model."
        )
    _fit_all(result)
    names = list(result.ml.estimate.dropna().index)
    about = "At each of its values, the objective is maximised over the other parameters."
    name = kit.choice("Parameter", {x: symbol(x) for x in names}, key="of", width=300, help=about)

    def follow() -> tuple[dict[str, Any], list[str]]:
        curves, reasons = {}, []
        for (method, fit), report in stages(progress, list(result.fits.items())):
            try:
                curves[method] = fit.profile(name)
            except NoEstimateError as error:
                reasons.append(f"No {method} profile. {error}")
            report(1.0)
        return curves, reasons

    with kit.progress("Profiling") as progress:
        curves, reasons = kit.remember("profiles", (result, name), follow)
    figures = {}
    if curves:
        alt = f"The profiled objectives of {', '.join(curves)} for {name}."
        figures[alt] = plots.profiles(curves, name, result.confidence_level)
        live.plot(figures[alt], key="profiles", alt=alt)
    kit.say(
        "PL and QL use each step more than once, so their raw curves have the wrong width. Once "
        "adjusted by the Godambe information, each curve meets the dotted line at the ends of its "
        f"{result.confidence_level:.0%} profile interval. {' '.join(reasons)}",
        "note",
    )
    sections = [Section(f"Profile by {x}", f"Along {name}.", curves[x]) for x in curves]
    code = [f"print(result.fits[{method!r}].profile({name!r}))" for method in curves]
    return Shown(sections, figures, code)


def checks(result: Analysis) -> Shown:
    result = checked(result)
    kit.say(f"{result.verdict.reasons} {result.verdict.advice}".strip())
    kit.show(result.checks)
    goodness = result.goodness
    if isinstance(goodness, str):
        kit.show(Section("Goodness of fit", goodness))
        return Shown()
    test, residuals = goodness.sections()
    left, right = st.columns(2, gap="medium")
    with left:
        kit.show(test)
    with right:
        kit.show(replace(residuals, table=None, notes=()))
        alt = f"Residuals of each move. {goodness.sentence}"
        live.plot(plots.residuals(goodness), key="residuals", alt=alt, table=goodness.residuals)
    return Shown()


def visible(result: Analysis) -> Shown:
    shown = Shown()
    for column, check in zip(st.columns(2, gap="medium"), (spells, shares), strict=True):
        with column, kit.guard():
            shown += check(result.ml, "result.ml")
    return shown


def groups(result: Analysis) -> Shown:
    with kit.progress("Fitting each group"):
        found = checked(result).groups
    if found is None or isinstance(found, str):
        raise LimitError(found)
    matrices, moves = found.sections()
    kit.say(found.sentence, "answer")
    figure = plots.groups(found, result.confidence_level)
    alt = "Each group's chance of the moves that differ most."
    live.plot(figure, key="groups", alt=alt, table=moves.table)
    left, right = st.columns(2, gap="medium")
    with left:
        kit.show(replace(matrices, text=""))
    with right:
        kit.show(replace(moves, text=""))
    return Shown(figures={alt: figure}, code=["print(result.groups)"])


def rivals(result: Analysis) -> Shown:
    about = "Models are compared within one method; objectives of different methods are not."
    _fit_all(result)
    method = kit.choice("Method", result.fits.keys(), key="by", kind="buttons", help=about)
    with kit.progress("Fitting every model") as progress:
        ranking = result.ranking(method, progress=progress)
    table, *tests = ranking.sections()
    kit.say(ranking.sentence, "answer")
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        kit.show(replace(table, text=""))
    if len(ranking.table) > 1:
        with right:
            figure = plots.ranking(ranking)
            live.plot(figure, key="ranking", alt=ranking.sentence, table=ranking.table)
    kit.show(tests)
    return Shown(ranking.sections(), code=[f"print(result.ranking({method!r}))"])


def long_run(loaded: Loaded[Data], result: Analysis) -> Shown:
    return chain.long_run(result.chain, "result.chain", loaded.form)


def counts(result: Analysis) -> Shown:
    heading = "Steps from the row's state to the column's"
    kit.show(replace(result.data.sections()[0], heading=heading))
    return Shown(code=["print(data.pairs)"])


def _fit_all(result: Analysis) -> None:
    with kit.progress("Fitting by PL and QL") as progress:
        result.fit_all(progress=progress)
