"""The contexts of a chain of higher order, as a tree that is read from the newest symbol back.

A context that is not split has a row of probabilities. One that is split has children, one symbol
longer, and those that it does not keep share one row, such as "*A". A history that is too short
for the tree, or new to it, takes the pooled law of the longest context that it reaches.

Merging seeks the tree with the best BIC. From the leaves up, the children of a context are ranked
by how much better they do than under their parent's law, and the best number of them is kept.
Other subsets are not tried, so where children tie, their order decides.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from markovlik.common import Array
from markovlik.data.counting import rank
from markovlik.data.words import Words


class Level:
    """The chain fitted to complete words. A context's words are neighbours, from `first` on."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.contexts, self.of_word = rank(words.keys // words.base)
        self.totals = np.bincount(self.of_word, words.counts)
        self.sizes = np.bincount(self.of_word)
        self.first = np.cumsum(self.sizes) - self.sizes
        self.probability = words.counts / self.totals[self.of_word]

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Of shape (contexts, k)."""
        following = (self.words.keys % self.words.base).astype(np.intp)
        parts = self.words.counts, following, np.append(self.first, len(following))
        return sparse.csr_array(parts, (len(self.contexts), self.words.base - 1), dtype=float)

    def under(self, shorter: "Level") -> tuple[Array, Array]:
        """The place in `shorter` of each word, and of each context, without its oldest symbol."""
        size = self.words.base**shorter.words.width
        word = np.searchsorted(shorter.words.keys, self.words.keys % size)
        return word, shorter.of_word[word[self.first]]


@dataclass(frozen=True, eq=False)
class Tree:
    """The contexts that are kept, which are its nodes, from the empty one on.

    Attributes
    ----------
    contexts : for each length, the numbers of the nodes of that length.
    branches : for each node but the root, its parent times k + 2, plus its oldest symbol.
    counts : (laws, k); first the rows, and then the pooled laws of the nodes that are split.
    owner, shared : for each row, its node, and whether it is for that node's other children.
    other, short : for each node, the law of a history that goes on to no child, or ends there.
    """

    contexts: list[Array]
    branches: pd.Index
    counts: sparse.csr_array
    owner: Array
    shared: Array
    other: Array
    short: Array

    @property
    def k(self) -> int:
        return int(self.counts.shape[1])

    @property
    def depth(self) -> int:
        return len(self.contexts) - 1

    @cached_property
    def totals(self) -> Array:
        return self.counts.sum(axis=1)

    @cached_property
    def law(self) -> Array:
        """Of each cell, which is a stored entry of `counts`."""
        return np.repeat(np.arange(len(self.totals)), np.diff(self.counts.indptr))

    @cached_property
    def p(self) -> Array:
        """Of each cell."""
        return self.counts.data / self.totals[self.law]

    def cell(self, law: Array, following: Array) -> Array:
        """The cell of each of these steps; -1 for one that was never seen."""
        keys, wanted = self.law * self.k + self.counts.indices, law * self.k + following
        place = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[place] == wanted, place, -1)

    def read(self, histories: Iterable[Array], n: int) -> Array:
        """The laws of n histories, given as arrays of symbols from the newest back.

        The symbol k ends a history, and k + 1 stands for one that leads to no child.
        """
        node, law, going = np.zeros(n, np.intp), np.zeros(n, np.intp), np.arange(n)
        for _, symbols in zip(range(self.depth), histories, strict=False):
            symbol = symbols[going]
            child = self.branches.get_indexer(node * (self.k + 2) + symbol) + 1
            law[going] = np.where(symbol == self.k, self.short[node], self.other[node])
            going, node = going[child > 0], child[child > 0]
        law[going] = self.short[node]
        return law

    def spell(self, states: list[str]) -> Array:
        """Each row's context, oldest symbol first."""
        if not self.depth:
            return np.array(["(any)"], object)
        if all(len(state) == 1 for state in states) and "*" not in states:
            # A space at either end of a context would be invisible.
            states, between = [state.replace(" ", "␣") for state in states], ""
        else:
            between = " | " if any(" " in state for state in states) else " "
        labels, names = np.array(states, object), np.full(len(self.other), "", object)
        parent, symbol = np.divmod(np.append(0, self.branches), self.k + 2)
        ends = np.cumsum([len(level) for level in self.contexts])
        names[1 : ends[1]] = labels[symbol[1 : ends[1]]]
        for nodes in map(slice, ends[1:-1], ends[2:]):
            names[nodes] = (labels + between)[symbol[nodes]] + names[parent[nodes]]
        names = names[self.owner]
        names[self.shared] = ("(other)" if "*" in states else "*") + between + names[self.shared]
        return names

    @cached_property
    def state(self) -> Array:
        """The newest symbol of each row's context."""
        newest = [(level % (self.k + 1)).astype(np.intp) for level in self.contexts]
        return np.concatenate(newest)[self.owner]


