"""Counts of the words that occur, in memory that follows those words and not kʷ.

A word is a window's number, as in counting.py. One count of the widest words holds all narrower
ones, including those at the end of a stretch: dropping the last digit gives the next width.
"""

from dataclasses import dataclass

import numpy as np

from markovlik.common import Array, Progress, silent
from markovlik.data.counting import add_up, distinct, rank
from markovlik.errors import LimitError
from markovlik.limits import MAX_DISTINCT_WORDS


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
        keep = self.keys - self.keys // self.base * self.base != self.base - 1
        return Words(self.keys[keep], self.counts[keep], self.base, self.width)

    def without_newest(self) -> "Words":
        keys, counts = add_up(self.keys // self.base, self.counts)
        return Words(keys, counts, self.base, self.width - 1)

    def without_oldest(self) -> "Words":
        keys, place = rank(self.keys % self.base ** (self.width - 1))
        return Words(keys, np.bincount(place, self.counts), self.base, self.width - 1)

    def symbols(self) -> list[Array]:
        """Of complete words: the label of each, then its symbols, oldest first."""
        label, *places = (self.keys // self.base**j for j in range(self.width, -1, -1))
        return [label.astype(np.intp), *((x % self.base).astype(np.intp) for x in places)]


def count_words(
    codes: Array,
    k: int,
    width: int,
    *,
    parts: tuple[Array, Array] | None = None,
    progress: Progress = silent,
) -> Words:
    """Count the word that starts at each position of `codes`, with `parts` as in `distinct`.

    >>> words = count_words(np.array([0, 1, 0, 1, 2], np.uint8), 2, 2).complete()
    >>> words.symbols()[1:], words.counts
    ([array([0, 1]), array([1, 0])], array([2, 1]))
    """
    keys, counts = distinct(codes, k, width, parts, progress, MAX_DISTINCT_WORDS)
    if len(keys) > MAX_DISTINCT_WORDS:
        raise LimitError(
            f"The data hold more than {MAX_DISTINCT_WORDS:,} different words of {width} symbols. "
            "Choose a lower order, or merge rare states."
        )
    return Words(keys, counts, k + 1, width)
