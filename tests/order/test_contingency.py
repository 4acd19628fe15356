from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from markovlik.common import silent
from markovlik.data.words import count_words
from markovlik.order import contingency
from markovlik.order.contingency import Tables, monte_carlo_pvalue, rank
from markovlik.order.surrogates import permuted_g2, shuffled


def every_table(table):
    """The table under each rearrangement of its observations' columns, all equally likely."""
    table = np.array(table)
    rows, columns = (np.repeat(axis, table[table > 0]) for axis in np.nonzero(table))
    shuffles = np.array(list(permutations(columns)))
    return np.einsum("ti,stj->sij", np.eye(len(table))[rows], np.eye(table.shape[1])[shuffles])


@given(arrays(int, (3, 3, 4), elements=st.integers(0, 9)).filter(np.any))
def test_statistics_are_sums_of_scipys_over_the_tables(stack):
    tables = Tables.from_dense(stack)
    kept = [t[t.any(axis=1)][:, t.any(axis=0)] for t in stack if t.any()]
    for value, power in [(tables.g2, 0), (tables.x2, 1), (tables.cressie_read, 2 / 3)]:
        results = [stats.chi2_contingency(t, correction=False, lambda_=power) for t in kept]
        assert value == pytest.approx(sum(r.statistic for r in results), abs=1e-10)
        assert tables.df == sum(r.dof for r in results)


@pytest.mark.parametrize(
    "table",
    [
        [[1, 1], [0, 1]],
        [[2, 0], [0, 2]],
        [[1, 0], [0, 6]],
        [[2, 1, 0], [0, 1, 3]],
        [[1, 0, 1], [0, 2, 0], [1, 1, 1]],
    ],
)
def test_moments_match_full_enumeration(table):
    x2 = Tables.from_dense(every_table(table)).x2_by_table
    test = Tables.from_dense([table]).moment_test
    assert (test.mean, test.variance) == pytest.approx((x2.mean(), x2.var()), rel=1e-11)


@pytest.mark.parametrize(
    "table", [[[1, 0], [0, 1]], [[3, 4]], [[1, 0], [2, 3]], [[1, 1, 0], [0, 0, 1]]]
)
def test_a_table_whose_margins_fix_x2_is_left_out(table):
    assert np.ptp(Tables.from_dense(every_table(table)).x2_by_table) < 1e-12
    test = Tables.from_dense([table]).moment_test
    assert (test.tables, test.pvalue) == (0, 1)
    assert np.isnan(test.critical(0.05))


def test_the_critical_value_has_the_level_as_its_tail():
    test = Tables.from_dense([[[5, 1, 0], [2, 4, 3]]]).moment_test
    law = stats.gamma(test.mean**2 / test.variance, scale=test.variance / test.mean)
    assert law.sf(test.critical(0.01)) == pytest.approx(0.01)


def test_permuted_g2_has_the_enumerated_law():
    table, fixed = [[2, 1, 0], [0, 1, 3]], [[1, 0, 0], [0, 1, 0]]
    exact = Tables.from_dense(every_table(table)).g2_by_table + Tables.from_dense([fixed]).g2
    drawn = permuted_g2(Tables.from_dense([fixed, table]), 20_000, np.random.default_rng(1))
    for value in np.unique(exact.round(8)):
        share = np.isclose(exact, value).mean()
        assert np.isclose(drawn, value).mean() == pytest.approx(share, abs=0.012)


@given(arrays(int, (3, 3, 3), elements=st.integers(0, 4)).filter(np.any))
def test_g2_passes_its_limit_when_the_moment_test_rejects(stack):
    tables = Tables.from_dense(stack)
    assert (tables.g2 > tables.g2_limit(0.3)) == (tables.moment_test.pvalue < 0.3)


def test_on_full_tables_the_limit_of_g2_is_the_chi_square_quantile():
    tables = Tables.from_dense(np.random.default_rng(1).poisson(5000, (5, 4, 4)))
    assert tables.g2_limit(0.05) == pytest.approx(stats.chi2.isf(0.05, 45), rel=0.002)


def test_ties_lost_to_rounding_still_count():
    assert monte_carlo_pvalue(0.1 + 0.2, np.array([0.3, 0.3, 0.0])) == 0.75


@given(st.lists(st.integers(0, 50), min_size=1), st.sampled_from([1, 10**9, 10**30]))
def test_rank_is_the_same_for_small_large_and_huge_keys(values, scale):
    keys = np.array([value * scale for value in values], object if scale > 2**63 else int)
    distinct, place = rank(keys)
    assert distinct.tolist() == sorted(set(keys.tolist()))
    assert (distinct[place] == keys).all()


def test_many_small_tables_are_permuted_with_their_exact_moments():
    table = [[3, 1, 0], [0, 2, 1]]
    one = permuted_g2(Tables.from_dense([table]), 50_000, np.random.default_rng(1))
    many = permuted_g2(Tables.from_dense([table] * 500), 4000, np.random.default_rng(1))
    seen = Tables.from_dense([table]).g2  # one of the hundred in each pool
    assert many.mean() / 500 == pytest.approx(0.99 * one.mean() + 0.01 * seen, rel=0.015)
    assert many.var() / 500 == pytest.approx(one.var(), rel=0.08)


@pytest.mark.parametrize("width", [2, 3, 5, 22])
def test_tables_taken_in_parts_are_the_same(width, monkeypatch):
    words = count_words(np.random.default_rng(1).integers(8, size=3000, dtype=np.uint8), 7, width)
    whole = Tables.from_words(words)
    monkeypatch.setattr(contingency, "_CELLS_AT_ONCE", 16)
    parts = Tables.from_words(words)
    assert (parts.labels.tolist(), parts.df_cells) == (whole.labels.tolist(), whole.df_cells)
    np.testing.assert_allclose(parts.moments, whole.moments)
    assert (parts.g2, parts.cressie_read) == pytest.approx((whole.g2, whole.cressie_read))


@pytest.mark.parametrize("order", [1, 3, 9, 42], ids=["pairs", "histogram", "words", "huge"])
def test_each_shuffle_has_the_statistics_of_its_own_sequence(order):
    codes = np.random.default_rng(1).choice(4, 300, p=[0.5, 0.25, 0.2, 0.05]).astype(np.uint8)
    codes[-1] = 3
    found = shuffled(codes, 3, order, 2, np.random.default_rng(2), silent)
    copies = np.tile(codes, (2, 1))
    copies[:, codes < 3] = np.random.default_rng(2).permuted(copies[:, codes < 3], axis=1)
    for m, copy in np.ndindex(order, 2):
        tables = Tables.from_words(count_words(copies[copy], 3, m + 2))
        assert found[m, copy] == pytest.approx(tables.g2, abs=1e-8)
