"""Composite likelihoods: weighted sums of pieces, which go wherever "PL" does."""

from markovlik.composite.names import parse
from markovlik.composite.pieces import Method, conditional, joint, pairs
from markovlik.composite.weights import best

__all__ = ["Method", "best", "conditional", "joint", "pairs", "parse"]
