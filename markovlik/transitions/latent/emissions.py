"""The chance of what is seen, in each hidden state.

A *cell* is a context with a next state that was seen after it, and has a chance A in each hidden
state. That is the chance where every term is at its usual value. Elsewhere the terms tilt it:

    p = A exp(η) / Z,  with η = b[state] · (terms − their usual values), and Z to make a sum of 1.

An *option* is a row of the frame with a cell of its context. A record's first symbol has a context
of its own, the empty one, so that it tells of the hidden state. Only in a plain hidden Markov
model, of order 0 and without terms, is it emitted like every other symbol.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.data.counting import rank, spans
from markovlik.numerics.linalg import divide, symmetric
from markovlik.prediction.steps import alike
from markovlik.prediction.timeline import Timeline
from markovlik.transitions.effects import Effects
from markovlik.transitions.frame import ModelFrame


class OptionCounts(NamedTuple):
    """By option: the expected counts given the data, and those that the chances predict."""

    seen: Array
    predicted: Array


class Emissions:
    """The cells and the options of a frame. Arrays of chances lead with (..., hidden states).

    Attributes
    ----------
    histories : (contexts, symbols), from the present state back; k where the run began since.
    context, target, counts : for each cell. The first symbols' cells are last, if they have any.
    row, cell : for each option.
    option : for each emission of the `timeline`; one past the last where nothing is seen.
    """

    def __init__(self, frame: ModelFrame) -> None:
        assert frame.steps is not None
        self.frame, self.effects, k, example = frame, Effects(frame), frame.k, frame.example
        self.own_opening = frame.specification.order > 0 or len(frame.design.terms) > 0
        history = np.vstack([frame.source[example], frame.history[:, example]])
        context, first = alike(history, len(example))
        self.histories = history[:, first].T.astype(np.intp)
        if self.own_opening:
            context = np.append(context, len(first))

        keys, own = rank(frame.row * np.intp(k) + frame.following)
        kind = np.full(len(frame.steps), -1, np.int32)
        kind[frame.used] = own
        self.timeline = Timeline(frame.steps, kind, len(keys), self.own_opening)
        self.totals = np.bincount(self.timeline.emissions, minlength=len(keys) + k + 1)
        """Of each emission."""
        seen = np.flatnonzero(self.totals[:-1])
        row, target = np.divmod(np.append(keys, (len(context) - 1) * k + np.arange(k))[seen], k)
        cells, cell = rank(context[row] * k + target)
        self.context, self.target = np.divmod(cells, k)
        self.counts = np.bincount(cell, self.totals[seen])

        self.sizes = np.bincount(self.context)
        """The number of cells in each context."""
        begins, widths = (np.cumsum(self.sizes) - self.sizes)[context], self.sizes[context]
        self.row, self.cell = np.arange(len(context)).repeat(widths), spans(begins, widths)
        self._firsts = np.cumsum(widths) - widths
        self.option = np.full(len(self.totals), len(self.row))
        self.option[seen] = self._firsts[row] + cell - begins[row]

    @property
    def opening(self) -> Array:
        """Which cells are those of a record's first symbol."""
        return self.context == len(self.sizes) - 1

    @cached_property
    def tilted(self) -> Array:
        """The parameters of `effects` that tilt the cells: all but the intercepts."""
        return np.flatnonzero(self.effects.column > 0)

    @cached_property
    def tilts(self) -> sparse.csr_array:
        """∂η/∂b, of shape (options, effects)."""
        frame = self.frame
        own = np.flatnonzero(self.row < len(frame.example))
        source = frame.source[frame.example][self.row[own]]
        found = self.slopes(source, self.target[self.cell[own]], frame.x[:, self.row[own]])
        found.resize(len(self.row), len(self.tilted))
        return found

    def slopes(self, source: Array, target: Array, x: Array) -> sparse.csr_array:
        """∂η/∂b, of shape (moves, effects), for some moves at these columns of the design."""
        index = self.effects.index[self.effects.move_numbers(source, target)]
        move, column = np.nonzero(index >= 0)
        entries = (x - self.usual)[column, move], (move, index[move, column])
        return sparse.csr_array(entries, (len(source), len(self.effects)))[:, self.tilted]

    @cached_property
    def usual(self) -> Array:
        return self.frame.design.columns(self.frame.design.usual, 1)

    def chances(self, cells: Array, effects: Array) -> Array:
        """Of each option, from (points, K, cells) chances and (points, effects)."""
        weights = cells.take(self.cell, axis=-1)
        if len(self.tilted):
            weights *= np.exp(np.clip(self.tilts @ effects.T, -300, 300)).T[:, None]
            weights /= self._row_totals(weights)
        return weights

    def of_emissions(self, by_option: Array, nothing: float) -> Array:
        """The values of the emissions' options, and `nothing` where nothing is seen."""
        padding = np.full((*by_option.shape[:-1], 1), nothing)
        return np.concatenate([by_option, padding], axis=-1).take(self.option, axis=-1)

    def tally(self, emitted: Array, chances: Array) -> OptionCounts:
        """From the expected counts of the emissions, and the options' chances."""
        seen = totals(emitted, self.option, len(self.row) + 1)[..., :-1]
        return OptionCounts(seen, self._row_totals(seen) * chances)

    def by_cell(self, by_option: Array) -> Array:
        return totals(by_option, self.cell, len(self.context))

    def rescaled(self, cells: Array, tally: OptionCounts) -> Array:
        """Counts whose shares are the cells after one step of iterative scaling.

        Without terms they are the expected counts themselves, and the step is the exact one of EM.
        """
        seen = self.by_cell(tally.seen)
        if not len(self.tilted):
            return seen
        scaled = cells * divide(seen, self.by_cell(tally.predicted))
        by_law = [totals(x, self.context, len(self.sizes)) for x in (seen, scaled)]
        return scaled * divide(*by_law).take(self.context, axis=-1)

    def information(self, cells: Array, effects: Array) -> Array:
        """In the effects, for each step, where there is one hidden state with these (cells,)."""
        chances = self.chances(cells[None, None], effects[None])
        predicted = self.tally(self.totals[None, None], chances).predicted[0, 0]
        members = sparse.csr_array((chances[0, 0], (self.row, np.arange(len(self.row)))))
        centred = self.tilts - (members @ self.tilts)[self.row]
        return (centred.T @ (centred * predicted[:, None])).toarray() / predicted.sum()

    def derivatives(self, cells: Array, chances: Array) -> tuple[Array, Array]:
        """∂log p, and its part that is due to Z, both of shape (K, options, d).

        `cells` is ∂log A, of shape (K, cells, d). The effects are the last entries of θ.
        """
        logs = cells[:, self.cell]
        if not len(self.tilted):
            return logs, np.zeros((1, 1, 1))
        logs[..., -len(self.tilted) :] = self._dense_tilts
        mean = np.add.reduceat(chances[..., None] * logs, self._firsts, axis=1)[:, self.row]
        return logs - mean, mean

    def bend(self, slopes: Array, mean: Array, tally: OptionCounts) -> Array | float:
        """Σ count × (∂²p)/p, from `derivatives`. It is 0 where p is linear in θ."""
        if not (q := len(self.tilted)):
            return 0.0
        d, excess = slopes.shape[-1], tally.seen - tally.predicted
        half = -(slopes * tally.seen[..., None]).reshape(-1, d).T @ mean.reshape(-1, d)
        with_effects = np.einsum("ko,kod->od", excess, slopes + mean).T @ self._dense_tilts
        with_effects[-q:] /= 2  # the transpose holds this block again
        half[:, -q:] += with_effects
        return symmetric(half)

    @cached_property
    def _dense_tilts(self) -> Array:
        return self.tilts.toarray()

    def _row_totals(self, by_option: Array) -> Array:
        return np.add.reduceat(by_option, self._firsts, axis=-1).take(self.row, axis=-1)


def totals(values: Array, labels: Array, size: int) -> Array:
    """The sums of values, of shape (..., n), by their labels: (..., size)."""
    flat = values.reshape(-1, values.shape[-1])
    if flat.shape[1] * size <= 1 << 17:
        found = flat @ (labels[:, None] == np.arange(size))
    else:
        found = np.array([np.bincount(labels, row, size) for row in flat])
    return found.reshape(*values.shape[:-1], size)
