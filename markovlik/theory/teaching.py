"""The objectives taken apart: step by step, window by window, and into a likelihood and a penalty.

ML     = Σ N_ab log P_ab, which is highest at P_ab = N_ab / N_a·
QL     = ML + Σ N_a log π_a
PL / 2 = ML − ½ Σ N_a·c log (P²)_ac, apart from the first and last step
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import xlog1py, xlogy

from markovlik.chains.counts import DataCounts
from markovlik.chains.matching import match
from markovlik.chains.objectives import ChainObjective
from markovlik.common import Array, whole
from markovlik.composite.names import as_methods
from markovlik.data import Data, Sequences
from markovlik.errors import DataError, MarkovlikError, ModelError
from markovlik.io import as_data, counts
from markovlik.limits import MAX_CELLS
from markovlik.models import Model
from markovlik.models.checks import check_irreducible
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide
from markovlik.text import listed


def running(sequence: Any, states: Sequence[str] | None = None) -> pd.DataFrame:
    """One unbroken sequence as it grows: the counts, estimates and shares up to each place.

    The columns are "symbol", and for all states a and b, "N(a, b)", "P(a, b)" and "share(a)".
    P(a, b) is NaN until a step has begun in a. `states` may name some that are never seen.

    >>> running("0010")["P(0, 1)"].tolist()
    [nan, 0.0, 0.5, 0.5]
    """
    data = as_data(sequence)
    seen = _unbroken(data)
    states = list(data.states if states is None else map(str, states))
    if unknown := [state for state in data.states if state not in states]:
        raise DataError(f"The sequence holds {listed(unknown)}, which `states` does not name.")
    whole("The length times the square of the states", len(seen) * len(states) ** 2, 1, MAX_CELLS)
    x = np.array([states.index(state) for state in data.states])[seen]
    here = np.eye(len(states), dtype=int)[x]
    before = np.vstack([np.zeros_like(here[:1]), here[:-1]])
    pairs = (before[:, :, None] * here[:, None, :]).cumsum(axis=0)
    with np.errstate(invalid="ignore"):
        estimates = pairs / pairs.sum(axis=2, keepdims=True)
    places = pd.RangeIndex(1, len(x) + 1, name="place")
    shares = here.cumsum(axis=0) / places.to_numpy()[:, None]
    moves = [(i, j, f"{a}, {b}") for i, a in enumerate(states) for j, b in enumerate(states)]
    columns = {"symbol": np.take(states, x)}
    columns |= {f"N({move})": pairs[:, i, j] for i, j, move in moves}
    columns |= {f"P({move})": estimates[:, i, j] for i, j, move in moves}
    columns |= {f"share({state})": shares[:, i] for i, state in enumerate(states)}
    return pd.DataFrame(columns, places)


def leaving(sequence: Any, state: object, chances: ArrayLike) -> pd.DataFrame:
    """The likelihood of the chance c of leaving one state: c^leaves × (1 − c)^stays.

    There is a row for each of `chances`. The column "relative" is the likelihood over its maximum,
    which stays in range for a sequence of any length.

    >>> leaving("00010", 0, [0.5])["likelihood"].round(6).tolist()
    [0.125]
    """
    data, c = as_data(sequence), np.atleast_1d(np.asarray(chances, float))
    if c.ndim > 1 or not ((c >= 0) & (c <= 1)).all():
        raise MarkovlikError("chances must be a list of numbers between 0 and 1.")
    row = data.pairs.loc[str(state)] if str(state) in data.states else pd.Series(dtype=int)
    if not row.sum():
        raise DataError(f"No step of these data begins in {str(state)!r:.60}.")
    stays, leaves = row[str(state)], row.sum() - row[str(state)]

    def loglik(c: ArrayLike) -> Array:
        return xlogy(leaves, c) + xlog1py(stays, np.negative(c))

    relative = np.exp(loglik(c) - loglik(leaves / row.sum()))
    columns = {"likelihood": np.exp(loglik(c)), "relative": relative}
    return pd.DataFrame(columns, pd.Index(c, name="chance"))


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
    x = _unbroken(data)
    check_irreducible(model, "QL")
    P = model.matrix(model.as_point(theta))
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


def _unbroken(data: Data) -> Array:
    """The numbers of the states along the data's one sequence."""
    if not isinstance(data, Sequences) or len(data.runs[0]) != 1 or data.n_missing:
        raise DataError("This table is made for one sequence with no gaps.")
    return data.codes[:-1]
