"""A continuous-time chain fitted to irregular visits: its parameters, and what it predicts."""

import os
from collections.abc import Iterable
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Seed, cutoff, generator
from markovlik.data.visits import Panel
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.intervals import edge_cutoff
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_PREVALENCE_TIMES
from markovlik.panel import paths, prediction
from markovlik.panel.estimates import explained, linear_low
from markovlik.panel.model import many, state_index
from markovlik.panel.notes import assumptions, cautions
from markovlik.panel.parts import Visits
from markovlik.panel.prediction import PanelScore
from markovlik.panel.replica import replica
from markovlik.panel.summary import PanelSummary
from markovlik.panel.tables import At, PanelTables
from markovlik.summary import Section, Table
from markovlik.text import listed, several

if TYPE_CHECKING:
    from markovlik.analysis.verdict import Verdict


def _exponential(scales: Array, units: Array, theta: Array) -> Array:
    return np.exp(theta * scales) / units


class PanelFit(PanelTables, LikelihoodFit):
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
        super().__init__(panel, sandwich)
        model = self.model
        self.until, self.parameters = until, model.parameters
        column, odds = model.leading[:, 0], np.ones(model.size - len(model.leading))
        scales = np.append(model.scales[column], odds)
        units = np.append(np.where(column, 1, model.unit), odds)
        self.shown = Interest.of_function(partial(_exponential, scales, units))

    def default_kind(self, is_parameter: bool) -> str:
        return "normal" if is_parameter else "robust"

    def is_plain(self, interest: str) -> bool:
        return interest in self.parameters and not self._at_zero[self.parameters.index(interest)]

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        """As for any fit, but that the rates have the limits that `rates` gives them."""
        names = self.parameters if interest is None else [interest]
        places = [self.parameters.index(x) if x in self.parameters else None for x in names]
        zeros = {row: i for row, i in enumerate(places) if i is not None and self._at_zero[i]}
        ends = np.full((len(names), 2), np.nan)
        if len(zeros) < len(names):
            ends = super().limits(interest, kind, level)[0]
        if kind == "normal":
            unproven = self._rates_of(self._estimator().unproven)
            for row, i in enumerate(places):
                if i is not None and unproven[i]:
                    ends[row, 0] = linear_low(self.theta[i], ends[row, 0])
        if kind != "wald":
            reach = cutoff(level) if kind == "profile" else edge_cutoff(level)
            for row, i in zeros.items():
                ends[row] = 0, self._upper_limits.rate(np.eye(self.model.size)[i], reach)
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

    @property
    def cautions(self) -> list[str]:
        """What a reader may have to act on before quoting the rates."""
        return cautions(self.sandwich)

    def overview(self) -> Section:
        """The measures of fit, and what the model assumes."""
        notes = [*self.cautions, *assumptions(self.sandwich)]
        measures = {"log-likelihood": self.loglik, "parameters": self.n_parameters}
        table = pd.DataFrame([measures | {"AIC": self.aic, "BIC": self.bic}])
        text = (
            "The likelihood is conditional on each subject's first visit. In BIC, n is the number "
            f"of subjects, {self.panel.n_subjects:,}."
        )
        return Section("Continuous-time fit", text, table, notes)

    def summary(self, at: At = None, *, time: Any = None) -> PanelSummary:
        """All that the fit prints, for a subject with these values of the covariates."""
        self._z(at, time)  # refuses a bad setting now, and not when it is printed
        return PanelSummary(self, self.overview(), at, time)

    def sections(self) -> list[Section]:
        return self.summary().sections()

    @cached_property
    def _at_zero(self) -> Array:
        """The parameters that are rates estimated at 0."""
        return self._rates_of(self._estimator().at(self._z(None, None))[0] == 0)

    def _rates_of(self, moves: Array) -> Array:
        """The parameters that are the rates of the marked moves."""
        column, move = self.model.leading.T
        return np.pad((column == 0) & moves[move], (0, self.model.size - len(move)))

    def _over(self, new: Any) -> Visits:
        if new is None or new is self.panel:
            return self.visits
        return prediction.conformed(new, self.panel, self.model, self.until)
