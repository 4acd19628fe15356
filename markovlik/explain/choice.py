"""One model with chosen causes, and how it stands beside the best."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markovlik.analysis.verdict import Verdict
from markovlik.analysis.visible import shares_over_time, spell_lengths
from markovlik.errors import or_reason
from markovlik.explain.trials import Trial
from markovlik.summary import Result, Section, sections_of


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """The result of `Explanation.choose`: a model with some causes, beside the best one."""

    public = "fit code verdict"

    trial: Trial
    fit: Any
    code: str
    gap: float
    """Its BIC less that of the best model."""

    @cached_property
    def verdict(self) -> Verdict:
        return self.fit.check()

    @property
    def standing(self) -> str:
        if abs(self.gap) < 1e-6:
            return "This is the best model that was found."
        side = "above" if self.gap > 0 else "below"
        return f"This model's BIC is {abs(self.gap):,.0f} {side} that of the best one found."

    def gist(self) -> str:
        return self.trial.recipe.description

    def sections(self) -> list[Section]:
        text = f"The tables below are of {self.code}. {self.standing}"
        found = [Section("Model", text), *(x for x in self.fit.sections() if x.key != "Data")]
        found += sections_of("Checks", or_reason(lambda: self.verdict))
        found += sections_of("Spell lengths", or_reason(lambda: spell_lengths(self.fit)))
        return found + sections_of(
            "Shares over time", or_reason(lambda: shares_over_time(self.fit))
        )
