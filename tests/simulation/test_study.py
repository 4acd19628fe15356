import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import markovlik as mk
from markovlik.errors import LimitError, ModelError, NoEstimateError
from markovlik.numerics import paths
from markovlik.simulation import moments, replicates
from markovlik.simulation.studies import affordable
from markovlik.theory import departures

TWO, KIMURA, WALK = mk.models.two_state(), mk.models.kimura4(), mk.models.reflecting_walk()
TYPED = mk.models.custom([["1-a", "a"], ["a*b", "1-a*b"]], {"a": (0, 1), "b": (0, 1)})
CASES = {
    "two_state": (TWO, [0.2, 0.3]),
    "equicorrelation, p known": (mk.models.equicorrelation(p=[0.3, 0.6, 0.1]), [0.4]),
    "equicorrelation": (mk.models.equicorrelation(k=3), [0.4, 0.3, 0.5]),
    "walk": (WALK, [0.4]),
    "kimura4": (KIMURA, [0.1, 0.15, 0.2, 0.3]),
    "kimura6": (mk.models.kimura6(), [0.1, 0.15, 0.2, 0.3, 0.35, 0.15]),
    "k80": (mk.models.k80(), [0.05, 0.2]),
    "jc69": (mk.models.jc69(), [0.1]),
    "independence": (mk.models.independence(3), [0.2, 0.5]),
    "general": (mk.models.general(3), [0.2, 0.3, 0.25, 0.1, 0.3, 0.2]),
    "typed": (TYPED, [0.4, 0.6]),
}


def assert_limits_hold(result):
    table = result.table
    assert (table.no_estimate + table.boundary <= 0.002 * result.replicates).all()
    assert ((table.sd - table.limit_sd).abs() < 4 * table.sd_mc).all()
    assert ((result.estimates.mean() - table["limit"]).abs() < 4.5 * table.bias_mc).all()
    assert (table.robust_coverage > 0.915).all()


@pytest.mark.parametrize("name", CASES)
def test_simulated_variances_agree_with_the_limits_under_the_right_model(name):
    result = mk.study(*CASES[name], 4000, 700, rng=1)
    assert_limits_hold(result)
    table = result.table
    assert ((table.coverage - 0.95).abs() < 0.03).all()
    gap = (table.efficiency - table.limit_efficiency).abs()
    assert (gap < 4 * table.efficiency_mc + 0.002).all()


@pytest.mark.parametrize("name", CASES)
def test_simulated_variances_agree_with_the_sandwich_under_second_order_dependence(name):
    model, theta = CASES[name]
    truth = departures.second_order(model, theta, 0.8, keep_pairs=False)
    assert_limits_hold(mk.study(model, theta, 4000, 700, rng=2, truth=truth))


@pytest.mark.parametrize(
    ("name", "departure"),
    [("kimura4", departures.unequal_transitions), ("walk", departures.varying_walk)],
)
def test_simulated_variances_agree_with_the_sandwich_under_a_wrong_matrix(name, departure):
    model, theta = CASES[name]
    assert_limits_hold(mk.study(model, None, 4000, 700, rng=3, truth=departure(model, theta, 0.1)))


def test_model_based_intervals_fail_as_predicted_where_robust_ones_hold():
    truth = departures.second_order(TWO, [0.1, 0.2], 1.5)
    result = mk.study(TWO, [0.1, 0.2], 5000, 1000, rng=1, truth=truth)
    for method, row in result.rows("alpha").iterrows():
        predicted = mk.least_false(TWO, truth, method).model_coverage[0]
        assert predicted < 0.87 and abs(row.coverage - predicted) < 3.5 * row.coverage_mc
        assert abs(row.robust_coverage - 0.95) < 0.025
        assert row.bias == pytest.approx(row["limit"] - 0.1, abs=0.002)


