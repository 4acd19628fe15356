"""The exceptions. Every message says where, what and how to mend it."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class MarkovlikError(ValueError):
    """Base of every error that input can cause."""


class DataError(MarkovlikError):
    """The data cannot be read, or do not suit the question."""


class ModelError(MarkovlikError):
    """A model, a formula or a parameter value is not valid."""


class NoEstimateError(MarkovlikError):
    """The input is valid but the number asked for would not be. The message is the reason."""


class NotInModelError(ModelError, AttributeError):
    """A fit was asked about a part that its model lacks, such as the classes of a plain chain."""


class LimitError(MarkovlikError):
    """The job is past a stated limit of size."""


def or_reason(compute: Callable[[], T]) -> T | str:
    """A result, or the reason why valid input has none."""
    try:
        return compute()
    except (NoEstimateError, LimitError) as error:
        return str(error)
