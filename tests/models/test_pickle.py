"""Models pass between processes."""

import pickle

import numpy as np
import pytest

import markovlik as mk
from markovlik.errors import ModelError
from markovlik.formula import parse

MODELS = [
    mk.models.two_state(),
    mk.models.equicorrelation(k=3),
    mk.models.equicorrelation(p=[0.2, 0.3, 0.5]),
    mk.models.reflecting_walk(),
    mk.models.kimura6(),
    mk.models.jc69(),
    mk.models.independence("abc"),
    mk.models.general("abc"),
    mk.models.custom("rest, α; alpha*expit(-b), rest", {"α": (0, 1), "b": (-1, 1)}),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_a_model_is_the_same_after_pickling(model):
    points = model.candidates[:5]
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.matrix(points), model.matrix(points))
    assert np.array_equal(copy.derivative(points), model.derivative(points))
    assert (repr(copy), copy.entry(0, 0)) == (repr(model), model.entry(0, 0))
    with pytest.raises(ModelError):
        copy.matrix(copy.bounds[:, 1] + 1)


def test_a_formula_keeps_its_names_and_calls():
    copy = pickle.loads(pickle.dumps(parse("α * P(A, B)", ["alpha", "beta"], ["P", "pi"])))
    assert copy({"alpha": 3.0}, {"P": lambda a, b: 0.5}) == 1.5
