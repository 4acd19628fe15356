"""Ways for the truth to leave a model.

A departure is a function (model, θ, ε) ↦ true chain, which is the model's own P(θ) at ε = 0. Any
function of that form serves `robustness`, and its value serves `least_false` and `study`.
"""

import re
from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.errors import MarkovlikError, ModelError
from markovlik.formula import parse
from markovlik.models import BaseModel, Model
from markovlik.models.builtin import BASES
from markovlik.models.checks import check_model
from markovlik.numerics import chain
from markovlik.numerics.linalg import divide, row_shares
from markovlik.text import listed, several
from markovlik.theory.target import targets
from markovlik.theory.truth import Truth, as_array

Departure = Callable[[Model, ArrayLike, float], Array]

MOST_TILT = 5.0


def unequal_transitions(model: Model, theta: ArrayLike, epsilon: float) -> Array:
    """Kimura's model with γ + ε and δ + ε between A and G, and γ − ε and δ − ε between C and T.

    >>> import markovlik as mk
    >>> unequal_transitions(mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14], 0.1)[0].round(2).tolist()
    [0.72, 0.22, 0.03, 0.03]
    """
    P = _matrix(model, theta, epsilon)
    if model.states != BASES:
        raise ModelError("Unequal transitions need a model on the states A, G, C, T, such as K80.")
    return _shifted(P, np.kron([[1, 0], [0, -1]], [[-1, 1], [1, -1]]), epsilon)


def varying_walk(model: Model, theta: ArrayLike, epsilon: float) -> Array:
    """A walk whose chance of a step up runs evenly from p − ε to p + ε over its inner states.

    >>> import markovlik as mk
    >>> np.diag(varying_walk(mk.models.reflecting_walk(k=5), [0.5], 0.1), 1).round(2).tolist()
    [1.0, 0.4, 0.5, 0.6]
    """
    P = _matrix(model, theta, epsilon)
    k = len(P)
    step = np.eye(k, k=1) - np.eye(k, k=-1)
    if k < 4 or not np.array_equal(model.possible, step != 0):
        raise ModelError("For p to vary by state, choose a reflecting walk on at least 4 states.")
    return _shifted(P, np.pad(np.linspace(-1, 1, k - 2), 1)[:, None] * step, epsilon)


def second_order(
    model: Model, theta: ArrayLike, epsilon: float, *, keep_pairs: bool = True
) -> Array:
    """Any model, with the odds of going back to the state before last multiplied by exp(ε).

    With `keep_pairs` the law of triples is then rescaled until pairs have the model's law again,
    so that P(θ) stays the true one-step matrix and only the memory is wrong.

    >>> import markovlik as mk
    >>> second_order(mk.models.two_state(), [0.5, 0.5], np.log(3))[0].round(2).tolist()
    [[0.75, 0.25], [0.75, 0.25]]
    """
    P = _matrix(model, theta, epsilon)
    if abs(epsilon) > MOST_TILT:
        raise ModelError(f"ε must lie between {-MOST_TILT:g} and {MOST_TILT:g}, not {epsilon:g}.")
    extra, after = np.expm1(epsilon), P
    if keep_pairs:
        # Given b, the law of (a, c) is before[b, a] · after[b, c] · exp(ε [a = c]).
        flow = (chain.stationary(P)[:, None] * P).T
        backward = row_shares(flow)
        for _ in range(5000):
            before = backward / (after.sum(axis=1, keepdims=True) + extra * after)
            previous, after = after, divide(P, before.sum(axis=1, keepdims=True) + extra * before)
            after = np.where(backward.any(axis=1, keepdims=True), after, P)
            if np.abs(after - previous).max() < 1e-15 * after.max():
                break
    weights = after * (1 + extra * np.eye(len(P))[:, None, :])
    return weights / weights.sum(axis=-1, keepdims=True)


def toward(matrix: ArrayLike) -> Departure:
    """The departure (1 − ε) P(θ) + ε `matrix`, which reaches that chain, of any order, at ε = 1.

    >>> import markovlik as mk
    >>> toward([[0.5, 0.5], [0.5, 0.5]])(mk.models.two_state(), [0.1, 0.3], 0.5).round(2).tolist()
    [[0.7, 0.3], [0.4, 0.6]]
    """

    def mixture(model: Model, theta: ArrayLike, epsilon: float) -> Array:
        P = _matrix(model, theta, epsilon)
        if not 0 <= epsilon <= 1:
            raise ModelError(f"ε must lie between 0 and 1, not {epsilon:g}.")
        return (1 - epsilon) * P + epsilon * as_array(model, matrix)

    return mixture


