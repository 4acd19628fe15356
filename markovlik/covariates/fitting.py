"""`fit_covariates`: from the data and the names of terms to a logit for each state."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from markovlik.common import Array, Progress, silent, stages, whole
from markovlik.covariates import terms as term
from markovlik.covariates.design import Design, alike, columns_of, dependent, labels_of
from markovlik.covariates.logit import ALONE, Blocking, Logit
from markovlik.covariates.result import CovariateFit
from markovlik.covariates.steps import LeftOut, Steps
from markovlik.covariates.terms import Term
from markovlik.data import Data, counting
from markovlik.data.store import FEWEST_STRETCHES, stretch_trust
from markovlik.engine.sandwich import FEWEST_BLOCKS
from markovlik.errors import DataError, LimitError, MarkovlikError, NoEstimateError
from markovlik.io import as_data
from markovlik.limits import (
    MAX_COVARIATE_PARAMETERS,
    MAX_COVARIATE_TERMS,
    MAX_DESIGN_CELLS,
    MAX_HARMONICS,
    MAX_ORDER,
)
from markovlik.text import listed


def fit_covariates(
    data: object,
    covariates: str | Iterable[str] = (),
    *,
    season: int = 0,
    period: float | None = None,
    trend: bool = False,
    order: int = 1,
    categorical: str | Iterable[str] = (),
    progress: Progress = silent,
) -> CovariateFit:
    """Fit a chain whose transition probabilities depend on columns of the data, and on time.

    Each state has a multinomial logit over the moves seen from it. A step takes the values of its
    first observation. Steps that lack a value are left out, and the notes count them.

    Parameters
    ----------
    covariates
        Names of columns. "group" means the data's groups or files, if no column has that name.
    season, period
        The number of harmonics of a cycle, and its length in the units of the times, which are days
        for dates. The default is the year.
    trend
        Whether the log odds change steadily with time.
    order
        Above 1, each of the earlier states is a categorical term too.
    categorical
        Numeric columns whose values are codes for groups.

    Examples
    --------
    >>> import pandas as pd
    >>> import markovlik as mk
    >>> table = pd.DataFrame({"state": [*"aabbaabba", *"aaaabbbba"], "arm": [*"x" * 9, *"y" * 9]})
    >>> fit = fit_covariates(mk.read(table, state="state", group="arm"), "arm")
    >>> fit.matrix_at(arm="y").round(2).to_numpy().tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    data, codes = as_data(data), _names("categorical", categorical)
    names = list(dict.fromkeys([*_names("covariates", covariates), *codes]))
    season, order = whole("season", season, 0, MAX_HARMONICS), whole("order", order, 1, MAX_ORDER)
    if not isinstance(trend, bool | np.bool_):
        raise MarkovlikError(f"trend must be True or False, not {trend!r:.60}.")
    if period is not None and not season:
        raise MarkovlikError("A period needs a season: give its harmonics too, such as season=1.")
    if not data.n_pairs:
        raise DataError("The data hold no two symbols in a row, so there is no step to fit.")

    if data.codes is not None:
        steps = Steps.of_sequences(data)
        terms = [term.column_term(data, name, steps.at, name in codes) for name in names]
        if season or trend:
            times = term.clock(data, steps.at)
        if season:
            name = "cycle" if "season" in names else "season"
            terms.append(term.season_term(name, times, season, period))
        if trend:
            terms.append(term.trend_term("drift" if "trend" in names else "trend", times))
        terms += term.earlier_terms(data, steps.at, order)
    elif data.groups and len(names) == 1 and not (season or trend or order > 1):
        steps = Steps.of_groups(data)
        terms = [term.counted_groups(data, names[0], steps.at)]
    else:
        raise DataError(
            "A table of counts can only be compared by its groups. For other covariates, give "
            "the sequences themselves."
        )
    return _fit(data, steps, terms, progress)


def _names(what: str, given: object) -> list[str]:
    names = [] if given is None else [given] if isinstance(given, str) else given
    if not isinstance(names, Iterable):
        raise MarkovlikError(f"{what} must be names of columns, not {given!r:.60}.")
    return [str(name) for name in names]


