"""Wald's statistic, r and r* for any model, from its log-likelihood and a simulator.

The covariances î, S and q of rstar.py are taken over data sets that are simulated once, at θ̂. None
of them is fitted: only their log-likelihoods and scores at θ̂ and θ̃ are needed.

All work is in coordinates z with θ = θ̂ + basis · z, in which ĵ is the identity.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from markovlik.common import Array, Progress, Seed, silent, tail, whole
from markovlik.engine import rstar
from markovlik.engine.fit import Interval
from markovlik.engine.numerical import Function, Path, Point, axes, climb, step_for
from markovlik.engine.testing import ValueTest
from markovlik.errors import LimitError, MarkovlikError, ModelError, NoEstimateError
from markovlik.formula import parse
from markovlik.limits import MAX_LIKELIHOOD_DRAWS, MAX_LIKELIHOOD_PARAMETERS
from markovlik.summary import Result, Section, number

GROUPS = 20
"""The draws are left out a group at a time, to find the Monte Carlo error of r*."""
_IRREGULAR = "The likelihood is too far from regular there, or is 0 for some simulated data."

Loglik = Callable[[Array, Any], float]


def likelihood(
    loglik: Loglik,
    simulate: Callable[[Array, np.random.Generator], Any],
    data: Any,
    start: ArrayLike | Mapping[str, float],
    *,
    draws: int = 2000,
    rng: Seed = 0,
    progress: Progress = silent,
) -> "LikelihoodFit":
    """Fit your own likelihood, for tests and intervals by Wald's statistic, r and r*.

    Parameters
    ----------
    loglik
        `loglik(theta, data)`, a number. θ is an array. Outside the valid range it may return NaN
        or −∞, or raise a ValueError or an ArithmeticError.
    simulate
        `simulate(theta, rng)`, a new data set of the same design, drawn with the NumPy generator.
    start
        A valid θ near the maximum. A dict names the parameters; otherwise they are theta1, ….
    draws
        How many data sets are simulated. They are kept in memory.

    Raises
    ------
    NoEstimateError
        If no regular maximum is found.
    ModelError
        If the two functions do not describe the same model.

    Examples
    --------
    The exact 95% interval for this exponential rate is 0.0812 to 0.5121.

    >>> fit = likelihood(
    ...     lambda theta, y: np.sum(np.log(theta[0]) - theta[0] * y),
    ...     lambda theta, rng: rng.exponential(1 / theta[0], 5),
    ...     np.array([1.0, 2, 3, 5, 9]),
    ...     {"rate": 1},
    ... )
    >>> [round(end, 3) for end in fit.interval("rate")]
    [0.081, 0.512]
    """
    if not (callable(loglik) and callable(simulate)):
        raise ModelError("Give two functions first: loglik(theta, data) and simulate(theta, rng).")
    names, theta = _start(start)
    draws = whole("draws", draws, 10 * max(GROUPS, len(theta)))
    if draws > MAX_LIKELIHOOD_DRAWS or len(theta) > MAX_LIKELIHOOD_PARAMETERS:
        raise LimitError(
            f"The limits are {MAX_LIKELIHOOD_DRAWS:,} draws and {MAX_LIKELIHOOD_PARAMETERS} "
            f"parameters, not {draws:,} and {len(theta):,}."
        )
    with np.errstate(all="ignore"):
        _check_number("loglik", loglik(theta.copy(), data), f"the start, {_shown(theta)}")
        height = _guarded(lambda t: loglik(t, data))
        theta, basis = climb(height, theta)
        if basis is None:
            raise NoEstimateError(
                f"No regular maximum was found; the search ended at {_shown(theta)}. Check that "
                "loglik is the log-likelihood and not its negative, that the data identify every "
                "parameter and that the maximum is not on the edge of the range, or start nearer."
            )
        generator, samples = np.random.default_rng(rng), []
        for i in range(draws):
            samples.append(simulate(theta.copy(), generator))
            progress((i + 1) / draws)
        _check_number("loglik", loglik(theta.copy(), samples[0]), "a simulated data set")
        fit = LikelihoodFit(loglik, data, names, theta, basis, height(theta), samples)
        _check_identities(*fit.at_estimate[1:])
    return fit


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodFit(Result):
    """The result of `mk.likelihood`. `objective` is the maximised log-likelihood.

    An interest is a parameter's name, a formula in the names, or a function of the array θ.
    """

    loglik: Loglik
    data: Any
    parameters: list[str]
    theta: Array
    basis: Array
    objective: float
    samples: list[Any]

    @property
    def estimate(self) -> pd.Series:
        return pd.Series(self.theta, pd.Index(self.parameters, name="parameter"), name="estimate")

    @property
    def se(self) -> pd.Series:
        """Standard errors from the observed information."""
        return pd.Series(np.linalg.norm(self.basis, axis=1), self.estimate.index, name="SE")

    @np.errstate(all="ignore")
    def test(self, interest: str | Function, value: float) -> ValueTest:
        """Wald's statistic, r and r* for the hypothesis that the interest equals `value`."""
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise MarkovlikError(f"The value to test must be a finite number, not {value!r}.")
        path = Modified(self, interest)
        point = path.find(lambda point: (point.psi - value) / path.se)
        parts = path.parts(point)
        error = np.sqrt(GROUPS - 1) * parts[1:].sum(axis=1).std()
        note = f"r* has a Monte Carlo error of {error:.1g}, from {len(self.samples):,} draws."
        if np.isnan(error):
            note, parts = f"r* is unavailable. {_IRREGULAR}", parts * np.nan
        numbers = value, path.top.psi, (path.top.psi - value) / path.se, point.r, *parts[0]
        return ValueTest(path.name, *map(float, numbers), notes=(note,))

    @np.errstate(all="ignore")
    def interval(
        self, interest: str | Function, *, kind: str = "rstar", confidence_level: float = 0.95
    ) -> Interval:
        """A confidence interval (low, high) of the kind "wald", "profile" or "rstar"."""
        if kind not in ("wald", "profile", "rstar"):
            raise MarkovlikError(f"kind must be 'wald', 'profile' or 'rstar', not {kind!r}.")
        path, z = Modified(self, interest), -ndtri(tail(confidence_level))
        if kind == "wald":
            return Interval(path.top.psi + np.array([-z, z]) * path.se, kind)

        def statistic(point: Point) -> float:
            shift = path.parts(point)[0].sum() if kind == "rstar" else 0.0
            if np.isnan(shift):
                raise NoEstimateError(
                    f"r* is unavailable where {path.name} is {number(point.psi)}. {_IRREGULAR} "
                    "Use kind='profile'."
                )
            return point.r + shift

        def limit(goal: float) -> float:
            return path.find(lambda point: goal - statistic(point), 1e-5).psi

        return Interval(np.array([limit(z), limit(-z)]), kind)

    def sections(self) -> list[Section]:
        text = f"The maximised log-likelihood is {number(self.objective)}."
        return [Section("Estimates", text, pd.concat([self.estimate, self.se], axis=1))]

    def __repr__(self) -> str:
        return f"<LikelihoodFit: {', '.join(self.parameters)}>"

    def height(self, data: Any) -> Function:
        """The log-likelihood of a data set, as a function of z."""
        return _guarded(lambda z: self.loglik(self.theta + self.basis @ z, data))

    def simulated(self, z: Array, basis: Array) -> list[Array]:
        """For each simulated data set, the log-likelihood at z and its derivatives; see `axes`."""
        rows = (axes(self.height(x), z, basis, step_for(self.objective)) for x in self.samples)
        return [np.array(part) for part in zip(*rows, strict=True)]

    @cached_property
    def at_estimate(self) -> list[Array]:
        return self.simulated(0 * self.theta, np.eye(len(self.theta)))