@pytest.mark.parametrize(
    ("model", "n", "epsilon"),
    [(TWO, 40, 0), (KIMURA, 60, 0), (KIMURA, 300, -1), (WALK, 250, 1), (TYPED, 100, 0)],
)
def test_each_replicate_is_what_fit_gives_for_the_same_path(model, n, epsilon):
    truth = departures.second_order(model, model.example, epsilon) if epsilon else None
    result = mk.study(model, model.example, n, 8, rng=5, truth=truth, ql_order=3)
    for i, path in enumerate(mk.simulate(model, model.example, n, 8, rng=5, truth=truth)):
        for method, fits in result.fits.items():
            ours = [fits.estimate[i], fits.se[i], fits.robust_se[i]]
            try:
                fit = mk.fit(path, model, method, ql_order=3)
            except NoEstimateError:
                assert np.isnan(ours).all()
            else:
                assert_allclose(ours, [fit.estimate, fit.se, fit.robust_se], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("name", "order"), [("two_state", 5), ("kimura4", 2), ("walk", 3)])
def test_pl_of_a_higher_order_is_what_fit_gives_and_meets_its_limit_law(name, order):
    model, theta = CASES[name]
    result = mk.study(model, theta, 3000, 400, rng=4, methods=["PL"], pl_order=order)
    assert_limits_hold(result)
    limit = mk.efficiency(model, theta, "PL", pl_order=order)
    assert_allclose(result.table.limit_efficiency["PL"], limit)
    fit = mk.fit(mk.simulate(model, theta, 3000, rng=4), model, "PL", pl_order=order)
    ours = [getattr(result.fits["PL"], x)[0] for x in ("estimate", "se", "robust_se")]
    assert_allclose(ours, [fit.estimate, fit.se, fit.robust_se], rtol=1e-5)


def test_wide_windows_cost_only_those_that_can_occur():
    walk = mk.models.reflecting_walk(k=30)
    table = mk.sweep(walk, [0.45], [400], 3, rng=1, methods=["PL"], pl_order=6).table
    assert (table.used == 3).all()


def test_under_a_given_truth_bias_is_from_the_target_of_robustness_whatever_theta_is():
    truth = np.array([[74, 10, 8, 8], [10, 74, 8, 8], [8, 8, 64, 20], [8, 8, 20, 64]]) / 100
    result = mk.study(KIMURA, [0.03, 0.04, 0.12, 0.14], 20_000, 50, rng=1, truth=truth)
    exact = mk.robustness(KIMURA, KIMURA.example, departures.toward(truth), [1])
    assert_allclose(result.theta, [0.08, 0.08, 0.15, 0.15], atol=1e-7)
    assert (abs(result.table.bias - exact.bias.ravel()) < 4.5 * result.table.bias_mc).all()
    inside = mk.study(WALK, [0.3], 2000, 50, rng=1, truth=WALK.matrix([0.6])).table
    assert (inside.bias.abs() < 4 * inside.bias_mc).all()


def test_ql_is_withheld_from_the_very_chains_in_which_a_state_is_never_left():
    result = mk.study(TWO, [0.05, 0.1], 30, 300, rng=1, methods=["QL"])
    x = mk.simulate(TWO, [0.05, 0.1], 30, 300, rng=1)
    switches = (x[:, 1:] != x[:, :-1]).sum(axis=1)
    withheld = np.isnan(result.fits["QL"].estimate).all(axis=1)
    assert withheld[switches == 1].all() and not withheld[switches > 1].any()
    with pytest.raises(NoEstimateError, match="never left"):
        mk.fit(x[switches == 1][0], TWO, "QL")
    assert "QL has no estimate: the fitted chain is reducible" in " ".join(result.notes)


def test_failures_are_counted_and_statistics_cover_the_rest():
    result = mk.study(TWO, [0.05, 0.1], 200, 2000, rng=1, confidence_level=0.9)
    assert (result.outcomes.sum(axis=1) == 2000).all()
    assert (result.table.used + result.table.no_estimate == 2000).all()
    row, fits = result.table.loc["PL", "alpha"], result.fits["PL"]
    x = mk.simulate(TWO, [0.05, 0.1], 200, 2000, rng=1)
    no_short_visit = ~((x[:, :-2] == x[:, 2:]) & (x[:, 1:-1] != x[:, 2:])).any(axis=1)
    assert_array_equal(np.isnan(fits.estimate[:, 0]), no_short_visit)
    assert row.no_estimate == no_short_visit.sum() == pytest.approx(0.38 * 2000, abs=70)
    error, se = fits.estimate[~no_short_visit, 0] - 0.05, fits.se[~no_short_visit, 0]
    assert_allclose(
        row[["bias", "sd", "rmse", "coverage"]].astype(float),
        [
            error.mean(),
            error.std(ddof=1),
            np.hypot(error.mean(), error.std()),
            np.mean(abs(error) < 1.644854 * se),
        ],
    )
    assert "no estimate are left out: 3" in result.answer()
    assert "PL has no estimate" in result.notes[1] and "probability 0" in result.notes[1]


