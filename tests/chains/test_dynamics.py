import itertools
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INPUTS

import markovlik as mk
from markovlik.errors import DataError, NoEstimateError


def chain_of(P):
    labels = [str(i) for i in range(len(P))]
    return mk.fitted_chain(pd.DataFrame(P, labels, labels))


def test_reducible_counts_match_the_reference():
    expected = json.loads((INPUTS / "expected.json").read_text())["counts_reducible.csv"]
    chain = mk.fitted_chain(mk.fit(mk.read(INPUTS / "counts_reducible.csv")))
    closed = chain.classes[chain.classes["kind"] == "closed"]
    assert closed["states"].tolist() == expected["closed_classes"]
    assert closed["period"].tolist() == expected["class_periods"]
    np.testing.assert_allclose(chain.stationary.T, expected["stationary"], atol=1e-14)
    ends = [*expected["absorption_from_a"], expected["mean_steps_to_absorption_from_a"]]
    np.testing.assert_allclose(chain.absorption.loc["a"], ends)
    assert list(chain.stationary.columns) == [f"class {i}" for i in closed.index]


@given(st.integers(2, 7), st.integers(0, 10**6))
def test_any_chain_agrees_with_brute_force(k, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, (k, k)) * (rng.random((k, k)) < 0.3)
    weights[range(k), rng.integers(k, size=k)] += 1
    P = weights / weights.sum(axis=1, keepdims=True)
    chain = chain_of(P)
    for b in range(k):
        taboo = P * (np.arange(k) != b)
        visits, power = np.eye(k), taboo  # I + T + T² + ..., by doubling
        for _ in range(22):
            visits, power = visits + power @ visits, power @ power
        times = np.where(power.sum(axis=1) > 1e-9, np.inf, visits.sum(axis=1))
        np.testing.assert_allclose(chain.passage.iloc[:, b], times, rtol=1e-8)
    powers = [np.linalg.matrix_power(P, n) for n in range(1, 3 * k + 1)]
    limit = np.linalg.matrix_power((P + np.eye(k)) / 2, 2**20)
    for number, (states, kind, period) in chain.classes.iterrows():
        members = [int(state) for state in states]
        returns = [n + 1 for n, power in enumerate(powers) if power[members[0], members[0]] > 0]
        assert (0 if period is pd.NA else period) == np.gcd.reduce([0, *returns])
        assert (kind == "closed") == (limit[members[0], members[0]] > 1e-9)
        if kind == "closed":
            name = f"class {number}" if len(chain.classes) > 1 else "π"
            np.testing.assert_allclose(chain.stationary[name], limit[members[0]], atol=1e-8)
            outside = chain.absorption.index.astype(int)
            chance = limit[np.ix_(outside, members)].sum(axis=1)
            name = ", ".join(map(str, members[:3])) + (", …" if len(members) > 3 else "")
            np.testing.assert_allclose(chain.absorption[name], chance, atol=1e-8)
    np.testing.assert_allclose(chain.forecast("0", 5).loc[5], powers[4][0], atol=1e-14)


def test_passage_times_of_a_long_walk_keep_their_accuracy_in_both_directions():
    k, p = 50, Fraction(1, 10)
    passage = chain_of(mk.models.reflecting_walk(k).matrix([0.1])).passage
    up, down = [Fraction(1)], [Fraction(1)]
    for _ in range(k - 2):
        up.append((1 + (1 - p) * up[-1]) / p)
        down.append((1 + p * down[-1]) / (1 - p))
    assert passage.iloc[0, -1] == pytest.approx(float(sum(up)), rel=1e-12)
    assert passage.iloc[-1, 0] == pytest.approx(float(sum(down)), rel=1e-12)
    assert passage.iloc[-3, -4] == pytest.approx(float(down[2]), rel=1e-12)


def test_a_row_never_left_is_neither_uniform_nor_absorbing():
    fit = mk.fit(mk.read(INPUTS / "text_words_last_only.txt"))
    chain = mk.fitted_chain(fit)
    assert chain.unknown == ["paid"] and chain.stationary.empty
    assert set(chain.classes["kind"]) == {"undetermined"}
    assert np.isnan(chain.passage.loc["cart", "home"]) and chain.passage.loc["paid"].isna().all()
    laws = chain.forecast("cart", 3)
    assert laws.loc[1, "paid"] == 0.5 and laws.loc[2:].isna().all(axis=None)
    assert "No row could be estimated for 'paid'" in str(chain) and "nan" not in str(chain)
    with pytest.raises(NoEstimateError, match="paid→home"):
        chain.loglik(["cart", "paid", "home"])

    declared = mk.fitted_chain(fit, absorbing=["paid"])
    assert not declared.unknown and declared.classes["period"].iloc[-1] == 1
    assert declared.passage.loc["cart", "home"] == np.inf
    np.testing.assert_allclose(chain.passage["paid"].drop("paid"), declared.absorption.iloc[:, -1])
    with pytest.raises(DataError, match="cannot be absorbing"):
        mk.fitted_chain(fit, absorbing=["cart"])


def test_likelihoods_of_all_new_sequences_sum_to_one():
    chain = mk.fitted_chain(mk.fit("ABCABBCCAACB"))
    paths = ("B" + "".join(rest) for rest in itertools.product("ABC", repeat=3))
    assert sum(np.exp(chain.loglik(path)) for path in paths) == pytest.approx(1)
    assert chain.loglik("BA") == -np.inf and chain.score("BA").ruled_out == ["B→A"]
    with pytest.raises(DataError, match="'Z'"):
        chain.loglik("ABZ")


def test_counts_are_refused_as_a_transition_matrix():
    with pytest.raises(DataError, match="sum to 1"):
        chain_of([[3, 1], [2, 2]])


def test_the_stationary_law_of_many_states_keeps_its_relative_accuracy():
    up = np.eye(450, k=1) * 0.3 + np.eye(450, k=-1) * 0.6
    law = chain_of(up + np.diag(1 - up.sum(axis=1))).stationary["π"]
    np.testing.assert_allclose(law, 0.5 ** np.arange(1, 451), rtol=1e-10)
