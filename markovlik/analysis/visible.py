"""Two checks that a person can see, for a fit of any family.

**Spells.** Of the spells of a state that have lasted j steps, a share h_j goes on. The share that
lasts L steps or more is h_1 ⋯ h_(L−1), which allows for spells that the data cut short. The fit's
own product takes, for h_j, its mean chance of staying over the same steps.

**Shares.** The steps are cut into periods, and each period has the mean of the fit's chances from
each state. The first states are carried forward by those matrices, without the later data.
"""

import calendar
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc

from markovlik.analysis.divisions import cycles_of, phases
from markovlik.analysis.residuals import Residuals
from markovlik.common import Array
from markovlik.data.columns import YEAR
from markovlik.data.counting import rank
from markovlik.engine.nested import LEVEL
from markovlik.errors import LimitError, NoEstimateError
from markovlik.limits import MAX_SHARE_STATES
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, row_shares
from markovlik.prediction.steps import Steps
from markovlik.summary import Result, Section

_MOST_WAVES = 120
_MOST_PERIODS, _FEWEST_STEPS = 24, 60
"""Of a longer record: its periods, and the steps in each."""


@dataclass(frozen=True, eq=False, repr=False)
class SpellLengths(Result):
    """By state and length, how many spells are `seen` to last that long, and are `expected` to.

    `p` is the chance of so large a gap in that row alone.
    """

    table: pd.DataFrame
    notes: list[str]

    @property
    def misfit(self) -> tuple[str, int] | None:
        """The state and length that stand out most, if any does once all are allowed for."""
        p = self.table["p"]
        return p.idxmin() if p.min() * len(p) <= LEVEL else None

    @property
    def sentence(self) -> str:
        if self.misfit is None:
            return "Spells last about as long as the model expects."
        (state, length), row = self.misfit, self.table.loc[self.misfit]
        expected = f"{row['expected']:,.0f}" if row["expected"] >= 10 else f"{row['expected']:.2g}"
        return (
            f"Spells of {state!r} last {length:,} steps or more {row['seen']:,.0f} times, where "
            f"the model expects {expected}."
        )

    def sections(self) -> list[Section]:
        return [Section("Spell lengths", self.sentence, self.table, self.notes)]


def spell_lengths(fit: object) -> SpellLengths:
    """Observed against fitted lengths of the spells in each state.

    >>> import markovlik as mk
    >>> spell_lengths(mk.fit("AAAAB" * 40)).sentence
    "Spells of 'A' last 4 steps or more 40 times, where the model expects 17."
    """
    residuals = Residuals.of(fit)
    steps, known = residuals.steps, residuals.known
    stays, order = steps.state == steps.following, np.arange(len(steps))
    begins = np.r_[True, ~stays[:-1]] | steps.opens_run
    age = order - np.maximum.accumulate(order * begins)
    keys, row = rank(residuals.state * len(order) + age)
    state, length = keys // len(order), keys % len(order) + 2
    chance = residuals.chances[order, steps.state]
    at_risk, going_on, fitted = (np.bincount(row, x * known) for x in (1, stays, chance))
    shares = pd.DataFrame({"seen": going_on, "fitted": fitted}).div(at_risk, axis=0)
    observed, lasting = shares.fillna(1).groupby(state).cumprod().to_numpy().T
    # The spells that could have been followed this far, had they all lasted.
    spells = divide(at_risk, observed / np.where(going_on > 0, divide(going_on, at_risk), 1))
    spells = pd.Series(np.where(going_on > 0, spells, np.nan)).groupby(state).ffill().to_numpy()
    spells = np.where(np.isnan(spells), at_risk, spells)
    above = np.where(going_on > 0, betainc(going_on, spells - going_on + 1, lasting), 1)
    below = np.where(
        spells > going_on + 1e-6, betainc(spells - going_on, going_on + 1, 1 - lasting), 1
    )
    names = np.array(steps.data.states, object)[state]
    table = pd.DataFrame(
        {"seen": going_on.astype(int), "expected": spells * lasting},
        pd.MultiIndex.from_arrays([names, length], names=["state", "at least"]),
    )
    table = table.assign(p=np.minimum(2 * np.minimum(above, below), 1))[at_risk > 0]
    if not (table[["seen", "expected"]] > 0).any(axis=None):
        raise NoEstimateError("No state follows itself, so there are no spells to compare.")
    note = (
        "A spell that is under way when a run starts is counted from that start. One that is cut "
        "short by the end of a run is treated as censored."
    )
    return SpellLengths(table, [note, *residuals.notes])


