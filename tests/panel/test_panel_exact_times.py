"""Logs in which every row is the moment of a move."""

import numpy as np
import pandas as pd
import pytest
from panels import read, simulated

from markovlik.errors import DataError, ModelError
from markovlik.io import ChoiceError
from markovlik.panel import compare_panels, example, fit_panel

END = 12


def log(subjects=400, shape=1.0, closed=True):
    """Stays in a with mean 5 and in b with mean 2, until END."""
    stays = np.random.default_rng(1).gamma(shape, np.tile([5, 2], 20) / shape, (subjects, 40))
    times = np.cumsum(stays, axis=1) - stays
    who, turn = np.nonzero(times < END)
    table = pd.DataFrame(
        {"subject": who, "time": times[who, turn], "state": np.array([*"ab"])[turn % 2]}
    )
    ends = table.groupby("subject").tail(1).assign(time=END) if closed else None
    return pd.concat([table, ends]).sort_values(["subject", "time"], ignore_index=True)


def test_rates_are_moves_over_exposure_in_each_period():
    table = log()
    stays = table.assign(end=table["time"].shift(-1), to=table["state"].shift(-1))
    stays = stays[(stays["time"] < END) & (stays["state"] == "a")]
    fit = fit_panel(read(table), exact_times=True, change_times=[4])
    for low, high in (0, 4), (4, END):
        moves = (stays["end"].between(low, high) & (stays["to"] == "b")).sum()
        rate = moves / (stays["end"].clip(low, high) - stays["time"].clip(low, high)).sum()
        found = fit.rates(time=low).table.loc["a → b", ["rate", "SE"]]
        assert found.tolist() == pytest.approx([rate, rate / moves**0.5])
    assert fit.robust_se.to_numpy() == pytest.approx(fit.se.to_numpy(), rel=0.15)


@pytest.mark.parametrize("closed", [True, False])
def test_a_log_is_asked_about(closed):
    panel = read(log(30, closed=closed))
    with pytest.raises(ChoiceError, match="moment of a move") as asked:
        fit_panel(panel)
    fits = [fit_panel(panel, **{asked.value.option: x}) for x in asked.value.choices]
    assert [fit.panel.exact_times for fit in fits] == [True, False]
    with pytest.raises(DataError, match="exactly timed"):
        compare_panels(fits)


def test_visits_are_not_asked_about():
    fast = read(simulated([[0, 3, 3], [3, 0, 3], [3, 3, 0]], 20))
    assert not fast.looks_like_moves and not example.cohort().looks_like_moves


def test_until_closes_the_last_stays():
    panel, want = read(log(closed=False)), fit_panel(read(log()), exact_times=True)
    unclosed, fit = fit_panel(panel, exact_times=True), fit_panel(panel, until=END)
    assert "rates are too high" in str(unclosed) and not fit.cautions
    assert fit.loglik == pytest.approx(want.loglik) and fit.panel.n_subjects == 400
    low, high = fit.interval("a → b")
    assert low < 0.2 < high < unclosed.estimate["a → b"]
    with pytest.raises(ModelError, match="time at which the log ends"):
        fit_panel(panel, until=3)


def test_a_row_that_lacks_something_joins_no_stays():
    table = log(60).assign(x=lambda t: t["subject"] % 2 * 1.0)
    inner = table.index[table["time"].between(1, 11)][5]
    whole = read(table).n_intervals
    lacking = read(table.assign(x=table["x"].mask(table.index == inner)))
    assert fit_panel(lacking, exact_times=True, covariates=["x"]).panel.n_intervals == whole - 1
    lacking = read(table.assign(state=table["state"].mask(table.index == inner)))
    assert fit_panel(lacking, exact_times=True).panel.n_intervals == whole - 2


def test_a_move_must_be_allowed_itself():
    table = pd.DataFrame({"subject": 1, "time": [0, 1, 3, 4], "state": [*"abca"]})
    with pytest.raises(DataError, match="from 'c' to 'a', but that move is not allowed"):
        fit_panel(read(table), allowed=["a-b", "b-c", "c-b", "b-a"], exact_times=True)


def test_checks_notice_stays_that_are_not_exponential():
    right, wrong = (fit_panel(read(log(1_000, shape)), exact_times=True) for shape in (1, 2))
    residuals = [fit.end_states().table["residual"].abs().max() for fit in (right, wrong)]
    assert residuals[0] < 3 < 6 < residuals[1]
    shares = right.prevalence([2, 8]).table
    at_two = log(1_000).query("time <= 2").groupby("subject")["state"].last()
    assert shares["observed"].iloc[0] == pytest.approx((at_two == "a").mean())
    assert shares["observed"].to_numpy() == pytest.approx(shares["expected"], abs=0.04)
