"""What the visits show beside what a fitted model expects."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.errors import LimitError
from markovlik.limits import MAX_PREVALENCE_TIMES
from markovlik.panel.estimates import Estimator
from markovlik.panel.model import RateModel
from markovlik.panel.parts import Visits, row_codes
from markovlik.panel.paths import USUAL_TERMS, carry, so_far, stays
from markovlik.panel.transition import totals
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
SLOPE_WORK = 2e8
"""Multiplications for its gradient, which a large model averages over fewer subjects."""

Cell = tuple[int, Array, Array, Array, Array]
"""A starting label, some gaps, and by end state the observed and expected counts and variance."""


def end_states(visits: Visits, theta: Array, groups: int) -> Table:
    """Intervals by starting state, length and end state."""
    model, panel, table = visits.model, visits.panel, end_counts(visits, theta, groups)
    variance, sparse = table.pop("variance"), table["expected"] < SPARSE
    table["residual"] = (table["observed"] - table["expected"]) / variance.where(
        ~sparse & (variance > 1e-6)
    ) ** 0.5
    table["sparse"] = sparse
    notes = [
        "A residual is observed minus expected, in standard deviations: look at those beyond ±2. "
        f"Sparse cells expect fewer than {SPARSE} and have none. The residuals' squares do not sum "
        "to a χ² variable, so no p-value is given."
    ]
    if panel.exact_times:
        notes.append("The gap is the time since the row before, and only moves are counted.")
    elif model.exact.any():
        notes.append(
            f"Intervals that end in {listed(np.array(model.states)[model.exact].tolist())} are "
            "left out, as an exactly timed entry sets its own gap. The others are expected given "
            "that no such entry took place."
        )
    if len(model.codes) > len(model.states):
        notes.append("Intervals that end in a censored visit are left out.")
    return Table("End states", _finding(model, panel, table), table, notes)


def end_counts(visits: Visits, theta: Array, groups: int) -> pd.DataFrame:
    """The `observed` and `expected` counts of `end_states`, with their `variance`."""
    model, panel, rows = visits.model, visits.panel, []
    cells = (_by_length_of_stay if panel.exact_times else _by_gap)(visits, theta, groups)
    for a, gaps, seen, expected, variance in cells:
        span = " to ".join(dict.fromkeys(f"{x:.4g}" for x in (gaps.min(), gaps.max())))
        for b in np.flatnonzero(expected):
            rows.append((panel.states[a], span, model.states[b], seen[b], expected[b], variance[b]))
    columns = ["from", "gap", "to", "observed", "expected", "variance"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:3])


def _outcomes(visits: Visits, theta: Array) -> tuple[Array, Array, Array]:
    """Some intervals, with what is expected of each and its variance, by the state at its end.

    A visit's law is given the subject's earlier visits. An exactly timed entry sets the length of
    its own interval, so it cannot be grouped by length as a visit can. Such intervals are left
    out, and the rest are expected given no such entry. In a log, moves are counted.
    """
    model, panel, k = visits.model, visits.panel, len(visits.model.states)
    if panel.exact_times:
        expected = stays(visits, theta, visits.opening)[0]
        return visits.opening, expected, expected
    ends = panel.state[visits.opening + 1]
    used = visits.opening[~model.timed[ends] & (ends < k)]
    gaps = visits.stretches(used)[1]
    law = carry(visits, theta, used, gaps, so_far(visits, theta)[used, None, None])[:, 0, 0]
    law = law @ model.confusion(theta) * ~model.exact
    law /= law.sum(axis=1, keepdims=True)
    return used, law, law * (1 - law)


def after_states(visits: Visits, theta: Array) -> pd.DataFrame:
    """Observed and expected end states, by the two records before. Only the later should tell."""
    panel, k = visits.panel, len(visits.model.states)
    used, expected, variance = _outcomes(visits, theta)
    start, end, labels = panel.state[used], panel.state[used + 1], len(panel.states)
    seen = np.eye(k)[end] * ((start != end) | (not panel.exact_times))[:, None]
    earlier = np.where(visits.first[used], labels, panel.state[used - 1])
    columns = {"observed": seen, "expected": expected, "variance": variance}
    sums = {
        name: totals(earlier * labels + start, x, labels * (labels + 1))[: labels**2].ravel()
        for name, x in columns.items()
    }
    levels = [panel.states, panel.states, visits.model.states]
    return pd.DataFrame(sums, pd.MultiIndex.from_product(levels, names=["before", "from", "to"]))


def _by_gap(visits: Visits, theta: Array, groups: int) -> Iterator[Cell]:
    """What each visit records, beside its law."""
    panel, k = visits.panel, len(visits.model.states)
    used, law, variance = _outcomes(visits, theta)
    starts, ends, gaps = panel.state[used], panel.state[used + 1], visits.stretches(used)[1]
    rounded = np.log(gaps).round(6)  # Equal gaps that differ by rounding stay together.
    for a in np.unique(starts):
        own = np.flatnonzero(starts == a)
        edges = np.quantile(rounded[own], np.arange(1, groups) / groups, method="lower")
        group = np.searchsorted(edges, rounded[own])
        for cell in (own[group == g] for g in np.unique(group)):
            seen = np.bincount(ends[cell], minlength=k)
            yield a, gaps[cell], seen, law[cell].sum(axis=0), variance[cell].sum(axis=0)


def _by_length_of_stay(visits: Visits, theta: Array, groups: int) -> Iterator[Cell]:
    """Exactly timed moves by how long the stay had lasted, beside the rates times the exposure."""
    model, panel, k = visits.model, visits.panel, len(visits.model.states)
    for a in np.unique(panel.state[visits.opening]):
        own = visits.opening[panel.state[visits.opening] == a]
        gaps, into = panel.time[own + 1] - panel.time[own], model.E[:, a].clip(0)
        edges = np.quantile(gaps, np.arange(1, groups + 1) / groups, method="lower")
        for low, high in pairwise(np.unique([0, *edges])):
            pieces = model.periods.pieces(panel.time[own] + low, gaps.clip(low, high) - low)
            z, which = visits.generators(own[pieces.owner], pieces.period)
            exposure = np.bincount(which, pieces.length) / model.unit
            expected = exposure @ model.rates(z, theta) @ into
            seen = np.bincount(panel.state[own[(low < gaps) & (gaps <= high)] + 1], minlength=k)
            yield a, np.array([low, high]), seen, expected, expected


def _finding(model: RateModel, panel: Panel, table: pd.DataFrame) -> str:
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
        if model.absorbing[model.states.index(end)] and not panel.exact_times:
            text += f" If entry to '{end}' is exactly timed, mark it so."
    return text


def prevalence(visits: Visits, estimator: Estimator, points: int, times: Array | None) -> Table:
    """The share of the cohort in each state against time since the first visit."""
    model, panel = visits.model, visits.panel
    if not 0 < (points if times is None else len(times)) <= MAX_PREVALENCE_TIMES:
        raise LimitError(f"Ask for prevalence at 1 to {MAX_PREVALENCE_TIMES} times.")
    times, observed, counted = _observed(visits, points, times)
    expected = _expected(visits, estimator.theta, times, COHORT, derive=False)[:, 0]
    (m, k, _), p = model.E.shape, expected.ravel()
    few = int(np.clip(SLOPE_WORK / (len(times) * k * k * m * USUAL_TERMS), 20, COHORT))
    slopes = _expected(visits, estimator.theta, times, few, derive=True)[:, 1:].mT
    found = estimator.chances(
        p, (expected @ (1 - np.eye(k))).ravel(), slopes.reshape(len(p), -1), {}
    )
    cells = {"observed": observed.ravel(), "expected": found.pop("probability")}
    cells |= {"visits": counted.repeat(k)} | found
    if len(model.errors):
        recorded = expected @ model.confusion(estimator.theta)
        cells["expected as recorded"] = np.where(times[:, None] > 0, recorded, observed).ravel()
    index = pd.MultiIndex.from_product([times, model.states], names=["time", "state"])
    near = "subjects followed to" if panel.exact_times else "visits near"
    unseen = (model.absorbing & ~model.exact).any() and not panel.exact_times
    sentences = {
        f"Observed shares come from {FEWEST} or more {near} each time.": True,
        "Absorbing states accumulate, allowing for subjects no longer followed.": any(
            model.absorbing
        ),
        "Entry to an absorbing state that is not exactly timed is placed midway between the "
        "visits.": unseen,
        "Expected shares hold covariates at their first values.": bool(model.covariates),
        "Expected shares are of true states, and observed ones as recorded.": len(model.errors),
    }
    text = "The share of subjects in each state, by time since their first visit."
    table = estimator.table("Prevalence", text, cells, index)
    note = " ".join(sentence for sentence, applies in sentences.items() if applies)
    return replace(table, notes=[note, *table.notes])


def _observed(visits: Visits, points: int, times: Array | None) -> tuple[Array, Array, Array]:
    """The times, the observed shares (times, k), and the number of visits behind each.

    Subjects are not seen at common times, and the absorbed are not seen again. So the observed
    share of an absorbing state is its Aalen–Johansen cumulative incidence, and the remainder is
    divided as the states are at the visits near that time.
    """
    model, panel, k = visits.model, visits.panel, len(visits.model.states)
    final, later = model.sure & (model.codes @ model.absorbing), visits.opening + 1
    owner = np.searchsorted(panel.entry, later, side="right") - 1
    since, before = (panel.time[at] - panel.time[panel.entry][owner] for at in (later, later - 1))
    state, width = panel.state[later], np.quantile(since, 0.97) / points
    centres = np.append(0, width * (np.arange(points) + 0.5)) if times is None else times.copy()
    counts, seen = np.zeros((len(centres), k)), ~final[state] & (state < k)
    for i in np.flatnonzero(centres):
        if panel.exact_times:
            found = panel.state[later[(before <= centres[i]) & (centres[i] < since)] - 1]
        else:
            away = since * (1 - 1e-9) - centres[i]  # so that a visit on an edge counts below it
            near = seen & (-width / 2 < away) & (away <= width / 2)
            found = state[near]
            if times is None and len(found) >= FEWEST:
                centres[i] = since[near].mean()
        counts[i] = np.bincount(found, minlength=k)

    leaves = np.flatnonzero(final[state] | (np.diff(owner, append=-1) != 0))
    unseen = final[state] & ~model.timed[state] & (not panel.exact_times)
    exits = np.where(unseen, (since + before) / 2, since)
    first = np.bincount(panel.state[panel.entry], minlength=k) / panel.n_subjects
    absorbed = _incidence(exits[leaves], state[leaves], final, centres)[:, :k]
    absorbed, final = first * final[:k] + first[~final[:k]].sum() * absorbed, final[:k]
    counted = counts.sum(axis=1, keepdims=True)
    shares = np.where(counted >= FEWEST, counts / np.maximum(counted, 1), np.nan)
    if (~final).sum() == 1:
        shares[:] = 1
    observed = np.where(final, absorbed, (1 - absorbed.sum(axis=1, keepdims=True)) * shares)
    observed[centres > since.max()] = np.nan
    observed[centres == 0], counted[centres == 0] = first, panel.n_subjects
    return centres, observed, counted[:, 0].astype(int)


def _expected(visits: Visits, theta: Array, times: Array, most: int, derive: bool) -> Array:
    """(times, 1 or 1 + d, k): the mean law over at most `most` subjects, and its derivatives."""
    model, panel = visits.model, visits.panel
    starts = panel.state[panel.entry]
    spread = np.linspace(0, len(starts) - 1, min(len(starts), most), dtype=int)
    cohort = panel.entry[np.union1d(spread, np.unique(starts, return_index=True)[1])]
    state = panel.state[cohort]
    # Weights give the cohort's first states exactly, where only a part of it is used.
    weights = np.bincount(starts)[state] / np.bincount(state)[state] / len(starts)
    entered = panel.time[cohort] if model.periods.vary else np.zeros_like(state)
    kind = row_codes(state, visits.pattern[cohort], entered)
    rows = cohort[np.unique(kind, return_index=True)[1]].repeat(len(times))
    when, shares = np.arange(len(rows)) % len(times), np.bincount(kind, weights).repeat(len(times))
    laws = model.first_laws(theta)[panel.state[rows], None, : None if derive else 1]
    laws = laws * shares[:, None, None, None]
    return totals(when, carry(visits, theta, rows, times[when], laws)[:, 0], len(times))


def _incidence(exit_time: Array, exit_state: Array, final: Array, times: Array) -> Array:
    """(times, k): cumulative incidence of the `final` states; other exits are censored."""
    order = np.lexsort((~final[exit_state], exit_time))
    exit_time, exit_state = exit_time[order], exit_state[order]
    hazard = final[exit_state] / np.arange(len(order), 0, -1)
    mass = hazard * np.append(1, np.cumprod(1 - hazard)[:-1])
    reached = np.searchsorted(exit_time, times * (1 + 1e-9), side="right")
    return np.array([np.bincount(exit_state[:n], mass[:n], len(final)) for n in reached], float)
