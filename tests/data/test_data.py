"""Counting, checked against plain Python loops, and the objects that can stand for data."""

from collections import Counter
from itertools import groupby, pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference

from markovlik import examples
from markovlik.data import CountTable, counting
from markovlik.errors import DataError, LimitError
from markovlik.io import as_data, counts


def by_loop(records, states, width):
    seen = Counter(
        tuple(map(str, record[i : i + width]))
        for record in records
        for i in range(len(record) - width + 1)
    )
    table = [seen[window] for window in product(states, repeat=width)]
    return np.reshape(table, (len(states),) * width)


def gappy(k):
    records = st.lists(
        st.lists(st.none() | st.integers(0, k), max_size=12), min_size=1, max_size=30
    )
    return records.filter(lambda rs: any(x is not None for record in rs for x in record))


@given(gappy(2) | gappy(11))
def test_counts_blocks_and_runs_agree_with_loops(records):
    data = as_data([*records, []])
    shuffled = data.with_states(["unseen", *reversed(data.states)])
    for one in (data, shuffled):
        for width in (1, 2, 3):
            expected = by_loop(records, one.states, width)
            assert (one.counts(width) == expected).all()
            assert (one.block_counts(width).sum(axis=0) == expected.ravel()).all()
        runs = [list(g) for r in records for ok, g in groupby(r, lambda x: x is not None) if ok]
        first, length = one.runs
        assert [one.states[i] for i in first] == [str(run[0]) for run in runs]
        assert length.tolist() == [len(run) for run in runs]
        assert one.has_triples == any(len(run) > 2 for run in runs)
        spelled = [[*one.states, "None"][code] for code in one.codes]
        assert spelled == [str(x) for record in [*records, []] for x in [*record, None]]
    assert data.n_missing == sum(x is None for record in records for x in record)


@pytest.mark.parametrize("k", [3, 9])
def test_no_window_is_lost_between_chunks(monkeypatch, k):
    monkeypatch.setattr(counting, "CHUNK", 7)
    record = np.random.default_rng(1).integers(k, size=500)
    data = as_data(record)
    assert (data.counts(3) == by_loop([record], data.states, 3)).all()
    assert data.runs[1].tolist() == [500]
    assert (data.prefix(30).counts(2) == by_loop([record[:30]], data.states, 2)).all()


@pytest.mark.parametrize("k", [1, 2, 4])
@pytest.mark.parametrize(
    "edges", [(0, 20_001), (0, 7, 7, 8, 9, 12_000, 20_000), (5, 9_999, 19_990)]
)
def test_triples_counted_two_at_a_time_fall_in_the_blocks_of_their_first_symbols(
    monkeypatch, k, edges
):
    monkeypatch.setattr(counting, "CHUNK", 1_024)
    codes = np.random.default_rng(k).integers(k + 1, size=20_001, dtype=np.uint8)
    padded, expected = [*codes.tolist(), k, k], np.zeros((len(edges) - 1, *(k + 1,) * 3), int)
    for block, (start, stop) in enumerate(pairwise(edges)):
        for at in range(start, stop):
            expected[block, *padded[at : at + 3]] += 1
    assert counting.dense(codes, k, 3, np.array(edges)).tolist() == expected.tolist()


@pytest.mark.parametrize("chunk", [64, 1 << 17])
@pytest.mark.parametrize(("k", "width"), [(1, 1), (1, 3), (2, 3), (4, 2), (4, 3), (20, 2)])
@pytest.mark.parametrize("blocks", [1, 3, 17, 700])
def test_a_chunk_may_hold_any_number_of_blocks(monkeypatch, chunk, k, width, blocks):
    monkeypatch.setattr(counting, "CHUNK", chunk)
    rng = np.random.default_rng([k, width, blocks])
    codes = rng.integers(k + 1, size=60_000, dtype=np.uint8)
    edges = np.sort(rng.integers(len(codes) - width, size=blocks + 1))
    at = np.arange(edges[0], edges[-1])
    expected = np.zeros((blocks, *(k + 1,) * width), int)
    block = np.searchsorted(edges, at, side="right") - 1
    np.add.at(expected, (block, *(codes[at + i] for i in range(width))), 1)
    assert (counting.dense(codes, k, width, edges) == expected).all()


