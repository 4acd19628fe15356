import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import reference

import markovlik as mk
from markovlik.errors import LimitError, NoEstimateError
from markovlik.lattice.field import lines
from markovlik.lattice.objectives import Whole

THETAS = st.tuples(st.floats(-1, 1), st.floats(-0.7, 0.7))


def test_reference_values():
    for case in reference("lattice")["strips"]:
        found = mk.lattice.efficiency(case["theta"], case["width"], case["columns"])
        assert_allclose(found, case["efficiency"], atol=1e-6)


@given(st.floats(-2, 2))
def test_one_row_has_a_closed_form(beta):
    assert mk.lattice.efficiency([0, beta], 1)[1] == pytest.approx(1 / np.cosh(beta) ** 2)


@given(THETAS)
def test_in_one_row_a_column_is_a_site(theta):
    assert_allclose(mk.lattice.efficiency(theta, 1, 0), mk.lattice.efficiency(theta, 1, 1))


@given(THETAS, st.integers(1, 5), st.integers(0, 3))
def test_swapping_the_colours_changes_nothing(theta, width, columns):
    here, mirrored = mk.lattice.efficiency([theta, (-theta[0], theta[1])], width, columns)
    assert_allclose(here, mirrored, atol=1e-6)
    assert ((here > 0) & (here <= 1)).all()


def test_an_ordered_strip_is_accurate_or_blank():
    """A mirrored α rounds differently, so agreement shows that the digits are real."""
    theta = np.stack(np.meshgrid([1e-9, 1e-4, 0.1, 2, 9], np.linspace(-3, 3, 21)), axis=-1)
    for columns in (0, 2):
        here, mirrored = mk.lattice.efficiency([theta, theta * [-1, 1]], 6, columns)
        both = np.isfinite(here + mirrored)
        assert 0.4 < both.mean() < 1
        assert_allclose(here[both], mirrored[both], rtol=1e-3)
        assert (here[both] > 0).all()
    assert (mk.lattice.efficiency([0, 0.6], 8) > 0).all()
    with pytest.raises(NoEstimateError, match="rounding"):
        mk.lattice.efficiency([0, 2], 6)


@pytest.mark.parametrize("theta", [(0, 0.3), (0.02, 0.6), (0, 0.9), (-0.4, 0.5), (0.8, -0.6)])
def test_draws_have_the_exact_mean_on_both_sides_of_the_critical_point(theta):
    rng, shape = np.random.default_rng(1), (16, 8)
    x = np.array([mk.lattice.simulate(theta, shape, rng=rng) for _ in range(100)], float)
    bonds = (x[:, 1:] * x[:, :-1]).sum(axis=(1, 2)) + (x[..., 1:] * x[..., :-1]).sum(axis=(1, 2))
    t = np.array([x.sum(axis=(1, 2)), bonds]).T
    _, score, hessian = Whole(x[0].astype(np.int8)).evaluate(np.array(theta, float))
    assert (np.abs(t.mean(axis=0) - (t[0] - score)) < 4 * np.sqrt(-np.diag(hessian) / 100)).all()


def test_a_large_ordered_field_falls_in_either_phase_with_onsagers_magnetisation():
    means = [mk.lattice.simulate([0, 0.55], (64, 64), rng=i)[8:-8, 8:-8].mean() for i in range(12)]
    assert min(means) < 0 < max(means)
    assert np.abs(means).mean() == pytest.approx((1 - np.sinh(1.1) ** -4) ** (1 / 8), abs=0.01)


def test_the_tradeoff_in_words():
    result = mk.lattice.tradeoff([0, 0.4], 6, range(5))
    assert result.table["cost per site"].tolist() == [1, 2, 8, 24, 64, 64]
    assert result.sentence(0).endswith("45% of ML's efficiency for β here, at 1/64 of ML's cost.")
    assert result.sentence(3).endswith("at 38% of ML's cost.")
    assert "at 4 times ML's cost" in mk.lattice.tradeoff([0, 0.4], 4).sentence(4)


def test_long_blocks_match_the_general_pl_of_the_chain_of_columns():
    width, x = 3, lines(3)
    bonds = (x[:, 1:] * x[:, :-1]).sum(axis=1)

    def matrix(theta):
        """By the power method, which takes the complex step."""
        alpha, beta = theta[..., 0, None, None], theta[..., 1, None, None]
        T = np.exp(alpha * x.sum(axis=1) + beta * (bonds + x @ x.T))
        v = np.ones((*T.shape[:-1], 1))
        for _ in range(300):
            v = T @ v
            v = v / v.sum(axis=-2, keepdims=True)
        return T * v.mT / (T @ v)

    theta = [0.1, 0.45]
    chain = mk.models.Model(
        "columns",
        code="",
        states=list("abcdefgh"),
        parameters=["alpha", "beta"],
        function=matrix,
        bounds=(-1, 1),
        example=theta,
    )
    for columns in (1, 5, 12):
        expected = mk.efficiency(chain, theta, "PL", pl_order=columns)
        assert_allclose(mk.lattice.efficiency(theta, width, columns), expected, rtol=1e-8)


@pytest.mark.parametrize(
    ("beta", "width", "columns", "advice"),
    [
        (0.2, 6, None, "The cheapest to keep 90% is PL on blocks of 2 columns, at an eighth of"),
        (0.5, 6, None, "No block cheaper than ML keeps 90%. PL on blocks of 9 columns does, at 72"),
        (0.6, 6, None, "No block cheaper than ML keeps 90%, nor does one of 16 columns."),
        (0.4, 8, [0, 1], "Not all blocks cheaper than ML were tried, and none of these"),
        (0.4, 8, [0, 5], "Not all blocks cheaper than ML were tried, and PL on blocks of 5"),
    ],
)
def test_the_block_that_keeps_90_per_cent_is_named(beta, width, columns, advice):
    assert mk.lattice.tradeoff([0, beta], width, columns).advice().startswith(advice)


def test_just_under_90_per_cent_is_not_called_90():
    result = mk.lattice.tradeoff([0, 0.5], 6)
    assert 0.895 < result.efficiency[8, 1] < 0.9
    assert "keeps 89.9%" in result.sentence(8) and result.enough() == 9


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: mk.lattice.efficiency([0, 0.3], 11), LimitError),
        (lambda: mk.lattice.efficiency(np.zeros((10**5, 2)), 10), LimitError),
        (lambda: mk.lattice.efficiency([0.3]), mk.MarkovlikError),
        (lambda: mk.lattice.efficiency([0, np.nan]), mk.MarkovlikError),
        (lambda: mk.lattice.efficiency([0, 0.3], 4, -1), mk.MarkovlikError),
        (lambda: mk.lattice.simulate([0, 0.3], 64), mk.MarkovlikError),
        (lambda: mk.lattice.simulate([0, 0.3], (10**5, 10**5)), LimitError),
        (lambda: mk.lattice.tradeoff([0, 0.3], 4).sentence(17), mk.MarkovlikError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error):
        call()
