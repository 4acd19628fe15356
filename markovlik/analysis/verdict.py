"""Does the model hold? The checks of a fit, put in a few plain sentences.

Up to six assumptions are tested at once. Of m tests, each p becomes 1 − (1 − p)^m (Šidák), so a
true model is doubted 5% of the time, and said to fail 1% of the time, however many apply.
"""

from dataclasses import dataclass, replace
from math import expm1, isnan, log1p, nan
from typing import Literal

from markovlik.analysis.checks import FAILS, Checks, p_text
from markovlik.analysis.goodness import Goodness
from markovlik.chains.result import Fit
from markovlik.data import Data
from markovlik.engine.nested import LEVEL
from markovlik.errors import LimitError
from markovlik.order import select_order
from markovlik.order.gains import gain_pvalue, records_gain
from markovlik.order.suspects import MOST_SEARCHED, Steps, Suspect, likeliest_cause, season_gain
from markovlik.text import joined

FEW_STEPS = 50
"""Or five for each parameter: with fewer, passing the checks says little."""

Grade = Literal["holds", "doubtful", "fails", "unchecked"]


@dataclass(frozen=True)
class Verdict:
    """A `headline`, its `reasons`, and the `advice` on what to quote.

    Attributes
    ----------
    pvalue : of all the tests together; NaN if none applies.
    pvalues : of each test, allowing for the others.
    cause : the likeliest reason why one first-order chain will not do, by its name in
        `mk.explain`; None if none stands out.
    explainable : whether `mk.explain` is the next step.
    scope : where one or two records hold nearly everything, a sentence that says so.
    """

    grade: Grade
    headline: str
    reasons: str
    advice: str
    pvalues: dict[str, float]
    cause: str | None = None
    explainable: bool = False
    scope: str = ""

    @property
    def pvalue(self) -> float:
        return min(self.pvalues.values(), default=nan)

    @property
    def longer_memory(self) -> bool:
        """Whether first order was rejected, and nothing but memory is a likelier reason."""
        return self.pvalues.get("memory", nan) <= LEVEL and self.cause in ("memory", None)

    @property
    def likeliest(self) -> str:
        """The likeliest cause as a sentence, if one stands out."""
        return Suspect(self.cause, {}).sentence if self.cause else ""

    @property
    def next_step(self) -> str:
        """Where to go from here, for a reader who has no link to follow."""
        if self.explainable:
            return "Next, `markovlik explain` or mk.explain fits each possible cause."
        if self.pvalues.get("form", nan) <= LEVEL:
            return "Next, try a larger model: mk.compare_models ranks those that suit the data."
        return ""

    def __str__(self) -> str:
        return " ".join(filter(None, [self.headline, self.reasons, self.advice, self.scope]))


@dataclass(frozen=True)
class _Test:
    pvalue: float
    finding: str
    sign: str
    scope: str = ""


def verdict(fit: Fit, checks: Checks, goodness: Goodness | None) -> Verdict:
    """The verdict on an ML fit."""
    return replace(_judged(fit, checks, goodness), scope=fit.scope)


