"""Fits of a two-colour grid by PL, block PL and exact ML, alone or side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import (
    Array,
    Progress,
    Seed,
    generator,
    reports_progress,
    silent,
    stages,
    whole,
)
from markovlik.engine.fit import BaseFit, LikelihoodFit
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, best_of
from markovlik.errors import DataError, LimitError, MarkovlikError, NoEstimateError
from markovlik.lattice.field import PARAMETERS, draw
from markovlik.lattice.grid import Grid, as_grid
from markovlik.lattice.objectives import ColumnBlocks, GridObjective, SingleSites, Whole
from markovlik.lattice.prediction import GridScore, chances
from markovlik.lattice.tradeoff import cost, method_name
from markovlik.limits import MAX_EXACT_SIDE, MAX_GRID_WORK
from markovlik.summary import Result, Section
from markovlik.text import listed, several

MEANING = (
    "A cell's log odds of +1 are 2α + 2β times the sum of its four neighbours, so β > 0 means that "
    "like cells cluster."
)
GAPS = (
    "A missing cell is left out with its bonds, like a gap in a planting. If many such cells "
    "existed but were not observed, their effect on their neighbours is absorbed into α."
)
EXACT = "Exact ML"


@dataclass(frozen=True, eq=False, repr=False)
class GridFit(BaseFit):
    """An estimate of (α, β) by PL. `title` names the method with its blocks."""

    public = "score predict simulate"

    grid: Grid
    title: str
    maxima: Maxima[GridObjective]
    method = "PL"
    parameters = PARAMETERS

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        return Sandwich(self.maxima)

    @cached_property
    def theta(self) -> Array:
        """Both parameters are identified, so the estimate need not wait for its errors."""
        return self.maxima.theta[0]

    def default_kind(self, is_parameter: bool) -> str:
        return "normal"

    @property
    def notes(self) -> list[str]:
        few = (
            []
            if self.sandwich.n_blocks
            else ["A robust SE needs a larger grid, to cut into tiles."]
        )
        return few if self.grid.spins.all() else [*few, GAPS]

    def score(self, new: Any) -> GridScore:
        """The likelihood and the pseudo-likelihood of a grid with the same two labels."""
        return GridScore(self._over(new), self.theta)

    def predict(self, new: Any = None) -> pd.DataFrame:
        """Each cell's chance of the later label, given its neighbours; by default in this grid."""
        return chances(self._over(new), self.theta)

    @reports_progress
    def simulate(self, *, rng: Seed = None, like: Any = None, progress: Progress = silent) -> Grid:
        """A new grid with the shape and the missing cells of this one, or of `like`."""
        spins = draw(self.theta, self._over(like).spins != 0, generator(rng), progress)
        return Grid(spins, self.grid.labels, ["These data are simulated."])

    def _over(self, new: Any) -> Grid:
        grid = self.grid if new is None else as_grid(new)
        if grid.labels != self.grid.labels:
            raise DataError(
                f"The new grid holds {listed(grid.labels)}, and the fit knows "
                f"{listed(self.grid.labels)}. Give it the same labels."
            )
        return grid

    def sections(self) -> list[Section]:
        return [self.grid.section, self.estimates_section(f"{self.title}. {MEANING}")]


class ExactFit(GridFit, LikelihoodFit):
    """An estimate of (α, β) by exact ML."""

    method = "ML"


@reports_progress
def fit(grid: Any, method: str = "PL", *, columns: int = 0, progress: Progress = silent) -> GridFit:
    """Fit Ising's model to a grid of two labels.

    Parameters
    ----------
    grid : 2-D array, or the result of `mk.read_grid`
        Of its two labels, the later in natural order is +1. None and NaN are missing.
    method : "PL" or "ML"
        ML is exact, and needs a short side of at most 16.
    columns : int
        For PL, the whole columns in each block; 0 gives Besag's PL, of single sites.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.lattice.fit(mk.examples.endive(), "PL", columns=2).estimate.round(3).to_dict()
    {'alpha': -0.338, 'beta': 0.219}
    """
    ways: dict[str, Callable[[Grid, int, Progress], GridFit]] = {"PL": _pseudo, "ML": _exact}
    if str(method).upper() not in ways:
        raise MarkovlikError(
            f"The method must be 'PL' or 'ML', not {method!r:.60}. On a lattice QL gives ML's "
            "estimate, at ML's cost."
        )
    return ways[method.upper()](as_grid(grid), whole("columns", columns, 0), progress)


