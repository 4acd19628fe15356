"""Any design, in every function that takes a method, against lists of all words."""

import json

import every_word
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from support import DATA, reference

import markovlik as mk
from markovlik import cli
from markovlik.composite.information import Basis, information
from markovlik.composite.pieces import conditional, joint, pairs, pseudo, quasi
from markovlik.composite.scores import Scores
from markovlik.composite.short_runs import sample_moments
from markovlik.errors import LimitError, NoEstimateError
from markovlik.numerics import chain

REFERENCE = reference("composite")
TWO, KIMURA, WALK = mk.models.two_state(), mk.models.kimura4(), mk.models.reflecting_walk(4)
EQUI = mk.models.equicorrelation(k=3)
NAMED = ["pairs to lag 3", "weighted pairs", "mixed"]


def published(name):
    return sum(
        w * conditional(sites, given=given) for w, sites, given in REFERENCE["designs"][name]
    )


def variances(model, theta, method):
    return np.diag(mk.limit_covariance(model, theta, method))


@pytest.mark.parametrize("name", NAMED)
def test_the_reference_values(name):
    for key, model in (("two_state", TWO), ("kimura4", KIMURA), ("reflecting_walk(k=4)", WALK)):
        case = REFERENCE[key]
        found = variances(model, case["theta"], published(name))
        assert_allclose(found, case["variance"][name], rtol=1e-6)
    fit = mk.fit(mk.read(DATA / "lambda_phage.fasta"), KIMURA, published(name))
    assert_allclose(fit.estimate, REFERENCE["kimura4 fitted to lambda_phage.fasta"][name], 1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_limit_laws_of_random_designs(seed):
    rng, model = np.random.default_rng(seed), [TWO, KIMURA, WALK, EQUI][seed % 4]
    method = every_word.random_design(rng, 7 if model is TWO else 4, negative=True)
    theta = (model.example + model.candidates[seed]) / 2
    _, expected = every_word.sandwich(model, theta, method, model.matrix(theta))
    close = {"rtol": 1e-6, "atol": 1e-8 * expected.max()}
    assert_allclose(mk.limit_covariance(model, theta, method), expected, **close)
    assert_allclose(mk.limit_covariance(model, [theta] * 120, method)[-1], expected, **close)
    pieces, weights = zip(*method.terms, strict=True)
    alone = [conditional(piece.predicted, given=piece.given) for piece in pieces]
    basis = Basis(information(model, theta[None]), alone)
    assert_allclose(basis.covariance(weights)[0], expected, **close)


@pytest.mark.parametrize("seed", range(16))
def test_least_false_values_of_random_designs(seed):
    rng, model = np.random.default_rng(seed), [TWO, EQUI][seed % 2]
    k, order = len(model.states), 1 + seed // 2 % 3
    method = every_word.random_design(rng, 7 if model is TWO else 5)
    truth = (rng.dirichlet([9] * k, (k,) * order) + np.eye(k)) / 2
    limit = mk.least_false(model, truth, method)
    slope, expected = every_word.sandwich(model, limit.theta, method, truth)
    assert_allclose(slope, 0, atol=1e-7)
    assert_allclose(limit.sandwich, expected, rtol=1e-6, atol=1e-8)


STANDARD = [pseudo(1), pseudo(2), pseudo(3), quasi(2), quasi(4), joint(0), conditional(0, given=2)]


@pytest.mark.parametrize("seed", range(24))
def test_short_runs_against_every_path(seed):
    method = [*STANDARD, *[every_word.random_design(np.random.default_rng(seed))] * 24][seed]
    model, theta = [(TWO, np.array([0.2, 0.1])), (EQUI, np.array([0.6, 0.2, 0.5]))][seed % 2]
    symbols, count = np.array([2, 3, 5, 12 if model is TWO else 8]), np.array([3, 1, 2, 1])
    J = K = 0
    for n, runs in zip(symbols, count, strict=True):
        paths = every_word.all_words(len(model.states), n)
        chances = runs * every_word.word_law(model.matrix(theta), n).ravel()
        score = every_word.scores(model, theta, method.in_chain, paths)
        J += every_word.sensitivity(model, theta, method.in_chain, paths, chances)
        K += (score * chances) @ score.T
    s = Scores(model.matrix([theta]), model.derivative(theta[None]))
    first = {w: s.pi * (np.maximum(symbols - w + 1, 0) @ count) for w in range(1, 6)}
    found = sample_moments(s, method, first, symbols, count)
    assert_allclose(found[0][0] * method.scale, J, rtol=1e-6, atol=1e-6)
    assert_allclose(found[1][0] * method.scale**2, K, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_a_fit_sums_each_piece_over_every_place_where_it_fits(seed):
    rng, model = np.random.default_rng(seed), [KIMURA, mk.models.equicorrelation(k=9)][seed % 2]
    method = every_word.random_design(rng, 5) + conditional(3, 4, given=(0, 1, 2))
    P = model.matrix(model.candidates[0])
    runs = [chain.sample(P, n, rng=rng) for n in [2, 3, 4, 7, 300, 400, 500]]
    records = [[model.states[i] for i in run[0]] for run in runs]
    fit = mk.fit([*records[:-2], [*records[-2], None, *records[-1]]], model, method)
    expected = sum(every_word.total(model, fit.theta, method, run)[0] for run in runs)
    assert fit.objective == pytest.approx(expected)
    slope = sum(every_word.scores(model, fit.theta, method, run) for run in runs)
    assert_allclose(slope, 0, atol=1e-4)


def test_robust_errors_come_from_each_records_own_score():
    method = published("mixed") + conditional(1, 2, 3, given=(0, 5))
    paths = chain.sample(KIMURA.matrix(KIMURA.example), 40, 30, rng=1)
    fit = mk.fit(np.take(KIMURA.states, paths).tolist(), KIMURA, method)
    own = every_word.scores(KIMURA, fit.theta, method, paths)
    bread = np.linalg.inv(every_word.sensitivity(KIMURA, fit.theta, method, paths, np.ones(30)))
    assert_allclose(fit.robust_se**2, np.diag(bread @ own @ own.T @ bread) * 30 / 29, rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-7, 1e7])
def test_only_the_ratios_of_the_weights_matter(scale):
    data, models = mk.simulate(KIMURA, KIMURA.example, 3000, rng=1), ["kimura4", "kimura6"]
    plain, scaled = (mk.fit(data, KIMURA, x * pairs(2)) for x in (1, scale))
    assert_allclose(scaled.intervals(), plain.intervals(), rtol=1e-6)
    assert scaled.objective == pytest.approx(scale * plain.objective)
    plain, scaled = (mk.compare_models(data, models, x * pairs(2)) for x in (1, scale))
    assert_allclose(scaled.table["CLIC"], scale * plain.table["CLIC"])
    assert_allclose(scaled.tests["p"], plain.tests["p"], rtol=1e-5)
    assert "CLIC" in plain.sentence and "AIC" not in plain.table


def test_a_study_counts_as_a_fit_does_and_meets_the_limit_law():
    method = (published("mixed") + pairs({12: 0.3}) + joint(0, 1, 2, 4, 5)).named("mine")
    study = mk.study(KIMURA, KIMURA.example, 3000, 400, rng=2, methods=[method])
    fit = mk.fit(mk.simulate(KIMURA, KIMURA.example, 3000, rng=2), KIMURA, method)
    first = study.fits["mine"]
    assert_allclose(first.estimate[0], fit.estimate, rtol=1e-6)
    assert_allclose([first.se[0], first.robust_se[0]], [fit.se, fit.robust_se], rtol=1e-5)
    rows = study.table.loc["mine"]
    assert ((rows.sd - rows.limit_sd).abs() < 3 * rows.sd_mc).all()


def test_results_take_further_methods_by_name():
    mine, theta = pairs(3).named("mine"), KIMURA.example
    methods, expected = ["PL", mine, "p(0,1) + p(0,2)"], mk.efficiency(KIMURA, theta, mine)
    surface = mk.efficiency_surface(KIMURA, theta, {"alpha": theta[:1]}, methods=methods)
    along = mk.robustness(KIMURA, theta, mk.departures.second_order, [0], methods=["ML", *methods])
    assert list(surface.efficiency) == list(along.limits)[1:] == ["PL", "mine", "p(0,1) + p(0,2)"]
    assert_allclose(surface.efficiency["mine"][0], expected)
    assert_allclose(mk.compare_methods(KIMURA, theta, methods=methods).efficiency("mine"), expected)
    assert_allclose(along.variance[0, 0] / along.variance[2, 0], expected, rtol=1e-6)


def test_the_command_line_takes_a_design():
    arguments = ["fit", str(DATA / "lambda_phage.fasta"), "--model", "kimura4", "--method"]
    done = CliRunner().invoke(cli.main, [*arguments, f"mine: {published('mixed').text}", "--json"])
    table = json.loads(done.stdout)["Estimates"]
    found = [row[table["columns"].index("mine")] for row in table["rows"]]
    assert_allclose(found, REFERENCE["kimura4 fitted to lambda_phage.fasta"]["mixed"], rtol=1e-6)
    refused = CliRunner().invoke(cli.main, [*arguments, "x p(0,1)"])
    assert refused.exit_code and "A weight must be a number" in refused.output


def test_more_pairs_are_worse_and_pairs_less_single_sites_are_ml():
    known = mk.models.equicorrelation(p=[0.3, 0.6, 0.1])
    found = [mk.efficiency(known, [0.5], pairs(lag))[0] for lag in (1, 2, 3, 5)]
    assert_allclose(found, [1, 0.88, 0.76, 0.63], atol=0.005)
    assert_allclose(
        variances(KIMURA, KIMURA.example, joint(0, 1) - joint(0)),
        variances(KIMURA, KIMURA.example, "ML"),
    )


@pytest.mark.parametrize("weight", 10.0 ** np.arange(-12, -2))
def test_near_a_singular_design_a_variance_is_right_or_refused(weight):
    """With free rows, any mix of single sites and steps is ML in the limit."""
    method = joint(0) + weight * conditional(1, given=0)
    found = mk.limit_covariance(TWO, [[0.2, 0.3]], method)[0]
    if weight > 5e-5 or not np.isnan(found).all():
        assert_allclose(found, mk.limit_covariance(TWO, [0.2, 0.3]), atol=1e-4)


PERIODIC = mk.models.custom("0,0,a,rest\n0,0,b,rest\n1,0,0,0\n0,1,0,0", {"a": (0, 1), "b": (0, 1)})
SHORT_RUNS = [list("0110"), list("1001"), list("0011")]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: variances(TWO, [0.2, 0.3], joint(0)), "only 1 of the 2 .* Single sites"),
        (lambda: variances(TWO, [0.4, 0.6], pairs([2])), "only 1 of the 2 .* neighbouring sites"),
        (lambda: variances(TWO, [0.2, 0.3], joint(0) - pairs(1)), "negative weights"),
        (lambda: variances(PERIODIC, [0.2, 0.7], conditional(1, given=(0, 2))), "has period 2"),
        (lambda: mk.fit("0011101100" * 9, TWO, joint(0)), "cannot identify any parameter"),
        (lambda: mk.fit("0001111100" * 9, TWO, pairs([2])), "cannot identify"),
        (lambda: mk.fit(SHORT_RUNS, TWO, pairs(4)), r"p\(0,4\) needs 5 .* longest run has 4"),
        (lambda: mk.fit(mk.examples.onegin(), TWO, pairs(3)), "counts only triples"),
        (lambda: mk.fit([list("00011"), list("01001")] * 200, TWO, pairs(2)), "in equilibrium"),
        (lambda: mk.fit("0000011111", TWO, pairs(2)), "'1' is absorbing"),
    ],
)
def test_what_cannot_be_done_gets_its_reason(call, reason):
    with pytest.raises(NoEstimateError, match=reason):
        call()


def test_long_lags_in_a_large_model_are_refused():
    model = mk.models.general(33)
    with pytest.raises(LimitError, match="can span 43 sites"):
        mk.efficiency(model, model.example, pairs([1, 50]))
