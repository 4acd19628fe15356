"""Under the explorer's contours: the comparison in numbers, the chain itself, and the Python."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from markovlik.models import HiddenModel, Model
from markovlik.numerics import chain
from markovlik.plots import chain as chain_plots
from markovlik.plots import regions
from markovlik.summary import Section
from markovlik.theory.comparison import Comparison
from markovlik.theory.surface import Surface
from markovlik.ui import kit, live
from markovlik.ui.explorer import hidden
from markovlik.ui.explorer.jobs import Job
from markovlik.ui.explorer.paths import path_controls
from markovlik.ui.explorer.views import View

QUICK_STATES = 40
NOTHING = "No point in these ranges has an efficiency. Change the sliders or the ranges."
_TABS = {
    "numbers": "Comparison",
    "regions": "Ellipses",
    "chain": "The chain",
    "python": "Python",
}


def surface_of(view: View, job: Job) -> Surface:
    """A typed model's surfaces stay with their visitor. Those and a long walk's may be slow."""
    if view.subject.shared and len(view.subject.model.states) <= QUICK_STATES:
        return job.shared()
    with kit.progress("Computing efficiencies") as progress:
        if view.subject.shared:
            return job.shared(progress)
        key = f"surface{len(job.axes)}"
        return kit.remember(key, job.at_any_order, lambda: job.by_order(progress))(job.ql_order)


def curves_of(view: View, here: Comparison | None) -> Surface:
    surface = surface_of(view, view.line())
    if surface.is_blank:
        kit.say(NOTHING, "info")
        return surface
    live.plot(
        view.curves(surface, here, height=360),
        key="curves",
        alt=f"Each method's efficiency against {view.x.label}. "
        + (here.sentence(view.estimated) if here else ""),
        table=lambda: view.table(surface),
    )
    return surface


def details(frame: View, plot: str) -> Callable[[View, Comparison | None], None]:
    """Draw the controls, which a slider move then need not rerun, and return what fills the tab.

    Only the chosen tab is computed. `plot` is what the page shows above: "contours" or "curves".
    """
    one = {"regions": "Intervals"} if len(frame.theta) == 1 else {}
    tab = kit.tabs(_TABS | one, key="more")
    left, right = st.columns([1.15, 1], gap="large")
    precision = {}
    if tab != "chain":
        with right:
            precision = _precision()

    def fill(view: View, here: Comparison | None) -> None:
        if not here:
            right.empty()  # a fragment may write only where it did on the full run
            with left:
                kit.say("These appear when the sliders give a valid chain.", "note")
            return
        here = replace(here, **precision)
        model = here.model
        with right:
            if tab == "chain" and isinstance(model, HiddenModel):
                hidden.matrices(model, view)
            elif tab == "chain" and isinstance(model, Model):
                _matrix(model, view)
            else:
                kit.show(Section("", table=here.table(view.estimated), notes=here.notes()))
        with left, kit.guard():
            if tab == "chain" and isinstance(model, HiddenModel):
                hidden.path(model, view)
            elif tab == "chain" and isinstance(model, Model):
                _moves(model, view)
            elif tab == "python":
                st.code("\n".join(python(view, here, plot)), wrap_lines=True)
            elif tab == "numbers" and plot == "contours":
                curves_of(view, here)
            else:
                _regions(view, here)

    return fill


def python(view: View, here: Comparison, plot: str) -> list[str]:
    """The lines that give the headline, the table, and the figure with its numbers."""
    orders = f"ql_order={view.ql_order}, pl_order={view.pl_order}"
    estimated, flat = list(view.estimated), plot == "curves"
    options = f"ratio={view.ratio}, here=comparison"
    if not flat:
        options += f", point={[view.x.value, view.y.value]}"
    return [
        "import numpy as np",
        "import markovlik as mk",
        f"from markovlik.plots.efficiency import {plot}",
        "",
        f"model = {here.model.code}",
        f"theta = {list(view.theta)}",
        *(hidden.python(view) if isinstance(here.model, HiddenModel) else []),
        f"comparison = mk.compare_methods(model, theta, {here.n}, {orders}, margin={here.margin})",
        f"print(comparison.sentence({estimated}))",
        f"print(comparison.table({estimated}))",
        "",
        *(view.line() if flat else view.plane()).python("surface"),
        f"print(surface.table(ratio={view.ratio}))",
        f"figure = {plot}(surface, {estimated}, {options})  # for plotly.io.show",
    ]


def _precision() -> dict[str, Any]:
    with st.container(horizontal=True):
        about = "n is the number of steps in one long run of the chain."
        n = kit.number("Sample size n", 10, 10**9, 1000, 100, key="n", help=about)
        about = "The half-width wanted for a 95% confidence interval."
        margin = kit.number("Target precision ±", 1e-6, 1e6, 0.01, 0.001, key="margin", help=about)
    return {"n": n, "margin": margin}


def _regions(view: View, here: Comparison) -> None:
    names = here.model.parameters
    if len(names) == 1:
        figure, shape = regions.intervals(here, names[0]), "interval"
    else:
        other = next(name for name in (view.y.name, *names) if name in set(names) - {view.x.name})
        figure, shape = regions.ellipses(here, view.x.name, other), "ellipse"
    words = f"In the limit law for n = {here.n:,}, a method's {shape} holds 95% of its estimates."
    live.plot(figure, key="regions", alt=f"{words} {here.sentence(view.estimated)}")
    which = " The parameters are those chosen as axes." if len(names) > 2 else ""
    kit.say(words + which, "note")


def _moves(model: Model, view: View) -> None:
    states, P = model.states, model.matrix(view.theta)
    kit.show(Section("Moves"))
    alt = f"The {model.name} chain: an arrow for each possible move."
    live.plot(chain_plots.diagram(P, states), key="diagram", alt=alt)
    picture, steps, seed = path_controls()
    with picture:
        path = chain_plots.path(chain.sample(P, steps, rng=seed)[0], states)
        live.plot(path, key="path", alt=f"A simulated path of {steps} steps.")


def _matrix(model: Model, view: View) -> None:
    states, P = model.states, model.matrix(view.theta)
    law = chain.stationary(P)
    matrix = pd.DataFrame(P, pd.Index(states, name="from"), states)
    kit.show(Section("Transition matrix P"))
    alt = "The transition matrix: the chance of each move from a row's state to a column's."
    live.plot(chain_plots.heat_map(P, states), key="matrix", alt=alt, table=matrix)
    kit.show(Section("Stationary law π"))
    alt = f"The stationary law. The chain is most often in state {states[law.argmax()]}."
    live.plot(chain_plots.law(law, states), key="stationary_law", alt=alt)
