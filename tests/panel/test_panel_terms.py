"""Interactions, seasons, trends, and shocks that subjects share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panels import MODEL, read
from scipy.integrate import solve_ivp

from markovlik import read_panel
from markovlik.errors import DataError, LimitError, ModelError
from markovlik.panel import compare_panels, example, fit_panel
from markovlik.panel.periods import Periods

SURE = {"confidence_level": 0.999}


def varying(rate, times, rng, fine=40):
    """Two states in small steps of time. `rate(t)` leaves the first, and 0.8 the second."""
    random, state = np.random.default_rng(rng), np.zeros(times.shape, int)
    now = np.zeros(len(times), bool)
    for visit in range(1, times.shape[1]):
        step = (times[:, visit] - times[:, visit - 1]) / fine
        for i in range(fine):
            out = rate(times[:, visit - 1] + (i + 0.5) * step)
            away = np.where(now, 0.8, out) / (out + 0.8) * -np.expm1(-(out + 0.8) * step)
            now ^= random.random(len(now)) < away
        state[:, visit] = now
    who = np.arange(len(times)).repeat(times.shape[1])
    return pd.DataFrame({"subject": who, "time": times.ravel(), "state": state.ravel() + 1})


def seasonal(t):
    return 0.5 * np.exp(0.9 * np.cos(2 * np.pi * t) + 0.15 * t)


@pytest.fixture(scope="module")
def timed():
    times = np.cumsum(np.random.default_rng(1).gamma(3, 0.15, (500, 9)), axis=1)
    panel = read(varying(seasonal, times, 1))
    moves = {"season": ["1-2"], "trend": ["1-2"]}
    return fit_panel(panel, covariates=moves, season=1, period=1, trend=True)


def test_a_season_and_a_trend_act_within_long_intervals(timed):
    ratios = timed.hazard_ratios(**SURE).table
    assert ratios.index.get_level_values("move").tolist() == ["1 → 2"] * 3
    truth = np.exp([0.9, 0, 0.15])
    assert ((ratios["low"] < truth) & (truth < ratios["high"])).all()
    assert timed.hazard_ratios().table["low"].iloc[[0, 2]].min() > 1
    low, high = timed.rates(time=2, **SURE).table.loc["1 → 2", ["low", "high"]]
    assert low < seasonal(2) < high
    assert compare_panels([fit_panel(timed.panel), timed]).tests["p-value"].item() < 0.01
    assert "season's average" in str(timed) and "shocks" in str(timed)


def test_probabilities_solve_the_forward_equation(timed):
    def slope(t, law):
        return law @ timed.generator_at(time=t).to_numpy()

    exact = solve_ivp(slope, (1.2, 2.5), [1, 0], rtol=1e-4).y[:, -1]
    assert timed.matrix(1.3, time=1.2).iloc[0].to_numpy() == pytest.approx(exact, abs=0.003)
    with pytest.raises(ModelError, match="never settle"):
        timed.time_in_states()
    with pytest.raises(LimitError, match="shorter t"):
        timed.probabilities(1000)
    with pytest.raises(LimitError, match="shorter t"):
        timed.forecast(timed.panel, 1000)


def test_a_season_of_dates_has_its_place_in_the_year():
    times = 0.3 + np.cumsum(np.random.default_rng(2).gamma(3, 0.1, (150, 6)) + 0.01, axis=1)
    table = varying(seasonal, times, 2, fine=10)
    days = (table["time"] * 365.2425).round()
    dated = read(table.assign(time=pd.to_datetime(days, unit="D")))
    fit = fit_panel(dated, season=1)
    plain = fit_panel(read(table.assign(time=days)), season=1, period=365.2425)
    assert fit.estimate.to_numpy() == pytest.approx(plain.estimate.to_numpy(), rel=0.05)
    with pytest.raises(DataError, match="A season needs dates"):
        fit_panel(plain.panel, season=1)


def test_an_interaction_is_a_column_of_products():
    table = example.cohort_table(subjects=200)
    panel, on = read(table, time="years"), ["well-mild"]
    fit = fit_panel(panel, **MODEL, covariates={"arm : age": on})
    table["both"] = (table["arm"] == "treated") * (table["age"] - fit.reference["age"])
    by_hand = fit_panel(
        read(table, time="years"), **MODEL, covariates=dict.fromkeys(["arm", "age", "both"], on)
    )
    assert fit.parameters[-1] == "arm=treated × age: well → mild"
    effects = [x.intervals().to_numpy()[6:] for x in (fit, by_hand)]
    assert effects[0] == pytest.approx(effects[1], rel=1e-4)
    at = {"arm": "treated", "age": 70}
    same = by_hand.generator_at(at | {"both": 70 - fit.reference["age"]})
    assert fit.generator_at(at).to_numpy() == pytest.approx(same.to_numpy(), rel=1e-4)
    added = fit_panel(panel, **MODEL, covariates=dict.fromkeys(["arm", "age"], on))
    assert compare_panels([added, fit]).tests["law"].tolist() == ["χ²(1)"]


def firms(rng, effect=0.0):
    """200 firms over 20 years, with a yearly shock and a yearly covariate."""
    random = np.random.default_rng(rng)
    economy, shock = random.normal(size=(2, 21))
    yearly = 0.2 * np.exp(effect * economy + 0.4 * shock)
    times = np.tile(np.arange(21.0), (200, 1))
    table = varying(lambda t: yearly[t.astype(int)], times, random, fine=1)
    return table.assign(economy=economy[table["time"].astype(int)])


def test_a_yearly_covariate_is_judged_by_the_years():
    covered, assumed, chosen = [], [], []
    for rng in range(60):
        panel = read(firms(rng))
        fit = fit_panel(panel, covariates={"economy": ["1-2"]})
        for found, robust in ((covered, True), (assumed, False)):
            row = fit.hazard_ratios(robust=robust).table.iloc[0]
            found.append(row["low"] < 1 < row["high"])
        chosen.append(compare_panels([fit_panel(panel), fit]).tests["p-value"].item() < 0.05)
    assert np.mean(covered) > 0.9 > 0.8 > np.mean(assumed)
    assert np.mean(chosen) < 0.1
    real = fit_panel(read(firms(0, effect=0.6)), covariates={"economy": ["1-2"]})
    assert real.hazard_ratios().table["low"].item() > 1


def test_a_misclassified_subject_is_scored_year_by_year():
    table = firms(1).query("subject < 60")
    fit = fit_panel(read(table), covariates={"economy": ["1-2"]}, misclassified=["1-2"])
    calendar, theta = fit.sandwich.objective.calendar, fit.sandwich.theta[0]
    sums = fit.sandwich.times.sums * np.sqrt(1 - calendar.leverage)[:, None]
    early = type(fit.sandwich.objective)(fit.model, read(table.query("time <= 7")))
    assert sums[:7].sum(axis=0) == pytest.approx(early.evaluate(theta)[1], abs=1e-8)


@given(st.floats(-9, 9), st.floats(1e-9, 9), st.sampled_from([0, 0.1, 1 / 12, 2]))
def test_pieces_fill_a_stretch_each_within_its_period(start, length, cell):
    periods = Periods(np.array([-1, 0.25, 3]), cell)
    pieces = periods.pieces(np.array([start, 0]), np.array([length, 1]))
    assert np.bincount(pieces.owner, pieces.length) == pytest.approx([length, 1])
    real = pieces.length > 1e-12
    assert (periods.at(pieces.start + pieces.length / 2) == pieces.period)[real].all()


def test_a_season_that_would_take_many_minutes_is_refused():
    panel = read_panel(example.cohort_table())
    with pytest.raises(LimitError, match="fewer harmonics"):
        fit_panel(panel, season=12, period=1.0, trend=True)


def test_a_season_that_fences_in_a_lone_move_is_left_out_whole():
    times = np.cumsum(np.random.default_rng(2).gamma(3, 0.15, (60, 6)), axis=1)
    table = varying(seasonal, times, 2)
    table.loc[len(table) - 1, "state"] = 3
    moves = ["1-2", "2-1", f"{table['state'].iloc[-2]}-3"]
    options = {"allowed": moves, "exact": ["3"], "season": 1, "period": 1}
    fit = fit_panel(read(table), **options)
    smaller = fit_panel(read(table), covariates={"season": moves[:2]}, **options)
    assert sum("no finite estimate: the effect of 'season'" in x for x in fit.cautions) == 1
    assert fit.parameters == smaller.parameters
    assert fit.loglik == pytest.approx(smaller.loglik, abs=1e-6)
