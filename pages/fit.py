"""ML, PL and QL side by side on the visitor's data, with a verdict on the model."""

import streamlit as st

from markovlik.analysis.result import analyse
from markovlik.plots import fit as plots
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown, downloads, seen
from markovlik.ui.screens import fit
from markovlik.ui.upload import load_data

VIEWS = {
    "estimates": ("Estimates", fit.estimates),
    "profiles": ("Profiles", fit.profiles),
    "checks": ("Does it hold?", fit.checks),
    "models": ("Compare models", fit.rivals),
    "chain": ("The fitted chain", fit.chain),
    "forecast": ("Forecast", fit.forecast),
    "counts": ("Counts", fit.counts),
}

kit.header("Fit a chain", "What do ML, PL and QL make of your data, and does the model hold?")
loaded = load_data()
data = loaded.data
top = st.container(gap="xsmall")
side, stage = st.columns([1, 3.3], gap="medium")
below = st.container()

with stage, kit.guard():
    with side, st.container(gap="xsmall"):
        fit.offer_distance(loaded)
        model, building = fit.choose_model(data)
        settings = fit.choose_settings(data, model)
    with kit.progress("Fitting and checking") as progress:
        result = kit.remember(
            "analysis",
            (data, building, settings),
            lambda: analyse(data, model, **settings, progress=progress),
        )
        verdict = result.verdict
    with top:
        fit.announce(result, loaded)

    with st.container(gap="xsmall"):
        live.plot(
            plots.intervals(result),
            key="intervals",
            alt=f"Estimates and intervals by {', '.join(result.fits)}. {verdict.headline}",
            table=lambda: result.estimates.join(result.intervals),
        )
        for method, reason in result.withheld.items():
            kit.say(f"No {method} estimate. {reason}", "note")

    lines = fit.script(loaded.code, building, settings)
    with below, st.container(key="details"):
        view = kit.tabs({name: label for name, (label, _) in VIEWS.items()}, key="view")
        shown = Shown()
        with kit.guard():
            shown = VIEWS[view][1](result)
        kit.python([*lines, *shown.code])
    with side:
        downloads(
            result,
            lambda: plots.overview(result),
            lines,
            "fit",
            title="A fitted chain",
            loaded=loaded,
            views=seen(result, view, shown),
        )
