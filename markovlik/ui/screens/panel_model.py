"""The controls of the panel page, which together give the options of `fit_panel`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from markovlik.panel import Panel, example
from markovlik.ui import controls, kit

Move = tuple[str, str]
Options = dict[str, Any]

GRID = 6
"""The most states for which the moves are chosen on a grid. With more, they are a list."""


def name(move: Move) -> str:
    return f"{move[0]} → {move[1]}"


def all_moves(panel: Panel) -> list[Move]:
    return [(a, b) for a in panel.states for b in panel.states if a != b]


def choose(panel: Panel) -> Options:
    """Draw the controls, and return the options that differ from `fit_panel`'s defaults."""
    built_in = panel is example.cohort()
    seen = [(panel.states[a], panel.states[b]) for a, b in np.argwhere(panel.counts) if a != b]
    allowed = _allowed(panel, example.MOVES if built_in else seen)
    final = [state for state in panel.states if state not in {a for a, _ in allowed}]
    about = "Absorbing states, such as death, whose time is that of the event and not of a visit."
    default = [state for state in final if built_in and state == "dead"]
    exact = kit.choices(
        "Exactly timed", final, default, key="exact", help=about, placeholder="None"
    )
    if final and not exact:
        kit.say("If deaths are dated to the day, mark that state as exactly timed.", "note")
    about = "Columns that multiply the rates. An interval takes the values at its start."
    columns = [*panel.covariates, *panel.unusable]
    names = kit.choices("Covariates", columns, key="covariates", help=about, placeholder="None")

    acting, shared = {}, {}
    with st.expander("Constraints and time"):
        for column in names:
            label = kit.literal(column)
            about = "The rates that this covariate multiplies."
            acting[column] = (
                _some(f"{label} acts on", allowed, f"on_{column}", about, "All") or None
            )
            about = "Give all those rates one hazard ratio."
            one = kit.toggle(f"One effect of {label}", key=f"one_{column}", help=about)
            if one and len(moves := acting[column] or allowed) > 1:
                shared[column] = [moves]
        equal: list[list[Move]] = []
        while not equal or len(equal[-1]) > 1:
            label, key = f"Equal rates, set {len(equal) + 1}", f"equal{len(equal) + 1}"
            free = [move for move in allowed if not any(move in group for group in equal)]
            equal.append(_some(label, free, key, "Two or more moves that share one rate.", "None"))
        about = "Times at which rates change, with commas between: 2.5, 5. Dates as 2024-01-31."
        written = kit.text("Rates change at", key="cuts", help=about, placeholder="Never")
        cuts = written.replace(",", " ").replace(";", " ").split()
        about = "The rates that change at those times."
        changing = _some("Changing rates", allowed, "changing", about, "All") if cuts else []
    options: Options = {"exact": exact, "covariates": acting, "equal_effects": shared}
    options |= {"equal": equal[:-1], "change_times": cuts, "changing": changing}
    return {"allowed": allowed} | {key: value for key, value in options.items() if value}


def variations(panel: Panel, options: Options) -> dict[str, Options]:
    """Models that differ from the given one in a single respect, by name."""
    allowed, acting = options["allowed"], options.get("covariates", {})
    found = {}
    for column in panel.covariates:
        if column in acting:
            found[f"without {column}"] = options | {
                key: {c: moves for c, moves in options.get(key, {}).items() if c != column}
                for key in ("covariates", "equal_effects")
            }
        else:
            found[f"with {column}"] = options | {"covariates": acting | {column: None}}
    if "change_times" in options:
        found["constant rates"] = options | {"change_times": [], "changing": None}
    if "equal" in options:
        found["no equal rates"] = options | {"equal": []}
    named = [*options.get("equal", []), *filter(None, acting.values()), options.get("changing", [])]
    named += [moves for (moves,) in options.get("equal_effects", {}).values()]
    for move in all_moves(panel):
        if move not in allowed and move[0] not in options.get("exact", []):
            found[f"with {name(move)}"] = options | {"allowed": [*allowed, move]}
        elif move in allowed and not any(move in moves for moves in named):
            rest = [other for other in allowed if other != move]
            ticked = np.array([[(a, b) in rest for b in panel.states] for a in panel.states])
            if rest and not len(panel.impossible(ticked)):
                found[f"without {name(move)}"] = options | {"allowed": rest}
    return found


def written(options: Options, panel: str = "panel") -> str:
    """The call that fits a model."""
    arguments = ", ".join(f"{key}={value!r}" for key, value in options.items() if value)
    return f"mk.fit_panel({panel}, {arguments})"


def _some(label: str, moves: list[Move], key: str, about: str, empty: str) -> list[Move]:
    known = {name(move): move for move in moves}
    return [known[x] for x in kit.choices(label, known, key=key, help=about, placeholder=empty)]


def _allowed(panel: Panel, default: list[Move]) -> list[Move]:
    known = {name(move): move for move in all_moves(panel)}
    about = (
        "Tick what can happen in an instant, from the row's state to the column's. Between two "
        "visits a subject may make several moves. A row with no tick is an absorbing state."
    )
    widget = _grid(panel.states) if len(panel.states) <= GRID else st.multiselect
    in_url = {kit.query({"": [x]})[""]: x for x in known}
    chosen = controls.bound(
        widget,
        "Allowed moves",
        [x for x, move in known.items() if move in default],
        lambda text: [in_url[part] for part in text.split(",") if part],
        "moves",
        {"options": list(known), "help": about},
    )
    return [move for x, move in known.items() if x in chosen]


def _grid(states: list[str]) -> Callable[..., list[str]]:
    """A widget of tick boxes, whose value is the names of the ticked moves."""

    def short(state: str, most: int) -> str:
        return kit.literal(state if len(state) <= most else state[: most - 1] + "…")

    def widget(
        label: str, *, key: str, options: list[str], value: list[str], help: str
    ) -> list[str]:
        def tick(move: str, box: str) -> None:
            kept = {*st.session_state[key], move} - (set() if st.session_state[box] else {move})
            st.session_state[key] = [x for x in options if x in kept]

        st.markdown(f":small[{label}]", help=help)
        width = 200 // len(states)
        with st.container(gap=None, key="move_grid"):
            with st.container(horizontal=True, gap=None, wrap=False):
                for text, size in [
                    ("from ╲ to", 64),
                    *((short(b, width // 8), width) for b in states),
                ]:
                    st.caption(text, width=size)
            for i, a in enumerate(states):
                with st.container(
                    horizontal=True, gap=None, wrap=False, vertical_alignment="center"
                ):
                    st.caption(short(a, 8), width=64)
                    for j, b in enumerate(states):
                        if a == b:
                            st.caption("&nbsp;·", width=width)
                            continue
                        move, box = name((a, b)), f"move_{i}_{j}"
                        st.session_state[box] = move in value
                        st.checkbox(
                            kit.literal(f"{a} to {b}"),
                            key=box,
                            help=help,
                            on_change=tick,
                            args=(move, box),
                            label_visibility="collapsed",
                            width=width,
                        )
        return list(value)

    return widget
