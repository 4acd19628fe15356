import numpy as np
import pytest
from scipy import sparse

import markovlik as mk
from markovlik.engine.objective import Blocks
from markovlik.engine.shares import Shares
from markovlik.errors import LimitError


@pytest.mark.parametrize("seed", range(5))
def test_errors_of_equal_blocks_are_the_textbook_ratio_estimators(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([0.4] * 12) * (np.arange(12) != 5)
    tables = rng.multinomial(200, chances / chances.sum(), 6).reshape(6, 3, 4)
    counts = tables.sum(axis=0)
    seen, totals = counts > 0, counts.sum(axis=1, keepdims=True)
    cells = np.vstack([tables[:, seen], np.zeros(seen.sum())])  # and a block with nothing in it
    blocks = Blocks(sparse.csr_array(cells), cells.sum(axis=1))
    shares = Shares(sparse.csr_array(counts), lambda: blocks)

    p = counts / totals
    effects = ((tables - p * tables.sum(axis=2, keepdims=True)) / totals)[:, seen]
    assert shares.errors(robust=True) == pytest.approx(np.sqrt(6 / 5 * (effects**2).sum(axis=0)))
    slopes = rng.normal(size=(seen.sum(), 2))
    model_based, robust = shares.along(slopes)
    assert robust == pytest.approx(np.sqrt(6 / 5 * ((effects @ slopes) ** 2).sum(axis=0)))
    law, p = seen.nonzero()[0], p[seen]
    covariance = (np.diag(p) - np.outer(p, p) * (law[:, None] == law)) / totals[law]
    assert model_based == pytest.approx(np.sqrt(np.diag(slopes.T @ covariance @ slopes)))
    assert shares.errors(robust=False) == pytest.approx(np.sqrt(np.diag(covariance)))


def test_a_fit_of_higher_order_refuses_to_profile_too_many_parameters_at_once():
    fit = mk.fit_order(np.random.default_rng(0).integers(4, size=5000), 3)
    with pytest.raises(LimitError, match="At most 60 parameters are profiled at once"):
        fit.intervals(kind="profile")
    low, high = fit.interval(fit.parameters[0], kind="profile")
    assert low < fit.estimate.iloc[0] < high
