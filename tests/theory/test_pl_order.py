"""PL of any order, against reference values and against sums over every path."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from support import reference

import markovlik as mk
from markovlik.numerics import chain

TWO, KIMURA, WALK = mk.models.two_state(), mk.models.kimura4(), mk.models.reflecting_walk(5)
MODELS = {"two_state": TWO, "kimura4": KIMURA, "reflecting_walk(5)": WALK}


def terms(model, theta, windows):
    """The log chance of the inside of each window, given its two ends."""
    P, lag = model.values(np.asarray(theta)), windows.shape[-1] - 1
    ends = np.linalg.matrix_power(P, lag)[windows[..., 0], windows[..., -1]]
    return np.log(P[windows[..., :-1], windows[..., 1:]]).sum(axis=-1) - np.log(ends)


def scores(model, theta, windows):
    steps = 1e-20j * np.eye(len(theta))
    return np.array([terms(model, theta + h, windows).imag / 1e-20 for h in steps])


def hessian(model, theta, windows, weights):
    def slope(at):
        return scores(model, at, windows) @ weights

    return np.array([slope(theta + h) - slope(theta - h) for h in 1e-6 * np.eye(len(theta))]) / 2e-6


def climb(model, windows, weights, start):
    def loss(logs):
        return -terms(model, np.exp(logs), windows) @ weights / weights.sum()

    options = {"xatol": 1e-8, "fatol": 1e-14}
    return np.exp(minimize(loss, np.log(start), method="Nelder-Mead", options=options).x)


def words(k, width):
    return np.array(list(itertools.product(range(k), repeat=width)))


@pytest.mark.parametrize("case", reference("lattice")["chains"], ids=str)
def test_reference_values_by_every_route(case):
    model, theta, order = MODELS[case["model"]], case["theta"], case["pl_order"]
    first = {model.parameters[0]: theta[:1]}
    ml = np.diag(mk.limit_covariance(model, theta))
    limit = mk.least_false(model, model.matrix(theta), "PL", pl_order=order)
    along = mk.robustness(model, theta, mk.departures.second_order, [0], pl_order=order)
    for found in (
        mk.efficiency(model, theta, "PL", pl_order=order),
        mk.efficiency(model, [theta] * 200, "PL", pl_order=order)[-1],
        mk.compare_methods(model, theta, pl_order=order).efficiency("PL"),
        mk.efficiency_surface(model, theta, first, pl_order=order).efficiency["PL"][0],
        mk.efficiency_surface(model, theta, first | {"pl_order": [7, order]}).efficiency["PL"][
            0, 1
        ],
        ml / np.diag(limit.covariance),
        ml / along.variance[1, 0],
    ):
        assert_allclose(found, case["efficiency"], atol=1e-6)


def test_each_order_moves_only_its_own_method():
    plain = mk.efficiencies(KIMURA, KIMURA.example, ql_order=3, pl_order=2)
    for axis, level in (("pl_order", "QL"), ("ql_order", "PL")):
        axes = {"alpha": KIMURA.example[:1], axis: [2, 4, 9]}
        surface = mk.efficiency_surface(KIMURA, KIMURA.example, axes, ql_order=3, pl_order=2)
        assert_allclose(surface.efficiency[level][0], [plain[level]] * 3)


@given(st.sampled_from([TWO, KIMURA, WALK]), st.integers(0, 200), st.integers(1, 12))
def test_no_order_beats_ml(model, pick, order):
    theta = model.candidates[pick]
    best = mk.limit_covariance(model, theta)
    excess = mk.limit_covariance(model, theta, "PL", pl_order=order) - best
    assert np.linalg.eigvalsh(excess).min() > -1e-8 * np.abs(best).max()


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("memory", [1, 2])
def test_a_wrong_model_against_the_sum_of_autocovariances(order, memory):
    model = mk.models.custom("rest,a,b\n2*a,rest,b\nb,a,rest", {"a": (0, 0.3), "b": (0, 0.3)})
    truth = np.random.default_rng(1).dirichlet([9, 9, 9], (3,) * memory) + np.eye(3)
    truth /= 2
    windows = words(3, order + 2)
    number, after = np.arange(len(windows)), truth[(*windows[:, -memory:].T,)]
    Q = np.zeros((len(windows), len(windows)))
    Q[number[:, None], number[:, None] * 3 % len(Q) + np.arange(3)] = after
    law = np.linalg.solve((np.eye(len(Q)) - Q + 1).T, np.ones(len(Q)))
    limit = mk.least_false(model, truth, "PL", pl_order=order)
    assert_allclose(limit.theta, climb(model, windows, law, [0.1, 0.1]), atol=1e-6)
    ahead = f = scores(model, limit.theta, windows).T
    K = (law * f.T) @ f
    for _ in range(80):
        ahead = Q @ ahead
        K += (law * f.T) @ ahead + (law * ahead.T) @ f
    bread = np.linalg.inv(hessian(model, limit.theta, windows, law))
    assert_allclose(limit.sandwich, bread @ K @ bread, rtol=1e-5)


@pytest.mark.parametrize("order", [2, 5])
def test_a_fit_maximises_the_sum_over_windows_within_records(order):
    paths = chain.sample(TWO.matrix([0.2, 0.3]), 150, 4, rng=1)
    windows = np.lib.stride_tricks.sliding_window_view(paths, order + 2, axis=1)
    windows = windows.reshape(-1, order + 2)
    fit, ones = mk.fit(paths.tolist(), TWO, "PL", pl_order=order), np.ones(len(windows))
    assert_allclose(fit.estimate, climb(TWO, windows, ones, [0.2, 0.3]), atol=1e-6)
    assert fit.objective == pytest.approx(terms(TWO, fit.theta, windows).sum())
    assert_allclose(fit.sandwich.information[0], -hessian(TWO, fit.theta, windows, ones), rtol=1e-5)


def test_the_errors_of_a_long_fit_approach_the_limit_law():
    path = chain.sample(KIMURA.matrix(KIMURA.example), 200_000, rng=1)[0]
    fit = mk.fit("".join(np.take(KIMURA.states, path)), KIMURA, "PL", pl_order=3)
    exact = np.sqrt(np.diag(mk.limit_covariance(KIMURA, fit.theta, "PL", pl_order=3)) / len(path))
    assert_allclose(fit.se, exact, rtol=0.02)
    assert_allclose(fit.robust_se, exact, rtol=0.35)


def test_a_table_of_triples_gives_only_the_first_order():
    with pytest.raises(mk.MarkovlikError, match="triples"):
        mk.fit(mk.examples.onegin(), None, "PL", pl_order=2)


def test_a_least_false_value_needs_no_list_of_windows():
    walk = mk.models.reflecting_walk(10)
    limit = mk.least_false(walk, walk.matrix([0.3]), "PL", pl_order=10)
    assert_allclose(limit.sandwich, mk.limit_covariance(walk, [0.3], "PL", pl_order=10), rtol=1e-5)
    limit = mk.least_false(KIMURA, KIMURA.matrix(KIMURA.example), "PL", pl_order=40)
    exact = mk.limit_covariance(KIMURA, KIMURA.example, "PL", pl_order=40)
    assert_allclose(limit.sandwich, exact, rtol=1e-5, atol=1e-8)
