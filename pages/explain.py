"""Why one first-order chain does not describe the data, and a model that may."""

from functools import partial

import streamlit as st

from markovlik.causes.candidate import Candidate
from markovlik.causes.search import explain
from markovlik.plots.causes import overview
from markovlik.ui import kit
from markovlik.ui.causes import MODELS
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import visible
from markovlik.ui.upload import load_data

VIEWS = {"model": "The model", "spells": "Spell lengths", "shares": "Shares over time"}

kit.header("Explain a misfit", "If one chain does not describe the data, what does?")
loaded = load_data("seattle")
data = loaded.data
with kit.progress("Fitting each possible cause") as progress:
    found = kit.remember("explanation", (data,), lambda: explain(data, progress=progress))
    reasons = found.reasons
with st.container(gap="xxsmall"):
    kit.say(found.headline, "answer")
    kit.say(reasons)

side, stage = st.columns([1, 3.1], gap="medium")
with side:
    choices = st.container(gap="xsmall")
with choices:
    gaps = [f"BIC +{gap:,.0f}" for gap in found.table["ΔBIC"]]
    cause = kit.choice(
        "Causes, the best first",
        {cause: MODELS[cause][0] for cause in found.candidates},
        key="cause",
        kind="radio",
        captions=["Lowest BIC", *gaps[1:]],
        help="Each is fitted to the same steps, and pays for its parameters. A gap of 6 is clear.",
    )
    ranked, model = found.candidates[cause], MODELS[cause][1]
    options = model.controls(data, ranked.options, cause)

with stage, st.container(gap="xsmall", key="result"), kit.guard():
    view = kit.tabs(VIEWS | {"ranking": "The ranking"}, key="view")
    chosen = ranked
    if options != ranked.options:
        job = partial(Candidate.of, data, cause, options)
        chosen = kit.compute("Fitting", "candidate", (data, cause, options), job)
    if chosen is not found.candidates[found.best]:
        kit.say(kit.remember("standing", chosen, lambda: found.standing(chosen)), "info")
    shown = Shown()
    with kit.guard():
        if view == "ranking":
            kit.show(found.ranking_section())
        else:
            draw = {"model": model.view, "spells": visible.spells, "shares": visible.shares}
            shown = draw[view](chosen.fit)
    code = ["import markovlik as mk", "", loaded.code, "print(mk.explain(data))"]
    code.append(f"fit = {chosen.code}")
    kit.python([*code, *shown.code])
    with choices:
        downloads(
            found.about(chosen),
            lambda: overview(chosen.fit),
            code,
            "explain",
            title="Why one chain does not fit",
            loaded=loaded,
            views=seen(chosen, view, shown),
        )
