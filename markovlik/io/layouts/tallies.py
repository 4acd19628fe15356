"""Tables that hold counts: a labelled matrix, or a list of from/to pairs."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.dataset import Data
from markovlik.data.labels import check_states, natural
from markovlik.errors import DataError
from markovlik.io.guess import layouts, roles
from markovlik.io.guess.headers import TOTAL, rank
from markovlik.io.layouts.sequences import encode_cells, group_codes, unused
from markovlik.io.objects import counts
from markovlik.io.options import Options
from markovlik.io.table import Table
from markovlik.text import listed, several


def read_matrix(table: Table, options: Options) -> Data:
    """A matrix with a row for each state left and a column for each state entered."""
    side, notes = layouts.label_column(table), []
    labelled = side is not None
    if side is None and len(table.columns) > len(table.cells):
        side = table.columns[0]
    columns = [name for name in table.columns if name != side]
    check_states(len(columns) - 1, table.name)
    if side is not None:
        named = {name.casefold() for name in table.factor(side)[1]}
        columns = [x for x in columns if x.casefold() in named or table.is_numeric(x)] or columns
        notes += unused(table, [side, *columns])
    values = _numbers(table, columns)
    if blank := int(np.isnan(values).sum()):
        notes.append(f"Read {several(blank, 'empty cell')} as a count of 0.")
    values = np.nan_to_num(values)
    if side is not None and (codes := table.factor(side)[0]).min() < 0:
        raise DataError(f"{table.where(int(codes.argmin()), side)}: the row needs a state's name.")
    rows = None if side is None else table.factor(side)[1][codes].tolist()
    if TOTAL.fullmatch(columns[-1]) or _is_margin(values, rows, columns):
        notes.append(f"Skipped the column '{columns[-1]}' as totals.")
        values, columns = values[:, :-1], columns[:-1]
    if not labelled and len(values) != len(columns):
        raise DataError(
            f"{table.name} has {several(len(values), 'row')} and {several(len(columns), 'column')} "
            "of counts. Name the states, in the same way, in the first row and the first column."
        )
    if not labelled:
        numbered = [str(i + 1) for i in range(len(columns))]
        rows = columns = rows or (columns if table.header_line else numbered)
        notes.append(f"Took both the rows and the columns to be {listed(columns)}, in that order.")
    assert rows is not None
    spelled = {name.casefold(): name for name in set(rows) - set(columns)}
    columns = [x if x in rows else spelled.get(x.casefold(), x) for x in columns]
    frame = pd.DataFrame(values, index=rows, columns=columns)
    if side and re.fullmatch(r"to\W+from", side, re.IGNORECASE):
        frame = frame.T
        notes.append(f"The corner says '{side}', so each column was read as the state left.")
    elif set(rows) != set(columns):
        absent = natural(set(rows) ^ set(columns))
        notes.append(f"There is no row or no column for {listed(absent)}; those counts are 0.")
    data = _counted(table, frame)
    return replace(data.with_states(natural(data.states)), ordered=False, notes=notes)


def _is_margin(values: Array, rows: list[str] | None, columns: list[str]) -> bool:
    sums = values[:, :-1].sum(axis=1)
    named = rank(columns[-1], "count") < 1 and columns[-1] not in (rows or columns)
    return named and bool((sums == values[:, -1]).all())


def _numbers(table: Table, columns: list[str]) -> Array:
    """The cells of several columns as floats, with one rule for commas. Blanks are NaN."""
    block = table.block(columns)
    codes, cells = pd.factorize(block.ravel())
    blank = np.array([cell in ("", "-", "–", ".") for cell in cells])
    values = table.parse(np.array([cell.rstrip("%") for cell in cells], object), table.name)
    if (bad := ~blank & ~np.isfinite(values))[codes].any():
        row, column = divmod(int(bad[codes].argmax()), len(columns))
        raise DataError(
            f"{table.where(row, columns[column])}: {listed([block[row, column]])} is not a count. "
            "Write a whole number, 0 or more."
        )
    sums = np.nan_to_num(values)[codes].reshape(block.shape).sum(axis=1)
    if any(cell.endswith("%") for cell in cells) or (len(columns) > 1 and (sums == 1).all()):
        raise DataError(
            f"{table.name} holds percentages or probabilities, not counts. They do not say how "
            "much was observed: give the counts behind them."
        )
    return values[codes].reshape(block.shape)


def _counted(table: Table, frame: pd.DataFrame) -> Data:
    try:
        return counts(frame)
    except DataError as error:
        raise DataError(f"{table.name}: {error}") from error


def read_pairs(table: Table, options: Options) -> Data:
    """A row for each step, or for each kind of step with its count."""
    group = None if options.group is None else table.find(options.group, "group")
    free = [name for name in table.columns if name != group]
    if options.state is None:
        ends = list(layouts.pair_columns(table, guess=True) or free[:2])
    else:
        ends = layouts.state_columns(table, options)
    if len(ends) != 2:
        raise DataError(
            f"Pairs need two columns. Set state to [from, to], out of {listed(table.columns)}."
        )
    free = [name for name in free if name not in ends]
    notes: list[str] = []
    codes, states = encode_cells(table, table.block(ends).T.ravel(), table.name, options, notes)
    k, (first, second) = len(states), codes.astype(np.int64).reshape(2, -1)
    cells = first * (k + 1) + second
    tallies = [name for name in free[: roles.SEARCHED] if table.is_numeric(name)]
    named = roles.by_name(tallies, "count")
    unnamed = [x for x in tallies if min(rank(x, "subject"), rank(x, "time")) == np.inf]
    unnamed = [x for x in unnamed if not roles.rises(table, x, np.zeros(len(cells), int))]
    tallies = named or (unnamed if len(pd.unique(cells)) == len(cells) else [])
    tallies = [x for x in tallies if not (table.numbers(x) % 1 > 0).any()] or tallies[:1]
    if len(tallies) > 1:
        raise DataError(f"{table.name} may have counts in {listed(tallies)}. Keep only one.")
    weights = _numbers(table, tallies)[:, 0] if tallies else np.ones(len(cells))
    if (bad := ~(weights >= 0)).any():
        where = table.where(int(bad.argmax()), tallies[0])
        raise DataError(f"{where}: the count is blank or negative. Write a whole number.")

    def tally(rows: Array | slice) -> Data:
        square = np.bincount(cells[rows], weights[rows], (k + 1) ** 2).reshape(k + 1, k + 1)
        return _counted(table, pd.DataFrame(square[:k, :k], index=states, columns=states))

    notes += [
        f"Each row is a step from '{ends[0]}' to '{ends[1]}'"
        + (f", counted as often as '{tallies[0]}' says." if tallies else ".")
    ]
    whole = (first < k) & (second < k)
    if not whole.all():
        notes.append(f"Left out {several(int((~whole).sum()), 'row')} with an empty state.")
    levels, names = group_codes(table, group)
    present = [i for i in range(len(names)) if weights[whole & (levels == i)].any()]
    return replace(
        tally(slice(None)),
        notes=notes + unused(table, [*ends, *tallies, group]),
        groups={names[i]: tally(levels == i) for i in present},
        detected={"state": ends, "group": group},
        choices={"group": free},
    )
