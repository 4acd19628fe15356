"""The hidden states behind some data: each record's class, or the regimes along it."""

from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.errors import NotInModelError
from markovlik.prediction.filtering import Filter
from markovlik.prediction.steps import positions_index
from markovlik.summary import Result, Section


class Decoding(Result):
    """The result of `fit.decode`. Positions count from 1 in each record, and include its gaps."""

    public = "membership posterior path segments"

    def __init__(self, run: Filter) -> None:
        if run.process.layer is None:
            raise NotInModelError("This model has no classes or regimes to decode.")
        self._run, self.data = run, run.data
        self.noun = "class" if run.layer.switches is None else "regime"
        self.labels = pd.RangeIndex(1, len(run.layer.start) + 1, name=self.noun)

    @cached_property
    def chances(self) -> Array:
        """Of each hidden state given all the data: (K, records or positions)."""
        return self._run.posterior()

    @cached_property
    def membership(self) -> pd.DataFrame:
        """For each record, the chance of each class given its symbols."""
        self._require("class")
        return pd.DataFrame(self.chances.T, pd.Index(self.data.names, name="record"), self.labels)

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """At each position, the chance of each regime given all the data."""
        self._require("regime")
        return pd.DataFrame(self.chances.T, self._positions, self.labels, copy=False)

    @cached_property
    def path(self) -> pd.Series:
        """The regime at each position on the likeliest path as a whole, which is Viterbi's."""
        return pd.Series(self._regimes, self._positions, name="regime")

    @cached_property
    def _regimes(self) -> Array:
        self._require("regime")
        return self._run.path().astype(np.int8) + 1

    @cached_property
    def segments(self) -> pd.DataFrame:
        """The stretches of `path` in one regime. `chance` is that regime's mean posterior there."""
        path = self._regimes
        begins = np.append(True, path[1:] != path[:-1])
        begins[self.firsts[self.firsts < len(path)]] = True
        first = np.flatnonzero(begins)
        length = np.diff(first, append=len(path))
        record = self.firsts.searchsorted(first, "right") - 1
        sums = np.add.reduceat(self.chances, first, axis=1)
        position = first - self.firsts[record] + 1
        table = pd.DataFrame(
            {
                "record": np.array(self.data.names, object)[record],
                "first": position,
                "last": position + length - 1,
                "length": length,
                "regime": path[first].astype(int),
                "chance": sums[path[first] - 1, np.arange(len(first))] / length,
            }
        )
        if self.data.times is None:
            return table
        return table.assign(begins=self.times(first), ends=self.times(first + length - 1))

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """Each record's likeliest class, or the likeliest segments, as a flat table."""
        if self.noun == "regime":
            return self.segments
        table = self.membership.add_prefix("chance of ").rename_axis(columns=None).reset_index()
        table.insert(1, "class", self.chances.argmax(axis=0) + 1)
        return table

    @cached_property
    def informed(self) -> Array:
        """`chances`, for the records that have a step or the positions that have a symbol."""
        steps = self._run.steps
        if self.noun == "class":
            return self.chances[:, np.unique(steps.record)]
        seen = np.delete(steps.codes, self.data.starts - 1) < steps.k
        return self.chances if seen.all() else self.chances[:, seen]

    @cached_property
    def separation(self) -> pd.Series:
        """From 0 to 1, the share of the doubt about each hidden state that the data remove."""
        mean = self.informed.mean(axis=1)
        square = np.array([row @ row / len(row) for row in self.informed])
        explained = (square - mean**2) / (mean * (1 - mean))
        return pd.Series(np.clip(explained, 0, 1), self.labels, name="separation")

    @cached_property
    def firsts(self) -> Array:
        """The row of `posterior` and `path` at which each record begins."""
        return self.data.starts - np.arange(len(self.data.starts))

    @cached_property
    def lengths(self) -> Array:
        """The number of positions in each record."""
        return np.diff(self.data.starts, append=len(self._run.steps.codes)) - 1

    def times(self, rows: Array) -> Array:
        """The dates or times at these rows of `posterior`, for data that have them."""
        assert self.data.times is not None
        values = self.data.times.values[rows + self.firsts.searchsorted(rows, "right") - 1]
        if not self.data.times.dates:
            return values
        return pd.to_datetime(values, unit="D").round("s").to_numpy()

    def sections(self) -> list[Section]:
        if self.noun == "class":
            text = "Each record's likeliest class, and the chance of each class."
            return [Section("Membership", text, self.assignments)]
        return [Section("Segments", "The likeliest path of the regimes.", self.assignments)]

    @cached_property
    def _positions(self) -> pd.Index:
        total = self.lengths.sum()
        if len(self.firsts) == 1:
            return pd.RangeIndex(1, total + 1, name="position")
        record = np.arange(len(self.firsts)).repeat(self.lengths)
        return positions_index(self.data, record, np.arange(total) - self.firsts[record])

    def _require(self, noun: str) -> None:
        if noun != self.noun:
            other = "membership" if self.noun == "class" else "posterior, path or segments"
            raise NotInModelError(f"This model has no {noun} to decode. Ask for its {other}.")
