"""The efficiency explorer: sliders beside live contours, for any model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.errors import MarkovlikError
from markovlik.models import BaseModel, HiddenModel
from markovlik.plots import efficiency
from markovlik.theory.comparison import Comparison
from markovlik.theory.windows import WindowCurves, efficiency_by_window
from markovlik.ui import kit, live, visits
from markovlik.ui.explorer import details, hidden
from markovlik.ui.explorer.details import NOTHING, curves_of, surface_of
from markovlik.ui.explorer.presets import PRESETS
from markovlik.ui.explorer.views import Dial, Subject, View
from markovlik.ui.models import order_sliders, theta_sliders

MOST_CURVES = 8


def explore(
    source: BaseModel | Callable[[], Subject],
    *,
    page: str = "",
    extra: Callable[[View, Comparison | None], None] | None = None,
) -> None:
    """Draw the whole explorer.

    Parameters
    ----------
    source : Model, or a function
        The function draws the model's own controls, above the sliders, and returns its Subject.
    page : str
        The URL path whose presets are offered.
    extra : function of the view and the comparison, optional
        Draws under the sliders. The comparison is None where θ is not valid.

    Its keys in the URL, beside the parameters', are order, pl_order, x, y, range.*, of, measure,
    plot, at, more, n, margin, steps and seed.
    """
    side, stage = st.columns([1, 3.1], gap="medium")
    sliders = side.container(gap="xxsmall", key="sliders")
    extras = side.container() if extra else side
    below = st.container(key="details")
    with side:
        _presets(page)
    with stage, st.container(gap="xsmall", key="stage"):
        answer, tools = st.container(), st.container(horizontal=True, vertical_alignment="center")
        picture = st.container(gap="xxsmall")
    with stage:
        cells = st.columns([1, 1.25, 1, 1.25])

    def whole() -> None:
        with sliders:
            subject = Subject(source) if isinstance(source, BaseModel) else source()
        frame = _axes(subject, cells)
        with tools:
            frame, plot = _tools(frame)
        if plot == "curves":
            frame = _lines(frame)
        if not kit.held():
            with below:
                show_details = details.details(frame, plot)

        @kit.fragment
        def point() -> None:
            """All that depends on the point, which is all that a move of it reruns."""
            with sliders:
                view = _point(frame)
            with answer:
                here, windows = _answer(view)
            with picture, kit.guard():
                if here and windows:
                    hidden.window_curves(windows, view)
                    kit.say(f"{hidden.KEY} {here.sentence(view.estimated)}", "note")
                (_contours if plot == "contours" else _curves)(view, here)
            with sliders:
                if isinstance(subject.model, HiddenModel):
                    hidden.strip(subject.model, view)
            if kit.held():
                if here and plot == "contours" and kit.on_screen("curves"):
                    curves_of(view, here)
                return
            show_details(view, here)
            if extra:
                with extras, st.container(), kit.guard():
                    extra(view, here)

        point()

    with stage, kit.guard():
        kit.follow(whole)


def _point(frame: View) -> View:
    subject = frame.subject
    theta = theta_sliders(
        subject.model, subject.start, bounds=subject.bounds, shares=subject.shares
    ).tolist()
    ql_order, pl_order = order_sliders(model=subject.model)
    dials = subject.dials(theta, ql_order, pl_order)
    view = replace(frame, theta=tuple(theta), ql_order=ql_order, pl_order=pl_order)
    x, y = dials[frame.x.key], dials[frame.y.key]
    x_range, y_range = _widened(x, frame.x_range), _widened(y, frame.y_range)
    return replace(view, x=x, y=y, x_range=x_range, y_range=y_range)


def _widened(dial: Dial, ends: Sequence[float]) -> Sequence[float]:
    """The close range that a page opens on gives way to the whole one when the point leaves it."""
    key = f"range.{dial.key}"
    if ends == dial.span or key in visits.current().address or ends[0] <= dial.value <= ends[1]:
        return ends
    if not kit.held():
        kit.go({key: dial.span})
        st.rerun()
    return dial.span


def _presets(page: str) -> None:
    presets = [preset for preset in PRESETS if preset.page == page]
    with st.container(horizontal=True, gap="xsmall", key="presets"):
        for preset in presets:
            kit.preset(preset.title, preset.about, preset.settings)
        if presets:
            about = "Put every setting back to its default."
            kit.preset("Start over", about, {}, icon=":material/restart_alt:", type="tertiary")


def _axes(subject: Subject, cells: Sequence[DeltaGenerator]) -> View:
    view = subject.view()
    dials = view.dials
    labels = {key: dial.label for key, dial in dials.items()}

    def forget() -> None:
        kit.go({"at": None})

    with cells[0]:
        parameters = dict(list(labels.items())[: len(view.theta)])
        about = "The parameter on the horizontal axis."
        x = dials[kit.choice("Across", parameters, key="x", help=about, on_change=forget)]
    with cells[2]:
        del labels[x.key]
        about = "What varies on the vertical axis of the contours."
        y = dials[kit.choice("Up", labels, key="y", help=about, on_change=forget)]
    with cells[1]:
        x_range = _range(subject, x)
    with cells[3]:
        y_range = _range(subject, y)
    return replace(view, x=x, y=y, x_range=x_range, y_range=y_range)


def _range(subject: Subject, dial: Dial) -> tuple[float, float]:
    key, start = f"range.{dial.key}", subject.ranges.get(dial.key, dial.span)
    label = kit.literal(f"Range of {dial.label}")
    about = "The part of this axis for which efficiencies are computed."
    return kit.interval(label, *dial.span, start, dial.step, key=key, help=about)


def _tools(view: View) -> tuple[View, str]:
    estimands = {name: kit.literal(sign) for name, sign in view.subject.estimands().items()}
    hidden = {"kind": "buttons", "label_visibility": "collapsed"}
    plot = kit.choice(
        "Plot",
        {"contours": "Contours", "curves": "Curves"},
        key="plot",
        help="Contours over two settings, or curves along the horizontal one.",
        **hidden,
    )
    measure = kit.choice(
        "Measure",
        {"efficiency": "Efficiency", "ratio": "Variance ratio"},
        key="measure",
        help="Efficiency is ML's variance over the method's. The variance ratio is its inverse.",
        **hidden,
    )
    estimated = next(iter(estimands))
    if len(estimands) > 1:
        about = "The parameter being estimated. The others are unknown too."
        with kit.container(horizontal=True, vertical_alignment="center", width="content"):
            kit.word("for")
            estimated = kit.choice("Estimating", estimands, key="of", help=about, **hidden)
    kit.word(
        "",
        help="**Efficiency** (ARE) is ML's limiting variance over the method's, for the chosen "
        "parameter. At 0.25 the method needs four times as much data: that is the **variance "
        "ratio**.",
    )
    names = view.subject.model.parameters if estimated == "*" else [estimated]
    return replace(view, estimated=names, ratio=measure == "ratio"), plot


def _answer(view: View) -> tuple[Comparison | None, WindowCurves | None]:
    """Say what the methods cost at the point, or for a hidden model which window will do.

    Off the valid region the plot stays, to click on.
    """
    model = view.subject.model
    try:
        here = view.compare()
    except MarkovlikError as error:
        kit.say(str(error), "error")
        return None, None
    windows = efficiency_by_window(model, view.theta) if isinstance(model, HiddenModel) else None
    kit.say((windows or here).sentence(view.estimated), "answer")
    return here, windows


def _contours(view: View, here: Comparison | None) -> None:
    surface = surface_of(view, view.plane(kit.moved()))
    x, y = view.x, view.y
    reasons = surface.reasons(view.estimated)

    def pick(across: float, up: float) -> None:
        kit.go({x.key: across, y.key: up})
        if y.family:  # the model changes, and its controls lie outside the fragment
            st.rerun()

    if efficiency.panels(surface, view.estimated):
        live.plot(
            view.contours(surface, here, height=360),
            key="contours",
            alt=f"Contours over {x.label} and {y.label}. "
            + (here.sentence(view.estimated) if here else "The marked point has no value."),
            table=lambda: view.table(surface),
            on_pick=pick,
        )
        hints = ["Click or drag to move the point. Darker is less efficient."]
        if not all(r[0] <= d.value <= r[1] for d, r in ((x, view.x_range), (y, view.y_range))):
            hints = ["The point lies outside these ranges: click to bring it in."]
        if surface.has_gaps:
            hints.append("Blank: no valid chain, or parameters that cannot be told apart.")
        kit.say(" ".join([*hints, *reasons]), "note")
    else:
        kit.say(" ".join(reasons) or NOTHING, "info")


def _curves(view: View, here: Comparison | None) -> None:
    if reasons := curves_of(view, here).reasons(view.estimated):
        kit.say(" ".join(reasons), "note")


def _lines(view: View) -> View:
    """Offer a family of curves, one for each of some whole numbers on the vertical axis."""
    if not view.y.whole:
        return view
    at = kit.choices(
        f"A curve for each {view.y.label}",
        range(int(view.y.low), int(view.y.high) + 1),
        key="at",
        help="Leave this empty for the curves through the current point.",
        placeholder="Only the current one",
        max_selections=MOST_CURVES,
    )
    return replace(view, at=tuple(sorted(at)))
