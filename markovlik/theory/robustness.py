"""Robustness as numbers: each method's limit along a departure from the model.

The bias is the least-false value minus the target, the θ nearest the truth (target.py). For a chain
of n symbols the root mean squared error is taken from the limit law, as √(bias² + variance/n);
`study` shows how well that holds at a given n. A method does not win at a length where it often has
no estimate (no_estimate.py), however small its RMSE would be.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, reports_progress, silent, stage, stages
from markovlik.composite.names import MethodLike, as_methods
from markovlik.composite.pieces import METHODS
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_EPSILONS
from markovlik.models import Model
from markovlik.models.checks import check_irreducible
from markovlik.numerics.linalg import chunks
from markovlik.summary import Result, Section
from markovlik.theory.departures import Departure, one_theta, position
from markovlik.theory.least_false import LeastFalse, law_errors, least_false_along
from markovlik.theory.no_estimate import rescue_rates
from markovlik.theory.target import targets
from markovlik.theory.truth import Truth

TIE = 1e-3
"""Errors within this share of each other are a tie."""
RELIABLE = 0.05
"""A method that has no estimate in more than this share of chains cannot win."""
NO_BIAS = 1e-7
"""A difference below this is the optimiser's rounding."""


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Result):
    """`limits[method][i]` is the `LeastFalse` at `epsilons[i]`, or the reason why there is none.

    Arrays have the methods of `limits` on their first axis, and NaN where there is no limit.
    `target`, of shape (ε, parameters), is the θ nearest each truth, from which bias is measured.
    `rescue`, of shape (methods, ε), is the rate at which the chance of no estimate falls with n.
    """

    public = "bias rmse no_estimate winners"

    model: Model
    theta: Array
    epsilons: Array
    target: Array
    limits: dict[str, list[LeastFalse | str]]
    rescue: Array

    @cached_property
    def least_false(self) -> Array:
        """Of shape (methods, ε, parameters)."""
        return self._gather(lambda limit: limit.theta)

    @cached_property
    def variance(self) -> Array:
        """That of the limit of √n (θ̂ − θ₀), of shape (methods, ε, parameters)."""
        return self._gather(lambda limit: np.diag(limit.sandwich))

    @cached_property
    def law_error(self) -> Array:
        """The total variation error of the implied stationary law, of shape (methods, ε)."""
        found = ~np.isnan(self.least_false[..., 0])
        true_laws = [
            limit.true_law
            for limits in self.limits.values()
            for limit in limits
            if not isinstance(limit, str)
        ]
        errors = np.full(found.shape, np.nan)
        if true_laws:
            errors[found] = law_errors(self.model, self.least_false[found], np.array(true_laws))
        return _cleared(errors)

    @property
    def bias(self) -> Array:
        return _cleared(self.least_false - self.target)

    def rmse(self, n: ArrayLike) -> Array:
        """The large-sample RMSE for the target, of shape (methods, *n's shape, ε, parameters)."""
        lengths = np.asarray(n, float)
        if not (lengths > 0).all():
            raise MarkovlikError(f"n must be positive, not {n!r:.60}.")
        squares = self.bias**2 + self.variance / lengths[..., None, None, None]
        return np.sqrt(np.moveaxis(squares, -3, 0))

    def no_estimate(self, n: ArrayLike) -> Array:
        """About how often a method's objective is highest where a move that was seen is ruled out.

        Of shape (methods, *n's shape, ε). It is 0 for ML and QL, which never rule one out.
        """
        return np.moveaxis(np.exp(-self.rescue * np.asarray(n, float)[..., None, None]), -2, 0)

    def winners(self, n: ArrayLike) -> Array:
        """The method of least RMSE as text, "ML = QL" for a tie and "" where none has a limit.

        A method that has no estimate in over 5% of chains is left out.
        """
        least = self._winning(n)
        names = np.full(least.shape[1:], "")
        for method, wins in zip(self.limits, least, strict=True):
            names = names + np.where(wins, np.where(names == "", method, f" = {method}"), "")
        return names

    def table(self, n: int = 1000) -> pd.DataFrame:
        """A row for each method, ε and parameter. `sd` and `rmse` are for n symbols."""
        rmse = self.rmse(n)
        columns = {
            "least_false": self.least_false,
            "target": np.broadcast_to(self.target, rmse.shape),
            "bias": self.bias,
            "sd": np.sqrt(self.variance / n),
            "rmse": rmse,
            "model_coverage": self._gather(lambda limit: limit.model_coverage),
            "law_error": np.broadcast_to(self.law_error[..., None], rmse.shape),
        }
        index = pd.MultiIndex.from_product(
            [list(self.limits), self.epsilons, self.model.parameters],
            names=["method", "epsilon", "parameter"],
        )
        return pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index)

    def brief(self, epsilon: float, n: int, parameter: str | None = None) -> Section:
        """One parameter's numbers at the nearest ε, with a column for each method."""
        i, at = position(self.model, parameter), self.nearest(epsilon)
        table = self.table(n).iloc[at * len(self.theta) + i :: self.least_false[0].size]
        names = {
            "least_false": "Least-false value",
            "target": "Target",
            "bias": "Bias",
            "sd": f"Large-sample SD at n = {n:,}",
            "rmse": f"Large-sample RMSE at n = {n:,}",
            "model_coverage": "Coverage of the least-false value by model-based 95% intervals",
            "law_error": "Error of the stationary law (total variation)",
        }
        table = table.droplevel([1, 2]).rename(columns=names).T.rename_axis(" ")
        return Section(f"{self.model.symbols[i]} at ε = {self.epsilons[at]:g}", table=table)

    @property
    def notes(self) -> list[str]:
        """Why numbers are missing, or lie on an edge, with the values of ε concerned."""
        where: dict[str, list[float]] = {}
        for limits in self.limits.values():
            for epsilon, limit in zip(self.epsilons, limits, strict=True):
                if note := limit if isinstance(limit, str) else " ".join(limit.notes):
                    where.setdefault(note, []).append(epsilon)
        return [
            f"At ε = {at[0]:g}: {note}"
            if len(at) == 1
            else f"At {len(at)} values of ε from {min(at):g} to {max(at):g}: {note}"
            for note, at in where.items()
        ]

    def nearest(self, epsilon: float) -> int:
        """The position of the ε nearest to this one."""
        return int(np.abs(self.epsilons - epsilon).argmin())

    def target_name(self, epsilon: float) -> str:
        """The target at the nearest ε, in words."""
        target = self.target[self.nearest(epsilon)]
        if (target == self.theta).all():
            return "θ itself"
        values = [f"{s} = {x:.3g}" for s, x in zip(self.model.symbols, target, strict=True)]
        shown = ", ".join(values if len(values) <= 6 else [*values[:4], "…"])
        return f"the θ nearest the true matrix ({shown})"

    def bias_sentence(self, epsilon: float) -> str:
        """Which method strays least for each parameter, at the nearest ε."""
        i = self.nearest(epsilon)
        size, opening = np.abs(self.bias[:, i]), f"At ε = {self.epsilons[i]:g}"
        if not size.any():
            return f"{opening} {self._all} methods tend to {self.target_name(epsilon)}."
        if np.isnan(size).all():
            return f"{opening} no method has a limit."
        return (
            f"{opening} the bias is least under {self._by_method(_least(size))}. The target is "
            f"{self.target_name(epsilon)}."
        )

    def rmse_sentence(self, epsilon: float, n: int) -> str:
        """Which method has the least RMSE for each parameter, at the nearest ε."""
        i = self.nearest(epsilon)
        opening, winners = f"At ε = {self.epsilons[i]:g} and n = {n:,}", self._winning(n)[:, i]
        left_out = "".join(
            f" {method} is left out, as it has no estimate in {_roughly(share)} of such chains."
            for method, share in zip(self.limits, self.no_estimate(n)[:, i], strict=True)
            if share > RELIABLE
        )
        if not winners.any():
            return f"{opening} no method has both a normal limit and an estimate.{left_out}"
        return (
            f"{opening} the large-sample RMSE is least under {self._by_method(winners)}. The "
            f"target is {self.target_name(epsilon)}.{left_out}"
        )

    def sections(self) -> list[Section]:
        text = self.bias_sentence(self.epsilons[np.abs(self.epsilons).argmax()])
        key = "The bias is the least-false value minus the target. sd and rmse are for n = 1,000."
        return [Section("Robustness", text, self.table(), [key, *self.notes])]

    def _winning(self, n: ArrayLike) -> Array:
        rmse = self.rmse(n)
        return _least(np.where(self.no_estimate(n)[..., None] > RELIABLE, np.nan, rmse))

    @property
    def _all(self) -> str:
        return {2: "both", 3: "all three", 4: "all four"}.get(len(self.limits), "all")

    def _by_method(self, winners: Array) -> str:
        groups: dict[str, list[str]] = {}
        for least, sign in zip(winners.T, self.model.symbols, strict=True):
            every = least.all() and len(least) > 1
            name = self._all if every else " and ".join(compress(self.limits, least))
            groups.setdefault(f"{name} alike" if least.sum() > 1 else name, []).append(sign)
        if len(groups) == 1:
            return next(iter(groups))
        return "; ".join(f"{name} for {', '.join(signs)}" for name, signs in groups.items())

    def _gather(self, read: Callable[[LeastFalse], ArrayLike]) -> Array:
        values = np.full((len(self.limits), len(self.epsilons), len(self.theta)), np.nan)
        for row, limits in zip(values, self.limits.values(), strict=True):
            for i, limit in enumerate(limits):
                if not isinstance(limit, str):
                    row[i] = read(limit)
        return values


