import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from support import reference

import markovlik as mk
from markovlik.chains.counts import Counts, Tally
from markovlik.chains.objectives import ChainObjective, estimate
from markovlik.composite.by_lag import patterns
from markovlik.composite.names import as_method
from markovlik.engine.search import best_of
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.models import Model
from markovlik.numerics import chain

TWO = mk.models.two_state()
MODELS = [
    TWO,
    mk.models.equicorrelation(p=[0.3, 0.6, 0.1]),
    mk.models.equicorrelation(k=3),
    mk.models.reflecting_walk(5),
    mk.models.kimura4(),
    mk.models.kimura6(),
    mk.models.k80(),
    mk.models.general("abc"),
    mk.models.independence("abc"),
]


def simulated(model, theta, n, replicates=1, rng=1, **options):
    return np.array(model.states)[chain.sample(model.matrix(theta), n, replicates, rng, **options)]


def plain_objective(model, method, data, theta):
    """The objective written out symbol by symbol from its definition."""
    P = model.matrix(theta)
    if method == "PL":
        given = P[:, :, None] * P[None] / np.maximum(P @ P, 1e-300)[:, None, :]
        return np.sum(data.counts(3) * np.log(np.maximum(given, 1e-300)))
    if method == "QL":
        k = len(P)
        P = np.linalg.solve((np.eye(k) - P + 1).T, np.ones(k))[:, None] * P
    return np.sum(data.counts(2) * np.log(np.maximum(P, 1e-300)))


@pytest.mark.parametrize("case", reference("fits")["fits"], ids=lambda case: case["data"])
def test_reference_fits(case):
    model = getattr(mk.models, case["model"])()
    data = mk.counts(case["pairs"], case["triples"], states=model.states)
    for name, expected in case["estimate"].items():
        fit = mk.fit(data, model, name[:2], ql_order=int(name[2:] or 2))
        np.testing.assert_allclose(fit.estimate, expected, atol=1e-6, rtol=0)
        assert fit.objective == pytest.approx(case["objective"][name], abs=1e-6)


def test_bases_are_matched_by_label():
    expected = reference("fits")["fits"][2]["estimate"]["PL"]
    fit = mk.fit(mk.examples.mitochondrion(), mk.models.kimura4(), "PL")
    np.testing.assert_allclose(fit.estimate, expected, atol=1e-6)
    assert list(fit.matrix.index) == ["A", "G", "C", "T"]
    dna, rna = (mk.fit(text, mk.models.k80()) for text in ("AAGCTTCA", "aagcuuca"))
    np.testing.assert_allclose(dna.estimate, rna.estimate)


