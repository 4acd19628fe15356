"""Panel data: the states of subjects, seen only at visits that may be unevenly spaced."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.errors import DataError, ModelError
from markovlik.numerics.chain import reachable
from markovlik.summary import Result, Section
from markovlik.text import listed, several

UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
"""A time column with such a name gives its unit."""
TELLING = 10
"""Intervals from which a want of repeated states is no accident."""
STRAY_REPEATS = 0.05
"""The share of a log's rows that may repeat a state, as when a rating is confirmed."""


@dataclass(frozen=True, eq=False, repr=False)
class Panel(Result):
    """Visits in order of subject and time. `read_panel` makes one.

    Attributes
    ----------
    states : list of str
    subjects : array of str
        The subjects' labels.
    subject, time, state, line : arrays with one entry for each visit
        `subject` and `state` index the labels; `line` is the place in the source.
    bridged : bool array
        The visits after which a row was left out.
    covariates : DataFrame
        The other columns, each numeric or categorical, with one row for each visit.
    origin : Timestamp or None
        Where times were dates, the date of time 0. Times are then in days.
    columns : dict
        The names of the subject, time and state columns.
    notes : list of str
        What was left out or assumed.
    unusable : dict
        For each column that cannot be a covariate, the reason.
    sheets : list of str
        Those of the workbook, if the source was one.
    exact_times : bool
        Whether each row is the moment of a move. A bridged interval is then unusable.
    head : DataFrame
        The first rows of the source, as text.
    """

    public = "states subjects n_subjects covariates to_frame"

    states: list[str]
    subjects: Array
    subject: Array
    time: Array
    state: Array
    line: Array
    bridged: Array
    covariates: pd.DataFrame
    columns: dict[str, str]
    origin: pd.Timestamp | None = None
    notes: list[str] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)
    exact_times: bool = False
    head: pd.DataFrame | None = None

    @cached_property
    def opening(self) -> Array:
        """The visits that open an interval; the next visit closes it."""
        opens = self.subject[1:] == self.subject[:-1]
        return np.flatnonzero(opens & ~self.bridged[:-1] if self.exact_times else opens)

    @cached_property
    def last(self) -> Array:
        """Whether each visit is its subject's last."""
        return np.diff(self.subject, append=-1) != 0

    @cached_property
    def gaps(self) -> Array:
        """The length of each interval."""
        return self.time[self.opening + 1] - self.time[self.opening]

    @cached_property
    def entry(self) -> Array:
        """The first visit of each subject who has an interval."""
        return self.opening[np.diff(self.subject[self.opening], prepend=-1) != 0]

    @cached_property
    def median_gap(self) -> float:
        return float(np.median(self.gaps))

    @cached_property
    def counts(self) -> Array:
        """Intervals by the state at their start and at their end."""
        k = len(self.states)
        cell = self.state[self.opening] * k + self.state[self.opening + 1]
        return np.bincount(cell, minlength=k * k).reshape(k, k)

    @property
    def pairs(self) -> pd.DataFrame:
        """`counts`, labelled."""
        return self.labelled(self.counts)

    @property
    def n_subjects(self) -> int:
        """Subjects with at least two visits."""
        return len(self.entry)

    @property
    def n_intervals(self) -> int:
        return len(self.opening)

    @property
    def n_single(self) -> int:
        """Subjects with one visit, who say nothing about rates."""
        return int((np.bincount(self.subject) == 1).sum())

    @property
    def unit(self) -> str:
        """The unit of time, in words."""
        word = "day" if self.origin is not None else self.columns["time"].lower().removesuffix("s")
        return word if word in UNITS else f"unit of '{self.columns['time']}'"

    @property
    def description(self) -> str:
        return f"{several(self.n_subjects, 'subject')}, {several(self.n_intervals, 'interval')}"

    @property
    def looks_like_moves(self) -> bool:
        """Whether a row hardly ever repeats the state before it, as in a log of moves.

        A subject's last row may repeat it, to close the record.
        """
        closing = self.opening + 1
        repeats = self.state[closing] == self.state[self.opening]
        inner = repeats[~self.last[closing]]
        telling = inner if len(inner) >= TELLING else repeats
        if len(telling) < TELLING or telling.mean() > STRAY_REPEATS:
            return False
        return bool(np.ptp(self.gaps) > 1e-6 * self.gaps.max())

    def impossible(self, allowed: Array) -> Array:
        """The visits that open an interval which the moves in `allowed`, (k, k), cannot explain."""
        direct = (allowed > 0) | np.eye(len(allowed), dtype=bool)
        barred = ~(direct if self.exact_times else reachable(allowed))
        if not self.counts[barred].any():
            return self.opening[:0]
        return self.opening[barred[self.state[self.opening], self.state[self.opening + 1]]]

    def as_time(self, value: Any) -> float:
        """A time on the panel's scale, from a number or, where visits have dates, an ISO date."""
        time = float(pd.to_numeric(str(value), errors="coerce"))
        if np.isnan(time) and self.origin is not None:
            date = pd.to_datetime(str(value), format="ISO8601", errors="coerce", utc=True)
            if not pd.isna(date):
                time = (date.tz_localize(None) - self.origin) / pd.Timedelta(days=1)
        if np.isfinite(time):
            return time
        wanted = "a number"
        if self.origin is not None:
            wanted += f" of days since {self.origin:%Y-%m-%d}, or a date written so"
        raise ModelError(f"'{value}' is not a time. Give {wanted}.")

    def to_frame(self) -> pd.DataFrame:
        """A row for each visit, under the source's names for the columns."""
        time: Any = self.time
        if self.origin is not None:
            time = (self.origin + pd.to_timedelta(time, unit="D")).round("ms")
        values = self.subjects[self.subject], time, np.array(self.states, object)[self.state]
        roles = zip(self.columns.values(), values, strict=True)
        return pd.DataFrame({name: x for name, x in roles if name}).join(self.covariates)

    def labelled(self, matrix: Array) -> pd.DataFrame:
        """A matrix from state to state, with their labels."""
        return pd.DataFrame(matrix, pd.Index(self.states, name="from"), self.states)

    def covariate(self, name: str) -> pd.Series:
        if name in self.unusable:
            raise DataError(self.unusable[name])
        if name not in self.covariates:
            others = listed(list(self.covariates), 20) or "none"
            raise DataError(f"There is no covariate '{name}'. The other columns are: {others}.")
        return self.covariates[name]

    def complete(self, covariates: Sequence[str]) -> "Panel":
        """The visits that a fit with these covariates can use.

        An interval takes its covariates from its first visit. So a visit that lacks one is left
        out, unless it is the subject's last, and the visits on either side form one interval.
        This is the rule of R's msm. With exact times, only the stay that it opens is left out.
        """
        lacking = np.zeros(len(self.time), bool)
        names = []
        for name in [covariates] if isinstance(covariates, str) else covariates:
            gone = self.opening[self.covariate(name).isna().to_numpy()[self.opening]]
            lacking[gone] = True
            names += [name] if len(gone) else []
        if not names:
            return self
        note = f"Left out for want of {listed(names)}: "
        first = f"the first on line {self.line[lacking].min()}."
        if self.exact_times:
            note += f"{several(lacking.sum(), 'stay')}, {first}"
            return replace(self, bridged=self.bridged | lacking, notes=[*self.notes, note])
        note += (
            f"{several(lacking.sum(), 'visit')}, {first} An interval takes its covariates from its "
            "first visit, so a subject's last visit is kept without them, and the visits on either "
            "side of one left out form a single interval."
        )
        bridged = self.bridged | np.append(lacking[1:], False)
        return replace(self, bridged=bridged).take(np.flatnonzero(~lacking), note)

    def take(self, visits: Array, note: str) -> "Panel":
        """Only these visits, with a note that says why."""
        arrays = "subject", "time", "state", "line", "bridged"
        own = {name: getattr(self, name)[visits] for name in arrays}
        covariates = self.covariates.iloc[visits].reset_index(drop=True)
        return replace(self, **own, covariates=covariates, notes=[*self.notes, note])

    @property
    def open_ended(self) -> Array:
        """Last rows that enter a state which others leave, so that the stay there has no length."""
        left = self.counts.sum(axis=1) > self.counts.diagonal()
        closed = np.append(False, (np.diff(self.state) == 0) & ~self.last[:-1])
        return np.flatnonzero(self.last & ~closed & left[self.state])

    def as_moves(self, until: Any = None) -> "Panel":
        """The rows as moments of moves. Open-ended records are followed `until` a time."""
        moves = replace(self, exact_times=True)
        if (lost := self.n_intervals - moves.n_intervals) > 0:
            note = f"Left out {several(lost, 'stay')}, each of which spans a row that was left out."
            moves = replace(moves, notes=[*self.notes, note])
        if until is None:
            return moves
        if (end := self.as_time(until)) < self.time.max():
            raise ModelError(
                f"until is {end:g}, but line {self.line[self.time.argmax()]} is at time "
                f"{self.time.max():g}. Give the time at which the log ends."
            )
        stays = moves.open_ended[self.time[moves.open_ended] < end]
        rows = np.insert(np.arange(len(self.time)), stays + 1, stays)
        subjects = several(len(stays), "subject")
        note = f"The last state is assumed to continue until {end:g}, for {subjects}."
        moves = moves.take(rows, note)
        return replace(moves, time=np.insert(self.time, stays + 1, end))

    def reading(self, subjects: int = 3, visits: int = 4) -> list[str]:
        """How the first subjects were read, a line for each."""
        lines = []
        for first in self.entry[:subjects]:
            own = first + np.flatnonzero(self.subject[first:][: visits + 1] == self.subject[first])
            seen = [f"{self.states[self.state[i]]} at {self.time[i]:.4g}" for i in own[:visits]]
            name = f"{self.columns['subject']} {self.subjects[self.subject[first]]}".strip()
            lines.append(f"{name}: {' → '.join([*seen, '…'] if len(own) > visits else seen)}")
        return lines

    def place(self, visit: int) -> str:
        """The subject and lines of a visit and the next, for a message."""
        first, second = sorted(self.line[visit : visit + 2])
        return f"Subject {listed([self.subjects[self.subject[visit]]])}, lines {first} and {second}"

    def gist(self) -> str:
        return f"{self.description}; states {listed(self.states)}"

    def sections(self) -> list[Section]:
        text = f"{self.description}. Intervals by the states at their two ends:"
        notes = [*self.reading(1), *self.notes]
        if self.n_intervals:
            low, middle, high = np.quantile(self.gaps, [0, 0.5, 1])
            notes.insert(0, f"Gaps run from {low:.4g} to {high:.4g}, with median {middle:.4g}.")
        if self.n_single:
            notes.append(
                f"With one visit, and so no interval: {several(self.n_single, 'subject')}."
            )
        return [Section("Visits", text, self.pairs, notes)]
