"""`Fit`: one method's estimate of one model, with its errors, intervals, profiles and tests."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import ndtri

from markovlik.common import Array, tail
from markovlik.data import Data
from markovlik.engine import intervals
from markovlik.engine.interest import Interest
from markovlik.engine.profile import SOFT, STIFF, Points, Profile
from markovlik.engine.rstar import Exact
from markovlik.engine.sandwich import FEWEST_BLOCKS, Spread
from markovlik.engine.testing import ValueTest
from markovlik.engine.wilson import wilson
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.models import Model
from markovlik.models.builtin import General, Proportions
from markovlik.summary import Result, Section, number
from markovlik.text import listed

FEW_STATES = 4
"""With more, a short sequence nearly always has a count of 0, and so no r*."""
KINDS = {
    "robust": "profile intervals, widened where the robust error is the larger",
    "profile": "profile intervals",
    "rstar": "r* intervals",
    "wald": "Wald intervals",
    "wilson": "Wilson intervals, widened where the robust error is the larger",
}
ON_EDGE = (
    "r* is unavailable because a fitted probability is 0, or a parameter is not identified. The "
    "interval given instead is the profile's, widened to the exact limit at a count of zero."
)


class Solution(Protocol):
    """What a fit is made from. Arrays hold NaN for whatever is not identified."""

    theta: Array
    P: Array
    value: float

    @property
    def spread(self) -> Spread: ...
    @property
    def n_blocks(self) -> int: ...
    def errors(self, *, robust: bool) -> Array: ...
    def matrix_errors(self, *, robust: bool) -> Array: ...


class Interval(tuple[float, float]):
    """(low, high). `kind` says how it was made, and `note` why, if that is not what was asked."""

    kind: str
    note: str

    def __new__(cls, ends: Array, kind: str = "", note: str = "") -> "Interval":
        interval = super().__new__(cls, (float(ends[0]), float(ends[1])))
        interval.kind, interval.note = kind, note
        return interval


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The result of `mk.fit`. `data` has its states in the model's order, under their own labels.

    A parameter that the data do not identify is NaN, with its reason in `reasons`. Everything but
    the estimate is computed when it is first asked for.
    """

    data: Data
    model: Model
    method: str
    ql_order: int
    solution: Solution

    @property
    def objective(self) -> float:
        """The maximised objective. Those of different methods are not comparable."""
        return self.solution.value

    @property
    def spread(self) -> Spread:
        """J, K and the rest behind the standard errors, as a stack of one."""
        return self.solution.spread

    @cached_property
    def estimate(self) -> pd.Series:
        return self._series(self.solution.theta, "estimate")

    @cached_property
    def se(self) -> pd.Series:
        """Standard errors that assume the model."""
        return self._series(self.solution.errors(robust=False), "SE")

    @cached_property
    def robust_se(self) -> pd.Series:
        """Standard errors that allow for serial dependence and for clustering by sequence."""
        return self._series(self.solution.errors(robust=True), "robust SE")

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The model-based covariance of the estimate."""
        blank = 0 * self.se.to_numpy()
        return pd.DataFrame(
            self.spread.covariance[0] + blank + blank[:, None], self._index, self._index
        )

    @cached_property
    def matrix(self) -> pd.DataFrame:
        return self._frame(self.solution.P)

    @cached_property
    def matrix_se(self) -> pd.DataFrame:
        return self._frame(self.solution.matrix_errors(robust=False))

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Why each parameter that is NaN has no estimate."""
        names, k = self.model.parameters, len(self.data.states)
        blank = np.flatnonzero(np.isnan(self.solution.theta))
        unseen = [s for s, n in zip(self.data.states, self._left, strict=True) if not n]
        reason = f"{self.method} cannot identify it from these data."
        if unseen:
            reason += f" No step out of {listed(unseen)} was seen."
        if not isinstance(self.model, General):
            return {names[i]: reason for i in blank}
        by_row = [
            reason if n else f"State {state!r} is never left, so its row cannot be estimated."
            for state, n in zip(self.data.states, self._left, strict=True)
        ]
        return {names[i]: by_row[i // (k - 1)] for i in blank}

    @cached_property
    def notes(self) -> list[str]:
        """All that a reader of the estimates should know."""
        notes, blocks = [], self.solution.n_blocks
        if self.data.states != self.model.states:
            pairs = zip(self.model.states, self.data.states, strict=True)
            which = [f"{ours} is {theirs}" for ours, theirs in pairs if ours != theirs]
            notes.append(f"The model's state {', '.join(which[:12])}{', …' * (len(which) > 12)}.")
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.reasons.items():
            by_reason.setdefault(reason, []).append(name)
        notes += [f"{listed(names)}: {reason}" for reason, names in by_reason.items()][:12]
        if len(pinned := self.se.index[self.se == 0]):
            notes.append(
                f"On the edge of the valid range: {listed(list(pinned[:100]))}. An SE of "
                "0 there does not mean certainty: use the interval."
            )
        if self.data.runs is None:
            notes.append("A table of counts has no robust SE, so its intervals are model-based.")
        elif blocks < FEWEST_BLOCKS:
            notes.append("The data are too short for a robust SE.")
        else:
            parts = "groups of " * (blocks < len(self.data.starts))
            parts += "sites" if self.data.sites else "sequences"
            parts = parts if self.data.clustered else "stretches of the data"
            notes.append(f"Robust SEs allow for any dependence within each of {blocks:,} {parts}.")
        if self.method == "QL" and not self.spread.runs.known:
            notes.append(
                "The table comes from many runs of unknown lengths, so QL's SE is the larger of "
                "those for one long run and for separate pairs."
            )
        return notes

    def interval(
        self, interest: str, *, kind: str | None = None, confidence_level: float = 0.95
    ) -> Interval:
        """A confidence interval (low, high) for a parameter or a formula.

        Parameters
        ----------
        interest
            A parameter, or a formula in them, `P(a, b)`, `pi(a)` and `passage(a, b)`.
        kind
            "wald", "profile" or "rstar", which assume the model. The default stays in the valid
            range, has width at a count of zero and, from 200 symbols on, allows for a wrong model.

        Examples
        --------
        >>> import markovlik as mk
        >>> fit = mk.fit(mk.examples.onegin(), mk.models.two_state())
        >>> [round(end, 3) for end in fit.interval("passage(vowel, vowel)")]
        [2.295, 2.336]
        """
        if interest in self.reasons:
            raise NoEstimateError(f"{interest}: {self.reasons[interest]}")
        is_parameter = interest in self.model.parameters
        kind = self._kind(kind, is_parameter)
        if kind == "wilson":
            return Interval(self._wilson(confidence_level)[self._index.get_loc(interest)], kind)
        profile = self._profile(interest)
        ends = intervals.limits(profile, kind, confidence_level)[0, 0]
        if np.isnan(ends).any():
            raise NoEstimateError(f"{interest} has no interval: {self._no_interval(kind)}")
        if kind == "rstar" and not Exact(profile).available[0]:
            return Interval(ends, "profile", ON_EDGE)
        return Interval(ends, kind)

    def intervals(self, *, kind: str | None = None, confidence_level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, SE, robust SE, low and high, for all parameters.

        `attrs["kind"]` describes the intervals, and `attrs["notes"]` explains any that is missing.
        """
        kind, notes = self._kind(kind, True), []
        if kind == "wilson":
            ends = self._wilson(confidence_level)
        else:
            profile = Profile(self.spread, Interest.of_parameters(range(len(self.estimate))))
            ends = intervals.limits(profile, kind, confidence_level)[0]
            if kind == "rstar" and not Exact(profile).available[0]:
                notes.append(ON_EDGE)
        if len(lacking := self._index[np.isnan(ends).any(axis=1) & self.estimate.notna()]):
            notes.append(f"No interval for {listed(list(lacking))}: {self._no_interval(kind)}")
        table = pd.concat([self.estimate, self.se, self.robust_se], axis=1)
        table["low"], table["high"] = ends.T
        plain = self.solution.n_blocks < FEWEST_BLOCKS or self.data.n_pairs < intervals.SHORT
        name = KINDS[kind].partition(",")[0] if plain else KINDS[kind]
        table.attrs = {"kind": f"{100 * confidence_level:g}% {name}", "notes": notes}
        return table

    def matrix_interval(
        self, *, confidence_level: float = 0.95
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The default interval's lower and upper limits for every entry of the matrix."""
        P = self.solution.P
        if self._kind(None, True) == "wilson":
            errors = [self.solution.matrix_errors(robust=robust) for robust in (False, True)]
            ends = self._widened(P, errors, self._trials[:, None], confidence_level)
        else:
            ends, moving = np.stack([P, P], axis=-1), self.model.moving
            samples = self.model.values(self.model.probes)[:, moving].round(13)
            _, first, same = np.unique(samples, axis=1, return_index=True, return_inverse=True)
            a, b = (index[first] for index in moving.nonzero())
            profile = Profile(self.spread, Interest.of_entries(self.model, a, b))
            kind = self._kind(None, False)
            ends[moving] = intervals.limits(profile, kind, confidence_level)[0, same.ravel()]
        return self._frame(ends[..., 0]), self._frame(ends[..., 1])

    def test(self, interest: str, value: float) -> ValueTest:
        """Wald's statistic, r and r* for the hypothesis that the interest equals `value`.

        Examples
        --------
        >>> import markovlik as mk
        >>> sequence = "011100000011000011000100000110001110011000001100000"
        >>> fit = mk.fit(sequence, mk.models.two_state())
        >>> test = fit.test("alpha", 0.1)
        >>> round(test.wald, 3), round(test.r, 3), round(test.rstar, 3)
        (1.909, 2.357, 2.35)
        """
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise MarkovlikError(f"The value to test must be a finite number, not {value!r}.")
        profile = self._profile(interest)
        points = profile.at(np.full((1, 1, 1), value))
        row = self._statistics(profile, points).iloc[0]
        if np.isnan(row["r"]):
            raise NoEstimateError(
                f"No valid chain was found in which {interest} is {value:g}. The estimate is "
                f"{number(profile.estimate[0, 0])}; test a value that the model allows."
            )
        notes = []
        if np.isnan(row["Wald"]):
            notes.append("Wald's statistic is unavailable on the edge, where the SE is 0.")
        if self.method != "ML":
            notes.append(f"r* is not defined for {self.method}; r is adjusted to variance 1.")
        elif np.isnan(row["r*"]):
            notes.append(
                "r* is unavailable, because one of the two fits has a probability of 0 or an "
                "irregular likelihood. There r is only a rough guide: use the default interval."
            )
        numbers = (profile.estimate[0, 0], *row[["Wald", "r", "NP", "INF"]])
        return ValueTest(interest, float(value), *map(float, numbers), notes=tuple(notes))

    def profile(self, interest: str, *, reach: float = 3.5, points: int = 57) -> pd.DataFrame:
        """The profile out to about `reach` standard deviations on each side.

        The columns are the interest's `value`; `objective`, the profiled objective less its
        maximum; and the statistics `Wald`, `r`, `r*`, `NP` and `INF` for that value. For PL and QL,
        r is adjusted to variance 1. Φ(−statistic) is a confidence distribution.
        """
        profile = self._profile(interest, SOFT)
        goals = np.linspace(-reach, reach, points) * np.sqrt(profile.inflation[0, 0])
        table = self._statistics(profile, profile.where_r(goals, tolerance=reach / points / 20)[0])
        table = table[np.isfinite(table["value"])].sort_values("value")
        repeated = table["value"].diff() < 1e-4 * profile.scale[0, 0]  # at an end of the range
        return table[~repeated].reset_index(drop=True)

    def sections(self) -> list[Section]:
        table = self.intervals()
        order = f" of order {self.ql_order}" * (self.method == "QL")
        text = (
            f"{self.method}{order} fit of the {self.model.name} model to {self.data.description}. "
            f"The objective is {number(self.objective)}. Low and high are {table.attrs['kind']}."
        )
        notes = [*self.data.notes, *self.notes, *table.attrs["notes"]]
        return [Section("Estimates", text, table, notes), Section("Fitted matrix", "", self.matrix)]

    def __repr__(self) -> str:
        return f"<Fit: {self.method}, {self.model.name} model, {self.data.description}>"

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.model.parameters, name="parameter")

    @cached_property
    def _left(self) -> Array:
        return self.data.counts(2).sum(axis=1)

    @property
    def _trials(self) -> Array:
        """For a model of proportions, how many observations each row of P rests on."""
        return self._left if isinstance(self.model, General) else 0 * self._left + self._left.sum()

    def _series(self, values: Array, name: str) -> pd.Series:
        return pd.Series(values, self._index, name=name)

    def _frame(self, values: Array) -> pd.DataFrame:
        rows, columns = (pd.Index(self.data.states, name=name) for name in ("from", "to"))
        return pd.DataFrame(values, rows, columns)

    def _kind(self, kind: str | None, is_parameter: bool) -> str:
        if kind is None:
            kind = intervals.default_kind(self.method, self.data.n_pairs)
            small = kind == "rstar" and self.data.runs is not None and len(self._left) <= FEW_STATES
            return (
                "wilson"
                if is_parameter and isinstance(self.model, Proportions) and not small
                else kind
            )
        if kind not in ("wald", "profile", "rstar", "robust"):
            raise MarkovlikError(f"kind must be 'wald', 'profile' or 'rstar', not {kind!r}.")
        if kind == "rstar" and self.method != "ML":
            raise NoEstimateError(f"r* is not defined for {self.method}. Use kind='profile'.")
        return kind

    def _no_interval(self, kind: str) -> str:
        if kind == "wald":
            return "on the edge of the valid range the SE is 0. Use the default interval."
        return f"{self.method}'s profile is too irregular to follow in these data."

    def _profile(self, interest: str, stiffness: float = STIFF) -> Profile:
        quantity = Interest.of(interest, self.model, self.data.states)
        profile = Profile(self.spread, quantity, stiffness)
        if not np.isfinite(profile.estimate[0, 0]):
            raise NoEstimateError(f"{interest} has no finite value in the fitted chain.")
        if not profile.scale[0, 0] > 0 and not self.spread.flat.any():
            raise NoEstimateError(f"{interest} does not vary with the parameters at the estimate.")
        if not profile.known[0, 0]:
            raise NoEstimateError(f"{self.method} cannot identify {interest} from these data.")
        return profile

    def _statistics(self, profile: Profile, points: Points) -> pd.DataFrame:
        psi, r = points.psi.ravel(), points.r.ravel()
        parts = np.full((len(r), 2), np.nan)
        if self.method == "ML":
            parts = Exact(profile).parts(points)[0, 0]
        wald = (profile.estimate[0, 0] - psi) / intervals.wald_error(profile)[0, 0]
        columns = {"value": psi, "objective": -(r**2) / 2, "Wald": wald}
        columns |= {"r": r / np.sqrt(profile.inflation[0, 0]), "r*": r + parts.sum(axis=1)}
        return pd.DataFrame(columns | {"NP": parts[:, 0], "INF": parts[:, 1]})

    def _wilson(self, confidence_level: float) -> Array:
        theta = self.solution.theta
        trials = np.resize(self._trials.repeat(len(self._left) - 1), len(theta))
        errors = [self.se.to_numpy(), self.robust_se.to_numpy()]
        return self._widened(theta, errors, trials, confidence_level)

    def _widened(self, p: Array, errors: list[Array], trials: Array, level: float) -> Array:
        """Wilson's limits at the number of trials that the larger standard error is worth."""
        error, robust = errors
        if self.data.n_pairs >= intervals.SHORT:
            stretch = intervals.robust_quantile(self.solution.n_blocks, level) / -ndtri(tail(level))
            error = np.fmax(error, stretch * robust)
        with np.errstate(all="ignore"):
            trials = np.where((error > 0) & (p * (1 - p) > 0), p * (1 - p) / error**2, trials)
        return np.stack(wilson(p * trials, trials, level), axis=-1) + 0 * p[..., None]
