"""Objectives that are no chains, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import xlogy

from markovlik.engine import nested
from markovlik.engine.delta import around
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Free, Simplexes
from markovlik.engine.sandwich import Sandwich, jackknife
from markovlik.engine.search import best_of
from markovlik.errors import NoEstimateError


class Poisson(Single):
    def __init__(self, x, y):
        self.x, self.y = np.array(x, float), np.array(y, float)
        self.region, self.terms = Free(self.x.shape[1]), len(y)

    def evaluate(self, theta):
        mean = np.exp(self.x @ theta)
        value = self.y @ self.x @ theta - mean.sum()
        return value, (self.y - mean) @ self.x, -(self.x.T * mean) @ self.x

    def scores(self, theta):
        return Blocks((self.y - np.exp(self.x @ theta))[:, None] * self.x, np.ones(self.terms))


class Multinomial(Single):
    def __init__(self, counts):
        self.counts = np.array(counts, float)
        self.region, self.terms = Simplexes([len(counts)]), sum(counts)

    def evaluate(self, theta):
        p = np.maximum(np.append(theta, 1 - theta.sum()), 1e-100)
        slope, bend = self.counts / p, self.counts / p**2
        return xlogy(self.counts, p).sum(), slope[:-1] - slope[-1], -np.diag(bend[:-1]) - bend[-1]


class Fit(LikelihoodFit):
    def __init__(self, objective, start=None):
        start = objective.region.centre if start is None else start
        self.parameters = list("abcd")[: len(start)]
        self.sandwich = Sandwich(best_of(objective, start))
        assert self.sandwich.maxima.found[0]


Y = np.array([3, 9, 1, 14, 0, 7, 22, 2])
ARMS = np.column_stack([np.ones(8), np.arange(8) % 2])


@given(st.floats(-12, 12))
def test_a_log_mean_from_any_start(start):
    fit = Fit(Poisson(ARMS[:, :1], Y), [start])
    assert fit.estimate["a"] == pytest.approx(np.log(Y.mean()), abs=1e-7)
    assert fit.se["a"] == pytest.approx(Y.sum() ** -0.5)
    assert fit.robust_se["a"] == pytest.approx(stats.sem(Y) / Y.mean())


def test_the_default_interval_is_the_profile_at_the_robust_cut_off():
    fit = Fit(Poisson(ARMS[:, :1], Y))
    cutoff = stats.t(7).ppf(0.975) * fit.robust_se["a"] / fit.se["a"]
    for end in fit.interval("a"):
        fall = fit.loglik - (Y.sum() * end - 8 * np.exp(end))
        assert np.sqrt(2 * fall) == pytest.approx(cutoff, rel=1e-5)
    assert fit.interval("exp(a)") == pytest.approx(np.exp(fit.interval("a")), rel=1e-5)
    mean = np.exp(fit.theta)
    ends = around(mean, fit.sandwich.margins(mean[None, None], 0.95)[0], "log")[0]
    assert ends == pytest.approx(mean * np.exp(np.array([-1, 1]) * cutoff * fit.se["a"]))
    assert fit.bic == pytest.approx(-2 * fit.loglik + np.log(8))
    assert "widened" in str(fit)


def test_parameters_may_be_shown_on_another_scale():
    fit, logged = Fit(Poisson(ARMS[:, :1], Y)), Fit(Poisson(ARMS[:, :1], Y))
    fit.shown = Interest.of_function(np.exp)
    assert fit.estimate["a"] == pytest.approx(Y.mean())
    assert fit.covariance.loc["a", "a"] == pytest.approx(Y.mean() / 8)
    assert fit.robust_se["a"] == pytest.approx(stats.sem(Y))
    assert fit.interval("2 * a") == pytest.approx(2 * np.exp(logged.interval("a")), rel=1e-5)
    assert fit.intervals().loc["a", "low"] == pytest.approx(fit.interval("a")[0])


def test_a_nested_test_of_one_contrast_is_the_t_test():
    fit = Fit(Poisson(ARMS, Y))
    test = nested.term_test(fit.sandwich, np.array([[0.0], [1.0]]))
    assert test.p == pytest.approx(2 * stats.norm.sf(abs(fit.estimate["b"] / fit.se["b"])))
    assert test.robust_p == pytest.approx(2 * stats.t(7).sf(abs(fit.theta[1] / fit.robust_se["b"])))


@pytest.mark.parametrize(
    ("x", "y"), [(ARMS, Y * (1 - ARMS[:, 1])), (ARMS[:, [0, 1, 1]], Y)], ids=["infinite", "twins"]
)
def test_what_is_flat_has_a_reason_and_the_rest_stays(x, y):
    fit = Fit(Poisson(x, y))
    assert fit.estimate["a"] == pytest.approx(np.log(Y[::2].mean()))
    assert fit.se["a"] == pytest.approx(Y[::2].sum() ** -0.5)
    assert list(fit.reasons) == fit.parameters[1:]
    with pytest.raises(NoEstimateError, match="equally well"):
        fit.interval("b")


@pytest.mark.parametrize("kind", ["robust", "normal"])
def test_a_count_of_zero_on_a_simplex_gets_the_exact_limit(kind):
    fit = Fit(Multinomial([0, 12, 18]))
    fit.default_kind = lambda is_parameter: kind
    assert fit.estimate.tolist() == pytest.approx([0, 0.4])
    assert fit.interval("a") == pytest.approx((0, 1 - 0.025 ** (1 / 30)), abs=1e-6)


@given(st.lists(st.integers(1, 500), min_size=3, max_size=8))
def test_the_jackknife_is_unbiased_and_has_satterthwaites_degrees_of_freedom(sizes):
    w = np.array(sizes) / sum(sizes)
    factors, df = jackknife(np.array(sizes))
    scores = w[:, None] * (np.eye(len(w)) - w)  # of each block, from the blocks' own effects
    form = scores.T @ (factors[:, None] * scores)
    assert np.trace(form) == pytest.approx(w @ w)
    assert df == pytest.approx(max(np.trace(form) ** 2 / np.trace(form @ form), 2 - 1.5 / len(w)))
