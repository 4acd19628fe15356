"""Sequences and visits in memory, and counts of their words."""

from markovlik.data.dataset import Data

__all__ = ["Data"]
