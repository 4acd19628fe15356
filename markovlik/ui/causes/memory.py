"""A chain of higher order: its contexts, its forecasts and the score of a new sequence."""

from typing import Any

import streamlit as st

from markovlik.data import Data
from markovlik.limits import MAX_DEFAULT_ORDER
from markovlik.order.fitted import OrderFit
from markovlik.plots import causes
from markovlik.plots.fit import forecast
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.screens import chain


def controls(data: Data, options: dict[str, Any], key: str) -> dict[str, Any]:
    about = "How many states back the chain may remember."
    order = kit.number(
        "Highest order", 1, MAX_DEFAULT_ORDER, options["order"], key="order", help=about
    )
    about = "Contexts that the data cannot tell apart share their chances."
    merge = kit.toggle("Merge contexts", options.get("merge", False), key="merge", help=about)
    return {"order": order, "merge": True} if merge else {"order": order}


def view(fit: OrderFit) -> Shown:
    kit.say(f"{fit.answer} A context is read from its oldest state on. {fit.legend}".strip())
    alt = "The chance of each next state after each context."
    live.plot(causes.contexts(fit), key="contexts", alt=alt, table=lambda: fit.table().table)
    shown = Shown(code=["print(fit.table())"])
    fold = st.expander("Forecast, and score a new sequence", key="ahead", on_change="rerun")
    if fold.open:
        with fold:
            with kit.guard():
                shown += _forecast(fit)
            coding = fit.data.detected.get("coding")
            shown += chain.score(
                fit.data.states, lambda new: fit.score(new).sections()[0], "fit.score(new)", coding
            )
    return shown


def _forecast(fit: OrderFit) -> Shown:
    with st.container(horizontal=True):
        about = "The last few states, oldest first, with commas between."
        empty = "The end of the data"
        start = kit.text("After", key="after", help=about, placeholder=empty).strip() or None
        steps = kit.number("Steps", 1, 100, 10, key="steps", width=160, help="How far ahead.")
    table = fit.forecast_table(start, steps)
    figure = forecast(fit.forecast(start, steps), fit.forecast_interval(start, steps))
    kit.say(" ".join([table.text, *table.notes]))
    live.plot(figure, key="forecast", alt=table.text, table=table.flat())
    return Shown([table], {table.text: figure}, [f"print(fit.forecast_table({start!r}, {steps}))"])
