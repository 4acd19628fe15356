"""Rows that each hold a spell in one state, with its end or its length."""

from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Times
from markovlik.errors import DataError
from markovlik.io.grid import check_cells
from markovlik.io.guess import roles, traits
from markovlik.io.guess.headers import SURE, marks
from markovlik.io.options import Options
from markovlik.io.questions import EVENT, NONE, ChoiceError, answer
from markovlik.io.steps import DAYS, TOLERANCE, gaps_between
from markovlik.io.table import TextTable
from markovlik.io.times import read_times
from markovlik.text import several


def refuse_spells(table: TextTable, found: roles.Roles, times: Times | None, codes: Array) -> None:
    """Ask where a column fills the gaps between rows, or times states that never repeat."""
    free = table.others([found.subject, found.time, found.state])[: traits.SEARCHED]
    before, after = traits.neighbours(table, found.subject)
    answers = []
    if len(before) > 1 and np.mean(codes[before] == codes[after]) < 0.02:
        lengths = [x for x in free if marks(x, "duration", "count", up_to=SURE)]
        if found.time and times is not None and (times.values[after] < times.values[before]).any():
            lengths += [found.time] if marks(found.time, "duration") else []
        answers += [("duration", x) for x in lengths if traits.is_timelike(table, x)]
    if times is not None and free:
        before, after = traits.neighbours(table, found.subject, times.values)
        known = ~np.isnan(times.values[after])
        answers += _fillers(table, free, found.subject, times, before[known], after[known])
    if answers:
        meanings = {"stop": "spells that end at '{}'", "duration": "spells as long as '{}' says"}
        offers = [answer(x, name, meanings[x].format(name)) for x, name in dict.fromkeys(answers)]
        events = answer("step", EVENT, "each row is one step, however long it lasted")
        clocked = times is not None and bool((times.values % 1 > 0).any())
        offers.insert(0 if clocked else len(offers), events)
        offers.append(answer(answers[0][0], NONE, "each row is an observation at one time"))
        question = f"Each row of {table.name} may be a spell that lasts several steps. Is it?"
        raise ChoiceError(question, answers[0][0], offers)


def _fillers(
    table: TextTable,
    free: list[str],
    subject: str | None,
    times: Times,
    before: Array,
    after: Array,
) -> list[tuple[str, str]]:
    """The columns that say, for most rows, when the next will come."""
    start, following = times.values[before], times.values[after]
    gaps, unit = gaps_between(times, start, following)
    if not len(gaps) or np.ptp(gaps) <= TOLERANCE * gaps.max():
        return []
    found, slack = [], 31 if unit == "months" else 1
    for name in free:
        if (other := traits.as_times(table, name, subject)) is None:
            continue
        values = other.values[before]
        inside = (start <= values) & (values <= following)
        reaches = np.mean(following - values <= slack) > 0.5 or marks(name, "stop")
        if inside.mean() > 0.9 and reaches and (values > start).any():
            found.append(("stop", name))
        elif np.mean(np.isclose(values, gaps)[gaps > gaps.min()]) > 0.7 and np.ptp(values):
            found.append(("duration", name))
    return found


