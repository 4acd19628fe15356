"""The view of regimes on /explain."""

from typing import Any

import numpy as np
import streamlit as st

from markovlik.data import Data
from markovlik.hidden.fits import HiddenFit
from markovlik.limits import MAX_REGIMES
from markovlik.plots import hidden
from markovlik.ui import kit, live
from markovlik.ui.causes.classes import assignments, details, differences, opening, starts
from markovlik.ui.downloads import Shown

ORDERS = {0: "Independent symbols", 1: "A first-order chain"}
MOST_LISTED = 200
"""Records in the menu; of more, the longest."""


def controls(data: Data, options: dict[str, Any], key: str) -> dict[str, Any]:
    about = "The sequence switches unseen between regimes, each with its own chances."
    default, order = options.get("regimes", 2), options.get("order", 0)
    count = kit.number("Regimes", 2, MAX_REGIMES, default, key=key, help=about)
    chosen = kit.choice("Each regime is", ORDERS, order, key=f"{key}.order", kind="radio")
    return options | {"regimes": count, "order": chosen} | starts(options)


def view(fit: HiddenFit) -> Shown:
    if not opening(fit):
        return Shown()
    _posterior(fit)
    differences(fit)
    with st.expander("The likeliest segments"):
        assignments(fit, "segments")
    details(fit)
    return Shown(
        code=["print(fit.switches, fit.emissions, fit.posterior, fit.segments, sep='\\n')"]
    )


def _posterior(fit: HiddenFit) -> None:
    longest = np.argsort(-fit.lengths, kind="stable")[:MOST_LISTED].tolist()
    record, span = longest[0], None
    if len(longest) > 1:
        names = {i: fit.data.names[i] for i in sorted(longest)}
        label = (
            "Record" if len(names) == len(fit.lengths) else f"Record, of the {len(names)} longest"
        )
        record = kit.choice(label, names, record, key="regimes_record")
    picture = st.container()
    if (length := int(fit.lengths[record])) > hidden.MOST_POINTS:
        about = f"Past {hidden.MOST_POINTS:,} positions, the plot shows the means of stretches."
        ends = kit.interval("Positions", 1, length, (1, length), 1, key="regimes_span", help=about)
        span = int(ends[0]), int(ends[1])
    with picture:
        alt = "The chance of each regime along the sequence, given all the data."
        live.plot(hidden.posterior(fit, record, span), key="posterior", alt=alt)
