"""A transition matrix that is given, not fitted: a table, an array or a file."""

import os
from typing import Any

import numpy as np
import pandas as pd

from markovlik.chains.dynamics.longrun import LongRun
from markovlik.errors import DataError, MarkovlikError
from markovlik.io import ProbabilitiesError, read
from markovlik.io.count_tables import row_total


def from_matrix(given: Any, reading: dict[str, Any]) -> tuple[LongRun, list[str]]:
    """Its chain and notes on it. `reading` holds options of `mk.read`."""
    if reading and isinstance(given, list | np.ndarray) and np.ndim(given) == 2:
        given = pd.DataFrame(given).rename(index=str, columns=str)
    if reading or isinstance(given, str | bytes | os.PathLike):
        try:
            read(given, **{**reading, "layout": "probabilities"})
        except ProbabilitiesError as error:
            given = error
    notes = []
    if isinstance(given, ProbabilitiesError):
        given, notes = given.matrix, list(given.notes)
    try:
        matrix = pd.DataFrame(given if hasattr(given, "keys") else np.array(given, float))
        states, P = list(map(str, matrix.index)), np.array(matrix, float)
    except (TypeError, ValueError):
        raise MarkovlikError(
            f"Give a fit, an analysis or a square matrix of probabilities, not {given!r:.60}."
        ) from None
    if not states or states != list(map(str, matrix.columns)):
        raise DataError("A transition matrix needs the same labels on its rows and columns.")
    sums, total = P.sum(axis=1), row_total(np.nan_to_num(P))
    valid = np.isnan(P).all(axis=1) | (P >= 0).all(axis=1) & (abs(sums - (total or 1)) <= 1e-8)
    if total and (sums > 0).sum() + np.isnan(P).all(axis=1).sum() == len(P):
        if not valid.all():
            off = np.nanmax(abs(sums - total))
            notes.append(
                f"The rows miss {total} by up to {off:.2g}, as rounded, and were rescaled."
            )
    elif not valid.all():
        raise DataError(
            f"Row {states[valid.argmin()]!r} needs {len(P)} entries, none negative, that sum to 1. "
            "For counts, use mk.fit(mk.counts(...)) first."
        )
    notes.append("A matrix does not say how much was observed, so there are no standard errors.")
    return LongRun(states, P / sums[:, None]), notes
