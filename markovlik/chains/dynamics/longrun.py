"""What a transition matrix implies: classes, periods, long-run laws, passage times and forecasts.

Passage and absorption come from censoring. Watching the chain only on some states B gives a chain
with the matrix P_BB + P_BA H, where H says at which state of B a path from the others, A, arrives.
Halving the states again and again gives all mean passage times in O(k³). Nothing is subtracted, so
times of 1 and of 1e40 in one chain are both accurate.

A state that was never left has an unknown row. Whatever depends on that row is NaN.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csgraph, csr_array

from markovlik.common import Array, Seed, whole
from markovlik.errors import DataError, LimitError, ModelError, NoEstimateError
from markovlik.io.states import as_labels
from markovlik.limits import MAX_FORECAST_STEPS
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, spread_nan
from markovlik.numerics.paths import Paths
from markovlik.summary import labelled
from markovlik.text import listed

_EXTRA = 3
"""After a row's probabilities come the chance of a trap, that of an unknown row, and the time."""


@dataclass(frozen=True, eq=False, repr=False)
class LongRun:
    """A chain whose matrix `P` has a row of NaN for each state that was never left."""

    states: list[str]
    P: Array

    @cached_property
    def unknown(self) -> list[str]:
        """The states whose rows could not be estimated."""
        return [self.states[i] for i in np.flatnonzero(self.blank)]

    @cached_property
    def classes(self) -> pd.DataFrame:
        """The communicating classes: their `states`, `kind` and `period`.

        A class is closed, transient, or undetermined where an unknown row could make it either.
        """
        members, _ = self._classes
        ends = self._ends
        rows = []
        for states in members:
            closed = any(states is other for other in self.closed)
            certain = closed or ends[states[0], :-_EXTRA].any()
            if closed:
                kind = "closed"
            elif certain:
                kind = "transient"
            else:
                kind = "undetermined"
            period = _period(self.known[np.ix_(states, states)]) if certain else 0
            rows.append(([self.states[i] for i in states], kind, period or None))
        table = pd.DataFrame(rows, columns=["states", "kind", "period"])
        return table.astype({"period": "Int64"}).set_axis(
            pd.RangeIndex(1, len(rows) + 1, name="class")
        )

    @cached_property
    def staying(self) -> pd.DataFrame:
        """For each state, the chance of staying and the mean number of steps in a spell."""
        return self.spells(np.diag(self.P))

    def spells(self, stay: Array) -> pd.DataFrame:
        mean = spread_nan(np.where(stay == 1, np.inf, divide(1, 1 - stay)), stay)
        index = pd.Index(self.states, name="state")
        return pd.DataFrame({"chance of staying": stay, "mean spell": mean}, index)

    @cached_property
    def stationary(self) -> pd.DataFrame:
        """The stationary law of each closed class, in a column for each."""
        laws = np.zeros((len(self.states), len(self.closed)))
        for column, states in enumerate(self.closed):
            laws[states, column] = _stationary(self.P[np.ix_(states, states)])
        number = {states[0]: i for i, states in enumerate(self._classes[0], 1)}
        names = [f"class {number[x[0]]}" if len(number) > 1 else "π" for x in self.closed]
        return pd.DataFrame(laws, pd.Index(self.states, name="state"), names)

    @cached_property
    def absorption(self) -> pd.DataFrame:
        """From each other state, the chance of ending in each closed class, and the mean steps."""
        outside = ~self.membership.any(axis=1)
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
        return labelled(time, self.states)

    def forecast(self, start: object, steps: int = 10) -> pd.DataFrame:
        """The law of the state at each step from 0 to `steps`; NaN once an unknown row matters.

        >>> import markovlik as mk
        >>> mk.fitted_chain(mk.fit("AABBA")).forecast("A", 2)["A"].tolist()
        [1.0, 0.5, 0.5]
        """
        if (steps := whole("steps", steps, 1)) > MAX_FORECAST_STEPS:
            raise LimitError(
                f"A forecast can run {MAX_FORECAST_STEPS:,} steps ahead, not {steps:,}."
            )
        laws = np.full((steps + 1, len(self.P)), np.nan)
        laws[0] = np.arange(len(self.P)) == self.place(start)
        for step in range(steps):
            if laws[step, self.blank].any():
                break
            laws[step + 1] = laws[step] @ self.known
        return pd.DataFrame(laws, pd.RangeIndex(steps + 1, name="step"), self.states)

    def paths(self, rng: Seed, start: object = None) -> Paths:
        """Paths from the state `start`, or in equilibrium."""
        k = len(self.P)
        if start is None:
            if len(self._classes[0]) > 1:
                raise ModelError(
                    "The chain is reducible, so it has no equilibrium on all its states to begin "
                    f"in. Give its first state, such as start={self.states[0]!r}."
                )
            return Paths(self.P, _stationary(self.P), np.arange(k), rng)
        first = self.place(start)
        reached = csgraph.breadth_first_order(csr_array(self.known > 0), first)[0]
        if unknown := [self.states[i] for i in reached if self.blank[i]]:
            raise NoEstimateError(
                f"A path can reach {listed(unknown)}, which was never left, so its next step is "
                "unknown. If it cannot be left, declare it absorbing in mk.fitted_chain."
            )
        P = np.where(self.blank[:, None], np.eye(k), self.P)
        return Paths(P, (np.arange(k) == first).astype(float), np.arange(k), rng)

    def place(self, state: object) -> int:
        [label] = as_labels([state])
        if label not in self.states:
            raise DataError(f"There is no state {label!r}. The states are {listed(self.states)}.")
        return self.states.index(label)

    @cached_property
    def blank(self) -> Array:
        return np.isnan(self.P[:, 0])

    @cached_property
    def known(self) -> Array:
        return np.nan_to_num(self.P)

    @cached_property
    def _rows(self) -> Array:
        k = len(self.P)
        return np.column_stack([self.known, np.zeros(k), self.blank, np.ones(k)])

    @cached_property
    def _classes(self) -> tuple[list[Array], list[bool]]:
        return chain.classes(self.known)

    @cached_property
    def closed(self) -> list[Array]:
        pairs = zip(*self._classes, strict=True)
        return [states for states, closed in pairs if closed and not self.blank[states[0]]]

    @cached_property
    def membership(self) -> Array:
        """Of each state in each closed class, as 0 or 1."""
        member = np.zeros((len(self.P), len(self.closed)))
        for column, states in enumerate(self.closed):
            member[states, column] = 1
        return member

    @property
    def _closed_names(self) -> list[str]:
        """Each closed class by its first states."""
        return [
            ", ".join(self.states[i] for i in states[:3]) + (", …" if len(states) > 3 else "")
            for states in self.closed
        ]

    @cached_property
    def _ends(self) -> Array:
        """For each state outside the closed classes: where it ends, and the extra columns."""
        member = self.membership
        k, count = member.shape
        ends, outside = np.zeros((k, count + _EXTRA)), np.flatnonzero(~member.any(axis=1))
        if len(outside):
            rows = self._rows[outside]
            with np.errstate(all="ignore"):
                ends[outside] = _exits(
                    np.hstack([rows[:, outside], rows[:, :k] @ member, rows[:, k:]])
                )
        return ends


