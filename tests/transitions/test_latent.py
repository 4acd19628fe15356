"""Classes and regimes against reference values, plain loops and closed forms."""

import json
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binomtest
from support import DATA, public, reference

import markovlik as mk
from markovlik.errors import DataError, LimitError, ModelError, NoEstimateError
from markovlik.numerics import chain
from markovlik.prediction.filtering import Filter
from markovlik.transitions.latent import ladder, search, starts
from markovlik.transitions.latent.recursions import Mixture, Prefixes, Products, Records
from markovlik.transitions.specification import Specification

REFERENCE, COMBINED = reference("extensions"), reference("combined")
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


def with_dose(data, seed):
    """The same symbols as a table, with a number for each step."""
    x = np.where(data.codes < 3, data.codes, np.nan).reshape(len(data.starts), -1)[:, :-1]
    who, time = np.indices(x.shape).reshape(2, -1)
    dose = np.random.default_rng(seed).normal(size=x.size)
    table = pd.DataFrame({"id": who, "time": time, "state": x.ravel(), "dose": dose})
    return mk.read(table, subject="id", time="time", state="state", step=1)


def looped(model, point, data):
    """By record, log L with the first symbols; and each step's law given the past.

    It takes a symbol at a time, from nothing but the point's table and the frame's one column.
    """
    emissions, k, K = model.emissions, len(data.states), len(point)
    order, terms = emissions.frame.specification.order, emissions.frame.design.terms
    switches = point[:, 1 : 1 + K] if model.switching else np.eye(K)
    contexts = [tuple(a for a in history[:order] if a < k) for history in emissions.histories]
    tables = np.zeros((K, len(emissions.sizes), k))
    tables[:, emissions.context, emissions.target] = point[:, model.seen]
    effects = dict(
        zip(
            np.array(emissions.effects.names)[emissions.tilted], point[0, model.ratios], strict=True
        )
    )
    doses = data.columns["dose"].to_numpy() if terms else None
    totals, laws = [], []
    for begin, record in zip(data.starts, np.split(data.codes, data.starts[1:]), strict=True):
        law, past, total, since = point[:, 0], (), 0.0, None
        for t, symbol in enumerate(record[:-1]):
            if since is not None and (since > 0 or not emissions.own_opening):
                law = law @ switches
            table = None
            if symbol < k and past:
                table = tables[:, contexts.index(past[:order])]
                if terms:
                    x = (doses[begin + t - 1] - terms[0].usual) / terms[0].spread
                    names = [
                        f"{a}→{b}: dose" for a in (data.states[past[0]], "") for b in data.states
                    ]
                    ratios = np.reshape([effects.get(name, 1) for name in names], (2, k)).prod(
                        axis=0
                    )
                    table = table * ratios**x / (table * ratios**x).sum(axis=1, keepdims=True)
                laws.append(law @ table)
            elif symbol < k and (since is None or not emissions.own_opening):
                table = tables[:, -1]
            if table is not None:
                total += np.log(law @ table[:, symbol])
                law = law * table[:, symbol] / (law @ table[:, symbol])
            past = (symbol, *past) if symbol < k else ()
            since = since + 1 if since is not None else 0 if symbol < k else None
        totals.append(total)
    return np.array(totals), np.array(laws)


RECURSIONS = {
    "classes": lambda timeline: Mixture.of(Records.of(timeline)),
    "prefixes": lambda timeline: Prefixes(Records.of(timeline), timeline.own_opening),
    "products": Products.of,
}
TERMS = [{}, {"covariates": "dose"}, {"covariates": "dose", "shared": True}]


@given(
    st.sampled_from(list(RECURSIONS)),
    st.integers(2, 3),
    st.integers(0, 2),
    st.sampled_from(TERMS),
    st.integers(0, 1000),
)
def test_the_likelihood_and_its_derivatives_against_a_loop(kind, K, order, terms, seed):
    data, rng = with_dose(switching(15, 5, seed, gaps=0.15), seed), np.random.default_rng(seed)
    rungs = ladder.Ladder(data, Specification.of(order=order, **terms), kind != "classes", 2, 0)
    data, recursion = rungs.data, RECURSIONS[kind](rungs.emissions.timeline)
    model = replace(
        rungs.climb(1)[0].model, recursion=recursion, switching=rungs.switching, count=K
    )
    theta = model.theta(model.normalised(0.3 + rng.random(starts.alike(model, 1)[0].shape)))
    point, along = model.point(theta), 1e-5 * rng.normal(size=len(theta))
    value, gradient, hessian = model.evaluate(theta)
    totals, laws = looped(model, point, data)
    assert [value, model.height(theta)] == pytest.approx([totals.sum()] * 2)
    assert Filter(model.process(point), data).predicted() == pytest.approx(laws)
    up, down = model.evaluate(theta + along), model.evaluate(theta - along)
    assert gradient @ along == pytest.approx((up[0] - down[0]) / 2, abs=1e-9)
    assert hessian @ along == pytest.approx((up[1] - down[1]) / 2, abs=1e-8)
    scores = np.subtract(*(looped(model, model.point(theta + x), data)[0] for x in (along, -along)))
    assert model.scores(theta).sums @ along == pytest.approx(scores / 2, abs=1e-9)
    if not terms:
        assert model.expected(point[None])[1][0] == pytest.approx(model.slopes(theta).first.counts)


