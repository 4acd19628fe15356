"""The steps that a fit rests on, and what was left out of it."""

from typing import NamedTuple

import numpy as np

from markovlik.common import Array
from markovlik.data import Data
from markovlik.data.words import step_positions
from markovlik.text import listed, several


class Steps(NamedTuple):
    """For each step: its position in the codes, its two states, and how often it was seen."""

    at: Array
    state: Array
    following: Array
    weight: Array

    @classmethod
    def of_sequences(cls, data: Data) -> "Steps":
        at, codes = step_positions(data), data.codes
        assert codes is not None
        return cls(at, codes[at], codes[at + 1], np.ones(len(at), np.uint8))

    @classmethod
    def of_groups(cls, data: Data) -> "Steps":
        """From tables of counts. The number of a step's group stands for its position."""
        pairs = np.array([x.with_states(data.states).counts(2) for x in data.groups.values()])
        group, state, following = np.nonzero(pairs)
        return cls(group, state, following, pairs[group, state, following])

    def take(self, index: Array | slice) -> "Steps":
        return Steps(*(column[index] for column in self))


class LeftOut(NamedTuple):
    """`missing` counts the steps that lack each term. `columns` has each column that was left out,
    with those that determine it; none do if it is constant."""

    missing: dict[str, int]
    columns: dict[str, list[str]]

    def notes(self, fitted: int, steps: int) -> list[str]:
        notes = []
        if self.missing:
            where = ", ".join(f"'{name}' in {n:,}" for name, n in self.missing.items())
            notes.append(
                f"Left out: {steps - fitted:,} of {several(steps, 'step')}, for a missing value "
                f"({where}). Compare this fit only with fits to the same steps."
            )
        if constant := [label for label, by in self.columns.items() if not by]:
            notes.append(f"Left out for having one value in every step: {listed(constant)}.")
        return notes + [
            f"'{label}' is left out, since it follows from {listed(by)}: their effects include its."
            for label, by in self.columns.items()
            if by
        ]
