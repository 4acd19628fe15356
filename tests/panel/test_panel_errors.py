"""Robust errors, what the engine gives a panel fit, and the intervals of derived quantities."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panels import MODEL, cohort_fit, read, simulated
from scipy import stats
from scipy.integrate import quad_vec
from scipy.linalg import expm
from scipy.special import expit, logit

from markovlik.errors import MarkovlikError
from markovlik.panel import PanelFit, compare_panels, example, fit_panel, simulate_panel


def frail(seed, subjects=50):
    random = np.random.default_rng(seed)
    Q = 0.3 * np.exp(random.normal(size=(subjects, 2, 2)))
    table = simulated(Q, subjects, 40, rng=random)
    return read(table.assign(arm=table["subject"] % 2))


@pytest.fixture(scope="module")
def rich():
    options = {"covariates": {"age": ["severe-dead"], "arm": ["well-mild"]}, "change_times": [3]}
    panel = read(example.cohort_table(subjects=150), time="years", states=example.STATES)
    return fit_panel(panel, **MODEL, **options, changing=["mild-well"])


def test_the_robust_error_of_one_rate_is_that_of_a_ratio():
    frailty = np.random.default_rng(1).lognormal(-1, 1.5, (200, 1, 1))
    table = simulate_panel(frailty * [[0, 1], [0, 0]], [[0, 9]] * 200, exact=[2], rng=1)
    ends = table.groupby("subject").last()
    deaths, time = ends["state"] == "2", ends["time"]
    fit, rate = fit_panel(read(table), exact=[2]), deaths.sum() / time.sum()
    robust = stats.sem(deaths - rate * time) / time.mean()
    row = fit.rates().table.iloc[0]
    assert (row["robust SE"], fit.robust_se.iloc[0]) == pytest.approx((robust, robust), rel=1e-5)
    assert robust > 1.2 * row["SE"]
    assert row["high"] == pytest.approx(rate * np.exp(stats.t(199).ppf(0.975) * robust / rate))


def test_subjects_who_differ_do_not_make_an_effect():
    found = []
    for seed in range(30):
        panel = frail(seed)
        plain, fit = fit_panel(panel), fit_panel(panel, covariates={"arm": ["1-2"]})
        ends = [fit.hazard_ratios(robust=x).table.iloc[0] for x in (True, False)]
        both = compare_panels([plain, fit])
        rejected = both.tests.loc[0, ["p-value", "model-based p"]] < 0.05
        found.append([*(not x["low"] < 1 < x["high"] for x in ends), *rejected])
    interval, naive_interval, test, naive_test = np.sum(found, axis=0)
    assert max(interval, test) <= 4 and min(naive_interval, naive_test) >= 8
    assert np.diff(both.table["effective parameters"]) > 2


def test_two_subjects_have_no_robust_error():
    fit = fit_panel(frail(1, subjects=2))
    assert fit.robust_se.isna().all() and "these subjects alone" in fit.cautions[0]
    assert fit.rates().table.equals(fit.rates(robust=False).table)


def test_parameters_are_the_rates_and_ratios_of_the_tables(rich):
    rates, ratios = rich.rates().table, rich.hazard_ratios().table
    assert rich.parameters[5:] == [
        "severe → dead",
        "age: severe → dead",
        "arm=treated: well → mild",
        "from 3: mild → well",
    ]
    table = rich.intervals()
    assert table.to_numpy()[:6] == pytest.approx(rates[["rate", *table.columns[1:]]].to_numpy())
    ends = table[["estimate", "low", "high"]].to_numpy()[6:]
    assert ends == pytest.approx(ratios[["ratio", "low", "high"]].to_numpy())
    assert np.diag(rich.covariance) == pytest.approx(rich.se**2)


def test_test_and_profile_agree_with_a_smaller_fit():
    fit = fit_panel(example.cohort(), **MODEL, covariates={"arm": ["well-mild"]})
    name, gain = fit.parameters[-1], fit.loglik - cohort_fit().loglik
    assert fit.test(name, 1).r == pytest.approx(-np.sqrt(2 * gain), rel=1e-5)
    profile = fit.profile(name, points=15)
    ends = np.interp([-1.959964, 1.959964], -profile["r"], profile["value"])
    assert fit.interval(name, kind="profile") == pytest.approx(ends, rel=2e-3)


def test_a_rate_at_zero_has_its_limit_as_a_parameter():
    fit = fit_panel(read(simulated([[0, 0.5], [0, 0]])), allowed=["1-2", "2-1"])
    found, row = fit.interval("2->1"), fit.rates().table.loc["2 → 1"]
    assert found == (0, row["high"]) == fit.interval("2 → 1", kind=found.kind)
    assert fit.intervals().loc["2 → 1", ["estimate", "low", "high"]].tolist() == [0, *found]
    assert fit.next_states().table["remark"].tolist() == ["", "never left"]
    assert fit.time_in_states().table["remark"].tolist() == [
        "",
        "endless",
        "rests on a 0",
        "endless",
    ]


@given(st.floats(0.01, 30), st.floats(0, 5))
def test_time_in_states_is_the_integral_of_the_probabilities(rich, t, start):
    early, late = (rich.generator_at(time=time).to_numpy() for time in (0, 3))
    cut = np.clip(3 - start, 0, t)
    want = quad_vec(lambda s: expm(early * s), 0, cut)[0]
    want = want + expm(early * cut) @ quad_vec(lambda s: expm(late * s), 0, t - cut)[0]
    table = rich.time_in_states(t, time=start).table
    assert table["time"].to_numpy().reshape(3, 5)[:, :4] == pytest.approx(want[:3], rel=1e-7)
    assert (table["high"] <= t).all()


@pytest.mark.parametrize(
    ("ask", "column", "most"),
    [
        (lambda fit: fit.time_in_states(robust=False), "time", None),
        (lambda fit: fit.time_in_states(6, {"age": 70}, robust=False), "time", 6),
        (lambda fit: fit.next_states(time=4, robust=False), "probability", 1),
        (lambda fit: fit.prevalence([0.5, 4], robust=False), "expected", 1),
    ],
)
def test_derived_intervals_by_numerical_differences(rich, ask, column, most):
    def linked(shift):
        sandwich = copy(rich.sandwich)
        sandwich.theta = sandwich.theta + shift
        values = ask(PanelFit(rich.panel, sandwich)).table[column].to_numpy()
        return logit(values / most) if most else np.log(values)

    axes = np.linalg.cholesky(rich.sandwich.covariance[0]).T
    se = np.linalg.norm([(linked(1e-4 * x) - linked(-1e-4 * x)) / 2e-4 for x in axes], axis=0)
    high = linked(0) + stats.norm.ppf(0.975) * se
    want = most * expit(high) if most else np.exp(high)
    assert ask(rich).table["high"].to_numpy() == pytest.approx(want, rel=1e-6)


def test_prevalence_at_times_of_ones_own():
    table = simulate_panel([[0, 0.4], [0.6, 0]], [[5, 6, 7, 8]] * 400, rng=1)
    fit = fit_panel(read(table))
    found = fit.prevalence([2, 0, 50]).table.xs("2", level="state")
    assert found["expected"].tolist() == pytest.approx(
        [fit.matrix(t).iloc[0, 1] for t in (0, 2, 50)]
    )
    seen = (table.query("time == 7")["state"] == "2").mean()
    assert found["observed"].tolist() == pytest.approx([0, seen, np.nan], nan_ok=True)


WRONG = [1, "a", -1.5, [[1, 2, 3]], {"a": [{}]}, object(), np.eye(2), pd.Series([1.0])]
OPTIONS = "allowed absorbing exact equal covariates equal_effects change_times changing until"


@pytest.mark.parametrize("name", [*OPTIONS.split(), "exact_times", "censored", "misclassified"])
def test_a_wrong_kind_of_option_is_never_a_raw_error(name):
    panel, refused = read(example.cohort_table(subjects=20), time="years"), 0
    for value in WRONG:
        try:
            fit_panel(
                panel, **MODEL | {"change_times": [2] if name == "changing" else []} | {name: value}
            )
        except MarkovlikError:
            refused += 1
    assert refused >= 4


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit, x: fit.rates(at=x),
        lambda fit, x: fit.rates(at={"age": [x], "arm": x}),
        lambda fit, x: fit.sojourn_times(time=[x]),
        lambda fit, x: fit.hazard_ratios(confidence_level=x),
        lambda fit, x: fit.matrix([x]),
        lambda fit, x: fit.curves([x]),
        lambda fit, x: fit.time_in_states([x]),
        lambda fit, x: fit.prevalence([x, None]),
        lambda fit, x: compare_panels([fit, x]),
    ],
)
def test_a_wrong_kind_of_question_is_refused(rich, ask):
    for value in WRONG:
        with pytest.raises(MarkovlikError):
            ask(rich, value)
