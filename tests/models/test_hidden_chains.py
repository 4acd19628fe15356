"""Hidden models: their tables, their words, and what is refused when they are typed."""

import pickle
from itertools import product

import numpy as np
import pytest

import markovlik as mk
from markovlik.errors import LimitError, ModelError

UNIT, HALF = (0, 1), (0, 0.5)
FREE = "rest, a; b, rest"


def test_the_noisy_chain_is_the_typed_one():
    bounds = {"alpha": UNIT, "beta": UNIT, "error": HALF}
    typed = mk.models.hidden("rest, alpha; beta, rest", "rest, error; error, rest", bounds)
    built, theta = mk.models.noisy_two_state(), [0.1, 0.3, 0.2]
    for model in (typed, built):
        assert model.switches(theta) == pytest.approx(np.array([[0.9, 0.1], [0.3, 0.7]]))
        assert model.emissions(theta) == pytest.approx(np.array([[0.8, 0.2], [0.2, 0.8]]))
        assert model.ql_order == 3
    assert built.valid([theta, [0.1, 0.3, 0.6]]).tolist() == [True, False]
    with pytest.raises(ModelError, match=r"error must lie between 0 and 0\.5"):
        built.switches([0.1, 0.3, 0.6])


def test_words_have_the_chances_of_their_hidden_paths():
    model = mk.models.hidden(
        FREE, "rest, c, 0; 0.1, rest, d", dict.fromkeys("abcd", HALF), states="xyz"
    )
    theta = np.array([0.2, 0.4, 0.3, 0.25])
    P, E, start = model.switches(theta), model.emissions(theta), [2 / 3, 1 / 3]
    for x, y, z in product(range(3), repeat=3):
        paths = product(range(2), repeat=3)
        chance = sum(
            start[h] * E[h, x] * P[h, i] * E[i, y] * P[i, j] * E[j, z] for h, i, j in paths
        )
        assert model.shares(theta, 3)[x + 3 * y + 9 * z] == pytest.approx(chance)


def test_pairs_are_the_default_where_they_identify_the_model():
    known_error = mk.models.hidden(FREE, "0.9, 0.1; 0.1, 0.9", {"a": UNIT, "b": UNIT})
    assert known_error.ql_order == 2


def test_a_hidden_model_is_rebuilt_by_its_code_and_by_pickle():
    typed = mk.models.hidden("0, 1; a, rest", "rest, b; 0, 1", {"a": UNIT, "b": UNIT}, states="SL")
    assert typed.possible.tolist() == [[False, True], [True, True]]
    for model in (typed, mk.models.noisy_two_state()):
        for copy in (eval(model.code), pickle.loads(pickle.dumps(model))):
            assert copy.states == model.states
            assert (copy.values(model.example) == model.values(model.example)).all()


@pytest.mark.parametrize(
    ("switches", "emissions", "bounds", "message"),
    [
        (FREE, "rest, e; e, rest", {"e": UNIT}, "give the same law of the symbols"),
        (FREE, "rest, e; rest, e", {"e": UNIT}, "a and b cannot be told apart"),
        (FREE, "rest, e", {"e": HALF}, "emissions need one row for each.* 1 row"),
        ("rest, a, 0; b, rest, 0", "rest, e; e, rest", {"e": HALF}, "Row 1 of the switches has 3"),
        (FREE, "rest, e; e, 0, rest", {"e": HALF}, "have 2 and 3 cells"),
        (FREE, "rest, e; e, 0.5", {"e": HALF}, r"Row 2 of the emissions \(hidden state 2\) sums"),
        (FREE, "rest, 2e; e, rest", {"e": HALF}, "Row 1 of the emissions, column 2 .hidden 1 sh"),
        ("1, 0; a, rest", "rest, b; b, rest", {"b": HALF}, "Hidden state 1 is never left"),
        ("0, 1; 1, 0", "rest, a; b, rest", {}, "strict turns"),
    ],
)
def test_a_faulty_hidden_model_gets_its_reason(switches, emissions, bounds, message):
    with pytest.raises(ModelError, match=message):
        mk.models.hidden(switches, emissions, {"a": UNIT, "b": UNIT} | bounds)


def test_too_many_symbols_are_refused():
    with pytest.raises(LimitError, match="12 symbols, not 13"):
        mk.models.hidden(FREE, [["rest"] + ["0.01"] * 12] * 2, {"a": UNIT, "b": UNIT})
