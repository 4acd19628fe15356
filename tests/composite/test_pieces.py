import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovlik.composite.names import as_method, as_methods, parse
from markovlik.composite.pieces import ML, conditional, joint, pairs, pseudo, quasi
from markovlik.errors import MarkovlikError

PIECES = st.lists(st.integers(-9, 9), min_size=1, max_size=5, unique=True).flatmap(
    lambda sites: st.integers(1, len(sites)).map(lambda n: conditional(sites[:n], given=sites[n:]))
)
WEIGHTS = st.floats(-100, 100).filter(lambda weight: abs(weight) > 1e-9)


@pytest.mark.parametrize(
    ("method", "lags"),
    [
        (ML, {1: 1}),
        (conditional(0, given=1), {1: 1}),
        (joint(0, 1) - joint(0), {1: 1}),
        (quasi(4), {0: 1, 1: 3}),
        (quasi(4).in_chain, {0: 1, 1: 3}),
        (pseudo(2), {1: 3, 3: -1}),
        (pairs({1: 1, 4: 0.5}), {0: 1.5, 1: 1, 4: 0.5}),
        (np.float64(2) * joint(3), {0: 2}),
    ],
)
def test_weights_by_lag(method, lags):
    assert method.lags == lags


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(WEIGHTS, PIECES), min_size=1, max_size=4, unique_by=lambda x: x[1]))
def test_a_method_comes_back_from_its_text_and_from_a_pickle(terms):
    method = sum(weight * piece for weight, piece in terms)
    for one in (method, method.named("my design")):
        assert parse(one.text) == one == pickle.loads(pickle.dumps(one))


@pytest.mark.parametrize("method", [ML, pseudo(), pseudo(3), quasi(), quasi(7)])
def test_the_standard_methods_come_back_from_their_text(method):
    assert parse(method.text) == method


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: float("nan") * joint(0), "weight must be a number"),
        (lambda: pairs({1: "a"}), "weight must be a number"),
        (lambda: parse("p(0,1) + x p(0,2)"), "weight must be a number, such as 0.5, not 'x'"),
        (lambda: parse("inf p(0,1)"), "weight must be a number"),
        (lambda: parse("p(0,1) p(0,2)"), "cannot be read from 'p"),
        (lambda: parse("print(1)"), "cannot be read"),
        (lambda: joint(0, 51), "up to 50 apart"),
        (lambda: joint(0, 0.5), "whole number"),
        (lambda: joint(), "at least one site"),
        (lambda: conditional(1, given=(0, 1)), "named twice"),
        (lambda: as_method(joint(0) - joint(1)), "Every weight"),
        (lambda: joint(0).named("ml"), "none of ML"),
        (lambda: as_methods([joint(0).named("a"), joint(0, 1).named("a")]), "both called"),
    ],
)
def test_a_bad_design_gets_its_reason(make, reason):
    with pytest.raises(MarkovlikError, match=reason):
        make()
