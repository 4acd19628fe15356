"""What a fitted model says of other visits: how likely they are, and what comes next."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.visits import UNITS, Panel
from markovlik.errors import DataError
from markovlik.io.visits import read_panel
from markovlik.panel.estimates import DRIFT
from markovlik.panel.model import RateModel
from markovlik.panel.parts import Visits, from_known_state
from markovlik.panel.paths import carry, filtered, so_far, stays
from markovlik.summary import Result, Section, number
from markovlik.text import listed, several


@dataclass(frozen=True, eq=False, repr=False)
class PanelScore(Result):
    """The result of `fit.score`. `table` has each subject's `intervals` and their `loglik`."""

    public = "loglik"

    table: pd.DataFrame
    notes: list[str]

    @property
    def loglik(self) -> float:
        return float(self.table["loglik"].sum())

    def sections(self) -> list[Section]:
        intervals = several(int(self.table["intervals"].sum()), "interval")
        text = f"The log-likelihood of {intervals} is {number(self.loglik)}, given first visits."
        if barred := self.table.index[np.isneginf(self.table["loglik"])].tolist():
            text += f" The model gives no chance to the visits of {listed(barred)}."
        return [Section("Score", text, self.table, self.notes)]


def conformed(new: Any, fitted: Panel, model: RateModel, until: Any) -> Visits:
    """Other visits with the states, the time scale and the kind of rows of the `fitted` ones."""
    if isinstance(new, Data | Real | list | tuple | np.ndarray):
        raise DataError(
            "Give the new visits as what read_panel returns, or as a table or a file with a "
            f"subject, a time and a state in each row, not as a {type(new).__name__}."
        )
    if not isinstance(new, Panel):
        roles: dict[str, Any] = {role: name or None for role, name in fitted.columns.items()}
        new = read_panel(new, **roles)
    seen = [new.states[i] for i in np.unique(new.state)]
    if strange := [state for state in seen if state not in fitted.states]:
        raise DataError(
            f"The new visits hold {listed(strange)}, and the fit knows only "
            f"{listed(fitted.states)}. Merge them into those, or mark them as missing."
        )
    state = pd.Index(fitted.states).get_indexer(new.states)[new.state]
    new = replace(new, states=fitted.states, state=state, time=new.time + _shift(new, fitted))
    new = replace(new, origin=fitted.origin)
    if fitted.exact_times and not new.exact_times:
        in_time = until is not None and fitted.as_time(until) >= new.time.max()
        new = new.as_moves(until if in_time else None)
    new = replace(new, exact_times=fitted.exact_times).complete(list(model.covariates))
    if not new.n_intervals:
        raise DataError(f"No new interval has values of {listed(list(model.covariates))}.")
    return Visits(model, from_known_state(new, len(model.states)))


def _shift(new: Panel, fitted: Panel) -> float:
    """What puts the new times on the scale of the fitted ones."""
    if new.origin is not None and fitted.origin is not None:
        return (new.origin - fitted.origin) / pd.Timedelta(days=1)
    if (new.origin is None) != (fitted.origin is None):
        kind = "numbers" if fitted.origin is None else "dates"
        raise DataError(
            f"The fitted visits have {kind} for times, so give the new ones {kind} too."
        )
    if new.unit != fitted.unit and {new.unit, fitted.unit} <= set(UNITS):
        raise DataError(
            f"The rates are per {fitted.unit}, and the new times are in {new.unit}s. Convert them."
        )
    return 0.0


@np.errstate(divide="ignore")
def score(visits: Visits, theta: Array) -> PanelScore:
    model, panel, opening = visits.model, visits.panel, visits.panel.opening
    start, end = panel.state[opening], panel.state[opening + 1]
    if panel.exact_times:
        expected, rates = stays(visits, theta, opening)
        moved = np.where(start == end, 1, rates[np.arange(len(end)), end])
        logs = np.log(moved) - expected.sum(axis=1)
    else:
        chances = np.empty(len(panel.state))
        for rows, joint in filtered(visits, theta):
            chances[rows] = joint.sum(axis=1)
        densities = model.timed[end] & (start != end)
        logs = np.log(chances[opening + 1]) - densities * np.log(model.unit)
    table = pd.DataFrame({"intervals": 1, "loglik": logs}).groupby(panel.subject[opening]).sum()
    table.index = pd.Index(panel.subjects[table.index], name="subject")
    return PanelScore(table, panel.notes)


def predict(visits: Visits, theta: Array, flat: Array) -> pd.DataFrame:
    """For each interval, the law of what its closing row records."""
    model, panel, opening = visits.model, visits.panel, visits.panel.opening
    if panel.exact_times:
        rates = stays(visits, theta, opening)[1]
        total = rates.sum(axis=1, keepdims=True)
        laws = rates / np.where(total > 0, total, np.nan)
    else:
        laws = _ahead(visits, theta, flat, opening, panel.gaps, model.confusion(theta))
    closing = [panel.subjects[panel.subject[opening]], panel.time[opening + 1]]
    index = pd.MultiIndex.from_arrays(closing, names=["subject", "time"])
    return pd.DataFrame(laws, index, pd.Index(model.states, name="next"))


def forecast(
    visits: Visits, theta: Array, flat: Array, times: Array, at: dict[int, float]
) -> pd.DataFrame:
    """Each subject's true state at `times` after their last visit.

    Covariates stay at their last known values, but for the columns of x that `at` sets.
    """
    model, panel = visits.model, visits.panel
    x = pd.DataFrame(visits.x).groupby(panel.subject).ffill().to_numpy(float, copy=True)
    last = np.flatnonzero(panel.last)
    for column, value in at.items():
        x[last, column] = value
    rows, lengths = last.repeat(len(times)), np.tile(times, len(last))
    known, laws = ~np.isnan(x[rows]).any(axis=1), np.full((len(rows), len(model.states)), np.nan)
    eye = np.eye(len(model.states))
    laws[known] = _ahead(Visits(model, panel, x), theta, flat, rows[known], lengths[known], eye)
    subjects = panel.subjects[panel.subject[rows]]
    index = pd.MultiIndex.from_arrays([subjects, lengths], names=["subject", "t"])
    return pd.DataFrame(laws, index, pd.Index(model.states, name="state"))


def _ahead(
    visits: Visits, theta: Array, flat: Array, rows: Array, lengths: Array, seen: Array
) -> Array:
    """The law some time after each visit, times the matrix `seen`; NaN if not identified."""
    n_derivatives = len(theta) if flat.any() else 0
    laws = np.zeros((len(rows), 1, 1 + n_derivatives, len(seen)))
    laws[:, 0, 0] = so_far(visits, theta)[rows]
    carried = carry(visits, theta, rows, lengths, laws)[:, 0] @ seen
    if not flat.any():
        return carried[:, 0]
    return np.where(abs(flat.T @ carried[:, 1:]).sum(axis=1) > DRIFT, np.nan, carried[:, 0])
