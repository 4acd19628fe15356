"""The results of `fit_mixture` and `fit_hidden`."""

from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.hidden.classes import Classes
from markovlik.hidden.regimes import Regimes
from markovlik.hidden.result import LatentFit


class MixtureFit(LatentFit[Classes]):
    """Classes of records. The parameters are `share(class)` and `P(class, from, to)`."""

    @cached_property
    def shares(self) -> pd.Series:
        return pd.Series(self.theta.reshape(self.point.shape)[:, 0], self.labels, name="share")

    @cached_property
    def matrices(self) -> list[pd.DataFrame]:
        """The transition matrix of each class, from the largest."""
        return self.frames(pd.Index(self.data.states, name="from"))

    @cached_property
    def membership(self) -> pd.DataFrame:
        """For each record, the chance of each class given its steps."""
        records = pd.Index(self.data.names, name="record")
        return pd.DataFrame(self.posterior_chances.T, records, self.labels)

    @cached_property
    def assignments(self) -> pd.DataFrame:
        table = self.membership.add_prefix("chance of ").rename_axis(columns=None).reset_index()
        table.insert(1, "class", self.posterior_chances.argmax(axis=0) + 1)
        return table

    def informed(self) -> Array:
        tables = self.model.tables
        return self.posterior_chances[:, (tables.steps > 0)[tables.which]]

    def overview(self) -> pd.DataFrame:
        ends = self.intervals()[["low", "high"]][:: self.point.shape[1]].set_axis(self.labels)
        likeliest = np.bincount(self.informed().argmax(axis=0), minlength=len(self.labels))
        table = pd.concat([self.shares, ends], axis=1)
        return table.assign(records=likeliest, separation=self.separation)


class HiddenFit(LatentFit[Regimes]):
    """Regimes along sequences.

    The parameters are `start(regime)`, `switch(from, to)`, and `P(regime, symbol)` or, at order 1,
    `P(regime, from, to)`. Positions count from 1 in each record, and include its gaps.
    """

    @property
    def order(self) -> int:
        return self.model.windows.width - 1

    @property
    def description(self) -> str:
        each = "first-order chains" if self.order else "independent symbols"
        return f"{super().description} of {each}"

    @cached_property
    def shares(self) -> pd.Series:
        """The expected share of the symbols in each regime."""
        shares = np.nan if self.withheld else self.model.shares(self.counts)
        return pd.Series(shares, self.labels, name="share")

    @cached_property
    def switches(self) -> pd.DataFrame:
        """The transition matrix of the regimes."""
        table = self.theta.reshape(self.point.shape)[:, 1 : self.model.seen.start]
        return pd.DataFrame(table, self.labels.rename("from"), self.labels.rename("to"))

    @cached_property
    def emissions(self) -> pd.DataFrame:
        """The chances of the symbols, by regime and, at order 1, by the symbol before."""
        frames = self.frames(pd.Index(self.data.states if self.order else [""], name="from"))
        table = pd.concat(frames, keys=self.labels)
        return table if self.order else table.droplevel("from").rename_axis(columns="symbol")

    @cached_property
    def firsts(self) -> Array:
        """The row of `posterior` and `path` at which each record begins."""
        return self.data.starts - np.arange(len(self.data.starts))

    @cached_property
    def lengths(self) -> Array:
        """The number of positions in each record."""
        return np.diff(self.data.starts, append=self.model.size) - 1

    @cached_property
    def positions(self) -> pd.Index:
        lengths, n = self.lengths, self.lengths.sum()
        if len(self.firsts) == 1:
            return pd.RangeIndex(1, n + 1, name="position")
        records, names = pd.Index(self.data.names).factorize()
        return pd.MultiIndex(
            [names, pd.RangeIndex(1, lengths.max() + 1)],
            [records.repeat(lengths), np.arange(n) - self.firsts.repeat(lengths)],
            names=["record", "position"],
        )

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """At each position, the chance of each regime given all the data."""
        return pd.DataFrame(self.posterior_chances.T, self.positions, self.labels, copy=False)

    @cached_property
    def path(self) -> pd.Series:
        """The regime at each position on the likeliest path as a whole, which is Viterbi's."""
        self.require_estimate()
        regimes = self.model.path(self.point).astype(np.int8) + 1
        return pd.Series(regimes, self.positions, name="regime")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """The stretches of `path` in one regime. `chance` is that regime's mean posterior there."""
        path = self.path.to_numpy()
        begins = np.append(True, path[1:] != path[:-1])
        begins[self.firsts[self.firsts < len(path)]] = True
        first = np.flatnonzero(begins)
        length, record = (
            np.diff(first, append=len(path)),
            self.firsts.searchsorted(first, "right") - 1,
        )
        sums = np.add.reduceat(self.posterior_chances, first, axis=1)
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

    @property
    def assignments(self) -> pd.DataFrame:
        return self.segments

    def times(self, rows: Array) -> Array:
        """The dates or times at these rows of `posterior`, for data that have them."""
        assert self.data.times is not None
        values = self.data.times.values[rows + self.firsts.searchsorted(rows, "right") - 1]
        if not self.data.times.dates:
            return values
        return pd.to_datetime(values, unit="D").round("s").to_numpy()

    def informed(self) -> Array:
        assert self.data.codes is not None
        seen = np.delete(self.data.codes, self.data.starts - 1) < len(self.data.states)
        return self.posterior_chances if seen.all() else self.posterior_chances[:, seen]

    def overview(self) -> pd.DataFrame:
        switches = self.counts[:, 1 : self.model.seen.start]
        visits = self.counts[:, 0] + switches.sum(axis=0) - switches.diagonal()
        stays = self.intervals().loc[[f"switch({j}, {j})" for j in self.labels]]
        lengths = 1 / (1 - stays[["estimate", "low", "high"]].set_axis(self.labels))
        table = pd.concat([self.shares, lengths.rename(columns={"estimate": "mean stay"})], axis=1)
        return table.assign(visits=visits, separation=self.separation)
