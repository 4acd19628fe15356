"""Which columns of a long table hold the subject, the time and the state.

Names suggest, and content decides: a guess stands only if the subject and the time tell the rows
apart, and no other column would serve as well. What is still open is asked.
"""

import re
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from markovlik.io.guess.headers import (
    ANY,
    NUMBERING,
    PARTS,
    SURE,
    UNIT,
    date_part,
    is_called,
    marks,
    tier,
    words,
)
from markovlik.io.guess.traits import (
    SEARCHED,
    agree,
    as_times,
    by_name,
    called,
    combinations,
    could_be_states,
    in_blocks,
    is_copy,
    is_dates,
    is_fixed,
    is_timelike,
    is_unique,
    names_a_time,
    neighbours,
    rises,
    stops,
)
from markovlik.io.options import JOIN, joined
from markovlik.io.questions import EVENT, FILE_ORDER, NONE, ChoiceError, answer
from markovlik.io.steps import TOLERANCE, find_step, gaps_between
from markovlik.io.table import TextTable
from markovlik.text import listed

MANY_LABELS = 12
"""More than a column of kinds, such as a device or an arm, usually has."""
QUESTIONS = {
    "subject": "says which sequence a row belongs to",
    "time": "holds the times",
    "state": "holds the states",
}


@dataclass(frozen=True)
class Roles:
    """Column names. Without a subject all rows are one sequence; without a time, in file order."""

    subject: str | None
    time: str | None
    state: str
    notes: tuple[str, ...] = ()


def find_roles(
    table: TextTable,
    *,
    subject: str | None = None,
    time: str | None = None,
    state: str | None = None,
    reserved: tuple[str | None, ...] = (),
    measured: bool = False,
    ties: bool = False,
) -> Roles:
    """Check the roles that are given and find the others, or raise a `ChoiceError`.

    `subject` and `time` may be "(none)". Columns in `reserved`, such as covariates, get no role.
    `measured` says that the states are numbers to be cut, and `ties` that rows may share a time.

    >>> from markovlik.io.loading import read_table
    >>> find_roles(read_table(b"job,year,id\\nwork,2018,7\\nidle,2019,7\\nwork,2018,8\\n"))
    Roles(subject='id', time='year', state='job', notes=())
    """
    given = {"subject": joined(subject), "time": joined(time), "state": state}
    found = {role: table.find_optional(x, role) for role, x in given.items() if x is not None}

    def free(*also: str | None) -> list[str]:
        return table.others([*found.values(), *reserved, *also])[:SEARCHED]

    if len(chosen := [name for name in found.values() if name]) > len(set(chosen)):
        raise ask(table, list(found)[-1], free(), f"One column has two roles: {listed(chosen)}. ")
    named = free() if len(free()) == 1 else called(table.others([*chosen, *reserved]), "state")
    kept = named[0] if state is None and len(named) == 1 else None
    spare = state is None and kept is None  # a column must be left for the states
    if "time" not in found and len(free(kept)) > spare and (x := named_time(table, free(kept))):
        found["time"] = x
    if "subject" not in found and len(free(kept)) > spare:
        found |= _named_subject(table, free(kept), found.get("time"))
    if "subject" not in found and len(free(kept)) > spare:
        found |= _subject_by_content(table, free(kept), found, spare)
    if "subject" not in found and kept and free(kept) and found.get("time"):  # as in Ohio, Utah
        found |= _subject_by_content(table, [kept], found, spare)
    who = found.get("subject")
    if "time" not in found and len(free(kept)) > spare:
        found["time"] = _time_by_content(table, free(kept), who)
    notes = (
        [table.respelled[who]] if who and len(table.codes(who)) and who in table.respelled else []
    )
    when = found.get("time")
    if when and time is None:
        when = found["time"] = _finer(table, free(kept), who, when)
    if when and None in (subject, time) and not ties:
        _check_key(table, free(kept), who, when, subject is None)
    column = found.get("state") or _state(table, free() or table.columns, who, measured, notes)
    if when and time is None:
        when = _clock(table, free(column), who, when)
    if time == NONE:
        _check_order(table, free(column), who)
    return Roles(who, when, column, tuple(notes))


def ask(table: TextTable, role: str, likely: list[str], why: str = "") -> ChoiceError:
    last = [] if role == "state" else [answer(role, NONE, "no column does")]
    return table.ask(f"{why}Which column of {table.name} {QUESTIONS[role]}?", role, likely, *last)


