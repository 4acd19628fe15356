"""Fits, errors, profiles and tests for any objective. Nothing here knows a transition matrix."""
