"""Models written as the joint law of neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import markovlik as mk
from markovlik.chains.balance import Balanced
from markovlik.chains.solutions import Numerical
from markovlik.errors import DataError, ModelError, NoEstimateError
from markovlik.models import Model, from_pairs, reversible
from markovlik.numerics import chain
from markovlik.numerics.linalg import row_shares

UNIT = (0, 1)
RING = from_pairs("s, f, b; b, s, f; f, b, rest", dict.fromkeys("sfb", (0, 0.34)))


def balanced_chain(k, rng, density=1.0):
    rng = np.random.default_rng(rng)
    table = rng.gamma(2, size=(k, k)) * (rng.random((k, k)) < density) + np.eye(k, k=1)
    return row_shares(table + table.T)


def fixed_point(pairs):
    """The usual iteration for the reversible ML estimate."""
    table, left = pairs + pairs.T, pairs.sum(axis=1)
    for _ in range(3000):
        ratio = left / table.sum(axis=1)
        table = (pairs + pairs.T) / (ratio[:, None] + ratio)
    return row_shares(table)


def test_the_margin_is_the_stationary_law_and_ql_is_the_multinomial_fit():
    theta = [0.2, 0.08, 0.03]
    assert_allclose(chain.stationary(RING.matrix(theta)), [0.31, 0.31, 0.38])
    data = mk.as_data(mk.simulate(RING, theta, 2000, rng=1))
    shares = data.counts(2) / data.n_pairs
    cells = [shares[[0, 1], [0, 1]], shares[[0, 1, 2], [1, 2, 0]], shares[[1, 2, 0], [0, 1, 2]]]
    assert_allclose(mk.fit(data, RING, "QL").estimate, [x.mean() for x in cells], rtol=1e-6)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("a, b; a, rest", "row 1 sums to .* and column 1 to"),
        ("a, b; b, a", "sums to .* must always sum to 1"),
        ("rest, a*b; a*b, rest", "only one cell"),
        ("a*b, 0.1; 0.1, rest", "cannot be told apart"),
        ("a, b, 0; b, rest, 0; 0, 0, 0", "Row 3 is always 0"),
    ],
)
def test_a_table_that_is_no_joint_law_is_refused(table, reason):
    with pytest.raises(ModelError, match=reason):
        from_pairs(table, {"a": UNIT, "b": UNIT})


def test_the_reversible_models_derivatives():
    model = reversible(4)
    theta, weights = model.candidates[1:3], np.random.default_rng(0).random((2, 4, 4))
    assert_allclose(model.derivative(theta), Model.derivative(model, theta), atol=1e-12)
    assert_allclose(model.curvature(theta, weights), Model.curvature(model, theta, weights), 1e-5)
    assert_allclose(mk.efficiency(model, theta, "QL"), 1)


@pytest.mark.parametrize(("k", "n", "runs"), [(3, 400, 1), (5, 6, 80), (6, 150, 1)])
def test_the_closed_forms_agree_with_the_search(k, n, runs):
    paths = chain.sample(balanced_chain(k, k), n, runs, rng=1, start=0)
    fit = mk.fit(paths.tolist(), "reversible")
    closed, searched = fit.solution, Numerical(fit.data, fit.model)
    assert isinstance(closed, Balanced)
    assert_allclose(closed.P, fixed_point(fit.data.counts(2)), atol=1e-9)
    assert_allclose(closed.theta, searched.theta, atol=1e-7)
    assert closed.value == pytest.approx(searched.value)
    slopes = np.random.default_rng(0).normal(size=(3, k, k))
    assert_allclose(closed.errors_along(slopes), searched.errors_along(slopes), rtol=1e-4)
    for robust in (False, True):
        for errors in ("errors", "matrix_errors"):
            found, expected = (getattr(x, errors)(robust=robust) for x in (closed, searched))
            assert_allclose(found, expected, rtol=1e-4, atol=1e-7)


def test_ql_is_the_symmetrised_counts():
    for n, runs in ((3000, 1), (3, 400)):
        data = mk.as_data(chain.sample(balanced_chain(4, 1), n, runs, rng=1).tolist())
        expected = row_shares(data.counts(2) + data.counts(2).T)
        assert_allclose(mk.fit(data, "reversible", "QL").matrix, expected, atol=1e-7)


def test_ql_is_withheld_for_short_runs_that_start_out_of_equilibrium():
    paths = chain.sample(balanced_chain(4, 1), 3, 400, rng=1, start=0)
    with pytest.raises(NoEstimateError, match="starts in equilibrium"):
        mk.fit(paths.tolist(), "reversible", "QL")


def test_three_hundred_states_with_intervals_that_cover():
    P = balanced_chain(300, 1, density=0.02)
    fit = mk.fit(chain.sample(P, 300_000, rng=1)[0], reversible(range(300)))
    assert_allclose(fit.matrix, fixed_point(fit.data.counts(2)), atol=1e-9)
    low, high = (end.to_numpy() for end in fit.matrix_interval())
    assert 0.94 < ((low <= P) & (high >= P))[P > 0].mean() < 0.975


def test_a_state_with_no_way_back_is_named():
    with pytest.raises(DataError, match="nothing leads from 'C' to 'A'"):
        mk.fit("ABABBAC", "reversible")
    assert "reversible" not in mk.suitable_models("ABABBAC")


def test_reversibility_is_tested_among_the_models():
    def pvalue(P):
        tests = mk.compare_models(chain.sample(P, 3000, rng=1)[0]).tests
        return tests.set_index(["smaller", "larger"]).loc["reversible", "general"]

    holds, fails = pvalue(balanced_chain(3, 1)), pvalue(RING.matrix([0.2, 0.08, 0.03]))
    assert holds["df"] == 1 and holds["p"] > 0.05 and fails["p"] < 1e-6
