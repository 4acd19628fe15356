import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import gammaln
from support import reference

import markovlik as mk
from markovlik.errors import LimitError, ModelError, NoEstimateError
from markovlik.numerics import chain

REFERENCE = reference("rstar")
WAITS = np.array([1.0, 2, 3, 5, 9])


def exponential(theta, y):
    return len(y) * math.log(theta[0]) - theta[0] * y.sum()


def waits(theta, rng):
    return rng.exponential(1 / theta[0], 5)


def normal(theta, y):
    return -len(y) * np.log(theta[1]) - np.sum((y - theta[0]) ** 2) / (2 * theta[1] ** 2)


def normals(theta, rng):
    return rng.normal(theta[0], theta[1], 5)


@pytest.fixture(scope="module")
def rate():
    return mk.likelihood(exponential, waits, WAITS, {"rate": 1}, draws=500)


def test_weibull_regression_of_feigl_and_zelen():
    """Feigl and Zelen's (1965) 17 AG-positive patients: weeks survived, and white cell count."""
    case = REFERENCE["leukaemia"]
    x = np.log10(case["wbc"])

    def loglik(theta, time):
        hazard = theta[0] + theta[1] * x + theta[2] * np.log(time)
        return np.sum(np.log(theta[2]) + hazard - np.exp(hazard))

    def simulate(theta, rng):
        return (rng.exponential(size=len(x)) / np.exp(theta[0] + theta[1] * x)) ** (1 / theta[2])

    def log_survival(theta):
        return -np.exp(theta[0] + 4 * theta[1]) * 130 ** theta[2]

    fit = mk.likelihood(loglik, simulate, np.array(case["time"]), [0, 0, 1], draws=4000)
    test = fit.test(log_survival, np.log(0.03))
    assert test.estimate == pytest.approx(case["log_survival_hat"], abs=1e-5)
    assert test.r == pytest.approx(case["r"], abs=1e-5)
    assert test.wald == pytest.approx(case["wald"], abs=1e-4)
    assert test.rstar == pytest.approx(case["rstar"], abs=0.02)
    assert "Test of log_survival" in str(test)
    survival = fit.test("exp(-exp(theta1 + 4*theta2) * 130^theta3)", 0.03)
    assert survival.rstar == pytest.approx(test.rstar, abs=1e-4)


@pytest.mark.parametrize(
    ("case", "model", "interest"),
    [
        (REFERENCE["cases"][1], mk.models.two_state(), "alpha/(alpha+beta)"),
        (REFERENCE["cases"][2], mk.models.equicorrelation(k=3), "rho"),
    ],
)
def test_agrees_with_the_exact_route_on_chains(case, model, interest):
    exact, k = mk.fit(case["sequence"], model), len(model.states)

    def simulate(theta, rng):
        steps, first = case["n_transitions"], int(case["sequence"][0])
        path = chain.sample(model.values(theta), steps + 1, rng=rng, start=first)[0]
        return np.bincount(path[:-1] * k + path[1:], minlength=k * k)

    def loglik(theta, counts):
        return counts @ np.log(model.values(theta).ravel())

    start = dict(zip(model.parameters, model.example, strict=True))
    fit = mk.likelihood(loglik, simulate, np.ravel(case["counts"]), start, draws=1000)
    np.testing.assert_allclose(fit.estimate, exact.estimate, atol=1e-6)
    for value in (case["tests"][0]["psi0"], case["psi_hat"]):
        found, wanted = fit.test(interest, value), exact.test(interest, value)
        assert (found.wald, found.r) == pytest.approx((wanted.wald, wanted.r), abs=1e-5)
        assert (found.np, found.inf) == pytest.approx((wanted.np, wanted.inf), abs=0.015)
    for kind, name, slack in (("wald", "wald", 1e-6), ("profile", "r", 1e-5)):
        assert fit.interval(interest, kind=kind) == pytest.approx(
            case["ci95_exact"][name], abs=slack
        )


def test_rstar_has_its_closed_form_in_an_exponential_family(rate):
    for value in (1e-6, 0.05, 0.6, 30):
        test, u = rate.test("rate", value), 5**0.5 * (1 - value / 0.25)
        r = np.sign(u) * np.sqrt(10 * (value / 0.25 - 1 - np.log(value / 0.25)))
        assert test.rstar == pytest.approx(r + np.log(u / r) / r, abs=1e-5)
    exact = stats.gamma(5).ppf([0.005, 0.995]) / WAITS.sum()
    assert rate.interval("rate", confidence_level=0.99) == pytest.approx(exact, rel=1e-3)


def test_the_scale_of_the_interest_does_not_matter_far_out(rate):
    found = rate.test("exp(-10*rate)", np.exp(-40))
    assert found.rstar == pytest.approx(-rate.test("rate", 4).rstar, abs=1e-4)


def test_rstar_is_smooth_through_zero(rate):
    curve = [rate.test("rate", value).rstar for value in np.linspace(0.23, 0.27, 9)]
    assert np.abs(np.diff(curve, 2)).max() < 2e-3
    assert curve[4] == pytest.approx(-1 / (3 * 5**0.5), abs=1e-3)


