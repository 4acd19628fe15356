"""A student's answers and place, which their own browser keeps. See browser/memory.js.

They stay out of the URL, where they would give the answers away to a class. The server holds them
only while the tab is open, and is told of them again at each arrival.
"""

import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

import streamlit as st

from markovlik.ui import assets, notices, visits


def recall(*, waiting: bool) -> dict[str, str] | None:
    """Take the answers that the browser has, and give the settings of the lesson last open.

    This is None until the browser has replied. If it has nothing, it replies only to a page
    that is `waiting`.
    """
    data = {"token": visits.current().token, "waiting": waiting}
    asked = assets.component("memory", "recall")
    told = asked(key="address_memory", data=data, on_told_change=lambda: None).get("told")
    if forgotten := _sheets()[:-1]:
        notices.post("forget", forgotten)
    if not told or told["token"] != data["token"]:  # what a lost visit was told is out of date
        return None
    notes = {name: text for name, text in told["notes"].items() if isinstance(text, str)}
    place = dict(parse_qsl(notes.pop("place", "")))
    if not forgotten:
        st.session_state["_answers"] = notes | _answers()
    return place


def mark_place(lesson: str) -> None:
    """Have the browser note the scroll and the focus in this lesson, and return to them."""
    assets.component("place", "place")(key="address_place", data=lesson)


def choice(label: str, options: tuple[str, ...], *, key: str, help: str) -> int | None:
    """The number of the option that the student has chosen, if any."""
    numbers = {str(number): number for number in range(len(options))}
    st.session_state[key] = numbers.get(_answers().get(key, ""))
    chosen = st.radio(
        label, numbers.values(), None, options.__getitem__, key, help, on_change=_noter(key)
    )
    if chosen is not None:
        _keep(key)
    return chosen


def text(label: str, button: str, *, key: str, **options: Any) -> str:
    """What the student last sent from a box, by its button or by Enter."""
    typed = _answers().get(key, "")
    if st.session_state.get(key, "") != typed:
        st.session_state[key] = typed
    with st.form(f"form.{key}", border=False):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        row.text_input(label, key=key, autocomplete="off", **options)
        row.form_submit_button(button, key=f"send.{key}", type="primary", on_click=_noter(key))
    if key in _answers():
        _keep(key)
    return typed


def forget() -> None:
    """Drop every answer, here and in the browser, with those that other tabs have stored."""
    st.session_state["_answers"] = {}
    _sheets().append(secrets.token_hex(8))


def _sheets() -> list[str]:
    """A name for each set of answers in this visit. All but the last have been forgotten."""
    sheets: list[str] = st.session_state.setdefault("_sheets", [secrets.token_hex(8)])
    return sheets


def _answers() -> dict[str, str]:
    """By the key of its control. An empty answer is one that the browser must drop."""
    answers: dict[str, str] = st.session_state.setdefault("_answers", {})
    return answers


def _noter(key: str) -> Callable[[], None]:
    return lambda: _answers().update({key: str(st.session_state[key])})


def _keep(key: str) -> None:
    notices.post("answer", {"key": key, "text": _answers()[key], "sheet": _sheets()[-1]})
