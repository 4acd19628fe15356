"""The base of every fit: from a sandwich to errors, intervals, profiles, tests and tables."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import NamedTuple, overload

import numpy as np
import pandas as pd

from markovlik.common import Array, whole
from markovlik.engine import intervals, nested, wording
from markovlik.engine.delta import Link
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Blocks
from markovlik.engine.profile import SOFT, STIFF, Points, Profile
from markovlik.engine.rstar import RStar
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.significance import ValueTest
from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.formula import spelled
from markovlik.limits import MAX_PROFILED_PARAMETERS
from markovlik.numerics.linalg import spread_nan
from markovlik.summary import Result, Section
from markovlik.text import listed

MODEL_BASED = ("wald", "profile", "rstar")
"""The kinds of interval that assume the model."""


class Interval(tuple[float, float]):
    """(low, high). `kind` says how it was made, and `note` why, if that is not what was asked."""

    kind: str
    note: str

    def __new__(cls, ends: Array, kind: str = "", note: str = "") -> "Interval":
        interval = super().__new__(cls, (float(ends[0]), float(ends[1])))
        interval.kind, interval.note = kind, note
        return interval


class IntervalTable(NamedTuple):
    """Estimates with intervals, the words for those intervals, and why any is missing."""

    table: pd.DataFrame
    description: str
    notes: list[str]


class BaseFit(Result):
    """One estimate. A subclass has `parameters`, the names of θ, and a `sandwich` for one sample.

    A parameter that the data do not identify is NaN, with its reason in `reasons`. Everything is
    computed when it is first asked for.
    """

    public = "estimate se robust_se covariance objective interval intervals test profile reasons"

    parameters: Sequence[str]
    sandwich: Sandwich
    method: str
    link: Link = "identity"
    """The scale on which the parameters' intervals of the kind "normal" are symmetric."""
    rstar_may_lapse = True
    """Whether r may take the place of r* at a limit, as where the fit there is on an edge."""
    scale = 1.0
    """What the objective was divided by, for the search and the sandwich."""
    shown: Interest | None = None
    """The parameters as functions of θ, where the objective works on a scale of its own."""
    closed_kind: str | None = None
    """The parameters' default kind of interval, if `closed_limits` gives it without a profile."""
    most_profiled: float = MAX_PROFILED_PARAMETERS
    """Parameters whose profile intervals can be asked for at once, in place of the default."""

    def quantity(self, interest: str) -> Interest:
        """What an interest names: by default a parameter, or a formula in them."""
        found = Interest.of_formula(interest, self.parameters)
        return found if self.shown is None else found.after(self.shown)

    def named(self, interest: object) -> str:
        """An interest in words, even one given as a function."""
        if not callable(interest):
            return str(interest)
        name = getattr(interest, "__name__", "")
        return name if name.isidentifier() else "ψ"

    def about_rstar(self, profile: Profile, points: Points) -> list[str]:
        """Notes on a test's r*."""
        return []

    def is_plain(self, interest: str) -> bool:
        """Whether its default interval is of the same kind as the parameters'."""
        return interest in self.parameters

    def default_kind(self, is_parameter: bool) -> str:
        """The profile interval, widened. A costly objective may prefer "normal"."""
        return self.closed_kind if is_parameter and self.closed_kind else "robust"

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        """The ends of the `closed_kind` of interval for these parameters."""
        raise NotImplementedError

    def errors(self, *, robust: bool) -> Array:
        return self.sandwich.errors(self._jacobian, robust=robust)[0]

    @cached_property
    def _jacobian(self) -> Array | None:
        return None if self.shown is None else self.shown.gradients(self.sandwich.theta)

    @cached_property
    def theta(self) -> Array:
        theta = self.sandwich.theta[0]
        shown = theta if self.shown is None else self.shown.values(theta)
        return spread_nan(shown, self.errors(robust=False))

    @property
    def objective(self) -> float:
        """The maximised objective. Those of different methods are not comparable."""
        return float(self.sandwich.maxima.value[0] * self.sandwich.objective.n[0])

    @property
    def n_parameters(self) -> int:
        return len(self.parameters)

    @property
    def blocks(self) -> Blocks | None:
        """Those behind the robust errors, if there are any."""
        return self.sandwich.blocks

    @property
    def widened(self) -> bool:
        """Whether default intervals allow for the robust error."""
        return self.blocks is not None and self.blocks.trust > 0

    @cached_property
    def estimate(self) -> pd.Series:
        return pd.Series(self.theta, self.index, name="estimate")

    @cached_property
    def se(self) -> pd.Series:
        """Standard errors that assume the model."""
        return pd.Series(self.errors(robust=False), self.index, name="SE")

    @cached_property
    def robust_se(self) -> pd.Series:
        """Standard errors that allow for any dependence within a block of the data."""
        return pd.Series(self.errors(robust=True), self.index, name="robust SE")

    @cached_property
    def covariance(self) -> pd.DataFrame:
        """The model-based covariance of the estimate."""
        matrix = self.sandwich.covariance
        if self._jacobian is not None:
            matrix = self._jacobian.mT @ matrix @ self._jacobian
        known = spread_nan(spread_nan(matrix[0], self.theta), self.theta[:, None])
        return pd.DataFrame(known, self.index, self.index)

    @cached_property
    def index(self) -> pd.Index:
        return pd.Index(list(self.parameters), name="parameter")

    @cached_property
    def reasons(self) -> dict[str, str]:
        """Why each parameter that is NaN has no estimate."""
        return dict.fromkeys(self.index[np.isnan(self.theta)], wording.NOT_IDENTIFIED)

    @property
    def notes(self) -> list[str]:
        """All that a reader of the estimates should know."""
        notes = wording.reasons(self.reasons)
        if pinned := np.flatnonzero(self.errors(robust=False) == 0).tolist():
            notes.append(wording.on_edge(self.parameters, pinned))
        return notes

    @overload
    def interval(
        self, interest: str, *, kind: str | None = ..., confidence_level: float = ...
    ) -> Interval: ...
    @overload
    def interval(
        self, interest: list[str], *, kind: str | None = ..., confidence_level: float = ...
    ) -> pd.DataFrame: ...
    def interval(
        self, interest: str | list[str], *, kind: str | None = None, confidence_level: float = 0.95
    ) -> Interval | pd.DataFrame:
        """A confidence interval (low, high) for a parameter or a formula; for a list, a table.

        `kind` may be "wald", "profile" or "rstar", which assume the model. The default has width
        at a count of zero, and is widened where the robust error is the larger. The `kind` that
        an interval reports gives that interval again.
        """
        if isinstance(interest, Iterable) and not isinstance(interest, str):
            names = list(interest)
            rows = [self.interval(x, kind=kind, confidence_level=confidence_level) for x in names]
            return pd.DataFrame(list(map(list, rows)), names, ["low", "high"])
        interest = self._listed_as(interest)
        if isinstance(interest, str) and interest in self.parameters and interest in self.reasons:
            raise NoEstimateError(f"{interest}: {self.reasons[interest]}")
        kind = self._kind(kind, self.is_plain(interest))
        ends, stood_in = self.limits(interest, kind, confidence_level)
        if np.isnan(ends).any():
            raise NoEstimateError(
                f"{self.named(interest)} has no interval: {self._no_interval(kind)}"
            )
        if stood_in and (kind == "robust rstar" or not self.widened):
            kind = "robust"
        return Interval(ends[0], kind, wording.PROFILE_FOR_RSTAR if stood_in else "")

    def intervals(self, *, kind: str | None = None, confidence_level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, SE, robust SE, low and high, for all parameters."""
        return self.interval_table(kind=kind, confidence_level=confidence_level).table

    def interval_table(
        self, *, kind: str | None = None, confidence_level: float = 0.95
    ) -> IntervalTable:
        """`intervals`, with their description and notes."""
        kind = self._kind(kind, True)
        ends, stood_in = self.limits(None, kind, confidence_level)
        notes = [wording.PROFILE_FOR_RSTAR] if stood_in else []
        if len(lacking := self.index[np.isnan(ends).any(axis=1) & ~np.isnan(self.theta)]):
            notes.append(f"No interval for {listed(lacking)}: {self._no_interval(kind)}")
        columns = {x.name: x.to_numpy() for x in (self.estimate, self.se, self.robust_se)}
        table = pd.DataFrame(columns | {"low": ends[:, 0], "high": ends[:, 1]}, self.index)
        return IntervalTable(table, self.describe(kind, confidence_level), notes)

    def describe(self, kind: str, level: float) -> str:
        """Intervals of this kind, in words."""
        return wording.intervals(kind, level, widened=kind not in MODEL_BASED and self.widened)

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        """The ends for one interest or for all parameters, and whether r stood in for r*."""
        if kind == self.closed_kind and (interest is None or interest in self.parameters):
            at = slice(None) if interest is None else [self.parameters.index(interest)]
            return self.closed_limits(at, level), False
        if interest is None:
            extra = kind not in ("wald", "normal", self.default_kind(True))
            if extra and self.n_parameters > self.most_profiled:
                raise LimitError(wording.too_many_profiles(self.most_profiled, self.n_parameters))
            every = self.shown or Interest.of_parameters(range(len(self.parameters)))
            profile = Profile(self.sandwich, every)
        else:
            profile = self._profile(interest)
        link = self.link if interest is None or interest in self.parameters else "identity"
        stood_in = kind in ("rstar", "robust rstar") and not RStar(profile).available[0]
        ends = intervals.limits(profile, kind, level, link, self.rstar_may_lapse)[0]
        if interest is not None:
            self._check_highest(profile, interest)
        return ends, stood_in

    def test(self, interest: str, value: float) -> ValueTest:
        """Wald's statistic, r and r* for the hypothesis that the interest equals `value`."""
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise MarkovlikError(f"The value to test must be a finite number, not {value!r}.")
        profile = self._profile(interest)
        points, name = profile.at(np.full((1, 1, 1), value)), self.named(interest)
        self._check_highest(profile, interest)
        row, estimate = self._statistics(profile, points).iloc[0], float(profile.estimate[0, 0])
        if np.isnan(row["r"]):
            raise NoEstimateError(wording.out_of_reach(name, value, estimate, row["value"]))
        notes = []
        if np.isnan(row["Wald"]):
            notes.append(wording.NO_WALD_STATISTIC)
        if not self.sandwich.is_likelihood:
            notes.append(wording.adjusted_r(self.method))
        elif self.has_rstar and np.isnan(row["r*"]):
            notes.append(wording.NO_RSTAR_STATISTIC)
        else:
            notes += self.about_rstar(profile, points)
        numbers = map(float, row[["Wald", "r", "NP", "INF"]])
        return ValueTest(name, float(value), estimate, *numbers, notes=tuple(notes))

    def profile(
        self, interest: str, *, reach: float = 3.5, points: int | None = None
    ) -> pd.DataFrame:
        """The profile out to about `reach` standard deviations on each side.

        The columns are the interest's `value`; `objective`, the profiled objective less its
        maximum; and the statistics `Wald`, `r`, `r*`, `NP` and `INF` for that value. For PL and QL,
        r is adjusted to variance 1. Φ(−statistic) is a confidence distribution.
        """
        if points is None:
            points = 57 if len(self.parameters) <= 100 else 15  # each point is a fit
        points = whole("points", points, 2)
        if not isinstance(reach, Real) or not 0 < reach < np.inf:
            raise MarkovlikError(f"reach must be a positive number, such as 3.5, not {reach!r}.")
        profile = self._profile(interest, SOFT)
        goals = np.linspace(-reach, reach, points) * np.sqrt(profile.inflation[0, 0])
        table = self._statistics(profile, profile.where_r(goals, tolerance=reach / points / 20)[0])
        table = table[np.isfinite(table["value"])].sort_values("value")
        repeated = table["value"].diff() < 1e-4 * profile.scale[0, 0]  # at an end of the range
        return table[~repeated].reset_index(drop=True)

    @cached_property
    def has_rstar(self) -> bool:
        return self.sandwich.objective.covariances(self.sandwich.theta) is not None

    def estimates_section(self, text: str = "", notes: Sequence[str] = ()) -> Section:
        """The table of `intervals`, after some `text` and with some `notes` before its own."""
        table, description, missing = self.interval_table()
        text = wording.estimates(text, self.objective, description)
        return Section("Estimates", text, table, [*notes, *self.notes, *missing])

    def sections(self) -> list[Section]:
        return [self.estimates_section()]

    def gist(self) -> str:
        return wording.gist(self.method, self.parameters, self.theta)

    def _kind(self, kind: str | None, is_parameter: bool) -> str:
        if kind is None:
            return self.default_kind(is_parameter)
        offered = {
            *MODEL_BASED,
            "robust",
            "robust rstar",
            "normal",
            self.default_kind(is_parameter),
        }
        if not isinstance(kind, str) or kind not in offered:
            raise MarkovlikError(f"kind must be one of {listed(sorted(offered))}, not {kind!r}.")
        if kind in ("rstar", "robust rstar") and not self.has_rstar:
            raise NoEstimateError(wording.no_rstar_interval(self.method))
        return kind

    def _listed_as(self, interest: str) -> str:
        """A parameter's own name, however it was typed; any other interest as it is."""
        if not isinstance(interest, str) or interest in self.parameters:
            return interest
        typed = _plain(interest)
        alike = [name for name in self.parameters if _plain(name) == typed]
        return alike[0] if len(alike) == 1 else interest

    def _check_highest(self, profile: Profile, interest: str) -> None:
        if profile.outdone and self.sandwich.is_likelihood:
            raise NoEstimateError(wording.higher_maximum(self.named(interest)))

    def _no_interval(self, kind: str) -> str:
        return wording.no_interval(kind, self.method)

    def _profile(self, interest: str, stiffness: float = STIFF) -> Profile:
        profile = Profile(self.sandwich, self.quantity(self._listed_as(interest)), stiffness)
        if not np.isfinite(profile.estimate[0, 0]):
            raise NoEstimateError(f"{interest} has no finite value at the estimate.")
        if not profile.scale[0, 0] > 0 and not self.sandwich.flat.any():
            raise NoEstimateError(f"{interest} does not vary with the parameters at the estimate.")
        if not profile.known[0, 0]:
            raise NoEstimateError(f"{self.method} cannot identify {interest} from these data.")
        return profile

    def _statistics(self, profile: Profile, points: Points) -> pd.DataFrame:
        psi, r = points.psi.ravel(), points.r.ravel()
        parts = (
            RStar(profile).parts(points)[0, 0] if self.has_rstar else np.full((len(r), 2), np.nan)
        )
        wald = (profile.estimate[0, 0] - psi) / intervals.wald_error(profile)[0, 0]
        columns = {"value": psi, "objective": -self.scale * r**2 / 2, "Wald": wald}
        columns |= {"r": r / np.sqrt(profile.inflation[0, 0]), "r*": r + parts.sum(axis=1)}
        return pd.DataFrame(columns | {"NP": parts[:, 0], "INF": parts[:, 1]})


def _plain(name: str) -> str:
    """A name in one spelling, without outer brackets or spaces that mean nothing."""
    name = re.sub(r"\s*([(),:=])\s*", r"\1", spelled(name).strip())
    return re.sub(r"^\(([^()]*)\)$", r"\1", name)


class LikelihoodFit(BaseFit):
    """A fit that maximises a likelihood."""

    public = "loglik aic bic"

    method = "ML"

    @property
    def loglik(self) -> float:
        return self.objective

    @property
    def sample_size(self) -> float:
        """The n of BIC."""
        return float(self.sandwich.objective.n[0])

    @property
    def aic(self) -> float:
        return float(nested.aic(self.loglik, self.n_parameters))

    @property
    def bic(self) -> float:
        return float(nested.bic(self.loglik, self.n_parameters, self.sample_size))

    def measures(self, unit: str) -> str:
        """Its size and its fit in a sentence, where `unit` is what `sample_size` counts."""
        size = int(self.sample_size)
        return wording.measures(size, unit, self.n_parameters, self.loglik, self.bic)
