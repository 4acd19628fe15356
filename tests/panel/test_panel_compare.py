import numpy as np
import pytest
from panels import MODEL, cohort_fit, read, simulated
from scipy.linalg import expm
from scipy.stats import chi2

from markovlik.errors import DataError
from markovlik.panel import compare_panels, example, fit_panel, simulate_panel


def fit(**options):
    return fit_panel(example.cohort(), **MODEL | options)


def lone_test(small, large):
    tests = compare_panels([large, small]).tests
    return None if tests.empty else tests.iloc[0]


def test_nested_models_get_a_chi_square_test():
    small, large = fit(equal=[["mild-well", "mild-severe"]]), cohort_fit()
    result = compare_panels({"tied": small, "free": large})
    statistic = 2 * (large.loglik - small.loglik)
    assert result.tests.loc[0, ["statistic", "df", "model-based p"]].tolist() == pytest.approx(
        [statistic, 1, chi2.sf(statistic, 1)]
    )
    assert result.table.loc["free", "BIC"] == pytest.approx(-2 * large.loglik + 6 * np.log(600))


def test_nesting_is_found_from_the_structure():
    one = {"changing": ["well-mild"]}
    assert lone_test(fit(change_times=[4], **one), fit(change_times=[2, 4], **one))["df"] == 1
    assert lone_test(fit(change_times=[3], **one), fit(change_times=[2, 4], **one)) is None
    arm = fit(covariates={"arm": ["well-mild", "mild-well"]})
    assert lone_test(fit(covariates={"arm": ["well-mild"]}), arm)["df"] == 1
    assert lone_test(fit(covariates={"age": ["well-mild"]}), arm) is None
    more = [*example.MOVES, "mild-dead", "well-severe", "severe-well"]
    tied = fit(allowed=more, equal=[["mild-dead", "well-dead"]])
    assert lone_test(cohort_fit(), tied) is None


def test_no_plain_chi_square_on_the_boundary():
    more = [*example.MOVES, "mild-dead"]
    one = lone_test(cohort_fit(), fit(allowed=more))
    want = chi2.sf(one["statistic"], 1) / 2 if one["statistic"] else 1
    assert (one["model-based p"], one["law"]) == (pytest.approx(want), "½χ²(0) + ½χ²(1)")
    for large, law in [
        (fit(allowed=[*more, "severe-well"]), "several rates at 0"),
        (fit(allowed=more, covariates={"arm": ["mild-dead"]}), "effects on a rate at 0"),
    ]:
        result = compare_panels([cohort_fit(), large])
        assert result.tests["p-value"].isna().all() and f"No p-value for {law}" in str(result)


def test_the_boundary_statistic_is_zero_half_the_time():
    p = []
    for seed in range(40):
        panel = read(simulated([[0, 0.5, 0], [0, 0, 0.8], [0, 0, 0]], 250, rng=seed))
        moves = ["1-2", "2-3", "1-3"]
        p.append(lone_test(*(fit_panel(panel, allowed=moves[:m]) for m in (2, 3)))["p-value"])
    assert 12 <= p.count(1) <= 28 and np.sum(np.less(p, 0.05)) <= 6


def test_different_observations_are_refused():
    table = example.cohort_table(subjects=150)
    panel = read(table.assign(arm=table["arm"].mask(table.index % 9 == 0)), time="years")
    treated = fit_panel(panel, **MODEL, covariates={"arm": ["well-mild"]})
    with pytest.raises(DataError, match="different observations"):
        compare_panels([fit_panel(panel, **MODEL), treated])
    assert len(compare_panels([fit_panel(panel.complete(["arm"]), **MODEL), treated]).tests) == 1
    with pytest.raises(DataError, match="exactly timed"):
        compare_panels([cohort_fit(), fit(exact=[])])


def test_expected_end_states_by_brute_force():
    result = fit(
        exact=[], covariates={"age": ["severe-dead"]}, change_times=[3], changing=["well-mild"]
    )
    panel, want = result.panel, np.zeros(4)
    effect = np.exp(result.hazard_ratios().table["log ratio"].iloc[0])
    Q = [result.generator_at({"age": 0}, time=time).to_numpy() for time in (0, 3)]
    for i in panel.opening[panel.state[panel.opening] == 2]:
        early = np.clip(3, *panel.time[i : i + 2]) - panel.time[i]
        extra = np.zeros((4, 4))
        extra[2, 2:] = np.array([-1, 1]) * Q[0][2, 3] * (effect ** panel.covariates["age"][i] - 1)
        late = panel.time[i + 1] - panel.time[i] - early
        want += (expm((Q[0] + extra) * early) @ expm((Q[1] + extra) * late))[2]
    table = result.end_states().table
    severe = table.loc["severe"].groupby("to", sort=False).sum()
    assert severe["expected"].to_numpy() == pytest.approx(want)
    assert severe["observed"].tolist() == panel.counts[2].tolist()
    assert table["sparse"].any() and table["sparse"].equals(table["expected"] < 5)


def test_checks_pass_a_right_model_and_fail_a_wrong_one():
    Q = [[0, 0.3, 0.05], [0.2, 0, 0.4], [0, 0, 0]]
    panel = read(simulated(Q, 6_000, 7, exact=[3], start=np.arange(6_000) % 4 // 3 + 1))
    right = fit_panel(panel, exact=[3])
    wrong = fit_panel(panel, exact=[3], equal=[["1-2", "1-3"]])
    residuals = [f.end_states().table["residual"].abs().max() for f in (right, wrong)]
    misses = [f.prevalence().table.eval("abs(observed - expected)").max() for f in (right, wrong)]
    assert residuals[0] < 3 < 5 < residuals[1]
    assert misses[0] < 0.02 < 0.03 < misses[1]


def test_prevalence_on_an_even_grid_is_the_plain_share():
    table = simulate_panel([[0, 0.4], [0.6, 0]], [[5, 6, 7, 8]] * 400, rng=1)
    result = fit_panel(read(table))
    found = result.prevalence().table.dropna().xs("2", level="state")
    shares = (table["state"] == "2").groupby(table["time"]).mean()
    assert found["observed"].tolist() == pytest.approx(shares.tolist())
    assert found["expected"].iloc[-1] == pytest.approx(result.matrix(3).loc["1", "2"])


def test_two_schedules_differ_in_shares_and_agree_in_rates():
    lesson = example.two_schedules(0.25, 2)
    table = lesson.table
    assert table["share who fell ill"]["B"] > 3 * table["share who fell ill"]["A"]
    assert table["fitted rate"].tolist() == pytest.approx([example.FALL] * 2, rel=0.15)
    assert table["share foretold"].tolist() == pytest.approx(
        table["share who fell ill"].tolist(), rel=0.15
    )
    assert lesson.curves(2)["A"].iloc[-1] == pytest.approx(table["share foretold"]["B"])
