"""Continuous-time models for subjects who are seen at irregular visits."""

import streamlit as st

from markovlik.panel import fit_panel
from markovlik.ui import kit
from markovlik.ui.downloads import downloads
from markovlik.ui.screens import panel as views
from markovlik.ui.screens import panel_data, panel_model

VIEWS = {
    "rates": "Rates",
    "time": "Over time",
    "checks": "Checks",
    "compare": "Compare models",
    "lesson": "Why gaps matter",
}

kit.header("Panel data", "How fast do subjects change state, when visits are irregular?")
with st.container(gap="xsmall"):
    panel, reading, source = panel_data.load()
side, stage = st.columns([1, 2.9], gap="medium")
with stage, st.container():
    view = kit.tabs(VIEWS, key="view")
    body = st.container(gap="xsmall")

if view == "lesson":
    views.lesson(side, body)
    st.stop()

with side, st.container(gap="xsmall"):
    options = panel_model.choose(panel)
with body, kit.guard():
    with kit.progress("Fitting") as progress:
        fit = kit.remember(
            "panel_fit", (panel, options), lambda: fit_panel(panel, **options, progress=progress)
        )
    if view == "compare":
        shown = views.compare(fit, panel, options)
    else:
        shown = {"rates": views.rates, "time": views.over_time, "checks": views.checks}[view](fit)
    code = ["import markovlik as mk", "", reading, f"fit = {panel_model.written(options)}"]
    code += ["print(fit)", *shown.code]
    report = views.Report(fit, shown)
    with side:
        title = "A continuous-time model of panel data"
        downloads(report, report.figures, code, "panel", title=title, source=source)
    kit.python(code)