@reports_progress
def robustness(
    model: Model,
    theta: ArrayLike,
    departure: Departure,
    epsilons: ArrayLike,
    *,
    methods: Iterable[MethodLike] = METHODS,
    ql_order: int | None = None,
    pl_order: int = 1,
    quick: bool = False,
    variances: bool = True,
    progress: Progress = silent,
) -> Robustness:
    """Exact least-false values and variances of some methods as the truth leaves the model.

    Parameters
    ----------
    departure : function (model, theta, epsilon) -> true chain
        One of `mk.departures`, or your own.
    epsilons : numbers
    methods : names or composite likelihoods
    quick : bool
        Climb from 3 starts in place of 9, unless they disagree. It suits a slider that is held.
    variances : bool
        Without them, the RMSE and the chances of no estimate are NaN.

    Examples
    --------
    >>> import markovlik as mk
    >>> from markovlik.theory.departures import unequal_transitions
    >>> model, theta = mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14]
    >>> result = robustness(model, theta, unequal_transitions, [0, 0.05, 0.1])
    >>> result.bias_sentence(0.1)
    'At ε = 0.1 the bias is least under QL for α, β; PL for γ, δ. The target is θ itself.'
    """
    theta, chosen = one_theta(model, theta), as_methods(methods, ql_order, pl_order)
    check_irreducible(model, "A least-false value")
    try:
        grid = np.unique(np.asarray(epsilons, float))
    except (TypeError, ValueError):
        grid = np.empty(0)
    if not len(grid) or not callable(departure):
        raise MarkovlikError(
            "Give a departure, such as mk.departures.second_order, and a list of values of ε."
        )
    if len(grid) > MAX_EPSILONS:
        raise LimitError(f"Give at most {MAX_EPSILONS:,} values of ε, not {len(grid):,}.")
    limits: dict[str, list[LeastFalse | str]] = {method: [] for method in chosen}
    words = len(Truth(model, departure(model, theta, float(grid[-1]))).words)
    parts = list(chunks(len(grid), max(len(model.states) ** 3, words**2), 1 << 22))
    target = np.empty((len(grid), len(theta)))
    rescue = np.full((len(chosen), len(grid)), np.nan)
    for i, part in enumerate(parts):
        truths = [Truth(model, departure(model, theta, float(e))) for e in grid[part]]
        target[part] = theta + _cleared(targets(truths) - theta)
        share = stage(progress, i / len(parts), (i + 1) / len(parts))
        ml = None
        for method, report in stages(share, chosen.values()):
            found = least_false_along(truths, method, report, ml, quick=quick, variances=variances)
            limits[method.name] += found
            thetas = [limit.theta for limit in found if not isinstance(limit, str)]
            if method.is_likelihood and len(thetas) == len(truths):
                ml = np.array(thetas)
        if variances:
            rescue[:, part] = [rescue_rates(truths, theta, method) for method in chosen.values()]
    return Robustness(model, theta, grid, target, limits, rescue)


def _roughly(share: float) -> str:
    return "nearly all" if share > 0.925 else f"about {5 * round(20 * share)}%"


def _cleared(differences: Array) -> Array:
    return np.where(np.abs(differences) < NO_BIAS, 0.0, differences)


def _least(errors: Array) -> Array:
    """Which methods, on the first axis, have the least error."""
    return errors <= (1 + TIE) * np.fmin.reduce(errors)
