"""Simulated hidden chains, and their studies against the limit laws and against single fits."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import markovlik as mk
from markovlik.composite.pieces import pairs

NOISY, THETA = mk.models.noisy_two_state(), [0.1, 0.2, 0.1]


def test_the_hidden_states_are_those_behind_the_same_chains():
    seen = mk.simulate(NOISY, THETA, 200_000, rng=1)[0] == "1"
    true = mk.simulate(NOISY, THETA, 200_000, rng=1, hidden=True)[0] == "2"
    shares = true[1:][~true[:-1]].mean(), 1 - true[1:][true[:-1]].mean(), (seen != true).mean()
    assert shares == pytest.approx(THETA, abs=0.005)


def test_chains_begin_in_equilibrium_or_with_the_symbol_given():
    first = mk.simulate(NOISY, THETA, 2, 5000, rng=1)[:, 0]
    assert (first == "1").mean() == pytest.approx(0.9 / 3 + 0.1 * 2 / 3, abs=0.02)
    assert (mk.simulate(NOISY, THETA, 2, 50, rng=1, start=1)[:, 0] == "1").all()


def test_simulated_sds_agree_with_the_limit_laws():
    methods = ["QL", "PL of order 3", pairs(4)]
    table = mk.study(NOISY, THETA, 4000, 300, rng=1, methods=methods).table
    assert (table.no_estimate == 0).all()
    assert ((table.sd - table.limit_sd).abs() < 3 * table.sd_mc).all()
    assert table.coverage.between(0.91, 0.985).all()
    assert table.robust_coverage.between(0.91, 0.985).all()


def test_a_study_fits_each_chain_as_fit_does():
    study = mk.study(NOISY, THETA, 1500, 3, rng=2, pl_order=2)
    chain = mk.simulate(NOISY, THETA, 1500, 3, rng=2)[2]
    for name, found in study.fits.items():
        fit = mk.fit(chain, NOISY, name, pl_order=2)
        ours = found.estimate[2], found.se[2], found.robust_se[2]
        assert np.array(ours) == pytest.approx(np.array([fit.theta, fit.se, fit.robust_se]), 1e-4)


def test_failures_are_counted_with_their_reasons():
    study = mk.study(NOISY, THETA, 100, 20, rng=1, ql_order=2)
    assert (study.outcomes.loc["QL", "unidentified"] == 20).all()
    assert (study.outcomes.loc["PL", "reducible"] > 0).all()
    assert any("adjacent pairs say too little" in note for note in study.notes)


def test_a_process_pool_gives_the_same_numbers():
    with ProcessPoolExecutor(1) as pool:
        pooled = mk.study(NOISY, THETA, 800, 4, rng=1, executor=pool)
    assert pooled.estimates.equals(mk.study(NOISY, THETA, 800, 4, rng=1).estimates)
