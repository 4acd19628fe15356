"""First visits that are as fallible as the rest, and limits for a rate at 0."""

import numpy as np
import pandas as pd
import pytest
from panels import read, simulated
from scipy.linalg import expm
from scipy.optimize import minimize, minimize_scalar

from markovlik.errors import DataError, ModelError
from markovlik.panel import compare_panels, fit_panel

Q = [[0, 0.15, 0], [0, 0, 0.25], [0, 0, 0]]
ERRORS = np.array([[0.85, 0.15, 0], [0.1, 0.8, 0.1], [0, 0.1, 0.9]])
MODEL = {"allowed": ["1-2", "2-3"], "misclassified": ["1-2", "2-1", "2-3", "3-2"]}


def fallible(subjects, rng):
    random = np.random.default_rng(rng)
    table = simulated(
        Q, subjects, 6, rng, start=random.choice([1, 2, 3], subjects, p=[0.6, 0.3, 0.1])
    )
    # Nobody can tell that a subject has reached 3, so visits go on.
    times = np.cumsum(np.random.default_rng(rng).gamma(2, 0.5, (subjects, 6)), axis=1)
    who, true = np.arange(subjects).repeat(6), np.full((subjects, 6), 2)
    true[table["subject"] - 1, table.groupby("subject").cumcount()] = table["state"].cat.codes
    seen = (random.random((true.size, 1)) > ERRORS.cumsum(axis=1)[true.ravel()]).sum(axis=1)
    return pd.DataFrame({"subject": who, "time": times.ravel(), "state": seen + 1})


def holds(table, truth):
    return ((table["low"] < truth) & (np.array(truth) < table["high"])).all()


def test_the_truth_is_found_where_first_visits_cannot_be_trusted():
    panel, level = read(fallible(3000, 1)), {"confidence_level": 0.999}
    fit = fit_panel(panel, **MODEL)
    assert holds(fit.rates(**level).table, [0.15, 0.25])
    assert holds(fit.misclassification(**level).table, [0.15, 0.1, 0.1, 0.1])
    assert holds(fit.first_states(**level).table, [0.6, 0.3, 0.1])
    with pytest.raises(DataError, match="goes from '3' to '1'"):
        fit_panel(panel, **MODEL, first_true=True)


def test_subjects_may_be_enrolled_by_their_first_record():
    table = fallible(6000, 2)
    table = table[table.groupby("subject")["state"].transform("first") == 1]
    fit, level = fit_panel(read(table), **MODEL), {"confidence_level": 0.999}
    assert holds(fit.rates(**level).table, [0.15, 0.25])
    assert holds(fit.misclassification(**level).table, [0.15, 0.1, 0.1, 0.1])
    assert holds(fit.first_states(**level).table, [0.51 / 0.54, 0.03 / 0.54])


def test_a_covariate_is_tested_beside_the_first_states():
    panel = read(fallible(300, 3).assign(arm=lambda x: x["subject"] % 2))
    fits = [fit_panel(panel, **MODEL, covariates=x) for x in ([], ["arm"])]
    assert compare_panels(fits).tests["law"].tolist() == ["χ²(2)"]
    with pytest.raises(ModelError, match="first_true must be True or False"):
        fit_panel(panel, **MODEL, first_true="yes")


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_move_never_made_in_a_log_has_the_exact_poisson_limit(level):
    rows = [(i, t, s) for i in range(12) for t, s in [(0, "a"), (1 + i, "b"), (20, "b")]]
    panel = read(pd.DataFrame(rows, columns=["subject", "time", "state"]))
    fit = fit_panel(panel, allowed=["a-b", "b-a"], exact_times=True)
    exposure = sum(19 - i for i in range(12))
    high = fit.rates(confidence_level=level).table.loc["b → a", "high"]
    assert high == pytest.approx(-np.log((1 - level) / 2) / exposure, rel=1e-4)


def test_the_limit_between_visits_is_where_the_profile_has_fallen():
    panel = read(simulated([[0, 0.5], [1e-9, 0]], 40))
    fit, i = fit_panel(panel, allowed=["1-2", "2-1"]), panel.opening

    def cost(rate, back):
        P = expm(panel.gaps[:, None, None] * [[-rate, rate], [back, -back]])
        return -np.log(P[np.arange(len(i)), panel.state[i], panel.state[i + 1]]).sum()

    for kind, fall in ((None, -np.log(0.025)), ("profile", 3.841459 / 2)):
        high = fit.interval("2 → 1", kind=kind)[1]
        least = minimize_scalar(cost, bounds=(0.01, 50), args=(high,)).fun
        assert fit.loglik + least == pytest.approx(fall, abs=0.002)


@pytest.mark.parametrize(("subjects", "rng", "move"), [(20, 58, 1), (40, 103, 1), (40, 19, 4)])
def test_a_limit_lets_the_other_rates_come_back_from_zero(subjects, rng, move):
    truth = [[0, 1.1, 0, 0.2], [1.5, 0, 1.2, 0.05], [0, 0.7, 0, 0.5], [0, 0, 0, 0]]
    panel, (a, b) = read(simulated(truth, subjects, 6, rng)), np.nonzero(truth)
    fit = fit_panel(panel, allowed=list(zip(a + 1, b + 1, strict=True)), exact_times=False)
    row, i = fit.rates().table.iloc[move], panel.opening
    assert row["remark"] == "at 0"

    def cost(others):
        Q = np.zeros((4, 4))
        Q[a, b] = np.insert(others, move, row["high"])
        P = expm(panel.gaps[:, None, None] * (Q - np.diag(Q.sum(axis=1))))
        return -np.log(P[np.arange(len(i)), panel.state[i], panel.state[i + 1]]).sum()

    least = minimize(cost, np.ones(6), bounds=[(1e-6, 50)] * 6).fun
    assert fit.loglik + least == pytest.approx(-np.log(0.025), abs=0.005)
