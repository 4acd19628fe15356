"""Against R's msm: on simulated data (the recipe is tests/data/peers/msm.R), and on cav."""

import numpy as np
import pandas as pd
import pytest
from panels import read
from support import DATA, public, reference

from markovlik.panel import fit_panel, read_panel

PEERS = DATA / "peers"
MSM = pd.read_csv(PEERS / "msm.csv", index_col=[0, 1])["values"].sort_index()
MOVES = ["1-2", "1-4", "2-1", "2-3", "3-2", "3-4"]
DEATH = {"exact": [4]}
CENSORED = DEATH | {"censored": {98: [2, 3], 99: [1, 2, 3]}}
ERRORS = DEATH | {"misclassified": ["1-2", "2-1", "2-3", "3-2"], "first_true": True}
MODELS = {
    "snapshots": ("state", {}),
    "death": ("state", DEATH),
    "equal": ("state", DEATH | {"equal": [["1-2", "2-3"], ["2-1", "3-2"]]}),
    "covariates": ("state", DEATH | {"covariates": {"age": ["3-4"], "arm": ["1-2", "1-4"]}}),
    "change": ("state", DEATH | {"change_times": [4.005]}),
    "exact_times": ("state", {"exact_times": True}),
    "exact_times_by_arm": ("state", {"exact_times": True, "covariates": ["arm"]}),
    "censored": ("coded", CENSORED),
    "misclassified": ("recorded", ERRORS),
    "both": ("both", CENSORED | ERRORS | {"equal": [["2-1", "3-2"]]}),
    "first_states": ("recorded", ERRORS | {"first_true": False}),
}


@pytest.mark.parametrize("name", MODELS)
def test_simulated_data(name):
    column, options = MODELS[name]
    file = PEERS / ("moves.csv" if "exact_times" in options else "visits.csv")
    table = pd.read_csv(file)
    if name == "first_states":
        table = table[table.groupby("subject").cumcount() > 1]
    fit = fit_panel(read(table, state=column), allowed=MOVES, **options)
    want = {key: np.array(text.split(), float) for key, text in MSM[name].items()}

    def check(key, found, **tolerance):
        expected = want.pop(key)
        assert np.asarray(found, float).T.ravel() == pytest.approx(expected, **tolerance), key

    loglik = fit.loglik
    if name == "first_states":  # msm's likelihood holds the first records too
        first = np.bincount(fit.panel.state[fit.panel.entry])
        loglik = fit.objective + first @ np.log(first / first.sum())
        check("first_states", fit.first_states().table["probability"], rel=1e-3)
    check("minus2loglik", -2 * loglik, abs=1e-5)
    check("parameters", fit.n_parameters)
    rates = fit.rates({"age": 0} if "age" in fit.reference else None, robust=False).table
    check("rates", rates[["rate", "SE", "low", "high"]], rel=2e-3)
    if "ratios" in want:
        ratios = fit.hazard_ratios(robust=False).table[["ratio", "low", "high"]].to_numpy()
        order = np.argsort(np.argsort(want["ratios"][: len(ratios)]))
        check("ratios", ratios[np.argsort(ratios[:, 0])][order], rel=2e-3)
    if "errors" in want:
        check("errors", fit.misclassification().table["probability"], rel=1e-3)
    if "chances" in want:
        states = fit.true_states().table.astype({"subject": int}).sort_values(["subject", "time"])
        states = states[states.groupby("subject")["recorded"].transform("last") != "4"]
        check("chances", states.filter(like="P(").head(30), abs=1e-4)
    if "P5" in want:
        check("P5", fit.matrix(5), rel=1e-3)
        check("time_from_1_within_5", fit.time_in_states(5).table["time"]["1"][:4], rel=1e-3)
        check("time_to_death", fit.time_in_states().table["time"][3::4], rel=1e-3)
        check("next_states", fit.next_states().table["probability"], rel=1e-3)
    assert not want


CAV = reference("panel")
ROLES = {"subject": "PTNUM", "time": "years", "state": "state"}
CAV_MOVES = CAV["cav_panel"]["spec"]["allowed"]


def check_generator(fit, want):
    assert -2 * fit.loglik == pytest.approx(want["minus2loglik"], abs=1e-4)
    assert fit.generator.to_numpy() == pytest.approx(np.array(want["generator"]), rel=1e-3)
    errors = np.array(want["generator_se"])[tuple(fit.model.moves.T)]
    assert fit.rates().table["SE"].to_numpy() == pytest.approx(errors, rel=1e-2)


def test_cav_with_survivors_censored():
    cav = pd.read_csv(public("cav.csv"))
    cav.loc[~cav["PTNUM"].duplicated(keep="last") & (cav["state"] < 4), "state"] = 99
    fit = fit_panel(read_panel(cav, **ROLES), allowed=CAV_MOVES, **DEATH, censored={99: [1, 2, 3]})
    check_generator(fit, CAV["cav_censored"])


def test_cav_with_misclassification():
    panel, want = read_panel(public("cav.csv"), **ROLES), CAV["cav_misclassified"]
    fit = fit_panel(panel, allowed=["1-2", "1-4", "2-3", "2-4", "3-4"], **ERRORS)
    check_generator(fit, want)
    errors = np.array(want["errors"])[tuple(fit.model.errors.T)]
    assert fit.misclassification().table["probability"].to_numpy() == pytest.approx(errors, 1e-3)
    path = fit.true_states().table.query("subject == '100103'")["likeliest"]
    assert path.astype(int).tolist() == want["viterbi_100103"]


def test_cav_times_and_next_states():
    fit = fit_panel(read_panel(public("cav.csv"), **ROLES), allowed=CAV_MOVES, **DEATH)
    want, ever = CAV["cav_derived"], fit.time_in_states().table["time"].to_numpy()
    assert ever[:3] == pytest.approx(want["time_in_state_from_1"], rel=1e-4)
    assert ever[3::4] == pytest.approx(want["mean_time_to_4"][:3], rel=1e-4)
    within = fit.time_in_states(10).table["time"].to_numpy()[:4]
    assert within == pytest.approx(want["time_in_state_to_10"], rel=1e-4)
    moves = np.array(want["next_state"])[tuple(fit.model.moves.T)]
    assert fit.next_states().table["probability"].to_numpy() == pytest.approx(moves, rel=1e-3)
