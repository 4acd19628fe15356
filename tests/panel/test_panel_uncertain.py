"""Censored and misclassified visits, against sums over every path of true states."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from panels import read, simulated
from scipy.linalg import expm
from support import DATA

from markovlik.errors import DataError, LimitError, ModelError
from markovlik.panel import compare_panels, fit_panel, runs, search
from markovlik.panel.likelihood import PanelLikelihood

TABLE = pd.read_csv(DATA / "peers" / "visits.csv")
SHORT = TABLE[TABLE.groupby("subject").cumcount().between(1, 3) | (TABLE["both"] == 99)]
SHORT = SHORT[SHORT.groupby("subject")["both"].transform(lambda x: len(x) > 1 and x.iloc[0] < 3)]
MODEL = {"allowed": ["1-2", "1-4", "2-1", "2-3", "3-2", "3-4"], "exact": [4]}
CODES = {98: [2, 3], 99: [1, 2, 3]}
ERRORS = ["1-2", "2-1", "2-3", "3-2"]


@pytest.fixture(scope="module")
def rich():
    panel = read(SHORT, state="both")
    options = {"covariates": {"age": ["1-2", "3-4"]}, "change_times": [1.5], "changing": ["3-4"]}
    return fit_panel(panel, **MODEL, **options, censored=CODES, misclassified=ERRORS)


def path_chances(fit, rows):
    """The joint chance of a subject's later records and each path of true states."""
    # The tables show a rate that has drifted down as 0, so these are the fit's raw values.
    model, theta = fit.model, fit.sandwich.theta[0]
    x = model.setting({"age": rows["age"].iloc[0]})[None]
    early, late = (
        np.tensordot(model.rates(model.z(x, np.array([period]))[0], theta), model.E, 1) / model.unit
        for period in (0, 1)
    )
    e = model.confusion(theta)
    steps, times = [], rows["time"].to_numpy()
    for low, high, label in zip(times, times[1:], rows["both"].iloc[1:], strict=False):
        cut = np.clip(1.5, low, high)
        P = expm(early * (cut - low)) @ expm(late * (high - cut))
        P = P @ (early if high <= 1.5 else late) if label == 4 else P
        steps.append(P * e[:, np.subtract(CODES.get(label, [label]), 1)].sum(axis=1))
    # These subjects were chosen for a first record of 1 or 2.
    first = (
        model.starting.chances(theta)[0, :3] * e[:3, rows["both"].iloc[0] - 1] / e[:3, :2].sum(1)
    )
    paths = np.array(list(product(range(3), *[range(4)] * len(steps))))
    later = np.prod([M[paths[:, i], paths[:, i + 1]] for i, M in enumerate(steps)], axis=0)
    return paths, first[paths[:, 0]] / first.sum() * later


def test_likelihood_and_true_states_by_enumeration(rich):
    total, found = 0, rich.true_states().table.astype({"subject": int}).groupby("subject")
    for subject, rows in SHORT.groupby("subject"):
        paths, chances = path_chances(rich, rows)
        total += np.log(chances.sum())
        own = found.get_group(subject)
        assert own["likeliest"].astype(int).tolist() == (paths[chances.argmax()] + 1).tolist()
        assert own["P(2)"].to_numpy() == pytest.approx(chances @ (paths == 1) / chances.sum())
    assert rich.loglik == pytest.approx(total)


def test_derivatives_and_scores(rich, monkeypatch):
    random, f = np.random.default_rng(0), PanelLikelihood(rich.model, rich.panel)
    direction, shift = random.normal(size=(2, rich.n_parameters))
    theta = rich.sandwich.theta[0] + 0.3 * shift
    _, gradient, hessian = f.evaluate(theta)
    up, down = (f.evaluate(theta + h * direction) for h in (1e-5, -1e-5))
    assert gradient @ direction == pytest.approx((up[0] - down[0]) / 2e-5, abs=1e-5)
    assert hessian @ direction == pytest.approx((up[1] - down[1]) / 2e-5, abs=1e-5)
    alone = rich.panel.take(np.flatnonzero(rich.panel.subject == 7), "")
    own, n = PanelLikelihood(rich.model, alone).evaluate(theta)[1], rich.panel.n_subjects
    lost = (n - 1) / (n - 2)  # for one covariate
    assert f.scores(theta).sums[7] == pytest.approx(own * np.sqrt(lost))
    monkeypatch.setattr(runs, "CELLS", 20_000)
    assert PanelLikelihood(rich.model, rich.panel).evaluate(theta)[2] == pytest.approx(hessian)


