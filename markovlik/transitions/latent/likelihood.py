"""The likelihood of K hidden states, in probabilities that make up several laws.

A *point* is a table with a row for each hidden state. Its columns are the law of the first hidden
state, any switches, the chances of the cells, and last the terms' odds ratios, which are the same
in every row. θ is the point without one entry of each law, and with the effects on the log scale.

Expected counts have the shape of a point too. Their shares within each law are one step of EM. In
place of the odds ratios they hold those after one step of Newton's method.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.engine.objective import Blocks, Single, TimeBlocks
from markovlik.engine.region import Free, Region
from markovlik.numerics.linalg import chunks, divide
from markovlik.prediction.filtering import Filter
from markovlik.prediction.process import NEVER
from markovlik.transitions.latent.emissions import Emissions, OptionCounts, totals
from markovlik.transitions.latent.process import LatentProcess
from markovlik.transitions.latent.recursions import Factors, Recursion

RESOLVED = 1e-11
"""Derivatives take any smaller chance to be this, since those of its logarithm would swamp all."""
MOST_USES = 5
"""Of one Hessian in a climb."""


class Pooled(NamedTuple):
    """The fit with one hidden state: its cells, its effects, and their inverse information."""

    cells: Array
    effects: Array
    metric: Array


class FirstSlopes(NamedTuple):
    """log L and its gradient in θ; and for each chance in a point, its expected count and the
    `cost` to log L of raising it."""

    value: float
    gradient: Array
    counts: Array
    cost: Array
    tally: OptionCounts


class Slopes(NamedTuple):
    """The `first` derivatives, the Hessian, and the blocks' scores."""

    first: FirstSlopes
    hessian: Array
    blocks: Blocks


class Laws(Region):
    """The laws of a model, each without one entry, and then its effects, which are free."""

    flat_tolerance = 0.02  # a ridge of this likelihood is curved, so it is found only roughly
    stride = Free.stride

    def __init__(self, model: "Latent") -> None:
        law, effects = model.law.flat[model.free], np.zeros(model.n_effects)
        is_chance = np.arange(model.n_free) < len(law)
        low, high = np.where(is_chance, 0, -np.inf), np.where(is_chance, 1, np.inf)
        super().__init__(low, high, np.append(1 / np.bincount(model.law.ravel())[law], effects))
        self.model, self.sides = model, np.arange(len(law))
        self._members = np.append(law, effects - 1)[:, None] == np.unique(law)
        self._held = np.append(model.last[np.unique(law)], model.free)
        """The entry of a point that each constraint holds above 0."""

    def cuts(self, theta: Array) -> Array:
        return 1 - theta @ self._members

    def cut_normals(self, theta: Array) -> Array:
        return -1.0 * self._members[None]

    def on_edge(self, theta: Array, n: Array) -> Array:
        """Judged by expected counts, since a law may rest on one observation of a million."""
        chances = self.model.point(theta[0])[:, self.model.chances]
        counts = self.model.gradient(self.model.point(theta[0], RESOLVED)).counts
        return (np.maximum(chances, counts) < 1e-3).ravel()[None, self._held]


