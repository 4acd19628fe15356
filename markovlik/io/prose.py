"""Text as a sequence of letters, of words, or of vowels and consonants."""

import re
import unicodedata
from dataclasses import replace
from itertools import chain

import numpy as np

from markovlik.common import Array
from markovlik.data.labels import check_states, natural
from markovlik.data.sequences import Sequences, assemble
from markovlik.errors import DataError, LimitError
from markovlik.io.classes import Binning
from markovlik.io.guess.separators import LIST, Splitter, splitter
from markovlik.io.objects import characters, encode
from markovlik.io.options import Options
from markovlik.io.questions import NONE, ChoiceError
from markovlik.limits import MAX_WORD_CHARACTERS

CODINGS = ["letters", "words", "vowels"]
VOWELS = set("aeiouæøœəı" + "аеёиоуыэюяйіїєѣѵ")
"""Without accents. As Markov did, й counts as a vowel, and ь and ъ are left out."""
SIGNS = set("ьъ")
WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")


def is_prose(text: str) -> bool:
    """Whether text has the variety of running prose, as a list of states does not."""
    lines = [line.split() for line in text[:4_000].split("\n") if line.strip()]
    tokens = [token for line in lines for token in line][:200]
    plain = [x.casefold() for x in tokens if re.fullmatch(r"\W*[^\W\d_]+([-'’]\w+)?\W*", x)]
    mixed = not text[:4_000].isupper() or len(set(map(len, plain))) > 4
    varied = len(set(plain)) > max(3, 0.45 * len(plain)) and len(set(map(len, plain))) > 2
    stops = re.search(r"\w[.!?]\W*(\s|$)", text[:4_000]) is not None
    spaced = len(tokens) >= 2 * len(lines) or len(tokens) == 200
    wordy = len(plain) > 0.7 * len(tokens) and 3 * sum(map(len, lines)) > 7 * len(lines)
    return wordy and spaced and mixed and varied and (stops or len(plain) > 25)


def are_sequences(cells: list[str]) -> bool:
    """Whether cells are whole sequences, such as AABC or a > b > c, and not names of states.

    >>> are_sequences(["AABA", "BBAB", "ABAA"]), are_sequences(["sun", "rain", "fog"])
    (True, False)
    """
    distinct = set(cells)
    if not distinct:
        return False
    if splitter(cells):
        return True
    letters, size = set("".join(distinct)), sum(map(len, distinct))
    if " " in letters or (any(map(str.isdigit, letters)) and any(map(str.isalpha, letters))):
        return False
    varied = 2 * len(distinct) > len(cells) or len(distinct) > 4 * len(letters)
    few = len(letters) <= (5 if any(map(str.isdigit, letters)) else 8) and "." not in letters
    long = size >= 25 * len(distinct) or (
        few and size >= max(3.5 * len(distinct), 3 * len(letters))
    )
    return long and varied


def read_text(name: str, text: str, options: Options) -> Sequences:
    """Text as one sequence (layout "text") or with a sequence on each line ("lines")."""
    layout, coding, prose = options.layout, options.coding, not options.sep and is_prose(text)
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if LIST.fullmatch(text.strip()) and not LIST.fullmatch(lines[0]):
        lines = [" ".join(lines)]
    notes = []
    if layout is None:
        layout = "text" if prose or coding == "vowels" or is_wrapped(lines) else "lines"
        if len(lines) > 1 and not prose:
            did = "The lines were joined into one" if layout == "text" else "Each line is one"
            notes.append(f"{did} sequence (option layout: 'text' joins lines, 'lines' does not).")
    data = read_records(name, ["\n".join(lines)] if layout == "text" else lines, options, prose)
    return replace(data, layout=layout, notes=notes + data.notes)


def is_wrapped(lines: list[str]) -> bool:
    """Whether lines are one long sequence cut to a width: all full but the last."""
    sizes = [len(line.split()) if " " in lines[0] else len(line) for line in lines]
    full = len(set(sizes[:-1])) == 1 and sizes[-1] < sizes[0]
    return len(lines) == 1 or (full and len(lines[0]) >= (20 if len(lines) > 3 else 50))


