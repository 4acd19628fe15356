"""The dashboard on a slow server: each run is late to begin, and again after each control."""

import time

import streamlit as st

from app import main
from markovlik.ui import controls, server


def late(function, seconds):
    def slowed(*given):
        if st.session_state.get("_visit") and st.session_state["_visit"].page is not None:
            time.sleep(seconds)
        return function(*given)

    return slowed


controls.bound = late(controls.bound, 0.04)
app = st.App(late(main, 0.7), lifespan=server.lifespan, routes=server.ROUTES)
