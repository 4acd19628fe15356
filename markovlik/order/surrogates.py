"""The null law of G² = 2n·CMI at each order, from surrogate data.

*Randomisation* (Papapetrou and Kugiumtzis) shuffles all symbols, leaving the breaks in place. Its
null is independence, so at m > 1 it is only an approximate test of "order below m".
*Within-context permutation* redraws each context's table with its margins fixed, and holds its
level on sparse tables.
"""

import numpy as np

from markovlik.common import Array, Progress, stage
from markovlik.data.words import count_words
from markovlik.errors import LimitError
from markovlik.limits import MAX_SURROGATE_WORK, MAX_SURROGATES
from markovlik.order.contingency import Tables

_SYMBOLS_AT_ONCE = 2**17


def check_work(each: int, surrogates: int, name: str) -> None:
    most = min(MAX_SURROGATE_WORK // max(each, 1), MAX_SURROGATES)
    if surrogates > most:
        raise LimitError(
            f"{name} can draw at most {most:,} surrogates of these data, not {surrogates:,}. Use "
            "fewer surrogates, a lower highest order or part of the data. The default test "
            "needs none."
        )


def within_context(
    stacks: list[Tables], surrogates: int, rng: np.random.Generator, progress: Progress
) -> Array:
    """G² by order and surrogate."""
    work = np.array([tables.permutation_cells for tables in stacks])
    edges = np.r_[0, np.cumsum(work)] / max(work.sum(), 1)
    return np.array(
        [
            tables.permuted_g2(surrogates, rng, stage(progress, edges[m], edges[m + 1]))
            for m, tables in enumerate(stacks)
        ]
    )


def shuffled(
    codes: Array,
    k: int,
    max_order: int,
    surrogates: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Array:
    """G² by order and surrogate. `codes` ends in a break, so copies can lie end to end."""
    present = np.flatnonzero(codes != k)
    g2 = np.empty((max_order, surrogates))
    step = max(_SYMBOLS_AT_ONCE // len(codes), 1)
    for start in range(0, surrogates, step):
        labels = np.arange(min(step, surrogates - start))
        copies = np.tile(codes, (len(labels), 1))
        copies[:, present] = rng.permuted(copies[:, present], axis=1)
        words = count_words(copies.ravel(), k, max_order + 1, parts=(labels * len(codes), labels))
        for m in range(max_order, 0, -1):
            tables = Tables.from_words(words)
            copy = (tables.labels // words.base ** (m - 1)).astype(np.intp)
            g2[m - 1, start + labels] = np.bincount(copy, tables.g2_by_table)
            words = words.without_newest()
        progress((start + len(labels)) / surrogates)
    return g2
