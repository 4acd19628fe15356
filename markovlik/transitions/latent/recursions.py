"""The sum over the hidden states, in three ways that suit three shapes of data.

The likelihood is a sum of products of factors: the chance of the first hidden state, of each
switch, and of each emission. Its Hessian in θ is the recursion's *curvature*, which comes from
pairs of different factors, plus each factor's expected count times (∂²p)/p.

Mixture      Classes have no switches, so each record's counts of the emissions are enough.
Prefixes     Regimes in many short records: one loop over the few steps. Records that begin alike
             share a node of a tree of prefixes, and all nodes of one depth are worked at once.
Products     Regimes in long records: the pairwise products of numerics/forward.py.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array
from markovlik.data import counting
from markovlik.data.store import MOST_CLUSTERS
from markovlik.engine.objective import Blocks
from markovlik.numerics.forward import STRETCH, Forward
from markovlik.numerics.linalg import symmetric
from markovlik.prediction.timeline import BEGIN, SWITCH, Timeline
from markovlik.transitions.latent.emissions import totals

WORKING_NUMBERS = 1 << 24
"""In the derivatives of one stretch."""
PIECE = 1 << 10
"""A part of long data is made of pieces this long."""
COARSE_STRETCHES = 256
SHORT, MANY_SHORT, MANY = 32, 200, 50
"""Records are short up to the first length, or up to the second if there are `MANY` of them."""


class Factors(NamedTuple):
    """A value for each factor: (..., K), (..., K, K) and (..., K, emissions).

    Chances and counts lead with an axis of points. Derivatives of log chances end with one of θ.
    """

    start: Array
    switches: Array
    emitted: Array


class Recursion:
    """`size` is what one pass costs, in about the unit of one symbol."""

    size: int

    def expected(self, chances: Factors) -> tuple[Array, Factors]:
        """log L at each point, and the factors' expected counts."""
        raise NotImplementedError

    def value(self, chances: Factors) -> Array:
        return self.expected(chances)[0]

    def curvature(self, chances: Factors, slopes: Factors) -> tuple[Array, Blocks]:
        """At one point, with no leading axis; and the scores by block."""
        raise NotImplementedError

    def part(self, size: int) -> Self:
        """The same for a part of the data, spread evenly over them."""
        raise NotImplementedError

    def coarse(self) -> "Mixture | None":
        """Long stretches taken as records, whose classes suggest regimes that last."""
        return None

    def suited_to(self, numbers: int) -> "Recursion":
        """The same, with a plan for derivatives of so many `numbers` for each step."""
        return self


@dataclass(frozen=True, eq=False)
class Records:
    """Each record's emissions, from its first symbol on. `nothing` is the last of the emissions."""

    emissions: Array
    begins: Array
    lengths: Array
    nothing: int

    @classmethod
    def of(cls, timeline: Timeline) -> "Records":
        ends = np.append(timeline.data.starts[1:], len(timeline.emissions))[timeline.opened] - 1
        lengths = (ends - timeline.opens).astype(np.intp)
        return cls(timeline.emissions, timeline.opens, lengths, timeline.nothing)

    def every(self, stride: int) -> "Records":
        return replace(self, begins=self.begins[::stride], lengths=self.lengths[::stride])

    def blocks(self, scores: Array, which: Array) -> Blocks:
        """From the scores of distinct records, and `which` of them each record is."""
        n = len(which)
        block = np.arange(n) * min(n, MOST_CLUSTERS) // n
        members = sparse.csr_array((np.ones(n), (block, which)), (block[-1] + 1, len(scores)))
        return Blocks(members @ scores, np.bincount(block, self.lengths))


