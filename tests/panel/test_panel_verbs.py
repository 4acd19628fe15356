"""score, predict, forecast, simulate and check, on each kind of panel."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from panels import MODEL, cohort_fit, read, simulated
from support import DATA

from markovlik.errors import DataError, ModelError
from markovlik.panel import example, fit_panel, read_panel, simulate_panel

MOVES = {"allowed": ["1-2", "1-4", "2-1", "2-3", "3-2", "3-4"]}
ERRORS = {"misclassified": ["2-1", "2-3"], "exact": [4]}
KINDS = {
    "plain": ("visits", "state", {}),
    "deaths": (
        "visits",
        "state",
        {"exact": [4], "covariates": {"age": ["3-4"]}, "change_times": [3], "changing": ["1-2"]},
    ),
    "censored": ("visits", "coded", {"exact": [4], "censored": {98: [2, 3], 99: [1, 2, 3]}}),
    "misclassified": ("visits", "recorded", ERRORS),
    "log": ("moves", "state", {"exact_times": True, "covariates": ["arm"], "until": 20}),
    "log, trend": ("moves", "state", {"exact_times": True, "trend": True}),
}


@cache
def fitted(kind):
    file, column, options = KINDS[kind]
    table = pd.read_csv(DATA / "peers" / f"{file}.csv")
    if kind == "misclassified":
        table = table[table["time"] > 0]
    return table, fit_panel(read(table, state=column), **MOVES, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_the_scores_of_two_halves_add_up_to_the_log_likelihood(kind):
    table, fit = fitted(kind)
    fit = pickle.loads(pickle.dumps(fit))
    halves = [fit.score(table[table["subject"] % 2 == i]).loglik for i in (0, 1)]
    assert sum(halves) == pytest.approx(fit.loglik) == fit.score(fit.panel).loglik


@pytest.mark.parametrize("kind", ["plain", "misclassified"])
def test_the_predicted_chances_of_what_happened_multiply_to_the_score(kind):
    table, fit = fitted(kind)
    living = read(table[table["state"] < 4], state=KINDS[kind][1], states=list("1234"))
    laws = fit.predict(living).to_numpy()
    assert laws.sum(axis=1) == pytest.approx(1)
    chances = laws[np.arange(len(laws)), living.state[living.opening + 1]]
    assert np.log(chances).sum() == pytest.approx(fit.score(living).loglik)


def test_a_log_predicts_where_a_move_would_lead():
    fit = fitted("log")[1]
    first = fit.predict().iloc[0]
    want = fit.next_states({"arm": fit.panel.covariates["arm"][0]}).table["probability"]["1"]
    assert first[want.index].to_numpy() == pytest.approx(want.to_numpy())


@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_to_simulated_visits_finds_the_parameters(kind):
    table, fit = fitted(kind)
    like = pd.concat(table.assign(subject=table["subject"] + 1000 * i) for i in range(5))
    new = fit.simulate(rng=1, like=like)
    options = {key: x for key, x in KINDS[kind][2].items() if key != "until"}
    again = fit_panel(new, **MOVES, **options)
    ends = again.intervals(confidence_level=0.999).iloc[: len(fit.model.leading)]
    truth = fit.estimate[ends.index]
    assert ((ends["low"] < truth) & (truth < ends["high"])).all()
    assert again.check().grade != "fails"
    assert np.array_equal(fit.simulate(rng=2).time, fit.simulate(rng=2).time)


def test_a_forecast_goes_on_from_each_subjects_last_visit():
    table, fit = fitted("deaths")
    own = table[(table["subject"] == 2)].head(2).assign(age=[1.5, np.nan])
    last = own.iloc[-1]
    for at in ({}, {"age": -1}):
        want = fit.matrix(4, {"age": 1.5} | at, time=last["time"]).iloc[int(last["state"]) - 1]
        assert fit.forecast(own, [0, 4], at).loc["2", 4].to_numpy() == pytest.approx(
            want.to_numpy()
        )
    assert fit.forecast(2, 4).iloc[0].to_numpy() == pytest.approx(fit.matrix(4).loc["2"].to_numpy())
    with pytest.raises(ModelError, match="no state 'ill'"):
        fit.forecast("ill", 1)


def test_a_forecast_after_doubtful_visits_starts_from_the_true_states():
    fit = fitted("misclassified")[1]
    last = fit.true_states().table.groupby("subject", sort=False).tail(1).filter(like="P(")
    assert fit.forecast(fit.panel, 2).to_numpy() == pytest.approx(
        last.to_numpy() @ fit.matrix(2).to_numpy(), abs=1e-6
    )


def test_an_impossible_subject_spoils_no_other():
    fit = fit_panel(read(simulated([[0, 0.3, 0], [0, 0, 0.3], [0, 0, 0]])), allowed=["1-2", "2-3"])
    rows = [("a", 0, 2), ("a", 1, 1), ("a", 2, 1), ("b", 0, 1), ("b", 1, 2)]
    found = fit.score(pd.DataFrame(rows, columns=["subject", "time", "state"]))
    assert found.table["loglik"].tolist() == [
        -np.inf,
        pytest.approx(np.log(fit.matrix(1).iloc[0, 1])),
    ]
    assert "no chance to the visits of 'a'" in repr(found)


def test_new_dates_keep_their_place_in_the_calendar():
    table = simulated([[0, 0.5], [0.4, 0]], 100)
    table["time"] = pd.to_datetime((table["time"] * 1e7).round(), unit="s")
    fit = fit_panel(read(table), change_times=["1970-09-01"])
    late = table[table.groupby("subject")["time"].transform("min") > "1970-04-01"]
    own = fit.score(late).table["loglik"]
    assert own.to_numpy() == pytest.approx(fit.score(table).table["loglik"][own.index].to_numpy())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.assign(state="lost"), "knows only 'well'"),
        (lambda x: x.assign(arm="placebo"), "knows only 'control'"),
        (lambda x: x.drop(columns="arm"), "no covariate 'arm'"),
        (lambda x: read(x.rename(columns={"years": "months"}), time="months"), "per year"),
        (lambda x: x["state"].tolist(), "not as a list"),
    ],
)
def test_visits_that_do_not_suit_the_fit_are_refused(change, message):
    fit = fit_panel(example.cohort(), **MODEL, covariates={"arm": ["well-mild"]})
    with pytest.raises(DataError, match=message):
        fit.score(change(example.cohort_table(subjects=5)))


def test_the_verdict_names_what_is_wrong():
    rates = np.exp(1.2 * np.random.default_rng(1).normal(size=(500, 2, 2))) * 0.4
    differing = fit_panel(read(simulated(rates, 500, 10))).check()
    assert differing.grade == "fails" and differing.pvalues["memory"] < 0.01
    untimed = fit_panel(example.cohort(), allowed=example.MOVES).check()
    assert untimed.grade == "fails" and "'dead'" in untimed.reasons
    assert fit_panel(read(simulated([[0, 0.5], [0.4, 0]]))).check().grade == "holds"
    assert fit_panel(read(simulated([[0, 0.5], [0.4, 0]], 4))).check().grade == "unchecked"
    assert cohort_fit().check().pvalues.keys() == {"gaps", "memory"}


def test_what_the_visits_do_not_determine_is_not_forecast():
    table = simulate_panel([[0, 0.4], [0.6, 0]], [[0, 1]] * 300, rng=1)
    fit = fit_panel(read(table), allowed=["1-2", "2-1"])
    laws = fit.forecast(
        table[table["state"] == "1"].head(2).assign(subject=1, time=[0, 1]), [0.3, 1]
    )
    assert laws.iloc[0].isna().all()
    assert laws.iloc[1, 1] == pytest.approx(fit.panel.counts[0, 1] / 300, abs=1e-4)


def test_survival_times_alone_leave_no_visit_to_check():
    lives = [2.0, 0.5, 1.5]
    rows = [row for i, t in enumerate(lives) for row in [(i, 0, "alive"), (i, t, "dead")]]
    panel = read_panel(pd.DataFrame(rows, columns=["subject", "time", "state"]))
    fit = fit_panel(panel, exact=["dead"], exact_times=False)
    assert fit.generator.loc["alive", "dead"] == pytest.approx(len(lives) / sum(lives))
    assert fit.check().grade == "unchecked"
