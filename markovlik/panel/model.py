"""A continuous-time model: which moves are allowed, and what their rates depend on.

The rate of move j is log-linear in a row z of columns: 1, the covariates, and an indicator for
each period after the first,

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
from markovlik.panel.recording import Choices
from markovlik.panel.transition import basis
from markovlik.text import listed

INSTANT = 23.0
"""The log of 10¹⁰ moves per mean gap. A faster rate is held at this, which visits cannot tell."""
RUNAWAY = 8.0
"""A log hazard ratio, per typical spread of a covariate, taken to be growing without end."""


@dataclass(frozen=True)
class Column:
    """A numeric covariate, or the indicator of one `level` of a categorical one.

    `typical` is a spread that ignores outliers, for a covariate with more than two values.
    """

    name: str
    reference: float | str
    scale: float = 1.0
    level: str | None = None
    typical: float = 0.0

    @property
    def step(self) -> float:
        """The change that a hazard ratio refers to: 1, unless that is far from the spread."""
        return 1.0 if 0.05 <= self.scale <= 500 else 10.0 ** round(np.log10(self.scale))

    @property
    def title(self) -> str:
        if self.level is None:
            return f"{self.name}, per {self.step:g}"
        return f"{self.name}: {self.level} against {self.reference}"

    def encode(self, values: pd.Series) -> Array:
        if self.level is None:
            return (values.to_numpy(float) - float(self.reference)) / self.scale
        return (values == self.level).to_numpy(float)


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
    dropped : (n, 2) int array
        Column and move of effects that were asked for but have no finite estimate.
    """

    states: list[str]
    moves: Array
    exact: Array
    columns: list[Column]
    cuts: Array
    terms: Array
    unit: float
    codes: Array
    errors: Array
    entries: Array = field(default_factory=lambda: np.zeros(0, int))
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
        out = np.zeros((1 + len(self.columns) + len(self.cuts), len(self.moves), self.size))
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
        effects = [c.name if c.level is None else f"{c.name}={c.level}" for c in self.columns]
        heads = ["", *(f"{x}: " for x in effects), *(f"from {cut:g}: " for cut in self.cuts)]
        moves, states = self.names, self.states
        odds = [f"odds of {states[true]} as {states[seen]}" for true, seen in self.errors]
        first = [states[s] for s in self.first_states]
        odds += [f"odds of starting in {state} against {first[0]}" for state in first[1:]]
        return [heads[c] + moves[j] for c, j in self.leading] + odds

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(column.name for column in self.columns))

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
        possible, others = (
            np.isin(np.arange(len(self.states)), self.first_states),
            self.first_states[1:],
        )
        cells = np.column_stack([np.zeros_like(others), others])
        return Choices(possible[None], cells, np.arange(self.size - len(others), self.size))

    def confusion(self, theta: Array) -> Array:
        """(k, k): the chance that each true state is recorded as each."""
        return self.recording.chances(theta)

    def first_laws(self, theta: Array) -> Array:
        """(k, 1 + d, k): given each first record, the law of the true state and its derivatives."""
        k, (start, record) = len(self.states), (self.starting, self.first_recording)
        jets = np.zeros((k, 1 + len(theta), k))
        jets[:, 0] = np.eye(k)
        law, e = start.chances(theta)[0], record.chances(theta)
        law_slopes, e_slopes = start.slopes(theta)[:, 0], record.slopes(theta)
        for seen in self.entries:
            joint, slopes = law * e[:, seen], law_slopes * e[:, seen] + law * e_slopes[..., seen]
            jets[seen, 0] = given = joint / joint.sum()
            jets[seen, 1:] = (slopes - np.outer(slopes.sum(axis=1), given)) / joint.sum()
        return jets

    def labelled(self, matrix: Array) -> pd.DataFrame:
        return pd.DataFrame(matrix, pd.Index(self.states, name="from"), self.states)

    @cached_property
    def absorbing(self) -> Array:
        return ~np.isin(np.arange(len(self.states)), self.moves[:, 0])

    @cached_property
    def leverage(self) -> Array:
        """For each parameter, the typical spread of its column of z, or 0 if not continuous."""
        spreads = [0, *(c.typical / c.scale for c in self.columns), *[0] * len(self.cuts)]
        return np.array(spreads) @ self.loading.max(axis=1)

    def runs_away(self, theta: Array) -> bool:
        return bool(abs(theta * self.leverage).max() > RUNAWAY)

    @property
    def scales(self) -> Array:
        """For each column of z, the change in it that a hazard ratio refers to."""
        return np.array([1.0, *(c.step / c.scale for c in self.columns), *[1.0] * len(self.cuts)])

    def without(self, parameter: int) -> "RateModel":
        """The model with an effect held at 0."""
        gone = self.terms[:, 2] == parameter
        terms = self.terms[~gone]
        terms[:, 2] -= terms[:, 2] > parameter
        return replace(self, terms=terms, dropped=np.vstack([self.dropped, self.terms[gone, :2]]))

    def encode(self, covariates: pd.DataFrame) -> Array:
        """The covariates' part of z, with a row for each of theirs."""
        x = np.empty((len(covariates), len(self.columns)))
        for c, column in enumerate(self.columns):
            x[:, c] = column.encode(covariates[column.name])
        return x

    def setting(self, at: Mapping[str, Any] | None) -> Array:
        """The covariates' part of z at given values, and at the reference for the rest."""
        if not isinstance(at, Mapping | None):
            raise ModelError(
                f"at takes covariates' values by name, such as {{'age': 60}}, not {at!r}. To "
                "choose the period where rates change, give time."
            )
        x = np.zeros(len(self.columns))
        for name, value in (at or {}).items():
            own = {c: column for c, column in enumerate(self.columns) if column.name == name}
            if not own:
                known = listed(self.covariates) or "none"
                raise ModelError(f"'{name}' is not one of this model's covariates: {known}.")
            levels = [column.level for column in own.values() if column.level is not None]
            if levels:
                levels.insert(0, str(self.columns[min(own)].reference))
                value = label(str(value))
                if value not in levels:
                    raise ModelError(f"'{name}' takes the values {listed(levels)}, not '{value}'.")
            elif not np.isfinite(value := pd.to_numeric(str(value), errors="coerce")):
                raise ModelError(f"'{name}' is numeric, so give it a finite number.")
            x[list(own)] = [column.encode(pd.Series([value]))[0] for column in own.values()]
        return x

    def z(self, x: Array, period: Array | int) -> Array:
        """Rows of z from encoded covariates, shape (n, columns), and periods counted from 0."""
        later = np.broadcast_to(period, len(x))[:, None] == np.arange(1, len(self.cuts) + 1)
        return np.hstack([np.ones((len(x), 1)), x, later])

    def rates(self, z: Array, theta: Array) -> Array:
        """The rate of each move per `unit`, for each row of z."""
        return np.exp(np.minimum(z @ (self.loading @ theta), INSTANT))

    def by_terms(self, z: Array, S: Array) -> Array:
        """(terms, terms): second derivatives in the log rates, an S for each row of z, summed."""
        column, move = self.terms[:, 0], self.terms[:, 1]
        right = (S[:, :, move] * z[:, None, column]).reshape(len(z), -1)
        return (z.T @ right).reshape(z.shape[1], -1, len(move))[column, move]

    def period(self, time: Any) -> Array:
        """The period that runs on from each time."""
        return np.searchsorted(self.cuts, time, side="right")

    def spans(self, start: Array, length: Array) -> Array:
        """(n, periods): how much of each stretch of time lies in each period."""
        inside = np.clip(self.cuts - start[:, None], 0, length[:, None])
        return np.diff(inside, axis=1, prepend=0, append=length[:, None])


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
