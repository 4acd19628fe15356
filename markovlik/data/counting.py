"""Counts of windows in coded sequences.

Codes run from 0 to k - 1, and k marks a break. A window of w codes is one number in base k + 1,
oldest first, and a table of windows is a histogram of those numbers. Numbers that do not fit in
63 bits are Python integers, which is slower and still exact.
The codes are taken in chunks, which bounds memory and keeps the work in the processor's cache.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from markovlik.common import Array, Progress, silent

CHUNK = 1 << 17
MOST_STRETCHES = 400
_DENSE = 2**26
"""Up to this many possible windows, and eight for each code, a full histogram beats sorting."""


def code_type(k: int) -> np.dtype:
    """The smallest unsigned type that holds k states and the break."""
    return np.min_scalar_type(k)


def widest_window(k: int) -> int:
    """The most symbols whose number still fits in 63 bits."""
    return int(62 / np.log2(k + 1))


def _wide_type(top: int) -> Any:
    """64 bits where they hold `top`, and otherwise Python's own integers."""
    return np.int64 if top < 2**63 else object


def translate(codes: Array, table: Array) -> Array:
    """`table[codes]`, without the 8 bytes a code that indexing would take."""
    out = np.empty(len(codes), table.dtype)
    for at in range(0, len(codes), CHUNK):
        table.take(codes[at : at + CHUNK], out=out[at : at + CHUNK], mode="clip")
    return out


def dense(codes: Array, k: int, width: int, edges: Array) -> Array:
    """Window counts between successive edges, breaks included: (blocks,) + (k + 1,) * width.

    >>> dense(np.array([0, 1, 1, 2], np.uint8), 2, 2, np.array([0, 4]))[0, :2, :2].tolist()
    [[0, 1], [0, 1]]
    """
    base, blocks = k + 1, len(edges) - 1
    if width == 3 and base**2 <= 256 and edges[-1] - edges[0] > 4 * blocks * base**4:
        return _triples_by_twos(codes, k, edges)
    windows = _windows(codes, k, width, int(edges[0]), int(edges[-1]))
    return _histograms(windows, base**width, edges).reshape(-1, *(base,) * width)


def _histograms(chunks: Iterator[Array], cells: int, edges: Array) -> Array:
    """How often each number occurs between successive edges. The chunks begin at the first edge."""
    out = np.zeros((len(edges) - 1, cells), np.int64)
    ends, start = edges[1:].tolist(), int(edges[0])
    for chunk in chunks:  # a chunk may hold many blocks, or part of one
        stop = start + len(chunk)
        first, last = bisect_right(ends, start), bisect_left(ends, stop)
        own = out[first : last + 1].reshape(-1)
        if first < last:
            lengths = [b - a for a, b in pairwise([start, *ends[first:last], stop])]
            offsets = np.arange(0, own.size, cells, dtype=np.min_scalar_type(own.size))
            chunk = chunk + offsets.repeat(lengths)
        np.add.at(own, chunk.astype(np.intp, copy=False), 1)
        start = stop
    return out


def _triples_by_twos(codes: Array, k: int, edges: Array) -> Array:
    """Triples at half the cost: a window of four at every even place holds two of them."""
    base, halves = k + 1, edges // 2
    fours = _histograms(_even_fours(codes, k, 2 * halves[0], 2 * halves[-1]), base**4, halves)
    fours = fours.reshape(-1, base, base, base, base)
    triples = np.einsum("nabcd->nabc", fours) + np.einsum("nabcd->nbcd", fours)
    # The triple just before an odd edge was counted with the block after that edge.
    odd = np.flatnonzero(edges % 2)
    places = edges[odd] + np.array([[-1], [0], [1]])
    strays = np.where(places < len(codes), codes.take(places, mode="clip"), k)
    ends, begins = odd > 0, odd < len(triples)
    triples[odd[ends] - 1, *strays[:, ends]] += 1
    triples[odd[begins], *strays[:, begins]] -= 1
    return triples


