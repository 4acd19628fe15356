"""Logs and exports as they come. Each is read rightly unaided, or by its first answers."""

import json

import numpy as np
import pandas as pd
import pytest
from exports import (
    DAYS,
    ELAPSED,
    LOCAL,
    LOG,
    MONTHS,
    NAMES,
    NIGHT,
    PATHS,
    RNG,
    ROWS,
    SERIES,
    SHORT,
    TABLE,
    bouts,
    by_time,
    counted,
    daily,
    month,
    paths,
    spelled,
    stamps,
    visits,
)
from test_read_tables import csv, joined, matrix, pairs_of, rows_of, shuffled, true_pairs, workbook

from markovlik import ChoiceError, read


def answered(file, first=0, **options):
    """The data after the first answer to each question, and the options that were asked for."""
    asked = []
    while len(asked) < 4:
        try:
            return read(file, **options), asked
        except ChoiceError as error:
            asked.append(error.option)
            options |= error.answers[first].options
    raise AssertionError(asked)


# By name: the file, its true sequences, and the options that it must ask for.
CASES = {
    "paths": lambda: (paths(id=range(3000)), PATHS, []),
    "paths alone": lambda: (paths(), PATHS, []),
    "paths under another name": lambda: (paths().set_axis(["touches"], axis=1), PATHS, []),
    "paths of one touch": lambda: (paths(rows=SHORT), SHORT, []),
    "paths with no spaces": lambda: (paths(">".join, SHORT, user=range(300)), SHORT, []),
    "paths with arrows": lambda: (paths(" → ".join, converted=np.arange(3000) % 2), PATHS, []),
    "paths with commas": lambda: (paths(", ".join, id=range(3000)), PATHS, []),
    "paths with dashes": lambda: (paths("-".join, id=range(3000)), PATHS, []),
    "paths with spaces": lambda: (paths(" ".join, id=range(3000)), PATHS, []),
    "paths with bars": lambda: (paths("|".join, id=range(3000)), PATHS, []),
    "paths beside dates": lambda: (
        paths(id=range(3000), date=DAYS[np.arange(3000) % 9]),
        PATHS,
        [],
    ),
    "paths beside a status": lambda: (paths(status=["won", "lost"] * 1500), PATHS, []),
    "Python's lists": lambda: (paths(str, user=range(3000)), PATHS, []),
    "Python's tuples": lambda: (paths(lambda x: str(tuple(x)), user=range(3000)), PATHS, []),
    "NumPy's arrays": lambda: (paths(lambda x: str(np.array(x)), user=range(3000)), PATHS, []),
    "NumPy's strings": lambda: (paths(lambda x: str([*np.array(x)]), user=range(3000)), PATHS, []),
    "JSON's lists": lambda: (paths(json.dumps, user=range(3000)), PATHS, []),
    "SQL's arrays": lambda: (paths(lambda x: f"{{{','.join(x)}}}", user=range(3000)), PATHS, []),
    "lists on lines": lambda: ("\n".join(str(x.tolist()) for x in ROWS).encode(), ROWS, []),
    "counted paths": lambda: (counted("Freq"), PATHS, []),
    "counts first": lambda: (counted("n").iloc[:, ::-1], PATHS, []),
    "paths by users": lambda: (counted("users"), PATHS, ["weight"]),
    "patterns by people": lambda: (
        by_time(["t1", "t2", "t3"]).value_counts().reset_index(name="people"),
        ROWS[:, :3],
        ["weight"],
    ),
    "log": lambda: (LOG, ROWS, ["step"]),
    "log, newest first": lambda: (LOG.sort_values("timestamp")[::-1], ROWS, ["step"]),
    "log, shuffled": lambda: (shuffled(LOG), ROWS, ["step"]),
    "log with ties, newest first": lambda: (
        LOG.assign(timestamp=LOG["timestamp"].dt.floor("2min"))[::-1],
        ROWS,
        ["step"],
    ),
    "log in Unix time": lambda: (
        LOG.assign(timestamp=LOG["timestamp"].astype("M8[s]").astype(int))[::-1],
        ROWS,
        ["step"],
    ),
    "log under other names": lambda: (
        LOG.set_axis(["cookie", "seen", "page"], axis=1).sort_values("seen"),
        ROWS,
        ["subject", "step"],
    ),
    "log with a date and a clock": lambda: (
        visits(
            user=lambda i, t: i,
            Date=lambda i, t: stamps(i, t).date,
            Time=lambda i, t: stamps(i, t).strftime("%H:%M:%S"),
            page=None,
        )[::-1],
        ROWS,
        ["step"],
    ),
    "log with an id for each event": lambda: (
        LOG.rename_axis("event_id").reset_index(),
        ROWS,
        ["step"],
    ),
    "bouts": lambda: (bouts("START", "STOP"), ROWS, ["state", "step"]),
    "a process log": lambda: (bouts("start", "complete"), ROWS, ["state", "step"]),
    "sessions numbered within users": lambda: (
        visits(user=lambda i, t: i // 3, session=lambda i, t: i % 3, state=None),
        ROWS,
        ["subject"],
    ),
    "blocks within subjects": lambda: (
        visits(id=lambda i, t: i // 3, block=lambda i, t: i % 3, trial=lambda i, t: t, state=None),
        ROWS,
        ["subject"],
    ),
    "states of the union": lambda: (
        visits(State=lambda i, t: [f"S{x}" for x in i], year=lambda i, t: 2000 + t, sky=None),
        ROWS,
        [],
    ),
    "a covariate like the states": lambda: (
        visits(
            pupil=lambda i, t: i, age=lambda i, t: 7 + t, home=lambda i, t: NAMES[i % 3], sky=None
        ),
        ROWS,
        [],
    ),
    "a lag": lambda: (daily(yesterday=pd.Series(SERIES).shift()), [SERIES], []),
    "a lead": lambda: (daily(weather_next=pd.Series(SERIES).shift(-1)), [SERIES], []),
    "a lag within subjects": lambda: (
        visits(id=lambda i, t: i, wave=lambda i, t: t, job=None).assign(
            job_lag=lambda x: x.groupby("id")["job"].shift()
        ),
        ROWS,
        [],
    ),
    "a lag without its blank": lambda: (daily(prev_weather=np.roll(SERIES, 1))[1:], [SERIES], []),
    "measurements beside words": lambda: (
        daily(high=RNG.normal(size=800).round(1), low=RNG.normal(size=800).round(1)),
        [SERIES],
        [],
    ),
    "whole measurements beside words": lambda: (
        daily(high=RNG.integers(30, size=800), low=RNG.integers(20, size=800)),
        [SERIES],
        ["state"],
    ),
    "year, month, day": lambda: (
        shuffled(daily(DAYS.year, "Year", Month=DAYS.month, Day=DAYS.day)),
        [SERIES],
        [],
    ),
    "day, month's name, year": lambda: (
        shuffled(daily(DAYS.day, "day", month=DAYS.strftime("%B"), yr=DAYS.year)),
        [SERIES],
        [],
    ),
    "year and day of the year": lambda: (
        daily(DAYS.year, "YEAR", DOY=DAYS.day_of_year),
        [SERIES],
        [],
    ),
    "month and day": lambda: (daily(DAYS.month, "month", day=DAYS.day), [SERIES], []),
    "a date and its parts": lambda: (daily(year=DAYS.year, month=DAYS.month), [SERIES], []),
    "year and quarter": lambda: (
        visits(
            id=lambda i, t: i,
            year=lambda i, t: 2000 + t // 4,
            quarter=lambda i, t: 1 + t % 4,
            x=None,
        ),
        ROWS,
        [],
    ),
    "year and term": lambda: (
        visits(
            id=lambda i, t: i, year=lambda i, t: 2000 + t // 3, term=lambda i, t: t % 3, state=None
        ),
        ROWS,
        ["time"],
    ),
    "date and hour": lambda: (
        shuffled(daily(DAYS[np.arange(800) // 24], hour=np.arange(800) % 24)),
        [SERIES],
        [],
    ),
    "year to hour": lambda: (
        daily([2024] * 700, "YEAR", MO=1, DY=1 + np.arange(700) // 24, HR=np.arange(700) % 24),
        [SERIES[:700]],
        [],
    ),
    **{
        f"no year: {x}": lambda x=x: (daily(DAYS[:200].strftime(x)), [SERIES[:200]], [])
        for x in (
            "%b %d",
            "%d-%b",
            "%B %-d",
            "%d/%m",
            "%m/%d",
            "%d.%m",
            "%d.%m.",
            "%m-%d",
            "%-m.%d",
        )
    },
    "no year, for years": lambda: (daily(DAYS.strftime("%b %d")), [SERIES], []),
    "no year, one month": lambda: (daily(DAYS[12:32].strftime("%b %d")), [SERIES[:20]], []),
    "no day, sorted as text": lambda: (
        daily(pd.date_range("2019", periods=40, freq="MS").strftime("%b-%y")).sort_values("date"),
        [SERIES[:40]],
        [],
    ),
    "local midnights": lambda: (daily(LOCAL), [SERIES], []),
    "local midnights in UTC": lambda: (daily(LOCAL.tz_convert("UTC")), [SERIES], []),
    "hours over a change of the clocks": lambda: (
        daily(pd.date_range(LOCAL[0], periods=800, freq="h")),
        [SERIES],
        [],
    ),
    "weekdays": lambda: (daily(pd.bdate_range("2021", periods=800)), [SERIES], []),
    "past midnight": lambda: (daily(NIGHT.strftime("%H:%M:%S"), "time"), [SERIES], []),
    "past midnight, PM": lambda: (daily(NIGHT.strftime("%I:%M:%S %p"), "time")[::-1], [SERIES], []),
    "past midnight, shuffled": lambda: (shuffled(daily(NIGHT.time, "time")), [SERIES], []),
    "several midnights": lambda: (
        daily([f"{x % 24}:00" for x in range(800)], "time"),
        [SERIES],
        [],
    ),
    "durations": lambda: (shuffled(daily(ELAPSED, "time")), [SERIES[:200]], []),
    "durations in Excel": lambda: (
        workbook(
            log=[["time", "state"], *zip(ELAPSED.to_pytimedelta(), SERIES.tolist(), strict=False)]
        ),
        [SERIES[:200]],
        [],
    ),
    "spells": lambda: (
        spelled(begin=lambda x: x["first"], end=lambda x: x["last"]),
        ROWS,
        ["stop"],
    ),
    "spells that touch": lambda: (
        shuffled(spelled(start=lambda x: x["first"] - 1, stop=lambda x: x["last"])),
        ROWS,
        ["stop"],
    ),
    "spells from and to": lambda: (
        spelled(year_from=lambda x: x["first"] + 1990, year_to=lambda x: x["last"] + 1990),
        ROWS,
        ["stop"],
    ),
    "spells of days": lambda: (
        spelled(start_date=lambda x: DAYS[x["first"]], end_date=lambda x: DAYS[x["last"]]),
        ROWS,
        ["stop"],
    ),
    "spells of months": lambda: (
        spelled(start=lambda x: month(x["first"]), end=lambda x: month(x["last"] + 1, -1)),
        ROWS,
        ["stop"],
    ),
    "spells with a start and a length": lambda: (
        spelled(start=lambda x: x["first"], span=lambda x: x.n),
        ROWS,
        ["state", "duration"],
    ),
    "spells with a length": lambda: (spelled(duration=lambda x: x.n), ROWS, ["duration"]),
    "spells in months": lambda: (spelled(months=lambda x: x.n), ROWS, ["duration"]),
    "months sorted as text": lambda: (
        by_time(MONTHS.strftime("%B")).sort_index(axis=1).reset_index(),
        ROWS,
        [],
    ),
    "a winter sorted as text": lambda: (
        by_time(["Nov", "Dec", "Jan", "Feb"]).sort_index(axis=1).reset_index(),
        ROWS[:, :4],
        [],
    ),
    "a school year": lambda: (by_time(np.roll(MONTHS.strftime("%b"), 4)).reset_index(), ROWS, []),
    "months after a word": lambda: (
        by_time(MONTHS.strftime("job_%b")).sort_index(axis=1).reset_index(),
        ROWS,
        [],
    ),
    "a week sorted as text": lambda: (
        by_time(["Mon", "Tue", "Wed", "Thu", "Fri"]).sort_index(axis=1).reset_index(),
        ROWS[:, :5],
        [],
    ),
    "months down a column": lambda: (
        visits(
            id=lambda i, t: i, month=lambda i, t: MONTHS.strftime("%b")[t], job=None
        ).sort_values(["id", "month"]),
        ROWS,
        [],
    ),
    "ages beside covariates": lambda: (
        by_time([f"a{age}" for age in range(15, 27)]).assign(sex=np.arange(300) % 2, born=1950),
        ROWS,
        [],
    ),
    "padded rows": lambda: (
        pd.DataFrame([[*x, *"%" * (9 - len(x))] for x in PATHS])
        .add_prefix("y")
        .rename_axis("id")
        .reset_index(),
        PATHS,
        [],
    ),
    "comments": lambda: (
        b"".join(b"# bird: hen\n" + joined([x], "|") for x in ROWS),
        ROWS,
        ["layout"],
    ),
    "comments between words": lambda: (
        b"".join(b"#run one\n" + joined([x], " ") for x in ROWS),
        ROWS,
        [],
    ),
    "NumPy's header": lambda: (b"# " + csv(visits(id=lambda i, t: i, state=None)), ROWS, []),
    "named margins": lambda: (
        csv(matrix(ROWS, margins=True, margins_name="Total (2010)"), index=True),
        ROWS,
        [],
    ),
    "unknown margins": lambda: (
        csv(matrix(ROWS, margins=True, margins_name="Gesamt"), index=True),
        ROWS,
        ["totals"],
    ),
    "bare margins": lambda: (joined(matrix(ROWS, margins=True).to_numpy(), ","), None, ["totals"]),
    "margins first": lambda: (
        csv(matrix(ROWS, margins=True).iloc[::-1, ::-1], index=True),
        ROWS,
        [],
    ),
    "a column of row sums": lambda: (csv(TABLE.assign(N=TABLE.sum(axis=1)), index=True), ROWS, []),
    "as pandas prints it": lambda: (str(matrix(ROWS)).encode(), ROWS, []),
    "as R prints it": lambda: (f"      to\nfrom{TABLE.to_string()[4:]}".encode(), ROWS, []),
    "as R prints it, untitled": lambda: (TABLE.to_string().encode(), ROWS, []),
    "R's pairs": lambda: (
        csv(TABLE.stack().rename_axis(["Var1", "Var2"]).reset_index(name="Freq"), index=True),
        ROWS,
        [],
    ),
    "a workbook's log": lambda: (workbook(log=rows_of(LOG[:600])), ROWS[:50], ["step"]),
}


@pytest.mark.parametrize("case", CASES)
def test_a_table_is_read_rightly_or_its_first_answers_are_right(case):
    file, rows, questions = CASES[case]()
    data, asked = answered(csv(file) if isinstance(file, pd.DataFrame) else file)
    if rows is None:
        assert data.counts(2).tolist() == TABLE.to_numpy().tolist()
    else:
        assert pairs_of(data) == true_pairs(rows)
    assert asked == questions
