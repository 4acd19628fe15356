"""Classes and regimes against reference values, plain loops and closed forms."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest
from support import DATA, public, reference

import markovlik as mk
from markovlik.errors import DataError, LimitError, ModelError, NoEstimateError
from markovlik.hidden import search
from markovlik.hidden.fitting import _classes, _regimes
from markovlik.numerics import chain

REFERENCE = reference("extensions")
CHAINS = np.array(
    [
        [[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.2, 0.1, 0.7]],
        [[0.1, 0.6, 0.3], [0.3, 0.1, 0.6], [0.6, 0.3, 0.1]],
    ]
)
SWITCHES = np.array([[0.97, 0.03], [0.06, 0.94]])


def switching(n, records=1, rng=0, gaps=0.0):
    joint = np.einsum("ij,jab->iajb", SWITCHES, CHAINS).reshape(6, 6)
    x = chain.sample(joint, n, records, rng) % 3 * 1.0
    x[np.random.default_rng(rng).random(x.shape) < gaps] = np.nan
    return mk.as_data(list(x))


def mixed(sizes=(60, 30), n=12):
    parts = [chain.sample(P, n, size, rng=size) for P, size in zip(CHAINS, sizes, strict=True)]
    return mk.as_data(list(np.vstack(parts)))


@cache
def phage(regimes):
    return mk.fit_hidden(mk.read(DATA / "lambda_phage.fasta"), regimes)


def exact(count, total):
    return tuple(binomtest(count, total).proportion_ci())


def looped(model, point, data):
    """log L, and each step's law given the past, a symbol at a time."""
    k, K = len(data.states), len(point)
    switches = point[:, 1 : 1 + K] if model.seen.start > 1 else np.eye(K)
    tables, chains = model.windows.spread(point[:, model.seen]), model.windows.width == 2
    total, laws = 0.0, []
    for record in np.split(data.codes, data.starts[1:]):
        law, last = point[:, 0], k
        for symbol in record[:-1]:
            if symbol < k and (last < k or not chains):
                table = tables[:, last if chains else 0]
                laws += [law @ table] if last < k else []
                total += np.log(law @ table[:, symbol])
                law = law * table[:, symbol] / (law @ table[:, symbol])
            law, last = law @ switches, symbol
    return total, np.array(laws)


MODELS = {
    "classes": lambda data, K: _classes(data, K),
    "symbols": lambda data, K: _regimes(data, K, 0),
    "chains": lambda data, K: _regimes(data, K, 1),
}


@given(st.sampled_from(list(MODELS)), st.integers(2, 3), st.integers(0, 1000))
def test_the_likelihood_and_its_derivatives_against_a_loop(kind, K, seed):
    data, rng = switching(15, 5, seed, gaps=0.15), np.random.default_rng(seed)
    model = MODELS[kind](data, K)
    point = model.normalised(0.3 + rng.random(model.law.shape))
    theta, along = point.flat[model.free], 1e-5 * rng.normal(size=len(model.free))
    value, gradient, hessian = model.evaluate(theta)
    assert [value, model.height(theta)] == pytest.approx([looped(model, point, data)[0]] * 2)
    up, down = model.evaluate(theta + along), model.evaluate(theta - along)
    assert gradient @ along == pytest.approx((up[0] - down[0]) / 2, abs=1e-9)
    assert hessian @ along == pytest.approx((up[1] - down[1]) / 2, abs=1e-8)
    assert model.expected(point[None])[1][0] == pytest.approx(model.counts_at(theta))
    scores = [
        np.subtract(
            *(
                looped(model, model.point(theta + x), data.take(np.array([r])))[0]
                for x in (along, -along)
            )
        )
        for r in range(5)
    ]
    assert model.scores(theta).sums @ along == pytest.approx(np.divide(scores, 2), abs=1e-9)


@pytest.mark.parametrize("order", [None, 0, 1])
def test_predictions_use_the_past_alone(order):
    data = switching(40, 12, gaps=0.05)
    fit = mk.fit_mixture(data) if order is None else mk.fit_hidden(data, order=order)
    assert fit.predicted() == pytest.approx(looped(fit.model, fit.point, data)[1])


def test_the_steps_likelihood_is_divided_by_that_of_the_first_symbols():
    data = switching(300, 3, gaps=0.03)
    fit = mk.fit_hidden(data)
    later = (data.codes < 3) & (np.roll(data.codes, 1) < 3)
    firsts = np.where((data.codes < 3) & ~later, data.codes, np.nan).reshape(3, -1)[:, :-1]
    alone = mk.as_data(list(firsts)).with_states(data.states)
    assert fit.step_loglik == pytest.approx(fit.loglik - looped(fit.model, fit.point, alone)[0])


