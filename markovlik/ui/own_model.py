"""A model that the visitor types. It lives in the URL and follows them from page to page.

Its settings are `own.matrix`, `own.pairs`, `own.states` and an `own.range.NAME` for each parameter.
"""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik import models
from markovlik.errors import LimitError, ModelError
from markovlik.formula import FUNCTIONS
from markovlik.limits import MAX_PAGE_MODEL_CHARACTERS, MAX_PAGE_MODEL_PARAMETERS
from markovlik.models import Model
from markovlik.models.base import symbol
from markovlik.models.typed import parameters_in
from markovlik.ui import kit, visits

UNIT = "0, 1"


class ModelPreset(NamedTuple):
    """`view` has the explorer's settings, where those that follow from the ranges are poor."""

    about: str
    matrix: str
    ranges: dict[str, str]
    states: str = ""
    view: Mapping[str, object] = {}
    pairs: bool = False


_ROOT = "(cosh(h) + sqrt(sinh(h)^2 + exp(-4*J)))"
_T = "(1-pA-pG-pC)"
PRESETS = {
    "Birth and death": ModelPreset(
        "A queue of at most three: it grows with chance b and shrinks with chance d.",
        "rest, b, 0, 0\nd, rest, b, 0\n0, d, rest, b\n0, 0, d, rest",
        {"b": UNIT, "d": UNIT},
    ),
    "Cyclic walk": ModelPreset(
        "Three states on a ring: forward with chance f, back with chance b.",
        "rest, f, b\nb, rest, f\nf, b, rest",
        {"f": UNIT, "b": UNIT},
    ),
    "Ising": ModelPreset(
        "A line of spins, down (1) or up (2), with coupling J and outer field h.",
        f"exp(-h) / {_ROOT}, rest\nrest, exp(h) / {_ROOT}",
        {"h": "-1, 1", "J": "-0.5, 1.5"},
    ),
    "HKY": ModelPreset(
        "DNA with base shares pA, pG and pC, a rate mu, and transitions kappa times as likely.",
        f"rest, mu*kappa*pG, mu*pC, mu*{_T}\nmu*kappa*pA, rest, mu*pC, mu*{_T}\n"
        f"mu*pA, mu*pG, rest, mu*kappa*{_T}\nmu*pA, mu*pG, mu*kappa*pC, rest",
        {"mu": UNIT, "kappa": "0, 200", "pG": UNIT, "pC": UNIT, "pA": UNIT},
        "A, G, C, T",
        {"theta.mu": 0.05, "theta.kappa": 10, "range.theta.mu": (0, 0.1)}
        | {"range.theta.kappa": (0, 40), "theta.pG": 0.25, "theta.pC": 0.25, "theta.pA": 0.25},
    ),
    "Pairs on a ring": ModelPreset(
        "The joint law of two neighbours: s for a stay, f for a step forward and b for one back.",
        "s, f, b\nb, s, f\nf, b, rest",
        dict.fromkeys("sfb", "0, 0.3"),
        pairs=True,
    ),
}
DEFAULT = PRESETS["Birth and death"]
_SYNTAX = (
    "One row to a line, with commas between cells. A cell is a number, a formula or `rest`, "
    "which makes its row sum to 1. Any name becomes a parameter. Formulas take `+ - * / ^`, "
    f"brackets and {', '.join(FUNCTIONS)}. Leave the box or press Ctrl+Enter to apply."
)
_PAIRS = (
    "On: a cell is the chance that two neighbours are the row's state and then the column's. The "
    "whole table sums to 1, one cell may be `rest`, and each row must sum to what its column does."
)


