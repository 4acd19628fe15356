import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from support import public, reference

from markovlik.cli import main
from markovlik.data import counting, words
from markovlik.errors import DataError, LimitError, MarkovlikError
from markovlik.io import as_data, counts, read
from markovlik.numerics import chain
from markovlik.order import compare_orders, order_by_length, select_order
from markovlik.prediction.steps import Steps
from markovlik.simulation.recovery import order_recovery
from markovlik.transitions.fitting import context_table, fit_order

CASES = reference("order")["cases"]
RECORDS = st.lists(
    st.lists(st.sampled_from([*"aaabbc", None]), max_size=25), min_size=1, max_size=4
)
SECOND_ORDER = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.4, 0.6], [0.8, 0.2]]])


def windows_of(records, width):
    every = (tuple(x[i : i + width]) for x in records for i in range(len(x) - width + 1))
    return [word for word in every if None not in word]


def plain_g2(records, m):
    """From four entropies."""
    found = windows_of(records, m + 1)
    parts = [slice(None), slice(1, -1), slice(1, None), slice(-1)]
    sums = [sum(n * np.log(n) for n in Counter(w[p] for w in found).values()) for p in parts]
    return 2 * (sums[0] + sums[1] - sums[2] - sums[3])


def full_contexts_alone(x, order):
    """The highest order's log-likelihood in `criteria`, less that of the steps too early for it."""
    chances, data = fit_order(x, order).predict(), as_data(x)
    steps = Steps(data)
    early = chances.to_numpy()[np.arange(len(steps)), steps.following][steps.depth < order - 1]
    return select_order(x, order).criteria["loglik"][order] - np.log(early).sum()


@pytest.mark.parametrize("case", CASES, ids=["two states", "four states"])
def test_reference_values(case):
    result = select_order(case["sequence"], max_order=case["max_order"])
    tests = pd.DataFrame(case["tests"]).eval("limit = 2 * bias")
    names = {"windows": "n", "cmi": "cmi", "G2": "G2", "bias_limit": "limit", "p_phi": "p_CR_naive"}
    names |= {"X2": "X2_informative", "p_moment": "p_X2_moment", "p_gamma": "p_gamma1"}
    np.testing.assert_allclose(result.table[list(names)], tests[list(names.values())], rtol=1e-9)
    np.testing.assert_allclose(
        result.criteria["fluctuation"], case["peres_shields"]["delta"], rtol=1e-9
    )
    top = case["information_criteria"][-1]["loglik"]
    assert full_contexts_alone(case["sequence"], case["max_order"]) == pytest.approx(top, rel=1e-9)
    orders, chosen = result.comparison["order"], case["selected_order"]
    assert result.order == chosen["default"]
    assert result.table.eval("(cmi > cmi_limit) == significant").all()
    assert orders["Gamma test, first"] == chosen["gamma1_first_non_rejection"]
    assert (orders["AIC"], orders["BIC"]) == (chosen["AIC"], chosen["BIC"])
    assert orders["Peres–Shields"] == case["peres_shields"]["order_ratio"]


@pytest.mark.parametrize("case", CASES, ids=["two states", "four states"])
def test_surrogate_pvalues_match_the_reference(case):
    options = {"confirm": True, "randomise": True, "surrogates": 4999, "rng": 1}
    result = select_order(case["sequence"], case["max_order"], **options)
    expected = pd.DataFrame(test["monte_carlo_p"] for test in case["tests"])
    found = result.table[["p_randomisation", "p_within_context"]]
    np.testing.assert_allclose(found, expected[["full_permutation", "within_context"]], atol=0.025)
    assert "permutation agrees" in result.answer


def test_surrogates_are_seeded_and_report_progress():
    def run(rng, done):
        options = {"confirm": True, "randomise": True, "progress": done.append}
        return select_order(CASES[0]["sequence"], 4, rng=rng, **options).table

    done = []
    assert run(1, done).equals(run(1, [])) and not run(1, []).equals(run(2, []))
    assert np.all(np.diff(done) > -1e-12) and done[-1] == 1 and len(set(done)) > 5


