"""Does the model hold? The checks of a fit, put in a few plain sentences.

Up to four assumptions are tested at once, so one p-value just under 0.05 is only a doubt. An
assumption is said to fail at p ≤ 0.01, and first order only if `select_order` rejects it too.
"""

from dataclasses import dataclass
from math import isnan, nan
from typing import Literal

from markovlik.analysis.checks import FAILS, LEVEL, Checks
from markovlik.analysis.goodness import Goodness, p_text
from markovlik.chains.result import Fit
from markovlik.data import Data
from markovlik.errors import LimitError
from markovlik.order import OrderSelection, select_order

FEW_STEPS = 50
"""Or five for each parameter: with fewer, passing the checks says little."""
MOST_SEARCHED = 1_000_000
"""Symbols searched for a memory of more than two steps."""

Grade = Literal["holds", "doubtful", "fails", "unchecked"]


@dataclass(frozen=True)
class Verdict:
    """A `headline` and its `reasons`. `longer_memory` says that first order was rejected."""

    grade: Grade
    headline: str
    reasons: str
    longer_memory: bool

    def __str__(self) -> str:
        return f"{self.headline} {self.reasons}"


def verdict(fit: Fit, checks: Checks, goodness: Goodness | None) -> Verdict:
    """The verdict on an ML fit."""
    name, data = fit.model.name, fit.data
    search = _search(data)
    memory, depth = _memory(checks, search)
    along = "alignment" if data.sites else "sequence"
    findings = {
        "memory": (memory, f"the state {depth} steps back matters too"),
        "constancy": (checks.constancy.pvalue, f"the probabilities change along the {along}"),
        "groups": (checks.groups.pvalue, "the groups follow different chains"),
        "form": (goodness.pvalue if goodness else nan, "the general chain fits better"),
    }
    made = {key: found for key, found in findings.items() if not isnan(found[0])}
    against = {key: found for key, found in made.items() if found[0] <= LEVEL}
    said = _joined([f"{words} ({p_text(p)})" for p, words in against.values()], "and")
    few = data.n_pairs < max(FEW_STEPS, 5 * len(fit.model.parameters))

    blamed = f"the {name} model" if "form" in against else "a single first-order chain"
    search = search if data.n_symbols <= MOST_SEARCHED else None  # a prefix may show less
    unconfirmed = {"memory"} if search is not None and search.order < 2 else set()
    grade: Grade
    if any(against[key][0] <= FAILS for key in against.keys() - unconfirmed):
        grade, headline = "fails", f"These data are not fully described by {blamed}."
        reasons = [f"There is evidence that {said}."]
    elif against:
        grade, headline = "doubtful", f"There is some doubt that {blamed} describes these data."
        reasons = [f"There is weak evidence that {said}."]
    elif not made:
        grade, headline = "unchecked", f"These data cannot show whether the {name} model holds."
        reasons = [checks.first_order.reason.replace("It needs", "Testing first order needs")]
    else:
        signs = {"memory": "a longer memory", "constancy": f"change along the {along}"}
        signs |= {"groups": "a difference between groups", "form": "a better general chain"}
        reasons = [f"There is no sign of {_joined([signs[key] for key in made], 'or')}."]
        grade, headline = "holds", f"The {name} model passes its checks."
        if few:
            grade, headline = "unchecked", f"These data are too few to judge the {name} model."
            reasons.append(f"But in {data.n_pairs:,} steps only a gross fault would show.")
        if "memory" not in made and not data.sites:
            reasons.append("First order itself could not be tested.")
    if "memory" in against and search is not None:
        reasons.append(_order_found(search))
    if against:
        reasons.append(_advice(fit, set(against)))
    if checks.independence.pvalue > LEVEL and not few and name != "independence":
        reasons.append(
            f"Neighbours show no dependence ({p_text(checks.independence.pvalue)}), so "
            "independence may be enough."
        )
    return Verdict(grade, headline, " ".join(reasons), "memory" in against)


def _search(data: Data) -> OrderSelection | None:
    if data.runs is None or not data.has_triples:
        return None
    try:
        return select_order(data.prefix(MOST_SEARCHED))
    except LimitError:
        return None


def _memory(checks: Checks, search: OrderSelection | None) -> tuple[float, int]:
    """The p-value against first order, and its lag: 2, unless a further one says more.

    Lags past 2 come from `select_order`, and their p-values are adjusted for the search.
    """
    pvalue = checks.first_order.pvalue
    if search is not None and search.order > 2:
        adjusted = search.max_order * float(search.table["p_moment"].loc[search.order])
        if not pvalue <= max(adjusted, FAILS):
            return adjusted, search.order
    return pvalue, 2


def _order_found(search: OrderSelection) -> str:
    """What `select_order` answers, which for a marginal p-value is not a higher order."""
    if search.order < 2:
        tried = f"Once the {search.max_order} orders that can be tried are allowed for"
        return f"{tried}, the answer is order {search.order}."
    more = " or more" * (search.order == search.max_order)
    more += ", narrowly" * (search.firm_order < search.order)
    return f"A search of longer memories finds order {search.order}{more}."


def _advice(fit: Fit, against: set[str]) -> str:
    robust = fit.n_blocks > 0
    if "form" in against:
        return "The estimates describe this model's closest chain, which differs by method."
    still = "ML still gives the average chance of each step"
    still += ", which PL need not" if "memory" in against else ""
    return f"{still}: quote ML with its robust SE." if robust else f"{still}; its SEs may be wrong."


def _joined(parts: list[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
