"""Limit laws, efficiencies, least-false values and robustness, with no data."""