@pytest.mark.parametrize("regimes", [2, 3])
def test_the_phage_matches_hmmlearn(regimes):
    fit, theirs = phage(regimes), REFERENCE[f"lambda_regimes_{regimes}"]
    order = np.array(theirs["emissions"])[:, 0].argsort()[fit.emissions["A"].rank().astype(int) - 1]
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=1e-3)
    assert fit.emissions.to_numpy() == pytest.approx(np.array(theirs["emissions"])[order], abs=1e-5)
    switches = np.array(theirs["switches"])[np.ix_(order, order)]
    assert fit.switches.to_numpy() == pytest.approx(switches, abs=1e-7)
    assert fit.segments["last"].tolist() == [*theirs["viterbi_changes_after"], 48502]
    assert fit.shares.is_monotonic_decreasing and fit.converged and not fit.cautions
    assert fit.posterior.mean().tolist() == pytest.approx(fit.shares.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_holson_is_movers_and_stayers(seed):
    fit, theirs = (
        mk.fit_mixture(mk.read(public("holson.csv")), rng=seed),
        REFERENCE["holson_mixture_2"],
    )
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=1e-4)
    assert fit.shares.tolist() == pytest.approx(theirs["shares"], abs=1e-4)
    assert np.array(fit.matrices) == pytest.approx(np.array(theirs["matrices"]), abs=1e-4)
    assert fit.membership.mean().tolist() == pytest.approx(theirs["shares"], abs=1e-4)


def test_on_an_edge_the_interval_has_width_and_is_near_the_profile():
    fit = mk.fit_hidden(mk.read(public("geyser.csv"), state="long"))
    assert fit.estimate["switch(2, 2)"] == 0
    low, high = fit.interval("switch(2, 2)")
    assert low == 0 and high == pytest.approx(
        fit.interval("switch(2, 2)", kind="robust")[1], rel=0.15
    )


def test_classes_that_cannot_be_confused_are_two_plain_chains():
    stayers, movers = ["a" * 20 + "b" * 20] * 30, ["ab" * 10 + "aab" * 7] * 10
    fit = mk.fit_mixture([list(x) for x in stayers + movers])
    assert fit.shares.tolist() == pytest.approx([0.75, 0.25])
    assert fit.se["share(1)"] == pytest.approx((0.75 * 0.25 / 40) ** 0.5, rel=1e-4)
    assert fit.interval("P(1, a, b)") == pytest.approx(exact(30, 600), rel=1e-4)
    assert fit.interval("P(1, b, a)") == pytest.approx(exact(0, 570), rel=1e-3)
    assert fit.interval("P(1, b, b)") == pytest.approx(exact(570, 570), rel=1e-5)
    assert fit.separation.tolist() == pytest.approx([1, 1], abs=1e-4)


def test_a_state_that_a_class_never_leaves_has_a_reason():
    fit = mk.fit_mixture([list("aaaaabbbbbaaaa")] * 20 + [list("abcabcacbabc")] * 10)
    assert fit.matrices[0].loc["c"].isna().all() and fit.matrices[1].notna().all(axis=None)
    with pytest.raises(NoEstimateError, match="No step from there"):
        fit.interval("P(1, c, a)")
    with pytest.raises(ModelError, match="never show"):
        fit.interval("P(2, a, a) + P(2, c, c)")


def test_formulas_tests_and_profiles_come_from_the_engine():
    fit = mk.fit_hidden(switching(1500), order=1)
    ends = fit.interval("switch(1, 2)", kind="profile")
    assert fit.interval("1 / switch(1, 2)", kind="profile") == pytest.approx(
        1 / np.flip(ends), rel=1e-4
    )
    assert abs(fit.test("switch(1, 2)", ends[1]).r) == pytest.approx(1.96, abs=1e-3)
    low, high = fit.interval("switch(1, 2)")
    assert low < ends[0] < SWITCHES[0, 1] < ends[1] < high
    assert np.diag(fit.covariance) == pytest.approx(fit.se**2)
    assert fit.emissions.to_numpy() == pytest.approx(CHAINS.reshape(6, 3), abs=0.1)
    assert list(json.loads(fit.to_json())) == ["Regimes", "Estimates", "Comparison"]


def test_one_seed_gives_one_answer_and_progress_rises():
    data, done = mixed(), []
    first, second = mk.fit_mixture(data, rng=7, progress=done.append), mk.fit_mixture(data, rng=7)
    assert first.to_json() == second.to_json()
    assert done == sorted(done) and 0.7 <= done[-1] <= 1


