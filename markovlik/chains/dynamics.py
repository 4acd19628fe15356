"""What a fitted matrix implies: classes, periods, long-run laws, passage times and forecasts.

Passage and absorption come from censoring. Watching the chain only on some states B gives a chain
with the matrix P_BB + P_BA H, where H says at which state of B a path from the others, A, arrives.
Halving the states again and again gives all mean passage times in O(k³). Nothing is subtracted, so
times of 1 and of 1e40 in one chain are both accurate.

A state that was never left has an unknown row. Whatever depends on that row is NaN, unless the user
declares the state absorbing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csgraph, csr_array
from scipy.special import xlogy

from markovlik import chain
from markovlik.chains.result import Fit
from markovlik.common import Array, whole
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.io import as_data
from markovlik.io.states import as_labels
from markovlik.limits import MAX_FORECAST_STEPS
from markovlik.summary import Result, Section
from markovlik.text import listed, several

MOST_SUMMARISED = 200
"""States whose passage times a summary holds."""
_EXTRA = 3
"""After a row's probabilities come the chance of a trap, that of an unknown row, and the time."""
_CERTAIN = "They take the fitted matrix as exact: a move that was never seen may yet be possible."


def fitted_chain(fit: Fit | pd.DataFrame, *, absorbing: Iterable[object] = ()) -> "FittedChain":
    """The chain of a fit, or of a labelled transition matrix.

    Parameters
    ----------
    absorbing : labels
        States that were never left because they cannot be.

    Examples
    --------
    >>> import markovlik as mk
    >>> fitted = fitted_chain(mk.fit("AAABAAABBC"), absorbing=["C"])
    >>> fitted.absorption["mean steps"].round(2).to_dict()
    {'A': 9.0, 'B': 6.0}
    """
    matrix = fit.matrix if isinstance(fit, Fit) else pd.DataFrame(fit)
    states, P = list(map(str, matrix.index)), np.array(matrix, float)
    sums = np.nan_to_num(P.sum(axis=1), nan=1.0)
    if states != list(map(str, matrix.columns)) or (P < 0).any() or (abs(sums - 1) > 1e-8).any():
        raise DataError(
            "A transition matrix needs the same labels on its rows and columns, no negative entry, "
            "and rows that sum to 1. For counts, use mk.fit(mk.counts(...)) first."
        )
    for i in (_place(states, state) for state in as_labels(absorbing)):
        if P[i, i] < 1 - 1e-12:
            raise DataError(f"{states[i]!r} cannot be absorbing: the fitted chain leaves it.")
        P[i] = np.arange(len(P)) == i
    P[np.isnan(P).any(axis=1)] = np.nan
    return FittedChain(states, np.where(P < 1e-15, 0, P))


