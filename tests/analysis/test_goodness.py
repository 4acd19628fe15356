import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from support import DATA, public, reference

import markovlik as mk
from markovlik.analysis.goodness import simulated_pairs
from markovlik.chains.runs import Runs
from markovlik.errors import NoEstimateError


def test_full_tables_give_the_textbook_statistics():
    fit = mk.fit(mk.read(DATA / "lambda_phage.fasta"), mk.models.kimura4())
    known = reference("fits")["fits"][1]
    pairs = np.array(known["pairs"])
    expected = pairs.sum(axis=1, keepdims=True) * fit.model.matrix(known["estimate"]["ML"])
    test = mk.goodness_of_fit(fit)
    g2, p = stats.power_divergence(pairs, expected, ddof=7, axis=None, lambda_=0)
    assert (test.g2, test.df) == (pytest.approx(g2), 8)
    assert np.log(test.pvalue) == pytest.approx(np.log(p))
    np.testing.assert_allclose(test.residuals, (pairs - expected) / expected**0.5, atol=1e-4)


def test_independence_matches_r_on_the_rain():
    data, known = mk.read(public("rain.csv")), reference("tables")["rain"]["order0_vs_1"]
    test = mk.goodness_of_fit(mk.fit(data, mk.models.independence(data.states)))
    assert (test.g2, test.x2, test.df) == pytest.approx((known["G2"], known["X2"], known["df"]))


def test_simulated_tables_have_the_law_of_the_enumerated_paths():
    P = np.array([[0.7, 0.3, 0], [0.2, 0, 0.8], [0, 0, 1]])
    law = Counter()
    for rest in itertools.product(range(3), repeat=4):
        table = np.zeros((3, 3), int)
        np.add.at(table, ((0, *rest[:-1]), rest), 1)
        law[table.tobytes()] += np.prod(P**table)
    drawn = simulated_pairs(P, Runs.single(4, [0], 3), 20_000, np.random.default_rng(1))
    seen = Counter(table.tobytes() for table in drawn)
    law = +law
    assert set(seen) == set(law)
    assert stats.chisquare([seen[x] for x in law], [20_000 * p for p in law.values()]).pvalue > 0.01


def test_the_level_holds_on_sparse_tables_where_chi_square_fails():
    model, tests = mk.models.jc69(), []
    for seed, path in enumerate(mk.simulate(model, [0.01], 200, replicates=120, rng=1)):
        if len(set(path)) > 1:
            tests.append(mk.goodness_of_fit(mk.fit(path, model), rng=seed))
    assert 0.01 < np.mean([test.pvalue <= 0.05 for test in tests]) < 0.1
    assert np.mean([stats.chi2.sf(test.x2, test.df) <= 0.05 for test in tests]) > 0.2


def test_a_wrong_model_is_caught_on_a_sparse_table():
    path = mk.simulate(mk.models.k80(), [0.002, 0.06], 400, rng=1)
    assert mk.goodness_of_fit(mk.fit(path, mk.models.jc69())).pvalue <= 0.01


def test_a_walk_is_tested_only_on_its_own_moves_and_a_saturated_model_not_at_all():
    walk = mk.models.reflecting_walk(5)
    assert mk.goodness_of_fit(mk.fit(mk.simulate(walk, [0.4], 500, rng=1), walk)).df == 2
    with pytest.raises(NoEstimateError, match="needs no test"):
        mk.goodness_of_fit(mk.fit(mk.examples.onegin(), mk.models.two_state()))
