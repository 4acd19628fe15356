"""The start page: one live figure, the three methods, and the way to the rest."""

from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.summary import Section
from markovlik.ui import glyphs, kit, live
from markovlik.ui.explorer import views
from markovlik.ui.models import theta_slider

CLOSE = (0, 0.2)
WAYS = {
    "Explore efficiency": {
        "two_state": "Two states",
        "equicorrelation": "Equicorrelation",
        "random_walk": "Random walk",
        "kimura": "Kimura's DNA model",
        "noisy": "A chain seen through noise",
        "lattice": "Lattices: why not always ML?",
    },
    "Design and try": {
        "composite": "Your own composite likelihood",
        "own_model": "Your own model",
        "finite_samples": "Does the theory hold at my n?",
        "wrong_model": "What if the model is wrong?",
    },
    "Bring your data": {
        "fit": "Fit a chain, three ways",
        "explain": "Why does it not fit?",
        "order": "How long is its memory?",
        "small_samples": "Test with few data",
        "panel": "Visits at irregular times",
    },
    "Learn": {"lessons": "Short lessons", "methods": "Formulas and sources"},
}


def point(answer: DeltaGenerator, picture: DeltaGenerator, cells: list[DeltaGenerator]) -> None:
    subject = views.kimura(views.built("kimura4"))
    subject = replace(subject, bounds=[CLOSE, CLOSE, (0, 1), (0, 1)])
    model, settings = subject.model, {}
    for i, cell in enumerate(cells):
        with cell:
            settings[model.parameters[i]] = theta_slider(model, i, model.example[i], CLOSE)
    view = subject.view(**settings)
    here, surface = view.compare(), view.plane().shared()
    with answer:
        kit.say(here.sentence(view.estimated), "answer")
    with picture:
        live.plot(
            view.contours(surface, here, height=320),
            key="contours",
            alt=f"Contours of efficiency over α and β. {here.sentence(view.estimated)}",
            table=lambda: view.table(surface),
            on_pick=lambda alpha, beta: kit.go({"alpha": alpha, "beta": beta}),
        )


@kit.fragment
def figure() -> None:
    kit.follow(point, st.container(), st.container(gap="xxsmall"), st.columns(2, gap="medium"))


kit.header("Composite likelihood for Markov chains", "How much precision does it cost?")
words, stage = st.columns([1, 1.9], gap="large")
with stage, st.container(gap="xsmall", key="stage"):
    figure()
with words, st.container(gap="xsmall"):
    glyphs.methods()
    kit.say(
        "Drag the point across a four-letter model of DNA. Efficiency is ML's variance over the "
        "method's: at 0.1, the method needs ten times as much data.",
        "info",
    )
    kit.say(
        "Why not always ML? In a chain it is cheap. On a lattice its cost doubles with each row, "
        "and PL may be the only estimate there is."
    )
    kit.say("After Hjort and Varin, “ML, PL, QL in Markov chain models”.", "note")

for column, (heading, pages) in zip(st.columns(len(WAYS), border=True), WAYS.items(), strict=True):
    with column, st.container(gap="xxsmall"):
        kit.show(Section(heading))
        for page, label in pages.items():
            kit.link(page, label, icon=":material/arrow_forward:")
