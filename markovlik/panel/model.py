"""A continuous-time model: which moves are allowed, and what their rates depend on.

The rate of move j is log-linear in a row z of columns: 1, those of the design, and an
indicator for each period after the first cut,

    log qⱼ = Σ z[c] θ[p] over the terms (c, j, p).

Terms that share a parameter p are constrained equal. Covariates are measured from a reference
value in units of their spread, and time in mean gaps, so θ does not depend on the data's units.

Where true state s may be recorded as r, θ goes on with the log odds of that against a true record.
A first visit may then be wrong too, and θ ends with the log odds of each first true state against
the commonest. Subjects are often enrolled by what was recorded, so a first record is taken given
that it is one of those that the cohort shows.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import label
from markovlik.errors import ModelError
from markovlik.numerics.chain import reachable
from markovlik.panel.periods import Periods
from markovlik.panel.recording import Choices
from markovlik.panel.terms import CLOCKS, names, titles, typical_size
from markovlik.panel.transition import basis
from markovlik.text import listed
from markovlik.transitions.design import Design
from markovlik.transitions.seasons import Season
from markovlik.transitions.terms import Category, Term, Trend

INSTANT = 23.0
"""The log of 10¹⁰ moves per mean gap. A faster rate is held at this, which visits cannot tell."""
RUNAWAY = 8.0
"""A log hazard ratio, per typical spread of a covariate, taken to be growing without end."""
WAVE_CELLS, TREND_CELLS = 12, 24
"""The steps in which rates follow a season's shortest wave, and a trend over the whole span."""


