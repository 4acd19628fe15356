"""How the pairs of a sample are strung into unbroken runs, which counts alone do not say."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.numerics import chain


@dataclass(frozen=True, eq=False)
class Runs:
    """The runs of a stack of samples that share their lengths.

    `lengths` lists the numbers of pairs that occur, and `starts[i, sample, a]` counts the runs of
    `lengths[i]` pairs that begin in state a. `known` is false where both are a guess.
    """

    lengths: Array
    starts: Array
    known: bool = True

    @classmethod
    def single(cls, pairs: int, first: ArrayLike, k: int) -> "Runs":
        """One run in each sample, from the states numbered in `first`."""
        return cls(np.array([pairs]), np.eye(k)[np.asarray(first)][None])

    @classmethod
    def of(cls, data: Data, shortest: int = 2) -> "Runs":
        """The runs of at least `shortest` symbols, as a stack of one.

        A table shows only how often each state is left more than it is entered. A small surplus
        is read as the starts of a few long runs, and a large one as separate pairs.
        """
        if isinstance(data, Sequences):
            first, symbols = (part[data.runs[1] >= shortest] for part in data.runs)
            lengths, index = np.unique(symbols - 1, return_inverse=True)
            starts = np.zeros((len(lengths), 1, len(data.states)))
            np.add.at(starts.reshape(-1), index * len(data.states) + first, 1)
            return cls(lengths, starts)
        pairs, n = data.counts(2), data.n_pairs
        left = pairs.sum(axis=1)
        surplus = np.maximum(left - pairs.sum(axis=0), 0)
        if surplus.sum() > max(1, 0.1 * n**0.5):
            return cls(np.array([1]), left[None, None].astype(float), known=False)
        starts = surplus.astype(float) if surplus.any() else left / n
        return cls(np.array([n // max(1, surplus.sum())]), starts[None, None])

    @property
    def count(self) -> Array:
        """The number of runs of each length."""
        return self.starts[:, 0].sum(axis=-1).round()

    def take(self, samples: Array) -> "Runs":
        return replace(self, starts=self.starts[:, samples])

    def cut(self, longest: int) -> "Runs":
        """The runs in pieces of at most `longest` pairs. Only their lengths are meaningful."""
        lengths = np.minimum(self.lengths, longest)
        pieces = np.maximum(self.lengths, 1) / np.maximum(lengths, 1)
        return replace(self, lengths=lengths, starts=self.starts * pieces[:, None, None])

    def expected_rows(self, P: Array, width: int = 2) -> Array:
        """How often each state is expected to be left, for P of shape (samples, ..., k, k).

        More generally, how often a window of this width is expected to begin in it.
        """
        windows = np.maximum(self.lengths + 2 - width, 0)
        return np.einsum("lsa,ls...ab->s...b", self.starts, chain.visits(P, windows))
