"""Times as numbers or as dates in any one spelling, in one column or in several."""

import calendar
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.data.labels import MISSING
from markovlik.errors import DataError
from markovlik.io.guess.headers import date_part, words
from markovlik.io.questions import Answer, ChoiceError, answer
from markovlik.io.table import TextTable
from markovlik.text import listed

ORDERS = {
    "day first": ["%d %m %Y", "%d %m %y", "%d %m", "%d %b"],
    "month first": ["%m %d %Y", "%m %d %y", "%m %d", "%b %d"],
    "year first": ["%y %m %d"],
    "no day": ["%b %y", "%m %y", "%y %b"],
}
"""Spellings that only the values can tell apart."""
PLAIN = ["%Y %m %d", "%m %Y", "%Y %m", "%d %b %Y", "%b %d %Y", "%d %b %y", "%Y %b %d", "%b %Y"]
PLAIN += ["%Y %b"]
CLOCK = re.compile(
    r"\s*(?:(\d+) days?,? )?(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([AaPp][Mm])?", re.ASCII
)
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
MONTH, DAY = (
    {name[:n]: i for i, name in enumerate(names.split(), 1) for n in (3, 4, 9)}
    for names in (MONTHS, WEEKDAYS)
)
"""The number of each, by its name or the name's beginning."""
MORE_EVEN = 0.2
"""One reading of "Jan 01" beats another if this much more of its gaps are a single step."""


def read_times(
    table: TextTable, column: str, *, dates: str | None = None, subject: str | None = None
) -> Times:
    """Read a column of numbers, dates, or numbered labels such as "wave 3".

    `dates` is one of `ORDERS`. Without it, dates that read in more than one of those ways raise a
    `ChoiceError`. Times that come round again, as the clock's do, run on within each `subject`.

    >>> from markovlik.io.loading import read_table
    >>> times = read_times(read_table(b"date,state\\n28/02/2024,a\\n01/03/2024,b\\n"), "date")
    >>> np.diff(times.values).tolist(), times.unit
    ([2.0], 'days')
    """
    if dates is not None and dates not in ORDERS:
        raise ChoiceError(f"'{dates}' is not an order of dates.", "dates", list(ORDERS))
    parts = table.parts(column)
    times = _one(table, column, dates) if len(parts) == 1 else _several(table, parts, dates)
    return replace(unwrapped(times, table.codes(subject)), name=column)


def _one(table: TextTable, column: str, dates: str | None) -> Times:
    sample = table.sample(column)
    spelled = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?"
    if {"date", "datum"} & {*words(column)} or any(re.match(r"0\d\.", x) for x in sample):
        spelled += r"|[0-3]?\d\.(0[1-9]|1[0-2])\.?|[01]?\d\.(0[1-9]|[12]\d|3[01])"
    if table.is_numeric(column) and not all(re.fullmatch(spelled, cell) for cell in sample):
        return Times(table.numbers(column))
    codes, cells = pd.factorize(table.column(column))
    known = np.array([bool(cell) and cell not in MISSING for cell in cells], bool)
    times = parse_times(cells[known], f"{table.name}, column '{column}'", dates)
    times = times.at(np.where(known, known.cumsum() - 1, -1)) if known.any() else times
    if not known.any() or (known & np.isnan(times.values)).any():
        row = int((known & np.isnan(times.values))[codes].argmax()) if known.any() else 0
        raise DataError(
            f"{table.where(row, column)}: {listed([cells[codes[row]]])} is not a number, or a "
            "date spelled like the others. Write all times one way, such as 2024-01-31."
        )
    return times.at(codes)


def _several(table: TextTable, names: list[str], dates: str | None) -> Times:
    """Parts of a date and a clock. Any other column counts on within the one before it."""
    parts = {date_part(x) or x: x for x in names}
    if len(parts) < len(names):
        parts = {x: x for x in names}
    unnamed = len(names) == 3 and not parts.keys() & {"day", "hour", "minute"}
    if unnamed and all(re.fullmatch(r"[12]\d{3}", x) for x in table.sample(names[0])):
        parts = dict(zip(("year", "month", "day"), names, strict=True))
    read = {part: _one(table, name, dates) for part, name in parts.items()}
    if read.keys() >= {"year", "month"} or read.keys() >= {"month", "day"}:
        times = _calendar(table, names, read)
    elif read.keys() >= {"year", "day"} or read.keys() >= {"year", "week"}:
        years = read.pop("year").values
        if "week" in read:
            monday = _first_days(years, 1) + 3
            days = monday - (monday + 3) % 7 + 7 * (read.pop("week").values - 1)
        else:
            days = _first_days(years, 1) + read.pop("day").values - 1
        times = Times(days, "days", True)
    else:
        fine = [x for x in read if x in ("hour", "minute") or read[x].period == 1]
        times = read.pop(next(x for x in [*read, *fine] if x not in fine or len(fine) == len(read)))
    for part, inner in read.items():
        if inner.unit and not inner.dates:
            times = replace(times, values=times.values + inner.values, unit="days")
        elif part in ("hour", "minute") and times.unit:
            per_day = 24 if part == "hour" else 24 * 60
            times = replace(times, values=times.values + inner.values / per_day)
        else:
            low, high = np.nanmin(inner.values), np.nanmax(inner.values)
            gap = np.diff(np.unique(inner.values[~np.isnan(inner.values)])).min(initial=high + 1)
            times = Times(times.values * (high - low + gap) + inner.values - low)
    return times


