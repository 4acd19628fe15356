"""Simulate, count and fit many replicates at once, in chunks of bounded memory and time.

A chunk of paths becomes counts of its possible words, by the blocks that `fit` would use. No
path is kept, so memory does not grow with n. The chunks are the same wherever they are run, and so
are the numbers.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from markovlik.chains.counts import Counts, Tally
from markovlik.chains.equilibrium import cut_off
from markovlik.chains.objectives import TRIES, estimate, has_one_maximum
from markovlik.chains.runs import Runs
from markovlik.common import Array, Progress, Seed, silent, stage, stages
from markovlik.composite.by_lag import PAIRS, Pattern, patterns
from markovlik.composite.information import cells
from markovlik.composite.pieces import Method
from markovlik.data.counting import stretches
from markovlik.data.store import FEWEST_STRETCHES, stretch_trust
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, Outcome
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_STUDY_ESTIMATES, MAX_STUDY_LENGTH, MAX_WINDOW_SCORES
from markovlik.models import BaseModel, HiddenModel, Model
from markovlik.numerics.linalg import chunks
from markovlik.numerics.paths import Paths
from markovlik.simulation.paths import true_paths
from markovlik.theory.truth import Truth

CHUNK_WORK = 400_000
"""Microseconds of searching between two reports of progress, at most."""
CHUNK_CELLS = 1 << 22
TASK_WORK = 4_000_000
"""Microseconds of work in one chunk, at most, unless it has only `FEWEST_IN_TASK` replicates."""
FEWEST_IN_TASK = 64
LONG = 200
"""From this length on, a linear model's first search is a short one."""


@dataclass(frozen=True, eq=False)
class Replicates:
    """One method's fits. The estimates and errors are (replicates, d), with NaN for no estimate.

    `reducible` marks the degenerate fits whose fault is that there is no one equilibrium.
    """

    method: Method
    estimate: Array
    se: Array
    robust_se: Array
    outcome: Array
    boundary: Array
    reducible: Array

    @classmethod
    def empty(cls, method: Method, count: int, d: int) -> "Replicates":
        estimate, se, robust_se = np.full((3, count, d), np.nan)
        boundary, reducible = np.zeros((2, count), bool)
        return cls(method, estimate, se, robust_se, np.zeros(count, np.int8), boundary, reducible)

    @classmethod
    def joined(cls, method: Method, parts: Sequence["Replicates"]) -> "Replicates":
        names = ("estimate", "se", "robust_se", "outcome", "boundary", "reducible")
        return cls(method, *(np.concatenate([getattr(x, name) for x in parts]) for name in names))

    def record(self, found: Maxima, rows: Array) -> Sandwich | None:
        """Fill in these rows. Gives the sandwich of those that have an estimate."""
        self.outcome[rows], self.boundary[rows] = found.outcome, found.boundary
        for values in (self.estimate, self.se, self.robust_se):
            values[rows] = np.nan
        if not found.found.any():
            return None
        rows, sandwich = rows[found.found], Sandwich(found.take(found.found))
        self.se[rows] = se = sandwich.errors()
        self.robust_se[rows] = sandwich.errors(robust=True)
        self.estimate[rows] = np.where(np.isnan(se), np.nan, sandwich.theta)
        return sandwich


@dataclass(frozen=True, eq=False)
class Chunk:
    """A chunk of paths: their first states, and each pattern's counts by block and word."""

    first: Array
    blocks: dict[Pattern, Array]


def work(model: BaseModel, n: int) -> float:
    """About the most that one replicate costs by three methods, in microseconds of one core."""
    if isinstance(model, HiddenModel):
        return (8000 + 2 * n) * (len(model.parameters) / 3) ** 2
    k, windows = len(model.states), model.possible.sum(axis=0) @ model.possible.sum(axis=1)
    return _search_work(model) + n * (0.08 + k / 400) + 0.01 * n**0.5 * windows


def _search_work(model: BaseModel) -> float:
    d, k = len(model.parameters), len(model.states)
    return 300 + d * k * k * (25 + d / 2) * (1 if model.linear else 1 + d / 2)


