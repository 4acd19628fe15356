import io

import numpy as np
import pandas as pd
import pytest
from causes import seasonal, two_kinds
from support import public

import markovlik as mk
from markovlik.errors import DataError
from markovlik.prediction.files import simulated_csv

GAPS = b"id,year,sex,job\n" + b"".join(
    f"p{i},{year},{'fm'[i % 2]},{['work', 'idle', 'work', ''][(i * year) % 7 % 4]}\n".encode()
    for i in range(1, 9)
    for year in (2001, 2002, 2003, 2006, 2007, 2008)
)
HOURS = pd.DataFrame(
    {"time": pd.date_range("2024-03-01", periods=60, freq="20min"), "state": list("aab" * 20)}
)
SOURCES = {
    "dates": lambda: mk.read(seasonal(200)),
    "hours": lambda: mk.read(HOURS),
    "wide": lambda: mk.read(two_kinds(6, labels=("x", "y"))),
    "gaps": lambda: mk.read(GAPS),
    "groups": lambda: mk.read(GAPS, group="sex"),
    "files": lambda: mk.read([("a.txt", b"ABBABAAB"), ("b.txt", b"BBBAABA")]),
    "no times": lambda: mk.as_data([["a", "b", None, "b", "b"], ["b", "a", "a"]]),
    "months": lambda: mk.read(public("mvad.csv")).take(np.arange(30)).without_unseen(),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("form", ["frame", "simulated CSV"])
def test_a_long_table_reads_back_to_the_same_data(source, form):
    data = SOURCES[source]()
    if form == "simulated CSV":
        data = mk.fit(data).simulate(rng=1).without_unseen()
    table = data.to_frame()
    group = {"groups": "sex", "files": "group"}.get(source)
    back = mk.read(table if form == "frame" else simulated_csv(data).encode(), group=group)
    assert back.states == data.states and (back.names == data.names or len(data.names) == 1)
    assert (
        list(back.columns) == [*data.columns, *["source"] * (form != "frame")] or source == "files"
    )
    np.testing.assert_array_equal(back.codes, data.codes)
    if data.times is not None:
        np.testing.assert_allclose(back.times.values, data.times.values, rtol=0, atol=1e-8)
    for name in data.columns:
        pd.testing.assert_series_equal(
            back.columns[name].astype(object), data.columns[name].astype(object)
        )
    for name, part in data.groups.items():
        pd.testing.assert_frame_equal(back.groups[name].pairs, part.pairs)


def test_counts_have_no_long_table():
    with pytest.raises(DataError, match="no sequences"):
        mk.examples.onegin().to_frame()


def test_a_column_that_cannot_be_read_does_not_stop_a_simulation():
    table = pd.read_csv(io.BytesIO(seasonal(100)), dtype=str)
    table.loc[4, "wind"] = "calm"
    simulated = mk.fit(mk.read(table.to_csv(index=False).encode())).simulate(rng=1)
    assert simulated_csv(simulated).startswith("date,weather,source")
