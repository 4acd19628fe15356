"""The transition matrix of the visitor's data, with a verdict on the model."""

import streamlit as st

from markovlik.analysis.result import Analysis, analyse
from markovlik.chains.dynamics.result import FittedChain
from markovlik.models import HiddenModel
from markovlik.plots import fit as plots
from markovlik.ui import kit
from markovlik.ui.design.further import further_method
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import chain, fit, fit_views, hidden_fit
from markovlik.ui.upload import load_data

kit.header("Fit a chain", "How likely is each move, and does the model hold?")
loaded = load_data(matrices=True)
data = loaded.data
if isinstance(data, FittedChain):
    chain.published(loaded)
    st.stop()

top = st.container(gap="xsmall")
side, stage = st.columns([1, 3.6], gap="medium")
below = st.container(key="details")

with stage, st.container(key="result"), kit.guard():
    with side:
        choices = st.container(gap="xsmall")
    with choices:
        fit.offer_distance(loaded)
        model, building = fit.choose_model(data, hidden=True)
        settings = fit.choose_settings(data, model) | further_method()
    if isinstance(model, HiddenModel):
        hidden_fit.screen(loaded, model, settings, top=top, side=choices)
        st.stop()
    with below, st.container(horizontal=True, horizontal_alignment="distribute"):
        views = fit_views.offered(loaded)
        view = kit.tabs({name: label for name, (label, _) in views.items()}, key="view")
        with kit.popover("Orders and intervals", key="more_settings", icon=":material/tune:"):
            settings |= fit.choose_methods(model)
    with kit.progress("Fitting"):
        result = kit.remember(
            "analysis", (data, building, settings), lambda: analyse(data, model, **settings)
        )
    assert isinstance(result, Analysis)
    matrix = fit.matrix(result)
    with top, kit.guard():
        fit.announce(fit.checked(result), loaded)

    lines = [*fit.script(loaded.code, building, settings), *matrix.code]
    with below:
        shown = Shown()
        with kit.guard():
            shown = views[view][1](result)
        kit.python([*lines, *shown.code])
    with choices:
        downloads(
            result,
            lambda: plots.overview(result),
            lines,
            "fit",
            title="A fitted chain",
            loaded=loaded,
            views=[Shown(matrix.sections), *seen(result, view, shown)],
        )
