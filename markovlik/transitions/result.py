"""`TransitionFit`: the result of every fit of the model of the next state."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, reports_progress, silent, whole
from markovlik.engine.delta import normal_limits
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import ModelError, NotInModelError
from markovlik.limits import MAX_FORECAST_STEPS
from markovlik.prediction.forecasting import Forecast
from markovlik.prediction.process import Process
from markovlik.prediction.verbs import History, SequenceFit, Values
from markovlik.summary import Section, Table
from markovlik.transitions.contexts.rows import ContextTable
from markovlik.transitions.contexts.solution import ContextSolution
from markovlik.transitions.latent.solution import LatentSolution
from markovlik.transitions.layer import HiddenStates
from markovlik.transitions.logits.solution import LogitSolution
from markovlik.transitions.seasons import Season
from markovlik.transitions.solution import Solution
from markovlik.transitions.term_effects import TermEffects
from markovlik.transitions.terms import Category, Duration


class TransitionFit(SequenceFit, LikelihoodFit):
    """Contexts and terms, under no hidden layer, classes or regimes.

    Every fit has the inference of `LikelihoodFit` and the verbs of `SequenceFit`. What speaks of a
    part that this model lacks, such as `membership` without classes, raises `NotInModelError`.

    ============================  ===========================================================
    "AB→C"                        Without terms or a layer: the chance of C after A and B
    "dry→wet: wind"               The change in a move's log odds for one unit of a term
    "→wet: wind"                  The same, where the effect is shared by all rows
    "leaving dry: log duration"   The change in the log odds of leaving
    share(c), start(j)            The chance of a class, and of a first regime
    switch(i, j)                  The chance of a switch of regime
    P(j, a, b), first(j, a)       In class or regime j, the chance of a move or of a first state
    ============================  ===========================================================
    """

    public = "matrix matrix_at matrix_interval"
    _OF_TERMS = "odds_ratios tests along differences"
    _OF_CLASSES = "shares matrices membership cautions"
    _OF_REGIMES = "shares switches emissions posterior path segments cautions"

    def __init__(self, solution: Solution) -> None:
        self.solution, self.data, self.closed_kind = solution, solution.data, solution.closed_kind

    def __dir__(self) -> list[str]:
        names = set(super().__dir__())
        if isinstance(self.solution, ContextSolution):
            names.add("contexts")
        if self.terms:
            names |= set(self._OF_TERMS.split())
        if isinstance(self.solution, LatentSolution):
            own = self._OF_REGIMES if self.solution.model.switching else self._OF_CLASSES
            names |= {"decode", *own.split()}
        return sorted(names)

    # The inference, which the solution supplies

    @property
    def parameters(self) -> list[str]:  # type: ignore[override]
        return self.solution.parameters

    @property
    def theta(self) -> Array:
        return self.solution.theta

    @property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        return self.solution.sandwich

    @property
    def shown(self) -> Interest | None:  # type: ignore[override]
        return self.solution.shown

    @property
    def process(self) -> Process:
        return self.solution.process

    @property
    def objective(self) -> float:
        return self.solution.objective

    @property
    def loglik(self) -> float:
        """Of each symbol after the first of its run, given those first symbols."""
        return self.solution.loglik

    @property
    def n_parameters(self) -> int:
        return self.solution.n_parameters

    @property
    def n_steps(self) -> int:
        """The steps that are scored: all but those that lack the value of a term."""
        return self.solution.n_steps

    @property
    def sample_size(self) -> float:
        return self.n_steps

    @property
    def blocks(self) -> Blocks | None:
        return self.solution.blocks

    @property
    def description(self) -> str:
        return self.solution.description

    @property
    def withheld(self) -> str:
        """Why there are no estimates, or "". They are then NaN, and only `loglik` stands."""
        return self.solution.withheld

    @cached_property
    def reasons(self) -> dict[str, str]:
        return super().reasons | self.solution.reasons

    @property
    def notes(self) -> list[str]:
        if self.withheld:
            return [self.withheld]
        cautions = self.cautions if self.has_layer else []
        return [*cautions, *self.solution.caveats, *super().notes]

    def errors(self, *, robust: bool) -> Array:
        return self.solution.errors(robust=robust)

    def quantity(self, interest: str) -> Interest:
        return self.solution.quantity(interest)

    def default_kind(self, is_parameter: bool) -> str:
        """A formula in log odds is near normal. One in probabilities gets the profile."""
        closed = self.solution.closed_kind
        return closed if is_parameter or closed == "normal" else "robust"

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        return self.solution.limits(at, level)

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        if interest is None:
            ends, stood_in = super().limits(None, kind, level)
            return np.where(np.isnan(self.theta)[:, None], np.nan, ends), stood_in
        if kind != "normal" or interest in self.parameters:
            return super().limits(interest, kind, level)
        profile, df = self._profile(interest), self.solution.formula_df(interest)
        values, gradients = profile.estimate[0], profile.gradients[0]
        found = normal_limits(self.sandwich, values, gradients, level=level, df=df)
        return np.column_stack([found.low, found.high]), False

    # The chances

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """The chance of each next state by context, and by any hidden state, at usual values."""
        if isinstance(self.solution, ContextSolution):
            return self._frame(self.solution.matrix)
        return self.matrix_at()

    def matrix_at(self, values: Values = None, /, **named: object) -> pd.DataFrame:
        """`matrix` at some values of the terms; NaN where the data cannot give it.

        A number that is not given is at its mean, and a category at its commonest level. The
        season and the trend each take a date or a time, and `time=` sets both.
        """
        return self._frame(self.solution.chances(self._values(values, named), 1, 0.95).p[0])

    def matrix_interval(
        self, values: Values = None, /, *, confidence_level: float = 0.95, **named: object
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper limit of every entry of `matrix_at`."""
        found = self.solution.chances(self._values(values, named), 1, confidence_level)
        return self._frame(found.low[0]), self._frame(found.high[0])

    # Contexts

    @property
    def is_first_order(self) -> bool:
        """Whether it is just the general first-order chain."""
        return self.process.order == 1 and not self.terms and not self.has_layer

    @property
    def contexts(self) -> list[str]:
        if not isinstance(self.solution, ContextSolution):
            raise NotInModelError("Only mk.fit_order lists its contexts. Use `matrix` here.")
        return self.solution.contexts

    def table(self, *, shortest: int = 0, confidence_level: float = 0.95) -> ContextTable | Table:
        """`matrix` as a row for each chance, with its interval.

        A chain of higher order also gives the counts, for its contexts of `shortest` or more.
        """
        if isinstance(self.solution, ContextSolution):
            return self.solution.table(shortest=shortest, confidence_level=confidence_level)
        return self.matrix_table(confidence_level=confidence_level)

    # Terms

    @property
    def terms(self) -> list[str]:
        """Their names."""
        return [] if self.solution.effects is None else list(self.term_effects.terms)

    @cached_property
    def term_effects(self) -> TermEffects:
        if self.solution.effects is None:
            raise NotInModelError("This model has no terms. mk.fit_covariates takes them.")
        return TermEffects(self.solution)

    def odds_ratios(self, *, confidence_level: float = 0.95) -> pd.DataFrame:
        """By move and term: `odds ratio`, `low` and `high`, or a `note` on why there is none."""
        return self.term_effects.odds_ratios(confidence_level)

    @reports_progress
    def tests(self, *, progress: Progress = silent) -> pd.DataFrame:
        """For each term, given the others: its `gain` in log L, its test and its `p`."""
        return self.term_effects.tests(progress)

    def differences(self, term: str) -> Table:
        """Which moves a term changes: a test for each, with Holm's allowance for their number."""
        return self.term_effects.differences(self.term_effects.named(term))

    def along(self, term: str, values: Values = None, /, **named: object) -> Table:
        """The probabilities for each group of a term, or over its range, with the others fixed."""
        effects = self.term_effects
        return effects.along(effects.variable(term), self._values(values, named))

    def observed(self, term: str) -> pd.DataFrame:
        """The share of each move in classes of a term, and the mean fitted chance of it there."""
        return self.term_effects.observed(self.term_effects.variable(term))

    def matrix_table(
        self, values: Values = None, /, *, confidence_level: float = 0.95, **named: object
    ) -> Table:
        """`matrix_at` with its intervals, the values that it is for, and why any row is missing."""
        return self.term_effects.matrix(self._values(values, named), confidence_level)

    # Classes and regimes

    @property
    def has_layer(self) -> bool:
        return isinstance(self.solution, LatentSolution)

    @cached_property
    def hidden(self) -> HiddenStates:
        if not isinstance(self.solution, LatentSolution):
            raise NotInModelError(
                "This model has no classes or regimes. mk.fit_mixture and mk.fit_hidden fit them."
            )
        return HiddenStates(self.solution)

    @property
    def shares(self) -> pd.Series:
        """Each class's share of the records, or each regime's expected share of the symbols."""
        return self.hidden.shares

    @property
    def matrices(self) -> list[pd.DataFrame]:
        """The transition matrix of each class or regime, from the largest."""
        return self.hidden.matrices

    @property
    def emissions(self) -> pd.DataFrame:
        """The chances of the symbols, by hidden state and by any context."""
        return self.hidden.emissions

    @property
    def switches(self) -> pd.DataFrame:
        """The transition matrix of the regimes."""
        if not self.hidden.model.switching:
            raise NotInModelError("A record never leaves its class. mk.fit_hidden fits switches.")
        return self.hidden.switches

    @property
    def membership(self) -> pd.DataFrame:
        """For each record, the chance of each class given its symbols."""
        return self.hidden.decoding.membership

    @property
    def posterior(self) -> pd.DataFrame:
        """At each position, the chance of each regime given all the data."""
        return self.hidden.decoding.posterior

    @property
    def path(self) -> pd.Series:
        """The regime at each position on the likeliest path as a whole, which is Viterbi's."""
        return self.hidden.decoding.path

    @property
    def segments(self) -> pd.DataFrame:
        """The stretches of `path` in one regime."""
        return self.hidden.decoding.segments

    @property
    def assignments(self) -> pd.DataFrame:
        """Each record's likeliest class, or the `segments`, as a flat table."""
        return self.hidden.decoding.assignments

    @property
    def separation(self) -> pd.Series:
        """From 0 to 1, the share of the doubt about each hidden state that the data remove."""
        return self.hidden.decoding.separation

    @property
    def comparison(self) -> pd.DataFrame:
        """The log-likelihood and criteria of each number of hidden states up to this one."""
        return self.hidden.solution.comparison

    @property
    def cautions(self) -> list[str]:
        """What makes these estimates less sure than their intervals say."""
        return self.hidden.cautions

    # The summary

    @property
    def answer(self) -> str:
        """What the fit found, in a sentence or two."""
        if isinstance(self.solution, ContextSolution):
            return self.solution.answer
        if self.withheld or (self.has_layer and not self.terms):
            return self.hidden.section().text
        return self.term_effects.answer

    def gist(self) -> str:
        return f"{self.description}; {self.data.description}"

    def brief(self) -> list[Section]:
        """The hidden states, the tests of the terms and their odds ratios, or the contexts."""
        measures = self.measures("step")
        if isinstance(self.solution, ContextSolution):
            found = self.solution.table().sections()[0]
            contexts = Section("Contexts", found.text, found.table, found.notes)
            return [Section("Chain", self.answer, notes=[measures]), contexts]
        sections = [self.hidden.section()] if self.has_layer else []
        if isinstance(self.solution, LogitSolution) or (self.terms and not self.withheld):
            effects, notes = self.term_effects, [measures, *self.solution.caveats]
            sections += [
                Section("Terms", effects.answer, self.tests(), notes),
                effects.odds_section(),
            ]
        return sections

    def sections(self) -> list[Section]:
        sections = self.brief()
        if isinstance(self.solution, ContextSolution):
            return [*sections, Section("Data", self.data.description, notes=self.data.notes)]
        if not self.withheld:
            for name, term in self.term_effects.terms.items():
                if isinstance(term, Category | Season | Duration):
                    sections.append(self.along(name))
                sections.append(self.differences(name))
            text = "Effects are on the scale of log odds." if self.terms else ""
            if self.terms or not self.has_layer:
                sections.append(self.matrix_table())
            sections.append(self.estimates_section(text, self.data.notes))
        return [*sections, self.hidden.comparison_section()] if self.has_layer else sections

    def _values(self, values: Values, named: Mapping[str, object]) -> dict[str, Array]:
        if values is not None and not isinstance(values, Mapping):
            raise ModelError(f"Give values by name, as in age=60, not {values!r:.60}.")
        given = {**(values or {}), **named}
        return self.term_effects.values_at(given) if given or self.terms else {}

    def _frame(self, chances: Array) -> pd.DataFrame:
        name = "next" if isinstance(self.solution, ContextSolution) else "to"
        return pd.DataFrame(chances, self.solution.laws, pd.Index(self.data.states, name=name))

    def _forecast(
        self, history: History, steps: int, values: Values, level: float | None
    ) -> Forecast:
        if values or not isinstance(self.solution, ContextSolution):
            return super()._forecast(history, steps, values, level)
        record = self._history(history)
        start = record.codes[-1 - record.runs[1][-1] : -1].tolist()
        return self.solution.forecast(start, whole("steps", steps, 1, MAX_FORECAST_STEPS), level)
