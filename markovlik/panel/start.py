"""A first guess at the rates of a panel, from its table of changes.

Counting each change as one move misses the moves that no visit saw, and gives a whole interval to
the state that began it. Steps of EM mend both. They are cheap if the gaps are taken as exponential
with a mean of 1, for then P is G = (I − Q)⁻¹. An interval from a to b is expected to hold
G[a, i] qᵢⱼ G[j, b] / G[a, b] moves from i to j, and to spend the share G[a, i] G[i, b] / G[a, b] of
its time in i.
"""

import numpy as np

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.panel.model import RateModel

EM_STEPS = 2
"""These spare about one step of Newton's method. More of them spare no more."""


def first_guess(model: RateModel, panel: Panel) -> Array:
    """θ with no effects, and with errors rare."""
    logs = np.log(_rates(model, panel))
    start = logs @ model.loading[0] / np.maximum(model.loading[0].sum(axis=0), 1)
    start[model.recording.places] = np.log(0.1)
    first = np.bincount(panel.state[panel.entry], minlength=len(model.states))[model.first_states]
    first = first + 0.02 * first.sum()
    start[model.starting.places] = np.log(first[1:] / first[:1])
    return start


def _rates(model: RateModel, panel: Panel) -> Array:
    """Moves over time at risk. Half a move and one unit of time are added, so that none is 0."""
    k, (a, b) = len(panel.states), model.moves.T
    cell = panel.state[panel.opening] * k + panel.state[panel.opening + 1]
    times = np.bincount(cell, panel.gaps, k * k).reshape(k, k) / model.unit
    rates = (panel.counts[a, b] + 0.5) / (times.sum(axis=1)[a] + 1)
    if panel.exact_times or not model.sure.all():  # no move is unseen, or the table is not true
        return rates
    for _ in range(EM_STEPS):
        Q = (rates @ model.E.reshape(len(rates), -1)).reshape(k, k)
        G = np.maximum(np.linalg.inv(np.eye(k) - Q), 1e-12)
        moves, at_risk = (G.T @ (table / G) @ G.T for table in (panel.counts, times))
        rates = (rates * moves[a, b] + 0.5) / (at_risk[a, a] + 1)
    return rates
