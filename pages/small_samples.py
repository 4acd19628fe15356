"""Wald, r and r* on the loaded data, and an experiment that shows which can be trusted."""

import streamlit as st

import markovlik as mk
from markovlik.chains.result import Fit
from markovlik.composite.pieces import METHODS, ML
from markovlik.errors import LimitError
from markovlik.formula import is_name
from markovlik.limits import MAX_SMALL_SAMPLE_PARAMETERS
from markovlik.models.checks import as_chain_model
from markovlik.text import listed
from markovlik.ui import kit
from markovlik.ui.screens import small_samples as views
from markovlik.ui.screens.fit import choose_model
from markovlik.ui.upload import load_data


def choose_interest(fit: Fit, default: str | None) -> str:
    a, b = (x if is_name(x) or x.isdecimal() else repr(x) for x in fit.data.states[:2])
    estimate = fit.estimate.dropna()
    first = default or next(iter(estimate.index[estimate > 0]), fit.model.parameters[0])
    names = listed(fit.model.parameters)
    about = (
        f"A parameter ({names}), or a formula with + - * / ^, log, exp and sqrt. P({a}, {b}) is "
        f"the chance of that step, P({a}, {b}, 5) of being there in five, pi({b}) the long-run "
        f"share of a state, stay({a}) its mean spell, and passage({a}, {b}) the mean number of "
        "steps from one to the other. Put unusual labels in quotes."
    )
    typed = kit.text("Quantity of interest", first, key="interest", help=kit.literal(about))
    kit.say(f"A parameter or a formula: try P({a}, {b}), pi({b}) or passage({a}, {b}).", "note")
    return typed.strip() or first


with st.container(horizontal=True, vertical_alignment="center"):
    kit.header("Small samples", "What can a short sequence really tell?")
    view = kit.tabs({"intervals": "Intervals", "coverage": "Coverage experiment"}, key="view")
loaded = load_data("days", views.EXAMPLES)
data = loaded.data
days, three = loaded.key == "days", loaded.key == "three"
side, stage = st.columns([1, 3.3], gap="medium")
with stage, st.container(gap="xsmall", key="result"), kit.guard():
    with side, st.container(gap="xsmall"):
        chosen, _ = choose_model(
            data, "equicorrelation" if three else None, on_change=views.forget_interest
        )
        model = as_chain_model(chosen)
        if len(model.parameters) > MAX_SMALL_SAMPLE_PARAMETERS:
            raise LimitError(
                f"This page takes models of {MAX_SMALL_SAMPLE_PARAMETERS} parameters, not "
                f"{len(model.parameters):,}. Choose a smaller model, or merge states."
            )
        method = ML.name
        if view == "intervals":
            about = "Maximum, pseudo- or quasi-likelihood. r* is defined for ML alone."
            method = kit.choice("Method", list(METHODS), key="method", kind="buttons", help=about)
        with kit.progress("Fitting"):
            fit = kit.remember(
                "small_fit", (data, model.code, method), lambda: mk.fit(data, model, method)
            )
        interest = choose_interest(fit, "pi(wet)" if days else None)
        about = "The share of samples in which an interval is meant to hold the truth."
        level = kit.slider("Confidence level", 0.5, 0.99, 0.95, 0.01, key="level", help=about)
        if view == "coverage":
            truth = views.choose_truth(fit)
        else:
            value = views.choose_value("0.5" if days and interest == "pi(wet)" else "")
    if view == "coverage":
        views.experiment(fit, interest, round(level, 12), *truth)
    else:
        call = f"fit = mk.fit(data, {model.code}, {method!r})"
        views.intervals(fit, interest, round(level, 12), value, loaded, call)
