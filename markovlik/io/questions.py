"""Errors of reading that a page can act on, and the options that answer them."""

from collections.abc import Mapping, Sequence

from markovlik.errors import DataError
from markovlik.text import listed

NONE = "(none)"
"""As an option that names a column: there is no such column. As `cut`: no classes."""
ALL = "(all)"
"""As `state`: every column that could hold states does."""
FILE_ORDER = "(file order)"
"""As `time`: take the rows as they stand, even against a column of times."""
SPELLED_OUT = 12
"""Choices in a message. The error itself holds them all."""


class ChoiceError(DataError):
    """The file can be read in several ways: read it again with `option` set to one of `choices`.

    The likeliest choice comes first. `about` describes each, by its meaning or by sample values.

    >>> print(ChoiceError("Which holds the states?", "state", {"sky": "sun, fog", "wind": ""}))
    Which holds the states? Set state to one of 'sky' (sun, fog), 'wind'.
    """

    def __init__(
        self, question: str, option: str, choices: Sequence[str] | Mapping[str, str]
    ) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, list(choices)
        self.about = dict(choices) if isinstance(choices, Mapping) else dict.fromkeys(choices, "")

    def offer(self) -> str:
        """The choices with their descriptions, as part of a sentence."""
        shown = self.choices
        if len(shown) > SPELLED_OUT:
            shown = [*shown[: SPELLED_OUT - 1], shown[-1]]  # the last is often "(none)"
        text = ", ".join(
            listed([x]) + (f" ({self.about[x]})" if self.about[x] else "") for x in shown
        )
        rest = len(self.choices) - len(shown)
        return f"{text} and {rest:,} more" if rest else text

    def __str__(self) -> str:
        return f"{self.question} Set {self.option} to one of {self.offer()}."


class UnevenTimesError(DataError):
    """The observations are not one step apart, so they need a continuous-time model."""
