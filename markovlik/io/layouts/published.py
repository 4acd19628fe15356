"""A matrix of probabilities or percentages, as reports print it. It has no counts behind it."""

import numpy as np
import pandas as pd

from markovlik.errors import DataError
from markovlik.io.count_tables import row_total
from markovlik.io.options import Options
from markovlik.io.questions import Answer, ChoiceError, ProbabilitiesError, answer
from markovlik.io.states import merges_from
from markovlik.text import listed

RESCALE = "rescale"
"""As `totals`: spread what a row lacks over its entries."""
LEAST = 0.7
"""The share of its total that a row of probabilities may be left with, once a column is cut."""


def refuse_probabilities(
    name: str, frame: pd.DataFrame, layout: str | None, options: Options, notes: list[str]
) -> None:
    """Raise a `ProbabilitiesError` if a square table holds probabilities, or ask if it may."""
    values = frame.to_numpy()
    whole = not (values % 1).any()
    total = row_total(values)
    if total is None and not whole and (total := row_total(values.T)):
        frame = frame.T
        notes = [
            *notes,
            (
                "The columns add up to 1, so each column was read as the state that a move starts "
                "from."
            ),
        ]
    if total is None and (
        layout == "probabilities" or (layout is None and _may_fall_short(values))
    ):
        frame, notes = _completed(name, frame, options, notes, whole and layout is None)
    elif total is None or (whole and layout == "counts"):
        return
    elif whole and total > 1 and layout is None:
        question = f"Every row of {name} adds up to about {total}. What are its numbers?"
        meanings = {
            "probabilities": "percentages or the like, which give no standard errors",
            "counts": f"about {total} steps were seen from each state",
        }
        raise ChoiceError(question, "layout", meanings)
    frame, notes = _renamed(name, frame, options, notes)
    raise ProbabilitiesError(name, frame.where(frame.any(axis=1), axis=0), notes)


def _short_of(values: np.ndarray) -> int | None:
    """1 or 100, if every row that is not empty adds up to that or to somewhat less."""
    sums = values.sum(axis=1)[values.any(axis=1)]
    fits = (x for x in (1, 100) if ((sums >= LEAST * x) & (sums <= 1.01 * x)).all())
    return next(fits, None) if len(sums) and (values >= 0).all() else None


def _may_fall_short(values: np.ndarray) -> bool:
    """Counts could all lie just under 100 by chance, but hardly in more than two rows."""
    sums = values.sum(axis=1)[values.any(axis=1)]
    close = len(sums) > 2 and sums.min() >= 85
    return _short_of(values) is not None and (bool((values % 1).any()) or close)


def _completed(
    name: str, frame: pd.DataFrame, options: Options, notes: list[str], may_count: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Rows that fall short of their total, with the rest put where the options say."""
    total, sums = _short_of(frame.to_numpy()), frame.sum(axis=1)[frame.any(axis=1)]
    said = f"The rows of {name} add up to between {sums.min():.4g} and {sums.max():.4g}"
    if total is None:
        raise DataError(
            f"{said}. As probabilities each must add up to 1, or to 100. Add any missing column."
        )
    said += f", and fall short of {total}."
    if options.end is not None:
        states = list(dict.fromkeys([*frame.index, options.end]))
        frame = frame.reindex(index=states, columns=states, fill_value=0.0).astype(float)
        frame.loc[sums.index, options.end] += (total - sums).clip(lower=0)
        if options.end not in sums.index:
            frame.loc[options.end, options.end] = total
        return _shares(frame), [*notes, f"{said} The rest goes to '{options.end}' (option end)."]
    if options.totals == RESCALE:
        return _shares(frame), [*notes, f"{said} Each was rescaled (option totals)."]
    answers = [
        Answer(
            "Rescale the rows", "the chances among those who remain", options={"totals": RESCALE}
        ),
        Answer("Add a state", "the rest goes to 'other', for good", options={"end": "other"}),
    ]
    if may_count:
        answers = [x.setting(layout="probabilities") for x in answers]
        answers.append(answer("layout", "counts", "they are counts of steps, not percentages"))
    question = f"{said} A column may have been left out, such as withdrawn ratings."
    raise ChoiceError(f"{question} Where does the rest go?", "totals", answers)


def _shares(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.div(frame.sum(axis=1), axis=0).fillna(0)


def _renamed(
    name: str, frame: pd.DataFrame, options: Options, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The matrix under the options `missing`, `merge` and `states`."""
    if dropped := [x for x in options.missing or () if x in frame.index]:
        frame = _shares(frame.drop(index=dropped, columns=dropped))
        notes = [*notes, f"Left out {listed(dropped)}, and rescaled the rows (option missing)."]
    if merges := merges_from(options.merge):
        frame = _merged(name, _shares(frame), merges)
    states, labels = options.states, list(frame.index)
    if states is None:
        return frame, notes
    if len(states) == len(labels) and all(map(str.isdecimal, labels)) and not {*states} & {*labels}:
        frame = frame.set_axis(states).set_axis(states, axis=1)
        return frame, [*notes, f"Named the rows and the columns {listed(states)}, in that order."]
    if unlisted := [x for x in labels if x not in states]:
        raise DataError(
            f"{name} holds {listed(unlisted)}, but the states given are {listed(states)}. Add "
            "them to the states, merge them into one, or mark them as missing."
        )
    return frame.reindex(index=states, columns=states, fill_value=0), notes


def _merged(name: str, frame: pd.DataFrame, merges: dict[str, str]) -> pd.DataFrame:
    """Columns add up. Rows merge only if they then agree, since nothing says how to weight them."""
    if unknown := [x for x in merges if x not in frame.index]:
        raise DataError(f"Cannot merge {listed(unknown)}: the states are {listed([*frame.index])}.")
    new = np.array([merges.get(x, x) for x in frame.index], object)
    rows = frame.T.groupby(new, sort=False).sum().T.groupby(new, sort=False)
    for state, parts in rows:
        if np.ptp(parts.to_numpy(), axis=0).max() > 1e-3:
            raise DataError(
                f"Cannot merge {listed([*parts.index])} into '{state}': their rows differ, and "
                f"{name} does not say how many were in each, by which to weight them. Give the "
                "counts behind the matrix, or merge only states that have the same row or none."
            )
    return rows.mean()
