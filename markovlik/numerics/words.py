"""The laws of words in a hidden chain, with their derivatives.

Hidden states switch by P, from its stationary law π, and show the symbol x with the chances in
the diagonal matrix Eₓ. The symbols x, y, … at the sites 0, g, … have the chance π Eₓ Pᵍ E_y … 1.
Words that begin alike share that product, so all the words on m sites cost about kᵐ steps.

A matrix A and its derivatives multiply as the block matrix [[A, ∂₁A, …], [0, A, 0, …], …] does, so
the same products give the derivatives of the chances.

A word's number is x + yk + …, with its oldest symbol as the lowest digit.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from markovlik.common import Array

Sites = tuple[int, ...]


class HiddenChain(NamedTuple):
    """K hidden states and k symbols: arrays of shape (..., K), (..., K, K) and (..., K, k)."""

    start: Array
    switches: Array
    emissions: Array


class WordLaws:
    """The words of a stack of hidden chains. `slopes` have an axis of d parameters after the stack.

    Examples
    --------
    >>> chain = HiddenChain(np.array([0.5, 0.5]), np.eye(2), np.array([[0.9, 0.1], [0.1, 0.9]]))
    >>> WordLaws(chain).law((0, 3)).round(2).tolist()
    [[0.41, 0.09, 0.09, 0.41]]
    """

    def __init__(self, chain: HiddenChain, slopes: HiddenChain | None = None) -> None:
        self.chain = chain
        *self._stack, self._states, self.k = chain.emissions.shape
        if slopes is None:
            slopes = HiddenChain(*(np.zeros((*self._stack, 0, *_own(x, chain))) for x in chain))
        start = np.concatenate([chain.start[..., None, :], slopes.start], axis=-2)
        self._switch = _with_slopes(chain.switches, slopes.switches)
        eye = np.eye(self._states)
        showing = [
            _with_slopes(chain.emissions[..., x, None] * eye, slopes.emissions[..., x, None] * eye)
            for x in range(self.k)
        ]
        self._steps = {0: np.stack(showing, axis=-1).reshape(*self._switch.shape[:-1], -1)}
        self._ends: dict[Sites, Array] = {(): start.reshape(*self._stack, -1, 1)}

    def ends(self, sites: Sites) -> Array:
        """The chance of each word with each last hidden state, and then its d derivatives.

        The shape is (..., 1 + d, K, words).
        """
        found = self._extended(sites)
        return found.reshape(*self._stack, -1, self._states, found.shape[-1])

    def law(self, sites: Sites) -> Array:
        """The chance of each word, and then its derivatives: (..., 1 + d, words)."""
        ends = self.ends(sites)
        return sum((ends[..., h, :] for h in range(1, self._states)), ends[..., 0, :])

    def _extended(self, sites: Sites) -> Array:
        if sites not in self._ends:
            gap = sites[-1] - sites[-2] if len(sites) > 1 else 0
            if gap not in self._steps:
                self._steps[gap] = np.linalg.matrix_power(self._switch, gap) @ self._steps[0]
            longer = self._steps[gap].mT @ self._extended(sites[:-1])
            self._ends[sites] = longer.reshape(*self._switch.shape[:-1], -1)
        return self._ends[sites]


@lru_cache(maxsize=256)
def subwords(sites: Sites, width: int, k: int) -> Array:
    """For each word of this width, the number of the word that it has at these sites.

    >>> subwords((0, 2), 3, 2).tolist()
    [0, 1, 0, 1, 2, 3, 2, 3]
    """
    words = np.arange(k**width, dtype=np.int32)
    return sum((words // k**site % k * k**i for i, site in enumerate(sites)), np.zeros_like(words))


def _own(part: Array, chain: HiddenChain) -> tuple[int, ...]:
    """The shape of a part of a chain, without the stack."""
    return part.shape[chain.start.ndim - 1 :]


def _with_slopes(matrix: Array, slopes: Array) -> Array:
    *stack, d, size, _ = slopes.shape
    blocks = np.zeros((*stack, 1 + d, size, 1 + d, size), matrix.dtype)
    for i in range(1 + d):
        blocks[..., i, :, i, :] = matrix
    blocks[..., 0, :, 1:, :] = slopes.swapaxes(-3, -2)
    return blocks.reshape(*stack, (1 + d) * size, -1)