def test_blocks_are_records_from_three_up_unless_one_or_two_hold_nearly_all():
    records = np.random.default_rng(2).integers(3, size=(25, 9))
    data = as_data(records)
    assert data.clustered
    expected = [by_loop([record], data.states, 2).ravel() for record in records]
    assert (data.block_counts(2).toarray() == expected).all()
    assert as_data(records[:3]).clustered and not as_data(records[:2]).clustered
    assert as_data([*records, np.zeros(100, int)]).clustered
    assert not as_data([*records, np.zeros(2000, int)]).clustered
    assert not as_data([*records, np.zeros(2000, int), np.ones(2000, int)]).clustered
    assert as_data(np.tile(records, (200, 1))).block_counts(2).shape[0] == 2000


def test_stretches_hold_equal_numbers_of_pairs_despite_a_long_gap():
    values = np.random.default_rng(3).integers(2, size=30_000).astype(float)
    values[2_000:22_000] = np.nan
    sizes = as_data(values).block_counts(2).sum(axis=1)
    assert len(sizes) == 75
    assert sizes.min() > 0.7 * sizes.mean()


LETTERS = list("abbacab")


@pytest.mark.parametrize(
    "form",
    [
        "abbacab",
        "abba\ncab\n",
        LETTERS,
        tuple(LETTERS),
        iter(LETTERS),
        [LETTERS],
        np.array(LETTERS),
        np.array(LETTERS, "U5"),
        np.array(LETTERS, "S1"),
        np.array(LETTERS, object),
        np.array([LETTERS]),
        np.array([LETTERS]).T,
        pd.Series(LETTERS),
        pd.Series(LETTERS, dtype="category"),
        pd.DataFrame({"x": LETTERS}),
    ],
)
def test_every_form_of_one_sequence(form):
    data = as_data(form)
    assert data.states == ["a", "b", "c"]
    assert data.counts(2).tolist() == [[0, 2, 1], [1, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize("labels", [(-3, 2, 10), (0, 70_000, 2**40), (65_535, 65_536, 65_538)])
@pytest.mark.parametrize("kind", [np.int64, float, str, object])
def test_numbers_keep_their_values_and_order(labels, kind):
    data = as_data(np.array(labels)[[2, 0, 1, 1, 0]].astype(kind))
    assert data.states == [str(x) for x in labels]
    assert data.counts(2).tolist() == [[0, 1, 0], [1, 1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    "form",
    [
        [1, 2.0, None, "1.0", "2"],
        np.array([1, 2, np.nan, 1, 2]),
        pd.Series([1, 2, None, 1, 2], dtype="Int64"),
        np.ma.masked_equal([1, 2, 0, 1, 2], 0),
        [np.array([1.0, 2, np.nan]), np.array([1, 2])],
        [np.array([1.0, 2, np.nan]), np.array(["1", "2"])],
    ],
)
def test_missing_values_break_and_one_is_one(form):
    data = as_data(form)
    assert (data.states, data.n_missing) == (["1", "2"], 1)
    assert data.counts(2).tolist() == [[0, 2], [0, 0]]


def test_an_ordered_categorical_declares_the_states():
    data = as_data(pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)))
    assert data.ordered
    assert data.states == ["low", "mid", "high"]


@pytest.mark.parametrize(
    ("form", "says"),
    [
        ("genome.fasta", "mk.read"),
        ("data/visits.CSV", "mk.read"),
        ("sun rain sun", "split"),
        ("", "no symbols"),
        ([None, np.nan], "no symbols"),
        (7, "not a sequence"),
        ({"a": 1}, "not a sequence"),
        ([[1, 2], 3], "mixes"),
        ([[[1], [2]]], "Each label"),
        (np.zeros((2, 2, 2)), "axes"),
        ([[1104, 7534], [7534, 3827]], "mk.counts"),
        (pd.DataFrame({"id": [1, 1], "state": [2, 3]}), "mk.read"),
    ],
)
def test_what_is_not_a_sequence_is_refused(form, says):
    with pytest.raises(DataError, match=says):
        as_data(form)


def test_many_states_need_no_table_of_triples():
    record = np.random.default_rng(4).integers(1000, size=50_000)
    data = as_data(record)
    expected = np.zeros((1000, 1000), int)
    np.add.at(expected, (record[:-1], record[1:]), 1)
    assert (data.counts(2) == expected).all()
    assert data.has_triples
    assert data.block_counts(3).sum() == len(record) - 2
    with pytest.raises(LimitError, match="300 states"):
        data.counts(3)
    with pytest.raises(LimitError, match="identifiers"):
        as_data(np.arange(5000))


def test_parts_keep_the_states():
    data = as_data([list("abca"), ["b", None, "b", "b"], list("cc")]).with_states("cbad")
    assert data.select([1]).pairs.loc["b", "b"] == data.select(["2"]).n_pairs == 1
    assert data.prefix(6).description == "2 records, 6 symbols, 1 missing"
    assert data.prefix(6).states == list("cbad")
    assert data.with_states("abc").counts(1).tolist() == [2, 4, 3]
    with pytest.raises(DataError, match="'c'"):
        data.with_states("ab")
    with pytest.raises(DataError, match="no record '9'"):
        data.select([9])


def test_merging_states_merges_sequences_and_tables_alike():
    data = as_data("abcacbbca")
    table = counts(data.pairs, data.counts(3))
    for width in (2, 3):
        expected = by_loop(["abbabbbba"], "ab", width)
        assert (data.recode({"c": "b"}).counts(width) == expected).all()
        assert (table.recode({"c": "b"}).counts(width) == expected).all()


def test_a_frame_of_counts_is_aligned_by_label():
    frame = pd.DataFrame([[6, 2, 12], [27, 0, 3]], ["fair", "good"], ["good", "default", "fair"])
    assert counts(frame).states == ["default", "fair", "good"]
    assert counts(frame).counts(2).tolist() == [[0, 0, 0], [2, 12, 6], [0, 3, 27]]
    assert counts(frame, states=["good", "fair", "default"]).counts(2)[0].tolist() == [27, 3, 0]
    assert counts(examples.onegin().pairs).states == ["vowel", "consonant"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (([[0.9, 0.1], [0.4, 0.6]],), "probabilities"),
        (([[1, -2], [3, 4]],), "0 → 1 is -2"),
        (([[1, 2.5], [3, 4]],), "whole numbers"),
        (([[1, np.nan], [3, 4]],), "blank"),
        (([[1, 2, 3], [3, 4, 5]],), "shape"),
        (([[1, 2], [3]],), "equal length"),
        (([[0, 0], [0, 0]],), "all zero"),
        (([[1, 2], [3, 4]], np.ones((3, 3, 3))), r"\(2, 2, 2\)"),
        (([[1, 2], [3, 4]], None, ["a", "a"]), "name of its own"),
        (([[1, 2], [3, 4]], None, "abc"), "3 states"),
    ],
)
def test_bad_tables_of_counts(arguments, says):
    with pytest.raises(DataError, match=says):
        counts(*arguments)


def test_a_table_has_no_sequence():
    table = counts([[1, 2], [3, 4]])
    assert isinstance(table, CountTable) and not table.store.n_blocks
    assert not table.has_triples
    with pytest.raises(DataError, match="no triples"):
        table.counts(3)


def test_the_examples_match_the_reference_counts():
    cases = next(x for x in reference("fits").values() if isinstance(x, list))
    for data, name in ((examples.onegin(), "Onegin"), (examples.mitochondrion(), "mitochondrion")):
        case = next(case for case in cases if name in case["data"])
        order = data.states if name == "Onegin" else list("AGCT")
        assert data.with_states(order).counts(2).tolist() == case["pairs"]
        assert data.with_states(order).counts(3).tolist() == case["triples"]


@pytest.mark.parametrize("least, most", [(0, 254), (0, 255), (-3, 4), (250, 260), (7, 300)])
def test_many_arrays_keep_their_labels_whatever_their_range(least, most):
    rows = np.random.default_rng(1).integers(least, most + 1, (1200, 5))
    rows[:600] = max(least, 0)
    ours, plain = as_data(list(rows)), as_data(rows.astype(str).tolist())
    assert ours.states == plain.states and (ours.codes == plain.codes).all()
