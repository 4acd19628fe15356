"""The Wald, r and r* answers about one quantity, side by side.

If T(ψ) is one of the statistics, Φ(−T(ψ)) is a confidence distribution: it rises from 0 to 1, and
the interval at any level runs between its quantiles.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr

from markovlik.chains.result import SHORT, Fit, as_fit
from markovlik.common import cutoff, tail
from markovlik.engine.significance import STATISTICS, ValueTest
from markovlik.errors import NoEstimateError
from markovlik.summary import Result, Section, number

STAND_IN = "in place of r*"


@dataclass(frozen=True, eq=False, repr=False)
class Confidence(Result):
    """The result of `mk.confidence`. `profile` is what `Fit.profile` gives.

    `dataclasses.replace` changes the level or the tested value and keeps the profile.
    """

    public = "intervals distributions"

    fit: Fit
    interest: str
    estimate: float
    profile: pd.DataFrame
    value: float | None = None
    confidence_level: float = 0.95

    @cached_property
    def se(self) -> float:
        """The standard error in Wald's statistic; NaN on the edge."""
        farthest = self.profile.loc[self.profile["r"].abs().idxmax()]
        return float((self.estimate - farthest["value"]) / farthest["Wald"])

    @cached_property
    def distributions(self) -> pd.DataFrame:
        """The three confidence distributions, by the value of the interest."""
        return ndtr(-self.profile.set_index("value")[list(STATISTICS)])

    @property
    def curves(self) -> pd.DataFrame:
        """The profile and the confidence distributions in one table."""
        confidences = self.distributions.add_prefix("confidence, ").reset_index(drop=True)
        return self.profile.join(confidences)

    @property
    def intervals(self) -> pd.DataFrame:
        """The limits `low` and `high` by statistic. `notes` explains any that is missing.

        On the edge of the valid region, a further row holds the widened profile interval.
        """
        return self._limits[0]

    @property
    def notes(self) -> list[str]:
        return self._limits[1]

    @cached_property
    def _limits(self) -> tuple[pd.DataFrame, list[str]]:
        kinds, notes = {"Wald": "wald", "r": "profile", "r*": "rstar"}, []
        if not self.fit.has_rstar and self.fit.sandwich.maxima.boundary[0]:
            kinds[STAND_IN] = "robust"
        rows: dict[str, tuple[float, float]] = dict.fromkeys(kinds, (np.nan, np.nan))
        if not self.fit.has_rstar:
            notes.append(
                f"r* is not defined for {self.fit.method}; r is rescaled to have variance 1."
            )
            del kinds["r*"]
        for name, kind in kinds.items():
            try:
                ends = self.fit.interval(
                    self.interest, kind=kind, confidence_level=self.confidence_level
                )
            except NoEstimateError as error:
                notes.append(f"{name}: {error}")
                continue
            rows[name if ends.kind == kind else STAND_IN] = ends
            notes += filter(None, [ends.note])
        if not np.isnan(rows["r*"][0]) and self.profile["r*"].isna().any():
            notes.append("Where a fit at one value reaches the edge, r takes the place of r*.")
        if self.fit.n_blocks and (self.fit.data.n_pairs >= SHORT or self.fit.data.clustered):
            notes.append(
                "These answers assume that the model is right. For these data the fit's default "
                "interval, which allows for a wrong model, is the safer one."
            )
        index = pd.Index(list(rows), name="interval")
        table = pd.DataFrame([list(ends) for ends in rows.values()], index, ["low", "high"])
        return table, notes + self.fit.matching

    @cached_property
    def test(self) -> ValueTest | None:
        return None if self.value is None else self.fit.test(self.interest, self.value)

    @property
    def answer(self) -> str:
        """The estimate with its most accurate interval."""
        start, table = f"{self.interest} is estimated at {number(self.estimate)}", self.intervals
        if STAND_IN in table.index:
            wanted, name = STAND_IN, "widened profile"
        elif self.fit.has_rstar:
            wanted, name = "r*", "r*"
        else:
            wanted, name = "r", "adjusted r"
        low, high = table.loc[wanted]
        if np.isnan(low):
            return f"{start}, but its profile gives no interval."
        level = f"{100 * self.confidence_level:g}%"
        return f"{start}; its {level} {name} interval is {number(low)} to {number(high)}."

    @property
    def z(self) -> float:
        """The cut-off of the statistics at this level."""
        return float(cutoff(self.confidence_level))

    def sections(self) -> list[Section]:
        fit = self.fit
        about = f"{fit.method} fit of the {fit.model.name} model to {fit.data.description}."
        notes = [about, *fit.data.notes, *self.notes]
        sections = [Section("Intervals", self.answer, self.intervals, notes)]
        try:
            sections += self.test.sections() if self.test else []
        except NoEstimateError as error:
            sections.append(Section("Test", str(error)))
        text = "The objective is measured from its maximum. Each confidence is Φ(−statistic)."
        return [*sections, Section("Profile", text, self.curves)]


def confidence(
    fit: Fit, interest: str, *, value: float | None = None, confidence_level: float = 0.95
) -> Confidence:
    """The confidence distributions and intervals of Wald, r and r*, and their test of a `value`.

    Examples
    --------
    >>> import markovlik as mk
    >>> fit = mk.fit("010000000010001111110000000000100000110001000011000")
    >>> confidence(fit, "pi(1)").intervals.round(3).to_numpy().tolist()
    [[0.109, 0.451], [0.137, 0.483], [0.139, 0.488]]
    """
    tail(confidence_level)
    fit = as_fit(fit)
    profile = fit.profile(interest)
    if len(profile) < 3:
        raise NoEstimateError(
            f"The profile of {interest} is too irregular to follow in these data."
        )
    estimate = float(fit.quantity(interest).values(fit.sandwich.theta)[0, 0])
    return Confidence(fit, interest, estimate, profile, value, confidence_level)
