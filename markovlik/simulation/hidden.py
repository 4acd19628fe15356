"""The replicates of a hidden model. ML reads whole paths, so a chunk of them is kept."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from markovlik.chains.hidden import search
from markovlik.chains.hidden.composite import WordObjective
from markovlik.chains.hidden.counts import Layout, WordCounts
from markovlik.chains.hidden.fitting import why_unidentified
from markovlik.chains.hidden.likelihood import HiddenLikelihoods
from markovlik.common import Array, Progress, Seed, silent, stage, stages
from markovlik.composite.pieces import Method
from markovlik.data import counting
from markovlik.data.sequences import assemble
from markovlik.engine.search import Maxima, Outcome
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_HIDDEN_SYMBOLS
from markovlik.models import HiddenModel
from markovlik.numerics.paths import Paths
from markovlik.simulation.paths import hidden_paths
from markovlik.simulation.replicates import BaseRunner, Replicates


class HiddenRunner(BaseRunner):
    """Fits replicates of n symbols from the model at θ."""

    model: HiddenModel
    fewest_in_task = 250

    def __init__(self, model: HiddenModel, theta: Array, n: int, methods: Sequence[Method]) -> None:
        if n > MAX_HIDDEN_SYMBOLS:
            raise LimitError(
                f"In a study of a hidden model a chain can have {MAX_HIDDEN_SYMBOLS:,} symbols, "
                f"not {n:,}."
            )
        widest = max(methods, key=lambda method: method.width)
        model.check_width(widest.width, widest.label)
        if n < widest.width:
            raise MarkovlikError(f"{widest.label} needs n of at least {widest.width}, not {n}.")
        self.model, self.theta, self.n, self.methods = model, theta, n, methods
        self.layout = Layout.of(assemble(np.zeros(n, np.uint8), model.states, np.array([n])))
        self.n_blocks = len(self.layout.edges) - 1
        self.cells = max(n, len(model.parameters) * len(model.states) ** widest.width)

    def paths(self, rng: Seed) -> Paths:
        return hidden_paths(self.model, self.theta, rng)

    def task(self, paths: Paths, part: slice, progress: Progress = silent) -> dict[str, Replicates]:
        model, k, count = self.model, len(self.model.states), part.stop - part.start
        symbols = np.hstack([piece.astype(np.uint8) for piece in paths.pieces(part, self.n)])
        codes = np.pad(symbols, ((0, 0), (0, 1)), constant_values=k)  # a break ends each path
        begins = np.arange(count)[:, None] * (self.n + 1) + self.layout.edges[:-1]
        edges = np.append(begins, codes.size)
        windows = cache(partial(counting.scattered, codes.ravel(), k, edges=edges))

        def words(method: Method) -> WordObjective:
            return WordObjective.of(model, WordCounts(method, k, self.layout, windows))

        seen = np.column_stack([(symbols[:, 1:] == x).sum(axis=1) for x in range(k)])
        likelihoods = HiddenLikelihoods.of(model, symbols, self.layout)
        pilot = words(search.pilot(model, self.n))
        ml = search.by_likelihood(likelihoods, pilot, seen, progress=stage(progress, 0, 0.5))
        results = {}
        for method, report in stages(stage(progress, 0.5, 1), self.methods):
            out = results[method.name] = Replicates.empty(method, count, len(model.parameters))
            if method.is_likelihood:
                _record(ml, out)
            elif not why_unidentified(model, method):
                _record(search.by_words_near(words(method), ml, seen, report), out)
        return results


def _record(found: Maxima, out: Replicates) -> None:
    out.record(found, np.arange(len(found.theta)))
    out.reducible[:] = (found.outcome == Outcome.DEGENERATE) & found.objective.stuck(found.theta)
