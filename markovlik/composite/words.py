"""A composite likelihood's J and K in a hidden chain, from the list of its words.

Each piece is a joint law, or a ratio of two, so a method's score at one place is a function f of
the word of its last W symbols. With u the score of a joint law, J is the signed sum of E uuᵀ, and

    K = C₀ + Σ_{l ≥ 1} (C_l + C_lᵀ),    C_l = E f(word) f(the word l places on)ᵀ.

Take the expectation of the later f one step ahead l times. Each drops its newest symbol, and
leaves a function of the last hidden state and of the W − l symbols that the two words share.
From l = W on they share none, and with two hidden states each further step multiplies C_l by λ,
the second eigenvalue of the switches. All that costs about kᵂ, with no solve.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from markovlik.common import Array
from markovlik.composite import collocation
from markovlik.composite.pieces import Method, Sites
from markovlik.engine.objective import Moments
from markovlik.models import HiddenModel
from markovlik.numerics.chain import powers
from markovlik.numerics.linalg import chunks, divide, symmetric
from markovlik.numerics.words import WordLaws, subwords

Signed = Iterable[tuple[Sites, float]]
"""Joint laws with their weights. Sites count back from the last of a word, which is 0."""


class HiddenInformation:
    """What the limit laws need of a hidden model, at a stack of valid points."""

    def __init__(self, model: HiddenModel, points: Array) -> None:
        self.model, self.points = model, points

    @cached_property
    def ml(self) -> Array:
        """ML's information in one step; NaN where collocation does not settle."""
        return collocation.information(*self.model.with_slopes(self.points))

    @cached_property
    def _one(self) -> "WordScores":
        """The words at a single point are few enough to keep, for the next methods to share."""
        return WordScores(self.model, self.points)

    def moments(self, methods: Sequence[Method]) -> tuple[Array, Array]:
        """Each method's J, (samples, p, d, d), and the K of them all, (samples, p, d, p, d)."""
        widest = max(methods, key=lambda method: method.width)
        self.model.check_width(widest.width, widest.label)
        (samples, d), p = self.points.shape, len(methods)
        J, K = np.empty((samples, p, d, d)), np.empty((samples, p * d, p * d))
        sums = [[(_ending(x, x[-1]), w) for x, w in method.joints.items()] for method in methods]
        for part in chunks(samples, p * d * len(self.model.states) ** widest.width, 1 << 15):
            words = self._one if samples == 1 else WordScores(self.model, self.points[part])
            J[part] = np.stack([words.sensitivity(signed) for signed in sums], axis=1)
            lagged = words.lagged(sums, widest.width)
            lagged[-1] /= words.forgetting[:, None, None]
            K[part] = lagged[0] + symmetric(lagged[1:].sum(axis=0))
        return J, K.reshape(samples, p, d, p, d)


def run_moments(
    model: HiddenModel, theta: Array, method: Method, lengths: Array, counts: Array
) -> Moments:
    """J and K of whole samples, with `counts` runs of these `lengths` in symbols.

    They are exact however short the runs, since a piece counts only where it fits.
    """
    by_width: dict[int, list[tuple[Sites, float]]] = defaultdict(list)
    for piece, weight in method.terms:
        by_width[piece.width].append((_ending(piece.sites, piece.width - 1), weight))
        if piece.given:
            by_width[piece.width].append((_ending(piece.given, piece.width - 1), -weight))
    widths, sums, width = np.array(list(by_width)), list(by_width.values()), method.width
    # A piece of the first width, and one of the second that ends l places later, span this much.
    spans = np.maximum(widths[:, None] + np.arange(width + 1)[:, None, None], widths)
    room = np.maximum(lengths - spans[..., None] + 1, 0)
    places, (samples, d) = room @ counts, theta.shape
    J, K, scale = np.empty((3, samples, d, d))
    for part in chunks(samples, len(sums) * d * len(model.states) ** width + len(lengths)):
        words = WordScores(model, theta[part])
        J[part] = np.tensordot(places[0].diagonal(), [words.sensitivity(x) for x in sums], 1)
        unsigned = [words.sensitivity((sites, abs(w)) for sites, w in x) for x in sums]
        scale[part] = np.tensordot(places[0].diagonal(), unsigned, 1)
        lagged = words.lagged(sums, width).reshape(width + 1, -1, len(sums), d, len(sums), d)
        near = np.einsum("lgh,lsgihj->lsij", places[:-1], lagged[:-1])
        onward = np.array([counts @ _fading(1 - words.forgetting, x) for x in room[-1, :, 0]])
        far = np.einsum("gs,sgihj->sij", onward, lagged[-1])
        K[part] = near[0] + symmetric(near[1:].sum(axis=0) + far)
    return Moments(J, K, scale)


