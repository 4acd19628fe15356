"""The forecast of a chain of higher order, however deep its tree, with its intervals.

A forecast runs a first-order chain on the stretches of symbols that occur within the tree's
contexts, since the longest of them that ends a history is all that the future depends on. With F_s
its law after s steps, and B_u the chance of the target u steps on, the derivative of the forecast
for step t in the chance of a move from v to w is Σ_s F_s(v) B_{t−1−s}(w).
"""

import numpy as np
from scipy import sparse

from markovlik.common import Array
from markovlik.engine.shares import Shares
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_FORECAST_CELLS
from markovlik.text import several
from markovlik.transitions.contexts.tree import Tree


class TreeForecast:
    """The `laws`, of shape (steps, k), of the symbols after the codes `start`."""

    def __init__(self, tree: Tree, start: list[int], steps: int) -> None:
        self.tree, k, base = tree, tree.k, tree.k + 1
        self._known = [np.zeros(1, int), np.arange(k), *tree.contexts[2:]]
        for j in range(tree.depth - 1, 1, -1):
            self._known[j] = np.union1d(self._known[j], self._known[j + 1] // base)
        keys = np.concatenate(self._known)
        keys = keys.astype(object) if base ** len(self._known) >= 2**63 else keys
        length = np.repeat(np.arange(len(self._known)), list(map(len, self._known)))
        start = start[-max(tree.depth, 1) :]
        key = sum(code * base**j for j, code in enumerate(reversed(start)))
        if ((length > len(start)) & (keys % base ** len(start) == key)).any():
            raise DataError(
                f"What follows depends on more than the last {several(len(start), 'symbol')}. "
                f"Start from {tree.depth}, oldest first."
            )
        first = self._longest(np.array([key], keys.dtype), np.array([len(start)]))[0]

        digits = (np.where(j < length, keys // base**j % base, base) for j in range(tree.depth))
        law = tree.read((x.astype(np.intp) for x in digits), len(keys))
        self._newest, self.trials = (keys % base).astype(np.intp), tree.totals[law[first]]
        # A state that was never left has no law of its own, and keeps what reaches it.
        self.ends = np.setdiff1d(np.arange(k), tree.contexts[1]) if tree.depth else np.zeros(0, int)
        held = np.isin(self._newest, self.ends)
        sizes = np.where(held, 0, np.diff(tree.counts.indptr)[law])
        if steps * sizes.sum() > MAX_FORECAST_CELLS:
            raise LimitError(_too_long(int(sizes.sum())))
        self._from = np.repeat(np.arange(len(keys)), sizes)
        offsets = tree.counts.indptr[law] - np.cumsum(sizes) + sizes
        self._cell = np.arange(sizes.sum()) + offsets[self._from]
        longer = keys[self._from] * base + tree.counts.indices[self._cell].astype(keys.dtype)
        self._to = self._longest(longer, length[self._from] + 1)
        moves = tree.p[self._cell], (self._from, self._to)
        self._P = sparse.csr_array(moves, (len(keys),) * 2) + sparse.diags_array(held.astype(float))
        self._F = np.zeros((steps + 1, len(keys)))
        self._F[0, first] = 1
        for t in range(steps):
            self._F[t + 1] = self._F[t] @ self._P
        self.laws = np.array([np.bincount(self._newest, F, k) for F in self._F[1:]]).clip(max=1)

    def limits(self, shares: Shares, level: float) -> Array:
        """Of shape (steps, k, 2)."""
        (steps, k), moves = self.laws.shape, len(self._cell)
        if steps * moves * k > MAX_FORECAST_CELLS:
            raise LimitError(_too_long(moves * k))
        onward, B = np.eye(k)[self._newest], np.empty((moves, steps, k))
        for u in range(steps):
            B[:, -1 - u], onward = onward[self._to], self._P @ onward
        F, ends = self._F.T[self._from][:, None], []
        parts = np.ones(moves), (self._cell, np.arange(moves))
        by_cell = sparse.csr_array(parts, (len(self.tree.p), moves))
        for t, p in enumerate(self.laws, 1):
            slopes = by_cell @ (F[..., :t] @ B[:, -t:])[:, 0]
            p = np.where(p > 1 - 1e-12, 1, p)  # a certainty, but for rounding
            ends.append(shares.limits(p, shares.along(slopes), self.trials, level))
        return np.array(ends)

    def _longest(self, keys: Array, length: Array) -> Array:
        """The longest known stretch that ends each of these histories."""
        found, offset = np.zeros(len(keys), np.intp), 0
        for j, known in enumerate(self._known):
            suffix = keys % (self.tree.k + 1) ** j
            place = np.searchsorted(known, suffix).clip(max=len(known) - 1)
            found = np.where((known[place] == suffix) & (j <= length), offset + place, found)
            offset += len(known)
        return found


def _too_long(each: int) -> str:
    return (
        f"This chain can be followed for {several(MAX_FORECAST_CELLS // each, 'step')}. Ask for "
        "fewer, merge its contexts, or lower its order."
    )
