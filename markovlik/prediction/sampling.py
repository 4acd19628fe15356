"""New symbols from a process, on the records, times, columns and first symbols of some data.

A long run is cut into stretches that advance side by side, each from a guess at its past. Those
whose guess was wrong are drawn again from the same uniform numbers, until none is. Paths that share
their uniforms soon meet, so a few passes are enough, and the result is that of one plain loop.
"""

import math
from dataclasses import replace

import numpy as np

from markovlik.common import Array
from markovlik.data import Data, Sequences
from markovlik.data.counting import spans
from markovlik.numerics import chain
from markovlik.numerics.linalg import chunks
from markovlik.prediction.forecasting import with_codes
from markovlik.prediction.process import NEVER, FirstOrder, Layer, Process
from markovlik.prediction.steps import Past, Steps
from markovlik.prediction.timeline import with_whole_gaps

SHORTEST_STRETCH = 100


def simulate(process: Process, like: Data, rng: np.random.Generator) -> Sequences:
    """A column's value that is missing is taken to be the usual one."""
    if process.layer is not None and process.layer.switches is not None:
        like = with_whole_gaps(like)
    steps = Steps(like)
    firsts = np.flatnonzero(steps.opens_run)
    lengths, codes = np.diff(firsts, append=len(steps)), steps.codes.copy()
    if isinstance(process, FirstOrder):
        codes[steps.at + 1] = _paths(process.matrix, steps.state[firsts], lengths, rng)
    elif len(steps):
        hidden = np.zeros(len(steps), np.intp)
        if process.layer is not None:
            hidden = _hidden_states(process.layer, steps, rng)
        walk = _Walk(process, process.past(steps, {}), hidden, rng.random(len(steps)))
        codes[steps.at + 1] = walk.symbols(steps.depth)
    return _labelled(with_codes(steps.data, codes), like)


class _Walk:
    """`given` has each step's setting, and the true past of the first step of each run."""

    def __init__(self, process: Process, given: Past, hidden: Array, uniforms: Array) -> None:
        self.process, self.given, self.hidden, self.uniforms = process, given, hidden, uniforms
        self.drawn = np.zeros(len(hidden), np.intp)

    def symbols(self, depth: Array) -> Array:
        length = max(SHORTEST_STRETCH, math.isqrt(len(depth)))
        firsts = np.flatnonzero(depth % length == 0)
        lengths, joined = np.diff(firsts, append=len(depth)), np.flatnonzero(depth[firsts] > 0)
        # A memory is the age, and then the history.
        begins = np.vstack([self.given.age[firsts], self.given.history[:, firsts]]).astype(np.intp)
        ends, again = begins.copy(), np.arange(len(firsts))
        while len(again):
            for some in chunks(len(again), len(self.process.states), 1 << 19):
                which = again[some]
                ends[:, which] = self._run(begins[:, which], firsts[which], lengths[which])
            again = joined[(begins[:, joined] != ends[:, joined - 1]).any(axis=0)]
            begins[:, again] = ends[:, again - 1]
        return self.drawn

    def _run(self, memory: Array, firsts: Array, lengths: Array) -> Array:
        """Draw some stretches, and give the memory at the end of each."""
        for t in range(lengths.max()):
            going = np.flatnonzero(lengths > t)
            step = firsts[going] + t
            past = Past(memory[1:, going], memory[0, going], self.given.setting[:, step])
            chances = self.process.onward(past)[self.hidden[step], np.arange(len(step))]
            self.drawn[step] = drawn = _draw(chances, self.uniforms[step])
            after = past.after(drawn)
            memory[1:, going] = after.history
            if self.process.uses_age:
                memory[0, going] = after.age
        return memory


def _hidden_states(layer: Layer, steps: Steps, rng: np.random.Generator) -> Array:
    """The hidden state that governs each step. A record's first is drawn given its first symbol."""
    firsts = np.flatnonzero(np.diff(steps.record, prepend=-1))
    counts = np.diff(firsts, append=len(steps))
    weights = layer.start * np.fmax(layer.opening.T[steps.state[firsts]], NEVER)
    first = _draw(weights, rng.random(len(firsts)))
    if layer.switches is None:
        return first.repeat(counts)
    switches_before = steps.at - steps.at[firsts].repeat(counts) + (0 if layer.own_opening else 1)
    lengths = switches_before[firsts + counts - 1]
    offsets = np.cumsum(lengths) - lengths
    path = np.insert(_paths(layer.switches, first, lengths, rng), offsets, first)
    return path[(offsets + np.arange(len(firsts))).repeat(counts) + switches_before]


def _paths(matrix: Array, firsts: Array, lengths: Array, rng: np.random.Generator) -> Array:
    """The states after each of `firsts` in a first-order chain, end to end."""
    matrix = np.where(np.isnan(matrix).any(axis=1, keepdims=True), np.eye(len(matrix)), matrix)
    paths, offsets = np.zeros(lengths.sum(), np.intp), np.cumsum(lengths) - lengths
    size = np.frexp(lengths)[1]  # runs of about one length go side by side
    for runs in (np.flatnonzero(size == each) for each in np.unique(size[lengths > 0])):
        longest = lengths[runs].max()
        drawn = chain.follow(matrix, firsts[runs].astype(np.intp), rng.random((len(runs), longest)))
        paths[spans(offsets[runs], lengths[runs])] = drawn[np.arange(longest) < lengths[runs, None]]
    return paths


def _draw(weights: Array, uniforms: Array) -> Array:
    """A column for each row of weights."""
    sums = weights.cumsum(axis=1)
    return np.count_nonzero(sums <= uniforms[:, None] * sums[:, -1:], axis=1)


def _labelled(simulated: Sequences, like: Data) -> Sequences:
    """Marked as simulated, and with the groups made of the new records."""
    simulated = replace(simulated, notes=["These data are simulated."], head=None, regions={})
    sizes = [len(group.starts) for group in like.groups.values()]
    names = [name for group in like.groups.values() for name in group.names]
    records = np.arange(len(names))
    if len(set(names)) == len(names) and set(names) <= set(like.names):
        number = {name: i for i, name in enumerate(like.names)}
        records = np.array([number[name] for name in names], np.intp)
    if sum(sizes) != len(like.starts):
        return replace(simulated, groups={})
    members = np.split(records, np.cumsum(sizes)[:-1])
    groups = {name: simulated.take(own) for name, own in zip(like.groups, members, strict=True)}
    return replace(simulated, groups=groups)