def read_records(name: str, records: list[str], options: Options, prose: bool = False) -> Sequences:
    """Pieces of text, each one sequence. Prose loses its case and punctuation."""
    coding = options.coding or ("words" if options.cuts or options.sep else None)
    if coding not in (None, *CODINGS):
        raise ChoiceError(f"{name} is text, which has no coding '{coding}'.", "coding", CODINGS)
    distinct = list(dict.fromkeys(records))[:1_000]
    whole = [line for record in distinct for line in record.split("\n", 200)[:200]]
    separator = None if prose else splitter(whole, options.sep)
    if options.sep == NONE:
        separator = str.splitlines
    sample = [x[:10_000] for x in whole[:200]]
    if coding is None:
        tokens = [token for line in sample for token in line.split()]
        blocks = are_sequences(tokens) and len(set(map(len, tokens[:-1]))) == 1
        spaced = len(tokens) > len(sample) and not blocks
        coding = "words" if not prose and (separator or spaced) else "letters"
    records = [unicodedata.normalize("NFC", record) for record in records]
    if coding == "words":
        data = _words(name, records, prose, separator, options.classes)
        note = "Read as words" + (", without case or punctuation" if prose else "")
    else:
        data = _letters(name, records, coding == "vowels", prose)
        note = "Read as letters, without " + ("case, punctuation or " if prose else "") + "spaces"
    if coding == "vowels":
        note = "Read as vowels (a, e, i, o, u; Cyrillic vowels and й) and consonants; ь, ъ and all "
        note += "that is not a letter are skipped"
    notes = [f"{note} (option coding: letters, words or vowels).", *data.notes]
    return replace(data, notes=notes, detected={"coding": coding}, choices={"coding": CODINGS})


def _words(
    name: str,
    records: list[str],
    prose: bool,
    separator: Splitter | None,
    classes: Binning | None,
) -> Sequences:
    if sum(map(len, records)) > MAX_WORD_CHARACTERS:
        raise LimitError(
            f"{name} has over {MAX_WORD_CHARACTERS:,} characters, the limit for reading words. "
            "Read a part of it, or write each state as one character."
        )
    if prose:
        split = [WORD.findall(record.casefold()) for record in records]
    elif separator:
        parts = {x: [y for line in x.split("\n") for y in separator(line)] for x in set(records)}
        split = [parts[record] for record in records]
    else:
        split = [record.split() for record in records]
    words = np.fromiter(chain.from_iterable(split), object)
    notes: list[str] = []
    codes, states = encode(words, f"{name}, as words,", classes, notes)
    return assemble(codes, states, np.array(list(map(len, split))), notes=notes)


def _letters(name: str, records: list[str], vowels: bool, prose: bool) -> Sequences:
    """Each character becomes the character of its code, by one `str.translate`."""
    joined = "\0".join(records)
    seen = set(joined) - {"\0"}
    if vowels:
        labels = {x: _sound(x) for x in seen if x.isalpha()}
        _check_script(name, joined[:20_000])
    elif prose:
        labels = {x: x.lower() for x in seen if x.isalpha()}
    else:
        labels = {x: x for x in seen if not x.isspace()}
    found = {state for state in labels.values() if state}
    check_states(len(found), name)
    states = natural(found)[::-1] if vowels else natural(found)
    k, place = len(states), {state: i for i, state in enumerate(states)}
    table = {ord(x): place.get(labels.get(x) or "") for x in set(joined)} | {0: k}
    coded = joined.translate(table)
    codes: Array = np.frombuffer(coded.encode(), "u1") if k < 128 else characters(coded).view("u4")
    ends = np.append(np.flatnonzero(codes == k), len(codes))
    return assemble(codes[codes < k], states, np.diff(ends, prepend=-1) - 1, ordered=vowels)


def _sound(letter: str) -> str | None:
    base = unicodedata.normalize("NFKD", letter.lower())[0]
    if base in SIGNS or not unicodedata.name(base, "").startswith(("LATIN", "CYRILLIC")):
        return None
    return "vowel" if base in VOWELS and letter.lower() != "ў" else "consonant"


def _check_script(name: str, text: str) -> None:
    letters = [x for x in text if x.isalpha()]
    other = sum(_sound(x) is None and x.lower() not in SIGNS for x in letters)
    accented = sum("À" <= x <= "ÿ" for x in letters)
    if not letters or other > len(letters) / 10 or accented > 0.7 * len(letters):
        raise DataError(
            f"Vowels can be told from consonants only in Latin or Cyrillic script, and {name} is "
            "mostly something else. Set encoding if it is Cyrillic, or set coding to 'letters'."
        )
