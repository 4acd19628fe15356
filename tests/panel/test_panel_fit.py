import json

import numpy as np
import pandas as pd
import pytest
from panels import MODEL, cohort_fit, read, simulated
from scipy.linalg import expm
from support import public, reference

from markovlik.engine import optimise
from markovlik.errors import DataError, ModelError, NoEstimateError
from markovlik.panel import example, fit_panel, read_panel, search, simulate_panel

REFERENCE = reference("panel")
LINE = ["1-2", "2-3", "3-4"]
BOTH = {"covariates": ["ollwsdrt", "hieffusn"]}
OPTIONS = {
    "cav_panel": {},
    "cav_deathexact": {"exact": ["4"]},
    "cav_deathexact_sex_12_14": {"exact": ["4"], "covariates": {"sex": ["1-2", "1-4"]}},
    "cav_deathexact_pci5": {"exact": ["4"], "change_times": [5]},
    "cav_pci5_any_state_at_cut": {"change_times": [5]},
    "psor_plain": {},
    "psor_equal": {"equal": [LINE]},
    "psor_cov": BOTH,
    "psor_cov_constrained": BOTH | {"equal_effects": {"hieffusn": [LINE], "ollwsdrt": [LINE[:2]]}},
}


def columns(rows, *names):
    return pd.DataFrame(rows)[list(names)].to_numpy()


def assuming_the_model(method):
    return method(robust=False).table.drop(columns="robust SE").to_numpy()


@pytest.mark.parametrize("name", OPTIONS)
def test_matches_msm(name):
    want = REFERENCE[name]
    spec = want["spec"]
    roles = {role: spec[role] for role in ("subject", "time", "state")}
    panel = read_panel(public(spec["file"].removeprefix("data/")), **roles)
    fit = fit_panel(panel, allowed=spec["allowed"], **OPTIONS[name])
    assert (-2 * fit.loglik, fit.aic) == pytest.approx(
        (want["minus2loglik"], want["AIC"]), abs=1e-4
    )
    assert fit.n_parameters == want["n_par"]
    if "pci5" not in name:
        assert fit.panel.n_subjects == want["n_subjects"]
        assert fit.panel.n_subjects + fit.panel.n_intervals == want["n_rows_used"]
    assert fit.generator.to_numpy() == pytest.approx(np.array(want["Q"]), rel=1e-3)
    rates = columns(want["rates_at_covariates_0"], "estimate", "se", "lower", "upper")
    assert assuming_the_model(fit.rates) == pytest.approx(rates, rel=1e-2)
    stays = columns(want["mean_sojourn_at_covariates_0"], "estimates", "SE", "L", "U")
    assert assuming_the_model(fit.sojourn_times) == pytest.approx(stays, rel=1e-2)
    P = fit.matrix(want["P"]["t"], time=0)
    assert P.to_numpy() == pytest.approx(np.array(want["P"]["matrix"]), rel=1e-3)
    effects = [r for rows in want.get("hazard_ratios", {}).values() for r in rows if r["se_log_hr"]]
    if effects:
        table = fit.hazard_ratios(robust=False).table
        assert table[["ratio"]].to_numpy() == pytest.approx(columns(effects, "hr"), rel=1e-3)
        spread = columns(effects, "se_log_hr", "lower", "upper")
        assert table[["SE", "low", "high"]].to_numpy() == pytest.approx(spread, rel=1e-2)


def test_exact_deaths_give_events_over_exposure():
    table = simulated([[0, 0.3], [0, 0]], exact=[2])
    deaths, exposure = (
        (table["state"] == "2").sum(),
        table.groupby("subject")["time"].agg(np.ptp).sum(),
    )
    fit = fit_panel(read(table), exact=2)
    rate = deaths / exposure
    assert fit.rates().table.iloc[0, :2].tolist() == pytest.approx(
        [rate, rate / deaths**0.5], rel=1e-5
    )
    assert fit.loglik == pytest.approx(deaths * (np.log(rate) - 1))
    assert fit.bic == pytest.approx(-2 * fit.loglik + np.log(300))


def test_even_visits_give_back_the_shares_and_their_logit_intervals():
    panel = read(simulate_panel([[0, 0.4], [0.6, 0]], [[0, 2, 4]] * 300, rng=1))
    stay, move = panel.counts[0]
    odds = move / stay * np.exp(np.array([0, -1, 1]) * 1.644853627 * np.sqrt(1 / stay + 1 / move))
    found = (
        fit_panel(panel).probabilities(2, confidence_level=0.9, robust=False).table.loc["1", "2"]
    )
    assert found.tolist() == pytest.approx(odds / (1 + odds), rel=1e-5)


