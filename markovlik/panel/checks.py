"""What the visits show beside what a fitted model expects."""

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.panel.model import RateModel
from markovlik.panel.parts import CELLS, row_codes
from markovlik.panel.transition import Transition
from markovlik.summary import Table
from markovlik.text import listed

SPARSE = 5
"""The expected count below which a cell is marked."""
STRIKING = 4
"""A residual that chance does not explain."""
FEWEST = 5
"""Visits that an observed prevalence needs."""
COHORT = 2_000
"""Subjects, evenly spread, over whom the expected prevalence is averaged."""


def predict(model: RateModel, theta: Array, panel: Panel, visits: Array, lengths: Array) -> Array:
    """(n, k): the law of the state some time after each visit, with that visit's covariates."""
    k = len(model.states)
    law = np.eye(k)[panel.state[visits]]
    for rows in np.array_split(np.arange(len(visits)), len(visits) * k * k * 8 // CELLS + 1):
        x = model.encode(panel.covariates.iloc[visits[rows]])
        pattern = row_codes(np.zeros(len(x)), *x.T)
        _, heads, which = np.unique(pattern, return_index=True, return_inverse=True)
        spans = model.spans(panel.time[visits[rows]], lengths[rows]) / model.unit
        for period, t in enumerate(spans.T):
            if len(on := np.flatnonzero(t)):
                rates = model.rates(model.z(x[heads], period), theta)
                P = Transition(model.E, rates, which[on], t[on], derive=False).jet[:, :, 0]
                law[rows[on]] = np.einsum("na,nab->nb", law[rows[on]], P)
    return law


def end_states(model: RateModel, theta: Array, panel: Panel, groups: int) -> Table:
    """Intervals by starting state, length and end state.

    An exactly timed entry sets the length of its own interval, so it cannot be grouped by length
    as a visit can. Such intervals are left out, and the rest are expected given no such entry.
    """
    starts, ends = panel.state[panel.opening], panel.state[panel.opening + 1]
    used = ~model.exact[ends] & ~model.absorbing[starts]
    starts, ends, gaps = starts[used], ends[used], panel.gaps[used]
    law = predict(model, theta, panel, panel.opening[used], gaps) * ~model.exact
    law /= law.sum(axis=1, keepdims=True)
    rounded = np.log(gaps).round(6)  # Equal gaps that differ by rounding stay together.
    rows = []
    for a in np.unique(starts):
        own = np.flatnonzero(starts == a)
        edges = np.quantile(rounded[own], np.arange(1, groups) / groups, method="lower")
        group = np.searchsorted(edges, rounded[own])
        for cell in (own[group == g] for g in np.unique(group)):
            span = " to ".join(dict.fromkeys(f"{f(gaps[cell]):.4g}" for f in (np.min, np.max)))
            seen = np.bincount(ends[cell], minlength=law.shape[1])
            expected, variance = law[cell].sum(axis=0), (law[cell] * (1 - law[cell])).sum(axis=0)
            for b in np.flatnonzero(expected):
                sparse = bool(expected[b] < SPARSE)
                usable = not sparse and variance[b] > 1e-6
                residual = (seen[b] - expected[b]) / np.sqrt(variance[b]) if usable else np.nan
                where = model.states[a], span, model.states[b]
                rows.append((*where, seen[b], expected[b], residual, sparse))
    columns = ["from", "gap", "to", "observed", "expected", "residual", "sparse"]
    notes = [
        "A residual is observed minus expected, in standard deviations: look at those beyond ±2. "
        f"Sparse cells expect fewer than {SPARSE} and have none. The residuals' squares do not sum "
        "to a χ² variable, so no p-value is given."
    ]
    if model.exact.any():
        notes.append(
            f"Intervals that end in {listed(np.array(model.states)[model.exact].tolist())} are "
            "left out, as an exactly timed entry sets its own gap. The others are expected given "
            "that no such entry took place."
        )
    table = pd.DataFrame(rows, columns=columns).set_index(columns[:3])
    return Table("End states", _finding(model, table), table, notes)


def _finding(model: RateModel, table: pd.DataFrame) -> str:
    """How many residuals are large, and where the largest is."""
    residuals = table["residual"].dropna()
    if residuals.empty:
        return "Every cell is sparse, so these visits cannot check the model."
    count = f"Residuals beyond ±2: {(residuals.abs() > 2).sum()} of {len(residuals)}"
    text = f"{count}; chance gives about 1 in 20."
    place = int(residuals.abs().argmax())
    if abs(worst := residuals.iloc[place]) > STRIKING:
        start, span, end = residuals.index[place]
        text += f" The model misses '{start}' to '{end}' at gaps of {span} (residual {worst:.1f})."
        if model.absorbing[model.states.index(end)]:
            text += f" If entry to '{end}' is exactly timed, mark it so."
    return text


def prevalence(model: RateModel, theta: Array, panel: Panel, points: int) -> Table:
    """The share of the cohort in each state against time since the first visit.

    Subjects are not seen at common times, and the absorbed are not seen again. So the observed
    share of an absorbing state is its Aalen–Johansen cumulative incidence, and the remainder is
    divided as the states are at the visits near that time.
    """
    k, final = len(model.states), model.absorbing
    later = panel.opening + 1
    owner = np.searchsorted(panel.entry, later, side="right") - 1
    since, state = panel.time[later] - panel.time[panel.entry][owner], panel.state[later]
    live = ~final[panel.state[panel.opening]]
    edges = np.linspace(0, np.quantile(since[live], 0.97), points + 1)
    window = np.searchsorted(edges * (1 + 1e-9), since) - 1
    seen = ~final[state] & (window < points)
    counts = np.bincount(window[seen] * k + state[seen], minlength=points * k).reshape(points, k)
    visits = counts.sum(axis=1)
    mean = np.bincount(window[seen], since[seen], points) / np.maximum(visits, 1)
    times = np.where(visits >= FEWEST, mean, (edges[1:] + edges[:-1]) / 2)

    leaves = np.flatnonzero(live & (final[state] | (np.diff(owner, append=-1) != 0)))
    unseen = final[state[leaves]] & ~model.exact[state[leaves]]
    absorbed = _incidence(
        since[leaves] - unseen * panel.gaps[leaves] / 2, state[leaves], final, times
    )
    first = np.bincount(panel.state[panel.entry], minlength=k) / panel.n_subjects
    absorbed = first * final + first[~final].sum() * absorbed
    shares = np.where(visits[:, None] >= FEWEST, counts / np.maximum(visits, 1)[:, None], np.nan)
    if (~final).sum() == 1:
        shares[:] = 1
    observed = np.where(final, absorbed, (1 - absorbed.sum(axis=1, keepdims=True)) * shares)

    cohort = panel.entry[
        np.linspace(0, panel.n_subjects - 1, min(panel.n_subjects, COHORT), dtype=int)
    ]
    law = predict(model, theta, panel, np.tile(cohort, points), times.repeat(len(cohort)))
    # Weights give the cohort's first states exactly, where only a part of it is used.
    weights = (first / np.maximum(np.bincount(panel.state[cohort], minlength=k), 1))[
        panel.state[cohort]
    ]
    expected = weights @ law.reshape(points, -1, k) / weights.sum()
    cells = {
        "observed": np.vstack([first, observed]).ravel(),
        "expected": np.vstack([first, expected]).ravel(),
        "visits": np.append(panel.n_subjects, visits).repeat(k),
    }
    index = pd.MultiIndex.from_product([[0.0, *times], model.states], names=["time", "state"])
    sentences = {
        f"Observed shares come from {FEWEST} or more visits near each time.": True,
        "Absorbing states accumulate, allowing for subjects no longer followed.": final.any(),
        "An entry not exactly timed is put mid-interval.": (final & ~model.exact).any(),
        "Expected shares hold covariates at their first values.": bool(model.columns),
    }
    notes = [" ".join(sentence for sentence, applies in sentences.items() if applies)]
    text = "The share of subjects in each state, by time since their first visit."
    return Table("Prevalence", text, pd.DataFrame(cells, index), notes)


def _incidence(exit_time: Array, exit_state: Array, final: Array, times: Array) -> Array:
    """(times, k): cumulative incidence of the `final` states; other exits are censored."""
    order = np.lexsort((~final[exit_state], exit_time))
    exit_time, exit_state = exit_time[order], exit_state[order]
    hazard = final[exit_state] / np.arange(len(order), 0, -1)
    mass = hazard * np.append(1, np.cumprod(1 - hazard)[:-1])
    reached = np.searchsorted(exit_time, times * (1 + 1e-9), side="right")
    return np.array([np.bincount(exit_state[:n], mass[:n], len(final)) for n in reached], float)
