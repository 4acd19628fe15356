"""What a design costs if the model is right, and what it buys if it is wrong.

Each view draws itself, and returns its Python lines after those that define `method`.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

import markovlik as mk
from markovlik.common import Array
from markovlik.models import BaseModel, HiddenModel, Model
from markovlik.models.checks import as_chain_model
from markovlik.plots import composite as plots
from markovlik.plots import efficiency, style
from markovlik.summary import Section
from markovlik.text import joined
from markovlik.theory.comparison import Comparison
from markovlik.theory.surface import RIVALS, Surface
from markovlik.theory.weighting import efficiency_by_weights
from markovlik.ui import kit, live
from markovlik.ui.design.editor import EditedMethod
from markovlik.ui.design.rows import NAME
from markovlik.ui.explorer.views import Dial, Subject, kimura, noisy
from markovlik.ui.screens import departures

MOST_STEPS = 20


def axes(model: BaseModel, theta: Array) -> dict[Dial, Array]:
    """The one or two parameters that vary in the figure, with menus if there is a choice."""
    subject, hidden = Subject(model), isinstance(model, HiddenModel)
    if hidden or model.substitution:
        subject = kimura(model) if isinstance(model, Model) else noisy()
    dials = list(subject.dials(theta.tolist(), 2, 1).values())[: len(theta)]
    if len(dials) > 2:
        left, dials = {dial.key: dial for dial in dials}, []
        for key, word in (("x", "across"), ("y", "up")):
            kit.word(word)
            chosen = kit.choice(
                word.capitalize(),
                {name: dial.label for name, dial in left.items()},
                key=key,
                help=f"The parameter that varies {word} the contours.",
                label_visibility="collapsed",
                width=96,
            )
            dials.append(left.pop(chosen))
    work = 500 if hidden else 90 + len(theta) * len(model.states) ** 2
    count = 101 if len(dials) == 1 else max(int(math.sqrt(1.5e5 / work)), 15) | 1
    grid: dict[Dial, Array] = {}
    for dial in dials:
        low, high = subject.ranges.get(dial.key, dial.span)
        ends = (low, high) if low <= dial.value <= high else dial.span
        # Unequal counts keep the points off the diagonals, where a model may be unidentified.
        grid[dial] = dial.ticks(ends, count + len(grid))
    return grid


def cost(
    model: BaseModel,
    theta: Array,
    design: EditedMethod,
    parameter: str,
    grid: dict[Dial, Array],
    below: Sequence[DeltaGenerator],
) -> list[str]:
    """The design's efficiency beside PL's and QL's, and the weights by lag that it comes to."""
    method = design.method
    here = mk.compare_methods(model, theta, methods=[*RIVALS, method])
    own = replace(here, covariance={name: here.covariance[name] for name in ("ML", NAME)})
    answer = own.sentence([parameter])
    kit.say(answer, "answer")
    if NAME in here.reasons:
        kit.say(here.reasons[NAME], "info")
    surface = _surface(model, theta, design, grid)
    _figures(surface, here, parameter, list(grid), answer)
    with below[0]:
        if isinstance(model, Model):
            kit.show(Section("Weights by lag"))
            live.plot(
                plots.lag_bars(method, max(3, *(piece.width - 1 for piece in design.pieces))),
                key="lags",
                alt="The weight on the stationary law π, and on the pairs at each lag.",
            )
            kit.say(
                "In a chain, every design reduces to weights on the stationary law π and on the "
                "pairs at each lag. ML is 1 at lag 1 alone, QL adds 1 on π, and PL is 2 at lag 1 "
                "and −1 at lag 2.",
                "note",
            )
            if 1 not in method.lags and max(method.lags, default=0) > 1:
                kit.say(
                    "With no weight at lag 1, data may not tell the chain from another with the "
                    "same longer steps. These efficiencies assume that the right one is found.",
                    "warning",
                )
    if not kit.held():
        with below[1 if isinstance(model, Model) else 0]:
            note = (
                "Standard errors are exact large-sample values, from each method's Godambe "
                "information. The last column is the n at which a 95% interval is that narrow."
            )
            kit.show(Section("At this point", table=here.table([parameter]), notes=[note]))
    ticks = (f"{x.name!r}: np.linspace({t[0]}, {t[-1]}, {len(t)})" for x, t in grid.items())
    return [
        f"print(mk.compare_methods(model, theta, methods=[method]).sentence({[parameter]}))",
        'methods = ["PL", "QL", method]',
        "print(mk.compare_methods(model, theta, methods=methods))",
        f"axes = {{{', '.join(ticks)}}}",
        "surface = mk.efficiency_surface(model, theta, axes, methods=methods)",
    ]


