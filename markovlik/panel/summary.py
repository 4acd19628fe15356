"""All that a panel fit prints, for a subject with given covariates at a given time."""

from dataclasses import dataclass
from typing import Any

from markovlik.panel.tables import At, PanelTables
from markovlik.summary import Result, Section


@dataclass(frozen=True, eq=False, repr=False)
class PanelSummary(Result):
    """A fit's tables at one setting of its covariates and its time."""

    fit: PanelTables
    overview: Section
    at: At
    time: Any

    def sections(self) -> list[Section]:
        fit, model, at, time = self.fit, self.fit.model, self.at, self.time
        sections = [Section("Summary", fit.answer_at(at, time=time)), *fit.panel.sections()]
        sections += [self.overview, fit.rates(at, time=time)]
        if len(model.loading) > 1:
            sections.append(fit.hazard_ratios())
        if len(model.errors):
            sections.append(fit.misclassification())
        if len(model.first_states) > 1:
            sections.append(fit.first_states())
        sections += [fit.sojourn_times(at, time=time), fit.next_states(at, time=time)]
        if model.absorbing.any() and not model.clocks:
            sections.append(fit.time_in_states(None, at, time=time))
        return sections