@dataclass(eq=False)
class Latent(Single):
    """`count` hidden states, which are regimes if they are `switching`, and otherwise classes.

    Attributes
    ----------
    seen, chances, ratios : the columns of a point that hold the cells, all laws, and the rest.
    law : the law of each chance in a point.
    last, free : in the flat chances, the entry that θ lacks of each law, and those that it has.
    """

    emissions: Emissions
    recursion: Recursion
    switching: bool
    count: int
    pooled: Pooled

    def __post_init__(self) -> None:
        emissions, K = self.emissions, self.count
        switches, self.n_effects = K if self.switching else 0, len(emissions.tilted)
        own = np.append(np.zeros(switches, int), min(switches, 1) + emissions.context)
        rows = 1 + own + (own[-1] + 1) * np.arange(K)[:, None]
        self.law = np.column_stack([np.zeros(K, int), rows])
        width = self.law.shape[1]
        self.seen, self.chances = slice(1 + switches, width), slice(width)
        self.ratios = slice(width, None)
        # The entry that is left out of θ is the likeliest to be large.
        sizes = np.hstack(
            [-np.arange(K)[:, None], np.eye(K, switches), np.tile(emissions.counts, (K, 1))]
        )
        order = np.lexsort((sizes.ravel(), self.law.ravel()))
        self.last = order[np.cumsum(np.bincount(self.law.ravel())) - 1]
        self.free = np.setdiff1d(np.arange(self.law.size), self.last)
        self.terms, self.size = int(emissions.totals[:-1].sum()), self.recursion.size
        self._remembered: tuple[Array, Slopes] | None = None

    @property
    def n_free(self) -> int:
        return len(self.free) + self.n_effects

    @cached_property
    def region(self) -> Laws:  # type: ignore[override]
        return Laws(self)

    @cached_property
    def jacobian(self) -> Array:
        """The derivative of a point's chances in θ, of shape (chances, d)."""
        found, places = np.zeros((self.law.size, self.n_free)), np.arange(len(self.free))
        found[self.free, places] = 1
        found[self.last[self.law.flat[self.free]], places] = -1
        return found

    def part(self, size: int) -> "Latent":
        return replace(self, recursion=self.recursion.part(size))

    def totals(self, counts: Array) -> Array:
        """For each chance in a point, the sum over its law."""
        flat = counts[..., self.chances].reshape(*counts.shape[:-2], -1)
        return totals(flat, self.law.ravel(), len(self.last)).take(self.law, axis=-1)

    def normalised(self, counts: Array, extra: float = 0.0) -> Array:
        """The point of some counts, each with `extra` added so that nothing is ruled out."""
        point = np.maximum(counts, NEVER)
        point[..., self.chances] += extra
        point[..., self.chances] = np.maximum(point[..., self.chances] / self.totals(point), NEVER)
        return point

    def shares(self, counts: Array) -> Array:
        """Each class's share of the records, or each regime's share of the symbols."""
        own = counts[:, self.seen].sum(axis=1) if self.switching else counts[:, 0]
        return own / own.sum()

    def relabelled(self, point: Array, states: Array) -> Array:
        """The point with these hidden states, which may repeat; it is then not normalised."""
        if not self.switching:
            return point[states]
        return point[states][:, np.r_[0, 1 + states, 1 + len(point) : point.shape[1]]]

    def chances_at(self, theta: Array) -> Array:
        """The flat chances of a point, at any stack of θ."""
        return np.isin(np.arange(self.law.size), self.last) + theta @ self.jacobian.T

    def point(self, theta: Array, floor: float = NEVER) -> Array:
        chances = np.maximum(self.chances_at(theta).reshape(self.law.shape), floor)
        ratios = np.exp(np.clip(theta[len(self.free) :], -300, 300))
        return np.hstack([chances, np.tile(ratios, (self.count, 1))])

    def theta(self, point: Array) -> Array:
        return np.append(point[:, self.chances].flat[self.free], np.log(point[0, self.ratios]))

    def process(self, point: Array) -> LatentProcess:
        switches = point[:, 1 : self.seen.start] if self.switching else None
        effects = np.log(point[0, self.ratios])
        return LatentProcess(self.emissions, point[:, 0], switches, point[:, self.seen], effects)

    def loglik(self, point: Array) -> float:
        """With the first symbols."""
        return float(self.recursion.value(self._factors(point[None])[0])[0])

    def expected(self, points: Array) -> tuple[Array, Array]:
        """log L and the expected counts, for a stack of points."""
        values, counts, emissions = np.empty(len(points)), np.empty(points.shape), self.emissions
        each = self.count * max(self.size, len(emissions.row))
        for some in chunks(len(points), each, 1 << 18):
            factors, chances = self._factors(points[some])
            values[some], found = self.recursion.expected(factors)
            tally = emissions.tally(found.emitted, chances)
            counts[some, :, 0], counts[some, :, 1 : self.seen.start] = found[:2]
            counts[some, :, self.seen] = emissions.rescaled(points[some, :, self.seen], tally)
            if self.n_effects:
                excess = (tally.seen - tally.predicted).sum(axis=1)
                gradient = excess @ emissions.tilts / tally.seen.sum(axis=(1, 2))[:, None]
                step = np.clip(gradient @ self.pooled.metric, -1, 1)[:, None]
                counts[some, :, self.ratios] = points[some, :, self.ratios] * np.exp(step)
        return values, counts

    def slopes(self, theta: Array) -> Slopes:
        """Remembered for the last θ, of which a fit asks several things."""
        if self._remembered is None or not np.array_equal(self._remembered[0], theta):
            self._remembered = theta.copy(), self._slopes(self.point(theta, RESOLVED))
        return self._remembered[1]

    def height(self, theta: Array) -> float:
        return self.loglik(self.point(theta))

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        first, hessian, _ = self.slopes(theta)
        return first.value, first.gradient, hessian

    def scores(self, theta: Array) -> Blocks:
        return self.slopes(theta).blocks

    def time_scores(self, theta: Array) -> TimeBlocks | None:
        """Those of the emissions, with the hidden states at their laws given all the data."""
        emissions, frame, point = self.emissions, self.emissions.frame, self.point(theta, RESOLVED)
        if (calendar := frame.calendar) is None or frame.steps is None:
            return None
        posterior = Filter(self.process(point), frame.data).posterior()
        record = frame.steps.record[frame.used]
        posterior = posterior[:, frame.at + 1 - record if self.switching else record]
        option = emissions.option[emissions.timeline.emissions[frame.at + 1]]
        slopes = self._log_slopes(point, self._factors(point[None])[1][0])[1]
        sums = np.zeros((len(calendar), self.n_free))
        for weights, own in zip(posterior, slopes, strict=True):
            sums += totals(own[option].T * weights, calendar.block, len(calendar)).T
        intercepts = np.zeros(len(self.free), np.intp)  # the chances stand for those
        columns = np.append(intercepts, emissions.effects.column[emissions.tilted])
        return calendar.scores(sums, columns)

    def _factors(self, points: Array) -> tuple[Factors, Array]:
        """The factors' chances at a stack of points, and those of the options."""
        effects = np.log(points[:, 0, self.ratios])
        chances = self.emissions.chances(points[..., self.seen], effects)
        emitted = self.emissions.of_emissions(chances, 1.0)
        return Factors(points[..., 0], points[..., 1 : self.seen.start], emitted), chances

    def _log_slopes(self, point: Array, chances: Array) -> tuple[Array, Array, Array]:
        """∂log of the point's chances, and then what `Emissions.derivatives` gives."""
        logs = self.jacobian.reshape(*self.law.shape, -1) / point[:, self.chances, None]
        return logs, *self.emissions.derivatives(logs[:, self.seen], chances)

    def gradient(self, point: Array) -> FirstSlopes:
        """All that needs just one pass of EM."""
        factors, chances = self._factors(point[None])
        (value,), found = self.recursion.expected(factors)
        emissions, tally = self.emissions, self.emissions.tally(found.emitted[0], chances[0])
        counts = np.column_stack([found.start[0], found.switches[0], emissions.by_cell(tally.seen)])
        predicted = self.totals(counts) * point[:, self.chances]
        predicted[:, self.seen] = emissions.by_cell(tally.predicted)
        cost = divide(predicted - counts, point[:, self.chances])
        gradient = -cost.ravel() @ self.jacobian
        if self.n_effects:
            gradient[-self.n_effects :] = (tally.seen - tally.predicted).sum(
                axis=0
            ) @ emissions.tilts
        return FirstSlopes(float(value), gradient, counts, cost, tally)

    def _slopes(self, point: Array) -> Slopes:
        first, emissions = self.gradient(point), self.emissions
        factors, chances = self._factors(point[None])
        logs, slopes, mean = self._log_slopes(point, chances[0])
        emitted = np.ascontiguousarray(emissions.of_emissions(slopes.mT, 0.0).mT)
        curvature, blocks = self.recursion.curvature(
            Factors(*(part[0] for part in factors)),
            Factors(logs[:, 0], logs[:, 1 : self.seen.start], emitted),
        )
        return Slopes(first, curvature + emissions.bend(slopes, mean, first.tally), blocks)


class Climbing(Single):
    """A likelihood for the optimiser alone. A Hessian costs many gradients, so one is kept in use
    while θ stays within about a standard error of where it was made."""

    def __init__(self, model: Latent) -> None:
        self.model, self.region, self.terms = model, model.region, model.terms
        self._kept: tuple[Array, Array] | None = None
        self._uses = 0

    def height(self, theta: Array) -> float:
        return self.model.height(theta)

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        if self._kept is not None and self._uses < MOST_USES:
            step, hessian = theta - self._kept[0], self._kept[1]
            if abs(step @ hessian @ step) < 1:
                self._uses += 1
                return *self.model.gradient(self.model.point(theta, RESOLVED))[:2], hessian
        found = self.model.evaluate(theta)
        self._kept, self._uses = (theta, found[2]), 0
        return found
