"""The controls that build a design: a row of sites and a weight for each piece."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import streamlit as st

import markovlik as mk
from markovlik.common import Array
from markovlik.composite.pieces import Method
from markovlik.errors import MarkovlikError
from markovlik.limits import MAX_PAGE_PIECES
from markovlik.models import BaseModel
from markovlik.ui import kit
from markovlik.ui.design import rows as design_rows
from markovlik.ui.design.rows import DEFAULT, NAME, ROLES, SITES, clicked, pair, piece, settings

_BUTTONS: dict[str, Literal["primary", "secondary", "tertiary"]] = {
    "x": "primary",
    "o": "secondary",
    ".": "tertiary",
}
"""style.css draws these three kinds of button as a disc, a ring and a dot."""


class EditedMethod(NamedTuple):
    """The rows that predict something: their numbers, their pieces and their weights."""

    numbers: list[int]
    pieces: list[Method]
    weights: list[float]

    @property
    def method(self) -> Method:
        terms = (weight * one for weight, one in zip(self.weights, self.pieces, strict=True))
        total = sum(terms, Method(()))
        if not total.terms:
            raise MarkovlikError(
                "This design has no piece with a weight. Click a site to predict it, or move a "
                "weight away from 0."
            )
        return total.named(NAME)


def edit() -> EditedMethod:
    """Draw each piece with its weight, and a button for one more."""
    try:
        rows = _rows()
    except MarkovlikError as error:
        kit.say(str(error), "warning")
        rows = DEFAULT
    design = EditedMethod([], [], [])
    for number, row in enumerate(rows, 1):
        one = piece(row)
        with kit.container(gap=None, key=f"piece_{number}"):
            if not kit.held():
                _sites(number, row, len(rows) > 1)
            label = f"Weight of {one.name}" if one else "Not used until a site is predicted"
            about = "Only the ratios of the weights matter."
            weight = kit.slider(
                kit.literal(label), -1.0, 1.0, 1.0, 0.01, key=f"w{number}", help=about
            )
        if one:
            design.numbers.append(number)
            design.pieces.append(one)
            design.weights.append(weight)
    if not kit.held():
        full = len(rows) == MAX_PAGE_PIECES
        about = f"A design here can have {MAX_PAGE_PIECES} pieces."
        look: dict[str, Any] = {"icon": ":material/add:", "type": "tertiary"}
        st.button("Add a piece", help=about, on_click=_add, disabled=full, **look)
    return design


def find_best(model: BaseModel, theta: Array, design: EditedMethod, parameter: str) -> None:
    """The button that sets the sliders to the best weights, and its two options."""
    sign = kit.literal(model.symbols[model.parameters.index(parameter)])
    place = st.container()
    for_all = len(model.parameters) > 1 and kit.toggle(
        "For all parameters",
        key="best.all",
        help=f"On: the least mean variance ratio to ML. Off: the least variance of {sign} alone.",
    )
    about = (
        "A piece with a negative weight divides the likelihood. For example, adjacent pairs "
        "divided by single sites give ML."
    )
    negative = kit.toggle("Allow negative weights", key="best.negative", help=about)
    about = "The weights of these pieces that give the least variance at this θ."
    if place.button("Find the best weights", help=about, icon=":material/auto_fix_high:"):
        of = None if for_all else parameter
        found = mk.composite.best(model, theta, design.pieces, of=of, negative=negative)
        left = found.weights.to_dict()  # a piece that stands twice has its weight once
        weights = {
            f"w{number}": float(left.pop(one.name, 0.0))
            for number, one in zip(design.numbers, design.pieces, strict=True)
        }
        kit.go(weights, step=True)
        st.rerun()


def _rows() -> list[str]:
    text = kit.url().get("pieces")
    return DEFAULT if text is None else design_rows.read(text)


def _sites(number: int, row: str, removable: bool) -> None:
    with st.container(horizontal=True, gap=None, key=f"sites_{number}"):
        for site, role in enumerate(row.ljust(SITES, ".")):
            st.button(
                f"Piece {number}, site {site}: {ROLES[role]}",
                key=f"site_{number}_{site}",
                type=_BUTTONS[role],
                on_click=_click,
                args=(number - 1, site),
            )
        if removable:
            label, key = f"Remove piece {number}", f"remove_{number}"
            st.button(label, key=key, type="tertiary", on_click=_remove, args=(number - 1,))


def _shown() -> tuple[list[str], list[float]]:
    """In a callback, the rows and weights on the screen."""
    try:
        rows = list(_rows())
    except MarkovlikError:
        rows = list(DEFAULT)
    return rows, [st.session_state.get(f"w{i + 1}", 1.0) for i in range(len(rows))]


def _change(rows: Sequence[str], weights: Sequence[float]) -> None:
    kit.go(settings(rows, weights), step=True)


def _click(at: int, site: int) -> None:
    rows, weights = _shown()
    if at < len(rows):
        rows[at] = clicked(rows[at], site)
        _change(rows, weights)


def _add() -> None:
    """The new piece is the nearest pair that the design lacks."""
    rows, weights = _shown()
    if len(rows) < MAX_PAGE_PIECES:
        new = next(pair(lag) for lag in range(1, SITES) if pair(lag) not in rows)
        _change([*rows, new], [*weights, 1.0])


def _remove(at: int) -> None:
    rows, weights = _shown()
    if len(rows) > max(at, 1):
        del rows[at], weights[at]
        _change(rows, weights)
