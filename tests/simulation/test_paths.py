"""Paths of a matrix, from a chosen first state."""

import numpy as np
import pandas as pd
import pytest

import markovlik as mk
from markovlik.errors import ModelError, NoEstimateError

STATES = ["well", "ill", "dead"]
PUBLISHED = pd.DataFrame([[0.8, 0.15, 0.05], [0.3, 0.5, 0.2], [0, 0, 1]], STATES, STATES)


def test_paths_from_a_state_follow_the_powers_of_the_matrix():
    paths = mk.simulate(PUBLISHED, n=5, replicates=20_000, start="ill", rng=1)
    for step in range(5):
        expected = np.linalg.matrix_power(PUBLISHED.to_numpy(), step)[1]
        assert [(paths[:, step] == x).mean() for x in STATES] == pytest.approx(expected, abs=0.012)


def test_a_fitted_chain_gives_the_same_paths_as_data_with_all_its_states():
    chain = mk.fitted_chain(PUBLISHED)
    paths = mk.simulate(chain, n=30, replicates=4, start="well", rng=2)
    data = chain.simulate(30, 4, start="well", rng=2)
    assert data.pairs.equals(mk.as_data(paths).with_states(STATES).pairs)
    assert chain.simulate(3, start="dead").states == STATES


def test_a_fit_gives_the_paths_of_its_model_at_its_estimate():
    fit = mk.fit("0011101000110", mk.models.two_state())
    assert (mk.simulate(fit, n=50, rng=1) == mk.simulate(fit.model, fit.estimate, 50, rng=1)).all()


def test_a_truth_of_second_order_begins_at_the_start_with_a_past_as_in_equilibrium():
    truth = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.5, 0.5], [0.1, 0.9]]])
    paths = mk.simulate(mk.models.two_state(), None, 2, 20_000, truth=truth, start=1, rng=1)
    assert (paths[:, 0] == "1").all()
    # In equilibrium 11 is 0.4 / 0.1 times as common as 01.
    assert (paths[:, 1] == "1").mean() == pytest.approx(0.2 * 0.4 + 0.8 * 0.9, abs=0.01)


def test_what_cannot_be_simulated_is_refused_with_its_remedy():
    with pytest.raises(ModelError, match="start='well'"):
        mk.simulate(PUBLISHED, n=5)
    with pytest.raises(mk.MarkovlikError, match="no state 'sick'"):
        mk.simulate(PUBLISHED, n=5, start="sick")
    with pytest.raises(mk.MarkovlikError, match="n=100"):
        mk.simulate(PUBLISHED, 5)
    fit = mk.fit("AABABBC")
    with pytest.raises(NoEstimateError, match="absorbing"):
        mk.simulate(fit, n=5, start="A")
    assert mk.simulate(mk.fitted_chain(fit, absorbing=["C"]), n=200, start="A", rng=1)[0, -1] == "C"
