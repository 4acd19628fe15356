"""Tests that take records, and not steps, as the independent units.

When subjects differ, the steps of one subject share its quirks, and X² of the pooled counts is too
large. With u_rab = N_rab − N_ra p_ab the residual of record r:

- Groups: whole records are permuted between them. The statistic is X² over the mean that the
  groups' own u imply, so that longer or more varied records do not set a group apart.
- Constancy and goodness of fit: X² is ‖Σ v_r‖², with v_r the part of record r's scaled residual
  that the null cannot fit. The signs of the v_r are drawn at random.

Where no draw passes the data, as is common with a handful of records, p comes from an F law: X²
against its jackknife mean, with Box's factor ν = (tr S)²/tr S² on both degrees of freedom.
Drawing alone would reject too often where records are uneven in length, so p is then the larger of
the two, for groups with Welch's degrees of freedom.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import chdtri, fdtrc

from markovlik.analysis.gains import Cells, records_gain
from markovlik.analysis.resampling import resampled_pvalue
from markovlik.common import Array, Seed, generator
from markovlik.data import Data
from markovlik.errors import LimitError
from markovlik.numerics.linalg import divide

FEWEST_RECORDS = 2.5
"""Effective records, below which a test can describe only the records at hand."""
_DIFFER = 0.5
"""The gain (p = 0.16) from which records are taken to differ. A stricter test would miss
differences that are large enough to inflate X²."""
_UNEVEN = 1.5
"""Lengths are uneven from this ratio: of two groups' means, or of records to effective records."""
_FEWEST_UNITS, _MOST_UNITS = 24, 1000
_USUAL_CELLS, _MOST_CELLS = 200_000, 30_000_000
_WORK = 200_000_000
"""Cells added up, over all draws."""


def differ(data: Data) -> bool:
    """Whether the records differ enough to mislead a test that pools their steps."""
    return records_gain(data) > _DIFFER


def effective(sizes: Array) -> float:
    """The number of equal records that these are worth.

    >>> effective(np.array([5, 5, 5])), round(effective(np.array([100, 1, 1])), 2)
    (3.0, 1.04)
    """
    return float(divide(float(sizes.sum()) ** 2, np.sum(sizes.astype(float) ** 2)))


