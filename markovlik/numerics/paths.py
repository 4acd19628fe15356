"""Simulated paths, a piece at a time.

Replicate i reads its own far-apart stretch of one stream of uniforms. So its path depends only on
the seed and on i: more replicates, a longer n, other pieces or another process leave it as it was.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from markovlik.common import Array, Seed, generator, whole
from markovlik.errors import LimitError
from markovlik.limits import MAX_SIMULATED_BYTES
from markovlik.numerics import chain
from markovlik.numerics.linalg import chunks

PIECE = 1 << 19

_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the golden section of the stream's period, 2¹²⁸


class Paths:
    """Paths of the chain Q that begin with the law `first`, and show `symbols[state]`."""

    def __init__(self, Q: Array, first: Array, symbols: Array, rng: Seed) -> None:
        self._Q, self._first, self._symbols = Q, first.cumsum(), symbols
        self._seed = generator(rng).integers(2**63, size=2)

    def pieces(self, replicates: slice, n: int) -> Iterator[Array]:
        """State numbers of shape (replicates, steps), which side by side make n steps."""
        numbers = range(replicates.start, replicates.stop)
        bits, position = np.random.PCG64DXSM(self._seed), 0
        draw = np.random.Generator(bits).random
        for part in chunks(n, max(len(numbers), 8), PIECE):
            uniforms = np.empty((len(numbers), part.stop - part.start))
            for i, row in zip(numbers, uniforms, strict=True):
                begin = i * _STRIDE + part.start
                bits.advance((begin - position) % 2**128)
                draw(out=row)
                position = begin + len(row)
            if part.start == 0:
                first = self._first.searchsorted(uniforms[:, 0] * self._first[-1], side="right")
                states = np.column_stack([first, chain.follow(self._Q, first, uniforms[:, 1:])])
            else:
                states = chain.follow(self._Q, states[:, -1], uniforms)
            yield self._symbols[states]

    def labelled(self, states: Sequence[str], n: object, replicates: object) -> Array:
        """Whole paths as the states' labels, of shape (replicates, n)."""
        n, replicates = whole("n", n, 2), whole("replicates", replicates, 1)
        labels = np.array(states)
        if n * replicates * labels.itemsize > MAX_SIMULATED_BYTES:
            raise LimitError(
                f"simulate returns at most {MAX_SIMULATED_BYTES // labels.itemsize:,} symbols of "
                f"this chain, not {n * replicates:,}. Ask for fewer, or use mk.study, which keeps "
                "no paths."
            )
        out = np.empty((replicates, n), labels.dtype)
        for part in chunks(replicates, 1, 512):
            at = 0
            for piece in self.pieces(part, n):
                out[part, at : at + piece.shape[1]] = labels[piece]
                at += piece.shape[1]
        return out
