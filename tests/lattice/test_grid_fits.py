import itertools
import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import ROOT, reference

import markovlik as mk
from markovlik.cli import main
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.lattice.objectives import ColumnBlocks, SingleSites, Whole

ENDIVE, KNOWN = mk.examples.endive(), reference("lattice")["endive"]


def statistics(x):
    bonds = (x[:, 1:] * x[:, :-1]).sum(axis=(1, 2)) + (x[..., 1:] * x[..., :-1]).sum(axis=(1, 2))
    return np.array([x.sum(axis=(1, 2)), bonds]).T


def by_enumeration(spins, parts, theta):
    """The summed log chance of each part given the rest, and its two derivatives."""
    value, gradient, hessian = 0, 0, 0
    for part in parts:
        free = part & (spins != 0)
        grids = np.tile(spins * 1.0, (2 ** free.sum(), 1, 1))
        grids[:, free] = list(itertools.product([-1, 1], repeat=free.sum()))
        t = statistics(grids) - statistics(spins[None] * 1.0)
        weight = np.exp(t @ theta)
        chance = weight / weight.sum()
        value, gradient = value - np.log(weight.sum()), gradient - chance @ t
        hessian = hessian - (t.T * chance) @ (t - chance @ t)
    return value, gradient, hessian


@settings(max_examples=30)
@given(st.sampled_from([(3, 4), (1, 7), (6, 2), (2, 6)]), st.integers(0, 10**6))
def test_every_objective_against_enumeration_with_missing_cells(shape, seed):
    rng = np.random.default_rng(seed)
    spins = rng.choice([-1, 0, 1], shape, p=[0.4, 0.2, 0.4]).astype(np.int8)
    theta, column = rng.uniform(-1, 1, 2), np.indices(shape)[1]
    cases = [(Whole(spins), [column >= 0])]
    cases.append((SingleSites(spins), np.eye(spins.size, dtype=bool).reshape(-1, *shape)))
    for m in (1, 2, shape[1]):
        runs = [(column >= i) & (column < i + m) for i in range(shape[1] - m + 1)]
        cases.append((ColumnBlocks(spins, m), runs))
    for objective, parts in cases:
        pairs = zip(objective.evaluate(theta), by_enumeration(spins, parts, theta), strict=True)
        for found, expected in pairs:
            assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["site", "1", "2", "4", "ML"])
def test_the_endive_field(name):
    columns = int(name) if name.isdigit() else 0
    fit = mk.lattice.fit(ENDIVE, "ML" if name == "ML" else "PL", columns=columns)
    assert_allclose(fit.estimate, KNOWN[name]["estimate"], atol=1e-6)
    assert fit.objective == pytest.approx(KNOWN[name]["objective"], abs=1e-4)
    if name == "ML":
        assert_allclose(fit.se, KNOWN["ML"]["se"], rtol=1e-6)
        assert fit.aic == pytest.approx(4 - 2 * KNOWN["ML"]["objective"])
    else:  # PL's curvature alone would claim 0.0164
        assert_allclose(fit.se, KNOWN["ML"]["se"], rtol=0.06)


@pytest.mark.parametrize("columns", [0, 2])
def test_errors_on_a_long_strip_are_those_of_the_limit_law(columns):
    strip = mk.lattice.simulate([0.1, 0.35], (4, 4000), rng=1)
    pl, ml = mk.lattice.fit(strip, columns=columns), mk.lattice.fit(strip, "ML")
    expected = ml.se / np.sqrt(mk.lattice.efficiency(ml.estimate, 4, columns))
    assert_allclose(pl.se, expected, rtol=0.07)
    assert_allclose(pl.robust_se, expected, rtol=0.15)
    assert_allclose(ml.robust_se, ml.se, rtol=0.15)


@pytest.mark.parametrize("method", ["PL", "ML"])
def test_turning_the_grid_or_swapping_its_labels(method):
    cells = mk.lattice.simulate([0.1, 0.25], (8, 30), rng=2)
    fit = mk.lattice.fit(cells, method)
    assert_allclose(mk.lattice.fit(cells.T.tolist(), method).theta, fit.theta, atol=1e-7)
    assert_allclose(mk.lattice.fit(cells < 0, method).theta, fit.theta * [-1, 1], atol=1e-7)
    low, high = fit.interval("beta", kind="profile")
    assert_allclose(fit.interval("beta", kind="wald"), [low, high], atol=0.01)
    assert fit.test("beta", 0).r > 3


def test_past_its_limit_ml_gives_its_cost_and_the_others_are_still_compared():
    cells = mk.lattice.simulate([0, 0.2], (17, 20), rng=1)
    with pytest.raises(LimitError, match=r"2\^17.*columns=4"):
        mk.lattice.fit(cells, "ML")
    result = mk.lattice.compare(cells)
    assert list(result.withheld) == ["Exact ML"] and "2^17" in str(result)
    assert "PL on blocks of 2 columns gives" in result.answer
    assert mk.lattice.fit(cells[:16], "ML").se["beta"] > 0


@pytest.mark.parametrize("method", ["PL", "ML"])
@pytest.mark.parametrize("cells", [np.indices((6, 6)).sum(axis=0) % 2, [[0, None], [None, 1]]])
def test_a_grid_with_no_finite_estimate(cells, method):
    with pytest.raises(NoEstimateError, match="no finite estimate"):
        mk.lattice.fit(cells, method)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (np.ones((4, 4)), "one colour"),
        (np.full((4, 4), np.nan), "no values"),
        ([[0, 1, 2], [0, 1, 1]], "3 labels"),
        ([[0, 1, 1], [0, 1]], "same length"),
        ("endive.csv", "mk.read_grid"),
    ],
)
def test_what_is_no_grid(cells, reason):
    with pytest.raises(DataError, match=reason):
        mk.lattice.fit(cells)


def test_the_command():
    path = str(ROOT / "markovlik" / "examples" / "endive.csv")
    rows = json.loads(CliRunner().invoke(main, ["lattice", path, "--json"]).stdout)["Estimates"]
    betas = [row[2] for row in rows["rows"] if row[0] == "beta"]
    assert_allclose(betas, [KNOWN[name]["estimate"][1] for name in ("site", "2", "ML")], atol=1e-6)
    one = CliRunner().invoke(main, ["lattice", path, "--method", "PL", "--columns", "4"])
    assert "0.208" in one.stdout and "'Y' is +1" in one.stdout
    ragged = CliRunner().invoke(main, ["lattice", "-"], input="0,1,1\n1,0\n1,1,0\n")
    assert ragged.exit_code == 1 and "ragged: line 2" in ragged.output
