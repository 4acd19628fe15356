"""The controls of the panel page, which together give the options of `fit_panel`."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import streamlit as st

from markovlik.data.columns import YEAR
from markovlik.limits import MAX_HARMONICS
from markovlik.panel import Panel, example
from markovlik.text import call
from markovlik.ui import controls, kit

Move = tuple[str, str]
FitOptions = dict[str, Any]

GRID = 6
"""The most states for which the moves are chosen on a grid. With more, they are a list."""


def name(move: Move) -> str:
    return f"{move[0]} → {move[1]}"


def all_moves(states: list[str]) -> list[Move]:
    return [(a, b) for a in states for b in states if a != b]


def choose(panel: Panel) -> FitOptions:
    """Draw the controls, and return the options that differ from `fit_panel`'s defaults."""
    built_in, main = panel is example.cohort(), st.container(gap="xsmall")
    with st.expander("How states were recorded"):
        recording = _recording(panel)
    states = [x for x in panel.states if x not in recording.get("censored", {})]
    seen = [(panel.states[a], panel.states[b]) for a, b in np.argwhere(panel.counts) if a != b]
    with main:
        options = _rates(panel, states, example.MOVES if built_in else seen, recording)
    return options | recording


def _recording(panel: Panel) -> FitOptions:
    """Rows as visits or as moves, and what is uncertain about a visit."""
    rows = {"visits": "The state at a visit", "moves": "The moment of a move"}
    about = "In a log of moves, such as rating actions, nothing happens unseen between two rows."
    asked = {"ask": "Not chosen"} if panel.looks_like_moves and not panel.exact_times else {}
    if panel.exact_times:
        rows = dict(reversed(rows.items()))
    kind = kit.choice("Each row is", asked | rows, key="rows", help=about)
    if kind == "ask":
        return {}
    if kind == "moves":
        about = "When the log ends, so that each subject's last stay counts."
        until = kit.text("Followed until", key="until", help=about, placeholder="The last row")
        return {"exact_times": True} | ({"until": until.strip()} if until.strip() else {})
    options: FitOptions = {"exact_times": False} if asked or panel.exact_times else {}
    about = "Codes for a censored state: they say only that the subject was in one of several."
    codes = kit.choices(
        "Censoring codes", panel.states, key="codes", help=about, placeholder="None"
    )
    states = [x for x in panel.states if x not in codes]
    left = [x for x in states if panel.pairs.loc[x].any()]
    for code in codes:
        label, about = f"{kit.literal(code)} stands for", "The states that it leaves possible."
        meaning = kit.choices(label, states, left, key=f"code_{code}", help=about)
        options.setdefault("censored", {})[code] = meaning
    about = "A true state, and another as which it may be recorded."
    if errors := _some("Misclassified", all_moves(states), "errors", about, "None"):
        options["misclassified"] = errors
        about = "Switch on only if the entry state is known. Otherwise its law is estimated."
        if kit.toggle("First visits are right", key="first_true", help=about):
            options["first_true"] = True
    return options


def _rates(panel: Panel, states: list[str], usual: list[Move], recording: FitOptions) -> FitOptions:
    allowed = _allowed(states, usual)
    final = [state for state in states if state not in {a for a, _ in allowed}]
    if recording.get("exact_times"):
        final = []
    about = "Absorbing states, such as death, whose time is that of the event and not of a visit."
    default = [state for state in final if panel is example.cohort() and state == "dead"]
    exact = kit.choices(
        "Exactly timed", final, default, key="exact", help=about, placeholder="None"
    )
    about = "Columns that multiply the rates. An interval takes the values at its start."
    columns = [*panel.covariates, *panel.unusable]
    names = kit.choices("Covariates", columns, key="covariates", help=about, placeholder="None")

    acting, shared, left_out = {}, {}, set()
    with st.expander("Constraints and time"):
        timing = _timing(panel)
        clocks = [term for term in ("season", "trend") if term in timing and term not in columns]
        pairs = [":".join(pair) for pair in combinations([*names, *clocks], 2)]
        about = "Let the effect of one term differ with another."
        products = (
            kit.choices("Interactions", pairs, key="interactions", help=about, placeholder="None")
            if pairs
            else []
        )
        for column in [*names, *clocks, *products]:
            label = kit.literal(column)
            about = "The rates that this covariate multiplies."
            own = _some(f"{label} acts on", allowed, f"on_{column}", about, "All", states)
            if own == []:
                kit.say(f"{column} is left out, since none of its moves is allowed.", "warning")
                left_out.add(column)
                continue
            acting[column] = own
            about = "Give all those rates one hazard ratio."
            one = kit.toggle(f"One effect of {label}", key=f"one_{column}", help=about)
            if one and len(moves := acting[column] or allowed) > 1:
                shared[column] = [moves]
        equal: list[list[Move]] = []
        while not equal or len(equal[-1]) > 1:
            label, key = f"Equal rates, set {len(equal) + 1}", f"equal{len(equal) + 1}"
            free = [move for move in allowed if not any(move in group for group in equal)]
            about = "Two or more moves that share one rate."
            equal.append(_some(label, free, key, about, "None", states) or [])
        about = "Times at which rates change, with commas between: 2.5, 5. Dates as 2024-01-31."
        written = kit.text("Rates change at", key="cuts", help=about, placeholder="Never")
        cuts = written.replace(",", " ").replace(";", " ").split()
        about = "The rates that change at those times."
        changing = None
        if (
            cuts
            and (changing := _some("Changing rates", allowed, "changing", about, "All", states))
            == []
        ):
            kit.say("No rate changes, since none of the chosen moves is allowed.", "warning")
            cuts = []
    options: FitOptions = {"exact": exact, "covariates": acting, "equal_effects": shared}
    options |= timing | {"equal": equal[:-1], "change_times": cuts, "changing": changing}
    for term in left_out:
        options = _without(options, term)
    return {"allowed": allowed} | {key: value for key, value in options.items() if value}


