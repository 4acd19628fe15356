"""`fit`: from data, a model and a method to an estimate, or to the reason why there is none."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from markovlik.chains.equilibrium import check_equilibrium
from markovlik.chains.matching import match
from markovlik.chains.objectives import width
from markovlik.chains.result import Fit
from markovlik.chains.runs import Runs
from markovlik.chains.search import TRIES, Outcome, estimate, vanishing
from markovlik.common import Array, Progress, silent, stage
from markovlik.data import Data
from markovlik.engine.sandwich import FEWEST_BLOCKS, Spread
from markovlik.errors import DataError, NoEstimateError
from markovlik.io import as_data
from markovlik.models import Model, general
from markovlik.models.builtin import General
from markovlik.theory.laws import check_irreducible, check_method, check_model


def fit(
    data: Any,
    model: Model | None = None,
    method: str = "ML",
    *,
    ql_order: int = 2,
    progress: Progress = silent,
) -> Fit:
    """Fit a model by maximum ("ML"), pseudo- ("PL") or quasi-likelihood ("QL").

    Parameters
    ----------
    data
        What `mk.read` or `mk.counts` gives, one sequence, or several.
    model
        One of `mk.models`. The default is the general model on the data's states.
    ql_order
        The number of neighbouring symbols in each of QL's windows.
    progress
        Receives the share of the work that is done.

    Raises
    ------
    NoEstimateError
        Where the method has no valid estimate for these data; the message says why.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.fit(mk.examples.onegin(), mk.models.two_state(), "PL").estimate.round(4).to_dict()
    {'alpha': 0.9187, 'beta': 0.7515}
    """
    method, ql_order = check_method(method, ql_order)
    data = as_data(data)
    if not data.n_pairs:
        raise DataError("The data hold no two neighbouring symbols, so there is no step to fit.")
    if model is None:
        if len(data.states) < 2:
            raise DataError(
                f"Every symbol is {data.states[0]!r}. A chain needs two states or more."
            )
        model = general(data.states)
    if isinstance(model, General) and method == "ML":
        data = match(data, model)
        return Fit(data, model, method, ql_order, RowShares(data, model))
    check_model(model)
    data = match(data, model)
    return Fit(data, model, method, ql_order, Climbed(data, model, method, ql_order, progress))


class Climbed:
    """A solution found by the optimiser."""

    def __init__(
        self, data: Data, model: Model, method: str, ql_order: int = 2, progress: Progress = silent
    ) -> None:
        if method == "PL" and not data.has_triples:
            raise NoEstimateError(
                "PL judges each symbol given both its neighbours, and these data hold no three "
                "symbols in a row. Give longer sequences, or the counts of triples, or use ML."
            )
        if method == "QL":
            check_irreducible(model, "QL")
        pairs, runs = data.counts(2)[None], Runs.of(data)
        climb = partial(estimate, model, pairs=pairs, ql_order=ql_order, tries=3 * TRIES)
        if method == "QL":
            ml = climb("ML", progress=stage(progress, 0, 0.3))
            best = climb("QL", ml=ml.theta, progress=stage(progress, 0.3, 0.8))
        else:
            triples = data.counts(3)[None] if method == "PL" else None
            best = climb(method, triples=triples, progress=stage(progress, 0, 0.8))
        progress(0.8)
        if not best.found[0]:
            raise NoEstimateError(_reason(best.outcome[0], method, data, model, best.theta))
        self.spread = spread = Spread(best, runs, lambda: data.block_counts(width(method)))
        progress(0.9)
        blank = spread.unidentified(np.eye(len(model.parameters)))[0]
        self._entries = model.derivative(best.theta).reshape(1, len(blank), -1)
        if blank.all():
            raise NoEstimateError(
                f"{method} cannot identify any parameter of the {model.name} model from these "
                "data: its objective is the same along a whole range of values. Use more data, or "
                "another model or method."
            )
        if method == "QL":
            check_equilibrium(ml, spread, runs)
        P = best.objective.scores(best.theta).P[0]
        self.theta = np.where(blank, np.nan, best.theta[0])
        self.P = np.where(spread.unidentified(self._entries).reshape(P.shape), np.nan, P)
        self.value = float(best.value[0] * best.objective.n[0])

    @property
    def n_blocks(self) -> int:
        return self.spread.n_blocks

    def errors(self, *, robust: bool) -> Array:
        return self.spread.errors(robust=robust)[0]

    def matrix_errors(self, *, robust: bool) -> Array:
        return self.spread.errors(self._entries, robust=robust).reshape(self.P.shape)


class RowShares:
    """ML in the general model: p_ab = N_ab / N_a, with variance p_ab (1 − p_ab) / N_a."""

    def __init__(self, data: Data, model: Model) -> None:
        self._data, self._model, pairs = data, model, data.counts(2)
        left = pairs.sum(axis=1, keepdims=True)
        self._left = np.where(left > 0, left, np.nan)
        self._off = ~np.eye(len(pairs), dtype=bool)
        self.P = pairs / self._left
        self.theta = self.P[self._off]
        self.value = float(np.nansum(xlogy(pairs, self.P)))

    @cached_property
    def spread(self) -> Spread:
        """Only formulas, profiles and tests need the derivative, and so its limit of size."""
        check_model(self._model)
        return Climbed(self._data, self._model, "ML").spread

    @property
    def n_blocks(self) -> int:
        return 0 if self._blocks is None else self._blocks.shape[0]

    def errors(self, *, robust: bool) -> Array:
        return self.matrix_errors(robust=robust)[self._off]

    def matrix_errors(self, *, robust: bool) -> Array:
        return self._robust if robust else np.sqrt(self.P * (1 - self.P) / self._left)

    @cached_property
    def _blocks(self) -> Any:
        return self._data.block_counts(2)

    @cached_property
    def _robust(self) -> Array:
        """From the squares of N_ab − p_ab N_a in each block, summed over the cells that occur."""
        P, k, count = self.P, len(self.P), self.n_blocks
        if count < FEWEST_BLOCKS:
            return np.full(P.shape, np.nan)
        cells = self._blocks.tocoo()
        place = cells.row.astype(np.int64) * k + cells.col // k
        left = np.bincount(place, cells.data, count * k)
        own = cells.data * (cells.data - 2 * P.ravel()[cells.col] * left[place])
        squares = np.bincount(cells.col, own, k * k).reshape(k, k)
        squares += P**2 * (left.reshape(count, k) ** 2).sum(axis=0)[:, None]
        return np.sqrt(np.maximum(squares, 0) * count / (count - 1)) / self._left


def _reason(outcome: int, method: str, data: Data, model: Model, theta: Array) -> str:
    if outcome == Outcome.DEGENERATE:
        a, b = np.argwhere(vanishing(model, theta, data.counts(2)[None])[0])[0]
        return (
            f"PL has no proper maximum here: it keeps rising as the chance of going from "
            f"{data.states[a]!r} to {data.states[b]!r} falls to 0, although the data hold "
            f"{data.counts(2)[a, b]:,} of those steps. This is common where a state is never "
            "visited for just one step. Use ML or QL."
        )
    if outcome == Outcome.REDUCIBLE:
        return (
            "QL needs one equilibrium, but in these data some groups of states never lead to one "
            "another. Use ML, or fit each group apart."
        )
    return f"{method} did not converge to a maximum for these data. Try a simpler model."
