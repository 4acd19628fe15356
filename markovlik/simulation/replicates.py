"""Simulate, count and fit many replicates at once, in chunks of bounded memory and time.

A chunk of paths becomes counts of its possible windows, by the blocks that `fit` would use. No
path is kept, so memory does not grow with n. The chunks are the same wherever they are run, and so
are the numbers.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from markovlik.chains.counts import Counts
from markovlik.chains.equilibrium import cut_off
from markovlik.chains.methods import Method
from markovlik.chains.objectives import TRIES, ChainObjective, estimate
from markovlik.chains.runs import Runs
from markovlik.common import Array, Progress, Seed, silent, stage, stages
from markovlik.data.counting import stretches
from markovlik.data.store import FEWEST_STRETCHES, stretch_trust
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, Outcome
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_STUDY_ESTIMATES, MAX_STUDY_LENGTH, MAX_WINDOW_SCORES
from markovlik.models import Model
from markovlik.numerics.linalg import chunks
from markovlik.numerics.paths import Paths
from markovlik.simulation.paths import true_paths
from markovlik.theory.truth import Truth

CHUNK_WORK = 400_000
"""Microseconds of searching between two reports of progress, at most."""
CHUNK_CELLS = 1 << 22
TASK_WORK = 1_000_000
"""Microseconds of work in one chunk, at most, unless it has only `FEWEST_IN_TASK` replicates."""
FEWEST_IN_TASK = 64
LONG = 200
"""From this length on, a linear model's first search is a short one."""


@dataclass(frozen=True, eq=False)
class Replicates:
    """One method's fits. The estimates and errors are (replicates, d), with NaN for no estimate."""

    method: Method
    estimate: Array
    se: Array
    robust_se: Array
    outcome: Array
    boundary: Array

    @classmethod
    def empty(cls, method: Method, count: int, d: int) -> "Replicates":
        estimate, se, robust_se = np.full((3, count, d), np.nan)
        return cls(method, estimate, se, robust_se, np.zeros(count, np.int8), np.zeros(count, bool))

    @classmethod
    def joined(cls, method: Method, parts: Sequence["Replicates"]) -> "Replicates":
        names = ("estimate", "se", "robust_se", "outcome", "boundary")
        return cls(method, *(np.concatenate([getattr(x, name) for x in parts]) for name in names))


@dataclass(frozen=True, eq=False)
class Chunk:
    """A chunk of paths: their first states, and for each width the counts by block and window."""

    first: Array
    blocks: dict[int, Array]


def work(model: Model, n: int) -> float:
    """About the most that one replicate costs by three methods, in microseconds of one core."""
    k, windows = len(model.states), model.possible.sum(axis=0) @ model.possible.sum(axis=1)
    return _search_work(model) + n * (0.08 + k / 400) + 0.01 * n**0.5 * windows


def _search_work(model: Model) -> float:
    d, k = len(model.parameters), len(model.states)
    return 300 + d * k * k * (25 + d / 2) * (1 if model.linear else 1 + d / 2)