def named_time(table: TextTable, free: list[str]) -> str | None:
    # A mere hint of a time, such as "age", counts for nothing in "patient_age".
    named = [
        x
        for x in free
        if date_part(x) or marks(x, "time", up_to=NUMBERING if tier(x, "subject") == SURE else ANY)
    ]
    if sum(bool(date_part(x)) for x in free) == 1:  # alone, "hh" may be a household
        named = [x for x in named if len(x) > 2 or marks(x, "time") or x.lower() == "yr"]
    named = [x for x in named if not {"birth", "dob", "id"} & set(words(x))]
    named = [x for x in named if is_timelike(table, x)] or [x for x in free if is_dates(table, x)]
    named = [x for x in named if not marks(x, "stop", "to")] or named
    named = [
        x
        for x in named
        if 2 * np.count_nonzero(table.column(x)[:2_000]) > min(len(table.cells), 2_000)
    ]
    # A colon among the first characters shows a time of day with no date.
    dated = [x for x in named if is_dates(table, x) and table.sample(x)[0].find(":") not in (1, 2)]
    parts = [x for part in list(PARTS)[:5] for x in named if date_part(x) == part]
    parts = [x for x in parts if table.is_numeric(x) or date_part(x) != "day"]
    kinds = [date_part(x) for x in parts]
    if not dated and len(set(kinds)) == len(kinds) > 1 and kinds[0] in ("year", "month"):
        finest = [x for x in parts if date_part(x) not in ("quarter", "week")]
        return JOIN.join(finest if "month" in kinds else parts[:2])
    named = [x for x in named if len(set(table.column(x)[:100_000])) > 1] or named[:1]
    subjects = by_name([x for x in free if x not in named], "subject")
    if subjects and not is_unique(table, subjects[0]):  # a date of entry or an age is no clock
        named = [x for x in named if not is_fixed(table, subjects[0], x)]
    named = [x for x in named if x in dated] or [x for x in named if x not in parts[1:]]
    if {"day"} & {*kinds} and not dated:  # a day's number, with the clock to be joined to it
        named = [x for x in named if date_part(x) != "hour" and not is_dates(table, x)]
    best = by_name(named, "time") or named
    if not agree(table, best):
        raise ask(table, "time", best)
    return best[0] if best else None


def _finer(table: TextTable, free: list[str], subject: str | None, time: str) -> str:
    """The time with a clock joined to it, where it has repeats that the clock tells apart."""
    clocks = [x for x in free if re.fullmatch(r"\d\d?:\d\d.*", next(iter(table.sample(x)), ""))]
    clocks = clocks[:1] or [x for y in ("hour", "minute") for x in free if date_part(x) == y]
    if clocks and combinations(table, subject, time, *clocks) > combinations(table, subject, time):
        return JOIN.join([time, *clocks])
    return time


def _is_one_series(table: TextTable, time: str) -> bool:
    """Whether the rows have one time each, on one grid."""
    if not is_unique(table, time) or (times := as_times(table, time, None)) is None:
        return False
    rising = np.unique(times.values[np.isfinite(times.values)])
    return find_step(gaps_between(times, rising[:-1], rising[1:])[0]) is not None


def _named_subject(table: TextTable, free: list[str], time: str | None) -> dict[str, str]:
    free = [x for x in free if tier(x, "subject") < tier(x, "state")]
    repeated = [x for x in free if not is_unique(table, x)]
    one_clock = time is not None and _is_one_series(table, time)
    best = by_name(repeated, "subject", SURE if one_clock else ANY)
    if not best and time is not None and not one_clock:
        best = called(free, "subject")
    if not best:
        return {}
    before, after = neighbours(table, best[0])
    rivals = [x for x in repeated if not is_fixed(table, best[0], x)]
    for name in [x for x in rivals if x not in best]:  # only if it splits subjects into stretches
        changes = np.count_nonzero(table.codes(name)[before] != table.codes(name)[after])
        parts = combinations(table, best[0], name)
        if changes != parts - combinations(table, best[0]) or 2 * parts > len(table.cells):
            rivals.remove(name)
    if rivals or not agree(table, best):
        finest = [x if is_fixed(table, x, best[0]) else best[0] + JOIN + x for x in rivals]
        raise ask(table, "subject", finest + best)
    return {"subject": best[0]}


