"""Errors of reading that a page can act on. They hold facts, and each interface words them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from markovlik.errors import DataError, MarkovlikError
from markovlik.text import listed

NONE = "(none)"
"""As an option that names a column: there is no such column. As `cut`: no classes."""
ALL = "(all)"
"""As `state`: every column that could hold states does."""
FILE_ORDER = "(file order)"
"""As `time`: take the rows as they stand, even against a column of times."""
EVENT, WEEKDAY = "event", "weekday"
"""As `step`: each row follows the last, whatever the gap; Monday follows Friday."""
SPELLED_OUT = 12
"""Answers in a message. The error itself holds them all."""
TRIED, TRIED_BYTES = 6, 2_500_000
"""The most answers that are tried, and the most bytes that are read again for them all."""
T = TypeVar("T")


@dataclass(frozen=True)
class Answer:
    """One way to read a file: its name, its meaning, some values, and the keywords that it sets.

    An answer with `panel` sets none: the file is for `mk.read_panel`. `gives` says what the
    file becomes under it, where that was tried and led to no further question.
    """

    value: str
    meaning: str = ""
    sample: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    panel: bool = False
    gives: str = ""

    @property
    def about(self) -> str:
        values = ", ".join(x if len(x) <= 24 else f"{x[:23]}…" for x in self.sample)
        said = ": ".join(filter(None, [self.meaning, "" if self.gives else values]))
        outcome = f"gives {self.gives}" if self.gives else ""
        return "; ".join(filter(None, [said, outcome]))

    def setting(self, **more: str) -> "Answer":
        return replace(self, options={**self.options, **more})


def answer(option: str, value: str, meaning: str = "", **others: str) -> Answer:
    return Answer(value, meaning, (), {option: value, **others})


class ChoiceError(DataError):
    """The file can be read in several ways: read it again with the `options` of one of `answers`.

    The likeliest comes first. `choices` are the values that the answers give to `option`, and
    `head` is the table's first rows, if it has been split into cells.

    >>> print(ChoiceError("Which holds the states?", "state", {"sky": "sun, fog", "wind": ""}))
    Which holds the states? Set state to one of 'sky' (sun, fog), 'wind'.
    """

    head: pd.DataFrame | None = None

    def __init__(
        self, question: str, option: str, answers: Sequence[str | Answer] | Mapping[str, str]
    ) -> None:
        super().__init__(question, option, answers)
        meanings = answers if isinstance(answers, Mapping) else {}
        self.question, self.option = question, option
        self.answers = [
            x if isinstance(x, Answer) else answer(option, x, meanings.get(x, "")) for x in answers
        ]
        self.choices = [x.options[option] for x in self.answers if option in x.options]

    @property
    def shown(self) -> list[Answer]:
        """The answers that a message spells out. The last is kept, since it is often "(none)"."""
        if len(self.answers) <= SPELLED_OUT:
            return self.answers
        return [*self.answers[: SPELLED_OUT - 1], self.answers[-1]]

    def __str__(self) -> str:
        shown = self.shown
        rest = len(self.answers) - len(shown)
        more = f" and {rest:,} more" if rest else ""
        abouts = [f" ({x.about})" if x.about else "" for x in shown]
        if all(x.options == {self.option: x.value} for x in shown):
            offers = ", ".join(f"'{x.value}'{y}" for x, y in zip(shown, abouts, strict=True))
            return f"{self.question} Set {self.option} to one of {offers}{more}."
        settings = (
            " and ".join(f"{k} to {_quoted(v)}" for k, v in x.options.items()) for x in shown
        )
        actions = [
            "use mk.read_panel" if x.panel else f"set {y}"
            for x, y in zip(shown, settings, strict=True)
        ]
        offers = "; or ".join(x + y for x, y in zip(actions, abouts, strict=True))
        return f"{self.question} You can {offers}{more}."


def _quoted(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"'{new}' for '{old}'" for old, new in value.items())
    return listed(value) if isinstance(value, list) else f"'{value}'"


@contextmanager
def showing(head: pd.DataFrame) -> Iterator[None]:
    """Give any question the first rows of the table that it is about."""
    try:
        yield
    except ChoiceError as question:
        question.head = head
        raise


def with_outcomes(read: Callable[..., T], describe: Callable[[T], str], size: int) -> T:
    """`read()`. If it asks, its first answers are tried as `read(**options)` and described."""
    try:
        return read()
    except ChoiceError as question:
        for i, offer in enumerate(question.answers[: min(TRIED, TRIED_BYTES // max(size, 1))]):
            with suppress(MarkovlikError):
                if offer.options:
                    question.answers[i] = replace(offer, gives=describe(read(**offer.options)))
        raise


class UnevenTimesError(ChoiceError):
    """The observations are not one step apart: they are events, or visits for a panel."""


class ProbabilitiesError(DataError):
    """The table holds probabilities, so nothing can be fitted. `matrix` is for `fitted_chain`."""

    def __init__(self, name: str, matrix: pd.DataFrame, notes: Sequence[str] = ()) -> None:
        super().__init__(name, matrix, notes)
        self.name, self.matrix, self.notes = name, matrix, list(notes)

    def __str__(self) -> str:
        return (
            f"{self.name} holds probabilities for {listed(list(self.matrix.index))}, not counts. "
            "They do not say how much was observed, so nothing can be fitted or tested. Open it "
            "with mk.fitted_chain to explore the chain, or give the counts behind it."
        )
