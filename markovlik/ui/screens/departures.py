"""Choosing how the truth leaves the model, and how far."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from markovlik.common import Array
from markovlik.errors import LimitError
from markovlik.limits import MAX_PAGE_TRUTH_CHARACTERS, MAX_PAGE_TRUTH_STATES
from markovlik.models import Model
from markovlik.simulation.replicates import work
from markovlik.theory import departures
from markovlik.ui import kit

NAMES = {
    "unequal": "Unequal transitions",
    "varying": "p varies by state",
    "memory": "Second-order dependence",
    "typed": "A matrix that you type",
}
PRESETS: dict[str, dict[str, object]] = {
    "Figures 7.1 and 7.2": {},
    "A longer memory": {"model": "two_state", "departure": "memory"},
    "An uneven walk": {"model": "reflecting_walk", "departure": "varying"},
    "Robust intervals hold": {"model": "two_state", "view": "simulate", "n": 5000},
}


@dataclass(frozen=True)
class DepartureChoice:
    """A departure, its Python, what ε means in it, and the range and default of ε."""

    departure: departures.Departure
    code: str
    about: str
    ends: tuple[float, float]
    start: float


def presets() -> None:
    with st.container(gap="xxsmall"):
        for title, settings in PRESETS.items():
            kit.preset(title, "Open this example. What you have typed is kept.", settings)


def choose_kind(model: Model) -> str:
    """A menu of the departures that suit the model."""
    k = len(model.states)
    suits = {
        "unequal": model.departure == departures.unequal_transitions.__name__,
        "varying": model.departure == departures.varying_walk.__name__,
        "memory": True,
        "typed": k <= MAX_PAGE_TRUTH_STATES,
    }
    return kit.choice(
        "The truth",
        {kind: name for kind, name in NAMES.items() if suits[kind]},
        key="departure",
        help="How the chain that makes the data differs from the model. Kimura's models and the "
        "walk each have a departure of their own.",
        on_change=lambda: kit.go({"epsilon": None}),
    )


def describe(kind: str, model: Model, theta: Array) -> DepartureChoice:
    """The chosen departure, with the controls that it needs."""
    if kind == "typed":
        return _typed(model)
    if kind == "memory":
        keep = kit.toggle(
            "Keep the law of pairs",
            True,
            key="pairs",
            help="On: θ still gives the true one-step probabilities, and only the memory is "
            "wrong. Off: the memory changes those probabilities too.",
        )
        about = "The truth multiplies the odds of going back to the state before last by exp(ε)."
        code = "lambda *given: mk.departures.second_order(*given, keep_pairs=False)"
        return DepartureChoice(
            partial(departures.second_order, keep_pairs=keep),
            "mk.departures.second_order" if keep else code,
            f"{about} Pairs keep their law, and ML and QL see only pairs." if keep else about,
            (-2.0, 2.0),
            1.0,
        )
    function, about = {
        "unequal": (
            departures.unequal_transitions,
            "The truth adds ε to both moves between A and G, and takes it from those between C "
            "and T, after Hjort and Varin's figures 7.1 and 7.2.",
        ),
        "varying": (
            departures.varying_walk,
            "The true chance of a step up runs from p − ε at the bottom to p + ε at the top.",
        ),
    }[kind]
    low, high = departures.reach(model, theta, function)
    code = f"mk.departures.{function.__name__}"
    return DepartureChoice(function, code, about, (0.999 * low, 0.999 * high), 0.1)


def needs_new_curves() -> bool:
    """Whether this is a frame for a held slider that changes the model or the methods."""
    return bool(kit.moved() - {"epsilon", "n"})


def epsilon_slider(
    choice: DepartureChoice, model: Model, *, variances: bool = False
) -> tuple[float, list[float]]:
    """ε, and the values that curves are computed at: the slider's own, fewer for a large model.

    While a slider that needs new curves is held, they have about eight steps, or six where each
    also costs `variances`.
    """
    low, high = choice.ends
    rough = (high - low) / np.clip(4e6 / work(model, 20), 4, 40)
    step = max(s for x in (1, 2, 5) if (s := x * 10.0 ** math.floor(math.log10(rough))) <= rough)
    steps = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    grid = [float(f"{i * step:.10g}") for i in steps]
    title = "ε · size of the departure"
    epsilon = kit.slider(
        title, grid[0], grid[-1], choice.start, step, key="epsilon", help=choice.about
    )
    epsilon = float(f"{epsilon:.10g}")
    if needs_new_curves():
        grid = [*grid[:: math.ceil(len(grid) / (6 if variances else 8))], grid[-1]]
    return epsilon, sorted({*grid, epsilon})


def _typed(model: Model) -> DepartureChoice:
    k = len(model.states)
    text = kit.text(
        f"True matrix, on {kit.literal(', '.join(model.states))}",
        _example(model),
        key=f"truth{k}",
        area=True,
        keep=True,
        height="content",
        help="One row to a line, with spaces or commas between the entries. "
        "Fractions such as 1/3 work, and `rest` makes its row add up to 1. "
        f"{k * k} rows, one for each pair of states, make a chain of second order. Leave the box "
        "or press Ctrl+Enter to apply.",
    )
    if len(text) > MAX_PAGE_TRUTH_CHARACTERS:
        raise LimitError(
            f"A matrix typed here can have {MAX_PAGE_TRUTH_CHARACTERS:,} characters, not "
            f"{len(text):,}. In Python, mk.least_false takes larger ones."
        )
    matrix = departures.read_matrix(text, model)
    about = "The truth moves in a line from the model at θ (ε = 0) to your matrix (ε = 1)."
    code = f"mk.departures.toward({matrix.tolist()})"
    return DepartureChoice(departures.toward(matrix), code, about, (0.0, 1.0), 1.0)


def _example(model: Model) -> str:
    """The model's example with its entries nudged unevenly, in whole thousandths."""
    P = model.matrix(model.example)
    P = P * (1 + 0.4 * np.cos(2.0 * np.arange(P.size))).reshape(P.shape)
    rows = np.ceil(1000 * P / P.sum(axis=1, keepdims=True))
    rows[range(len(P)), P.argmax(axis=1)] += 1000 - rows.sum(axis=1)
    return "\n".join(" ".join(f"{x / 1000:g}" for x in row) for row in rows)
