"""The explain page's views. Each draws itself, and returns what the downloads add."""

from collections.abc import Callable
from dataclasses import replace

from markovlik.chains.dynamics.result import fitted_chain
from markovlik.chains.result import Fit
from markovlik.data import Data
from markovlik.explain.choice import Choice
from markovlik.explain.result import Explanation
from markovlik.explain.wording import columns_section, ranking_section
from markovlik.plots import causes
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import transitions, verbs, visible
from markovlik.ui.upload import Loaded

ChoiceView = Callable[[Choice], Shown]


def offered(found: Explanation, loaded: Loaded[Data]) -> dict[str, tuple[str, ChoiceView]]:
    """By its name in the URL, each view's label and function."""
    views: dict[str, tuple[str, ChoiceView]] = {
        "model": ("The model", lambda choice: transitions.view(choice.fit)),
        "checks": ("Checks", checks),
        "spells": ("Spell lengths", lambda choice: visible.spells(choice.fit)),
        "shares": ("Shares over time", lambda choice: visible.shares(choice.fit)),
        "forecast": (verbs.LABEL, lambda choice: forecast(choice, loaded)),
        "columns": ("Columns", lambda _: columns(found)),
        "ranking": ("The ranking", lambda _: ranking(found)),
    }
    if found.columns.empty:
        del views["columns"]
    return views


def checks(choice: Choice) -> Shown:
    verdict, figures = choice.verdict, {}
    if verdict.pvalues:
        alt = "The evidence against the model in each check. Past the dotted line, one fails."
        figures[alt] = causes.checks(verdict)
        live.plot(figures[alt], key="checks", alt=alt, table=verdict.table)
    kit.show(replace(verdict.sections()[0], heading="", text=f"{verdict.advice} {verdict.scope}"))
    return Shown(figures=figures, code=["print(fit.check().table)"])


def forecast(choice: Choice, loaded: Loaded[Data]) -> Shown:
    if not isinstance(fit := choice.fit, Fit):
        return verbs.view(fit, "fit", loaded)
    chain = kit.remember("plain_chain", fit, lambda: fitted_chain(fit))  # which has intervals
    return verbs.view(chain, "mk.fitted_chain(fit)", loaded)


def columns(found: Explanation) -> Shown:
    kit.show(replace(columns_section(found), heading=""))
    kit.say("Tick a column to see its effect, its test, and whether that model holds.", "note")
    return Shown(code=["print(found.columns)"])


def ranking(found: Explanation) -> Shown:
    alt, figure = "How far each model's BIC is from the best.", causes.ranking(found)
    live.plot(figure, key="ranking", alt=alt, table=found.table)
    kit.show(replace(ranking_section(found), heading=""))
    return Shown(figures={alt: figure}, code=["print(found.table)"])
