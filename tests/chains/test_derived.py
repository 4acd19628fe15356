"""Intervals of what a fitted matrix implies."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import markovlik as mk
from benchmarks.derived import coverage
from markovlik.chains.dynamics import derived
from markovlik.chains.dynamics.longrun import LongRun
from markovlik.chains.interest import chain_interest
from markovlik.errors import MarkovlikError, NoEstimateError
from markovlik.numerics import chain

SHOP = [list("aabcab"), list("abad"), list("bbabe"), list("cabbd"), list("acce")]


def random_chain(seed, absorbing):
    P = np.random.default_rng(seed).dirichlet(np.full(4, 3), 4)
    P[4 - absorbing :] = np.eye(4)[4 - absorbing :]
    return LongRun(list("abcd"), P)


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["stationary", "passage", "absorption", "forecast"]))
def test_slopes_are_the_derivatives_of_the_tables(seed, name):
    found = random_chain(seed, 2 if name == "absorption" else 0)
    shift = 1e-6 * (random_chain(seed + 1, 2 if name == "absorption" else 0).P - found.P)

    def table(P):
        moved = LongRun(found.states, P)
        return (moved.forecast("b", 4) if name == "forecast" else getattr(moved, name)).to_numpy()

    if name == "forecast":
        cells = derived.forecast(found, table(found.P))
    else:
        cells = derived.TABLES[name](found)
    change = (table(found.P + shift) - table(found.P - shift))[cells.rows, cells.columns] / 2
    assert len(change) == table(found.P).size
    np.testing.assert_allclose([(x * shift).sum() for x in cells.slopes], change, atol=1e-11)


@pytest.mark.parametrize("text", ["P(a, b, 5)", "stay(b)", "absorption(a, d)", "1 - a→b / b->a"])
def test_interests_have_the_tables_values_and_their_own_hessians(text):
    found, model = random_chain(3, 2), mk.models.general("abcd")
    theta = found.P[~np.eye(4, dtype=bool)][None]
    interest = chain_interest(text, model, fitted=found.P)
    assert interest.values(theta)[0, 0] == pytest.approx(
        {
            "P": found.forecast("a", 5).loc[5, "b"],
            "s": found.staying.loc["b", "mean spell"],
            "a": found.absorption.loc["a", "d"],
            "1": 1 - found.P[0, 1] / found.P[1, 0],
        }[text[0]]
    )
    step = 1e-6 * np.eye(12)
    bend = (interest.gradients(theta + step) - interest.gradients(theta - step))[..., 0] / 2e-6
    np.testing.assert_allclose(interest.hessian(theta, np.zeros(1, int))[0], bend, atol=1e-5)


def test_one_step_and_two_states_give_wilsons_limits():
    fitted = mk.fitted_chain(mk.fit(mk.counts([[30, 10], [5, 0]])))
    low, high = fitted.forecast_interval(fitted.states[0], 1)
    wanted = stats.binomtest(10, 40).proportion_ci(method="wilson")
    assert (low.iloc[1, 1], high.iloc[1, 1]) == pytest.approx(wanted)
    for name, at in (("passage", (0, 1)), ("staying", (0, 1))):
        low, high = fitted.interval(name)
        assert (1 / high.iloc[at], 1 / low.iloc[at]) == pytest.approx(wanted)
    _, high = fitted.forecast_interval(fitted.states[1], 1)
    assert high.iloc[1, 1] == pytest.approx(stats.binomtest(0, 5).proportion_ci(method="wilson")[1])


@pytest.mark.parametrize("text", ["pi(1)", "passage(0, 2)", "P(0, 1, 3)", "stay(2)"])
@pytest.mark.parametrize("method", ["ML", "PL"])
def test_in_long_records_that_differ_the_limits_are_the_profiles(text, method):
    rng = np.random.default_rng(1)
    paths = [chain.sample(rng.dirichlet([20, 20, 20], 3), 1500, rng=rng)[0] for _ in range(60)]
    fit = mk.fit(paths, None, method)
    quick, profiled = fit.interval(text), fit.interval(f"1 * {text}")
    assert (quick.kind, profiled.kind) == ("wilson", "robust")
    assert quick == pytest.approx(profiled, abs=0.02 * (profiled[1] - profiled[0]))


def test_absorption_names_its_states_and_agrees_with_the_interest():
    fit = mk.fit(SHOP)
    fitted = mk.fitted_chain(fit, absorbing=["d", "e"])
    assert list(fitted.absorption) == ["d", "e", "mean steps"]
    low, high = fitted.interval("absorption")
    wanted = low.loc["b", "d"], high.loc["b", "d"]
    assert fit.interval("absorption(b, d)") == pytest.approx(wanted)
    with pytest.raises(NoEstimateError, match="can leave 'b'"):
        fit.interval("absorption(a, b)")
    with pytest.raises(NoEstimateError, match="declare it absorbing"):
        fit.interval("P(a, b, 3)")


def test_hundreds_of_states():
    fit = mk.fit(np.random.default_rng(0).integers(300, size=30_000))
    low, high = mk.fitted_chain(fit).interval("stationary")
    assert fit.interval("pi(7)") == pytest.approx((low.loc["7", "π"], high.loc["7", "π"]))
    assert np.mean((low < 1 / 300) & (high > 1 / 300)) >= 0.93
    assert fit.interval("7→9") == pytest.approx(fit.interval("P(7, 9)"))


def test_the_tables_cover():
    assert min(coverage(random_chain(1, 0).P, 150, 1, 120).values()) >= 0.93


def test_arguments_with_an_obvious_meaning_are_taken_and_others_refused():
    text = "AABABBBAABAABBBABAAB" * 3
    analysis, fit = mk.analyse(text), mk.fit(text, "two_state")
    assert mk.fitted_chain(analysis).stationary.equals(mk.fitted_chain(mk.fit(text)).stationary)
    assert mk.confidence(analysis, "pi(A)").estimate == pytest.approx(fit.theta[1] / sum(fit.theta))
    for models in (["general"], "general", mk.models.general("AB")):
        assert list(mk.compare_models(text, models).table.index) == ["general"]
    assert tuple(fit.interval(["alpha", "beta"]).loc["beta"]) == fit.interval("beta")
    for call, message in [
        (lambda: mk.fitted_chain([[0.5, 0.5], [1]]), "square matrix"),
        (lambda: mk.fitted_chain([[0.5, 0.5], [1, np.nan]]), "Row '1' needs 2 entries"),
        (lambda: mk.fitted_chain(3), "square matrix"),
        (lambda: mk.fitted_chain(pd.DataFrame(np.eye(2))).interval("stationary"), "no counts"),
        (lambda: mk.compare_models(text, ["genral"]), "one of the names"),
        (lambda: fit.profile("alpha", points=0), "points"),
        (lambda: fit.interval(3), "text"),
        (lambda: fit.interval("P(A, B, 0)"), "whole steps"),
    ]:
        with pytest.raises(MarkovlikError, match=message):
            call()
