"""The limits of a move that other moves can stand in for."""

import numpy as np
import pytest
from panels import read, simulated
from scipy.special import expit, logit

from markovlik.panel import fit_panel

Q = [[0, 0.5, 0.03], [0, 0, 0.6], [0, 0, 0]]
MOVES = ["1-2", "1-3", "2-3"]


def fitted(rng, subjects=60, generator=Q, **options):
    panel = read(simulated(generator, subjects, 5, rng))
    return fit_panel(panel, **{"allowed": MOVES, "exact_times": False} | options)


@pytest.fixture(scope="module")
def fit():
    return fitted(1, 400, [[0, 0.5, 0.2], [0, 0, 0.6], [0, 0, 0]])


def test_a_rare_shortcut_is_seldom_said_to_be_commoner_than_it_is():
    fits = [fitted(rng) for rng in range(150)]
    lows = [[x.rates(robust=r).table["low"]["1 → 3"] for r in (True, False)] for x in fits]
    ours, on_logs = (np.array(lows) > 0.03).mean(axis=0)
    assert ours < 0.04 and on_logs > 0.08


def test_only_the_shortcut_has_a_linear_limit(fit):
    rates, logs = fit.rates().table, fit.rates(robust=False).table
    margin = rates["rate"] * np.log(rates["high"] / rates["rate"])
    expected = (rates["rate"] ** 2 / rates["high"]).mask(
        rates.index == "1 → 3", rates["rate"] - margin
    )
    assert list(rates["low"]) == pytest.approx(list(expected))
    assert list(logs["low"] * logs["high"]) == pytest.approx(list(logs["rate"] ** 2))


def test_every_way_to_ask_gives_the_same_limits(fit):
    ends = fit.rates().table[["low", "high"]].to_numpy()
    assert fit.intervals()[["low", "high"]].to_numpy() == pytest.approx(ends)
    assert fit.interval("1 → 3") == pytest.approx(ends[1])


def test_the_chances_of_the_two_ways_out_still_add_up(fit):
    onward, short = (fit.next_states().table.iloc[i] for i in (0, 1))
    p = short["probability"]
    margin = logit(short["high"]) - logit(p)
    assert short["low"] == pytest.approx(p - p * (1 - p) * margin)
    assert short["low"] < expit(logit(p) - margin)
    assert [onward["low"], onward["high"]] == pytest.approx([1 - short["high"], 1 - short["low"]])


def test_a_log_of_moves_proves_each_of_them():
    rates = fitted(1, exact_times=True).rates().table
    assert list(rates["low"] * rates["high"]) == pytest.approx(list(rates["rate"] ** 2))
