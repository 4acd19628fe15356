"""What a method costs when the model is right, beside what it buys when the model is wrong.

The cost is its efficiency at θ, for its worst parameter. What it buys is a least-false chain that
is nearer the truth. That is measured in total variation: for the stationary law, and for the
forecast of the state h steps after the present one, averaged over the true law of the present:

    Σ_a π_a ½ Σ_b |P(x_h = b | x_0 = a) − (P(θ₀)ʰ)_ab|.

Far ahead, the forecast's error tends to that of the stationary law.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, whole
from markovlik.composite.information import at_point, limit, ml_covariance
from markovlik.composite.names import MethodLike, as_method, as_methods
from markovlik.composite.pieces import METHODS, ML
from markovlik.limits import MAX_FORECAST_STEPS
from markovlik.models import Model
from markovlik.models.checks import check_model
from markovlik.summary import Result, Section
from markovlik.theory.laws import relative
from markovlik.theory.least_false import LeastFalse, least_false_along
from markovlik.theory.robustness import NO_BIAS
from markovlik.theory.truth import Truth

ALIKE = 0.001
"""Errors that differ by less than this are called about the same."""


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoff(Result):
    """The result of `mk.tradeoff`. Where a number is NaN, `notes` has the reason.

    Attributes
    ----------
    efficiency : by method, for its worst parameter, when the model is right.
    law_error : by method, that of the stationary law when it is wrong.
    forecast_error : a row for each number of steps ahead, and a column for each method.
    """

    public = "efficiency law_error forecast_error table sentence including"

    efficiency: pd.Series
    law_error: pd.Series
    forecast_error: pd.DataFrame
    notes: list[str]
    theta: Array
    truth: Truth
    ml: Array | None = None
    """ML's least-false value, as a stack of one. The other methods' searches begin there."""

    def including(self, method: MethodLike, *, quick: bool = False) -> "Tradeoff":
        """The same, with one more method."""
        method, notes, ml = as_method(method), list(self.notes), self.ml
        known = at_point(self.truth.model, self.theta, [method])[1]
        efficiency = relative(ml_covariance(known), limit(known, method)).min()
        if np.isnan(efficiency):
            notes.append(f"{method.name} cannot tell the parameters apart at θ.")
        [found] = least_false_along([self.truth], method, ml=ml, quick=quick, variances=False)
        errors = np.full(1 + self.steps, np.nan)
        if isinstance(found, str):
            notes.append(found)
        else:
            errors = np.append(found.law_error, _forecast_errors(self.truth, found, self.steps))
            errors[errors < NO_BIAS] = 0
            ml = found.theta[None] if method.is_likelihood else ml
        return replace(
            self,
            efficiency=pd.Series({**self.efficiency, method.name: efficiency}),
            law_error=pd.Series({**self.law_error, method.name: errors[0]}),
            forecast_error=pd.DataFrame(
                {**self.forecast_error, method.name: errors[1:]}, self.forecast_error.index
            ),
            notes=notes,
            ml=ml,
        )

    @property
    def steps(self) -> int:
        return len(self.forecast_error)

    @cached_property
    def table(self) -> pd.DataFrame:
        columns = {"Efficiency if right": self.efficiency, "Error of π if wrong": self.law_error}
        for h in sorted({1, self.steps}):
            columns[f"Error of the forecast {h} ahead"] = self.forecast_error.loc[h]
        return pd.DataFrame(columns).rename_axis("method")

    def sentence(self, method: str | None = None) -> str:
        """One method against ML; by default the last."""
        name = method or self.table.index[-1]
        own, ml = self.table.loc[name], self.table.loc[ML.name]
        if own.isna().any() or ml.isna().any():
            return f"{name} cannot be compared with ML here. {' '.join(self.notes)}"
        cost = f"If the model is right, {name} keeps at least {own.iloc[0]:.1%} of ML's efficiency."
        if not (own.iloc[1:].any() or ml.iloc[1:].any()):
            return (
                f"{cost} Under this truth neither method is in error, so there is nothing to gain."
            )
        law, ahead = (_against(own.iloc[i], ml.iloc[i]) for i in (1, -1))
        far = "1 step" if self.steps == 1 else f"{self.steps} steps"
        return (
            f"{cost} Under this truth its error in the stationary law is {law}, and in the "
            f"forecast {far} ahead it is {ahead}."
        )

    def sections(self) -> list[Section]:
        key = (
            "The efficiency is the lowest among the parameters. Each error is the total variation "
            "distance from the truth to the least-false chain, so no amount of data removes it."
        )
        return [Section("Trade-off", self.sentence(), self.table, [key, *self.notes])]


def tradeoff(
    model: Model,
    theta: ArrayLike,
    truth: ArrayLike,
    methods: Iterable[MethodLike] | MethodLike = METHODS,
    *,
    steps: int = 5,
    ql_order: int | None = None,
    pl_order: int = 1,
    quick: bool = False,
) -> Tradeoff:
    """Each method's efficiency at θ, and the errors of its least-false chain under a `truth`.

    Parameters
    ----------
    truth
        A chain of any order, as for `least_false`.
    methods
        Names or composite likelihoods. ML is always among them.
    steps
        How far ahead the forecasts go.
    quick
        As for `robustness`.

    Examples
    --------
    >>> import markovlik as mk
    >>> model, theta = mk.models.two_state(), [0.2, 0.3]
    >>> truth = mk.departures.second_order(model, theta, 0.1)
    >>> found = tradeoff(model, theta, truth, mk.composite.pairs(3).named("pairs"), steps=3)
    >>> errors = found.forecast_error
    >>> (errors["pairs"] < errors["ML"]).to_dict()
    {1: False, 2: True, 3: True}
    """
    check_model(model)
    chosen = {ML.name: ML} | as_methods(methods, ql_order, pl_order)
    steps = whole("steps", steps, 1, MAX_FORECAST_STEPS)
    point = at_point(model, theta, list(chosen.values()))[0]
    empty, horizons = pd.Series(dtype=float), pd.RangeIndex(1, steps + 1, name="steps")
    found = Tradeoff(empty, empty, pd.DataFrame(index=horizons), [], point, Truth(model, truth))
    for method in chosen.values():
        found = found.including(method, quick=quick)
    return found


def _forecast_errors(truth: Truth, limit: LeastFalse, steps: int) -> Array:
    P, shows = truth.model.values(limit.theta), np.eye(truth.k)[truth.words % truth.k]
    true, implied, errors = shows.T * truth.law, np.diag(limit.true_law), np.empty(steps)
    for h in range(steps):  # the joint laws of the present state and a later word, or state
        true, implied = true @ truth.Q, implied @ P
        errors[h] = np.abs(true @ shows - implied).sum() / 2
    return errors


def _against(own: float, ml: float) -> str:
    if abs(own - ml) < ALIKE:
        return f"about the same as ML's ({own:.3f})"
    return f"{'smaller' if own < ml else 'larger'} than ML's ({own:.3f} against {ml:.3f})"
