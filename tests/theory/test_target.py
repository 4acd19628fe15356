import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import markovlik as mk
from markovlik import departures

KIMURA, THETA = mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14]
WALK, UNKNOWN = mk.models.reflecting_walk(6), mk.models.equicorrelation(k=3)


def test_a_typed_truth_in_the_model_has_no_bias_wherever_theta_is():
    result = mk.robustness(WALK, [0.3], departures.toward(WALK.matrix([0.6])), [0, 0.5, 1])
    assert_allclose(result.target[:, 0], [0.3, 0.45, 0.6])
    assert not result.bias.any()
    assert "tend to the θ nearest the true matrix (p = 0.6)" in result.bias_sentence(1)


def test_a_typed_kimura_matrix_is_judged_from_its_own_values():
    text = ".74 .1 .08 .08; .1 .74 .08 .08; .08 .08 .64 .2; .08 .08 .2 .64"
    toward = departures.toward(departures.read_matrix(text, KIMURA))
    result = mk.robustness(KIMURA, THETA, toward, [1])
    assert_allclose(result.target, [[0.08, 0.08, 0.15, 0.15]])
    study = mk.study(KIMURA, result.target[0], 1000, 500, truth=toward(KIMURA, THETA, 1), rng=1)
    simulated = study.table.xs("alpha", level="parameter")
    assert (abs(result.rmse(1000)[:, 0, 0] - simulated.rmse) < 4 * simulated.rmse_mc).all()
    assert "PL" not in result.winners(1000)[0, 0]
    assert "α = 0.08" in result.rmse_sentence(1, 1000)


@pytest.mark.parametrize(
    ("model", "theta", "departure"),
    [
        (KIMURA, THETA, departures.unequal_transitions),
        (WALK, [0.4], departures.varying_walk),
        (UNKNOWN, [0.6, 0.2, 0.5], departures.second_order),
    ],
)
def test_a_balanced_departure_leaves_the_target_at_theta(model, theta, departure):
    assert (mk.robustness(model, theta, departure, [-0.1, 0, 0.1]).target == theta).all()


@given(st.sampled_from([KIMURA, WALK, UNKNOWN, mk.models.general(3)]), st.integers(0, 200))
def test_a_truth_in_the_model_is_its_own_target(model, pick):
    theta = model.candidates[pick]
    assert_allclose(departures.target(model, model.matrix(theta)), theta, atol=1e-7)


def test_a_curved_model_against_plain_least_squares():
    truth, off = (
        np.array([[0.7, 0.2, 0.1], [0.05, 0.8, 0.15], [0.2, 0.3, 0.5]]),
        ~np.eye(3, dtype=bool),
    )
    plain = least_squares(lambda t: (UNKNOWN.values(t) - truth)[off], UNKNOWN.example, gtol=1e-13)
    assert_allclose(departures.target(UNKNOWN, truth), plain.x, atol=1e-6)
