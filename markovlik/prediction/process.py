"""A process is the law of the next state given the past. It is all that the verbs of a fit need.

There may be a hidden layer, of classes or regimes, and each hidden state then has its own law.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.data import Data
from markovlik.errors import ModelError
from markovlik.prediction.steps import Past, Steps
from markovlik.text import listed

NEVER = 1e-40
"""Stands for a chance of 0 under a hidden layer, so that impossible data can still be decoded."""


class Layer(NamedTuple):
    """K hidden states.

    Attributes
    ----------
    start : (K,), the law of a record's first hidden state.
    switches : (K, K) for regimes; None for classes, which last for a whole record.
    opening : (K, k), each hidden state's law of a record's first symbol.
    own_opening : whether that law is fitted to first symbols alone. The first hidden state then
        governs the first step too, and a symbol just after a gap says nothing. Otherwise every
        symbol is emitted alike, as in a plain hidden Markov model.
    """

    start: Array
    switches: Array | None
    opening: Array
    own_opening: bool


class Process:
    """The base of all processes. A subclass gives `states` and `chances`."""

    states: list[str]
    order: int = 1
    """The symbols of history that the chances depend on."""
    uses_age: bool = False
    layer: Layer | None = None
    has_setting: bool = False

    @property
    def follows_past(self) -> bool:
        """Whether the chances depend on more of the past than the present state."""
        return self.layer is not None or self.uses_age or self.order > 1

    def chances(self, past: Past) -> Array:
        """Of shape (hidden states or 1, steps, k); NaN for a step that the fit cannot speak of."""
        raise NotImplementedError

    def setting(self, data: Data, at: Array, fill: Mapping[str, object] | None = None) -> Array:
        """The `setting` of a `Past`, for the steps from these positions.

        With `fill`, a value that the data lack is taken from it, or else is the usual one.
        """
        if fill:
            raise ModelError(f"The model has no term {listed(list(fill))}. It has no terms at all.")
        return np.zeros((0, len(at)))

    def held(self, setting: Array) -> list[str]:
        """In words, the columns' values in the setting of one step."""
        return []

    def trials(self, past: Past, pairs: Array) -> Array:
        """How many of the fitted steps, whose counts are `pairs`, each step's chances rest on."""
        left = pairs.sum(axis=1)
        return left[past.state] if self.order else np.full(len(past.state), left.sum())

    def past(self, steps: Steps, fill: Mapping[str, object] | None = None) -> Past:
        age = steps.age if self.uses_age else np.zeros(len(steps), np.uint8)
        setting = np.zeros((0, len(steps)))
        if self.has_setting or fill:
            setting = self.setting(steps.data, steps.at, fill)
        return Past(steps.history(self.order), age, setting)

    def onward(self, past: Past) -> Array:
        """`chances`, in which a state that the fit cannot speak of keeps what reaches it."""
        chances = self.chances(past)
        stay = past.state[:, None] == np.arange(len(self.states))
        return np.where(np.isnan(chances).any(axis=-1, keepdims=True), stay, chances)


@dataclass(eq=False)
class FirstOrder(Process):
    """One transition matrix. A row that is not known is NaN."""

    states: list[str]
    matrix: Array

    def chances(self, past: Past) -> Array:
        return self.matrix[past.state][None]


class HiddenSymbols(Process):
    """A hidden Markov model, whose hidden states emit symbols by the (K, k) `emissions`."""

    order = 0
    layer: Layer

    def __init__(self, states: list[str], start: Array, switches: Array, emissions: Array) -> None:
        self.states, self.layer = states, Layer(start, switches, emissions, own_opening=False)

    def chances(self, past: Past) -> Array:
        return self.layer.opening[:, None].repeat(len(past.state), axis=1)
