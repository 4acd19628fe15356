"""From a user's description of a model to a `RateModel`, checked against the visits."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.errors import DataError, LimitError, ModelError
from markovlik.limits import MAX_CHANGE_TIMES, MAX_PANEL_MOVES, MAX_PANEL_TERMS
from markovlik.panel.model import Column, RateModel, move_index, state_index
from markovlik.panel.transition import basis
from markovlik.text import listed, several

Moves = Iterable[Any]


def specify(
    panel: Panel,
    *,
    allowed: Moves | None,
    absorbing: Iterable[object],
    exact: Iterable[object],
    equal: Iterable[Moves],
    covariates: Iterable[str] | Mapping[str, Moves | None],
    equal_effects: Mapping[str, Iterable[Moves]] | None,
    change_times: Iterable[Any],
    changing: Moves | None,
) -> tuple[RateModel, Panel]:
    """The model that `fit_panel`'s arguments describe, and the visits that it can use."""
    states = panel.states
    timed = [state_index(states, state) for state in many(exact)]
    final = [*timed, *(state_index(states, state) for state in many(absorbing))]
    moves = _moves(panel, allowed, final)
    acting = covariates if isinstance(covariates, Mapping) else dict.fromkeys(many(covariates))
    panel = panel.complete(list(acting))
    if not panel.n_intervals:
        raise DataError(f"No interval has values of {listed(list(acting))}. Leave one out.")
    for name in equal_effects or {}:
        if name not in acting:
            raise ModelError(f"equal_effects names '{name}', which is not among the covariates.")

    tied = _groups(states, moves, equal, np.arange(len(moves)))
    blocks = [(np.arange(len(moves)), tied)]
    columns: list[Column] = []
    for name, chosen in acting.items():
        own = _columns(panel, name)
        shared = _groups(states, moves, (equal_effects or {}).get(name, ()), tied)
        columns += own
        blocks += [(_chosen(states, moves, chosen), shared)] * len(own)
    cuts = _cuts(panel, change_times)
    blocks += [(_chosen(states, moves, changing), tied)] * len(cuts)
    terms = [(c, j, (c, group[j])) for c, (chosen, group) in enumerate(blocks) for j in chosen]
    if len(terms) > MAX_PANEL_TERMS:
        raise LimitError(
            f"The model has {len(terms):,} rates and effects, and the limit is {MAX_PANEL_TERMS}. "
            "Let the covariates act on fewer rates, or merge levels of a categorical one."
        )
    numbers: dict[object, int] = {}
    table = np.array([(c, j, numbers.setdefault(key, len(numbers))) for c, j, key in terms])
    flags = np.isin(np.arange(len(states)), timed)
    return RateModel(states, moves, flags, columns, cuts, table, float(panel.gaps.mean())), panel


def many(given: Any) -> list[Any]:
    """A list, also from a lone label or number."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_time(panel: Panel, value: Any) -> float:
    """A time on the panel's scale, from a number or, where the visits have dates, an ISO date."""
    time = float(pd.to_numeric(str(value), errors="coerce"))
    if np.isnan(time) and panel.origin is not None:
        date = pd.to_datetime(str(value), format="ISO8601", errors="coerce", utc=True)
        time = (
            np.nan
            if pd.isna(date)
            else (date.tz_localize(None) - panel.origin) / pd.Timedelta(days=1)
        )
    if not np.isfinite(time):
        dates = (
            ""
            if panel.origin is None
            else f" of days since {panel.origin:%Y-%m-%d}, or a date written so"
        )
        raise ModelError(f"'{value}' is not a time. Give a number{dates}.")
    return time


