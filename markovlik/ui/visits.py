"""One visitor's settings, which are the only truth: the controls and the URL show them.

The URL is read when the visitor arrives: by a link, a reload, Back or Forward. From then on
browser/address.js keeps it in step. `st.query_params` is never written, since each write would add
a step to Back, and is not read again, since each rerun brings a URL that may be out of date.
A tab can outlive its visit, as when a laptop sleeps or a server restarts. The next visit then
resumes from what the tab shows.

A setting changes only when the visitor changes it, or `go` does. A control that cannot use its
setting for now shows its default, and so does the URL, until the setting can be used again.
"""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import StopException

from markovlik.ui import assets, notices

Settings = dict[str, str]


@dataclass(eq=False)
class Visit:
    """What is known of one browser tab.

    Attributes
    ----------
    settings : what the controls of `page` were last set to, as a URL writes it.
    instead : by key, what the URL has in place of a setting; None where a default is shown.
    kept : the settings that follow the visitor from page to page.
    returned : whether the visitor has come by Back or Forward, and changed nothing since. The URL
        then holds all that was shown, and `kept` adds nothing to it.
    resuming : whether the first run is taking over a page that an earlier visit drew. Its controls
        then keep what they have in the browser.
    left : by page, its settings when the visitor left it.
    shown : by key, what a control was last drawn from; None if it must be set anew.
    replaced : by key, what a control had in the browser when the server last set it.
    views : the keys whose every change is a step for Back.
    followed : by key, the sliders that figures follow while they are held (frames.py).
    remembered : results, by `kit.remember`.
    saving : by the key of a button, the mark of a click whose file has yet to be sent.
    asked : the browser's last question about a click that it holds back (browser/clicks.js).
    answered : the number of the last such question that has its answer.
    frame : what a held slider has drawn, in the copy of a visit that draws it; else None.
    """

    token: str = field(default_factory=secrets.token_urlsafe)
    page: str | None = None
    settings: Settings = field(default_factory=dict)
    instead: dict[str, str | None] = field(default_factory=dict)
    kept: Settings = field(default_factory=dict)
    returned: bool = False
    resuming: bool = False
    left: dict[str, Settings] = field(default_factory=dict)
    shown: dict[str, object] = field(default_factory=dict)
    replaced: dict[str, object] = field(default_factory=dict)
    views: set[str] = field(default_factory=set)
    followed: dict[str, Any] = field(default_factory=dict)
    remembered: dict[str, tuple[object, Any]] = field(default_factory=dict)
    saving: dict[str, str] = field(default_factory=dict)
    asked: dict[str, Any] = field(default_factory=lambda: {"count": 0, "needs": ""})
    answered: int = 0
    frame: dict[str, Any] | None = None
    # These count up, so that the browser can tell what is new.
    arrival: int = 0
    messages: int = 0
    steps: int = 0
    tops: int = 0
    frames: int = 0

    def showing(self, key: str) -> str | None:
        """What a control was last drawn with, as a URL writes it."""
        shown = self.shown.get(key)
        return shown[0] if isinstance(shown, tuple) else None

    @property
    def address(self) -> Settings:
        """The settings in the URL, which give a fresh visit what this one shows."""
        shown = self.settings | self.instead
        return {key: text for key, text in shown.items() if text is not None}


BY_TOKEN: WeakValueDictionary[str, Visit] = WeakValueDictionary()
"""The open visits. Each ends with its Streamlit session."""
STAND_IN: ContextVar[Visit | None] = ContextVar("stand_in", default=None)
_PLACE: ContextVar[DeltaGenerator | None] = ContextVar("place", default=None)


def current() -> Visit:
    if stand_in := STAND_IN.get():
        return stand_in
    if "_visit" not in st.session_state:
        st.session_state["_visit"] = visit = Visit(settings=st.query_params.to_dict())
        BY_TOKEN[visit.token] = visit
    found: Visit = st.session_state["_visit"]
    return found