@pytest.mark.parametrize("method", ["ML", "PL", "QL", "p(0,2|1) - 0.2 p(0,2)"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_derivatives_match_differences(model, method):
    k, theta = len(model.states), model.candidates[1:2]
    counts = np.random.default_rng(0).integers(1, 30, (1, k, k, k))
    counts = counts * model.possible[:, :, None] * model.possible
    method = as_method(method, 3)
    tallies = {x: Tally.of_windows(counts, x) for x in patterns(method, k) if x.width == 3}
    objective = ChainObjective.of(model, method, Counts(counts.sum(axis=3), None, tallies))
    gradient, hessian = objective.derivatives(theta)
    for i, step in enumerate(1e-7 * np.eye(theta.size)):
        slope = (objective.value(theta + step) - objective.value(theta - step)) / 2e-7
        assert gradient[0, i] == pytest.approx(slope[0], rel=1e-5, abs=1e-7)
        bend = (
            objective.derivatives(theta + step)[0] - objective.derivatives(theta - step)[0]
        ) / 2e-7
        np.testing.assert_allclose(hessian[0, i], bend[0], rtol=1e-5, atol=1e-6)


@given(
    st.sampled_from(MODELS),
    st.sampled_from(["ML", "PL", "QL"]),
    st.integers(3, 300),
    st.integers(0, 255),
)
def test_an_estimate_is_valid_and_unbeaten_or_refused_with_a_reason(model, method, n, seed):
    path = simulated(model, model.candidates[seed], n, rng=seed)
    try:
        fit = mk.fit(path, model, method)
    except NoEstimateError as error:
        reducible = method == "QL" and "equilibrium" in str(error)
        assert method == "PL" or reducible or "cannot identify" in str(error)
        if reducible:
            pairs = mk.as_data(path).counts(2)
            assert not chain.reachable(pairs > 0).all() or len(pairs) < len(model.states)
        return
    theta = fit.sandwich.theta[0]
    assert fit.objective == pytest.approx(plain_objective(model, method, fit.data, theta), abs=1e-6)
    assert set(fit.reasons) == set(fit.estimate.index[fit.estimate.isna()])

    def loss(t):
        inside = model.valid(t, interior=True)
        return -plain_objective(model, method, fit.data, t) if inside else 1e9

    rival = minimize(loss, model.candidates[seed], method="Nelder-Mead", options={"maxfev": 200})
    assert -rival.fun <= fit.objective + 1e-6


@pytest.mark.parametrize("method", ["ML", "PL", "QL"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_errors_approach_the_limit_law(model, method):
    theta, n = model.example, 200_000
    fit = mk.fit(simulated(model, theta, n), model, method)
    limit = np.sqrt(np.diag(mk.limit_covariance(model, fit.estimate, method)) / n)
    np.testing.assert_allclose(fit.se, limit, rtol=0.03)
    np.testing.assert_allclose(fit.robust_se, limit, rtol=0.2)
    assert (np.abs(fit.estimate - theta) < 4 * limit).all()


def test_general_model_matches_r():
    rain = reference("tables")["rain"]
    fit = mk.fit(mk.counts(rain["counts"], states=rain["states"]))
    np.testing.assert_allclose(fit.matrix, rain["mle"])
    np.testing.assert_allclose(fit.matrix_se, rain["se"])
    assert fit.objective == pytest.approx(rain["loglik"])
    assert fit.robust_se.isna().all() and "no robust SE" in str(fit)


@pytest.mark.parametrize("shape", [(3000, 1), (12, 200)])
def test_the_closed_form_equals_the_general_route(shape):
    paths = simulated(TWO, [0.2, 0.3], *shape)
    closed, climbed = mk.fit(paths), mk.fit(paths, TWO)
    for part in ("estimate", "se", "robust_se", "matrix", "matrix_se"):
        np.testing.assert_allclose(getattr(closed, part), getattr(climbed, part), rtol=1e-8)


def test_cluster_robust_error_by_its_definition():
    paths = chain.sample(TWO.matrix([0.2, 0.3]), 10, 40, 2)
    left, moved = (paths[:, :-1] == 0), (paths[:, :-1] == 0) & (paths[:, 1:] == 1)
    residuals = moved.sum(axis=1) - moved.sum() / left.sum() * left.sum(axis=1)
    expected = np.sqrt(np.sum(residuals**2) * 40 / 39) / left.sum()
    assert mk.fit(paths, TWO).robust_se["alpha"] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["ML", "PL", "QL"])
def test_robust_errors_find_the_sandwich_of_a_second_order_truth(method):
    case, n = reference("efficiency")["least_false"][-1], 400_000
    fit = mk.fit(chain.sample(np.array(case["truth"]), n, rng=1), TWO, method)
    expected = np.sqrt(np.diag(case["covariance"][method]) / n)
    np.testing.assert_allclose(fit.robust_se, expected, rtol=0.12)


def test_optima_on_the_boundary_are_exact():
    fit = mk.fit("AGAGAGCTCTCTAGACTC", mk.models.k80())
    np.testing.assert_allclose(fit.estimate, [3 / 34, 14 / 17], atol=1e-12)
    assert fit.matrix.loc["A", "A"] == 0
    assert fit.se["gamma"] == pytest.approx(np.sqrt(14 * 3 / 17**3))
    assert mk.fit("123456543456", mk.models.reflecting_walk(6)).estimate["p"] == pytest.approx(
        7 / 9
    )
    assert mk.fit("123456565656", mk.models.reflecting_walk(6)).estimate["p"] == 1
    assert mk.fit("1212121", mk.models.equicorrelation(p=[0.5, 0.5])).estimate["rho"] == -1


def test_a_row_never_left_has_a_reason_and_no_number():
    for model in (None, mk.models.general("abc")):
        fit = mk.fit("abbaabc", model)
        assert fit.matrix.loc["c"].isna().all() and fit.matrix.loc["a"].notna().all()
        assert "never left" in fit.reasons["c→a"]
    fit = mk.fit("0000001", TWO)
    assert np.isnan(fit.estimate["beta"]) and np.isnan(fit.se["beta"])
    with pytest.raises(NoEstimateError, match="No step out of"):
        fit.interval("beta")
    with pytest.raises(NoEstimateError, match="'1' is absorbing or never left"):
        mk.fit("0000001", TWO, "QL")
    with pytest.raises(NoEstimateError, match="'0' is absorbing or never left"):
        mk.fit("0" * 30, TWO, "QL")
    assert "nan" not in str(fit).lower()


def test_pl_without_a_proper_maximum_or_without_triples():
    with pytest.raises(NoEstimateError, match="no proper maximum"):
        mk.fit("000011110000011100", TWO, "PL")
    with pytest.raises(NoEstimateError, match="no proper maximum"):
        mk.fit("00011" * 10_000, TWO, "PL")
    for data in (mk.counts([[5, 2], [2, 7]]), [[0, 1], [1, 1], [1, 0]]):
        with pytest.raises(NoEstimateError, match="three"):
            mk.fit(data, TWO, "PL")


def test_gamblers_ruin_suits_ml_alone():
    up, down = np.eye(6, k=1), np.eye(6, k=-1)
    up[[0, 5]] = down[[0, 5]] = np.eye(6)[[0, 5]]
    ruin = Model(
        "ruin",
        code="",
        states="012345",
        parameters=["p"],
        function=lambda t: down + t[..., None] * (up - down),
        bounds=(0, 1),
        example=[0.4],
    )
    paths = chain.sample(ruin.matrix([0.4]), 30, 200, 1, start=3)
    assert mk.fit(paths, ruin).estimate["p"] == pytest.approx(0.4, abs=0.05)
    with pytest.raises(NoEstimateError, match="cannot identify"):
        mk.fit(paths, ruin, "PL")
    with pytest.raises(NoEstimateError, match="reducible"):
        mk.fit(paths, ruin, "QL")
    with pytest.raises(NoEstimateError, match="'a' is absorbing or never left"):
        mk.fit([list("aaaa"), list("bbbb")], None, "QL")
    with pytest.raises(NoEstimateError, match="the chain is reducible"):
        mk.fit([list("abbaab"), list("cdccdd")], None, "QL")


def test_ql_is_withheld_only_for_many_runs_out_of_equilibrium():
    with pytest.raises(NoEstimateError, match="equilibrium"):
        mk.fit(simulated(TWO, [0.1, 0.1], 5, 300, start=0), TWO, "QL")
    with pytest.raises(NoEstimateError, match="equilibrium"):
        mk.fit(mk.counts([[682, 33, 25], [154, 64, 47], [19, 19, 43]]), None, "QL")
    walk = mk.models.reflecting_walk(30)
    assert mk.fit(simulated(walk, [0.2], 40, start=29), walk, "QL").estimate.notna().all()
    long_runs = mk.fit(simulated(TWO, [0.3, 0.3], 5000, 30, start=0), TWO, "QL")
    np.testing.assert_allclose(long_runs.estimate, 0.3, atol=0.01)


def test_ql_error_for_separate_pairs_matches_simulation():
    walk = mk.models.reflecting_walk(10)
    P = walk.matrix([0.5])
    cells = (chain.stationary(P)[:, None] * P).ravel()
    tables = np.random.default_rng(1).multinomial(1000, cells, 4000).reshape(-1, 10, 10)
    error = mk.fit(simulated(walk, [0.5], 2, 1000), walk, "QL").se["p"]
    assert error == pytest.approx(
        estimate(walk, as_method("QL"), Counts.of_tables(tables), tries=1).theta.std(), rel=0.04
    )
    assert error < 0.2 * np.sqrt(mk.limit_covariance(walk, [0.5], "QL")[0, 0] / 1000)


def test_states_that_do_not_suit_the_model():
    walk = mk.models.reflecting_walk(3)
    for data, model, message in [
        ("abcabc", TWO, "has 2 states"),
        ("ACGX", mk.models.jc69(), "'X'"),
        (["lo", "mid", "hi", "mid"], walk, "order of the states"),
        ("1231", walk, "no move from '3' to '1'"),
        ("aaaa", None, "two states"),
    ]:
        with pytest.raises(DataError, match=message):
            mk.fit(data, model)
    assert "0 is a, 1 is b" in str(mk.fit("abbab", TWO))


def test_a_thousand_states_by_ml_alone():
    path = np.random.default_rng(0).integers(0, 1000, 100_000)
    fit = mk.fit(path)
    assert fit.matrix.loc["7", str(path[1:][path[:-1] == 7][0])] > 0
    assert fit.robust_se.notna().all()
    with pytest.raises(LimitError, match="Merge states"):
        mk.fit(path, None, "QL")


def test_qls_robust_error_allows_for_a_chain_that_mixes_slower_than_a_block():
    walk = mk.models.reflecting_walk(60)
    fit = mk.fit(simulated(walk, [0.5], 50_000), walk, "QL")
    assert fit.robust_se["p"] == pytest.approx(fit.se["p"], rel=0.25)


@pytest.mark.parametrize("order", [1, 2])
def test_pl_in_logarithms_reaches_the_maximum_that_a_climb_in_p_does(order):
    P = np.random.default_rng(2).dirichlet(np.full(6, 0.6), 6)
    fit = mk.fit(chain.sample(P, 3000, rng=2)[0], None, "PL", pl_order=order)
    objective = fit.sandwich.objective
    climbed = best_of(objective, objective.region.centre)
    assert climbed.found[0] and not fit.data.counts(2).all()
    np.testing.assert_allclose(fit.theta, climbed.theta[0], atol=1e-6)


def test_pl_on_prose_says_that_it_has_no_maximum():
    words = [
        "the",
        "quick",
        "quiet",
        "queen",
        "quit",
        "the",
        "quay",
        "and",
        "then",
        "took",
        "the",
        "night",
        "boat",
        "to",
        "the",
        "queue",
    ]
    text = "_".join(np.random.default_rng(0).choice(words, 400))
    with pytest.raises(NoEstimateError, match="no proper maximum"):
        mk.fit(list(text), None, "PL")


def test_on_many_states_one_start_finds_the_maximum_that_several_do(monkeypatch):
    rng = np.random.default_rng(3)
    model = mk.models.general([str(a) for a in range(13)])
    P = 0.7 * rng.dirichlet(np.ones(13), 13) + 0.3 * np.eye(13)
    symbols = mk.simulate(model, P[~np.eye(13, dtype=bool)], 2000, rng=1)
    alone = mk.fit(symbols, model, mk.composite.pairs(3))
    monkeypatch.setattr("markovlik.chains.objectives.SURVEYED_STATES", 13)
    several = mk.fit(symbols, model, mk.composite.pairs(3))
    assert alone.objective == pytest.approx(several.objective, abs=1e-6)
