"""Simulated paths, a piece at a time.

Replicate i reads its own far-apart stretch of one stream of uniforms. So its path depends only on
the seed and on i: more replicates, a longer n or other pieces leave it as it was.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, Seed, generator, whole
from markovlik.errors import LimitError, MarkovlikError, ModelError
from markovlik.limits import MAX_SIMULATED_BYTES
from markovlik.models import Model
from markovlik.numerics import chain
from markovlik.numerics.linalg import chunks
from markovlik.text import listed
from markovlik.theory.departures import one_theta
from markovlik.theory.truth import Truth

PIECE = 1 << 19

_STRIDE = 0x9E3779B97F4A7C15F39CC0605CEDC835  # the golden section of the stream's period, 2¹²⁸


class Paths:
    """Paths of the chain Q that begin with the law `first`, and show `symbols[state]`."""

    def __init__(self, Q: Array, first: Array, symbols: Array, rng: Seed) -> None:
        self._Q, self._first, self._symbols = Q, first.cumsum(), symbols
        self._bits = np.random.PCG64DXSM(generator(rng).integers(2**63, size=2))
        self._draw, self._position = np.random.Generator(self._bits).random, 0

    @classmethod
    def of(cls, truth: Truth, rng: Seed) -> "Paths":
        return cls(truth.Q, truth.law, truth.words % truth.k, rng)

    def pieces(self, replicates: slice, n: int) -> Iterator[Array]:
        """State numbers of shape (replicates, steps), which side by side make n steps."""
        numbers = range(replicates.start, replicates.stop)
        for part in chunks(n, max(len(numbers), 8), PIECE):
            uniforms = np.empty((len(numbers), part.stop - part.start))
            for i, row in zip(numbers, uniforms, strict=True):
                begin = i * _STRIDE + part.start
                self._bits.advance((begin - self._position) % 2**128)
                self._draw(out=row)
                self._position = begin + len(row)
            if part.start == 0:
                first = self._first.searchsorted(uniforms[:, 0] * self._first[-1], side="right")
                states = np.column_stack([first, chain.follow(self._Q, first, uniforms[:, 1:])])
            else:
                states = chain.follow(self._Q, states[:, -1], uniforms)
            yield self._symbols[states]


def simulate(
    model: Model,
    theta: ArrayLike | None,
    n: int,
    replicates: int = 1,
    *,
    rng: Seed = None,
    truth: ArrayLike | None = None,
    start: object = None,
) -> Array:
    """Simulated chains as state labels, of shape (replicates, n), which `fit` takes as they are.

    With the same seed these are the very chains that `study` fits.

    Parameters
    ----------
    n : int
        The number of symbols in each chain.
    truth : array of shape (k, k), (k, k, k), ..., optional
        A chain to simulate in place of the model's, as for `least_false`. `theta` is not read.
    start : a state's label, optional
        Where the model's chains begin. By default they begin in equilibrium.

    Examples
    --------
    >>> import markovlik as mk
    >>> simulate(mk.models.reflecting_walk(k=3), [0.5], 4, replicates=2, rng=1, start=2).shape
    (2, 4)
    """
    n, replicates = whole("n", n, 2), whole("replicates", replicates, 1)
    if truth is None:
        P = model.matrix(one_theta(model, theta))
        paths = Paths(P, _first_law(model, P, start), np.arange(len(P)), rng)
    elif start is None:
        paths = Paths.of(Truth(model, truth), rng)
    else:
        raise MarkovlikError(
            "A true chain begins in its equilibrium: give truth or start, not both."
        )
    labels = np.array(model.states)
    if n * replicates * labels.itemsize > MAX_SIMULATED_BYTES:
        raise LimitError(
            f"simulate returns at most {MAX_SIMULATED_BYTES // labels.itemsize:,} symbols of this "
            f"model, not {n * replicates:,}. Ask for fewer, or use mk.study, which keeps no paths."
        )
    out = np.empty((replicates, n), labels.dtype)
    for part in chunks(replicates, 1, 512):
        at = 0
        for piece in paths.pieces(part, n):
            out[part, at : at + piece.shape[1]] = labels[piece]
            at += piece.shape[1]
    return out


def _first_law(model: Model, P: Array, start: object) -> Array:
    if start is not None:
        if str(start) not in model.states:
            raise ModelError(f"start must be one of {listed(model.states)}, not {start!r:.60}.")
        return 1.0 * (np.array(model.states) == str(start))
    if len(chain.classes(P)[0]) > 1:
        raise ModelError(
            "At this θ the chain is reducible, so it has no equilibrium on all its states to begin "
            f"in. Give its first state, such as start={model.states[0]!r}."
        )
    return chain.stationary(P)
