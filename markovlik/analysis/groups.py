"""Each group's matrix, and the moves in which the groups differ.

For one move, G² compares the groups' shares of it. Where records differ, a share varies more than
a binomial one, by the ratio d of its robust variance to the binomial's. So G² is divided by the
groups' mean d, or by 1 if that is larger (Rao and Scott), and referred to an F law. Holm's rule
then allows for the number of moves, and no move's p is below that of the test of all together.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, xlogy

from markovlik.analysis.checks import Check, check_groups, p_text
from markovlik.chains.fitting import fit
from markovlik.chains.result import Fit
from markovlik.common import Array, Seed
from markovlik.engine.nested import LEVEL, holm
from markovlik.errors import LimitError
from markovlik.io import as_data
from markovlik.limits import MAX_GROUP_CELLS
from markovlik.numerics.linalg import divide
from markovlik.summary import Result, Section, number
from markovlik.text import listed

_NAMED = 3
"""Moves that the sentence names."""
_EXACT = 1e9
"""Degrees of freedom of a variance that is not estimated."""


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison(Result):
    """The `fits` by group, the `check` of all moves together, and each move's `pvalues`."""

    public = "fits differing"

    check: Check
    fits: dict[str, Fit]
    shares: pd.DataFrame
    pvalues: pd.Series
    cells: tuple[Array, Array]
    """The row and the column of each move, in the order of `pvalues`."""

    @property
    def matrices(self) -> pd.DataFrame:
        return pd.concat({name: x.matrix for name, x in self.fits.items()}, names=["group"])

    @property
    def differing(self) -> list[str]:
        """The moves that differ, the clearest first."""
        return list(self.pvalues.index[self.pvalues <= LEVEL])

    @property
    def sentence(self) -> str:
        groups, p = f"The groups {listed(list(self.fits), 4)}", p_text(self.check.pvalue)
        if not self.check.rejected:
            return f"{groups} show no difference ({p}). {self.check.scope}".strip()
        moves = [self._contrast(move) for move in self.differing[:_NAMED]]
        which = f"most clearly in {'; '.join(moves)}" if moves else "but no one move stands out"
        return f"{groups} differ ({p}), {which}. {self.check.scope}".strip()

    def sections(self) -> list[Section]:
        table = pd.concat([self.shares, self.pvalues], axis=1)
        note = "Each p allows for the number of moves, and for records that differ within a group."
        blank = ["A dash: that group never left the state."] if table.isna().any(axis=None) else []
        return [
            Section("Matrices by group", self.sentence, self.matrices, blank),
            Section("Moves by group", "Each group's chance of each move.", table, [note, *blank]),
        ]

    def _contrast(self, move: str) -> str:
        shares = self.shares.loc[[move]].iloc[0]
        ends = (f"{number(shares[x])} in {x!r}" for x in (shares.idxmax(), shares.idxmin()))
        return f"{move}, {' against '.join(ends)}"


def compare_groups(data: object, *, rng: Seed = 0) -> GroupComparison:
    """Fit each group: of data read from several files or with a group column, or of a dict.

    >>> import markovlik as mk
    >>> files = [("calm", b"aaaaabbb" * 50), ("restless", b"aabbb" * 80)]
    >>> compare_groups(mk.read(files)).differing
    ['a→b']
    """
    named = data if isinstance(data, Mapping) else as_data(data).groups
    groups = {name: as_data(part) for name, part in named.items()}
    states = list(dict.fromkeys(state for part in groups.values() for state in part.states))
    states = states if named is data else as_data(data).states
    if len(groups) * len(states) ** 2 > MAX_GROUP_CELLS:
        raise LimitError(
            f"The groups' matrices would have over {MAX_GROUP_CELLS:,} entries in all. Merge some "
            "states, or some groups."
        )
    check = check_groups(groups, rng=rng)
    fits = {name: fit(x.with_states(states)) for name, x in groups.items() if x.n_pairs}
    pairs = np.array([x.data.counts(2) for x in fits.values()])
    pooled = pairs.sum(axis=0)
    varies = (pooled > 0) & (pooled < pooled.sum(axis=1, keepdims=True))
    a, b = np.nonzero(varies & ~np.eye(len(states), dtype=bool))
    robust = np.array([x.solution.matrix_errors(robust=True)[a, b] for x in fits.values()])
    freedom = np.array([x.n_blocks - 1 if x.n_blocks else _EXACT for x in fits.values()])
    alone = _pvalues(pairs[:, a, b], pairs.sum(axis=2)[:, a], robust, freedom)
    order = np.argsort(alone)
    a, b = a[order], b[order]
    moves = pd.Index([f"{states[i]}→{states[j]}" for i, j in zip(a, b, strict=True)], name="move")
    shares = pd.DataFrame({name: x.solution.P[a, b] for name, x in fits.items()}, moves)
    pvalues = pd.Series(np.clip(holm(alone)[order], check.pvalue, 1), moves, name="p")
    return GroupComparison(check, fits, shares, pvalues, (a, b))


def _pvalues(moves: Array, visits: Array, robust: Array, freedom: Array) -> Array:
    """For each move alone, from arrays of shape (groups, moves)."""
    p, df = moves.sum(axis=0) / visits.sum(axis=0), np.maximum((visits > 0).sum(axis=0) - 1, 1)
    outcomes = (moves, visits * p), (visits - moves, visits * (1 - p))
    g2 = 2 * np.sum([xlogy(n, divide(n, expected)) for n, expected in outcomes], axis=(0, 1))
    effects = np.fmax(robust**2 * visits / (p * (1 - p)), 1)
    parts = effects * (visits > 0) * (1 - visits / visits.sum(axis=0))
    total = np.maximum(parts.sum(axis=0), df)
    within = np.clip(divide(total**2, (1 / freedom) @ parts**2), 1, _EXACT)  # Satterthwaite's
    return fdtrc(df, within, np.maximum(g2, 0) / total)
