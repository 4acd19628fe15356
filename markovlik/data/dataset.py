"""`Data`: what every method takes. It is either `Sequences` or a `CountTable`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array, Progress, silent
from markovlik.data.columns import Columns, Times
from markovlik.data.labels import declared, natural
from markovlik.data.store import Tallies
from markovlik.data.words import Words
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_TRIPLE_STATES
from markovlik.summary import Result, Section, labelled
from markovlik.text import listed, several

_NO_PARTS = "A table of counts cannot be cut into parts; give the sequence itself."


@dataclass(frozen=True, eq=False, repr=False)
class Data(Result):
    """Sequences of states or their counts. `mk.read`, `mk.counts` and `as_data` make one.

    Attributes
    ----------
    states : the labels, in natural order unless `ordered` says that an order was declared.
    layout, notes : how the input was read, and all that was assumed or left out.
    n_missing : the number of missing values, each of which breaks its sequence.
    times, columns : the time of each position of `codes`, if known, and the table's other columns.
    groups, regions : parts of the data by file or group, and by GenBank annotation.
    sites : the two records compared, when an alignment was read down its sites.
    detected, choices : by option of `mk.read`, the value in force and the values it could take.
    head : the first rows of the table that was read, as text.
    absorbing : the states that `until` and `end` declared.

    Examples
    --------
    >>> from markovlik.io import as_data
    >>> data = as_data([["a", "b", None, "b", "b"], ["b", "a"]])
    >>> data.description
    '2 records, 6 symbols, 1 missing'
    >>> data.counts(2).tolist()
    [[0, 1], [1, 1]]
    """

    public = "states pairs n_symbols n_pairs groups times columns reading to_frame"

    states: list[str]
    store: Tallies
    position: Array | None = None
    """Where each stored code stands among `states`, if not at its own number."""
    record_names: Sequence[Any] | Array | None = None
    ordered: bool = False
    literal: frozenset[str] = frozenset()
    """Labels that the source declared, which are never taken for markers or stray spellings."""
    layout: str = "sequence"
    n_missing: int = 0
    notes: list[str] = field(default_factory=list)
    times: Times | None = None
    columns: Columns = field(default_factory=Columns)
    groups: Mapping[str, "Data"] = field(default_factory=dict)
    regions: dict[str, "Data"] = field(default_factory=dict)
    sites: tuple[str, str] | None = None
    detected: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)
    head: pd.DataFrame | None = None
    absorbing: tuple[str, ...] = ()
    record_kind: str = "record"
    """The word before a record's name, as in "user 17"."""

    @property
    def starts(self) -> Array:
        """Where each record begins in `codes`. A table has no records."""
        return np.zeros(0, np.int64)

    @cached_property
    def names(self) -> list[str]:
        """The records' names; their numbers from 1 where they have none."""
        given = self.record_names
        return list(map(str, range(1, len(self.starts) + 1) if given is None else given))

    @property
    def pairs(self) -> pd.DataFrame:
        """Counts of steps from the row's state to the column's."""
        return labelled(self.counts(2), self.states)

    @property
    def n_pairs(self) -> int:
        return int(self.store.counts(2).sum())

    @property
    def n_symbols(self) -> int:
        return int(self.store.counts(1).sum())

    @property
    def clustered(self) -> bool:
        """Whether the blocks of `block_counts` are whole records, not equal stretches."""
        return self.store.clustered

    @property
    def description(self) -> str:
        raise NotImplementedError

    @property
    def has_triples(self) -> bool:
        """Whether there is any run of three, or a table of triples."""
        raise NotImplementedError

    def n_windows(self, width: int) -> int:
        """How many unbroken windows of this width the data hold."""
        raise NotImplementedError

    def words(self, width: int, progress: Progress = silent) -> Words:
        """The words of sequences, or those that a table of counts gives at exactly this width."""
        raise NotImplementedError

    def block_counts(self, width: int) -> sparse.csr_array:
        """Window counts by block, (blocks, k ** width), for robust errors."""
        raise NotImplementedError

    def reading(self, records: int = 3, symbols: int = 8) -> list[str]:
        """How the first records were read, a line for each. A bar is a break.

        >>> from markovlik.io import read
        >>> read(b"user,page\\n17,home\\n17,cart\\n17,buy\\n18,home\\n18,home\\n").reading(1)
        ['user 17: home → cart → buy']
        """
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        """A long table: a row for each position, with its record, time, state and other columns.

        `mk.read` reads it back. The columns keep the names that they had in a long table.

        >>> from markovlik.io import as_data
        >>> as_data([["a", "b"], ["b", "b"]]).to_frame().to_numpy().tolist()
        [['1', 1, 'a'], ['1', 2, 'b'], ['2', 1, 'b'], ['2', 2, 'b']]
        """
        raise DataError("A table of counts has no sequences to list. Use its `pairs`.")

    def select(self, records: Iterable[int | str]) -> "Data":
        """Some of the records, by name or by index from 0, over the same states."""
        raise DataError(_NO_PARTS)

    def prefix(self, n: int) -> "Data":
        """The first n symbols, over the same states."""
        raise DataError(_NO_PARTS)

    def last_states(self) -> Array:
        """For each state, how many records were last seen in it."""
        return np.zeros(len(self.states), np.int64)

    def counts(self, width: int) -> Array:
        """Counts of single states, pairs or triples: a read-only array of shape (k,) * width."""
        k = len(self.states)
        if width not in (1, 2, 3):
            raise DataError(f"Windows of 1, 2 or 3 symbols can be counted, not of {width!r}.")
        self.store.require(width)
        if width == 3 and k > MAX_TRIPLE_STATES:
            raise LimitError(
                f"Triples are counted for at most {MAX_TRIPLE_STATES} states, and there are "
                f"{k:,}. Merge some states, or use a method that needs only pairs."
            )
        table = self.store.counts(width)
        if self.position is not None:
            stored, table = table, np.zeros((k,) * width, np.int64)
            table[np.ix_(*[self.position] * width)] = stored
        table.flags.writeable = False
        return table

    def with_states(self, labels: Iterable[object]) -> Self:
        """The same data over these states, in this order. Unseen states get counts of zero."""
        states = declared(labels)
        place = {state: i for i, state in enumerate(states)}
        if lost := [state for state in self.states if state not in place]:
            seen = {state for state, n in zip(self.states, self.counts(1), strict=True) if n}
            if unlisted := [state for state in lost if state in seen]:
                raise DataError(
                    f"The data hold {listed(unlisted)}, but the states given are {listed(states)}. "
                    "Add them to the states, merge them into one, or mark them as missing."
                )
            return self.recode(dict.fromkeys(lost)).with_states(states)
        position = np.array([place[state] for state in self.states], np.int64)
        position = position if self.position is None else position[self.position]
        same = self.store.k == len(states) and (position == np.arange(self.store.k)).all()
        return replace(
            self,
            states=states,
            ordered=True,
            position=None if same else position,
            groups={name: part.with_states(states) for name, part in self.groups.items()},
            regions={name: part.with_states(states) for name, part in self.regions.items()},
        )

    def recode(self, changes: Mapping[str, str | None]) -> Self:
        """Rename states. Those given one name merge, and those given None become missing."""
        renamed = [changes.get(state, state) for state in self.states]
        states = list(dict.fromkeys(name for name in renamed if name is not None))
        states, k = states if self.ordered else natural(states), len(states)
        place: dict[str | None, int] = {None: k, **{state: i for i, state in enumerate(states)}}
        new = np.array([place[name] for name in renamed], np.int64)
        lost = int(self.counts(1)[new == k].sum()) if None in renamed else 0
        new = new if self.position is None else new[self.position]
        return replace(
            self,
            states=states,
            store=self.store.recoded(new, k),
            position=None,
            n_missing=self.n_missing + lost,
            groups={name: part.recode(changes) for name, part in self.groups.items()},
            regions={name: part.recode(changes) for name, part in self.regions.items()},
        )

    def without_unseen(self) -> Self:
        """The same data over only the states that occur."""
        unseen = [state for state, n in zip(self.states, self.counts(1), strict=True) if not n]
        return self.recode(dict.fromkeys(unseen)) if unseen else self

    def sections(self) -> list[Section]:
        text = f"Layout: {self.layout}. {self.description[0].upper()}{self.description[1:]}."
        text += f" {several(len(self.states), 'state')}: {listed(self.states, 12)}."
        return [Section("Data", text, self.pairs, self.reading(1) + self.notes)]

    def gist(self) -> str:
        return f"{self.description}; states {listed(self.states)}"


