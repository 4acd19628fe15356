"""Controls that show and change the visitor's settings (visits.py). Pages reach them through `kit`.

A control's `key` is its name in the URL and in `st.session_state`. Defaults are left out of the
URL, and a value that makes no sense gives the default. A page starts from its own URL, so nothing
leaks between pages unless a control asks for it with `keep=True`. Drawing a control never changes
its setting: one that its options exclude for now comes back when they allow it.

Streamlit's `bind=` is not used: it shares values between pages, writes labels and not values into
the URL, and cannot be set from a preset while its control is hidden.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import streamlit as st

from markovlik.ui import frames, visits
from markovlik.ui.visits import as_text

T = TypeVar("T")
N = TypeVar("N", int, float)

_OUT_OF_SIGHT: ContextVar[bool] = ContextVar("out_of_sight", default=False)
_SLIDERS = (st.slider, st.select_slider)
_INDEXED = (st.selectbox, st.radio)
_WITH_DEFAULT = (st.segmented_control, st.multiselect, st.pills)
_STREAMLITS = (
    *_SLIDERS,
    *_INDEXED,
    *_WITH_DEFAULT,
    st.number_input,
    st.toggle,
    st.text_input,
    st.text_area,
)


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
    return bound(widget, label, first, {as_text(v): v for v in labels}.__getitem__, key, options)


def choices(
    label: str,
    values: Iterable[T],
    default: Iterable[T] = (),
    *,
    key: str,
    kind: str = "menu",
    **options: Any,
) -> list[T]:
    """Any number of `values`, written with commas between them in the URL.

    `kind` is "menu", or "ticks" for a button each. Only a menu keeps users' text literal.
    """
    known = {as_text([value]): value for value in values}

    def parse(written: str) -> list[T]:
        parts = list(dict.fromkeys(filter(None, written.split(","))))
        if len(parts) > options.get("max_selections", len(known)):
            raise ValueError(written)
        if key in visits.current().shown:  # the options have changed, and these are still there
            parts = [part for part in parts if part in known] or parts
        return [known[part] for part in parts]

    options["options"] = list(known.values())
    if kind == "ticks":
        options["selection_mode"] = "multi"
        return bound(st.pills, label, list(default), parse, key, options)
    return bound(st.multiselect, label, list(default), parse, key, options)


def toggle(label: str, default: bool = False, *, key: str, **options: Any) -> bool:
    """A switch, written "true" or "false" in the URL."""
    parse = {"true": True, "false": False}.__getitem__
    return bound(st.toggle, label, default, parse, key, options)


def text(label: str, default: str = "", *, key: str, area: bool = False, **options: Any) -> str:
    """A line of text, or several with `area`. It goes into the URL, so it is not for data."""
    return bound(st.text_area if area else st.text_input, label, default, str, key, options)


def seed() -> int:
    about = "The same seed gives the same numbers, here and in Python."
    return number("Seed", 0, 10**9, 1, key="seed", help=about)


def preset(title: str, about: str, settings: Mapping[str, object], **looks: Any) -> None:
    """A button that gives the page these settings, and every other control its default.

    Back undoes it.
    """
    looks = looks or {"icon": ":material/bookmark:", "type": "tertiary"}
    st.button(
        title, help=about, on_click=lambda: visits.go(settings, clear=True, step=True), **looks
    )


def ladder(label: str, rungs: list[int], default: int, *, key: str, **options: Any) -> int:
    """A slider over round numbers, which also takes a number between them from a link."""
    visit = visits.current()
    linked = visit.settings.get(key, "")
    if linked.isdecimal() and len(linked) < 10 and int(linked) not in rungs:
        visit.kept[f"rung.{key}"] = linked
    extra = min(max(int(visit.kept.get(f"rung.{key}", default)), rungs[0]), rungs[-1])
    return choice(label, sorted({*rungs, extra}), default, key=key, kind="slider", **options)


def tabs(labels: Mapping[str, str], *, key: str) -> str:
    """A row of views, each a step for Back. Only the chosen one is returned, and so computed."""
    chosen = choice("View", labels, key=key, kind="buttons", label_visibility="collapsed")
    visits.current().views.add(key)
    return chosen


@contextmanager
def popover(label: str, *, key: str, **looks: Any) -> Iterator[None]:
    """A button that opens on some controls. While it is closed, they only give their values.

    The browser would not hear of a change to a control in a closed `st.popover`, as by Back, and
    would send the old value again as if the visitor had chosen it.
    """
    if frames.held():
        yield
        return
    box = st.popover(label, key=key, on_change="rerun", **looks)
    with box, visits.holding(_OUT_OF_SIGHT, not box.open):
        yield


def bound(
    widget: Callable[..., Any],
    label: str,
    default: T,
    parse: Callable[[str], T],
    key: str,
    options: dict[str, Any],
) -> T:
    """Draw any widget bound to a setting. `parse` raises ValueError or KeyError on nonsense."""
    visit, keep = visits.current(), options.pop("keep", False)
    if keep and key in visit.kept and key not in visit.settings and not visit.returned:
        visits.write({key: visit.kept[key]})
    try:
        value = parse(visit.settings[key]) if key in visit.settings else default
    except (ValueError, KeyError):
        value = default
        if key not in visit.shown and not frames.held():
            st.toast(f"This link's `{key}` cannot be used here, so it has its default.")
    if frames.held():
        return value

    on_change = options.get("on_change")
    limits = [options.get(name) for name in ("options", "min_value", "max_value", "step")]
    shape = [widget.__name__, label, default, *limits]

    def note(shown: T) -> None:
        """The control shows this, and so must the URL."""
        visit.shown[key] = (as_text(shown), shape)
        text = None if shown == default else as_text(shown)
        visits.publish(key, text)
        if keep:
            visit.kept.pop(key, None)
            visit.kept.update(visits.query({key: text}))

    def take() -> None:
        """The visitor's change counts at once, even if no run gets as far as this control."""
        visit.returned = False
        visits.write({key: as_text(st.session_state[key])})
        note(st.session_state[key])
        if visit.replaced.pop(key, None) == st.session_state[key]:
            # The visitor went back, or this request left before the last value arrived. Sending
            # it again makes the browser agree in either case.
            visit.shown[key] = None
        if on_change:
            on_change()

    if _OUT_OF_SIGHT.get():
        note(value)
        visit.shown[key] = None
        return value
    if widget in _SLIDERS:
        frames.offer(key, label, options.get("options"), on_change)
    if widget in _STREAMLITS:
        options["on_change"] = take
    as_found = visit.resuming and widget in _STREAMLITS and key not in visit.shown
    agrees = key in st.session_state and visit.shown.get(key) == (as_text(value), shape)
    if not (agrees or as_found):
        visit.replaced[key] = st.session_state.get(key)
        st.session_state[key] = value
    # A browser that has lost a control, as after st.stop(), mounts it again at its initial value.
    initial = value if as_found else st.session_state[key]
    if widget in _INDEXED:
        options["index"] = options["options"].index(initial) if initial in options["options"] else 0
    else:
        options["default" if widget in _WITH_DEFAULT else "value"] = initial
    shown: T = widget(label, key=key, **options)
    if as_text(shown) != as_text(value):  # no callback: a page's own widget, or a first run
        visits.write({key: as_text(shown)})
    note(shown)
    return shown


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
