"""Controls whose values live in the URL. Pages reach them through `kit`.

A control's `key` is its name in the URL and in `st.session_state`. It takes the URL's value
whenever that has changed (a link, a preset), and otherwise writes its own there.
Defaults are left out of the URL, and a value that makes no sense gives the default. A page starts
from its own URL, so nothing leaks between pages unless a control asks for it with `keep=True`.

Streamlit's `bind=` is not used: it shares values between pages, writes labels and not values into
the URL, and cannot be set from a preset while its control is hidden.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")
N = TypeVar("N", int, float)
LAG = 3.0
"""Seconds by which a browser's URL may trail the server's."""


def slider(
    label: str, low: N, high: N, default: N, step: N | None = None, *, key: str, **options: Any
) -> N:
    """A slider, of whole numbers if `default` is an int. Every control takes `help=`."""
    if isinstance(default, float):
        options.setdefault("format", "%g")
    return _ranged(st.slider, label, low, high, default, step, key, options)


def number(
    label: str, low: N, high: N, default: N, step: N | None = None, *, key: str, **options: Any
) -> N:
    """A box for a number, whole if `default` is an int."""
    if isinstance(default, float):
        options.setdefault("format", "%g")
    return _ranged(st.number_input, label, low, high, default, step, key, options)


def interval(
    label: str,
    low: float,
    high: float,
    default: tuple[float, float],
    step: float,
    *,
    key: str,
    **options: Any,
) -> tuple[float, float]:
    """A slider with two ends, written "0.1,0.4" in the URL; of whole numbers if `step` is one."""

    def parse(written: str) -> tuple[float, float]:
        start, end = (type(step)(_within(part, low, high)) for part in written.split(","))
        return min(start, end), max(start, end)

    options |= {"min_value": low, "max_value": high, "step": step}
    return bound(st.slider, label, default, parse, key, options | {"format": "%g"})


def choice(
    label: str,
    values: Iterable[T] | Mapping[T, str],
    default: T | None = None,
    *,
    key: str,
    kind: str = "menu",
    **options: Any,
) -> T:
    """One of `values`, which may map each to its label. The default is the first.

    `kind` is "menu", "buttons", "radio" or "slider". Only a menu keeps users' text literal.
    """
    labels = dict(values) if isinstance(values, Mapping) else {v: _label(v) for v in values}
    widgets: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
        "menu": (st.selectbox, {}),
        "buttons": (st.segmented_control, {"required": True}),
        "radio": (st.radio, {}),
        "slider": (st.select_slider, {}),
    }
    widget, own = widgets[kind]
    options = (
        {"options": list(labels), "format_func": lambda v: labels.get(v, str(v))} | own | options
    )
    first = default if default is not None and default in labels else next(iter(labels))
    return bound(widget, label, first, {_write(v): v for v in labels}.__getitem__, key, options)


def choices(
    label: str, values: Iterable[T], default: Iterable[T] = (), *, key: str, **options: Any
) -> list[T]:
    """Any number of `values`, written with commas between them in the URL."""
    known = {_write([value]): value for value in values}

    def parse(written: str) -> list[T]:
        parts = list(dict.fromkeys(filter(None, written.split(","))))
        if len(parts) > options.get("max_selections", len(known)):
            raise ValueError(written)
        return [known[part] for part in parts]

    options["options"] = list(known.values())
    return bound(st.multiselect, label, list(default), parse, key, options)


def toggle(label: str, default: bool = False, *, key: str, **options: Any) -> bool:
    """A switch, written "true" or "false" in the URL."""
    parse = {"true": True, "false": False}.__getitem__
    return bound(st.toggle, label, default, parse, key, options)


def text(label: str, default: str = "", *, key: str, area: bool = False, **options: Any) -> str:
    """A line of text, or several with `area`. It goes into the URL, so it is not for data."""
    return bound(st.text_area if area else st.text_input, label, default, str, key, options)


def tabs(labels: Mapping[str, str], *, key: str) -> str:
    """A row of views. Returns the chosen one, so that the page computes no other."""
    return choice("View", labels, key=key, kind="buttons", label_visibility="collapsed")


def go(settings: Mapping[str, object], *, clear: bool = False) -> None:
    """Set controls by key, from a callback or before they are drawn. None means the default.

    With `clear`, every other control returns to its default, which makes a preset.
    """
    old = url()
    merged = ({} if clear else old) | query(settings)
    new = {key: value for key, value in merged.items() if settings.get(key, value) is not None}
    for key in old.keys() - new.keys():
        st.session_state.get("_kept", {}).pop(key, None)
    now = time.monotonic()
    past = [(t, was) for t, was in st.session_state.get("_past", []) if t > now - LAG]
    st.session_state.update(_past=[*past, (now, old)], _latest=new)
    st.query_params.from_dict(new)


def url() -> dict[str, str]:
    """The settings in the URL.

    Each rerun brings the browser's URL, which after quick moves is one that was just replaced.
    """
    found, state = st.query_params.to_dict(), st.session_state
    replaced = (was for t, was in state.get("_past", []) if t > time.monotonic() - LAG)
    if found != state.get("_latest") and found in replaced:
        found = state["_latest"]
        st.query_params.from_dict(found)
    return found


def enter(page: str) -> None:
    """Note which page is running: a new one reads every control afresh from its own URL."""
    state = st.session_state
    if state.get("_page") != page:
        if "_page" in state:
            left()[state["_page"]] = state.get("_latest", {})
        state.update(_page=page, _past=[], _url={}, _latest=st.query_params.to_dict())


def left() -> dict[str, dict[str, str]]:
    """By page, its settings when the visitor left it."""
    found: dict[str, dict[str, str]] = st.session_state.setdefault("_left", {})
    return found


def query(settings: Mapping[str, object]) -> dict[str, str]:
    """Settings as they are written in a URL, for `st.page_link(query_params=...)`."""
    return {key: _write(value) for key, value in settings.items() if value is not None}


def bound(
    widget: Callable[..., Any],
    label: str,
    default: T,
    parse: Callable[[str], T],
    key: str,
    options: dict[str, Any],
) -> T:
    """Draw any widget bound to the URL. `parse` raises ValueError or KeyError on nonsense."""
    last = st.session_state.setdefault("_url", {})
    kept = st.session_state.setdefault("_kept", {}) if options.pop("keep", False) else {}
    shape = [label, default, *(options.get(name) for name in ("options", "min_value", "max_value"))]
    written = url().get(key)
    if key not in st.session_state or last.get(key) != (written, shape):
        source = kept.get(key) if written is None else written
        try:
            st.session_state[key] = default if source is None else parse(source)
        except (ValueError, KeyError):
            st.session_state[key] = default
            if written is not None and key not in last:
                st.toast(f"This link's `{key}` cannot be used here, so it has its default.")
    # A browser that has lost a control, as after st.stop(), mounts it again at its initial value.
    initial = st.session_state[key]
    if widget in (st.selectbox, st.radio):
        options["index"] = options["options"].index(initial) if initial in options["options"] else 0
    else:
        options["default" if widget in (st.segmented_control, st.multiselect) else "value"] = (
            initial
        )
    value = widget(label, key=key, **options)
    wanted = kept[key] = None if value == default else _write(value)
    if wanted != written:
        go({key: wanted})
    last[key] = (wanted, shape)
    return value


def _ranged(
    widget: Callable[..., Any],
    label: str,
    low: N,
    high: N,
    default: N,
    step: N | None,
    key: str,
    options: dict[str, Any],
) -> N:
    kind = int if isinstance(default, int) else float
    options |= {"min_value": kind(low), "max_value": kind(high), "step": step and kind(step)}
    start: Any = kind(min(max(default, low), high))
    return bound(widget, label, start, lambda s: kind(_within(s, low, high)), key, options)


def _within(written: str, low: float, high: float) -> float:
    if not low <= float(written) <= high:
        raise ValueError(written)
    return float(written)


def _label(value: object) -> str:
    return f"{value:,}" if type(value) is int else str(value)


def _write(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(_write(part).replace(",", "%2C") for part in value)
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)
