"""Does the model hold? One set of checks for every fit of sequences, in a few plain sentences.

The model's own chances are tested for memory, cycles, a trend, columns, records and the lengths of
spells (residuals.py). For a first-order chain, those of memory, trend and groups are the sharper
tests of contingency tables, and a model with few parameters is also tested against the general one.

Of m checks, each p becomes 1 − (1 − p)^m, so a true model is doubted at most 5% of the time, and
said to fail 1% of the time, however many apply. One cause can fail several checks, so the verdict
says what failed and leaves why to `mk.explain`.
"""

from dataclasses import dataclass, field, replace
from math import isnan, nan
from typing import Literal

import numpy as np
import pandas as pd

from markovlik.analysis.checks import FAILS, Checks, check_chain, p_text
from markovlik.analysis.divisions import group_name
from markovlik.analysis.gains import gain_pvalue, records_gain
from markovlik.analysis.goodness import Goodness, goodness_of_fit
from markovlik.analysis.residuals import MOST_CHECKED, Finding, Residuals, among
from markovlik.chains.fitting import fit as fit_chain
from markovlik.chains.result import Fit
from markovlik.data import Data, Sequences, in_time_order
from markovlik.engine.fit import BaseFit
from markovlik.engine.nested import LEVEL
from markovlik.errors import LimitError, or_reason
from markovlik.numerics.linalg import row_shares
from markovlik.order import select_order
from markovlik.prediction.process import FirstOrder
from markovlik.prediction.verbs import SequenceFit
from markovlik.summary import Result, Section
from markovlik.text import joined, percent
from markovlik.transitions.result import TransitionFit

FEW_STEPS = 50
"""Or five for each parameter: with fewer, passing the checks says little."""
SUBJECTS = {
    "memory": "a longer memory",
    "cycles": "cycles",
    "trend": "change over time",
    "columns": "effects of other columns",
    "records": "records that differ",
    "spells": "the lengths of spells",
    "form": "a better general chain",
}
"""What each check looks for, by its key in `Verdict.pvalues`."""

Grade = Literal["holds", "doubtful", "fails", "unchecked"]


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """A `headline`, its `reasons`, and the `advice` on what to quote.

    Attributes
    ----------
    pvalue : of all the checks together; NaN if none applies.
    pvalues : of each check, allowing for the others.
    failed : the checks whose p is at most 5%.
    shares : for a check that failed, the share of the log loss that mending it would remove.
    explainable : whether `mk.explain` is the next step.
    scope : where the checks speak for a part of the data alone, a sentence that says so.
    """

    public = "grade pvalue pvalues failed"

    grade: Grade
    headline: str
    reasons: str
    advice: str
    pvalues: dict[str, float]
    explainable: bool = False
    scope: str = ""
    shares: dict[str, float] = field(default_factory=dict)

    @property
    def pvalue(self) -> float:
        return min(self.pvalues.values(), default=nan)

    @property
    def failed(self) -> list[str]:
        return [key for key, pvalue in self.pvalues.items() if pvalue <= LEVEL]

    @property
    def table(self) -> pd.DataFrame:
        index = pd.Index(list(self.pvalues), name="check")
        table = pd.DataFrame({"p": list(self.pvalues.values())}, index, dtype=float)
        shares = 100 * pd.Series(self.shares, dtype=float).reindex(index)
        return table.assign(**{"passed": table["p"] > LEVEL, "log loss left, %": shares})

    @property
    def next_step(self) -> str:
        """Where to go from here, for a reader who has no link to follow."""
        if self.explainable:
            return "Next, `markovlik explain` or mk.explain searches for the causes."
        if "form" in self.failed:
            return "Next, try a larger model: mk.compare_models ranks those that suit the data."
        return ""

    def sections(self) -> list[Section]:
        note = "Each p allows for the number of checks. The log loss is minus the log-likelihood."
        return [Section("Checks", str(self), self.table, [note])]

    def gist(self) -> str:
        return f"{self.grade}. {self.headline}"

    def __str__(self) -> str:
        return " ".join(filter(None, [self.headline, self.reasons, self.advice, self.scope]))


def check(fit: SequenceFit) -> Verdict:
    """What `fit.check()` gives. A chain fitted by any method is judged at its ML fit."""
    if isinstance(fit, TransitionFit) and fit.is_first_order:
        fit = fit_chain(fit.data)
    if isinstance(fit, Fit):
        ml = fit if fit.estimator.is_likelihood else fit_chain(fit.data, fit.model)
        goodness = or_reason(lambda: goodness_of_fit(ml))
        return verdict(ml, check_chain(ml.data), None if isinstance(goodness, str) else goodness)
    residuals = Residuals(fit.process, fit.data)
    findings = {key: getattr(residuals, key)() for key in SUBJECTS if key != "form"}
    assert isinstance(fit, BaseFit)
    few = fit.data.n_pairs < max(FEW_STEPS, 5 * fit.n_parameters)
    found = _judged(findings, "this model", fit.data, few)
    return replace(found, scope=" ".join(residuals.notes))


