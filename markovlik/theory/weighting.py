"""The efficiency surface of a composite likelihood, as a function of its pieces' weights.

The blocks of J and K do not depend on the weights. They are found once, and each new surface then
costs a weighted sum and one small inverse at every point.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, silent
from markovlik.composite.information import Basis, cells, in_chunks, ml_covariance
from markovlik.composite.pieces import Method
from markovlik.models import BaseModel
from markovlik.numerics.linalg import chunks
from markovlik.theory.laws import relative
from markovlik.theory.surface import as_grid, check_size, grid_points, rounded


def efficiency_by_weights(
    model: BaseModel,
    theta: ArrayLike,
    axes: Mapping[str, ArrayLike],
    pieces: Sequence[Method],
    *,
    progress: Progress = silent,
) -> Callable[[ArrayLike], Array]:
    """From weights to what `efficiency_surface` gives for that sum, over axes of parameters.

    >>> import markovlik as mk
    >>> pieces = [mk.composite.joint(0, 1), mk.composite.joint(0, 2)]
    >>> at = efficiency_by_weights(mk.models.jc69(), [0.1], {"alpha": [0.1]}, pieces)
    >>> [round(at(weights).item(), 2) for weights in ([1, 0], [1, 1])]
    [1.0, 0.91]
    """
    grid, size = as_grid(axes), cells(model, pieces)
    check_size(model, grid, len(pieces))
    points = grid_points(model, theta, grid)
    flat, parts = points.reshape(-1, points.shape[-1]), []
    for part in chunks(len(flat), size * len(pieces), 1 << 19):
        for where, known in in_chunks(model, flat[part], pieces):
            parts.append((part.start + where, ml_covariance(known), Basis(known, pieces)))
        progress(part.stop / len(flat))

    def efficiency(weights: ArrayLike) -> Array:
        values = np.full(flat.shape, np.nan)
        for where, ml, basis in parts:
            values[where] = relative(ml, basis.covariance(weights))
        return rounded(values).reshape(points.shape)

    return efficiency
