"""Goodness of fit of a model against the general chain.

With E_ab = N_a p̂_ab over the c_a moves that the fitted chain allows out of each state a,

    X² = Σ (N_ab − E_ab)² / E_ab,    G² = 2 Σ N_ab log(N_ab / E_ab),    df = Σ (c_a − 1) − d.

G² is referred to χ² only if every E is at least 10. On a sparser table its law is simulated: the
data's runs are drawn afresh from the fitted chain, and the model is fitted again. Drawing stops at
the 40th table that fits as badly as the data (Besag and Clifford's sequential p-value). Each G² is
first centred by what its own expected counts imply, so that its law depends little on θ.

Taking the rows as multinomial would be wrong where changes of state are few, because a row's total
is then mostly the wait for a change: at the 5% level it rejects a true JC69 model 16% of the time
with 200 bases and α = 0.01. It is used only once there are thousands of changes or of runs.

For independence the margins are sufficient, and the moment test of `contingency` is used.

Where the records differ, they are the units, and the question is whether their average follows the
model; see records.py.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, gammaln, xlogy

from markovlik.analysis import records
from markovlik.analysis.checks import check_independence, p_text
from markovlik.analysis.gains import Cells
from markovlik.chains.counts import Counts
from markovlik.chains.objectives import ChainObjective
from markovlik.chains.result import Fit
from markovlik.chains.runs import Runs
from markovlik.common import Array, Seed, generator
from markovlik.composite.pieces import ML
from markovlik.data import sequences_of
from markovlik.engine.nested import LEVEL
from markovlik.engine.search import best_of
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.numerics.linalg import divide
from markovlik.summary import Result, Section, number

FULL = 10
DRAWS, ENOUGH = 999, 40
MOST_FOLLOWED = 4000
"""Changes of state plus runs, up to which whole runs are simulated."""
_CELLS_AT_ONCE = 10**6


@dataclass(frozen=True, eq=False, repr=False)
class Goodness(Result):
    """The test, with the `expected` counts and Pearson's `residuals`, (N − E)/√E.

    `law` says where the p-value comes from.
    """

    public = "pvalue residuals"

    name: str
    g2: float
    x2: float
    df: int
    pvalue: float
    law: str
    expected: pd.DataFrame
    residuals: pd.DataFrame

    @property
    def sentence(self) -> str:
        if self.pvalue > LEVEL:
            return f"There is no evidence against the {self.name} model ({p_text(self.pvalue)})."
        values = self.residuals.to_numpy()
        a, b = np.unravel_index(np.nanargmax(np.abs(values)), values.shape)
        expected = self.expected.iloc[a, b]
        return (
            f"The {self.name} model fits worse than the general chain ({p_text(self.pvalue)}): "
            f"it expects {self.expected.index[a]}→{self.expected.columns[b]} "
            f"{number(round(expected, 0 if expected > 100 else 2))} times, against "
            f"{expected + values[a, b] * expected**0.5:,.0f} seen."
        )

    def sections(self) -> list[Section]:
        table = pd.DataFrame([{"G²": self.g2, "X²": self.x2, "df": self.df, "p": self.pvalue}])
        note = f"The p-value is from {self.law}. It assumes a chain of first order."
        text = "(observed − expected)/√expected. Few should pass ±2 if the model holds."
        blank = (
            ["A dash: no such move is expected."] if self.residuals.isna().any(axis=None) else []
        )
        return [
            Section("Goodness of fit", self.sentence, table, [note]),
            Section("Residuals", text, self.residuals, blank),
        ]


def goodness_of_fit(fit: Fit, *, rng: Seed = 0) -> Goodness:
    """Test an ML fit against the general chain on the moves that its model allows.

    `rng` seeds the simulation that a sparse table needs. It is fixed, so that results repeat.

    Raises
    ------
    NoEstimateError
        If the model leaves nothing to test.

    Examples
    --------
    >>> import markovlik as mk
    >>> test = goodness_of_fit(mk.fit(mk.examples.mitochondrion(), mk.models.kimura4()))
    >>> test.df, test.pvalue < 0.001
    (8, True)
    """
    if not isinstance(fit, Fit) or not fit.estimator.is_likelihood:
        raise MarkovlikError(
            "Goodness of fit is judged at the ML fit of a chain whose states are seen: give "
            "mk.fit(data, model). Any other fit of sequences has check()."
        )
    saturated = NoEstimateError(
        f"The {fit.model.name} model can match any table of these moves, so its fit needs no test."
    )
    if fit.model.free_rows:
        raise saturated
    pairs, sandwich = fit.data.counts(2), fit.sandwich
    left = pairs.sum(axis=1)
    P = sandwich.objective.scores(sandwich.theta).P[0] * (left > 0)[:, None]
    expected, cells = left[:, None] * P, (P > 0).sum(axis=1)
    residuals = np.where(P > 0, divide(pairs - expected, np.sqrt(expected)), np.nan)
    x2, g2 = float(np.nansum(residuals**2)), float(_g2(pairs, P))
    df = int((cells - 1)[left > 0].sum() - round(np.trace(sandwich.bread[0] @ sandwich.J[0])))
    if df < 1:
        raise saturated
    data = fit.data
    if records.differ(data) and records.effective(data.store.steps) >= records.FEWEST_RECORDS:
        unit = records.units_of(data, int(cells.sum()))
        counts = records.UnitCounts.of(
            Cells.along(sequences_of(data), data.starts, unit), P, unit.max() + 1
        )
        slopes = fit.model.derivative(sandwich.theta)[0][:, P > 0]
        pvalue = records.goodness_pvalue(counts, slopes, rng)
        law = "the spread of the records, since they differ"
    elif fit.model.memoryless:
        pvalue, law = check_independence(fit.data).pvalue, "X²'s exact mean and variance"
    elif expected[P > 0].min() >= FULL:
        pvalue, law = float(chdtrc(df, g2)), "the χ² law of G²"
    else:
        pvalue = _simulated(fit, generator(rng))
        law = f"G² in up to {DRAWS:,} simulated tables, since some counts are small; it cannot "
        law += f"fall below {1 / (DRAWS + 1):g}"
    frames = (pd.DataFrame(x, fit.matrix.index, fit.matrix.columns) for x in (expected, residuals))
    return Goodness(fit.model.name, g2, x2, df, pvalue, law, *frames)


def _g2(pairs: Array, P: Array) -> Array:
    expected = pairs.sum(axis=-1, keepdims=True) * P
    return np.maximum(2 * xlogy(pairs, divide(pairs, expected)).sum(axis=(-2, -1)), 0)


def _centred(pairs: Array, P: Array) -> Array:
    """G² less the mean that it would have if the cells were Poisson counts with these means."""
    means, counts = np.geomspace(1e-6, 40, 200)[:, None], np.arange(120)
    chances = np.exp(xlogy(counts, means) - means - gammaln(counts + 1))
    deviances = 2 * np.sum(chances * xlogy(counts, counts / means), axis=1)
    expected = pairs.sum(axis=-1, keepdims=True) * P
    return _g2(pairs, P) - np.interp(expected, means[:, 0], deviances).sum(axis=(-2, -1))


def _simulated(fit: Fit, rng: np.random.Generator) -> float:
    model, pairs, runs = fit.model, fit.data.counts(2), fit.sandwich.objective.runs
    theta = fit.sandwich.theta
    P = np.maximum(model.values(theta[0]), 0)
    P /= P.sum(axis=1, keepdims=True)
    observed = _centred(pairs, P) - 1e-6
    start = fit.sandwich.objective.region.inward(theta, np.array([[1 / (1 + pairs.sum())]]))
    followed = pairs.sum() - np.trace(pairs) + runs.count.sum() <= MOST_FOLLOWED
    reached = np.zeros(0, bool)
    while len(reached) < DRAWS and reached.sum() < ENOUGH:
        count = min(100 + 2 * len(reached), DRAWS - len(reached), 1 + _CELLS_AT_ONCE // P.size)
        if followed:
            tables = simulated_pairs(P, runs, count, rng)
        else:
            tables = rng.multinomial(pairs.sum(axis=1), P, (count, len(P)))
        worse = _g2(tables, P) >= observed  # fitting again and centring only lower it
        if len(doubtful := np.flatnonzero(worse)):
            tables, starts = tables[doubtful], np.repeat(start[None], len(doubtful), axis=0)
            theta = best_of(ChainObjective.of(model, ML, Counts.of_tables(tables)), starts).theta
            worse[doubtful] = _centred(tables, model.values(theta)) >= observed
        reached = np.append(reached, worse)
    if reached.sum() >= ENOUGH:
        return ENOUGH / (1 + int(np.flatnonzero(reached)[ENOUGH - 1]))
    return (1 + int(reached.sum())) / (1 + DRAWS)


def simulated_pairs(P: Array, runs: Runs, count: int, rng: np.random.Generator) -> Array:
    """Tables of pairs for runs with these first states and lengths, drawn a change at a time."""
    k, starts = len(P), runs.starts[:, 0]
    if (starts % 1).any():  # a table gives only a law for the first state of its one run
        starts = np.eye(k)[starts.argmax()]
    which = np.repeat(np.arange(starts.size), starts.ravel().astype(int))
    state, steps = np.tile(which % k, count), np.tile(runs.lengths[which // k], count)
    offset = np.repeat(np.arange(count) * k * k, len(which))
    away = P * ~np.eye(k, dtype=bool)
    leaving = np.clip(away.sum(axis=1), 1e-15, 1)
    # Row a owns the numbers from a to a + 1, so one search serves all rows.
    edges = (np.minimum(away.cumsum(axis=1) / leaving[:, None], 1) + np.arange(k)[:, None]).ravel()
    tables = np.zeros(count * k * k, np.int64)
    while len(state):
        stays = np.minimum(rng.geometric(leaving[state]) - 1, steps)
        np.add.at(tables, offset + state * (k + 1), stays)
        going = stays < steps
        state, steps, offset = state[going], (steps - stays)[going] - 1, offset[going]
        cell = edges.searchsorted(state + rng.uniform(1e-12, 1 - 1e-12, len(state)))
        np.add.at(tables, offset + cell, 1)
        state = cell % k
    return tables.reshape(count, k, k)
