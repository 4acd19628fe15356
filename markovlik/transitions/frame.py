"""The model frame: the steps that a fit rests on, their terms, and what was left out."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.engine.calendar import Calendar, of_time_alone
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_COVARIATE_TERMS, MAX_DESIGN_CELLS
from markovlik.prediction.steps import Steps, alike
from markovlik.text import listed, several
from markovlik.transitions import variables
from markovlik.transitions.design import Design, gram
from markovlik.transitions.seasons import Season
from markovlik.transitions.specification import Specification, interactions
from markovlik.transitions.terms import Duration, Earlier, Term, Trend


class LeftOut(NamedTuple):
    """`missing` counts the steps that lack each term. `columns` has each column that was left out,
    with those that determine it; none do if it is constant."""

    missing: dict[str, int]
    columns: dict[str, list[str]]
    steps: int = 0


class ModelFrame:
    """The fitted steps. Those with the same context and the same values share a *row*.

    Under a hidden layer, a context is the last `order` symbols. Otherwise it is the present state,
    each earlier state is a term, and the steps that come too `early` for those are set aside.

    Attributes
    ----------
    used : which of the data's `steps` are fitted. A table of counts has no `steps`.
    at, source, following, weight, row : for each fitted step, its position in the codes, the
        state that it leaves (0 at order 0), the next state, how often it counts, and its row.
    example, counts : for each row, one of its steps and their number. Rows are in order of source.
    x : the (columns, rows) of the `design`.
    grams : by source, the sums of products of all the terms' columns, kept or not.
    """

    def __init__(self, data: Data, specification: Specification, *, hidden: bool = False) -> None:
        if not data.n_pairs:
            raise DataError("The data hold no two symbols in a row, so there is no step to fit.")
        self.data, self.specification, self.k = data, specification, len(data.states)
        self.steps = Steps(data) if isinstance(data, Sequences) else None
        self.used: Array | slice = slice(None)
        self.early = np.zeros(0, np.intp)
        self.weight: Array | None = None
        if self.steps is None:
            terms, products = self._of_groups(), list[tuple[str, ...]]()
            self.history = np.zeros((0, len(self.source)), np.intp)
        else:
            terms, products = self._of_sequences(self.steps, hidden)
        self.left_out.columns.update({term.name: [] for term in terms if not term.labels})
        terms = [term for term in terms if term.labels]
        whole = Design.whole([*terms, *interactions(terms, products)])
        names = [term.name for term in whole.terms if not isinstance(term, Earlier)]
        self.shared = specification.shared_among([*names, *self.left_out.columns])
        self._make_rows(whole)

    @property
    def at(self) -> Array:
        return self._group if self.steps is None else self.steps.at[self.used]

    @property
    def n_fitted(self) -> int:
        return len(self.source) if self.weight is None else int(self.weight.sum())

    @cached_property
    def pairs(self) -> Array:
        """The (sources, k) counts of the fitted steps."""
        sources = self.k if self.specification.order else 1
        cells = self.source * np.intp(self.k) + self.following
        return np.bincount(cells, self.weight, sources * self.k).reshape(sources, self.k)

    @property
    def source_names(self) -> list[str]:
        return self.data.states if self.specification.order else ["(any)"]

    def rounded(self) -> "ModelFrame | None":
        """With each variable cut into a few classes, if that leaves far fewer rows.

        A row then has the mean columns of those that it joins. It serves a first search for peaks.
        """
        classes = [term.classes()[self.example] + 1 for term in self.design.variables.values()]
        contexts = self.source[self.example], *self.history[:, self.example]
        joined, first = alike([*contexts, *classes], len(self.example))
        if 4 * len(first) > len(self.example):
            return None
        frame, counts = copy(self), np.bincount(joined, self.counts)
        frame.row, frame.example, frame.counts = joined[self.row], self.example[first], counts
        frame.x = np.array([np.bincount(joined, x * self.counts) for x in self.x]) / counts
        return frame

    @cached_property
    def calendar(self) -> Calendar | None:
        """The times that records share, with a block for each fitted step, if a term needs them."""
        outside = [x for x in self.design.variables.values() if type(x) not in (Earlier, Duration)]
        if self.steps is None or not outside or np.count_nonzero(self.data.store.steps) < 2:
            return None
        time = variables.clock(self.data, self.at).values
        if np.isnan(time).any():
            return None
        alone = {
            term.name
            for term in outside
            if isinstance(term, Season | Trend) or of_time_alone(time, term.values[:, None])[0]
        }
        timed = [all(part.name in alone for part in term.parts) for term in self.design.terms]
        if not any(timed):
            return None
        moment, example = alike([time], len(time))
        x, marks = self.x[:, self.row[example]].T, self.design.marks(timed, intercept=True)
        found = Calendar.of(time[example], x, marks, np.bincount(moment))
        return None if found is None else replace(found, block=found.block[moment])

    @property
    def notes(self) -> list[str]:
        """What was left out, or filled in."""
        missing, columns, steps = self.left_out
        notes, where = [], ", ".join(f"'{name}' in {n:,}" for name, n in missing.items())
        if missing and self.specification.fill:
            notes.append(
                f"Where a step lacks a value, the mean or the commonest level is used ({where})."
            )
        elif missing:
            notes.append(
                f"Left out: {steps:,} of {several(self.data.n_pairs, 'step')}, for a missing "
                f"value ({where}). Compare this fit only with fits to the same steps."
            )
        if constant := [label for label, by in columns.items() if not by]:
            notes.append(f"Left out for having one value in every step: {listed(constant)}.")
        return notes + [
            f"'{label}' is left out, since it follows from {listed(by)}. Any effect that it has "
            "is counted in theirs."
            for label, by in columns.items()
            if by
        ]

    def _of_groups(self) -> list[Term]:
        """From tables of counts. The number of a step's group stands for its position."""
        data, asked = self.data, self.specification
        plain = Specification(asked.covariates, asked.categorical, shared=asked.shared)
        if not data.groups or len(asked.covariates) != 1 or asked != plain:
            raise DataError(
                "A table of counts can only be compared by its groups. For other covariates, give "
                "the sequences themselves."
            )
        pairs = np.array([x.with_states(data.states).counts(2) for x in data.groups.values()])
        self._group, self.source, self.following = np.nonzero(pairs)
        self.weight, self.left_out = pairs[pairs > 0], LeftOut({}, {})
        return [variables.counted_groups(data, asked.covariates[0], self._group).take(slice(None))]

    def _of_sequences(self, steps: Steps, hidden: bool) -> tuple[list[Term], list[tuple[str, ...]]]:
        data, asked = self.data, self.specification
        terms, products = _outside_terms(asked, data, steps.at)
        gaps = {x.name: lacks for x in terms if (lacks := ~np.isfinite(x.values)).any()}
        missing = {name: int(lacks.sum()) for name, lacks in gaps.items()}
        if asked.fill:
            terms = [_filled(x, gaps[x.name]) if x.name in gaps else x for x in terms]
            gaps = {x.name: lacks for x in terms if (lacks := ~np.isfinite(x.values)).any()}
        complete = ~np.any([np.zeros(len(steps), bool), *gaps.values()], axis=0)
        self.left_out = LeftOut(missing, {}, len(steps) - int(complete.sum()))
        if not complete.any():
            raise DataError(f"No step has a value for each of {listed(list(gaps))}. Leave one out.")

        history = steps.history(asked.order)
        if asked.duration:
            terms.append(Duration(asked.name("duration"), steps.age.astype(float)))
        if not hidden and asked.order > 1:
            terms += _earlier_terms(history, data.states)
            self.early = np.flatnonzero(complete & (history[-1] == self.k))
            complete[self.early] = False
            if not complete.any():
                raise DataError(
                    f"The data hold no {asked.order + 1} symbols in a row. Choose a lower order."
                )
        if not complete.all():
            self.used = np.flatnonzero(complete)
        self.following = steps.following[self.used]
        self.source = steps.state[self.used] if asked.order else np.zeros_like(self.following)
        self.history = history[1 : asked.order if hidden else 1, self.used]
        return [term.take(self.used) for term in terms], products

    def _make_rows(self, whole: Design) -> None:
        if (width := len(whole.kept)) > MAX_COVARIATE_TERMS:
            raise LimitError(
                f"The terms make {width:,} columns, and the limit is {MAX_COVARIATE_TERMS}. Leave "
                "some out, or merge levels."
            )
        values = {name: term.values for name, term in whole.variables.items()}
        places = (term.place(term.values) for term in whole.variables.values())
        row, example = alike([self.source, *self.history, *places], len(self.source))
        if (cells := width * len(example)) > MAX_DESIGN_CELLS:
            raise LimitError(
                f"The distinct steps times the columns of the design matrix make {cells:,} "
                f"numbers, and the limit is {MAX_DESIGN_CELLS:,}. Use fewer terms, round the "
                "numbers, or fit part of the data."
            )
        order = np.argsort(self.source[example], kind="stable")
        place = np.empty(len(order), np.min_scalar_type(len(order)))
        place[order] = np.arange(len(order))
        self.row, self.example = place[row], example[order]
        self.counts = np.bincount(self.row, self.weight).astype(float)
        x = whole.all_columns({name: v[self.example] for name, v in values.items()}, len(order))

        edges = np.searchsorted(self.source[self.example], np.arange(self.k + 1)).tolist()
        self.rows_of = {a: slice(i, j) for a, (i, j) in enumerate(pairwise(edges)) if i < j}
        grams = {a: gram(x[:, rows], self.counts[rows]) for a, rows in self.rows_of.items()}
        self.design, stay, dependent = whole.reduced(np.sum(list(grams.values()), axis=0))
        self.left_out.columns.update(dependent)
        self.x = x[stay[self.design.kept]] if dependent else x
        self.grams = {a: each[np.ix_(stay, stay)] for a, each in grams.items()}


def _outside_terms(
    asked: Specification, data: Data, at: Array
) -> tuple[list[Term], list[tuple[str, ...]]]:
    return asked.outside_terms(
        partial(variables.has_column, data),
        lambda name, codes: variables.column_term(data, name, at, codes),
        partial(variables.clock, data, at),
    )


def _filled(term: Term, lacking: Array) -> Term:
    if lacking.all():
        return term
    usual = replace(term, values=term.values[~lacking]).usual
    return replace(term, values=np.where(lacking, usual, term.values))


def _earlier_terms(history: Array, states: list[str]) -> list[Term]:
    names = ["state before", *(f"state {lag} before" for lag in range(2, len(history)))]
    return [
        Earlier(name, history[lag].astype(float), levels=states, lag=lag)
        for lag, name in enumerate(names, 1)
    ]