def test_boundary_and_unidentified_replicates():
    result = mk.study(TWO, [0.05, 0.1], 20, 500, rng=1)
    x = mk.simulate(TWO, [0.05, 0.1], 20, 500, rng=1)
    never_left = (x[:, :-1] != "0").all(axis=1)
    assert result.outcomes.loc["ML", "alpha"].unidentified == never_left.sum() > 0
    row = result.table.loc["ML", "alpha"]
    assert row.boundary >= (result.estimates["ML", "alpha"] == 0).sum() > 100
    assert np.isnan(row.robust_coverage) and "too short for a robust" in str(result)
    assert "nan" not in (str(result) + result.brief().to_text()).lower()


def test_theta_on_the_edge_is_simulated_without_a_limit_law():
    result = mk.study(TWO, [1, 0.4], 100, 20, rng=1)
    assert result.table.limit_sd.isna().all() and "no normal limit" in " ".join(result.notes)
    assert result.table.loc["ML", "alpha"].boundary == 20


def test_the_seed_alone_decides_the_numbers(monkeypatch):
    truth = departures.second_order(KIMURA, KIMURA.example, 0.5)
    options = {"rng": 7, "truth": truth}
    first = mk.study(KIMURA, None, 333, 20, **options)
    assert first.table.equals(mk.study(KIMURA, None, 333, 20, **options).table)
    assert not first.table.equals(mk.study(KIMURA, None, 333, 20, rng=8, truth=truth).table)
    monkeypatch.setattr(paths, "PIECE", 8 * 83)
    monkeypatch.setattr(replicates, "CHUNK_CELLS", 7 * 2048)
    monkeypatch.setattr(replicates, "CHUNK_WORK", 2000)
    seen = []
    longer = mk.study(KIMURA, None, 333, 23, progress=seen.append, **options)
    for method, fits in first.fits.items():
        assert_allclose(longer.fits[method].estimate[:20], fits.estimate, atol=1e-9)
        assert_allclose(longer.fits[method].robust_se[:20], fits.robust_se, atol=1e-9)
    assert len(seen) > 20 and np.diff(seen).min() > -1e-12 and seen[-1] == pytest.approx(1)


def test_more_or_longer_chains_extend_the_earlier_ones():
    many = mk.simulate(WALK, [0.4], 1500, 600, rng=3)
    assert_array_equal(mk.simulate(WALK, [0.4], 70, 2, rng=3), many[:2, :70])
    assert len({"".join(path) for path in many}) == 600


def test_a_path_on_many_states_is_the_same_alone_as_among_others():
    model = mk.models.general(12)
    many = mk.simulate(model, model.example, 500, 20, rng=3)
    assert_array_equal(mk.simulate(model, model.example, 500, 2, rng=3), many[:2])


def test_paths_follow_the_chain_from_its_equilibrium():
    truth = np.random.default_rng(0).dirichlet([3, 3], (2, 2))
    x = mk.simulate(TWO, None, 3, 20_000, rng=1, truth=truth).astype(int)
    pairs = np.full((2, 2), 0.25)
    for _ in range(200):
        pairs = np.einsum("ab,abc->bc", pairs, truth)
    expected = 20_000 * (pairs[..., None] * truth).ravel()
    assert stats.chisquare(np.bincount(x @ [4, 2, 1]), expected).pvalue > 0.01


def test_fit_takes_simulated_chains_as_they_are():
    fit = mk.fit(mk.simulate(KIMURA, KIMURA.example, 500, replicates=100, rng=1), KIMURA)
    assert ((fit.estimate - KIMURA.example).abs() < 4 * fit.se).all()


