"""The questions that every fit of sequences answers, written once on its process."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from markovlik.common import Array, Seed, generator, whole
from markovlik.data import Data
from markovlik.data.sequences import Sequences, assemble, in_time_order
from markovlik.errors import DataError, LimitError, MarkovlikError
from markovlik.limits import MAX_FORECAST_STEPS, MAX_PREDICTED_CELLS, MAX_SIMULATED_SYMBOLS
from markovlik.prediction import forecasting, sampling, scoring
from markovlik.prediction.decoding import Decoding
from markovlik.prediction.filtering import Filter
from markovlik.prediction.forecasting import Forecast
from markovlik.prediction.process import Process
from markovlik.prediction.scoring import Score
from markovlik.summary import Public
from markovlik.text import listed, split

if TYPE_CHECKING:
    from markovlik.analysis.verdict import Verdict

History = Data | str | Iterable[object] | None
Values = Mapping[str, object] | None


class SequenceFit(Public):
    """A subclass has the fitted `data`, and gives the fitted `process`.

    New data are anything that `mk.as_data` takes, over the fitted states. They need the columns
    and the times that the model's terms use.
    """

    public = "data score predict forecast forecast_table simulate check"

    data: Data

    @property
    def process(self) -> Process:
        raise NotImplementedError

    def score(self, new: object) -> Score:
        """The log-likelihood of new data given each run's first symbol, in all and by record.

        >>> import markovlik as mk
        >>> fit = mk.fit("AABAB" * 20)
        >>> round(fit.score("AAB").loglik, 3)
        -1.504
        """
        return scoring.score(self.process, self.data.counts(2), self._over_states(new))

    def predict(self, new: object = None) -> pd.DataFrame:
        """The chance of each next state given the past, with a row for each step in order.

        The default is the fitted data. A step that the fit cannot speak of is NaN.
        """
        data = self._over_states(new)
        if (cells := data.n_pairs * len(data.states)) > MAX_PREDICTED_CELLS:
            raise LimitError(
                f"Steps times states can be at most {MAX_PREDICTED_CELLS:,} in a table of "
                f"predictions, and here they are {cells:,}. Predict a part of the data at a time."
            )
        run = Filter(self.process, data)
        columns = pd.Index(data.states, name="next")
        return pd.DataFrame(run.predicted(), run.steps.index, columns, copy=False)

    def decode(self, new: object = None) -> Decoding:
        """The class of each record, or the regimes along it; by default of the fitted data."""
        return Decoding(Filter(self.process, self._over_states(new)))

    def forecast(
        self, history: History = None, steps: int = 10, values: Values = None
    ) -> pd.DataFrame:
        """The chance of each state at each of the next `steps`.

        Parameters
        ----------
        history
            Some states, oldest first, or data whose last record is continued. The default is the
            fitted data. States without times are taken to end when the fitted data do.
        values
            Values of the model's columns for the steps to come. Any other column stays at its
            last value in the history, or else at its usual one.
        """
        return self._forecast(history, steps, values, None).chances

    def forecast_table(
        self, history: History = None, steps: int = 10, values: Values = None
    ) -> Forecast:
        """`forecast` with what it assumes, and with 95% intervals where the model has them."""
        return self._forecast(history, steps, values, 0.95)

    def simulate(
        self,
        *,
        rng: Seed = None,
        like: object = None,
        n: int | None = None,
        start: object = None,
    ) -> Data:
        """New data with the records, times, columns and first symbols of the fitted data.

        Parameters
        ----------
        like
            Other data to take those from.
        n, start
            Or else one record of n symbols, from the state `start` or the data's first. Its times
            begin when the data's do, and any column is at its usual value.
        """
        if like is not None and (n is not None or start is not None):
            raise MarkovlikError("Give either like, or n and start, but not both.")
        data = self._over_states(like)
        if n is not None or start is not None or not in_time_order(data):
            data = self._blank(data.n_pairs + 1 if n is None else n, start)
        return sampling.simulate(self.process, data, generator(rng))

    def check(self) -> "Verdict":
        """Whether the model holds: its own chances are tested for all that it leaves out."""
        from markovlik.analysis.verdict import check  # the checks lie above the fits

        return check(self)

    def _forecast(
        self, history: History, steps: int, values: Values, level: float | None
    ) -> Forecast:
        """A subclass adds intervals at this `level`, if one is given and it can."""
        if values is not None and not isinstance(values, Mapping):
            raise MarkovlikError(f"Give values by name, as in {{'age': 60}}, not {values!r:.60}.")
        steps = whole("steps", steps, 1, MAX_FORECAST_STEPS)
        return forecasting.forecast(self.process, self._history(history), steps, values or {})

    def _history(self, history: History) -> Sequences:
        """One record that ends on a symbol, with times if the fitted data have them."""
        if history is None:
            return forecasting.last_record(self.data, self.process.order)
        if isinstance(history, Data):
            record = forecasting.last_record(self._over_states(history), 1)
        else:
            codes = codes_of(history, self.data.states)
            record = assemble(codes, self.data.states, np.array([len(codes)]))
        times = self.data.times
        if record.times is not None or times is None:
            return record
        back = np.arange(1 - record.n_symbols - record.n_missing, 1)
        values = np.append(forecasting.later(times, np.nanmax(times.values), back), np.nan)
        return replace(record, times=replace(times, values=values))

    def _blank(self, n: int, start: object) -> Data:
        """One record of n symbols, all in its first state."""
        n, data = whole("n", n, 1, MAX_SIMULATED_SYMBOLS), self.data
        if start is not None:
            first = codes_of([start], data.states)[0]
        elif isinstance(data, Sequences):
            first = data.runs[0][0]
        else:
            first = data.counts(2).sum(axis=1).argmax()
        record = assemble(np.full(n, first), data.states, np.array([n]), ordered=data.ordered)
        if data.times is None:
            return record
        values = forecasting.later(data.times, np.nanmin(data.times.values), np.arange(n))
        return replace(record, times=replace(data.times, values=np.append(values, np.nan)))

    def _over_states(self, new: object) -> Data:
        if new is None or new is self.data:
            return self.data
        return scoring.over_states(new, self.data.states)


def codes_of(typed: object, states: list[str]) -> Array:
    """The numbers of one state or of several."""
    if isinstance(typed, str) and typed not in states:
        letters = all(len(state) == 1 for state in states) and set(typed) <= set(states)
        typed = list(typed) if letters else split(typed)
    given = [typed] if isinstance(typed, str) or not isinstance(typed, Iterable) else typed
    labels = [str(label) for label in given]
    if not labels or not set(labels) <= set(states):
        raise DataError(
            f"Start from some of the states {listed(states)}, oldest first, not from "
            f"{listed(labels) or 'nothing'}."
        )
    return pd.Index(states).get_indexer(labels)
