"""The result of `fit_covariates`: odds ratios, matrices at chosen values, and tests of terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, stages
from markovlik.covariates import tables
from markovlik.covariates.chances import Chances, from_state
from markovlik.covariates.design import Design, Span, columns_of
from markovlik.covariates.logit import ALONE, Joint, Logit
from markovlik.covariates.significance import Without
from markovlik.covariates.steps import LeftOut, Steps
from markovlik.covariates.terms import Category, Season, Term, Trend
from markovlik.data import Data
from markovlik.data.words import step_positions
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.intervals import around
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima
from markovlik.errors import ModelError
from markovlik.summary import Section, Table, labelled
from markovlik.text import joined, listed

INFINITE = "No finite estimate: at some values this move, or its reference, was never seen."
ALIASED = "No estimate: the steps from this state do not vary in it apart from the other terms."
Values = Mapping[str, object] | None


@dataclass(eq=False, repr=False)
class CovariateFit(LikelihoodFit):
    """A parameter such as "dry→wet: wind" is the change in a move's log odds for one unit.

    The odds are against staying, or against the commonest move from a state with no stay. Where
    values are not given, a number is at its mean and a category at its commonest level.
    """

    data: Data
    steps: Steps
    design: Design
    left_out: LeftOut
    logits: list[Logit]
    grams: list[Array]
    """For each logit, the sums of products of all the terms' columns, kept or not."""
    maxima: list[Maxima[Logit]]
    """Of the logits with more than one move."""
    _without: dict[str, Without] = field(default_factory=dict, init=False)

    closed_kind = "normal"

    @cached_property
    def terms(self) -> dict[str, Term]:
        return {term.name: term for term in self.design.terms}

    @cached_property
    def moves(self) -> list[tuple[str, str, str]]:
        """For each move that has coefficients: its two states, and its reference's second."""
        names = self.data.states
        return [
            (names[x.state], names[b], names[x.targets[0]])
            for x in self.logits
            for b in x.targets[1:]
        ]

    @cached_property
    def parameters(self) -> list[str]:  # type: ignore[override]
        return [f"{a}→{b}: {label}" for a, b, _ in self.moves for label in self.design.labels]

    @property
    def description(self) -> str:
        return joined([term.description for term in self.design.terms] or ["no covariate"])

    @cached_property
    def n_steps(self) -> int:
        """The steps that were fitted: all but those with a missing value."""
        return int(self.steps.weight.sum())

    @property
    def sample_size(self) -> float:
        return self.n_steps

    @property
    def objective(self) -> float:
        return float(sum(x.value[0] * x.objective.terms for x in self.maxima))

    @property
    def n_parameters(self) -> int:
        """Those that the design can tell apart, finite or not."""
        return sum(len(x.objective.sums) * x.objective.span.rank for x in self.maxima)

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        joint = Joint([x.objective for x in self.maxima], self.n_steps)
        return Sandwich(joint.joined(self.maxima))

    @cached_property
    def _by_state(self) -> dict[int, Sandwich]:
        return {x.objective.state: Sandwich(x) for x in self.maxima}

    @cached_property
    def shown(self) -> Interest:  # type: ignore[override]
        units = self.design.shown

        def values(theta: Array) -> Array:
            return (theta.reshape(-1, len(units)) @ units.T).reshape(theta.shape)

        return Interest(values, lambda theta, which: 0.0)

    @cached_property
    def reasons(self) -> dict[str, str]:
        logits = (x.objective for x in self.maxima)
        held = np.hstack([np.tile(x.span.holds(self.design.shown.T), len(x.sums)) for x in logits])
        blank = np.flatnonzero(np.isnan(self.theta))
        return {self.parameters[i]: INFINITE if held[i] else ALIASED for i in blank}

    @property
    def notes(self) -> list[str]:
        return [*self.caveats, *super().notes]

    @property
    def caveats(self) -> list[str]:
        """What was left out of the fit, and what its intervals allow for."""
        notes = self.left_out.notes(self.n_steps, self.data.n_pairs)
        blocking = self.maxima[0].objective.blocking
        if blocking is None:
            why = "A table of counts has no" if self.data.codes is None else "The data allow no"
            return [*notes, f"{why} robust errors, so intervals and tests assume the model."]
        count = np.count_nonzero(blocking.sizes)
        if not blocking.of_records:
            notes.append(f"Intervals and tests allow for dependence within {count:,} stretches.")
            if len(self.data.starts) > 1:
                notes.append("They describe these records alone, and not others of the same kind.")
            return notes
        notes.append("Intervals and tests allow for records that differ, and for longer memory.")
        leverage = np.array([x.objective.leverage for x in self.maxima])
        if (leverage >= ALONE).any():
            notes.append("An effect that rests on a single record describes that record alone.")
        return notes

    def errors(self, *, robust: bool) -> Array:
        states = self._by_state.values()
        return np.hstack([x.errors(self._units(x)[None], robust=robust)[0] for x in states])

    @cached_property
    def theta(self) -> Array:
        theta = np.hstack([x.theta[0] for x in self.maxima])
        return self.shown.values(theta) + 0 * self.errors(robust=False)

    @property
    def widened(self) -> bool:
        blocking = self.maxima[0].objective.blocking
        return blocking is not None and blocking.trust > 0

    def default_kind(self, is_parameter: bool) -> str:
        return "normal"

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        each = [
            x.margins(self._units(x)[None], level, self._degrees[a])[0]
            for a, x in self._by_state.items()
        ]
        return around(self.theta, np.hstack(each), "identity")[at]

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        if kind != "normal" or interest is None or interest in self.parameters:
            return super().limits(interest, kind, level)
        # A formula has the degrees of freedom of the weakest parameter in it.
        shown = self.shown.values(self.sandwich.theta)
        used = Interest.of_formula(interest, self.parameters).gradients(shown)[0, :, 0] != 0
        df = np.hstack(list(self._degrees.values()))[used].min(initial=np.inf)
        profile = self._profile(interest)
        margin = self.sandwich.margins(profile.gradients, level, df)
        return around(profile.estimate, margin, "identity")[0], False

    def odds_ratios(self, *, confidence_level: float = 0.95) -> pd.DataFrame:
        """By move and term: `odds ratio`, `low` and `high`, or a `note` on why there is none."""
        return tables.odds_ratios(self, confidence_level)

    def matrix_at(self, values: Values = None, /, **named: object) -> pd.DataFrame:
        """The transition matrix at some values of the terms; NaN where the data cannot give it.

        The season and the trend each take a date or a time, and `time=` sets both.
        """
        return labelled(self.chances(self.values_at(values, **named)).p[0], self.data.states)

    def matrix_interval(
        self, values: Values = None, /, *, confidence_level: float = 0.95, **named: object
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper limit of every entry of `matrix_at`."""
        found = self.chances(self.values_at(values, **named), confidence_level)
        return labelled(found.low[0], self.data.states), labelled(found.high[0], self.data.states)

    def matrix_table(
        self, values: Values = None, /, *, confidence_level: float = 0.95, **named: object
    ) -> Table:
        """`matrix_at` with its intervals, the values that it is for, and why any row is missing."""
        return tables.matrix(self, self.values_at(values, **named), confidence_level)

    def along(self, term: str, values: Values = None, /, **named: object) -> Table:
        """The probabilities for each group of a term, or over its range, with the others fixed."""
        return tables.along(self, self.term(term), self.values_at(values, **named))

    def observed(self, term: str) -> pd.DataFrame:
        """The share of each move in classes of a term, and the mean fitted chance of it there."""
        return tables.observed(self, self.term(term))

    def tests(self, *, progress: Progress = silent) -> pd.DataFrame:
        """For each term, given the others: its `gain` in log L, the score test and its `p`."""
        rows = {}
        for name, report in stages(progress, list(self.terms)):
            without = self.without(name, report)
            test = without.overall
            rows[name] = without.gain, test.statistic, test.df, test.p, test.pvalue
        columns = ["gain", "statistic", "df", "model-based p", "p"]
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), columns)

    def differences(self, term: str) -> Table:
        """Which moves a term changes: a test for each, with Holm's allowance for their number."""
        return tables.differences(self, self.term(term))

    def predicted(self) -> Array:
        """The (steps, k) chances of each step's next state; NaN for a step that was left out."""
        every = step_positions(self.data)
        found = np.full((len(every), len(self.data.states)), np.nan)
        for logit, p in zip(self.logits, self.fitted, strict=True):
            laws = np.zeros((p.shape[1], found.shape[1]))
            laws[:, logit.targets] = p.T
            found[np.searchsorted(every, logit.at)] = laws[logit.row]
        return found

    @property
    def fitted(self) -> list[Array]:
        """For each logit, the (targets, rows) chances at its rows of the design."""
        thetas = {x.objective.state: x.theta[0] for x in self.maxima}
        return [x.chances(thetas.get(x.state, np.zeros(0)), x.x) for x in self.logits]

    def term(self, name: str) -> Term:
        if name == "group" and name not in self.terms:
            name = self.data.detected.get("group") or name
        if not isinstance(name, str) or name not in self.terms:
            raise ModelError(
                f"The model has no term {name!r:.60}"
                + (", which was left out" if name in self.left_out.columns else "")
                + f". Its terms are: {listed(list(self.terms), 20) or 'none'}."
            )
        return self.terms[name]

    def without(self, name: str, progress: Progress = silent) -> Without:
        if name not in self._without:
            columns = self.design.owner == list(self.terms).index(name)
            states = list(self._by_state.values())
            self._without[name] = Without(self.sandwich, states, columns, progress)
        return self._without[name]

    def values_at(self, values: Values = None, /, **named: object) -> dict[str, Array]:
        """Each term's value as a number: the one given, or its usual one."""
        if values is not None and not isinstance(values, Mapping):
            raise ModelError(f"Give values by name, as in age=60, not {values!r:.60}.")
        found = {name: np.array([term.usual]) for name, term in self.terms.items()}
        timed = [term for term in self.terms.values() if isinstance(term, Season | Trend)]
        clocks = {"time", "date", self.data.times and self.data.times.name} - set(self.terms)
        for name, value in {**(values or {}), **named}.items():
            for term in timed if timed and name in clocks else [self.term(name)]:
                found[term.name] = np.array([term.read(value)])
        return found

    def chances(self, values: dict[str, Array], level: float = 0.95) -> Chances:
        """Of shape (points, k, k), where each term has one value, or one for every point."""
        k, points = len(self.data.states), max(map(len, values.values()), default=1)
        each = [np.broadcast_to(values[name], points) for name in self.terms]
        x = columns_of(self.design.terms, each, points)
        found = np.full((3, points, k, k), np.nan)
        for logit, gram in zip(self.logits, self.grams, strict=True):
            if (known := Span(gram).holds(x)).any():
                sandwich, rows = self._by_state.get(logit.state), x[self.design.kept][:, known]
                found[:, :, logit.state][:, known] = from_state(logit, sandwich, rows, k, level)
        return Chances(*found)

    @property
    def answer(self) -> str:
        """Which terms matter."""
        return tables.answer(self)

    def brief(self) -> list[Section]:
        """The tests of the terms, and the odds ratios."""
        return [tables.terms_section(self), tables.odds_section(self)]

    def sections(self) -> list[Section]:
        sections = self.brief()
        for name, term in self.terms.items():
            sections += [self.along(name)] if isinstance(term, Category | Season) else []
            sections.append(self.differences(name))
        text = "Coefficients are on the scale of log odds."
        return [*sections, self.matrix_table(), self.estimates_section(text, self.data.notes)]

    def __repr__(self) -> str:
        return f"<CovariateFit: {self.description}; {self.data.description}>"

    def _units(self, state: Sandwich) -> Array:
        """The gradients of one state's parameters."""
        return np.kron(np.eye(len(state.objective.sums)), self.design.shown.T)

    @cached_property
    def _degrees(self) -> dict[int, Array]:
        logits = (x.objective for x in self.maxima)
        return {x.state: np.tile(x.degrees(self.design.shown.T), len(x.sums)) for x in logits}
