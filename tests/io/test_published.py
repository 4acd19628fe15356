"""Matrices as reports print them: with no row for default, a column left out, or other names."""

import numpy as np
import pytest

import markovlik as mk
from markovlik.errors import DataError

RATINGS = b"from,A,B,D,NR\nA,85.5,8.5,1,5\nB,10,70,10,10\n"
SHORT = b"from,A,B,D\nA,85.5,8.5,1\nB,10,70,10\n"


def test_states_with_no_row_can_be_declared_absorbing():
    chain = mk.fitted_chain(RATINGS, absorbing=["D", "NR"])
    assert chain.forecast("B", 2).loc[2, "D"] == pytest.approx(0.1 + 0.1 * 0.01 + 0.7 * 0.1)


def test_states_merge_and_missing_apply():
    chain = mk.fitted_chain(RATINGS, merge={"out": ["D", "NR"]}, states=["out", "B", "A"])
    np.testing.assert_allclose(chain.P[1:], [[0.2, 0.7, 0.1], [0.06, 0.085, 0.855]])
    np.testing.assert_allclose(mk.fitted_chain(RATINGS, missing="NR").P[1], np.array([1, 7, 1]) / 9)
    for bare in (b"0.9 0.1\n0.3 0.7\n", [[0.9, 0.1], [0.3, 0.7]]):
        assert mk.fitted_chain(bare, states=["dry", "wet"]).states == ["dry", "wet"]
    with pytest.raises(DataError, match="by which to weight"):
        mk.fitted_chain(RATINGS, merge={"rated": ["A", "B"]})


def test_rows_that_fall_short_are_told_so():
    with pytest.raises(mk.ChoiceError, match="between 90 and 95, and fall short of 100") as asked:
        mk.read(SHORT)
    rescaled, completed = (mk.fitted_chain(SHORT, **x.options) for x in asked.value.answers)
    np.testing.assert_allclose(rescaled.P[1], np.array([1, 7, 1]) / 9)
    np.testing.assert_allclose(completed.P[1], [0.1, 0.7, 0.1, 0.1])
    with pytest.raises(mk.ChoiceError, match="fall short"):
        mk.read(b",a,b,c\na,80,10,5\nb,10,70,10\nc,2,8,86\n")
