"""`Data`: sequences of states, or a table of their counts, as every method takes them.

Records lie end to end in one array of codes. The code k, one past the last state, marks a break:
each missing value is one, and one follows every record. No window that holds a break is counted.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array, whole
from markovlik.data import counting
from markovlik.data.columns import Columns, Times
from markovlik.data.labels import declared, natural
from markovlik.data.long_table import long_table, record_groups
from markovlik.data.store import FEW_STATES, Store
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_TRIPLE_STATES
from markovlik.summary import Result, Section, labelled
from markovlik.text import listed, several

LONG_RECORD = 100
"""Longer records are copied one by one, which needs no index of eight bytes to a symbol."""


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
    store: Store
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
    groups: dict[str, "Data"] = field(default_factory=dict)
    regions: dict[str, "Data"] = field(default_factory=dict)
    sites: tuple[str, str] | None = None
    detected: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)
    head: pd.DataFrame | None = None
    absorbing: tuple[str, ...] = ()
    record_kind: str = "record"
    """The word before a record's name, as in "user 17"."""

    @cached_property
    def codes(self) -> Array | None:
        """The records end to end, with `len(states)` at each break; None for a table."""
        if self.store.codes is None or self.position is None:
            return self.store.codes
        k = len(self.states)
        table = np.append(self.position, k).astype(counting.code_type(k))
        return counting.translate(self.store.codes, table)

    @property
    def starts(self) -> Array:
        """Where each record begins in `codes`."""
        return self.store.starts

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
    def has_triples(self) -> bool:
        """Whether there is any run of three, or a table of triples."""
        if self.store.codes is None or self.store.k <= FEW_STATES:
            known = self.store.codes is not None or 3 in self.store.tables
            return known and bool(self.store.counts(3).any())
        return self.runs is not None and bool((self.runs[1] >= 3).any())

    @property
    def clustered(self) -> bool:
        """Whether the blocks of `block_counts` are whole records, not equal stretches."""
        return self.store.clustered

    @property
    def description(self) -> str:
        if self.store.codes is None:
            triples = f", {several(self.counts(3).sum(), 'triple')}" if self.has_triples else ""
            return f"counts of {several(self.n_pairs, 'pair')}{triples}"
        missing = f", {self.n_missing:,} missing" if self.n_missing else ""
        if self.sites:
            return f"{several(self.n_pairs, 'site')} from {' to '.join(self.sites)}{missing}"
        records, symbols = several(len(self.starts), "record"), several(self.n_symbols, "symbol")
        return f"{records}, {symbols}{missing}"

    def reading(self, records: int = 3, symbols: int = 8) -> list[str]:
        """How the first records were read, a line for each. A bar is a break.

        >>> from markovlik.io import read
        >>> read(b"user,page\\n17,home\\n17,cart\\n17,buy\\n18,home\\n18,home\\n").reading(1)
        ['user 17: home → cart → buy']
        """
        codes, k = self.store.codes, self.store.k
        if codes is None:
            table = self.counts(2)
            cells = np.argwhere(table)[:records]
            return [
                f"{self.states[a]} → {self.states[b]}: {several(table[a, b], 'time')}"
                for a, b in cells
            ]
        labels = self.states if self.position is None else [self.states[i] for i in self.position]
        ends = np.append(self.starts[1 : records + 1], len(codes)) - 1
        lines = []
        for i, begin in enumerate(self.starts[:records]):
            part = codes[begin : min(ends[i], begin + symbols)].tolist()
            stretches = groupby(part, lambda code: code < k)
            runs = (" → ".join(labels[x] for x in run) for seen, run in stretches if seen)
            name = i + 1 if self.record_names is None else self.record_names[i]
            more = " → …" if ends[i] > begin + symbols else ""
            kind = "site" if self.sites else self.record_kind
            lines.append(f"{kind} {name}: {' | '.join(runs)}{more}".lstrip())
        return lines

    def to_frame(self) -> pd.DataFrame:
        """A long table: a row for each position, with its record, time, state and other columns.

        `mk.read` reads it back. The columns keep the names that they had in a long table.

        >>> from markovlik.io import as_data
        >>> as_data([["a", "b"], ["b", "b"]]).to_frame().to_numpy().tolist()
        [['1', 1, 'a'], ['1', 2, 'b'], ['2', 1, 'b'], ['2', 2, 'b']]
        """
        if self.codes is None:
            raise DataError("A table of counts has no sequences to list. Use its `pairs`.")
        groups = record_groups(self.names, {name: part.names for name, part in self.groups.items()})
        if groups is not None and self.detected.get("group") in self.columns:
            groups = None  # that column shows them
        return long_table(
            self.codes,
            self.starts,
            self.states,
            names=self.names,
            times=self.times,
            columns=self.columns,
            groups=groups,
            headings=self.detected if self.layout in ("long", "column") else {},
        )

    def last_states(self) -> Array:
        """For each state, how many records were last seen in it. A table has no records."""
        if (codes := self.codes) is None:
            return np.zeros(len(self.states), np.int64)
        last = np.append(self.starts[1:], len(codes)) - 2
        if (codes[last] == len(self.states)).any():
            seen = np.append(-1, np.flatnonzero(codes < len(self.states)))
            last = seen[np.searchsorted(seen, last, "right") - 1]
        return np.bincount(codes[last[last >= self.starts]], minlength=len(self.states))

    def counts(self, width: int) -> Array:
        """Counts of single states, pairs or triples: a read-only array of shape (k,) * width."""
        k = len(self.states)
        if width not in (1, 2, 3):
            raise DataError(f"Windows of 1, 2 or 3 symbols can be counted, not of {width!r}.")
        if self.store.codes is None and width not in self.store.tables:
            raise DataError(
                "A table of pairs holds no triples. Give the sequence itself, or pass triples= to "
                "mk.counts."
            )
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

    def block_counts(self, width: int) -> sparse.csr_array | None:
        """Window counts by block, (blocks, k ** width), for robust errors; None for a table.

        With 20 or more records, none holding over a fifth of the symbols, a block is a record
        (past 2,000 records, a few neighbouring ones). Otherwise the blocks are about 0.75 √n equal
        stretches, at most 400. A window belongs to the block of its first symbol.
        """
        if self.store.codes is None:
            return None
        table, k = self.store.block_counts(width), len(self.states)
        if self.position is None:
            return table
        digits = np.unravel_index(table.indices, (self.store.k,) * width)
        cells = np.ravel_multi_index([self.position[digit] for digit in digits], (k,) * width)
        shape = table.shape[0], k**width
        return sparse.csr_array((table.data, cells, table.indptr), shape=shape).sorted_indices()

    @cached_property
    def runs(self) -> tuple[Array, Array] | None:
        """The first state and the length of each unbroken stretch; None for a table."""
        codes, k = self.store.codes, self.store.k
        if codes is None:
            return None
        changes = [np.flatnonzero(codes[:1] < k)]
        for at in range(0, len(codes), counting.CHUNK):
            seen = codes[at : at + counting.CHUNK + 1] < k
            changes.append(at + 1 + np.flatnonzero(seen[1:] != seen[:-1]))
        begin, end = np.concatenate(changes).reshape(-1, 2).T
        first = codes[begin].astype(np.int64)
        return first if self.position is None else self.position[first], end - begin

    def with_states(self, labels: Iterable[object]) -> "Data":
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

    def recode(self, changes: Mapping[str, str | None]) -> "Data":
        """Rename states. Those given one name merge, and those given None become missing."""
        renamed = [changes.get(state, state) for state in self.states]
        states = list(dict.fromkeys(name for name in renamed if name is not None))
        states, k = states if self.ordered else natural(states), len(states)
        place: dict[str | None, int] = {None: k, **{state: i for i, state in enumerate(states)}}
        new = np.array([place[name] for name in renamed], np.int64)
        lost = int(self.counts(1)[new == k].sum()) if None in renamed else 0
        new = new if self.position is None else new[self.position]
        if self.store.codes is None:
            store = Store(k)
            for width, stored in self.store.tables.items():
                table = np.zeros((k + 1,) * width, np.int64)
                np.add.at(table, np.ix_(*[new] * width), stored)
                store.tables[width] = table[*[slice(k)] * width]
        else:
            table = np.append(new, k).astype(counting.code_type(k))
            store = Store(k, counting.translate(self.store.codes, table), self.starts)
        return replace(
            self,
            states=states,
            store=store,
            position=None,
            n_missing=self.n_missing + lost,
            groups={name: part.recode(changes) for name, part in self.groups.items()},
            regions={name: part.recode(changes) for name, part in self.regions.items()},
        )

    def without_unseen(self) -> "Data":
        """The same data over only the states that occur."""
        unseen = [state for state, n in zip(self.states, self.counts(1), strict=True) if not n]
        return self.recode(dict.fromkeys(unseen)) if unseen else self

    def select(self, records: Iterable[int | str]) -> "Data":
        """Some of the records, by name or by index from 0, over the same states."""
        self._sequence()
        return self.take(np.array(find_records(self.names, records)))

    def take(self, records: Array) -> "Data":
        """The records at these indices, which may repeat."""
        codes = self._sequence()
        begin, lengths = self.starts[records], np.diff(self.starts, append=len(codes))[records]
        starts = np.cumsum(lengths) - lengths
        given = self.record_names
        names = records + 1 if given is None else np.asarray(given, object)[records]
        if self.times is None and not self.columns and lengths.mean() > LONG_RECORD:
            spans = zip(begin.tolist(), lengths.tolist(), strict=True)
            return self._part(
                np.concatenate([codes[at : at + n] for at, n in spans]), starts, names
            )
        positions = np.repeat(begin - starts, lengths) + np.arange(lengths.sum())
        return self.at(positions, starts, names)

    def at(self, positions: Array, starts: Array, names: Sequence[Any] | Array | None) -> "Data":
        """New records from these positions of `codes`, with their times and columns; -1 is a break.

        Each record begins at one of `starts`, and must end with a break.
        """
        return replace(
            self._part(self._sequence()[positions], starts, names),  # the last code is a break
            times=None if self.times is None else self.times.at(positions),
            columns=self.columns.at(positions),
        )

    def prefix(self, n: int) -> "Data":
        """The first n symbols, over the same states."""
        codes, k, wanted = self._sequence(), self.store.k, whole("n", n, 1)
        for at in range(0, len(codes), counting.CHUNK):
            seen = np.flatnonzero(codes[at : at + counting.CHUNK] < k)
            if len(seen) >= wanted:
                end = at + seen[wanted - 1] + 1
                starts = self.starts[self.starts < end]
                names = self.names[: len(starts)]
                if self.times is None and not self.columns:
                    return self._part(np.append(codes[:end], codes[-1]), starts, names)
                return self.at(np.append(np.arange(end), -1), starts, names)
            wanted -= len(seen)
        return self

    def _sequence(self) -> Array:
        if self.store.codes is None:
            raise DataError("A table of counts cannot be cut into parts; give the sequence itself.")
        return self.store.codes

    def _part(self, codes: Array, starts: Array, names: Sequence[Any] | Array | None) -> "Data":
        gaps = int(np.count_nonzero(codes == self.store.k)) - len(starts)
        return replace(
            self,
            store=Store(self.store.k, codes, starts),
            record_names=names,
            n_missing=min(gaps, self.n_missing),
            groups={},
            regions={},
        )

    def sections(self) -> list[Section]:
        text = f"Layout: {self.layout}. {self.description[0].upper()}{self.description[1:]}."
        text += f" {several(len(self.states), 'state')}: {listed(self.states, 12)}."
        return [Section("Data", text, self.pairs, self.reading(1) + self.notes)]

    def gist(self) -> str:
        return f"{self.description}; states {listed(self.states)}"


def find_records(names: Sequence[str], wanted: Iterable[int | str]) -> list[int]:
    """The indices of records given by name or by index from 0."""
    place: dict[int | str, int] = {name: i for i, name in enumerate(names)}
    place.update({i: i for i in range(len(names))})
    wanted = [wanted] if isinstance(wanted, str | int) else list(wanted)
    if not wanted or any(record not in place for record in wanted):
        absent = listed([record for record in wanted if record not in place]) or "chosen"
        raise DataError(f"There is no record {absent}. The records are {listed(names)}.")
    return [place[record] for record in wanted]


def assemble(codes: Array, states: list[str], lengths: Array, **fields: Any) -> Data:
    """Data from records end to end, in which `len(states)` marks a missing value."""
    k, ends = len(states), np.cumsum(lengths, dtype=np.int64)
    codes = codes.astype(counting.code_type(k), copy=False)
    fields.setdefault("n_missing", int(np.count_nonzero(codes == k)))
    codes = np.append(codes, codes.dtype.type(k)) if len(ends) == 1 else np.insert(codes, ends, k)
    return Data(states, Store(k, codes, ends - lengths + np.arange(len(ends))), **fields)