@dataclass(frozen=True, eq=False, repr=False)
class SharesOverTime(Result):
    """The `observed` and the `fitted` share of each state, with a row for each period."""

    observed: pd.DataFrame
    fitted: pd.DataFrame
    notes: list[str]

    @property
    def table(self) -> pd.DataFrame:
        both = {"observed": self.observed, "fitted": self.fitted}
        return pd.DataFrame({name: shares.stack() for name, shares in both.items()})

    @property
    def sentence(self) -> str:
        gaps = (self.observed - self.fitted).abs().to_numpy()
        at = np.unravel_index(gaps.argmax(), gaps.shape)
        period, state = self.observed.index[at[0]], self.observed.columns[at[1]]
        when = period if isinstance(period, str) else f"{period:.10g}"
        return (
            f"The widest gap is for {state!r} at {self.observed.index.name} {when}: "
            f"{self.observed.iloc[at]:.0%} seen, against {self.fitted.iloc[at]:.0%} fitted."
        )

    def sections(self) -> list[Section]:
        return [Section("Shares over time", self.sentence, self.table, self.notes)]


def shares_over_time(fit: object) -> SharesOverTime:
    """Observed against fitted shares of the states: by wave, through the year, or along the data.

    >>> import markovlik as mk
    >>> shares_over_time(mk.fit([list("AAB"), list("ABB")])).fitted["A"].round(2).tolist()
    [0.33, 0.11]
    """
    residuals = Residuals.of(fit)
    steps = residuals.steps
    if (k := steps.k) > MAX_SHARE_STATES:
        raise LimitError(f"Shares over time are fitted for up to {MAX_SHARE_STATES} states.")
    period, length, index, cyclic = _periods(steps)
    seen = np.bincount(period * k + steps.following, residuals.known, len(index) * k).reshape(-1, k)
    expected = residuals.expected(period * k + steps.state, len(index) * k).reshape(-1, k, k)
    unvisited = expected.sum(axis=2, keepdims=True) == 0
    matrices = row_shares(np.where(unvisited, expected.sum(axis=0), expected))
    law = row_shares(np.bincount(steps.state[steps.place == steps.place.min()], minlength=k))
    fitted = np.zeros(seen.shape)
    # A year is gone through twice, so that its January follows a December.
    for i in np.tile(np.arange(len(index)), 2 if cyclic else 1):
        fitted[i] = law @ matrices[i] @ chain.visits(matrices[i], length)[0]
        law = row_shares(law @ chain.powers(matrices[i], length)[0])
    kept, states = seen.any(axis=1) & fitted.any(axis=1), pd.Index(steps.data.states, name="state")
    observed, shares = (pd.DataFrame(row_shares(x), index, states)[kept] for x in (seen, fitted))
    if len(observed) < 2:
        raise NoEstimateError("The records are too short to show shares over time.")
    return SharesOverTime(observed, shares, residuals.notes)


def _periods(steps: Steps) -> tuple[Array, Array, pd.Index, bool]:
    """Each step's period, the steps of a record in one, their labels, and whether they cycle."""
    longest, times = int(steps.place.max()) + 1, steps.data.times
    waves = longest <= _MOST_WAVES and len(steps) >= 2 * longest
    years = [cycle for cycle in cycles_of(steps) if cycle.name == "season"]
    if not waves and times is not None and times.step and years:
        months, period = rank(phases(steps, years[0]._replace(step=YEAR / 12)))
        index = pd.Index([calendar.month_abbr[month + 1] for month in months], name="month")
        return period, np.array([max(round(YEAR / len(months) / times.step), 1)]), index, True
    count = longest if waves else int(np.clip(len(steps) // _FEWEST_STEPS, 2, _MOST_PERIODS))
    length = -(-longest // count)
    period = steps.place // length
    middles = np.minimum(np.arange(period.max() + 1) * length + length // 2, longest - 1)
    index = pd.Index(middles + 2, name="position")
    if times is not None:
        ends = pd.Series(times.values[steps.at + 1]).groupby(steps.place).agg(["min", "max"])
        if (ends["min"] == ends["max"]).all():  # the records keep the same times
            at = np.interp(middles, ends.index, ends["min"])
            dates = np.floor(at).astype("datetime64[D]").astype(str)
            index = pd.Index(dates if times.dates else at, name="date" if times.dates else "time")
    return period, np.array([length]), index, False