class BaseRunner:
    """Fits replicates of n symbols, a chunk at a time. Each takes about `cells` numbers to hold."""

    model: BaseModel
    methods: Sequence[Method]
    n: int
    n_blocks: int
    cells: int
    fewest_in_task = FEWEST_IN_TASK

    def paths(self, rng: Seed) -> Paths:
        raise NotImplementedError

    def task(self, paths: Paths, part: slice, progress: Progress = silent) -> dict[str, Replicates]:
        """Simulate, count and fit one chunk of the replicates."""
        raise NotImplementedError

    def run(
        self, replicates: int, rng: Seed, progress: Progress, executor: Executor | None = None
    ) -> dict[str, Replicates]:
        d = len(self.model.parameters)
        if replicates * d > MAX_STUDY_ESTIMATES:
            raise LimitError(
                f"A study of this model can have {MAX_STUDY_ESTIMATES // d:,} replicates, not "
                f"{replicates:,}. Run several, with different seeds."
            )
        paths = self.paths(rng)
        in_memory = CHUNK_CELLS // max(self.cells, len(self.model.states) ** 3, 2048)
        in_time = max(self.fewest_in_task, int(TASK_WORK / work(self.model, self.n)))
        parts = list(chunks(replicates, 1, min(in_memory, in_time)))
        if executor is None:
            sizes = [part.stop - part.start for part in parts]
            done = [self.task(paths, *each) for each in stages(progress, parts, sizes)]
        else:
            futures, done = [executor.submit(self.task, paths, part) for part in parts], []
            try:
                for part, future in zip(parts, futures, strict=True):
                    done.append(future.result())
                    progress(part.stop / replicates)
            finally:
                for future in futures[len(done) :]:
                    future.cancel()
        return {x.name: Replicates.joined(x, [one[x.name] for one in done]) for x in self.methods}


