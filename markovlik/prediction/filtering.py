"""A process run over some data: each step's chances given the past, and the hidden states' laws."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.special import softmax

from markovlik.common import Array
from markovlik.data import Data
from markovlik.numerics.forward import Forward
from markovlik.numerics.linalg import chunks
from markovlik.prediction.process import NEVER, Layer, Process
from markovlik.prediction.steps import Steps, alike
from markovlik.prediction.timeline import SWITCH, Timeline, with_whole_gaps


class Filter:
    """Steps with the same past and the same next state are of one `kind`, and are worked once.

    `fill` is as in `Process.setting`.
    """

    def __init__(
        self, process: Process, data: Data, fill: Mapping[str, object] | None = None
    ) -> None:
        has_regimes = process.layer is not None and process.layer.switches is not None
        self.process, self.data = process, with_whole_gaps(data) if has_regimes else data
        self.steps = steps = Steps(self.data)
        past = process.past(steps, fill)
        values = *past.history, past.age, *past.setting, steps.following
        kind, example = alike(values, len(steps))
        self.kind = kind.astype(np.min_scalar_type(-len(example) - steps.k - 1))
        self.past, self._following = past.take(example), steps.following[example]

    @property
    def layer(self) -> Layer:
        assert self.process.layer is not None
        return self.process.layer

    @cached_property
    def left_out(self) -> Array:
        """Which kinds of step lack the value of a term."""
        return np.asarray(np.isnan(self.past.setting).any(axis=0))

    @cached_property
    def emitted(self) -> Array:
        """Each hidden state's chance of each kind of step: (K, kinds), NaN if not known."""
        count = 1 if self.process.layer is None else len(self.layer.start)
        found = np.empty((count, len(self._following)))
        for some in chunks(found.shape[1], count * self.steps.k, 1 << 20):
            chances = self.process.chances(self.past.take(some))
            found[:, some] = chances[:, np.arange(chances.shape[1]), self._following[some]]
        return np.where(self.left_out, np.nan, found)

    def observed(self) -> Array:
        """The chance, given the past, of the symbol that each step goes to."""
        if self.process.layer is None:
            return self.emitted[0, self.kind]
        chances = sum(map(np.multiply, self.ahead, (row[self.kind] for row in self.emitted)))
        return np.where(chances < NEVER * 1e10, 0, chances)

    def predicted(self, most: int | None = None) -> Array:
        """The (steps, k) chances of each next state given the past, for the first `most`."""
        kind = self.kind[:most]
        found = np.empty((len(kind), self.steps.k))
        for some in chunks(len(kind), self.steps.k, 1 << 19):
            chances = self.process.chances(self.past.take(kind[some]))
            if self.process.layer is not None:
                chances = chances * self.ahead[:, some, None]
            found[some] = chances.sum(axis=0)
        found[self.left_out[kind]] = np.nan
        return found

    @cached_property
    def ahead(self) -> Array:
        """The law of the hidden state that governs each step, given the past alone: (K, steps)."""
        return self.hidden_at(self.steps.at + 1)

    def hidden_at(self, positions: Array) -> Array:
        """The law of the hidden state at these positions, given the earlier symbols."""
        if self.layer.switches is None:
            logs = self._logs()
            record = self.data.starts.searchsorted(positions, "right") - 1
            before = logs.cumsum(axis=1) - logs
            own = before[:, positions] - before[:, self.data.starts[record]]
            return softmax(self._log_start + own, axis=0)
        before = self._forward.filtered(self._matrices)[:, positions]
        switching = self._timeline.moves[positions] == SWITCH
        return np.where(switching, self.layer.switches.T @ before, before)

    def posterior(self) -> Array:
        """Given all the data, the law of each record's class, or of the regime at each position."""
        if self.layer.switches is None:
            logs = np.add.reduceat(self._logs(), self.data.starts.astype(np.intp), axis=1)
            return softmax(self._log_start + logs, axis=0)
        laws = self._forward.posterior(self._matrices)
        if len(self.data.starts) == 1:  # a long record is spared a copy
            return laws[:, :-1]
        return np.delete(laws, self.data.starts - 1, axis=1)

    def path(self) -> Array:
        """The regime at each position on the likeliest path as a whole, which is Viterbi's."""
        return np.delete(self._forward.path(self._matrices), self.data.starts - 1)

    @cached_property
    def _timeline(self) -> Timeline:
        return Timeline(self.steps, self.kind, len(self._following), self.layer.own_opening)

    @cached_property
    def _chances(self) -> Array:
        """Of each emission. One that no hidden state could make says nothing about them."""
        nothing = np.ones((len(self.emitted), 1))
        chances = np.hstack([self.emitted, self.layer.opening, nothing])
        possible = (chances > NEVER).any(axis=0)
        return np.where(possible, np.fmax(chances, NEVER), 1)

    @cached_property
    def _forward(self) -> Forward:
        which, moves, _ = self._timeline.factors
        return Forward(which, len(moves))

    @cached_property
    def _matrices(self) -> Array:
        assert self.layer.switches is not None
        start, switches = np.fmax(self.layer.start, NEVER), np.fmax(self.layer.switches, NEVER)
        return self._timeline.matrices(start, switches, self._chances)

    @property
    def _log_start(self) -> Array:
        return np.log(np.fmax(self.layer.start, NEVER))[:, None]

    def _logs(self) -> Array:
        return np.log(self._chances)[:, self._timeline.emissions]
