"""`Sequences`: data in which the order of the symbols is known.

Records lie end to end in one array of codes. The code k, one past the last state, marks a break:
each missing value is one, and one follows every record. No window that holds a break is counted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self, TypeGuard

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array, Progress, silent, whole
from markovlik.data import counting
from markovlik.data.dataset import Data
from markovlik.data.long_table import long_table, record_groups
from markovlik.data.store import FEW_STATES, Store
from markovlik.data.words import Words, count_words
from markovlik.errors import DataError
from markovlik.text import listed, several

LONG_RECORD = 100
"""Longer records are copied one by one, which needs no index of eight bytes to a symbol."""


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Data):
    """Records of states, with their times and columns where those are known."""

    store: Store

    @cached_property
    def codes(self) -> Array:
        """The records end to end, with `len(states)` at each break."""
        if self.position is None:
            return self.store.codes
        k = len(self.states)
        table = np.append(self.position, k).astype(counting.code_type(k))
        return counting.translate(self.store.codes, table)

    @property
    def starts(self) -> Array:
        return self.store.starts

    @property
    def has_triples(self) -> bool:
        if self.store.k <= FEW_STATES:
            return bool(self.store.counts(3).any())
        return bool((self.runs[1] >= 3).any())

    @property
    def description(self) -> str:
        missing = f", {self.n_missing:,} missing" if self.n_missing else ""
        if self.sites:
            return f"{several(self.n_pairs, 'site')} from {' to '.join(self.sites)}{missing}"
        records, symbols = several(len(self.starts), "record"), several(self.n_symbols, "symbol")
        return f"{records}, {symbols}{missing}"

    def reading(self, records: int = 3, symbols: int = 8) -> list[str]:
        codes, k = self.store.codes, self.store.k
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
        codes = self.codes
        last = np.append(self.starts[1:], len(codes)) - 2
        if (codes[last] == len(self.states)).any():
            seen = np.append(-1, np.flatnonzero(codes < len(self.states)))
            last = seen[np.searchsorted(seen, last, "right") - 1]
        return np.bincount(codes[last[last >= self.starts]], minlength=len(self.states))

    def n_windows(self, width: int) -> int:
        return int(np.maximum(self.runs[1].astype(np.int64) - (width - 1), 0).sum())

    def words(self, width: int, progress: Progress = silent) -> Words:
        return count_words(self.codes, len(self.states), width, progress=progress)

    def block_counts(self, width: int) -> sparse.csr_array:
        """Window counts by block, (blocks, k ** width), for robust errors.

        With 20 or more records, none holding over a fifth of the symbols, a block is a record
        (past 2,000 records, a few neighbouring ones). Otherwise the blocks are about 0.75 √n equal
        stretches, at most 400. A window belongs to the block of its first symbol.
        """
        table, k = self.store.block_counts(width), len(self.states)
        if self.position is None:
            return table
        digits = np.unravel_index(table.indices, (self.store.k,) * width)
        cells = np.ravel_multi_index([self.position[digit] for digit in digits], (k,) * width)
        shape = table.shape[0], k**width
        return sparse.csr_array((table.data, cells, table.indptr), shape=shape).sorted_indices()

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """The first state and the length of each unbroken stretch."""
        codes, k = self.store.codes, self.store.k
        changes = [np.flatnonzero(codes[:1] < k)]
        for at in range(0, len(codes), counting.CHUNK):
            seen = codes[at : at + counting.CHUNK + 1] < k
            changes.append(at + 1 + np.flatnonzero(seen[1:] != seen[:-1]))
        begin, end = np.concatenate(changes).reshape(-1, 2).T
        first = codes[begin].astype(np.int64)
        return first if self.position is None else self.position[first], end - begin

    def select(self, records: Iterable[int | str]) -> Self:
        return self.take(np.array(find_records(self.names, records)))

    def take(self, records: Array) -> Self:
        """The records at these indices, which may repeat."""
        codes = self.store.codes
        begin, lengths = self.starts[records], np.diff(self.starts, append=len(codes))[records]
        starts = np.cumsum(lengths) - lengths
        given = self.record_names
        names = records + 1 if given is None else np.asarray(given, object)[records]
        if self.times is None and not self.columns and lengths.mean() > LONG_RECORD:
            parts = [codes[at : at + n] for at, n in np.column_stack([begin, lengths]).tolist()]
            return self._part(np.concatenate(parts), starts, names)
        return self.at(counting.spans(begin, lengths), starts, names)

    def at(self, positions: Array, starts: Array, names: Sequence[Any] | Array | None) -> Self:
        """New records from these positions of `codes`, with their times and columns; -1 is a break.

        Each record begins at one of `starts`, and must end with a break.
        """
        return replace(
            self._part(self.store.codes[positions], starts, names),  # the last code is a break
            times=None if self.times is None else self.times.at(positions),
            columns=self.columns.at(positions),
        )

    def prefix(self, n: int) -> Self:
        codes, k, wanted = self.store.codes, self.store.k, whole("n", n, 1)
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

    def _part(self, codes: Array, starts: Array, names: Sequence[Any] | Array | None) -> Self:
        gaps = int(np.count_nonzero(codes == self.store.k)) - len(starts)
        return replace(
            self,
            store=Store(self.store.k, codes, starts),
            record_names=names,
            n_missing=min(gaps, self.n_missing),
            groups={},
            regions={},
        )


def sequences_of(
    data: Data, refusal: str = "This needs the sequences themselves, not a table of their counts."
) -> Sequences:
    """The same data, for a job that a table of counts cannot do. A table gets the `refusal`."""
    if not isinstance(data, Sequences):
        raise DataError(refusal)
    return data


def in_time_order(data: Data | None) -> TypeGuard[Sequences]:
    """Whether symbols follow one another: the data are neither counts nor aligned sites."""
    return isinstance(data, Sequences) and not data.sites


def find_records(names: Sequence[str], wanted: Iterable[int | str]) -> list[int]:
    """The indices of records given by name or by index from 0."""
    place: dict[int | str, int] = {name: i for i, name in enumerate(names)}
    place.update({i: i for i in range(len(names))})
    wanted = [wanted] if isinstance(wanted, str | int) else list(wanted)
    if not wanted or any(record not in place for record in wanted):
        absent = listed([record for record in wanted if record not in place]) or "chosen"
        raise DataError(f"There is no record {absent}. The records are {listed(names)}.")
    return [place[record] for record in wanted]


def assemble(codes: Array, states: list[str], lengths: Array, **fields: Any) -> Sequences:
    """From records end to end, in which `len(states)` marks a missing value."""
    k, ends = len(states), np.cumsum(lengths, dtype=np.int64)
    codes = codes.astype(counting.code_type(k), copy=False)
    complete = codes.max(initial=0) < k
    fields.setdefault("n_missing", 0 if complete else int(np.count_nonzero(codes == k)))
    if len(ends) and (lengths == lengths[0]).all():  # as rows, they are copied far quicker
        breaks = np.full((len(ends), 1), k, codes.dtype)
        codes = np.hstack([codes.reshape(len(ends), lengths[0]), breaks]).ravel()
    else:
        codes = np.insert(codes, ends, k)
    return Sequences(states, Store(k, codes, ends - lengths + np.arange(len(ends))), **fields)
