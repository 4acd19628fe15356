"""Sequences as a hidden layer meets them: at each position a move, and then an emission.

The move is a switch of regime, the draw of a record's first hidden state, or nothing. With m kinds
of step and k states, the emission is a step's kind, or m + a for a first symbol a, or m + k where
nothing is seen. The forward recursion's matrix is the move's times the emission's chances.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.data import AnyData, Sequences
from markovlik.data.counting import rank, spans
from markovlik.errors import LimitError
from markovlik.limits import MAX_HIDDEN_SYMBOLS
from markovlik.prediction.steps import Steps

SWITCH, BEGIN, HOLD = range(3)


class Timeline:
    """`moves` and `emissions` have an entry for each position of the data's codes.

    Parameters
    ----------
    kind : of each step, from 0 to `kinds` − 1; or −1 for a step that is not scored.
    own_opening : as in `Layer`.

    Attributes
    ----------
    opens : the position of the first symbol of each record that has one.
    """

    def __init__(self, steps: Steps, kind: Array, kinds: int, own_opening: bool) -> None:
        data, codes = steps.data, steps.codes
        self.data, self.own_opening, self.nothing = data, own_opening, kinds + steps.k
        seen = codes < steps.k
        runs = np.flatnonzero(seen & ~np.roll(seen, 1))
        record = data.starts.searchsorted(runs, "right") - 1
        is_first = np.diff(record, prepend=-1) > 0
        self.opens, self.opened = runs[is_first], record[is_first]

        self.emissions = np.full(len(codes), self.nothing, np.min_scalar_type(self.nothing))
        self.emissions[1:][steps.leaves] = np.where(kind < 0, self.nothing, kind)
        firsts = self.opens if own_opening else runs
        self.emissions[firsts] = kinds + codes[firsts].astype(np.intp)

        self.moves = np.full(len(codes), SWITCH, np.uint8)
        begins = data.starts[self.opened].astype(np.intp)
        self.moves[spans(begins, self.opens + 1 + own_opening - begins)] = HOLD
        self.moves[data.starts] = BEGIN
        self.moves[data.starts - 1] = HOLD

    @cached_property
    def factors(self) -> tuple[Array, Array, Array]:
        """Which matrix stands at each position, and the move and the emission of each matrix."""
        used, which = rank(self.emissions.astype(np.int32) * 3 + self.moves)
        return which.astype(np.min_scalar_type(len(used))), used % 3, used // 3

    def matrices(self, start: Array, switches: Array, chances: Array) -> Array:
        """Of shape (..., K, K, matrices), from the (..., K, emissions) `chances`."""
        _, move, emission = self.factors
        choices = switches, start[..., None, :], np.eye(start.shape[-1])
        moves = np.stack(np.broadcast_arrays(*choices), axis=-1)
        return moves.take(move, axis=-1) * chances.take(emission, axis=-1)[..., None, :, :]


def with_whole_gaps(data: AnyData) -> AnyData:
    """The data with a missing value for each step that their times skip, since regimes go on."""
    if not isinstance(data, Sequences) or data.times is None or not data.times.step:
        return data
    timed = np.flatnonzero(~np.isnan(data.times.values))
    times, record = data.times.values[timed], data.starts.searchsorted(timed, "right")
    lacking = np.maximum(np.round(np.diff(times) / data.times.step) - np.diff(timed), 0)
    seen = data.codes[timed] < len(data.states)
    lacking[(np.diff(record) > 0) | (seen[:-1] & seen[1:] & (np.diff(timed) == 1))] = 0
    if not lacking.any():
        return data
    check_length(len(data.codes) - len(data.starts) + int(lacking.sum()))
    places = timed[1:].repeat(lacking.astype(np.intp))
    positions = np.insert(np.arange(len(data.codes)), places, -1)
    filled = data.at(positions, data.starts + places.searchsorted(data.starts), data.record_names)
    values = np.interp(
        np.arange(len(positions)), timed + places.searchsorted(timed, "right"), times
    )
    times_filled, missing = replace(data.times, values=values), data.n_missing + len(places)
    return replace(filled, times=times_filled, n_missing=missing, groups=data.groups)


def check_length(symbols: int) -> None:
    if symbols > MAX_HIDDEN_SYMBOLS:
        raise LimitError(
            f"Classes and regimes take at most {MAX_HIDDEN_SYMBOLS:,} symbols, gaps included, and "
            f"there are {symbols:,}. Use a part of the data."
        )
