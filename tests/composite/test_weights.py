"""The best weights, the Godambe information and the trade-off."""

import itertools

import every_word
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import markovlik as mk
from markovlik.composite import best, conditional, joint, pairs
from markovlik.errors import MarkovlikError
from markovlik.theory.weighting import efficiency_by_weights

TWO, KIMURA, NOISY = mk.models.two_state(), mk.models.kimura4(), mk.models.noisy_two_state()
PIECES = [joint(0, 2), conditional(1, given=(0, 2)), joint(0)]


def ratios(model, pieces, weights):
    method = sum(w * piece for w, piece in zip(weights, pieces, strict=True))
    return np.nan_to_num(1 / mk.efficiency(model, [model.example], method)[0], nan=1e9)


@pytest.mark.parametrize("of", ["alpha", "gamma", None])
def test_no_point_of_a_grid_beats_the_best_weights(of):
    cost = np.mean if of is None else lambda x: x[KIMURA.parameters.index(of)]
    found = best(KIMURA, KIMURA.example, PIECES, of=of)
    grid = [w for w in itertools.product([0, 0.03, 0.1, 0.3, 0.6, 1], repeat=3) if max(w) == 1]
    assert cost(1 / found.efficiency.to_numpy()) <= min(
        cost(ratios(KIMURA, PIECES, w)) for w in grid
    )
    assert found.weights.min() >= 0 and found.weights.max() == 1
    assert_allclose(found.efficiency, mk.efficiency(KIMURA, KIMURA.example, found.method))


@pytest.mark.parametrize("negative", [False, True])
def test_the_best_weights_of_a_hidden_chain_match_a_plain_search(negative):
    pieces = [joint(0, lag) for lag in (1, 2, 4)]
    found = best(NOISY, NOISY.example, pieces, of="alpha", negative=negative)
    plain = minimize(
        lambda w: ratios(NOISY, pieces, [*w, 1])[0],
        [1, 1],
        method="Nelder-Mead",
        bounds=None if negative else [(0, None)] * 2,
    )
    assert 1 / found.efficiency["alpha"] == pytest.approx(plain.fun, rel=1e-4)


def test_with_either_sign_the_best_of_many_pairs_is_ml():
    found = best(KIMURA, KIMURA.example, pairs(6) + joint(0), negative=True)
    assert_allclose(found.weights.abs(), [1, 0, 0, 0, 0, 0, 1], atol=1e-3)
    assert_allclose(found.efficiency, 1)


def test_a_piece_with_no_information_gets_no_weight():
    assert best(mk.models.jc69(), [0.1], [joint(0), joint(0, 2)]).weights.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("pieces", "options", "reason"),
    [
        ([joint(0)], {}, "Single sites"),
        ([], {}, "at least one piece"),
        ([joint(0, 1)], {"of": "rho"}, "none of the parameters"),
    ],
)
def test_a_hopeless_search_gets_its_reason(pieces, options, reason):
    with pytest.raises(MarkovlikError, match=reason):
        best(TWO, [0.2, 0.3], pieces, **options)


@pytest.mark.parametrize("method", ["ML", "PL", "QL", "2 p(0,3|1) + p(0)"])
def test_godambe_against_every_word(method):
    found, theta = mk.godambe(KIMURA, KIMURA.example, method), KIMURA.example
    P, chosen = KIMURA.matrix(theta), mk.composite.parse(method)
    words, chances = (
        every_word.all_words(4, chosen.width),
        every_word.word_law(P, chosen.width).ravel(),
    )
    J = every_word.sensitivity(KIMURA, theta, chosen, words, chances, everywhere=False)
    V = every_word.sandwich(KIMURA, theta, chosen, P)[1]
    assert_allclose(found.sensitivity, J, atol=1e-6)
    assert_allclose(found.variability, J @ V @ J, rtol=1e-6, atol=1e-6)
    assert_allclose(found.information, np.linalg.inv(V), atol=1e-6)


@pytest.mark.parametrize("model", [KIMURA, NOISY], ids=repr)
def test_a_surface_by_weights_is_that_of_the_sum(model):
    axes = {"alpha": np.linspace(0.01, 0.6, 13), "beta": np.linspace(0.01, 0.3, 11)}
    at = efficiency_by_weights(model, model.example, axes, [joint(0, 1), *PIECES])
    method = (joint(0, 1) + 0.3 * PIECES[0] - 0.1 * PIECES[2]).named("mine")
    expected = mk.efficiency_surface(model, model.example, axes, methods=method).efficiency["mine"]
    assert_allclose(at([1, 0.3, 0, -0.1]), expected, rtol=1e-6)


def test_the_tradeoff_against_every_word():
    theta, method = KIMURA.example, pairs(3).named("mine")
    truth = mk.departures.second_order(KIMURA, theta, 1, keep_pairs=False)
    found = mk.tradeoff(KIMURA, theta, truth, method, steps=40)
    law = np.full((4, 4), 1 / 16)
    for _ in range(2000):
        law = np.einsum("ab,abc->bc", law, truth)
    three_apart = np.einsum("ab,abc,bcd->ad", law, truth, truth)
    P = KIMURA.matrix(mk.least_false(KIMURA, truth, method).theta)
    implied = law.sum(axis=1)[:, None] * np.linalg.matrix_power(P, 3)
    assert found.forecast_error.loc[3, "mine"] == pytest.approx(
        abs(three_apart - implied).sum() / 2
    )
    assert found.efficiency["mine"] == pytest.approx(mk.efficiency(KIMURA, theta, method).min())
    assert found.law_error["ML"] == pytest.approx(mk.least_false(KIMURA, truth).law_error)


def test_the_tradeoff_says_what_comes_out_either_way():
    truth = mk.departures.second_order(TWO, [0.2, 0.3], 1)
    far, near = (mk.tradeoff(TWO, [0.2, 0.3], truth, pairs(3), steps=h) for h in (3, 1))
    assert "3 steps ahead it is smaller than ML's" in far.sentence()
    assert "1 step ahead it is larger than ML's" in near.sentence()
    right = mk.tradeoff(TWO, [0.2, 0.3], TWO.matrix([0.2, 0.3]), pairs(3))
    assert "nothing to gain" in right.sentence()
    assert "cannot tell" in mk.tradeoff(TWO, [0.2, 0.3], truth, joint(0)).sentence()
