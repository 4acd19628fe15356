from dataclasses import replace
from decimal import Decimal, localcontext
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from panels import MODEL, read, simulated
from scipy.linalg import expm
from scipy.stats import poisson

from markovlik.errors import LimitError, ModelError
from markovlik.panel import example, fit_panel, intervals, likelihood, runs, simulate_panel
from markovlik.panel.likelihood import PanelLikelihood
from markovlik.panel.transition import Transition, basis

LINE, CYCLE = [[0, 1], [1, 2], [2, 3]], [[0, 1], [1, 2], [2, 3], [3, 0]]


def with_derivatives(moves, rates, t, k=4):
    E = basis(np.array(moves), k)
    return Transition(
        E, np.array([rates], float), np.zeros(1, int), np.array([t])
    ).with_derivatives[0], E


def precise_expm(A):
    """exp(A) in 60 digits. SciPy's is off by 1e-9 on nearly repeated eigenvalues."""
    with localcontext(prec=60):
        small = np.frompyfunc(Decimal, 1, 1)(A) / 2**30
        total = term = np.eye(len(A), dtype=int).astype(object)
        for n in range(1, 8):
            term = term @ small / n
            total = total + term
        return np.linalg.matrix_power(total, 2**30).astype(float)


@pytest.mark.parametrize("t", [0, 1e-6, 0.7, 30, 400])
@pytest.mark.parametrize(
    ("moves", "rates"),
    [(LINE, [1, 1, 1]), (LINE, [1, 1 + 1e-9, 1 - 1e-7]), (CYCLE, [1, 2, 1, 1.5])],
    ids=["repeated", "nearly repeated", "complex"],
)
def test_exponential_and_its_derivative_match_sixty_digits(moves, rates, t):
    found, E = with_derivatives(moves, rates, t)
    Q = np.tensordot(rates, E, 1)
    for j, rate in enumerate(rates):
        both = precise_expm(np.block([[Q, rate * E[j]], [0 * Q, Q]]) * t)
        assert found[:, 0] == pytest.approx(both[:4, :4], abs=1e-13)
        assert found[:, 1 + j] == pytest.approx(both[:4, 4:], abs=1e-12)


@pytest.mark.parametrize("t", [1e-9, 1e-3, 1, 47, 500])
def test_tiny_probabilities_keep_their_relative_accuracy(t):
    row = with_derivatives([[i, i + 1] for i in range(9)], [1] * 9, t, k=10)[0][0, 0]
    assert row[:9] == pytest.approx(poisson.pmf(np.arange(9), t), rel=1e-11, abs=0)


def test_a_rate_a_billion_times_the_other_stays_exact():
    P = with_derivatives([[0, 1], [1, 2]], [1, 1e9], 2.0, k=3)[0][:, 0]
    assert P[0, :2] == pytest.approx(np.exp(-2) * np.array([1, 1 / (1e9 - 1)]), rel=1e-12, abs=0)


@given(st.lists(st.floats(-6, 4), min_size=4, max_size=4), st.floats(0, 9), st.floats(0, 9))
def test_chapman_kolmogorov(logs, s, t):
    first, second, both = (with_derivatives(CYCLE, np.exp(logs), x)[0][:, 0] for x in (s, t, s + t))
    assert first @ second == pytest.approx(both, abs=1e-12)
    assert both.min() >= 0


@pytest.fixture(scope="module")
def rich():
    table = example.cohort_table(subjects=40)
    options = {"covariates": {"age": None, "arm": ["well-mild"]}, "change_times": [2, 3]}
    return fit_panel(read(table, time="years"), **MODEL, **options, equal=[example.MOVES])


