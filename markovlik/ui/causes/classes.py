"""The view of classes on /explain, and the parts that the view of regimes shares with it."""

from typing import Any

import streamlit as st

from markovlik.data import Data
from markovlik.hidden.fits import HiddenFit, MixtureFit
from markovlik.limits import MAX_CLASSES
from markovlik.plots import hidden
from markovlik.summary import Section, to_csv
from markovlik.ui import kit, live, save
from markovlik.ui.downloads import Shown

SHOWN_ROWS = 12


def controls(data: Data, options: dict[str, Any], key: str) -> dict[str, Any]:
    about = "Each record belongs to one class, and each class has its own transition matrix."
    default = options.get("classes", 2)
    count = kit.number("Classes", 2, MAX_CLASSES, default, key=key, help=about)
    return options | {"classes": count} | starts(options)


def starts(options: dict[str, Any]) -> dict[str, Any]:
    about = "The likelihood can have several peaks. More starts take longer, and miss fewer."
    counts = [options["starts"], 50, 200]
    return {"starts": kit.choice("Starts", counts, key="starts", kind="buttons", help=about)}


def view(fit: MixtureFit) -> Shown:
    if not opening(fit):
        return Shown()
    differences(fit)
    with st.expander("Which record is in which class"):
        alt = "How many records are how sure of their likeliest class."
        live.plot(hidden.membership(fit), key="membership", alt=alt)
        assignments(fit, "membership")
    details(fit)
    return Shown(code=["print(fit.shares, *fit.matrices, fit.membership, sep='\\n')"])


def opening(fit: HiddenFit | MixtureFit) -> bool:
    """What a reader must know first, and whether there are estimates to show."""
    if fit.withheld:
        kit.say(fit.withheld, "warning")
        kit.show(fit.sections()[-1])
        return False
    for caution in fit.cautions:
        kit.say(caution, "warning")
    return True


def differences(fit: HiddenFit | MixtureFit) -> None:
    plural = fit.model.plural
    key = f"Separation runs from 0, where the data cannot tell the {plural} apart, to 1."
    kit.show(Section(f"The {plural}", table=fit.overview(), notes=[key]))
    live.plot(
        hidden.laws(fit),
        key=f"{plural}_laws",
        alt=f"The chances in which the {plural} differ most, with their intervals.",
        table=fit.intervals,
    )


def assignments(fit: HiddenFit | MixtureFit, name: str) -> None:
    table = fit.assignments
    more = [f"The first {SHOWN_ROWS} of {len(table):,} rows."] if len(table) > SHOWN_ROWS else []
    kit.show(Section("", table=table.head(SHOWN_ROWS), notes=more))
    save.button(
        f"{name.capitalize()} as CSV", lambda: to_csv(table), f"{name}.csv", key=f"all_{name}"
    )


def details(fit: HiddenFit | MixtureFit) -> None:
    with st.expander("All estimates, and the search"):
        kit.say(fit.about_search, "note")
        kit.show(fit.sections()[1:])
