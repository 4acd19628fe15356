"""The steps of a fit beside its chances for them. They are all that a check needs of any model.

If the model holds, each step's outcome has its chances whatever else is known before it. So no way
of dividing the steps by their past, time, record or columns should gain by chances of its own.
"""

from collections.abc import Iterable
from functools import cached_property
from math import expm1, log1p, nan
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.analysis import divisions
from markovlik.analysis.gains import Cells, gain, gain_pvalue, running_gain
from markovlik.common import Array
from markovlik.data import Data, in_time_order
from markovlik.data.counting import rank
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.prediction.filtering import Filter
from markovlik.prediction.process import Process
from markovlik.prediction.verbs import SequenceFit
from markovlik.transitions.terms import Term

MOST_CHECKED = 1_000_000
"""Symbols. Of longer data the first are checked."""
_MOST_CELLS, _MOST_RUNNING = 20_000_000, 2_000_000
"""Steps times states that are checked; and those where the chances follow the past."""


class Finding(NamedTuple):
    """One check: its own p-value, where the misfit is plainest, and the share of the log loss that
    mending it would remove. Its `scope` is a sentence on any limit to what it speaks for."""

    pvalue: float = nan
    detail: str = ""
    share: float = nan
    scope: str = ""


class Residuals:
    """The `steps` of some data with their (steps, k) `chances`, which are 0 where not `known`.

    `pooled` says that they are just each state's shares, whose fitting can be allowed for.
    """

    def __init__(self, process: Process, data: Data, *, pooled: bool = False) -> None:
        if not in_time_order(data):
            raise NoEstimateError("This check needs sequences, and not counts or aligned sites.")
        self._pooled = pooled
        self._follows_past = process.follows_past
        cells = _MOST_RUNNING if self._follows_past else _MOST_CELLS
        most = min(MOST_CHECKED, cells // len(data.states))
        # A prefix has no groups, on which a term may rest, so a model with terms runs over all.
        part = data.prefix(most) if data.n_symbols > most and not process.has_setting else data
        run = Filter(process, part)
        self.order, self.steps, self.chances = process.order, run.steps, run.predicted(most)
        if len(run.steps) > most:
            self.steps = run.steps.first(most)
        self.known: Array = ~np.asarray(np.isnan(self.chances).any(axis=1))
        if not self.known.any():
            raise NoEstimateError(
                "The fit gives no step its chances, so there is nothing to check."
            )
        self.chances[~self.known], self.k = 0, len(data.states)
        self.state, self.following = self.steps.state.astype(np.intp), self.steps.following
        self.notes = []
        if (used := int(self.known.sum())) < data.n_pairs:
            self.notes.append(f"The check rests on {used:,} of the {data.n_pairs:,} steps.")

    @classmethod
    def of(cls, given: object) -> "Residuals":
        """Of a fit, or of the ML fit of what `mk.analyse` gives."""
        if not isinstance(fit := getattr(given, "ml", given), SequenceFit):
            raise MarkovlikError(f"Give a fit of sequences, as from mk.fit, not {given!r:.60}.")
        return cls(fit.process, fit.data)

    @cached_property
    def log_loss(self) -> float:
        """Minus the log-likelihood of the steps that are checked."""
        own = self.chances[np.arange(len(self.state)), self.following][self.known]
        return float(-np.log(np.maximum(own, 1e-300)).sum())

    def expected(self, row: Array, rows: int) -> Array:
        """The (rows, k) expected counts of the next state, where each step has a `row`."""
        return _sums(self.chances, row, rows)

    def memory(self) -> Finding:
        found = divisions.histories(self.steps)
        parts = [(f"the state {lag} steps back", part) for lag, part in found]
        if not self.order:
            parts.insert(0, ("the present state", np.zeros(len(self.state), np.intp)))
        return self._best((detail, self._gain(part)) for detail, part in parts)

    def cycles(self) -> Finding:
        steps = self.steps
        parts = ((x.name, divisions.phases(steps, x)) for x in divisions.cycles_of(steps))
        return self._best((f"a {name}", self._gain(part)) for name, part in parts)

    def trend(self) -> Finding:
        time = divisions.times_of(self.steps)
        if not np.ptp(time):
            return Finding()
        parts = [divisions.quantiles(time, count) for count in (3, 12)]
        return self._best(("", self._gain(x)) for x in [*parts, *divisions.stretches(self.steps)])

    def columns(self, *, only: str | None = None, without: str | None = None) -> Finding:
        terms = self._columns
        names = [name for name in terms if name != without and only in (None, name)]
        return self._best((repr(x), self._gain(divisions.ranges(terms[x]))) for x in names)

    def records(self) -> Finding:
        record = self.steps.record
        if np.count_nonzero(np.bincount(record) > 1) < 2:
            return Finding()
        return self._best([("", self._gain(record))])

    def spells(self) -> Finding:
        """Whether a step stays or leaves, by the age of its spell."""
        ages, stays = divisions.ages(self.steps), self.state == self.following
        if len(np.unique(ages[ages > 0])) < 2:
            return Finding()
        staying = self.chances[np.arange(len(stays)), self.state]
        chances = np.column_stack([self.known - staying, staying]).clip(0, 1)
        return self._best([("", self._gain_over(ages, 1 * stays, chances))])

    @cached_property
    def _columns(self) -> dict[str, Term]:
        return divisions.columns_of(self.steps).terms

    def _gain(self, part: Array) -> float:
        """What the parts gain by rows of their own, over the fit's."""
        return self._gain_over(part, self.following, self.chances)

    def _gain_over(self, part: Array, outcome: Array, chances: Array) -> float:
        known = slice(None) if self.known.all() else self.known
        state, part, outcome, chances = (x[known] for x in (self.state, part, outcome, chances))
        lines, line = rank(part.astype(np.int64) * self.k + state)
        if self._pooled:
            return gain(Cells.of_steps(state, part, outcome, self.k), self.k)
        if self._follows_past:
            return running_gain(line, outcome, chances)
        cells = Cells.of_steps(state, part, outcome, self.k)
        expected = _sums(chances, line, len(lines))
        own = lines.searchsorted(cells.part * self.k + cells.state)
        shares = expected[own, cells.following] / expected.sum(axis=1)[own]
        return gain(cells, self.k, np.clip(shares, 1e-12, 1))

    def _best(self, gains: Iterable[tuple[str, float]]) -> Finding:
        if not (found := list(gains)):
            return Finding()
        detail, gained = max(found, key=lambda each: each[1])
        share = min(gained / max(self.log_loss, 1e-300), 1)
        return Finding(among(gain_pvalue(gained), len(found)), detail, share)


def _sums(chances: Array, row: Array, rows: int) -> Array:
    entries = np.ones(len(row)), row, np.arange(len(row) + 1)
    return sparse.csc_array(entries, shape=(rows, len(row))) @ chances


def among(pvalue: float, tests: int) -> float:
    """The chance that the least of so many independent p-values is this small (Šidák)."""
    return -expm1(tests * log1p(-pvalue)) if pvalue < 1 else 1.0
