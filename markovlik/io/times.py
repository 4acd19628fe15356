"""Times as numbers or as dates in any one spelling, and whether they lie on a regular grid."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.data.labels import MISSING
from markovlik.errors import DataError
from markovlik.io.questions import ChoiceError
from markovlik.io.table import Table
from markovlik.text import listed

ORDERS = {
    "day first": ["%d %m %Y", "%d %m %y"],
    "month first": ["%m %d %Y", "%m %d %y"],
    "year first": ["%y %m %d"],
}
"""Spellings that only the values can tell apart."""
PLAIN = ["%Y %m %d", "%m %Y", "%Y %m"] + [
    spelling.replace("%b", month)
    for spelling in (
        "%d %b %Y",
        "%b %d %Y",
        "%d %b %y",
        "%Y %b %d",
        "%b %Y",
        "%Y %b",
        "%b %y",
        "%b",
    )
    for month in ("%b", "%B")
]
CLOCK = re.compile(r"\s*(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?")
WEEKDAY = re.compile(r"\w+day|mon|tue|wed|thu|fri|sat|sun", re.IGNORECASE)
TOLERANCE = 0.025
"""The share of a step by which a gap may be off, as when months are written as decimal years."""


def read_times(table: Table, column: str, *, dates: str | None = None) -> Times:
    """Read a column of numbers, dates, or numbered labels such as "wave 3".

    `dates` is "day first", "month first" or "year first". Without it, dates that read in more
    than one of those ways raise a `ChoiceError`.

    >>> from markovlik.io.table import read_table
    >>> times = read_times(read_table(b"date,state\\n28/02/2024,a\\n01/03/2024,b\\n"), "date")
    >>> np.diff(times.values).tolist(), times.unit
    ([2.0], 'days')
    """
    if dates is not None and dates not in ORDERS:
        raise ChoiceError(f"'{dates}' is not an order of dates.", "dates", list(ORDERS))
    sample = table.sample(column)
    packed = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?"
    if table.is_numeric(column) and not all(re.fullmatch(packed, cell) for cell in sample):
        return Times(table.numbers(column), name=column)
    codes, cells = pd.factorize(table.column(column))
    known = np.array([bool(cell) and cell not in MISSING for cell in cells], bool)
    values = np.full(len(cells), np.nan)
    values[known], unit = parse_times(cells[known], f"{table.name}, column '{column}'", dates)
    if (bad := known & np.isnan(values)).any():
        row = int(bad[codes].argmax())
        raise DataError(
            f"{table.where(row, column)}: {listed([cells[codes[row]]])} is not a number, or a "
            "date spelled like the others. Write all times one way, such as 2024-01-31."
        )
    return Times(values[codes], unit, are_dates(values, unit), name=column)


def are_dates(values: Array, unit: str | None) -> bool:
    """Whether times are days of the calendar, and not only times of day."""
    return unit is not None and bool((np.abs(values) >= 1).any())


def parse_times(cells: Array, where: str, dates: str | None) -> tuple[Array, str | None]:
    """Distinct cells in the spelling that suits the most of them, NaN where it does not."""
    readers: list[tuple[str, Callable[[Array], Array]]] = [("", _iso), ("", _period)]
    dashes = any("-" in cell for cell in cells[:1])
    for order, spellings in ORDERS.items():
        if order == dates or (dates is None and (order != "year first" or dashes)):
            readers += [(order, _reader(spelling)) for spelling in spellings]
    readers += [("", _reader(spelling)) for spelling in PLAIN] + [("", _clock), ("", _numbered)]
    sample = cells[:: 1 + len(cells) // 50]
    scores = [int(np.isfinite(reader(sample)).sum()) for _, reader in readers]
    tied = [pair for pair, score in zip(readers, scores, strict=True) if score == max(scores)]
    order, reader = tied[0]
    if not order or not max(scores):
        return reader(cells), None if reader is _numbered else "days"
    readings = {order: reader(cells) for order, reader in tied if order}
    whole = {order: days for order, days in readings.items() if np.isfinite(days).all()}
    first, *others = whole.values() or [min(readings.values(), key=lambda x: np.isnan(x).sum())]
    for other in others:
        if (other != first).any():
            raise ChoiceError(
                f"{where}: the date '{cells[(other != first).argmax()]}' is ambiguous, and no "
                "other date shows which part is the day and which the month.",
                "dates",
                list(whole),
            )
    return first, "days"


def _days(texts: object, spelling: str) -> Array:
    stamps = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    return np.asarray((stamps - pd.Timestamp("1970-01-01", tz="UTC")) / pd.Timedelta(days=1))


def _iso(cells: Array) -> Array:
    texts = [f"{x[:4]}-{x[4:]}" if len(x) == 6 and x.isdigit() else x for x in cells]
    return _days([x.removesuffix(" UTC") if x[:4].isdigit() else "" for x in texts], "ISO8601")


def _period(cells: Array) -> Array:
    """Quarters (2020Q1, Q1 2020), months (2020M01) and ISO weeks (2020-W05)."""
    texts = pd.Series(cells, dtype=object).str.upper()
    texts = texts.str.replace(r"^([QMW]\d+)\W*(\d{4})$", r"\2\1", regex=True)
    year, kind, number = (x for _, x in texts.str.extract(r"^(\d{4})\W*([QMW])(\d\d?)$").items())
    month = number.astype(float).where(kind == "M", 3 * number.astype(float) - 2)
    months = _days([f"{y} {m:.0f}" for y, m in zip(year, month, strict=True)], "%Y %m")
    weeks = _days([f"{y} {w} 1" for y, w in zip(year, number, strict=True)], "%G %V %u")
    return np.where(kind == "W", weeks, months)


def _reader(spelling: str) -> Callable[[Array], Array]:
    def read(cells: Array) -> Array:
        cuts = [max(cell.find(":") - 2, 0) or len(cell) for cell in cells]
        codes, days = pd.factorize(np.array([x[:i] for x, i in zip(cells, cuts, strict=True)], "O"))
        ticks, clocks = pd.factorize(
            np.array([x[i:] for x, i in zip(cells, cuts, strict=True)], "O")
        )
        parts = (re.findall(r"\d+|[^\W\d]{3,}", day) for day in days)
        texts = [" ".join(x for x in part if not WEEKDAY.fullmatch(x)) for part in parts]
        return _days(texts, spelling)[codes] + np.where(clocks == "", 0, _clock(clocks))[ticks]

    return read


def _clock(cells: Array) -> Array:
    """Times of day, as shares of a day."""
    shares = np.full(len(cells), np.nan)
    for i, match in enumerate(map(CLOCK.fullmatch, cells)):
        if match:
            hours, minutes, seconds = (float(part or 0) for part in match.groups()[:3])
            hours = hours % 12 + 12 * (match[4][0] in "Pp") if match[4] else hours
            shares[i] = (3600 * hours + 60 * minutes + seconds) / 86_400
    return shares


def _numbered(cells: Array) -> Array:
    """The number in labels that are otherwise the same, such as t1, t2, t10."""
    parts = [re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)(\D*)", cell.casefold()) for cell in cells]
    stems = [(x[1], x[3].removesuffix("s")) if x else None for x in parts]
    usual = max(set(stems[:50]), key=stems[:50].count, default=None)
    return np.array(
        [
            float(x[2]) if x and stem == usual else np.nan
            for x, stem in zip(parts, stems, strict=True)
        ]
    )


def gaps_between(times: Times, earlier: Array, later: Array) -> tuple[Array, str]:
    """The gaps from some times to others, and their unit: calendar months where those are whole."""
    gaps = later - earlier
    if times.unit is None:
        return gaps, ""
    if len(gaps) and gaps[gaps > 0].min(initial=np.inf) >= 27:
        a, b = (np.floor(x).astype(np.int64).astype("M8[D]") for x in (earlier, later))
        a, b = pd.DatetimeIndex(a), pd.DatetimeIndex(b)
        shorter_month_ends = np.where(a.day < b.day, a.is_month_end, b.is_month_end)
        if ((a.day == b.day) | shorter_month_ends).all():
            return np.asarray(12 * (b.year - a.year) + b.month - a.month, float), "months"
    return gaps, "days"


def find_step(gaps: Array) -> float | None:
    """The step of the grid on which positive gaps lie, or None if they are uneven.

    The step is the shortest gap. At least half the gaps must be one step and the others whole
    numbers of steps, or else nine in ten must be one step.

    >>> find_step(np.array([1.0, 1, 2, 1])), find_step(np.array([1.0, 1.3, 2]))
    (1.0, None)
    """
    if not len(gaps):
        return 1.0
    step = float(np.median(gaps[gaps <= gaps.min() * (1 + 2 * TOLERANCE)]))
    steps = gaps / step
    single = np.mean(np.abs(steps - 1) <= TOLERANCE)
    on_grid = (np.abs(steps - steps.round()) <= TOLERANCE * steps.round()).all()
    return step if single >= 0.9 or (single >= 0.5 and on_grid) else None
