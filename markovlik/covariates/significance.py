"""Does a term matter? The score test, from the fit without it.

The score test holds its level with rare moves, where the likelihood ratio does not, and needs no
finite estimate of the term's effects. Its robust law takes the blocks' scores from the full fit,
so that a real effect does not count as noise. The p-value is the larger of the two.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from markovlik.common import Array, Progress, silent, stages
from markovlik.covariates.logit import Joint, Logit
from markovlik.engine.nested import Test, nested_test
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima

UNTESTED = Test(np.nan, 0, np.nan, np.nan)


class Without:
    """The fit with some `columns` of the design held at 0, and the `gain` in log L from them."""

    def __init__(
        self, whole: Sandwich, states: list[Sandwich], columns: Array, progress: Progress = silent
    ) -> None:
        self._whole, self._columns, self._states, self.gain = whole, columns, [], 0.0
        for full, report in stages(progress, states):
            logit = full.objective
            smaller = logit.within(~columns).climb(report)
            theta = np.zeros(logit.sums.shape)
            theta[:, ~columns] = smaller.theta.reshape(len(theta), -1)
            self._states.append(_moved(full, full.maxima.moved(theta.reshape(1, -1))))
            gain = max(float(full.maxima.value[0] - smaller.value[0]), 0) * logit.terms
            self.gain += gain if smaller.found[0] else np.nan

    @cached_property
    def overall(self) -> Test:
        """The test of all the columns' effects together."""
        joint: Joint = self._whole.objective
        null = _moved(self._whole, joint.joined([state.maxima for state in self._states]))
        each = [self._contrasts(state, slice(None)) for state in self._states]
        sizes = [part.shape[1] for part in each]
        if not sum(sizes) or np.isnan(self.gain):
            return UNTESTED
        df = np.average([self._degrees(state.objective) for state in self._states], weights=sizes)
        return _score_test(null, block_diag(*each), float(df))

    @cached_property
    def by_move(self) -> list[Test]:
        """The test of each move's effects, in the order of the parameters."""
        tests = []
        for state in self._states:
            df = self._degrees(state.objective)
            for move in range(len(state.objective.sums)):
                contrasts = self._contrasts(state, move)
                testable = contrasts.size and not np.isnan(self.gain)
                tests.append(_score_test(state, contrasts, df) if testable else UNTESTED)
        return tests

    def _contrasts(self, state: Sandwich, moves: int | slice) -> Array:
        """The combinations of these moves' effects that the data could show."""
        wanted = np.zeros(state.objective.sums.shape, bool)
        wanted[moves] = self._columns
        places = np.flatnonzero(wanted)
        flat = state.flat[0][places]
        leans, directions = np.linalg.eigh(flat @ flat.T)
        contrasts = np.zeros((wanted.size, len(places)))
        contrasts[places] = directions
        return contrasts[:, leans < state.objective.region.lean**2]

    def _degrees(self, logit: Logit) -> float:
        return float(logit.degrees(np.eye(len(logit.x))[:, self._columns]).mean())


def _moved(full: Sandwich, maxima: Maxima[Any]) -> Sandwich:
    null = Sandwich(maxima)
    null.blocks = full.blocks
    return null


def _score_test(null: Sandwich, contrasts: Array, df: float) -> Test:
    null.df, bread = df, contrasts.T @ null.bread[0]
    step = bread @ null.objective.evaluated(null.theta[0])[1]
    return nested_test(null, contrasts, step @ np.linalg.solve(bread @ contrasts, step))