def _pseudo(grid: Grid, columns: int, progress: Progress) -> GridFit:
    title, sites = method_name(columns), SingleSites(grid.spins)
    if not columns:
        return GridFit(grid, title, _climb(sites, title, np.zeros(2), progress))
    if columns > grid.shape[1]:
        raise NoEstimateError(f"{title} does not fit in {several(grid.shape[1], 'column')}.")
    if (
        columns > MAX_EXACT_SIDE
        or (blocks := ColumnBlocks(grid.spins, columns)).work > MAX_GRID_WORK
    ):
        raise LimitError(
            f"{title} is over the limit for this grid: it would cost {columns:,} × 2^{columns} for "
            "each site. Take narrower blocks, or Besag's PL (columns=0), which costs 1."
        )
    return GridFit(grid, title, _climb(blocks, title, _start(sites), progress))


def _exact(grid: Grid, columns: int, progress: Progress) -> GridFit:
    if columns:
        raise MarkovlikError("columns is the size of PL's blocks. Leave it out for ML.")
    side, instead = min(grid.shape), f"PL on blocks of 4 columns (columns=4) costs {cost(4)}."
    if side > MAX_EXACT_SIDE:
        raise LimitError(
            f"{EXACT} needs a short side of at most {MAX_EXACT_SIDE}. With {side:,} it would cost "
            f"2^{side}, about 10^{side * np.log10(2):.0f}, for each site. {instead}"
        )
    if (whole_grid := Whole(grid.spins)).work > MAX_GRID_WORK:
        raise LimitError(
            f"{EXACT} is over the limit for so long a grid with missing cells: it would cost "
            f"{2**side:,} for each site. {instead}"
        )
    return ExactFit(
        grid, EXACT, _climb(whole_grid, EXACT, _start(SingleSites(grid.spins)), progress)
    )


def _start(sites: SingleSites) -> Array:
    """A likelihood is flat far from its peak, so a climb begins where Besag's PL ends."""
    maxima = best_of(sites, np.zeros(2))
    return maxima.theta[0] if _finite(maxima) else np.zeros(2)


def _climb(
    objective: GridObjective, title: str, start: Array, progress: Progress
) -> Maxima[GridObjective]:
    with objective.reporting(progress):
        maxima = best_of(objective, start)
    if not _finite(maxima):
        raise NoEstimateError(
            f"{title} has no finite estimate: the neighbours predict some or all of the cells "
            "perfectly, or are alike for all of them. The grid is too small or too regular, or one "
            "colour is too rare."
        )
    return maxima


def _finite(maxima: Maxima[Any]) -> bool:
    objective = maxima.objective
    least = np.linalg.eigvalsh(-objective.evaluated(maxima.theta[0])[2])[0]
    return bool(maxima.found[0] and least > objective.region.least_information)


@dataclass(frozen=True, eq=False, repr=False)
class GridFits(Result):
    """`fits` by title, the most efficient last, and why each of the others is `withheld`.

    `table` has the estimates, errors and 95% intervals, by parameter and method.
    """

    public = "fits withheld"

    grid: Grid
    fits: dict[str, GridFit]
    withheld: dict[str, str]
    table: pd.DataFrame

    @property
    def answer(self) -> str:
        """What the most efficient method says of β."""
        title = list(self.fits)[-1]
        beta, low, high = self.table.loc[("beta", title), ["estimate", "low", "high"]]
        verdict = "Neighbours show no clear dependence"
        if low > 0 or high < 0:
            verdict = "Like cells cluster" if low > 0 else "Neighbours tend to differ"
        return f"{verdict}. {title} gives β = {beta:.3g} (95% interval {low:.3g} to {high:.3g})."

    @property
    def notes(self) -> list[str]:
        key = "Low and high are 95% intervals, widened where the robust error is the larger."
        own = (note for fit in self.fits.values() for note in fit.notes)
        return [*self.withheld.values(), f"{MEANING} {key}", *dict.fromkeys(own)]

    def gist(self) -> str:
        return self.answer

    def sections(self) -> list[Section]:
        return [self.grid.section, Section("Estimates", self.answer, self.table, self.notes)]


@reports_progress
def compare(grid: Any, *, columns: int = 2, progress: Progress = silent) -> GridFits:
    """Besag's PL, PL on blocks of `columns`, and exact ML where it can be had, side by side.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.lattice.compare(mk.examples.endive()).table.estimate["beta"].round(3).tolist()
    [0.2, 0.219, 0.201]
    """
    grid, columns = as_grid(grid), whole("columns", columns, 0)
    asked = {method_name(m): (_pseudo, m) for m in (0, columns)} | {EXACT: (_exact, 0)}
    fits, tables, withheld = {}, {}, {}
    for (title, (way, m)), report in stages(progress, asked.items()):
        try:
            fits[title] = way(grid, m, report)
        except (LimitError, NoEstimateError) as error:
            withheld[title] = str(error)
            continue
        with fits[title].maxima.objective.reporting(report):
            tables[title] = fits[title].intervals()
    if not fits:
        raise NoEstimateError(withheld[method_name(0)])
    table = pd.concat(tables, names=["method"]).swaplevel().loc[PARAMETERS]
    return GridFits(grid, fits, withheld, table)
