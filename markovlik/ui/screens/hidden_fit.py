"""The fit page's first screen for a hidden model."""

import streamlit as st

from markovlik.analysis.hidden import HiddenAnalysis
from markovlik.plots import fit as plots
from markovlik.summary import Section
from markovlik.ui import kit, live


def show(result: HiddenAnalysis) -> None:
    """Each method's estimates, and under them the chain that ML found behind the symbols."""
    with kit.progress("Fitting by each method") as progress:
        result.fit_all(progress=progress)
    with kit.progress("Finding the intervals"):
        figure = plots.intervals(result)
    live.plot(
        figure,
        key="intervals",
        alt=f"Estimates and intervals by {', '.join(result.fits)}.",
        table=lambda: result.estimates.join(result.intervals),
    )
    estimates = result.side_by_side()
    kit.show(Section("", estimates.text, estimates.table, estimates.notes))
    for column, section in zip(st.columns(2), result.chain_sections(), strict=True):
        with column:
            kit.show(section)
