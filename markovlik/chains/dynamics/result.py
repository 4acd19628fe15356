"""`FittedChain`: all that a fitted matrix implies, with intervals, and the score of new data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.chains.dynamics import derived
from markovlik.chains.dynamics.given import from_matrix
from markovlik.chains.dynamics.longrun import LongRun
from markovlik.chains.result import Fit, as_fit
from markovlik.common import Seed, tail
from markovlik.data import Data
from markovlik.errors import DataError, LimitError, MarkovlikError, ModelError, NoEstimateError
from markovlik.io import as_data
from markovlik.io.states import as_labels
from markovlik.limits import MAX_DERIVED_WORK
from markovlik.prediction.forecasting import Forecast, last_record
from markovlik.prediction.process import FirstOrder
from markovlik.prediction.scoring import Score, over_states, score
from markovlik.prediction.verbs import History, Values, codes_of
from markovlik.summary import Result, Section
from markovlik.text import listed

MOST_SUMMARISED, MOST_PASSAGE_INTERVALS = 200, 20
"""States whose passage times a summary holds, and those for which it has their intervals too."""
MOST_FORECAST_INTERVALS = 12
"""States whose chances have intervals in `forecast_table`."""
SUMMARY_WORK = 1.5e8
"""Quantities times states squared in one table of a summary: about a second."""
MANY_UNABSORBED = 0.1
"""The share of records past which their ending early is pointed out."""

LimitTables = tuple[pd.DataFrame, pd.DataFrame]


def fitted_chain(
    fit: Any,
    *,
    absorbing: Iterable[object] = (),
    confidence_level: float | None = None,
    **reading: Any,
) -> "FittedChain":
    """The chain of a fit, of an analysis, or of a transition matrix.

    A matrix may be a table, an array or a file, of probabilities or percentages rounded as printed.

    Parameters
    ----------
    absorbing : labels
        States that were never left because they cannot be.
    confidence_level : float
        That of the intervals in its tables. By default an analysis's own, or else 0.95.
    reading
        For a matrix, the options of `mk.read`, such as `sheet`, `states` and `merge`.

    Examples
    --------
    >>> import markovlik as mk
    >>> fitted = fitted_chain(mk.fit("AAABAAABBC"), absorbing=["C"])
    >>> fitted.absorption["mean steps"].round(2).to_dict()
    {'A': 9.0, 'B': 6.0}
    """
    given: LongRun
    notes: list[str] = []
    if reading and isinstance(fit, Result):
        raise MarkovlikError(f"{listed(list(reading))} applies to a matrix, and this is a fit.")
    if isinstance(fit, FittedChain):
        given, source, notes = fit, fit.fit, list(fit.notes)
    elif isinstance(getattr(fit, "chain", None), FittedChain):
        given, source = fit.chain, fit.chain.fit
    elif isinstance(fit, Result):
        source = as_fit(fit)
        given = LongRun(source.data.states, source.solution.P)
    else:
        (given, notes), source = from_matrix(fit, reading), None
    ends = [x for x in source.data.absorbing if x in given.states] if source else []
    absorbing = [*as_labels(absorbing), *ends]
    P = given.P.copy()
    for i in map(given.place, as_labels(absorbing)):
        if P[i, i] < 1 - 1e-12:
            raise DataError(f"{given.states[i]!r} cannot be absorbing: the fitted chain leaves it.")
        P[i] = np.arange(len(P)) == i
    P[np.isnan(P).any(axis=1)] = np.nan
    declared = {*getattr(given, "absorbing", ()), *as_labels(absorbing)}
    if confidence_level is None:
        confidence_level = given.confidence_level if isinstance(given, FittedChain) else 0.95
    tail(confidence_level)
    P[P < 1e-15] = 0
    return FittedChain(given.states, P, source, frozenset(declared), notes, confidence_level)


@dataclass(frozen=True, eq=False, repr=False)
class FittedChain(LongRun, Result):
    """The result of `mk.fitted_chain`. Only one that comes from a `fit` has intervals."""

    public = (
        "classes staying stationary passage absorption interval forecast forecast_interval "
        "simulate forecast_table score"
    )

    fit: Fit | None = None
    absorbing: frozenset[str] = frozenset()
    notes: Sequence[str] = ()
    confidence_level: float = 0.95

    @cached_property
    def unabsorbed(self) -> tuple[int, int]:
        """How many of the fit's records end in a state that can be left, and of how many."""
        if self.fit is None:
            return 0, 0
        last = self.fit.data.last_states()
        return int(last[~np.isin(self.fit.data.states, self._final)].sum()), int(last.sum())

    @property
    def ending(self) -> dict[str, Any]:
        """Where many records end unabsorbed, the keywords of `mk.read` that count it as leaving."""
        if self.fit is None or not 0 < len(self._final) < len(self.states):
            return {}
        count, records = self.unabsorbed
        if count < max(2, MANY_UNABSORBED * records):
            return {}
        end = next(x for x in ("left", "ended", "(end)") if x not in self.states)
        return {"until": self._final, "end": end}

    @property
    def censoring(self) -> str:
        """What absorption assumes of the records that end unabsorbed; "" if few do."""
        if not (ending := self.ending):
            return ""
        count, records = self.unabsorbed
        return (
            f"{count:,} of {records:,} records end before reaching {listed(ending['until'])}. The "
            "chances of absorption treat them as censored: they are assumed to carry on unseen. "
            "If they stopped for good, as visitors who leave do, read the data with until set to "
            f"{listed(ending['until'])} and end to '{ending['end']}'."
        )

    @property
    def _final(self) -> list[str]:
        return [x for x, stay in zip(self.states, np.diag(self.P), strict=True) if not stay < 1]

    def interval(self, table: str, *, confidence_level: float = 0.95) -> LimitTables:
        """The lower and upper limits of "staying", "stationary", "absorption" or "passage".

        All but the first take the fitted chain's closed classes to be closed.

        >>> import markovlik as mk
        >>> low, high = fitted_chain(mk.fit("AABABBBAABAA")).interval("stationary")
        >>> round(float(low.loc["A", "π"]), 2), round(float(high.loc["A", "π"]), 2)
        (0.25, 0.81)
        """
        if table == "staying":
            free = ~np.isin(self.states, list(self.absorbing))
            each = np.arange(len(self.P))
            ends = self._source.entry_limits(each, each, confidence_level)
            low, high = (self.spells(np.where(free, end, 1.0)) for end in ends.T)
            return low, high
        if table not in derived.TABLES:
            raise MarkovlikError(f"Name one of {listed(['staying', *derived.TABLES])}.")
        found = derived.TABLES[table](self)
        return self._limits(getattr(self, table), found, confidence_level)

    def forecast_interval(
        self,
        start: object,
        steps: int = 10,
        *,
        to: Iterable[object] | None = None,
        confidence_level: float = 0.95,
    ) -> LimitTables:
        """The lower and upper limits of `forecast`, for all states or those in `to`."""
        laws = self.forecast(start, steps)
        wanted = self.states if to is None else [self.states[self.place(x)] for x in as_labels(to)]
        found = derived.forecast(self, laws.to_numpy(), laws.columns.isin(wanted))
        low, high = self._limits(laws, found, confidence_level)
        return low[wanted], high[wanted]

    def forecast_table(
        self, history: History = None, steps: int = 10, values: Values = None
    ) -> Forecast:
        """`forecast` after a history's last state, as on any fit, with intervals if there is one.

        >>> fitted_chain([[0, 1], [1, 0]]).forecast_table("0, 1", 2).chances["0"].tolist()
        [1.0, 0.0]
        """
        if values:
            raise ModelError(f"The model has no column {listed(list(values))}.")
        start = self._last_state(history)
        laws, level = self.forecast(start, steps).iloc[1:], self.confidence_level
        notes = [self.sentence] if laws.isna().any(axis=None) else []
        if self.fit is None:
            return Forecast(self.states, [start], laws.to_numpy(), notes)
        likeliest, limits = laws.sum().nlargest(MOST_FORECAST_INTERVALS).index, None
        try:
            ends = self.forecast_interval(start, steps, to=likeliest, confidence_level=level)
        except LimitError:
            notes.append("Intervals so far ahead would take too long to compute. Take fewer steps.")
        else:
            limits = np.stack([end.reindex_like(laws) for end in ends], axis=-1)
            if len(likeliest) < len(self.states):
                notes.append(f"Only the {len(likeliest)} likeliest states have intervals.")
        return Forecast(self.states, [start], laws.to_numpy(), notes, limits, level)

    def simulate(
        self, n: int | None = None, replicates: int = 1, *, start: object = None, rng: Seed = None
    ) -> Data:
        """Simulated records of n symbols, from the state `start` or else in equilibrium.

        Without n, they are those of the fit's own `simulate`.

        >>> fitted_chain([[0, 1], [1, 0]]).simulate(4, start=1).pairs.to_numpy().tolist()
        [[0, 1], [2, 0]]
        """
        if n is None:
            if self.fit is None or replicates != 1:
                raise MarkovlikError("Say how many symbols to simulate.")
            return self.fit.simulate(rng=rng, start=start)
        labels = self.paths(rng, start).labelled(self.states, n, replicates)
        return as_data(labels).with_states(self.states)

    def score(self, new: object) -> Score:
        """As on any fit. A step out of a state whose row is unknown cannot be scored.

        >>> import markovlik as mk
        >>> round(fitted_chain(mk.fit("AABBA")).score("ABA").loglik, 4)
        -1.3863
        """
        data = over_states(new, self.states)
        needed = np.argwhere((data.counts(2) > 0) & self.blank[:, None])
        if moves := [f"{self.states[a]}→{self.states[b]}" for a, b in needed]:
            raise NoEstimateError(
                f"The new data hold {listed(moves)}, out of a state whose row is unknown."
            )
        pairs = None if self.fit is None else self.fit.data.counts(2)
        return score(FirstOrder(self.states, self.P), pairs, data)

    def loglik(self, data: object) -> float:
        """That of `score`."""
        return self.score(data).loglik

    @property
    def sentence(self) -> str:
        """The chain's structure in plain words."""
        if self.unknown:
            return (
                f"No row could be estimated for {listed(self.unknown)}, so whatever depends on "
                "what follows there is unknown. If such a state cannot be left, declare it "
                "absorbing."
            )
        closed = self.classes[self.classes["kind"] == "closed"]
        if len(closed) > 1:
            return (
                f"There are {len(closed):,} closed classes, each with a stationary law of its own, "
                "so the long run depends on the start."
            )
        period, states = closed["period"].iloc[0], closed["states"].iloc[0]
        text = "Every state leads to every other"
        if len(states) < len(self.states):
            text = f"The chain ends up in {listed(states)} for good"
        if period > 1:
            return f"{text}. The period is {period}, so forecasts cycle and never settle."
        return f"{text}, and forecasts settle to the stationary law."

    def sections(self) -> list[Section]:
        classes = self.classes.assign(states=[listed(x, 12) for x in self.classes["states"]])
        found = [Section("Classes", self.sentence, classes), self._section("Staying", "staying")]
        if self.fit is None:
            matrix = pd.DataFrame(self.P, pd.Index(self.states, name="from"), self.states)
            found.insert(0, Section("Transition matrix", "", matrix, self.notes))
        if self.closed:
            found.append(self._section("Stationary law", "stationary"))
        if self.closed and len(self.absorption):
            text = "The chance of ending in each closed class, and the mean steps until then."
            text = f"{text} {self.censoring}".strip()
            found.append(self._section("Absorption", "absorption", text))
        if len(self.states) > MOST_SUMMARISED:
            text = (
                f"With over {MOST_SUMMARISED} states, passage times are not shown here. "
                "mk.fitted_chain(fit).passage has them."
            )
            return [*found, Section("Mean passage times", text)]
        text = "Mean steps from the row's state until the column's is next reached."
        notes = self._notes(self.passage)
        if self.fit and len(self.states) > MOST_PASSAGE_INTERVALS:
            notes.append("For their intervals, use mk.fitted_chain(fit).interval('passage').")
        found.append(Section("Mean passage times", text, self.passage, notes))
        if self.fit and len(self.states) <= MOST_PASSAGE_INTERVALS:
            low, high = self.interval("passage", confidence_level=self.confidence_level)
            parts = {"mean steps": self.passage, "low": low, "high": high}
            table = pd.DataFrame({name: x.T.unstack() for name, x in parts.items()})
            if len(table := table[table["low"] < table["high"]]):
                found.append(Section("Intervals of the passage times", self._about_limits, table))
        return found

    def gist(self) -> str:
        return f"states {listed(self.states)}. {self.sentence}"

    @property
    def _source(self) -> Fit:
        if self.fit is None:
            raise NoEstimateError("A matrix with no counts behind it has no intervals.")
        return self.fit

    def _limits(self, table: pd.DataFrame, found: derived.Quantities, level: float) -> LimitTables:
        if found.work > MAX_DERIVED_WORK:
            raise LimitError(
                f"Intervals for {len(found.values):,} quantities of {len(self.P):,} states are "
                "too much work. Ask for one at a time, as in fit.interval('pi(a)')."
            )
        ends = np.full((2, *table.shape), np.nan)
        ends[:, found.rows, found.columns] = self._source.derived_limits(found, level).T
        ends = np.where(np.isnan(ends) & np.isin(table, (0, 1)), table, ends)
        low, high = (pd.DataFrame(x, table.index, table.columns) for x in ends)
        return low, high

    def _section(self, title: str, name: str, text: str = "") -> Section:
        """A table, and then its columns' limits."""
        table = getattr(self, name)
        notes = self._notes(table)
        if not self.fit:
            return Section(title, text, table, notes)
        if name in derived.TABLES and derived.TABLES[name](self).work > SUMMARY_WORK:
            notes.append(f"For intervals, use mk.fitted_chain(fit).interval({name!r}).")
            return Section(title, text, table, notes)
        low, high = self.interval(name, confidence_level=self.confidence_level)
        if low.equals(high):
            return Section(title, text, table, notes)
        limits = pd.concat([low.add_suffix(", low"), high.add_suffix(", high")], axis=1)
        paired = limits.iloc[:, np.arange(limits.shape[1]).reshape(2, -1).T.ravel()]
        text = f"{text} {self._about_limits}".strip()
        return Section(title, text, pd.concat([table, paired], axis=1), notes)

    @property
    def _about_limits(self) -> str:
        return f"Low and high are the limits of {100 * self.confidence_level:g}% intervals."

    def _notes(self, table: pd.DataFrame) -> list[str]:
        notes = []
        if table.isna().any(axis=None):
            notes.append(
                "A dash stands for a value that depends on the unknown row of "
                f"{listed(self.unknown)}."
            )
        if np.isinf(table).any(axis=None):
            notes.append("∞: in the fitted chain it may never happen.")
        return notes

    def _last_state(self, history: History) -> str:
        if history is None and self.fit is None:
            raise DataError("A matrix has no last state. Say where to start.")
        if history is not None and not isinstance(history, Data):
            return self.states[codes_of(history, self.states)[-1]]
        record = last_record(self._source.data if history is None else history, 1)
        return record.states[record.codes[-2]]
