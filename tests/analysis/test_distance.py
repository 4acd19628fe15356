import numpy as np
import pytest
from scipy.linalg import expm
from support import public, reference

import markovlik as mk
from markovlik.errors import DataError, NoEstimateError


def aligned(first, second):
    return mk.read(f">a\n{first}\n>b\n{second}\n".encode(), sites=["a", "b"])


def distance(data, model):
    return mk.evolutionary_distance(mk.fit(data, model))


def test_woodmouse_matches_ape():
    ape = reference("tables")["woodmouse"]
    data = mk.read(public("woodmouse.fasta"), sites=["No305", "No304"])
    assert distance(data, mk.models.jc69()).distance == pytest.approx(ape["JC69"], rel=1e-7)
    found = mk.analyse(data).distance
    assert (found.distance, found.se) == pytest.approx((ape["K80"], ape["K80_se"]), rel=1e-6)
    with pytest.raises(NoEstimateError, match="Use K80 or JC69"):
        distance(data, mk.models.kimura4())


def test_k80_matches_kimuras_formulas():
    data = aligned("ACGT" * 50, "GTAC" * 8 + "CAT" + "G" + "TGCA" * 3 + "ACGT" * 38)
    P, Q, n = 32 / 200, 16 / 200, 200
    a, b = 1 / (1 - 2 * P - Q), (1 / (1 - 2 * P - Q) + 1 / (1 - 2 * Q)) / 2
    found = distance(data, mk.models.k80())
    assert found.distance == pytest.approx(-np.log(1 - 2 * P - Q) / 2 - np.log(1 - 2 * Q) / 4)
    assert found.se == pytest.approx(np.sqrt((a * a * P + b * b * Q - (a * P + b * Q) ** 2) / n))
    assert found.rates.loc["A→C", "rate"] == pytest.approx(-np.log(1 - 2 * Q) / 4)


def test_a_simulated_divergence_is_recovered_with_the_right_error():
    Q = mk.models.kimura4().matrix([0.03, 0.06, 0.1, 0.2]) - np.eye(4)
    pi, rng = expm(1e3 * Q)[0], np.random.default_rng(1)
    columns = np.array([a + b for a in "AGCT" for b in "AGCT"])
    found = []
    for _ in range(60):
        drawn = rng.choice(columns, 2000, p=(pi[:, None] * expm(Q)).ravel())
        data = aligned(*("".join(pair[i] for pair in drawn) for i in (0, 1)))
        found.append(distance(data, mk.models.kimura4()))
    z = np.array([(x.distance + pi @ np.diag(Q)) / x.se for x in found])
    assert abs(z.mean()) < 0.4 and 0.75 < z.std() < 1.25
    assert np.mean([x.rates.loc["G→A", "rate"] for x in found]) == pytest.approx(0.2, abs=0.01)


def test_each_missing_distance_has_its_reason():
    with pytest.raises(NoEstimateError, match="saturated"):
        distance(aligned("ACGT" * 10, "CATG" * 10), mk.models.k80())
    with pytest.raises(DataError, match="two aligned records"):
        distance("ACGTTGCA", mk.models.k80())
    same = distance(aligned("ACGT" * 10, "ACGT" * 10), mk.models.k80())
    assert same.distance == 0 and "no site differs" in same.sentence
