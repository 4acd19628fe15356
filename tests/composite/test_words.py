"""J and K over words, and ML's information by collocation, against references and brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markovlik as mk
from markovlik.composite import collocation
from markovlik.composite.pieces import conditional, joint, pairs, pseudo, quasi
from markovlik.composite.words import HiddenInformation, run_moments
from tests.support import reference

REFERENCE = reference("composite")
NOISY = mk.models.noisy_two_state()
UNIT, HALF = (0, 1), (0, 0.5)
THREE = mk.models.hidden(
    "rest, a; b, rest", "rest, c, 0; 0.1, rest, d", dict.fromkeys("abcd", HALF)
)
GEYSER = mk.models.hidden("0, 1; a, rest", "rest, b; 0, 1", {"a": UNIT, "b": UNIT})
MIXED = conditional(0, 3, given=1) + 0.5 * conditional(2, given=(0, 3)) + 0.2 * joint(0) + pairs(1)


def every_run(model, theta, n):
    """All runs of n symbols with their chances, one matrix product at a time."""
    table = model.values(theta)
    P, E = table[:2, :2], table[2:]
    runs = np.array(list(product(range(len(model.states)), repeat=n)))
    ahead = np.array([P[1, 0], P[0, 1]]) / (P[1, 0] + P[0, 1])
    for symbols in runs.T:
        ahead = (ahead * E[:, symbols].T) @ P
    return runs, ahead.sum(axis=1)


def objective_of_every_run(model, theta, method, n):
    runs, chances = every_run(model, theta, n)

    def log_margin(sites):
        _, word = np.unique(runs[:, sites], axis=0, return_inverse=True)
        margin = np.zeros(word.max() + 1, chances.dtype)
        np.add.at(margin, word, chances)
        return np.log(np.where(margin == 0, 1, margin))[word]

    total = 0
    for piece, weight in method.terms:
        for at in range(n - piece.width + 1):
            total += weight * log_margin(np.add(piece.sites, at))
            total -= weight * log_margin(np.add(piece.given, at)) if piece.given else 0
    return total


def brute_moments(model, theta, method, n):
    """K is the variance of the score, and J its covariance with the likelihood's."""
    chances, steps = every_run(model, theta, n)[1], theta + 1e-30j * np.eye(len(theta))
    scores = np.array([objective_of_every_run(model, t, method, n).imag / 1e-30 for t in steps])
    slopes = np.array([every_run(model, t, n)[1].imag / 1e-30 for t in steps])
    return scores @ slopes.T, (scores * chances) @ scores.T


@pytest.mark.parametrize("case", REFERENCE["noisy_two_state"], ids=lambda case: str(case["theta"]))
def test_limit_variances_match_the_references(case):
    known = HiddenInformation(NOISY, np.array([case["theta"]]))
    for name, variance in case["variance"].items():
        if name == "ML":
            covariance = np.linalg.inv(known.ml[0])
        else:
            terms = REFERENCE["designs"][name]
            J, K = known.moments([sum(w * conditional(x, given=y) for w, x, y in terms)])
            covariance = np.linalg.solve(J[0, 0], np.linalg.solve(J[0, 0], K[0, 0, :, 0]).T)
        assert covariance.diagonal() == pytest.approx(variance, rel=1e-6), name


@pytest.mark.parametrize(
    ("model", "theta", "method", "lengths"),
    [
        (NOISY, [0.1, 0.2, 0.1], quasi(3), [3]),
        (NOISY, [0.1, 0.2, 0.1], MIXED, [1, 2, 5, 10]),
        (NOISY, [0.9, 0.7, 0.3], pseudo(2), [10]),
        (NOISY, [1e-9, 2e-9, 0.3], pairs(2), [9]),
        (THREE, [0.2, 0.3, 0.2, 0.4], pairs(2) - 0.5 * joint(0), [2, 7]),
        (GEYSER, [0.8, 0.3], quasi(3), [9]),
    ],
)
def test_moments_of_short_runs_are_exact(model, theta, method, lengths):
    theta, counts = np.array(theta), np.arange(1, len(lengths) + 1)
    each = [brute_moments(model, theta, method, n) for n in lengths]
    J, K = np.tensordot(counts, np.array(each), 1)
    found = run_moments(model, theta[None], method, np.array(lengths), counts)
    assert found.J[0] == pytest.approx(J, rel=1e-6)
    assert found.K[0] == pytest.approx(K, rel=1e-6)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.05, 0.45), min_size=4, max_size=4), st.floats(0.1, 3))
def test_the_long_run_is_the_growth_of_a_finite_one(theta, weight):
    points, parts = np.array([theta]), [MIXED, quasi(3)]
    J, K = HiddenInformation(THREE, points).moments(parts)
    w, both = np.array([1, weight]), MIXED + weight * quasi(3)
    more = run_moments(THREE, points, both, np.array([1000, 1001]), np.array([-1, 1]))
    assert np.einsum("p,pij->ij", w, J[0]) == pytest.approx(more.J[0], abs=1e-8)
    assert np.einsum("p,piqj,q->ij", w, K[0], w) == pytest.approx(more.K[0], abs=1e-7)


@pytest.mark.parametrize(
    ("model", "theta", "last"),
    [
        (THREE, [0.3, 0.4, 0.2, 0.4], 9),
        (GEYSER, [0.5, 0.3], 16),
        (GEYSER, [0.9, 0.02], 16),
        (NOISY, [0.5, 0.5, 0.1], 3),
        (NOISY, [0.7, 0.8, 0.05], 14),
    ],
)
def test_ml_is_the_limit_of_a_long_past_where_the_chain_forgets_fast(model, theta, last):
    known = HiddenInformation(model, np.array([theta]))
    J = known.moments([conditional(last, given=range(last))])[0][0, 0]
    assert known.ml[0] == pytest.approx(J, rel=2e-4, abs=1e-9)


def test_ml_is_exact_where_the_chain_forgets_slowly():
    """A simulated run gives the mean square of the score, by a plain filter with a complex step."""
    theta, rng, paths = np.array([0.005, 0.005, 0.4]), np.random.default_rng(1), 1000
    alpha, beta, error = (theta + 1e-30j * np.eye(3)).T[..., None]
    state, q, total = rng.random(paths) < 0.5, 0.5, np.zeros((3, 3))
    for step in range(3300):
        state ^= rng.random(paths) < 0.005
        second = np.where(state ^ (rng.random(paths) < 0.4), 1 - error, error)
        chance = q * second + (1 - q) * (1 - second)
        q = alpha + (1 - alpha - beta) * q * second / chance
        score = chance.imag / chance.real / 1e-30
        total += score @ score.T if step >= 300 else 0
    exact = HiddenInformation(NOISY, theta[None]).ml[0]
    simulated = np.linalg.inv(total / (3000 * paths)).diagonal()
    assert simulated == pytest.approx(np.linalg.inv(exact).diagonal(), rel=0.05)


def test_the_check_of_convergence_leaves_seven_digits_or_nothing():
    rng = np.random.default_rng(2)
    points = np.column_stack([10 ** rng.uniform(-4, 0, (40, 2)), rng.uniform(0.001, 0.49, 40)])
    found = HiddenInformation(NOISY, points).ml
    fine = collocation.at_nodes(*NOISY.with_slopes(points), nodes=200)
    variances = [np.linalg.inv(x).diagonal(axis1=1, axis2=2) for x in (found, fine)]
    assert variances[0] == pytest.approx(variances[1], rel=5e-7)
    assert np.isnan(HiddenInformation(NOISY, np.array([[1e-11, 1e-11, 0.3]])).ml).all()