def _moves(panel: Panel, allowed: Moves | None, final: list[int]) -> Array:
    """The allowed moves, which must explain every interval. By default, those seen."""
    states = panel.states
    if allowed is None:
        pairs = [(a, b) for a, b in np.argwhere(panel.counts) if a != b and a not in final]
    else:
        pairs = sorted({move_index(states, move) for move in many(allowed)})
    for a, b in pairs:
        if a in final:
            raise ModelError(
                f"'{states[a]}' is absorbing or exactly timed, so it cannot be left, but the move "
                f"to '{states[b]}' is allowed. Remove the move, or treat '{states[a]}' as an "
                "ordinary state."
            )
    if len(pairs) > MAX_PANEL_MOVES:
        raise LimitError(
            f"The model has {len(pairs):,} moves, and the limit is {MAX_PANEL_MOVES}. "
            "Allow only the moves that can happen in an instant, or merge states."
        )
    moves = np.array(pairs, int).reshape(-1, 2)
    if len(bad := panel.impossible(basis(moves, len(states)).clip(0).sum(axis=0))):
        a, b = (states[s] for s in panel.state[bad[0] : bad[0] + 2])
        others = f" Impossible in all: {several(len(bad), 'interval')}." if len(bad) > 1 else ""
        raise DataError(
            f"{panel.place(bad[0])}: goes from '{a}' to '{b}', but no path of allowed moves leads "
            f"there. Correct the data, or allow a move that explains it.{others}"
        )
    if panel.counts.trace() == panel.n_intervals:
        raise DataError(
            "No subject is ever seen to change state, so there is no rate to estimate. "
            "Check which column holds the state."
        )
    return moves


def _chosen(states: list[str], moves: Array, chosen: Moves | None) -> Array:
    """The places of some moves among the allowed ones; of all for None."""
    if chosen is None:
        return np.arange(len(moves))
    places = {(a, b): j for j, (a, b) in enumerate(moves.tolist())}
    pairs = {move_index(states, move) for move in many(chosen)}
    if not pairs:
        raise ModelError("A list of moves is empty. Name at least one.")
    for a, b in sorted(pairs - set(places)):
        raise ModelError(
            f"The move from '{states[a]}' to '{states[b]}' is not allowed, so it has no rate. "
            "Allow it, or leave it out of the constraints and effects."
        )
    return np.array(sorted(places[pair] for pair in pairs))


def _groups(states: list[str], moves: Array, equal: Iterable[Moves], group: Array) -> Array:
    """A group number for each move, after merging those of `group` that `equal` joins."""
    for members in equal:
        chosen = _chosen(states, moves, members)
        if len(chosen) < 2:
            raise ModelError(
                "Each set of equal rates or effects needs at least two moves, "
                "as in [[('1', '2'), ('2', '3')]]."
            )
        group = np.where(np.isin(group, group[chosen]), group[chosen[0]], group)
    return group


def _columns(panel: Panel, name: str) -> list[Column]:
    """A covariate's columns. The reference is its first level, lower of two values, or mean."""
    values = panel.covariate(name).iloc[panel.opening]
    if isinstance(values.dtype, pd.CategoricalDtype):
        first, *others = values.cat.remove_unused_categories().cat.categories
        columns = [Column(name, first, level=level) for level in others]
    else:
        x = values.to_numpy(float)
        low, high = float(x.min()), float(x.max())
        if not ((x == low) | (x == high)).all():
            away = abs(x - np.median(x))
            typical = 1.5 * float(np.median(away[away > 0]))
            scale = min(float(x.std()), 10 * typical)
            return [Column(name, float(x.mean()), scale, typical=typical)]
        columns = [Column(name, low, high - low)] if high > low else []
    if not columns:
        raise DataError(f"'{name}' is the same in every interval, so leave it out of the model.")
    return columns


def _cuts(panel: Panel, change_times: Iterable[Any]) -> Array:
    cuts = np.unique([as_time(panel, time) for time in many(change_times)])
    if len(cuts) > MAX_CHANGE_TIMES:
        raise LimitError(f"Rates may change at up to {MAX_CHANGE_TIMES} times, not {len(cuts):,}.")
    first, last = panel.time[panel.opening].min(), panel.time[panel.opening + 1].max()
    for cut in cuts[(cuts <= first) | (cuts >= last)]:
        raise ModelError(
            f"Rates cannot change at {cut:g}: the intervals run from {first:g} to {last:g}. "
            "Choose a time between these."
        )
    return cuts