class WordScores:
    """The scores of the joint laws of a hidden model, at a stack of θ."""

    def __init__(self, model: HiddenModel, theta: Array) -> None:
        self.laws, self.k = WordLaws(*model.with_slopes(theta)), len(model.states)
        self.zero = np.zeros((*theta.shape, theta.shape[-1]))
        self._known: dict[Sites, tuple[Array, Array]] = {}

    @property
    def forgetting(self) -> Array:
        """1 − λ."""
        switches = self.laws.chain.switches
        return switches[:, 0, 1] + switches[:, 1, 0]

    def joint(self, sites: Sites) -> tuple[Array, Array]:
        """The chances (samples, 1, words) and scores (samples, d, words) of the words on sites."""
        sites = tuple(site - sites[0] for site in sites)
        if sites not in self._known:
            law = self.laws.law(sites)
            self._known[sites] = law[:, :1], divide(law[:, 1:], law[:, :1])
        return self._known[sites]

    def sensitivity(self, signed: Signed) -> Array:
        total = self.zero
        for sites, weight in signed:
            chances, scores = self.joint(sites)
            total = total + weight * ((chances * scores) @ scores.mT)
        return total

    def lagged(self, sums: Sequence[Signed], width: int) -> Array:
        """C₀ to C_W, of the scores of these sums side by side: (W + 1, samples, pd, pd)."""
        k, (samples, d, _), every = self.k, self.zero.shape, tuple(range(width))
        f = np.zeros((samples, len(sums), d, k**width))
        for i, signed in enumerate(sums):
            for sites, weight in signed:
                scores = weight * self.joint(sites)[1]
                if len(sites) < width:
                    scores = scores.take(subwords(_ending(sites, 1 - width), width, k), axis=-1)
                f[:, i] += scores
        columns = len(sums) * d
        f = f.reshape(samples, columns, -1)
        lagged = [(f * self.joint(every)[0]) @ f.mT]

        # `earlier` is f times its chance, by last hidden state and by the symbols that are shared.
        earlier = f[:, :, None] * self.laws.ends(every)[:, :1]
        chain = self.laws.chain
        step = (chain.switches[..., None] * chain.emissions[:, None]).reshape(samples, 1, 2, -1)
        later = (chain.switches @ chain.emissions)[:, None] @ f.reshape(samples, columns, k, -1)
        for lag in range(1, width + 1):
            earlier = (earlier.reshape(-1, k) @ np.ones(k)).reshape(samples, columns, -1)
            lagged.append(earlier @ later.reshape(samples, columns, -1).mT)
            if lag < width:
                later = step @ later.reshape(samples, columns, 2 * k, -1)
        return np.array(lagged)


def _ending(sites: Sites, last: int) -> Sites:
    return tuple(site - last for site in sites)


def _fading(memory: Array, counts: Array) -> Array:
    """m + (m − 1)λ + … + λ^(m−1) for each count m and each λ, with no cancellation near λ = 1."""
    summing = np.tile(np.eye(3) + np.eye(3, k=1), (len(memory), 1, 1))
    summing[:, 0, 0] = memory
    return powers(summing, counts + 1)[..., 0, 2]
