"""A DataFrame as a grid of text cells. Its categorical types are kept beside them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.errors import DataError
from markovlik.io.grid import cell_text, check_cells

SPELLED = 2_500
"""The rows of a bystander that are turned into text: more than any guess looks at."""


class SplitFrame(NamedTuple):
    """The column names above the cells; by name, categorical types and bystanders' numbers."""

    cells: Array
    kinds: dict[str, pd.CategoricalDtype]
    exact: dict[str, Array]


def split_frame(title: str, frame: pd.DataFrame, may_stand_by: Callable[[str], bool]) -> SplitFrame:
    """The index comes first, unless it only numbers the rows.

    A *bystander* is a column of measurements that can have no role, and so can only be a covariate.
    As text it would take ten times the memory, so its first cells stand in for the later ones.
    """
    check_cells(title, frame.size)
    index = frame.index
    numbering = index.names == [None] and index.dtype.kind in "iu"
    matrix = not isinstance(index, pd.RangeIndex) and index.equals(frame.columns)
    levels = [] if numbering and not matrix else range(index.nlevels)
    columns = [(index.names[i], index.get_level_values(i)) for i in levels] + list(frame.items())
    found = SplitFrame(np.empty((len(frame) + 1, len(columns)), object, order="F"), {}, {})
    for i, (given, values) in enumerate(columns):
        parts = given if isinstance(given, tuple) else [given]
        name = " ".join(cell_text(part) for part in parts if part is not None).strip()
        found.cells[0, i] = name
        if _is_noise(values) and may_stand_by(name):
            found.exact[name] = values.to_numpy(float, copy=True)
            found.cells[1:, i] = np.resize(_texts(values.to_frame().iloc[:SPELLED, 0]), len(values))
        else:
            found.cells[1:, i] = _texts(values)
        if isinstance(values.dtype, pd.CategoricalDtype):
            found.kinds[name] = values.dtype
    return found


def split_array(title: str, array: Array) -> Array:
    """An array of one or two axes as text cells."""
    check_cells(title, array.size)
    if array.ndim not in (1, 2) or not array.size:
        raise DataError(f"{title} has the shape {array.shape}. Save an array of 1 or 2 axes.")
    return _texts(pd.Series(array.ravel())).reshape(len(array), -1)


def _is_noise(values: pd.Series | pd.Index) -> bool:
    """Whether a long column is fractions that seldom repeat, and go up and down as no time does."""
    if values.dtype != float or len(values) < 2 * SPELLED or np.isinf(values).any():
        return False
    first = values.to_numpy()[:SPELLED]
    varied = 2 * len(np.unique(first[first % 1 > 0])) > SPELLED
    return varied and 0.25 < float(np.mean(np.diff(first) > 0)) < 0.75


def _texts(values: pd.Series | pd.Index) -> Array:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists, each a whole sequence
        paths = [" > ".join(map(cell_text, x)) if np.ndim(x) == 1 else x for x in values]
        if not all(map(pd.api.types.is_hashable, paths)):
            raise DataError(
                f"The column '{values.name}' must hold labels, or lists of them."
            ) from None
        codes, distinct = pd.factorize(np.array(paths, object))
    quick = distinct.dtype.kind in "iuM"
    texts = distinct.astype(str).tolist() if quick else map(cell_text, distinct.tolist())
    return np.array([*texts, ""], object)[codes]
