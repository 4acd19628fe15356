"""The two ways to a chain's estimate: the engine's search, and ML's closed form for free rows.

Both give `theta`, `P`, `value`, errors and a `sandwich`, with NaN for whatever is not identified.
`df` is that of the model-based variance, and `identified` counts the parameters that the data fix.
"""

from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from markovlik.chains.counts import DataCounts, blocks_of
from markovlik.chains.equilibrium import check_communication, check_starts
from markovlik.chains.objectives import TRIES, ChainObjective, estimate
from markovlik.common import Array, Progress, silent, stage
from markovlik.composite.information import cells
from markovlik.composite.pieces import ML, Method
from markovlik.data import Data, Sequences
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, Outcome
from markovlik.engine.shares import Shares
from markovlik.errors import NoEstimateError
from markovlik.models import Model
from markovlik.models.checks import check_irreducible, check_model


class Numerical:
    def __init__(
        self, data: Data, model: Model, method: Method = ML, progress: Progress = silent
    ) -> None:
        check_windows(data, method.in_chain)
        cells(model, [method])
        counts, ml = DataCounts.of(data, method), None
        if method.needs_equilibrium:
            check_irreducible(model, method.name)
            ml = estimate(model, ML, counts, tries=3 * TRIES, progress=stage(progress, 0, 0.3))
            check_communication(Sandwich(ml), data.states, method)
        report = stage(progress, 0.3 if ml else 0, 0.8)
        start = ml.theta if ml else None
        best = estimate(model, method, counts, ml=start, tries=3 * TRIES, progress=report)
        progress(0.8)
        if not best.found[0]:
            raise NoEstimateError(_reason(best, data.states))
        self.sandwich = sandwich = Sandwich(best)
        progress(0.9)
        blank = sandwich.unidentified(np.eye(len(model.parameters)))[0]
        self._entries = model.derivative(best.theta).reshape(1, len(blank), -1)
        if blank.all():
            raise NoEstimateError(
                f"{method.name} cannot identify any parameter of the {model.name} model from these "
                "data: its objective is the same along a whole range of values. Use more data, or "
                "another model or method."
            )
        if ml:
            check_starts(ml, sandwich)
        P = best.objective.scores(best.theta).P[0]
        self.theta = np.where(blank, np.nan, best.theta[0])
        self.P = np.where(sandwich.unidentified(self._entries).reshape(P.shape), np.nan, P)
        self.value = float(best.value[0] * best.objective.n[0] * method.scale)
        self.df = best.objective.df

    @property
    def identified(self) -> int:
        return len(self.theta) - int(np.linalg.matrix_rank(self.sandwich.flat[0], tol=1e-6))

    @property
    def blocks(self) -> Blocks | None:
        return self.sandwich.blocks

    def errors(self, *, robust: bool) -> Array:
        return self.sandwich.errors(robust=robust)[0]

    def matrix_errors(self, *, robust: bool) -> Array:
        return self.sandwich.errors(self._entries, robust=robust).reshape(self.P.shape)

    def errors_along(self, slopes: Array) -> list[Array]:
        """Both errors of quantities with these derivatives in P, of shape (quantities, k, k)."""
        gradients = self._entries @ slopes.reshape(len(slopes), -1).T
        return [self.sandwich.errors(gradients, robust=robust)[0] for robust in (False, True)]


class RowShares:
    """p_ab = N_ab / N_a."""

    df = np.inf

    def __init__(self, data: Data, model: Model) -> None:
        self._data, self._model, pairs = data, model, data.counts(2)
        left = pairs.sum(axis=1, keepdims=True)
        self._off = ~np.eye(len(pairs), dtype=bool)
        self.P = pairs / np.where(left > 0, left, np.nan)
        self.theta = self.P[self._off]
        self.value = float(np.nansum(xlogy(pairs, self.P)))

    @cached_property
    def sandwich(self) -> Sandwich:
        """Only formulas, profiles and tests need the derivative, and so its limit of size."""
        check_model(self._model)
        return Numerical(self._data, self._model).sandwich

    @property
    def identified(self) -> int:
        return int(np.isfinite(self.theta).sum())

    @property
    def blocks(self) -> Blocks | None:
        return self._shares.blocks

    def errors(self, *, robust: bool) -> Array:
        return self.matrix_errors(robust=robust)[self._off]

    def matrix_errors(self, *, robust: bool) -> Array:
        errors = self.P * (np.nan if robust and self.blocks is None else 0)
        errors[self.P > 0] = self._shares.errors(robust=robust)
        return errors

    def errors_along(self, slopes: Array) -> list[Array]:
        return list(self._shares.along(slopes[:, self.P > 0].T))

    @cached_property
    def _shares(self) -> Shares:
        pairs = sparse.csr_array(self._data.counts(2))
        return Shares(pairs, partial(blocks_of, self._data))


def check_windows(data: Data, method: Method) -> None:
    """Raise the reason why some piece fits nowhere in the data, if one does not."""
    widest, pseudo = max(method.terms, key=lambda term: term[0].width)[0], method.name == "PL"
    if widest.width <= 2 or (widest.width == 3 and data.has_triples):
        return
    if pseudo and widest.width == 3:
        raise NoEstimateError(
            "PL judges each symbol given both its neighbours, and these data hold no three "
            "symbols in a row. Give longer sequences, or the counts of triples, or use ML."
        )
    if pseudo and not isinstance(data, Sequences):
        raise NoEstimateError(
            "A table of counts gives PL of order 1 at most, from its triples. For a higher order, "
            "give the sequence itself."
        )
    needs = method.label if method.order else f"The piece {widest.text}"
    needs += f" needs {widest.width} symbols in a row"
    if not isinstance(data, Sequences):
        raise NoEstimateError(
            f"{needs}, and this table counts only {'triples' if data.has_triples else 'pairs'}. "
            "Give the sequence itself."
        )
    if (longest := data.runs[1].max()) < widest.width:
        remedy = f"Lower {method.name.lower()}_order" if method.order else "Use shorter lags"
        raise NoEstimateError(f"{needs}, and the longest run has {longest:,}. {remedy}.")


def _reason(best: Maxima[ChainObjective], states: list[str]) -> str:
    method, pairs = best.objective.method, best.objective.pairs
    if best.outcome[0] == Outcome.UNCONVERGED:
        return f"{method.name} did not converge to a maximum for these data. Try a simpler model."
    lost = np.argwhere(best.objective.vanishing(best.theta)[0])
    if not len(lost):
        return (
            f"{method.name} needs one equilibrium, but in these data some groups of states never "
            "lead to one another, so the chain is reducible. Use ML, or fit each group apart."
        )
    a, b = lost[0]
    remedy = "This is common where a state is never visited for just one step. Use ML."
    if not method.order:
        remedy = "Give adjacent pairs more weight, or use ML."
    return (
        f"{method.name} has no proper maximum here: it keeps rising as the chance of going from "
        f"{states[a]!r} to {states[b]!r} falls to 0, although the data hold {pairs[0, a, b]:,} of "
        f"those steps. {remedy}"
    )
