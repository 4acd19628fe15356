"""Sequences and visits in memory, and counts of their words."""

from markovlik.data.dataset import AnyData, CountTable, Data
from markovlik.data.sequences import Sequences, in_time_order, sequences_of

__all__ = ["AnyData", "CountTable", "Data", "Sequences", "in_time_order", "sequences_of"]