def _subject_by_content(
    table: TextTable, free: list[str], found: dict[str, str | None], spare: bool
) -> dict[str, str]:
    """With times, a column that tells equal times apart; without, one that comes in blocks."""
    rows, time = len(table.cells), found.get("time")
    size = {x: n for x in free if 1 < (n := len(table.factor(x)[1])) < rows and not date_part(x)}
    if time is not None and is_unique(table, time):
        owners = [x for x in size if size[x] <= rows / 2 and _is_owner(table, x, spare)]
        if owners and not _is_one_series(table, time):
            raise ask(table, "subject", owners)
        return {}
    if time is not None:
        fits = [x for x in size if combinations(table, x, time) == rows >= 2 * size[x]]
        fits = [x for x in fits if 3 * combinations(table, time) <= 2 * rows]  # not a few ties
    else:
        fits = [x for x in size if in_blocks(table, x)]
        fits = fits if not spare or len(fits) < len(size) else []
    fits = [x for x in fits if not is_dates(table, x)]
    if not agree(table, fits):
        raise ask(table, "subject", fits)
    if not fits and "time" not in found:  # shuffled rows: subject and time fill a third of a grid
        grids = [(a, b) for a, b in permutations(size, 2) if rows <= size[a] * size[b] <= 3 * rows]
        grids = [x for x in grids if table.is_numeric(x[1]) and combinations(table, *x) == rows]
        if len(grids) > 1:
            raise ask(table, "time", [b for _, b in grids])
        return dict(zip(("subject", "time"), *grids, strict=True)) if grids else {}
    return {"subject": fits[0]} if fits else {}


def _is_owner(table: TextTable, name: str, may_be_state: bool) -> bool:
    """Whether a column of a log could name its users: each comes and goes, or there are many."""
    codes, labels = table.factor(name)
    if is_dates(table, name) or any("." in x for x in labels[:20] if table.is_numeric(name)):
        return False
    spans = pd.Series(np.arange(len(codes))).groupby(codes).agg(["min", "max"])
    passing = (spans["max"] - spans["min"]).median() < len(codes) / 4
    return bool(passing or (len(labels) > MANY_LABELS and not may_be_state))


def _time_by_content(table: TextTable, free: list[str], subject: str | None) -> str | None:
    """A column that rises within each subject. One that may be out of order is asked about."""
    rows = len(table.cells)
    free = [x for x in free if table.is_numeric(x) and combinations(table, subject, x) == rows]
    rising = [x for x in free if rises(table, x, subject)]
    telling = rows > 8  # fewer could fall, or look like steps, by chance
    falling = [x for x in free if telling and rises(table, x, subject, -1)]
    if rising and not falling:
        return rising[0]
    longest = np.bincount(table.codes(subject) + 1).max()
    steps = [x for x in free if all(map(str.isdigit, table.factor(x)[1]))]
    # Numbers of steps span little more than the longest record.
    steps = [x for x in steps if np.ptp(table.factor(x)[1].astype(float)) < 1.5 * longest]
    if (falling or steps) and telling:
        raise ask(table, "time", rising + falling + steps)
    return None


def _check_key(
    table: TextTable, free: list[str], subject: str | None, time: str, may_split: bool
) -> None:
    """Ask where many rows share a subject and a time, and one more column tells them apart."""
    rows = len(table.cells)
    if 3 * combinations(table, subject, time) > 2 * rows:  # a few ties
        return
    free = [x for x in free if len(table.factor(x)[1]) <= rows / 2]
    if fits := [x for x in free if combinations(table, subject, time, x) == rows]:
        outer = sorted(fits, key=lambda x: np.count_nonzero(np.diff(table.codes(x))))[0]
        inner = np.count_nonzero(np.diff(table.codes(outer))) > rows / 2
        nested = JOIN.join(filter(None, [subject, outer]))
        later = JOIN.join([time, outer] if inner else [outer, time])
        answers = []
        if may_split:
            answers.append(answer("subject", nested, f"each '{outer}' is a sequence", time=time))
        if is_timelike(table, outer):
            answers.insert(0 if inner else 1, answer("time", later, "together they are the time"))
        if answers:
            kinds = [] if table.is_numeric(outer) else table.factor(outer)[1].tolist()
            answers += [answer("where", f"{outer}={x}", "only these rows") for x in kinds[:8]]
            question = f"Rows of {table.name} share a '{time}', and '{outer}' tells them apart."
            raise ChoiceError(f"{question} What is it?", next(iter(answers[0].options)), answers)


