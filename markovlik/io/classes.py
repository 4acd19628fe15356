"""Measurements as states: the classes that `cut` makes, and the question where it is not given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import MISSING, check_states
from markovlik.errors import DataError
from markovlik.io.questions import NONE, ChoiceError
from markovlik.text import listed, several

FEW_VALUES = 12
"""Up to this many different numbers are states even with fractions, as half-point scores are."""
FEW_WHOLE = 30
"""Likewise for whole numbers, in a column whose name does not say that it holds states."""
SENTINEL = re.compile(r"-9+(\.9+)?|999+(\.9+)?")
"""What instruments write for a missing measurement."""


@dataclass(frozen=True, eq=False)
class Classes:
    """Cuts in rising order, a label for each class, and the user's markers of a missing value.

    With no cuts, each value is a state of its own.
    """

    cuts: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None


def classes_from(cut: Any, states: list[str] | None, missing: list[str] | None) -> Classes | None:
    """The options `cut`, `states` and `missing`, checked. None leaves measurements to a question.

    >>> classes_from("0.2, 5", None, None).labels
    ('≤0.2', '0.2 to 5', '>5')
    """
    if cut is None or (isinstance(cut, str) and cut == NONE):
        return None if cut is None and states is None else Classes()
    try:
        cuts = np.array(cut.split(",") if isinstance(cut, str) else cut, float, ndmin=1)
    except (TypeError, ValueError):
        cuts = np.zeros(0)
    if cuts.ndim > 1 or not (len(cuts) and np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
        raise DataError(f"cut must be numbers in rising order, such as [0.2, 5], not {cut!r}.")
    check_states(len(cuts) + 1, "The list of classes")
    ends = [f"{x:.12g}" for x in cuts]
    labels = states or [f"≤{ends[0]}", *(f"{a} to {b}" for a, b in pairwise(ends)), f">{ends[-1]}"]
    if len(labels) != len(cuts) + 1:
        raise DataError(
            f"With {several(len(cuts), 'cut')} there are {len(cuts) + 1} classes, but states names "
            f"{len(labels)}. Name each class, from the lowest up."
        )
    return Classes(tuple(cuts.tolist()), tuple(labels), None if missing is None else tuple(missing))


def plain_numbers(cells: Array) -> Array:
    """Values as floats, NaN where they are not numbers."""
    return np.asarray(pd.to_numeric(cells, errors="coerce"), float)


def classify(
    distinct: Array, classes: Classes, where: str, parse: Callable[[Array], Array], notes: list[str]
) -> Array:
    """The class of each value; a value on a cut goes below it. Missing is one past the last."""
    numbers, markers = parse(distinct), {"", "-", *MISSING, *(classes.missing or ())}
    if words := [x for x in distinct[np.isnan(numbers)] if str(x).strip() not in markers]:
        raise DataError(
            f"{where} holds {listed(words)}, and only numbers can be cut into classes. Correct "
            "such values, or list them in the option missing."
        )
    if classes.missing is not None:
        absent = plain_numbers(np.array(classes.missing, object))
    elif absent := _sentinels(np.unique(numbers[np.isfinite(numbers)])):
        notes.append(f"Read {listed([f'{x:g}' for x in absent])} as missing (option missing).")
    numbers = np.where(np.isin(numbers, absent), np.nan, numbers)
    return np.where(np.isnan(numbers), len(classes.labels), np.searchsorted(classes.cuts, numbers))


def _sentinels(rising: Array) -> Any:
    """Runs of nines at either end that stand far from the rest, or are alone below zero."""
    odd = [x for x in (*rising[:2], *rising[-2:]) if SENTINEL.fullmatch(f"{x:g}")]
    rest = rising[~np.isin(rising, odd)]
    if not len(rest):
        return []
    low, high, span = rest[0], rest[-1], np.ptp(rest)
    return sorted({x for x in odd if x < 0 <= low or x < low - span or x > high + span})


def are_measurements(distinct: Sequence[Any] | Array, whole: bool = False) -> bool:
    """Whether many different values are numbers with fractions.

    With `whole`, so are many whole numbers, unless they count up from 0 or 1 as states do.
    """
    if len(distinct) <= FEW_VALUES:
        return False
    texts = [str(x).replace(",", ".") for x in distinct[: 2_000 if whole else 200]]
    some = plain_numbers(np.array(texts, object))
    if len(some := some[np.isfinite(some)]) < 0.8 * len(texts):
        return False
    counting = some.min() in (0, 1) and some.max() < 1.25 * len(distinct)
    fractions = float(np.mean(some % 1 > 0))
    return fractions >= 0.25 or (whole and len(distinct) > FEW_WHOLE and not counting)


def refuse_measurements(
    distinct: Sequence[Any] | Array,
    codes: Array,
    where: str,
    parse: Callable[[Array], Array],
    whole: bool = False,
) -> None:
    """Ask for classes where the values are measurements."""
    if not are_measurements(distinct, whole):
        return
    codes = codes[:: 1 + len(codes) // 10_000]
    numbers = parse(np.asarray(distinct, object)[codes[codes >= 0]])
    numbers = numbers[np.isfinite(numbers)]
    numbers = numbers[~np.isin(numbers, _sentinels(np.unique(numbers)))]
    offers = (
        {"0": "zero, and above zero"} if np.mean(numbers == 0) > 0.1 and numbers.min() == 0 else {}
    )
    for shares, meaning in (([1 / 2], "at the median"), ([1 / 3, 2 / 3], "into thirds")):
        cuts = dict.fromkeys(f"{x:.4g}" for x in np.quantile(numbers, shares, method="lower"))
        if len(cuts) == len(shares):
            offers.setdefault(", ".join(cuts), meaning)
    raise ChoiceError(
        f"{where} has {len(distinct):,} different numbers, from {numbers.min():.4g} to "
        f"{numbers.max():.4g}, which look like measurements and not states. Where should they "
        "be cut into classes? Any rising numbers will do.",
        "cut",
        offers | {NONE: "keep each number as a state"},
    )
