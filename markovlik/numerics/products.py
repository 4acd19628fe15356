"""A long product of small matrices, as a tree of products of pairs.

Neighbours are multiplied in pairs, level by level, so n factors take log₂ n array operations.
Each distinct pair is worked out once: at the lowest levels of a sequence there are very few. Every
product is divided by the sum of its entries, and the logarithms of those sums are kept.

All nodes lie in one table of shape (..., K, K, nodes): first the factors, then level after level.
With the nodes innermost, each of NumPy's loops runs along a whole level.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.numerics.linalg import chunks

FEW_PAIRS = 64
"""A level with fewer pairs is not searched for repeats, which would cost more than they save."""
FEWEST_AT_ONCE = 256
"""Nodes in one array operation. NumPy's loops run along them, and shorter loops are slow."""
MOST_AT_ONCE = 1 << 14
"""Nodes in one step of a descent. More would only fill the memory and miss the cache."""
TIMES = "...ikn,...kjn->...ijn"

SplitRule = Callable[[Array, Array, Array], tuple[Array, Array]]
"""From what some nodes carry, and their left and right children: what those children carry."""


class ProductTree:
    """The plan of one product. Pieces are multiplied out first, and then joined.

    Parameters
    ----------
    steps : which of the `kinds` distinct factors stands at each place.
    lengths : of the pieces, which are not empty and together hold all the steps.
    """

    def __init__(self, steps: Array, kinds: int, lengths: Array) -> None:
        used, nodes = np.flatnonzero(np.bincount(steps, minlength=kinds)), np.zeros(kinds, np.intp)
        nodes[used] = np.arange(len(used))
        self.used, self.n = used, len(steps)
        self.levels: list[slice] = []
        self._staged: tuple[int, list[tuple[slice, Array, Array]]] = 0, []
        pairs = [np.zeros((2, len(used)), np.intp)]
        pieces = self._reduce(nodes[steps], lengths, pairs, sharing=len(used) < len(steps))
        self.first_join = self._count
        (self.root,) = self._reduce(pieces, np.array([len(pieces)]), pairs, sharing=False)
        self.left, self.right = np.concatenate(pairs, axis=1, dtype=np.int32)
        self.repeats = np.zeros(self._count, np.int32)
        """How often each node stands in the product."""
        self.repeats[self.root] = 1
        for level in reversed(self.levels):
            for children in (self.left, self.right):
                np.add.at(self.repeats, children[level], self.repeats[level].copy())

    @property
    def _count(self) -> int:
        return self.levels[-1].stop if self.levels else len(self.used)

    def _reduce(self, nodes: Array, lengths: Array, pairs: list[Array], sharing: bool) -> Array:
        """Add levels until each piece is one node. The odd one out waits for the next level."""
        while len(nodes) > len(lengths):
            count, kept = self._count, (lengths + 1) // 2
            ends, odd = np.cumsum(kept), lengths % 2
            first = 2 * np.arange(ends[-1]) - np.repeat(np.cumsum(odd) - odd, kept)
            paired = np.ones(len(first), bool)
            paired[ends[odd == 1] - 1] = False
            at = first[paired]
            pair, which = np.stack([nodes[at], nodes[at + 1]]), np.arange(len(at))
            if sharing and len(at) > FEW_PAIRS:
                which, distinct = pd.factorize(pair[0] * count + pair[1])
                pair, sharing = np.stack(np.divmod(distinct, count)), len(distinct) < len(at)
            nodes, lengths = nodes[first], kept
            nodes[paired] = count + which
            pairs.append(pair)
            self.levels.append(slice(count, count + pair.shape[1]))
        return nodes

    @cached_property
    def spans(self) -> Array:
        """The number of steps under each node."""
        spans = np.ones(self._count, np.int32)
        for level in self.levels:
            spans[level] = spans[self.left[level]] + spans[self.right[level]]
        return spans

    def _stages(self, table: Array) -> list[tuple[slice, Array, Array]]:
        """Nodes with their children, from the bottom, in parts that stay in the cache."""
        width = math.prod(table.shape[:-1])
        if width != self._staged[0]:  # a climb asks for the same width again and again
            budget = max(1 << 15, FEWEST_AT_ONCE * width)
            parts = [
                slice(level.start + part.start, level.start + part.stop)
                for level in self.levels
                for part in chunks(level.stop - level.start, width, budget)
            ]
            self._staged = width, [(part, self.left[part], self.right[part]) for part in parts]
        return self._staged[1]

    def _table(self, factors: Array) -> Array:
        table = np.empty((*factors.shape[:-1], self._count))
        table[..., : len(self.used)] = factors.take(self.used, axis=-1)
        return table

    @np.errstate(invalid="ignore")
    def up(self, factors: Array) -> tuple[Array, Array]:
        """Every node's product, and the sum (..., 1, 1, nodes) that it was divided by."""
        table = self._table(factors)
        sums = np.ones((*table.shape[:-3], 1, 1, self._count))
        for nodes, left, right in self._stages(table):
            product = np.einsum(TIMES, table.take(left, axis=-1), table.take(right, axis=-1))
            sums[..., nodes] = total = product.sum(axis=(-3, -2), keepdims=True)
            np.divide(product, total, out=table[..., nodes])
        return table, sums

    def down(self, table: Array, sums: Array, top: Array) -> Array:
        """The gradient in each node's product, before its division, from that in the root."""
        gradient = np.zeros(table.shape)
        gradient[..., self.root] = top
        flat, rows = gradient.ravel(), np.arange(0, table.size, self._count)[:, None]
        for nodes, left, right in reversed(self._stages(table)):
            own = gradient[..., nodes]
            own /= sums[..., nodes]
            to_left = np.einsum("...ijn,...kjn->...ikn", own, table.take(right, axis=-1))
            to_right = np.einsum("...ikn,...ijn->...kjn", table.take(left, axis=-1), own)
            np.add.at(flat, (rows + left).ravel(), to_left.ravel())
            np.add.at(flat, (rows + right).ravel(), to_right.ravel())
        return gradient

    def slopes(
        self, table: Array, sums: Array, gradient: Array, slopes: Array
    ) -> tuple[Array, Array]:
        """Every node's derivatives (d, K, K, nodes), from the factors', and Σ ⟨G, ∂ₐL ∂ᵦR⟩.

        That sum over the nodes, with its transpose, is what the products add to the Hessian.
        """
        out, d = self._table(slopes), len(slopes)
        cross = np.zeros((d, d))
        for nodes, left, right in self._stages(out):
            on_left, on_right = out.take(left, axis=-1), out.take(right, axis=-1)
            pulled = np.einsum("aikn,ijn->akjn", on_left, gradient[..., nodes])
            cross += pulled.reshape(d, -1) @ on_right.reshape(d, -1).T
            product = np.einsum(TIMES, on_left, table.take(right, axis=-1) / sums[..., nodes])
            product += np.einsum(TIMES, table.take(left, axis=-1) / sums[..., nodes], on_right)
            out[..., nodes] = product
        return out, cross

    def best(self, logs: Array) -> Array:
        """The table of `up` for the likeliest path: maxima of sums of logarithms."""
        table = self._table(logs)
        for nodes, left, right in self._stages(table):
            through = table.take(left, axis=-1)[:, :, None] + table.take(right, axis=-1)
            table[..., nodes] = through.max(axis=1)
        return table

    def descend(
        self, carried: Array, split: SplitRule, *, to_pieces: bool = False
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Carry something from the root to each step or piece: its node, place and load."""
        floor = self.first_join if to_pieces else len(self.used)
        waiting: list[tuple[Array, ...]] = [
            (np.array([self.root]), np.zeros(1, np.intp), carried[..., None])
        ]
        while waiting:
            nodes, places, carried = waiting.pop()
            if (done := nodes < floor).any():
                yield nodes[done], places[done], carried.compress(done, axis=-1)
                if done.all():
                    continue
                nodes, places, carried = (a.compress(~done, -1) for a in (nodes, places, carried))
            left, right = self.left[nodes], self.right[nodes]
            on_left, on_right = split(carried, left, right)
            halves: list[tuple[Array, ...]] = [
                (left, places, on_left),
                (right, places + self.spans[left], on_right),
            ]
            if len(nodes) < MOST_AT_ONCE:
                halves = [tuple(np.concatenate(x, axis=-1) for x in zip(*halves, strict=True))]
            waiting += halves
