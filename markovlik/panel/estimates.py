"""Rates, sojourn times, hazard ratios and P(t), each with an interval or the reason for none.

Intervals are normal on the log scale (logit for a probability), by the delta method from the
observed information. A quantity that moves along a flat direction of the likelihood is not
determined by the data. One that does not is reported as usual, whatever becomes of the others.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from markovlik.chain import reachable
from markovlik.common import Array, tail
from markovlik.data.visits import Panel
from markovlik.engine.region import Free
from markovlik.engine.sandwich import Sandwich, variance
from markovlik.panel.model import RateModel
from markovlik.panel.transition import Transition
from markovlik.summary import Table

WIDE = 3.0
"""The log-scale standard error past which a normal interval, over 10⁵-fold wide, is withheld."""
NEGLIGIBLE = 1e-2
"""Moves expected in the whole follow-up below which a rate that has drifted down is 0."""

REASONS = {
    "at 0": "the likelihood is highest without this move. A normal interval does not hold on that "
    "boundary, and the other intervals take the rate as 0.",
    "too fast": "the visits are too far apart to measure it: any faster rate fits as well.",
    "not identified": "other values fit the visits equally well. Allow fewer moves, constrain "
    "rates equal, or drop an effect.",
    "no finite ratio": "the data give no finite value. The move is not needed in one of the groups "
    "compared, or the effect cannot be told from another.",
    "left out": "the likelihood kept rising as this effect grew, singling out a few subjects. The "
    "model was fitted without it, and does not count it as a parameter.",
    "barely determined": "the likelihood is so flat here that a normal interval would mislead.",
    "never left": "every rate out of this state is estimated at 0.",
    "rests on a 0": "it is decided by a rate estimated at 0, where no normal interval holds.",
}


@dataclass(frozen=True, eq=False)
class Estimator:
    """Turns a peak of the likelihood into tables, at a confidence level."""

    model: RateModel
    panel: Panel
    sandwich: Sandwich
    confidence_level: float

    def at(self, z: Array) -> tuple[Array, Array]:
        """The rates for one row of z per unit of the data's time, and their logs' gradients."""
        rates = self.model.rates(z, self.sandwich.theta[0]) / self.model.unit
        slopes = np.tensordot(z, self.model.loading, 1)
        zero = self._spread(slopes)[1] & (rates * self.panel.gaps.sum() < NEGLIGIBLE)
        return np.where(zero, 0, rates), slopes

    def rates(self, z: Array) -> pd.DataFrame:
        rates, slopes = self.at(z)
        se, loose = self._spread(slopes)
        fast = rates * np.median(self.panel.gaps) > 5
        remarks = np.select(
            [rates == 0, loose & fast, loose], ["at 0", "too fast", "not identified"], ""
        )
        table = self._logged("rate", np.where(loose & (rates > 0), np.nan, rates), se, remarks)
        return table.set_axis(pd.Index(self.model.names, name="move"))

    def sojourns(self, z: Array) -> pd.DataFrame:
        rates, slopes = self.at(z)
        left = np.flatnonzero(~self.model.absorbing)
        parts = rates * (self.model.moves[:, 0] == left[:, None])
        total = parts.sum(axis=1)
        se, loose = self._spread(parts @ slopes / np.where(total > 0, total, 1)[:, None])
        remarks = np.select([total == 0, loose], ["never left", "not identified"], "")
        mean = np.divide(1, total, out=np.full(len(left), np.inf), where=total > 0)
        table = self._logged("mean", np.where(loose, np.nan, mean), se, remarks)
        return table.set_axis(pd.Index(np.array(self.model.states)[left], name="state"))

    def hazard_ratios(self) -> pd.DataFrame:
        model = self.model
        terms = [*model.terms[len(model.moves) :].tolist(), *([*t, -1] for t in model.dropped)]
        column, move, parameter = np.array(sorted(terms), int).reshape(-1, 3).T
        titles = [c.title for c in model.columns]
        titles += [f"from time {cut:g}, against the first period" for cut in model.cuts]
        se, loose = self._spread(np.eye(model.size)[parameter])
        loose |= parameter < 0
        remarks = np.select(
            [parameter < 0, loose, se > WIDE],
            ["left out", "no finite ratio", "barely determined"],
            "",
        )
        logs, se = (
            np.where(loose, np.nan, [self.sandwich.theta[0, parameter], se]) * model.scales[column]
        )
        half = np.where(remarks == "", self._z * se, np.nan)
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([logs, logs - half, logs + half])
        index = pd.MultiIndex.from_arrays(
            [[titles[c - 1] for c in column], [model.names[j] for j in move]],
            names=["effect", "move"],
        )
        cells = {"ratio": ratio, "low": low, "high": high, "log ratio": logs, "SE": se}
        return pd.DataFrame(cells | {"remark": remarks}, index)

    def probabilities(self, x: Array, start: float, t: float) -> pd.DataFrame:
        model, k = self.model, len(self.model.states)
        P, dP = np.eye(k), np.zeros((k, k, model.size))
        for period, span in enumerate(model.spans(np.array([start]), np.array([t]))[0]):
            rates, slopes = self.at(model.z(x[None], period)[0])
            scaled = rates[None] * model.unit, np.zeros(1, int), np.array([span / model.unit])
            jet = Transition(model.E, *scaled).jet[0]
            own = np.einsum("ac,cjb->abj", P, jet[:, 1:]) @ slopes
            P, dP = P @ jet[:, 0], jet[:, 0].T @ dP + own
        # 1 − P and its slope are sums over the rest of the row, which keeps them exact near 1.
        rest = 1 - np.eye(k)
        p, q, dp, dq = P.ravel(), (P @ rest).ravel(), dP.reshape(k * k, -1), rest @ dP
        inside = (p > 1e-300) & (q > 1e-300)
        safe_p, safe_q = np.where(inside, [p, q], 1)
        se, loose = self._spread(dp / safe_p[:, None] - dq.reshape(k * k, -1) / safe_q[:, None])
        low, high = expit(np.log(safe_p / safe_q) + np.outer([-1, 1], self._z * se))
        low, high = np.where(inside, [low, high], p)
        possible = reachable(model.E.sum(axis=0))
        spared = reachable(model.E[self._needed(x, start, t)].sum(axis=0))
        forced = possible & ~spared | (spared.sum(axis=1) == 1)[:, None] & possible
        unknown = abs(dp @ self.sandwich.flat[0]).sum(axis=1) > 1e-3
        remarks = np.select(
            [
                unknown,
                forced.ravel() & (t > 0),
                inside & (loose | (se > WIDE) & (high - low > 0.01)),
            ],
            ["not identified", "rests on a 0", "barely determined"],
            "",
        )
        low, high = np.where(remarks == "", [low, high], np.nan)
        cells = {"probability": np.where(unknown, np.nan, p), "low": low, "high": high}
        index = pd.MultiIndex.from_product([model.states] * 2, names=["from", "to"])
        table = pd.DataFrame(cells | {"remark": remarks}, index)
        return table[(possible & ~model.absorbing[:, None]).ravel()]

    def explained(self, title: str, text: str, table: pd.DataFrame) -> Table:
        """The table with a note for each kind of remark, or without the column if it has none."""
        made = set(table["remark"].tolist())
        kinds = [kind for kind in REASONS if kind in made]
        notes = [f"{kind.capitalize()}: {REASONS[kind]}" for kind in kinds]
        text = f"{text} Low and high bound a {100 * self.confidence_level:g}% interval."
        return Table(title, text, table if kinds else table.drop(columns="remark"), notes)

    @property
    def _z(self) -> float:
        return float(-ndtri(tail(self.confidence_level)))

    def _needed(self, x: Array, start: float, t: float) -> Array:
        """The moves whose rate is above 0 at some time in a stretch."""
        periods = np.flatnonzero(self.model.spans(np.array([start]), np.array([t]))[0])
        rates = [self.at(z)[0] for z in self.model.z(np.tile(x, (len(periods), 1)), periods)]
        return np.reshape(rates, (-1, len(self.model.moves))).sum(axis=0) > 0

    def _spread(self, slopes: Array) -> tuple[Array, Array]:
        """Standard errors from gradients in θ, and which of them lean on a flat direction."""
        se = variance(self.sandwich.covariance[0], slopes.T) ** 0.5
        return se, np.linalg.norm(slopes @ self.sandwich.flat[0], axis=1) > Free.lean

    def _logged(self, name: str, value: Array, se: Array, remarks: Array) -> pd.DataFrame:
        """Positive estimates whose logs have these standard errors."""
        se = np.where(remarks == "", se, np.nan)
        remarks = np.where(se > WIDE, "barely determined", remarks)
        factor = np.exp(self._z * np.where(remarks == "", se, np.nan))
        cells = {name: value, "SE": value * se, "low": value / factor, "high": value * factor}
        return pd.DataFrame(cells | {"remark": remarks})
