"""What the processes of models with terms share: the design's columns for any steps."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data import Data
from markovlik.errors import ModelError
from markovlik.prediction.process import Process
from markovlik.prediction.steps import Past
from markovlik.text import listed
from markovlik.transitions import variables
from markovlik.transitions.frame import ModelFrame
from markovlik.transitions.seasons import Season
from markovlik.transitions.terms import Category, Duration, Earlier, Term, Trend


class WithTerms(Process):
    """Its setting has a row for each term whose values come from outside the chain."""

    def __init__(self, frame: ModelFrame) -> None:
        self.states, self.order = frame.data.states, frame.specification.order
        self.design, self._times = frame.design, frame.data.times
        self._fills = frame.specification.fill
        terms = list(frame.design.variables.values())
        self.outside = [term for term in terms if not isinstance(term, Earlier | Duration)]
        self.uses_age = any(isinstance(term, Duration) for term in terms)

    @property
    def has_setting(self) -> bool:  # type: ignore[override]
        return bool(self.outside)

    def setting(self, data: Data, at: Array, fill: Mapping[str, object] | None = None) -> Array:
        columns = [term.name for term in self.outside if not isinstance(term, Season | Trend)]
        if strange := [name for name in fill or {} if name not in columns]:
            raise ModelError(
                f"The model has no column {listed(strange)}. Its columns are: "
                f"{listed(columns, 20) or 'none'}. The time and the past come from the history."
            )
        rows = [self._values(term, data, at, fill) for term in self.outside]
        return np.reshape(rows, (len(rows), len(at)))

    def held(self, setting: Array) -> list[str]:
        clock = self._times.name if self._times else None
        return [
            f"{term.name} at {term.write(value)}"
            for term, value in zip(self.outside, setting, strict=True)
            if not isinstance(term, Season | Trend) and term.name != clock
        ]

    def columns(self, past: Past) -> Array:
        """The (columns, steps) of the design; NaN for a step that lacks a term's value."""
        values = dict(zip((term.name for term in self.outside), past.setting, strict=True))
        known = ~np.isnan(past.setting).any(axis=0)
        for name, term in self.design.variables.items():
            if isinstance(term, Duration):
                values[name] = past.age
            elif isinstance(term, Category):
                given = past.history[term.lag] if isinstance(term, Earlier) else values[name]
                values[name] = self._levels[name][np.nan_to_num(given).astype(np.intp)]
                known &= values[name] >= 0
        return np.where(known, self.design.columns(values, len(past.age)), np.nan)

    @cached_property
    def _levels(self) -> dict[str, Array]:
        """For each category, the design's level for each state, or for each level in a setting."""
        given = {term.name: term.levels for term in self.outside if isinstance(term, Category)}
        return {
            name: np.append(pd.Index(term.levels).get_indexer(given.get(name, self.states)), -1)
            for name, term in self.design.variables.items()
            if isinstance(term, Category)
        }

    def _values(
        self, term: Term, data: Data, at: Array, fill: Mapping[str, object] | None
    ) -> Array:
        if isinstance(term, Season | Trend):
            return variables.values_in(term, data, at, self._times)
        instead = term.read(fill[term.name]) if fill and term.name in fill else term.usual
        if fill is not None and not variables.has_column(data, term.name):
            return np.full(len(at), instead)
        values = variables.values_in(term, data, at, self._times)
        lacking = np.nan if fill is None and not self._fills else instead
        return np.where(np.isfinite(values), values, lacking)
