"""Types and argument checks that every layer uses."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import wraps
from itertools import pairwise
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from markovlik.errors import LimitError, MarkovlikError

T = TypeVar("T")
Arguments = ParamSpec("Arguments")
Array = NDArray[Any]
Seed = int | np.random.Generator | None
Progress = Callable[[float], object]
"""Called now and then with the share of the work that is done, from 0 to 1."""


def silent(done: float) -> None:
    """The default `progress`: report nothing."""


def reports_progress(function: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """For each public function with the keyword `progress`: check it, and let None be `silent`."""

    @wraps(function)
    def checked(*args: Arguments.args, **options: Arguments.kwargs) -> T:
        progress = options.get("progress", silent)
        if progress is None:
            options["progress"] = silent
        elif not callable(progress):
            raise MarkovlikError(
                f"progress must be None or a function of the share done, not {progress!r:.60}."
            )
        return function(*args, **options)

    return checked


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage of a job as the part of the whole from `start` to `end`."""
    return lambda done: progress(min(start + done * (end - start), 1.0))


def stages(
    progress: Progress, items: Collection[T], costs: Iterable[float] | None = None
) -> Iterator[tuple[T, Progress]]:
    """Each item with the `progress` of its stage. The stages are equal unless `costs` are given."""
    ends = np.cumsum([0, *([1] * len(items) if costs is None else costs)]).tolist()
    for item, (start, end) in zip(items, pairwise(ends), strict=True):
        yield item, stage(progress, start / ends[-1], end / ends[-1])


def whole(name: str, value: object, least: int, most: float = np.inf) -> int:
    """`value` as an int, or an error that names the argument."""
    if not isinstance(value, Real) or not float(value).is_integer() or float(value) < least:
        raise MarkovlikError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if (count := int(float(value))) > most:
        raise LimitError(f"{name} can be at most {most:,}, not {count:,}.")
    return count


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise MarkovlikError(
            f"rng must be a whole number from 0 up, or a NumPy Generator, not {rng!r:.60}."
        ) from None


def tail(confidence_level: float) -> float:
    """The probability left in each tail of a two-sided interval."""
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise MarkovlikError(
            f"confidence_level must lie between 0 and 1, such as 0.95, not {confidence_level!r}."
        )
    return (1 - confidence_level) / 2


def cutoff(confidence_level: float, df: Array | float = np.inf) -> Any:
    """The standard errors on each side of an interval: the normal quantile, or t's with `df`."""
    share = tail(confidence_level)
    return -ndtri(share) if np.all(np.isinf(df)) else -stdtrit(df, share)
