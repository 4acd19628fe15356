import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import markovlik as mk
from markovlik.composite.names import as_methods
from markovlik.errors import LimitError, ModelError
from markovlik.models import custom
from markovlik.models.typed import parameters_in
from markovlik.theory.laws import covariances


def typed(matrix, states=None, **bounds):
    return custom(matrix, dict.fromkeys(parameters_in(matrix), (0, 1)) | bounds, states=states)


def by_hand(model, matrix):
    bounds = dict(zip(model.parameters, model.bounds, strict=True))
    return custom(matrix, bounds, states=model.states)


P3 = "(1-rho)*(1-p1-p2)"
BUILT_IN = [
    (mk.models.two_state(), [["1 - α", "α"], ["β", "1 − β"]]),
    (
        mk.models.reflecting_walk(4),
        [[0, 1, 0, 0], ["1-p", 0, "p", 0], [0, "the rest", 0, "p"], [0, 0, 1.0, 0]],
    ),
    (
        mk.models.kimura4(),
        "rest, gamma, alpha, alpha; delta, rest, alpha, alpha;"
        "beta, beta, rest, gamma; beta, beta, delta, rest",
    ),
    (
        mk.models.equicorrelation(k=3),
        f"rest, (1-rho)*p2, {P3}\n(1-rho)*p1\trest\t{P3}\n(1-rho)*p1, (1-rho)*p2, rho + {P3}\n",
    ),
]


@pytest.mark.parametrize(("model", "matrix"), BUILT_IN, ids=[m.name for m, _ in BUILT_IN])
def test_built_in_models_typed_by_hand_give_the_same_limit_laws(model, matrix):
    mine = by_hand(model, matrix)
    theta = np.random.default_rng(1).uniform(*model.bounds.T, (200, len(model.parameters)))
    assert mine.linear == model.linear
    assert (mine.possible == model.possible).all()
    expected, found = (covariances(x, theta, as_methods().values()) for x in (model, mine))
    assert np.isfinite(expected["PL"]).any()
    for method in expected:
        np.testing.assert_allclose(found[method], expected[method], rtol=1e-7, atol=1e-10)


def test_a_curved_parametrisation_follows_the_delta_method():
    model = typed("rest, exp(a); expit(b)^2, rest", a=(-5, 0), b=(-4, 4))
    alpha, root = np.exp(-2), 1 / (1 + np.e)
    slopes = np.array([alpha, 2 * root**2 * (1 - root)])
    plain = mk.limit_covariance(mk.models.two_state(), [alpha, root**2], "PL")
    found = mk.limit_covariance(model, [-2, -1], "PL")
    np.testing.assert_allclose(found, plain / np.outer(slopes, slopes), rtol=1e-11)


def test_theta_is_in_the_order_of_bounds_and_the_code_rebuilds_the_model():
    model = custom("rest, a; b/2, rest", {"b": (0, 2), "a": (0, 1)}, states=["it's", 'a "b"'])
    for built in (model, eval(model.code)):
        assert built.matrix([1, 0.25]).tolist() == [[0.75, 0.25], [0.5, 0.5]]
        assert (built.states, built.labels) == (["it's", 'a "b"'], "fixed")
    assert typed("rest, a; a, rest").labels == "arbitrary"


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ("rest, a; 2a, rest", {}, r"Row 2, column 1 \(2 → 1\). At character 2"),
        ("rest, a;, rest", {"states": "xy"}, r"Row 2, column 1 \(y → x\). The formula is empty"),
        ("rest, a; 9^9^9, rest", {}, "Row 2, column 1.*beyond"),
        ("rest, a; 0,5, rest", {}, "Row 2 has 3 cells"),
        ("rest, a", {}, "two rows or more"),
        (["ab", "cd"], {}, "two rows or more"),
        ("rest, a; b, 1 - a", {}, "Row 2 .* sums to 0.88 at a = 0.3, b = 0.18"),
        ("rest, a, 0; .333, .333, .333; 1, 0, 0", {}, "Row 2 .* sums to 0.999"),
        ("rest, a; rest, rest", {}, "Row 2 has 'rest' more than once"),
        ("rest, a; 1.5, rest", {}, "Row 2, column 2 .* always -0.5"),
        ("rest, log(a - 2); a, rest", {}, "Row 1, column 2 .* no value"),
        ("rest, a + 2; a, rest", {}, "No values .* P.1 → 1. is -1"),
        ("rest, a; a, rest", {"a": (0, 1e6)}, "far wider"),
        ("rest, a; a, rest", {"b": (0, 1)}, "b is in no cell"),
        ("rest, a + b - b; a, rest", {}, "b cancels out"),
        ("rest, a - a; 1, 0", {}, "does not change"),
        ("rest, a*b, c; a*b, rest, c; c, c, rest", {}, "^a and b cannot be told apart"),
        ("rest, a + 2*b; a/2 + b, rest", {}, "^a and b cannot be told apart"),
        ("rest, a^2; a^2, rest", {"a": (-1, 1)}, "give the same matrix"),
        ("rest, (a + b)/2; a*b, rest", {}, "give the same matrix"),
        ("rest, 0.5; 0.5, rest", {}, "needs a parameter"),
        ("rest, a; a, rest", {"states": "xyz"}, "needs 2 names of states, not 3"),
        ("rest, alpha; α, rest", {"α": (0, 1)}, "two ranges"),
        ("rest, a; a, rest", {"exp": (0, 1)}, "cannot name a parameter"),
        *[
            ("rest, a; a, rest", {"a": ends}, "The range of a")
            for ends in [(1, 0), (0, np.inf), (0, np.nan), 1, "01", (0, 1, 2)]
        ],
    ],
)
def test_errors_name_the_place(matrix, options, message):
    with pytest.raises(ModelError, match=message):
        typed(matrix, **options)


