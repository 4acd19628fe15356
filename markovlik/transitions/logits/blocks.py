"""The blocks of cluster-robust errors, and how much each can sway a logit.

A group of few records draws the fit toward those records, which hides their spread. So, after Bell
and McCaffrey, a block's squared score is divided by 1 − h, where h is the leverage of its mean row,
and each quantity has the degrees of freedom of the blocks that it rests on.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.data import Sequences, counting
from markovlik.data.store import FEWEST_STRETCHES, stretch_trust
from markovlik.engine.calendar import ALONE
from markovlik.engine.sandwich import FEWEST_BLOCKS, jackknife
from markovlik.numerics.linalg import chunks, divide
from markovlik.transitions.design import Span
from markovlik.transitions.frame import ModelFrame


class Blocking(NamedTuple):
    """The `block` of each of a frame's steps, and the `sizes` of the blocks."""

    block: Array
    sizes: Array
    trust: float
    of_records: bool


class Influence:
    """Of the blocks on one logit, whose frame's `steps` lie in these rows of its design x."""

    def __init__(self, blocking: Blocking, x: Array, steps: Array, row: Array, span: Span) -> None:
        self.sizes, self.x, self.span = blocking.sizes, x, span
        firsts = np.searchsorted(blocking.block[steps], np.arange(len(self.sizes) + 1))
        shape = len(self.sizes), x.shape[1]
        self._members = sparse.csr_array((np.ones(len(row)), row, firsts), shape)

    @cached_property
    def leverage(self) -> Array:
        """Of each block's mean row: 1/g for one of g equal records that make up a group."""
        totals = (self._members @ self.x.T).T
        return divide(self.span.leverage(totals), totals[0])

    @property
    def factors(self) -> Array:
        """For each block's score. The engine allows for the leverage that it has by its size."""
        spare = (1 - self.leverage) * (self.leverage < ALONE)
        return np.sqrt(np.maximum(divide(1 - self.sizes / self.sizes.sum(), spare), 1))

    def degrees(self, x: Array) -> Array:
        """The degrees of freedom of the robust error of log odds at each column of x.

        They are Satterthwaite's, from each block's share of the variance: g − 1 for a mean of g
        equal records, and about Welch's for a difference of two means.
        """
        weights = self.span.inverse @ x
        parts = chunks(x.shape[1], self.x.shape[1], 1 << 20)
        shares = np.hstack([self._members @ (self.x.T @ weights[:, j]) ** 2 for j in parts])
        shares = divide(shares, shares.sum(axis=0))
        found = divide((1 - self.leverage) @ shares, (shares**2).sum(axis=0))
        return np.clip(found, 1, jackknife(self.sizes[self.sizes > 0])[1])


def blocking_of(
    frame: ModelFrame, influences: Callable[[Blocking], list[Influence]]
) -> Blocking | None:
    """The data's own blocks; but stretches where the terms single out every record."""
    data = frame.data
    if not isinstance(data, Sequences) or not data.store.n_blocks:
        return None

    def between(edges: Array, trust: float, of_records: bool) -> Blocking | None:
        sizes = np.diff(np.searchsorted(frame.at, edges))
        if np.count_nonzero(sizes) < (FEWEST_BLOCKS if of_records else FEWEST_STRETCHES):
            return None
        return Blocking(np.arange(len(sizes)).repeat(sizes), sizes, trust, of_records)

    found = between(data.store.edges, data.store.trust, data.clustered)
    if found and found.of_records and np.count_nonzero(found.sizes) <= len(frame.x):
        leverage = np.array([influence.leverage for influence in influences(found)])
        if (leverage[leverage > 0] >= ALONE).all():
            found = None
    if found is None and data.clustered:
        edges = counting.stretches(data.codes, len(data.states))
        return between(edges, stretch_trust(len(frame.source)), False)
    return found