@dataclass(frozen=True, eq=False)
class RateModel:
    """The structure of a model, without values for θ.

    Attributes
    ----------
    moves : (m, 2) int array
    exact : (k,) bool array
        States whose time of entry is recorded exactly.
    cuts : array
        The times at which rates change.
    terms : (terms, 3) int array
        Column of z, move and parameter.
    unit : float
        The length of time that exp(z·θ) is a rate per.
    codes : (labels, k) bool array
        The states that each label of the panel stands for: the k states, then censoring codes.
    errors : (e, 2) int array
        A true state, and another as which it may be recorded.
    entries : int array
        The labels of first visits that may be wrong, the commonest first; none if all are true.
    epoch : float
        What is added to a time for a season or a trend.
    dropped : (n, 2) int array
        Column and move of effects that were asked for but have no finite estimate.
    """

    states: list[str]
    moves: Array
    exact: Array
    design: Design
    cuts: Array
    terms: Array
    unit: float
    codes: Array
    errors: Array
    entries: Array
    epoch: float
    dropped: Array = field(default_factory=lambda: np.zeros((0, 2), int))

    @cached_property
    def E(self) -> Array:
        return basis(self.moves, len(self.states))

    @cached_property
    def ties(self) -> Array:
        """(terms, parameters): 1 where a term has that parameter."""
        return np.eye(self.size)[self.terms[:, 2]]

    @cached_property
    def loading(self) -> Array:
        """(columns of z, moves, parameters): the derivative of the log rates in z and θ."""
        out = np.zeros((len(self.design.kept) + len(self.cuts), len(self.moves), self.size))
        out[tuple(self.terms.T)] = 1
        return out

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        return len(self.leading) + len(self.errors) + len(self.first_states[1:])

    @property
    def names(self) -> list[str]:
        return [f"{self.states[a]} → {self.states[b]}" for a, b in self.moves]

    @cached_property
    def leading(self) -> Array:
        """The column of z and the move of each rate's or effect's first term."""
        return self.terms[np.unique(self.terms[:, 2], return_index=True)[1], :2]

    @property
    def parameters(self) -> list[str]:
        """Names for exp(θ). What is constrained equal goes by its first move."""
        effects = [name for term in self.design.terms for name in names(term)]
        heads = ["", *(f"{x}: " for x in effects), *(f"from {cut:g}: " for cut in self.cuts)]
        moves, states = self.names, self.states
        odds = [f"odds of {states[true]} as {states[seen]}" for true, seen in self.errors]
        first = [states[s] for s in self.first_states]
        odds += [f"odds of starting in {state} against {first[0]}" for state in first[1:]]
        return [heads[c] + moves[j] for c, j in self.leading] + odds

    @property
    def titles(self) -> list[str]:
        """For each column of z, what its hazard ratio compares."""
        effects = [title for term in self.design.terms for title in titles(term)]
        return [
            "",
            *effects,
            *(f"from time {cut:g}, against the first period" for cut in self.cuts),
        ]

    @cached_property
    def covariates(self) -> dict[str, Term]:
        """The columns of the data that the rates depend on. A row x has a value for each."""
        return {name: x for name, x in self.design.variables.items() if name not in self.clocks}

    @cached_property
    def clocks(self) -> dict[str, Season | Trend]:
        return {name: x for name, x in self.design.variables.items() if isinstance(x, CLOCKS)}

    @cached_property
    def periods(self) -> Periods:
        cells = [
            x.period / x.harmonics / WAVE_CELLS
            if isinstance(x, Season)
            else np.ptp(x.values) / TREND_CELLS
            for x in self.clocks.values()
        ]
        return Periods(self.cuts, min(cells, default=0.0))

    @cached_property
    def possible(self) -> Array:
        """(labels, k): the true states from which each label can come."""
        return self.codes @ self.recording.possible.T

    @cached_property
    def sure(self) -> Array:
        """The labels that come from one true state, which is never recorded as another."""
        places = np.arange(len(self.codes))
        return (places < len(self.states)) & ~np.isin(places, self.errors)

    @property
    def timed(self) -> Array:
        """`exact`, for each label."""
        return self.sure & (self.codes @ self.exact)

    @cached_property
    def recording(self) -> Choices:
        """For each true state, the state that a visit records."""
        possible = np.eye(len(self.states), dtype=bool)
        possible[tuple(self.errors.T)] = True
        return Choices(possible, self.errors, len(self.leading) + np.arange(len(self.errors)))

    @cached_property
    def first_recording(self) -> Choices:
        """The same at a first visit, among the `entries`."""
        seen = np.isin(np.arange(len(self.states)), self.entries)
        return replace(self.recording, possible=self.recording.possible & seen)

    @cached_property
    def first_states(self) -> Array:
        """The true states from which the `entries` can come, with the reference first."""
        states = np.flatnonzero(self.first_recording.possible.any(axis=1))
        return np.append(self.entries[:1], np.setdiff1d(states, self.entries[:1]))

    @cached_property
    def starting(self) -> Choices:
        """In one row, the true state at a first visit that may be wrong."""
        possible = np.isin(np.arange(len(self.states)), self.first_states)
        others = self.first_states[1:]
        cells = np.column_stack([np.zeros_like(others), others])
        return Choices(possible[None], cells, np.arange(self.size - len(others), self.size))

    def confusion(self, theta: Array) -> Array:
        """(k, k): the chance that each true state is recorded as each."""
        return self.recording.chances(theta)

    def first_laws(self, theta: Array) -> Array:
        """(k, 1 + d, k): given each first record, the law of the true state and its derivatives."""
        k, (start, record) = len(self.states), (self.starting, self.first_recording)
        laws = np.zeros((k, 1 + len(theta), k))
        laws[:, 0] = np.eye(k)
        law, e = start.chances(theta)[0], record.chances(theta)
        law_slopes, e_slopes = start.slopes(theta)[:, 0], record.slopes(theta)
        for seen in self.entries:
            joint, slopes = law * e[:, seen], law_slopes * e[:, seen] + law * e_slopes[..., seen]
            laws[seen, 0] = given = joint / joint.sum()
            laws[seen, 1:] = (slopes - np.outer(slopes.sum(axis=1), given)) / joint.sum()
        return laws

    def labelled(self, matrix: Array) -> pd.DataFrame:
        return pd.DataFrame(matrix, pd.Index(self.states, name="from"), self.states)

    @cached_property
    def absorbing(self) -> Array:
        return ~np.isin(np.arange(len(self.states)), self.moves[:, 0])

    @cached_property
    def bypassed(self) -> Array:
        """The moves whose end can also be reached from their start by way of other states."""
        without_each = reachable(self.E.sum(axis=0) - self.E)
        return without_each[np.arange(len(self.moves)), *self.moves.T]

    @cached_property
    def leverage(self) -> Array:
        """For each parameter, the typical spread of its column of z, or 0 if not continuous."""
        sizes = np.array([*map(typical_size, self.design.terms), 0])[self.design.owner]
        return np.pad(sizes, (0, len(self.cuts))) @ self.loading.max(axis=1)

    def runs_away(self, theta: Array) -> bool:
        return bool(abs(theta * self.leverage).max() > RUNAWAY)

    @property
    def scales(self) -> Array:
        """For each column of z, the change in it that a hazard ratio refers to."""
        return np.append(self.design.shown.diagonal(), np.ones(len(self.cuts)))

    def without(self, parameter: int) -> "RateModel":
        """The model with an effect held at 0. The waves of a season go together."""
        column, move, number = self.terms.T
        gone = number == parameter
        owner = np.append(self.design.owner, np.full(len(self.cuts), -1))
        term = owner[column[gone][0]]
        if any(isinstance(part, Season) for part in self.design.terms[term].parts):
            gone = (owner[column] == term) & np.isin(move, move[gone])
        terms = self.terms[~gone]
        terms[:, 2] = np.unique(terms[:, 2], return_inverse=True)[1]
        return replace(self, terms=terms, dropped=np.vstack([self.dropped, self.terms[gone, :2]]))

    def setting(self, at: Mapping[str, Any] | None) -> Array:
        """The row x with given values, and with the reference's for the rest."""
        if not isinstance(at, Mapping | None):
            raise ModelError(
                f"at takes covariates' values by name, such as {{'age': 60}}, not {at!r}. To "
                "choose the period where rates change, give time."
            )
        terms = self.covariates
        x = {name: 0 if isinstance(term, Category) else term.usual for name, term in terms.items()}
        for name, value in (at or {}).items():
            if name in self.clocks:
                raise ModelError(f"'{name}' follows the time, so give time and not at.")
            if name not in terms:
                known = listed(list(terms)) or "none"
                raise ModelError(f"'{name}' is not one of this model's covariates: {known}.")
            is_level = isinstance(terms[name], Category)
            x[name] = terms[name].read(label(str(value)) if is_level else value)
        return np.array(list(x.values()), float)

    def z(self, x: Array, period: Array) -> Array:
        """Rows of z for rows x, each in a period."""
        return self._z(x, *self.periods.locate(period))

    def z_at(self, x: Array, time: Array | None) -> Array:
        """Rows of z at instants. With no time: before any cut or trend, at a season's average."""
        passed = np.zeros(len(x)) if time is None else np.searchsorted(self.cuts, time, "right")
        return self._z(x, time, passed)

    def _z(self, x: Array, time: Array | None, passed: Array) -> Array:
        values = dict(zip(self.covariates, x.T, strict=True))
        for name, clock in self.clocks.items():
            reference = clock.usual if isinstance(clock, Season) else clock.values.min()
            values[name] = np.array([reference]) if time is None else time + self.epoch
        z = self.design.columns(values, len(x)).T
        z[:, 1:] -= self.design.shown[0, 1:]
        return np.hstack([z, passed[:, None] == np.arange(1, len(self.cuts) + 1)])

    def rates(self, z: Array, theta: Array) -> Array:
        """The rate of each move per `unit`, for each row of z."""
        return np.exp(np.minimum(z @ (self.loading @ theta), INSTANT))

    def by_terms(self, z: Array, S: Array) -> Array:
        """(terms, terms): second derivatives in the log rates, an S for each row of z, summed."""
        column, move = self.terms[:, 0], self.terms[:, 1]
        right = (S[:, :, move] * z[:, None, column]).reshape(len(z), -1)
        return (z.T @ right).reshape(z.shape[1], -1, len(move))[column, move]


