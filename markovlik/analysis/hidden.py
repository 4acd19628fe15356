"""What `analyse` gives for a hidden model."""

from dataclasses import dataclass, replace
from functools import cached_property

from markovlik.analysis.method_fits import MethodFits
from markovlik.analysis.verdict import Verdict
from markovlik.chains.hidden.result import HiddenModelFit
from markovlik.summary import Section, as_text


@dataclass(frozen=True, eq=False, repr=False)
class HiddenAnalysis(MethodFits[HiddenModelFit]):
    """Printing it gives the short answer. `to_text()` and the other formats hold everything."""

    public = "verdict"

    @cached_property
    def verdict(self) -> Verdict:
        return self.ml.check()

    def verdict_section(self) -> Section:
        return Section("Verdict", f"{self.verdict} {self.verdict.next_step}".strip())

    def brief(self) -> list[Section]:
        read = replace(self.data.sections()[0], table=None)
        return [self.verdict_section(), read, self.side_by_side()]

    def __str__(self) -> str:
        rest = "For the rest, print result.to_text(), or add --all to `markovlik fit`."
        return as_text(self.brief(), rest)

    def chain_sections(self) -> list[Section]:
        return [
            Section(
                "Switches",
                "ML's chances of moving from the row's hidden state to the column's.",
                self.ml.switches,
            ),
            Section(
                "Emissions",
                "ML's chances that each hidden state emits each symbol.",
                self.ml.emissions,
            ),
        ]

    def sections(self) -> list[Section]:
        found = [self.verdict_section(), *self.data.sections()]
        found += [self.estimates_section(), self.intervals_section(), *self.chain_sections()]
        return found + self.verdict.sections()
