"""What a fitted θ says of any grid: its likelihood, and each cell's chance given its neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from markovlik.common import Array
from markovlik.errors import LimitError
from markovlik.lattice.field import neighbour_sums
from markovlik.lattice.grid import Grid
from markovlik.lattice.objectives import SingleSites, Whole
from markovlik.limits import MAX_EXACT_SIDE, MAX_GRID_WORK
from markovlik.summary import Result, Section, number
from markovlik.text import several


@dataclass(frozen=True, eq=False, repr=False)
class GridScore(Result):
    """The result of `fit.score`."""

    public = "loglik pseudo_loglik"

    grid: Grid
    theta: Array

    @cached_property
    def loglik(self) -> float:
        """The exact log-likelihood, within the limits of exact ML."""
        if not self._is_small:
            raise LimitError(
                "This grid is over the limit for an exact likelihood, which needs a short side of "
                f"at most {MAX_EXACT_SIDE}. Use pseudo_loglik."
            )
        return float(Whole(self.grid.spins).evaluate(self.theta)[0])

    @cached_property
    def pseudo_loglik(self) -> float:
        """The sum of the logs of each cell's chance given its neighbours."""
        return float(SingleSites(self.grid.spins).evaluate(self.theta)[0])

    @property
    def _is_small(self) -> bool:
        spins = self.grid.spins
        return min(spins.shape) <= MAX_EXACT_SIDE and Whole(spins).work <= MAX_GRID_WORK

    def sections(self) -> list[Section]:
        cells = several(int(np.count_nonzero(self.grid.spins)), "cell")
        text = f"The log pseudo-likelihood of {cells} is {number(self.pseudo_loglik)}."
        if self._is_small:
            return [Section("Score", f"{text} The log-likelihood is {number(self.loglik)}.")]
        return [Section("Score", f"{text} The grid is too large for an exact likelihood.")]


def chances(grid: Grid, theta: Array) -> pd.DataFrame:
    """Each cell's chance of the label that is +1; NaN for a missing cell."""
    up = expit(2 * theta[0] + 2 * theta[1] * neighbour_sums(grid.spins))
    table = pd.DataFrame(np.where(grid.spins != 0, up, np.nan))
    return table.rename_axis(index="row", columns="column")
