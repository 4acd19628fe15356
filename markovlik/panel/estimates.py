"""What a panel fit says, each number with an interval or the reason for none.

Intervals are normal on the log scale (logit for a probability), by the delta method. The margin is
the wider of the model's, from the observed information, and the robust one, from the subjects'
scores. A quantity that moves along a flat direction of the likelihood is not determined by the
data. One that does not is reported as usual, whatever becomes of the others.

No two visits prove a move that other moves can stand in for. Its likelihood stays finite as its
rate goes to 0, and is near normal in the rate itself, so a lower limit on the log scale would be
too high. The default one is linear, as are the limits of the chances that such a rate decides.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.engine.delta import Limits, Link, normal_limits
from markovlik.engine.region import Free
from markovlik.engine.sandwich import Sandwich
from markovlik.numerics.chain import reachable
from markovlik.panel.model import RateModel
from markovlik.panel.transition import Transition, basis
from markovlik.summary import Table

WIDE = 3.0
"""The log-scale standard error past which a normal interval, over 10⁵-fold wide, is withheld."""
NEGLIGIBLE = 1e-2
"""Moves expected in the whole follow-up below which a rate that has drifted down is 0."""
DRIFT = 1e-3
"""The slope along the flat directions past which a probability is undetermined."""
FOREVER = 1e12
"""The longest time, in mean gaps."""

TableColumns = dict[str, Array]

REASONS = {
    "at 0": (
        "the likelihood is highest without this move. Its upper limit is from the profile "
        "likelihood, which assumes that the model is right, and the other intervals take the rate "
        "as 0."
    ),
    "too fast": "the visits are too far apart to measure it: any faster rate fits as well.",
    "not identified": "other values fit the visits equally well. Allow fewer moves, constrain "
    "rates equal, or drop an effect.",
    "no finite ratio": "the data give no finite value. The move is not needed in one of the groups "
    "compared, or the effect cannot be told from another.",
    "left out": "the likelihood kept rising as this effect grew, singling out a few subjects. The "
    "model was fitted without it, and does not count it as a parameter.",
    "barely determined": "the likelihood is so flat here that a normal interval would mislead.",
    "endless": "the state may be returned to for ever. Give a finite time.",
    "no error": (
        "the likelihood is highest without this error. Its upper limit is from the profile "
        "likelihood, which assumes that the model is right."
    ),
    "nobody": "the likelihood is highest if nobody starts in this state.",
    "everybody": "the likelihood is highest if everybody starts in this state.",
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
    robust: bool

    @property
    def theta(self) -> Array:
        return self.sandwich.theta[0]

    @property
    def unproven(self) -> Array:
        """The moves whose lower limits are linear. Without `robust` all limits are msm's."""
        return self.model.bypassed & (self.robust and not self.panel.exact_times)

    def at(self, z: Array) -> tuple[Array, Array]:
        """The rates for one row of z per unit of the data's time, and their logs' gradients."""
        rates = self.model.rates(z, self.theta) / self.model.unit
        slopes = np.tensordot(z, self.model.loading, 1)
        zero = self._loose(slopes) & (rates * self.panel.gaps.sum() < NEGLIGIBLE)
        return np.where(zero, 0, rates), slopes

    def rates(self, z: Array) -> TableColumns:
        rates, slopes = self.at(z)
        loose, fast = self._loose(slopes), rates * self.panel.median_gap > 5
        remarks = _first({"at 0": rates == 0, "too fast": loose & fast, "not identified": loose})
        rates = np.where(loose & (rates > 0), np.nan, rates)
        cells = self._positive("rate", rates, slopes, remarks)
        low = np.where(self.unproven, linear_low(rates, cells["low"]), cells["low"])
        return cells | {"low": low}

    def sojourns(self, z: Array) -> TableColumns:
        """For the states that can be left."""
        rates, slopes = self.at(z)
        parts = rates * (self.model.moves[:, 0] == np.flatnonzero(~self.model.absorbing)[:, None])
        total = parts.sum(axis=1)
        slopes = parts @ slopes / np.where(total > 0, total, 1)[:, None]
        loose = self._loose(slopes)
        remarks = _first({"never left": total == 0, "not identified": loose})
        mean = np.divide(1, total, out=np.full(len(total), np.inf), where=total > 0)
        return self._positive("mean", np.where(loose, np.nan, mean), slopes, remarks)

    def next_states(self, z: Array) -> TableColumns:
        """For each move: its rate beside the sum of the rates out of its state."""
        (rates, slopes), source = self.at(z), self.model.moves[:, 0]
        rivals = (source[:, None] == source) & ~np.eye(len(source), dtype=bool)
        rest, moving = rivals @ rates, rates[:, None] * slopes
        total = np.where(rates + rest > 0, rates + rest, np.nan)
        dp = (rest[:, None] * moving - rates[:, None] * (rivals @ moving)) / total[:, None] ** 2
        forced = (rates == 0) | (rest == 0) & rivals.any(axis=1)
        known = {"never left": np.isnan(total), "rests on a 0": forced}
        linear = self.unproven, ~(rivals @ ~self.unproven)
        return self.chances(rates / total, rest / total, dp, known, linear)

    def misclassification(self) -> TableColumns:
        """For each possible error."""
        model, (true, recorded) = self.model, self.model.errors.T
        p = model.confusion(self.theta)[true, recorded]
        dp = model.recording.slopes(self.theta)[:, true, recorded].T
        zero = self._loose(dp / p[:, None]) & (p * self.panel.n_intervals < NEGLIGIBLE)
        return self.chances(np.where(zero, 0, p), 1 - p, dp, {"no error": zero})

    def first_states(self) -> TableColumns:
        """For each true state that an uncertain first visit can come from."""
        starting, states = self.model.starting, np.sort(self.model.first_states)
        p, dp = starting.chances(self.theta)[0, states], starting.slopes(self.theta)[:, 0, states].T
        zero = self._loose(dp / p[:, None]) & (p * self.panel.n_subjects < NEGLIGIBLE)
        whole = ~zero & (np.sum(~zero) == 1)
        p = np.select([zero, whole], [0, 1], p)
        return self.chances(p, 1 - p, dp, {"nobody": zero, "everybody": whole})

    def hazard_ratios(self) -> tuple[TableColumns, pd.Index]:
        model = self.model
        terms = [*model.terms[len(model.moves) :].tolist(), *([*t, -1] for t in model.dropped)]
        column, move, parameter = np.array(sorted(terms), int).reshape(-1, 3).T
        slopes = np.eye(model.size)[parameter]
        low, high, se, robust = self._limits(self.theta[parameter], slopes, "identity")
        loose = self._loose(slopes) | (parameter < 0)
        remarks = _first(
            {"left out": parameter < 0, "no finite ratio": loose, "barely determined": se > WIDE}
        )
        per = np.where(loose, np.nan, model.scales[column])
        logs, ends = self.theta[parameter] * per, np.where(remarks == "", [low, high], np.nan) * per
        with np.errstate(over="ignore"):
            ratio, low, high = np.exp([logs, *ends])
        titles, names = model.titles, model.names
        labels = [[titles[c] for c in column], [names[j] for j in move]]
        cells = {"ratio": ratio, "low": low, "high": high, "log ratio": logs, "SE": se * per}
        cells |= {"robust SE": robust * per, "remark": remarks}
        return cells, pd.MultiIndex.from_arrays(labels, names=["effect", "move"])

    def probabilities(self, x: Array, start: float, t: float) -> TableColumns:
        """For each pair of states."""
        k = len(self.model.states)
        P, dP, used = self._law(x, start, t)
        # 1 − P and its slope are sums over the rest of the row, which keeps them exact near 1.
        rest = 1 - np.eye(k)
        dp = np.where(P[..., None] < 0.5, dP, -rest @ dP).reshape(k * k, -1)
        spared = reachable(self.model.E[used.any(axis=0)].sum(axis=0))
        forced = (~spared | (spared.sum(axis=1) == 1)[:, None]).ravel() & (t > 0)
        return self.chances(P.ravel(), (P @ rest).ravel(), dp, {"rests on a 0": forced})

    def time_in_states(self, x: Array, start: float, t: float) -> TableColumns:
        """∫₀ᵗ P(s) ds from each state: in each state, and then in all that can be left.

        Give every state a leak of tiny rate ε into a sink of its own. By time t the sink holds ε
        times the time spent in that state, and P(t) has full relative accuracy however small.
        """
        model, k = self.model, len(self.model.states)
        span = min(t, FOREVER * model.unit)
        leak = 1e-20 / max(span, model.unit)
        P, dP, used = self._law(x, start, span, leak)
        sums = np.vstack([np.eye(k), ~model.absorbing])
        time, slopes = P[:k, k:] @ sums.T / leak, sums @ dP[:k, k:] / leak
        onward = reachable(model.E[used[-1]].sum(axis=0))
        recurrent = (onward <= onward.T).all(axis=1)
        endless = ((P[:k, k:] > 0) & recurrent & (t > span)) @ sums.T > 0
        time, endless = time.ravel(), endless.ravel()
        slopes = slopes.reshape(len(time), -1) / np.where(time > 0, time, 1)[:, None]
        loose = self._loose(slopes) & ~endless
        remarks = _first(
            {"endless": endless, "rests on a 0": (time == 0) & (t > 0), "not identified": loose}
        )
        time = np.select([endless, loose], [np.inf, np.nan], time)
        cells = self._positive("time", time, slopes, remarks)
        if t > span or t == 0:
            return cells
        share = (time / t).clip(0, 1)  # a share of t, so that no limit passes t
        bounded = self.chances(share, 1 - share, slopes * share[:, None], {})
        ends = {end: np.where(remarks == "", t * bounded[end], np.nan) for end in ("low", "high")}
        return cells | ends | {"remark": np.where(remarks == "", bounded["remark"], remarks)}

    def chances(
        self,
        p: Array,
        q: Array,
        dp: Array,
        known: TableColumns,
        linear: tuple[Array, Array] | None = None,
    ) -> TableColumns:
        """Probabilities p = 1 − q with gradients dp. `known` marks those with a given remark.

        `linear` marks the lower and the upper limits that reach at least as far as p ± its margin.
        """
        inside = (p > 1e-300) & (q > 1e-300)
        safe_p, safe_q = np.where(inside, [p, q], 1)
        slopes = dp / (safe_p * safe_q)[:, None]
        *ends, se, _ = self._limits(np.log(safe_p / safe_q), slopes, "identity")
        low, high = np.where(inside, expit(ends), p)
        unknown = abs(dp @ self.sandwich.flat[0]).sum(axis=1) > DRIFT
        vague = inside & (self._loose(slopes) | (se > WIDE) & (high - low > 0.01))
        remarks = _first({"not identified": unknown} | known | {"barely determined": vague})
        if linear:
            margin = p * q * (ends[1] - ends[0]) / 2
            low = np.where(linear[0], np.clip(p - margin, 0, low), low)
            high = np.where(linear[1], np.clip(p + margin, high, 1), high)
        low, high = np.where(remarks == "", [low, high], np.nan)
        cells = {"probability": np.where(unknown, np.nan, p), "low": low, "high": high}
        return cells | {"remark": remarks}

    def table(
        self, key: str, text: str, cells: TableColumns, index: pd.Index, shown: Array | None = None
    ) -> Table:
        """The rows `shown`, with a note for each kind of remark, or without that column."""
        if shown is not None:
            cells, index = {name: x[shown] for name, x in cells.items()}, index[shown]
        made = set(cells["remark"].tolist())
        notes = [explained(kind) for kind in REASONS if kind in made]
        cells = {name: x for name, x in cells.items() if notes or name != "remark"}
        text = f"{text} Low and high bound a {100 * self.confidence_level:g}% interval."
        return Table(key, text, pd.DataFrame(cells, index), notes)

    def _law(
        self, x: Array, start: float, t: float, leak: float = 0.0
    ) -> tuple[Array, Array, Array]:
        """P(t), its gradient on a last axis, and the moves in use in each period that it meets."""
        model, (m, k, _) = self.model, self.model.E.shape
        sinks = np.arange(k if leak else 0)
        E = basis(np.vstack([model.moves, np.column_stack([sinks, k + sinks])]), k + len(sinks))
        P, dP, used = np.eye(E.shape[1]), np.zeros((*E.shape[1:], model.size)), []
        _, periods, _, lengths = model.periods.ahead(np.array([start]), np.array([t]))
        if not t:
            periods, lengths = model.periods.at(np.array([start])), np.zeros(1)
        for z, length in zip(model.z(np.tile(x, (len(periods), 1)), periods), lengths, strict=True):
            rates, slopes = self.at(z)
            scaled = np.append(rates, np.full(len(sinks), leak))[None] * model.unit
            transition = Transition(E, scaled, np.zeros(1, int), np.array([length / model.unit]))
            stacked = transition.with_derivatives[0]
            own = np.einsum("ac,cjb->abj", P, stacked[:, 1 : 1 + m]) @ slopes
            P, dP = P @ stacked[:, 0], stacked[:, 0].T @ dP + own
            used.append(rates > 0)
        return P, dP, np.array(used)

    def _loose(self, slopes: Array) -> Array:
        """Which of the logs or logits with these gradients lean on a flat direction."""
        return np.linalg.norm(slopes @ self.sandwich.flat[0], axis=1) > Free.flat_tolerance

    def _limits(self, values: Array, gradients: Array, link: Link) -> Limits:
        """The engine's, for every quantity: the remarks say which of them are withheld."""
        known = np.ones(len(values), bool)
        level, robust = self.confidence_level, self.robust
        return normal_limits(
            self.sandwich, values, gradients.T, link, level, robust=robust, known=known
        )

    @np.errstate(over="ignore", invalid="ignore")
    def _positive(self, name: str, value: Array, slopes: Array, remarks: Array) -> TableColumns:
        """Positive estimates whose logs have these gradients."""
        found = self._limits(value, value[:, None] * slopes, "log")
        low, high, se, robust = np.where(remarks == "", found, np.nan)
        low, high = np.where(se > WIDE, np.nan, [low, high])
        low, high, se, robust = np.where((value == 0) & (remarks == ""), 0, [low, high, se, robust])
        cells = {name: value, "SE": value * se, "low": low, "high": high}
        cells["robust SE"] = value * robust
        return cells | {"remark": np.where(se > WIDE, "barely determined", remarks)}


@np.errstate(divide="ignore", invalid="ignore")
def linear_low(rate: Array, low: Array) -> Array:
    """The lower limit on a rate's own scale, from that on the log scale."""
    return np.maximum(rate * (1 + np.log(low / rate)), 0)


def explained(remark: str) -> str:
    return f"{remark.capitalize()}: {REASONS[remark]}"


def _first(remarks: TableColumns) -> Array:
    """For each row, the first remark that applies."""
    return np.select(list(remarks.values()), list(remarks), "")