def test_a_reducible_chain_needs_a_start():
    with pytest.raises(ModelError, match="start='0'"):
        mk.simulate(TWO, [0.5, 0], 10)
    x = mk.simulate(TWO, [0.5, 0], 60, 5, rng=1, start=0)
    assert (x[:, 0] == "0").all() and (x[:, -1] == "1").all()
    with pytest.raises(ModelError, match="reducible"):
        mk.study(TWO, [0.5, 0], 10)


@pytest.mark.parametrize(
    ("model", "n", "count"), [(TWO, 2_000_000, 1), (mk.models.reflecting_walk(k=100), 2000, 3)]
)
def test_memory_is_bounded(model, n, count):
    tracemalloc.start()
    mk.study(model, model.example, n, count, rng=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (15e6 if model is TWO else 250e6)


def test_monte_carlo_errors_are_the_spread_of_their_statistics():
    rng = np.random.default_rng(0)
    x = rng.gamma(4, size=(1000, 500))
    y = x + rng.normal(size=x.shape)
    for statistic in (
        lambda a, b: moments.mean(a),
        lambda a, b: moments.sd(a),
        lambda a, b: moments.root_mean_square(a - 3),
        lambda a, b: moments.share(a < 7),
        moments.variance_ratio,
    ):
        values, errors = np.transpose(list(map(statistic, x, y)))
        assert errors.mean() == pytest.approx(values.std(), rel=0.08)


def test_a_sweep_is_a_study_at_each_length_and_finds_where_the_limit_holds():
    result = mk.sweep(TWO, [0.05, 0.1], [500, 50, 3000], 500, rng=1)
    single = mk.study(TWO, [0.05, 0.1], 500, 500, rng=1).table
    assert result.table.loc[500].drop(columns="holds").equals(single)
    assert result.settled.xs("alpha", level="parameter").to_dict() == {
        "ML": 500,
        "PL": 3000,
        "QL": 500,
    }
    short = mk.sweep(TWO, [0.05, 0.1], [20], 200, rng=1)
    assert short.answer() == "For α the limit law does not hold by n = 20 for ML, PL and QL."
    assert "It takes 200 replicates" in str(mk.sweep(TWO, [0.3, 0.3], [100], 5, rng=1))


def test_the_cap_falls_with_the_length_and_with_the_model():
    walk = mk.models.reflecting_walk(k=100)
    caps = [affordable(*job, 20) for job in ((TWO, [100]), (TWO, [100_000]), (walk, [100]))]
    assert caps[0] > 10_000 > caps[1] > 500 > caps[2] > 10


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"n": 2}, "n must be a whole number of at least 3"),
        ({"replicates": 0.5}, "replicates must be"),
        ({"pl_order": 49}, "needs n of at least 51"),
        ({"rng": -1}, "rng must be"),
        ({"theta": None}, "Give theta"),
        ({"theta": [[0.1, 0.2]] * 2}, "theta must be one point"),
        ({"theta": [0.1, 1.2]}, "β must lie between"),
        ({"methods": ["XL"]}, "must be 'ML', 'PL' or 'QL'"),
        ({"confidence_level": 95}, "confidence_level"),
        ({"model": "two_state"}, "The model must be"),
        ({"n": 10**9}, "can have 100,000,000 symbols"),
        ({"replicates": 10**7}, "can have 2,000,000 replicates"),
    ],
)
def test_bad_arguments(options, reason):
    with pytest.raises(mk.MarkovlikError, match=reason):
        mk.study(**{"model": TWO, "theta": [0.1, 0.2], "n": 50} | options)


def test_simulate_refuses_what_would_not_fit_in_memory():
    with pytest.raises(LimitError, match=r"mk\.study"):
        mk.simulate(TWO, [0.1, 0.2], 100_000, 10_000)


@pytest.mark.parametrize("centred", [False, True])
def test_regression_slopes_are_consistent_and_intercepts_only_with_centred_errors(centred):
    table = mk.regression_study(centred=centred, rng=1).table
    moved = table.index[table["limit"] != table["true"]].tolist()
    assert moved == [("exponential", n, "intercept") for n in (50, 1000) if not centred]
    assert ((table["mean"] - table["limit"]).abs() < 4 * table.mean_mc).all()
    assert ((table.sd - table.limit_sd).abs() < 4 * table.sd_mc).all()
    assert table.limit_sd["normal", 1000, "slope"] == pytest.approx((12 / 1000) ** 0.5, rel=0.002)