def test_the_likelihood_is_given_the_first_symbol_of_each_run():
    data = switching(300, 3, gaps=0.03)
    fit = mk.fit_hidden(data)
    totals, laws = looped(fit.solution.model, fit.solution.point, data)
    following = data.codes[1:][(data.codes[:-1] < 3) & (data.codes[1:] < 3)]
    assert fit.objective == pytest.approx(totals.sum())
    assert fit.loglik == pytest.approx(np.log(laws[np.arange(len(laws)), following]).sum())
    assert fit.bic == pytest.approx(fit.n_parameters * np.log(data.n_pairs) - 2 * fit.loglik)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("holson.csv, 2 classes", {}),
        ("employment.csv, 2 classes and gender", {"covariates": "gender"}),
        ("employment.csv, 2 classes, gender and a trend", {"covariates": "gender", "trend": True}),
    ],
)
def test_classes_reach_the_reference(case, options):
    fit = mk.fit_mixture(mk.read(public(case.split(",")[0])), **options)
    assert fit.loglik == pytest.approx(COMBINED[case], abs=0.01)


def test_regimes_with_a_season_reach_the_reference():
    data = mk.read(public("sanmartino.csv"), cut=[0.999])
    fit = mk.fit_hidden(data, 2, order=1, season=1)
    case = "sanmartino.csv, wet from 1 mm, 2 regimes of order 1 and a season of 1 harmonic"
    assert fit.loglik == pytest.approx(COMBINED[case], abs=0.01)
    assert fit.tests().loc["season", "p"] < 1e-10 and fit.tests().loc["season", "gain"] > 50


@pytest.mark.parametrize("fit_of", [mk.fit_mixture, partial(mk.fit_hidden, order=1)])
def test_short_records_in_their_own_equilibrium_give_the_truth(fit_of):
    """A class that seldom leaves a state also tends to start there."""
    model, truth = mk.models.two_state(), [[0.05, 0.3], [0.4, 0.1]]
    parts = [
        mk.simulate(model, theta, 8, n, rng=n) for theta, n in zip(truth, (6000, 4000), strict=True)
    ]
    fit = fit_of(np.vstack(parts))
    names = [f"P({c}, {move})" for c in (1, 2) for move in ("0, 1", "1, 0")]
    assert (np.abs(fit.estimate[names] - np.ravel(truth)) < 3 * fit.se[names]).all()
    assert (fit.se[names] < 0.03).all()


def test_an_effect_under_classes_is_found_with_its_chances():
    rng, (records, length) = np.random.default_rng(1), (600, 15)
    own, dose = rng.choice([-2.5, 0.0], records, p=[0.6, 0.4]), rng.normal(size=(records, length))
    moves = rng.random(dose.shape) < expit(own[:, None] + 0.5 * dose)
    x = (np.cumsum(moves, axis=1) - moves + rng.integers(2, size=(records, 1))) % 2
    who, time = np.indices(x.shape).reshape(2, -1)
    table = pd.DataFrame({"id": who, "time": time, "state": x.ravel(), "dose": dose.ravel()})
    fit = mk.fit_mixture(mk.read(table, state="state"), covariates="dose")
    ratios = fit.odds_ratios()
    assert ((ratios["low"] < np.exp(0.5)) & (np.exp(0.5) < ratios["high"])).all()
    assert fit.tests().loc["dose", "gain"] == pytest.approx(
        fit.loglik - mk.fit_mixture(fit.data).loglik, abs=0.05
    )
    odds = [logit(fit.matrix_at(dose=x).loc[(2, "0"), "1"]) for x in (0, 2)]
    assert np.diff(odds) == pytest.approx(2 * fit.estimate["0→1: dose"])
    low, high = (end.loc[(2, "0"), "1"] for end in fit.matrix_interval(dose=2))
    assert low < expit(1.0) < high and high - low < 0.15
    assert {"Classes", "Terms", "Odds ratios", "Matrix"} <= set(json.loads(fit.to_json()))


def test_an_infinite_effect_under_classes_is_marked():
    fit = mk.fit_mixture(mk.read(public("mvad.csv")), covariates="male", starts=6)
    assert not fit.withheld and fit.odds_ratios()["note"].str.startswith("No finite").any()
    assert fit.odds_ratios()["odds ratio"].notna().sum() > 15


