"""Text that was typed or pasted, read by the states that are already known. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from markovlik.data.dataset import Data
from markovlik.data.labels import MISSING, declared
from markovlik.data.sequences import assemble
from markovlik.errors import DataError
from markovlik.io.molecules.formats import sniff
from markovlik.io.reading import read
from markovlik.text import listed

BETWEEN = r"""[\s,;|/>→\-"'\[\](){}]"""
"""What may stand between two states."""


def read_typed(text: str, states: Iterable[object], *, coding: str | None = None) -> Data:
    """Read text as sequences of known states, with one record on each line.

    Commas, spaces, arrows and the like may stand between the states, and states of one character
    need nothing between them. A marker of a missing value, such as NA, is a break. FASTA is read
    as FASTA.

    Parameters
    ----------
    states : the labels that may occur. The result has them all, in this order.
    coding : that of the data which the states came from, `data.detected.get("coding")`. With
        "vowels" the text may be prose, and with "dna" an ambiguous base is a break.

    Examples
    --------
    >>> read_typed("sun, rain, sun\\nlight rain > sun", ["sun", "rain", "light rain"]).reading()
    ['record 1: sun → rain → sun', 'record 2: light rain → sun']
    """
    known = declared(states)
    text = unicodedata.normalize("NFC", text)
    source = "The new sequence", text.encode(errors="replace")
    if sniff(source[1][:10_000]) == "fasta" and all(len(state) == 1 for state in known):
        return read(source, states=known, coding=coding, pool=True)
    try:
        return _by_name(text, known, punctuated=coding == "letters")
    except DataError:
        if coding not in ("dna", "vowels"):
            raise
    return read(source, states=known, coding=coding, layout="lines" if coding == "dna" else "text")


def _by_name(text: str, states: list[str], punctuated: bool) -> Data:
    letters = all(len(state) == 1 for state in states)
    prose = punctuated and all(map(str.islower, states))  # which has lost its punctuation
    markers = [] if prose else [x for x in MISSING if len(x) == 1 or not letters]
    codes = dict.fromkeys(markers, len(states)) | {state: i for i, state in enumerate(states)}
    # Letter case matters only where it tells two states apart.
    folded = {state.lower(): i for i, state in enumerate(states)}
    any_case = len(folded) == len(states)
    names = "|".join(map(re.escape, sorted(codes, key=len, reverse=True)))
    ending = "" if letters else rf"(?=\.?$|{BETWEEN})"
    if prose:
        between = r"[\W\d_]"
    else:
        between = BETWEEN if letters else rf"{BETWEEN}|\.$"
    anything = "." if letters else ".[^ ,;|>→]*"
    flags = re.IGNORECASE if any_case else re.NOFLAG
    token = re.compile(f"({names}){ending}|{between}|({anything})", flags)
    records = []
    for number, line in enumerate(text.splitlines(), 1):
        found = token.findall(" ".join(line.split()))
        if foreign := [other for _, other in found if other]:
            raise DataError(
                f"Line {number:,} of the new sequence holds {listed(foreign[:1])}, which is not a "
                f"state. The states are {listed(states, 20)}."
            )
        if record := [codes.get(x, folded.get(x.lower(), len(states))) for x, _ in found if x]:
            records.append(record)
    if not records:
        raise DataError(f"The new sequence holds no state. The states are {listed(states, 20)}.")
    lengths = np.array([len(record) for record in records])
    return assemble(np.concatenate(records), states, lengths, ordered=True, layout="lines")
