"""The transition probabilities at chosen rows of the design, with their intervals.

An interval is symmetric in the log odds. A probability of 0 or 1 has no log odds. Its interval is
Wilson's, for the number of steps at that row which the steps that rule the move out are worth.
"""

from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.covariates.design import Span
from markovlik.covariates.logit import Logit, gram
from markovlik.engine.intervals import around
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.wilson import wilson

VANISHED = 1e-5
"""A chance under this, whose log odds the data do not fix, was on its way to 0."""


class Chances(NamedTuple):
    """Arrays of one shape, with a last axis for the state moved to."""

    p: Array
    low: Array
    high: Array


def from_state(logit: Logit, sandwich: Sandwich | None, x: Array, k: int, level: float) -> Chances:
    """Of shape (the rows of x, k). A state with only one move has no sandwich."""
    p, worth = np.zeros((k, x.shape[1])), np.tile(logit.span.worth(x), (k, 1))
    margin, targets = np.zeros(p.shape), logit.targets
    if sandwich is None:
        p[targets] = 1
    else:
        theta = sandwich.theta[0]
        fitted = logit.chances(theta, x)
        # The slopes of log p, which keep their size where p vanishes.
        slopes = np.eye(len(fitted))[1:, :, None] - fitted[1:, None]
        gradients = (slopes[:, None] * x[:, None]).reshape(len(theta), -1)
        df = np.tile(logit.degrees(x), len(fitted))
        margins = sandwich.margins(gradients[None], level, df)
        margin[targets] = fitted * margins.reshape(fitted.shape)
        p[targets] = fitted
        unfixed = np.isnan(margin)
        p = np.select([~unfixed, p < VANISHED, p > 1 - VANISHED], [p, 0, 1], np.nan)
        if len(vanished := np.flatnonzero((p[targets] == 0).any(axis=1))):
            never = logit.chances(theta, logit.x) < VANISHED
            for j in vanished:
                worth[targets[j]] = Span(gram(logit.x, logit.counts * never[j])).worth(x)
    low, high = np.moveaxis(around(p, margin, "logit"), -1, 0)
    most = np.nan_to_num(wilson(0, worth, level)[1], nan=1)
    rivals = np.where(p == 0, most, 0)
    least = 1 - np.maximum(rivals.max(axis=0), np.minimum(rivals[targets].sum(axis=0), 1))
    low = np.select([p == 0, p == 1], [0, least], low)
    return Chances(p.T, low.T, np.select([p == 0, p == 1], [most, 1], high).T)
