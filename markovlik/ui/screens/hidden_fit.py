"""The fit page for a hidden model."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.analysis.hidden import HiddenAnalysis
from markovlik.analysis.result import analyse
from markovlik.data import Data
from markovlik.models import HiddenModel
from markovlik.plots import fit as plots
from markovlik.summary import Section
from markovlik.ui import kit
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import fit, verbs
from markovlik.ui.upload import Loaded


def screen(
    loaded: Loaded[Data],
    model: HiddenModel,
    settings: dict[str, Any],
    *,
    top: DeltaGenerator,
    side: DeltaGenerator,
) -> None:
    """All of the page after the choice of the model. `settings` are arguments of `analyse`."""
    data = loaded.data
    with side:
        settings = settings | fit.choose_methods(model)
    with kit.progress("Fitting"):
        result = kit.remember(
            "analysis", (data, model.code, settings), lambda: analyse(data, model, **settings)
        )
    assert isinstance(result, HiddenAnalysis)
    with top, kit.guard():
        fit.announce(result, loaded)
    view = kit.tabs({"estimates": "ML, PL and QL", "forecast": verbs.LABEL}, key="view")
    shown = Shown()
    if view == "forecast":
        shown = verbs.view(result.ml, "result.ml", loaded)
    else:
        _estimates(result)
    lines = fit.script(loaded.code, model.code, settings)
    kit.python([*lines, *shown.code])
    with side:
        downloads(
            result,
            lambda: plots.overview(result),
            lines,
            "fit",
            title="A fitted hidden chain",
            loaded=loaded,
            views=seen(result, view, shown),
        )


def _estimates(result: HiddenAnalysis) -> None:
    """Each method's estimates, and under them the chain that ML found behind the symbols."""
    with kit.progress("Fitting by each method") as progress:
        result.fit_all(progress=progress)
    fit.show_intervals(result)
    estimates = result.side_by_side()
    kit.show(Section("", estimates.text, estimates.table, estimates.notes))
    for column, section in zip(st.columns(2), result.chain_sections(), strict=True):
        with column:
            kit.show(section)
