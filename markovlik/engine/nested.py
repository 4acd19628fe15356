"""Comparing models: AIC and BIC, and tests of a smaller model inside a larger one.

The smaller model sets some contrasts Cᵀθ of the larger to 0. If it holds, twice the gain in the
objective tends to Σ λ_i χ²₁, and so does Wald's statistic. The weights are the eigenvalues of the
contrasts' true covariance beside their covariance under J⁻¹; for a true likelihood they are all 1.
The robust p-value takes the true covariance from the data.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from markovlik.common import Array
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.weighted_chi2 import weighted_tail

LEVEL = 0.05
"""Of every test that a sentence or a table calls significant."""


class Test(NamedTuple):
    """`p` assumes the larger model. `robust_p` does not, and is NaN without blocks."""

    statistic: float
    df: int
    p: float
    robust_p: float

    @property
    def pvalue(self) -> float:
        """The larger of the two, as a default interval is the wider of two."""
        return float(np.fmax(self.p, self.robust_p))


UNTESTED = Test(np.nan, 0, np.nan, np.nan)


def aic(loglik: Any, parameters: Any) -> Any:
    return 2 * parameters - 2 * loglik


def bic(loglik: Any, parameters: Any, n: Any) -> Any:
    return np.log(n) * parameters - 2 * loglik


def criteria(fits: Mapping[str, tuple[float, float, float]]) -> pd.DataFrame:
    """AIC, BIC, ΔAIC and ΔBIC by model, from each one's objective, penalty and n."""
    height, penalty, n = np.array(list(fits.values()), float).T
    costs = {"AIC": aic(height, penalty), "BIC": bic(height, penalty, n)}
    gaps = {f"Δ{name}": cost - cost.min() for name, cost in costs.items()}
    return pd.DataFrame(costs | gaps, pd.Index(list(fits), name="model"))


def holm(p: Array) -> Array:
    """P-values that allow for the number of tests, leaving NaN as it is.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def across(tangent: Array) -> Array:
    """The contrasts of a smaller model whose tangent in the larger is (d, its parameters)."""
    return np.linalg.qr(tangent, mode="complete")[0][:, tangent.shape[1] :]


def model_pvalue(sandwich: Sandwich, contrasts: Array, statistic: float) -> float:
    return weighted_tail(_weights(sandwich.bread[0], sandwich.covariance[0], contrasts), statistic)


def term_test(
    sandwich: Sandwich, contrasts: Array, null: Sandwich | None = None, df: float | None = None
) -> Test:
    """The default test that contrasts (d, count) of one fit are all 0, as a term's effects.

    Given `null`, the `sandwich.at` the fit under that hypothesis, it is the score test, which holds
    its level with rare moves and needs no finite estimate. Otherwise it is Wald's. What the data
    could not show is left out. `df` replaces the degrees of freedom of the records' blocks.
    """
    at = null or sandwich
    axes, lengths, _ = np.linalg.svd(contrasts, full_matrices=False)
    axes = axes[:, lengths > 1e-9 * lengths.max(initial=0)]
    flat = axes.T @ at.flat[0]
    flatness, directions = np.linalg.eigh(flat @ flat.T)
    contrasts = axes @ directions[:, flatness < at.objective.region.flat_tolerance**2]
    if not contrasts.size:
        return UNTESTED
    bread, found = contrasts.T @ at.bread[0], at.theta[0] @ contrasts
    if null is not None:  # Newton's step from there
        found = bread @ (at.objective.n[0] * at.objective.derivatives(at.theta)[0][0])
    statistic = float(found @ np.linalg.solve(bread @ contrasts, found))
    p, robust = model_pvalue(at, contrasts, statistic), robust_pvalue(at, contrasts, statistic, df)
    return Test(statistic, contrasts.shape[1], p, robust)


def robust_pvalue(
    sandwich: Sandwich, contrasts: Array, statistic: float, df: float | None = None
) -> float:
    """The larger of the p-values by the objective's blocks and by time; NaN with neither."""
    naive, p = sandwich.observed[0][0], np.nan
    if sandwich.blocks is not None:
        weights = _weights(naive, sandwich.robust[0], contrasts)
        p = _noisy_tail(weights, statistic, sandwich.df if df is None else df)
    if not np.isnan(time_df := np.fmin.reduce(sandwich.time_df(contrasts))):
        weights = _weights(naive, sandwich.robust_by_time[0], contrasts)
        p = float(np.fmax(p, _noisy_tail(weights, statistic, time_df)))
    return p


def _noisy_tail(weights: Array, statistic: float, blocks_df: float) -> float:
    """The tail at robust weights, or Satterthwaite's F, which allows for their own noise."""
    if not weights.max() > 1e-6:
        return np.nan
    df = weights.sum() ** 2 / (weights @ weights)
    few = fdtrc(df, df * blocks_df, statistic / weights.sum())
    return max(weighted_tail(weights, statistic), float(few))


def _weights(naive: Array, true: Array, contrasts: Array) -> Array:
    whitened = np.linalg.solve(np.linalg.cholesky(contrasts.T @ naive @ contrasts), contrasts.T)
    return np.linalg.eigvalsh(whitened @ true @ whitened.T)
