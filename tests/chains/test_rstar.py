import itertools

import numpy as np
import pytest
from support import reference

import markovlik as mk
from markovlik.chains.runs import Runs
from markovlik.io import as_data
from markovlik.numerics import chain

CASES = {
    "two_state_alpha": (mk.models.two_state(), "alpha"),
    "two_state_stationary": (mk.models.two_state(), "alpha/(alpha+beta)"),
    "equicorrelation_rho": (mk.models.equicorrelation(k=3), "rho"),
}


@pytest.fixture(params=reference("rstar")["cases"], ids=lambda case: case["name"])
def case(request):
    model, interest = CASES[request.param["name"]]
    return request.param, mk.fit(request.param["sequence"], model), interest


def test_reference_statistics(case):
    expected, fit, interest = case
    for given in expected["tests"]:
        test = fit.test(interest, given["psi0"])
        found = [test.wald, test.r, test.np, test.inf, test.rstar]
        wanted = [given["exact"][name] for name in ("wald", "r", "NP", "INF", "rstar")]
        np.testing.assert_allclose(found, wanted, atol=1e-6)
        assert test.rstar == pytest.approx(given["likelihoodAsy"]["rstar"], abs=5e-4)


def test_reference_intervals(case):
    expected, fit, interest = case
    for kind, name in (("wald", "wald"), ("profile", "r"), ("rstar", "rstar")):
        found = fit.interval(interest, kind=kind)
        np.testing.assert_allclose(found, expected["ci95_exact"][name], atol=1e-6)


def test_rstar_is_smooth_through_zero(case):
    expected, fit, interest = case
    centre = fit.test(interest, expected["psi_hat"])
    assert centre.rstar == pytest.approx(expected["rstar_at_psi_hat_interpolated"], abs=1e-6)
    curve = fit.profile(interest, reach=0.3, points=31)
    assert len(curve) == 31
    assert np.abs(np.diff(curve["r*"], 2)).max() < 1e-3


def test_any_spelling_of_an_interest_gives_the_same_rstar():
    fit = mk.fit(reference("rstar")["cases"][1]["sequence"], mk.models.two_state())
    wanted = fit.test("alpha/(alpha+beta)", 0.15).rstar
    assert fit.test("pi(1)", 0.15).rstar == pytest.approx(wanted, abs=1e-6)
    assert fit.test("passage(1, 1)", 1 / 0.15).rstar == pytest.approx(-wanted, abs=1e-6)
    low, high = fit.interval("alpha", kind="rstar")
    np.testing.assert_allclose(
        fit.interval("passage(0, 1)", kind="rstar"), [1 / high, 1 / low], rtol=1e-5
    )
    general = mk.fit(fit.data)
    assert general.test("pi(1)", 0.15).rstar == pytest.approx(wanted, abs=1e-6)


def test_mean_counts_of_several_runs_against_every_path():
    P = mk.models.equicorrelation(k=3).matrix([0.4, 0.2, 0.5])
    data = as_data([list("abca"), list("cb"), list("abab")])
    expected = np.zeros(3)
    for first, steps in ((0, 3), (2, 1), (0, 3)):
        for rest in itertools.product(range(3), repeat=steps):
            path = np.array([first, *rest])
            expected += P[path[:-1], path[1:]].prod() * np.bincount(path[:-1], minlength=3)
    np.testing.assert_allclose(Runs.of(data).expected_rows(P[None])[0], expected)


def test_on_the_boundary_the_reason_and_the_exact_limit_stand_in():
    fit = mk.fit("1" * 6 + "0" * 41, mk.models.two_state())
    test = fit.test("alpha", 0.05)
    assert np.isnan(test.rstar) and np.isnan(test.wald)
    assert test.r == pytest.approx(-np.sqrt(-80 * np.log(0.95)))
    assert "r* is unavailable" in str(test)
    interval = fit.interval("alpha", kind="rstar")
    assert interval == pytest.approx((0, 1 - 0.025 ** (1 / 40)), abs=1e-7)
    assert "unavailable" in interval.note


@pytest.mark.parametrize("method", ["PL", "QL"])
def test_other_methods_get_an_adjusted_r_and_no_rstar(method):
    path = chain.sample(np.array([[0.8, 0.2], [0.3, 0.7]]), 100_000, rng=1)
    fit = mk.fit(path, mk.models.two_state(), method)
    test = fit.test("alpha", fit.estimate["alpha"] - fit.se["alpha"])
    assert test.wald == pytest.approx(1) and test.r == pytest.approx(1, abs=0.03)
    assert np.isnan(test.rstar) and "not defined" in test.notes[0]
    with pytest.raises(mk.MarkovlikError, match="not defined"):
        fit.interval("alpha", kind="rstar")


@pytest.mark.parametrize(
    ("interest", "value", "message"),
    [
        ("alpha", 1.5, "No valid fit"),
        ("alpha", float("nan"), "finite number"),
        ("gamma", 0.5, "gamma"),
        ("pi(7)", 0.5, "needs 1 of the states"),
        ("2", 0.5, "constant"),
        ("alpha - alpha", 0.5, "does not vary"),
        ("log(alpha - 1)", 0.5, "no finite value"),
        ("__import__('os')", 0.5, "__import__"),
    ],
)
def test_bad_questions_get_a_reason(interest, value, message):
    with pytest.raises(mk.MarkovlikError, match=message):
        mk.fit("0011101000110", mk.models.two_state()).test(interest, value)
