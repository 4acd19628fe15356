"""What `analyse` gives for a hidden model."""

from dataclasses import dataclass, replace

from markovlik.analysis.method_fits import MethodFits
from markovlik.chains.hidden.result import HiddenModelFit
from markovlik.summary import Section, as_text


@dataclass(frozen=True, eq=False, repr=False)
class HiddenAnalysis(MethodFits[HiddenModelFit]):
    """Printing it gives the short answer. `to_text()` and the other formats hold everything."""

    def brief(self) -> list[Section]:
        return [replace(self.data.sections()[0], table=None), self.side_by_side()]

    def __str__(self) -> str:
        rest = "For the rest, print result.to_text(), or add --all to `markovlik fit`."
        return as_text(self.brief(), rest)

    def chain_sections(self) -> list[Section]:
        return [
            Section("Switches", "By ML, from the row's hidden state.", self.ml.switches),
            Section("Emissions", "By ML, what each hidden state shows.", self.ml.emissions),
        ]

    def sections(self) -> list[Section]:
        estimates = [self.estimates_section(), self.intervals_section()]
        return [*self.data.sections(), *estimates, *self.chain_sections()]
