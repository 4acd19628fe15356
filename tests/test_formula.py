import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovlik.errors import ModelError
from markovlik.formula import FUNCTIONS, parse
from markovlik.limits import MAX_FORMULA_CHARACTERS, MAX_FORMULA_DEPTH

VALUES = {"alpha": 0.3, "gamma1": 0.7, "lambda": 2.0, "x": -1.5}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - alpha * 2 + 3 / 4", 1.15),
        ("-lambda^2", -4),
        ("2^3^2", 512),
        ("2 ** -lambda", 0.25),
        ("1 − α × γ₁", 0.79),
        (" λ·1e−2\n+ .5 + 007", 7.52),
        ("x^3", -3.375),
        ("x^lambda", 2.25),
        ("logit(expit(x))", -1.5),
        ("sqrt(exp(log(lambda)))", math.sqrt(2)),
    ],
)
def test_values(text, expected):
    assert parse(text, VALUES)(VALUES) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (None, "must be text"),
        ("1 - alhpa", "character 5.*Did you mean alpha"),
        ("q", "The names are alpha, gamma1, lambda, x"),
        ("2 alpha", r"character 3.*Write \*"),
        ("2(1 - x)", r"Write \*"),
        ("x(1 - x)", r"Write x\*"),
        ("(x)(x)", r"Write x\*"),
        ("1 + (x", "character 5.*never closed"),
        ("x)", "never opened"),
        ("x *", "missing after"),
        ("x // 2", "missing before"),
        ("exp()", "missing before"),
        ("0,5", "decimals with a point"),
        ("exp(0,5)", "one argument"),
        ("exp", "is a function"),
        ("abs(x)", "smooth functions"),
        ("x²", "'²' cannot be used"),
        ("x.real", "cannot be used"),
        ("x[0]", "cannot be used"),
        ("x if x else x", "sign is missing"),
        ("__import__('os')", "smooth functions"),
        ("'x'", "not a known name"),
        ("1j", "sign is missing"),
        ("x + 9^9^9", "character 5.*beyond 1e308"),
        ("1/0", "undefined"),
        ("1e999", "beyond"),
        ("1" * (MAX_FORMULA_CHARACTERS + 1), "500 characters"),
        ("(" * 240 + "x" + ")" * 240, f"nested {MAX_FORMULA_DEPTH} deep"),
        ("-" * 499 + "x", f"nested {MAX_FORMULA_DEPTH} deep"),
        ("x^" * 249 + "x", f"nested {MAX_FORMULA_DEPTH} deep"),
        ("P(1-5)", "in quotes"),
    ],
)
def test_errors_say_where_and_how_to_mend(text, message):
    with pytest.raises(ModelError, match=message):
        parse(text, VALUES, ["P"])


def test_calls_get_labels_as_they_were_typed():
    formula = parse("""π(α) * P(01, "6+") / P('a b', lambda) + pi""", ["pi"], ["pi", "P"])
    assert formula.calls == (("pi", "α"), ("P", "01", "6+"), ("P", "a b", "lambda"))
    assert formula.names == ("pi",)
    assert formula({"pi": 1}, {"pi": len, "P": lambda a, b: len(a + b)}) == 1 + 4 / 9


@pytest.mark.parametrize(
    "text", ["log(x)", "sqrt(x)", "x^0.5", "1/(x+2)", "(x+2)^-2", "9^9^(-9*x)"]
)
@pytest.mark.parametrize("step", [0, 1e-30j])
def test_outside_the_domain_is_nan_for_complex_input_too(text, step):
    value = parse(f"1 + ({text})", ["x"])({"x": np.array([-2.0]) + step})
    assert np.isnan(value.real).all()
    assert not step or np.isnan(value.imag).all()


@pytest.mark.parametrize(
    "text", [*(f"{name}(x/2)" for name in FUNCTIONS), "(-x)^3", "(-x)^101", "(x-1)^2", "x^x", "1/x"]
)
def test_the_complex_step_is_the_derivative(text):
    formula, x = parse(text, ["x"]), np.array([0.4, 1.0, 1.3])
    central = (formula({"x": x + 1e-6}) - formula({"x": x - 1e-6})) / 2e-6
    assert formula({"x": x + 1e-30j}).imag / 1e-30 == pytest.approx(central, rel=1e-7, abs=1e-9)


def test_linearity():
    linear = ["3", "1 - 2*x", "-(x + alpha)/exp(2)", "(1 - x)*(1 - 0.3)"]
    curved = ["x*alpha", "1/x", "x^2", "2^x", "exp(x)", "1 + 2*(x*x)"]
    assert all(parse(text, VALUES).linear for text in linear)
    assert not any(parse(text, VALUES).linear for text in curved)


WORDS = [*"+-*/^(),.'\" x1α", "**", "exp(", "P(", "1e308", "lambda", "0", "9^9"]


@settings(max_examples=600)
@given(st.text(max_size=12) | st.lists(st.sampled_from(WORDS), max_size=12).map("".join))
def test_any_text_gives_a_number_or_a_model_error(text):
    try:
        formula = parse(text, VALUES, ["P"])
    except ModelError:
        return
    assert not np.isinf(formula(VALUES, {"P": lambda *labels: 0.5}))


EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "alpha", "2.0", "0.5"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/^"), inner).map("".join)
        | st.tuples(st.sampled_from(["", "-", "exp", "sqrt"]), inner).map("{0[0]}({0[1]})".format)
    ),
    max_leaves=6,
)


@settings(max_examples=200)
@given(EXPRESSIONS)
def test_agrees_with_python_on_generated_arithmetic(text):
    try:
        expected = eval(text.replace("^", "**"), {"exp": math.exp, "sqrt": math.sqrt, **VALUES})
    except (ArithmeticError, ValueError, TypeError):
        return
    if isinstance(expected, float) and math.isfinite(expected):
        assert parse(text, VALUES)(VALUES) == pytest.approx(expected, rel=1e-9, abs=1e-12)
