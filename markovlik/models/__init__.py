"""Models: maps from parameters θ to transition matrices P, or to hidden chains."""

from markovlik.models.base import BaseModel as BaseModel
from markovlik.models.base import Model
from markovlik.models.builtin import (
    equicorrelation,
    general,
    independence,
    jc69,
    k80,
    kimura4,
    kimura6,
    reflecting_walk,
    two_state,
)
from markovlik.models.hidden_chains import HiddenModel as HiddenModel
from markovlik.models.hidden_chains import hidden, noisy_two_state
from markovlik.models.pairs import from_pairs, reversible
from markovlik.models.typed import custom

__all__ = [
    "Model",
    "custom",
    "equicorrelation",
    "from_pairs",
    "general",
    "hidden",
    "independence",
    "jc69",
    "k80",
    "kimura4",
    "kimura6",
    "noisy_two_state",
    "reflecting_walk",
    "reversible",
    "two_state",
]