class Runner:
    """Fits replicates of n symbols from a truth. The first of the methods is ML."""

    def __init__(self, truth: Truth, n: int, methods: Sequence[Method]) -> None:
        if n > MAX_STUDY_LENGTH:
            raise LimitError(f"A simulated chain can have {MAX_STUDY_LENGTH:,} symbols, not {n:,}.")
        self.truth, self.model, self.n = truth, truth.model, n
        self.methods = methods
        record = np.zeros(n + 1, np.uint8)
        record[-1] = 1
        self.edges = stretches(record, 1)
        self.n_blocks = len(self.edges) - 1
        widths = sorted({2, *(method.width for method in methods)})
        if n < widths[-1]:
            raise MarkovlikError(f"PL of this order needs n of at least {widths[-1]}, not {n}.")
        truth.check_width(widths[-1])
        self.windows = {w: np.unique(truth.scored(w)) for w in widths}
        d, windows = len(self.model.parameters), len(self.windows[widths[-1]])
        self.cells = max(self.n_blocks, d) * windows
        if self.cells > MAX_WINDOW_SCORES:
            raise LimitError(
                f"This chain has {windows:,} possible windows, but at this n a study of this model "
                f"can count {MAX_WINDOW_SCORES // max(self.n_blocks, d):,}. Merge states, leave "
                "out PL, or lower its order."
            )
        # A window's column, by that of its first symbols among the shorter windows, and its last.
        self.columns, shorter = {}, np.arange(truth.k)
        for w in range(2, widths[-1] + 1):
            own = np.unique(truth.scored(w))
            self.columns[w] = np.zeros(len(shorter) * truth.k, np.int32)
            before, last = np.divmod(own, truth.k)
            self.columns[w][shorter.searchsorted(before) * truth.k + last] = np.arange(len(own))
            shorter = own

    def run(
        self, replicates: int, rng: Seed, progress: Progress, executor: Executor | None = None
    ) -> dict[str, Replicates]:
        d = len(self.model.parameters)
        if replicates * d > MAX_STUDY_ESTIMATES:
            raise LimitError(
                f"A study of this model can have {MAX_STUDY_ESTIMATES // d:,} replicates, not "
                f"{replicates:,}. Run several, with different seeds."
            )
        paths = true_paths(self.truth, rng)
        in_memory = CHUNK_CELLS // max(self.cells, self.truth.k**3, 2048)
        in_time = max(FEWEST_IN_TASK, int(TASK_WORK / work(self.model, self.n)))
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

    def task(self, paths: Paths, part: slice, progress: Progress = silent) -> dict[str, Replicates]:
        """Simulate, count and fit one chunk of the replicates."""
        count, d = part.stop - part.start, len(self.model.parameters)
        results = {x.name: Replicates.empty(x, count, d) for x in self.methods}
        counting = 1 - _search_work(self.model) / work(self.model, self.n)
        chunk = self.count(paths, part, stage(progress, 0, counting))
        self._fit(chunk, results, stage(progress, counting, 1))
        return results

    def count(self, paths: Paths, part: slice, progress: Progress = silent) -> Chunk:
        k, count = self.truth.k, part.stop - part.start
        blocks = {w: np.zeros((count, self.n_blocks, len(x))) for w, x in self.windows.items()}
        tail, at = np.empty((count, 0), int), 0
        for piece in paths.pieces(part, self.n):
            if at == 0:
                first = piece[:, 0].copy()
            for w, table in blocks.items():
                before = tail[:, 1 - w :]
                symbols = np.hstack([before, piece])
                size = symbols.shape[1] - w + 1
                column = symbols[:, :size]
                for lag in range(1, w):
                    column = self.columns[lag + 1][column * k + symbols[:, lag : lag + size]]
                block = self.edges.searchsorted(at - before.shape[1] + np.arange(size), "right") - 1
                touched = table[:, block[0] : block[-1] + 1]
                place = np.arange(count)[:, None] * touched.shape[1] + (block - block[0])
                place = place * table.shape[2] + column
                touched += np.bincount(place.ravel(), minlength=touched.size).reshape(touched.shape)
            tail, at = symbols[:, 1 - w :], at + piece.shape[1]
            progress(at / self.n)
        return Chunk(first, blocks)

    def counts(self, chunk: Chunk, width: int, index: Array) -> Counts:
        """Some of a chunk's paths, as `fit` would count them."""
        k, by_block = self.truth.k, chunk.blocks[width][index]
        pairs = np.zeros((len(index), k * k))
        pairs[:, self.windows[2]] = chunk.blocks[2][index].sum(axis=1)
        blocks = None
        if self.n_blocks >= FEWEST_STRETCHES:
            sizes, trust = np.ones(self.n_blocks), stretch_trust(self.n - 1)
            blocks = Blocks(by_block, sizes, trust)
        runs, table = Runs.single(self.n - 1, chunk.first[index], k), by_block.sum(axis=1)
        return Counts(pairs.reshape(-1, k, k), self.windows[width], table, runs, lambda: blocks)

    def _fit(self, chunk: Chunk, results: dict[str, Replicates], progress: Progress) -> None:
        """What a short search does not find inside the region is searched for as `fit` would."""
        model, count = self.model, len(chunk.first)
        ml, reducible = np.empty((count, len(model.parameters))), np.zeros(count, bool)
        for out, report in stages(progress, results.values()):
            method = out.method
            rounds = [1, 3 * TRIES] if model.linear and self.n >= LONG else [3 * TRIES]
            if model.proportions or (method.is_likelihood and model.linear):
                rounds = [3 * TRIES]  # one maximum, and so one climb
            doubtful, done = np.ones(count, bool), 0.0
            for tries in rounds:
                left = np.flatnonzero(doubtful)
                for part in chunks(len(left), int(_search_work(model) * tries / 6), CHUNK_WORK):
                    index = left[part]
                    counts = self.counts(chunk, method.width, index)
                    found = estimate(model, method, counts, ml=ml[index], tries=tries)
                    doubtful[index] = ~found.found | found.boundary | found.tied.any(axis=1)
                    if method.needs_equilibrium:
                        found.outcome[reducible[index]] = Outcome.DEGENERATE
                    sandwich = _record(found, out, index)
                    if method.is_likelihood:
                        ml[index] = found.theta
                        if sandwich:
                            reducible[index[found.found]] = cut_off(sandwich).any(axis=(1, 2))
                    done = max(done, part.stop / len(left))
                    report(done)


def _record(found: Maxima[ChainObjective], out: Replicates, rows: Array) -> Sandwich | None:
    out.outcome[rows], out.boundary[rows] = found.outcome, found.boundary
    for values in (out.estimate, out.se, out.robust_se):
        values[rows] = np.nan
    if not found.found.any():
        return None
    rows, sandwich = rows[found.found], Sandwich(found.take(found.found))
    out.se[rows] = se = sandwich.errors()
    out.robust_se[rows] = sandwich.errors(robust=True)
    out.estimate[rows] = np.where(np.isnan(se), np.nan, sandwich.theta)
    return sandwich
