"""The steps of sequences, and all that the chances of a step may depend on."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data, sequences_of
from markovlik.data.counting import rank


class Past(NamedTuple):
    """What is known before some steps. The last axis of each array runs over the steps.

    Attributes
    ----------
    history : (symbols, steps), from the present state back. A symbol before the run began is k.
    age : the length so far of the spell in the present state; 0 if it began before the run did.
    setting : (variables, steps), the values that come from outside the chain, such as the date.
    """

    history: Array
    age: Array
    setting: Array

    @property
    def state(self) -> Array:
        return self.history[0]

    def take(self, steps: Array | slice) -> "Past":
        return Past(*(part[..., steps] for part in self))

    def after(self, symbols: Array) -> "Past":
        """The past once each step has gone to its symbol. The setting is left as it was."""
        older = np.where(self.age > 0, self.age + 1, 0)
        age = np.where(symbols == self.state, older, 1)
        return Past(np.vstack([symbols, self.history[:-1]]), age, self.setting)


class Steps:
    """Each symbol after the first of its run, in the order of the data.

    `leaves` marks the position in `data.codes` of the `state` that each step leaves.

    >>> from markovlik.io import as_data
    >>> steps = Steps(as_data("aabbba"))
    >>> steps.age.tolist(), steps.history(2)[1].tolist()
    ([0, 0, 1, 2, 3], [2, 0, 0, 1, 1])
    """

    def __init__(self, data: Data) -> None:
        refusal = "A table of counts has no single steps. Give the sequences themselves."
        self.data = sequences_of(data, refusal)
        self.codes, self.k = self.data.codes, len(data.states)
        seen = self.codes < self.k
        self.leaves = seen[:-1] & seen[1:]
        self.state, self.following = self.codes[:-1][self.leaves], self.codes[1:][self.leaves]

    def __len__(self) -> int:
        return len(self.state)

    @property
    def at(self) -> Array:
        """The positions that `leaves` marks. They take eight bytes a step, so are not kept."""
        return np.flatnonzero(self.leaves)

    def first(self, count: int) -> "Steps":
        """Only so many, from the beginning."""
        some = Steps(self.data)
        some.state, some.following = self.state[:count], self.following[:count]
        some.leaves[some.at[len(some) :]] = False
        return some

    @cached_property
    def record(self) -> Array:
        return np.searchsorted(self.data.starts, self.at, side="right") - 1

    @cached_property
    def place(self) -> Array:
        """The position of each step in its record, from 0."""
        return self.at - self.data.starts[self.record].astype(np.int64)

    @cached_property
    def opens_run(self) -> Array:
        return np.diff(self.at, prepend=-2) > 1

    @cached_property
    def depth(self) -> Array:
        """How many steps of its run come before each."""
        return _since(self.opens_run)

    @cached_property
    def age(self) -> Array:
        """As in `Past`."""
        moved = np.roll(self.state != self.following, 1)
        earlier = _since(self.opens_run | moved)
        return np.where(earlier < self.depth, earlier + 1, 0)

    def history(self, symbols: int) -> Array:
        """As in `Past`. It holds the present state, however few `symbols` are asked for."""
        rows = [self.state]
        for lag in range(1, symbols):
            earlier = np.roll(self.codes, lag)[:-1][self.leaves]  # the last code is a break
            rows.append(np.where(rows[-1] == self.k, rows[-1], earlier))
        return np.array(rows)

    @property
    def index(self) -> pd.MultiIndex:
        """The record of each step, and the position, from 1, of the symbol that it goes to."""
        return positions_index(self.data, self.record, self.place + 1)


def positions_index(data: Data, record: Array, place: Array) -> pd.MultiIndex:
    """The names of these records, and these places from 0 as positions from 1."""
    numbers, names = pd.Index(data.names).factorize()
    levels = [names, pd.RangeIndex(1, place.max(initial=0) + 2)]
    return pd.MultiIndex(levels, [numbers[record], place], names=["record", "position"])


def alike(values: Iterable[Array], steps: int) -> tuple[Array, Array]:
    """Number the distinct combinations of values: each step's number, and a step with each number.

    Where a measurement differs in nearly every step, each step gets a number of its own.

    >>> [x.tolist() for x in alike([np.array([1, 0, 1]), np.array([0.5, 0.5, 0.5])], 3)]
    [[1, 0, 1], [1, 2]]
    """
    number = np.zeros(steps, np.intp)
    for x in values:
        if x.dtype.kind == "f":
            if _seldom_repeats(x):
                return np.arange(steps), np.arange(steps)
            x = pd.factorize(x, use_na_sentinel=False)[0]
        number *= int(x.max(initial=0)) + 1
        number += x
        number = rank(number)[1]
    example = np.empty(number.max(initial=-1) + 1, np.intp)
    example[number] = np.arange(steps)
    return number, example


def _seldom_repeats(values: Array) -> bool:
    some = values[:: 1 + len(values) // 500]
    return len(some) > 400 and len(np.unique(some)) == len(some)


def _since(marks: Array) -> Array:
    """For each place, how far back the last mark is."""
    places = np.arange(len(marks))
    return places - np.maximum.accumulate(places * marks)