def _period(P: Array) -> int:
    """The greatest common divisor of the cycles' lengths in one class; 0 if it has none."""
    moves = csr_array(P > 0)
    depth = csgraph.shortest_path(moves, unweighted=True, indices=0).astype(int)
    source, target = moves.nonzero()
    return int(np.gcd.reduce(depth[source] + 1 - depth[target]))


def _stationary(P: Array) -> Array:
    """Of an irreducible chain: the law within each half, weighted so that the flows balance."""
    if len(P) <= 200:
        return chain.stationary(P)
    laws, flows, halves = [], [], np.array_split(np.arange(len(P)), 2)
    for kept, gone in (halves, halves[::-1]):
        rows = np.pad(P[np.ix_(gone, np.r_[gone, kept])], [(0, 0), (0, _EXTRA)])
        out = P[np.ix_(kept, gone)]
        laws.append(_stationary(P[np.ix_(kept, kept)] + out @ _exits(rows)[:, :-_EXTRA]))
        flows.append(laws[-1] @ out.sum(axis=1) + 1e-300)
    return np.concatenate([laws[0] * flows[1], laws[1] * flows[0]]) / sum(flows)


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
    if n <= 1:
        return totals
    halves = np.array_split(np.arange(n), 2)
    for gone, kept in (halves, halves[::-1]):
        ordered = rows[:, np.r_[gone, kept, n : n + _EXTRA]]
        exits = _exits(ordered[gone])
        within = _passages(ordered[kept, len(gone) :] + ordered[kept, : len(gone)] @ exits)
        totals[np.ix_(kept, kept)] = within
        onward = np.tensordot(exits[:, :-_EXTRA], within, axes=1)
        totals[np.ix_(gone, kept)] = exits[:, None, -_EXTRA:] + onward
    return totals
