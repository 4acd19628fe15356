"""The maximum under a hidden layer: whether the data support it, its errors and its intervals.

Every probability is a parameter, so each law's sum to 1 and the covariance is singular. A default
interval is Clopper and Pearson's, at the number of trials to which the default margin is
equivalent; Wilson's would miss a rare switch too often. For an estimate of 0 that number is the
slope of log L away from it, as it is for a plain count of zero.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaincinv

from markovlik.common import Array, Progress, cutoff, silent, stage, tail
from markovlik.engine import nested
from markovlik.engine.delta import normal_limits
from markovlik.engine.interest import Interest
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import ModelError, NoEstimateError
from markovlik.prediction.filtering import Filter
from markovlik.text import joined, listed
from markovlik.transitions.effects import Effects
from markovlik.transitions.latent.ladder import Ladder
from markovlik.transitions.latent.process import LatentProcess
from markovlik.transitions.latent.search import race
from markovlik.transitions.solution import Chances, Null, Solution

UNVISITED = 0.1
"""A law with a smaller expected count was in effect never used."""
LIGHT = 2 * 10**6
"""The work (size × parameters²) up to which even a fit without support is taken to its top."""
NEARLY = 5
"""A fit whose criterion is this close to the best may yet be supported at its top."""
DRIFTING = 30.0
"""The standard error of an effect, on a column of about size 1, that has no finite estimate."""


class LatentSolution(Solution):
    """Hidden states are numbered from 1 in order of their shares.

    Attributes
    ----------
    supported : whether Hannan and Quinn's criterion prefers this number to every smaller one. It
        is the mildest penalty that ends up right as the data grow; BIC's is harsher.
    converged : whether the climb ended at a maximum.
    hits, tries : how many starts reached the best peak, and how many there were.
    """

    closed_kind = "binomial"
    effects: Effects

    def __init__(self, ladder: Ladder, count: int, progress: Progress = silent) -> None:
        self.ladder, self.data, self.emissions = ladder, ladder.data, ladder.emissions
        *self._fewer, peak = ladder.climb(count, stage(progress, 0, 0.7))
        self.model, self.tries, self.hits = peak.model, peak.tries, int(peak.finalists.starts[0])
        self.frame, self.effects = self.emissions.frame, self.emissions.effects
        self.n_parameters, self.n_steps = ladder.n_parameters(count), self.frame.n_fitted
        self.labels = pd.RangeIndex(1, count + 1, name=ladder.noun)
        self.point, self.objective, self.converged = peak.point, peak.loglik, False
        self.loglik = ladder.loglik(peak)
        criterion = self.comparison["HQ"]
        in_reach = criterion.iloc[-1] < criterion.min() + NEARLY
        if in_reach or self.model.size * self.n_parameters**2 < LIGHT:
            self._maxima = top = peak.top(stage(progress, 0.7, 1))
            self.point, self.hits = self.model.point(top.theta[0]), int(top.hits[0])
            self.objective = float(top.value[0] * self.model.terms)
            self.loglik = ladder.given_first_symbols(self.model, self.point, self.objective)
            self.converged = bool(top.found[0])
        names = [f"{name}({', '.join(rest)})" for name, *rest in self._keys]
        self.parameters = names + [self.effects.names[i] for i in self.emissions.tilted]

    @property
    def description(self) -> str:  # type: ignore[override]
        order, layer = self.frame.specification.order, f"{len(self.labels)} {self.ladder.plural}"
        each = {0: "independent symbols", 1: "first-order chains"}.get(
            order, f"chains of order {order}"
        )
        if self.ladder.switching or order != 1:
            layer += f" of {each}"
        return joined([layer, *(term.description for term in self.frame.design.terms)])

    @cached_property
    def process(self) -> LatentProcess:  # type: ignore[override]
        self.require_estimate()
        return self.model.process(self.point)

    @property
    def comparison(self) -> pd.DataFrame:
        """The log-likelihood and criteria of each number of hidden states up to this one."""
        loglik = np.array([*self._fewer_logliks, self.loglik])
        sizes, n = np.array([self.ladder.n_parameters(j) for j in self.labels]), self.n_steps
        penalty = 2 * np.log(np.log(max(n, 16)))  # from 16 up it passes AIC's
        columns = {"loglik": loglik, "parameters": sizes, "AIC": nested.aic(loglik, sizes)}
        columns |= {"HQ": penalty * sizes - 2 * loglik, "BIC": nested.bic(loglik, sizes, n)}
        return pd.DataFrame(columns, self.labels.rename(self.ladder.plural))

    @property
    def supported(self) -> bool:
        return bool(self.comparison["HQ"].idxmin() == len(self.labels))

    @cached_property
    def withheld(self) -> str:  # type: ignore[override]
        table, count, plural = self.comparison, len(self.labels), self.ladder.plural
        if not self.supported:
            best = table["HQ"].idxmin()
            more = table.loc[count] - table.loc[best]
            advice = f"Use {best} {plural}." if best > 1 else f"Fit the data without {plural}."
            return (
                f"The data do not support {count} {plural}: compared with {best}, they gain only "
                f"{max(more['loglik'], 0):,.1f} in log-likelihood for {more['parameters']:.0f} "
                f"more parameters. {advice}"
            )
        if not self.converged:
            return (
                f"The best of {self.tries} starts did not converge to a maximum. "
                f"Try fewer {plural}, more starts, or another seed."
            )
        return ""

    def require_estimate(self) -> None:
        if self.withheld:
            raise NoEstimateError(self.withheld)

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        self.require_estimate()
        return Sandwich(self._maxima)

    @cached_property
    def counts(self) -> Array:
        """The expected count of each chance in the point."""
        return self.model.slopes(self.sandwich.theta[0]).first.counts

    @cached_property
    def shown(self) -> Interest:  # type: ignore[override]
        return self._linear(np.arange(len(self.parameters)))

    @cached_property
    def theta(self) -> Array:  # type: ignore[override]
        if self.withheld:
            return np.full(len(self.parameters), np.nan)
        values = self.shown.values(self.sandwich.theta[0])
        values[: len(self._visible)] = values[: len(self._visible)].round(14).clip(0, 1)
        return np.where(np.isnan(self.errors(robust=False)), np.nan, values)

    def table(self, values: Array) -> Array:
        """One value for each parameter, laid out as the chances of a point. A certainty is 1."""
        found = np.ones(self.model.law.size)
        found[self._visible] = values[: len(self._visible)]
        return found.reshape(self.model.law.shape)

    @property
    def reasons(self) -> dict[str, str]:
        if self.withheld:
            return dict.fromkeys(self.parameters, self.withheld)
        names, chances = np.array(self.parameters, object), len(self._visible)
        unused = f"No step from that state is assigned to this {self.ladder.noun}."
        blank = np.flatnonzero(np.isnan(self.theta[chances:]))
        why = self.effects.reasons(self.emissions.tilted[blank])
        found = dict(zip(names[chances + blank], why, strict=True))
        return dict.fromkeys(names[:chances][self._unvisited], unused) | found

    @property
    def caveats(self) -> list[str]:
        notes = self.frame.notes
        if self.model.n_effects:
            notes.append("Each chance is given with the terms at their means or commonest levels.")
        return notes if self.frame.calendar is None else [*notes, self.frame.calendar.note]

    def errors(self, *, robust: bool) -> Array:
        if self.withheld:
            return np.full(len(self.parameters), np.nan)
        gradients, chances = self._gradients[None], len(self._visible)
        errors = self.sandwich.errors(gradients, robust=robust)[0]
        drifting = self.sandwich.errors()[0, len(self.model.free) :] > DRIFTING
        errors[:chances][self._unvisited], errors[chances:][drifting] = np.nan, np.nan
        return errors

    def limits(self, at: slice | list[int], level: float) -> Array:
        margins = self.sandwich.margins(self._gradients[None], level)[0]
        ends = self.theta[:, None] + margins[:, None] * [-1, 1]
        p, error = self.table(self.theta).ravel(), self.table(margins).ravel() / cutoff(level)
        # What log L loses for each unit of probability that is moved into a cell of 0.
        cost = self.model.slopes(self.sandwich.theta[0]).first.cost.ravel()
        cost, law = np.where(p == 0, np.maximum(cost, 1e-9), np.inf), self.model.law.ravel()
        with np.errstate(all="ignore"):
            rest = np.bincount(law, 1 / cost)[law]
            trials = np.select([p == 0, p == 1], [cost, 1 / rest], p * (1 - p) / error**2)
            hits, misses = p * trials, (1 - p) * trials
        low = np.where(p > 0, betaincinv(hits, misses + 1, tail(level)), 0)
        high = np.where(p < 1, betaincinv(hits + 1, misses, 1 - tail(level)), 1)
        low[np.isinf(trials)] = 1  # a law with one cell
        ends[: len(self._visible)] = np.column_stack([low, high])[self._visible]
        return np.where(np.isnan(self.theta)[:, None], np.nan, ends)[at]

    def quantity(self, interest: str) -> Interest:
        """A parameter, or a formula in the chances such as `1 / switch(1, 2)`."""
        self.require_estimate()
        if interest in self.parameters:
            return self._linear([self.parameters.index(interest)])
        calls = {name: partial(self._called, name) for name, *_ in self._keys}
        return Interest.of_formula(interest, [], calls)

    @cached_property
    def laws(self) -> pd.Index:
        contexts = [", ".join(self._spelt(history)) for history in self.emissions.histories]
        if not self.frame.specification.order:
            return self.labels
        return pd.MultiIndex.from_product([self.labels, contexts], names=[self.ladder.noun, "from"])

    @property
    def possible(self) -> Array:
        return self.by_law(np.ones((1, *self.point[:, self.model.seen].shape), bool))[0]

    @property
    def leading_laws(self) -> Array:
        emissions, found = self.emissions, np.full(len(self.frame.pairs), -1)
        steps = np.bincount(emissions.context, emissions.counts)[: len(emissions.histories)]
        found[emissions.histories[steps.argsort(), 0]] = steps.argsort()
        return found

    def chances(self, values: Mapping[str, Array], points: int, level: float) -> Chances:
        cells = self.model.seen
        ends = self.limits(slice(None), level).T
        usual = [self.table(each)[None, :, cells] for each in (self.theta, *ends)]
        if self.model.n_effects:
            x = self.frame.design.columns(values, points)
            usual = list(np.stack([self._tilted(column, usual, level) for column in x.T], axis=1))
        return Chances(*(self.by_law(np.broadcast_to(x, (points, *x.shape[1:]))) for x in usual))

    @property
    def effect_places(self) -> tuple[Array, Array]:
        places = np.full((2, len(self.effects)), -1)
        offsets = np.array([[len(self._visible)], [len(self.model.free)]])
        places[:, self.emissions.tilted] = offsets + np.arange(self.model.n_effects)
        return places[0], places[1]

    def without(self, columns: Array, progress: Progress) -> Null:
        """By EM from this maximum, with those effects held at 0. The test is then Wald's."""
        model, pooled = self.model, self.model.pooled
        free = np.flatnonzero(~columns[self.effects.column[self.emissions.tilted]])
        metric, point = np.zeros(pooled.metric.shape), model.normalised(self.point, 1e-6)
        metric[np.ix_(free, free)] = np.linalg.inv(np.linalg.inv(pooled.metric)[np.ix_(free, free)])
        point[:, model.ratios][:, np.setdiff1d(np.arange(model.n_effects), free)] = 1
        held = replace(model, pooled=pooled._replace(metric=metric))
        return Null(
            max(self.objective - race(held, point[None], progress=progress).values[0], 0), None
        )

    def expected(self, part: Array, parts: int) -> Array:
        members = sparse.coo_array(
            (np.ones(len(part)), (part, np.arange(len(part)))), (parts, len(part))
        )
        return members @ Filter(self.process, self.data).predicted()[self.frame.used]

    @cached_property
    def cell_labels(self) -> list[tuple[str, ...]]:
        """Each cell's context, oldest state first, and then its next state."""
        histories = [*map(self._spelt, self.emissions.histories), ()]
        cells = zip(self.emissions.context, self.emissions.target, strict=True)
        return [(*histories[context], self.data.states[b]) for context, b in cells]

    @cached_property
    def _fewer_logliks(self) -> list[float]:
        return [self.ladder.loglik(peak) for peak in self._fewer]

    @cached_property
    def is_first(self) -> Array:
        """Which cells are those of a law that only first symbols have."""
        return self.emissions.opening & self.emissions.own_opening

    @cached_property
    def _visible(self) -> Array:
        """The flat chances that are parameters: all but the certainty of a sole first symbol."""
        shown = np.ones(self.model.law.shape, bool)
        shown[:, self.model.seen] = ~self.is_first | (self.is_first.sum() > 1)
        return np.flatnonzero(shown)

    @cached_property
    def _keys(self) -> list[tuple[str, ...]]:
        """The name and the labels of each chance that is a parameter."""
        names = [str(j) for j in self.labels]
        row: list[tuple[str, ...]] = [("share",)]
        if self.ladder.switching:
            row = [("start",), *(("switch", to) for to in names)]
        cells = zip(self.is_first, self.cell_labels, strict=True)
        row += [("first" if first else "P", *labels) for first, labels in cells]
        keys = [(name, state, *rest) for state in names for name, *rest in row]
        return [keys[i] for i in self._visible]

    @cached_property
    def _unvisited(self) -> Array:
        return self.model.totals(self.counts).ravel()[self._visible] < UNVISITED

    @cached_property
    def _gradients(self) -> Array:
        """Of the parameters in θ, (d, parameters)."""
        model, tilted = self.model, self.emissions.tilted
        effects = np.zeros((len(tilted), model.n_free))
        effects[:, len(model.free) :] = self.effects.shown[np.ix_(tilted, tilted)]
        return np.vstack([model.jacobian[self._visible], effects]).T

    def _linear(self, places: Sequence[int] | Array) -> Interest:
        offsets = np.append(np.isin(self._visible, self.model.last), np.zeros(self.model.n_effects))
        return Interest.of_linear(self._gradients[:, places], offsets[places])

    def _called(self, *key: str) -> Interest:
        if key not in self._keys:
            named = zip(self.parameters, self._keys, strict=False)
            like = [name for name, own in named if own[0] == key[0]]
            raise ModelError(
                f"There is no parameter {key[0]}({', '.join(key[1:])}). What the data never show "
                f"is taken to be impossible; the others are {listed(like)}."
            )
        return self._linear([self._keys.index(key)])

    def _spelt(self, history: Array) -> tuple[str, ...]:
        states, order = self.data.states, self.frame.specification.order
        return tuple(states[a] for a in history[:order][::-1] if a < len(states))

    def by_law(self, by_cell: Array) -> Array:
        """From (points, K, cells) to (points, laws, k), without the first symbols."""
        emissions, own = self.emissions, ~self.is_first
        found = np.zeros(
            (*by_cell.shape[:2], len(emissions.histories), self.frame.k), by_cell.dtype
        )
        found[..., emissions.context[own], emissions.target[own]] = by_cell[..., own]
        return found.reshape(len(found), -1, self.frame.k)

    def _tilted(self, x: Array, usual: list[Array], level: float) -> Array:
        """The cells' chances and limits, (3, K, cells), at one column x of the design.

        A chance of 0 or 1 has no log odds, and takes its usual limits with their odds tilted.
        """
        emissions, model, (p, low, high) = self.emissions, self.model, (each[0] for each in usual)
        own = np.flatnonzero(~self.is_first)
        source = emissions.histories[emissions.context[own], 0]
        slopes = np.zeros((p.shape[1], model.n_free))
        tilts = emissions.slopes(source, emissions.target[own], x[:, None].repeat(len(own), axis=1))
        slopes[own, len(model.free) :] = tilts.toarray()
        factor = np.exp(np.clip(slopes @ self.sandwich.theta[0], -300, 300))
        same = (emissions.context[:, None] == emissions.context).astype(float)
        cells = self.point[:, model.seen]
        factor = factor / ((cells * factor) @ same)
        fitted = cells * factor
        moved = model.jacobian.reshape(*model.law.shape, -1)[:, model.seen] * factor[..., None]
        moved += fitted[..., None] * slopes
        gradients = (moved - fitted[..., None] * (same @ moved)).reshape(-1, model.n_free).T
        found = normal_limits(self.sandwich, fitted.ravel(), gradients, "logit", level)
        most = np.where(p == 0, high * factor / (high * factor + 1 - high + 1e-300), 0)
        low, high = (end.reshape(p.shape) for end in found[:2])
        edges = [p == 0, p == 1]
        fitted = np.select([*edges, np.isnan(p + low)], [0, 1, np.nan], fitted)
        least = np.maximum(1 - most @ same, 0)
        return np.array(
            [fitted, np.select(edges, [0, least], low), np.select(edges, [most, 1], high)]
        )
