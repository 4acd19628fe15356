"""Which of a hidden model's several peaks is the highest.

Many starts climb side by side by EM, which is safe far from a peak, with the squared extrapolation
of Varadhan and Roland. They begin on a part of long data, and only the best few go on to more. The
engine then takes the winner to its top.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from markovlik.common import Array, Progress, silent, stage, stages
from markovlik.engine.optimise import LARGE
from markovlik.engine.search import Maxima, best_of
from markovlik.transitions.latent import starts as starting
from markovlik.transitions.latent.likelihood import RESOLVED, Climbing, Latent

FEWEST_TRIES, MOST_TRIES, FINALISTS = 24, 100, 8
LOWER_TRIES = 12
"""For each number of hidden states below the one that was asked for."""
COARSE_TRIES = 4
FIRST_PART, GROWTH = 1 << 14, 8
PART_PER_PARAMETER = 200
MOST_ROUNDS, LAST_ROUNDS, MOST_BATCHES = 40, 2, 8
AGREEMENT = 4
"""The starts at the best peak from which no more are tried."""
ROUNDING = 3.0
"""A peak this far behind on rounded terms may yet lead on the exact ones."""
SETTLED = 0.003
"""The gain of log L in one round under which a start has arrived."""
SAME_PEAK = 0.2
"""Starts whose log L ends this close have found one peak."""
RIVAL = 1.0
"""A finalist this close to the leader may yet pass it."""
BARRIER = 1e-14
"""So low that the engine starts where EM ended, even at a switch of one in a million."""
MOST_REVIVALS, REVIVED = 30, 0.3
"""How often lost chances are given a fresh start, and the count that each then gets."""
PATIENCE = 20
"""A start gives up if it would need more rounds than this, at its pace, to reach the leader."""


class Climbs(NamedTuple):
    """Where each start ended: log L, the expected counts, and how many starts it stands for."""

    values: Array
    counts: Array
    starts: Array

    @property
    def best(self) -> int:
        return int(self.values.argmax())

    def peaks(self, most: int) -> "Climbs":
        """The highest few that differ."""
        order = np.argsort(-self.values, kind="stable")
        values, leaders = self.values[order], [0]
        while len(leaders) <= most and leaders[-1] < len(order):
            leaders.append(int((values >= values[leaders[-1]] - SAME_PEAK).sum()))
        starts = np.diff(np.append(0, self.starts[order].cumsum())[leaders])
        return Climbs(values[leaders[:-1]], self.counts[order[leaders[:-1]]], starts)


@dataclass(frozen=True, eq=False)
class Peak:
    """The highest point found, near its top, with the hidden states in order of their shares.

    `finalists` begin with that point, and are the best of `tries` starts.
    """

    model: Latent
    finalists: Climbs
    tries: int

    @cached_property
    def point(self) -> Array:
        return by_share(self.model, self.finalists.counts[0])

    @cached_property
    def loglik(self) -> float:
        return self.model.loglik(self.point)

    def top(self, progress: Progress = silent) -> Maxima[Latent]:
        """The engine's maximum. Its `hits` count the starts that led there."""
        model, (values, counts, starts) = self.model, self.finalists
        if model.n_free >= LARGE:
            again = [revived(model, each) for each in counts]
            values, counts = map(np.array, zip(*again, strict=True))
        close, tops = values > values.max() - RIVAL, []
        for each, report in stages(progress, counts[close]):
            point = by_share(model, each)
            tops.append(best_of(Climbing(model), model.theta(point), report, barrier=BARRIER))
        heights = np.array([top.value[0] for top in tops])
        hits = starts[close] @ (heights > heights.max() - 0.01 / model.terms)[:, None]
        maxima = tops[heights.argmax()]
        tally = model.expected(model.point(maxima.theta[0])[None])[1][0]
        if (np.diff(model.shares(tally)) > 1e-9).any():  # two shares have changed places
            maxima = best_of(Climbing(model), model.theta(by_share(model, tally)), barrier=BARRIER)
        return Maxima(
            model, maxima.theta, maxima.value, maxima.outcome, maxima.active, maxima.tied, hits
        )


def race(
    model: Latent,
    points: Array,
    starts: Array | None = None,
    progress: Progress = silent,
    rounds: int = MOST_ROUNDS,
) -> Climbs:
    """Climb from each point until it has arrived, or has no hope of leading."""
    values, counts = model.expected(points)
    values, points = np.nan_to_num(values, nan=-np.inf), points.copy()
    going, longest = np.flatnonzero(np.isfinite(values)), np.full(len(points), 4.0)
    for turn in range(rounds):
        progress(turn / (turn + 5))
        once = model.normalised(counts[going])
        safe, tally = model.expected(once)
        leap, length = _leap(model, points[going], once, tally, longest[going])
        leap = model.normalised(model.expected(leap)[1])  # one plain step steadies it
        height, there = model.expected(leap)
        good = height >= safe
        longest[going] = np.where(good, np.maximum(longest[going], 4 * length), 1 + length / 4)
        gain = np.fmax(height, safe) - values[going]
        points[going] = np.where(good[:, None, None], leap, once)
        counts[going] = np.where(good[:, None, None], there, tally)
        values[going] += gain
        hopeful = (values.max() - values[going] < PATIENCE * gain + SAME_PEAK) | (turn < 2)
        going = going[(gain > SETTLED) & hopeful | ~good & (length > 2)]
        if not len(going):
            break
    return Climbs(values, counts, np.ones(len(values), int) if starts is None else starts)


