"""What a panel fit implies for a subject with given covariates, at a given time, as tables."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, whole
from markovlik.data.visits import Panel
from markovlik.engine.intervals import edge_cutoff
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import ModelError
from markovlik.numerics.chain import reachable
from markovlik.panel import checks, phrases
from markovlik.panel.edge import UpperLimits
from markovlik.panel.estimates import FOREVER, Estimator
from markovlik.panel.model import RateModel, many
from markovlik.panel.parts import Visits
from markovlik.summary import Table, number
from markovlik.transitions.terms import Category

At = Mapping[str, Any] | None
ALL = "(all that can be left)"


class PanelTables:
    """The part of a `PanelFit` that labels and words the numbers of an `Estimator`."""

    def __init__(self, panel: Panel, sandwich: Sandwich) -> None:
        self.panel, self.sandwich = panel, sandwich
        self.model: RateModel = sandwich.maxima.objective.model
        self._upper_limits = UpperLimits(sandwich.maxima)

    @property
    def reference(self) -> dict[str, float | str]:
        """Each covariate's first level, lower of two values, or mean over the intervals."""
        return {
            name: term.levels[0] if isinstance(term, Category) else term.usual
            for name, term in self.model.covariates.items()
        }

    @property
    def generator(self) -> pd.DataFrame:
        """Q at the reference, in the first period, with NaN where it is not identified."""
        return self.generator_at()

    def generator_at(self, at: At = None, *, time: Any = None) -> pd.DataFrame:
        estimator, z = self._estimator(), self._z(at, time)
        Q = np.zeros(self.model.E.shape[1:])
        Q[tuple(self.model.moves.T)] = estimator.rates(z)["rate"]
        left = np.flatnonzero(~self.model.absorbing)
        Q[left, left] = -1 / estimator.sojourns(z)["mean"] + 0.0
        return self.model.labelled(Q)

    def rates(
        self,
        at: At = None,
        *,
        time: Any = None,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """The rate of each allowed move."""
        estimator, z = self._estimator(confidence_level, robust), self._z(at, time)
        cells, slopes = estimator.rates(z), estimator.at(z)[1]
        for j in np.flatnonzero(cells["remark"] == "at 0"):
            high = self._upper_limits.rate(slopes[j], edge_cutoff(confidence_level))
            cells["low"][j], cells["high"][j] = 0, high
        text = f"Moves per {self.panel.unit}{self._setting(at)}{self._period(time)}."
        return estimator.table("Rates", text, cells, pd.Index(self.model.names, name="move"))

    def sojourn_times(
        self,
        at: At = None,
        *,
        time: Any = None,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """The mean length of one stay in each state that can be left."""
        estimator = self._estimator(confidence_level, robust)
        cells = estimator.sojourns(self._z(at, time))
        text = f"The mean length of one stay{self._setting(at)}"
        text += f", were the rates{self._period(time)} to last." if self.model.periods.vary else "."
        index = pd.Index(self.model.states, name="state")[~self.model.absorbing]
        return estimator.table("Sojourn times", text, cells, index)

    def next_states(
        self,
        at: At = None,
        *,
        time: Any = None,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """The chance that each move is the next one made from its state."""
        estimator = self._estimator(confidence_level, robust)
        cells = estimator.next_states(self._z(at, time))
        text = f"Where a stay ends{self._setting(at)}"
        text += f", if it ends{self._period(time)}." if self.model.periods.vary else "."
        return estimator.table(
            "Next states", text, cells, self._pairs(self.model.moves, "from", "to")
        )

    def hazard_ratios(self, *, confidence_level: float = 0.95, robust: bool = True) -> Table:
        """The factor by which each covariate, and each later period, multiplies a rate."""
        estimator = self._estimator(confidence_level, robust)
        text = "The factor by which a rate is multiplied. SEs are those of the log ratio."
        return estimator.table("Hazard ratios", text, *estimator.hazard_ratios())

    def misclassification(self, *, confidence_level: float = 0.95, robust: bool = True) -> Table:
        """The chance of each error in `misclassified`."""
        estimator = self._estimator(confidence_level, robust)
        index = self._pairs(self.model.errors, "true", "recorded")
        text = "The chance that a true state is recorded as another."
        cells, recording = estimator.misclassification(), self.model.recording
        for j in np.flatnonzero(cells["remark"] == "no error"):
            slope = np.eye(self.model.size)[recording.places[j]]
            end = self._upper_limits.theta(slope, edge_cutoff(confidence_level))
            high = 1 if end is None else recording.chances(end)[tuple(recording.cells[j])]
            cells["low"][j], cells["high"][j] = 0, high
        return estimator.table("Misclassification", text, cells, index)

    def first_states(self, *, confidence_level: float = 0.95, robust: bool = True) -> Table:
        """The law of the true state at a first visit that may be misclassified."""
        estimator, model = self._estimator(confidence_level, robust), self.model
        index = pd.Index(model.states, name="state")[np.sort(model.first_states)]
        text = "The true state at a first visit whose record may be wrong."
        return estimator.table("First states", text, estimator.first_states(), index)

    def probabilities(
        self,
        t: float,
        at: At = None,
        *,
        time: Any = None,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """P(t): where a subject is after t, starting at `time` (the earliest visit by default).

        Entries that the allowed moves fix at 0, and those from absorbing states, are left out.
        """
        estimator, t = self._estimator(confidence_level, robust), self._length(t)
        cells = estimator.probabilities(self.model.setting(at), self._time(time), t)
        after = f"after a time of {t:g}{phrases.units(self.panel)}{self._since(time)}"
        text = f"Where a subject is {after}{self._setting(at)}."
        index = pd.MultiIndex.from_product([self.model.states] * 2, names=["from", "to"])
        return estimator.table("Transition probabilities", text, cells, index, self._open.ravel())

    def time_in_states(
        self,
        t: float | None = None,
        at: At = None,
        *,
        time: Any = None,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """The expected time in each state, over all stays within t; by default, ever.

        Where there are absorbing states, a last row from each state adds up the others. With no t,
        that is the mean time to absorption.
        """
        estimator, model = self._estimator(confidence_level, robust), self.model
        ever = t is None or (isinstance(t, Real) and t == np.inf)
        if ever and model.clocks:
            raise ModelError("With a season or a trend the rates never settle, so give a time t.")
        span = np.inf if ever else self._length(t)
        cells = estimator.time_in_states(model.setting(at), self._time(time), span)
        within = (
            "over the whole future"
            if ever
            else f"within a time of {span:g}{phrases.units(self.panel)}"
        )
        text = f"The expected time in each state {within}{self._since(time)}{self._setting(at)}."
        if model.absorbing.any():
            text += f" “{ALL}” is the total time not yet absorbed, such as time alive."
        index = pd.MultiIndex.from_product(
            [model.states, [*model.states, ALL]], names=["from", "in"]
        )
        shown = np.column_stack(
            [self._open & ~(model.absorbing & ever), ~model.absorbing & model.absorbing.any()]
        )
        return estimator.table("Time in states", text, cells, index, shown.ravel())

    def curves(self, longest: float, at: At = None, *, time: Any = None) -> pd.DataFrame:
        """The tables of `probabilities` at 41 times from 0 to `longest`, one under another."""
        tables = {
            t: self.probabilities(t, at, time=time).table
            for t in np.linspace(0, self._length(longest), 41)
        }
        return pd.concat(tables, names=["t"])[["probability", "low", "high"]]

    def matrix(self, t: float, at: At = None, *, time: Any = None) -> pd.DataFrame:
        """The estimates of `probabilities` as a labelled matrix."""
        P = self.model.labelled(np.diag(self.model.absorbing.astype(float)))
        for (a, b), value in self.probabilities(t, at, time=time).table["probability"].items():
            P.loc[a, b] = value
        return P

    def prevalence(
        self,
        times: Iterable[float] | float | None = None,
        *,
        points: int = 12,
        confidence_level: float = 0.95,
        robust: bool = True,
    ) -> Table:
        """Observed and expected shares of the states, at `times` since the first visit.

        By default there are as many times as `points`, spread over the follow-up.
        """
        own = None if times is None else np.unique([self._length(t) for t in many(times)])
        estimator = self._estimator(confidence_level, robust)
        return checks.prevalence(self.visits, estimator, whole("points", points, 1), own)

    def end_states(self, *, groups: int = 3) -> Table:
        """Observed and expected end states, by starting state and by groups of gap length."""
        return checks.end_states(self.visits, self.sandwich.theta[0], whole("groups", groups, 1))

    def answer_at(self, at: At = None, *, time: Any = None) -> str:
        stays = self.sojourn_times(at, time=time).table.dropna(subset="low")
        if stays.empty:
            return f"{self.panel.description}: too few to measure how long a stay lasts."
        state = stays["mean"].idxmax()
        mean, low, high = (
            number(float(f"{x:.3g}")) for x in stays.loc[state, ["mean", "low", "high"]]
        )
        units = phrases.units(self.panel) or " units of time"
        return (
            f"A stay in '{state}' lasts {mean}{units} on average (95% interval {low} to "
            f"{high}){self._setting(at)}{self._period(time)}."
        )

    @cached_property
    def visits(self) -> Visits:
        return Visits(self.model, self.panel)

    @cached_property
    def _open(self) -> Array:
        """(k, k): the states that can be reached from each that can be left."""
        return reachable(self.model.E.sum(axis=0)) & ~self.model.absorbing[:, None]

    def _estimator(self, confidence_level: float = 0.95, robust: bool = True) -> Estimator:
        return Estimator(self.model, self.panel, self.sandwich, confidence_level, robust)

    def _length(self, t: Any) -> float:
        length = float(pd.to_numeric(str(t), errors="coerce"))
        if not 0 <= length <= FOREVER * self.model.unit:
            raise ModelError(f"t must be a length of time, from 0 to 10¹² mean gaps, not {t!r}.")
        return length

    def _time(self, time: Any) -> float:
        return float(self.panel.time.min()) if time is None else self.panel.as_time(time)

    def _z(self, at: At, time: Any) -> Array:
        instant = None if time is None else np.array([self._time(time)])
        return self.model.z_at(self.model.setting(at)[None], instant)[0]

    def _pairs(self, pairs: Array, *names: str) -> pd.Index:
        return pd.MultiIndex([self.model.states] * 2, pairs.T, names=names)

    def _setting(self, at: At) -> str:
        return phrases.setting(self.reference | dict(at or {}))

    def _since(self, time: Any) -> str:
        return f" from time {self._time(time):g}" if self.model.periods.vary else ""

    def _period(self, time: Any) -> str:
        return phrases.period(self.model, self._time(time), chosen=time is not None)
