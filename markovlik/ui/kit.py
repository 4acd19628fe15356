"""What every page is made of. Text given to these functions is shown as it is, never as markup.

The controls (`slider`, `choice`, `toggle`, ...) are described in controls.py.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from html import escape
from typing import Any, Literal, TypeVar

import streamlit as st

from markovlik.common import Progress
from markovlik.errors import MarkovlikError
from markovlik.summary import Result, Section
from markovlik.ui import frames, turns, visits
from markovlik.ui.controls import (
    choice,
    choices,
    interval,
    ladder,
    number,
    popover,
    preset,
    seed,
    slider,
    tabs,
    text,
    toggle,
)
from markovlik.ui.frames import follow, held, moved, on_screen
from markovlik.ui.visits import go, query, url

__all__ = [
    "choice",
    "choices",
    "compute",
    "container",
    "follow",
    "forget",
    "fragment",
    "go",
    "guard",
    "header",
    "held",
    "interval",
    "ladder",
    "link",
    "literal",
    "moved",
    "number",
    "on_screen",
    "popover",
    "preset",
    "progress",
    "python",
    "query",
    "remember",
    "say",
    "seed",
    "show",
    "slider",
    "tabs",
    "text",
    "toggle",
    "url",
    "word",
]

T = TypeVar("T")
Kind = Literal["text", "answer", "note", "info", "success", "warning", "error"]

REMEMBERED = 12
"""Results kept for each visitor."""
TICK = 0.25
"""Seconds between the steps of a progress bar."""


def header(title: str, question: str) -> None:
    """The page's name and the one question it answers."""
    st.html(f'<div class="mk-header"><h1>{escape(title)}</h1><p>{escape(question)}</p></div>')


def say(words: str, kind: Kind = "text") -> None:
    """A paragraph: plain, the page's "answer" in large type, a small "note", or a tinted box."""
    if held():
        return frames.headline(words, kind)
    roles = {"answer": "status", "error": "alert"}
    # The count makes the paragraph new to Streamlit, which then replaces what frames wrote in it.
    role = f' data-frames="{visits.current().frames}" role="{roles[kind]}"' if kind in roles else ""
    st.html(f'<p class="mk-say {kind}"{role}>{escape(words)}</p>')


def word(markdown: str, help: str | None = None) -> None:
    """A word, or only a sign for help, between the controls of a row."""
    if not held():
        st.markdown(markdown, width="content", help=help)


def literal(words: str) -> str:
    """Users' text made safe for a label or a help text, which Streamlit reads as Markdown."""
    # The word joiner keeps addresses and :emoji: from being recognised after unescaping.
    signs = set("\\`*_{}[]()<>#+-!|~$&=")
    safe = {c: f"\\{c}" for c in signs} | {c: f"{c}\u2060" for c in ":.@"}
    return "".join(safe.get(c, c) for c in words)


def show(what: Section | Result | Iterable[Section]) -> None:
    """Sections with their tables as HTML, which scroll sideways where they do not fit."""
    if held():
        return
    if isinstance(what, Result):
        what = what.sections()
    for section in [what] if isinstance(what, Section) else what:
        columns, rows, notes = section.shown()
        parts = [f"<h3>{escape(section.title)}</h3>" if section.title else ""]
        parts += [f"<p>{escape(section.text)}</p>" if section.text else ""]
        parts += [_table(columns, rows)] if columns and rows else []
        parts += [f'<p class="note">{escape(note)}</p>' for note in notes]
        st.html(f'<div class="mk-section">{"".join(parts)}</div>')


def python(lines: str | Iterable[str]) -> None:
    """A fold with the Python that reproduces the page's numbers."""
    with st.expander("The same in Python", icon=":material/code:"):
        st.code(lines if isinstance(lines, str) else "\n".join(lines), wrap_lines=True)


def link(page: str, label: str, settings: dict[str, Any] | None = None, **options: Any) -> None:
    """A link to another page, named by its URL path, that opens with these settings."""
    script = st.session_state["_pages"] / f"{page}.py"
    st.page_link(script, label=label, query_params=query(settings or {}), **options)
    visits.reach(f"link to {page}")


def container(**options: Any) -> Any:
    """`st.container` for a `with`, which a followed part may use."""
    return nullcontext() if held() else st.container(**options)


def fragment(part: Callable[..., None]) -> Callable[..., None]:
    """A part of a page that reruns alone, in its turn, when one of its controls changes."""

    @wraps(part)
    def alone(followed: object, *given: Any) -> None:
        with turns.turn(), visits.holding(frames.PART, followed), visits.mirror():
            part(*given)

    def draw(*given: Any) -> None:
        if held():
            part(*given)
        else:
            st.fragment(alone)(frames.PART.get(), *given)

    return draw


@contextmanager
def guard() -> Iterator[None]:
    """Show a MarkovlikError as a message in place of the rest of the block.

    Every page runs inside one. A fragment, which reruns alone, needs its own.
    """
    try:
        yield
    except MarkovlikError as error:
        say(str(error), "error")


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """Yield the `progress` for a job that may be long. Nothing shows if it is quick.

    At its calls of `progress` a job gives way to others, and stops if a setting has changed.
    """
    if held():
        yield lambda done: turns.give_way()
        return
    bar, shown = st.empty(), time.monotonic()

    def report(done: float) -> None:
        nonlocal shown
        turns.give_way()
        if time.monotonic() >= shown + TICK:
            bar.progress(min(max(float(done), 0.0), 1.0))
            shown = time.monotonic()

    try:
        with st.spinner(literal(label)):
            yield report
    finally:
        bar.empty()


def remember(key: str, settings: object, compute: Callable[[], T]) -> T:
    """`compute()`, kept for this visitor alone until `settings` no longer equals what it was.

    One result is kept for each key. `settings` is compared with ==, so give tuples and not arrays.
    """
    kept = visits.current().remembered
    entry = kept.pop(key, None)
    if entry is None or entry[0] != settings:
        del entry  # frees the stale result before the new one is made
        entry = (settings, compute())
    kept[key] = entry
    if len(kept) > REMEMBERED:
        del kept[next(iter(kept))]
    result: T = entry[1]
    return result


def steady(key: str, compute: Callable[[], T]) -> T:
    """`compute()`; but while a slider is held, what it last gave. It suits a figure's layout."""
    if not held():
        visits.current().remembered.pop(key, None)
    return remember(key, None, compute)


def compute(label: str, key: str, settings: object, job: Callable[..., T]) -> T:
    """`remember` for a long `job`, which takes the keyword `progress`."""
    with progress(label) as report:
        return remember(key, settings, lambda: job(progress=report))


def forget() -> None:
    """Drop all that is kept of this visitor's results."""
    visit = visits.current()
    visit.remembered, visit.followed = {}, {}


def _table(columns: list[Any], rows: list[list[str]]) -> str:
    """Columns of words are set to the left and may wrap; columns of numbers are set right."""
    looks: list[str] = []
    for cells in zip(*rows, strict=True):
        words = not looks or any(cell[:1].isalpha() for cell in cells)
        look = "words" if words else ""
        looks.append(f"{look} long" if max(map(len, cells)) > 40 else look)

    def row(tag: str, cells: list[Any]) -> str:
        pairs = zip(cells, looks, strict=True)
        return "".join(f'<{tag} class="{look}">{escape(str(c))}</{tag}>' for c, look in pairs)

    body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in rows)
    table = f"<table><thead><tr>{row('th', columns)}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="mk-scroll" tabindex="0">{table}</div>'
