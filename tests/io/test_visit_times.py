"""A column that numbers the visits must not hide the uneven times beside it."""

import pickle

import numpy as np
import pytest
from test_read_tables import CODES, DIGITS, N, T, csv, long, pairs_of, shuffled, true_pairs

from markovlik import ChoiceError, UnevenTimesError, read, read_panel


def visits(name, counter="visit", dates=False):
    """A table with visit numbers, and beside them the uneven times of those visits."""
    gaps = np.random.default_rng(2).integers(20, 200, CODES.shape)
    days = np.cumsum(gaps, axis=1).ravel()
    table = long(DIGITS, range(1, T + 1), ("id", counter, "state"))
    return table.assign(**{name: np.datetime64("2020-01-01") + days if dates else days / 365})


@pytest.mark.parametrize("counter", ["visit", "time", "nr"])
def test_uneven_times_beside_visit_numbers_raise_a_question(counter):
    table = visits("followup", counter)
    table.loc[5, "followup"] = np.nan
    for reader in (read, read_panel):
        with pytest.raises(ChoiceError, match="holds the times") as asked:
            reader(csv(table if counter == "nr" else shuffled(table)))
        assert pickle.loads(pickle.dumps(asked.value)).choices[:2] == ["followup", counter]
    assert pairs_of(read(csv(table), time=counter)) == true_pairs(DIGITS)
    with pytest.raises(UnevenTimesError):
        read(csv(table), time="followup")


def test_uneven_dates_under_an_unknown_name_raise_the_question_too():
    with pytest.raises(ChoiceError, match="'seen' goes up"):
        read(csv(visits("seen", dates=True)))


@pytest.mark.parametrize("name", ["years", "age", "age_at_visit", "date"])
def test_named_uneven_times_outrank_visit_numbers(name):
    content = csv(visits(name, dates=name == "date"))
    with pytest.raises(UnevenTimesError, match=f"column '{name}'"):
        read(content)
    assert read_panel(content).columns["time"] == name


def test_columns_that_keep_pace_with_the_visits_or_count_rows_raise_no_question():
    table = long(DIGITS, names=("id", "visit", "state"))
    table = table.assign(age=table["id"] / 7 + table["visit"] / 2, dose=np.sin(np.arange(N * T)))
    table = table.drop(index=[3, 20]).sort_values("visit").reset_index(drop=True)
    assert read(csv(table, index=True)).detected["time"] == "visit"