AnyData = TypeVar("AnyData", bound=Data)


@dataclass(frozen=True, eq=False, repr=False)
class CountTable(Data):
    """Counts of pairs, and perhaps of triples, as they are published."""

    @property
    def has_triples(self) -> bool:
        return 3 in self.store.tables and bool(self.store.counts(3).any())

    @property
    def description(self) -> str:
        triples = f", {several(self.counts(3).sum(), 'triple')}" if self.has_triples else ""
        return f"counts of {several(self.n_pairs, 'pair')}{triples}"

    def n_windows(self, width: int) -> int:
        widest = 3 if self.has_triples else 2
        return int(self.counts(width).sum()) if width <= widest else 0

    def words(self, width: int, progress: Progress = silent) -> Words:
        counts, base = self.counts(width), len(self.states) + 1
        cells = np.nonzero(counts)
        return Words(np.ravel_multi_index(cells, (base,) * width), counts[cells], base, width)

    def block_counts(self, width: int) -> sparse.csr_array:
        """A table is one block."""
        return sparse.csr_array(self.counts(width).reshape(1, -1))

    def reading(self, records: int = 3, symbols: int = 8) -> list[str]:
        table = self.counts(2)
        return [
            f"{self.states[a]} → {self.states[b]}: {several(table[a, b], 'time')}"
            for a, b in np.argwhere(table)[:records]
        ]
