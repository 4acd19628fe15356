import json

import numpy as np
import pandas as pd
import pytest
from support import INPUTS

from markovlik.errors import DataError, LimitError
from markovlik.io.questions import ChoiceError
from markovlik.panel import example, fit_panel, read_panel

EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
EXPECTED = EXPECTED.get("files", EXPECTED)


@pytest.mark.parametrize("name", ["panel_iso_dates.csv", "panel_day_first.csv"])
def test_dates(name):
    want, panel = EXPECTED[name], read_panel(INPUTS / name)
    assert (panel.states, panel.counts.tolist()) == (want["states"], want["pairs"])
    assert (panel.columns, panel.unit + "s") == (want["columns"], want["time_unit"])
    assert panel.n_subjects == want["subjects_with_intervals"] == want["subjects"] - panel.n_single
    assert panel.gaps.tolist() == [
        gap for gaps in want["interval_lengths"].values() for gap in gaps
    ]
    assert "nan" not in str(fit_panel(panel)).lower()


@pytest.mark.parametrize("name", ["panel_duplicate_time.csv", "panel_impossible_move.csv"])
def test_refusals_name_the_subject_and_lines(name):
    want = EXPECTED[name]
    with pytest.raises(DataError, match="lines {} and {}".format(*want["lines"])) as error:
        fit_panel(read_panel(INPUTS / name), allowed=want.get("allowed"))
    assert "'s2'" in str(error.value) and "s1" not in str(error.value)


def test_a_move_is_impossible_only_against_declared_moves():
    assert fit_panel(read_panel(INPUTS / "panel_impossible_move.csv")).n_parameters == 4


def test_whatever_is_left_out_is_counted():
    panel = read_panel(b"id,time,state\na,0,1\na,1,NA\na,3,2\na,3,2\nb,,1\nb,2,1\n,4,1\n")
    text = " ".join(str(panel).split())
    assert panel.gaps.tolist() == [3]
    for part in "3 rows, the first on line 3", "'a', lines 4 and 5", "no interval: 1 subject":
        assert part in text


def test_a_visit_without_a_covariate_is_bridged_unless_it_is_the_last():
    panel = read_panel(b"id,time,state,x\na,0,1,5\na,1,2,\na,3,1,6\na,7,2,\nb,0,1,\nb,1,2,4\n")
    complete = panel.complete(["x"])
    assert (complete.gaps.tolist(), complete.n_single) == ([3, 4], 1)
    assert "2 visits, the first on line 3" in complete.notes[-1]


def test_covariates_are_numeric_or_categorical_and_faults_wait_until_use():
    table = example.cohort_table(subjects=80)
    table = table.assign(site=table["subject"] % 3, dose=table["age"].astype(str), same=1)
    table.loc[4, "dose"] = "unknown"
    panel = read_panel(table, subject="subject", time="years", categorical=["site"])
    fit = fit_panel(panel, allowed=example.MOVES, covariates={"site": ["well-mild"]})
    effects = [effect for effect, _ in fit.hazard_ratios().table.index]
    assert effects == ["site: 1 against 0", "site: 2 against 0"]
    with pytest.raises(DataError, match="line 6, column 'dose'"):
        fit_panel(panel, covariates=["dose"])
    with pytest.raises(DataError, match="the same in every interval"):
        fit_panel(panel, covariates=["same"])


def test_rates_may_change_on_a_date():
    table = example.cohort_table(subjects=100)
    days = (table["years"] * 365).round() + table.groupby("subject").cumcount()
    table = table[["subject", "state"]]
    dated = read_panel(table.assign(date=pd.Timestamp("2010-01-01") + pd.to_timedelta(days, "D")))
    options = {"allowed": example.MOVES, "changing": ["well-mild"]}
    one = fit_panel(dated, change_times=["2012-01-01"], **options)
    two = fit_panel(read_panel(table.assign(day=days)), change_times=[730], **options)
    assert one.loglik == pytest.approx(two.loglik, abs=1e-9)


def test_files_that_are_not_panels_are_refused():
    with pytest.raises(DataError, match="no column of times"):
        read_panel(b"state\na\nb\na\n")
    with pytest.raises(ChoiceError, match="ambiguous"):
        read_panel(b"id,date,state\na,01/02/2020,x\na,03/04/2020,y\n")
    with pytest.raises(DataError, match="no subject has two visits"):
        read_panel(b"id,time,state\na,0,x\nb,1,y\n", subject="id")
    with pytest.raises(DataError, match="ever seen to change"):
        fit_panel(read_panel(b"id,time,state\na,0,x\na,1,x\nb,0,y\nb,2,y\n"))
    with pytest.raises(LimitError, match="40 states"):
        read_panel(pd.DataFrame({"time": np.arange(80), "state": np.arange(80) % 40}))
