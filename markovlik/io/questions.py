"""Errors of reading that a page can act on, and the options that answer them."""

from collections.abc import Sequence

from markovlik.errors import DataError
from markovlik.text import listed

NONE = "(none)"
"""As `subject` or `time`: there is no such column."""
ALL = "(all)"
"""As `state`: every column that could hold states does."""


class ChoiceError(DataError):
    """The file can be read in several ways: read it again with `option` set to one of `choices`.

    >>> print(ChoiceError("Which column holds the states?", "state", ["sky", "wind"]))
    Which column holds the states? Set state to one of 'sky', 'wind'.
    """

    def __init__(self, question: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, list(choices)

    def __str__(self) -> str:
        return f"{self.question} Set {self.option} to one of {listed(self.choices, 12)}."


class UnevenTimesError(DataError):
    """The observations are not one step apart, so they need a continuous-time model."""