def many(given: Any) -> list[Any]:
    """A list, also from a lone label or number, or from None."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def state_index(states: Sequence[str], state: object) -> int:
    name = label(state) if np.ndim(np.asarray(state, object)) == 0 else None
    if name not in states:
        raise ModelError(f"There is no state '{state}'. The states are {listed(states, 20)}.")
    return states.index(name)


def move_index(states: Sequence[str], move: Any) -> tuple[int, int]:
    """A move given as a pair of labels, or as text such as "1-2" or "well -> ill".

    >>> move_index(["a-1", "b"], "a-1-b"), move_index(["1", "2"], (2, 1))
    ((0, 1), (1, 0))
    """
    if isinstance(move, str):
        splits = {
            (label(move[:i]), label(move[i + len(sign) :]))
            for sign in ("-", "->", ">", "→")
            for i in range(len(move))
            if move.startswith(sign, i)
        }
        pairs = [pair for pair in splits if set(pair) <= set(states)]
        ends = list(pairs[0]) if len(pairs) == 1 else []
    else:
        ends = list(move) if isinstance(move, Iterable) else []
    if len(ends) != 2:
        raise ModelError(
            f"{move!r} is not a move. Give a pair of states, or join two with '->'. "
            f"The states are {listed(states, 20)}."
        )
    a, b = (state_index(states, end) for end in ends)
    if a == b:
        raise ModelError(
            f"'{states[a]}' to itself is not a move: staying is always possible, so leave it out."
        )
    return a, b
