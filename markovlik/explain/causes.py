"""A cause with its settings, and a recipe: the set of causes that makes one model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from markovlik.chains.fitting import fit
from markovlik.data.columns import YEAR
from markovlik.text import call, joined, several
from markovlik.transitions.fitting import fit_covariates, fit_hidden, fit_mixture, fit_order
from markovlik.transitions.specification import Specification

PLAIN, INDEPENDENCE = "first order", "independence"
KINDS = "classes", "regimes", "memory", "season", "trend", "covariates", "duration"
LAYERS, TERMS = KINDS[:2], KINDS[3:]
PAST = "memory", "duration"
"""The kinds that look back along the sequence itself."""


@dataclass(frozen=True)
class Cause:
    """One reason why the chances differ from step to step.

    Attributes
    ----------
    kind : one of `KINDS`.
    name : the kind again, or the name of the cycle or of the column.
    size : the number of classes, regimes or harmonics, or the order.
    coded, blanks : whether a column's numbers are codes, and whether it lacks some values.
    merged : whether memory is a tree of merged contexts, which no other cause can join.
    """

    kind: str
    name: str
    size: int = 0
    period: float = YEAR
    shared: bool = False
    coded: bool = False
    blanks: bool = False
    merged: bool = False

    @property
    def label(self) -> str:
        """Its name, which no cause of another kind has."""
        return f"column {self.name}" if self.kind == "covariates" else self.name

    @property
    def noun(self) -> str:
        """As a sentence names it."""
        nouns = {
            "classes": f"{self.size} latent classes of records",
            "regimes": f"{self.size} hidden regimes",
            "memory": "a longer memory",
            "season": "the season" if self.name == "season" else f"a {self.name}",
            "trend": "a trend",
            "covariates": f"the column {self.name!r}",
            "duration": "the time spent in the state",
        }
        return nouns[self.kind]

    @property
    def settings(self) -> str:
        """Its name with what was chosen for it, as a table shows it."""
        if self.kind in LAYERS:
            return f"{self.size} {self.kind}"
        if self.kind == "memory":
            return f"merged contexts of up to {self.size}" if self.merged else f"order {self.size}"
        details = [several(self.size, "harmonic")] if self.kind == "season" else []
        details += [
            word for word, holds in (("as codes", self.coded), ("shared", self.shared)) if holds
        ]
        return f"{self.name} ({', '.join(details)})" if details else self.name


@dataclass(frozen=True)
class Recipe:
    """Some `causes`, on a chain of order `base`, which is 0 or 1, unless memory is among them."""

    causes: tuple[Cause, ...] = ()
    base: int = 1

    @classmethod
    def of(cls, causes: Iterable[Cause], base: int = 1) -> "Recipe":
        """In one form, so that equal models are equal recipes."""
        causes = sorted(causes, key=lambda x: (KINDS.index(x.kind), -x.period, x.name))
        if any(cause.kind in PAST for cause in causes):
            base = 1
        if len(causes) > 1:
            causes = [Cause("memory", "memory", 2) if x.merged else x for x in causes]
        if not base:  # there is one row, and so nothing to share
            causes = [replace(cause, shared=False) for cause in causes]
        return cls(tuple(causes), base)

    def plus(self, cause: Cause) -> "Recipe":
        """With this cause in place of any of its name. Classes and regimes replace each other."""
        rivals = LAYERS if cause.kind in LAYERS else ()
        others = [x for x in self.causes if x.label != cause.label and x.kind not in rivals]
        return Recipe.of([*others, cause], self.base)

    def only(self, kept: Callable[[Cause], bool]) -> "Recipe":
        return Recipe.of(filter(kept, self.causes), self.base)

    def without(self, cause: Cause) -> "Recipe":
        return self.only(lambda other: other != cause)

    def of_kind(self, *kinds: str) -> list[Cause]:
        return [cause for cause in self.causes if cause.kind in kinds]

    @property
    def labels(self) -> set[str]:
        return {cause.label for cause in self.causes}

    @property
    def layer(self) -> Cause | None:
        return next(iter(self.of_kind(*LAYERS)), None)

    @property
    def order(self) -> int:
        return next((cause.size for cause in self.of_kind("memory")), self.base)

    @property
    def description(self) -> str:
        if not self.causes:
            return "one chain" if self.base else "independent symbols"
        said = joined(cause.settings for cause in self.causes)
        return said if self.order else f"{said}, of order 0"

    @property
    def terms(self) -> dict[str, Any]:
        """The options that `mk.fit_covariates` and the models with a hidden layer share."""
        columns, cycles = self.of_kind("covariates"), self.of_kind("season")
        sizes, periods = [x.size for x in cycles], [x.period for x in cycles]
        given = [None if x.name == "season" else x.period for x in cycles]
        options = {
            "covariates": [cause.name for cause in columns],
            "categorical": [cause.name for cause in columns if cause.coded],
            "season": sizes[0] if len(periods) == 1 else sizes,
            "period": given[0] if len(periods) == 1 else given,
            "trend": bool(self.of_kind("trend")),
            "duration": bool(self.of_kind("duration")),
            "fill": any(cause.blanks for cause in columns),
        }
        shared = [self.term_name(cause) for cause in self.of_kind(*TERMS) if cause.shared]
        options["shared"] = True if shared and len(shared) == len(self.of_kind(*TERMS)) else shared
        return {name: value for name, value in options.items() if value}

    def term_name(self, cause: Cause) -> str:
        """What a fit of this recipe calls the cause's term."""
        if cause.kind == "covariates":
            return cause.name
        asked = Specification(tuple(column.name for column in self.of_kind("covariates")))
        if cause.kind == "season":
            return asked.cycle_name(self.of_kind("season").index(cause))
        return asked.name(cause.kind)

    def call(self, starts: int, rng: int) -> tuple[Callable[..., Any], dict[str, Any]]:
        """The public function that fits it, and that function's options."""
        terms, layer = self.terms, self.layer
        if layer is not None:
            function = fit_hidden if layer.kind == "regimes" else fit_mixture
            search = {"starts": starts, "rng": rng} if rng else {"starts": starts}
            return function, {layer.kind: layer.size, "order": self.order, **terms, **search}
        if any(cause.merged for cause in self.causes):
            return fit_order, {"order": self.order, "merge": True}
        if not terms and self.order <= 2:
            return (fit, {}) if self.order == 1 else (fit_order, {"order": self.order})
        return fit_covariates, terms if self.order == 1 else terms | {"order": self.order}

    def code(self, starts: int, rng: int) -> str:
        function, options = self.call(starts, rng)
        return call(f"mk.{function.__name__}", "data", **options)
