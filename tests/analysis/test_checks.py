import json
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import public, reference

from markovlik.analysis import homogeneity
from markovlik.analysis.checks import (
    check_chain,
    check_constancy,
    check_first_order,
    check_groups,
    check_independence,
)
from markovlik.analysis.divisions import cycles_of
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.io import as_data, counts
from markovlik.numerics import chain
from markovlik.order.contingency import Tables
from markovlik.prediction.steps import Steps

RARE = np.array([[94, 4, 1, 1], [10, 85, 4, 1], [20, 5, 70, 5], [30, 5, 5, 60]]) / 100


def same(check, expected):
    found = check.g2, check.x2, check.df
    assert found == pytest.approx((expected["G2"], expected["X2"], expected["df"]), rel=1e-9)


@pytest.mark.parametrize(
    ("name", "half", "blocks"), [("rain", 548, "4 blocks"), ("holson", 500, "10 waves")]
)
def test_statistics_match_r(name, half, blocks):
    frame, expected = pd.read_csv(public(f"{name}.csv")), reference("tables")[name]
    x = frame["rain"].to_numpy() if name == "rain" else frame.filter(like="time").to_numpy()
    checks = check_chain(x, groups={"first": x[:half], "rest": x[half:]})
    same(checks.independence, expected["order0_vs_1"])
    same(checks.first_order, expected["order1_vs_2"])
    same(checks.constancy, expected["stationarity_" + blocks.replace(" ", "_")])
    same(checks.groups, expected["homogeneity"])
    assert checks.constancy.compared == blocks
    assert ("the records differ" in checks.constancy.note) == (name == "holson")


def near_five_percent(rejected):
    return abs(np.mean(rejected) - 0.05) < 3 * np.sqrt(0.05 * 0.95 / len(rejected))


def sticky(k, stay, rng):
    return stay * np.eye(k) + (1 - stay) * (0.7 * rng.dirichlet(np.ones(k), size=k) + 0.3 / k)


def test_the_tests_of_order_hold_their_level_where_chi_square_does_not():
    rng = np.random.default_rng(1)
    P = sticky(12, 0, rng)
    for test, law in [(check_independence, P[0]), (check_first_order, P)]:
        checks = [test(x) for x in chain.sample(law, 200, 600, rng)]
        assert near_five_percent([check.rejected for check in checks])
    assert not near_five_percent([stats.chi2.sf(c.g2, c.df) <= 0.05 for c in checks])


@pytest.mark.parametrize("test", [check_constancy, check_groups])
@pytest.mark.parametrize(
    "P", [RARE, sticky(12, 0.8, np.random.default_rng(1))], ids=["rare", "sticky"]
)
def test_parts_hold_their_level_where_visits_come_in_clumps(P, test, monkeypatch):
    monkeypatch.setattr(homogeneity, "_STEPS", 1)  # 99 simulations for each p-value
    rng, paths = np.random.default_rng(1), chain.sample(P, 200, 300, rng=2)
    cases = [x if test is check_constancy else {"a": x[:60], "b": x[60:]} for x in paths]
    made = []
    for case in cases:
        with suppress(NoEstimateError):
            made.append(test(case, rng=rng))
    assert len(made) > 290 and near_five_percent([check.rejected for check in made])


def test_the_plain_moment_test_fails_on_clumps(monkeypatch):
    monkeypatch.setattr(homogeneity, "_HARMLESS", np.inf)
    paths = chain.sample(sticky(12, 0.8, np.random.default_rng(1)), 400, 50, rng=2)
    assert np.mean([check_constancy(x).rejected for x in paths]) > 0.7


def test_a_simulated_pvalue_repeats_and_finds_a_change():
    rng = np.random.default_rng(1)
    before, after = (chain.sample(sticky(6, stay, rng), 300, rng=rng)[0] for stay in (0.9, 0.5))
    same_chain = check_constancy([*before[:100], None, *before[100:]])
    assert same_chain.pvalue > 0.05
    assert check_constancy(before).pvalue == check_constancy(before).pvalue
    changed = check_constancy(np.r_[before, after])
    assert changed.note and changed.rejected


