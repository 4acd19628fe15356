import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import DATA, reference

import markovlik as mk
from markovlik.engine.weighted_chi2 import weighted_tail
from markovlik.numerics import chain

M = mk.models


def pairs_tested(ranking):
    return set(zip(ranking.tests["smaller"], ranking.tests["larger"], strict=True))


@given(st.integers(1, 300), st.floats(1e-6, 900), st.floats(0.01, 50))
def test_equal_weights_give_chi_square_far_into_the_tail(df, x, weight):
    assert weighted_tail([weight] * df, weight * x) == pytest.approx(
        stats.chi2.sf(x, df), rel=1e-7, abs=0
    )


@given(st.floats(1.1, 1000), st.floats(0.01, 500))
def test_two_pairs_of_weights_give_a_sum_of_exponentials(a, x):
    exact = (a * np.exp(-x / (2 * a)) - np.exp(-x / 2)) / (a - 1)
    assert weighted_tail([a, a, 1, 1], x) == pytest.approx(exact, rel=1e-7, abs=0)


def test_only_models_that_suit_the_states_are_offered():
    assert {"kimura4", "jc69"} <= set(mk.suitable_models("ACGUUGCA"))
    assert "kimura4" not in mk.suitable_models("WXYZZYXW")
    assert "reflecting_walk" in mk.suitable_models([1, 2, 3, 2, 1, 2])
    assert "reflecting_walk" not in mk.suitable_models([1, 2, 3, 1, 2])
    assert "reflecting_walk" not in mk.suitable_models("abcbab")


def test_ranking_matches_the_reference_and_tests_only_nested_pairs():
    ranking = mk.compare_models(mk.read(DATA / "lambda_phage.fasta"))
    loglik = reference("fits")["fits"][1]["objective"]["ML"]
    row = ranking.table.loc["four-parameter Kimura"]
    assert row["AIC"] == pytest.approx(8 - 2 * loglik, abs=1e-5)
    assert row["BIC"] == pytest.approx(4 * np.log(48_501) - 2 * loglik, abs=1e-5)
    assert ranking.table["AIC"].is_monotonic_increasing
    ladder = ["JC69", "K80", "four-parameter Kimura", "six-parameter Kimura", "general"]
    nested = {(a, b) for i, a in enumerate(ladder) for b in ladder[i + 1 :]}
    nested |= {("JC69", "equicorrelation"), ("independence", "equicorrelation")}
    nested |= {("independence", "general"), ("equicorrelation", "general")}
    nested |= {(x, "reversible") for x in ("independence", "equicorrelation", "JC69", "K80")}
    assert pairs_tested(ranking) == nested | {("reversible", "general")}
    within = ranking.tests.query("larger != 'general'")
    np.testing.assert_allclose(within["p"], stats.chi2.sf(within["statistic"], within["df"]), 1e-6)


def test_each_model_is_charged_for_all_its_parameters():
    data = mk.read(DATA / "lambda_phage.fasta")
    charged = mk.compare_models(data).table["parameters"].to_dict()
    assert charged == {x.name: len(x.parameters) for x in mk.suitable_models(data).values()}
    assert charged["reversible"] == 9


def test_a_walk_on_a_line_is_reversible_with_no_fewer_parameters():
    P = np.array([[0.7, 0.3, 0], [0.2, 0.5, 0.3], [0, 0.4, 0.6]])
    path = chain.sample(P, 2000, rng=1)
    general, reversible = (mk.fit(path, x) for x in ("general", "reversible"))
    assert reversible.n_parameters == general.n_parameters == 4
    assert reversible.aic == pytest.approx(general.aic)


def test_typed_models_are_nested_by_what_they_can_reproduce():
    symmetric = M.custom("rest, a\na, rest", {"a": (0, 1)})
    path = mk.simulate(M.two_state(), [0.3, 0.3], 2000, rng=1)
    ranking = mk.compare_models(path, [symmetric, M.independence("01"), M.two_state()])
    assert pairs_tested(ranking) == {("custom", "two-state"), ("independence", "two-state")}


def test_pl_weight_has_its_closed_form():
    # For one constraint the weight is the contrast's sandwich variance over its naive one.
    path = mk.simulate(M.two_state(), [0.3, 0.7], 50_000, rng=2)
    test = mk.compare_models(path, method="PL").tests.iloc[0]
    # Under independence PL counts each pair twice, so the weight is 2.
    assert test["p"] == pytest.approx(stats.chi2.sf(test["statistic"] / 2, 1), rel=1e-3)


@pytest.mark.parametrize(
    ("method", "models", "theta"),
    [("PL", [M.jc69(), M.k80()], [0.22]), ("QL", [M.k80(), M.kimura4()], [0.03, 0.1])],
)
def test_composite_tests_hold_their_level_where_plain_chi_square_fails(method, models, theta):
    paths = mk.simulate(models[0], theta, 1500, replicates=50, rng=1)
    tests = [mk.compare_models(path, models, method).tests.iloc[0] for path in paths]
    assert stats.kstest([test["p"] for test in tests], "uniform").pvalue > 0.01
    assert np.mean([stats.chi2.sf(x["statistic"], x["df"]) <= 0.05 for x in tests]) > 0.1


def test_robust_p_holds_its_level_under_a_longer_memory():
    # Pairs are independent here, but each symbol tends to repeat the one two places back.
    truth = np.array([[[0.85, 0.15], [0.85, 0.15]], [[0.15, 0.85], [0.15, 0.85]]])
    tests = [mk.compare_models(x).tests.iloc[0] for x in chain.sample(truth, 3000, 60, rng=1)]
    assert stats.kstest([test["robust p"] for test in tests], "uniform").pvalue > 0.01
    assert np.mean([test["p"] <= 0.05 for test in tests]) > 0.2


def test_no_chi_square_on_an_edge_or_with_few_events():
    walk = mk.simulate(M.reflecting_walk(4), [0.4], 400, rng=1)
    on_edge = mk.compare_models(walk, [M.reflecting_walk(4), M.general(4)], "QL")
    assert on_edge.tests["p"].isna().all() and "on the edge" in " ".join(on_edge.test_notes)
    few = mk.compare_models("A" * 60 + "C" * 60 + "T" * 60 + "G" * 60, [M.jc69(), M.k80()])
    assert few.tests["p"].isna().all() and "too few" in " ".join(few.test_notes)
