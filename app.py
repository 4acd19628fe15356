"""The dashboard: `streamlit run app.py`."""

from pathlib import Path

import streamlit as st

from markovlik.ui import kit, server, turns, visits

PAGES = {
    "": {"start": "Start"},
    "Efficiency": {
        "two_state": "Two states",
        "equicorrelation": "Equicorrelation",
        "random_walk": "Random walk",
        "kimura": "Kimura's DNA model",
        "noisy": "Seen through noise",
        "lattice": "Lattices",
    },
    "Design and try": {
        "composite": "Your own composite likelihood",
        "own_model": "Your own model",
        "finite_samples": "Finite samples",
        "wrong_model": "The wrong model",
    },
    "Your data": {
        "fit": "Fit a chain",
        "explain": "Explain a misfit",
        "order": "Choose the order",
        "small_samples": "Small samples",
        "panel": "Panel data",
    },
    "Learn": {"lessons": "Lessons", "methods": "Methods"},
}


def main() -> None:
    st.set_page_config(layout="wide", page_icon=server.ICON)
    st.logo(server.LOGO)
    folder = st.session_state["_pages"] = Path(__file__).parent / "pages"
    pages = {
        section: [
            st.Page(folder / f"{path}.py", title=title, url_path=path, default=path == "start")
            for path, title in titles.items()
        ]
        for section, titles in PAGES.items()
    }
    page = st.navigation(pages, position="top")
    st.html(server.STYLE)
    visits.enter(page.url_path, [each.url_path for section in pages.values() for each in section])
    with turns.turn(), visits.mirror(), kit.guard():
        page.run()


# Given a script and not a callable, Streamlit would serve a first deep link without this file.
app = st.App(main, lifespan=server.lifespan, routes=server.ROUTES)