def _even_fours(codes: Array, k: int, start: int, stop: int) -> Iterator[Array]:
    """The number of each window of four that begins at start, start + 2, … before stop."""
    for at in range(start, stop, 2 * CHUNK):
        part = _padded(codes, k, at, min(2 * CHUNK, stop - at) + 2)
        # Two codes a, b are read as a + 256 b. The product's high byte is then (k + 1) a + b.
        both = np.ascontiguousarray(part, np.uint8).view("<u2")
        twos = both * (256 * (k + 1) + 1) >> 8
        yield twos[:-1] * (k + 1) ** 2 + twos[1:]


def distinct(
    codes: Array,
    k: int,
    width: int,
    parts: tuple[Array, Array] | None = None,
    progress: Progress = silent,
    most: float = np.inf,
) -> tuple[Array, Array]:
    """The numbers of the windows that occur, sorted, and their counts. It stops past `most`.

    A window is cut at its first break: all later digits are k. `parts` is (offsets, labels), and
    windows carry the label of the last offset as a leading digit. Offsets ascend from 0.
    """
    n, cells = len(codes), (k + 1) ** width
    size = cells * (1 if parts is None else int(parts[1].max()) + 1)
    kind = np.int32 if size < 2**31 else _wide_type(size)

    def numbers(start: int, stop: int) -> Array:
        stop = min(stop, n)
        index = np.concatenate(list(_windows(codes, k, width, start, stop, cut=True))).astype(kind)
        if parts is not None:
            first, last = np.searchsorted(parts[0], [start, stop - 1], side="right")
            lengths = np.diff(np.r_[start, parts[0][first:last], stop])
            index += np.repeat(parts[1][first - 1 : last].astype(kind) * cells, lengths)
        progress(stop / n)
        return index

    if size <= min(8 * n, _DENSE):
        table = np.zeros(size, np.int64)
        for start in range(0, n, CHUNK):
            np.add.at(table, numbers(start, start + CHUNK), 1)
        keys = np.flatnonzero(table != 0)
        return keys, table[keys]
    keys, counts, start = np.zeros(0, object if kind is object else np.int64), np.zeros(0, int), 0
    while start < n and len(keys) <= most:
        stop = start + max(8 * CHUNK, len(keys) // 3)  # so merging costs no more than counting
        new, times = np.unique(numbers(start, stop), return_counts=True)
        if len(keys):
            place = np.searchsorted(keys, new)
            old = keys.take(place, mode="clip") == new
            counts[place[old]] += times[old]
            place, new, times = place[~old], new[~old], times[~old]
            keys = np.insert(keys, place, new)
            counts = np.insert(counts, place, times)
        else:
            keys, counts = new.astype(keys.dtype), times
        start = stop
    return keys, counts


def scattered(codes: Array, k: int, width: int, edges: Array) -> sparse.csr_array:
    """Counts of unbroken windows between successive edges, as a sparse (blocks, k ** width)."""
    blocks = len(edges) - 1
    keys, counts = distinct(codes, k, width, (edges[:-1], np.arange(blocks)))
    whole = keys % (k + 1) != k
    block, *digits = np.unravel_index(keys[whole], (blocks, *(k + 1,) * width))
    cells = np.ravel_multi_index(digits, (k,) * width)
    return sparse.csr_array((counts[whole], (block, cells)), shape=(blocks, k**width))


def spaced(
    codes: Array, k: int, sites: tuple[int, ...], width: int, edges: Array
) -> sparse.csr_array:
    """As `scattered`, but a window is known only by its symbols at `sites`.

    >>> codes = np.array([0, 1, 1, 2, 0, 0, 0, 2], np.uint8)
    >>> spaced(codes, 2, (0, 2), 3, np.array([0, 8])).toarray().tolist()
    [[1, 1, 0, 0]]
    """
    cells, last, found = k ** len(sites), len(codes) - width + 1, []
    for at in range(0, last, CHUNK):
        n = min(CHUNK, last - at)
        part = codes[at : at + n + width - 1]
        lengths = np.diff(edges.clip(at, at + n))
        first = int(np.argmax(lengths > 0))
        keys = np.repeat(np.arange(len(lengths)) - first, lengths)
        for site in sites:
            keys *= k
            keys += part[site : site + n]
        if (part == k).any():
            breaks = np.concatenate([[0], np.cumsum(part == k)])
            keys = keys[breaks[width:] == breaks[:n]]
        seen, place = rank(keys)
        found.append((np.bincount(place), first + seen // cells, seen % cells))
    counts, block, cell = map(np.concatenate, zip(*found, strict=True))
    return sparse.csr_array((counts, (block, cell)), shape=(len(edges) - 1, cells))


def spans(begins: Array, lengths: Array) -> Array:
    """The positions in ranges of these beginnings and lengths, end to end.

    >>> spans(np.array([5, 1]), np.array([2, 3])).tolist()
    [5, 6, 1, 2, 3]
    """
    return np.repeat(begins - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())


def add_up(keys: Array, counts: Array) -> tuple[Array, Array]:
    """Sum the counts of equal neighbours in sorted `keys`."""
    first = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    return keys[first], np.add.reduceat(counts, first)


def rank(keys: Array) -> tuple[Array, Array]:
    """The distinct values of non-negative integer `keys`, and each key's place among them.

    >>> rank(np.array([7, 2, 7]))
    (array([2, 7]), array([1, 0, 1]))
    """
    size = int(keys.max(initial=0)) + 1
    if keys.dtype == object or size > 8 * len(keys) + 4096:  # sorting beats a table this sparse
        return np.unique(keys, return_inverse=True)
    seen = np.zeros(size, bool)
    seen[keys] = True
    distinct = np.flatnonzero(seen)
    place = np.empty(size, np.intp)
    place[distinct] = np.arange(len(distinct))
    return distinct, place[keys]


def stretches(codes: Array, k: int) -> Array:
    """Edges of about 0.75 √n consecutive stretches with equal shares of the n pairs."""
    grid, pairs = _pairs_so_far(codes, k, CHUNK)
    blocks = int(np.clip(round(0.75 * pairs[-1] ** 0.5), 1, MOST_STRETCHES))
    if pairs[-1] < 0.9 * len(codes):  # long gaps would otherwise leave stretches empty
        grid, pairs = _pairs_so_far(codes, k, 1 + len(codes) // (8 * blocks))
    inner = np.interp(np.arange(1, blocks) * pairs[-1] / blocks, pairs, grid)
    return np.array([0, *inner.round(), len(codes)], np.int64)


def _pairs_so_far(codes: Array, k: int, step: int) -> tuple[Array, Array]:
    grid = np.append(np.arange(0, len(codes), step), len(codes))
    pairs = [_pairs(codes[at : at + step + 1], k) for at in grid[:-1].tolist()]
    return grid, np.cumsum([0, *pairs])


def _pairs(codes: Array, k: int) -> int:
    if codes.max() < k:
        return len(codes) - 1
    seen = codes < k
    return int(np.count_nonzero(seen[1:] & seen[:-1]))


def _padded(codes: Array, k: int, start: int, length: int) -> Array:
    """So many codes from `start` on. Past the end all is a break."""
    part = codes[start : start + length]
    if len(part) == length:
        return part
    return np.append(part, np.full(length - len(part), k, codes.dtype))


def _windows(
    codes: Array, k: int, width: int, start: int, stop: int, cut: bool = False
) -> Iterator[Array]:
    """The number of each window that begins from start to stop."""
    top = (k + 1) ** width - 1
    kind = np.min_scalar_type(top) if top < 2**32 else _wide_type(top)
    for at in range(start, stop, CHUNK):
        n = min(CHUNK, stop - at)
        part = _padded(codes, k, at, n + width - 1)
        digit, index = part[:n], part[:n].astype(kind)
        for lag in range(1, width):
            following = part[lag : lag + n]
            digit = np.maximum(following, digit * (digit == k)) if cut else following
            index *= k + 1
            index += digit
        yield index
