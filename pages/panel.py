"""Continuous-time models for subjects who are seen at irregular visits."""

from functools import partial

import streamlit as st

from markovlik.io import ChoiceError
from markovlik.panel import fit_panel
from markovlik.plots.panel import overview
from markovlik.ui import kit
from markovlik.ui.downloads import downloads, seen
from markovlik.ui.screens import panel as views
from markovlik.ui.screens import panel_data, panel_model

VIEWS = {
    "rates": "Rates",
    "time": "Over time",
    "checks": "Checks",
    "states": "True states",
    "compare": "Compare models",
    "lesson": "Why gaps matter",
}

kit.header("Panel data", "How fast do subjects change state, when visits are irregular?")
loaded = panel_data.load_visits()
panel = loaded.data
side, stage = st.columns([1, 2.9], gap="medium")
with stage, st.container(key="result"):
    view = kit.tabs(VIEWS, key="view")
    body = st.container(gap="xsmall")

if view == "lesson":
    views.lesson(side, body)
    st.stop()

with side, st.container(gap="xsmall"):
    options = panel_model.choose(panel)
with body, kit.guard():
    try:
        job = partial(fit_panel, panel, **options)
        fit = kit.compute("Fitting", "panel_fit", (panel, options), job)
    except ChoiceError as question:
        views.ask(question)
        st.stop()
    if view == "compare":
        shown = views.compare(fit, panel, options)
    else:
        draw = {"rates": views.rates, "time": views.over_time, "checks": views.checks}
        shown = draw.get(view, views.true_states)(fit)
    code = ["import markovlik as mk", "", loaded.code, f"fit = {panel_model.written(options)}"]
    setting = dict(views.last_setting(fit))
    code.append(views.printed(**setting))
    with side:
        downloads(
            fit.summary(**setting),
            lambda: overview(fit, **setting),
            code,
            "panel",
            title="A continuous-time model of panel data",
            loaded=loaded,
            views=seen(fit, view, shown),
            more=lambda: [fit.prevalence(), fit.end_states()],
        )
    kit.python([*code, *shown.code])