def typed_model(*, beside: DeltaGenerator | None = None) -> Model:
    """Boxes for the matrix, the ranges and the states, and the model that they describe.

    The small boxes go into a fold under the matrix, or into the container `beside`.
    """
    before = (visits.current().kept | kit.url()).get("own.matrix", DEFAULT.matrix)

    def edited() -> None:
        """A preset's states, bounds and view last only while the matrix is a variant of it."""
        now = kit.url()
        for preset in PRESETS.values():
            if _is_variant(before, preset) and not _is_variant(now["own.matrix"], preset):
                given = kit.query(settings(preset))
                given.pop("own.pairs", None)  # the next table is likely of the same kind
                kit.go({name: None for name, text in given.items() if now.get(name) == text})

    box = kit.container()
    pairs = kit.toggle("It is the joint law of neighbours", key="own.pairs", keep=True, help=_PAIRS)
    with box:
        matrix = kit.text(
            "Chance of each pair" if pairs else "Transition matrix",
            DEFAULT.matrix,
            key="own.matrix",
            area=True,
            keep=True,
            height="content",
            help=_SYNTAX,
            on_change=edited,
        )
    if len(matrix) > MAX_PAGE_MODEL_CHARACTERS:
        raise LimitError(_too_large(f"{MAX_PAGE_MODEL_CHARACTERS:,} characters", len(matrix)))
    names = parameters_in(matrix)
    if len(names) > MAX_PAGE_MODEL_PARAMETERS:
        raise LimitError(_too_large(f"{MAX_PAGE_MODEL_PARAMETERS} parameters", len(names)))
    place = nullcontext() if kit.held() else beside or st.expander("Bounds and states")
    with place, kit.container(horizontal=True, gap="xsmall"):
        ranges = {
            name: kit.text(
                f"Bounds, {kit.literal(symbol(name))}",
                UNIT,
                key=f"own.range.{name}",
                keep=True,
                width=104,
                help="Its range: the lowest and highest value, with a comma between them.",
            )
            for name in names
        }
        states = kit.text(
            "States",
            key="own.states",
            keep=True,
            width=112,
            placeholder="1, 2, …",
            help="Names for the rows, with commas between them. Data are then matched by name.",
        )
    return kit.remember(
        "own.model", (matrix, ranges, states, pairs), lambda: build(matrix, ranges, states, pairs)
    )


def _is_variant(matrix: str, preset: ModelPreset) -> bool:
    """Whether it has the preset's number of rows, and one of its parameters."""
    rows = [row for row in re.split(r"[\n;]", matrix) if row.strip()]
    named = preset.ranges.keys() & re.findall(r"\w+", matrix)
    return len(rows) == len(preset.matrix.splitlines()) and bool(named)


def build(matrix: str, ranges: dict[str, str], states: str, pairs: bool = False) -> Model:
    """The model that the boxes describe."""
    bounds = {}
    for name, text in ranges.items():
        try:
            low, high = map(float, text.replace("−", "-").split(","))
        except ValueError:
            raise ModelError(
                f"The range of {name} must be two numbers with a comma between them, such as "
                f"{UNIT}, not {text!r:.60}."
            ) from None
        bounds[name] = (low, high)
    make = models.from_pairs if pairs else models.custom
    return make(matrix, bounds, states=states.split(",") if states.strip() else None)


def preset_buttons() -> None:
    """A button for each preset, which fills the boxes and resets every other control."""
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.caption("Start from", width="content")
        for name, preset in PRESETS.items():
            kit.preset(name, preset.about, settings(preset), type="secondary")


def settings(preset: ModelPreset) -> dict[str, object]:
    """The settings in the URL that give this model."""
    ranges = {f"own.range.{name}": text for name, text in preset.ranges.items()}
    table = {"own.matrix": preset.matrix, "own.pairs": preset.pairs or None}
    return table | {"own.states": preset.states, **ranges, **preset.view}


def typed_settings(model: Model) -> dict[str, Any]:
    """The settings with which another page opens on the model that `typed_model` just gave."""
    keys = ["matrix", "states", *(f"range.{name}" for name in model.parameters)]
    if st.session_state["own.pairs"]:
        keys.append("pairs")
    return {"model": "own"} | {f"own.{key}": st.session_state[f"own.{key}"] for key in keys}


def _too_large(limit: str, found: int) -> str:
    return (
        f"A model typed here can have {limit}, not {found:,}. In Python, mk.models.custom takes "
        "larger ones."
    )
