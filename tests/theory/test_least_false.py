import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from support import reference

import markovlik as mk
from markovlik.errors import LimitError, ModelError, NoEstimateError
from markovlik.theory import departures
from markovlik.theory.truth import Truth

METHODS = ["ML", "PL", "QL"]
KIMURA, THETA = mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14]
TWO, WALK = mk.models.two_state(), mk.models.reflecting_walk(k=5)


@pytest.mark.parametrize("method", METHODS)
def test_reference_values(method):
    for case in reference("efficiency")["least_false"]:
        limit = mk.least_false(getattr(mk.models, case["model"])(), case["truth"], method)
        assert_allclose(limit.estimate, case["estimate"][method], rtol=1e-5)
        covariance = np.array(case["covariance"][method])
        assert_allclose(limit.covariance, covariance, rtol=1e-5, atol=1e-7 * covariance.max())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "model",
    [KIMURA, mk.models.equicorrelation(k=3), mk.models.general(3), mk.models.reflecting_walk(k=40)],
)
def test_a_right_model_gives_theta_and_the_usual_limit_law(model, method):
    P = model.matrix(model.example)
    exact = mk.limit_covariance(model, model.example, method, ql_order=3)
    for truth in (P, np.broadcast_to(P, (len(P), *P.shape))):
        limit = mk.least_false(model, truth, method, ql_order=3)
        assert_allclose(limit.estimate, model.example, atol=1e-7)
        assert_allclose(limit.covariance, exact, atol=1e-5 * exact.max())
        assert_allclose(limit.model_coverage, 0.95, atol=1e-4)


def test_long_run_variance_of_a_third_order_chain_is_the_sum_of_its_autocovariances():
    rng = np.random.default_rng(1)
    P, f = rng.dirichlet([2, 2], (2, 2, 2)), rng.normal(size=(4, 1))
    words = list(itertools.product(range(2), repeat=3))
    Q = np.array([[P[(*u, v[2])] * (u[1:] == v[:2]) for v in words] for u in words])
    law = np.linalg.matrix_power(Q, 500)[0]
    x = np.array([f[2 * b + c, 0] for _, b, c in words])
    x -= law @ x
    lags = [law * x @ np.linalg.matrix_power(Q, lag) @ x for lag in range(200)]
    truth = Truth(TWO, P)
    assert_allclose(truth.long_run_variance(f[truth.scored(2)], 2), 2 * sum(lags) - lags[0])


def objective(theta, method, triples):
    if not KIMURA.valid(theta, interior=True):
        return -1e3
    P, pairs = KIMURA.values(np.asarray(theta)), triples.sum(axis=2)
    if method == "PL":
        return (triples * np.log(P[:, :, None] * P / (P @ P)[:, None, :])).sum()
    pi = np.linalg.solve((np.eye(4) - P + 1).T, np.ones(4))
    return (pairs * np.log(P * pi[:, None] if method == "QL" else P)).sum()


@pytest.mark.parametrize("theta", [THETA, [0.2, 0.01, 0.3, 0.45]])
def test_no_search_from_random_starts_beats_the_curves(theta):
    ends = 0.98 * np.array(departures.reach(KIMURA, theta, departures.unequal_transitions))
    result = mk.robustness(KIMURA, theta, departures.unequal_transitions, np.linspace(*ends, 41))
    rng = np.random.default_rng(0)
    for (m, method), i in itertools.product(enumerate(METHODS), (0, 40)):
        P = departures.unequal_transitions(KIMURA, theta, result.epsilons[i])
        triples = np.linalg.matrix_power(P, 2000)[0][:, None, None] * P[:, :, None] * P

        def loss(logs, method=method, triples=triples):
            return -objective(np.exp(logs), method, triples)

        starts = np.log(rng.uniform(0.005, 0.3, (4 if method == "PL" else 1, 4)))
        rival = -min(minimize(loss, start, method="Nelder-Mead").fun for start in starts)
        assert -1e-10 < objective(result.least_false[m, i], method, triples) - rival < 1e-6


