import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import binomtest
from support import INPUTS, reference

import markovlik as mk
from benchmarks.coverage import coverage
from markovlik.chains.interest import chain_interest
from markovlik.errors import NoEstimateError
from markovlik.numerics import chain

TWO = mk.models.two_state()
MODELS = [TWO, mk.models.equicorrelation(k=3), mk.models.kimura4(), mk.models.reflecting_walk(6)]


def test_wilson_limits_for_a_table():
    case = json.loads((INPUTS / "expected.json").read_text())["counts_labelled.csv"]
    fit = mk.fit(mk.counts(case["pairs"], states=case["states"]))
    low, high = fit.matrix_interval()
    found = np.column_stack([low.loc["good"], high.loc["good"]])
    np.testing.assert_allclose(found, case["wilson95_row_good"], atol=1e-6)
    np.testing.assert_allclose(fit.matrix_se.loc["good"], case["se_row_good"], atol=1e-6)
    assert low.loc["default"].isna().all()
    expected = binomtest(2, 20).proportion_ci(0.9, "wilson")
    assert fit.interval("fair→default", confidence_level=0.9) == pytest.approx(tuple(expected))


def test_profile_limits_against_nested_searches():
    fit = mk.fit(chain.sample(TWO.matrix([0.2, 0.4]), 150, rng=3), TWO, "QL")
    objective = fit.sandwich.objective
    inflation = fit.se["alpha"] ** 2 / np.linalg.inv(fit.sandwich.J[0])[0, 0]

    def excess(alpha):
        loss = lambda beta: -149 * objective.value(np.array([[alpha, beta]]))[0]  # noqa: E731
        best = minimize_scalar(loss, bounds=(0.01, 0.99), options={"xatol": 1e-10})
        return 2 * (fit.objective + best.fun) / inflation - 1.959963985**2

    centre = fit.estimate["alpha"]
    expected = brentq(excess, 0.01, centre), brentq(excess, centre, 0.9)
    assert fit.interval("alpha", kind="profile") == pytest.approx(expected, abs=1e-6)


@given(
    st.sampled_from(MODELS), st.sampled_from(["ML", "QL"]), st.integers(8, 400), st.integers(0, 255)
)
def test_default_intervals_have_width_and_stay_in_range(model, method, n, seed):
    path = np.array(model.states)[chain.sample(model.matrix(model.candidates[seed]), n, rng=seed)]
    try:
        table = mk.fit(path, model, method).intervals()
    except NoEstimateError:
        assert not chain.reachable(mk.as_data(path).with_states(model.states).counts(2)).all()
        return
    known = table["estimate"].notna().to_numpy()
    estimate, low, high = table[["estimate", "low", "high"]].to_numpy()[known].T
    assert (model.bounds[known, 0] <= low).all() and (high <= model.bounds[known, 1]).all()
    assert (low <= estimate).all() and (estimate <= high).all() and (high - low > 1e-4).all()


def test_matrix_intervals_agree_with_those_of_the_parameters():
    fit = mk.fit(mk.examples.mitochondrion(), mk.models.kimura4())
    low, high = fit.matrix_interval()
    assert (low.loc["C", "G"], high.loc["C", "G"]) == pytest.approx(fit.interval("beta"))
    assert (low.loc["A", "A"], high.loc["A", "A"]) == pytest.approx(fit.interval("1-2*alpha-gamma"))


def test_a_passage_time_keeps_the_limits_of_its_probability():
    fit = mk.fit("0" * 30 + "11" + "0" * 9, TWO)
    low, high = fit.interval("alpha", kind="profile")
    assert fit.interval("passage(0, 1)", kind="profile") == pytest.approx(
        (1 / high, 1 / low), rel=1e-4
    )


def test_quantities_that_the_data_cannot_bound_get_a_reason():
    with pytest.raises(NoEstimateError, match="no finite value"):
        mk.fit("0" * 30 + "1" * 9, TWO).interval("passage(1, 0)")
    with pytest.raises(NoEstimateError, match="cannot identify"):
        mk.fit("0" * 30, TWO).interval("pi(1)")


@pytest.mark.parametrize("method", ["ML", "PL", "QL"])
def test_default_intervals_cover_under_a_second_order_truth(method):
    case = reference("efficiency")["least_false"][-1]
    arguments = TWO, np.array(case["truth"]), np.array(case["estimate"][method]), method, 2000
    assert coverage(*arguments, 3000)[0].min() >= 0.93
    assert coverage(*arguments, 300, kind="profile")[0][0] < 0.87


@pytest.mark.parametrize("method", ["ML", "QL"])
def test_default_intervals_cover_when_the_model_holds(method):
    covered, _ = coverage(TWO, TWO.matrix(TWO.example), TWO.example, method, 200, 1500)
    assert covered.min() >= 0.93


def test_a_limit_next_to_zero_is_followed_along_a_curved_valley():
    fit = mk.fit("21232233333333333333")
    low, high = fit.interval("pi(1)", kind="profile")
    assert 0 < low < 0.01 < high
    assert fit.test("pi(1)", low).r == pytest.approx(1.959964, abs=1e-4)
    assert 0 < fit.interval("pi(1)", kind="rstar")[0] < low


@pytest.mark.parametrize("text", ["rho * p1^2", "P(1, 2) / pi(3)", "log(passage(1, 3)) + p2"])
def test_an_interests_hessian_matches_differences(text):
    model, theta = MODELS[1], np.array([[0.4, 0.2, 0.5]])
    interest = chain_interest(text, model)
    expected = model.differentiate(lambda t: interest.gradients(t)[..., 0], theta)
    np.testing.assert_allclose(interest.hessian(theta, np.array([0])), expected, atol=1e-6)


def test_passage_times_solve_the_first_step_equations():
    model, theta = MODELS[1], np.array([0.4, 0.2, 0.5])
    expected = np.linalg.solve(np.eye(2) - model.matrix(theta)[:2, :2], np.ones(2))
    found = [chain_interest(f"passage({a}, 3)", model).values(theta)[0] for a in (1, 2)]
    np.testing.assert_allclose(found, expected)


def test_a_short_sequence_gets_rstar_in_the_general_model_too():
    fit = mk.fit("0011101000110000100111000")
    assert fit.interval("0→1") == pytest.approx(
        mk.fit(fit.data, TWO).interval("alpha", kind="rstar")
    )
    low, high = fit.matrix_interval()
    assert (1 - high.iloc[0, 0], 1 - low.iloc[0, 0]) == pytest.approx(fit.interval("0→1"))


def test_pl_has_no_default_interval_with_under_ten_steps_for_each_parameter():
    model = mk.models.kimura4()
    short, longer = (mk.fit("AGGCTTACCGATGCATTCAAGTCGGACTTA" * n, model, "PL") for n in (1, 2))
    with pytest.raises(NoEstimateError, match="10 steps for each parameter"):
        short.interval("alpha")
    assert short.intervals()["low"].isna().all() and longer.intervals()["low"].notna().all()
