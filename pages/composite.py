"""A composite likelihood of the visitor's own, built from pieces."""

import re

import streamlit as st

from markovlik.composite.pieces import Method
from markovlik.limits import MAX_PAGE_DESIGN_STATES
from markovlik.models import BaseModel, Model
from markovlik.ui import kit
from markovlik.ui.design import editor, views
from markovlik.ui.design.rows import NAME, pair, settings
from markovlik.ui.models import choose_any_model, theta_sliders
from markovlik.ui.screens import experiments

VIEWS = {"cost": "What it costs", "gain": "What it buys if the model is wrong"}
PRESETS = {
    "More pairs can be worse": (
        "Pairs up to lag 5 keep 63% here. Adjacent pairs alone keep it all.",
        settings([pair(lag) for lag in range(1, 6)]) | {"model": "equicorrelation"},
    ),
    "Pairs minus single sites give ML": (
        "Divide the law of a pair by that of its first site, and the step is left.",
        settings(["xx", "x"], [1, -1]),
    ),
    "Single sites cannot identify the chain": (
        "They show how often each state occurs, and nothing of how long it lasts.",
        settings(["x"]) | {"model": "two_state"},
    ),
    "Longer pairs forecast further": (
        "Under a longer memory, pairs at lags 2 and 3 give up the next step for later ones.",
        settings([pair(lag) for lag in range(1, 4)]) | {"model": "two_state", "view": "gain"},
    ),
    "Start over": ("Put every setting back to its default.", {}),
}
ONWARD = {
    "finite_samples": "Check it by simulation",
    "wrong_model": "See where it goes if the model is wrong",
    "fit": "Fit it to data",
}
OWN_KEYS = re.compile(r"pieces|w\d+|view|x|y|h|best\..*|zoom\..*")


def onward(model: BaseModel, method: Method) -> None:
    """Links that carry the design, and where they can the model, to the other pages."""
    theirs = {key: text for key, text in kit.url().items() if not OWN_KEYS.fullmatch(key)}
    theirs |= {"model": st.session_state["model"], "method": method.formula}
    with st.container(horizontal=True):
        for page, label in ONWARD.items():
            if page == "fit":  # its models are those that suit the data
                kit.link(page, label, {"method": method.formula}, icon=":material/upload_file:")
            elif page == "finite_samples" or isinstance(model, Model):
                kit.link(page, label, theirs, icon=":material/science:")


def whole(view: str) -> None:
    with pieces:
        design = editor.edit()
    with point:
        model = choose_any_model("kimura4", most_states=MAX_PAGE_DESIGN_STATES)
        theta = theta_sliders(model)
    with tools:
        parameter = experiments.parameter(model)
        grid = views.axes(model, theta) if view == "cost" else {}
    if not kit.held():
        with search, kit.guard():
            editor.find_best(model, theta, design, parameter)
    with picture:
        if view == "cost":
            lines = views.cost(model, theta, design, parameter, grid, below)
        else:
            lines = views.gain(model, theta, design, truth)
    if not kit.held():
        with foot:
            onward(model, design.method)
            opening = ["import numpy as np", *experiments.opening(model, theta)]
            kit.python([*opening, f"method = {design.method.code}", *lines])


kit.header("Composite likelihood", f"Design your own method, {NAME}. What does it cost and buy?")
side, stage = st.columns([1.12, 3], gap="medium")
with side, st.container(gap="xsmall", key="sliders"):
    kit.say("Click a site: ● is predicted, ○ is given, · is off.", "note")
    pieces, search, truth, point = (st.container(gap="xxsmall") for _ in range(4))
with stage, st.container(gap="xsmall", key="stage"):
    tools = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    with tools:
        chosen = kit.tabs(VIEWS, key="view")
    picture = st.container(gap="xxsmall")
    with st.container(horizontal=True, gap="xsmall", key="presets"):
        for title, (about, preset) in PRESETS.items():
            kit.preset(title, about, preset)
    below = st.columns(2, gap="medium") if chosen == "cost" else []
    foot = st.container()
    with picture, kit.guard():
        kit.follow(whole, chosen)
