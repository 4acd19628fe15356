"""A fit's chances for each step, given the past. They are all that a check needs of any family."""

from typing import Protocol, runtime_checkable

import numpy as np
from scipy import sparse

from markovlik.chains.result import as_fit
from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.counting import rank
from markovlik.errors import NoEstimateError
from markovlik.order.gains import Cells, gain
from markovlik.order.suspects import MOST_SEARCHED, Steps

_MOST_CELLS = 20_000_000
"""Steps times states that are checked."""


@runtime_checkable
class Predictor(Protocol):
    """A fit beyond the first-order chain."""

    data: Data

    def predicted(self) -> Array:
        """The (steps, k) chances of each step's next state; NaN for a step that was left out."""


class Predicted(Steps):
    """The steps of a fit, with their `chances`. Of long data the first, as `notes` then says."""

    def __init__(self, fit: object) -> None:
        data = fit.data if isinstance(fit, Predictor) else as_fit(fit).data
        if data.codes is None or data.sites:
            raise NoEstimateError("This check needs sequences, and not counts or aligned sites.")
        super().__init__(data.prefix(min(MOST_SEARCHED, _MOST_CELLS // len(data.states))))
        if isinstance(fit, Predictor):
            self.chances = fit.predicted()[: len(self.at)]
        else:
            self.chances = as_fit(fit).matrix.to_numpy()[self.state]
        self.known: Array = ~np.asarray(np.isnan(self.chances).any(axis=1))
        if not self.known.any():
            raise NoEstimateError(
                "The fit gives no step its chances, so there is nothing to check."
            )
        self.chances = np.where(self.known[:, None], self.chances, 0)
        self.notes = []
        if (used := int(self.known.sum())) < data.n_pairs:
            self.notes.append(f"The check rests on {used:,} of the {data.n_pairs:,} steps.")

    def expected(self, row: Array, rows: int) -> Array:
        """The (rows, k) expected counts of the next state, where each step has a `row`."""
        entries = np.ones(len(row)), row, np.arange(len(row) + 1)
        return sparse.csc_array(entries, shape=(rows, len(row))) @ self.chances

    def gain(self, part: Array) -> float:
        """What the parts gain by rows of their own, over the fit's."""
        lines, line = rank(part.astype(np.int64) * self.k + self.state)
        expected, seen = self.expected(line, len(lines)), self.known
        cells = Cells.of_steps(self.state[seen], part[seen], self.following[seen], self.k)
        line = lines.searchsorted(cells.part * self.k + cells.state)
        return gain(cells, self.k, expected[line, cells.following] / expected.sum(axis=1)[line])
