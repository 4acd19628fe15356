"""The objectives taken apart: window by window, and into a likelihood and a penalty.

QL     = ML + Σ N_a log π_a
PL / 2 = ML − ½ Σ N_a·c log (P²)_ac, apart from the first and last step
"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.chains.counts import DataCounts
from markovlik.chains.matching import match
from markovlik.chains.objectives import ChainObjective
from markovlik.composite.names import as_methods
from markovlik.data import Data
from markovlik.errors import DataError, MarkovlikError, ModelError
from markovlik.io import as_data, counts
from markovlik.models import Model
from markovlik.models.checks import check_irreducible
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide


def fade_memory(data: Any, keep: float) -> Data:
    """Counts with the same pairs, and triples moved toward those of a first-order chain.

    At `keep` = 1 the triples are the data's. At 0 they are N_ab· N_·bc / N_·b·, rounded.

    >>> import markovlik as mk
    >>> fade_memory(mk.examples.onegin(), 0).counts(3)[1, 1].tolist()
    [2538, 1289]
    """
    if not isinstance(keep, Real) or not 0 <= keep <= 1:
        raise MarkovlikError(f"keep must lie between 0 and 1, not {keep!r}.")
    data = as_data(data)
    triples = data.counts(3)
    onward = divide(triples.sum(axis=0), triples.sum(axis=(0, 2))[:, None])
    forgetful = triples.sum(axis=2, keepdims=True) * onward
    faded = np.rint(forgetful + keep * (triples - forgetful)).astype(int)
    return counts(data.counts(2), faded, states=data.states)


def windows(sequence: Any, model: Model, theta: ArrayLike) -> pd.DataFrame:
    """The chance that each method gives the window at each place of one unbroken sequence.

    ML's and QL's windows end at the place, and PL's is centred on it. A method's objective is the
    sum of the logarithms in its column.

    >>> import markovlik as mk
    >>> windows("010", mk.models.two_state(), [0.2, 0.2]).loc[2].to_dict()["QL"]
    0.1
    """
    data = match(as_data(sequence), model)
    if data.codes is None or data.runs is None or len(data.runs[0]) != 1 or data.n_missing:
        raise DataError("Windows are listed for one sequence with no gaps.")
    check_irreducible(model, "QL")
    if model.as_theta(theta).ndim != 1:
        raise ModelError("theta must be one point.")
    P, x = model.matrix(theta), data.codes[:-1]
    steps = P[x[:-1], x[1:]]
    chances = {
        "ML": steps,
        "PL": divide(steps[:-1] * steps[1:], (P @ P)[x[:-2], x[2:]]),
        "QL": chain.stationary(P)[x[:-1]] * steps,
    }
    table = pd.DataFrame({"symbol": np.take(data.states, x)}, pd.RangeIndex(1, len(x) + 1))
    columns = {method: pd.Series(p, np.arange(len(p)) + 2) for method, p in chances.items()}
    return table.assign(**columns).rename_axis("place")


def penalties(data: Any, model: Model, thetas: ArrayLike) -> pd.DataFrame:
    """The log-likelihood, half of PL, QL, and the two penalties, at each row of `thetas`.

    Each column is shifted to be 0 where the log-likelihood is highest, which moves no maximum.

    >>> import markovlik as mk
    >>> table = penalties("0001100011110", mk.models.two_state(), [[0.3, 0.3], [0.6, 0.3]])
    >>> table.columns.tolist()
    ['ML', 'PL', 'QL', 'PL penalty', 'QL penalty']
    """
    data, points = match(as_data(data), model), np.atleast_2d(model.as_theta(thetas))
    if points.ndim > 2 or not len(points) or not model.valid(points, interior=True).all():
        raise ModelError("thetas must be rows of values strictly inside the model's valid region.")
    if not data.has_triples:
        raise DataError("PL needs three symbols in a row, and these data hold none.")
    check_irreducible(model, "QL")
    table = pd.DataFrame()
    for name, method in as_methods().items():
        objective = ChainObjective.of(model, method, DataCounts.of(data, method))
        table[name] = objective.n * objective.take(np.zeros(len(points), int)).value(points)
    table["PL"] /= 2
    table -= table.iloc[table["ML"].argmax()]
    return table.join(table.drop(columns="ML").sub(table["ML"], axis=0).add_suffix(" penalty"))
