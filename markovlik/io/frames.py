"""A DataFrame as a grid of text cells. Its categorical types are kept beside them."""

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.errors import DataError
from markovlik.io.grid import cell_text, check_cells


def split_frame(frame: pd.DataFrame) -> tuple[Array, dict[str, pd.CategoricalDtype]]:
    """The column names above the cells, and by name the type of each categorical column.

    The index comes first, unless it only numbers the rows.
    """
    check_cells("The DataFrame", frame.size)
    index = frame.index
    numbering = index.names == [None] and index.dtype.kind in "iu"
    matrix = not isinstance(index, pd.RangeIndex) and index.equals(frame.columns)
    levels = [] if numbering and not matrix else range(index.nlevels)
    columns = [(index.names[i], index.get_level_values(i)) for i in levels] + list(frame.items())
    cells, kinds = np.empty((len(frame) + 1, len(columns)), object, order="F"), {}
    for i, (name, values) in enumerate(columns):
        parts = name if isinstance(name, tuple) else [name]
        cells[0, i] = " ".join(cell_text(part) for part in parts if part is not None).strip()
        cells[1:, i] = _texts(values)
        if isinstance(values.dtype, pd.CategoricalDtype):
            kinds[cells[0, i]] = values.dtype
    return cells, kinds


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
