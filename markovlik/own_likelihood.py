"""Wald's statistic, r and r* for any model, from its log-likelihood and a simulator.

The covariances î, S and q of rstar.py are taken over data sets that are simulated once, at θ̂. None
of them is fitted: only their log-likelihoods and scores at θ̂ and θ̃ are needed.

All work is in coordinates z with θ = θ̂ + basis · z, in which ĵ is the identity.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, Progress, Seed, generator, reports_progress, silent, whole
from markovlik.engine.finite_differences import Differenced, Function, axes, standardise
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Covariances
from markovlik.engine.profile import Points, Profile
from markovlik.engine.rstar import RStar
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import best_of
from markovlik.errors import LimitError, ModelError, NoEstimateError
from markovlik.formula import parse
from markovlik.limits import MAX_LIKELIHOOD_DRAWS, MAX_LIKELIHOOD_PARAMETERS
from markovlik.summary import Section, number

GROUPS = 20
"""The draws are left out a group at a time, to find the Monte Carlo error of r*."""

Loglik = Callable[[Array, Any], float]


@reports_progress
def likelihood(
    loglik: Loglik,
    simulate: Callable[[Array, np.random.Generator], Any],
    data: Any,
    start: ArrayLike | Mapping[str, float],
    *,
    draws: int = 2000,
    rng: Seed = 0,
    progress: Progress = silent,
) -> "OwnFit":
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
        theta, basis = standardise(_guarded(lambda t: loglik(t, data)), theta)
        if basis is None:
            raise NoEstimateError(
                f"No regular maximum was found; the search ended at {_shown(theta)}. Check that "
                "loglik is the log-likelihood and not its negative, that the data identify every "
                "parameter and that the maximum is not on the edge of the range, or start nearer."
            )
        source, samples = generator(rng), []
        for i in range(draws):
            samples.append(simulate(theta.copy(), source))
            progress((i + 1) / draws)
        _check_number("loglik", loglik(theta.copy(), samples[0]), "a simulated data set")
        objective = Simulated(loglik, data, samples, theta, basis)
        _check_identities(*objective.at_top[1:])
        return OwnFit(objective, names)


class Simulated(Differenced):
    """The log-likelihood in z, with r*'s covariances taken over the `samples`."""

    def __init__(
        self, loglik: Loglik, data: Any, samples: list[Any], top: Array, axes: Array
    ) -> None:
        self.top, self.axes, self._given = top, axes, (loglik, data, samples)
        self.others = [self.in_z(lambda theta, x=x: loglik(theta, x)) for x in samples]  # type: ignore[misc]
        super().__init__(self.in_z(lambda theta: loglik(theta, data)), len(top))
        self._rows, self.at_top = lru_cache(4)(self._simulated), self._each(np.zeros_like(top))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """It is pickled as what it was made from, without its closures and caches."""
        return Simulated, (*self._given, self.top, self.axes)

    def in_z(self, f: Function) -> Function:
        return _guarded(lambda z: f(self.top + self.axes @ z))

    def covariances(self, theta: Array, left_out: int = -1) -> Covariances:
        kept, d = np.arange(len(self.others)) % GROUPS != left_out, len(self.top)

        def at(sample: Array, points: Array) -> tuple[Array, Array, Array]:
            moments = np.array([np.cov(self._rows(z.tobytes())[kept].T)[:d] for z in points])
            return moments[..., :d], moments[..., d:-1], moments[..., -1]

        return at

    def _each(self, z: Array) -> list[Array]:
        """For each simulated data set, the log-likelihood at z and its derivatives; see `axes`."""
        rows = (axes(f, z, self.basis(z), self.h) for f in self.others)
        return [np.array(part) for part in zip(*rows, strict=True)]

    def _simulated(self, key: bytes) -> Array:
        """U(θ̂), U(θ̃) and ℓ(θ̂) − ℓ(θ̃) in each."""
        z, (top_heights, top_scores, _) = np.frombuffer(key), self.at_top
        heights, scores, _ = self._each(z)
        scores = scores @ np.linalg.inv(self.basis(z))
        return np.column_stack([top_scores, scores, top_heights - heights])


class OwnFit(LikelihoodFit):
    """The result of `mk.likelihood`. Its default interval is r*'s, and it has no robust error.

    An interest is a parameter's name, a formula in the names, or a function of the array θ.
    """

    rstar_may_lapse = False

    def __init__(self, objective: Simulated, names: list[str]) -> None:
        self.parameters, self._objective = names, objective
        self.sandwich = Sandwich(best_of(objective, objective.region.centre))

    @property
    def shown(self) -> Interest:  # type: ignore[override]
        objective = self._objective
        return Interest(lambda z: objective.top + z @ objective.axes.T, lambda *_: 0.0)

    @property
    def sample_size(self) -> float:
        raise NoEstimateError("BIC needs the number of observations, which loglik does not give.")

    def default_kind(self, is_parameter: bool) -> str:
        return "rstar"

    def quantity(self, interest: str | Function) -> Interest:
        objective, g = self._objective, _interest(interest, list(self.parameters))
        _check_number(self.named(interest), g(self.theta.copy()), "the estimate")
        in_z, z = objective.in_z(g), objective.region.centre
        _, slope, bends = axes(in_z, z, np.eye(len(z)), objective.h)
        if not np.linalg.norm(slope) > objective.h * np.abs(bends).max():
            raise NoEstimateError(
                f"{self.named(interest)} must vary smoothly with the parameters at the estimate, "
                "but it is constant there, or has an extreme, a corner or no value."
            )
        return objective.interest(in_z)

    def about_rstar(self, profile: Profile, points: Points) -> list[str]:
        groups = map(partial(self._objective.covariances, self.sandwich.theta), range(GROUPS))
        error = np.sqrt(GROUPS - 1) * np.std([RStar(profile, x).rstar(points) for x in groups])
        draws = len(self._objective.others)
        return [f"r* has a Monte Carlo error of {error:.1g}, from {draws:,} draws."]

    def sections(self) -> list[Section]:
        text = f"The maximised log-likelihood is {number(self.objective)}."
        return [Section("Estimates", text, self.estimate.to_frame().join(self.se))]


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


def _interest(interest: str | Function, names: list[str]) -> Function:
    if callable(interest):
        return interest
    if interest in names:
        return lambda theta: theta[names.index(interest)]
    formula = parse(interest, names)
    return lambda theta: float(formula(dict(zip(names, theta, strict=True))))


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