def expand(
    table: TextTable,
    options: Options,
    found: roles.Roles,
    times: Times | None,
    rows: Array,
    record: Array,
    notes: list[str],
) -> tuple[Array, Array, Array, Times]:
    """Sorted spells as the state at each step: its row, its record, any gap before it, and when."""
    same = np.append(np.diff(record) == 0, False)
    start, stop, times, unit = _bounds(table, options, found, times, rows, same, notes)
    if (bad := (stop < start) | (same & (np.roll(start, -1) < stop - 1e-9))).any():
        raise DataError(
            f"{table.name}, line {table.lines[rows[bad.argmax()]]}: this spell ends before it "
            "begins, or after the next has begun. Correct it, or choose the subject column."
        )
    step = options.step
    if step is None and (np.append(start, stop) % 1 > 0).any():
        short = np.quantile((stop - start)[stop > start], [0.1, 0.5])
        offers = {f"{x:.1g}": "the state is read off at this interval" for x in short}
        question = f"The spells of {table.name} do not last whole steps. How long is one step?"
        raise ChoiceError(question, "step", {EVENT: "each spell is one step"} | offers)
    if isinstance(step, str):
        raise DataError(f"For spells, step is a number or '{EVENT}'.")
    step = step or 1.0
    origin = start[np.searchsorted(record, record)]
    first, last = (np.ceil((x - origin) / step - 1e-9) for x in (start, stop))
    check_cells(f"{table.name}, with a row for each step of its spells,", int((last - first).sum()))
    sizes = (last - first).astype(np.int64)
    if not sizes.any():
        raise DataError(f"No spell of {table.name} lasts a step. Check its length, and the step.")
    if not sizes.all():
        notes.append(f"No step falls in {several(int((sizes == 0).sum()), 'short spell')}.")
    spell = np.repeat(np.arange(len(rows)), sizes)
    place = np.arange(len(spell)) - (sizes.cumsum() - sizes - first)[spell]
    skips = (np.diff(place, prepend=0) != 1) & (np.diff(record[spell], prepend=-1) == 0)
    if skips.any():
        notes.append(f"A gap between spells breaks a sequence, in {several(skips.sum(), 'place')}.")
    notes.append(f"Each spell gives a state at every step, and one step is {step:g}{unit}.")
    scale = DAYS.get(unit.strip() + "s", 1)
    values = (origin[spell] + step * place) * scale
    return rows[spell], record[spell], skips, replace(times, values=values, step=step * scale)


def _bounds(
    table: TextTable,
    options: Options,
    found: roles.Roles,
    times: Times | None,
    rows: Array,
    same: Array,
    notes: list[str],
) -> tuple[Array, Array, Times, str]:
    """When each spell begins, and the first time that is not in it; their kind, and their unit."""
    ended = options.stop not in (None, NONE)
    name = table.find(*((options.stop, "stop") if ended else (options.duration, "duration")))
    other = read_times(table, name, dates=options.dates, subject=found.subject)
    given = other.values[rows]
    if times is None and ended:
        raise roles.ask(table, "time", table.others([name]), f"The spells end at '{name}'. ")
    start = np.zeros(len(rows)) if times is None else times.values[rows]
    unit = " day" if times is not None and times.unit else ""
    if times is not None and times.dates:
        months, ends = _months(start), _months(given, last=True) if ended else given
        if months is not None and ends is not None:
            start, given, unit = months, ends, " month"
    following = np.roll(start, -1)[same]
    if not ended:
        if (bad := ~(given >= 0)).any():
            raise DataError(f"{table.where(rows[bad.argmax()], name)}: give the spell's length.")
        if (
            times is not None
            and 2 * np.isclose((start + given)[same], following).sum() >= same.sum()
        ):
            return start, start + given, times, unit
        total = given.cumsum() - given
        start = total - np.maximum.accumulate(total * ~np.roll(same, 1))
        return start, start + given, Times(start, other.unit), " day" if other.unit else ""
    assert times is not None
    touching = np.sum(following == given[same]) > np.sum(following == given[same] + 1)
    inclusive = not touching and not (np.append(start, given) % 1 > 0).any()
    notes.append(f"A spell lasts until {'and including' if inclusive else 'just before'} '{name}'.")
    if (open_ended := np.isnan(given)).any():
        count = several(int(open_ended.sum()), "spell")
        notes.append(
            f"No end is given for {count}. Such a spell is taken to last until the subject's next "
            "one, or for one step if there is none."
        )
    fallback = np.where(same, np.roll(start, -1), start + 1)
    return start, np.where(open_ended, fallback, given + inclusive), times, unit


def _months(days: Array, last: bool = False) -> Array | None:
    """Months since 1970, if all the dates begin a month or, with `last`, all end one."""
    dates = pd.to_datetime(days, unit="D")
    known = dates[~dates.isna()]
    if (days % 1 > 0).any() or not (
        known.is_month_start.all() or (last and known.is_month_end.all())
    ):
        return None
    return np.asarray(12 * (dates.year - 1970) + dates.month - 1, float)
