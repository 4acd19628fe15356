"""Every verb on every family of fits, against sums over all paths and against simulation."""

import pickle
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import markovlik as mk
from markovlik.errors import DataError, ModelError, NoEstimateError, NotInModelError
from markovlik.prediction import sampling
from markovlik.prediction.steps import Steps

RECORDS, LENGTH = 60, 50


@cache
def table():
    """Simulated: two classes, regimes, a weekly cycle and a dose all move the odds of leaving."""
    rng, shape = np.random.default_rng(1), (RECORDS, LENGTH)
    dose, days = rng.normal(size=shape), np.arange(LENGTH)
    regime = (rng.random(shape) < 0.04).cumsum(axis=1) % 2
    odds = (
        rng.choice([-2.2, 0.5], (RECORDS, 1))
        + 1.5 * regime
        - 1
        + 0.5 * dose
        + np.cos(days * 2 * np.pi / 7)
    )
    moves = rng.random(shape) < expit(odds)
    x = (np.cumsum(moves, axis=1) - moves + rng.integers(2, size=(RECORDS, 1))) % 2
    who, time = np.indices(shape).reshape(2, -1)
    columns = {"id": who, "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(time, "D")}
    columns |= {"state": np.array(["dry", "wet"])[x.ravel()], "dose": dose.ravel()}
    return pd.DataFrame(columns | {"arm": np.array(["x", "y"])[who % 2]})


def read(frame):
    return mk.read(frame, subject="id", time="date", state="state", group="arm", step=1)


@cache
def data():
    """With a few gaps, at which runs end and regimes go on."""
    return read(table().drop(index=[7, 120, 121, 400]))


WEEK = {"season": 1, "period": 7}
FAMILIES = {
    "chain": mk.fit,
    "two-state by QL": lambda x: mk.fit(x, mk.models.two_state(), "QL"),
    "noisy": lambda x: mk.fit(x, mk.models.noisy_two_state()),
    "independence": lambda x: mk.fit_order(x, 0),
    "order": lambda x: mk.fit_order(x, 3, merge=True),
    "terms": lambda x: mk.fit_covariates(x, ["dose:arm"], trend=True, **WEEK),
    "past": lambda x: mk.fit_covariates(x, "dose", order=3, duration=True, shared=True),
    "classes": lambda x: mk.fit_mixture(x, starts=6),
    "classes, terms": lambda x: mk.fit_mixture(x, starts=6, covariates="dose", duration=True),
    "regimes": lambda x: mk.fit_hidden(x, starts=6),
    "regimes, order 2": lambda x: mk.fit_hidden(x, order=2, starts=6),
    "regimes, terms": lambda x: mk.fit_hidden(x, order=1, starts=6, **WEEK),
}
each_family = pytest.mark.parametrize("family", FAMILIES)


@cache
def fitted(family):
    return FAMILIES[family](data())


def chances_of_what_happened(fit, new):
    steps = Steps(new)
    return fit.predict(new).to_numpy()[np.arange(len(steps)), steps.following]


@each_family
def test_every_verb_on_every_family(family):
    fit = fitted(family)
    score, predicted = fit.score(data()), fit.predict(data())
    assert predicted.shape == (data().n_pairs, 2) and list(predicted) == ["dry", "wet"]
    assert predicted.sum(axis=1).to_numpy() == pytest.approx(1)
    assert np.log(chances_of_what_happened(fit, data())).sum() == pytest.approx(score.loglik)
    if fit.method == "ML":
        assert score.loglik == pytest.approx(fit.loglik)
        assert fit.bic == pytest.approx(fit.n_parameters * np.log(len(predicted)) - 2 * fit.loglik)
    some = data().select([3, 9])
    assert fit.score(some).table.to_numpy() == pytest.approx(score.table.iloc[[3, 9]].to_numpy())

    assert fit.forecast(["dry", "wet", "wet"], 5).sum(axis=1).to_numpy() == pytest.approx([1] * 5)
    new = fit.simulate(rng=1)
    assert (new.names, new.n_pairs, list(new.groups)) == (data().names, data().n_pairs, ["x", "y"])
    assert (new.runs[0] == data().runs[0]).all() and list(new.columns) == list(data().columns)
    assert sum(group.counts(2) for group in new.groups.values()) == pytest.approx(new.counts(2))
    assert (new.codes == fit.simulate(rng=1).codes).all() and "simulated" in new.notes[0]
    assert fit.simulate(rng=1, n=40, start="wet").reading(1, 1) == ["record 1: wet → …"]
    assert fit.simulate(rng=1, like=some).names == some.names

    assert fit.check().grade in ("holds", "doubtful", "fails")
    assert fit.plot().data and "0x" not in repr(fit)
    assert pickle.loads(pickle.dumps(fit)).score(some).loglik == fit.score(some).loglik


@each_family
def test_a_forecast_is_the_sum_over_all_futures(family):
    fit, record = fitted(family), table().query("id == 5").iloc[:12]
    record = record.assign(dose=np.append(record["dose"][:8], [record["dose"].iloc[8]] * 4))
    futures = list(product(["dry", "wet"], repeat=3))
    records = [record.assign(id=i, state=[*record["state"][:9], *x]) for i, x in enumerate(futures)]
    each = (
        chances_of_what_happened(fit, read(pd.concat(records))).reshape(8, 11)[:, 8:].prod(axis=1)
    )
    wet = each @ (np.array(futures) == "wet")
    assert fit.forecast(read(record.iloc[:9]), 3)["wet"].to_numpy() == pytest.approx(wet)


@each_family
def test_simulated_steps_have_the_chances_that_the_fit_gives_them(family):
    """Each outcome less its chance is then a martingale difference, whatever it is weighted by."""
    fit = fitted(family)
    new = fit.simulate(rng=2, like=data().take(np.tile(np.arange(RECORDS), 10)))
    steps, p = Steps(new), fit.predict(new)["wet"].to_numpy()
    first = steps.depth == 0
    weights = np.array([p**0, p - 0.5, steps.history(2)[1] == 1, first * (p - 0.5), steps.age > 3])
    z = weights @ (steps.following - p) / np.sqrt(weights**2 @ (p * (1 - p)) + 1e-12)
    assert np.abs(z).max() < stats.norm.isf(1e-4)


@pytest.mark.parametrize("family", ["order", "past", "regimes, terms"])
def test_stretches_side_by_side_give_what_one_loop_does(family, monkeypatch):
    together = fitted(family).simulate(rng=1, n=700)
    monkeypatch.setattr(sampling, "SHORTEST_STRETCH", 1000)
    assert (together.codes == fitted(family).simulate(rng=1, n=700).codes).all()


def test_new_records_get_their_class_and_their_regimes():
    stayer, mover = ["dry"] * 20 + ["wet"] * 20, ["dry", "wet"] * 20
    classes, regimes = fitted("classes"), mk.fit_hidden((stayer * 2 + mover) * 9, order=1, starts=6)
    found = classes.decode([stayer, mover]).membership.idxmax(axis=1).tolist()
    leaving = [classes.matrices[c - 1].loc["dry", "wet"] for c in found]
    assert leaving[0] < 0.2 and leaving[1] > 0.4
    segments = regimes.score(mk.as_data(stayer + mover)).decoding.segments
    assert len(segments) == 2 and abs(segments["last"][0] - 40) <= 2
    pd.testing.assert_frame_equal(classes.decode(data()).membership, classes.membership)
    with pytest.raises(NotInModelError, match="no classes or regimes"):
        fitted("order").decode()
    assert not hasattr(classes, "segments") and not hasattr(fitted("order"), "membership")


def test_a_forecast_takes_values_and_says_what_it_holds():
    fit = fitted("terms")
    found = fit.forecast_table("dry", 1, {"dose": 2, "arm": "y"})
    wanted = fit.matrix_at(dose=2, arm="y", date=table()["date"].max().date())
    assert found.chances.loc[1].tolist() == pytest.approx(wanted.loc["dry"].tolist())
    assert found.notes == ["It holds dose at 2, arm at y."]
    with pytest.raises(ModelError, match="no column 'age'"):
        fit.forecast("dry", 1, {"age": 2})


@pytest.mark.parametrize(
    ("new", "words"),
    [
        (lambda: ["dry", "fog", "dry"], "hold 'fog'"),
        (lambda: ["dry", "wet", "dry"], "depends on 'dose'"),
        (lambda: read(table().assign(arm="z")), "'arm' is 'z'"),
        (lambda: mk.read(table().drop(columns="date"), subject="id", state="state"), "need dates"),
    ],
)
def test_new_data_that_do_not_suit_the_fit_are_told_why(new, words):
    with pytest.raises(DataError, match=words):
        fitted("terms").score(new())


def test_a_table_of_counts_is_scored_and_simulated():
    fit = mk.fit(mk.examples.onegin())
    assert fit.score(fit.data).loglik == pytest.approx(fit.loglik)
    new = mk.fit(fit.simulate(rng=1))
    assert new.data.n_pairs == fit.data.n_pairs
    assert (np.abs(new.estimate - fit.estimate) < 4 * fit.se).all()


def test_a_state_that_was_never_left_keeps_what_reaches_it():
    fit = mk.fit([["well", "ill", "dead"], ["well", "well", "ill", "ill"]])
    assert fit.forecast("well", 200).loc[200, "dead"] == pytest.approx(1)
    assert "stays there" in str(fit.forecast_table("well"))
    assert fit.simulate(rng=1, n=200).last_states()[fit.data.states.index("dead")] == 1
    assert fit.score(["dead", "well"]).loglik == -np.inf


def test_a_withheld_fit_predicts_nothing():
    fit = mk.fit_hidden(np.random.default_rng(1).integers(3, size=300), starts=4)
    for verb in (fit.predict, fit.simulate, fit.forecast, fit.check):
        with pytest.raises(NoEstimateError, match="do not support"):
            verb()
