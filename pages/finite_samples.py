"""Simulated chains beside the limit laws: one chain, many, and a sweep over n."""

from functools import partial

import streamlit as st

import markovlik as mk
from markovlik.common import Array
from markovlik.models import BaseModel
from markovlik.plots import chain, study, style
from markovlik.simulation.studies import HOLDS, SIZES
from markovlik.summary import Section
from markovlik.text import call, several
from markovlik.ui import kit, live
from markovlik.ui.models import choose_any_model, theta_sliders
from markovlik.ui.screens import experiments
from markovlik.ui.screens.experiments import Draws

SHOWN = 200
"""Steps of the first chain that are drawn."""


def chains(model: BaseModel, theta: Array, name: str, n: int, orders: dict, asked: Draws) -> None:
    result = experiments.run_study(model, theta, n, orders, asked)
    kit.say(result.answer(name), "answer")
    kit.say(result.efficiency_sentence(name))
    left, right = st.columns([1.35, 1])
    with left:
        labels = mk.simulate(model, theta, min(n, SHOWN), rng=asked.seed)[0]
        figure = chain.path([model.states.index(label) for label in labels], model.states)
        title = "The first simulated chain" + (f", its first {SHOWN} steps" if n > SHOWN else "")
        small = {"height": 140, "margin": {"t": 26, "b": 24}, "xaxis": {"title": {"text": ""}}}
        figure = style.amend(figure, title={"text": title}, **small)
        live.plot(figure, key="first_chain", alt=f"{title}: its state at each step.")
    with right:
        kit.show(result.replicate(0, name))
    experiments.show_histograms(result, name)
    kit.show(result.brief(name))


def lengths(
    model: BaseModel, theta: Array, name: str, sizes: list[int], orders: dict, asked: Draws
) -> None:
    count = asked.replicates
    job = partial(mk.sweep, model, theta, sizes, count, rng=asked.seed, **orders)
    result = kit.compute(
        f"Fitting {several(count, 'simulated chain')} at each length",
        "sweep",
        (model.code, tuple(theta), sizes, orders, count, asked.seed),
        job,
    )
    kit.say(result.answer(name), "answer")
    live.plot(
        study.sweep_curves(result, name),
        key="sweep",
        alt=f"Spread, bias, coverage and failures against n. {result.answer(name)}",
        table=lambda: result.table.xs(name, level="parameter"),
    )
    key = f"{count:,} simulated chains at each n. Bars: two Monte Carlo errors each way."
    kit.show(Section("", notes=[f"{key} {HOLDS}", *result.notes]))


def choose_sizes() -> list[int]:
    about = "The lengths n at which the study is repeated."
    sizes = kit.choices(
        "n · lengths of the chains", experiments.LENGTHS, SIZES, key="sizes", help=about
    )
    if not sizes:
        raise mk.MarkovlikError("Choose at least one length n.")
    return sorted(sizes)


kit.header("Finite samples", "Do the limit laws hold for a chain as short as mine?")
side, stage = st.columns([1, 3.1], gap="medium")
with stage, st.container(gap="xsmall", key="result"), kit.guard():
    tools = st.container(horizontal=True, vertical_alignment="center")
    with tools:
        view = kit.tabs({"chains": "One chain, then many", "sweep": "Sweep over n"}, key="view")
    with side, st.container(gap="xxsmall", key="sliders"):
        model = choose_any_model()
        theta = theta_sliders(model)
        sizes = choose_sizes() if view == "sweep" else [experiments.length(200)]
        orders = experiments.orders(model)
        asked = experiments.draws(orders)
    with tools:
        name = experiments.parameter(model)
    with kit.guard():
        if view == "sweep":
            sizes = asked.judged(model, sizes)
            asked = asked.capped(model, sizes)
            lengths(model, theta, name, sizes, orders, asked)
        else:
            asked = asked.capped(model, sizes)
            chains(model, theta, name, sizes[0], orders, asked)
    function, n = ("mk.sweep", sizes) if view == "sweep" else ("mk.study", sizes[0])
    options = {"replicates": asked.replicates, "rng": asked.seed, **orders}
    kit.python(
        [
            *experiments.opening(model, theta),
            f"chain = mk.simulate(model, theta, {sizes[0]}, rng={asked.seed})",
            f"result = {call(function, 'model', 'theta', n, **options)}",
            f"print(result.answer({name!r}))",
            "print(result)",
        ]
    )
