"""Cells as numbers: the spellings that people use, and the codes that stand for a missing value.

States that are cut, covariates, times and counts all come through here, in chains, panels and
grids alike.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import MISSING, NUMBER
from markovlik.errors import DataError

DASHES = {"-", "–", "—", "--"}
"""Missing too, unless the states are signs."""
BLANKS = {"", *MISSING, *DASHES}
"""Among numbers these are missing, whatever markers the user has named."""
SENTINEL = r"-9+(?:[.,]9+)?|999+(?:[.,]9+)?"
"""What instruments and surveys write for a missing measurement."""
GROUPED = r"[+-]?[1-9]\d{0,2}(%s\d{3})+"
"""A whole number with its thousands set apart."""
UNIT = re.compile(r"^([+-]?)(?:[A-Z]{0,2}\$|[€£¥₹]) ?| ?[$€£¥₹%]$")
SPELLED = re.compile(rf"{NUMBER.pattern}|[+-]?\d+(,\d\d|[.,]\d{{3}})*[.,]\d+([eE][+-]?\d+)?")


class Measured(NamedTuple):
    """Numbers with NaN where there is none, and the codes that were taken to say so."""

    numbers: Array
    codes: list[str]


def is_number(cell: str) -> bool:
    """Whether a cell is a number in some spelling.

    >>> [is_number(x) for x in ("45,208.5", "45.208,5", "$450", "12 %", "1-5", "1.2.2024")]
    [True, True, True, True, False, False]
    """
    return bool(NUMBER.fullmatch(cell) or SPELLED.fullmatch(_bare(cell)))


def _bare(cell: str) -> str:
    """A number without its currency or percent sign, and without spaces between its thousands."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    text = f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text  # a loss, in accounts
    return re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", UNIT.sub(r"\1", text))


def parse_numbers(cells: Array, delimiter: str = ",", where: str = "") -> Array:
    """Cells as floats, NaN where they are not. Commas are decimal marks or group thousands.

    >>> parse_numbers(np.array(["$1,200.50", "-$3", "x"], object)).tolist()
    [1200.5, -3.0, nan]
    """
    try:
        return cells.astype(float)
    except (TypeError, ValueError):
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        return _spelled_numbers(list(map(str, distinct)), delimiter, where)[codes]


def _spelled_numbers(cells: list[str], delimiter: str, where: str) -> Array:
    texts = [x if SPELLED.fullmatch(x) else "" for x in map(_bare, cells)]
    commas = [x for x in texts if "," in x]
    grouped = all(re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d\d\d?)*,\d{3}(\.\d*)?", x) for x in commas)
    points = any("." in x and not re.fullmatch(GROUPED % r"\." + r"(,\d*)?", x) for x in texts)
    sure = points or any(x.count(",") > 1 for x in commas)
    if commas and grouped and not sure and delimiter not in (",", ";"):
        raise DataError(
            f"{where}: '{commas[0]}' could have a decimal comma or a thousands separator. "
            "Write the numbers with a decimal point and no separator."
        )
    if commas and grouped and (sure or delimiter != ";"):
        texts = [x.replace(",", "") for x in texts]
    elif commas or any(x.count(".") > 1 for x in texts):
        texts = [(x if points else x.replace(".", "")).replace(",", ".") for x in texts]
    return np.array([float(x) if NUMBER.fullmatch(x) else np.nan for x in texts])


def plain_numbers(cells: Array) -> Array:
    """Values as floats, NaN where they are not numbers as Python writes them."""
    return np.asarray(pd.to_numeric(cells, errors="coerce"), float)


def without_codes(numbers: Array, missing: Collection[str] | None) -> Measured:
    """Numbers without the user's codes for a missing value, or else without any sentinels.

    >>> without_codes(np.array([61.0, -99, 70]), None)
    Measured(numbers=array([61., nan, 70.]), codes=['-99'])
    """
    codes = sentinels(numbers) if missing is None else parse_numbers(np.array([*missing], object))
    coded = np.isin(numbers, codes)
    found = [f"{x:.12g}" for x in np.unique(numbers[coded])]
    return Measured(np.where(coded, np.nan, numbers) if found else numbers, found)


def sentinels(numbers: Array) -> Array:
    """Runs of nines at either end that stand far from the rest, or are alone below zero."""
    rising = np.unique(numbers[np.isfinite(numbers)])
    odd = [x for x in (*rising[:3], *rising[-3:]) if re.fullmatch(SENTINEL, f"{x:.12g}")]
    rest = rising[~np.isin(rising, odd)]
    if not len(rest):
        return rest
    low, high, span = rest[0], rest[-1], np.ptp(rest)
    return np.unique([x for x in odd if x < 0 <= low or x < low - span or x > high + span])


def may_hold_codes(cells: Iterable[str], missing: Collection[str] | None) -> bool:
    """A quick look for a sentinel or one of the user's codes, which spares parsing most columns."""
    codes = "|".join([SENTINEL, *map(re.escape, missing or ())])
    return bool(re.search(rf"\n(?:{codes})(?:[.,]0+)?\n", "\n".join(["", *cells, ""])))
