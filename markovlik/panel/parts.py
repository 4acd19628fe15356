"""What the parts of a panel's likelihood have in common."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.errors import DataError
from markovlik.panel.model import RateModel
from markovlik.panel.periods import Pieces
from markovlik.panel.terms import values_in
from markovlik.text import several

CELLS = 300_000
"""Numbers in the largest working array of one chunk of intervals."""


class Share(NamedTuple):
    """A part of the log-likelihood with its derivatives in θ.

    `each`, where it was asked for, holds some visits, and the time and score of what each opens.
    The Hessian may then be left unfinished.
    """

    value: float
    gradient: Array
    hessian: Array
    each: tuple[Array, Array, Array] | None


class Visits:
    """A panel as a model sees it. `x` has each visit's values of the covariates."""

    def __init__(self, model: RateModel, panel: Panel, x: Array | None = None) -> None:
        self.model, self.panel = model, panel
        self.x = self._values() if x is None else x

    def _values(self) -> Array:
        x = np.empty((len(self.panel.time), len(self.model.covariates)))
        for column, term in zip(x.T, self.model.covariates.values(), strict=True):
            column[:] = values_in(self.panel, term)
        return x

    @cached_property
    def pattern(self) -> Array:
        """A number for each visit, equal where the covariates are."""
        return row_codes(*self.x.T) if self.x.size else np.zeros(len(self.x), int)

    @cached_property
    def first(self) -> Array:
        """Whether each visit is its subject's first."""
        return np.append(True, self.panel.last[:-1])

    @cached_property
    def begins(self) -> Array:
        """The visits from which the likelihood starts afresh: first ones, and sure sights."""
        return self.model.sure[self.panel.state] | self.first

    @cached_property
    def known(self) -> Array:
        """The visits whose true state is known."""
        return self.begins & ~np.isin(self.panel.state, self.model.entries)

    @cached_property
    def opening(self) -> Array:
        """The visits that open an interval, but for those after a sure sight of a final state."""
        model, panel = self.model, self.panel
        latest = np.maximum.accumulate(self.begins * np.arange(len(panel.state)))
        final = model.sure & (model.codes @ model.absorbing)
        return panel.opening[~final[panel.state[latest[panel.opening]]]]

    def generators(self, visits: Array, period: Array) -> tuple[Array, Array]:
        """The distinct rows of z for these visits in these periods, and which is each one's."""
        count = np.ptp(period) + 1 if len(period) else 1
        codes = self.pattern[visits] * count + period
        _, heads, which = np.unique(codes, return_index=True, return_inverse=True)
        return self.model.z(self.x[visits[heads]], period[heads]), which

    def pieces(self, opening: Array) -> Pieces:
        """Intervals cut where the rates change."""
        return self.model.periods.pieces(*self.stretches(opening))

    def stretches(self, opening: Array) -> tuple[Array, Array]:
        """The start and the length of some intervals."""
        start = self.panel.time[opening]
        return start, self.panel.time[opening + 1] - start


def from_known_state(panel: Panel, k: int) -> Panel:
    """The panel less the censored visits that come before a subject's first known state."""
    if len(panel.states) == k:
        return panel
    seen = pd.Series(panel.state < k).groupby(panel.subject).cummax().to_numpy()
    if seen.all():
        return panel
    note = (
        f"Left out, as censored before any known state: {several((~seen).sum(), 'visit')}, the "
        f"first on line {panel.line[~seen].min()}."
    )
    panel = panel.take(np.flatnonzero(seen), note)
    if not panel.n_intervals:
        raise DataError("No subject has a visit after one whose state is known.")
    return panel


def row_codes(first: Array, *others: Array) -> Array:
    """A whole number for each row, equal for equal rows, in the order of first appearance.

    >>> row_codes(np.array([1, 1, 2, 1]), np.array([0.5, 0.7, 0.5, 0.5])).tolist()
    [0, 1, 2, 0]
    """
    codes = pd.factorize(first)[0]
    for column in others:
        own, values = pd.factorize(column, use_na_sentinel=False)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes
