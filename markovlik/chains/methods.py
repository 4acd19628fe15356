"""The names of the three standard methods."""

from markovlik.composite.pieces import METHODS

__all__ = ["METHODS"]