def _timing(panel: Panel) -> FitOptions:
    """A season and a trend."""
    about = "Let the rates rise or fall steadily with time."
    options: FitOptions = {"trend": True} if kit.toggle("A trend", key="trend", help=about) else {}
    about = "The harmonics of a cycle in the rates: 1 for a simple wave, and 0 for none."
    if harmonics := kit.number("Season", 0, MAX_HARMONICS, 0, key="season", help=about):
        usual = 1.0 if panel.origin is None else YEAR
        about = "The length of the cycle, in the unit of the times, or in days for dates."
        period = kit.number("Its period", 1e-6, 1e9, usual, key="cycle", help=about)
        options["season"] = harmonics
        if panel.origin is None or period != YEAR:
            options["period"] = period
    return options


def _without(options: FitOptions, term: str) -> FitOptions:
    """The model less a term, and the interactions that hold it."""
    rest = {
        key: {
            name: x
            for name, x in options.get(key, {}).items()
            if term not in (name, *name.split(":"))
        }
        for key in ("covariates", "equal_effects")
    }
    own = {"season": ("season", "period"), "trend": ("trend",)}.get(term, ())
    return {key: value for key, value in options.items() if key not in own} | rest


def variations(panel: Panel, options: FitOptions) -> dict[str, FitOptions]:
    """Models that differ from the given one in a single respect, by name."""
    allowed, acting = options["allowed"], options.get("covariates", {})
    found = {f"without {term}": _without(options, term) for term in acting}
    for column in panel.covariates:
        if column not in acting:
            found[f"with {column}"] = options | {"covariates": acting | {column: None}}
    if "trend" not in options:
        found["with a trend"] = options | {"trend": True}
    if "change_times" in options:
        found["constant rates"] = options | {"change_times": [], "changing": None}
    if "equal" in options:
        found["no equal rates"] = options | {"equal": []}
    named = [*options.get("equal", []), *filter(None, acting.values()), options.get("changing", [])]
    named += [moves for (moves,) in options.get("equal_effects", {}).values()]
    uncertain = "censored" in options or "misclassified" in options
    if "misclassified" in options:
        found["no misclassification"] = options | {"misclassified": []}
    for move in all_moves([x for x in panel.states if x not in options.get("censored", {})]):
        if move not in allowed and move[0] not in options.get("exact", []):
            found[f"with {name(move)}"] = options | {"allowed": [*allowed, move]}
        elif move in allowed and not any(move in moves for moves in named):
            rest = [other for other in allowed if other != move]
            ticked = np.array([[(a, b) in rest for b in panel.states] for a in panel.states])
            if rest and (uncertain or not len(panel.impossible(ticked))):
                found[f"without {name(move)}"] = options | {"allowed": rest}
    return found


def written(options: FitOptions, panel: str = "panel") -> str:
    """The call that fits a model."""
    given = {key: value for key, value in options.items() if value or value is False}
    return call("mk.fit_panel", panel, **given)


def _some(
    label: str, moves: list[Move], key: str, about: str, empty: str, states: list[str] | None = None
) -> list[Move] | None:
    """The chosen among these moves, or None if nothing is chosen.

    A move between `states` that was chosen and is no longer among them stays in the box, without
    effect. Were it dropped, a box that it left empty would come to mean all moves.
    """
    named = kit.url().get(key, "").split(",")
    gone = [x for x in all_moves(states or []) if kit.query({key: [name(x)]})[key] in named]
    known = {name(move): move for move in [*moves, *gone]}
    chosen = kit.choices(label, known, key=key, help=about, placeholder=empty)
    return [known[x] for x in chosen if known[x] in moves] if chosen else None


def _allowed(states: list[str], default: list[Move]) -> list[Move]:
    known = {name(move): move for move in all_moves(states)}
    about = (
        "Tick what can happen in an instant, from the row's state to the column's. Between two "
        "visits a subject may make several moves. A row with no tick is an absorbing state."
    )
    widget = _grid(states) if len(states) <= GRID else _list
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


def _list(label: str, *, key: str, options: list[str], value: list[str], help: str) -> list[str]:
    """A list of moves. Its box has a key of its own, so that no value of it can reach a grid."""

    def choose() -> None:
        st.session_state[key] = st.session_state["move_list"]

    if st.session_state.get("move_list") != value:
        st.session_state["move_list"] = value
    st.multiselect(label, options, key="move_list", help=help, on_change=choose)
    return list(value)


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
