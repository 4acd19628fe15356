"""One model fitted by several methods, with their estimates and intervals side by side."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Generic, TypeVar, cast

import pandas as pd

from markovlik.analysis.brief import side_by_side
from markovlik.chains.fitting import fit
from markovlik.chains.hidden.result import HiddenModelFit
from markovlik.chains.result import Fit
from markovlik.common import Progress, reports_progress, silent, stages
from markovlik.composite.pieces import ML, Method
from markovlik.data import Data
from markovlik.engine.fit import IntervalTable
from markovlik.errors import or_reason
from markovlik.models import BaseModel
from markovlik.summary import Result, Section
from markovlik.text import joined

Kind = TypeVar("Kind", bound=Fit | HiddenModelFit)


@dataclass(frozen=True, eq=False, repr=False)
class MethodFits(Result, Generic[Kind]):
    """All but the fit `ml` are made when they are first asked for."""

    public = "estimates intervals fits withheld"

    data: Data
    ml: Kind
    methods: dict[str, Method]
    kind: str | None
    confidence_level: float
    _outcomes: dict[str, Kind | str] = field(default_factory=dict, kw_only=True)

    @property
    def model(self) -> BaseModel:
        return self.ml.model

    @reports_progress
    def fit_all(self, *, progress: Progress = silent) -> dict[str, Kind | str]:
        """By method, its fit or the reason why it has none."""
        self._outcomes[ML.name] = self.ml
        left = [x for x in self.methods if x not in self._outcomes]
        for method, report in stages(progress, left):
            job = partial(fit, self.ml.data, self.model, self.methods[method], progress=report)
            self._outcomes[method] = cast("Kind | str", or_reason(job))
            report(1.0)
        return self._outcomes

    @property
    def fits(self) -> dict[str, Kind]:
        return {method: x for method, x in self.fit_all().items() if not isinstance(x, str)}

    @property
    def withheld(self) -> dict[str, str]:
        """By method, the reason why it has no fit."""
        return {method: x for method, x in self.fit_all().items() if isinstance(x, str)}

    @cached_property
    def interval_tables(self) -> dict[str, IntervalTable]:
        options: dict[str, Any] = {"kind": self.kind, "confidence_level": self.confidence_level}
        return {method: x.interval_table(**options) for method, x in self.fits.items()}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {method: found.table for method, found in self.interval_tables.items()}

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Each method's estimate, SE and robust SE, side by side."""
        table = self._side_by_side({"estimate": "", "SE": " SE", "robust SE": " robust SE"})
        lacking = [m for m, x in self.tables.items() if x["robust SE"].isna().all()]
        return table.drop(columns=[f"{method} robust SE" for method in lacking])

    @cached_property
    def intervals(self) -> pd.DataFrame:
        return self._side_by_side({"low": " low", "high": " high"})

    def estimates_section(self) -> Section:
        text = f"The {self.model.name} model. SE assumes that it holds"
        text += "; robust SE does not." if self.ml.blocks is not None else "."
        for method in reversed(self.methods.values()):
            if method.order > (2 if method.name == "QL" else 1):
                text += f" {method.name} is of order {method.order}."
            elif method.title and not method.order:
                text += f" {method.title} is {method.formula}."
        notes = [f"No {method} estimate. {why}" for method, why in self.withheld.items()]
        notes += self._shared_notes({method: x.notes for method, x in self.fits.items()})
        if not self.model.free_rows and len(self.model.parameters) <= 12:
            meanings = zip(self.model.parameters, self.model.meanings, strict=True)
            notes.insert(0, "; ".join(f"{name}: {meaning}" for name, meaning in meanings) + ".")
        return Section("Estimates", text, self.estimates, notes)

    def intervals_section(self) -> Section:
        kinds = {method: [f"{x.description}."] for method, x in self.interval_tables.items()}
        notes = {method: x.notes for method, x in self.interval_tables.items()}
        text = " ".join(self._shared_notes(kinds))
        return Section("Intervals", text, self.intervals, self._shared_notes(notes))

    def side_by_side(self) -> Section:
        """Each method's estimates with their intervals, in one short table."""
        intervals = self.intervals_section()
        notes = [*self.estimates_section().notes, *intervals.notes]
        text = f"The {self.model.name} model. {intervals.text}"
        return Section("Estimates", text, side_by_side(self.tables), notes)

    def gist(self) -> str:
        return f"{self.model.name} model, {self.data.description}"

    def _side_by_side(self, columns: dict[str, str]) -> pd.DataFrame:
        parts = {
            method + suffix: table[column].to_numpy()
            for method, table in self.tables.items()
            for column, suffix in columns.items()
        }
        return pd.DataFrame(parts, self.tables[ML.name].index)

    def _shared_notes(self, by_method: dict[str, list[str]]) -> list[str]:
        """Each note once, with the methods that it is about unless it is about all."""
        about: dict[str, list[str]] = {}
        for method, notes in by_method.items():
            for note in notes:
                about.setdefault(note, []).append(method)
        return [
            note if len(methods) == len(self.fits) else f"{joined(methods)}: {note}"
            for note, methods in about.items()
        ]
