"""Fits of hidden models, against plain loops, finite differences and a general optimiser."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import markovlik as mk
from markovlik.chains.hidden.counts import Layout
from markovlik.chains.hidden.likelihood import HiddenLikelihood, HiddenLikelihoods
from markovlik.composite.names import as_method
from markovlik.composite.pieces import conditional, joint, pairs
from markovlik.errors import DataError, LimitError, MarkovlikError, NoEstimateError
from tests.support import public, reference

NOISY, THETA = mk.models.noisy_two_state(), [0.1, 0.2, 0.1]
UNIT, HALF = (0, 1), (0, 0.5)
GEYSER = mk.models.hidden("0, 1; a, rest", "rest, b; 0, 1", {"a": UNIT, "b": UNIT})
THREE = mk.models.hidden(
    "rest, a; a*b, rest", "rest, c, 0; 0.1, rest, 0.6 + c", {"a": UNIT, "b": UNIT, "c": (0, 0.3)}
)
MIXED = conditional(0, 3, given=1) + 2 * conditional(2, given=(0, 3)) + 0.2 * joint(0) + pairs(2)
APART = [[0] * 30 + [1] + [0] * 30, [1] * 30 + [0] + [1] * 30]
PAIRS = [[0, 1], [1, 1], [0, 0], [0, 0], [1, 0], [1, 1], [0, 0]] * 9


def log_chance(model, theta, symbols):
    """Of a list of symbols, in which None is any symbol."""
    P, E = model.switches(theta), model.emissions(theta)
    ahead, total = np.array([P[1, 0], P[0, 1]]) / (P[1, 0] + P[0, 1]), 0
    for symbol in symbols:
        ahead = ahead if symbol is None else ahead * E[:, model.states.index(symbol)]
        ahead, total = ahead / ahead.sum() @ P, total + np.log(ahead.sum())
    return total


def plain_objective(model, theta, method, records):
    if method.is_likelihood:
        firsts = [[next(x for x in record if x is not None)] for record in records]
        return sum(
            log_chance(model, theta, record) - log_chance(model, theta, first)
            for record, first in zip(records, firsts, strict=True)
        )
    total = 0
    for piece, weight in method.terms:
        windows = pd.Series(
            tuple(record[at : at + piece.width])
            for record in records
            for at in range(len(record) - piece.width + 1)
        )
        for window, count in windows.value_counts().items():
            for sites, sign in ((piece.sites, 1), (piece.given, -1)) * (None not in window):
                word = [x if site in sites else None for site, x in enumerate(window)]
                total += sign * weight * count * log_chance(model, theta, word)
    return total


@pytest.mark.parametrize("method", ["ML", "QL of order 4", "PL of order 2", MIXED], ids=str)
@pytest.mark.parametrize(("model", "theta"), [(NOISY, THETA), (THREE, [0.2, 0.6, 0.15])])
def test_a_fit_is_the_top_of_the_plain_objective(model, theta, method):
    chains = mk.simulate(model, theta, 400, 3, rng=1).tolist()
    records = [chains[0], [None, *chains[1][:90], None, None, *chains[1][92:]], chains[2][:3]]
    fit = mk.fit(records, model, method)

    def height(theta):
        return plain_objective(model, theta, as_method(method), records)

    assert fit.objective == pytest.approx(height(fit.theta), rel=1e-11)
    steps = 1e-3 * np.diag(fit.se)
    rise, fall = (np.array([height(fit.theta + s * x) for x in steps]) for s in (1, -1))
    assert np.abs(rise - fall).max() < 1e-7 * fit.estimator.scale
    bend = (2 * fit.objective - rise - fall) / steps.diagonal() ** 2 / fit.estimator.scale
    assert fit.sandwich.information[0].diagonal() == pytest.approx(bend, rel=1e-3)


def test_the_geyser_matches_its_reference():
    [expected] = [x for key, x in reference("composite").items() if key.startswith("geyser")]
    long = pd.read_csv(public("geyser.csv"))["long"]
    fit = mk.fit(long, GEYSER, "QL", ql_order=3)
    assert fit.theta == pytest.approx(expected["QL of order 3"], rel=1e-6)
    assert "The model's state 1 is 0, 2 is 1." in fit.notes


@pytest.mark.parametrize("theta", [[0.02, 0.03, 0.3], [0.85, 0.9, 0.25], [0.4, 0.5, 0.2]])
def test_ml_finds_the_highest_maximum(theta):
    data = mk.as_data(mk.simulate(NOISY, theta, 300, rng=2))
    likelihood, bounds = HiddenLikelihood(NOISY, data), NOISY.bounds.clip(1e-9, 1 - 1e-9)
    starts = np.random.default_rng(0).uniform(*NOISY.bounds.T, (12, 3))
    tops = [-minimize(lambda t: -likelihood.height(t), x, bounds=bounds).fun for x in starts]
    assert mk.fit(data, NOISY).loglik > max(tops) - 1e-6


def test_likelihoods_side_by_side_are_the_single_ones():
    chains, theta = mk.simulate(THREE, [0.2, 0.6, 0.15], 503, 2, rng=1), THREE.candidates[1:3]
    singles = [HiddenLikelihood(THREE, mk.as_data(x)) for x in chains]
    stack = HiddenLikelihoods.of(
        THREE, chains.astype(np.uint8) - 1, Layout.of(mk.as_data(chains[0]))
    )
    for i, single in enumerate(singles):
        assert stack.value(theta)[i] == pytest.approx(single.value(theta)[i])
        for ours, theirs in zip(stack.derivatives(theta), single.derivatives(theta), strict=True):
            assert ours[i] == pytest.approx(theirs[i], rel=1e-6)
        assert stack.block_scores(theta).sums[i] == pytest.approx(single.scores(theta[i]).sums)


def test_a_fit_answers_what_every_fit_of_sequences_does():
    records = mk.simulate(NOISY, THETA, 300, 3, rng=1).tolist()
    fit = pickle.loads(pickle.dumps(mk.fit(records, "noisy_two_state")))
    assert fit.score(records).loglik == pytest.approx(fit.loglik)
    records[0][50] = None
    gapped = mk.fit(records, NOISY)
    assert gapped.score(records).loglik == pytest.approx(gapped.loglik)
    ahead = np.exp([log_chance(NOISY, fit.theta, ["0", "1", x]) for x in "01"])
    assert fit.forecast("01", 1).to_numpy()[0] == pytest.approx(ahead / ahead.sum())
    assert fit.simulate(rng=1).n_symbols == 900
    assert fit.switches.iloc[0, 1] == fit.estimate["alpha"]
    low, high = fit.interval("alpha / (alpha + beta)")
    assert low < 1 / 3 < high


def test_ql_takes_triples_by_default_and_says_so():
    data = mk.as_data(mk.simulate(NOISY, THETA, 5000, rng=1))
    fit = mk.fit(data, NOISY, "QL")
    assert "Order 3 is the smallest at which QL can identify" in " ".join(fit.notes)
    table = mk.fit(mk.counts(data.counts(2), data.counts(3)), NOISY, "QL")
    assert table.theta == pytest.approx(fit.theta)
    assert table.se.to_numpy() == pytest.approx(fit.se.to_numpy())
    with pytest.raises(NoEstimateError, match=r"cannot tell the parameters.*spans 3 sites"):
        mk.fit(data, NOISY, "QL", ql_order=2)


def test_nearly_independent_symbols_get_a_warning_and_wide_intervals():
    fit = mk.fit(np.random.default_rng(0).integers(0, 2, 500), NOISY, "QL")
    assert "barely show hidden states" in " ".join(fit.notes)
    assert fit.interval("error")[1] > 0.4
    assert "barely" not in " ".join(mk.fit(mk.simulate(NOISY, THETA, 500, rng=1), NOISY).notes)


def test_an_analysis_says_whether_the_noise_explains_the_memory():
    data = mk.simulate(NOISY, THETA, 5000, rng=1)
    assert mk.fit(data).check().grade == "fails"
    result = mk.analyse(data, NOISY)
    assert result.verdict.grade == "holds" and result.verdict.headline in str(result)
    assert list(result.fits) == ["ML", "PL", "QL"]
    echo = [[[0.9, 0.1], [0.8, 0.2]], [[0.2, 0.8], [0.2, 0.8]]]
    other = mk.simulate(mk.models.two_state(), None, 5000, rng=1, truth=echo)
    assert "memory" in mk.analyse(other, NOISY).verdict.failed


def test_the_scale_of_the_weights_changes_only_the_objective():
    data = mk.simulate(NOISY, THETA, 3000, rng=1)
    one, other = (mk.fit(data, NOISY, scale * pairs(3)) for scale in (1, 1e9))
    assert other.objective == pytest.approx(1e9 * one.objective)
    assert other.intervals().to_numpy() == pytest.approx(one.intervals().to_numpy())


@pytest.mark.parametrize(
    ("data", "model", "method", "error", "message"),
    [
        ("0110" * 9, NOISY, "QL of order 19", LimitError, "spans 19 sites.* can span 18"),
        ("0110" * 9, NOISY, pairs(50), LimitError, "spans 51 sites"),
        ([[0, 1, 1], [0, 0, 1]], NOISY, "PL of order 2", NoEstimateError, "the longest run has 3"),
        ("0100110111", GEYSER, "ML", DataError, "no move from '0' to '0'"),
        ("0000000", NOISY, "QL", DataError, "Every symbol is '0'"),
        ("abcabc", NOISY, "ML", DataError, "2 states, but the data have 3"),
        (APART, NOISY, "ML", NoEstimateError, "ever left"),
        (APART, NOISY, "QL", NoEstimateError, "ever left"),
        (PAIRS, NOISY, "ML", NoEstimateError, "identify"),
        (mk.counts([[5, 2], [2, 9]]), NOISY, "ML", NoEstimateError, "the sequences themselves"),
        (mk.counts([[5, 2], [2, 9]]), NOISY, "QL", NoEstimateError, "needs 3 symbols in a row"),
    ],
)
def test_where_there_is_no_estimate_there_is_a_reason(data, model, method, error, message):
    with pytest.raises(error, match=message):
        mk.fit(data, model, method)


def test_what_needs_a_transition_matrix_refuses_a_hidden_model():
    chain = [[0.9, 0.1], [0.2, 0.8]]
    for call in (
        lambda: mk.least_false(NOISY, chain, "ML"),
        lambda: mk.compare_models("0110" * 9, [NOISY]),
        lambda: mk.departures.second_order(NOISY, THETA, 0.1),
        lambda: mk.fitted_chain(mk.fit(mk.simulate(NOISY, THETA, 500, rng=1), NOISY, "QL")),
        lambda: mk.tail_errors(NOISY, THETA, "alpha"),
        lambda: mk.study(NOISY, THETA, 100, truth=chain),
    ):
        with pytest.raises(MarkovlikError, match="is a hidden one"):
            call()
