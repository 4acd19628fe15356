"""How well a fit predicts each symbol after the first of its run, in any data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data
from markovlik.errors import DataError
from markovlik.prediction.decoding import Decoding
from markovlik.prediction.filtering import Filter
from markovlik.prediction.process import Process
from markovlik.prediction.steps import Past
from markovlik.summary import Result, Section, number
from markovlik.text import several


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """The result of `fit.score`.

    Attributes
    ----------
    table : by record, the `steps`; those that are `unseen`, to which the fit gives no chance; the
        `loglik`, which any of those makes −∞; and the `smoothed` log-likelihood, in which each
        chance is as if ½ had been added to every count behind it.
    left_out : the steps that lack the value of a term, and are not scored.
    decoding : the records' classes or regimes, if the model has them.
    """

    public = "loglik smoothed decoding"

    table: pd.DataFrame
    left_out: int = 0
    decoding: Decoding | None = None

    @property
    def loglik(self) -> float:
        return float(self.table["loglik"].sum())

    @property
    def smoothed(self) -> float:
        return float(self.table["smoothed"].sum())

    @property
    def bits(self) -> float:
        """The smoothed surprise for each step."""
        return float(-self.smoothed / np.log(2) / self.table["steps"].sum())

    def sections(self) -> list[Section]:
        steps, unseen = self.table[["steps", "unseen"]].sum()
        text = f"The log-likelihood of {several(steps, 'step')} is {number(self.loglik)}"
        if unseen:
            text += f", since the fit gives no chance to {unseen:,} of them"
        text += (
            f". With ½ added to every count it is {number(self.smoothed)}, or {self.bits:.4g} bits "
            "a step."
        )
        notes = []
        if self.left_out:
            notes.append(f"Not scored, for a missing value: {several(self.left_out, 'step')}.")
        hidden = [] if self.decoding is None else self.decoding.sections()
        return [Section("Score", text, self.table, notes), *hidden]


def score(process: Process, pairs: Array, data: Data) -> Score:
    """`pairs` counts the steps that the process was fitted to."""
    if not data.n_pairs:
        raise DataError("Only data with two symbols in a row can be scored.")
    if data.codes is None:
        return _of_counts(process, pairs, data)
    run = Filter(process, data)
    scored = ~run.left_out[run.kind]
    if not scored.any():
        raise DataError("No step of these data has a value for every term, so none can be scored.")
    trials = process.trials(run.past, pairs)[run.kind]
    table = _by_record(data.names, run.steps.record, scored, run.observed(), trials, len(pairs))
    decoding = None if process.layer is None else Decoding(run)
    return Score(table, int(np.count_nonzero(~scored)), decoding)


def _of_counts(process: Process, pairs: Array, data: Data) -> Score:
    if process.order > 1 or process.layer is not None or process.uses_age:
        raise DataError("This model needs more than pairs. Give it the sequences themselves.")
    counts = data.counts(2)
    state, following = np.nonzero(counts)
    nowhere = np.zeros(len(state), np.intp)
    past = Past(state[None], nowhere, process.setting(data, nowhere))
    chances = process.chances(past)[0, np.arange(len(state)), following]
    times, trials = counts[state, following], process.trials(past, pairs)
    return Score(_by_record(["counts"], nowhere, times, chances, trials, len(pairs)))


def _by_record(
    names: list[str], record: Array, times: Array, chances: Array, trials: Array, k: int
) -> pd.DataFrame:
    """The totals of steps that each count so many `times`."""
    chances = np.where(times > 0, np.nan_to_num(chances), 1)
    with np.errstate(divide="ignore"):
        each = {"steps": 1.0, "unseen": chances == 0, "loglik": np.log(chances)}
    each["smoothed"] = np.log((chances * trials + 0.5) / (trials + k / 2))
    columns = {name: np.bincount(record, times * x, len(names)) for name, x in each.items()}
    table = pd.DataFrame(columns, pd.Index(names, name="record"))
    return table.astype({"steps": int, "unseen": int})
