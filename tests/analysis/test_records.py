"""Tests and verdicts on records that differ from one another. All the data are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import markovlik as mk
from benchmarks.levels import lives, pvalues, ragged, subjects


def grouped(**groups):
    """Data read from a long table with a group column."""
    frames = [
        pd.DataFrame({"id": np.repeat([f"{name}{i}" for i in range(len(x))], x.shape[1])}).assign(
            arm=name, state=np.array(["off", "on"])[x.ravel()]
        )
        for name, x in groups.items()
    ]
    return mk.read(pd.concat(frames, ignore_index=True), subject="id", state="state", group="arm")


NULLS = {
    "equal": lambda rng: [subjects(rng, 25, 40, 0.6), subjects(rng, 25, 40, 0.6)],
    "uneven": lambda rng: [subjects(rng, 5, 100, 0.6), ragged(rng, subjects(rng, 40, 100, 0.6))],
    "absorbed": lambda rng: [lives(rng, 4) for _ in range(6)],
}


@pytest.mark.parametrize("name", NULLS)
def test_groups_from_one_population_are_rejected_one_time_in_twenty(name):
    found = pvalues(lambda rng: mk.check_groups(dict(enumerate(NULLS[name](rng)))).pvalue, 250)
    assert len(found) == 250 and stats.binomtest((found <= 0.05).sum(), 250, 0.05).pvalue > 0.01


def test_alike_records_keep_the_power_of_chi_square():
    def both(rng):
        check = mk.check_groups({1: subjects(rng, 25, 60, 0), 2: subjects(rng, 25, 60, 0, 0.35)})
        return check.pvalue, stats.chi2.sf(check.x2, check.df)

    ours, plain = (pvalues(both, 100) <= 0.05).mean(axis=0)
    assert ours > 0.9 * plain > 0.5


def test_a_clear_difference_has_a_tiny_p_and_names_its_groups_and_move():
    rng = np.random.default_rng(1)
    arms = {"drug": subjects(rng, 25, 100, 0.3, 1.5), "placebo": subjects(rng, 25, 100, 0.3)}
    result = mk.analyse(grouped(**arms))
    assert result.groups.check.pvalue < 1e-10 and result.groups.differing == ["off→on"]
    before, after = arms["drug"][:, :-1], arms["drug"][:, 1:]
    assert result.groups.matrices.loc[("drug", "off"), "on"] == pytest.approx(
        after[before == 0].mean()
    )
    assert "'drug' against" in str(result).replace("\n", " ")
    assert len(json.loads(result.to_json())["Matrices by group"]["rows"]) == 4


def test_a_move_that_is_the_same_in_both_groups_is_seldom_named():
    def other_move(rng):
        data = grouped(a=subjects(rng, 8, 150, 0.5, 2), b=subjects(rng, 8, 150, 0.5))
        return mk.compare_groups(data).pvalues["on→off"]

    assert np.mean(pvalues(other_move, 60) <= 0.05) < 0.12


def test_a_group_of_one_record_speaks_for_itself_alone():
    rng = np.random.default_rng(1)
    check = mk.check_groups({"one": subjects(rng, 1, 600, 1), "many": subjects(rng, 20, 30, 1)})
    assert "nearly all of 'one'" in check.sentence


def test_records_that_differ_fail_their_own_check():
    verdict = mk.analyse(subjects(np.random.default_rng(1), 100, 60, 1.2)).verdict
    assert {"memory", "records"} <= set(verdict.failed) and "explain" in verdict.next_step
    assert verdict.shares["records"] > verdict.shares["memory"]


def test_a_season_fails_its_own_check():
    days = pd.date_range("2000-01-01", periods=5000)
    season = 2 * np.cos(2 * np.pi * np.arange(len(days)) / 365.2425)
    [wet] = subjects(np.random.default_rng(1), 1, len(days), 0, season)
    verdict = mk.analyse(mk.read(pd.DataFrame({"date": days, "state": wet}))).verdict
    assert {"memory", "cycles"} <= set(verdict.failed) and "a season" in str(verdict)
    assert verdict.shares["cycles"] > verdict.shares["memory"]


def test_the_verdict_doubts_a_true_model_at_most_one_time_in_twenty():
    found = pvalues(lambda rng: mk.analyse(subjects(rng, 10, 60, 0)).verdict.pvalue, 500)
    assert 0.01 < np.mean(found <= 0.05) <= 0.05


def test_a_record_with_no_step_changes_nothing_in_the_test_of_groups():
    rng = np.random.default_rng(1)
    groups = {name: rng.integers(2, size=(8, 30)).tolist() for name in "ab"}
    padded = groups | {"a": [*groups["a"], [0, None, 1]]}
    assert mk.check_groups(padded).pvalue == mk.check_groups(groups).pvalue


def test_constancy_holds_its_level_in_ragged_records_that_differ():
    def pvalue(rng):
        return mk.check_constancy(ragged(rng, subjects(rng, 30, 100, 0.6)), rng=rng).pvalue

    assert 0.02 < np.mean(pvalues(pvalue, 400) <= 0.05) <= 0.05
