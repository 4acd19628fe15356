"""Maximum likelihood for a continuous-time chain seen at irregular visits."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, whole
from markovlik.data.visits import UNITS, Panel
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import DataError, ModelError
from markovlik.panel import checks
from markovlik.panel.estimates import Estimator
from markovlik.panel.model import RateModel
from markovlik.panel.search import search
from markovlik.panel.specify import Moves, as_time, specify
from markovlik.summary import Section, Table, number
from markovlik.text import listed

At = Mapping[str, Any] | None


def fit_panel(
    panel: Panel,
    *,
    allowed: Moves | None = None,
    absorbing: Iterable[object] = (),
    exact: Iterable[object] = (),
    equal: Iterable[Moves] = (),
    covariates: Iterable[str] | Mapping[str, Moves | None] = (),
    equal_effects: Mapping[str, Iterable[Moves]] | None = None,
    change_times: Iterable[Any] = (),
    changing: Moves | None = None,
    progress: Progress = silent,
) -> "PanelFit":
    """Fit the rates of a continuous-time chain, judging each interval by exp(QΔ) at its own gap.

    A move is a pair of state labels, or text such as "well -> ill" or "1-2".

    Parameters
    ----------
    panel : Panel
        From `read_panel`.
    allowed : moves, optional
        What can happen in an instant. By default, every change seen from one visit to the next.
    absorbing : labels
        States that cannot be left. A state with no allowed move out is absorbing anyway.
    exact : labels
        Absorbing states, such as death, whose time is that of entry and not of a visit.
    equal : lists of moves
        The moves of each list share one rate, and the effects that act on them.
    covariates : names, or {name: moves}
        Columns with a log-linear effect on each rate, or on the given ones (None for all). An
        interval takes the values at its start; see `Panel.complete` for missing ones.
    equal_effects : {name: lists of moves}, optional
        The moves of each list share one effect of that covariate.
    change_times : numbers or ISO dates
        Times, on the scale of the time column, at which the rates change.
    changing : moves, optional
        The rates that change then; by default all.

    Raises
    ------
    DataError
        For an interval that no path of allowed moves explains.
    NoEstimateError
        If the likelihood has no maximum at which the search settles.

    Examples
    --------
    >>> from markovlik.panel import example
    >>> fit = fit_panel(example.cohort(), allowed=example.MOVES, exact=["dead"])
    >>> round(fit.generator.loc["well", "mild"], 1), fit.n_parameters
    (np.float64(0.2), 6)
    """
    if not isinstance(panel, Panel):
        raise DataError(f"fit_panel takes what read_panel returns, not a {type(panel).__name__}.")
    model, used = specify(
        panel,
        allowed=allowed,
        absorbing=absorbing,
        exact=exact,
        equal=equal,
        covariates=covariates,
        equal_effects=equal_effects,
        change_times=change_times,
        changing=changing,
    )
    return PanelFit(used, search(model, used, progress))


class PanelFit(LikelihoodFit):
    """A fitted model. `panel` holds the visits that it used.

    Its parameters are the rates at the reference, and the hazard ratios. The likelihood is
    conditional on each subject's first state, and BIC counts subjects.

    `rates` and its like return a `table` with `notes`. They take `at`, a dict of covariate values
    (by default `reference`), and `time`, which picks the period where rates change (the first).
    """

    link = "log"

    def __init__(self, panel: Panel, sandwich: Sandwich) -> None:
        self.panel, self.sandwich = panel, sandwich
        self.model: RateModel = sandwich.maxima.objective.model
        model, names = self.model, self.model.names
        column, move, _ = model.terms[np.unique(model.terms[:, 2], return_index=True)[1]].T
        effects = [c.name if c.level is None else f"{c.name}={c.level}" for c in model.columns]
        heads = ["", *(f"{x}: " for x in effects), *(f"from {cut:g}: " for cut in model.cuts)]
        self.parameters = [heads[c] + names[j] for c, j in zip(column, move, strict=True)]
        scales, units = model.scales[column], np.where(column, 1, model.unit)
        self.shown = Interest.of_function(lambda theta: np.exp(theta * scales) / units)

    def default_kind(self, is_parameter: bool) -> str:
        return "normal" if is_parameter else "robust"

    @property
    def sample_size(self) -> float:
        return self.panel.n_subjects

    @property
    def reference(self) -> dict[str, float | str]:
        """Each covariate's first level, lower of two values, or mean over the intervals."""
        return {column.name: column.reference for column in self.model.columns}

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
        return self.panel.labelled(Q)

    def rates(self, at: At = None, *, time: Any = None, confidence_level: float = 0.95) -> Table:
        """The rate of each allowed move."""
        estimator = self._estimator(confidence_level)
        text = f"Moves per {self.panel.unit}{self._setting(at)}{self._period(time)}."
        return estimator.explained("Rates", text, estimator.rates(self._z(at, time)))

    def sojourn_times(
        self, at: At = None, *, time: Any = None, confidence_level: float = 0.95
    ) -> Table:
        """The mean length of one stay in each state that can be left."""
        estimator = self._estimator(confidence_level)
        text = f"The mean length of one stay{self._setting(at)}"
        text += f", were the rates{self._period(time)} to last." if len(self.model.cuts) else "."
        return estimator.explained("Sojourn times", text, estimator.sojourns(self._z(at, time)))

    def hazard_ratios(self, *, confidence_level: float = 0.95) -> Table:
        """The factor by which each covariate, and each later period, multiplies a rate."""
        estimator = self._estimator(confidence_level)
        text = "The factor by which a rate is multiplied. SE is that of the log ratio."
        return estimator.explained("Hazard ratios", text, estimator.hazard_ratios())

    def probabilities(
        self, t: float, at: At = None, *, time: Any = None, confidence_level: float = 0.95
    ) -> Table:
        """P(t): where a subject is after t, starting at `time` (the earliest visit by default).

        Entries that the allowed moves fix at 0, and those from absorbing states, are left out.
        """
        if not isinstance(t, Real) or not 0 <= t <= 1e12 * self.model.unit:
            raise ModelError(f"t must be a length of time, from 0 to 10¹² mean gaps, not {t!r}.")
        estimator, start = self._estimator(confidence_level), self._time(time)
        since = f" from time {start:g}" if len(self.model.cuts) else ""
        text = f"Where a subject is after a time of {t:g}{since}{self._setting(at)}."
        table = estimator.probabilities(self.model.setting(at), start, float(t))
        return estimator.explained("Transition probabilities", text, table)

    def curves(self, longest: float, at: At = None, *, time: Any = None) -> pd.DataFrame:
        """The tables of `probabilities` at 41 times from 0 to `longest`, one under another."""
        tables = {
            t: self.probabilities(t, at, time=time).table for t in np.linspace(0, longest, 41)
        }
        return pd.concat(tables, names=["t"])[["probability", "low", "high"]]

    def matrix(self, t: float, at: At = None, *, time: Any = None) -> pd.DataFrame:
        """The estimates of `probabilities` as a labelled matrix."""
        P = self.panel.labelled(np.diag(self.model.absorbing * 1.0))
        for (a, b), value in self.probabilities(t, at, time=time).table["probability"].items():
            P.loc[a, b] = value
        return P

    def prevalence(self, *, points: int = 12) -> Table:
        """Observed and expected shares of the states, by time since the first visit."""
        return checks.prevalence(
            self.model, self.sandwich.theta[0], self.panel, whole("points", points, 1)
        )

    def end_states(self, *, groups: int = 3) -> Table:
        """Observed and expected end states, by starting state and by groups of gap length."""
        return checks.end_states(
            self.model, self.sandwich.theta[0], self.panel, whole("groups", groups, 1)
        )

    @property
    def answer(self) -> str:
        """The fit in a sentence, about the state whose stays are longest."""
        stays = self.sojourn_times().table.dropna(subset="low")
        if stays.empty:
            return f"{self.panel.description}: too few to measure how long a stay lasts."
        state = stays["mean"].idxmax()
        mean, low, high = (
            number(float(f"{x:.3g}")) for x in stays.loc[state, ["mean", "low", "high"]]
        )
        unit = f" {self.panel.unit}s" if self.panel.unit in UNITS else ""
        return (
            f"A stay in '{state}' lasts {mean}{unit} on average (95% interval {low} to {high})"
            f"{self._setting(None)}{self._period(None)}."
        )

    def overview(self) -> Section:
        """The measures of fit, and what the model assumes."""
        model, states = self.model, np.array(self.model.states, object)
        notes = []
        if model.exact.any():
            notes.append(f"Entry to {listed(states[model.exact].tolist())} is exactly timed.")
        if (seen := model.absorbing & ~model.exact).any():
            notes.append(
                f"Absorbing, and taken as seen at a visit: {listed(states[seen].tolist())}. If the "
                "time is that of the event itself, as for a death, mark the state as exact."
            )
        for column, move in model.dropped:
            notes.append(
                f"Left out of the model, having no finite estimate: the effect of "
                f"'{model.columns[column - 1].name}' on {model.names[move]}."
            )
        if len(model.cuts):
            notes.append(
                f"Rates change at {', '.join(f'{cut:g}' for cut in model.cuts)}. Between visits, "
                "the state at a change may be any, an absorbing one included."
            )
        notes.append(
            "Visits are assumed not to be prompted by the state; if they are, rates are biased."
        )
        measures = {"log-likelihood": self.loglik, "parameters": self.n_parameters}
        table = pd.DataFrame([measures | {"AIC": self.aic, "BIC": self.bic}])
        text = f"Given each subject's first state. BIC has n = {self.panel.n_subjects:,} subjects."
        return Section("Continuous-time fit", text, table, notes)

    def sections(self) -> list[Section]:
        effects = [self.hazard_ratios()] if len(self.model.loading) > 1 else []
        parts = [self.rates(), *effects, self.sojourn_times()]
        return [*self.panel.sections(), self.overview(), *parts]

    def _estimator(self, confidence_level: float = 0.95) -> Estimator:
        return Estimator(self.model, self.panel, self.sandwich, confidence_level)

    def _time(self, time: Any) -> float:
        return float(self.panel.time.min()) if time is None else as_time(self.panel, time)

    def _z(self, at: At, time: Any) -> Array:
        return self.model.z(self.model.setting(at)[None], self.model.period(self._time(time)))[0]

    def _setting(self, at: At) -> str:
        values = self.reference | dict(at or {})
        parts = [
            f"{name} = {x if isinstance(x, str) else f'{x:.5g}'}" for name, x in values.items()
        ]
        return f" at {', '.join(parts)}" if parts else ""

    def _period(self, time: Any) -> str:
        cuts, i = self.model.cuts, int(self.model.period(self._time(time)))
        since = f" from time {cuts[i - 1]:g}" if i else ""
        return since + (f" before time {cuts[i]:g}" if i < len(cuts) else "")