def test_randomisation_leaves_the_breaks_in_place():
    """Of the 6 shuffles of AA|BB, the 2 that keep equal symbols together tie with the data, and
    so do AB|BA and BA|AB."""
    result = select_order([list("AA"), list("BB")], randomise=True, surrogates=5999, rng=1)
    assert result.table["p_randomisation"][1] == pytest.approx(4 / 6, abs=0.02)


@pytest.mark.parametrize("name", ["rain", "holson"])
def test_the_likelihood_of_the_highest_order_matches_r(name):
    frame = pd.read_csv(public(f"{name}.csv"))
    x = frame["rain"] if name == "rain" else frame.filter(like="time").to_numpy()
    expected = pd.DataFrame(reference("tables")[name]["order_table_conditioning_on_first_3"])
    assert full_contexts_alone(x, 3) == pytest.approx(expected["loglik"].iloc[-1], rel=1e-9)


@given(RECORDS)
def test_no_window_crosses_a_gap_or_the_end_of_a_record(records):
    assume(windows_of(records, 2))
    result = select_order(records, 4)
    for m, row in result.table.iterrows():
        assert row["windows"] == len(windows_of(records, m + 1))
        assert row["G2"] == pytest.approx(plain_g2(records, m), abs=1e-9)
    assert "nan" not in result.to_text().lower() and json.loads(result.to_json())


def test_printing_gives_one_answer_and_the_rival_rules_on_request():
    short, whole = (
        CliRunner().invoke(main, ["order", "-", *flag], input="xxyy" * 50).stdout
        for flag in ([], ["--all"])
    )
    assert "Order 2" in short and "p, moment" in short and "Order 2" in whole
    for rival in ("p, gamma", "Methods compared", "Information criteria"):
        assert rival in whole and rival not in short


@given(RECORDS)
def test_fluctuations_match_their_definition(records):
    found = windows_of(records, 4)
    assume(found)
    n = Counter((word[start:-1], a) for word in found for start in range(4) for a in (word[-1], ""))
    expected = [
        max(
            abs(n[v, a] - n[v, ""] * n[v[len(v) - j :], a] / n[v[len(v) - j :], ""])
            for v in {v for v, _ in n if len(v) > j}
            for a in "abc"
        )
        for j in range(3)
    ]
    np.testing.assert_allclose(
        select_order(records, 2).criteria["fluctuation"], expected, atol=1e-9
    )


@pytest.mark.parametrize(("k", "order"), [(27, 6), (27, 15), (255, 8), (300, 7)])
def test_words_too_many_for_a_table_or_for_int64(k, order):
    rng = np.random.default_rng(k)
    phrases = rng.integers(k, size=(6, order))
    phrases[:, 1:-1] = phrases[0, 1:-1]
    x = [*range(k), None, *phrases[rng.integers(6, size=80)].ravel().tolist()]
    result = select_order(x, order, confirm=True, randomise=k == 255, level=0.5, surrogates=39)
    expected = [plain_g2([x], m) for m in range(1, order + 1)]
    np.testing.assert_allclose(result.table["G2"], expected, atol=1e-8)
    assert result.criteria.notna().all(axis=None)
    rows = context_table(x, order).table.query("count > 0")
    assert Counter(windows_of([x], order + 1)) == {
        tuple(map(int, [*row.context.split(), row.next])): row.count for row in rows.itertuples()
    }


@pytest.mark.parametrize("k", [2, 9])
def test_chunks_do_not_change_the_counts(k, monkeypatch):
    records = np.random.default_rng(1).integers(k, size=(30, 100))
    expected = select_order(records, 5, randomise=True, surrogates=99, rng=1).table
    monkeypatch.setattr(counting, "CHUNK", 97)
    assert select_order(records, 5, randomise=True, surrogates=99, rng=1).table.equals(expected)


