"""Fits of a hidden model: by ML from the sequences, and by a composite from counts of words."""
