"""The efficiency explorer for a model that the visitor types."""

import math

import streamlit as st

from markovlik.limits import MAX_PAGE_STUDY_PL_ORDER
from markovlik.models import Model
from markovlik.models.checks import as_chain_model
from markovlik.theory.comparison import Comparison
from markovlik.theory.shortfall import Shortfall, checkable, clear_of_edge, shortfall
from markovlik.ui import kit, own_model
from markovlik.ui.explorer.details import surface_of
from markovlik.ui.explorer.page import explore
from markovlik.ui.explorer.views import View, theta_key
from markovlik.ui.screens import experiments

AT_THIS_POINT = {
    "finite_samples": "Check this point by simulation",
    "wrong_model": "What if it is wrong?",
}
QUICK = 5000
"""The length of chains that are quick to simulate."""
ON_DATA = {"fit": "Fit it to data", "small_samples": "Test it with few data"}


def move(view: View, weak: Shortfall) -> None:
    """Go to a point of the grid, rounded to the sliders' steps if that keeps it valid."""
    model, dials = view.subject.model, (view.x, view.y)
    near = {d.name: round(weak.point[d.name], -math.floor(math.log10(d.step))) for d in dials}
    theta = [near.get(*pair) for pair in zip(model.parameters, view.theta, strict=True)]
    point = near if model.valid(theta, interior=True) else weak.point
    kit.go({d.key: point[d.name] for d in dials} | {"of": weak.parameter})
    st.rerun()


def onward(view: View, here: Comparison | None) -> None:
    """QL's weak region in words, and links that carry the model to the other pages."""
    model = as_chain_model(view.subject.model)
    settings = own_model.typed_settings(model)
    point = dict(zip(map(theta_key, model.parameters), view.theta, strict=True))
    study = settings | point | {"order": view.ql_order, "of": view.estimated[0]}
    if 1 < view.pl_order <= MAX_PAGE_STUDY_PL_ORDER:
        study["pl_order"] = view.pl_order
    if here:
        study["n"] = experiments.at_least(max(2000, *clear_of_edge(model, view.theta)))
    surface = surface_of(view, view.plane())
    weak = shortfall(surface)
    held = [
        f"{sign} = {value:g}"
        for name, sign, value in zip(model.parameters, model.symbols, view.theta, strict=True)
        if name not in (view.x.name, view.y.name)
    ]
    with st.container(gap="xxsmall"):
        grid = f" The grid holds {', '.join(held)}." if held else ""
        kit.say(weak.sentence + grid, "note")
        look: dict = {"icon": ":material/my_location:", "type": "tertiary"}
        about = "Move the point to where QL's efficiency is lowest."
        if weak.point and st.button("Go there", help=about, **look):
            move(view, weak)
        about = f"The lowest point at which chains of {QUICK:,} symbols stay clear of the edge."
        if weak.point and st.button("Go to a weak point that is easy to check", help=about, **look):
            if (easy := shortfall(checkable(surface, view.theta, QUICK))).point:
                move(view, easy)
            kit.say(f"Every weak point needs chains of over {QUICK:,} symbols.", "info")
        for page, label in (AT_THIS_POINT if here else {}).items():
            kit.link(page, label, study, icon=":material/science:")
        to_data(model)


def to_data(model: Model) -> None:
    settings = own_model.typed_settings(model) | {"data": "own"}
    for page, label in ON_DATA.items():
        kit.link(page, label, settings, icon=":material/upload_file:")


kit.header("Your own model", "Type a matrix of formulas. What do PL and QL lose in it?")
left, right = st.columns([1, 1.42], gap="medium")
with right:
    own_model.preset_buttons()
with left:
    model = own_model.typed_model(beside=right)
if model.unreachable:
    source, target = model.unreachable
    kit.say(
        f"This model has no efficiencies to compare, as state {target} cannot be reached from "
        f"state {source}. Efficiencies are those of one long run, which must keep coming back to "
        "every state. ML can still fit the model to data, such as many short records.",
        "info",
    )
    to_data(model)
else:
    explore(model, extra=onward)
