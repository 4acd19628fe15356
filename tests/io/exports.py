"""Simulated sequences, and the tables that people would make of them."""

from itertools import groupby

import numpy as np
import pandas as pd
from test_read_tables import matrix

RNG = np.random.default_rng(5)
NAMES = np.array(["fog", "rain", "sun"])


def chains(n, length):
    return NAMES[np.cumsum(RNG.choice(3, (n, length), p=[0.6, 0.3, 0.1]), axis=1) % 3]


ROWS, (SERIES,) = chains(300, 12), chains(1, 800)
PATHS = [row[:n] for row, n in zip(chains(3000, 9), RNG.geometric(0.4, 3000), strict=True)]
"""Many are the same, and many have one state."""
SHORT = [row[: 1 if i % 10 else 3] for i, row in enumerate(ROWS)]
DAYS = pd.date_range("2021-10-20", periods=len(SERIES))


def daily(days=DAYS, name="date", **columns):
    return pd.DataFrame({name: days, **columns, "weather": SERIES[: len(days)]})


def visits(**columns):
    """A row for each of ROWS' observations, with columns made from its row i and its place t."""
    i, t = np.indices(ROWS.shape).reshape(2, -1)
    return pd.DataFrame(
        {name: ROWS.ravel() if f is None else f(i, t) for name, f in columns.items()}
    )


def stamps(i, t):
    gaps = np.random.default_rng(1).integers(1, 300, ROWS.shape).cumsum(axis=1).ravel()
    return pd.Timestamp("2024-03-01") + pd.to_timedelta(977 * i + gaps + i / 1000, "s")


def spells():
    runs = [(i, x, len([*y])) for i, row in enumerate(ROWS) for x, y in groupby(row)]
    frame = pd.DataFrame(runs, columns=["id", "job", "n"])
    return frame.assign(last=frame.groupby("id")["n"].cumsum(), first=lambda x: x["last"] - x.n + 1)


def spelled(**columns):
    return spells().assign(**columns)[["id", *columns, "job"]]


def month(number, day=0):
    return (np.datetime64("2019-10") + np.asarray(number)).astype("M8[D]") + day


def paths(spell=" > ".join, rows=PATHS, **columns):
    return pd.DataFrame({**columns, "path": [spell(list(map(str, row))) for row in rows]})


def counted(name):
    return paths().value_counts().reset_index(name=name)


def by_time(names):
    return pd.DataFrame(ROWS[:, : len(names)], columns=list(names)).rename_axis("id")


def bouts(start, stop):
    log = visits(subject=lambda i, t: i, time=lambda i, t: t**1.5, behavior=None)
    both = [log.assign(status=start), log.assign(status=stop, time=log["time"] + 0.5)]
    return pd.concat(both).sort_index(kind="stable")


LOG = visits(user=lambda i, t: i, timestamp=stamps, page=None)
TABLE = matrix(ROWS).rename_axis(index=None, columns=None)
MONTHS = pd.date_range("2020-01", periods=12, freq="MS")
LOCAL = pd.date_range("2021-10-20", periods=len(SERIES), tz="Europe/Paris")
NIGHT = pd.date_range("2024-01-01 22:30", periods=len(SERIES), freq="30s")
ELAPSED = pd.to_timedelta(np.arange(200), "h")