def _fit(data: Data, steps: Steps, terms: list[Term], progress: Progress) -> CovariateFit:
    lacking = {x.name: gaps for x in terms if (gaps := ~np.isfinite(x.values)).any()}
    missing = {name: int(gaps.sum()) for name, gaps in lacking.items()}
    complete = ~np.any(list(lacking.values()), axis=0) if lacking else slice(None)
    steps = steps.take(complete)
    if not len(steps.at):
        raise DataError(f"No step has a value for each of {listed(list(lacking))}. Leave one out.")
    terms = [x.take(complete) for x in terms]
    left_out = LeftOut(missing, {x.name: [] for x in terms if not x.labels})
    terms = [x for x in terms if x.labels]
    logits = _logits(data, steps, terms)

    grams = [logit.gram for logit in logits]
    found, labels = dependent(sum(grams[1:], grams[0])), labels_of(terms)
    left_out.columns.update({labels[j]: [labels[i] for i in by] for j, by in found.items()})
    design = Design(terms, np.array([j for j in range(len(labels)) if j not in found]))
    if found:
        logits = [logit.within(design.kept) for logit in logits]
        # A term with no column left is no part of the model.
        owners = Design(terms, np.arange(len(labels))).owner
        stays = np.flatnonzero(np.isin(owners, design.owner))
        terms = [x for i, x in enumerate(terms) if i in design.owner]
        design = Design(terms, np.searchsorted(stays, design.kept))
        grams = [whole[np.ix_(stays, stays)] for whole in grams]

    free = [logit for logit in logits if len(logit.targets) > 1]
    if not free:
        raise NoEstimateError("Each state is always followed by the same one, so nothing can vary.")
    blocking = _blocking(data, steps, free)
    for logit in free:
        logit.blocking = blocking
    costs = [logit.sums.size * len(logit.counts) for logit in free]
    maxima = [logit.climb(report) for logit, report in stages(progress, free, costs=costs)]
    if stuck := [data.states[x.objective.state] for x in maxima if not x.found[0]]:
        raise NoEstimateError(
            f"The fit of the steps from {listed(stuck)} did not converge. Try fewer terms, or look "
            "for extreme values in the columns."
        )
    progress(1.0)
    return CovariateFit(data, steps, design, left_out, logits, grams, maxima)


def _logits(data: Data, steps: Steps, terms: list[Term]) -> list[Logit]:
    """One for each state that is left."""
    k, width = len(data.states), len(labels_of(terms))
    if width > MAX_COVARIATE_TERMS:
        raise LimitError(
            f"The terms make {width:,} columns, and the limit is {MAX_COVARIATE_TERMS}. Leave some "
            "out, or merge levels."
        )
    pairs = np.bincount(steps.state * np.intp(k) + steps.following, steps.weight, k * k)
    pairs = pairs.reshape(k, k)
    left = np.flatnonzero(pairs.any(axis=1))
    if (moves := np.count_nonzero(pairs) - len(left)) * width > MAX_COVARIATE_PARAMETERS:
        raise LimitError(
            f"{moves:,} moves with {width} coefficients each make {moves * width:,} parameters, "
            f"and the limit is {MAX_COVARIATE_PARAMETERS:,}. Use fewer terms, or merge rare states."
        )
    by_state = np.argsort(steps.state, kind="stable")
    members = np.split(by_state, np.cumsum(np.bincount(steps.state)[left])[:-1])
    rows = [alike([x.values[mine] for x in terms], len(mine)) for mine in members]
    if (cells := width * sum(len(first) for _, first in rows)) > MAX_DESIGN_CELLS:
        raise LimitError(
            f"The different steps times the terms' columns make {cells:,} numbers, and the limit "
            f"is {MAX_DESIGN_CELLS:,}. Use fewer terms, round the numbers, or fit part of the data."
        )
    logits = []
    for a, mine, (row, first) in zip(left.tolist(), members, rows, strict=True):
        reference, seen = a if pairs[a, a] else pairs[a].argmax(), np.flatnonzero(pairs[a])
        targets = np.append(reference, seen[seen != reference])
        place = np.zeros(k, steps.following.dtype)
        place[targets] = np.arange(len(targets))
        move, weight = place[steps.following[mine]], steps.weight[mine]
        chosen = mine[first]
        x = columns_of(terms, [x.values[chosen] for x in terms], len(first))
        moved = [x @ np.bincount(row, weight * (move == j)) for j in range(1, len(targets))]
        sums, counts = np.reshape(moved, (-1, width)), np.bincount(row, weight)
        logits.append(Logit(a, targets, x, counts, sums, steps.at[mine], row, move))
    return logits


def _blocking(data: Data, steps: Steps, logits: list[Logit]) -> Blocking | None:
    """The data's own blocks; but stretches where the terms single out every record."""
    if data.codes is None or not data.store.n_blocks:
        return None

    def between(edges: Array, trust: float, of_records: bool) -> Blocking | None:
        sizes = np.diff(np.searchsorted(steps.at, edges))
        enough = np.count_nonzero(sizes) >= (FEWEST_BLOCKS if of_records else FEWEST_STRETCHES)
        return Blocking(edges, sizes, trust, of_records) if enough else None

    found = between(data.store.edges, data.store.trust, data.clustered)
    if found and found.of_records and np.count_nonzero(found.sizes) <= len(logits[0].x):
        leverage = np.array([replace(x, blocking=found).leverage for x in logits])
        if (leverage[leverage > 0] >= ALONE).all():
            found = None
    if found is None and data.clustered:
        edges = counting.stretches(data.codes, len(data.states))
        return between(edges, stretch_trust(len(steps.at)), False)
    return found
