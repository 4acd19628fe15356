"""The maximum of the logits, with its errors and its chances at any values of the terms.

A probability's interval is symmetric in the log odds. A probability of 0 or 1 has no log odds. Its
interval is Wilson's, for the number of steps to which those that rule the move out are equivalent.

At an order above 1, the steps too early in their runs for every earlier state are scored by the
same model of one order less, as they are in a chain of higher order.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array, Progress, silent
from markovlik.engine.calendar import ALONE
from markovlik.engine.delta import normal_limits
from markovlik.engine.interest import Interest
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.wilson import wilson
from markovlik.errors import LimitError, NoEstimateError
from markovlik.limits import MAX_COVARIATE_PARAMETERS
from markovlik.prediction.steps import Past
from markovlik.text import joined
from markovlik.transitions.design import Span, gram
from markovlik.transitions.effects import Effects
from markovlik.transitions.frame import ModelFrame
from markovlik.transitions.logits.likelihood import Logit, Logits, logits_of, softmax
from markovlik.transitions.process import WithTerms
from markovlik.transitions.solution import Chances, Null, Solution

VANISHED = 1e-5
"""A chance under this, whose log odds the data do not fix, was on its way to 0."""


class LogitProcess(WithTerms):
    """`rows` has, by source, the states moved to and their (moves, columns) coefficients."""

    def __init__(
        self, frame: ModelFrame, rows: dict[int, tuple[Array, Array]], shorter: WithTerms | None
    ) -> None:
        super().__init__(frame)
        self._rows, self._shorter = rows, shorter
        if shorter is not None:  # it was fitted to more steps, and so knows every term and level
            self.outside, self.uses_age = shorter.outside, shorter.uses_age

    def chances(self, past: Past) -> Array:
        x, found = self.columns(past), np.full((len(past.age), len(self.states)), np.nan)
        unknown = np.isnan(x[0])
        if self._shorter is not None:  # the earlier states may have been left out of the design
            unknown |= past.history[self.order - 1] == len(self.states)
        source = np.where(unknown, -1, past.state if self.order else 0)
        for a in self._rows.keys() & np.unique(source).tolist():
            targets, coefficients = self._rows[a]
            steps = np.flatnonzero(source == a)
            found[steps] = 0
            found[steps[:, None], targets] = softmax(coefficients @ x[:, steps])[0].T
        if self._shorter is not None and (early := np.isnan(found[:, 0])).any():
            found[early] = self._shorter.chances(past.take(early))[0]
        return found[None]


class LogitSolution(Solution):
    closed_kind, tests_by_score = "normal", True
    effects: Effects

    def __init__(self, frame: ModelFrame, progress: Progress = silent) -> None:
        self.frame, self.data, self.effects = frame, frame.data, Effects(frame)
        if len(self.effects) > MAX_COVARIATE_PARAMETERS:
            raise LimitError(
                f"The moves and the terms make {len(self.effects):,} parameters, and the limit is "
                f"{MAX_COVARIATE_PARAMETERS:,}. Use fewer terms, share their effects, or merge "
                "rare states."
            )
        self._all = logits_of(self.effects)
        if not (free := [logit for logit in self._all if len(logit.targets) > 1]):
            raise NoEstimateError(
                "Each state is always followed by the same one, so nothing can vary."
            )
        self.logits = Logits(self.effects, free)
        if (top := self.logits.climb(progress)) is None:
            raise NoEstimateError(
                "The fit did not converge. Try fewer terms, or look for extreme values in the "
                "columns."
            )
        self._top, self.parameters = top, self.effects.names
        self.n_steps = frame.n_fitted + len(frame.early)
        self.description = joined([x.description for x in frame.design.terms] or ["no covariate"])

    @cached_property
    def laws(self) -> pd.Index:
        return pd.Index(self.frame.source_names, name="from")

    @cached_property
    def process(self) -> LogitProcess:  # type: ignore[override]
        frame, shorter = self.frame, None
        if len(frame.early):
            lower = replace(frame.specification, order=frame.specification.order - 1)
            shorter = LogitSolution(ModelFrame(self.data, lower)).process
        rows = {x.source: (x.targets, self._beta(x).reshape(x.sums.shape)) for x in self._all}
        return LogitProcess(frame, rows, shorter)

    @cached_property
    def loglik(self) -> float:  # type: ignore[override]
        value = float(self.logits.height(self._top))
        steps = self.frame.steps
        early = self.frame.early
        if steps is None or not len(early):
            return value
        process = self.process
        age = steps.age[early] if process.uses_age else np.zeros(len(early), np.intp)
        setting = process.setting(self.data, steps.at[early])
        chances = process.chances(Past(steps.history(process.order)[:, early], age, setting))[0]
        return value + float(np.log(chances[np.arange(len(early)), steps.following[early]]).sum())

    @property
    def objective(self) -> float:  # type: ignore[override]
        return self.loglik

    @cached_property
    def n_parameters(self) -> int:  # type: ignore[override]
        """A move that only early steps make counts too, as in a chain of higher order."""
        frame, effects = self.frame, self.effects
        if frame.steps is None or not len(frame.early):
            return effects.rank
        made = frame.pairs > 0
        made[frame.steps.state[frame.early], frame.steps.following[frame.early]] = True
        more = made.sum(axis=1) - effects.n_moves
        return effects.rank + int(sum(more[a] * span.rank for a, span in effects.spans.items()))

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        return Sandwich(self.logits.maxima(self._top))

    @cached_property
    def shown(self) -> Interest:  # type: ignore[override]
        return Interest.of_linear(self.effects.shown.T)

    @cached_property
    def theta(self) -> Array:  # type: ignore[override]
        return np.where(np.isnan(self.errors(robust=False)), np.nan, self.effects.shown @ self._top)

    @property
    def reasons(self) -> dict[str, str]:
        blank = np.flatnonzero(np.isnan(self.theta))
        names = [self.parameters[i] for i in blank]
        return dict(zip(names, self.effects.reasons(blank), strict=True))

    @property
    def caveats(self) -> list[str]:
        notes, blocking = self.frame.notes, self.logits.blocking
        if blocking is None:
            why = (
                "The data allow no" if self.frame.steps is not None else "A table of counts has no"
            )
            notes.append(f"{why} robust errors, so intervals and tests assume the model.")
        elif blocking.of_records:
            notes.append(
                "Intervals and tests are cluster-robust: they allow for records that differ, and "
                "for longer memory."
            )
            if any((x.leverage >= ALONE).any() for x in self.logits.influences):
                notes.append("An effect that rests on a single record describes that record alone.")
        else:
            count = np.count_nonzero(blocking.sizes)
            notes.append(f"Intervals and tests allow for dependence within {count:,} stretches.")
            if len(self.data.starts) > 1:
                notes.append("They describe these records alone, and not others of the same kind.")
        return notes if self.frame.calendar is None else [*notes, self.frame.calendar.note]

    def errors(self, *, robust: bool) -> Array:
        return self.sandwich.errors(self.effects.shown.T[None], robust=robust)[0]

    def limits(self, at: slice | list[int], level: float) -> Array:
        gradients = self.effects.shown.T[:, at]
        found = normal_limits(self.sandwich, self.theta[at], gradients, level=level, df=self.df[at])
        return np.column_stack([found.low, found.high])

    @cached_property
    def df(self) -> Array:
        """Of each parameter's robust error. One that several states share has their greatest."""
        effects, found = self.effects, np.full(len(self.effects), np.nan)
        for logit, influence in zip(self.logits.logits, self.logits.influences, strict=False):
            index = effects.index[effects.source == logit.source]
            own = np.broadcast_to(influence.degrees(self.frame.design.shown.T), index.shape)
            np.fmax.at(found, index[index >= 0], own[index >= 0])
        return found

    def formula_df(self, interest: str) -> float | None:
        """Those of the weakest parameter in it."""
        shown = self.shown.values(self._top)
        used = Interest.of_formula(interest, self.parameters).gradients(shown)[:, 0] != 0
        return float(self.df[used].min(initial=np.inf))

    def chances(self, values: Mapping[str, Array], points: int, level: float) -> Chances:
        x = self.frame.design.all_columns(values, points)
        found = np.full((3, points, len(self.laws), self.frame.k), np.nan)
        for logit in self._all:
            # A shared effect is known from other states too, so the sandwich is left to judge it.
            known = Span(self.frame.grams[logit.source]).holds(x) | self.effects.tied
            if known.any():
                rows = x[self.frame.design.kept][:, known]
                found[:, :, logit.source][:, known] = self._from_source(logit, rows, level)
        return Chances(*found)

    @property
    def possible(self) -> Array:
        return self.frame.pairs > 0

    @property
    def effect_places(self) -> tuple[Array, Array]:
        return np.arange(len(self.effects)), np.arange(len(self.effects))

    def degrees(self, effects: Array) -> float | None:
        return float(self.df[effects].mean())

    def without(self, columns: Array, progress: Progress) -> Null:
        smaller = Logits(Effects(self.frame, ~columns), self.logits.logits, ~columns)
        if (top := smaller.climb(progress)) is None:
            return Null(np.nan, None)
        theta = np.zeros(len(self._top))
        theta[~columns[self.effects.column]] = top
        gain = max(self.logits.height(self._top) - smaller.height(top), 0)
        return Null(gain, self.sandwich.at(theta))

    def expected(self, part: Array, parts: int) -> Array:
        found, weight = np.zeros((parts, self.frame.k)), self.frame.weight
        for x in self._all:
            times = np.ones(len(x.steps)) if weight is None else weight[x.steps]
            members = sparse.coo_array((times, (part[x.steps], x.row)), (parts, len(x.counts)))
            found[:, x.targets] += members @ x.chances(self._beta(x), x.x).T
        return found

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """By source, its place among the logits that have coefficients."""
        return {logit.source: i for i, logit in enumerate(self.logits.logits)}

    def _beta(self, logit: Logit) -> Array:
        if logit.source not in self._numbers:
            return np.zeros(0)
        return self.logits.ties[self.logits.parts[self._numbers[logit.source]]] @ self._top

    def _from_source(self, logit: Logit, x: Array, level: float) -> Chances:
        """Of shape (the rows of x, k)."""
        targets, beta = logit.targets, self._beta(logit)
        p, low, high = np.zeros((3, self.frame.k, x.shape[1]))
        trials = np.tile(logit.span.equivalent_steps(x), (len(p), 1))
        p[targets] = fitted = logit.chances(beta, x)
        if len(targets) > 1:
            i, influences = self._numbers[logit.source], self.logits.influences
            slopes = fitted * (np.eye(len(fitted))[1:, :, None] - fitted[1:, None])
            gradients = (slopes[:, None] * x[:, None]).reshape(len(beta), -1)
            gradients = self.logits.ties[self.logits.parts[i]].T @ gradients
            df = np.tile(influences[i].degrees(x), len(fitted)) if influences else None
            limits = normal_limits(self.sandwich, fitted.ravel(), gradients, "logit", level, df=df)
            low[targets], high[targets] = (end.reshape(fitted.shape) for end in limits[:2])
            p = np.select([~np.isnan(low), p < VANISHED, p > 1 - VANISHED], [p, 0, 1], np.nan)
            for j in np.flatnonzero((p[targets] == 0).any(axis=1)):
                never = logit.chances(beta, logit.x)[j] < VANISHED
                trials[targets[j]] = Span(gram(logit.x, logit.counts * never)).equivalent_steps(x)
        most = np.nan_to_num(wilson(0, trials, level)[1], nan=1)
        rivals = np.where(p == 0, most, 0)
        least = 1 - np.maximum(rivals.max(axis=0), np.minimum(rivals[targets].sum(axis=0), 1))
        ends = partial(np.select, [p == 0, p == 1])
        return Chances(p.T, ends([0, least], low).T, ends([most, 1], high).T)