def test_tables_of_counts_give_what_their_sequence_gives():
    data = as_data(CASES[1]["sequence"])
    both = select_order(counts(data.counts(2), data.counts(3)), confirm=True, rng=1)
    pd.testing.assert_frame_equal(both.table, select_order(data, 2, confirm=True, rng=1).table)
    assert "needs 4 symbols" in both.comparison.loc["Peres–Shields", "rule"]
    pairs = select_order(counts(data.counts(2)), max_order=7)
    assert pairs.max_order == 1 and "Order 1 or more" in pairs.answer
    assert "No higher order can be tested" in pairs.answer and "above 1" in pairs.notes[0]
    with pytest.raises(DataError, match="shuffle"):
        select_order(pairs.data, randomise=True)


def test_states_that_never_occur_change_nothing():
    data = as_data(CASES[0]["sequence"])
    plain, wider = select_order(data), select_order(data.with_states(list("x1y0")))
    pd.testing.assert_frame_equal(plain.table, wider.table)
    pd.testing.assert_frame_equal(plain.criteria, wider.criteria)


@pytest.mark.parametrize(
    ("k", "shape", "highest"),
    [(4, 1600, 5), (2, 200, 7), (2, 10**5, 12), (27, 10**5, 3), (50, 300, 2), (2, (900, 4), 3)],
)
def test_the_highest_order_follows_length_and_alphabet(k, shape, highest):
    assert select_order(np.random.default_rng(1).integers(k, size=shape)).max_order == highest


def test_the_answer_says_how_high_it_could_see():
    assert "no evidence of an order above 2; orders up to 4" in select_order("AABB" * 50, 4).answer
    assert "Order 2 or more" in select_order("AABB" * 50, 2).answer
    assert "Above order 1 the data are too few or too regular" in select_order("AB" * 50).answer
    assert "Above order 4 the possible histories" in select_order(CASES[1]["sequence"], 6).answer
    assert "cannot show an order" in str(select_order("A" * 50))


