"""Quantities of interest: smooth functions ψ = g(θ), named by a parameter or typed as a formula.

Besides the parameters, a formula may use `P(a, b)`, a transition probability; `pi(a)`, a
stationary probability; and `passage(a, b)`, the mean number of steps from a until b is next
reached. A label that is not a plain name or number goes in quotes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from markovlik import chain
from markovlik.chains.objectives import Objective
from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.formula import Formula, parse
from markovlik.linalg import outer, symmetric
from markovlik.models import Model
from markovlik.models.base import complex_step
from markovlik.text import listed

_LABELS_NEEDED = {"P": 2, "pi": 1, "passage": 2}


@dataclass(frozen=True, eq=False)
class Interest:
    """Some quantities: `values` takes θ of shape (..., d) to (..., quantities).

    `hessian(theta, which)` is the Hessian of quantity `which[i]` at `theta[i]`, inside the valid
    region. `parameters` gives the quantities' places in θ if they are plain parameters.
    """

    values: Callable[[Array], Array]
    hessian: Callable[[Array, Array], Array | float]
    parameters: Array | None = None

    @classmethod
    def of_parameters(cls, places: Sequence[int]) -> "Interest":
        index = np.array(places)
        return cls(lambda theta: theta[..., index], lambda theta, which: 0.0, index)

    @classmethod
    def of_entries(cls, model: Model, rows: Array, columns: Array) -> "Interest":
        def hessian(theta: Array, which: Array) -> Array:
            eye = np.eye(len(model.states))
            return model.curvature(theta, outer(eye[rows[which]], eye[columns[which]]))

        return cls(lambda theta: model.values(theta)[..., rows, columns], hessian)

    @classmethod
    def of(cls, text: str, model: Model, states: Sequence[str] | None = None) -> "Interest":
        """One quantity. `states` are the labels that the formula uses, if not the model's."""
        if text in model.parameters:
            return cls.of_parameters([model.parameters.index(text)])
        labels = list(states or model.states)
        formula = parse(text, model.parameters, _LABELS_NEEDED)
        for name, *given in formula.calls:
            if len(given) != _LABELS_NEEDED[name] or not set(given) <= set(labels):
                example = f"{name}({', '.join(map(repr, labels[: _LABELS_NEEDED[name]]))})"
                raise ModelError(
                    f"{name}({', '.join(given)}) needs {_LABELS_NEEDED[name]} of the states "
                    f"{listed(labels)}, as in {example}."
                )
        if not (formula.names or formula.calls):
            raise ModelError(
                f"{text!r} is a constant. Use the parameters {listed(model.parameters)}."
            )

        parts = [cls.of_parameters([model.parameters.index(name)]) for name in formula.names]
        parts += [_called(model, name, *map(labels.index, given)) for name, *given in formula.calls]
        return _composed(formula, parts)

    def gradients(self, theta: Array) -> Array:
        """Of shape (..., d, quantities)."""
        with np.errstate(all="ignore"):
            return complex_step(self.values, theta)


def _composed(formula: Formula, parts: list[Interest]) -> Interest:
    """A formula in `parts`, one for each of its names and calls, with the chain rule's Hessian."""

    def inputs(theta: Array) -> Array:
        return np.concatenate([part.values(theta) for part in parts], axis=-1)

    def output(x: Array) -> Array:
        def call(*key: str) -> Array:
            return x[..., len(formula.names) + formula.calls.index(key)]

        named = {name: x[..., i] for i, name in enumerate(formula.names)}
        return formula(named, {name: partial(call, name) for name in _LABELS_NEEDED})

    def hessian(theta: Array, which: Array) -> Array:
        x, jacobian = inputs(theta), complex_step(inputs, theta)
        step = 1e-5 * (np.abs(x) + 1e-9)[:, :, None]
        shifted = x[:, None] + np.multiply.outer([1, -1], step * np.eye(len(parts)))
        ahead, behind = complex_step(output, shifted)
        total = jacobian @ symmetric((ahead - behind) / (4 * step)) @ jacobian.mT
        for slope, part in zip(complex_step(output, x).T, parts, strict=True):
            total += slope[:, None, None] * part.hessian(theta, which)
        return total

    return Interest(lambda theta: output(inputs(theta))[..., None], hessian)


def _called(model: Model, name: str, a: int, b: int = 0) -> Interest:
    if name == "P":
        return Interest.of_entries(model, np.array([a]), np.array([b]))
    if name == "pi":
        return _stationary(model, a, 1)
    # By Kac's formula a passage time is 1/π_b in the chain that goes on from b as it would from a.
    rows = np.where(np.arange(len(model.states)) == b, a, np.arange(len(model.states)))
    restarted = Model(
        model.name,
        code=model.code,
        states=model.states,
        parameters=model.parameters,
        function=lambda theta: model.values(theta)[..., rows, :],
        bounds=model.bounds,
        example=model.example,
        linear=model.linear,
    )
    return _stationary(restarted, b, -1)


def _stationary(model: Model, state: int, power: int) -> Interest:
    """π_state to a power. Its logarithm is an objective with a single weight."""
    k = len(model.states)

    def values(theta: Array) -> Array:
        pi = chain.stationary(model.values(theta))[..., state, None]
        return pi if power == 1 else np.where(pi.real > 1e-250, pi, np.nan) ** power

    def hessian(theta: Array, which: Array) -> Array:
        weight = np.tile(power * np.eye(k)[state], (len(theta), 1))
        log = Objective(model, np.ones(len(theta)), np.zeros((len(theta), k, k)), weight)
        slope, bend = log.derivatives(theta)
        return values(theta)[..., None] * (bend + outer(slope, slope))

    return Interest(values, hessian)
