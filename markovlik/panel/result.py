"""A continuous-time chain fitted to irregular visits, and the tables that it gives."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Seed, cutoff, generator, whole
from markovlik.data.visits import Panel
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.intervals import edge_cutoff
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_PREVALENCE_TIMES
from markovlik.numerics.chain import reachable
from markovlik.panel import checks, paths, phrases, prediction
from markovlik.panel.edge import upper_end
from markovlik.panel.estimates import FOREVER, Estimator, explained
from markovlik.panel.model import RateModel, many, state_index
from markovlik.panel.notes import assumptions, cautions
from markovlik.panel.parts import Visits
from markovlik.panel.prediction import PanelScore
from markovlik.panel.replica import replica
from markovlik.summary import Result, Section, Table, number
from markovlik.text import listed, several
from markovlik.transitions.terms import Category

if TYPE_CHECKING:
    from markovlik.analysis.verdict import Verdict

At = Mapping[str, Any] | None
ALL = "(all that can be left)"


def _exponential(scales: Array, units: Array, theta: Array) -> Array:
    return np.exp(theta * scales) / units


class PanelFit(LikelihoodFit):
    """A fitted model. `panel` holds the visits that it used.

    Its parameters are the rates at the reference, the hazard ratios, and the odds of each
    misclassification and first true state. `loglik` is conditional on each subject's first record,
    and BIC counts subjects.

    `rates` and its like return a `table` with `notes`. They take `at`, a dict of covariate values
    (by default `reference`), and `time`, which picks the period where rates change (the first).
    Their intervals allow for subjects who differ; with `robust=False` they assume the model.
    """

    public = (
        "generator rates hazard_ratios misclassification first_states "
        "sojourn_times next_states probabilities matrix time_in_states prevalence end_states "
        "true_states summary score predict forecast simulate check"
    )
    link = "log"

    def __init__(self, panel: Panel, sandwich: Sandwich, until: Any = None) -> None:
        self.panel, self.sandwich, self.until = panel, sandwich, until
        self.model: RateModel = sandwich.maxima.objective.model
        model, self.parameters = self.model, self.model.parameters
        column, odds = model.leading[:, 0], np.ones(model.size - len(model.leading))
        scales = np.append(model.scales[column], odds)
        units = np.append(np.where(column, 1, model.unit), odds)
        self.shown = Interest.of_function(partial(_exponential, scales, units))
        self._upper_ends: dict[tuple[bytes, float], Array | None] = {}

    def default_kind(self, is_parameter: bool) -> str:
        return "normal" if is_parameter else "robust"

    def is_plain(self, interest: str) -> bool:
        return interest in self.parameters and not self._at_zero[self.parameters.index(interest)]

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        """As for any fit, but that a rate at 0 has the limit of its profile."""
        names = self.parameters if interest is None else [interest]
        places = [self.parameters.index(x) if x in self.parameters else None for x in names]
        zeros = {row: i for row, i in enumerate(places) if i is not None and self._at_zero[i]}
        ends = np.full((len(names), 2), np.nan)
        if len(zeros) < len(names):
            ends = super().limits(interest, kind, level)[0]
        if kind != "wald":
            reach = cutoff(level) if kind == "profile" else edge_cutoff(level)
            for row, i in zeros.items():
                ends[row] = 0, self._highest_rate(np.eye(self.model.size)[i], reach)
        return ends, False

    @cached_property
    def theta(self) -> Array:
        return np.where(self._at_zero, 0, super().theta)

    @cached_property
    def loglik(self) -> float:
        """The objective holds first records that may be wrong. This is given them."""
        model, theta = self.model, self.sandwich.theta[0]
        seen = np.bincount(self.panel.state[self.panel.entry])[model.entries]
        law = model.starting.chances(theta)[0] @ model.first_recording.chances(theta)
        return self.objective + float(seen @ np.log(seen / seen.sum() / law[model.entries]))

    @property
    def sample_size(self) -> float:
        return self.panel.n_subjects

    @cached_property
    def reasons(self) -> dict[str, str]:
        found = self._estimator().rates(self._z(None, None))["remark"]
        remarks = [found[j] if c == 0 else "no finite ratio" for c, j in self.model.leading]
        remarks += self._estimator().misclassification()["remark"].tolist()
        first = self._estimator().first_states()["remark"]
        remarks += first[np.argsort(np.argsort(self.model.first_states))[1:]].tolist()
        return {
            name: explained(remark or "not identified")
            for name, remark, value in zip(self.parameters, remarks, self.theta, strict=True)
            if np.isnan(value)
        }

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
            high = self._highest_rate(slopes[j], edge_cutoff(confidence_level))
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
            end = self._upper_end(slope, edge_cutoff(confidence_level))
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
        within = "in all" if ever else f"within a time of {span:g}{phrases.units(self.panel)}"
        text = f"The expected time in each state {within}{self._since(time)}{self._setting(at)}."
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
        P = self.model.labelled(np.diag(self.model.absorbing * 1.0))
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

    def true_states(self) -> Table:
        """Each subject's likeliest true states, and each state's chance at each of their visits."""
        panel, states = self.panel, self.model.states
        path, laws = paths.likeliest(self.visits, self.sandwich.theta[0])
        cells = {"subject": panel.subjects[panel.subject], "time": panel.time}
        cells["recorded"] = np.array(panel.states, object)[panel.state]
        cells["likeliest"] = np.array(states, object)[path]
        cells |= {f"P({state})": law for state, law in zip(states, laws.T, strict=True)}
        changed = several((path != panel.state).sum(), "visit")
        text = f"Each subject's likeliest path differs from the record at {changed} in all."
        notes = ["The chances are given all of the subject's visits, at the fitted values."]
        if self.reasons:
            notes.append(
                "These chances may depend on parameters that have no estimate: "
                f"{listed(list(self.reasons))}."
            )
        return Table("True states", text, pd.DataFrame(cells), notes)

    def score(self, new: Any) -> PanelScore:
        """The log-likelihood of other visits given each subject's first, in all and by subject.

        `new` is a panel, or a table or file with the fitted columns.
        """
        return prediction.score(self._over(new), self.sandwich.theta[0])

    def predict(self, new: Any = None) -> pd.DataFrame:
        """For each interval, the chance of each record at its end, given the visits so far.

        In a log it is the chance of each state, if a move is made then. The default is the fitted
        visits. What the fit does not determine is NaN.
        """
        return prediction.predict(self._over(new), self.sandwich.theta[0], self.sandwich.flat[0])

    def forecast(
        self, history: Any, t: float | Iterable[float], at: At = None, *, time: Any = None
    ) -> pd.DataFrame:
        """The chance of each true state, at one or more times t after a history ends.

        The history is a state, held at `time`; or visits, and then each subject goes on from their
        last one, with their last known covariates but for those in `at`.
        """
        times, states = np.array([self._length(x) for x in many(t)]), self.model.states
        if not 0 < len(times) <= MAX_PREVALENCE_TIMES:
            raise LimitError(f"Ask for a forecast at 1 to {MAX_PREVALENCE_TIMES} times.")
        if isinstance(history, Real) or (isinstance(history, str) and not os.path.isfile(history)):
            start = state_index(states, history)
            laws = [self.matrix(x, at, time=time).to_numpy()[start] for x in times]
            return pd.DataFrame(laws, pd.Index(times, name="t"), pd.Index(states, name="state"))
        if time is not None:
            raise ModelError("Visits have their own times, so give time only with a single state.")
        x = self.model.setting(at)
        chosen = {c: x[c] for c, name in enumerate(self.model.covariates) if name in (at or {})}
        theta, flat = self.sandwich.theta[0], self.sandwich.flat[0]
        return prediction.forecast(self._over(history), theta, flat, times, chosen)

    def simulate(self, *, rng: Seed = None, like: Any = None) -> Panel:
        """New visits with the fitted ones' subjects, times, covariates and first records.

        Or with those of `like`. Each subject is followed for as long as they were there.
        """
        return replica(self._over(like), self.sandwich.theta[0], generator(rng))

    def check(self) -> "Verdict":
        """Whether the model holds, judged by where intervals end."""
        from markovlik.analysis.panels import check_panel  # the checks lie above the fits

        return check_panel(self)

    @property
    def answer(self) -> str:
        """The fit in a sentence, about the state whose stays are longest."""
        return self.answer_at()

    def answer_at(self, at: At = None, *, time: Any = None) -> str:
        stays = self.sojourn_times(at, time=time).table.dropna(subset="low")
        if stays.empty:
            return f"{self.panel.description}: too few to measure how long a stay lasts."
        state = stays["mean"].idxmax()
        mean, low, high = (
            number(float(f"{x:.3g}")) for x in stays.loc[state, ["mean", "low", "high"]]
        )
        units = phrases.units(self.panel)
        return (
            f"A stay in '{state}' lasts {mean}{units} on average (95% interval {low} to "
            f"{high}){self._setting(at)}{self._period(time)}."
        )

    @property
    def cautions(self) -> list[str]:
        """What a reader may have to act on before quoting the rates."""
        return cautions(self.sandwich)

    def overview(self) -> Section:
        """The measures of fit, and what the model assumes."""
        notes = [*self.cautions, *assumptions(self.sandwich)]
        measures = {"log-likelihood": self.loglik, "parameters": self.n_parameters}
        table = pd.DataFrame([measures | {"AIC": self.aic, "BIC": self.bic}])
        text = f"Given each subject's first visit. BIC has n = {self.panel.n_subjects:,} subjects."
        return Section("Continuous-time fit", text, table, notes)

    def summary(self, at: At = None, *, time: Any = None) -> "PanelSummary":
        """All that the fit prints, for a subject with these values of the covariates."""
        self._z(at, time)
        return PanelSummary(self, at, time)

    def sections(self) -> list[Section]:
        return self.summary().sections()

    @cached_property
    def visits(self) -> Visits:
        return Visits(self.model, self.panel)

    @cached_property
    def _open(self) -> Array:
        """(k, k): the states that can be reached from each that can be left."""
        return reachable(self.model.E.sum(axis=0)) & ~self.model.absorbing[:, None]

    @cached_property
    def _at_zero(self) -> Array:
        """The parameters that are rates estimated at 0."""
        (column, move), rates = self.model.leading.T, self._estimator().at(self._z(None, None))[0]
        return np.pad((column == 0) & (rates[move] == 0), (0, self.model.size - len(move)))

    def _upper_end(self, slope: Array, reach: float) -> Array | None:
        """The θ at which r is `reach`, on the profile of a log with this gradient."""
        if (key := (slope.tobytes(), reach)) not in self._upper_ends:
            self._upper_ends[key] = upper_end(self.sandwich.maxima, slope, reach**2 / 2)
        return self._upper_ends[key]

    def _highest_rate(self, slope: Array, reach: float) -> float:
        end = self._upper_end(slope, reach)
        return np.inf if end is None else float(np.exp(slope @ end) / self.model.unit)

    def _over(self, new: Any) -> Visits:
        if new is None or new is self.panel:
            return self.visits
        return prediction.conformed(new, self.panel, self.model, self.until)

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


@dataclass(frozen=True, eq=False, repr=False)
class PanelSummary(Result):
    """A fit's tables at one setting of its covariates and its time."""

    fit: PanelFit
    at: At
    time: Any

    def sections(self) -> list[Section]:
        fit, model, at, time = self.fit, self.fit.model, self.at, self.time
        sections = [Section("Summary", fit.answer_at(at, time=time)), *fit.panel.sections()]
        sections += [fit.overview(), fit.rates(at, time=time)]
        if len(model.loading) > 1:
            sections.append(fit.hazard_ratios())
        if len(model.errors):
            sections.append(fit.misclassification())
        if len(model.first_states) > 1:
            sections.append(fit.first_states())
        sections += [fit.sojourn_times(at, time=time), fit.next_states(at, time=time)]
        if model.absorbing.any() and not model.clocks:
            sections.append(fit.time_in_states(None, at, time=time))
        return sections
