"""Panel data: the states of subjects, seen only at visits that may be unevenly spaced."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.chain import reachable
from markovlik.common import Array
from markovlik.errors import DataError
from markovlik.summary import Result, Section
from markovlik.text import listed, several

UNITS = ("second", "minute", "hour", "day", "week", "month", "year")
"""A time column with such a name gives its unit."""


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
    """

    states: list[str]
    subjects: Array
    subject: Array
    time: Array
    state: Array
    line: Array
    covariates: pd.DataFrame
    columns: dict[str, str]
    origin: pd.Timestamp | None = None
    notes: list[str] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)

    @cached_property
    def opening(self) -> Array:
        """The visits that open an interval; the next visit closes it."""
        return np.flatnonzero(self.subject[1:] == self.subject[:-1])

    @cached_property
    def gaps(self) -> Array:
        """The length of each interval."""
        return self.time[self.opening + 1] - self.time[self.opening]

    @cached_property
    def entry(self) -> Array:
        """The first visit of each subject who has an interval."""
        return self.opening[np.diff(self.subject[self.opening], prepend=-1) != 0]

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

    def impossible(self, allowed: Array) -> Array:
        """The visits that open an interval which no path of `allowed`, (k, k), explains."""
        barred = ~reachable(allowed)
        if not self.counts[barred].any():
            return self.opening[:0]
        return self.opening[barred[self.state[self.opening], self.state[self.opening + 1]]]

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
        This is the rule of R's msm.
        """
        lacking = np.zeros(len(self.time), bool)
        names = []
        for name in [covariates] if isinstance(covariates, str) else covariates:
            gone = self.opening[self.covariate(name).isna().to_numpy()[self.opening]]
            lacking[gone] = True
            names += [name] if len(gone) else []
        if not names:
            return self
        keep = ~lacking
        note = (
            f"Left out for want of {listed(names)}: {several(lacking.sum(), 'visit')}, the first "
            f"on line {self.line[lacking].min()}. An interval takes its covariates from its first "
            "visit, so a subject's last visit is kept without them, and the visits on either side "
            "of one left out form a single interval."
        )
        return replace(
            self,
            subject=self.subject[keep],
            time=self.time[keep],
            state=self.state[keep],
            line=self.line[keep],
            covariates=self.covariates[keep].reset_index(drop=True),
            notes=[*self.notes, note],
        )

    def place(self, visit: int) -> str:
        """The subject and lines of a visit and the next, for a message."""
        first, second = sorted(self.line[visit : visit + 2])
        return f"Subject {listed([self.subjects[self.subject[visit]]])}, lines {first} and {second}"

    def sections(self) -> list[Section]:
        text = f"{self.description}. Intervals by the states at their two ends:"
        notes = list(self.notes)
        if self.n_intervals:
            low, middle, high = np.quantile(self.gaps, [0, 0.5, 1])
            notes.insert(0, f"Gaps run from {low:.4g} to {high:.4g}, with median {middle:.4g}.")
        if self.n_single:
            notes.append(
                f"With one visit, and so no interval: {several(self.n_single, 'subject')}."
            )
        return [Section("Visits", text, self.pairs, notes)]
