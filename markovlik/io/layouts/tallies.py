"""Tables that hold counts: a labelled matrix, or a list of from/to pairs."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.data.labels import check_states, natural
from markovlik.errors import DataError
from markovlik.io.count_tables import counts
from markovlik.io.guess import layouts, traits
from markovlik.io.guess.headers import TOTAL, is_called, marks, numeric, words
from markovlik.io.layouts.published import RESCALE, refuse_probabilities
from markovlik.io.layouts.sequences import encode_cells, group_codes, unused
from markovlik.io.layouts.weights import ask_weight
from markovlik.io.options import Options
from markovlik.io.questions import ChoiceError
from markovlik.io.table import TextTable
from markovlik.text import listed, several

TOTALS = {"skip": "a total, to be left out", "keep": "a state like the others"}


def read_matrix(table: TextTable, options: Options) -> Data:
    """A matrix with a row for each state left and a column for each state entered."""
    side, notes = layouts.label_column(table), []
    labelled = side is not None
    listing = not labelled and len(table.cells) > len(table.columns)
    if options.layout == "probabilities" and listing and layouts.pair_columns(table, guess=True):
        return read_pairs(table, options)
    if side is None and len(table.columns) > len(table.cells):
        side = table.columns[0]
    columns = table.others([side])
    check_states(len(columns) - 1, table.name)
    if side is not None:
        named = {name.casefold() for name in table.factor(side)[1]}
        numbers = [x for x in columns if any(map(numeric, table.sample(x)[:5]))]
        columns = [x for x in columns if x.casefold() in named or x in numbers] or columns
        notes += unused(table, [side, *columns])
        if (codes := table.codes(side)).min() < 0:
            raise DataError(f"{table.where(int(codes.argmin()), side)}: the row needs a state.")
    rows = None if side is None else table.factor(side)[1][table.codes(side)]
    frame = pd.DataFrame(_numbers(table, columns), index=rows, columns=columns)
    frame = frame[frame.notna().any(axis=1) | frame.index.isin(columns) | (not labelled)]  # titles
    if blank := int(frame.isna().to_numpy().sum()):
        notes.append(f"Read {several(blank, 'empty cell')} as 0.")
    frame = _without_totals(table, frame.fillna(0), options.totals, notes)
    if not labelled:
        if len(frame) != len(frame.columns):
            raise DataError(
                f"{table.name} has {several(len(frame), 'row')} and {len(frame.columns)} columns "
                "of counts. Name the states alike in the first row and the first column."
            )
        if side:
            names = list(frame.index)
        elif table.header_line:
            names = list(frame.columns)
        else:
            names = [str(i + 1) for i in range(len(frame))]
        frame = frame.set_axis(names).set_axis(names, axis=1)
        notes.append(f"Took both the rows and the columns to be {listed(names)}, in that order.")
    spelled = {name.casefold(): name for name in frame.index.difference(frame.columns)}
    frame = frame.rename(columns=lambda x: x if x in frame.index else spelled.get(x.casefold(), x))
    if side and re.fullmatch(r"to\W+from", side, re.IGNORECASE):
        frame = frame.T
        notes.append(
            f"The corner says '{side}', so each column was read as the state that a move starts "
            "from."
        )
    elif absent := natural(set(frame.index) ^ set(frame.columns)):
        notes.append(f"There is no row or no column for {listed(absent)}; those entries are 0.")
    percent = any(cell.endswith("%") for cell in table.block(columns)[-1])
    data = _counted(table, frame, "probabilities" if percent else options.layout, options, notes)
    return replace(data, notes=notes, detected={"totals": options.totals})


def _without_totals(
    table: TextTable, frame: pd.DataFrame, totals: str | None, notes: list[str]
) -> pd.DataFrame:
    """A matrix without its margins. A sum that is not named as one raises a question."""
    if totals not in (None, RESCALE, *TOTALS):
        raise ChoiceError(f"totals cannot be {totals!r}.", "totals", TOTALS)
    if totals == "keep":
        return frame
    for kind in ("column", "row"):
        for at in (-1, 0):
            name, line = str(frame.columns[at]), frame.iloc[:, at]
            rest = frame.drop(columns=frame.columns[at])
            adds_up = (
                rest.shape[1] > 1 and np.allclose(rest.sum(axis=1), line, 0, 0.02) and line.any()
            )
            worded = any(map(TOTAL.fullmatch, words(name))) or is_called(name, "count")
            if adds_up and not worded and totals is None:
                question = (
                    f"The {kind} '{name}' of {table.name} is the sum of the others. What is it?"
                )
                raise ChoiceError(question, "totals", TOTALS)
            alone = name not in frame.index and worded and rest.shape[1] >= len(frame) - 1
            if adds_up or (at and (TOTAL.fullmatch(name) or alone)):
                notes.append(f"Skipped the {kind} '{name}' as totals (option totals).")
                frame = rest
                break
        frame = frame.T
    return frame


def _numbers(table: TextTable, columns: list[str]) -> Array:
    """The cells of several columns as floats, with one rule for commas. Blanks are NaN."""
    block = table.block(columns)
    codes, cells = pd.factorize(block.ravel())
    blank = np.array([cell in ("", "-", "–", ".") for cell in cells])
    values = table.parse(np.array([cell.rstrip("% ") for cell in cells], object), table.name)
    if (bad := ~blank & ~np.isfinite(values))[codes].any():
        row, column = divmod(int(bad[codes].argmax()), len(columns))
        raise DataError(
            f"{table.where(row, columns[column])}: {listed([block[row, column]])} is not a count. "
            "Write a whole number, 0 or more."
        )
    return values[codes].reshape(block.shape)


def _counted(
    table: TextTable, frame: pd.DataFrame, layout: str | None, options: Options, notes: list[str]
) -> Data:
    """Counts over the states in the table's own order, if its rows and its columns agree on one."""
    rows, columns = list(frame.index), list(frame.columns)
    longer, shorter = (rows, columns) if len(rows) > len(columns) else (columns, rows)
    agreed = [x for x in longer if x in frame.index and x in frame.columns] == shorter
    states = longer if agreed else natural({*rows, *columns})
    if not set(rows) & set(columns) or len({*rows}) + len({*columns}) < len(rows + columns):
        raise DataError(
            f"{table.name} must name each state once along each side. Check the labels."
        )
    frame = frame.reindex(index=states, columns=states, fill_value=0)
    refuse_probabilities(table.name, frame, layout, options, notes)
    try:
        return counts(frame)
    except DataError as error:
        raise DataError(f"{table.name}: {error}") from error


