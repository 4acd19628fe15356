"""score, predict and simulate of a grid's fit, against sums over every grid."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

import markovlik as mk
from markovlik.errors import DataError, LimitError

SMALL = np.array([[1, 1, -1], [1, 0, -1], [1, 1, 1]])


def cells(spins):
    return np.where(spins == 0, None, spins)


def statistics(spins):
    bonds = (spins[1:] * spins[:-1]).sum() + (spins[:, 1:] * spins[:, :-1]).sum()
    return np.array([spins.sum(), bonds])


def every_grid():
    for colours in product((-1, 1), repeat=8):
        yield np.insert(colours, 4, 0).reshape(3, 3)


@pytest.fixture(scope="module")
def fit():
    return mk.lattice.fit(mk.lattice.simulate([0.1, 0.3], (6, 40), rng=1), "ML")


def test_the_fitted_grid_scores_its_own_maximum(fit):
    assert fit.score(fit.grid).loglik == pytest.approx(fit.loglik)
    besag = mk.lattice.fit(fit.grid)
    assert besag.score(fit.grid).pseudo_loglik == pytest.approx(besag.objective)


def test_a_score_and_a_prediction_by_enumeration(fit):
    def weight(spins):
        return fit.theta @ statistics(spins)

    total = logsumexp([weight(grid) for grid in every_grid()])
    assert fit.score(cells(SMALL)).loglik == pytest.approx(weight(SMALL) - total)
    turned, found = SMALL.copy(), fit.predict(cells(SMALL))
    turned[0, 1] = -1
    assert found.loc[0, 1] == pytest.approx(1 / (1 + np.exp(weight(turned) - weight(SMALL))))
    assert np.isnan(found.loc[1, 1])


def test_simulated_grids_keep_the_gaps_and_have_the_model_s_moments(fit):
    random = np.random.default_rng(1)
    like = cells(np.tile(np.pad(SMALL, (0, 1)), (40, 40)))  # 1,600 grids that do not touch
    new = fit.simulate(rng=random, like=like)
    assert new.labels == fit.grid.labels and ((new.spins == 0) == np.equal(like, None)).all()
    each = np.array([statistics(grid) for grid in every_grid()])
    law = np.exp(each @ fit.theta - logsumexp(each @ fit.theta))
    error = np.sqrt((law @ each**2 - (law @ each) ** 2) / 1600)
    assert (abs(statistics(new.spins.astype(int)) / 1600 - law @ each) < 3.5 * error).all()
    assert fit.simulate(rng=1).shape == fit.grid.shape


def test_other_labels_and_too_wide_a_grid_get_their_reasons(fit):
    with pytest.raises(DataError, match="the fit knows '-1', '1'"):
        fit.predict([["dry", "wet"]])
    wide = fit.score(mk.lattice.simulate([0, 0.2], (20, 20), rng=1))
    assert "too large" in repr(wide)
    with pytest.raises(LimitError, match="pseudo_loglik"):
        _ = wide.loglik
