"""Quantities of interest: smooth functions ψ = g(θ), named by a parameter or typed as a formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from markovlik.common import Array
from markovlik.errors import ModelError
from markovlik.formula import Formula, parse
from markovlik.numerics.linalg import complex_step
from markovlik.text import listed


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
    def of_linear(cls, gradients: Array, offsets: Array | float = 0.0) -> "Interest":
        """The quantities θ · gradients + offsets."""
        return cls(partial(_linear, gradients, offsets), _no_bend)

    @classmethod
    def of_function(cls, values: Callable[[Array], Array]) -> "Interest":
        """Quantities given by a function that accepts complex θ."""
        return cls(values, partial(_chosen_hessians, values))

    @classmethod
    def of_formula(
        cls,
        text: str,
        parameters: Sequence[str],
        calls: Mapping[str, Callable[..., "Interest"]] | None = None,
    ) -> "Interest":
        """One quantity. The formula may use `calls`, each of which makes one from some labels."""
        if text in parameters:
            return cls.of_parameters([parameters.index(text)])
        calls = calls or {}
        formula = parse(text, parameters, calls)
        if not (formula.names or formula.calls):
            raise ModelError(f"{text!r} is a constant. Use the parameters {listed(parameters)}.")
        parts = [cls.of_parameters([parameters.index(name)]) for name in formula.names]
        return _composed(formula, parts + [calls[name](*given) for name, *given in formula.calls])

    def after(self, inner: "Interest") -> "Interest":
        """The same quantities, where their θ is what `inner` gives."""
        return Interest.of_function(lambda theta: self.values(inner.values(theta)))

    def gradients(self, theta: Array) -> Array:
        """Of shape (..., d, quantities)."""
        if self.parameters is not None:
            units = np.arange(theta.shape[-1])[:, None] == self.parameters
            return np.broadcast_to(units * 1.0, theta.shape[:-1] + units.shape)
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
        return formula(named, {name: partial(call, name) for name, *_ in formula.calls})

    def hessian(theta: Array, which: Array) -> Array:
        x, jacobian = inputs(theta), complex_step(inputs, theta)
        bend = _hessians(lambda x: output(x)[..., None], x)[..., 0]
        total = jacobian @ bend @ jacobian.mT
        for slope, part in zip(complex_step(output, x).T, parts, strict=True):
            total += slope[:, None, None] * part.hessian(theta, which)
        return total

    return Interest(lambda theta: output(inputs(theta))[..., None], hessian)


def _linear(gradients: Array, offsets: Array | float, theta: Array) -> Array:
    return theta @ gradients + offsets


def _no_bend(theta: Array, which: Array) -> float:
    return 0.0


def _chosen_hessians(values: Callable[[Array], Array], theta: Array, which: Array) -> Array:
    return _hessians(values, theta)[np.arange(len(theta)), ..., which]


def _hessians(values: Callable[[Array], Array], x: Array) -> Array:
    """Of shape (samples, d, d, quantities), by central differences of the exact gradient."""
    step = 1e-5 * (np.abs(x) + 1e-9)[:, :, None]
    shifted = x[:, None] + np.multiply.outer([1, -1], step * np.eye(x.shape[-1]))
    ahead, behind = complex_step(values, shifted)
    change = (ahead - behind) / (4 * step[..., None])
    return change + change.swapaxes(1, 2)
