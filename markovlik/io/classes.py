"""Measurements as states: the classes that `cut` makes, and the question where it is not given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from markovlik.common import Array
from markovlik.data.labels import check_states
from markovlik.errors import DataError
from markovlik.io.questions import NONE, ChoiceError
from markovlik.io.values import BLANKS, parse_numbers, sentinels, without_codes
from markovlik.text import listed, several

FEW_VALUES = 12
"""Up to this many different numbers are states even with fractions, as half-point scores are."""
FEW_WHOLE = 30
"""Likewise for whole numbers, in a column whose name does not say that it holds states."""


@dataclass(frozen=True, eq=False)
class Binning:
    """Cuts in rising order, a label for each class, and the user's markers of a missing value.

    With no cuts, each value is a state of its own.
    """

    cuts: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None


def classes_from(cut: Any, states: list[str] | None, missing: list[str] | None) -> Binning | None:
    """The options `cut`, `states` and `missing`, checked. None leaves measurements to a question.

    >>> classes_from("0.2, 5", None, None).labels
    ('≤0.2', '0.2 to 5', '>5')
    """
    if cut is None or (isinstance(cut, str) and cut == NONE):
        return None if cut is None and states is None else Binning()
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
    return Binning(tuple(cuts.tolist()), tuple(labels), None if missing is None else tuple(missing))


def classify(
    distinct: Array, classes: Binning, where: str, parse: Callable[[Array], Array], notes: list[str]
) -> Array:
    """The class of each value; a value on a cut goes below it. Missing is one past the last."""
    numbers, markers = parse(distinct), {*BLANKS, *(classes.missing or ())}
    if words := [x for x in distinct[np.isnan(numbers)] if str(x).strip() not in markers]:
        raise DataError(
            f"{where} holds {listed(words)}, and only numbers can be cut into "
            "classes. Correct such values, or list them in the option missing."
        )
    numbers, codes = without_codes(numbers, classes.missing)
    if codes:
        notes.append(f"Read {listed(codes)} as missing (option missing).")
    return np.where(np.isnan(numbers), len(classes.labels), np.searchsorted(classes.cuts, numbers))


def are_measurements(distinct: Sequence[Any] | Array, whole: bool = False) -> bool:
    """Whether many different values are numbers with fractions.

    With `whole`, so are many whole numbers, unless they count up from 0 or 1 as states do.
    """
    if len(distinct) <= FEW_VALUES:
        return False
    texts = [str(x) for x in distinct[: 2_000 if whole else 200]]
    some = parse_numbers(np.array(texts, object))
    some = some[np.isfinite(some)]
    if len(some) < 0.8 * len(texts):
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
    values = parse(np.asarray(distinct, object))
    values = np.where(np.isin(values, sentinels(values)), np.nan, values)
    known = np.unique(values[np.isfinite(values)])
    numbers = values[codes[codes >= 0]]
    raise ChoiceError(
        f"{where} has {len(known):,} different numbers, from {known[0]:.4g} to "
        f"{known[-1]:.4g}, which look like measurements and not states. Where should they "
        "be cut into classes? Any rising numbers will do.",
        "cut",
        _usual_cuts(numbers[np.isfinite(numbers)]) | {NONE: "keep each number as a state"},
    )


def _usual_cuts(numbers: Array) -> dict[str, str]:
    """Cuts to offer, with what each does. Many zeros, as dry days are, get a class of their own.

    >>> _usual_cuts(np.array([0, 0, 0, 0, 1, 2, 3, 4.0]))
    {'0': 'zero, and above zero', '0, 2': 'zero, and the rest cut at their median'}
    """

    def quantile(values: Array, share: float) -> str:
        rounded = float(f"{np.quantile(values, share, method='lower'):.4g}")
        return f"{rounded:.12g}"

    if numbers.min() == 0 and np.mean(numbers == 0) > 0.1:
        middle = quantile(numbers[numbers > 0], 1 / 2)
        return {
            "0": "zero, and above zero",
            f"0, {middle}": "zero, and the rest cut at their median",
        }
    offers = {quantile(numbers, 1 / 2): "at the median"}
    if (low := quantile(numbers, 1 / 3)) != (high := quantile(numbers, 2 / 3)):
        offers[f"{low}, {high}"] = "into thirds"
    return offers
