"""Chains of higher order, against plain loops over the symbols."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

import markovlik as mk
from markovlik.errors import DataError
from markovlik.numerics import chain

RECORDS = st.lists(
    st.lists(st.sampled_from([*"aaabbc", None]), min_size=4, max_size=40), min_size=1, max_size=4
)
SECOND = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.4, 0.6], [0.8, 0.2]]])


def steps_of(records):
    runs = [run for x in records for run in "".join(s or " " for s in x).split()]
    return [(run[:i], run[i]) for run in runs for i in range(1, len(run))]


def law(steps, context):
    seen = Counter(b for past, b in steps if past.endswith(context))
    return {b: n / seen.total() for b, n in seen.items()}


def variable(n, rng):
    """After c the symbol before matters only if it is a; otherwise the last symbol is enough."""
    P = np.tile([[0.5, 0.2, 0.3], [0.2, 0.4, 0.4], [0.3, 0.4, 0.3]], (3, 1, 1))
    P[0, 2] = 0.8, 0.1, 0.1
    return "".join(np.array([*"abc"])[chain.sample(P, n, rng=rng)[0]])


@given(RECORDS, st.integers(1, 4))
def test_every_step_is_scored_by_the_context_that_it_has(records, order):
    assume(len(steps := steps_of(records)) and (data := mk.as_data(records)).n_windows(order + 1))
    fit, laws = mk.fit_order(data, order), [law(steps, past[-order:]) for past, _ in steps]
    chances = [[row.get(state, 0) for state in data.states] for row in laws]
    np.testing.assert_allclose(fit.predict(), chances)
    loglik = sum(np.log(row[b]) for row, (_, b) in zip(laws, steps, strict=True))
    assert (fit.loglik, fit.score(data).loglik) == pytest.approx((loglik, loglik))
    assert fit.n_parameters == len(fit.estimate)


@given(st.text("aab", min_size=30, max_size=80), st.integers(1, 5), st.integers(2, 4))
def test_a_merged_chain_predicts_with_its_own_likelihood(text, times, order):
    records = [list(text)] * times + [list(text[3:9])]
    fit = mk.fit_order(records, order, merge=True)
    following = [fit.data.states.index(b) for _, b in steps_of(records)]
    loglik = np.log(fit.predict().to_numpy()[np.arange(len(following)), following]).sum()
    assert fit.loglik == pytest.approx(loglik)
    assert fit.bic <= mk.fit_order(records, 1).bic + 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_merging_finds_the_best_of_all_sets_of_contexts(seed):
    text = variable(150 * (seed + 1), seed)
    steps, best = steps_of([text]), 0
    price = np.log(len(steps))

    def worth(rows):
        counts = np.array([*Counter(b for _, b in rows).values()])
        return counts @ np.log(counts / counts.sum()) - price if rows else 0

    for a in "abc":
        mine = [step for step in steps if step[0][-1] == a]
        early = sum(np.log(law(steps, a)[b]) for past, b in mine if len(past) == 1)
        options = [worth(mine)]
        for kept in (x for size in (1, 2, 3) for x in combinations("abc", size)):
            parts = [*kept, [x for x in "abc" if x not in kept]]
            rows = ([x for x in mine if len(x[0]) > 1 and x[0][-2] in part] for part in parts)
            options.append(early + sum(map(worth, rows)))
        best += max(options)
    assert mk.fit_order(text, 2, merge=True).bic == pytest.approx(-2 * best)


def test_merging_recovers_a_variable_length_chain():
    fit = mk.fit_order(variable(20_000, 1), 6, merge=True)
    assert fit.contexts == ["a", "b", "*c", "ac"]
    assert (fit.description, fit.n_parameters) == ("order 2, 4 contexts", 8)
    np.testing.assert_allclose(fit.matrix.loc[["*c", "ac"], "a"], [0.3, 0.8], atol=0.02)


def test_order_one_is_the_general_model_with_its_robust_intervals():
    rng = np.random.default_rng(1)
    data = mk.as_data(rng.random((12, 60)) < rng.uniform(0.2, 0.8, (12, 1)))
    fit, plain = mk.fit_order(data, 1), mk.fit(data)
    assert (fit.loglik, fit.bic) == pytest.approx((plain.loglik, plain.bic))
    np.testing.assert_allclose(fit.intervals(), plain.intervals())
    np.testing.assert_allclose(fit.covariance, plain.covariance, atol=1e-9)
    np.testing.assert_allclose(fit.sandwich.errors(robust=True)[0], fit.robust_se, rtol=1e-5)


def test_a_parameter_has_the_binomial_test():
    fit = mk.fit_order(chain.sample(SECOND, 500, rng=1)[0], 2)
    row = fit.table().table.query("context == '01' and next == '0'").iloc[0]
    fall = np.diff(stats.binom.logpmf(row["count"], row["total"], [0.5, row["probability"]]))
    assert fit.test("01→0", 0.5).r ** 2 == pytest.approx(2 * fall[0], rel=1e-5)
    assert fit.interval("01→0") == pytest.approx((row["low"], row["high"]))


@pytest.mark.parametrize("merge", [False, True])
def test_a_forecast_sums_over_all_paths(merge):
    fit = mk.fit_order(variable(3000, 2), 3, merge=merge)
    paths = ["".join(path) for path in product("abc", repeat=3)]
    each = fit.score([list("cba" + path) for path in paths]).table["loglik"].to_numpy()
    chances = np.exp(each - fit.score("cba").loglik)
    third = [chances[[path[2] == b for path in paths]].sum() for b in "abc"]
    np.testing.assert_allclose(fit.forecast("cba", 3).loc[3], third)


def test_a_forecast_interval_follows_the_delta_method():
    data = mk.as_data(chain.sample(SECOND, 2000, rng=3)[0])
    fit = mk.fit_order(mk.counts(data.pairs, triples=data.counts(3)), 2)

    def ahead(theta):
        P = np.array([[1 - t, t] if name[-1] == "1" else [t, 1 - t] for name, t in theta.items()])
        return np.einsum("b,bc,bc->", P[1], P[2:], P[:, 1].reshape(2, 2))

    slope = np.array([ahead(fit.estimate + 1e-30j * e).imag / 1e-30 for e in np.eye(4)])
    p, variance = ahead(fit.estimate), slope @ fit.covariance.to_numpy() @ slope
    assert fit.forecast("01", 3).loc[3, "1"] == pytest.approx(p)
    for end in fit.forecast_table("01", 3).table.loc[(3, "1"), ["low", "high"]]:
        score = (end - p) ** 2 / (end * (1 - end)) * p * (1 - p) / variance
        assert score == pytest.approx(stats.chi2(1).ppf(0.95), rel=1e-5)


def test_a_forecast_needs_enough_symbols_and_stops_at_an_end():
    fit = mk.fit_order([["go", "look", "go", "look", "buy"]] * 5, 2)
    assert fit.forecast("go, look", 3)["buy"].tolist() == [0.5, 0.5, 0.75]
    assert "stays there" in str(fit.forecast_table(["go", "look"]))
    with pytest.raises(DataError, match="Start from 2"):
        fit.forecast("look")
    with pytest.raises(DataError, match="not from 'pay'"):
        fit.forecast("pay")


def test_a_step_that_was_never_seen_is_counted_and_smoothed():
    found = mk.fit_order("AB" * 5, 1).score("ABB")
    assert (found.loglik, found.table["unseen"].sum()) == (-np.inf, 1)
    assert found.smoothed == pytest.approx(np.log(5.5 / 6 * 0.5 / 5))


def test_contexts_too_long_for_64_bits():
    text = "".join(np.random.default_rng(1).choice([*"abcdefgh"], 40)) * 3
    fit = mk.fit_order(text, 25)
    assert fit.forecast(steps=2).idxmax(axis=1).tolist() == list(text[:2])
    assert fit.table().table["probability"].isin([0, 1]).all()


@pytest.mark.parametrize(
    "call", [mk.select_order, mk.order_by_length, mk.compare_orders, lambda x: mk.fit_order(x, 1)]
)
def test_the_sites_of_an_alignment_have_no_order(call, tmp_path):
    (file := tmp_path / "two.fasta").write_text(f">a\n{'ACGT' * 50}\n>b\n{'ACGA' * 50}\n")
    with pytest.raises(DataError, match="no order"):
        call(mk.read(file, sites=["a", "b"]))


@given(RECORDS, st.integers(0, 3))
def test_one_model_has_one_likelihood_and_one_bic(records, order):
    assume((data := mk.as_data(records)).n_windows(4) and len(data.states) > 1)
    assume(np.count_nonzero(data.counts(2).sum(axis=0)) > 1)
    fit = mk.fit_order(data, order)
    row = mk.select_order(data, 3).criteria.loc[order, ["loglik", "AIC", "BIC"]]
    assert row.tolist() == pytest.approx([fit.loglik, fit.aic, fit.bic])
    if order == 1:
        assert (mk.fit(data).loglik, mk.fit(data).bic) == pytest.approx((fit.loglik, fit.bic))


@pytest.mark.parametrize("order", [0, 1, 2])
def test_every_way_to_fit_an_order_counts_the_moves_seen(order):
    data = mk.examples.seattle()
    fits = [mk.fit_order(data, order), mk.fit_covariates(data, order=order)]
    fits += [mk.fit(data, name) for name in ("independence", "general")[order : order + 1]]
    assert [fit.n_parameters for fit in fits] == [(4, 17, 76)[order]] * len(fits)
    assert [fit.bic for fit in fits] == pytest.approx([fits[0].bic] * len(fits), abs=1e-3)
