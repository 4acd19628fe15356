"""PL, block PL and the likelihood of a grid, as objectives for the engine.

Each is a sum of terms θᵀt − log Z: a part of the grid, given the sites beside it. The part is one
site for Besag's PL, each run of m whole columns for block PL, and the whole grid for ML.

A part's score has mean 0 given all other sites, so parts that neither overlap nor touch have
uncorrelated scores. PL's K is the sum over the other pairs, averaged over grids that are drawn at
the estimate, with no refits. Robust errors come from the scores summed over tiles.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from markovlik.common import Array, Progress, silent, stage, stages
from markovlik.engine.objective import Blocks, Moments, Single
from markovlik.engine.region import Free
from markovlik.lattice.field import BOUNDS, SUMS, neighbour_sums, sweep
from markovlik.lattice.recursion import increments
from markovlik.numerics.linalg import chunks

SWEEPS = 8
"""Of single sites, from the data to a drawn grid: enough to renew the neighbourhoods, and too few
to leave the phase that was observed."""
DRAWN_SITES = 100_000
"""For Besag's K, in all the drawn grids together. An SE is then within 2% of its own limit."""
ROW_WORK = 1000
"""The table entries that take as long as the fixed cost of one row of the recursion."""
SETTLING = 100
"""The rows in which the recursion usually settles."""
FEWEST_TILES = 6
"""With fewer, a robust error is so noisy that it would only widen a good interval."""


class Plane(Free):
    """The (α, β) plane, where a step of 1 is long."""

    stride = 1.0


class GridObjective(Single):
    """What the objectives share. `spins` holds −1, +1 and 0 for a missing site."""

    region = Plane(2)
    width = 1
    """Of a part, in columns."""

    def __init__(self, spins: Array) -> None:
        self.spins, self.terms = spins, float(np.count_nonzero(spins))
        self.progress: Progress = silent
        self.passes = 0

    @contextmanager
    def reporting(self, progress: Progress) -> Iterator[None]:
        """Report from within each pass over the grid, since one pass can take seconds."""
        self.progress = progress
        try:
            yield
        finally:
            self.progress = silent

    def parts(self, theta: Array, grids: Array) -> tuple[Array, Array]:
        """For a stack of grids, the scores as (2, rows, grids, positions), and their summed J."""
        raise NotImplementedError

    def linked(self, scores: Array) -> Array:
        """Σ s tᵀ over the pairs of parts that overlap or touch, each part with itself too."""
        raise NotImplementedError

    @property
    def draws(self) -> int:
        """The grids that K is averaged over."""
        raise NotImplementedError

    def scores(self, theta: Array) -> Blocks | None:
        scores = self.parts(theta, self.spins[None])[0][:, :, 0]
        sizes = sliding_window_view(self.spins != 0, self.width, axis=1).sum(axis=-1)
        tall = max(7, 1.2 * self.terms**0.25)  # tiles grow with the grid, and so does their number
        for axis, side in ((-2, tall), (-1, tall + 3 * (self.width - 1))):
            length = sizes.shape[axis]
            edges = np.linspace(0, length, max(1, round(length / side)), endpoint=False).astype(int)
            scores, sizes = (np.add.reduceat(x, edges, axis) for x in (scores, sizes))
        if np.count_nonzero(sizes) < FEWEST_TILES:
            return None
        return Blocks(scores.reshape(2, -1).T, sizes.ravel())

    def moments(self, theta: Array) -> Moments | None:
        random = np.random.default_rng(0)
        drawn_J, drawn_K = np.zeros((2, 2, 2))
        for batch in chunks(self.draws, self.spins.size, 1 << 20):
            grids = np.tile(self.spins, (batch.stop - batch.start, 1, 1))
            for _ in range(SWEEPS):
                grids = sweep(grids, theta[0], random)
            scores, J = self.parts(theta[0], grids)
            drawn_J += J
            drawn_K += self.linked(scores)
        J = -self.evaluated(theta[0])[2]
        # What the draws tell is how K stands to J. The size of J is the data's own.
        scale = _power(J, 0.5) @ _power(drawn_J, -0.5)
        return Moments(J[None], (scale @ drawn_K @ scale.T)[None], J[None])


