"""The order of a chain, from tests of "the order is below m" for m = 1, ..., M.

Test m takes every unbroken window (y, z, x) of m + 1 symbols and asks whether the oldest symbol
y and the newest x are independent given the context z between them. Its conditional mutual
information is CMI = G²/2n, in nats. The default answer is the largest m whose moment test has
p ≤ level/M, or 0. Taking the largest finds a lag that matters when shorter ones do not, and the
division by M keeps the chance of too high an answer near `level`.
"""

import math
from numbers import Real

import numpy as np
import pandas as pd
from scipy import special

from markovlik.common import (
    Array,
    Progress,
    Seed,
    generator,
    reports_progress,
    silent,
    stage,
    whole,
)
from markovlik.data import Data, Sequences, sequences_of
from markovlik.errors import DataError, MarkovlikError
from markovlik.limits import MAX_DEFAULT_HISTORIES, MAX_DEFAULT_ORDER, MAX_ORDER
from markovlik.order.contingency import Tables, monte_carlo_pvalue
from markovlik.order.result import OrderSelection
from markovlik.order.surrogates import cells_drawn, check_work, shuffled, within_context
from markovlik.transitions.contexts.rows import in_sequence


@reports_progress
def select_order(
    data: object,
    max_order: int | None = None,
    *,
    level: float = 0.05,
    confirm: bool = False,
    randomise: bool = False,
    surrogates: int | None = None,
    rng: Seed = None,
    progress: Progress = silent,
) -> OrderSelection:
    """How many symbols back does the sequence remember?

    Parameters
    ----------
    data
        One sequence or many, with or without gaps, or a table of counts.
    max_order : int, optional
        The highest order tried. By default, the highest m at which the kᵐ possible histories do
        not outnumber the windows, from 2 to 12. It is lowered, with a note, to what the longest
        unbroken stretch allows.
    level : float
        The accepted chance of an answer above the true order.
    confirm, randomise : bool
        Also run within-context permutation, or the randomisation test of the CMI.
    surrogates : int, optional
        How many each of them draws: 999, or more if `level` needs it.
    rng : int or numpy.random.Generator, optional
        Seeds the surrogates. The answer itself uses no random numbers.
    progress : callable, optional
        Receives the share of the work that is done.

    Examples
    --------
    >>> result = select_order("AABB" * 50, max_order=4)
    >>> result.order, result.table["significant"].tolist()
    (2, [False, True, False, False])
    """
    data = in_sequence(data)
    if not isinstance(level, Real) or not 0 < level <= 0.5:
        raise MarkovlikError(f"level must lie in (0, 0.5], such as 0.05, not {level!r}.")
    k = int(np.count_nonzero(data.counts(1)))
    highest, notes = _highest_order(data, k, max_order)
    draws = _surrogates(surrogates, highest, level) if confirm or randomise else 0
    refusal = "A table of counts has no sequence to shuffle. Confirm by permutation instead."
    to_shuffle = sequences_of(data, refusal).codes if randomise else None

    counted = 0.05 if draws else 0.9
    words = data.words(highest + 1, stage(progress, 0, counted))
    rows, stacks = [], []
    for m in range(highest, 0, -1):
        tables = Tables.from_words(words)
        rows.insert(0, _row(tables, k, m, level / highest))
        if draws:
            stacks.insert(0, tables)
        del tables  # or two orders' tables would be held at once
        if m > 1:
            words = words.without_newest() if isinstance(data, Sequences) else data.words(m)
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}

    if confirm:
        check_work(sum(map(cells_drawn, stacks)), draws, "Within-context permutation")
    random = generator(rng)
    shuffled_by = counted
    if to_shuffle is not None:
        shuffled_by = 0.7 if confirm else 1.0
        work = len(to_shuffle) + sum(stack.cells for stack in stacks)
        check_work(work, draws, "The randomisation test")
        report = stage(progress, counted, shuffled_by)
        null = shuffled(to_shuffle, len(data.states), highest, draws, random, report)
        columns["p_randomisation"] = _pvalues(columns["G2"], null)
    if confirm:
        null = within_context(stacks, draws, random, stage(progress, shuffled_by, 1))
        columns["p_within_context"] = _pvalues(columns["G2"], null)
    progress(1.0)
    table = pd.DataFrame(columns, index=pd.RangeIndex(1, highest + 1, name="order"))
    return OrderSelection(data, table, k, float(level), draws, notes)


def _highest_order(data: Data, k: int, asked: int | None) -> tuple[int, list[str]]:
    if not data.n_windows(2):
        raise DataError("The data hold no two symbols in a row, so no order can be tested.")
    if asked is None:
        return max(
            m
            for m in range(1, MAX_DEFAULT_ORDER + 1)
            if min(data.n_windows(m + 1), MAX_DEFAULT_HISTORIES) >= (k**m if m > 2 else 1)
        ), []
    asked = whole("max_order", asked, 1, MAX_ORDER)
    highest = next(m for m in range(asked, 0, -1) if data.n_windows(m + 1))
    note = (
        f"Orders above {highest} were not tried: the data hold no words of {highest + 2} symbols."
    )
    return highest, [note] if highest < asked else []


def _surrogates(asked: int | None, highest: int, level: float) -> int:
    """With fewer than M/level − 1 surrogates, no p-value could be significant."""
    least = math.ceil(highest / level - 1e-9) - 1
    if asked is None:
        return max(999, least)
    return whole(f"To test {highest} orders at level {level:g}, surrogates", asked, least)


def _row(tables: Tables, k: int, m: int, level: float) -> dict[str, float]:
    n, test = tables.n, tables.moment_test
    each = max(k - 1, 1) ** 2
    return {
        "windows": n,
        "cmi": tables.g2 / (2 * n),
        "cmi_limit": tables.g2_limit(level) / (2 * n),
        "bias_limit": tables.df_cells / n,
        "G2": tables.g2,
        "X2": test.statistic,
        "p_moment": test.pvalue,
        "significant": test.pvalue <= level,
        "p_gamma": special.chdtrc(len(tables.totals) * each, tables.g2),
        "p_phi": special.chdtrc(float(k) ** (m - 1) * each, tables.cressie_read),
    }


def _pvalues(observed: Array, null: Array) -> Array:
    return np.array([monte_carlo_pvalue(*pair) for pair in zip(observed, null, strict=True)])
