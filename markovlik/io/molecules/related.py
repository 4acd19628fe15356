"""Whether records of DNA or protein descend from one sequence, and so are not independent.

Aligned records agree at more sites than chance explains. Records that are not aligned share more
long words with one another than each shares with itself.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from markovlik.common import Array
from markovlik.io.molecules.formats import Molecules

COMPARED = 30
"""Records, evenly spread over the file."""
ALIGNED_EXCESS = 0.25
"""Aligned records are related when they agree this share of the way from chance to identity."""
SHARED_EXCESS, FEWEST_SHARED = 0.03, 30
"""Records that differ at a fifth of their sites share 7% of their words of 12 bases. An adapter or
a primer makes fewer than 30 such words."""
MOST_LETTERS = 1_000_000
"""Searched for shared words, over all the records compared."""


def kinship(found: Molecules, among: Sequence[int], table: bytes, states: list[str]) -> str | None:
    """In what way the records are alike, as the end of a sentence; None if unrelated."""
    some = [found.record(i) for i in among[:: 1 + len(among) // COMPARED] if found.lengths[i]]
    if len(some) < 2 or len(states) < 2:
        return None
    codes, k = np.frombuffer(table, np.uint8), len(states)
    if (agreement := _agreement(some, codes, k)) is not None:
        return f"are aligned and {agreement:.0%} identical"
    records = [codes[record[: MOST_LETTERS // len(some)]] for record in some]
    stranded = states in (list("ACGT"), list("ACGU"))
    if _share_words([record[record < k] for record in records], k, stranded):
        return "are not aligned but have long stretches in common"
    return None


def _agreement(records: list[Array], codes: Array, k: int) -> float | None:
    """The share of up to 5,000 sites at which records agree, if that is far above chance.

    Chance is the agreement that each two would have if their own letters were shuffled.
    """
    sites = int(np.median([len(record) for record in records]))
    block = np.full((len(records), len(range(0, sites, 1 + sites // 5_000))), k)
    for row, record in zip(block, records, strict=True):
        letters = record[: sites : 1 + sites // 5_000]
        row[: len(letters)] = codes[letters]
    holds = (block[:, :, None] == np.arange(k)).astype(np.float32)
    known = holds.sum(axis=2)
    two = np.triu_indices(len(records), 1)
    compared = (known @ known.T)[two]
    same = (holds.reshape(len(records), -1) @ holds.reshape(len(records), -1).T)[two]
    shares = holds.sum(axis=1) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    chance = (shares @ shares.T)[two] @ compared
    if compared.mean() < 12 or chance >= 0.9 * compared.sum():  # too short or too uniform to tell
        return None
    excess = (same.sum() - chance) / (compared.sum() - chance)
    related = excess > max(ALIGNED_EXCESS, 3 / np.sqrt(compared.mean()))
    return float(same.sum() / compared.sum()) if related else None


def _share_words(records: list[Array], k: int, stranded: bool) -> bool:
    """Whether a quarter of the pairs of records share many more words than repeats explain.

    Words are so long that a record holds at most a thousandth of those that could be spelled. The
    words common to a record's two halves show how many its composition and its repeats supply.
    """
    longest = max(map(len, records))
    width = int(np.ceil(np.log(1_000 * max(longest, 4_000)) / np.log(k)))
    thinning = 1 + longest // 4_000
    halves = [
        [_words(x, k, width, thinning, stranded) for x in np.array_split(r, 2)] for r in records
    ]
    words = [first | second for first, second in halves]
    chance = sum(len(a & b) for a, b in halves) / max(sum(len(a) * len(b) for a, b in halves), 1)
    related = [
        len(a & b) - 2 * chance * len(a) * len(b)  # twice, since chance is itself an estimate
        > max(FEWEST_SHARED, SHARED_EXCESS * min(len(a), len(b)))
        for a, b in combinations(words, 2)
    ]
    return bool(np.mean(related) >= 0.25)


def _words(record: Array, k: int, width: int, thinning: int, stranded: bool) -> set[int]:
    """One in `thinning` of the words, as numbers. A word of DNA is the same on either strand."""
    if len(record) < width:
        return set()
    powers = float(k) ** np.arange(width)
    numbers = np.correlate(record.astype(float), powers)
    if stranded:
        numbers = np.minimum(numbers, np.convolve(3.0 - record, powers, "valid"))
    whole = numbers.astype(np.int64)
    return set(whole[whole % 1_000_003 % thinning == 0].tolist())  # a prime mixes all the letters