def test_figures_7_1_and_7_2():
    grid = np.linspace(-0.1, 0.1, 41)
    result = mk.robustness(KIMURA, THETA, departures.unequal_transitions, grid)
    assert result.least_false[:, -1, 0].round(4).tolist() == [0.0333, 0.2198, 0.0297]
    assert np.abs(np.diff(result.least_false, 2, axis=1)).max() < 0.003
    assert not result.bias[:, 20].any() and not result.law_error[:, 20].any()
    assert result.winners(100_000)[-1].tolist() == ["QL", "QL", "PL", "PL"]
    assert result.winners(1000)[20, 0] == "ML"
    limit = mk.least_false(KIMURA, departures.unequal_transitions(KIMURA, THETA, 0.1), "PL")
    row = result.table(500).loc["PL", 0.1, "beta"]
    assert row.rmse == pytest.approx(
        np.sqrt((limit.estimate["beta"] - 0.04) ** 2 + limit.covariance.loc["beta", "beta"] / 500)
    )
    assert result.brief(0.1, 500, "beta").table["PL"].tolist() == row.tolist()
    implied = np.linalg.matrix_power(KIMURA.matrix(limit.estimate), 5000)[0]
    assert row.law_error == pytest.approx(np.abs(implied - limit.true_law).sum() / 2)


@given(st.sampled_from([TWO, KIMURA, WALK]), st.integers(0, 100), st.floats(-3, 3))
def test_second_order_dependence_keeps_the_law_of_pairs(model, point, epsilon):
    theta = model.candidates[point]
    truth = Truth(model, departures.second_order(model, theta, epsilon))
    assert_allclose(truth.shares(2), Truth(model, model.matrix(theta)).shares(2), atol=1e-10)


@pytest.mark.parametrize("keep_pairs", [True, False])
def test_second_order_dependence_has_the_stated_odds(keep_pairs):
    P = departures.second_order(TWO, [0.2, 0.3], 0.7, keep_pairs=keep_pairs)
    assert_allclose(P[0, :, 0] / P[0, :, 1] / (P[1, :, 0] / P[1, :, 1]), np.exp(2 * 0.7))


def test_ml_and_ql_tie_where_they_are_one_estimator():
    result = mk.robustness(TWO, [0.05, 0.1], departures.second_order, [0, 1])
    assert result.bias_sentence(0) == "At ε = 0 all three methods tend to θ itself."
    assert (
        result.bias_sentence(1)
        == "At ε = 1 the bias is least under ML and QL alike. The target is θ itself."
    )


def test_ml_in_an_uneven_walk_tends_to_the_mean_chance_of_a_step_up():
    P = departures.varying_walk(WALK, [0.4], 0.2)
    pi = np.linalg.solve((np.eye(5) - P + 1).T, np.ones(5))[1:4]
    assert_allclose(mk.least_false(WALK, P).estimate, pi @ [0.2, 0.4, 0.6] / pi.sum())


def test_a_long_walk_with_memory_needs_only_its_possible_words():
    walk = mk.models.reflecting_walk(k=100)
    truth = departures.second_order(walk, [0.1], 1.0)
    assert len(Truth(walk, truth).words) == 198
    assert_allclose(mk.least_false(walk, truth, "QL").estimate, 0.1, atol=1e-7)


def test_a_labelled_truth_goes_by_its_labels():
    P = departures.unequal_transitions(KIMURA, THETA, 0.05)
    frame = pd.DataFrame(P, KIMURA.states, KIMURA.states).loc[list("ACGT"), list("TGCA")]
    assert_allclose(mk.least_false(KIMURA, frame).estimate, mk.least_false(KIMURA, P).estimate)
    with pytest.raises(ModelError, match="Label the true chain"):
        mk.least_false(KIMURA, pd.DataFrame(P))


def test_on_an_edge_the_limit_runs_along_it():
    P = np.array([[0.5, 0.5, 0], [0.2, 0.5, 0.3], [0.4, 0.1, 0.5]])
    limit = mk.least_false(mk.models.general(3), P)
    off, pi = ~np.eye(3, dtype=bool), np.linalg.matrix_power(P, 200)[0]
    assert_allclose(np.diag(limit.covariance), (P * (1 - P) / pi[:, None])[off], atol=1e-7)
    assert "edge" in str(limit)


def test_pl_has_no_limit_where_no_visit_lasts_one_step():
    truth = [[[0.8, 0.2], [0, 1]], [[1, 0], [0.3, 0.7]]]
    with pytest.raises(NoEstimateError, match="a move that does happen has probability 0"):
        mk.least_false(TWO, truth, "PL")
    result = mk.robustness(TWO, [0.2, 0.3], departures.toward(truth), [0, 0.5, 1])
    assert np.isnan(result.least_false).any(axis=2).tolist()[1] == [False, False, True]
    assert result.notes[0].startswith("At ε = 1: PL has no least-false value")


