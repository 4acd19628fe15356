"""Which columns may matter, by the gain of the parts into which each cuts the steps."""

from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.covariates.terms import Category, column_term
from markovlik.data import Data
from markovlik.errors import DataError
from markovlik.limits import MAX_LEVELS
from markovlik.order.suspects import Steps, quantiles
from markovlik.text import listed

_RANGES = 4
"""Into which a measurement is cut."""


class Columns(NamedTuple):
    """By name, the part of each step; and why any other column cannot be tried."""

    parts: dict[str, Array]
    notes: list[str]


def columns_of(data: Data, steps: Steps) -> Columns:
    """The columns, and the groups, that have a value for every step and not always the same."""
    names = list(data.columns)
    if len(data.groups) > 1 and (group := data.detected.get("group") or "group") not in names:
        names.insert(0, group if group in data.columns else "group")
    parts: dict[str, Array] = {}
    unfit: dict[str, list[str]] = {}
    for name in names:
        try:
            term = column_term(data, name, steps.at, False)
        except DataError:
            unfit.setdefault("their values cannot be read as one kind", []).append(name)
            continue
        if not np.isfinite(term.values).all():
            unfit.setdefault("values are missing, so other steps would be scored", []).append(name)
        elif isinstance(term, Category) and len(term.levels) > MAX_LEVELS:
            unfit.setdefault(f"there are over {MAX_LEVELS} levels", []).append(name)
        elif np.ptp(term.values):
            parts[name] = _parts(term.values, isinstance(term, Category))
    return Columns(parts, [f"Not tried, as {why}: {listed(x)}." for why, x in unfit.items()])


def _parts(values: Array, categorical: bool) -> Array:
    part = values if categorical else quantiles(values, _RANGES)
    if not np.ptp(part):  # most values are the highest, so the rest make the other part
        part = values < values.max()
    return part.astype(np.min_scalar_type(MAX_LEVELS))
