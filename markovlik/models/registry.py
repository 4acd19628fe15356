"""The built-in models, once, for the menus, the command line and the ranking."""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from markovlik.errors import MarkovlikError
from markovlik.limits import MAX_DERIVATIVE_CELLS, MAX_STATES
from markovlik.models import builtin, pairs
from markovlik.models.base import BaseModel, Model
from markovlik.models.hidden_chains import noisy_two_state
from markovlik.text import listed


class Entry(NamedTuple):
    """`build` makes the model for data with some states, whose number should be in `sizes`.

    A model of `substitution` suits an alignment with any number of bases. A `hidden` one has no
    transition matrix, and so is offered only where none is needed.
    """

    label: str
    build: Callable[[Sequence[str]], BaseModel]
    sizes: Container[int]
    substitution: bool = False
    hidden: bool = False


_DERIVABLE = int(MAX_DERIVATIVE_CELLS ** (1 / 3)) + 1


def _of_bases(label: str, build: Callable[[], Model]) -> Entry:
    return Entry(label, lambda _: build(), range(3, 5), True)  # a short record may lack a base


REGISTRY = {
    "general": Entry("General chain", builtin.general, range(2, MAX_STATES + 1)),
    "reversible": Entry("Reversible chain", pairs.reversible, range(3, 13)),
    "two_state": Entry("Two states", lambda _: builtin.two_state(), [2]),
    "kimura6": _of_bases("Kimura, six parameters", builtin.kimura6),
    "kimura4": _of_bases("Kimura, four parameters", builtin.kimura4),
    "k80": _of_bases("Kimura 1980 (K80)", builtin.k80),
    "jc69": _of_bases("Jukes–Cantor (JC69)", builtin.jc69),
    "equicorrelation": Entry(
        "Equicorrelation", lambda states: builtin.equicorrelation(k=len(states)), range(3, 13)
    ),
    "reflecting_walk": Entry(
        "Reflecting walk", lambda states: builtin.reflecting_walk(len(states)), range(3, _DERIVABLE)
    ),
    "independence": Entry("Independence", builtin.independence, range(2, _DERIVABLE)),
    "noisy_two_state": Entry(
        "Two states, with noise", lambda _: noisy_two_state(), [2], hidden=True
    ),
}
"""By the model's name in `mk.models`."""


def as_model(given: object, states: Sequence[str]) -> BaseModel:
    """A model, or the one with this name for these states."""
    if isinstance(given, BaseModel):
        return given
    if not isinstance(given, str) or given not in REGISTRY:
        raise MarkovlikError(
            f"The model must be one such as mk.models.two_state(), or one of the names "
            f"{listed(list(REGISTRY), 12)}, not {given!r:.60}."
        )
    return REGISTRY[given].build(states)
