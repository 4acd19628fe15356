"""How well a fit predicts each symbol after the first of its run, in any data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.errors import DataError, NoEstimateError
from markovlik.io import as_data
from markovlik.prediction.decoding import Decoding
from markovlik.prediction.filtering import Filter
from markovlik.prediction.process import Process
from markovlik.prediction.steps import Past
from markovlik.summary import Result, Section, number
from markovlik.text import listed, several


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """The result of `fit.score`.

    Attributes
    ----------
    table : by record, the `steps`; those that are `unseen`, to which the fit gives no chance; the
        `loglik`, which any of those makes −∞; and the `smoothed` log-likelihood, in which each
        chance is as if ½ had been added to every count behind it. A published matrix has no
        counts, and so none of that.
    left_out : the steps that lack the value of a term, and are not scored.
    decoding : the records' classes or regimes, if the model has them.
    ruled_out : the moves of the unseen steps.
    """

    public = "loglik smoothed decoding"

    table: pd.DataFrame
    left_out: int = 0
    decoding: Decoding | None = None
    ruled_out: Sequence[str] = ()

    @property
    def loglik(self) -> float:
        return float(self.table["loglik"].sum())

    @property
    def smoothed(self) -> float:
        if "smoothed" not in self.table:
            raise NoEstimateError("A matrix with no counts behind it cannot be smoothed.")
        return float(self.table["smoothed"].sum())

    @property
    def surprises(self) -> pd.Series:
        """Of each record, in bits; smoothed where it can be."""
        return -self.table["smoothed" if "smoothed" in self.table else "loglik"] / np.log(2)

    @property
    def bits(self) -> float:
        """The surprise for each step."""
        return float(self.surprises.sum() / self.table["steps"].sum())

    @property
    def sentence(self) -> str:
        steps, unseen = self.table[["steps", "unseen"]].sum()
        text = f"The log-likelihood of {several(steps, 'step')} is {number(self.loglik)}"
        if unseen:
            text += f", since the model gives no chance to {unseen:,} of them: "
            text += listed(self.ruled_out)
        if "smoothed" in self.table:
            text += f". With ½ added to every count it is {number(self.smoothed)}"
        return f"{text}, or {self.bits:.4g} bits a step." if np.isfinite(self.bits) else f"{text}."

    def sections(self) -> list[Section]:
        notes = []
        if self.left_out:
            notes.append(f"Not scored, for a missing value: {several(self.left_out, 'step')}.")
        hidden = [] if self.decoding is None else self.decoding.sections()
        hidden = [replace(x, key=f"{x.key} of the new data") for x in hidden]
        return [Section("Score", self.sentence, self.table, notes), *hidden]


def over_states(new: object, states: list[str]) -> Data:
    """New data, over the states of a model."""
    data = as_data(new).without_unseen()
    if strange := [state for state in data.states if state not in states]:
        raise DataError(
            f"The new data hold {listed(strange)}, and the model knows only {listed(states)}. "
            "Merge them into those, or mark them as missing."
        )
    return data.with_states(states)


def score(process: Process, pairs: Array | None, data: Data) -> Score:
    """`pairs` counts the steps that the process was fitted to, if they are known."""
    if not data.n_pairs:
        raise DataError("Only data with two symbols in a row can be scored.")
    if not isinstance(data, Sequences):
        return _of_counts(process, pairs, data)
    run = Filter(process, data)
    scored, steps = ~run.left_out[run.kind], run.steps
    if not scored.any():
        raise DataError("No step of these data has a value for every term, so none can be scored.")
    trials = None if pairs is None else process.trials(run.past, pairs)[run.kind]
    moves = steps.state, steps.following
    found = _by_record(data, data.names, steps.record, moves, scored, run.observed(), trials)
    decoding = None if process.layer is None else Decoding(run)
    return replace(found, left_out=int(np.count_nonzero(~scored)), decoding=decoding)


def _of_counts(process: Process, pairs: Array | None, data: Data) -> Score:
    if process.follows_past or process.has_setting:
        raise DataError("This model needs more than counts. Give it the sequences themselves.")
    counts = data.counts(2)
    state, following = np.nonzero(counts)
    nowhere = np.zeros(len(state), np.intp)
    past = Past(state[None], nowhere, process.setting(data, nowhere))
    chances = process.chances(past)[0, np.arange(len(state)), following]
    times, trials = counts[state, following], None if pairs is None else process.trials(past, pairs)
    return _by_record(data, ["counts"], nowhere, (state, following), times, chances, trials)


def _by_record(
    data: Data,
    names: list[str],
    record: Array,
    moves: tuple[Array, Array],
    times: Array,
    chances: Array,
    trials: Array | None,
) -> Score:
    """The totals of steps that each count so many `times`. `moves` has their two states."""
    chances, states = np.where(times > 0, np.nan_to_num(chances), 1), data.states
    with np.errstate(divide="ignore"):
        each = {"steps": 1.0, "unseen": chances == 0, "loglik": np.log(chances)}
    if trials is not None:
        each["smoothed"] = np.log((chances * trials + 0.5) / (trials + len(states) / 2))
    columns = {name: np.bincount(record, times * x, len(names)) for name, x in each.items()}
    table = pd.DataFrame(columns, pd.Index(names, name="record"))
    never = np.unique([end[chances == 0] for end in moves], axis=1).T
    ruled_out = [f"{states[a]}→{states[b]}" for a, b in never]
    return Score(table.astype({"steps": int, "unseen": int}), ruled_out=ruled_out)