def test_units_of_time_and_of_covariates_change_nothing():
    table, year = example.cohort_table(subjects=200), 31_557_600
    other = table.assign(years=table["years"] * year + 1e9, age=table["age"] * 1e-7 + 5)
    options = MODEL | {"covariates": {"age": ["severe-dead"]}, "changing": ["well-mild"]}
    one = fit_panel(read(table, time="years"), change_times=3, **options)
    two = fit_panel(
        read(other.sample(frac=1, random_state=1), time="years"),
        change_times=3 * year + 1e9,
        **options,
    )
    assert two.rates().table.to_numpy() * year == pytest.approx(
        one.rates().table.to_numpy(), rel=1e-6
    )
    logs = [fit.hazard_ratios().table["log ratio"].to_numpy() for fit in (one, two)]
    assert logs[1] == pytest.approx(logs[0] * [10, 1], rel=1e-6)
    assert two.hazard_ratios().table.index[0][0] == "age, per 1e-06"
    deaths = (table["state"] == "dead").sum()
    assert two.loglik == pytest.approx(one.loglik - deaths * np.log(year), abs=1e-6)


def test_recovers_the_rates_and_effects_of_the_cohort():
    acting = {"arm": ["well-mild"], "age": ["well-dead", "severe-dead"]}
    fit = fit_panel(
        example.cohort(), **MODEL, covariates=acting, equal_effects={"age": [acting["age"]]}
    )
    rates = fit.rates({"age": 60}, confidence_level=0.999).table
    ratios = fit.hazard_ratios(confidence_level=0.999).table
    for table, truth in (rates, list(example.RATES.values())), (ratios, [0.5, 1.04, 1.04]):
        assert ((table["low"] < truth) & (table["high"] > truth)).all()
    treated = fit.generator_at({"arm": "treated"}).iloc[0, 1] / fit.generator.iloc[0, 1]
    assert treated == pytest.approx(ratios["ratio"].iloc[0])


def test_intervals_cover_for_a_cycle_with_complex_eigenvalues():
    Q = np.array([[-1, 1, 0], [0, -0.8, 0.8], [1.2, 0, -1.2]])
    truth, hits = np.r_[1, 0.8, 1.2, expm(Q * 0.7).ravel()], []
    for seed in range(80):
        fit = fit_panel(read(simulated(Q, 120, rng=seed)), allowed=["1-2", "2-3", "3-1"])
        low, high = np.vstack(
            [e.table[["low", "high"]] for e in (fit.rates(), fit.probabilities(0.7))]
        ).T
        hits.append((low < truth) & (truth < high))
    assert 0.91 < np.mean(hits) < 0.985


def test_probabilities_multiply_across_a_change_of_rates():
    fit = fit_panel(example.cohort(), **MODEL, change_times=[3])
    early, late = (fit.generator_at(time=time).to_numpy() for time in (0, 3))
    assert fit.matrix(5, time=1).to_numpy() == pytest.approx(expm(2 * early) @ expm(3 * late))
    assert fit.matrix(0).to_numpy() == pytest.approx(np.eye(4))
    assert "may be any" in str(fit)


def test_a_rate_at_zero_has_a_reason_and_leaves_the_others_alone():
    panel = read(simulated([[0, 0.5, 0], [0, 0, 0.4], [0, 0, 0]]))
    fit, without = (
        fit_panel(panel, allowed=["1-2", "2-1", "2-3"]),
        fit_panel(panel, allowed=LINE[:2]),
    )
    row = fit.rates().table.loc["2 → 1"]
    assert (
        (row["rate"], row["remark"]) == (0, "at 0")
        and np.isnan(row["SE"])
        and row["low"] == 0 < row["high"]
    )
    others = fit.rates().table.drop("2 → 1").drop(columns="remark")
    assert others.to_numpy() == pytest.approx(without.rates().table.to_numpy(), rel=1e-4)
    assert fit.probabilities(1).table.loc[("2", "1"), "remark"] == "rests on a 0"
    assert "nan" not in str(fit).lower() and json.loads(fit.to_json())["Rates"]["notes"]


def test_rates_on_a_ridge_are_not_identified_but_what_they_determine_is():
    table = simulate_panel([[0, 0.4], [0.6, 0]], [[0, 1]] * 500, rng=1)
    fit = fit_panel(read(table), allowed=["1-2", "2-1"])
    assert fit.rates().table["remark"].tolist() == ["not identified"] * 2
    assert fit.generator.isna().all(axis=None)
    share = fit.panel.counts[0, 1] / 500
    assert fit.matrix(1).loc["1", "2"] == pytest.approx(share, abs=1e-6)
    assert np.isnan(fit.matrix(3).loc["1", "2"])