def target(model: Model, truth: ArrayLike) -> Array:
    """The θ nearest a true chain, by least squares on its one-step chances off the diagonal.

    `robustness` and `study` measure bias from it.

    >>> import markovlik as mk
    >>> walk = mk.models.reflecting_walk(k=5)
    >>> target(walk, varying_walk(walk, [0.6], 0.1)).round(6).tolist()
    [0.6]
    """
    check_model(model)
    return targets([Truth(model, truth)])[0]


def read_matrix(text: str, model: Model) -> Array:
    """A typed true chain: a row to a line, of numbers or fractions between spaces or commas.

    k rows make a first-order chain. k² rows, with the older symbol changing slowest, make one of
    second order, and so on. One entry of a row may be "rest", which makes the row add up to 1. Rows
    that miss 1 by rounding, as 0.333 three times does, are rescaled.

    >>> import markovlik as mk
    >>> read_matrix("0.9 rest; 1/4, 3/4", mk.models.two_state()).tolist()
    [[0.9, 0.1], [0.25, 0.75]]
    """
    k = len(model.states)
    lines = re.split(r"[\n;]|\]\s*,", re.sub(r"(?i)\b(the\s+)?rest\b", "rest", text))
    rows = [cells for line in lines if (cells := re.findall(r"[^\s,\[\]]+", line))]
    values = np.empty((len(rows), k))
    for i, cells in enumerate(rows):
        if len(cells) != k:
            raise ModelError(
                f"Row {i + 1} of the true matrix has {len(cells)} "
                f"{'entry' if len(cells) == 1 else 'entries'}, but the model has {k} states. "
                "Write one probability for each, with a point for decimals."
            )
        if cells.count("rest") > 1:
            raise ModelError(
                f"Row {i + 1} of the true matrix has 'rest' more than once. Only one entry can be "
                "that."
            )
        for j, cell in enumerate(cells):
            try:
                values[i, j] = 0 if cell == "rest" else parse(cell, [])({})
            except MarkovlikError:
                raise ModelError(
                    f"Row {i + 1}, entry {j + 1} of the true matrix is {cell[:30]!r}. Write a "
                    "number such as 0.25 or 1/4, or rest."
                ) from None
        if "rest" in cells:
            values[i, cells.index("rest")] = round(1 - values[i].sum(), 15)
    order = round(np.log(max(len(rows), k)) / np.log(k))
    if len(rows) != k**order:
        raise ModelError(
            f"The true matrix has {several(len(rows), 'row')}. Give {k}, one for each "
            f"state, or {k * k} for a chain of second order."
        )
    totals = values.sum(axis=1, keepdims=True)
    P = (values / np.where(np.abs(totals - 1) < 0.0015, totals, 1)).reshape((k,) * (order + 1))
    Truth(model, P)
    return P


def reach(model: Model, theta: ArrayLike, departure: Departure) -> tuple[float, float]:
    """The range of ε in which a departure that is linear in ε has no negative probability."""
    model.check(theta, interior=True)
    tiny = 1e-9
    P = departure(model, theta, 0.0)
    slope = (departure(model, theta, tiny) - P) / tiny
    up, down = slope > 1e-4, slope < -1e-4
    low, high = (-P[up] / slope[up]).max(), (-P[down] / slope[down]).min()
    return float(f"{low:.5g}"), float(f"{high:.5g}")


def one_theta(model: BaseModel, theta: ArrayLike | None, *, hidden: bool = False) -> Array:
    """θ as one valid point of the model, and not a stack."""
    check_model(model, hidden=hidden)
    if theta is None:
        raise ModelError(f"Give theta, such as {model.example.round(3).tolist()[:12]}.")
    theta = model.as_point(theta)
    model.check(theta)
    return theta


def position(model: BaseModel, parameter: str | None) -> int:
    """Where a parameter stands in θ. None is the first."""
    if parameter is not None and parameter not in model.parameters:
        raise MarkovlikError(
            f"The parameter must be one of {listed(model.parameters)}, not {parameter!r:.60}."
        )
    return 0 if parameter is None else model.parameters.index(parameter)


def _matrix(model: Model, theta: ArrayLike, epsilon: float) -> Array:
    if not isinstance(epsilon, Real) or not np.isfinite(epsilon):
        raise ModelError(f"ε must be one number, not {epsilon!r:.60}.")
    point = one_theta(model, theta)
    return as_array(model, model.values(point).clip(0, 1))


def _shifted(P: Array, direction: Array, epsilon: float) -> Array:
    truth = P + epsilon * direction
    if truth.min() < -1e-12:
        low, high = -P[direction > 0] / direction[direction > 0], P[direction < 0]
        high = high / -direction[direction < 0]
        raise ModelError(
            f"At ε = {epsilon:g} a true probability would be {truth.min():.4g}. For this θ, keep ε "
            f"between {low.max():.4g} and {high.min():.4g}."
        )
    return np.maximum(truth, 0)
