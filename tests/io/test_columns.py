"""Times and the other columns stay with their observations, whatever is done to the data."""

import pickle

import numpy as np
import pandas as pd
import pytest

from markovlik import read
from markovlik.errors import DataError

LONG = b"""id,date,state,dose,arm
b,2024-01-02,x,12,p
a,2024-01-01,x,1,q
b,2024-01-01,y,11,p
a,2024-01-02,NA,2,q
a,2024-01-03,y,,q
a,2024-01-05,x,5,q
"""
DAY = (pd.Timestamp("2024-01-01") - pd.Timestamp("1970-01-01")).days - 1


def shown(values):
    return " ".join("-" if pd.isna(x) else x if isinstance(x, str) else f"{x:g}" for x in values)


def test_a_long_table():
    data = pickle.loads(pickle.dumps(read(LONG, group="arm")))
    assert (list(data.columns), data.times.dates, data.times.step) == (["dose", "arm"], True, 1)
    for same in (data, data.with_states("yxz"), data.recode({"x": "w"})):
        assert shown(same.times.values - DAY) == "1 2 - 1 2 3 - 5 -"
        assert shown(same.columns["dose"]) == "11 12 - 1 2 - - 5 -"
    assert shown(data.columns.at(data.starts)["arm"]) == "p q"
    for part in (data.select(["a"]), data.groups["q"]):
        assert shown(part.columns["dose"]) == "1 2 - - 5 -"
        assert shown(part.times.values - DAY) == "1 2 3 - 5 -"
    assert shown(data.prefix(3).columns["arm"]) == "p p - q -"
    assert shown(data.prefix(3).times.values - DAY) == "1 2 - 1 -"


def test_wide_tables_paths_and_columns():
    wide = read(b"id,sex,y2001,y2002,y2004,y2005\n1,f,a,b,a,\n2,,,,,\n3,m,,b,b,a\n")
    assert shown(wide.times.values) == "2001 2002 - 2004 - 2002 - 2004 2005 -"
    assert shown(wide.columns["sex"]) == "f f f f - m m m m -"
    paths = read(b"id,path,spend\n1,a > b > a,30\n2,b > b > a > a,41\n", state="path")
    assert (paths.times, shown(paths.columns["spend"])) == (None, "30 30 30 - 41 41 41 41 -")
    file = b"day,Oslo,Bergen,wind\n2,a,b,7\n1,b,b,5\n3,a,a,9\n"
    columns = read(file, layout="columns", state=["Oslo", "Bergen"])
    assert shown(columns.times.values) == "1 2 3 - 1 2 3 -"
    assert shown(columns.columns["wind"]) == "5 7 9 - 5 7 9 -"


def test_several_files_keep_the_columns_that_all_have():
    other = b"id,date,state,arm\nc,2024-01-07,x,a\nc,2024-01-08,y,a\n"
    data = read([("1.csv", LONG), ("2.csv", other)])
    assert list(data.columns) == ["arm"]
    assert list(data.columns["arm"].cat.categories) == ["a", "p", "q"]
    assert shown(data.columns["arm"])[-9:] == "q - a a -"
    assert np.array_equal(np.isnan(data.times.values), data.columns["arm"].isna())


def test_a_fault_in_a_column_matters_only_when_it_is_used():
    data = read(LONG.replace(b",5,", b",five,"))
    with pytest.raises(DataError, match="line 7, column 'dose'"):
        data.columns["dose"]
    with pytest.raises(DataError, match="'dose', 'arm'"):
        data.columns["age"]


def test_measurements_in_a_long_dataframe_keep_every_digit_and_every_gap():
    rng, n = np.random.default_rng(1), 9000
    frame = pd.DataFrame({"day": np.arange(n), "sky": rng.choice(["sun", "rain"], n)})
    frame = frame.assign(wind=rng.normal(size=n), rain=rng.random(n), clock=rng.random(n).cumsum())
    frame.loc[[7, 8000], "wind"] = np.nan
    data = read(frame.sample(frac=1, random_state=1), time="day", state="sky")
    np.testing.assert_array_equal(data.columns["wind"][:n], frame["wind"])
    for options in ({"state": "rain", "time": "day"}, {"time": "day"}):
        wet = read(frame[["day", "rain"]], cut=[0.5], **options).codes[:n]
        np.testing.assert_array_equal(wet, frame["rain"] > 0.5)
    events = read(frame.drop(columns="day")[::-1], time="clock", state="sky", step="event")
    np.testing.assert_array_equal(events.times.values[:n], frame["clock"])