def grow(levels: list[Level], price: Array | None = None) -> Tree:
    """The tree of all contexts; or, given the `price` of a row by its newest symbol, the best."""
    under = [longer.under(shorter) for shorter, longer in pairwise(levels)]
    kept = [np.ones(len(level.contexts), bool) for level in levels]
    if price is not None and len(levels) > 2:
        penalised = _as_rows(levels[-1], price)
        for j in range(len(levels) - 1, 1, -1):
            kept[j], penalised = _choose(levels[j], levels[j - 1], *under[j - 1], penalised, price)
    for j, (_, parent) in enumerate(under, 1):
        kept[j] &= kept[j - 1][parent]

    # From here on the contexts of all lengths are numbered together.
    starts = np.cumsum([0, *map(len, kept)])
    parent = np.concatenate([[0], *(at + x for at, (_, x) in zip(starts, under, strict=False))])
    counts, keep = sparse.vstack([x.counts for x in levels], format="csr"), np.concatenate(kept)
    nodes, node = np.flatnonzero(keep), np.cumsum(keep) - 1
    split = np.bincount(node[parent[nodes[1:]]], minlength=len(nodes)) > 0
    rest = np.flatnonzero(~keep & keep[parent] & split[node[parent]])
    owner, row = rank(np.append(np.flatnonzero(~split), node[parent[rest]]))
    law = np.append(row, len(owner) + np.arange(split.sum()))
    sources = np.concatenate([nodes[~split], rest, nodes[split]])
    laws = sparse.csr_array((np.ones(len(law)), (law, sources)), (law.max() + 1, len(keep)))
    short = np.zeros(len(nodes), np.intp)
    short[owner], short[split] = np.arange(len(owner)), law[len(row) :]
    other = short.copy()
    other[owner] = np.arange(len(owner))
    contexts = [x.contexts[mine] for x, mine in zip(levels, kept, strict=True) if mine.any()]
    base = levels[0].words.base
    oldest = np.concatenate([x // base ** max(j - 1, 0) for j, x in enumerate(contexts)])
    branches = pd.Index((node[parent[nodes]] * (base + 1) + oldest.astype(np.intp))[1:])
    sums = (laws @ counts).sorted_indices()
    return Tree(contexts, branches, sums, owner, split[owner], other, short)


def _price(level: Level, price: Array) -> Array:
    return price[(level.contexts % level.words.base).astype(np.intp)]


def _as_rows(level: Level, price: Array) -> Array:
    """Each context's penalised log-likelihood as one row: less the price of that row."""
    loglik = np.bincount(level.of_word, level.words.counts * np.log(level.probability))
    return loglik - _price(level, price)


def _choose(
    children: Level, parents: Level, word: Array, parent: Array, penalised: Array, price: Array
) -> tuple[Array, Array]:
    """Which children to keep, and each parent's penalised log-likelihood with them."""
    n, totals, count = children.words.counts, children.totals, len(parents.contexts)
    merged = np.bincount(children.of_word, n * np.log(parents.probability[word]))
    order = np.lexsort((merged - penalised, parent))
    place = np.empty(len(order), np.intp)
    place[order] = np.arange(len(order))

    # Σ n log n − N log N of the rest, summed from its worst child up: what each child adds to it.
    cells = np.lexsort((-place[children.of_word], word))
    adds = np.bincount(children.of_word[cells], _growth(n[cells], word[cells]))[order]
    family = parent[order]
    adds -= _growth(totals[order][::-1], family[::-1])[::-1]
    from_here = _running(adds[::-1], family[::-1])[::-1]
    last = np.append(family[1:] != family[:-1], True)
    rest = np.where(last, 0, from_here - adds - _price(parents, price)[family])
    # Keep each child with those ranked before it. Steps too early for any child stay pooled.
    gain = _running((penalised - merged)[order], family) + rest + _price(parents, price)[family]
    gain -= _running(merged[order][::-1], family[::-1])[::-1] - merged[order]
    # An only child costs no more than its parent, so it must gain what a row would cost.
    best = 1e-6 + np.where(np.bincount(parent, minlength=count) > 1, 0, _price(parents, price))
    np.maximum.at(best, family, gain)
    cut = np.full(count, -1)
    winners = np.flatnonzero(gain == best[family])[::-1]
    cut[family[winners]] = winners
    return place <= cut[parent], _as_rows(parents, price) + np.where(cut < 0, 0, best)


def _running(values: Array, group: Array) -> Array:
    """Cumulative sums within runs of equal `group`."""
    sums, first = np.cumsum(values), np.flatnonzero(np.diff(group, prepend=-1))
    return sums - np.repeat((sums - values)[first], np.diff(first, append=len(group)))


def _growth(counts: Array, group: Array) -> Array:
    """How much each count adds to N log N, where N is the running total of its group."""
    after = _running(counts, group)
    return xlogy(after, after) - xlogy(after - counts, after - counts)
