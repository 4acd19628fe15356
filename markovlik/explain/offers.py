"""The causes that some data allow, each in the forms in which it is first tried."""

from dataclasses import replace

import numpy as np

from markovlik.analysis import divisions
from markovlik.data import Data
from markovlik.explain.causes import Cause
from markovlik.prediction.steps import Steps
from markovlik.transitions.terms import Category, Term

_MOST_HARMONICS, _HIGHEST_ORDER, _MOST_HIDDEN, _MOST_CODES = 6, 6, 6, 8


class Offers:
    """By label, the `forms` of each cause and the `largest` size that it may grow to.

    `skipped` says why a kind of cause cannot be tried, and `unusable` why a column cannot.
    """

    def __init__(self, data: Data) -> None:
        steps = Steps(data)
        self.forms: dict[str, list[Cause]] = {}
        self.largest: dict[str, int] = {}
        self.skipped: dict[str, str] = {}
        self.longest = int(steps.depth.max()) + 1
        """The most steps in a run."""

        for cycle in (cycles := divisions.cycles_of(steps)):
            harmonics = min(int(cycle.period / cycle.step / 2 + 0.01), _MOST_HARMONICS)
            self._term(Cause("season", cycle.name, 1, cycle.period), harmonics)
        if not cycles:
            self.skipped["season"] = "It needs times that span two cycles, with 3 steps in each."
        if np.ptp(divisions.times_of(steps)):
            self._term(Cause("trend", "trend"))
        else:
            self.skipped["trend"] = "It needs steps at different times."

        terms, self.unusable = divisions.columns_of(steps)
        for name, term in terms.items():
            cause = Cause("covariates", name, blanks=not np.isfinite(term.values).all())
            self._term(cause)
            if _may_be_codes(term):
                self.forms[cause.label] += [replace(x, coded=True) for x in self.forms[cause.label]]
        if not terms:
            self.skipped["covariates"] = "It needs groups, or another column that varies."

        if len(np.unique(steps.age[steps.age > 0])) > 1:
            self._term(Cause("duration", "duration"))
        else:
            self.skipped["duration"] = "It needs spells that begin within a run, and last a while."
        if self.longest > 1:
            self._offer(Cause("memory", "memory", 2), min(self.longest, _HIGHEST_ORDER))
            self._offer(Cause("regimes", "regimes", 2), _MOST_HIDDEN)
        else:
            self.skipped |= dict.fromkeys(("memory", "regimes"), "It needs three symbols in a row.")
        if (records := int(np.count_nonzero(data.store.steps))) < 3:
            self.skipped["classes"] = "It needs several records."
        elif self.longest < 2:
            self.skipped["classes"] = "It needs three symbols in a row."
        else:
            self._offer(Cause("classes", "classes", 2), min(records - 1, _MOST_HIDDEN))

    def of_kind(self, *kinds: str) -> list[str]:
        """The labels of those causes."""
        return [label for label, forms in self.forms.items() if forms[0].kind in kinds]

    def variants(self, cause: Cause) -> list[Cause]:
        """The cause with one of its settings changed."""
        forms = [replace(x, size=cause.size) for x in self.forms[cause.label]]
        sizes = cause.size - 1, cause.size + 1
        least, most = self.forms[cause.label][0].size, self.largest[cause.label]
        return [*forms, *(replace(cause, size=size) for size in sizes if least <= size <= most)]

    def _offer(self, cause: Cause, largest: int) -> None:
        self.forms[cause.label], self.largest[cause.label] = [cause], largest

    def _term(self, cause: Cause, largest: int = 0) -> None:
        self._offer(cause, largest)
        self.forms[cause.label].insert(0, replace(cause, shared=True))


def _may_be_codes(term: Term) -> bool:
    """Whether a column of numbers holds a few whole ones, whose order may mean nothing."""
    seen = np.unique(term.values[np.isfinite(term.values)])
    return not isinstance(term, Category) and 2 < len(seen) <= _MOST_CODES and not (seen % 1).any()
