"""Shocks in common: times as a second set of blocks, for terms that depend on time alone.

Records that share a calendar meet the same good and bad years. However many they are, the effect
of a yearly covariate then rests on the years, as in a regression with one point for each. So the
scores are also summed by time. After Bell and McCaffrey, a time's squared score is divided by
1 − h, where h is its leverage in that regression, and each column has Satterthwaite's degrees of
freedom. They are few where a column rests on a few unusual times.

Blocks are taken to be independent: a shock that outlasts its block is allowed for only in part.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.engine.objective import TimeBlocks
from markovlik.numerics.linalg import divide

FEWEST_SPARE = 3
"""Blocks beyond those that the terms use up, under which shocks cannot be told from effects."""
FEWEST_SPELLS = 10
"""The spells of one value from which a covariate's spells are the blocks, as years among months."""
ALONE = 0.999
"""The leverage from which the terms single a block out, and it has no residual."""


def of_time_alone(time: Array, x: Array) -> Array:
    """Which columns of x, (rows, columns), are the same for all records at any one time.

    Where no two rows have the same time, any column is that. So in order of time it must also
    change clearly less often than if its values were shuffled. A constant column counts.

    >>> year, firm = np.divmod(np.arange(12), 4)
    >>> of_time_alone(year, np.column_stack([year**2, firm, firm + year])).tolist()
    [True, False, False]
    """
    found = np.zeros(x.shape[1], bool)
    first = x[np.flatnonzero(time == time[0])]
    if (first != first[0]).any(axis=0).all():  # the first time rules out most columns, quickly
        return found
    order = np.argsort(time, kind="stable")
    tied = np.diff(time[order]) == 0
    for c, column in enumerate(x.T):
        changes = np.diff(column[order]) != 0
        if not (changes & tied).any():
            shares = np.bincount(pd.factorize(column)[0]) / len(column)
            found[c] = changes.sum() <= 0.75 * len(column) * (1 - shares @ shares)
    return found


@dataclass(frozen=True, eq=False)
class Calendar:
    """The blocks of time of a design. `Calendar.of` makes it.

    Attributes
    ----------
    block : the block of each row, from 0 in order of time.
    starts, leverage : the first time and the leverage of each block.
    df : for each column, its degrees of freedom; NaN if it does not depend on time alone.
    """

    block: Array
    starts: Array
    leverage: Array
    df: Array

    @classmethod
    def of(
        cls, time: Array, x: Array, timed: Array, counts: Array | None = None, span: float = 0.0
    ) -> "Calendar | None":
        """The calendar of several records' rows x, or None if only a constant column is `timed`.

        `timed` marks the columns that depend on time alone, with the constant among them. Each
        row stands for `counts` observations. Times within a stretch of `span` share a block.
        """
        if not timed.any() or not np.ptp(x[:, timed], axis=0).any():
            return None
        times, first, moment = np.unique(time, return_index=True, return_inverse=True)
        design, sizes = x[first][:, timed], np.bincount(moment, counts)
        block = _blocks(times, design, span)
        leverage, own = _regression(design, sizes, block)
        df = np.full(len(timed), np.nan)
        df[timed] = own
        return cls(block[moment], times[np.diff(block, prepend=-1) > 0], leverage, df)

    def __len__(self) -> int:
        return len(self.leverage)

    def block_at(self, time: Array) -> Array:
        return np.searchsorted(self.starts[1:], time, side="right")

    @property
    def enough(self) -> bool:
        """Whether there are times to spare, from which to judge the shocks."""
        return bool(len(self) - self.leverage.sum() > FEWEST_SPARE - 0.01)

    def scores(self, sums: Array, columns: Array) -> TimeBlocks | None:
        """What `Objective.time_scores` returns, from scores summed by block, (blocks, d).

        `columns` gives the column of x that each parameter multiplies, or −1 for none.
        """
        if not self.enough:
            return None
        factors = divide((self.leverage < ALONE).astype(float), 1 - self.leverage) ** 0.5
        return TimeBlocks(sums * factors[:, None], np.append(self.df, np.nan)[columns])

    @property
    def note(self) -> str:
        """What the intervals and tests make of the shared calendar."""
        if self.enough:
            return (
                "A term depends on time alone, so its intervals and tests also allow for shocks "
                f"that all records share, within each of {len(self):,} times."
            )
        return (
            f"A term depends on time alone, and {len(self)} times are too few to tell it from "
            "shocks that all records share. Its intervals and tests describe these times only."
        )


def _blocks(times: Array, design: Array, span: float) -> Array:
    """The block of each distinct time: its stretch, or its spell of the slowest column."""
    changes = np.diff(design, axis=0) != 0
    ends = np.diff((times - times[0]) // span if span else times) != 0
    most = 2 * ends.sum()
    for own in changes.T:
        if FEWEST_SPELLS <= own.sum() + 1 <= most:
            ends, most = own, own.sum()
    return np.append(0, np.cumsum(ends))


def _regression(design: Array, sizes: Array, block: Array) -> tuple[Array, Array]:
    """The leverage of each block's mean row, and each column's degrees of freedom."""
    root, heads = np.sqrt(sizes)[:, None], np.flatnonzero(np.diff(block, prepend=-1))
    weighted = root * design
    weighted = divide(weighted, np.linalg.norm(weighted, axis=0))
    U, values, Vt = np.linalg.svd(weighted, full_matrices=False)
    kept = values > 1e-7 * values[0]
    influence = U[:, kept] / values[kept] @ Vt[kept]  # of each time on each coefficient
    means = divide(
        np.add.reduceat(root * U[:, kept], heads), np.add.reduceat(root**2, heads) ** 0.5
    )
    h = (means**2).sum(axis=1)
    weights = divide(np.add.reduceat(influence**2, heads).T * (h < ALONE), 1 - h)
    # The mean and half the variance of Σ weight × residual², for residuals (I − means meansᵀ) ε.
    mean = weights @ (1 - h)
    spread = weights**2 @ (1 - 2 * h) + [np.sum(((means.T * w) @ means) ** 2) for w in weights]
    return h, np.maximum(divide(mean**2, spread), 1)