def brute_force(model, panel, theta):
    ages = panel.covariates["age"].to_numpy(float)
    ages = (ages - ages[panel.opening].mean()) / ages[panel.opening].std()
    total, x = 0, np.column_stack([ages, panel.covariates["arm"] == "treated"])
    for i in panel.opening:
        low, high = panel.time[i : i + 2]
        P = np.eye(4)
        for a, b in pairwise([low, *(cut for cut in model.cuts if low < cut < high), high]):
            z = [1, *x[i], 2 <= a < 3, a >= 3]
            logs = np.zeros(6)
            for column, move, parameter in model.terms:
                logs[move] += z[column] * theta[parameter]
            Q = np.tensordot(np.exp(logs) / model.unit, model.E, 1)
            P = P @ expm(Q * (b - a))
        dead = panel.states[panel.state[i + 1]] == "dead"
        total += np.log((P @ Q if dead else P)[panel.state[i], panel.state[i + 1]])
    return total


@pytest.mark.parametrize("speed", [0, 6], ids=["slow", "stiff"])
def test_value_gradient_and_hessian_with_every_feature(rich, speed, monkeypatch):
    terms = rich.model.terms.copy()
    terms[:, 2] = np.arange(len(terms))
    model, random = replace(rich.model, terms=terms), np.random.default_rng(0)
    theta, direction = random.normal(0, 0.2, (2, model.size))
    theta[:6] -= 1.5
    theta[[model.names.index(move) for move in ("well → mild", "mild → well")]] += speed
    f = PanelLikelihood(model, rich.panel).evaluate
    value, gradient, hessian = f(theta)
    up, down = f(theta + 1e-5 * direction), f(theta - 1e-5 * direction)
    assert value == pytest.approx(brute_force(model, rich.panel, theta), abs=1e-9)
    assert gradient @ direction == pytest.approx((up[0] - down[0]) / 2e-5, abs=1e-6)
    assert hessian @ direction == pytest.approx((up[1] - down[1]) / 2e-5, abs=1e-6)

    monkeypatch.setattr(likelihood, "BLOCK", 50)
    monkeypatch.setattr(intervals, "CELLS", 2_000)
    monkeypatch.setattr(runs, "CELLS", 20_000)
    assert PanelLikelihood(model, rich.panel).evaluate(theta)[2] == pytest.approx(hessian, abs=1e-9)


def test_simulated_states_follow_the_exponential():
    Q = np.array([[-1.0, 1, 0], [0.2, -2.2, 2], [1.5, 0, -1.5]])
    table = simulate_panel(Q, [[0, 0.3, 0.8]] * 40_000, start=2, rng=1)
    shares = table[table["time"] == 0.8]["state"].value_counts(normalize=True, sort=False)
    assert shares.to_numpy() == pytest.approx(expm(0.8 * Q)[1], abs=0.008)


def test_simulated_exact_times_are_exponential_and_end_the_record():
    table = simulate_panel([[0, 2], [0, 0]], [[0, 0.4, 50, 60]] * 20_000, exact=[2], rng=1)
    deaths = table[table["state"] == "2"]
    assert deaths["subject"].is_unique
    assert deaths["time"].mean() == pytest.approx(0.5, abs=0.012)
    assert simulated([[0, 1], [1, 0]]).equals(simulated([[0, 1], [1, 0]]))


@pytest.mark.parametrize(
    ("Q", "times", "options", "error"),
    [
        ([[0, -1], [1, 0]], [[0, 1]], {}, ModelError),
        ([[0, 1], [1, 0]], [[1, 1]], {}, ModelError),
        ([[0, 1], [1, 0]], [[0, 1], [0]], {}, ModelError),
        ([[0, 1], [1, 0]], [[0, 1]], {"exact": [2]}, ModelError),
        ([[0, 1], [1, 0]], [[0, 1]], {"start": 3}, ModelError),
        ([[0, 1], [1, 0]], [[0, 1e9]], {}, LimitError),
    ],
)
def test_simulation_refuses_bad_arguments(Q, times, options, error):
    with pytest.raises(error):
        simulate_panel(Q, times, **options)
