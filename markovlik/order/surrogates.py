"""The null law of G² = 2n·CMI at each order, from surrogate data.

*Randomisation* (Papapetrou and Kugiumtzis) shuffles all symbols, leaving the breaks in place. Its
null is independence, so at m > 1 it is only an approximate test of "order below m".
*Within-context permutation* redraws each context's table with its margins fixed, and holds its
level on sparse tables. A table too small to move the sum by one standard deviation is not drawn for
each surrogate, but picked from a pool of draws that also holds the table seen. Under the null any
member of a pool is as likely to be the one seen, so the test stays exact.
"""

import numpy as np
from scipy.special import xlogy

from markovlik.common import Array, Progress, silent, stage, stages
from markovlik.errors import LimitError
from markovlik.limits import MAX_SURROGATE_WORK, MAX_SURROGATES
from markovlik.numerics.linalg import chunks
from markovlik.order.contingency import Margin, Tables

POOL = 99
_AT_ONCE = 2**20


def check_work(each: int, surrogates: int, name: str) -> None:
    most = min(MAX_SURROGATE_WORK // max(each, 1), MAX_SURROGATES)
    if surrogates > most:
        raise LimitError(
            f"{name} can draw at most {most:,} surrogates of these data, not {surrogates:,}. Use "
            "fewer surrogates, a lower highest order or part of the data. The default test "
            "needs none."
        )


def cells_drawn(tables: Tables) -> int:
    """For one surrogate, at most, which measures the work."""
    return int(tables.rows.size[tables.free] @ tables.columns.size[tables.free])


def within_context(
    stacks: list[Tables], surrogates: int, rng: np.random.Generator, progress: Progress
) -> Array:
    """G² by order and surrogate."""
    each = stages(progress, stacks, [1 + cells_drawn(tables) for tables in stacks])
    return np.array([permuted_g2(tables, surrogates, rng, report) for tables, report in each])


def permuted_g2(
    tables: Tables, surrogates: int, rng: np.random.Generator, progress: Progress = silent
) -> Array:
    """G² of `surrogates` stacks, in which each table is drawn with its margins fixed."""
    rows, columns, totals = tables.rows, tables.columns, tables.totals
    fixed = rows.total(_entropy(rows.sums)) + columns.total(_entropy(columns.sums))
    observed = tables.g2_by_table / 2 + fixed - _entropy(totals)  # Σ n log n
    largest = 2 * totals * np.log(np.minimum(rows.size, columns.size))
    small = tables.free & (largest < tables.moment_test.variance**0.5)
    change, large = np.zeros(surrogates), np.flatnonzero(tables.free & ~small)
    if small.any():
        pools = _pools(tables, small, min(POOL, surrogates), rng, stage(progress, 0, 0.5))
        pools = np.column_stack([np.zeros(len(pools)), pools - observed[small, None]])
        for part in chunks(len(pools), surrogates):
            picks = rng.integers(pools.shape[1], size=(len(pools[part]), surrogates))
            change += np.take_along_axis(pools[part], picks, axis=1).sum(axis=0)

    from scipy.stats import random_table

    row_ends, column_ends = np.cumsum(rows.size), np.cumsum(columns.size)
    for z, report in stages(stage(progress, 0.5, 1), large):
        R = rows.sums[row_ends[z] - rows.size[z] : row_ends[z]].astype(np.int64)
        C = columns.sums[column_ends[z] - columns.size[z] : column_ends[z]].astype(np.int64)
        for part in chunks(surrogates, len(R) * len(C), _AT_ONCE):
            drawn = random_table.rvs(R, C, size=len(change[part]), random_state=rng)
            change[part] += _entropy(drawn).sum(axis=(1, 2)) - observed[z]
            report(part.stop / surrogates)
    return tables.g2 + 2 * change


def _pools(
    tables: Tables, chosen: Array, size: int, rng: np.random.Generator, progress: Progress
) -> Array:
    """Σ n log n of (chosen tables, size) draws, by shuffling the observations' columns."""

    def lines(margin: Margin) -> Array:
        """Each observation's line, counted within its table."""
        first = np.repeat(np.cumsum(margin.size) - margin.size, margin.size)
        times = margin.sums.astype(np.intp) * np.repeat(chosen, margin.size)
        return np.repeat(np.arange(len(first)) - first, times)

    r, c = tables.rows.size[chosen], tables.columns.size[chosen]
    table = np.repeat(np.arange(len(r)), tables.totals[chosen].astype(np.intp))
    first, cells = np.cumsum(r * c) - r * c, int(r @ c)
    row_start = first[table] + lines(tables.rows) * c[table]
    # Sorting by table, then by 28 random bits, carries the column along in the lowest 12.
    keys, pools = table << 40 | lines(tables.columns), np.empty((size, len(r)))
    for part in chunks(size, cells + len(table)):
        noise = rng.integers(1 << 28, size=(len(pools[part]), len(table))) << 12
        places = row_start + (np.sort(keys | noise) & 4095)
        pools[part] = np.add.reduceat(_entropy(_histograms(places, cells)), first, axis=1)
        progress(part.stop / size)
    return pools.T


def shuffled(
    codes: Array,
    k: int,
    max_order: int,
    surrogates: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Array:
    """G² by order and surrogate. `codes` ends in a break, so every symbol has one after it."""
    places, breaks = np.flatnonzero(codes != k), np.flatnonzero(codes == k)
    room = breaks[np.searchsorted(breaks, places)] - places
    symbols = codes[places].astype(np.intp)  # NumPy shuffles whole machine words fastest
    g2, cells = np.empty((max_order, surrogates)), k ** (max_order + 1)
    if full := cells <= 16 * len(symbols):  # past that, sorting beats a histogram
        cut = [np.flatnonzero(room == width) for width in range(max_order + 1)]
    else:
        starts = [np.flatnonzero(room > order) for order in range(1, max_order + 1)]
    for part in chunks(surrogates, len(codes) + (cells if full else 0)):
        copies = np.tile(symbols, (part.stop - part.start, 1))
        copies = rng.permuted(copies, axis=1, out=copies).astype(codes.dtype)
        g2[:, part] = _by_histogram(copies, k, cut) if full else _by_words(copies, k, starts)
        progress(part.stop / surrogates)
    return g2


def _by_histogram(copies: Array, k: int, cut: list[Array]) -> Array:
    """The runs lie end to end, and `cut[w]` has the places that are w symbols from an end."""
    (count, n), top = copies.shape, len(cut)
    padded, keys = np.pad(copies, [(0, 0), (0, top)]), copies.astype(np.min_scalar_type(k**top))
    for lag in range(1, top):
        keys *= k
        keys += padded[:, lag : lag + n]
    short = [keys[:, places].astype(np.intp) for places in cut]
    keys[:, np.concatenate(cut)] = k**top
    counts, g2 = _histograms(keys, k**top + 1)[:, :-1], list[Array]()
    for width in range(top, 1, -1):
        earlier = np.einsum("ijk->ij", counts.reshape(count, -1, k))
        later, middle = (x.reshape(count, k, -1).sum(axis=1) for x in (counts, earlier))
        terms = [_entropy(x).sum(axis=1) for x in (counts, middle, earlier, later)]
        g2.insert(0, 2 * (terms[0] + terms[1] - terms[2] - terms[3]))
        counts = earlier + _histograms(short[width - 1] // k ** (top - width + 1), k ** (width - 1))
    return np.array(g2)


def _by_words(copies: Array, k: int, starts: list[Array]) -> Array:
    """The runs lie end to end, and the windows of order m begin at `starts[m - 1]`."""
    keys, g2 = copies.astype(np.min_scalar_type(k ** (len(starts) + 1))), []
    for order, places in enumerate(starts, 1):
        keys = keys[:, :-1] * k + copies[:, order:]
        words, later_cells = keys.take(places, axis=1), k**order
        later = words - words // later_cells * later_cells
        both = _word_entropy(words, later_cells * k) + _word_entropy(later // k, later_cells // k)
        each = _word_entropy(words // k, later_cells) + _word_entropy(later, later_cells)
        g2.append(2 * (both - each))
    return np.array(g2)


def _word_entropy(words: Array, cells: int) -> Array:
    """Σ n log n over the counts of the words in each row. They are numbers below `cells`."""
    count, n = words.shape
    if cells <= 2 * n:
        return _entropy(_histograms(words.astype(np.intp), cells)).sum(axis=1)
    words, repeats = np.sort(words), np.zeros((count, n + 1), bool)
    repeats[:, 1:-1] = words[:, 1:] == words[:, :-1]
    # A word seen once adds nothing. Each other makes a stretch of repeats, one short of its count.
    first, last = np.flatnonzero(np.diff(repeats.ravel())).reshape(-1, 2).T
    seen = last - first + 1
    return np.bincount(first // (n + 1), xlogy(seen, seen), count)


def _histograms(places: Array, cells: int) -> Array:
    """One for each row."""
    apart = places + np.arange(len(places))[:, None] * cells
    return np.bincount(apart.ravel(), minlength=len(places) * cells).reshape(-1, cells)


def _entropy(counts: Array) -> Array:
    """n log n, from a table where that is the shorter way."""
    if counts.dtype.kind == "f" or (top := counts.max()) >= counts.size:
        return xlogy(counts, counts)
    n = np.arange(top + 1)
    return xlogy(n, n).take(counts)