@settings(max_examples=8, deadline=None)
@given(st.integers(-6, 6), st.integers(-1000, 1000))
def test_a_normal_mean_in_any_units(power, shift):
    y = (WAITS + shift) * 10.0**power
    fit = mk.likelihood(normal, normals, y, {"mu": y[0], "sigma": 10.0**power}, draws=200)
    test = fit.test("mu", shift * 10.0**power)
    t = stats.ttest_1samp(WAITS, 0).statistic
    r, u = np.sqrt(5 * np.log1p(t**2 / 4)), t * (5 / 4) ** 0.5 / (1 + t**2 / 4)
    assert (test.r, test.rstar) == pytest.approx((r, r + np.log(u / r) / r), abs=1e-4)


def test_the_seed_fixes_the_answer_and_the_note_gives_its_error():
    def cauchy(seed):
        return mk.likelihood(
            lambda theta, y: -np.log1p((y - theta[0]) ** 2).sum(),
            lambda theta, rng: theta[0] + rng.standard_cauchy(5),
            WAITS,
            2,
            draws=200,
            rng=seed,
        ).test("theta1", 1)

    tests = [cauchy(seed) for seed in range(25)]
    assert cauchy(0).rstar == tests[0].rstar
    stated = [float(test.notes[0].split("error of ")[1].split(",")[0]) for test in tests]
    assert np.mean(stated) == pytest.approx(np.std([test.rstar for test in tests]), rel=0.4)


@pytest.mark.parametrize(
    "loglik",
    [
        lambda theta, y: -normal(theta, y),
        lambda theta, y: exponential([theta[0] * theta[1]], y),
        lambda theta, y: exponential([theta[0] + theta[1]], y),
        lambda theta, y: exponential(theta, y),
        lambda theta, y: exponential(theta, y) - np.log1p(np.exp(-theta[1])),
        lambda theta, y: exponential(theta, y) - theta[1] + 0 * np.sqrt(theta[1]),
        lambda theta, y: exponential(theta, y) - abs(theta[1] - 3),
    ],
    ids=["negative", "curved ridge", "ridge", "unused", "at infinity", "edge", "corner"],
)
def test_no_estimate_without_a_regular_maximum(loglik):
    with pytest.raises(NoEstimateError, match="No regular maximum"):
        mk.likelihood(loglik, waits, WAITS, [1, 1])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"loglik": 3}, ModelError, "two functions"),
        ({"start": "one"}, ModelError, "finite numbers"),
        ({"start": {}}, ModelError, "finite numbers"),
        ({"loglik": lambda t, y: np.log(t[0]) - t[0] * y}, ModelError, "sum of its terms"),
        ({"loglik": lambda t, y: np.log(-t[0])}, ModelError, "gives nan for the start"),
        ({"loglik": lambda t, y: None}, ModelError, "gives None"),
        ({"loglik": lambda t, y: 3 * exponential(t, y)}, ModelError, "not the information"),
        ({"simulate": lambda t, rng: rng.exponential(t[0], 5)}, ModelError, "do not average 0"),
        ({"simulate": lambda t, rng: WAITS}, ModelError, "do not vary"),
        ({"draws": 5}, mk.MarkovlikError, "at least 200"),
        ({"draws": 10**7}, LimitError, "1,000,000 draws"),
    ],
)
def test_a_faulty_model_gets_its_reason(changes, error, message):
    arguments = {"loglik": exponential, "simulate": waits, "data": WAITS, "start": [1]}
    with pytest.raises(error, match=message):
        mk.likelihood(**arguments | changes)


@pytest.mark.parametrize(
    ("interest", "value", "message"),
    [
        ("rate", -1, "followed only to"),
        ("rate", 0, "followed only to"),
        ("rate", np.nan, "finite number"),
        ("shape", 1, "shape"),
        (0, 1, "text"),
        (lambda theta: 1.0, 1, "constant"),
        ("(rate - 0.25)^2", 1, "extreme"),
        (lambda theta: [1, 2], 1, "one number"),
    ],
)
def test_a_bad_question_gets_its_reason(rate, interest, value, message):
    with pytest.raises(mk.MarkovlikError, match=message):
        rate.test(interest, value)


def test_a_limit_beyond_the_valid_range_is_refused():
    def loglik(theta, y):
        return exponential(theta, y) if theta[0] < 0.4 else -np.inf

    fit = mk.likelihood(loglik, waits, WAITS, 0.1, draws=200)
    with pytest.raises(NoEstimateError, match="too irregular to follow that far"):
        fit.interval("theta1", kind="profile")


def test_a_higher_maximum_along_the_profile_is_reported():
    fit = mk.likelihood(
        lambda theta, y: -np.log1p((y - theta[0]) ** 2).sum(),
        lambda theta, rng: theta[0] + rng.standard_cauchy(5),
        np.array([0, 0.1, 6, 6.1, 6.2]),
        0,
        draws=200,
    )
    with pytest.raises(NoEstimateError, match="several maxima"):
        fit.test("theta1", 6)


def test_a_profile_does_not_leap_to_a_negative_shape_where_the_formula_is_higher():
    y = np.random.default_rng(1).gamma(0.7, 3e4, 12)

    def loglik(theta, y):
        shape, scale = theta
        return np.sum((shape - 1) * np.log(y) - y / scale - shape * np.log(scale) - gammaln(shape))

    fit = mk.likelihood(loglik, lambda t, rng: rng.gamma(*t, 12), y, [5, 1], draws=200)
    for scale in (2e5, 1e7):
        best = minimize_scalar(lambda a, scale=scale: -loglik([a, scale], y), bounds=(0.01, 5))
        fall = fit.loglik + best.fun
        assert fit.test("theta2", scale).r == pytest.approx(-np.sqrt(2 * fall), abs=1e-6)
