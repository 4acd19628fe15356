"""Hidden models in the limit laws, the surfaces and the curves by window."""

import numpy as np
import pytest

import markovlik as mk
from markovlik.composite.pieces import pairs
from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from tests.support import reference

NOISY, THETA = mk.models.noisy_two_state(), [0.1, 0.2, 0.1]
CASES = reference("composite")["noisy_two_state"]
PLACES = {
    "QL of order 3": ("QL", 3),
    "QL of order 6": ("QL", 6),
    "PL of order 1": ("PL", 3),
    "PL of order 3": ("PL", 5),
    "pairs to lag 4": ("pairs", 5),
    "given the last 5": ("prediction", 6),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: str(case["theta"]))
def test_efficiencies_match_the_references(case):
    theta, variance = case["theta"], case["variance"]
    assert mk.limit_covariance(NOISY, theta).diagonal() == pytest.approx(variance["ML"], rel=1e-6)
    kept = {name: np.divide(variance["ML"], x) for name, x in variance.items()}
    here = mk.compare_methods(NOISY, theta)
    assert here.efficiency("QL") == pytest.approx(kept["QL of order 3"], rel=1e-6)
    assert here.efficiency("PL") == pytest.approx(kept["PL of order 1"], rel=1e-6)
    assert mk.efficiency(NOISY, theta, pairs(4)) == pytest.approx(kept["pairs to lag 4"], rel=1e-6)
    curves = mk.efficiency_by_window(NOISY, theta, 6)
    for name, (family, size) in PLACES.items():
        assert curves.efficiency[family][size - 3] == pytest.approx(kept[name], rel=1e-6)


def test_a_surface_holds_each_points_own_efficiency():
    axes = {"error": [0.05, 0.3, 0.7], "ql_order": [2, 3, 7]}
    surface = mk.efficiency_surface(NOISY, THETA, axes)
    found = surface.efficiency["QL"]
    assert found[1, 2] == pytest.approx(mk.efficiency(NOISY, [0.1, 0.2, 0.3], "QL", ql_order=7))
    assert np.isnan(found[2]).all() and np.isnan(found[:, 0]).all()
    plane = mk.efficiency_surface(NOISY, THETA, {"alpha": [0.1, 0.8], "beta": [0.2]})
    assert plane.efficiency["QL"][0, 0] == pytest.approx(mk.efficiency(NOISY, THETA, "QL"))
    assert np.isnan(plane.efficiency["QL"][1]).all()  # with α + β = 1 the symbols are independent


def test_with_no_noise_to_estimate_it_is_the_two_state_chain():
    exact = mk.models.hidden("rest, a; b, rest", "1, 0; 0, 1", {"a": (0, 1), "b": (0, 1)})
    for method in ("ML", "PL", "QL", pairs(3)):
        expected = mk.limit_covariance(mk.models.two_state(), [0.05, 0.1], method)
        assert mk.limit_covariance(exact, [0.05, 0.1], method) == pytest.approx(expected)


def test_there_is_a_best_number_of_lags():
    for theta, best in (([0.1, 0.2, 0.1], 4), ([0.05, 0.1, 0.2], 8)):
        curves = mk.efficiency_by_window(NOISY, theta)
        assert curves.sizes[curves.efficiency["pairs"][:, 0].argmax()] - 1 == best


def test_the_sentence_names_the_smallest_window_or_the_best():
    curves = mk.efficiency_by_window(NOISY, THETA)
    assert curves.sentence("alpha") == (
        "The smallest window to keep 90% of ML's efficiency for α has 4 sites: prediction from the "
        "last 3. It is cheaper to compute than ML from about n = 30."
    )
    found = curves.smallest("alpha")
    assert mk.efficiency(NOISY, THETA, found.method)[0] == pytest.approx(found.efficiency)
    assert max(x[0, 0] for x in curves.efficiency.values()) < 0.9 <= found.efficiency
    slow = mk.efficiency_by_window(NOISY, [0.02, 0.03, 0.3])
    assert slow.smallest() is None
    assert slow.sentence().startswith("No window of up to 12 keeps 90%")


@pytest.mark.parametrize(
    ("theta", "method", "error", "message"),
    [
        (THETA, "QL of order 2", NoEstimateError, "adjacent pairs say too little"),
        ([0.4, 0.6, 0.1], "ML", NoEstimateError, "its information is singular"),
        ([1e-11, 1e-11, 0.3], "ML", NoEstimateError, "did not converge with 252 nodes"),
        (THETA, "PL of order 17", LimitError, "spans 19 sites"),
        (THETA, "QL of order 100000", LimitError, "spans 100,000 sites"),
        ([0.1, 0.2, 0], "ML", MarkovlikError, "hidden 1 shows 1.* is 0 here"),
    ],
)
def test_where_there_is_no_limit_there_is_a_reason(theta, method, error, message):
    with pytest.raises(error, match=message):
        mk.limit_covariance(NOISY, theta, method)
