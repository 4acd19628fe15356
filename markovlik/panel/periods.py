"""Time, cut into periods within which every rate is constant.

Rates change at the `cuts` that a user gives. A season or a trend also moves them in small steps:
time is then divided into cells, and each cell has the terms' values at its middle.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.errors import LimitError
from markovlik.limits import MAX_PANEL_CHANGES, MAX_PANEL_PIECES


class Pieces(NamedTuple):
    """Stretches of time cut where the rates change, in order: whose piece each is, and where."""

    owner: Array
    period: Array
    start: Array
    length: Array

    @property
    def last(self) -> Array:
        """The last piece of each stretch that has any."""
        return np.flatnonzero(np.diff(self.owner, append=-1))


@dataclass(frozen=True, eq=False)
class Periods:
    """A period's number holds that of its `cell`, if there are cells, and of the cuts before it."""

    cuts: Array
    cell: float = 0.0

    @property
    def vary(self) -> bool:
        return bool(self.cell or len(self.cuts))

    def at(self, time: Any) -> Array:
        """The period that runs on from each time."""
        cell = np.floor(time / self.cell).astype(int) if self.cell else 0
        return cell * (len(self.cuts) + 1) + np.searchsorted(self.cuts, time, side="right")

    def locate(self, period: Array) -> tuple[Array, Array]:
        """The middle of each period's cell, and the number of cuts before it."""
        cell, passed = np.divmod(period, len(self.cuts) + 1)
        return (cell + 0.5) * self.cell, passed

    def cells(self, start: Array, length: Array) -> Array:
        """How many cells each stretch meets."""
        if not self.cell:
            return np.ones(len(start), int)
        met = np.ceil((start + length) / self.cell) - np.floor(start / self.cell)
        if met.sum() > MAX_PANEL_PIECES:
            raise LimitError(
                f"The season or trend changes the rates {met.sum():,.0f} times in that much time, "
                f"and the limit is {MAX_PANEL_PIECES:,}. Use a longer period, fewer harmonics or "
                "less time."
            )
        return np.maximum(met, 1).astype(int)

    def steady(self, start: Array, length: Array) -> Array:
        """Which stretches lie within one period."""
        passed = np.searchsorted(self.cuts, start, side="right")
        return (self.cells(start, length) == 1) & (
            np.append(self.cuts, np.inf)[passed] - start >= length
        )

    def ahead(self, start: Array, length: Array) -> Pieces:
        """`pieces`, for a law that is carried through them one after another."""
        if self.cell and (changes := length.max(initial=0) / self.cell) > MAX_PANEL_CHANGES:
            raise LimitError(
                f"The season or trend changes the rates {changes:,.0f} times within that time, "
                f"and the limit is {MAX_PANEL_CHANGES:,}. Give a shorter t."
            )
        return self.pieces(start, length)

    def pieces(self, start: Array, length: Array) -> Pieces:
        owner, cell = np.arange(len(start)), np.zeros(len(start), int)
        if self.cell:
            counts = self.cells(start, length)
            owner, start, length = (x.repeat(counts) for x in (owner, start, length))
            turn = np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
            cell = np.floor(start / self.cell).astype(int) + turn
            low = np.where(turn, (cell * self.cell - start).clip(0, length), 0)
            high = np.where(turn + 1 < counts[owner], np.roll(low, -1), length)
            start, length = start + low, high - low
        ends = np.clip(np.append(self.cuts, np.inf) - start[:, None], 0, length[:, None])
        spans = np.diff(ends, axis=1, prepend=0)
        row, passed = spans.nonzero()
        period, lengths = cell[row] * (len(self.cuts) + 1) + passed, spans[row, passed]
        return Pieces(owner[row], period, start[row] + ends[row, passed] - lengths, lengths)


def in_turn(owner: Array) -> list[Array]:
    """The places of each owner's first item, then of the second, and so on. `owner` is sorted.

    >>> [turn.tolist() for turn in in_turn(np.array([0, 0, 0, 2, 5, 5]))]
    [[0, 3, 4], [1, 5], [2]]
    """
    turn = np.arange(len(owner)) - np.searchsorted(owner, owner)
    return np.split(np.argsort(turn, kind="stable"), np.cumsum(np.bincount(turn)))[:-1]