@dataclass(frozen=True, eq=False, repr=False)
class FittedChain(Result):
    """A chain whose matrix `P` has a row of NaN for each state that was never left."""

    states: list[str]
    P: Array

    @cached_property
    def unknown(self) -> list[str]:
        """The states whose rows could not be estimated."""
        return [self.states[i] for i in np.flatnonzero(self._blank)]

    @cached_property
    def classes(self) -> pd.DataFrame:
        """The communicating classes: their `states`, `kind` and `period`.

        A class is closed, transient, or undetermined where an unknown row could make it either.
        """
        members, _ = self._classes
        ends = self._ends
        rows = []
        for states in members:
            closed = any(states is other for other in self._closed)
            certain = closed or ends[states[0], :-_EXTRA].any()
            kind = "closed" if closed else "transient" if certain else "undetermined"
            period = _period(self._known[np.ix_(states, states)]) if certain else 0
            rows.append(([self.states[i] for i in states], kind, period or None))
        table = pd.DataFrame(rows, columns=["states", "kind", "period"])
        return table.astype({"period": "Int64"}).set_axis(
            pd.RangeIndex(1, len(rows) + 1, name="class")
        )

    @cached_property
    def stationary(self) -> pd.DataFrame:
        """The stationary law of each closed class, in a column for each."""
        laws = np.zeros((len(self.states), len(self._closed)))
        for column, states in enumerate(self._closed):
            laws[states, column] = chain.stationary(self.P[np.ix_(states, states)])
        return pd.DataFrame(laws, pd.Index(self.states, name="state"), self._closed_names)

    @property
    def has_limit(self) -> bool:
        """Whether forecasts settle to one law from every start."""
        periods = self.classes["period"][self.classes["kind"] == "closed"]
        return not self.unknown and periods.tolist() == [1]

    @cached_property
    def absorption(self) -> pd.DataFrame:
        """From each other state, the chance of ending in each closed class, and the mean steps."""
        outside = ~np.isin(np.arange(len(self.P)), np.concatenate([[], *self._closed]))
        ends = self._ends[outside]
        values = np.column_stack([ends[:, :-_EXTRA], ends[:, -1]])
        values[ends[:, -2] > 0] = np.nan
        index = pd.Index(self.states, name="from")[outside]
        return pd.DataFrame(values, index, [*self._closed_names, "mean steps"])

    @cached_property
    def passage(self) -> pd.DataFrame:
        """Mean steps from each state until each is next reached; ∞ if it may never be."""
        k, rows = len(self.P), self._rows
        with np.errstate(all="ignore"):
            totals = _passages(rows)
            totals[range(k), range(k)] = rows[:, k:] + np.einsum("ab,bae->ae", rows[:, :k], totals)
        trapped, unknown, time = np.moveaxis(totals, -1, 0)
        time = np.where(trapped > 0, np.inf, np.where(unknown > 0, np.nan, time))
        return pd.DataFrame(time, *(pd.Index(self.states, name=name) for name in ("from", "to")))

    def forecast(self, start: object, steps: int = 10) -> pd.DataFrame:
        """The law of the state at each step from 0 to `steps`; NaN once an unknown row matters.

        >>> import markovlik as mk
        >>> fitted_chain(mk.fit("AABBA")).forecast("A", 2)["A"].tolist()
        [1.0, 0.5, 0.5]
        """
        if (steps := whole("steps", steps, 1)) > MAX_FORECAST_STEPS:
            raise LimitError(
                f"A forecast can run {MAX_FORECAST_STEPS:,} steps ahead, not {steps:,}."
            )
        laws = np.full((steps + 1, len(self.P)), np.nan)
        laws[0] = np.arange(len(self.P)) == _place(self.states, as_labels([start])[0])
        for step in range(steps):
            if laws[step, self._blank].any():
                break
            laws[step + 1] = laws[step] @ self._known
        return pd.DataFrame(laws, pd.RangeIndex(steps + 1, name="step"), self.states)

    def loglik(self, data: Any) -> float:
        """The log-likelihood of new data given each run's first state.

        It is −∞ if they hold a move to which the chain gives no probability.

        >>> import markovlik as mk
        >>> round(fitted_chain(mk.fit("AABBA")).loglik("ABA"), 4)
        -1.3863
        """
        return float(xlogy(self._pairs(data), self._known).sum())

    def score(self, data: Any) -> Section:
        """`loglik` in words, with the moves that make it −∞."""
        data = as_data(data)
        pairs, value = self._pairs(data), self.loglik(data)
        text = f"Given the first state, the log-likelihood of {several(data.n_pairs, 'step')} is "
        if never := self._moves((pairs > 0) & (self._known == 0)):
            text += f"−∞: the fitted chain gives {listed(never)} no probability."
        else:
            text += f"{value:,.4f}, or {value / data.n_pairs:.4f} a step."
        return Section("A new sequence", text)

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
        blank = [f"A dash depends on the unknown row of {listed(self.unknown)}."]
        found = [Section("Classes", self.sentence, classes)]
        if self._closed:
            found.append(Section("Stationary law", table=self.stationary))
        if self._closed and len(self.absorption):
            text = "The chance of ending in each closed class, and the mean steps until then."
            notes = blank * bool(self.absorption.isna().any(axis=None))
            found.append(Section("Absorption", text, self.absorption, notes))
        if len(self.states) > MOST_SUMMARISED:
            text = f"Past {MOST_SUMMARISED} states they are left to mk.fitted_chain(fit).passage."
            return [*found, Section("Mean passage times", text)]
        text = f"Mean steps from the row's state until the column's is next reached. {_CERTAIN}"
        notes = blank * bool(self.passage.isna().any(axis=None))
        notes += ["∞: the state may never be reached."] * bool(
            np.isinf(self.passage).any(axis=None)
        )
        return [*found, Section("Mean passage times", text, self.passage, notes)]

    def __repr__(self) -> str:
        return f"<FittedChain on {listed(self.states)}>"

    @cached_property
    def _blank(self) -> Array:
        return np.isnan(self.P[:, 0])

    @cached_property
    def _known(self) -> Array:
        return np.nan_to_num(self.P)

    @cached_property
    def _rows(self) -> Array:
        k = len(self.P)
        return np.column_stack([self._known, np.zeros(k), self._blank, np.ones(k)])

    @cached_property
    def _classes(self) -> tuple[list[Array], list[bool]]:
        return chain.classes(self._known)

    @cached_property
    def _closed(self) -> list[Array]:
        pairs = zip(*self._classes, strict=True)
        return [states for states, closed in pairs if closed and not self._blank[states[0]]]

    @property
    def _closed_names(self) -> list[str]:
        if len(self._classes[0]) == 1:
            return ["π"] * len(self._closed)
        first = [states[0] for states in self._classes[0]]
        return [f"class {first.index(states[0]) + 1}" for states in self._closed]

    @cached_property
    def _ends(self) -> Array:
        """For each state outside the closed classes: where it ends, and the extra columns."""
        k, count = len(self.P), len(self._closed)
        member = np.zeros((k, count))
        for column, states in enumerate(self._closed):
            member[states, column] = 1
        ends, outside = np.zeros((k, count + _EXTRA)), np.flatnonzero(~member.any(axis=1))
        if len(outside):
            rows = self._rows[outside]
            with np.errstate(all="ignore"):
                ends[outside] = _exits(
                    np.hstack([rows[:, outside], rows[:, :k] @ member, rows[:, k:]])
                )
        return ends

    def _pairs(self, data: Any) -> Array:
        data = as_data(data).without_unseen()
        if foreign := [state for state in data.states if state not in self.states]:
            raise DataError(
                f"The new data hold {listed(foreign)}, but the chain's states are "
                f"{listed(self.states)}. Write the states as they were in the fitted data."
            )
        if not data.n_pairs:
            raise DataError("The new data hold no two symbols in a row, so there is no step.")
        pairs = data.with_states(self.states).counts(2)
        if needed := self._moves((pairs > 0) & self._blank[:, None]):
            raise NoEstimateError(
                f"The new data hold {listed(needed)}, out of a state whose row is unknown."
            )
        return pairs

    def _moves(self, cells: Array) -> list[str]:
        return [f"{self.states[a]}→{self.states[b]}" for a, b in np.argwhere(cells)]