def _check_order(table: TextTable, free: list[str], subject: str | None) -> None:
    """Ask before the rows are taken as they stand, if a column of times says otherwise."""
    before, after = neighbours(table, subject)
    for name in by_name(free, "time", NUMBERING) + [x for x in free if is_dates(table, x)]:
        if (times := as_times(table, name, subject)) is not None:
            if (times.values[after] < times.values[before]).any():
                question = f"The rows of {table.name} are not in order of '{name}'. Which is right?"
                by_time = answer("time", name, "in order of time, whatever the gaps", step=EVENT)
                as_is = answer("time", FILE_ORDER, "as the rows stand")
                raise ChoiceError(question, "time", [by_time, as_is])
            return


def _clock(table: TextTable, free: list[str], subject: str | None, time: str) -> str:
    """The column of times, where the one that was found may only number the visits.

    A rival goes up from visit to visit, by steps that are out of proportion to those of `time`.
    """
    kind = tier(time, "time")
    if not free or is_dates(table, time):
        return time
    if kind == UNIT or (kind == SURE and not table.is_numeric(time)):
        return time
    if (visits := as_times(table, time, subject)) is None:
        return time
    before, after = neighbours(table, subject, visits.values)
    steps = visits.values[after] - visits.values[before]
    before, after, steps = before[steps > 0], after[steps > 0], steps[steps > 0]
    if len(steps) < 2 or (kind != NUMBERING and find_step(steps) is None):
        return time
    rivals = {}  # whether each lies on no grid at all
    for name in (x for x in free if tier(x, "time") <= tier(x, "subject") and not marks(x, "stop")):
        if (times := as_times(table, name, subject)) is None:
            continue
        gaps = times.values[after] - times.values[before]
        rising, counts_rows = gaps > 0, (np.diff(times.values) == 1).all()
        # Some visits may share a date, or have a mistyped one.
        if rising.sum() > max(1, 0.9 * np.isfinite(gaps).sum()) and not counts_rows:
            gaps, _ = gaps_between(times, times.values[before[rising]], times.values[after[rising]])
            if all(np.ptp(x) > 2 * TOLERANCE * x.max() for x in (gaps, gaps / steps[rising])):
                rivals[name] = find_step(gaps) is None
    if len(named := by_name(list(rivals), "time")) == 1 and kind >= NUMBERING and rivals[named[0]]:
        return named[0]
    if rivals:
        why = f"Besides '{time}', {listed(list(rivals))} goes up from visit to visit, unevenly. "
        raise ask(table, "time", [*rivals, time], why)
    return time


def _state(
    table: TextTable, free: list[str], subject: str | None, measured: bool, notes: list[str]
) -> str:
    """The one column that could hold the states, or the one named so if it moves as they do."""
    named = called(free, "state")
    if measured and (numeric := [x for x in free if table.is_numeric(x)]):
        free = numeric
    if len(free) == 1:
        return free[0]
    moving = [x for x in named if not is_fixed(table, subject, x) and stops(table, x) is None]
    if len(named) == 1 and moving and moving[0] in free:
        return moving[0]
    able = possible = [x for x in free if measured or could_be_states(table, x)]
    for unlikely in (
        lambda x: is_fixed(table, subject, x),
        lambda x: names_a_time(x) or is_called(x, "stop", "duration"),
        lambda x: bool(date_part(x)) or stops(table, x) is not None,
        lambda x: any(
            is_copy(table, x, y) and table.codes(x).min() < 0 for y in possible if y != x
        ),
    ):
        able = [x for x in able if not unlikely(x)] or able
    able = by_name(able, "state") or able
    able.sort(key=lambda x: (table.is_numeric(x), len(table.factor(x)[1]) > MANY_LABELS))
    if not able or not agree(table, able) or (named and named[0] not in able):
        raise ask(table, "state", able + named + sorted(free, key=table.is_numeric))
    if able[1:]:
        notes.append(f"Read the states from '{able[0]}'; {listed(able[1:])} codes the same thing.")
    return able[0]
