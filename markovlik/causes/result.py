"""The ranked causes, and what the best of them leaves unexplained.

The best model's own chances are put to the same search that names a likely cause (suspects.py):
each division of the steps is tried for a gain over those chances.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from markovlik.analysis.checks import p_text
from markovlik.analysis.predicted import Predicted
from markovlik.analysis.verdict import among
from markovlik.analysis.visible import shares_over_time, spell_lengths
from markovlik.causes.candidate import PLAIN, Candidate
from markovlik.causes.columns import Columns
from markovlik.data import Data
from markovlik.engine.nested import LEVEL
from markovlik.errors import or_reason
from markovlik.order.gains import gain_pvalue
from markovlik.order.suspects import CAUSES
from markovlik.summary import Result, Section, as_text, sections_of

CLOSE = 6
"""A gap in BIC below which the data do not clearly prefer one model: odds of about 20 to 1."""
_NOUNS = CAUSES | {PLAIN: "one first-order chain", "covariates": "an effect of other columns"}


@dataclass(frozen=True)
class Remainder:
    """What a fit leaves: the likeliest `cause`, with its `column`, and the p-value of all tried."""

    cause: str | None
    column: str | None
    pvalue: float

    @property
    def sentence(self) -> str:
        if self.cause is None:
            return "No check finds anything left unexplained."
        what = CAUSES[self.cause] if self.column is None else f"the column {self.column!r}"
        return f"Something is left unexplained, most likely {what} ({p_text(self.pvalue)})."


def remainder(fit: object, columns: Columns) -> Remainder:
    """Whether the steps still differ by history, time, record or column, given the fit."""
    steps = Predicted(fit)
    divisions = chain(
        ((cause, None, part) for cause, part in steps.divisions()),
        (("covariates", name, part[: len(steps.at)]) for name, part in columns.parts.items()),
    )
    gains = [(steps.gain(part), cause, column) for cause, column, part in divisions]
    gained, cause, column = max(gains, key=lambda found: found[0])
    pvalue = among(gain_pvalue(gained), len(gains))
    return Remainder(cause, column, pvalue) if pvalue <= LEVEL else Remainder(None, None, pvalue)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """The result of `explain`: the `candidates` by cause, best first, and why any was `skipped`.

    Printing it gives the answer and the ranking. The other formats add the best model.
    """

    data: Data
    candidates: dict[str, Candidate]
    skipped: dict[str, str]
    columns: Columns
    shown: Candidate | None = None

    @property
    def best(self) -> str:
        return next(iter(self.candidates))

    @property
    def fits(self) -> dict[str, Any]:
        return {cause: x.fit for cause, x in self.candidates.items()}

    @cached_property
    def table(self) -> pd.DataFrame:
        rows = [(x.description, x.parameters, x.loglik, x.bic) for x in self.candidates.values()]
        index = pd.Index(list(self.candidates), name="cause")
        table = pd.DataFrame(rows, index, ["model", "parameters", "log-likelihood", "BIC"])
        return table.assign(ΔBIC=np.maximum(table["BIC"] - table["BIC"].iloc[0], 0))

    @cached_property
    def remainder(self) -> Remainder:
        """What the best model leaves unexplained."""
        return remainder(self.fits[self.best], self.columns)

    def standing(self, other: Candidate) -> str:
        """How another model of these data compares with the best, and what it leaves."""
        if getattr(other.fit, "n_steps", other.steps) != other.steps:
            return "This model leaves some steps out, so its BIC cannot be compared with the rest."
        gap = other.bic - self.candidates[self.best].bic
        side = "above" if gap > 0 else "below"
        said = f"This model's BIC is {abs(gap):,.0f} {side} that of the best in the ranking."
        return f"{said} {remainder(other.fit, self.columns).sentence}"

    def about(self, shown: Candidate) -> "Explanation":
        """The same, but with another model in its report."""
        return replace(self, shown=shown)

    @property
    def headline(self) -> str:
        if len(self.candidates) == 1:
            return "These data allow no model but the first-order chain."
        if self.best == PLAIN:
            return "No candidate explains these data better than one first-order chain."
        return f"These data are best explained by {_NOUNS[self.best]}."

    @property
    def reasons(self) -> str:
        """How clear the choice is, and what is left."""
        best, *others = self.candidates.values()
        parts = []
        if self.best != PLAIN:
            lead = self.candidates[PLAIN].bic - best.bic
            parts.append(f"That model ({best.description}) lowers BIC by {lead:,.0f}.")
        if close := [_NOUNS[x.cause] for x in others if x.bic < best.bic + CLOSE]:
            parts.append(f"The data can hardly tell it from {' or '.join(close)}.")
        return " ".join([*parts, self.remainder.sentence])

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.reasons}"

    def ranking_section(self) -> Section:
        notes = [f"Not ranked, {cause}: {why}" for cause, why in self.skipped.items()]
        text = f"Every model scores the same {self.data.n_pairs:,} steps. The lowest BIC is best."
        return Section("Causes ranked", text, self.table, [*notes, *self.columns.notes])

    def brief(self) -> list[Section]:
        call = f"The best model is {self.candidates[self.best].code}."
        return [
            Section("Explanation", self.sentence, notes=[call]),
            self.ranking_section(),
            Section("Data", self.data.description, notes=self.data.notes),
        ]

    def sections(self) -> list[Section]:
        model = self.shown or self.candidates[self.best]
        found = [*self.brief(), Section("Model", f"The tables below are of {model.code}.")]
        found += [x for x in model.fit.sections() if x.key != "Data"]
        found += sections_of("Spell lengths", or_reason(lambda: spell_lengths(model.fit)))
        return found + sections_of(
            "Shares over time", or_reason(lambda: shares_over_time(model.fit))
        )

    def __str__(self) -> str:
        rest = "For the best model, print result.to_text(), or add --all to `markovlik explain`."
        return as_text(self.brief(), rest)

    def __repr__(self) -> str:
        return f"<Explanation: {self.best}; {self.data.description}>"