def verdict(fit: Fit, checks: Checks, goodness: Goodness | None) -> Verdict:
    """The verdict on an ML fit of a first-order chain, from tests that have been made."""
    data, name = fit.data, f"the {fit.model.name} model"
    findings = _of_chain(data, checks) | {"form": Finding(goodness.pvalue if goodness else nan)}
    few = data.n_pairs < max(FEW_STEPS, 5 * len(fit.model.parameters))
    found = _judged(findings, name, data, few, blamed="a single first-order chain")
    advice = [_advice(fit, found.failed)] if found.failed else []
    if checks.independence.pvalue > LEVEL and not few and not fit.model.memoryless:
        advice.append(
            f"Neighbours show no dependence ({p_text(checks.independence.pvalue)}), so "
            "independence may be enough."
        )
    reasons = found.reasons if found.pvalues else checks.first_order.reason
    explainable = found.failed not in ([], ["form"]) and in_time_order(data)
    return replace(
        found, reasons=reasons, advice=" ".join(advice), explainable=explainable, scope=fit.scope
    )


def _judged(
    findings: dict[str, Finding], name: str, data: Data, few: bool, blamed: str = ""
) -> Verdict:
    """`blamed` is what fails, unless the model's own form is at fault."""
    findings = {key: found for key, found in findings.items() if not isnan(found.pvalue)}
    pvalues = {key: among(found.pvalue, len(findings)) for key, found in findings.items()}
    if not findings:
        headline = f"These data cannot show whether {name} holds."
        return Verdict("unchecked", headline, "No check applies to them.", "", pvalues)
    if not (against := [key for key in findings if pvalues[key] <= LEVEL]):
        reasons = f"It was checked for {joined([SUBJECTS[key] for key in findings])}"
        reasons += f" ({p_text(min(pvalues.values()))} for the checks together)."
        if few:
            reasons += f" But in {data.n_pairs:,} steps only a gross fault would show."
        if "memory" not in findings and not data.sites:
            reasons += " Its memory could not be tested."
        if few:
            return Verdict(
                "unchecked", f"These data are too few to judge {name}.", reasons, "", pvalues
            )
        return Verdict(
            "holds", f"{name[0].upper()}{name[1:]} passes its checks.", reasons, "", pvalues
        )

    blamed = name if "form" in against or not blamed else blamed
    grade: Grade = "fails" if min(pvalues.values()) <= FAILS else "doubtful"
    headline = f"These data are not fully described by {blamed}."
    if grade == "doubtful":
        headline = f"There is some doubt that {blamed} describes these data."
    said = [
        f"{SUBJECTS[key]} ({'; '.join(filter(None, [findings[key].detail, p_text(pvalues[key])]))})"
        for key in against
    ]
    sentences = [f"It fails the check{'s' if len(said) > 1 else ''} for {joined(said)}."]
    shares = {key: findings[key].share for key in against if findings[key].share > 0}
    if shares:
        worst = "the worst of these" if len(said) > 1 else "that"
        size = percent(max(shares.values()))
        sentences.append(
            f"Allowing for {worst} would lower the log loss of prediction by about {size}."
        )
    sentences += [findings[key].scope for key in against if findings[key].scope]
    return Verdict(grade, headline, " ".join(sentences), "", pvalues, shares=shares)


def _of_chain(data: Data, checks: Checks) -> dict[str, Finding]:
    """The checks of the general first-order chain."""
    groups = Finding(checks.groups.pvalue, "the groups", scope=checks.groups.scope)
    findings = {
        "memory": _memory(data, checks.first_order.pvalue),
        "cycles": Finding(),
        "trend": Finding(checks.constancy.pvalue, scope=checks.constancy.scope),
        "columns": groups,
        "records": Finding(gain_pvalue(records_gain(data))),
    }
    if not in_time_order(data):
        return findings
    residuals = Residuals(FirstOrder(data.states, row_shares(data.counts(2))), data, pooled=True)
    for key in ("memory", "trend", "records"):
        if findings[key].pvalue <= LEVEL:
            findings[key] = findings[key]._replace(share=getattr(residuals, key)().share)
    if isnan(groups.pvalue):
        findings["columns"] = residuals.columns()
    elif not isnan((others := residuals.columns(without=group_name(data))).pvalue):
        least = min(groups, others, key=lambda found: found.pvalue)
        findings["columns"] = least._replace(pvalue=among(least.pvalue, 2))
    return findings | {"cycles": residuals.cycles(), "spells": residuals.spells()}


def _memory(data: Data, second: float) -> Finding:
    """Against first order. The state 2 steps back has half of the level to itself."""
    near = Finding(second, "the state 2 steps back")
    if not isinstance(data, Sequences) or not data.has_triples:
        return near
    try:
        search = select_order(data.prefix(MOST_CHECKED))
    except LimitError:
        return near
    further = search.table["p_moment"].loc[3 : search.reach]
    if further.empty:
        return near
    far = Finding(among(further.min(), len(further)), f"the state {further.idxmin()} steps back")
    least = near if second <= far.pvalue else far
    return least._replace(pvalue=among(least.pvalue, 2))


def _advice(fit: Fit, against: list[str]) -> str:
    if "form" in against:
        return "The estimates describe this model's closest chain, which differs by method."
    still = "ML still estimates the average chance of each step"
    said = f"{still}, so quote ML with its interval."
    if np.isnan(fit.robust_se).all():
        said = f"{still}, but its standard errors may be wrong."
    if "memory" in against:
        said += " With a longer memory, PL can be biased for those chances."
    return said