def _leap(
    model: Latent, points: Array, once: Array, counts: Array, longest: Array
) -> tuple[Array, Array]:
    """Where two steps of EM are heading, and how many steps away that is.

    Square roots of the cells, weighted by their laws' totals, measure distance as information does.
    """
    start, middle, end = np.sqrt([points, once, model.normalised(counts)])
    pace, bend, weight = middle - start, end - 2 * middle + start, model.totals(counts)
    fast, sharp = ((weight * x[..., model.chances] ** 2).sum(axis=(1, 2)) for x in (pace, bend))
    length = np.clip(np.sqrt(fast / (sharp + 1e-300)), 1, longest)
    far = length[:, None, None]
    return model.normalised((start + 2 * far * pace + far**2 * bend) ** 2), length


def search(
    model: Latent,
    rough: Latent | None,
    rng: np.random.Generator,
    fewer: Peak,
    tries: int | None = None,
    progress: Progress = silent,
) -> Peak:
    """The best of random starts, and of each way to split a state of the peak with one `fewer`.

    They climb on the `rough` model, if there is one, and only the best go on to the exact one.
    """
    quick = rough or model
    usual = FEWEST_TRIES * FIRST_PART // (quick.size * quick.count**2)
    sizes = max(FIRST_PART, PART_PER_PARAMETER * model.n_free) * GROWTH ** np.arange(8)
    first, *later = *(quick.part(size) for size in sizes[sizes < quick.size / 2].tolist()), quick
    share, tries = 0.5 if later else 0.8, tries or min(max(usual, FEWEST_TRIES), MOST_TRIES)
    found, tried = _explore(first, tries, rng, stage(progress, 0, share))
    late = _coarse_starts(quick, rng)
    if fewer.model.count > 1:
        late = np.concatenate([late, starting.splits(quick, fewer.point, rng)])
    for level, report in stages(stage(progress, share, 0.9), later or [quick]):
        # Half a count more in each cell, so that nothing is ruled out by a part.
        points = model.normalised(found.counts, 0.5 if later else 0)
        found = _joined(level, points, found.starts, late if level is quick else late[:0], report)
        found = found.peaks(3)
    if rough is not None:
        close = found.values > found.values[0] - ROUNDING
        points, report = model.normalised(found.counts[close]), stage(progress, 0.9, 1)
        found = race(model, points, found.starts[close], report, LAST_ROUNDS).peaks(3)
    return Peak(model, found, tried + len(late))


def _explore(
    model: Latent, tries: int, rng: np.random.Generator, progress: Progress
) -> tuple[Climbs, int]:
    """The best peaks, and the number of starts. If few agree, more are tried, and variants too.

    A variant of a peak that climbs back to it is no evidence, and so stands for no start.
    """
    first = race(model, starting.random_starts(model, tries, rng), progress=stage(progress, 0, 0.3))
    found, tried, in_vain, more = first.peaks(FINALISTS), tries, 0, tries // 2
    for _, report in stages(stage(progress, 0.3, 1), range(MOST_BATCHES)):
        if tries < FEWEST_TRIES or found.starts[0] >= AGREEMENT or in_vain == 2:
            break
        peaks = model.normalised(found.counts)
        variants = starting.variants(model, np.resize(found.counts, (more, *peaks.shape[1:])), rng)
        known = np.concatenate([peaks, variants]), np.append(found.starts, np.zeros(more, int))
        height = found.values[0]
        found = _joined(model, *known, starting.random_starts(model, more, rng), report)
        tried, in_vain = tried + more, 0 if found.values[0] > height + SAME_PEAK else in_vain + 1
    return found, tried


def _joined(model: Latent, known: Array, starts: Array, new: Array, progress: Progress) -> Climbs:
    """The best peaks from points that stand for so many `starts`, and from some new starts."""
    starts = np.append(starts, np.ones(len(new), int))
    return race(model, np.concatenate([known, new]), starts, progress).peaks(FINALISTS)


def revived(model: Latent, counts: Array) -> tuple[float, Array]:
    """log L and the expected counts after more EM, which restarts chances that it lost too soon.

    A chance near 0 grows only by a factor at each step, so EM seems to have arrived long before it
    is felt. The engine would free such chances one by one, and each takes a Hessian.
    """
    value = model.loglik(model.normalised(counts))
    for _ in range(MOST_REVIVALS):
        slopes = model.gradient(np.maximum(model.normalised(counts), RESOLVED))
        lost = (slopes.counts < REVIVED / 10) & (slopes.cost < 0)
        if not lost.any():
            break
        fresh = counts.copy()
        fresh[:, model.chances][lost] = REVIVED
        climb = race(model, model.normalised(fresh)[None])
        if not climb.values[0] > value + SETTLED:
            break
        value, counts = climb.values[0], climb.counts[0]
    return value, counts


def by_share(model: Latent, counts: Array) -> Array:
    """The point of these expected counts, with the largest hidden state first."""
    order = np.argsort(-model.shares(counts), kind="stable")
    return model.normalised(model.relabelled(counts, order))


def _coarse_starts(model: Latent, rng: np.random.Generator) -> Array:
    """For regimes that a part of the data would not show: the best classes of long stretches."""
    if (stretches := model.recursion.coarse()) is None:
        return starting.alike(model, 1)[:0]
    classes = replace(model, recursion=stretches, switching=False)
    length = np.full(COARSE_TRIES, model.size / len(stretches.which))
    found = race(
        classes, starting.perturbed(classes, starting.alike(classes, COARSE_TRIES), length, rng)
    )
    point = starting.alike(model, 1)
    point[..., model.seen.start :] = classes.normalised(found.counts[found.best], 0.5)[:, 1:]
    return starting.staying(model, point, 4 * length[:1], rng)
