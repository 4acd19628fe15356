"""What a fit says of other data: the score of each record, and a forecast."""

import numpy as np

from markovlik.plots import fit
from markovlik.plots.dispatch import figure_of
from markovlik.plots.style import ACCENT, Figure, figure
from markovlik.prediction.forecasting import Forecast
from markovlik.prediction.scoring import Score


@figure_of.register
def forecast(found: Forecast) -> Figure:
    return fit.forecast(found.chances, found.interval)


@figure_of.register
def surprises(score: Score) -> Figure:
    """How many records surprise the fit by how much, for each of their steps."""
    each = score.surprises / score.table["steps"]
    counts, edges = np.histogram(each[np.isfinite(each)], 20)
    bars = {"type": "bar", "x": (edges[:-1] + edges[1:]) / 2, "y": counts}
    return figure(
        [bars | {"marker": {"color": ACCENT}}],
        xaxis={"title": {"text": "surprise, in bits for each step"}},
        yaxis={"title": {"text": "records"}},
        bargap=0.05,
        height=260,
    )