def _place(states: Sequence[str], state: str) -> int:
    if state not in states:
        raise DataError(f"There is no state {state!r}. The states are {listed(states)}.")
    return states.index(state)


def _period(P: Array) -> int:
    """The greatest common divisor of the cycles' lengths in one class; 0 if it has none."""
    moves = csr_array(P > 0)
    depth = csgraph.shortest_path(moves, unweighted=True, indices=0).astype(int)
    source, target = moves.nonzero()
    return int(np.gcd.reduce(depth[source] + 1 - depth[target]))


def _exits(rows: Array) -> Array:
    """Where paths go on leaving n states. The first n columns of their `rows` are those states."""
    n = len(rows)
    if n == 1:
        leaving = rows[0, 1:-1].sum()
        if leaving > 0:
            return rows[:, 1:] / leaving
        trap = np.zeros_like(rows[:, 1:])
        trap[0, -_EXTRA] = 1
        return trap
    half = n // 2
    first = _exits(rows[:half])
    second = _exits(rows[half:, half:] + rows[half:, :half] @ first)
    return np.vstack([first[:, n - half :] + first[:, : n - half] @ second, second])


def _passages(rows: Array) -> Array:
    """The extra columns, summed from each state until each is first reached: (n, n, 3)."""
    n = len(rows)
    totals = np.zeros((n, n, _EXTRA))
    halves = np.array_split(np.arange(n), 2)
    for gone, kept in (halves, halves[::-1]) if n > 1 else ():
        ordered = rows[:, np.r_[gone, kept, n : n + _EXTRA]]
        exits = _exits(ordered[gone])
        within = _passages(ordered[kept, len(gone) :] + ordered[kept, : len(gone)] @ exits)
        totals[np.ix_(kept, kept)] = within
        onward = np.tensordot(exits[:, :-_EXTRA], within, axes=1)
        totals[np.ix_(gone, kept)] = exits[:, None, -_EXTRA:] + onward
    return totals