def test_a_pilot_search_keeps_runs_whole(monkeypatch):
    panel = read(TABLE, state="recorded")
    want = fit_panel(panel, **MODEL, misclassified=ERRORS).loglik
    monkeypatch.setattr(search, "PILOT", 300)
    assert fit_panel(panel, **MODEL, misclassified=ERRORS).loglik == pytest.approx(want)


def test_a_code_for_any_state_is_a_visit_left_out():
    table = simulated([[0, 0.5], [0.4, 0]]).astype({"state": str})
    table.loc[table.index % 7 == 0, "state"] = "0 unknown"
    coded = fit_panel(read(table), censored={"0 unknown": [1, 2]})
    plain = fit_panel(read(table, missing="0 unknown"))
    assert coded.loglik == pytest.approx(plain.loglik)
    assert coded.rates().table["SE"].tolist() == pytest.approx(plain.rates().table["SE"].tolist())
    assert "censored before any known state: 43 visits" in str(coded)


def test_checks_pass_the_right_model_and_fail_one_without_errors():
    table = simulated([[0, 0.2, 0], [0, 0, 0.2], [0, 0.1, 0]], 3_000, 6)
    wrong = (np.random.default_rng(1).random(len(table)) < 0.15) & table["subject"].duplicated()
    table.loc[wrong & (table["state"] == "2"), "state"] = "1"
    right, naive = (
        fit_panel(read(table), allowed=["1-2", "2-3", "3-2", *more], misclassified=errors)
        for more, errors in (([], ["2-1"]), (["2-1"], []))
    )
    low, high = right.misclassification(confidence_level=0.999).table.loc[
        ("2", "1"), ["low", "high"]
    ]
    assert low < 0.15 < high
    residuals = [fit.end_states().table["residual"].abs().max() for fit in (right, naive)]
    assert residuals[0] < 3 < 4 < residuals[1]
    shares = right.prevalence([1, 3, 5]).table
    assert shares["observed"].to_numpy() == pytest.approx(shares["expected as recorded"], abs=0.03)


def test_an_error_that_never_happens_is_on_the_boundary():
    panel = read(simulated([[0, 0.3], [0, 0]]))
    plain, fit = fit_panel(panel), fit_panel(panel, misclassified=["2-1"], first_true=True)
    assert fit.misclassification().table.iloc[0, [0, -1]].tolist() == [0, "no error"]
    assert 0 < fit.misclassification().table["high"].item() < 1
    assert fit.reasons["odds of 2 as 1"].startswith("No error")
    test = compare_panels([plain, fit]).tests.iloc[0]
    assert (test["p-value"], test["law"]) == (1, "½χ²(0) + ½χ²(1)")


def test_the_first_visit_that_no_true_path_explains_is_named():
    rows = [("a", 1), ("a", 2), ("b", 1), ("b", 3), ("b", 9), ("b", 1), ("c", 1), ("c", 3)]
    panel = read(pd.DataFrame(rows, columns=["subject", "state"]).assign(time=range(8)))
    with pytest.raises(DataError, match=r"Subject 'b', lines . and .: goes from '9' to '1'"):
        fit_panel(panel, allowed=["1-2", "2-3"], censored={9: [1, 2, 3]}, misclassified=["2-1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"censored": [99]}, "takes a dict"),
        ({"censored": {97: [1]}}, "no state '97'"),
        ({"censored": {98: [99], 99: [1]}}, "no state '99'"),
        ({"censored": {98: [], 99: [1]}}, "Name the states"),
        ({"censored": CODES, "misclassified": ["3-4"]}, "exactly timed"),
        ({"censored": CODES, "exact_times": True}, "every state is known"),
    ],
)
def test_bad_descriptions_are_refused(options, message):
    with pytest.raises(ModelError, match=message):
        fit_panel(read(TABLE, state="coded"), **MODEL, **options)


def test_codes_with_other_meanings_are_other_data():
    panel = read(TABLE, state="coded")
    fits = [fit_panel(panel, **MODEL, censored=CODES | {98: x}) for x in ([2, 3], [1, 2, 3])]
    with pytest.raises(DataError, match="different meanings"):
        compare_panels(fits)


def test_too_long_a_run_is_refused(monkeypatch):
    monkeypatch.setattr(runs, "MAX_UNCERTAIN_CELLS", 1_000)
    with pytest.raises(LimitError, match="7 visits in a row"):
        fit_panel(read(TABLE, state="recorded"), **MODEL, misclassified=ERRORS)