def test_three_classes_on_seventeen_states_fit():
    fit = mk.fit_mixture(mk.read(public("msnbc.txt")), 3)
    assert len(fit.data.states) == 17 and not fit.withheld and fit.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("regimes", [2, 3])
def test_the_phage_matches_hmmlearn(regimes):
    fit, theirs = phage(regimes), REFERENCE[f"lambda_regimes_{regimes}"]
    order = np.array(theirs["emissions"])[:, 0].argsort()[fit.emissions["A"].rank().astype(int) - 1]
    assert fit.objective == pytest.approx(theirs["loglik"], abs=1e-3)
    assert fit.emissions.to_numpy() == pytest.approx(np.array(theirs["emissions"])[order], abs=1e-5)
    switches = np.array(theirs["switches"])[np.ix_(order, order)]
    assert fit.switches.to_numpy() == pytest.approx(switches, abs=1e-7)
    assert fit.segments["last"].tolist() == [*theirs["viterbi_changes_after"], 48502]
    assert fit.shares.is_monotonic_decreasing and not fit.withheld and not fit.cautions
    assert fit.posterior.mean().tolist() == pytest.approx(fit.shares.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_holson_is_movers_and_stayers(seed):
    fit = mk.fit_mixture(mk.read(public("holson.csv")), rng=seed)
    assert fit.loglik == pytest.approx(COMBINED["holson.csv, 2 classes"], abs=0.01)
    stayers, movers = (matrix.loc["1", "1"] for matrix in fit.matrices)
    assert stayers > 0.98 and movers < 0.85
    assert fit.membership.mean().tolist() == pytest.approx(fit.shares.tolist(), abs=1e-6)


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
    with pytest.raises(NoEstimateError, match="No step from that state"):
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
    assert fit.withheld and fit.estimate.isna().all() and fit.shares.isna().all()
    assert "do not support 2" in str(fit) and "Estimates" not in json.loads(fit.to_json())
    assert fit.loglik >= fit.comparison["loglik"][1]
    for ask in (fit.intervals, lambda: fit.separation, lambda: fit.interval("P(1, 0, 0)")):
        with pytest.raises(NoEstimateError, match="do not support"):
            ask()


def test_poorly_separated_classes_are_said_to_be():
    stay = expit([1.5, 0.0])
    parts = [chain.sample(np.array([[p, 1 - p], [1 - p, p]]), 6, 4000, rng=1) for p in stay]
    fit = mk.fit_mixture(list(np.vstack(parts)))
    assert not fit.withheld and "poorly" in fit.cautions[0] and "poorly" in str(fit)


def test_a_fit_that_did_not_converge_has_no_estimate(monkeypatch):
    monkeypatch.setattr("markovlik.engine.optimise.MOST_STEPS", 0)
    monkeypatch.setattr(search, "SETTLED", 1e9)
    fit = mk.fit_mixture(mixed())
    assert fit.solution.supported and fit.estimate.isna().all()
    assert "did not converge" in str(fit)


def test_a_peak_that_few_starts_reach_is_found():
    """The three places of a codon, which are 290 higher than any regimes that last."""
    fit = mk.fit_hidden(mk.examples.mitochondrion(), 3, rng=1)
    assert fit.objective == pytest.approx(-21743.27, abs=0.01)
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
            lambda: mk.fit_hidden(
                np.arange(9000) ** 2 // 7 % 97 * np.arange(9000) % 61, 3, order=1
            ),
            LimitError,
            "2,000",
        ),
        (lambda: mk.fit_hidden("abcdd" * 100_000, 8), LimitError, "regimes³"),
        (lambda: mk.fit_hidden("abba" * 9, 1), mk.MarkovlikError, "at least 2"),
        (lambda: mk.fit_hidden("abba" * 9, sesaon=1), mk.MarkovlikError, "no option 'sesaon'"),
        (lambda: mk.fit_hidden("abba" * 9, duration=True), ModelError, "needs order=1"),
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


def test_a_chance_that_em_lost_is_revived():
    data = mk.as_data(mk.simulate(mk.models.noisy_two_state(), [0.05, 0.1, 0.15], 3000, rng=1))
    peak = ladder.Ladder(data, Specification.of(order=0), True, 6, 0).climb(2)[-1]
    model, counts = peak.model, peak.finalists.counts[0].copy()
    counts[0, model.seen.start + counts[0, model.seen].argmin()] = 0
    stuck = search.race(model, model.normalised(counts)[None])
    assert stuck.values[0] < peak.loglik - 5
    assert search.revived(model, stuck.counts[0])[0] == pytest.approx(peak.loglik, abs=0.02)
