"""Choosing a model and a value of θ, on any page."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import streamlit as st

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.limits import MAX_PAGE_PL_ORDER, MAX_PAGE_WALK_STATES
from markovlik.models import BaseModel, Model
from markovlik.models.checks import as_chain_model
from markovlik.models.registry import REGISTRY
from markovlik.ui import kit
from markovlik.ui.explorer.shares import with_room
from markovlik.ui.explorer.views import PLAIN_KEY, built, order_ranges, slider_range, theta_key
from markovlik.ui.own_model import typed_model

NAMES = {key: entry.label for key, entry in REGISTRY.items()} | {"own": "Your own model"}
_STATES = "The number of states k."


def choose_model(default: str = "two_state") -> Model:
    """`choose_any_model` among the chains whose states are seen."""
    seen = [name for name in NAMES if name not in REGISTRY or not REGISTRY[name].hidden]
    return as_chain_model(choose_any_model(default, only=seen))


def choose_any_model(
    default: str = "two_state",
    *,
    only: Sequence[str] | None = None,
    label: str = "Model",
    most_states: int = MAX_PAGE_WALK_STATES,
) -> BaseModel:
    """A menu of `NAMES`, or of `only` some, with the controls that the chosen model needs."""

    def forget() -> None:
        """α of one model is not α of the next."""
        ours = re.compile(rf"(k|known|theta\..*|{PLAIN_KEY})")
        kit.go(dict.fromkeys(filter(ours.fullmatch, kit.url())))

    if kit.url().get("model") == "walk":  # as the manual's example link has it
        kit.go({"model": "reflecting_walk"})
    name = kit.choice(
        label,
        {name: NAMES[name] for name in only or NAMES},
        default,
        key="model",
        help="A model gives the transition probabilities in terms of a few parameters θ.",
        on_change=forget,
    )
    if name == "equicorrelation":
        return equicorrelation()
    if name == "own":
        return typed_model()
    if name == "reflecting_walk":
        return walk(most_states=most_states)
    if 4 in (entry := REGISTRY[name]).sizes and not entry.substitution:
        least = 2 if 2 in entry.sizes else 3
        k = kit.slider("k · number of states", least, 4, 3, key="k", help=_STATES)
        return built(name, tuple(str(i + 1) for i in range(k)))
    return built(name)


def walk(*, most_states: int = MAX_PAGE_WALK_STATES) -> Model:
    """The reflecting walk, with a slider for its length."""
    k = kit.slider("k · number of states", 3, most_states, 6, key="k", help=_STATES)
    return built("reflecting_walk", k=k)


def equicorrelation() -> Model:
    """The equicorrelation chain, with its size and, if it is known, its stationary law p."""

    def forget() -> None:
        kit.go({f"p{i}": None for i in range(1, 8)})

    k = kit.slider(
        "k · number of states",
        2,
        8,
        3,
        key="k",
        help=_STATES,
        on_change=forget,
    )

    def carry() -> None:
        """The shares stay as they are, though their defaults differ once they are estimated."""
        kit.go({key: st.session_state[key] for key in keys if key in st.session_state})

    keys = [f"p{i}" for i in range(1, k)]
    about = "p is the long-run share of each state. If it is not known it is estimated with ρ."
    if not kit.toggle("p is known", True, key="known", help=about, on_change=carry):
        return built("equicorrelation", k=k)
    defaults = dict(zip(keys, (0.3, 0.6) if k == 3 else [round(1 / k, 2)] * (k - 1), strict=True))
    shares = [
        kit.slider(
            f"p{chr(0x2080 + i)} · known share of state {i}",
            0.01,
            round(1 - 0.01 * (k - 1), 2),
            defaults[key],
            0.01,
            key=key,
            help=f"The known long-run share of state {i}. The last state has the rest, and the "
            "others make room if there is none.",
            on_change=_making_room(key, defaults, 0.01),
        )
        for i, key in enumerate(keys, 1)
    ]
    rest = round(1 - sum(shares), 12)
    if rest <= 0:
        raise ModelError(
            f"The shares p add up to {sum(shares):.3g}, which leaves nothing for state {k}. "
            "Lower one, so that they add up to less than 1."
        )
    return built("equicorrelation", p=(*shares, rest))


def _making_room(moved: str, defaults: Mapping[str, float], step: float) -> Callable[[], None]:
    """What follows the move of one of some sliders of shares, which have these `defaults`."""

    def make_room() -> None:
        settings = kit.url()
        shares = {key: float(settings.get(key, default)) for key, default in defaults.items()}
        room = with_room(shares, moved, step)
        kit.go({key: share for key, share in room.items() if share != shares[key]})

    return make_room


def _order_label(letter: str, method: str, model: BaseModel | None) -> str:
    """The order goes without its letter where a parameter has that one."""
    taken = model is not None and letter in model.symbols
    return f"Order of {method}" if taken else f"{letter} · order of {method}"


def ql_slider(model: BaseModel | None = None) -> int:
    about = "QL multiplies the joint laws of all windows of m neighbours."
    least, most = order_ranges(model)[0]
    if least > 2:
        about += f" It starts at {least}, since adjacent pairs cannot identify this model."
    return kit.slider(_order_label("m", "QL", model), least, most, least, key="order", help=about)


def pl_slider(most: int = MAX_PAGE_PL_ORDER, model: BaseModel | None = None) -> int:
    about = "PL predicts each block of b symbols from its two neighbours."
    most = min(most, order_ranges(model)[1][1])
    return kit.slider(_order_label("b", "PL", model), 1, most, 1, key="pl_order", help=about)


def order_sliders(
    most_pl: int = MAX_PAGE_PL_ORDER, model: BaseModel | None = None
) -> tuple[int, int]:
    """The orders of QL and of PL, side by side."""
    with kit.container(horizontal=True, key="orders"):
        return ql_slider(model), pl_slider(most_pl, model)


def theta_sliders(
    model: BaseModel,
    default: Sequence[float] | None = None,
    *,
    bounds: Sequence[tuple[float, float]] | None = None,
    shares: Sequence[str] = (),
) -> Array:
    """A slider for each parameter, starting at `default` or the model's example.

    θ may be no valid chain: the first library call that takes it says which constraint fails. The
    parameters in `shares` must sum to less than 1, so they make room for each other.
    """
    starts = model.example if default is None else default
    ends = model.bounds if bounds is None else bounds
    keys = [theta_key(name) for name in model.parameters]
    defaults = {key: starts[i] for i, key in enumerate(keys) if model.parameters[i] in shares}
    theta = []
    for i, key in enumerate(keys):
        follow = _making_room(key, defaults, slider_range(*ends[i])[2]) if key in defaults else None
        theta.append(theta_slider(model, i, starts[i], ends[i], follow))
    return np.array(theta)


def theta_slider(
    model: BaseModel,
    i: int,
    start: float,
    ends: Sequence[float],
    on_change: Callable[[], None] | None = None,
) -> float:
    """The slider of parameter i, which stays strictly between `ends`."""
    low, high, step = slider_range(*ends)
    return kit.slider(
        kit.literal(f"{model.symbols[i]} · {model.meanings[i]}"),
        low,
        high,
        float(f"{start:.12g}"),
        step,
        key=theta_key(model.parameters[i]),
        help=kit.literal(f"{model.symbols[i]}: {model.meanings[i]}"),
        on_change=on_change,
    )
