"""What PL buys on a lattice, where ML is out of reach."""

import streamlit as st

from markovlik.ui import kit
from markovlik.ui.screens import lattice

with st.container(horizontal=True, vertical_alignment="center"):
    kit.header("Lattices", "Where ML is costly, what does PL save, and what does it lose?")
    mode = kit.tabs({"strip": "The trade-off", "data": "Fit a grid"}, key="mode")
(lattice.tradeoff if mode == "strip" else lattice.own_grid)()