def enter(page: str, pages: list[str]) -> None:
    """Begin a run of `page`, one of `pages`, and take the URL's settings if the visitor arrives."""
    visit = current()
    listener = assets.component("address", "listen")
    states = {f"on_{name}_change": lambda: None for name in ("arrived", "resumed", "asked")}
    heard = listener(key="address", data=pages, **states)
    arrived, resumed = heard.get("arrived"), heard.get("resumed")
    visit.asked = heard.get("asked") or visit.asked
    if page != visit.page:
        if visit.page is not None:
            visit.left[visit.page] = visit.settings
        _arrive(visit, st.query_params.to_dict())
        if visit.page is None and resumed:
            visit.arrival = resumed["arrival"]
            if resumed["page"] == page:
                visit.settings, visit.resuming = _parse(resumed["query"]), True
        visit.page, visit.tops = page, visit.tops + 1
    if arrived and arrived["count"] != visit.arrival:
        visit.arrival = arrived["count"]
        if arrived["page"] == page:
            _arrive(visit, _parse(arrived["query"]))
            visit.returned = True


def url() -> Settings:
    """The page's settings as a URL writes them, with those that no control can use for now."""
    return dict(current().settings)


def go(
    settings: Mapping[str, object], *, clear: bool = False, top: bool = False, step: bool = False
) -> None:
    """Set controls by key, from a callback or before they are drawn. None means the default.

    With `clear`, the page's other controls return to their defaults, which makes a preset; those
    that follow the visitor from page to page stay. `top` scrolls to the top of the page, and
    `step` makes the change one that Back undoes.
    """
    visit, written = current(), query(settings)
    changes = dict.fromkeys([*visit.settings, *visit.shown] if clear else []) | {
        key: written.get(key) for key in settings
    }
    for key in settings.keys() - written.keys():
        visit.kept.pop(key, None)
    visit.shown.update(dict.fromkeys(changes.keys() & visit.shown.keys()))
    visit.tops += top
    visit.steps += step
    write(changes)


def write(changes: Mapping[str, str | None]) -> None:
    """Change the settings, and the URL with them."""
    visit = current()
    old = visit.settings
    visit.settings = {key: text for key, text in {**old, **changes}.items() if text is not None}
    visit.instead = {key: text for key, text in visit.instead.items() if key not in changes}
    visit.steps += any(old.get(key) != visit.settings.get(key) for key in visit.views)
    _tell()


def publish(key: str, text: str | None) -> None:
    """Make the URL give `text` for a setting, or leave it out. The setting stays as it is."""
    visit = current()
    if visit.address.get(key) != text:
        visit.instead = visit.instead | {key: text}
        _tell()


def reach(part: str | None = None) -> None:
    """This part of the page is up to date, or else all of it is: let a click on it go ahead."""
    visit = current()
    if visit.answered != visit.asked["count"] and part in (None, visit.asked["needs"]):
        visit.answered = visit.asked["count"]
        _tell()


def query(settings: Mapping[str, object]) -> Settings:
    """Settings as they are written in a URL."""
    return {key: as_text(value) for key, value in settings.items() if value is not None}


def as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(as_text(part).replace(",", "%2C") for part in value)
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


@contextmanager
def holding(variable: ContextVar[Any], value: object) -> Iterator[None]:
    before = variable.set(value)
    try:
        yield
    finally:
        variable.reset(before)


@contextmanager
def mirror() -> Iterator[None]:
    """Give a page, or a part that can rerun alone, a place from which to tell the browser."""
    visit, whole_run = current(), _PLACE.get() is None
    with holding(_PLACE, st.empty()):
        _tell()
        reach("settings")
        try:
            yield
        except StopException:
            visit.saving.clear()
            visit.resuming = False
            raise
        # A run that a later one interrupts does not come here, and leaves its clicks to that one.
        if whole_run:
            visit.saving.clear()
            visit.resuming = False
            reach()


def _parse(query: str) -> Settings:
    return dict(parse_qsl(query, keep_blank_values=True))


def _arrive(visit: Visit, settings: Settings) -> None:
    visit.settings, visit.shown, visit.views, visit.followed = settings, {}, set(), {}
    visit.instead, visit.saving, visit.returned, visit.resuming = {}, {}, False, False
    # Settings of one family, such as own.matrix and own.states, come all from the URL or none.
    families = {key.partition(".")[0] for key in settings}
    visit.kept = {key: x for key, x in visit.kept.items() if key.partition(".")[0] not in families}


def _tell() -> None:
    """A callback has no place: its changes are told when the run begins."""
    if (place := _PLACE.get()) is None:
        return
    visit = current()
    visit.messages += 1
    told = ("token", "page", "arrival", "messages", "steps", "tops", "answered")
    data = {name: getattr(visit, name) for name in told} | {"query": urlencode(visit.address)}
    with place:
        notices.post("address", data)
