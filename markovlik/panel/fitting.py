"""`fit_panel`: from a description of a model, checked against the visits, to its fit."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from markovlik.common import Array, Progress, reports_progress, silent
from markovlik.data.visits import Panel
from markovlik.errors import DataError, LimitError, ModelError
from markovlik.io.questions import ChoiceError
from markovlik.limits import MAX_CHANGE_TIMES, MAX_PANEL_MOVES, MAX_PANEL_TERMS
from markovlik.panel.model import RateModel, many, move_index, state_index
from markovlik.panel.parts import from_known_state
from markovlik.panel.paths import unexplained
from markovlik.panel.result import PanelFit
from markovlik.panel.search import search
from markovlik.panel.terms import complete, design_of, epoch, is_column
from markovlik.text import several
from markovlik.transitions.design import Design
from markovlik.transitions.specification import Specification

Moves = Iterable[Any]
NO_CHANGE = (
    "No subject is ever seen to change state, so there is no rate to estimate. "
    "Check which column holds the state."
)


@reports_progress
def fit_panel(
    panel: Panel,
    *,
    allowed: Moves | None = None,
    absorbing: Iterable[object] = (),
    exact: Iterable[object] = (),
    equal: Iterable[Moves] = (),
    covariates: Iterable[str] | Mapping[str, Moves | None] = (),
    categorical: Iterable[str] = (),
    season: int | Iterable[int] = 0,
    period: float | Iterable[float | None] | None = None,
    trend: bool = False,
    equal_effects: Mapping[str, Iterable[Moves]] | None = None,
    change_times: Iterable[Any] = (),
    changing: Moves | None = None,
    exact_times: bool | None = None,
    until: Any = None,
    censored: Mapping[Any, Iterable[object]] | None = None,
    misclassified: Moves = (),
    first_true: bool = False,
    progress: Progress = silent,
) -> PanelFit:
    """Fit the rates of a continuous-time chain, judging each interval by exp(QΔ) at its own gap.

    A move is a pair of state labels, or text such as "well -> ill" or "1-2".

    Parameters
    ----------
    panel : Panel
        From `read_panel`.
    allowed : moves, optional
        What can happen in an instant. By default, every change seen from one visit to the next.
    absorbing : labels
        States that cannot be left. A state with no allowed move out is absorbing anyway.
    exact : labels
        Absorbing states, such as death, whose time is that of entry and not of a visit.
    equal : lists of moves
        The moves of each list share one rate, and the effects that act on them.
    covariates : names, or {name: moves}
        Columns with a log-linear effect on each rate, or on the given ones (None for all). An
        interval takes the values at its start; see `Panel.complete` for missing ones. "a:b" is
        an interaction. The keys "season" and "trend" choose the moves of those terms.
    categorical, season, period, trend : optional
        As in `fit_covariates`. The rates follow a season or a trend within each interval too.
    equal_effects : {name: lists of moves}, optional
        The moves of each list share one effect of that covariate.
    change_times : numbers or ISO dates
        Times, on the scale of the time column, at which the rates change.
    changing : moves, optional
        The rates that change then; by default all.
    exact_times : bool, optional
        Whether every row is the moment of a move, with nothing unseen in between. A row that
        repeats a state says that the stay still lasts. If the rows look so, this must be given.
    until : number or ISO date, optional
        With exact times: when the log ends, so that each subject's last stay counts.
    censored : {code: labels}, optional
        A visit recorded as the code was in one of these states.
    misclassified : moves
        A true state, and another as which it may be recorded.
    first_true : bool
        Whether first visits are known to be right, as where the entry state is known. Otherwise
        they are as fallible as the rest, and the law of the first true states is estimated.

    Raises
    ------
    DataError
        For an interval that no path of allowed moves explains.
    NoEstimateError
        If the likelihood has no maximum at which the search settles.

    Examples
    --------
    >>> from markovlik.panel import example
    >>> fit = fit_panel(example.cohort(), allowed=example.MOVES, exact=["dead"])
    >>> round(fit.generator.loc["well", "mild"], 1), fit.n_parameters
    (np.float64(0.2), 6)
    """
    if not isinstance(panel, Panel):
        raise DataError(f"fit_panel takes what read_panel returns, not a {type(panel).__name__}.")
    censored = _mapping("censored", censored, "{'99': ['1', '2']}")
    misclassified = many(misclassified)
    panel = _timed(panel, exact_times, until, uncertain=bool(censored or misclassified))
    panel, codes = _coded(panel, censored)
    states = panel.states[: codes.shape[1]]
    timed = np.isin(np.arange(len(states)), [state_index(states, x) for x in many(exact)])
    final = timed | np.isin(
        np.arange(len(states)), [state_index(states, x) for x in many(absorbing)]
    )
    moves = _moves(panel, states, allowed, final)
    acting = _acting(panel, covariates)
    clocks = _clock_names(panel, Specification.of(season=season, period=period, trend=trend))
    names = [name for name in acting if name not in clocks]
    wanted = Specification.of(
        names, categorical=categorical, season=season, period=period, trend=trend
    )
    panel = from_known_state(complete(panel, wanted), len(states))
    design = design_of(panel, wanted)
    equal_effects = _mapping("equal_effects", equal_effects, "{'age': [['1-2', '2-3']]}")
    equal_effects = {_term_name(panel, name): sets for name, sets in equal_effects.items()}
    if unknown := set(equal_effects) - {term.name for term in design.terms}:
        name = min(unknown)
        raise ModelError(f"equal_effects names '{name}', which is not among the covariates.")

    tied = _groups(states, moves, equal, np.arange(len(moves)))
    blocks = [(np.arange(len(moves)), tied)]
    chosen = {name: _chosen(states, moves, own) for name, own in acting.items()}
    for term in design.terms:
        shared = _groups(states, moves, equal_effects.get(term.name, ()), tied)
        blocks += [(_moves_of(term.name, design, chosen, len(moves)), shared)] * len(term.labels)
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
    errors = _errors(states, misclassified, timed)
    unit = float(panel.gaps.mean())
    entries = _entries(panel, errors, first_true)
    model = RateModel(
        states, moves, timed, design, cuts, table, unit, codes, errors, entries, epoch(panel)
    )
    _check_explained(model, panel)
    return PanelFit(panel, search(model, panel, progress), until)


def _mapping(name: str, given: Any, example: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping | None):
        raise ModelError(f"{name} takes a dict, such as {example}, not {given!r}.")
    return given or {}


def _timed(panel: Panel, exact_times: object, until: Any, uncertain: bool) -> Panel:
    """The rows as visits or as moments of moves, or the question which they are."""
    if str(exact_times) not in ("True", "False", "None"):
        raise ModelError(f"exact_times must be True or False, not {exact_times!r}.")
    if exact_times is None:
        exact_times = panel.exact_times or until is not None
        if not exact_times and not uncertain and panel.looks_like_moves:
            raise ChoiceError(
                "Hardly any row repeats the state before it. Is each row the moment of a move?",
                "exact_times",
                {"True": "as in a log of events", "False": "each is the state found at a visit"},
            )
    if str(exact_times) == "False":
        if until is not None:
            raise ModelError("until closes a log of moves, so it needs exact times.")
        return replace(panel, exact_times=False) if panel.exact_times else panel
    if uncertain:
        raise ModelError(
            "With exact times every state is known, so none can be censored or misclassified. "
            "Where follow-up ends, give a last row that repeats the state."
        )
    return panel.as_moves(until)


def _coded(panel: Panel, censored: Mapping[Any, Any]) -> tuple[Panel, Array]:
    """The panel with its censoring codes last, and the states that each label stands for."""
    meanings = {state_index(panel.states, code): many(x) for code, x in censored.items()}
    true = [i for i in range(len(panel.states)) if i not in meanings]
    states, order = [panel.states[i] for i in true], [*true, *sorted(meanings)]
    codes = np.eye(len(order), len(true), dtype=bool)
    for row, code in enumerate(sorted(meanings), len(true)):
        if not meanings[code]:
            raise ModelError(f"Name the states that '{panel.states[code]}' may stand for.")
        codes[row, [state_index(states, x) for x in meanings[code]]] = True
    if meanings:
        labels = [panel.states[i] for i in order]
        panel = replace(panel, states=labels, state=np.argsort(order)[panel.state])
    return panel, codes


def _errors(states: list[str], misclassified: Moves, timed: Array) -> Array:
    pairs = sorted({move_index(states, pair) for pair in misclassified})
    errors = np.array(pairs, int).reshape(-1, 2)
    if timed[errors].any():
        state = errors[timed[errors]][0]
        raise ModelError(
            f"Entry to '{states[state]}' is exactly timed, so it cannot be misclassified. Remove "
            "it from one of the two."
        )
    return errors


def _entries(panel: Panel, errors: Array, first_true: object) -> Array:
    """The labels of first visits that may be wrong, the commonest first."""
    if not isinstance(first_true, bool | np.bool_):
        raise ModelError(f"first_true must be True or False, not {first_true!r}.")
    labels, counts = np.unique(panel.state[panel.entry], return_counts=True)
    labels = labels[np.argsort(-counts, kind="stable")]
    return labels[np.isin(labels, errors) & (not first_true)]


def _check_explained(model: RateModel, panel: Panel) -> None:
    """Refuse visits that the model rules out, and those that say nothing about rates."""
    if len(bad := unexplained(model, panel)):
        a, b = (panel.states[s] for s in panel.state[bad[0] : bad[0] + 2])
        others = f" Impossible in all: {several(len(bad), 'interval')}." if len(bad) > 1 else ""
        why = "no path of allowed moves leads there"
        if panel.exact_times:
            why = "that move is not allowed"
        elif not model.sure.all():
            why += " from the states that the visits so far leave possible"
        raise DataError(
            f"{panel.place(bad[0])}: goes from '{a}' to '{b}', but {why}. Correct the data, or "
            f"allow a move that explains it.{others}"
        )
    seen = panel.counts[: len(model.states)]
    if seen.sum() == seen.trace():
        raise DataError(NO_CHANGE)


def _moves(panel: Panel, states: list[str], allowed: Moves | None, final: Array) -> Array:
    """The allowed moves. By default, those seen."""
    if allowed is None:
        seen = np.argwhere(panel.counts[: len(states), : len(states)])
        pairs = [(a, b) for a, b in seen if a != b and not final[a]]
    else:
        pairs = sorted({move_index(states, move) for move in many(allowed)})
    for a, b in pairs:
        if final[a]:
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
    if not pairs:
        changed = panel.counts.trace() < panel.n_intervals
        raise DataError("No move is allowed. Allow at least one." if changed else NO_CHANGE)
    return np.array(pairs)


def _chosen(states: list[str], moves: Array, chosen: Moves | None) -> Array:
    """The places of some moves among the allowed ones; of all for None."""
    if chosen is None:
        return np.arange(len(moves))
    places = {(a, b): j for j, (a, b) in enumerate(moves.tolist())}
    pairs = {move_index(states, move) for move in many(chosen)}
    if not pairs:
        raise ModelError("A list of moves is empty. Name at least one.")
    if forbidden := pairs - set(places):
        a, b = min(forbidden)
        raise ModelError(
            f"The move from '{states[a]}' to '{states[b]}' is not allowed, so it has no rate. "
            "Allow it, or leave it out of the constraints and effects."
        )
    return np.array(sorted(places[pair] for pair in pairs))


def _groups(states: list[str], moves: Array, equal: Iterable[Moves], group: Array) -> Array:
    """A group number for each move, after merging those of `group` that `equal` joins."""
    for members in many(equal):
        chosen = _chosen(states, moves, members)
        if len(chosen) < 2:
            raise ModelError(
                "Each set of equal rates or effects needs at least two moves, "
                "as in [[('1', '2'), ('2', '3')]]."
            )
        group = np.where(np.isin(group, group[chosen]), group[chosen[0]], group)
    return group


def _acting(panel: Panel, covariates: Any) -> dict[str, Moves | None]:
    """The moves on which each term that was named acts; None for all."""
    if not isinstance(covariates, Mapping):
        covariates = dict.fromkeys(map(str, many(covariates)))
    return {_term_name(panel, name): moves for name, moves in covariates.items()}


def _term_name(panel: Panel, name: object) -> str:
    text = str(name)
    return text if is_column(panel, text) else ":".join(part.strip() for part in text.split(":"))


def _clock_names(panel: Panel, timing: Specification) -> set[str]:
    """The names by which `covariates` can choose the moves of the seasons and the trend."""
    names = [f"season {i + 1}" if i else "season" for i in range(len(timing.cycles))]
    if timing.trend:
        names = [*names, "trend"]
    return {name for name in names if not is_column(panel, name)}


def _moves_of(name: str, design: Design, chosen: dict[str, Array], count: int) -> Array:
    """A term's moves. One that is named only within interactions takes theirs."""
    if name in chosen:
        return chosen[name]
    within = [
        chosen[term.name]
        for term in design.terms
        if term.name in chosen and any(part.name == name for part in term.parts)
    ]
    return np.unique(np.concatenate(within)) if within else np.arange(count)


def _cuts(panel: Panel, change_times: Iterable[Any]) -> Array:
    cuts = np.unique([panel.as_time(time) for time in many(change_times)])
    if len(cuts) > MAX_CHANGE_TIMES:
        raise LimitError(f"Rates may change at up to {MAX_CHANGE_TIMES} times, not {len(cuts):,}.")
    first, last = panel.time[panel.opening].min(), panel.time[panel.opening + 1].max()
    if len(outside := cuts[(cuts <= first) | (cuts >= last)]):
        cut = outside[0]
        raise ModelError(
            f"Rates cannot change at {cut:g}: the intervals run from {first:g} to {last:g}. "
            "Choose a time between these."
        )
    return cuts