def _judged(fit: Fit, checks: Checks, goodness: Goodness | None) -> Verdict:
    name, data = fit.model.name, fit.data
    tests = _tests(data, checks, goodness)
    pvalues = {key: among(test.pvalue, len(tests)) for key, test in tests.items()}
    against = [key for key in tests if pvalues[key] <= LEVEL]
    few = data.n_pairs < max(FEW_STEPS, 5 * len(fit.model.parameters))
    simpler = ""
    if checks.independence.pvalue > LEVEL and not few and not fit.model.memoryless:
        simpler = (
            f"Neighbours show no dependence ({p_text(checks.independence.pvalue)}), so "
            "independence may be enough."
        )
    if not tests:
        headline = f"These data cannot show whether the {name} model holds."
        return Verdict("unchecked", headline, checks.first_order.reason, simpler, pvalues)
    if not against:
        reasons = f"There is no sign of {joined([test.sign for test in tests.values()], 'or')}"
        reasons += f" ({p_text(min(pvalues.values()))} for the tests together)."
        if few:
            reasons += f" But in {data.n_pairs:,} steps only a gross fault would show."
        if "memory" not in tests and not data.sites:
            reasons += " First order itself could not be tested."
        if few:
            headline = f"These data are too few to judge the {name} model."
            return Verdict("unchecked", headline, reasons, simpler, pvalues)
        return Verdict("holds", f"The {name} model passes its checks.", reasons, simpler, pvalues)

    blamed = f"the {name} model" if "form" in against else "a single first-order chain"
    grade: Grade = "fails" if min(pvalues.values()) <= FAILS else "doubtful"
    if grade == "fails":
        headline, evidence = f"These data are not fully described by {blamed}.", "evidence"
    else:
        headline = f"There is some doubt that {blamed} describes these data."
        evidence = "weak evidence"
    explainable = against != ["form"] and data.codes is not None and not data.sites
    suspect = likeliest_cause(data) if explainable else Suspect(None, {})
    cause = suspect.cause
    # Every other cause looks like memory, so memory is not stated as a fact beside a likelier one.
    mimicked = "memory" in against and cause not in ("memory", None)
    said = [
        f"{tests[key].finding} ({p_text(pvalues[key])})"
        for key in against
        if key != "memory" or not mimicked
    ]
    sentences = [suspect.sentence] if cause else []
    if said:
        sentences.append(f"There is {evidence} that {joined(said)}.")
    sentences += [tests[key].scope for key in against if tests[key].scope]
    if mimicked:
        sentences.append(
            f"What looks like memory ({p_text(pvalues['memory'])}) may come from that."
        )
    advice = " ".join(filter(None, [_advice(fit, against), simpler]))
    return Verdict(grade, headline, " ".join(sentences), advice, pvalues, cause, explainable)


def _tests(data: Data, checks: Checks, goodness: Goodness | None) -> dict[str, _Test]:
    """The tests that these data allow, each with its own p-value."""
    along = "alignment" if data.sites else "sequence"
    dated = data.times is not None and data.times.dates
    season = season_gain(Steps(data.prefix(MOST_SEARCHED))) if dated else nan
    memory, lag = _memory(data, checks.first_order.pvalue)
    tests = {
        "season": _Test(gain_pvalue(season), "the probabilities follow the year", "a season"),
        "records": _Test(
            gain_pvalue(records_gain(data)), "the records differ", "records that differ"
        ),
        "groups": _Test(
            checks.groups.pvalue,
            "the groups follow different chains",
            "groups that differ",
            checks.groups.scope,
        ),
        "constancy": _Test(
            checks.constancy.pvalue,
            f"the probabilities change along the {along}",
            f"change along the {along}",
            checks.constancy.scope,
        ),
        "memory": _Test(memory, f"the state {lag} steps back matters too", "a longer memory"),
        "form": _Test(
            goodness.pvalue if goodness else nan,
            "the general chain fits better",
            "a better general chain",
        ),
    }
    return {key: test for key, test in tests.items() if not isnan(test.pvalue)}


def _memory(data: Data, second: float) -> tuple[float, int]:
    """The p-value against first order, and its lag. Lag 2 has half of the level to itself."""
    if data.runs is None or not data.has_triples:
        return second, 2
    try:
        search = select_order(data.prefix(MOST_SEARCHED))
    except LimitError:
        return second, 2
    further = search.table["p_moment"].loc[3 : search.reach]
    if further.empty:
        return second, 2
    far = among(further.min(), len(further))
    if second <= far:
        return among(second, 2), 2
    return among(far, 2), int(further.idxmin())


def among(pvalue: float, tests: int) -> float:
    """The chance that the least of so many independent p-values is this small."""
    return -expm1(tests * log1p(-pvalue)) if pvalue < 1 else 1.0


def _advice(fit: Fit, against: list[str]) -> str:
    if "form" in against:
        return "The estimates describe this model's closest chain, which differs by method."
    still = "ML still gives the average chance of each step"
    if "memory" in against:
        still += ", which PL need not"
    if fit.robust_se.isna().all():
        return f"{still}; its SEs may be wrong."
    return f"{still}: quote ML with its interval."