def gain(
    model: BaseModel, theta: Array, design: EditedMethod, controls: DeltaGenerator
) -> list[str]:
    """The errors of the least-false chain under a departure, against the efficiency."""
    chain = as_chain_model(model)
    with controls:
        choice = departures.describe(departures.choose_kind(chain), chain, theta)
        epsilon = departures.epsilon_slider(choice, chain)[0]
        about = "How far ahead the state is forecast, from the present one."
        steps = kit.slider("h · steps ahead", 1, MOST_STEPS, 3, key="h", help=about)
    truth, quick = choice.departure(chain, theta, epsilon), bool(kit.moved())
    with kit.progress("Finding the least-false chains"):
        settings = chain.code, truth.tolist(), theta.tolist(), steps, quick
        rivals = kit.remember(
            "rivals' errors",
            settings,
            lambda: mk.tradeoff(chain, theta, truth, RIVALS, steps=steps, quick=quick),
        )
        found = rivals.including(design.method, quick=quick)
    kit.say(found.sentence(), "answer")
    live.plot(
        plots.costs_and_gains(found),
        key="tradeoff",
        alt=f"Each method's errors against its efficiency. {found.sentence()}",
        table=lambda: found.table,
    )
    if not kit.held():
        [section] = found.sections()
        kit.show(Section("", table=section.table, notes=[choice.about, *section.notes]))
    return [
        f"departure = {choice.code}",
        f"truth = departure(model, theta, {epsilon})",
        f'print(mk.tradeoff(model, theta, truth, ["PL", "QL", method], steps={steps}))',
    ]


def _surface(
    model: BaseModel, theta: Array, design: EditedMethod, grid: dict[Dial, Array]
) -> Surface:
    """A move of a weight, or of the point within the plane, needs no new blocks."""
    named = {dial.name: ticks for dial, ticks in grid.items()}
    fixed = [x for name, x in zip(model.parameters, theta, strict=True) if name not in named]
    plane = model.code, fixed, {name: ticks.tolist() for name, ticks in named.items()}

    with kit.progress("Computing efficiencies") as progress:
        rivals = kit.remember(
            "rivals", plane, lambda: mk.efficiency_surface(model, theta, named, progress=progress)
        )
        by_weights = kit.remember(
            "by weights",
            (plane, design.pieces),
            lambda: efficiency_by_weights(model, theta, named, design.pieces, progress=progress),
        )
    return replace(rivals, efficiency={NAME: by_weights(design.weights)} | rivals.efficiency)


def _figures(
    surface: Surface, here: Comparison, parameter: str, dials: list[Dial], answer: str
) -> None:
    """Each method's contours are a figure of their own, so that a weight redraws only one."""
    keys, over = [dial.key for dial in dials], joined(dial.label for dial in dials)
    meta: style.Spec = {"keys": keys, "caption": style.text(f"Model: {surface.model.name}")}
    if len(dials) == 1:
        figure = style.amend(efficiency.curves(surface, [parameter], here=here), meta=meta)
        alt = f"Efficiency against {over}. {answer}"
        return live.plot(figure, key="curves", alt=alt, table=surface.table)
    meta["steps"] = [[dial.low, dial.high, dial.step] for dial in dials]
    point, count = [dial.value for dial in dials], len(surface.efficiency)
    columns: Sequence[Any] = (
        [nullcontext()] * count if kit.held() else st.columns(count, gap="xsmall")
    )
    for column, (name, values) in zip(columns, surface.efficiency.items(), strict=True):
        own = replace(surface, efficiency={name: values})
        with column:
            if not efficiency.panels(own, [parameter]):
                fact = "is 1 all over" if own.is_one(name, parameter) else "has no value in"
                kit.say(f"{name}'s efficiency {fact} this range.", "info")
                continue
            figure = efficiency.contours(own, [parameter], point=point, here=here, height=320)
            live.plot(
                style.amend(figure, meta=meta),
                key=f"contours_{name}",
                alt=f"{name}'s efficiency over {over}. {answer}",
                table=own.table,
                on_pick=lambda *at: kit.go(dict(zip(keys, at, strict=True))),
            )
    if efficiency.panels(surface, [parameter]):
        hint = "Click or drag to move the point. Darker is less efficient."
        blank = " Blank: no valid chain, or parameters that cannot be told apart."
        kit.say(hint + (blank if surface.has_gaps else ""), "note")