class SingleSites(GridObjective):
    """Besag's PL: a logistic regression on nine kinds of neighbourhood."""

    @cached_property
    def counts(self) -> Array:
        """The sites of −1 and of +1 by the sum of their neighbours, of shape (2, 9)."""
        kinds = (9 * self.spins + neighbour_sums(self.spins) + 13).ravel()
        parts = (np.bincount(kinds[part], minlength=27) for part in chunks(kinds.size, 1))
        return np.sum(list(parts), axis=0).reshape(3, 9)[::2]

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        (down, up), design = self.counts, np.array([np.ones(9), SUMS])
        pull = theta @ design
        value = (up - down) @ pull - (up + down) @ np.logaddexp(pull, -pull)
        gradient = design @ (up - down - (up + down) * np.tanh(pull))
        return value, gradient, -(design * (up + down) / np.cosh(pull) ** 2) @ design.T

    def parts(self, theta: Array, grids: Array) -> tuple[Array, Array]:
        sums, present = neighbour_sums(grids), grids != 0
        mean = np.tanh(theta[0] + theta[1] * SUMS)
        residuals = (grids - mean.take(sums + 4)) * present
        design = np.array([np.ones(9), SUMS])
        J = (design * np.bincount(sums[present] + 4, minlength=9) * (1 - mean**2)) @ design.T
        return np.array([residuals, residuals * sums]).swapaxes(1, 2), J

    def linked(self, scores: Array) -> Array:
        scores = scores.swapaxes(1, 2)
        return scores.reshape(2, -1) @ (scores + neighbour_sums(scores)).reshape(2, -1).T

    @property
    def draws(self) -> int:
        return math.ceil(DRAWN_SITES / self.terms)


class ColumnBlocks(GridObjective):
    """Each run of `width` whole columns, given the columns beside it."""

    def __init__(self, spins: Array, width: int) -> None:
        super().__init__(spins)
        self.width = width

    @property
    def work(self) -> int:
        """The table entries in one pass, with the fixed costs of each row and block."""
        rows, columns = self.spins.shape
        return rows * (ROW_WORK + (columns - self.width + 1) * max(16, 1 << self.width))

    @property
    def draws(self) -> int:
        # Each stretch of 2m + 1 positions gives K about one degree of freedom. With 2,000 an SE is
        # within 2% of its own limit, and with 200, for costly blocks, within 5%.
        (rows, columns), m = self.spins.shape, self.width
        freedom = np.clip(2**21 / ((2 * m + 1) * rows * 2**m), 200, 2000)
        return math.ceil(freedom / max(1, (columns - m + 1) / (2 * m + 1)))

    def linked(self, scores: Array) -> Array:
        scores, m = scores.sum(axis=1), self.width
        near = sliding_window_view(np.pad(scores, [(0, 0), (0, 0), (m, m)]), 2 * m + 1, axis=2)
        return np.einsum("igp,jgp->ij", scores, near.sum(axis=-1))

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        if (np.abs(theta) > BOUNDS).any():
            return -np.inf, np.zeros(2), -np.eye(2)
        totals = self._terms(theta, self.spins[None]).sum(axis=(1, 2))
        return totals[0], totals[1:3], totals[[[3, 4], [4, 5]]]

    def parts(self, theta: Array, grids: Array) -> tuple[Array, Array]:
        terms = self._terms(theta, grids)
        scores = terms[1:3].reshape(2, grids.shape[1], len(grids), -1)
        return scores, -terms[3:].sum(axis=(1, 2))[[[0, 1], [1, 2]]]

    def _terms(self, theta: Array, grids: Array) -> Array:
        """What each row of each block adds to the objective and to its five derivatives."""
        padded = np.pad(grids.swapaxes(0, 1), [(0, 0), (0, 0), (1, 1)])
        windows = sliding_window_view(padded, self.width + 2, axis=2)
        windows = windows.reshape(len(padded), -1, self.width + 2)
        blocks, flanks = windows[..., 1:-1], windows[..., [0, -1]]
        terms = np.empty((6, *blocks.shape[:2]))
        self.passes += 1  # there are about four, but no telling how many
        this_pass = stage(self.progress, 1 - 0.6 ** (self.passes - 1), 1 - 0.6**self.passes)
        for part, report in stages(this_pass, [*chunks(blocks.shape[1], 1 << self.width, 1 << 13)]):
            terms[:, :, part] = -increments(theta, np.abs(blocks[:, part]), flanks[:, part], report)
        t = np.array([blocks.sum(axis=-1), (windows[..., 1:] * windows[..., :-1]).sum(axis=-1)])
        t[1, 1:] += (blocks[1:] * blocks[:-1]).sum(axis=-1)
        terms[0] += theta[0] * t[0] + theta[1] * t[1]
        terms[1:3] += t
        return terms


class Whole(ColumnBlocks):
    """The likelihood: one block, with the short side across it."""

    def __init__(self, spins: Array) -> None:
        upright = spins if spins.shape[0] >= spins.shape[1] else spins.T
        super().__init__(upright, upright.shape[1])

    @property
    def work(self) -> int:
        """A run of rows that miss the same cells costs only until the table settles."""
        present = self.spins != 0
        runs = 1 + int((present[1:] != present[:-1]).any(axis=1).sum())
        return min(len(present), SETTLING * runs) * (ROW_WORK + (1 << self.width))

    def moments(self, theta: Array) -> None:
        return None


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-300) ** exponent @ vectors.T