def test_records_that_end_in_a_state_never_left_are_simulated():
    rng = np.random.default_rng(1)
    lives = [["well"] * rng.geometric(0.1) + ["dead"] for _ in range(12)]
    check = check_groups({i: [life] for i, life in enumerate(lives)})
    assert "simulations" in check.note and check.pvalue > 0.05


def test_data_too_long_to_simulate_leave_out_the_clumped_states(monkeypatch):
    monkeypatch.setattr(homogeneity, "_MOST_SIMULATED", 0)
    P = np.array([[0.5, 0.4995, 0.0005], [0.5, 0.4995, 0.0005], [0.01, 0.01, 0.98]])
    monkeypatch.setattr(homogeneity, "_CALM", 1)
    checks = [check_constancy(x) for x in chain.sample(P, 10_000, 400, rng=1)]
    assert np.mean(["2 of 3 states" in check.note for check in checks]) > 0.7
    assert near_five_percent([check.rejected for check in checks])
    assert "too seldom" in check_chain(("A" * 200 + "B" * 300) * 2).constancy.reason


def test_waves_hold_their_level_out_of_equilibrium():
    panels = chain.sample(RARE, 8, 60 * 400, rng=2, start=3).reshape(400, 60, 8)
    assert near_five_percent([check_constancy(panel).rejected for panel in panels])


def test_a_change_and_a_difference_are_found():
    before, after = chain.sample(RARE, 2000, rng=1)[0], chain.sample(RARE[::-1], 2000, rng=2)[0]
    checks = check_chain(np.r_[before, after], groups={"before": before, "after": after})
    assert checks.independence.rejected and checks.constancy.rejected and checks.groups.rejected


def test_waves_of_ragged_records_with_gaps_match_a_plain_count():
    rng = np.random.default_rng(3)
    records = [list(rng.choice([0, 1, 2, None], size=rng.integers(1, 9))) for _ in range(200)]
    stack = np.zeros((3, 7, 3), int)
    for record in records:
        for wave in range(len(record) - 1):
            if None not in record[wave : wave + 2]:
                stack[record[wave], wave, record[wave + 1]] += 1
    check, expected = check_constancy(records), Tables.from_dense(stack)
    assert (check.g2, check.df) == pytest.approx((expected.g2, expected.df))


def test_records_that_differ_are_not_taken_for_a_change_in_time():
    records = [list("AAAABBBB" * 100 + "A"), list("AABB" * 200 + "A")]
    assert check_constancy(records).g2 == pytest.approx(0, abs=1e-9)


def test_groups_are_matched_by_label():
    one, other = "AABABBBA" * 9, "BBCBCCAB" * 9
    expected = Tables.from_dense(
        np.stack([as_data(x).with_states(list("ABC")).counts(2) for x in (one, other)], axis=1)
    )
    groups = {"one": one, "other": as_data(other).with_states(list("CBA"))}
    assert check_groups(groups).g2 == pytest.approx(expected.g2)


def test_a_test_that_cannot_be_made_carries_its_reason():
    table = counts([[30, 10], [10, 50]])
    checks = check_chain(table)
    assert checks.independence.rejected
    for check, word in zip(checks.all[1:], ["three", "when", "two groups"], strict=True):
        assert word in check.reason and np.isnan(check.pvalue) and not check.rejected
    assert "nan" not in str(checks).lower() and "<NA>" not in checks._repr_html_()
    assert json.loads(checks.to_json())
    with pytest.raises(NoEstimateError, match="three"):
        check_first_order(table)
    assert "too regular" in check_chain("AB" * 50).first_order.reason
    assert all(check.reason for check in check_chain("A").all)


@pytest.mark.parametrize("blocks", [1, 2.5, "4", 10**9])
def test_bad_blocks_are_refused(blocks):
    with pytest.raises(MarkovlikError, match="blocks"):
        check_chain("ABBA" * 20, blocks=blocks)


@pytest.mark.parametrize(
    ("length", "periods"), [(16, []), (28, [7]), (60, [7, 12]), (96, [7, 12, 24])]
)
def test_a_guessed_period_must_fit_four_times_into_the_records(length, periods):
    data = as_data(np.random.default_rng(1).integers(2, size=(5, length)))
    assert [cycle.period for cycle in cycles_of(Steps(data))] == periods