def units_of(data: Data, cells_each: int, records: int | None = None) -> Array:
    """The unit of each record: itself, unless so many `records` must share units to save work."""
    most = int(np.clip(_USUAL_CELLS // cells_each, _FEWEST_UNITS, _MOST_UNITS))
    steps = data.store.steps > 0
    own = int(steps.sum())
    # Four units at least, so that even a small group shows its spread.
    units = max(-(-own * most // max(records or own, most)), 4)
    return np.maximum(np.cumsum(steps) - 1, 0) % units


@dataclass(frozen=True, eq=False)
class UnitCounts:
    """`moves[unit, ..., m]` counts the m-th move, from `state[m]`, which has the `chance[m]`."""

    moves: Array
    state: Array
    chance: Array

    @classmethod
    def of(cls, cells: Cells, P: Array, units: int) -> "UnitCounts":
        """The units are the cells' parts, and the moves are those that P allows."""
        state, following = np.nonzero(P > 0)
        if units * len(state) > _MOST_CELLS:
            raise LimitError(
                f"The records differ, and their {len(state):,} kinds of move are too many to be "
                "compared record by record. Merge rare states."
            )
        place = np.cumsum(P.ravel() > 0).reshape(P.shape) - 1
        moves = np.zeros((units, len(state)))
        moves[cells.part, place[cells.state, cells.following]] = cells.times
        return cls(moves, np.unique(state, return_inverse=True)[1], P[state, following])

    def by_state(self, values: Array) -> Array:
        """Sums over the moves from each state."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.state, prepend=-1)), axis=-1)

    @cached_property
    def visits(self) -> Array:
        """For each move, how often its state was left."""
        return self.by_state(self.moves)[..., self.state]

    @cached_property
    def residuals(self) -> Array:
        return self.moves - self.visits * self.chance


def groups_pvalue(counts: UnitCounts, group: Array, rng: Seed) -> float:
    """The p-value of "the groups' records come from one population"."""
    seen = counts.moves.any(axis=1)  # a record with gaps may hold no step at all
    counts, group = replace(counts, moves=counts.moves[seen]), group[seen]
    (units, moves), groups = counts.moves.shape, int(group.max()) + 1
    visits, spread = map(counts.by_state, (counts.moves, counts.residuals**2 / counts.chance))
    columns, random = np.hstack([counts.residuals, visits, spread]), generator(rng)

    def statistic(labels: Array) -> Array:
        rows = (labels + groups * np.arange(len(labels))[:, None]).ravel()
        entries = np.ones(labels.size), (rows, np.arange(labels.size) % units)
        sums = sparse.csr_array(entries, shape=(len(labels) * groups, units)) @ columns
        u, n, s = np.split(sums.reshape(len(labels), groups, -1), [moves, -visits.shape[1]], -1)
        x2 = divide(counts.by_state(u**2 / counts.chance), n).sum(axis=(1, 2))
        # One average record joins each group, or a group of one could never stand out.
        dispersion = (s + spread.mean(axis=0)) / (n + visits.mean(axis=0))
        return divide(x2, np.sum((n > 0) * (1 - n / visits.sum(axis=0)) * dispersion, axis=(1, 2)))

    uneven = _uneven(counts.moves.sum(axis=1), group)
    return resampled_pvalue(
        statistic(group[None])[0],
        lambda count: statistic(random.permuted(np.tile(group, (count, 1)), axis=1)),
        most=_WORK // columns.size,
        at_once=10 * _USUAL_CELLS // (groups * columns.shape[1]),
        tail=lambda: _groups_tail(counts, group, welch=uneven),
        cautious=uneven,
    )


def _uneven(lengths: Array, group: Array) -> bool:
    """Whether the groups' records differ in length, by much and by more than chance."""
    logs, sizes = np.log(lengths), np.bincount(group)
    means = np.bincount(group, logs) / sizes
    between = sizes @ (means - logs.mean()) ** 2
    return bool(
        np.ptp(means) > np.log(_UNEVEN) and between > chdtri(len(sizes) - 1, 0.01) * logs.var()
    )


def _groups_tail(counts: UnitCounts, group: Array, *, welch: bool) -> float:
    member = np.eye(group.max() + 1)[group].T
    u, n, sizes = member @ counts.residuals, member @ counts.visits, member.sum(axis=1)[:, None]
    weight, rest = divide(1.0, n * counts.chance), 1 - n / n.sum(axis=0)
    share = divide(counts.visits, n[group])
    left_out = divide(counts.residuals - share * u[group], 1 - share)
    left_out *= np.sqrt(weight * rest * (1 - 1 / sizes))[group]
    # Where a group's visits to a state are all one record's, the others speak for its spread.
    model = (n > 0) * rest * (1 - counts.chance)
    shown = np.sum(model * (member @ (share > 0) > 1))
    mean = max(float(divide(np.sum(left_out**2), shown)), 1.0) * model.sum()
    freedom = np.array([effective(x) - 1 for x in member * counts.moves.sum(axis=1)])
    within = freedom.sum()
    if welch and freedom.all():
        spread = member @ np.sum(left_out**2, axis=1)
        within = max(float(divide(spread.sum() ** 2, np.sum(spread**2 / freedom))), 1.0)
    return _f_tail(np.sum(u**2 * weight) / mean, left_out, len(member) - 1, within)


def constancy_pvalue(counts: UnitCounts, blocks: int, rng: Seed) -> float:
    """The p-value of "the average record keeps its matrix". Each unit has a row for each block."""
    u, n = (x.reshape(-1, blocks, len(counts.state)) for x in (counts.residuals, counts.visits))
    total = n.sum(axis=0)
    unfitted = u - total / total.sum(axis=0) * u.sum(axis=1, keepdims=True)
    scaled = divide(unfitted, np.sqrt(total * counts.chance))
    return _signs_pvalue(scaled.reshape(len(u), -1), counts.moves.reshape(len(u), -1).sum(1), rng)


def goodness_pvalue(counts: UnitCounts, slopes: Array, rng: Seed) -> float:
    """The p-value of "the average record follows the model", whose chances have these slopes."""
    root = np.sqrt(counts.visits.sum(axis=0) * counts.chance)
    scaled, tangent = counts.residuals / root, slopes * root / counts.chance
    unfitted = scaled - np.linalg.lstsq(tangent.T, scaled.T)[0].T @ tangent
    return _signs_pvalue(unfitted, counts.moves.sum(axis=1), rng)


def _signs_pvalue(v: Array, sizes: Array, rng: Seed) -> float:
    random, total, share = generator(rng), v.sum(axis=0), sizes / sizes.sum()
    left_out = divide(v - np.outer(share, total), 1 - share[:, None]) * np.sqrt(1 - 1 / len(v))
    ratio = float(divide(total @ total, np.sum(left_out**2)))
    return resampled_pvalue(
        total @ total,
        lambda count: np.sum((random.choice([-1.0, 1.0], (count, len(v))) @ v) ** 2, axis=1),
        most=10 * _WORK // v.size,  # a dense product is about ten times as quick as a sparse one
        at_once=10 * _USUAL_CELLS // v.shape[1],
        tail=lambda: _f_tail(ratio, left_out, 1, effective(sizes) - 1),
        cautious=bool(np.count_nonzero(sizes) > _UNEVEN * effective(sizes)),
    )


def _f_tail(ratio: float, left_out: Array, between: float, within: float) -> float:
    gram = left_out @ left_out.T if len(left_out) < left_out.shape[1] else left_out.T @ left_out
    nu = max(float(divide(np.trace(gram) ** 2, np.sum(gram**2))), 1.0)
    return float(fdtrc(nu * between, nu * within, ratio))