class Mixture(Recursion):
    """`table` has the counts of the emissions in each record. Equal rows are worked out once."""

    def __init__(self, table: sparse.csr_array, records: Records | None = None) -> None:
        salt = np.random.default_rng(0).integers(2**63, size=table.shape[1], dtype=np.uint64)
        self.which, distinct = pd.factorize(table.astype(np.uint64) @ salt)
        example = np.empty(len(distinct), np.intp)
        example[self.which] = np.arange(len(self.which))
        self.rows, self.repeats = table[example].astype(float), np.bincount(self.which)
        self.records, self.size, self._columns = records, 1 + self.rows.nnz // 4, self.rows.T

    @classmethod
    def of(cls, records: Records) -> "Mixture":
        emissions = records.emissions[counting.spans(records.begins, records.lengths)]
        parts = np.ones(len(emissions), np.int32), emissions, np.append(0, records.lengths.cumsum())
        table = sparse.csr_array(parts, shape=(len(records.begins), records.nothing + 1))
        table.sum_duplicates()
        return cls(table, records)

    def part(self, size: int) -> Self:
        return type(self)(self.rows[self.which[:: -(-self.size // size)]])

    def expected(self, chances: Factors) -> tuple[Array, Factors]:
        values, membership = self._membership(chances)
        weights = membership * self.repeats
        emitted = (self._columns @ weights.reshape(-1, len(self.repeats)).T).T
        counts = weights.sum(axis=-1), chances.switches, emitted.reshape(chances.emitted.shape)
        return values, Factors(*counts)

    def curvature(self, chances: Factors, slopes: Factors) -> tuple[Array, Blocks]:
        membership = self._membership(Factors(*(part[None] for part in chances)))[1][0]
        d = slopes.start.shape[-1]
        total, mean = np.zeros((d, d)), np.zeros((len(self.repeats), d))
        for chance, first, each in zip(membership, slopes.start, slopes.emitted, strict=True):
            own = np.flatnonzero(each.any(axis=0) | (first != 0))  # the rest are other classes'
            first, each, weight = first[own], each[:, own], chance * self.repeats
            scores = self.rows @ each + first
            alone = (each.T * (self._columns @ weight)) @ each + weight.sum() * np.outer(
                first, first
            )
            total[np.ix_(own, own)] += (scores.T * weight) @ scores - alone
            mean[:, own] += chance[:, None] * scores
        blocks = Blocks(mean, self.repeats)
        if self.records is not None:
            blocks = self.records.blocks(mean, self.which)
        return total - (mean.T * self.repeats) @ mean, blocks

    def _membership(self, chances: Factors) -> tuple[Array, Array]:
        """log L of each point, and the (points, classes, rows) chances given each row."""
        logs = self.rows @ np.log(chances.emitted + 1e-300).reshape(-1, self.rows.shape[1]).T
        logs = logs.T.reshape(*chances.start.shape, -1) + np.log(chances.start)[..., None]
        top = logs.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(logs - top, -600))  # denormal numbers are slow
        total = weights.sum(axis=1, keepdims=True)
        return (top + np.log(total))[:, 0] @ self.repeats, weights / total


class Depth(NamedTuple):
    """The prefixes of one length, in order of their parents.

    For each: its `parent`, its last `emission`, and the records that pass `through` it or `end`
    there. `families` says where the children of each of the `parents` begin.
    """

    parent: Array
    emission: Array
    through: Array
    end: Array
    parents: Array
    families: Array


class Prefixes(Recursion):
    """With `holds`, the first regime governs the first step as well as the first symbol."""

    def __init__(self, records: Records, holds: bool) -> None:
        self.records, self.holds, self.levels = records, holds, list[Depth]()
        going, node = np.arange(len(records.begins)), np.zeros(len(records.begins), np.intp)
        self.which, ended, kinds = np.zeros(len(going), np.intp), 0, records.nothing + 1
        for t in range(records.lengths.max()):
            keys, node = counting.rank(node * kinds + records.emissions[records.begins[going] + t])
            last = records.lengths[going] == t + 1
            end = np.bincount(node[last], minlength=len(keys))
            self.which[going[last]] = ended + np.cumsum(end > 0)[node[last]] - 1
            parents, families = np.unique(keys // kinds, return_index=True)
            level = Depth(keys // kinds, keys % kinds, np.bincount(node), end, parents, families)
            self.levels.append(level)
            going, node, ended = going[~last], node[~last], ended + int((end > 0).sum())
        self.size = sum(len(level.parent) for level in self.levels)

    def part(self, size: int) -> Self:
        return type(self)(self.records.every(-(-self.size // size)), self.holds)

    def value(self, chances: Factors) -> Array:
        return self._forward(chances)[0]

    def expected(self, chances: Factors) -> tuple[Array, Factors]:
        values, laws, ratios = self._forward(chances)
        afters, pulls = self._backward(chances, ratios)
        switches, emitted = np.zeros(chances.switches.shape), np.zeros(chances.emitted.shape)
        for t, level in enumerate(self.levels):
            emitted += totals(laws[t] * afters[t], level.emission, self.records.nothing + 1)
            if self._switches_before(t):
                switches += laws[t - 1] @ pulls[t].mT
        start = chances.start * pulls[0][..., 0]
        return values, Factors(start, switches * chances.switches, emitted)

    def curvature(self, chances: Factors, slopes: Factors) -> tuple[Array, Blocks]:
        _, laws, ratios = self._forward(chances)
        afters, pulls = self._backward(chances, ratios)
        (K, d), moving = slopes.start.shape, chances.switches[..., None] * slopes.switches
        # The law of the regime before the next emission, and its derivative: (K, nodes, d).
        law, change = chances.start[:, None], (chances.start[:, None] * slopes.start)[:, None]
        cross, scores = np.zeros((d, d)), []
        for t, level in enumerate(self.levels):
            if self._switches_before(t):
                cross += (pulls[t] @ change).reshape(-1, d).T @ moving.reshape(-1, d)
                change = (chances.switches.T @ change.reshape(K, -1)).reshape(change.shape)
                change += law.T @ moving.swapaxes(0, 1)
            change = change[:, level.parent] * ratios[t][..., None]
            own, law = slopes.emitted[:, level.emission], laws[t]
            cross += (change * afters[t][..., None]).reshape(-1, d).T @ own.reshape(-1, d)
            change += law[..., None] * own
            scores.append(change[:, level.end > 0].sum(axis=0))
        mean, repeats = np.concatenate(scores), np.bincount(self.which)
        return symmetric(cross) - (mean.T * repeats) @ mean, self.records.blocks(mean, self.which)

    def _switches_before(self, t: int) -> bool:
        return t > (1 if self.holds else 0)

    def _forward(self, chances: Factors) -> tuple[Array, list[Array], list[Array]]:
        """log L; and at each node the regime's law, and its emission's chances over their mean."""
        law, value, laws, ratios = chances.start[..., None], np.zeros(()), [], []
        for t, level in enumerate(self.levels):
            if self._switches_before(t):
                law = chances.switches.mT @ law
            law, ratio = law.take(level.parent, -1), chances.emitted.take(level.emission, -1)
            mean = np.einsum("...kn,...kn->...n", law, ratio)
            ratio /= mean[..., None, :]
            law *= ratio
            value = value + np.log(mean) @ level.through
            laws.append(law)
            ratios.append(ratio)
        return value, laws, ratios

    def _backward(self, chances: Factors, ratios: list[Array]) -> tuple[list[Array], list[Array]]:
        """The gradient of log L in the law at each node, and in the law before each level."""
        afters: list[Array] = []
        pulls: list[Array] = []
        after: Array | float = 0.0
        for t, level in reversed(list(enumerate(self.levels))):
            afters.insert(0, after + np.broadcast_to(level.end, ratios[t].shape))
            pull = np.add.reduceat(ratios[t] * afters[0], level.families, axis=-1)
            if t and len(level.parents) < (width := len(self.levels[t - 1].parent)):
                some, pull = pull, np.zeros((*pull.shape[:-1], width))
                pull[..., level.parents] = some
            pulls.insert(0, pull)
            after = chances.switches @ pull if self._switches_before(t) else pull
        return afters, pulls


@dataclass(frozen=True, eq=False)
class Products(Recursion):
    """`matrix` says which of the timeline's matrices stands at each position."""

    timeline: Timeline
    matrix: Array
    edges: Array
    stretch: int = STRETCH

    @classmethod
    def of(cls, timeline: Timeline) -> "Products":
        return cls(timeline, timeline.factors[0], np.unique(timeline.data.store.edges[:-1]))

    @property
    def size(self) -> int:  # type: ignore[override]
        return len(self.matrix)

    @cached_property
    def forward(self) -> Forward:
        return Forward(self.matrix, len(self.timeline.factors[1]), self.edges, stretch=self.stretch)

    def suited_to(self, numbers: int) -> "Products":
        stretch = WORKING_NUMBERS // numbers + 1
        return self if stretch >= min(self.stretch, self.size) else replace(self, stretch=stretch)

    def part(self, size: int) -> Self:
        begins = np.linspace(0, self.size - PIECE, size // PIECE).astype(np.intp)
        matrix = self.matrix[begins[:, None] + np.arange(PIECE)].ravel()
        return replace(self, matrix=matrix, edges=begins[:1])

    def coarse(self) -> Mixture | None:
        if self.size < COARSE_STRETCHES * 16:
            return None
        edges = np.arange(COARSE_STRETCHES + 1) * self.size // COARSE_STRETCHES
        emissions, nothing = self.timeline.emissions, self.timeline.nothing
        return Mixture(sparse.csr_array(counting.dense(emissions, nothing, 1, edges)))

    def value(self, chances: Factors) -> Array:
        return self.forward.value(self.timeline.matrices(*chances))

    def expected(self, chances: Factors) -> tuple[Array, Factors]:
        _, move, emission = self.timeline.factors
        matrices = self.timeline.matrices(*chances)
        values, counts = self.forward.gradient(matrices)
        counts *= matrices
        arrivals = counts.sum(axis=-3)
        emitted = totals(arrivals, emission, chances.emitted.shape[-1])
        return values, Factors(arrivals @ (move == BEGIN), counts @ (move == SWITCH), emitted)

    def curvature(self, chances: Factors, slopes: Factors) -> tuple[Array, Blocks]:
        _, move, emission = self.timeline.factors
        matrices = self.timeline.matrices(*chances)
        choices = np.broadcast_arrays(slopes.switches, slopes.start, 0.0)
        moved = np.moveaxis(np.stack(choices, axis=-1), 2, 0).take(move, axis=-1)
        emitted = np.moveaxis(slopes.emitted, -1, 0).take(emission, axis=-1)
        found = self.forward.derivatives(matrices, matrices * (moved + emitted[:, None]))
        arrivals = (moved * (found.gradient * matrices)).sum(axis=1)
        within = np.tensordot(arrivals, emitted, ((1, 2), (1, 2)))
        blocks = Blocks(found.scores, self._sizes, self.timeline.data.store.trust)
        return found.curvature + symmetric(within), blocks

    @cached_property
    def _sizes(self) -> Array:
        seen = self.timeline.emissions < self.timeline.nothing
        return np.add.reduceat(seen, self.edges.astype(np.intp), dtype=np.int32)


def recursion_for(timeline: Timeline, switching: bool) -> Recursion:
    records = Records.of(timeline)
    if not switching:
        return Mixture.of(records)
    longest = MANY_SHORT if len(records.begins) >= MANY else SHORT
    if records.lengths.max() <= longest and timeline.data.clustered:
        return Prefixes(records, timeline.own_opening)
    return Products.of(timeline)
