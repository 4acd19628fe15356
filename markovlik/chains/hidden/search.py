"""The highest maximum of a hidden model's objective, for one fit or for a study's replicates.

Maxima differ most in the hidden chain's memory λ: its states may persist or alternate, for long or
briefly. So climbs start from the best candidate points in each range of λ. ML starts from a pilot,
the composite that predicts each symbol from the last few, which is nearly the likelihood and far
cheaper. Only where the symbols are close to independent does it try the other starts too.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.special import xlogy

from markovlik.chains.hidden.composite import WordObjective
from markovlik.chains.hidden.objective import HiddenObjective
from markovlik.common import Array, Progress, silent, stage
from markovlik.composite.pieces import Method, conditional
from markovlik.engine.search import Maxima, best_of
from markovlik.models import HiddenModel
from markovlik.numerics.linalg import row_shares

MEMORIES = (-0.7, 0, 0.7)
"""Where the ranges of λ meet."""
LONG = 100_000
PILOT_WORDS = 64
CLEAR = 10
"""Past this log-likelihood ratio against independence, the pilot leads to ML's highest maximum."""

Kind = TypeVar("Kind", bound=HiddenObjective)


def pilot(model: HiddenModel, longest_run: int) -> Method:
    width = len(np.base_repr(PILOT_WORDS, len(model.states))) - 1
    last = min(max(width, 3), longest_run) - 1
    return conditional(last, given=range(last))


def by_words(
    objective: WordObjective, tries: int = 1, progress: Progress = silent
) -> Maxima[WordObjective]:
    """`tries` is the number of starts in each range of λ.

    In long data only its sign divides them, since the finer maxima come from chance.
    """
    memories = (0,) if objective.n.min() > LONG else MEMORIES
    return best_of(objective, _starts(objective, tries, memories), progress)


def by_words_near(
    objective: WordObjective, ml: Maxima, symbols: Array, progress: Progress = silent
) -> Maxima[WordObjective]:
    """A study's short search. What it does not find clearly is searched for as `by_words` would."""
    best = best_of(objective, ml.theta[:, None], stage(progress, 0, 0.5))
    doubtful = _unclear(ml, symbols) | ~best.found | best.boundary
    return _retried(best, doubtful, objective, 1, stage(progress, 0.5, 1))


def by_likelihood(
    likelihood: Kind,
    words: WordObjective,
    symbols: Array,
    tries: int | None = None,
    progress: Progress = silent,
) -> Maxima[Kind]:
    """`words` is the pilot's objective, and `symbols` counts what each sample's steps go to.

    Without `tries`, as in a study, the pilot climbs from its one best candidate.
    """
    if tries is None:
        rough = best_of(words, words.model.candidates[words.survey().argmax(axis=1), None])
    else:
        rough = by_words(words, tries)
    best = best_of(likelihood, rough.theta[:, None], stage(progress, 0, 0.7))
    best = replace(best, tied=rough.tied & (rough.found & ~rough.boundary)[:, None])
    return _retried(best, _unclear(best, symbols), words, tries or 1, stage(progress, 0.7, 1))


def _unclear(ml: Maxima, symbols: Array) -> Array:
    gain = ml.value * ml.objective.n - xlogy(symbols, row_shares(symbols)).sum(axis=1)
    return ~ml.found | (gain < CLEAR)


def _retried(
    best: Maxima[Kind], doubtful: Array, words: WordObjective, tries: int, progress: Progress
) -> Maxima[Kind]:
    """The doubtful samples climb again, from where they are and from the starts of `words`."""
    if len(rows := np.flatnonzero(doubtful)):
        starts = np.hstack([best.theta[rows, None], _starts(words.take(rows), tries)])
        again = best_of(best.objective.take(rows), starts, progress)
        for name in ("theta", "value", "outcome", "active", "tied", "hits"):
            getattr(best, name)[rows] = getattr(again, name)
    return best


def _starts(objective: WordObjective, tries: int, memories: tuple[float, ...] = MEMORIES) -> Array:
    points, heights = objective.model.candidates, objective.survey()
    switches = objective.model.chain(points).switches
    place = np.digitize(switches[:, 1, 1] - switches[:, 0, 1], memories)
    ranges = [np.flatnonzero(place == i) for i in np.unique(place)]
    return points[np.hstack([some[np.argsort(-heights[:, some])[:, :tries]] for some in ranges])]
