"""Showing a reading: the reader's question, and the first rows under their columns' roles."""

from collections.abc import Sequence
from html import escape

import pandas as pd
import streamlit as st

from markovlik.io import ROLES, Answer, ChoiceError, options_for, roles_of
from markovlik.io.questions import NONE
from markovlik.text import several
from markovlik.ui import kit
from markovlik.ui.upload.options import MOST_LISTED, OPTIONS, Form
from markovlik.ui.upload.sources import OWN

BUTTONS, COLUMNS, ROWS = 6, 24, 6
"""The most that are shown. Further answers and columns are in menus."""
ONWARD = ":material/arrow_forward:"
_SHARED = ("state", "subject", "time", "weight")
"""Roles that several columns can have together."""
_LOOK = """<style>
.mk-cells { font-size: 0.875rem; font-variant-numeric: tabular-nums; }
.mk-cells > * { display: block; padding: 0.1rem 0.5rem; overflow: hidden; white-space: pre;
  text-overflow: ellipsis; min-height: 1.6rem;
  border-bottom: 1px solid color-mix(in srgb, currentColor 12%, transparent); }
.mk-cells.other span { opacity: 0.7; }
</style>"""


def ask(form: Form, error: ChoiceError) -> None:
    """The question, with a button for each of the likeliest answers."""
    kit.say(error.question, "info")
    key = f"{form.prefix}_answer_{error.option}"
    answers = error.answers[:MOST_LISTED]
    with st.container(horizontal=True):
        for i, answer in enumerate(answers[:BUTTONS]):
            with st.container(width=190, gap="xxsmall"):
                _button(form, answer, f"{key}_{i}")
                kit.say(answer.about, "note")
    if len(answers) > BUTTONS:
        st.selectbox(
            "Or another",
            range(BUTTONS, len(answers)),
            None,
            format_func=lambda i: " · ".join(filter(None, [answers[i].value, answers[i].about])),
            key=key,
            on_change=lambda: _answer(form, answers[st.session_state[key]]),
            width=400,
        )
    elif OPTIONS[error.option].kind == "text":
        form.control(error.option, "Or type your own")


def _button(form: Form, answer: Answer, key: str) -> None:
    if answer.panel:
        kit.link("panel", "Fit it on the panel page", {"data": OWN}, icon=ONWARD)
    else:
        label = kit.literal(answer.value[:60])
        st.button(label, key=key, on_click=_answer, args=(form, answer), width="stretch")


def _answer(form: Form, answer: Answer) -> None:
    form.set(answer.options)
    st.session_state["reading"] = False  # a further question opens the fold again


def preview(form: Form, head: pd.DataFrame | None, lines: Sequence[str]) -> list[str]:
    """The first rows, beside what they became. Gives the options that need no other control."""
    offered = {role: name for role, name in ROLES.items() if role in form.accepted}
    if head is None or not offered:
        kit.say("\n".join(lines), "note")
        return []
    roles = roles_of({**form.detected, **form.values(offered)}, list(head.columns))
    left, right = st.columns([2.2, 1], gap="medium")
    with left:
        st.html(_LOOK)
        with st.container(horizontal=True, wrap=False, gap="xxsmall"):
            for name in head.columns[:COLUMNS]:
                with st.container(width=140, gap="xxsmall"):
                    _role(form, name, roles, offered)
                    cells = "".join(f"<span>{escape(x[:80])}</span>" for x in head[name][:ROWS])
                    look = "mk-cells" if roles[name] else "mk-cells other"
                    title = f'<b title="{escape(name)}">{escape(name)}</b>'
                    st.html(f'<div class="{look}">{title}{cells}</div>')
        if (more := len(roles) - COLUMNS) > 0:
            kit.say(f"The menus below also have {several(more, 'further column')}.", "note")
    with right:
        st.markdown("**Read as**")
        kit.say("\n".join(lines) or "Nothing yet.", "note")
    return [] if more > 0 else [role for role in offered if role != "state" or len(roles) <= 6]


def _role(form: Form, column: str, roles: dict[str, str], offered: dict[str, str]) -> None:
    """A menu's entry is a role, and whether other columns keep it too."""
    taken = {role for name, role in roles.items() if name != column}
    menu = {("", False): "Other"} | {(role, False): name for role, name in offered.items()}
    menu |= {(x, True): f"{offered[x]} as well" for x in _SHARED if x in taken - {roles[column]}}
    key = f"{form.prefix}_role_{list(roles).index(column)}"

    def change() -> None:
        role, shared = st.session_state[key]
        new = {name: "" if x == role and not shared else x for name, x in roles.items()}
        # Left unset, a role that was taken away would be guessed again.
        gone = {x: NONE for x in _SHARED[1:] if x in roles.values()}
        form.set(dict.fromkeys(offered) | gone | options_for(new | {column: role}))

    st.session_state[key] = roles[column], False
    st.selectbox(
        f"Role of {kit.literal(column)}",
        list(menu),
        format_func=menu.__getitem__,
        key=key,
        on_change=change,
        label_visibility="collapsed",
    )
