"""The law of each symbol to come, exactly.

A *memory* is all of the past that a process uses: its last few symbols, and the age of the spell.
The joint law of the memory and the hidden state is carried forward a step at a time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data, Sequences, sequences_of
from markovlik.data.columns import YEAR, Times
from markovlik.data.store import Store
from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_FORECAST_CELLS
from markovlik.prediction.filtering import Filter
from markovlik.prediction.process import Process
from markovlik.prediction.steps import Past, alike
from markovlik.summary import Result, Section
from markovlik.text import listed


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """The (steps, k) `laws` of the symbols after a `history`, with any (steps, k, 2) `limits`."""

    states: list[str]
    history: list[str]
    laws: Array
    notes: list[str]
    limits: Array | None = None
    confidence_level: float = 0.95

    @property
    def chances(self) -> pd.DataFrame:
        return self.frame(self.laws)

    @property
    def interval(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        if self.limits is None:
            return None
        return self.frame(self.limits[..., 0]), self.frame(self.limits[..., 1])

    @property
    def table(self) -> pd.DataFrame:
        steps = range(1, len(self.laws) + 1)
        index = pd.MultiIndex.from_product([steps, self.states], names=["step", "state"])
        table = pd.DataFrame({"probability": self.laws.ravel()}, index)
        if self.limits is not None:
            table[["low", "high"]] = self.limits.reshape(-1, 2)
        return table

    def frame(self, values: Array) -> pd.DataFrame:
        steps = pd.RangeIndex(1, len(values) + 1, name="step")
        return pd.DataFrame(values, steps, pd.Index(self.states, name="state"))

    def sections(self) -> list[Section]:
        text = f"The chance of each state after {listed(self.history, len(self.history))}"
        if self.limits is None:
            text += ", taking the model as exact."
        else:
            text += f", with {100 * self.confidence_level:g}% intervals."
        return [Section("Forecast", text, self.table, self.notes)]


def forecast(
    process: Process, history: Sequences, steps: int, values: Mapping[str, object]
) -> Forecast:
    """After one record that ends on a symbol. Columns stay at their last values, or at `values`."""
    extended = _extended(history, steps)
    last = len(extended.codes) - steps - 2
    # One made-up step is added to the history, so that the filter works out what precedes it.
    codes = extended.codes.copy()
    codes[last + 1] = 0
    run = Filter(process, with_codes(extended, codes), values)
    past = run.past.take(run.kind[-1:])
    weights = np.ones((1, 1)) if process.layer is None else run.ahead[:, -1:]
    kept = tuple(name for name in extended.columns if name not in values)
    future = replace(extended, columns=replace(extended.columns, names=kept))
    settings = process.setting(future, last + np.arange(steps), values)

    laws, k, ends = np.zeros((steps, len(process.states))), len(process.states), set[int]()
    for t, setting in enumerate(settings.T):
        past = past._replace(setting=setting[:, None].repeat(len(past.age), axis=1))
        if weights.size * k * steps > MAX_FORECAST_CELLS:
            raise LimitError(
                f"This model has too many histories to follow for {steps:,} steps. Ask for fewer, "
                "or lower its order."
            )
        ends.update(past.state[np.isnan(process.chances(past)).any(axis=(0, 2))].tolist())
        joint = weights[..., None] * process.onward(past)
        laws[t] = joint.sum(axis=(0, 1))
        past, weights = _advanced(process, past, joint)

    notes = [f"It holds {', '.join(held)}."] if (held := process.held(settings[:, 0])) else []
    notes += never_left([process.states[a] for a in sorted(ends)])
    recent = [process.states[a] for a in run.past.history[::-1, run.kind[-1]] if a < k]
    return Forecast(process.states, recent, laws.clip(max=1), notes)


def never_left(states: list[str]) -> list[str]:
    """A note on the states whose next step the fit cannot speak of, if there are any."""
    if not states:
        return []
    return [f"No step from {listed(states)} was seen, so what reaches it stays there."]


def _advanced(process: Process, past: Past, joint: Array) -> tuple[Past, Array]:
    """The distinct memories after a step, and their (hidden states, memories) weights."""
    memory, symbol = np.nonzero(joint.any(axis=0))
    past = past.take(memory).after(symbol)
    if not process.uses_age:
        past = past._replace(age=np.zeros_like(past.age))
    number, example = alike([*past.history, past.age], len(memory))
    weights = np.array([np.bincount(number, row) for row in joint[:, memory, symbol]])
    if process.layer is not None and process.layer.switches is not None:
        weights = process.layer.switches.T @ weights
    return past.take(example), weights


def _extended(history: Sequences, steps: int) -> Sequences:
    """The record with a missing value at each step to come, on the columns of its last symbol."""
    length = len(history.codes) - 1
    positions = np.r_[np.arange(length), np.full(steps, length - 1), -1]
    extended = history.at(positions, history.starts, history.record_names)
    codes = np.append(history.codes, np.full(steps, history.codes[-1]))
    extended = with_codes(extended, codes)
    if history.times is None:
        return extended
    ahead = later(history.times, history.times.values[length - 1], np.arange(1, steps + 1))
    values = np.r_[history.times.values[:length], ahead, np.nan]
    return replace(extended, times=replace(history.times, values=values))


def later(times: Times, origin: float, steps: Array) -> Array:
    """The times so many steps after an origin. Events come at their usual distance."""
    gaps = np.diff(times.values)
    step = times.step or (float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else 1.0)
    months = round(step / YEAR * 12)
    if not (times.dates and months and abs(step - months * YEAR / 12) < 2):
        return origin + step * steps
    day = np.datetime64(int(origin), "D")
    month = day.astype("datetime64[M]")
    within = min(origin - month.astype("datetime64[D]").astype(float), 27)
    return (month + months * steps).astype("datetime64[D]").astype(float) + within


def with_codes(data: Sequences, codes: Array) -> Sequences:
    """The same records, times and columns, with other symbols."""
    return replace(data, store=Store(len(data.states), codes, data.starts), position=None)


def last_record(data: Data, symbols: int) -> Sequences:
    """The last record with a run of so many `symbols`, or else the last, to that run's end."""
    data = sequences_of(data, "A table of counts has no last symbols. Say where to start.")
    seen = data.codes < len(data.states)
    ends = np.flatnonzero(seen[:-1] & ~seen[1:]) + 1
    if not len(ends):
        raise DataError("The history holds no state. Give at least one, such as the present one.")
    long_enough = ends[data.runs[1] >= symbols]
    end = (long_enough if len(long_enough) else ends)[-1]
    record = data.starts.searchsorted(end - 1, "right") - 1
    positions = np.append(np.arange(data.starts[record], end), -1)
    return data.at(positions, np.zeros(1, np.int64), [data.names[record]])
