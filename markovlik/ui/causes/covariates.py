"""A chain that depends on a season, a trend and other columns, in any mixture."""

from typing import Any

import streamlit as st

from markovlik.covariates.result import CovariateFit
from markovlik.covariates.terms import Category
from markovlik.data import Data
from markovlik.limits import MAX_HARMONICS
from markovlik.plots.covariates import along
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown

MOST_ORDER = 4


def controls(data: Data, options: dict[str, Any], key: str) -> dict[str, Any]:
    """Each cause has its own keys, since it has its own defaults."""
    chosen: dict[str, Any] = {}
    given = options.get("covariates", [])
    if columns := list(dict.fromkeys([*given, *data.columns])):
        about = "Columns that change the odds of each move. A step takes the values at its start."
        chosen["covariates"] = kit.choices(
            "Columns", columns, given, key=f"{key}.columns", help=about, placeholder="None"
        )
    about = "Waves in each cycle. One is a smooth rise and fall; more give it shape."
    count = options.get("season", 0)
    chosen["season"] = kit.number(
        "Harmonics of a season", 0, MAX_HARMONICS, count, key=f"{key}.harmonics", help=about
    )
    if chosen["season"] and not (data.times and data.times.dates):
        about = "The length of the cycle, in the units of the times or else in steps."
        chosen["period"] = kit.number("Period", 2.0, 1e6, 12.0, 1.0, key="period", help=about)
    about = "The log odds change steadily with time."
    chosen["trend"] = kit.toggle("Trend", options.get("trend", False), key=f"{key}.on", help=about)
    about = "Above 1, each earlier state is a term too."
    if (order := kit.number("Order", 1, MOST_ORDER, 1, key=f"{key}.order", help=about)) > 1:
        chosen["order"] = order
    return {name: value for name, value in chosen.items() if value}


def view(fit: CovariateFit) -> Shown:
    with kit.progress("Testing each term") as progress:
        fit.tests(progress=progress)
    terms, odds = fit.brief()
    kit.say(" ".join([fit.answer, *fit.left_out.notes(fit.n_steps, fit.data.n_pairs)]))
    shown = Shown(code=["print(fit.tests(), fit.odds_ratios(), sep='\\n')"])
    if not fit.terms:
        return shown
    name = next(iter(fit.terms))
    if len(fit.terms) > 1:
        name = kit.choice("Along", list(fit.terms), key="along", width=260, help="The term drawn.")
    alt = f"The chance of each move by {name}, with 95% intervals. Hollow points were seen."
    live.plot(along(fit, name), key="along", alt=alt, table=lambda: fit.along(name).flat())
    held = " The other terms are held at their usual values." if len(fit.terms) > 1 else ""
    key = "Hollow points are the shares seen, and intervals are of 95%. Rare moves are not drawn."
    kit.say(key + held, "note")
    with st.expander("Odds ratios and tests"):
        kit.show([odds, terms, fit.differences(name)])
    with st.expander("The matrix at chosen values"), kit.guard():
        shown += _matrix(fit)
    return shown


def _matrix(fit: CovariateFit) -> Shown:
    values = {}
    with st.container(horizontal=True):
        for name, term in fit.terms.items():
            label, usual = kit.literal(name), term.write(term.usual)
            looks: dict[str, Any] = {"key": f"at.{name}", "width": 180}
            if isinstance(term, Category):
                value = kit.choice(label, term.levels, usual, help="The group shown.", **looks)
            else:
                about = "A date, such as 2015-07-31." if term.dates else "A number."
                value = kit.text(label, help=about, placeholder=usual, **looks).strip()
            if value not in ("", usual):
                values[name] = value
    kit.show(table := fit.matrix_table(values))
    return Shown([table], code=[f"print(fit.matrix_table({values!r}))"])
