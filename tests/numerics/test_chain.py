import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovlik as mk
from markovlik.numerics import chain
from markovlik.numerics.linalg import inverse, positive_inverse


@given(st.integers(2, 12), st.integers(0, 10**6))
def test_stationary_law_and_inverses(k, seed):
    P = np.random.default_rng(seed).dirichlet(np.ones(k), (3, k))
    pi = chain.stationary(P)
    np.testing.assert_allclose(np.einsum("na,nab->nb", pi, P), pi)
    np.testing.assert_allclose(pi.sum(axis=1), 1)
    a = np.eye(k) - P + pi[:, None]
    np.testing.assert_allclose(inverse(a), np.linalg.inv(a), atol=1e-10)
    square = a @ a.mT * np.array([1, -1, 1])[:, None, None]
    found = positive_inverse(square)
    assert np.isnan(found[1]).all()
    np.testing.assert_allclose(found[::2], np.linalg.inv(square[::2]), atol=1e-8)


def test_tiny_probabilities_keep_their_relative_accuracy():
    pi = chain.stationary(mk.models.reflecting_walk(100).matrix([0.1]))
    np.testing.assert_allclose(pi[2:-1] / pi[1:-2], 1 / 9, rtol=1e-12)


def test_transient_states_get_no_mass():
    P = np.array([[0.5, 0.5, 0], [0, 0.2, 0.8], [0, 0.4, 0.6]])
    np.testing.assert_allclose(chain.stationary(P), [0, 1 / 3, 2 / 3], atol=1e-15)
    members, closed = chain.classes(P)
    assert ([list(m) for m in members], closed) == ([[0], [1, 2]], [False, True])
    assert chain.reachable(P).sum() == 7


def test_a_tiny_probability_is_still_a_move():
    assert len(chain.classes(np.array([[1 - 1e-12, 1e-12], [0.5, 0.5]]))[0]) == 1


@pytest.mark.parametrize(("n", "replicates"), [(60_001, 1), (20_000, 3), (60, 1000)])
def test_samples_follow_a_second_order_chain(n, replicates):
    truth = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.15, 0.85]]])
    x = chain.sample(truth, n, replicates, 1)
    assert x.shape == (replicates, n)
    counts = np.bincount((4 * x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]).ravel()).reshape(2, 2, 2)
    np.testing.assert_allclose(counts / counts.sum(axis=2, keepdims=True), truth, atol=0.02)


def test_stretches_of_one_long_path_join_up():
    x = chain.sample(mk.models.reflecting_walk(9).matrix([0.5]), 10_007, 2, 3, start=4)
    assert (x[:, 0] == 4).all()
    assert (np.abs(np.diff(x.astype(int))) == 1).all()
