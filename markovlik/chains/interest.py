"""Quantities of a chain that a formula may use besides the parameters.

`P(a, b)` is a transition probability; `pi(a)`, a stationary probability; and `passage(a, b)`, the
mean number of steps from a until b is next reached. A label that is not a plain name or number goes
in quotes.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from markovlik import chain
from markovlik.chains.methods import Quasi
from markovlik.chains.scores import Scores
from markovlik.common import Array
from markovlik.engine.interest import Interest
from markovlik.errors import ModelError
from markovlik.linalg import outer
from markovlik.models import Model
from markovlik.text import listed

_LABELS_NEEDED = {"P": 2, "pi": 1, "passage": 2}


def chain_interest(text: str, model: Model, states: Sequence[str] | None = None) -> Interest:
    """One quantity. `states` are the labels that the formula uses, if not the model's."""
    calls = {
        name: partial(_called, model, list(states or model.states), name) for name in _LABELS_NEEDED
    }
    return Interest.of_formula(text, model.parameters, calls)


def entries(model: Model, rows: Array, columns: Array) -> Interest:
    """Some transition probabilities."""

    def hessian(theta: Array, which: Array) -> Array:
        eye = np.eye(len(model.states))
        return model.curvature(theta, outer(eye[rows[which]], eye[columns[which]]))

    return Interest(lambda theta: model.values(theta)[..., rows, columns], hessian)


def _called(model: Model, labels: list[str], name: str, *given: str) -> Interest:
    if len(given) != _LABELS_NEEDED[name] or not set(given) <= set(labels):
        example = f"{name}({', '.join(map(repr, labels[: _LABELS_NEEDED[name]]))})"
        raise ModelError(
            f"{name}({', '.join(given)}) needs {_LABELS_NEEDED[name]} of the states "
            f"{listed(labels)}, as in {example}."
        )
    a, b, rows = labels.index(given[0]), labels.index(given[-1]), np.arange(len(labels))
    if name == "P":
        return entries(model, np.array([a]), np.array([b]))
    if name == "pi":
        return _stationary(model, rows, a, 1)
    # By Kac's formula a passage time is 1/π_b in the chain that goes on from b as it would from a.
    return _stationary(model, np.where(rows == b, a, rows), b, -1)


def _stationary(model: Model, rows: Array, state: int, power: int) -> Interest:
    """π_state to a power, in the chain of these rows of P. Its logarithm is a penalty of QL."""
    eye = np.eye(len(rows))

    def values(theta: Array) -> Array:
        pi = chain.stationary(model.values(theta)[..., rows, :])[..., state, None]
        return pi if power == 1 else np.where(pi.real > 1e-250, pi, np.nan) ** power

    def hessian(theta: Array, which: Array) -> Array:
        P = model.values(theta)[..., rows, :]
        s = Scores(np.where(P > 1e-15, P, 0), model.derivative(theta)[..., rows, :])
        slope, bend = np.zeros(P.shape), np.zeros(theta.shape + theta.shape[-1:])
        Quasi(2).add_penalty(s, np.tile(power * eye[state], (len(theta), 1)), slope, bend)
        gradient = np.einsum("siab,sab->si", s.dP, slope)
        bend += model.curvature(theta, eye[rows].T @ slope) + outer(gradient, gradient)
        return values(theta)[..., None] * bend

    return Interest(values, hessian)
