"""The seven figures after Hjort and Varin, each drawn as its own page draws it."""

from collections.abc import Iterator

import pandas as pd
import streamlit as st

from markovlik.plots.style import Figure
from markovlik.plots.wrong_model import least_false_curves
from markovlik.summary import Section
from markovlik.ui import kit, live
from markovlik.ui.explorer.presets import PAPER, Preset, paper_figure
from markovlik.ui.lessons.experiments import PAIRS, drift

QUESTION = "Seven figures after Hjort and Varin, computed live."
_WRONG = (
    "What each method tends to in Kimura's model, when the true chances of a transition are "
    "γ ± ε and δ ± ε. α and β are the chances of a transversion."
)


def figures() -> Iterator[tuple[str, Preset, Figure, pd.DataFrame]]:
    for number, preset in PAPER.items():
        yield number, preset, *paper_figure(number)
    for number, first, signs in (("7.1", "alpha", "α and β"), ("7.2", "gamma", "γ and δ")):
        settings = {"epsilon": 0.1, "of": first}
        preset = Preset("wrong_model", f"Figure {number}: least-false {signs}", _WRONG, settings)
        yield number, preset, least_false_curves(drift(), PAIRS[first]), drift().table()


def show_gallery() -> None:
    for number, preset, figure, table in figures():
        card = st.container(border=True, key=f"card_{number}")
        words, stage = card.columns([1, 2.6], gap="medium")
        with words:
            kit.show(Section(preset.title, preset.about))
            icon = ":material/open_in_full:"
            kit.link(preset.page, "Open and change it", preset.settings, icon=icon)
        with stage:
            live.plot(figure, key=f"figure_{number}", alt=preset.about, table=table)
    kit.say(
        "These follow the paper's captions and are not copies of its figures. Kimura's matrix "
        "is a reconstruction, so its numbers may differ from the printed ones.",
        "note",
    )
    kit.link(
        "methods",
        "Sources, and what is reconstructed",
        {"topic": "sources"},
        icon=":material/menu_book:",
    )
