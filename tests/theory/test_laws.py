import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference

import markovlik as mk

MODELS = [
    mk.models.two_state(),
    mk.models.equicorrelation(p=[0.3, 0.6, 0.1]),
    mk.models.equicorrelation(k=4),
    mk.models.reflecting_walk(7),
    mk.models.kimura4(),
    mk.models.kimura6(),
    mk.models.k80(),
    mk.models.jc69(),
    mk.models.general("abcd"),
    mk.models.independence("abc"),
]


@pytest.mark.parametrize("point", reference("efficiency")["points"], ids=lambda p: p["model"])
def test_reference_points(point):
    model = getattr(mk.models, point["model"])(**point["args"])
    for quantity, function in (("covariance", mk.limit_covariance), ("efficiency", mk.efficiency)):
        for name, expected in point.get(quantity, {}).items():
            found = function(model, point["theta"], name[:2], ql_order=int(name[2:] or 2))
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-10)


@given(st.sampled_from(MODELS), st.integers(0, 10**6), st.integers(2, 9))
def test_no_method_beats_ml_in_any_direction(model, pick, order):
    theta = model.candidates[pick % len(model.candidates)]
    best = mk.limit_covariance(model, theta, "ML")
    for method in ("PL", "QL"):
        excess = mk.limit_covariance(model, theta, method, ql_order=order) - best
        assert np.linalg.eigvalsh(excess).min() > -1e-8 * np.abs(best).max()


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_stack_equals_its_points(model):
    stack = model.candidates[:6].reshape(2, 3, -1)
    found = mk.efficiency(model, stack, "PL")
    assert found.shape == stack.shape
    np.testing.assert_allclose(found[1, 2], mk.efficiency(model, stack[1, 2], "PL"))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_rows_sum_to_one_and_derivatives_match_differences(model):
    theta, step = model.candidates[3], 1e-6 * np.eye(len(model.parameters))
    np.testing.assert_allclose(model.matrix(model.candidates).sum(axis=-1), 1)
    differences = (model.values(theta + step) - model.values(theta - step)) / 2e-6
    np.testing.assert_allclose(model.derivative(theta), differences, atol=1e-8)


def test_ql_is_fully_efficient_in_the_general_model_and_at_high_order():
    model = mk.models.general("abcd")
    np.testing.assert_allclose(mk.efficiency(model, model.candidates[:20], "QL"), 1, rtol=1e-8)
    walk = mk.models.reflecting_walk(10)
    assert mk.efficiency(walk, [0.3], "QL", ql_order=10**5) == pytest.approx(1, abs=1e-6)


def test_invalid_points_are_blank_in_a_grid_and_named_alone():
    model, bad = mk.models.kimura4(), [0.4, 0.1, 0.3, 0.1]
    found = mk.efficiency(model, [bad, model.example, [0, 0.1, 0.1, 0.1]], "QL")
    assert np.isnan(found).all(axis=1).tolist() == [True, False, True]
    with pytest.raises(mk.MarkovlikError, match=r"P\(A → A\) = 1 − 2α − γ is -0.1"):
        mk.efficiency(model, bad, "QL")
    with pytest.raises(mk.MarkovlikError, match=r"ρ must lie between -0.1111 and 1"):
        MODELS[1].matrix([-0.2])
    with pytest.raises(mk.MarkovlikError, match="edge of the valid region"):
        mk.limit_covariance(MODELS[0], [0, 0.5])


@pytest.mark.parametrize(
    "call",
    [
        lambda: mk.efficiency(MODELS[0], [0.1], "PL"),
        lambda: mk.efficiency(MODELS[0], ["a", "b"], "PL"),
        lambda: mk.efficiency(MODELS[0], [np.nan, 0.1], "PL"),
        lambda: mk.efficiency(MODELS[0], [0.1, 0.1], "XL"),
        lambda: mk.efficiency(MODELS[0], [0.1, 0.1], "QL", ql_order=1),
        lambda: mk.efficiency("two_state", [0.1, 0.1], "QL"),
        lambda: mk.models.equicorrelation(p=[0.5, 0.6]),
        lambda: mk.models.equicorrelation(),
        lambda: mk.models.reflecting_walk(2),
        lambda: mk.models.general(["a", "a"]),
        lambda: mk.models.general(10**6),
    ],
)
def test_bad_arguments_raise_the_project_error(call):
    with pytest.raises(mk.MarkovlikError):
        call()


@pytest.mark.parametrize("method", ["ML", "PL", "QL"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_long_stack_equals_a_short_one(model, method):
    long, short = (mk.limit_covariance(model, model.candidates[:n], method) for n in (200, 5))
    np.testing.assert_allclose(long[:5], short, rtol=1e-8, atol=1e-10)
