"""A simulated cohort, and one process watched on two schedules."""

from dataclasses import dataclass, replace
from functools import cache
from numbers import Real

import numpy as np
import pandas as pd

from markovlik.common import Seed, generator
from markovlik.data.visits import Panel
from markovlik.errors import ModelError
from markovlik.io.visits import read_panel
from markovlik.panel.fitting import fit_panel
from markovlik.panel.result import PanelFit
from markovlik.panel.simulate import simulate_panel
from markovlik.summary import Result, Section

STATES = ["well", "mild", "severe", "dead"]
RATES = {
    ("well", "mild"): 0.30,
    ("well", "dead"): 0.03,
    ("mild", "well"): 0.20,
    ("mild", "severe"): 0.25,
    ("severe", "mild"): 0.15,
    ("severe", "dead"): 0.35,
}
"""The true rates per year, for a control aged 60."""
MOVES = list(RATES)
FALL, RECOVER = 0.4, 0.6
"""The true rates from well to ill and back in `two_schedules`."""


def cohort_table(*, subjects: int = 600, rng: Seed = 1) -> pd.DataFrame:
    """Simulated patients seen at uneven times, with exact times of death.

    Treatment halves the rate from well to mild, and each year of age at entry raises the rates of
    death by 4%.
    """
    random = generator(rng)
    treated, age = random.random(subjects) < 0.5, random.normal(60, 9, subjects).round()
    Q = np.zeros((subjects, 4, 4))
    for (a, b), rate in RATES.items():
        Q[:, STATES.index(a), STATES.index(b)] = rate
    Q[treated, 0, 1] /= 2
    Q[:, :, 3] *= 1.04 ** (age[:, None] - 60)
    times = np.cumsum(random.gamma(3, 1 / 3, (subjects, 9)) * (np.arange(9) > 0), axis=1)
    table = simulate_panel(Q, times, states=STATES, exact=["dead"], rng=random)
    who = table["subject"].to_numpy() - 1
    table = table.assign(arm=np.where(treated, "treated", "control")[who], age=age[who])
    return table.rename(columns={"time": "years"})


@cache
def cohort() -> Panel:
    """`cohort_table()` as a panel.

    >>> cohort().n_subjects, list(cohort().covariates)
    (600, ['arm', 'age'])
    """
    panel = read_panel(cohort_table(), subject="subject", time="years", states=STATES)
    return replace(panel, notes=["These data are simulated.", *panel.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Schedules(Result):
    """For each of two schedules, its `gap`, its fit, and a row of `table`."""

    gaps: dict[str, float]
    fits: dict[str, PanelFit]
    table: pd.DataFrame

    def curves(self, longest: float) -> pd.DataFrame:
        """Each fit's chance of being ill a time after being well, from 0 to `longest`."""
        t = np.linspace(0, longest, 61)
        curves = {}
        for name, fit in self.fits.items():
            fall, recover = fit.rates().table["rate"]
            curves[name] = fall / (fall + recover) * -np.expm1(-(fall + recover) * t)
        return pd.DataFrame(curves, pd.Index(t, name="gap"))

    def sections(self) -> list[Section]:
        text = f"Simulated: subjects fall ill at rate {FALL} and recover at rate {RECOVER}."
        note = "The last column is P(gap) from the other schedule's fit, which never saw this gap."
        return [Section("Two schedules", text, self.table, [note])]


def two_schedules(first: float = 0.25, second: float = 1.5, *, rng: Seed = 1) -> Schedules:
    """Simulate one process, well ⇄ ill, with visits at each of two gaps, and fit both.

    >>> table = two_schedules(0.25, 1.5).table
    >>> table["share who fell ill"].round(1).tolist(), table["fitted rate"].round(1).tolist()
    ([0.1, 0.3], [0.4, 0.4])
    """
    gaps, random = {"A": first, "B": second}, generator(rng)
    if not all(isinstance(gap, Real) and 0.01 <= gap <= 3 for gap in gaps.values()):
        raise ModelError("Give gaps from 0.01 to 3, over which this process can be measured.")
    fits = {}
    for name, gap in gaps.items():
        times = np.tile(gap * np.arange(8), (1_000, 1))
        Q = [[0, FALL], [RECOVER, 0]]
        visits = simulate_panel(Q, times, states=["well", "ill"], rng=random)
        fits[name] = fit_panel(read_panel(visits, subject="subject", states=["well", "ill"]))
    rows = []
    for name, other in ("AB", "BA"):
        counts, rate = fits[name].panel.counts[0], fits[name].rates().table.iloc[0]
        implied = fits[other].matrix(gaps[name]).loc["well", "ill"]
        rows.append((gaps[name], *rate[["rate", "low", "high"]], counts[1] / counts.sum(), implied))
    columns = ["gap", "fitted rate", "low", "high", "share who fell ill", "share foretold"]
    return Schedules(gaps, fits, pd.DataFrame(rows, pd.Index(list(gaps), name="schedule"), columns))
