"""Shocks in common, the delta method and a term's test, on a logit of firms by years."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from markovlik.engine.calendar import Calendar, of_time_alone
from markovlik.engine.delta import normal_limits
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.nested import term_test
from markovlik.engine.objective import Blocks, Single
from markovlik.engine.region import Free
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import best_of


class Firms(Single):
    """Columns: 1, the yearly covariates, and an arm. Each row counts the events of `n` firms."""

    def __init__(self, yearly, effects, shock, rng, n=50, groups=10):
        years = len(yearly)
        year, self.group = np.divmod(np.arange(years * groups), groups)
        self.x = np.column_stack([np.ones(len(year)), yearly[year], self.group % 2])
        odds = self.x @ np.r_[-1.5, effects, 0.3] + shock * rng.normal(size=years)[year]
        self.y, self.trials = rng.binomial(n, expit(odds)), n
        self.region, self.terms = Free(self.x.shape[1]), n * len(year)
        self.calendar = Calendar.of(year, self.x, of_time_alone(year, self.x))

    def evaluate(self, theta):
        odds, n = self.x @ theta, self.trials
        p, value = expit(odds), self.y @ odds - n * np.logaddexp(0, odds).sum()
        return value, (self.y - n * p) @ self.x, -(self.x.T * n * p * (1 - p)) @ self.x

    def summed(self, theta, block):
        each = (self.y - self.trials * expit(self.x @ theta))[:, None] * self.x
        return np.eye(block.max() + 1)[block].T @ each

    def scores(self, theta):
        return Blocks(self.summed(theta, self.group), np.bincount(self.group))

    def time_scores(self, theta):
        return self.calendar.scores(self.summed(theta, self.calendar.block), np.arange(len(theta)))


def fitted(*args, **options):
    firms = Firms(*args, **options)
    return Sandwich(best_of(firms, firms.region.centre))


def score_test(sandwich, columns):
    smaller = Firms.__new__(Firms)
    smaller.__dict__ = sandwich.objective.__dict__ | {"_known": {}}
    smaller.x = np.delete(smaller.x, columns, axis=1)
    smaller.region, eye = Free(smaller.x.shape[1]), np.eye(sandwich.theta.size)
    null = np.delete(eye, columns, axis=1) @ best_of(smaller, smaller.region.centre).theta[0]
    return term_test(sandwich, eye[:, columns], sandwich.at(null))


@pytest.mark.parametrize("draw", ["normal", "exponential"])
def test_a_yearly_covariate_is_covered_under_yearly_shocks(draw):
    rng, covered, rejected = np.random.default_rng(1), [], []
    for _ in range(300):
        sandwich = fitted(getattr(rng, draw)(size=20), 0, 0.3, rng)
        limits = normal_limits(sandwich, sandwich.theta[0], np.eye(3))
        covered.append(limits.low[1] < 0 < limits.high[1])
        rejected.append(score_test(sandwich, [1]).pvalue < 0.05)
    assert 0.93 <= np.mean(covered) <= 0.985
    assert np.mean(rejected) <= 0.07


def test_a_real_trend_and_season_are_still_found():
    rng, month = np.random.default_rng(2), np.arange(36)
    angle = 2 * np.pi * month / 12
    terms = np.column_stack([month / 36, np.cos(angle), np.sin(angle)])
    for _ in range(10):
        sandwich = fitted(terms, [1, 0.4, 0], 0.3, rng)
        assert score_test(sandwich, [1]).pvalue < 0.05
        assert score_test(sandwich, [2, 3]).pvalue < 0.05


def test_a_contrast_within_times_is_not_widened_by_them():
    rng = np.random.default_rng(3)
    sandwich = fitted(np.arange(5.0), 0, 0.5, rng)
    spreads = sandwich.spreads(np.eye(3)[None])
    assert np.isnan(spreads.by_time[0]).tolist() == [False, False, True]
    assert spreads.error[0, 1] == spreads.by_time[0, 1] > 2 * spreads.by_block[0, 1]


def test_every_default_of_a_fit_takes_the_times():
    rng, fit = np.random.default_rng(4), LikelihoodFit()
    fit.parameters, fit.sandwich = list("abc"), fitted(rng.normal(size=20), 0.2, 0.4, rng)
    df, error = fit.sandwich.times.df[1], fit.sandwich.robust_by_time[0, 1, 1] ** 0.5
    ends = fit.theta[1] + np.array(stats.t(df).interval(0.95)) * error
    assert fit.robust_se["b"] == pytest.approx(error)
    assert fit.interval("b", kind="normal") == pytest.approx(ends)
    assert fit.interval("b") == pytest.approx(ends, abs=0.01)
    wald = term_test(fit.sandwich, np.eye(3)[:, [1, 1]])
    assert wald.df == 1
    assert wald.pvalue == pytest.approx(2 * stats.t(df).sf(abs(fit.theta[1]) / error))


@given(st.integers(0, 1000), st.integers(6, 30))
def test_the_degrees_of_freedom_are_those_of_bell_and_mccaffrey(seed, years):
    rng = np.random.default_rng(seed)
    x, n = np.column_stack([np.ones(years), rng.normal(size=years)]), rng.integers(5, 50, years)
    calendar = Calendar.of(np.arange(years), x, np.ones(2, bool), n)
    weighted = x * n[:, None] ** 0.5
    residual = np.eye(years) - weighted @ np.linalg.pinv(weighted)
    assert calendar.leverage == pytest.approx(1 - residual.diagonal())
    for influence, df in zip(np.linalg.pinv(weighted), calendar.df, strict=True):
        values = np.linalg.eigvalsh(residual * (influence**2 / residual.diagonal()) @ residual)
        assert df == pytest.approx(values.sum() ** 2 / (values @ values))


def test_the_blocks_are_the_years_of_a_yearly_covariate_among_months():
    month = np.arange(240).repeat(3)
    x = np.column_stack([np.ones(720), np.sin(month // 12), np.cos(np.pi * month / 6)])
    assert (Calendar.of(month, x, of_time_alone(month, x)).block == month // 12).all()


def test_a_rare_trait_at_irregular_times_does_not_depend_on_time():
    rng = np.random.default_rng(5)
    time = rng.uniform(0, 20, 2000)
    x = np.column_stack([np.ones(2000), rng.random(2000) < 0.02, np.sin(time // 1)])
    assert of_time_alone(time, x).tolist() == [True, False, True]
    assert Calendar.of(time, x[:, :2], np.array([True, False])) is None


def test_too_few_times_are_said_to_be():
    sandwich = fitted(np.arange(3.0), 0, 0, np.random.default_rng(6))
    assert sandwich.times is None
    assert "3 times are too few" in sandwich.objective.calendar.note


@pytest.mark.parametrize(("link", "inverse"), [("log", np.exp), ("logit", expit)])
def test_limits_on_a_link_are_those_of_the_linear_scale_carried_over(link, inverse):
    rng = np.random.default_rng(7)
    sandwich = fitted(rng.normal(size=20), 0.2, 0.3, rng)
    theta, value = sandwich.theta[0], inverse(sandwich.theta[0])
    slopes = np.diag(value if link == "log" else value * (1 - value))
    linear, linked = (
        normal_limits(sandwich, theta, np.eye(3)),
        normal_limits(sandwich, value, slopes, link),
    )
    assert np.array(linked[:2]) == pytest.approx(inverse(linear[:2]))
    assert np.array(linked[2:]) == pytest.approx(np.array(linear[2:]))
    assert np.isnan(normal_limits(sandwich, np.zeros(1), np.zeros((3, 1)), link)).all()