def _calendar(table: TextTable, names: list[str], read: dict[str, Times]) -> Times:
    """Dates from a month and a year, a day or both, which are taken out of `read`."""
    month = read.pop("month").values
    day = read.pop("day").values if "day" in read else np.ones(len(month))
    leap = bool(((month == 2) & (day == 29)).any())
    period = None if "year" in read else 365 + leap
    year = read.pop("year").values if "year" in read else np.full(len(month), 2001 - leap)
    days = _first_days(year, month) + day - 1
    bad = (month < 1) | (month > 12) | (day < 1) | (days >= _first_days(year, month + 1))
    if bad.any():
        row = int(bad.argmax())
        where = table.where(row, names[-1])
        raise DataError(f"{where}: {listed(table.block(names)[row])} is not a date. Correct it.")
    return Times(days, "days", True, period=period)


def _first_days(year: Array, month: Array | int) -> Array:
    """Days since 1970 on the first of each month."""
    months = 12 * (year - 1970) + month - 1
    days = np.nan_to_num(months).astype(np.int64).astype("M8[M]").astype("M8[D]").astype(float)
    return np.where(np.isnan(months), np.nan, days)


def unwrapped(times: Times, who: Array) -> Times:
    """Times without a year, or without a day, made to run on past the end of it.

    Rows that move round the cycle in one direction, by up to half of it, say when it has turned.
    Rows in no order are taken to begin after an empty half of the cycle, if there is one.
    """
    if (period := times.period) is None:
        return times
    rows = np.argsort(who, kind="stable")
    rows = rows[~np.isnan(times.values[rows])]
    values = times.values.copy()
    gaps = np.where(np.diff(who[rows]) == 0, np.diff(values[rows]), 0)
    for sign in (1, -1):
        back = sign * gaps < 0
        if (sign * gaps[back] <= -period / 2).all() and (
            not back.any() or np.mean(sign * gaps % period <= period / 2) > 0.9
        ):
            turns = np.append(0, back.cumsum())
            firsts = np.maximum.accumulate(turns * (np.diff(who[rows], prepend=-2) != 0))
            values[rows] += sign * period * (turns - firsts)
            return replace(times, values=values)
    seen = np.unique(values[rows])
    if (empty := np.diff(seen)).max() >= period / 2:
        values += period * (values <= seen[empty.argmax()])
    return replace(times, values=values)


