"""The classes or the regimes behind some data, fitted or new."""

import numpy as np
import streamlit as st

from markovlik.plots import hidden
from markovlik.prediction.decoding import Decoding
from markovlik.summary import Section, to_csv
from markovlik.ui import kit, live, save
from markovlik.ui.downloads import Shown

SHOWN_ROWS = 12
MOST_LISTED = 200
"""Records in the menu; of more, the longest."""


def decoded(found: Decoding, key: str) -> Shown:
    """Each record's class, or the regimes along a record, and a fold with the table."""
    if found.noun == "class":
        alt = "How sure the records are of their classes."
        figure, fold = hidden.membership(found), "Which record is in which class"
        live.plot(figure, key=f"{key}_membership", alt=alt)
    else:
        record, span = _stretch(found, key)
        along = found.data.names[record] + (f", from {span[0]:,} to {span[1]:,}" if span else "")
        alt = f"The chance of each regime along {along}, given all the data."
        figure, fold = hidden.posterior(found, record, span), "The likeliest segments"
        live.plot(figure, key=f"{key}_posterior", alt=alt)
    (section,), table = found.sections(), found.assignments
    more = [f"The first {SHOWN_ROWS} of {len(table):,} rows."] if len(table) > SHOWN_ROWS else []
    with st.expander(fold):
        kit.show(Section("", table=table.head(SHOWN_ROWS), notes=more))
        name = f"{section.key.lower()}.csv"
        save.button(f"{section.key} as CSV", lambda: to_csv(table), name, key=f"{key}_table")
    return Shown([section], {alt: figure})


def _stretch(found: Decoding, key: str) -> tuple[int, tuple[int, int] | None]:
    """A record, and for a long one the first and the last position to draw."""
    longest = np.argsort(-found.lengths, kind="stable")[:MOST_LISTED].tolist()
    record = longest[0]
    if len(longest) > 1:
        names = {i: found.data.names[i] for i in sorted(longest)}
        some = "" if len(names) == len(found.lengths) else f", of the {len(names)} longest"
        record = kit.choice(f"Record{some}", names, record, key=f"{key}_record", width=260)
    if (length := int(found.lengths[record])) <= hidden.MOST_POINTS:
        return record, None
    about = f"Past {hidden.MOST_POINTS:,} positions, the plot shows the means of stretches."
    ends = kit.interval("Positions", 1, length, (1, length), 1, key=f"{key}_span", help=about)
    return record, (int(ends[0]), int(ends[1]))