def test_a_state_passed_through_unseen_is_too_fast():
    table = simulated([[0, 0.5], [0, 0]], states=[1, 3])
    fit = fit_panel(read(table, states=[1, 2, 3]), allowed=LINE[:2])
    assert fit.rates().table["remark"].tolist() == ["", "too fast"]
    assert fit.generator.iloc[0, 1] == pytest.approx(
        fit_panel(read(table)).generator.iloc[0, 1], rel=1e-4
    )


def test_effects_without_a_finite_estimate_say_so():
    x = np.linspace(-2, 2, 200)
    Q = np.zeros((200, 3, 3))
    Q[:, 0, 1], Q[:, 0, 2] = 0.3, 50 * (x > 1.9)
    table = simulated(Q, 200)
    table = table.assign(x=x[table["subject"] - 1], group=x[table["subject"] - 1] > 0)
    panel = read(table.assign(twice=2 * table["x"]))
    fit = fit_panel(panel, covariates=["x"])
    assert fit.hazard_ratios().table["remark"].tolist() == ["", "left out"]
    assert fit.n_parameters == 3 and "the effect of 'x' on 1 → 3" in str(fit)
    fit = fit_panel(panel, covariates=["group"])
    assert fit.hazard_ratios().table["remark"].tolist() == ["", "no finite ratio"]
    assert fit.generator.iloc[0, 2] == 0 < fit.generator_at({"group": True}).iloc[0, 2]
    fit = fit_panel(panel, covariates={"x": ["1-2"], "twice": ["1-2"]})
    assert fit.hazard_ratios().table["ratio"].isna().all()


def test_an_unfinished_search_gives_no_answer(monkeypatch):
    monkeypatch.setattr(optimise, "MOST_STEPS", 2)
    with pytest.raises(NoEstimateError, match="does not settle"):
        fit_panel(example.cohort(), **MODEL)


def test_a_pilot_search_on_part_of_the_data_ends_at_the_same_peak(monkeypatch):
    want, done = cohort_fit().generator.to_numpy(), []
    monkeypatch.setattr(search, "PILOT", 100)
    fit = fit_panel(example.cohort(), **MODEL, progress=done.append)
    assert fit.generator.to_numpy() == pytest.approx(want, rel=1e-5)
    assert min(done) >= 0 and max(done) == done[-1] == 1


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"allowed": ["well-gone"]}, ModelError, "is not a move"),
        ({"allowed": [("well", "well")]}, ModelError, "to itself"),
        ({"exact": ["mild"]}, ModelError, "cannot be left"),
        ({"exact": ["gone"]}, ModelError, "no state 'gone'"),
        ({"equal": [["well-mild", "well-severe"]]}, ModelError, "is not allowed"),
        ({"equal": ["well-mild", "mild-well"]}, ModelError, "at least two moves"),
        ({"covariates": ["height"]}, DataError, "'arm', 'age'"),
        ({"equal_effects": {"age": []}}, ModelError, "not among the covariates"),
        ({"change_times": [99]}, ModelError, "Choose a time between"),
        ({"change_times": ["soon"]}, ModelError, "not a time"),
        ({"allowed": None, "absorbing": ["severe"]}, DataError, "no path"),
    ],
)
def test_bad_models_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        fit_panel(example.cohort(), **MODEL | options)


def test_bad_questions_to_a_fit_are_refused():
    fit = fit_panel(example.cohort(), **MODEL, covariates={"arm": ["well-mild"]})
    for at in {"arm": "other"}, {"age": 3}:
        with pytest.raises(ModelError):
            fit.rates(at)
    with pytest.raises(ModelError):
        fit.probabilities(-1)


def test_an_outlying_covariate_does_not_hide_its_effect():
    table = example.cohort_table(subjects=300)
    well = (table["state"] == "well") & (table["state"].shift(-1) == "well")
    table["youth"] = -table["age"]
    options = MODEL | {"covariates": {"youth": ["well-dead"]}}
    plain = fit_panel(read(table, time="years"), **options).hazard_ratios().table
    table.loc[well.idxmax(), "youth"] = 999_999
    found = fit_panel(read(table, time="years"), **options).hazard_ratios().table
    assert found.to_numpy() == pytest.approx(plain.to_numpy(), rel=0.02)
