"""The forward recursion, once for every model with hidden states.

    L = e₁ᵀ M₁ M₂ … Mₙ 1,

where Mₜ[i, j] is the chance of moving from hidden state i to j and of what was seen at step t. A
record's first matrix has equal rows, each its starting law times the chance of what was seen, so
it forgets what came before: any number of records make one product.

With αₜ the product before step t and βₜ that after it, the gradient of log L in Mₜ is αₜ βₜᵀ / L.
Times Mₜ it is the chance of each hidden move given all the data, which is the E-step.

Matrices have shape (K, K, kinds), and `steps` says which kind stands at each step. Long data are
taken a stretch at a time, so the working memory does not grow with their length.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from markovlik.common import Array
from markovlik.numerics.products import ProductTree

STRETCH = 1 << 19


@dataclass(frozen=True, eq=False)
class Derivatives:
    """The log-likelihood's derivatives, for matrices that depend on d parameters.

    Attributes
    ----------
    gradient : in the matrices, (K, K, kinds).
    curvature : the Hessian, (d, d), but for the gradient times the matrices' second derivatives.
    scores : (blocks, d), each of a block given all before it, so that they are uncorrelated.
    """

    value: float
    gradient: Array
    curvature: Array
    scores: Array


class Forward:
    """The recursion's plan for one data set. Impossible data give −∞, and NaN for all else.

    Parameters
    ----------
    steps : the kind of each step's matrix, from 0 to `kinds` − 1.
    blocks : where each block of steps begins, from 0. Records make the quickest blocks.
    stretch : the most steps that are worked on at once.

    Examples
    --------
    >>> first, stay = [[0.5, 0.1], [0.5, 0.1]], [[0.9, 0.0], [0.0, 0.2]]
    >>> matrices = np.stack([first, stay], axis=-1)
    >>> forward = Forward(np.array([0, 1, 1]), kinds=2)
    >>> np.exp(forward.value(matrices)).round(3).item(), forward.path(matrices).tolist()
    (0.409, [0, 0, 0])
    """

    def __init__(
        self, steps: Array, kinds: int, blocks: Array | None = None, *, stretch: int = STRETCH
    ) -> None:
        self.steps, self.n = steps, len(steps)
        self.blocks = np.zeros(1, np.intp) if blocks is None else blocks
        self._begins = range(0, self.n, stretch)
        self._trees = []
        for begin in self._begins:
            end = min(begin + stretch, self.n)
            inner = self.blocks[slice(*self.blocks.searchsorted([begin + 1, end]))]
            lengths = np.diff(np.unique([begin, *inner.tolist(), end]))
            self._trees.append(ProductTree(steps[begin:end], kinds, lengths))

    @np.errstate(all="ignore")
    def value(self, matrices: Array) -> Array:
        """log L, for matrices with any leading axes."""
        value, before = np.zeros(()), _first(matrices)
        for tree in self._trees:
            table, sums = tree.up(matrices)
            before, gain = _advance(tree, table, sums, before)
            value = value + gain
        return np.where(np.isnan(value), -np.inf, value)

    @np.errstate(all="ignore")
    def gradient(self, matrices: Array) -> tuple[Array, Array]:
        """log L and its gradient in the matrices, which may have leading axes."""
        value, gradient = np.zeros(()), np.zeros(matrices.shape)
        for tree, table, sums, before, after, gain in self._sweep(matrices):
            own = tree.down(table, sums, _top(table[..., tree.root], before, after))
            gradient[..., tree.used] += own[..., : len(tree.used)]
            value = value + gain
        return np.where(np.isnan(value), -np.inf, value), gradient

    @np.errstate(all="ignore")
    def derivatives(self, matrices: Array, slopes: Array) -> Derivatives:
        """Exact derivatives, from the matrices' own, which have shape (d, K, K, kinds)."""
        d, K = slopes.shape[:2]
        value, gradient, cross = 0.0, np.zeros(matrices.shape), np.zeros((d, d))
        scores, moving = np.zeros((len(self.blocks), d)), np.zeros((d, K))
        for begin, (tree, table, sums, before, after, gain) in zip(
            self._begins, self._sweep(matrices), strict=True
        ):
            root = table[..., tree.root]
            own = tree.down(table, sums, _top(root, before, after))
            gradient[..., tree.used] += own[..., : len(tree.used)]
            nodes, part = tree.slopes(table, sums, own, slopes)
            cross += part + moving @ (nodes[..., tree.root] @ after).T / (before @ root @ after)
            value += float(gain)

            def through(
                forward: Array, at: Array, table: Array = table, nodes: Array = nodes
            ) -> Array:
                """α and its derivatives, (1 + d, K, n), after these nodes, with α summing to 1."""
                out = np.einsum("ain,ijn->ajn", forward, table.take(at, axis=-1))
                out[1:] += np.einsum("in,aijn->ajn", forward[0], nodes.take(at, axis=-1))
                return out / out[0].sum(axis=0)

            forward = np.vstack([before, moving])
            for at, places, start in tree.descend(
                forward, lambda forward, left, _: (forward, through(forward, left)), to_pieces=True
            ):
                block = self.blocks.searchsorted(begin + places, "right") - 1
                np.add.at(scores, block, (through(start, at) - start)[1:].sum(axis=1).T)
            moving = through(forward[..., None], np.array([tree.root]))[1:, :, 0]
        total = scores.sum(axis=0)
        curvature = cross + cross.T - np.outer(total, total)
        return Derivatives(-np.inf if np.isnan(value) else value, gradient, curvature, scores)

    def laws(self, matrices: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Places of steps, in parts and in no order, with α and β there: (K, places), of sum 1."""
        for begin, (tree, table, _, before, after, _) in zip(
            self._begins, self._sweep(matrices), strict=True
        ):

            def split(ends: Array, left: Array, right: Array, table: Array = table) -> tuple:
                first, second = ends.copy(), ends.copy()
                first[1] = _unit(np.einsum("ijn,jn->in", table.take(right, axis=-1), ends[1]), 0)
                second[0] = _unit(np.einsum("in,ijn->jn", ends[0], table.take(left, axis=-1)), 0)
                return first, second

            for _, places, ends in tree.descend(np.stack([before, after]), split):
                yield begin + places, ends[0], ends[1]

    @np.errstate(all="ignore")
    def filtered(self, matrices: Array) -> Array:
        """The law of the hidden state before each step, given the steps before it: (K, n)."""
        out = np.empty((len(matrices), self.n))
        for places, before, _ in self.laws(matrices):
            out[:, places] = before
        return out

    @np.errstate(all="ignore")
    def posterior(self, matrices: Array) -> Array:
        """The law of the hidden state after each step, given all the data: (K, n)."""
        out = np.empty((len(matrices), self.n))
        for places, before, after in self.laws(matrices):
            own = matrices.take(self.steps[places], axis=-1)
            out[:, places] = _unit(np.einsum("in,ijn->jn", before, own) * after, 0)
        return out

    @np.errstate(all="ignore")
    def path(self, matrices: Array) -> Array:
        """The hidden state after each step on the likeliest path: Viterbi's, (n,)."""
        logs, K = np.log(matrices), len(matrices)
        ahead = [np.zeros(K)]  # the best that each state can do after each stretch
        for tree in self._trees[:0:-1]:
            ahead.append((tree.best(logs)[..., tree.root] + ahead[-1]).max(axis=1))
        path, state = np.empty(self.n, np.min_scalar_type(K)), 0
        for begin, tree, after in zip(self._begins, self._trees, ahead[::-1], strict=True):
            table = tree.best(logs)

            def split(ends: Array, left: Array, right: Array, table: Array = table) -> tuple:
                middle = (table[ends[0], :, left] + table[:, ends[1], right].T).argmax(axis=1)
                return np.stack([ends[0], middle]), np.stack([middle, ends[1]])

            first, state = state, int((table[state, :, tree.root] + after).argmax())
            for _, places, ends in tree.descend(np.array([first, state]), split):
                path[begin + places] = ends[1]
        return path

    def _sweep(
        self, matrices: Array
    ) -> Iterator[tuple[ProductTree, Array, Array, Array, Array, Array]]:
        """Each stretch's tree, table and sums, α before it, β after it, and its share of log L."""
        before = _first(matrices)
        ahead = [np.ones(before.shape)]
        for tree in self._trees[:0:-1]:
            root = tree.up(matrices)[0][..., tree.root]
            ahead.append(_unit(np.einsum("...ij,...j->...i", root, ahead[-1]), -1))
        for tree, after in zip(self._trees, ahead[::-1], strict=True):
            table, sums = tree.up(matrices)
            following, gain = _advance(tree, table, sums, before)
            yield tree, table, sums, before, after, gain
            before = following


def _first(matrices: Array) -> Array:
    return np.broadcast_to(np.eye(matrices.shape[-2])[0], matrices.shape[:-2])


@np.errstate(all="ignore")
def _advance(tree: ProductTree, table: Array, sums: Array, before: Array) -> tuple[Array, Array]:
    """α after a stretch, and the stretch's log-likelihood given all before it."""
    after = np.einsum("...i,...ij->...j", before, table[..., tree.root])
    return _unit(after, -1), np.log(after.sum(axis=-1)) + np.log(sums[..., 0, 0, :]) @ tree.repeats


def _top(root: Array, before: Array, after: Array) -> Array:
    both = before[..., :, None] * after[..., None, :]
    return both / (both * root).sum(axis=(-2, -1), keepdims=True)


@np.errstate(all="ignore")
def _unit(weights: Array, axis: int) -> Array:
    return weights / weights.sum(axis=axis, keepdims=True)