def test_pl_has_no_limit_where_the_neighbours_give_every_symbol_away():
    model = mk.models.custom(
        "0,a,rest,0,0\n0,0,0,1,0\n0,0,0,0,1\n1,0,0,0,0\n1,0,0,0,0", {"a": (0, 1)}
    )
    truth = model.matrix([0.3])
    assert_allclose(mk.least_false(model, truth, "ML").estimate, 0.3)
    with pytest.raises(NoEstimateError, match="several values of a "):
        mk.least_false(model, truth, "PL")
    assert mk.study(model, [0.3], 100, 10, rng=1).outcomes.loc["PL", "a"].unidentified == 10


@pytest.mark.parametrize(
    ("model", "truth", "reason"),
    [
        (TWO, [[0.5, 0.6], [0.5, 0.5]], "after 0 add up to 1.1"),
        (TWO, [[0.5, 0.5], [-0.1, 1.1]], r"P\(1 → 0\) is -0.1"),
        (TWO, [[np.nan, 1], [0.5, 0.5]], "is missing"),
        (TWO, [[[0.5, 0.5]] * 2, [[0.2, 0.2], [0.5, 0.5]]], "after 1, 0 add up to 0.4"),
        (TWO, np.eye(2), "reducible: it can get neither from 0 to 1"),
        (TWO, [[0.5, 0.5], [0, 1]], "reducible: it leaves .*0.* for good"),
        (TWO, np.eye(3), r"must have shape \(2, 2\)"),
        (TWO, [[1], [0.5, 0.5]], "rows of equal length"),
        (WALK, np.full((5, 5), 0.2), "from 1 to 1, which the reflecting walk model forbids"),
    ],
)
def test_a_bad_truth_gets_its_reason(model, truth, reason):
    for call in (
        lambda: mk.least_false(model, truth),
        lambda: mk.study(model, None, 50, truth=truth),
        lambda: mk.simulate(model, None, 50, truth=truth),
    ):
        with pytest.raises(ModelError, match=reason):
            call()


def test_limits_and_unsuitable_departures():
    with pytest.raises(LimitError, match="order 11 has 2,048"):
        mk.least_false(TWO, np.full((2,) * 12, 0.5))
    with pytest.raises(ModelError, match=r"keep ε between -0\.12 and 0\.12"):
        departures.unequal_transitions(KIMURA, THETA, 0.13)
    with pytest.raises(ModelError, match="A, G, C, T"):
        departures.unequal_transitions(TWO, [0.1, 0.1], 0.01)
    with pytest.raises(ModelError, match="choose a reflecting walk"):
        departures.varying_walk(KIMURA, THETA, 0.01)
    assert departures.reach(WALK, [0.7], departures.varying_walk) == (-0.3, 0.3)


@pytest.mark.parametrize(
    "text", ["0.9 0.1\n\n0.25\t0.75\n", "[[0.9, 0.1], [0.25, 0.75]]", "9/10,1e-1;.25,3/4"]
)
def test_typed_matrices(text):
    assert_allclose(departures.read_matrix(text, TWO), [[0.9, 0.1], [0.25, 0.75]])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "has 0 rows"),
        ("0,9 0,1\n0,5 0,5", "Row 1 of the true matrix has 4 entries"),
        ("0.9 x\n1 0", "Row 1, entry 2"),
        ("1/0 1\n1 0", "Row 1, entry 1"),
        ("1 0\n1 0\n1 0", "Give 2, one for each state, or 4"),
        ("0.9 0.2\n1 0", "add up to 1.1"),
    ],
)
def test_typing_mistakes(text, reason):
    with pytest.raises(ModelError, match=reason):
        departures.read_matrix(text, TWO)


def test_a_typed_second_order_chain_lists_the_older_symbol_first():
    P = departures.read_matrix("0.1 0.9; 0.2 0.8; 0.3 0.7; 0.333 0.666", TWO)
    assert_allclose(P[..., 0], [[0.1, 0.2], [0.3, 1 / 3]])


@pytest.mark.parametrize("theta", KIMURA.candidates[:6].tolist())
def test_a_quick_search_finds_the_same_limits(theta):
    epsilons = np.linspace(*departures.reach(KIMURA, theta, departures.second_order), 7)[1:-1]
    whole, quick = (
        mk.robustness(KIMURA, theta, departures.second_order, epsilons, quick=x, variances=not x)
        for x in (False, True)
    )
    assert_allclose(quick.least_false, whole.least_false, atol=1e-7)
    assert np.isnan(quick.variance).all() and np.isfinite(whole.variance).any()
    assert set(quick.winners(1000).ravel()) == {""}
