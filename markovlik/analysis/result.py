"""`analyse`: one model fitted by ML, PL and QL, checked, and compared with the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from markovlik.analysis.brief import FEW_PARAMETERS, largest, moves_seen
from markovlik.analysis.checks import Checks, check_chain
from markovlik.analysis.conversion import Conversion, conversion
from markovlik.analysis.distance import Distance, evolutionary_distance
from markovlik.analysis.goodness import Goodness, goodness_of_fit
from markovlik.analysis.groups import GroupComparison, compare_groups
from markovlik.analysis.hidden import HiddenAnalysis
from markovlik.analysis.method_fits import MethodFits
from markovlik.analysis.ranking import Ranking, compare_models, suitable_models
from markovlik.analysis.verdict import Verdict, verdict
from markovlik.chains.dynamics.result import FittedChain, fitted_chain
from markovlik.chains.fitting import fit
from markovlik.chains.result import Fit
from markovlik.common import Progress, reports_progress, silent, stages, tail
from markovlik.composite.names import MethodLike, as_method, as_methods
from markovlik.composite.pieces import METHODS, ML
from markovlik.data import Data
from markovlik.engine.fit import IntervalTable
from markovlik.errors import LimitError, MarkovlikError, or_reason
from markovlik.io import as_data, ending_question
from markovlik.io.states import as_labels
from markovlik.limits import MAX_PROFILED_PARAMETERS
from markovlik.models import BaseModel, Model, k80
from markovlik.models.registry import as_model
from markovlik.summary import Section, as_text, sections_of

KINDS = ("wald", "profile")
MOST_COMPOSITE = 20
"""States, for the rankings by PL and QL in a summary."""
MOST_LISTED = 100
"""States of the general model, past which only the moves that were seen are listed."""


def default_model(data: Data) -> str:
    """The name of the model to start with: K80 for DNA read down the sites, else the general."""
    return "k80" if data.sites and set(data.states) <= set("ACGTU") else "general"


@reports_progress
def analyse(
    data: Any,
    model: BaseModel | None = None,
    *,
    methods: Iterable[MethodLike] = METHODS,
    ql_order: int | None = None,
    pl_order: int = 1,
    kind: str | None = None,
    confidence_level: float = 0.95,
    absorbing: Iterable[object] = (),
    progress: Progress = silent,
) -> "Analysis | HiddenAnalysis":
    """Fit a model by all three methods, and say whether it holds.

    Parameters
    ----------
    model
        By default the general model, or K80 for DNA read down the sites.
    methods
        Names or composite likelihoods. ML is always fitted. Past 20 states, the others take
        seconds in the general model.
    kind
        "wald" or "profile" in place of the default intervals.
    absorbing : labels
        States that were never left because they cannot be.
    progress
        If it is given, PL and QL are fitted at once and report to it. Otherwise they wait until
        they are asked for.

    Examples
    --------
    >>> import markovlik as mk
    >>> result = analyse(mk.examples.onegin(), mk.models.two_state())
    >>> result.estimates.loc["alpha", ["ML", "PL", "QL"]].round(4).tolist()
    [0.8722, 0.9187, 0.8722]
    >>> result.verdict.grade
    'fails'
    """
    if isinstance(methods, str) and "(" not in methods:
        methods = as_labels(methods)
    data = as_data(data)
    model = None if model is None else as_model(model, data.states)
    asked = {ML.name: ML} | as_methods(methods, ql_order, pl_order, model)
    tail(confidence_level)
    absorbing = as_labels(absorbing)
    if kind not in (None, *KINDS):
        raise MarkovlikError(f"kind must be 'wald' or 'profile', or left out, not {kind!r}.")
    if model is None and default_model(data) == "k80":
        model = k80()
    ml = fit(data) if model is None else fit(data, model)
    if kind == "profile" and len(ml.model.parameters) > MAX_PROFILED_PARAMETERS:
        raise LimitError(
            f"Profile intervals are found for up to {MAX_PROFILED_PARAMETERS} parameters at once, "
            f"not {len(ml.model.parameters):,}. Use the default intervals."
        )
    result: Analysis | HiddenAnalysis
    if isinstance(ml, Fit):
        ql_order = as_method("QL", ql_order).order
        result = Analysis(data, ml, asked, kind, confidence_level, ql_order, pl_order, absorbing)
        if absorbing:
            _ = result.chain  # refuses a state that cannot be absorbing
    elif absorbing:
        raise MarkovlikError("A hidden model has no absorbing states. Leave out absorbing.")
    else:
        result = HiddenAnalysis(data, ml, asked, kind, confidence_level)
    if progress is not silent:
        result.fit_all(progress=progress)
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(MethodFits[Fit]):
    """The result of `analyse`. All but the fit `ml` is computed when it is first asked for.

    Printing it gives the short answer. `to_text()` and the other formats hold everything.
    """

    public = "verdict conversion"

    ql_order: int
    pl_order: int
    absorbing: list[str]
    _rankings: dict[str, Ranking] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.ml.model

    @cached_property
    def interval_tables(self) -> dict[str, IntervalTable]:
        """By method. Past `MOST_LISTED` states they hold only the moves that were seen."""
        if self.model.free_rows and len(self.data.states) > MOST_LISTED:
            return {ML.name: moves_seen(self.ml, self.kind, self.confidence_level)}
        return super().interval_tables

    @cached_property
    def chain(self) -> FittedChain:
        """The chain fitted by ML."""
        return fitted_chain(
            self.ml, absorbing=self.absorbing, confidence_level=self.confidence_level
        )

    @cached_property
    def checks(self) -> Checks:
        return check_chain(self.data)

    @cached_property
    def goodness(self) -> Goodness | str:
        """The test against the general chain, or the reason why there is none."""
        return or_reason(lambda: goodness_of_fit(self.ml))

    @cached_property
    def groups(self) -> GroupComparison | str | None:
        """For data in groups, their matrices and the moves that differ, or why there are none."""
        if len(self.data.groups) < 2:
            return None
        return or_reason(lambda: compare_groups(self.data))

    @cached_property
    def distance(self) -> Distance | str | None:
        """For data read down the sites, the evolutionary distance or why there is none."""
        if not self.data.sites:
            return None
        return or_reason(lambda: evolutionary_distance(self.ml))

    @cached_property
    def conversion(self) -> Conversion | str | None:
        """For data read with `until`, the share that reach each outcome or why there is none."""
        if not self.data.detected.get("until"):
            return None
        return or_reason(lambda: conversion(self.data, confidence_level=self.confidence_level))

    @cached_property
    def verdict(self) -> Verdict:
        goodness = None if isinstance(self.goodness, str) else self.goodness
        return verdict(self.ml, self.checks, goodness)

    @reports_progress
    def ranking(self, method: str = "ML", *, progress: Progress = silent) -> Ranking:
        """This model among all that suit the data."""
        if method not in self._rankings:
            models = [self.model]
            if len(self.data.states) > MOST_LISTED and self.model.free_rows:
                others = {}
            else:
                others = suitable_models(self.data)
            models += [x for x in others.values() if x.code != self.model.code]
            self._rankings[method] = compare_models(
                self.data,
                models,
                self.methods.get(method, method),
                ql_order=self.ql_order,
                pl_order=self.pl_order,
                progress=progress,
            )
        return self._rankings[method]

    @reports_progress
    def rankings(self, *, progress: Progress = silent) -> list[Ranking]:
        """The rankings that a summary holds: one for each method, or past 20 states ML's alone."""
        methods = list(self.fits) if len(self.data.states) <= MOST_COMPOSITE else [ML.name]
        return [self.ranking(x, progress=report) for x, report in stages(progress, methods)]

    def estimates_section(self) -> Section:
        section = super().estimates_section()
        notes = list(section.notes)
        if self.model.substitution:
            notes.append(
                "Read down the sites, the model describes substitution from one record to the "
                "other."
                if self.data.sites
                else "Read along the sequence, the model describes neighbouring bases, and not "
                "substitution over time."
            )
        if len(self.estimates) < len(self.model.parameters):
            notes.append("Only moves that were seen are listed. The fitted matrix has them all.")
        return replace(section, notes=notes)

    def matrix_section(self) -> Section:
        matrix = self.ml.matrix
        blank = ["A dash could not be estimated; the notes on the estimates say why."]
        notes = blank if matrix.isna().any(axis=None) else []
        return Section("Fitted matrix", "By ML, from the row's state.", matrix, notes)

    def verdict_section(self) -> Section:
        lead = self.distance.sentence if isinstance(self.distance, Distance) else ""
        if isinstance(self.conversion, Conversion):
            lead = self.conversion.sentence
        elif ending_question(self.data):
            lead = (
                "These chances count only the records that go on. If a record's end is an outcome, "
                "as when a visitor leaves, read the data with until and end."
            )
        parts = lead, str(self.verdict), self.verdict.next_step
        return Section("Verdict", " ".join(filter(None, parts)))

    def brief(self) -> list[Section]:
        """One screen: the verdict, what was read, and the estimates with their intervals."""
        found = [self.verdict_section(), replace(self.data.sections()[0], table=None)]
        if isinstance(self.distance, str):
            found.append(Section("Evolutionary distance", self.distance))
        if len(self.model.parameters) <= FEW_PARAMETERS:
            found.append(self.side_by_side())
        else:
            text, table, notes = largest(self.ml, self.kind, self.confidence_level)
            found.append(Section("Estimates", f"The {self.model.name} model. {text}", table, notes))
        if isinstance(self.groups, GroupComparison):
            groups = self.groups.sections()[0]
            fitting = len(self.groups.fits) * len(self.data.states) <= FEW_PARAMETERS
            found.append(groups if fitting else replace(groups, table=None, notes=()))
        return found

    def __str__(self) -> str:
        rest = "For the rest, print result.to_text(), or add --all to `markovlik fit`."
        return as_text(self.brief(), rest)

    def sections(self) -> list[Section]:
        found = [self.verdict_section()]
        found += self.data.sections()
        found += sections_of("Evolutionary distance", self.distance)
        found += sections_of("Conversion", self.conversion)
        found += [self.estimates_section(), self.intervals_section(), self.matrix_section()]
        found += sections_of("Matrices by group", self.groups)
        found += [*self.checks.sections(), *sections_of("Goodness of fit", self.goodness)]
        found += [section for ranking in self.rankings() for section in ranking.sections()]
        return found + self.chain.sections()