def parse_times(cells: Array, where: str, dates: str | None) -> Times:
    """Distinct cells in the spelling that suits the most of them, NaN where it does not."""
    sample = cells[:: 1 + len(cells) // 50]
    if np.isfinite(_iso(sample).values).all():
        return _iso(cells)
    readers: list[tuple[str, Callable[[Array], Times]]] = [("", _iso), ("", _period)]
    if any(re.search(r"\d\W|\W\d|\d[A-Za-z]{3}|[A-Za-z]{3}\d", cell) for cell in sample):
        for order, spellings in ORDERS.items():
            likely = order != "year first" or "-" in cells[0]
            if order == dates or (dates is None and likely) or order == "no day":
                readers += [(order, _reader(spelling)) for spelling in spellings]
        readers += [("", _reader(spelling)) for spelling in PLAIN]
    readers += [("", _clock), ("", _named), ("", _numbered)]
    scores = [int(np.isfinite(reader(sample).values).sum()) for _, reader in readers]
    tied = [pair for pair, score in zip(readers, scores, strict=True) if score == max(scores)]
    tied = [pair for pair in tied if pair[0] == dates] or tied
    if not tied[0][0] or not max(scores):
        return tied[0][1](cells)
    readings = {order: reader(cells) for order, reader in reversed(tied) if order}
    fewest = min(np.isnan(x.values).sum() for x in readings.values())
    readings = {x: y for x, y in reversed(readings.items()) if np.isnan(y.values).sum() == fewest}
    if any(x.period for x in readings.values()):
        even = {order: _evenness(x.values) for order, x in readings.items()}
        least = 1 if max(even.values()) == 1 else max(even.values()) - MORE_EVEN
        readings = {order: x for order, x in readings.items() if even[order] >= least}
        if least == 1 and len(readings) > 1:  # January's days, before twenty Januaries
            readings = dict([min(readings.items(), key=lambda x: np.ptp(x[1].values))])
    first, *others = readings.values()
    if fewest:  # some cells are no date in any order
        return first
    for other in others:
        if (differ := other.values != first.values).any():
            question = f"{where}: the date '{cells[differ.argmax()]}' is ambiguous. Which is it?"
            answers = [_as_date(order, x, differ.argmax()) for order, x in readings.items()]
            raise ChoiceError(question, "dates", answers)
    return first


def _evenness(days: Array) -> float:
    """The share of gaps that are the shortest, give or take the lengths of the months."""
    gaps = np.diff(np.unique(days[np.isfinite(days)]))
    gaps = np.sort(gaps)[: -1 if np.ptp(days) > 350 and len(gaps) > 1 and gaps.min() < 8 else None]
    return float(np.mean(gaps <= 1.11 * gaps.min())) if len(gaps) else 1.0


def _as_date(order: str, times: Times, at: int) -> Answer:
    date = np.datetime64(int(times.values[at]), "D").item()
    parts = [date.day, calendar.month_name[date.month], date.year]
    if times.period:
        parts = parts[:2]
    elif order == "no day":
        parts = parts[1:]
    return answer("dates", order, " ".join(map(str, parts)))


def _days(texts: object, spelling: str) -> Array:
    stamps = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    return np.asarray((stamps - pd.Timestamp("1970-01-01", tz="UTC")) / pd.Timedelta(days=1))


def _iso(cells: Array) -> Times:
    texts = [f"{x[:4]}-{x[4:]}" if len(x) == 6 and x.isdigit() else x for x in cells]
    texts = [x.removesuffix(" UTC") if x[:4].isdigit() else "" for x in texts]
    return Times(_days(texts, "ISO8601"), "days", True)


def _period(cells: Array) -> Times:
    """Quarters (2020Q1, Q1 2020), months (2020M01) and ISO weeks (2020-W05)."""
    texts = pd.Series(cells, dtype=object).str.upper()
    texts = texts.str.replace(r"^([QMW]\d+)\W*(\d{4})$", r"\2\1", regex=True)
    year, kind, number = (x for _, x in texts.str.extract(r"^(\d{4})\W*([QMW])(\d\d?)$").items())
    month = number.astype(float).where(kind == "M", 3 * number.astype(float) - 2)
    months = _days([f"{y} {m:.0f}" for y, m in zip(year, month, strict=True)], "%Y %m")
    weeks = _days([f"{y} {w} 1" for y, w in zip(year, number, strict=True)], "%G %V %u")
    return Times(np.where(kind == "W", weeks, months), "days", True)


def _reader(spelling: str) -> Callable[[Array], Times]:
    def read(cells: Array) -> Times:
        cuts = [max(cell.find(":") - 2, 0) or len(cell) for cell in cells]
        codes, days = pd.factorize(np.array([x[:i] for x, i in zip(cells, cuts, strict=True)], "O"))
        ticks, clocks = pd.factorize(
            np.array([x[i:] for x, i in zip(cells, cuts, strict=True)], "O")
        )
        parts = (re.findall(r"\d+|[^\W\d]{3,}|:", day.lower()) for day in days)
        texts = [" ".join(x[:3] if x in MONTH else x for x in y if x not in DAY) for y in parts]
        if "%y" in spelling.lower():
            period, found = None, _days(texts, spelling)
        else:  # in 2001, or in 2000 if there is a 29 February
            years = [_days([f"{x} {y}" for x in texts], f"{spelling} %Y") for y in (2001, 2000)]
            leap = int(np.isnan(years[0]).sum() > np.isnan(years[1]).sum())
            period, found = 365 + leap, years[leap]
        shares = np.where(clocks == "", 0, _clock(clocks).values)
        return Times(found[codes] + shares[ticks], "days", True, period=period)

    return read


def _clock(cells: Array) -> Times:
    """Times of day, or durations, in days."""
    shares = np.full(len(cells), np.nan)
    for i, match in enumerate(map(CLOCK.fullmatch, cells)):
        if match:
            days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[:4])
            hours = hours % 12 + 12 * (match[5][0] in "Pp") if match[5] else hours
            shares[i] = days + (3600 * hours + 60 * minutes + seconds) / 86_400
    return Times(shares, "days", period=None if (shares >= 1).any() else 1)


def _named(cells: Array) -> Times:
    """The months, or the days of the week, by their numbers. A working week has five."""
    names = [re.sub(r"\W", "", cell.lower()) for cell in cells]
    months, days = (np.array([x.get(name, np.nan) for name in names]) for x in (MONTH, DAY))
    if np.isfinite(months).any():
        return Times(months, period=12)
    return Times(days, period=7 if (days > 5).any() else 5)


def _numbered(cells: Array) -> Times:
    """The number in labels that are otherwise the same, such as t1, t2, t10."""
    parts = [re.fullmatch(r"(\D*)(\d+(?:\.\d+)?)(\D*)", cell.casefold()) for cell in cells]
    stems = [(x[1], x[3].removesuffix("s")) if x else None for x in parts]
    usual = max(set(stems[:50]), key=stems[:50].count, default=None)
    found = (float(x[2]) if x and y == usual else np.nan for x, y in zip(parts, stems, strict=True))
    return Times(np.fromiter(found, float, len(cells)))
