"""Why one first-order chain does not describe the data, and a model that may."""

import streamlit as st

from markovlik.plots.causes import overview
from markovlik.text import call
from markovlik.ui import kit
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import explain, explain_views
from markovlik.ui.upload import load_data

kit.header("Explain a misfit", "If one chain does not describe the data, what does?")
loaded = load_data("seattle")
top = st.container(gap="xsmall")
side, stage = st.columns([1, 3.1], gap="medium")
with side:
    choices, below = st.container(gap="xsmall"), st.container(gap="xsmall")
with below:
    about = "Of the starting points for classes and regimes. Another seed searches again."
    seed = kit.number("Seed", 0, 10**9, 0, key="seed", help=about)
with top:
    found = explain.search(loaded.data, seed)
    kit.say(found.headline, "answer")
    kit.say(found.reasons)
    way = {}
    with kit.guard():
        way = explain.way(found)
with choices:
    causes, settings = explain.tick(found)

with stage, st.container(gap="xsmall", key="result"), kit.guard():
    choice = explain.chosen(found, causes, settings)
    views = explain_views.offered(found, loaded)
    view = kit.tabs({name: label for name, (label, _) in views.items()}, key="view")
    shown = Shown()
    with kit.guard():
        shown = views[view][1](choice)
    searching = call("mk.explain", "data", **({"rng": seed} if seed else {}))
    code = ["import markovlik as mk", "", loaded.code, f"found = {searching}", "print(found)"]
    code += [f"fit = {choice.code}", "print(fit.check())"]
    kit.python([*code, *shown.code])
    with below:
        downloads(
            explain.Explained(found, choice),
            lambda: way | overview(choice.fit),
            code,
            "explain",
            title="Why one chain does not fit",
            loaded=loaded,
            views=seen(choice, view, shown),
        )
