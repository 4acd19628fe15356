"""Spell lengths and shares over time, against closed forms and under true models."""

from itertools import groupby

import numpy as np
import pytest
from support import public

import markovlik as mk
from markovlik.errors import NoEstimateError

MODEL = mk.models.two_state()


def test_spells_are_counted_and_a_chain_expects_geometric_ones():
    path = [*mk.simulate(MODEL, [0.2, 0.4], 3000, rng=1)[0], "0", "1"]
    fit, lengths = mk.fit(path), [len([*run]) for state, run in groupby(path) if state == "0"]
    table = mk.spell_lengths(fit).table.loc["0"]
    assert table["seen"].tolist() == [sum(x >= least for x in lengths) for least in table.index]
    stay = fit.matrix.loc["0", "0"]
    assert table["expected"].tolist() == pytest.approx(len(lengths) * stay ** (table.index - 1.0))


@pytest.mark.parametrize(("length", "records"), [(2000, 1), (12, 150)])
def test_spells_seldom_stand_out_under_a_true_model_even_when_cut_short(length, records):
    samples = (mk.simulate(MODEL, [0.1, 0.3], length, records, rng=seed) for seed in range(100))
    assert sum(mk.spell_lengths(mk.fit(x)).misfit is not None for x in samples) <= 5


def test_san_martino_has_far_more_long_dry_spells_than_one_chain_expects():
    fit = mk.fit(mk.read(public("sanmartino.csv"), cut=[0.99], states=["dry", "wet"]))
    check = mk.spell_lengths(fit)
    assert check.table.loc[("dry", 30), "seen"] == 39 and check.misfit[0] == "dry"
    assert check.table.loc[("dry", 30), "expected"] == pytest.approx(3.7, abs=0.05)


def test_fitted_shares_of_waves_are_the_first_ones_carried_forward():
    rows = mk.simulate(MODEL, [0.1, 0.3], 8, 200, rng=1)
    rows[:150, 0] = "1"
    fit = mk.fit(rows)
    shares, first = mk.shares_over_time(fit), np.mean(rows[:, :1] == ["0", "1"], axis=0)
    laws = [first @ np.linalg.matrix_power(fit.matrix.to_numpy(), t) for t in range(1, 8)]
    assert shares.fitted.to_numpy() == pytest.approx(np.array(laws))
    assert shares.observed["1"].to_numpy() == pytest.approx((rows[:, 1:] == "1").mean(axis=0))


def test_a_season_follows_the_months_where_one_chain_does_not():
    data = mk.examples.seattle()
    plain, season = map(mk.shares_over_time, (mk.fit(data), mk.fit_covariates(data, season=1)))
    gaps = [(x.observed - x.fitted)["rain"].abs().mean() for x in (plain, season)]
    assert list(season.observed.index[:2]) == ["Jan", "Feb"] and gaps[1] < gaps[0] / 2


def test_counts_have_no_spells():
    with pytest.raises(NoEstimateError, match="needs sequences"):
        mk.spell_lengths(mk.fit(mk.examples.onegin()))