def test_a_next_order_that_is_significant_only_alone_is_mentioned():
    result = select_order(pd.read_csv(public("rain.csv"))["rain"])
    assert result.order == 1 and "order 2 alone has p = 0.01" in result.answer


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_order": 0}, "max_order"),
        ({"max_order": 2.5}, "max_order"),
        ({"max_order": 10**6}, "at most 30"),
        ({"level": 5}, "level"),
        ({"max_order": 7, "confirm": True, "surrogates": 99}, "at least 139"),
        ({"randomise": True, "surrogates": 10**12}, "at most"),
        ({"confirm": True, "surrogates": 10**12}, "at most"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(MarkovlikError, match=message):
        select_order(CASES[0]["sequence"], **options)


def test_too_few_symbols_and_too_many_words_are_refused(monkeypatch):
    with pytest.raises(DataError, match="two symbols"):
        select_order(["a", None, "b"])
    monkeypatch.setattr(words, "MAX_DISTINCT_WORDS", 100)
    with pytest.raises(LimitError, match="lower order"):
        select_order(CASES[1]["sequence"], 4)
    assert "limit" in select_order(CASES[1]["sequence"], 2).comparison.loc["Peres–Shields", "rule"]


def test_the_default_holds_its_level_on_sparse_tables():
    rng = np.random.default_rng(1)
    paths = chain.sample(rng.dirichlet(np.ones(4), size=(4, 4, 4)), 1600, 400, rng)
    results = [select_order(path, 6) for path in paths]
    size = np.mean([result.table["p_moment"].iloc[3:] <= 0.05 for result in results], axis=0)
    margin = 3 * np.sqrt(0.05 * 0.95 / 400)
    assert np.all(np.abs(size - 0.05) < margin)
    assert np.mean([result.order == 3 for result in results]) > 0.95 - margin


def test_the_default_finds_a_lone_lag_that_a_first_rule_misses():
    table = order_recovery(3, 1600, chain="lag", replicates=60, rng=1).table
    assert table.loc["Moment test (default)", "right"] >= 0.9
    assert table.loc["Gamma test, first", "too_low"] >= 0.7
    np.testing.assert_allclose(table.sum(axis=1), 1)


def test_the_default_finds_an_order_that_bic_cannot_afford():
    study = order_recovery(4, 1600, k=4, replicates=40, rng=1)
    assert study.table.loc["Moment test (default)", "right"] >= 0.85
    assert study.table.loc["BIC", "too_low"] == 1 and "Simulated" in str(study)


def test_surrogates_join_a_study_of_the_same_sequences():
    quick, slow = (order_recovery(1, 200, replicates=4, surrogates=s, rng=1) for s in (None, 139))
    assert "Randomisation, first" in slow.found
    pd.testing.assert_frame_equal(slow.found[quick.found.columns], quick.found)


@pytest.mark.parametrize("options", [{"order": 9}, {"k": 99}, {"n": 10**9}, {"chain": "other"}])
def test_a_bad_study_is_refused(options):
    with pytest.raises(MarkovlikError):
        order_recovery(**{"order": 3, "n": 100} | options)


def test_the_order_levels_off_for_a_chain_and_grows_for_a_hidden_one():
    finite = order_by_length(chain.sample(SECOND_ORDER, 16_000, rng=1)[0])
    assert "stays at 2" in finite.answer and finite.table.index[-2:].tolist() == [8000, 16_000]
    hidden = chain.sample(np.array([[0.97, 0.03], [0.03, 0.97]]), 16_000, rng=1)[0]
    noisy = order_by_length(hidden ^ (np.random.default_rng(1).random(16_000) < 0.2))
    assert "grows" in noisy.answer and "does not prove" in str(noisy)
    with pytest.raises(DataError, match="prefixes"):
        order_by_length(counts([[3, 1], [1, 3]]))


def test_parts_side_by_side():
    data = as_data([list("AB" * 99), list("AABB" * 50), ["A"]])
    result = compare_orders(replace(data, record_names=["x", "x", "y"]))
    assert result.table["order"].to_dict() == {"x": 1, "x (2)": 2}
    assert "to show an order: 'y'" in result.notes[0]
    with pytest.raises(DataError, match="changes state too seldom"):
        compare_orders([list("AAAAAA"), list("BBBBBB")])
    regions = {"genes": data.select([1]), "intergenic": data.select([0])}
    by_region = compare_orders(replace(data, regions=regions), by="regions")
    assert by_region.table["order"].to_dict() == {"genes": 2, "intergenic": 1}
    with pytest.raises(DataError, match="GenBank"):
        compare_orders(data, by="regions")
    many = compare_orders([list("AB" * n) for n in range(1, 46)], 1)
    assert many.table.index[0] == "6" and "40 longest of 45" in many.notes[0]


def test_contexts_estimate_the_chain_with_wilson_intervals():
    data = as_data(chain.sample(SECOND_ORDER, 20_000, rng=1)[0])
    table = counts(data.pairs, triples=data.counts(3))  # which has no robust error to widen by
    fitted = context_table(table, 2, confidence_level=0.999)
    assert len(fitted.table) == 8 and fitted.table["total"].is_monotonic_decreasing
    for row in fitted.table.itertuples():
        assert row.low < SECOND_ORDER[*map(int, row.context + row.next)] < row.high
        expected = stats.binomtest(row.count, row.total).proportion_ci(0.999, "wilson")
        assert (row.low, row.high) == pytest.approx(tuple(expected))


def test_contexts_are_searched_literally_and_exported_as_text():
    fitted = context_table(["=1+1", "(", "<b>x</b>"] * 5, 2)
    assert set(fitted.search("1+1 (")["context"]) == {"=1+1 ("}
    assert "'=1+1" in fitted.to_csv() and "<b>" not in fitted._repr_html_()
    assert context_table("AAB", 0).table["count"].tolist() == [1, 1]  # after the first
    with pytest.raises(DataError, match="lower order"):
        context_table("AAB", 3)


def test_an_answer_that_rests_on_a_marginal_test_says_so():
    data = read(public("holson.csv"))
    assert select_order(data, level=0.01).order == 2
    assert "in place of 0.05 the answer would be 2." in select_order(data).caveat
    assert "narrowly" not in select_order("AABB" * 50).caveat


def test_comparing_the_methods_reports_progress():
    result, shares = select_order("AABAB" * 50, 4), []
    assert result.compare(progress=shares.append) is result.comparison
    assert shares == sorted(shares) and len(set(shares)) > 3 and shares[-1] == 1
