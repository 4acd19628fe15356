"""Checks of a fitted chain, the verdict on it, and its rank among models."""
