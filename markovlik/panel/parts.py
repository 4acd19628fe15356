"""What the parts of a panel's likelihood have in common."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.panel.model import RateModel

CELLS = 300_000
"""Numbers in the largest working array of one chunk of intervals."""


class Share(NamedTuple):
    """A part of the log-likelihood with its derivatives in θ.

    `each`, where it was asked for, holds some visits and the score of what each of them opens.
    The Hessian may then be left unfinished.
    """

    value: float
    gradient: Array
    hessian: Array
    each: tuple[Array, Array] | None


class Visits:
    """A panel as a model sees it."""

    def __init__(self, model: RateModel, panel: Panel) -> None:
        self.model, self.panel = model, panel
        self.x = model.encode(panel.covariates)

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
        codes = self.pattern[visits] * (len(self.model.cuts) + 1) + period
        _, heads, which = np.unique(codes, return_index=True, return_inverse=True)
        return self.model.z(self.x[visits[heads]], period[heads]), which

    def pieces(self, opening: Array) -> tuple[Array, Array, Array]:
        """Intervals cut where the rates change: each piece's interval, period and length."""
        time = self.panel.time
        spans = self.model.spans(time[opening], time[opening + 1] - time[opening])
        interval, period = spans.nonzero()
        return interval, period, spans[interval, period] / self.model.unit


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
