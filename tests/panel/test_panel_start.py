"""The first guess at a panel's rates."""

import numpy as np
import pytest
from panels import read
from scipy.optimize import minimize

from markovlik.panel import fit_panel, simulate_panel, start

Q = [[0, 0.3, 0], [0.2, 0, 0.4], [0, 0, 0]]
A, B = np.nonzero(Q)


@pytest.fixture(scope="module")
def fit():
    times = np.tile(np.arange(6.0), (400, 1))
    return fit_panel(read(simulate_panel(Q, times, rng=1)), allowed=["1-2", "2-1", "2-3"])


def test_its_steps_are_those_of_em_under_exponential_gaps(fit, monkeypatch):
    def cost(logs):
        rates = np.zeros((3, 3))
        rates[A, B] = np.exp(logs)
        P = np.linalg.inv(np.diag(1 + rates.sum(axis=1)) - rates)
        loglik = np.sum(fit.panel.counts[:2] * np.log(P[:2]))
        return -loglik - np.sum(logs / 2 - np.exp(logs))  # half a move in one unit of time

    monkeypatch.setattr(start, "EM_STEPS", 500)
    found = start.first_guess(fit.model, fit.panel)
    assert found == pytest.approx(minimize(cost, np.zeros(3)).x, abs=1e-5)


def test_it_is_nearer_the_maximum_than_changes_over_time(fit):
    counts, best = fit.panel.counts, np.log(fit.rates().table["rate"].to_numpy())
    plain = np.log(counts[A, B] / counts.sum(axis=1)[A])
    assert abs(start.first_guess(fit.model, fit.panel) - best).max() < abs(plain - best).max() / 2