class Modified(Path):
    """The profile of one interest, with the two parts of r* − r along it."""

    def __init__(self, fit: LikelihoodFit, interest: str | Function) -> None:
        self.fit, (name, g) = fit, _interest(interest, fit.parameters)
        _check_number(name, g(fit.theta.copy()), "the estimate")
        in_z = _guarded(lambda z: g(fit.theta + fit.basis @ z))
        super().__init__(fit.height(fit.data), in_z, len(fit.theta), name)

    def parts(self, point: Point) -> Array:
        """NP and INF, (1 + GROUPS, 2): from all the draws, then with each group left out."""
        if abs(point.r) >= rstar.NEAR:
            return self._raw(point)
        return rstar.bridge(np.full(1 + GROUPS, point.r), np.zeros(2), self._sides)

    @cached_property
    def _sides(self) -> Array:
        below = self.find(lambda point: -rstar.NEAR - point.r)
        above = self.find(lambda point: rstar.NEAR - point.r)
        return np.stack([self._raw(below), self._raw(above)], axis=1)

    def _raw(self, point: Point) -> Array:
        top_heights, scores, _ = self.fit.at_estimate
        heights, local, _ = self.fit.simulated(point.z, point.basis)
        others = np.column_stack(
            [scores, local @ np.linalg.inv(point.basis), top_heights - heights]
        )
        group, d = np.arange(len(scores)) % GROUPS, scores.shape[1]
        kept = (others[group != left_out] for left_out in range(-1, GROUPS))
        moments = np.array([np.cov(rows.T)[:d] for rows in kept])

        def each(part: Array) -> Array:
            return np.broadcast_to(part, (1 + GROUPS, *part.shape))

        return rstar.corrections(
            np.full(1 + GROUPS, point.r),
            j=(each(self.top.information), each(point.information)),
            normal=(each(self.top.normal), each(point.normal)),
            i=moments[..., :d],
            S=moments[..., d:-1],
            q=moments[..., -1],
        )