def test_an_invalid_theta_names_its_cell():
    model = typed("rest, 2*a; a*b, rest", "xy")
    with pytest.raises(ModelError, match=r"P\(x → x\) = the rest of its row is -0.2"):
        model.matrix([0.6, 0.5])


def test_a_reducible_chain_has_no_limit_law():
    with pytest.raises(mk.MarkovlikError, match="reducible"):
        mk.efficiency(typed("rest, a; 0, 1"), [0.3], "QL")


def test_a_rest_that_is_zero_but_for_rounding_is_an_impossible_move():
    model = typed("0.1*a, 1 - a + 0.9*a, rest; b, 0, rest; 0, 1, 0")
    assert not model.values(model.candidates)[:, 0, 2].any()


@pytest.mark.parametrize(
    "matrix",
    [
        "a - 0.9, b - 0.95, rest; c - 0.97, 0.99 - c, rest; a - b, rest, 0",
        [["rest" if a == b else f"p{a}_{b}" for b in range(10)] for a in range(10)],
        "rest, sqrt(a - 0.9); log(20*b), rest",
    ],
)
def test_a_small_valid_region_is_found(matrix):
    model = typed(matrix)
    assert model.valid(model.probes, interior=True).all()


@pytest.mark.parametrize(
    "matrix",
    [
        np.eye(101),
        [[f"p{a}_{b}" for b in range(11)] for a in range(11)],
        [[f"{a}.{b}" + "+a" * 200 for b in range(8)] for a in range(8)],
    ],
)
def test_size_is_limited(matrix):
    with pytest.raises(LimitError):
        typed(matrix)


CELLS = st.recursive(
    st.sampled_from(["a", "b", "0", "0.5", "9", "1e300"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/^"), inner).map("".join)
        | st.tuples(st.sampled_from(["exp", "log", "sqrt"]), inner).map("{0[0]}({0[1]})".format)
    ),
    max_leaves=4,
)


def test_any_cells_give_a_working_model_or_a_model_error():
    accepted = []

    @settings(max_examples=120)
    @given(CELLS, CELLS, st.sampled_from([(0, 1), (-3, 3), (0, 1e6)]))
    def attempt(up, down, ends):
        matrix = [["rest", up], [down, "rest"]]
        try:
            model = custom(matrix, dict.fromkeys(parameters_in(matrix), ends))
        except ModelError:
            return
        accepted.append(model)
        assert model.valid(model.example, interior=True)
        assert np.isfinite(model.derivative(model.example)).all()

    attempt()
    assert accepted


@pytest.mark.parametrize(("model", "matrix"), BUILT_IN, ids=[m.name for m, _ in BUILT_IN])
@pytest.mark.parametrize("method", ["ML", "PL", "QL"])
def test_built_in_models_typed_by_hand_give_the_same_fits(model, matrix, method):
    data, name = mk.simulate(model, model.example, 3000, rng=1), model.parameters[0]
    expected, found = (mk.fit(data, m, method) for m in (model, by_hand(model, matrix)))
    for part in ("estimate", "se", "robust_se"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part), rtol=1e-5)
    assert found.interval(name) == pytest.approx(expected.interval(name), rel=1e-4)


def test_rstar_does_not_depend_on_how_the_model_is_typed():
    data = "011100000011000011000100000110001110011000001100000"
    model = typed("rest, expit(a); exp(b), rest", a=(-8, 8), b=(-8, 0))
    expected = mk.fit(data, mk.models.two_state()).test("alpha/(alpha + beta)", 0.5)
    assert mk.fit(data, model).test("pi(1)", 0.5).rstar == pytest.approx(expected.rstar, abs=1e-5)


def test_named_states_are_matched_by_label_and_never_by_position():
    model = typed("rest, a; b, rest", ["wet", "dry"])
    fit = mk.fit(["dry"] * 5 + ["wet", "wet", "dry"], model)
    assert fit.estimate.tolist() == pytest.approx([1 / 2, 1 / 5])
    with pytest.raises(mk.MarkovlikError):
        mk.fit("00101101", model)