class Runner(BaseRunner):
    """Fits replicates of n symbols from a truth. The first of the methods is ML."""

    model: Model

    def __init__(self, truth: Truth, n: int, methods: Sequence[Method]) -> None:
        if n > MAX_STUDY_LENGTH:
            raise LimitError(f"A simulated chain can have {MAX_STUDY_LENGTH:,} symbols, not {n:,}.")
        self.truth, self.model, self.n = truth, truth.model, n
        self.methods = methods
        record = np.zeros(n + 1, np.uint8)
        record[-1] = 1
        self.edges = stretches(record, 1)
        self.n_blocks = len(self.edges) - 1
        cells(self.model, methods)
        widest = max(methods, key=lambda method: method.in_chain.width)
        if n < (width := widest.in_chain.width):
            raise MarkovlikError(f"{widest.label} needs n of at least {width}, not {n}.")
        counted = {PAIRS, *(x for method in methods for x in patterns(method, truth.k))}
        possible = {pattern: truth.words_at(pattern.sites) > 0 for pattern in counted}
        self.words = {pattern: np.flatnonzero(occurs) for pattern, occurs in possible.items()}
        self.columns = {pattern: np.cumsum(occurs) - 1 for pattern, occurs in possible.items()}
        each, words = max(self.n_blocks, len(self.model.parameters)), self.words.values()
        self.cells = each * sum(map(len, words))
        if self.cells > MAX_WINDOW_SCORES:
            raise LimitError(
                f"These methods count {self.cells // each:,} possible words of this chain, but at "
                f"this n a study of this model can count {MAX_WINDOW_SCORES // each:,}. Merge "
                "states, or leave out the widest method."
            )

    def paths(self, rng: Seed) -> Paths:
        return true_paths(self.truth, rng)

    def task(self, paths: Paths, part: slice, progress: Progress = silent) -> dict[str, Replicates]:
        count, d = part.stop - part.start, len(self.model.parameters)
        results = {x.name: Replicates.empty(x, count, d) for x in self.methods}
        counting = 1 - _search_work(self.model) / work(self.model, self.n)
        chunk = self.count(paths, part, stage(progress, 0, counting))
        self._fit(chunk, results, stage(progress, counting, 1))
        return results

    def count(self, paths: Paths, part: slice, progress: Progress = silent) -> Chunk:
        k, count = self.truth.k, part.stop - part.start
        blocks = {x: np.zeros((count, self.n_blocks, len(self.words[x]))) for x in self.words}
        tail, at, widest = np.empty((count, 0), int), 0, max(blocks).width
        for piece in paths.pieces(part, self.n):
            if at == 0:
                first = piece[:, 0].copy()
            known = np.hstack([tail, piece])
            for pattern, table in blocks.items():
                before = min(pattern.width - 1, tail.shape[1])
                symbols = known[:, tail.shape[1] - before :]
                size = symbols.shape[1] - pattern.width + 1
                word, *rest = (symbols[:, site : site + size] for site in pattern.sites)
                for symbol in rest:
                    word = word * k + symbol
                column = self.columns[pattern][word]
                block = self.edges.searchsorted(at - before + np.arange(size), "right") - 1
                touched = table[:, block[0] : block[-1] + 1]
                place = np.arange(count)[:, None] * touched.shape[1] + (block - block[0])
                place = place * table.shape[2] + column
                touched += np.bincount(place.ravel(), minlength=touched.size).reshape(touched.shape)
            tail, at = known[:, 1 - widest :], at + piece.shape[1]
            progress(at / self.n)
        return Chunk(first, blocks)

    def counts(self, chunk: Chunk, method: Method, index: Array) -> Counts:
        """Some of a chunk's paths, as `fit` would count them."""
        k, tallies = self.truth.k, {}
        for pattern in {PAIRS, *patterns(method, k)}:
            by_block, blocks = chunk.blocks[pattern][index], None
            if self.n_blocks >= FEWEST_STRETCHES:
                blocks = Blocks(by_block, np.ones(self.n_blocks), stretch_trust(self.n - 1))
            tallies[pattern] = Tally(self.words[pattern], by_block.sum(axis=1), blocks)
        pairs = np.zeros((len(index), k * k))
        pairs[:, self.words[PAIRS]] = tallies[PAIRS].table
        runs = Runs.single(self.n - 1, chunk.first[index], k)
        return Counts(pairs.reshape(-1, k, k), runs, tallies)

    def _fit(self, chunk: Chunk, results: dict[str, Replicates], progress: Progress) -> None:
        """What a short search does not find inside the region is searched for as `fit` would."""
        model, count = self.model, len(chunk.first)
        ml, reducible = np.empty((count, len(model.parameters))), np.zeros(count, bool)
        for out, report in stages(progress, results.values()):
            method = out.method
            rounds = [1, 3 * TRIES] if model.linear and self.n >= LONG else [3 * TRIES]
            if has_one_maximum(model, method) or (method.is_likelihood and model.linear):
                rounds = [3 * TRIES]  # one maximum, and so one climb
            doubtful, done = np.ones(count, bool), 0.0
            for tries in rounds:
                left = np.flatnonzero(doubtful)
                for part in chunks(len(left), int(_search_work(model) * tries / 6), CHUNK_WORK):
                    index = left[part]
                    counts = self.counts(chunk, method, index)
                    found = estimate(model, method, counts, ml=ml[index], tries=tries)
                    doubtful[index] = ~found.found | found.boundary | found.tied.any(axis=1)
                    if method.needs_equilibrium:
                        found.outcome[reducible[index]] = Outcome.DEGENERATE
                        vanishing = found.objective.vanishing(found.theta).any(axis=(1, 2))
                        apart = reducible[index] | ~vanishing
                        out.reducible[index] = apart & (found.outcome == Outcome.DEGENERATE)
                    sandwich = out.record(found, index)
                    if method.is_likelihood:
                        ml[index] = found.theta
                        if sandwich:
                            reducible[index[found.found]] = cut_off(sandwich).any(axis=(1, 2))
                    done = max(done, part.stop / len(left))
                    report(done)