def _start(start: Any) -> tuple[list[str], Array]:
    names = list(start.keys()) if hasattr(start, "keys") else []
    try:
        theta = np.atleast_1d(np.array([start[name] for name in names] or start, float))
    except (TypeError, ValueError):
        theta = np.empty(0)
    if theta.ndim != 1 or not theta.size or not np.isfinite(theta).all():
        raise ModelError(
            f"start must be a list or dict of finite numbers, one for each parameter, not "
            f"{start!r:.60}."
        )
    return [str(name) for name in names] or [f"theta{i + 1}" for i in range(len(theta))], theta


def _interest(interest: str | Function, names: list[str]) -> tuple[str, Function]:
    if callable(interest):
        return getattr(interest, "__name__", "<lambda>").replace("<lambda>", "ψ"), interest
    if interest in names:
        return interest, lambda theta: theta[names.index(interest)]
    formula = parse(interest, names)
    return interest, lambda theta: float(formula(dict(zip(names, theta, strict=True))))


def _guarded(f: Function) -> Function:
    """`f` with NaN wherever it has no finite value."""

    def guarded(x: Array) -> float:
        try:
            value = np.asarray(f(x.copy()), float).item()
        except (ValueError, ArithmeticError):
            return np.nan
        return value if abs(value) < np.inf else np.nan

    return guarded


def _check_number(name: str, value: object, where: str) -> None:
    found = np.asarray(value)
    if found.size != 1:
        raise ModelError(
            f"{name} must give one number, but gives {found.size:,} for {where}. A "
            "log-likelihood is the sum of its terms, and an interest is a single quantity."
        )
    if found.dtype.kind not in "fiu" or not np.isfinite(found):
        raise ModelError(f"{name} must give a finite number, but gives {value} for {where}.")


def _check_identities(scores: Array, bends: Array) -> None:
    """Over data from the model itself, E U = 0 and E (U² + ∂U) = 0 in every direction."""
    if not np.isfinite(bends).all():
        raise ModelError(
            "loglik has no finite value near the estimate for some simulated data. r* needs a "
            "model in which the possible data do not depend on the parameters."
        )
    if np.linalg.eigvalsh(np.atleast_2d(np.cov(scores.T)))[0] < 1e-6:
        raise ModelError(
            "The simulated data sets do not vary enough to inform on every parameter. simulate "
            "must draw a new one at each call, with the generator that it is given."
        )
    for terms, fault in (
        (scores, "the scores of the simulated data do not average 0"),
        (scores**2 + bends, "the variance of the score is not the information"),
    ):
        error = terms.std(axis=0) / len(terms) ** 0.5
        if (np.abs(terms.mean(axis=0)) > 7 * error + 0.01).any():
            raise ModelError(
                f"simulate and loglik do not describe the same model: {fault}. Check that both "
                "read θ alike, and that loglik is the sum of the log densities, not a multiple."
            )


def _shown(theta: Array) -> str:
    return f"θ = ({', '.join(map(number, theta))})"
