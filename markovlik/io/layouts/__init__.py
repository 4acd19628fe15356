"""A reader for each layout of a table."""
