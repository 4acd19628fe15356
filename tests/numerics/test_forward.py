"""The recursion against every path, a plain loop, and numerical derivatives."""

from itertools import product

import numpy as np
import pytest

from markovlik.numerics.forward import Forward


def case(seed, n, kinds, K, zeros=0.0):
    rng = np.random.default_rng(seed)
    matrices = rng.random((K, K, kinds)) * (rng.random((K, K, kinds)) >= zeros)
    matrices[0, 0] += 0.05
    blocks = np.unique(np.append(0, rng.integers(0, n, rng.integers(0, 1 + n // 2))))
    steps = rng.integers(0, kinds, n)
    return Forward(steps, kinds, blocks, stretch=int(rng.integers(1 + n // 5, 2 * n + 1))), matrices


def looped(steps, matrices):
    """The log-likelihood of each step given those before, and the filtered law before it."""
    law, terms, laws = np.eye(len(matrices))[0], [], []
    for step in steps:
        laws.append(law)
        law = law @ matrices[..., step]
        terms.append(np.log(law.sum()))
        law = law / law.sum()
    return np.array(terms), np.array(laws).T


@pytest.mark.parametrize("seed", range(24))
def test_against_every_path(seed):
    n, K = 1 + seed % 7, 2 + seed % 2
    forward, matrices = case(seed, n, 4, K, zeros=0.25)
    paths = np.array([(0, *path) for path in product(range(K), repeat=n)])
    chances = matrices[paths[:, :-1], paths[:, 1:], forward.steps].prod(axis=1)
    value, gradient = forward.gradient(matrices)
    assert [value, forward.value(matrices)] == pytest.approx([np.log(chances.sum())] * 2)
    weights, moves = chances / chances.sum(), np.zeros(matrices.shape)
    np.add.at(moves, (paths[:, :-1], paths[:, 1:], forward.steps), weights[:, None])
    assert gradient * matrices == pytest.approx(moves)
    assert forward.posterior(matrices) == pytest.approx(np.eye(K)[paths[:, 1:]].T @ weights)
    found = (paths[:, 1:] == forward.path(matrices)).all(axis=1)
    assert chances[found] == pytest.approx([chances.max()])


@pytest.mark.parametrize("seed", range(6))
def test_derivatives_and_scores_against_a_loop(seed):
    forward, matrices = case(seed, 600, 3, 2 + seed % 3)
    slopes = np.random.default_rng(seed).normal(size=(3, *matrices.shape)) * matrices
    found, h = forward.derivatives(matrices, slopes), 1e-6
    terms, laws = looped(forward.steps, matrices)
    assert found.value == pytest.approx(terms.sum())
    assert forward.filtered(matrices) == pytest.approx(laws)
    for a, slope in enumerate(slopes):
        moved = np.stack([matrices + h * slope, matrices - h * slope])
        up, down = (looped(forward.steps, one)[0] for one in moved)
        scores = np.add.reduceat(up - down, forward.blocks) / (2 * h)
        assert found.scores[:, a] == pytest.approx(scores, abs=1e-6)
        up, down = forward.gradient(moved)[1]
        row = np.tensordot(slopes, up - down, 3) / (2 * h)
        assert found.curvature[a] == pytest.approx(row, abs=1e-4)


def test_records_multiply_and_a_long_product_does_not_underflow():
    matrices = np.stack([[[0.3, 0.1], [0.3, 0.1]], [[0.02, 0.01], [0.0, 0.03]]], axis=-1)
    record = [0, 1, 1]
    one = Forward(np.array(record), 2).value(matrices)
    assert Forward(np.tile(record, 50_000), 2).value(matrices) == pytest.approx(50_000 * one)


def test_impossible_data_give_minus_infinity_and_spare_the_rest_of_a_batch():
    matrices = np.stack([np.ones((2, 2, 2)) / 4, np.ones((2, 2, 2)) * [1, 0]])
    value, gradient = Forward(np.array([0, 0, 1, 0, 0]), 2, stretch=2).gradient(matrices)
    assert value.tolist() == [pytest.approx(5 * np.log(0.5)), -np.inf]
    assert np.isfinite(gradient[0]).all()
