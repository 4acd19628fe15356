"""Data as they are: the moves in sequences, and the visits of a panel."""

from itertools import cycle

import numpy as np

from markovlik.data import Data
from markovlik.data.visits import Panel
from markovlik.plots import chain
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import SERIES, Figure, figure

MOST_SUBJECTS = 25


@figure_of.register
def moves(data: Data) -> Figure:
    """How often each state follows each."""
    return chain.heat_map(data.counts(2), data.states, form=",.0f")


@figure_of.register
def visits(panel: Panel) -> Figure:
    """The state at each visit of the first subjects."""
    subjects = [str(name) for name in panel.subjects[:MOST_SUBJECTS]]
    traces = []
    for i, (state, colour, shape) in enumerate(zip(panel.states, cycle(SERIES), cycle(range(7)))):
        seen = np.flatnonzero((panel.state == i) & (panel.subject < len(subjects)))
        traces.append(
            {"x": panel.time[seen], "y": panel.subject[seen], "name": chain.short(state)}
            | {"mode": "markers", "marker": {"color": colour, "symbol": shape, "size": 8}}
        )
    time = "time" if panel.origin is None else f"days since {panel.origin:%Y-%m-%d}"
    some = len(subjects) < panel.n_subjects
    title = f"the first {len(subjects)} of {panel.n_subjects:,} subjects" if some else "subject"
    return figure(
        traces,
        xaxis={"title": {"text": time}},
        yaxis=chain.named_rows(subjects) | {"title": {"text": title}, "showgrid": True},
        showlegend=True,
        height=120 + 18 * len(subjects),
    )
