"""The controls of a simulated path, in the explorer's tab on the chain."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.summary import Section
from markovlik.ui import kit


def path_controls() -> tuple[DeltaGenerator, int, int]:
    """A place for the path above its controls, and their length and seed."""
    kit.show(Section("A simulated path"))
    picture = st.container()
    first, second = st.columns(2)
    with first:
        about = "The length of the simulated path."
        steps = kit.slider("Steps", 20, 1000, 200, 10, key="steps", help=about)
    with second:
        seed = kit.seed()
    return picture, steps, seed