@pytest.mark.parametrize("fit_of", [mk.fit_mixture, lambda data: mk.fit_hidden(data, order=1)])
def test_what_the_data_do_not_support_is_said_and_not_estimated(fit_of):
    fit = fit_of(list(chain.sample(CHAINS[0], 20, 80, rng=1)))
    assert not fit.supported and fit.estimate.isna().all() and fit.shares.isna().all()
    assert "do not support 2" in str(fit) and "Estimates" not in json.loads(fit.to_json())
    assert fit.loglik >= fit.comparison["loglik"][1]
    for ask in (fit.intervals, lambda: fit.separation, lambda: fit.interval("P(1, 0, 0)")):
        with pytest.raises(NoEstimateError, match="do not support"):
            ask()


def test_poorly_separated_classes_are_said_to_be():
    stay = expit([1.5, 0.0])
    parts = [chain.sample(np.array([[p, 1 - p], [1 - p, p]]), 6, 4000, rng=1) for p in stay]
    fit = mk.fit_mixture(list(np.vstack(parts)))
    assert fit.supported and "poorly" in fit.cautions[0] and "poorly" in str(fit)


def test_a_fit_that_did_not_converge_has_no_estimate(monkeypatch):
    monkeypatch.setattr("markovlik.engine.optimise.MOST_STEPS", 0)
    monkeypatch.setattr(search, "MOST_ROUNDS", 1)
    fit = mk.fit_mixture(mixed())
    assert fit.supported and not fit.converged and fit.estimate.isna().all()
    assert "did not converge" in str(fit)


def test_a_peak_that_few_starts_reach_is_found():
    """The three places of a codon, which are 290 higher than any regimes that last."""
    fit = mk.fit_hidden(mk.examples.mitochondrion(), 3, rng=1)
    assert fit.loglik == pytest.approx(-21743.27, abs=0.01)
    assert (fit.switches.max(axis=1) > 0.9).all() and np.trace(fit.switches) < 0.1


def test_one_faint_change_in_a_long_sequence_is_found():
    rng = np.random.default_rng(0)
    fit = mk.fit_hidden(np.append(rng.random(90_000) < 0.5, rng.random(60_000) < 0.52) * 1)
    assert fit.segments["regime"].tolist() == [1, 2]
    assert fit.segments["last"][0] == pytest.approx(90_000, abs=5000)


def test_segments_keep_records_gaps_and_dates():
    weather = ["dry"] * 30 + ["wet"] * 20 + ["wet"] * 15 + ["dry"] * 35
    table = pd.DataFrame({"city": ["x"] * 50 + ["y"] * 50, "weather": weather})
    table["date"] = np.tile(pd.date_range("2020-01-01", periods=50), 2)
    fit = mk.fit_hidden(
        mk.read(table.drop(index=[10, 11]), subject="city", time="date", state="weather")
    )
    rows = [["x", 1, 30, 1], ["x", 31, 50, 2], ["y", 1, 15, 2], ["y", 16, 50, 1]]
    assert fit.segments[["record", "first", "last", "regime"]].to_numpy().tolist() == rows
    assert fit.segments["begins"].dt.strftime("%m-%d").tolist() == [
        "01-01",
        "01-31",
        "01-01",
        "01-16",
    ]
    assert fit.path["y", 15] == 2 and fit.posterior.loc[("x", 11), 1] > 0.99


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: mk.fit_hidden("abba" * 9, 9), LimitError, "at most 8 regimes"),
        (lambda: mk.fit_mixture(mixed(), 13), LimitError, "at most 12 classes"),
        (
            lambda: mk.fit_hidden(np.arange(9000) ** 2 // 7 % 97 * np.arange(9000) % 61, order=1),
            LimitError,
            "600",
        ),
        (lambda: mk.fit_hidden("abcdd" * 100_000, 8), LimitError, "regimes³"),
        (lambda: mk.fit_hidden("abba" * 9, 1), mk.MarkovlikError, "at least 2"),
        (lambda: mk.fit_hidden("abba" * 9, order=2), mk.MarkovlikError, "order must be 0"),
        (lambda: mk.fit_hidden("abba" * 9, rng="x"), mk.MarkovlikError, "rng"),
        (lambda: mk.fit_hidden("aaaa"), DataError, "Every symbol"),
        (lambda: mk.fit_hidden("abab", order=1), DataError, "only one next"),
        (lambda: mk.fit_hidden(mk.examples.onegin()), DataError, "sequences themselves"),
        (lambda: mk.fit_mixture("abba" * 9), DataError, "fit regimes"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_reason(call, error, words):
    with pytest.raises(error, match=words):
        call()
