import itertools
from dataclasses import replace

import numpy as np
import pytest
from support import reference

import markovlik as mk
from benchmarks import small_samples as exact
from markovlik.chains.counts import Counts
from markovlik.chains.interest import chain_interest
from markovlik.chains.objectives import estimate
from markovlik.chains.runs import Runs
from markovlik.composite.pieces import ML
from markovlik.engine import intervals
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Sandwich
from markovlik.numerics import chain
from markovlik.simulation.tails import sides

TWO = mk.models.two_state()


@pytest.fixture(scope="module")
def enumeration():
    """Every table of 30 transitions, with each kind of interval for the stationary share."""
    pairs, first, paths = exact.tables(30)
    sandwich = Sandwich(estimate(TWO, ML, Counts.of_tables(pairs, runs=Runs.single(30, first, 2))))
    profile = Profile(sandwich, chain_interest("pi(1)", TWO))
    ends = {kind: intervals.limits(profile, kind)[:, 0] for kind in ("wald", "profile", "rstar")}

    def missed(kind, theta, on_edge=None):
        limits = np.where(sandwich.maxima.boundary[:, None], ends[on_edge or kind], ends[kind])
        weights = exact.chances(pairs, first, paths, theta)
        return exact.shares(limits, theta[:, 0] / theta.sum(axis=1), weights)

    return missed


@pytest.mark.parametrize(
    ("model", "theta", "interest"),
    [(TWO, [0.15, 0.4], "pi(1)"), (mk.models.equicorrelation(k=3), [0.6, 0.3, 0.3], "rho")],
)
def test_each_verdict_is_that_of_the_interval_a_user_would_get(model, theta, interest):
    study = mk.tail_errors(model, theta, interest, 12, replicates=25, rng=2)
    found = sides(study.samples, 0.7)
    assert study.samples["widened"].sum() >= 3 and found["r*"].abs().sum() >= 3
    for i, path in enumerate(mk.simulate(model, theta, 12, 25, rng=2)):
        for name, kind in (("Wald", "wald"), ("r", "profile"), ("r*", "rstar")):
            try:
                fit = mk.fit(mk.as_data(path).with_states(model.states), model)
                low, high = fit.interval(interest, kind=kind, confidence_level=0.7)
            except mk.MarkovlikError as error:
                assert (name == "Wald" and "SE is 0" in str(error)) or np.isnan(found[name][i])
                assert found[name][i] != 0
            else:
                assert found[name][i] == (study.truth > high) - (study.truth < low)


def test_tables_of_counts_against_every_path():
    P, chance = TWO.matrix([0.3, 0.55]), {}
    for path in map(np.array, itertools.product(range(2), repeat=8)):
        key = (path[0], *np.bincount(2 * path[:-1] + path[1:], minlength=4))
        weight = chain.stationary(P)[path[0]] * P[path[:-1], path[1:]].prod()
        chance[key] = chance.get(key, 0) + weight
    pairs, first, paths = exact.tables(7)
    wanted = [chance.pop((a, *table.ravel())) for a, table in zip(first, pairs, strict=True)]
    np.testing.assert_allclose(
        exact.chances(pairs, first, paths, np.array([[0.3, 0.55]]))[0], wanted
    )
    assert not chance


def test_the_experiment_agrees_with_exact_sums(enumeration):
    table = mk.tail_errors(TWO, [0.3, 0.45], "pi(1)", 31, replicates=10_000, rng=1).table.loc[31]
    for name, kind in (("r", "profile"), ("r*", "rstar")):
        wanted, row = enumeration(kind, np.array([[0.3, 0.45]]))[0] / 100, table.loc[name]
        assert (
            abs(row[["below", "above"]] - wanted) < 3 * row[["below_se", "above_se"]].values
        ).all()


def test_reference_tail_errors(enumeration):
    """The reference averages over 150 random points of the same square, and uses r on the edge."""
    cases = reference("rstar")["coverage_study"]
    case = next(x for x in cases if (x["model"], x["n"]) == ("two_state_stationary", 30))
    for name, kind in (("wald", "wald"), ("r", "profile"), ("rstar", "rstar")):
        found = enumeration(kind, exact.square(0.1, 0.6), "profile").mean(axis=0)
        assert found == pytest.approx([case[name]["lower"], case[name]["upper"]], abs=0.1)


def test_the_interval_given_on_the_edge_keeps_the_coverage(enumeration):
    rare = exact.square(0.02, 0.2)
    assert enumeration("rstar", rare).sum(axis=1).max() < 6
    assert enumeration("rstar", rare, "profile").sum(axis=1).max() > 10


def test_every_sample_is_accounted_for():
    seen = []
    study = mk.tail_errors(
        TWO, [0.05, 0.1], "alpha", [30, 10], replicates=700, rng=1, progress=seen.append
    )
    assert seen == sorted(seen) and seen[-1] == 1
    paths = mk.simulate(TWO, [0.05, 0.1], 30, 700, rng=1)
    never_left = [(paths[:, : n - 1] == "1").all(axis=1).sum() for n in (10, 30)]
    assert study.counts["no estimate"].tolist() == never_left
    assert study.counts["samples"].tolist() == [700, 700]
    assert not study.counts["not converged"].any()
    np.testing.assert_allclose(study.table[["below", "above", "coverage"]].sum(axis=1), 1)
    lower = replace(study, confidence_level=0.5)
    assert (lower.table["coverage"] < study.table["coverage"]).all()
    assert "Simulated" in str(study)


def test_an_experiment_with_no_interval_says_so():
    study = mk.tail_errors(TWO, [1e-7, 1e-7], "pi(1)", 5, replicates=5, rng=1)
    assert "no sample" in study.answer and "nan" not in str(study).lower()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"theta": [0, 0.5]}, "on the edge"),
        ({"theta": [0.5]}, "2 parameters"),
        ({"interest": "gamma"}, "gamma"),
        ({"interest": "alpha - alpha"}, "vary"),
        ({"interest": "log(-alpha)"}, "finite"),
        ({"n": []}, "at least one length"),
        ({"n": 2}, "at least 3"),
        ({"replicates": 10**7}, "up to 5,000,000"),
        ({"confidence_level": 95}, "between 0 and 1"),
        ({"states": ["a"]}, "one label for each"),
    ],
)
def test_bad_designs_get_a_reason(changes, message):
    with pytest.raises(mk.MarkovlikError, match=message):
        mk.tail_errors(**{"model": TWO, "theta": [0.2, 0.4], "interest": "alpha"} | changes)
