"""Quantities of a chain that a formula may use besides the parameters.

P(a, b)            a transition probability, and P(a, b, 5) the chance of b five steps after a
pi(a)              a stationary probability
stay(a)            the mean number of steps in a spell of a
passage(a, b)      the mean number of steps from a until b is next reached
absorption(a, b)   the chance that a path from a ends in b, which is never left

A label that is not a plain name or number goes in quotes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from markovlik.chains.dynamics.longrun import LongRun
from markovlik.common import Array
from markovlik.composite.by_lag import add_other_lags
from markovlik.composite.scores import Scores
from markovlik.composite.scores import inner as paired
from markovlik.engine.interest import Interest
from markovlik.errors import ModelError, NoEstimateError
from markovlik.formula import parse
from markovlik.limits import MAX_FORECAST_STEPS
from markovlik.models import Model
from markovlik.numerics.chain import stationary
from markovlik.numerics.linalg import apply, complex_step, inverse, outer
from markovlik.text import listed

_LABELS_NEEDED = {"P": 2, "pi": 1, "stay": 1, "passage": 2, "absorption": 2}


class Call(NamedTuple):
    """One of those quantities, with its states by number."""

    name: str
    a: int
    b: int
    steps: int


def chain_interest(
    text: str, model: Model, states: Sequence[str] | None = None, fitted: Array | None = None
) -> Interest:
    """One quantity, in the labels `states` if not the model's.

    The `fitted` matrix says which states are never left. Without it the model does.
    """
    P = model.values(model.example) if fitted is None else fitted
    chain = LongRun(list(states or model.states), P)
    calls = {name: partial(_called, model, chain, name) for name in _LABELS_NEEDED}
    return Interest.of_formula(text, model.parameters, calls)


def lone_call(text: str, states: list[str]) -> Call | None:
    """The quantity, if the text is one and no more."""
    try:
        formula = parse(text, [], _LABELS_NEEDED)
    except ModelError:
        return None
    return _call(states, *formula.calls[0]) if formula.is_call else None


def ends_of(chain: LongRun, b: int) -> tuple[Array, Array]:
    """Which states a path passes through, and which count as ending in b, which must be closed."""
    ending = LongRun(chain.states, np.where(chain.blank[:, None], np.eye(len(chain.P)), chain.P))
    member = ending.membership
    if not member[b].any() or member[:, member[b].argmax()].all():
        raise NoEstimateError(
            f"The chain can leave {chain.states[b]!r}, so no path ends there. Use passage for the "
            "time to reach it, or end each record there by reading with until."
        )
    return member.sum(axis=1) == 0, member[:, member[b].argmax()]


def arrival(P: Array, inner: Array, payoff: Array, cost: float) -> tuple[Array, Array, Array]:
    """For paths that pay `cost` a step until they next stand outside `inner`, and `payoff` there.

    Gives the mean total from each start, the mean visits from each start to each state, and the
    mean total still to come on arrival in each state. The derivative of total[i] in P is
    visits[i] ⊗ on_arrival.
    """
    visits = inverse(np.eye(len(inner)) - P * inner)
    total = apply(visits, cost + P @ np.where(inner, 0, payoff))
    return total, visits, np.where(inner, total, payoff)


def entries(model: Model, rows: Array, columns: Array) -> Interest:
    """Some transition probabilities."""

    def hessian(theta: Array, which: Array) -> Array:
        eye = np.eye(len(model.states))
        return model.curvature(theta, outer(eye[rows[which]], eye[columns[which]]))

    return Interest(lambda theta: model.values(theta)[..., rows, columns], hessian)


def _call(labels: list[str], name: str, *given: str) -> Call:
    needed, steps = _LABELS_NEEDED[name], "1"
    if name == "P" and len(given) == 3:
        given, steps = given[:2], given[-1]
    if len(given) != needed or not set(given) <= set(labels):
        example = f"{name}({', '.join(map(repr, labels[:needed]))})"
        raise ModelError(
            f"{name}({', '.join(given)}) needs {needed} of the states {listed(labels)}, as in "
            f"{example}."
        )
    if not (steps.isdecimal() and 1 <= int(steps) <= MAX_FORECAST_STEPS):
        raise ModelError(f"P can look 1 to {MAX_FORECAST_STEPS:,} whole steps ahead, not {steps}.")
    return Call(name, labels.index(given[0]), labels.index(given[-1]), int(steps))


def _called(model: Model, chain: LongRun, name: str, *given: str) -> Interest:
    (_, a, b, steps), rows = _call(chain.states, name, *given), np.arange(len(chain.P))
    if name == "P" and steps == 1:
        return entries(model, np.array([a]), np.array([b]))
    if name == "P":
        return _smooth(model, partial(_ahead, a, b, steps))
    if name == "pi":
        return _stationary(model, rows, a, 1)
    if name == "passage":  # by Kac's formula, 1/π_b in the chain that goes on from b as from a
        return _stationary(model, np.where(rows == b, a, rows), b, -1)
    inner, payoff = (rows == a, np.zeros_like(rows)) if name == "stay" else ends_of(chain, b)

    def quantity(P: Array) -> tuple[Array, Array]:
        _, visits, on_arrival = arrival(P, inner, payoff, float(name == "stay"))
        return on_arrival[..., a], outer(visits[..., a, :] * inner[a], on_arrival)

    return _smooth(model, quantity)


def _ahead(a: int, b: int, steps: int, P: Array) -> tuple[Array, Array]:
    """An entry of a power of P. Its derivative is a corner of that power of a block matrix."""
    k = P.shape[-1]
    link = np.broadcast_to(outer(np.eye(k)[b], np.eye(k)[a]), P.shape)
    power = np.linalg.matrix_power(np.block([[P, link], [np.zeros_like(P), P]]), steps)
    return power[..., a, b], power[..., :k, k:].mT


def _smooth(model: Model, quantity: Callable[[Array], tuple[Array, Array]]) -> Interest:
    """From a function of P, real or complex, that gives a value and its derivative in P."""

    def hessian(theta: Array, which: Array) -> Array:
        change = complex_step(lambda t: quantity(model.values(t))[1], theta)
        slope = quantity(model.values(theta))[1]
        return paired(model.derivative(theta), change) + model.curvature(theta, slope)

    return Interest(lambda theta: quantity(model.values(theta))[0][..., None], hessian)


def _stationary(model: Model, rows: Array, state: int, power: int) -> Interest:
    """π_state to a power, in the chain of these rows of P. Its logarithm is a piece of lag 0."""
    eye = np.eye(len(rows))

    def values(theta: Array) -> Array:
        pi = stationary(model.values(theta)[..., rows, :])[..., state, None]
        return pi if power == 1 else np.where(pi.real > 1e-250, pi, np.nan) ** power

    def hessian(theta: Array, which: Array) -> Array:
        P = model.values(theta)[..., rows, :]
        s = Scores(np.where(P > 1e-15, P, 0), model.derivative(theta)[..., rows, :])
        slope, bend = np.zeros(P.shape), np.zeros(theta.shape + theta.shape[-1:])
        add_other_lags(s, {0: np.tile(power * eye[state], (len(theta), 1))}, slope, bend)
        gradient = np.einsum("siab,sab->si", s.dP, slope)
        bend += model.curvature(theta, eye[rows].T @ slope) + outer(gradient, gradient)
        return values(theta)[..., None] * bend

    return Interest(values, hessian)
