"""Which gaps in time are one step of a chain.

Neighbours form a pair only if they are one step apart. A skipped step is a break, and times that
lie on no grid raise a question.
"""

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import YEAR, Times
from markovlik.errors import DataError
from markovlik.io.questions import EVENT, WEEKDAY, Answer, UnevenTimesError, answer
from markovlik.text import several

TOLERANCE = 0.025
"""The share of a step by which a gap may be off, as when months are written as decimal years."""
MOST_SKIPPED = 0.2
"""With more of its gaps skipped, a log of clock times is events that were rounded, not a grid."""
DAYS = {"months": YEAR / 12}
AS_EVENTS = answer("step", EVENT, "each row is the next step, in order of time, whatever the gap")
AS_PANEL = Answer("panel", "visits, with each interval judged at its own length", panel=True)


def gaps_between(
    times: Times, earlier: Array, later: Array, step: float | str | None = None
) -> tuple[Array, str]:
    """The gaps from some times to others, and their unit.

    Dates are whole days apart across a change of the clocks, and whole months or weekdays apart
    where all of them are.
    """
    gaps = later - earlier
    if step == WEEKDAY and not times.dates:
        raise DataError(f"step='{WEEKDAY}' needs dates, and '{times.name}' holds none.")
    if not times.dates or not len(gaps):
        return gaps, "days" if times.unit else ""
    hours = 24 * np.abs(gaps - gaps.round())
    if gaps.min() > 0.9 and (np.minimum(hours, np.abs(hours - 1)) < 1e-3).all():
        gaps = gaps.round()
    shortest = gaps[gaps > 0].min(initial=np.inf)
    if shortest >= 27:
        a, b = (pd.DatetimeIndex(_day(x)) for x in (earlier, later))
        shorter_month_ends = np.where(a.day < b.day, a.is_month_end, b.is_month_end)
        if ((a.day == b.day) | shorter_month_ends).all():
            return np.asarray(12 * (b.year - a.year) + b.month - a.month, float), "months"
    weekends = shortest == 1 and len(np.unique(earlier[gaps == 3])) > 1  # one may be chance
    if step == WEEKDAY or (step is None and weekends):
        for shift in (0, 0.5):  # east of Greenwich, a local midnight falls on the day before
            a, b = _day(earlier + shift), _day(later + shift)
            if np.is_busday(a).all() and np.is_busday(b).all():
                return np.busday_count(a, b).astype(float), "weekdays"
        if step == WEEKDAY:
            raise DataError(f"'{times.name}' has weekend dates. Remove those rows, or the step.")
    return gaps, "days"


def _day(days: Array) -> Array:
    return np.floor(days).astype(np.int64).astype("M8[D]")


def find_step(gaps: Array) -> float | None:
    """The step of the grid on which positive gaps lie, or None if they are uneven.

    At least half the gaps must be one step and the others whole numbers of steps, or else nine in
    ten must be one step.

    >>> find_step(np.array([1.0, 1, 2, 1])), find_step(np.array([1.0, 1.3, 2]))
    (1.0, None)
    """
    if not len(gaps):
        return 1.0
    step = float(np.quantile(gaps, 0.25, method="lower"))
    step = float(np.median(gaps[np.abs(gaps / step - 1) <= 2 * TOLERANCE]))
    steps = gaps / step
    single = np.mean(np.abs(steps - 1) <= TOLERANCE)
    on_grid = (np.abs(steps - steps.round()) <= TOLERANCE * steps.round()).all()
    return step if single >= 0.9 or (single >= 0.5 and on_grid) else None


def skipped_steps(
    times: Times,
    earlier: Array,
    later: Array,
    given: float | str | None,
    where: str,
    notes: list[str],
    panel: bool = False,
) -> tuple[Array, float | None]:
    """Which gaps are not one step, and the length of a step in the units of the times.

    With `panel`, the table is laid out so that `mk.read_panel` could read it.
    """
    if given == EVENT:
        notes.append("Each observation is one step after the last, whatever the gap in time.")
        return np.zeros(len(earlier), bool), None
    gaps, unit = gaps_between(times, earlier, later, given)
    if given is None:
        step = find_step(gaps)
    else:
        step = 1.0 if isinstance(given, str) else given
    skips: Array = np.abs(gaps / (step or 1) - 1) > TOLERANCE
    clocked = unit == "days" and bool((np.abs(gaps - gaps.round()) > 1e-6).any())
    if step is None or (given is None and clocked and skips.mean() > MOST_SKIPPED):
        lengths, counts = np.unique(gaps.round(9), return_counts=True)
        usual = lengths[counts.argmax()]
        only = f"only gaps of {_span(usual, unit)} are steps: {counts.max():,} of {len(gaps):,}"
        answers = [AS_PANEL, AS_EVENTS] if panel else [AS_EVENTS]
        answers = answers[::-1] if clocked or np.median(later) > 1e9 else answers  # or Unix times
        if counts.max() > max(1, len(gaps) / 5):
            answers.append(answer("step", f"{usual:.6g}", only))
        raise UnevenTimesError(
            f"{where}: the observations are unevenly spaced, from {_span(gaps.min(), unit)} to "
            f"{_span(gaps.max(), unit)} apart. What is one step?",
            "step",
            answers,
        )
    if unit == "weekdays":
        notes.append(
            "There are no weekend dates, so Monday is one step after Friday (option step)."
        )
    if skips.any():
        notes.append(
            f"One step is {_span(step, unit)}. Where steps are skipped "
            f"({several(int(skips.sum()), 'time')}), the sequence breaks and no pair is counted."
        )
    return skips, step * DAYS.get(unit, 1)


def _span(length: float, unit: str) -> str:
    if unit == "days" and length < 1:
        length, unit = (24 * length, "hours") if length > 0.041 else (86_400 * length, "seconds")
    text = f"{length:.4g}"
    return f"{text} {unit.removesuffix('s') if text == '1' else unit}".strip()
