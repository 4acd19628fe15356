"""State labels: one spelling for each state, and their natural order."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from markovlik.errors import DataError, LimitError
from markovlik.limits import MAX_STATES
from markovlik.text import listed

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
MISSING = frozenset(
    {"NA", "N/A", "n/a", "NaN", "nan", "NAN", "<NA>", "NaT", "NULL", "null", "\\N", ".", "?"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
    | {f".{letter}" for letter in ascii_lowercase}  # Stata's
)
"""Besides an empty cell, what marks a missing value in a file unless the user says otherwise."""


def label(value: object) -> str | None:
    """A value as a state's name, or None if it is missing.

    >>> [label(x) for x in (1, 1.0, " 1.00", "１", "01", "None", None, float("nan"), "")]
    ['1', '1', '1', '1', '01', 'None', None, None, None]
    """
    if pd.isna(value) is True:
        return None
    text = as_text(value) if isinstance(value, bytes) else str(value)
    text = " ".join(text.split())
    text = unicodedata.normalize("NFKC" if text.isdecimal() else "NFC", text)  # full-width digits
    if re.fullmatch(r"-?\d(\.\d+)?[eE][+-]\d\d", text):  # as numpy.savetxt writes numbers
        text = str(float(text))
    integer = re.fullmatch(r"(-?\d+)(\.0+|,00?)", text)
    return (integer[1] if integer else text) or None


def as_labels(values: Any) -> list[str]:
    """One value or several as a list of labels."""
    many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return [name for value in (values if many else [values]) if (name := label(value))]


def as_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise DataError(
            f"The bytes {value[:20]!r} are not UTF-8. Decode them, or give mk.read an encoding."
        ) from error


def declared(states: Iterable[object]) -> list[str]:
    """The labels of states that a user listed, each of which must be there once."""
    given = [label(state) for state in states]
    names = [name for name in given if name is not None]
    if len(set(names)) < len(given):
        raise DataError(f"Each state needs a name of its own, but these are {listed(given)}.")
    check_states(len(names), "The list of states")
    return names


def natural(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then the rest alphabetically, with digits read as numbers.

    >>> natural(["s10", "10", "S2", "9", "-1"])
    ['-1', '9', '10', 'S2', 's10']
    """

    def key(text: str) -> tuple[float, str, str]:
        value = float(text) if NUMBER.fullmatch(text) else np.inf
        return value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()), text

    return sorted(labels, key=key)


def spellings(seen: dict[str, int], named: set[str]) -> tuple[dict[str, str], list[str]]:
    """Stray spellings, each with the commonest one; and labels that only look like strays.

    Labels in `named` were listed by the user, so they are never taken for strays.

    >>> spellings({"well": 9, "Well": 1, "well.": 1, "AA": 4, "Aa": 5}, set())
    ({'Well': 'well', 'well.': 'well'}, ['AA', 'Aa'])
    """
    alike = defaultdict(list)
    for name in seen:
        plain = unicodedata.normalize("NFKC", name)
        alike[plain.casefold().removesuffix(".") or plain].append(name)
    strays, apart = {}, []
    for word, names in alike.items():
        if len(names) == 1 or len(named.intersection(names)) > 1:
            continue
        forms = {unicodedata.normalize("NFKC", name).removesuffix(".") for name in names}
        cases = {word, word.upper(), word.title(), word.capitalize()}
        if len(forms) == 1 or (len(set(filter(str.isalpha, word))) > 1 and forms <= cases):
            best = max(names, key=lambda x: (x in named, seen[x], x.isascii(), -len(x), x))
            strays.update({name: best for name in names if name != best})
        else:
            apart += names
    return strays, apart


def check_states(count: int, where: str) -> None:
    """Refuse more distinct values than a chain may have states."""
    if count > MAX_STATES:
        raise LimitError(
            f"{where} has {count:,} different values, and the limit is {MAX_STATES:,} states. "
            "If these are identifiers or measurements, choose the states instead, or group the "
            "values into classes."
        )
