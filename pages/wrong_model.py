"""Where ML, PL and QL go when the truth is not in the model, and which of them wins."""

from functools import partial

import streamlit as st

import markovlik as mk
from markovlik.plots import study
from markovlik.text import call
from markovlik.ui import kit, live
from markovlik.ui.models import choose_model, theta_sliders
from markovlik.ui.screens import departures, experiments, wrong_model

VIEWS = {
    "limits": "Where they go",
    "winners": "Which wins",
    "simulate": "Simulate",
    "regression": "Warm-up",
}


def chains(view: str) -> list[str]:
    """Draw a view of a chain under a departure, and return its Python."""
    with sliders:
        model = choose_model("kimura4")
        kind = departures.choose_kind(model)
        size = kit.container(gap="xxsmall")
        theta = theta_sliders(model)
        n, orders = experiments.length(1000), experiments.orders()
        asked = experiments.draws(orders) if view == "simulate" else None
        with size:
            choice = departures.describe(kind, model, theta)
            epsilon, grid = departures.epsilon_slider(choice, model, variances=view == "winners")
    with tools:
        name = experiments.parameter(model)
    lines = [*experiments.opening(model, theta), f"departure = {choice.code}"]
    if asked:
        truth = choice.departure(model, theta, epsilon)
        with kit.guard():
            asked = asked.capped(model, [n])
            result = experiments.run_study(model, theta, n, orders, asked, truth)
            wrong_model.simulated(result, name, choice.about)
        given = "model", "theta", n, asked.replicates, "truth=truth"
        return [
            *lines,
            f"truth = departure(model, theta, {epsilon})",
            f"result = {call('mk.study', *given, rng=asked.seed, **orders)}",
            f"print(result.rmse_sentence({name!r}))",
            f"print(result.answer({name!r}))",
            "print(result)",
        ]
    quick = departures.needs_new_curves()
    options = {"quick": quick, "variances": view == "winners" or not quick, **orders}
    job = partial(mk.robustness, model, theta, choice.departure, grid, **options)
    limits = kit.compute(
        "Finding the least-false values",
        "robustness",
        (model.code, tuple(theta), choice.code, grid, options),
        job,
    )
    show = wrong_model.limits if view == "limits" else wrong_model.winners
    show(limits, name, epsilon, n, choice.about)
    sentence = f"bias_sentence({epsilon})" if view == "limits" else f"rmse_sentence({epsilon}, {n})"
    return [
        *lines,
        f"result = {call('mk.robustness', 'model', 'theta', 'departure', grid, **orders)}",
        f"print(result.{sentence})",
        f"print(result.table(n={n}))",
    ]


def regression() -> None:
    with sliders:
        kit.say(
            "A likelihood can be wrong and still useful. Here a line y = 1 + 3x is fitted by a "
            "normal likelihood, whatever the errors are. Each estimate tends to its least-false "
            "value: the best that the wrong model can do. That may be the truth, or not."
        )
        about = "Exponential errors have mean 1. This subtracts it."
        centred = kit.toggle("Centre the errors", key="centred", help=about)
        seed = kit.seed()
    with tools:
        about = "The coefficient whose estimates are shown."
        hidden = {"kind": "buttons", "label_visibility": "collapsed"}
        name = kit.choice("Coefficient", ["slope", "intercept"], key="line", help=about, **hidden)
    result = kit.remember(
        "regression", (centred, seed), lambda: mk.regression_study(centred=centred, rng=seed)
    )
    answer = result.answer(name)
    kit.say(answer, "answer")
    figure = study.regression_histograms(result, name)
    live.plot(figure, key="regression", alt=f"Four histograms. {answer}", table=result.table)
    other = result.answer("intercept" if name == "slope" else "slope")
    key = "Bars: 2,000 simulated samples. Curves: the limit law. Dotted: the truth."
    kit.say(f"{key} {other}", "note")
    call = f"mk.regression_study(centred={centred}, rng={seed})"
    lines = [f"result = {call}", f"print(result.answer({name!r}))", "print(result)"]
    kit.python(["import markovlik as mk", "", *lines])


kit.header("The wrong model", "Where do the estimates go when the truth is not in the model?")
side, stage = st.columns([1, 3.1], gap="medium")
sliders = side.container(gap="xxsmall", key="sliders")
with side:
    departures.presets()
with stage, st.container(gap="xsmall", key="result"), kit.guard():
    tools = st.container(horizontal=True, vertical_alignment="center")
    with tools:
        view = kit.tabs(VIEWS, key="view")
    if view == "regression":
        regression()
    else:
        kit.python(chains(view) if view == "simulate" else kit.follow(chains, view))
