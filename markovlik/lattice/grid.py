"""A grid of two labels, from an array or from a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import label, natural
from markovlik.errors import DataError
from markovlik.lattice.field import check_size
from markovlik.summary import Result, Section
from markovlik.text import listed, several


@dataclass(frozen=True, eq=False, repr=False)
class Grid(Result):
    """`spins` is −1 for the first of the `labels`, +1 for the second and 0 for a missing cell.

    `detected` and `choices` are, by option of `read_grid`, what it found and what else would do.
    """

    public = "spins labels shape"

    spins: Array
    labels: tuple[str, str]
    notes: Sequence[str] = ()
    detected: dict[str, str] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spins.shape

    @property
    def outline(self) -> str:
        """Its size and its coding, with no full stop at the end."""
        (rows, columns), (low, high) = self.shape, self.labels
        missing = self.spins.size - np.count_nonzero(self.spins)
        return (
            f"{several(rows, 'row')} by {several(columns, 'column')}"
            + (f", with {several(int(missing), 'cell')} missing" if missing else "")
            + f". {listed([high])} is +1, in {several(int((self.spins > 0).sum()), 'cell')}, and "
            f"{listed([low])} is −1"
        )

    @property
    def description(self) -> str:
        return f"{self.outline}."

    @property
    def section(self) -> Section:
        return Section("Data", self.description, notes=self.notes)

    def sections(self) -> list[Section]:
        return [self.section]


def check_two_colours(name: str, seen: Sequence[str]) -> None:
    """Refuse a grid in which fewer than two labels are seen."""
    if len(seen) < 2:
        raise DataError(
            f"{name} has {'only ' + listed(seen) if seen else 'no values'}. A grid of one "
            "colour has no finite estimate: the model needs cells of two labels."
        )


def as_grid(cells: Any, notes: Sequence[str] = ()) -> Grid:
    """A 2-D array of two labels as a Grid. None, NaN, "" and masked cells are missing.

    Of the two labels, the later in natural order is +1.

    >>> as_grid([["dry", "wet", None], ["wet", "wet", "dry"]]).spins.tolist()
    [[-1, 1, 0], [1, 1, -1]]
    """
    if isinstance(cells, Grid):
        return cells
    if np.ma.is_masked(cells):
        cells = np.where(cells.mask, None, cells.data)
    values = np.asarray(cells, None if isinstance(cells, np.ndarray) else object)
    if values.ndim != 2 or not values.size:
        raise DataError(
            "A grid must be a 2-D array, or a list of rows that all have the same length. For a "
            "file, use mk.read_grid(path)."
        )
    check_size(*values.shape)
    if values.dtype.kind in "biuf":  # two plain numbers need no hashing
        low, high = values.min(), values.max()
        spins = (values == high).view(np.int8) - (values == low).view(np.int8)
        if np.count_nonzero(spins) == spins.size:
            return Grid(spins, (str(label(low)), str(label(high))), notes)
    codes, distinct = pd.factorize(values.ravel())
    labels = [label(value) for value in distinct]
    colours = natural({text for text in labels if text is not None})
    if len(colours) > 2:
        raise DataError(
            f"The grid has {len(colours):,} labels ({listed(colours)}), and the model has two. "
            "Merge them into two, and leave a missing cell empty."
        )
    check_two_colours("The grid", colours)
    spin_of = {colours[0]: -1, colours[1]: 1, None: 0}
    signs = np.array([spin_of[text] for text in [*labels, None]], np.int8)
    return Grid(signs[codes].reshape(values.shape), (colours[0], colours[1]), notes)
