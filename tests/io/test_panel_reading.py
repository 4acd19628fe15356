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


AT_RISK = """id,from,to,trans,Tstart,Tstop,status,arm
1,1,2,1,0,4,1,a
1,1,3,2,0,4,0,a
1,2,3,3,4,9,1,a
2,1,2,1,0,7,0,b
2,1,3,2,0,7,0,b
3,1,2,1,1,3,1,b
3,1,3,2,1,3,0,b
3,2,3,3,3,3,1,b
"""


def test_moves_at_risk_become_a_log_of_moves():
    panel = read_panel(AT_RISK.encode())
    assert panel.reading() == [
        "id 1: 1 at 0 → 2 at 4 → 3 at 9",
        "id 2: 1 at 0 → 1 at 7",
        "id 3: 1 at 1 → 3 at 3",
    ]
    assert panel.exact_times and list(panel.covariates) == ["arm"]
    assert "1 stay of no length" in panel.notes[1] and "'trans'" in panel.notes[2]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("1,1,3,2,0,4,0", "1,1,3,2,0,4,1", "line 3.*only one move"),
        ("1,2,3,3,4,9", "1,2,3,3,5,9", "line 4.*in '2' from 5.*to '2' at 4"),
        ("1,2,3,3,4,9", "1,1,3,3,4,9", "line 4.*in '1' from 4.*to '2' at 4"),
        ("1,2,3,3,4,9", "1,2,3,3,4,2", "line 4.*stops before it starts"),
        ("1,2,3,3,4,9", "1,2,3,3,4,", "line 4.*missing"),
    ],
)
def test_stays_that_do_not_join_up_are_refused(old, new, said):
    with pytest.raises(DataError, match=said):
        read_panel(AT_RISK.replace(old, new).encode())


def test_the_rates_of_moves_at_risk_are_events_over_exposure():
    table = pd.read_csv(INPUTS / "at_risk_rows_a.csv")
    moves = table.assign(time=table["Tstop"] - table["Tstart"]).groupby(["from", "to"]).sum()
    moves = moves[moves["status"] > 0]
    shuffled = table.sample(frac=1, random_state=1)
    for source in (INPUTS / "at_risk_rows_a.csv", shuffled):
        rates = fit_panel(read_panel(source)).rates().table["rate"]
        np.testing.assert_allclose(rates, moves["status"] / moves["time"], rtol=1e-5)
