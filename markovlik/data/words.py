"""Counts of the words that occur, in memory that follows those words and not kʷ.

A word is a number in base k + 1, oldest symbol first. State s is the digit s + 1, and every
digit from the first break on is 0. One count of the widest words therefore holds all narrower
ones, including those at the end of a stretch: dropping the last digit gives the next width.
Words that do not fit in 63 bits are Python integers, which is slower and still exact.
"""

from dataclasses import dataclass

import numpy as np

from markovlik.common import Array, Progress, silent
from markovlik.data import Data
from markovlik.errors import LimitError
from markovlik.limits import MAX_DISTINCT_WORDS
from markovlik.order.contingency import Tables, rank

_DENSE = 2**26
_CHUNK = 2**17


@dataclass(frozen=True, eq=False)
class Words:
    """Sorted distinct `keys` of `width` digits in `base`, and how often each occurs.

    Anything above those digits is the label of the part of the data that the word starts in.
    """

    keys: Array
    counts: Array
    base: int
    width: int

    def complete(self) -> "Words":
        """Without the words that run into a break."""
        keep = self.keys // self.base * self.base != self.keys
        return Words(self.keys[keep], self.counts[keep], self.base, self.width)

    def without_newest(self) -> "Words":
        keys, counts = _add_up(self.keys // self.base, self.counts)
        return Words(keys, counts, self.base, self.width - 1)

    def without_oldest(self) -> "Words":
        keys, place = rank(self.keys % self.base ** (self.width - 1))
        return Words(keys, np.bincount(place, self.counts), self.base, self.width - 1)

    def symbols(self) -> list[Array]:
        """Of complete words: the label of each, then its symbols, oldest first."""
        label, *places = (self.keys // self.base**j for j in range(self.width, -1, -1))
        return [label.astype(np.intp), *((x % self.base - 1).astype(np.intp) for x in places)]

    def tables(self) -> Tables:
        """Oldest against newest symbol: a table for each label and each context between them."""
        words, middle = self.complete(), self.base ** (self.width - 2)
        history = words.keys // self.base
        head = history // middle
        label = head // self.base
        oldest, newest = head - label * self.base, words.keys - history * self.base
        table = history + (label - head) * middle
        return Tables(table, oldest.astype(np.intp), newest.astype(np.intp), words.counts)


def count_words(
    codes: Array,
    k: int,
    width: int,
    *,
    parts: tuple[Array, Array] | None = None,
    progress: Progress = silent,
) -> Words:
    """Count the word that starts at each position of `codes`, where `k` marks a break.

    `parts` is (offsets, labels): the words that start from each offset on carry its label. The
    offsets begin at 0 and do not decrease.

    >>> words = count_words(np.array([0, 1, 0, 1, 2], np.uint8), 2, 2).complete()
    >>> [np.base_repr(key, 3) for key in words.keys], words.counts
    (['12', '21'], array([2, 1]))
    """
    base, n = k + 1, len(codes)
    size = base**width * (1 if parts is None else int(parts[1].max()) + 1)
    kind = np.int32 if size < 2**31 else np.int64 if size < 2**63 else object

    def keys_of(start: int, stop: int) -> Array:
        stop = min(stop, n)
        key: Array = np.zeros(stop - start, kind)
        if parts is not None:
            offsets, labels = parts
            first, last = np.searchsorted(offsets, [start, stop - 1], side="right")
            lengths = np.diff(np.r_[start, offsets[first:last], stop])
            key += np.repeat(labels[first - 1 : last], lengths).astype(kind)
        piece = codes[start : stop + width - 1]
        digits = np.zeros(len(key) + width - 1, codes.dtype)
        digits[: len(piece)] = (piece + 1) * (piece != k)
        unbroken = np.ones(len(key), bool)
        for j in range(width):
            digit = digits[j : j + len(key)] * unbroken
            unbroken = digit != 0
            key *= base
            key += digit.astype(kind)
        progress(stop / n)
        return key

    if size <= min(8 * n, _DENSE):
        dense = np.zeros(size, np.int64)
        for start in range(0, n, _CHUNK):
            np.add.at(dense, keys_of(start, start + _CHUNK), 1)
        keys = np.flatnonzero(dense != 0)
        return Words(_within_limit(keys, width), dense[keys], base, width)

    keys, counts, start = np.zeros(0, object if kind is object else np.int64), np.zeros(0, int), 0
    while start < n:
        # Chunks grow with the table, so that merging costs no more than counting.
        stop = start + max(8 * _CHUNK, len(keys))
        new, times = np.unique(keys_of(start, stop), return_counts=True)
        keys, counts = np.concatenate([keys, new]), np.concatenate([counts, times])
        merge = np.argsort(keys, kind="stable")
        keys, counts = _add_up(keys[merge], counts[merge])
        keys, start = _within_limit(keys, width), stop
    return Words(keys, counts, base, width)


def words_of(data: Data, width: int, progress: Progress = silent) -> Words:
    """The words of sequences, or those that a table of counts gives at exactly this width."""
    k = len(data.states)
    if data.codes is not None:
        return count_words(data.codes, k, width, progress=progress)
    counts = data.counts(width)
    cells = np.nonzero(counts)
    keys = np.ravel_multi_index([axis + 1 for axis in cells], (k + 1,) * width)
    return Words(keys, counts[cells], k + 1, width)


def windows(data: Data, width: int) -> int:
    """How many unbroken words of this width the data hold."""
    if data.runs is not None:
        return int(np.maximum(data.runs[1].astype(np.int64) - (width - 1), 0).sum())
    return int(data.counts(width).sum()) if width <= 2 + data.has_triples else 0


def _add_up(keys: Array, counts: Array) -> tuple[Array, Array]:
    """Sum the counts of equal neighbours in sorted `keys`."""
    first = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    return keys[first], np.add.reduceat(counts, first)


def _within_limit(keys: Array, width: int) -> Array:
    if len(keys) > MAX_DISTINCT_WORDS:
        raise LimitError(
            f"The data hold more than {MAX_DISTINCT_WORDS:,} different words of {width} symbols. "
            "Choose a lower order, or merge rare states."
        )
    return keys
