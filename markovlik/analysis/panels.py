"""Does a continuous-time model hold? A verdict from where its intervals end.

Counts of end states are set against the model's, by the length of the gap and by the record before
the last. Each count is judged as a binomial with its mean and variance, and each check by its most
striking count, allowing for their number. The rates were fitted to the same counts, so a true model
is doubted less often than the level says.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from markovlik.analysis.checks import FAILS, p_text
from markovlik.analysis.verdict import Verdict, among
from markovlik.engine.nested import LEVEL
from markovlik.panel.checks import SPARSE, after_states, end_counts
from markovlik.panel.result import PanelFit
from markovlik.text import joined

GAP_GROUPS = 3
FEW_INTERVALS = 50
"""Or five for each parameter: with fewer, passing the checks says little."""
SIGNS = {"gaps": "a misfit at some lengths of gap", "memory": "a longer memory"}
ADVICE = {
    "gaps": "Check which moves are allowed, which entries are exactly timed, and whether the rates "
    "change with time.",
    "memory": "Subjects who differ and misclassified states both look like memory: try covariates, "
    "or allow errors of recording.",
}


class _Worst(NamedTuple):
    """The most striking count of a table, with a p-value that allows for the others."""

    pvalue: float
    cell: tuple[str, str, str]
    observed: float
    expected: float


def check_panel(fit: PanelFit) -> Verdict:
    visits, theta = fit.visits, fit.sandwich.theta[0]
    tables = {"gaps": end_counts(visits, theta, GAP_GROUPS), "memory": after_states(visits, theta)}
    found = {name: worst for name, table in tables.items() if (worst := _worst(table))}
    pvalues = {name: among(worst.pvalue, len(found)) for name, worst in found.items()}
    if not found:
        headline = "These visits cannot show whether the model holds."
        return Verdict("unchecked", headline, f"No count is expected to reach {SPARSE}.", "", {})
    against = [name for name in found if pvalues[name] <= LEVEL]
    if not against:
        reasons = f"There is no sign of {joined([SIGNS[name] for name in found], 'or')}"
        reasons += f" ({p_text(min(pvalues.values()))} for the tests together)."
        if fit.panel.n_intervals < max(FEW_INTERVALS, 5 * fit.n_parameters):
            headline = "These visits are too few to judge the model."
            return Verdict("unchecked", headline, reasons, "", pvalues)
        return Verdict("holds", "The model passes its checks.", reasons, "", pvalues)
    reasons = " ".join(_finding(name, found[name], pvalues[name]) for name in against)
    advice = " ".join(ADVICE[name] for name in against)
    if min(pvalues.values()) <= FAILS:
        headline = "These visits are not fully described by the model."
        return Verdict("fails", headline, reasons, advice, pvalues)
    headline = "There is some doubt that the model describes these visits."
    return Verdict("doubtful", headline, reasons, advice, pvalues)


def _worst(table: pd.DataFrame) -> _Worst | None:
    table = table[(table["expected"] >= SPARSE) & (table["variance"] > 1e-6)]
    if table.empty:
        return None
    seen, mean, variance = table[["observed", "expected", "variance"]].to_numpy(float).T
    trials = mean / np.maximum(1 - variance / mean, 1e-6)
    missed = np.maximum(trials - seen, 0)
    deviance = 2 * (xlogy(seen, seen / mean) + xlogy(missed, missed / (trials - mean)))
    i = int(deviance.argmax())
    pvalue = among(float(chdtrc(1, max(deviance[i], 0))), len(table))
    return _Worst(pvalue, table.index[i], seen[i], mean[i])


def _finding(name: str, worst: _Worst, pvalue: float) -> str:
    if name == "gaps":
        start, gaps, end = worst.cell
        where = f"At gaps of {gaps}"
    else:
        before, start, end = worst.cell
        where = f"After '{before}'"
    return (
        f"{where}, '{start}' is followed by '{end}' {worst.observed:,.0f} times where the model "
        f"expects {worst.expected:,.1f} ({p_text(pvalue)})."
    )