def read_pairs(table: TextTable, options: Options) -> Data:
    """A row for each step, or for each kind of step with its count."""
    group = table.find_optional(options.group, "group")
    free = [x for x in table.others([group, options.weight]) if not table.numbers_rows(x)]
    if options.state is None:
        ends = list(layouts.pair_columns(table, guess=True) or _alike(table, free))
    else:
        ends = layouts.state_columns(table, options)
    if len(ends) != 2:
        raise DataError(
            f"Pairs need two columns. Set state to [from, to], out of {listed(table.columns)}."
        )
    free = [name for name in free if name not in ends]
    notes: list[str] = []
    numbers = [[int(word) for word in words(name) if word.isdecimal()] for name in ends]
    if options.state is None and numbers[0] > numbers[1] != [] and not marks(ends[0], "from"):
        ends.reverse()
        notes.append("The columns were put in the order of the times in their names.")
    codes, states = encode_cells(table, table.block(ends).T.ravel(), table.name, options, notes)
    k, (first, second) = len(states), codes.astype(np.int64).reshape(2, -1)
    cells = first * (k + 1) + second
    weight = _tally(table, options, free, ends)
    tallies = table.parts(weight) if weight else []
    weights = _numbers(table, tallies).sum(axis=1) if tallies else np.ones(len(cells))
    if (bad := ~(weights >= 0)).any():
        where = table.where(int(bad.argmax()), tallies[0])
        raise DataError(f"{where}: the count is blank or negative. Write a whole number.")
    # A table that lists its cells row by row, or column by column, declares its states' order.
    listing = weight and any(traits.in_blocks(table, x) for x in ends)
    slow, fast = sorted((pd.unique(x[x < k]).tolist() for x in (first, second)), key=len)
    order = fast if listing and fast[: len(slow)] == slow and len(fast) == k else list(range(k))
    names = [states[i] for i in order]

    def tally(rows: Array | slice, layout: str | None) -> Data:
        square = np.bincount(cells[rows], weights[rows], (k + 1) ** 2).reshape(k + 1, k + 1)
        return _counted(
            table, pd.DataFrame(square[np.ix_(order, order)], names, names), layout, options, []
        )

    notes += [
        f"Each row is a step from '{ends[0]}' to '{ends[1]}'"
        + (f", counted as often as '{weight}' says." if tallies else ".")
    ]
    whole = (first < k) & (second < k)
    if not whole.all():
        notes.append(f"Left out {several(int((~whole).sum()), 'row')} with an empty state.")
    levels, groups = group_codes(table, group)
    present = [i for i in range(len(groups)) if weights[whole & (levels == i)].any()]
    shares = weight and ({"p", "prob", "probability", "percent", "pct"} & {*words(weight)})
    layout = "probabilities" if shares or options.layout == "probabilities" else "counts"
    return replace(
        tally(slice(None), layout),
        notes=notes + unused(table, [*ends, *tallies, group]),
        groups={groups[i]: tally(levels == i, "counts") for i in present},
        detected={"state": ends, "group": group, "weight": weight},
    )


def _alike(table: TextTable, free: list[str]) -> list[str]:
    """The two neighbouring columns that have the most values in common."""
    values = [set(table.sample(name)) for name in free[: traits.SEARCHED]]
    shares = [len(a & b) / max(len(a | b), 1) for a, b in pairwise(values)]
    return free[int(np.argmax(shares)) :][:2] if shares else free


def _tally(table: TextTable, options: Options, free: list[str], ends: list[str]) -> str | None:
    """The column of counts: named so, or the only numbers beside pairs that each come once."""
    if options.weight is not None:
        return table.find_optional(options.weight, "weight")
    numbers = [x for x in free[: traits.SEARCHED] if any(map(numeric, table.sample(x)[:5]))]
    unnamed = [x for x in numbers if not marks(x, "subject", "time")]
    once = traits.combinations(table, *ends) == len(table.cells)
    tallies = traits.by_name(numbers, "count") or (unnamed if once else [])
    tallies = [x for x in tallies if not (_numbers(table, [x]) % 1 > 0).any()] or tallies[
        : int(once)
    ]
    if len(tallies) > 1 or (tallies and not once and not is_called(tallies[0], "count")):
        raise ask_weight(table, tallies, f"Each row is a step from '{ends[0]}' to '{ends[1]}'.")
    return tallies[0] if tallies else None
