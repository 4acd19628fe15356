"""A grid from a file: a table of cells, or a row for each cell with its row, column and value."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent
from markovlik.data.labels import MISSING, label, natural
from markovlik.errors import DataError
from markovlik.io.guess.headers import TOP, words
from markovlik.io.source import Source, opened
from markovlik.io.states import as_labels
from markovlik.io.table import Table, read_table
from markovlik.lattice.field import check_size
from markovlik.lattice.grid import Grid, as_grid
from markovlik.text import several

NAMES = {"row": ["row", "y", "i"], "column": ["col", "column", "x", "j"]}
"""What the two coordinates are called."""


def read_grid(
    source: Source,
    *,
    row: str | None = None,
    column: str | None = None,
    value: str | None = None,
    missing: Any = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Grid:
    """Read a grid of two labels: a table of its cells, or a list of them with their places.

    Parameters
    ----------
    source : path, bytes, open file or DataFrame
    row, column, value : str, optional
        For a list of cells, its columns, where they are not to be detected.
    missing, sheet, header, encoding : optional
        As in `read`. An empty cell, and a place that a list leaves out, is always missing.

    Examples
    --------
    >>> read_grid(b"Y,N,N\\nN,,Y\\n")
    <Grid: 2 rows by 3 columns, with 1 cell missing. 'Y' is +1, in 2 cells, and 'N' is −1.>
    >>> read_grid(b"row,col,ill\\n1,1,0\\n1,2,1\\n2,2,1\\n").spins.tolist()
    [[-1, 1], [0, 1]]
    """
    if not isinstance(source, pd.DataFrame):
        with opened(source, progress) as file:
            source = file.name, file.content()
    markers = MISSING if missing is None else set(as_labels(missing))
    # In a table of cells, a first row that is unlike the others is still a row of cells.
    guessing = header is None and not isinstance(source, pd.DataFrame)
    table = read_table(source, sheet=sheet, header=0 if guessing else header, encoding=encoding)
    given = {"row": row, "column": column, "value": value}
    if any(given.values()) or _is_list(table):
        table = read_table(source, sheet=sheet, encoding=encoding) if guessing else table
        grid = _from_list(table, given, markers)
    else:
        grid = _from_cells(table, markers, guessing)
    return replace(grid, choices=grid.choices | ({"sheet": table.sheets} if table.sheets else {}))


def _is_list(table: Table) -> bool:
    """Whether a header names a coordinate, or the first two of three columns tell rows apart."""
    for top, names in enumerate([table.columns, *table.cells[:TOP].tolist()]):
        said = [name.lower() if name not in MISSING else "" for name in names]
        if sum(not any(map(str.isdigit, name)) for name in set(said) - {""}) < 3:
            continue
        found = [said.index(x) for known in NAMES.values() for x in known if x in said]
        # Alone, "row" may head the names of a table's rows, which do not repeat.
        if len(found) > 1 or any(
            not pd.Index(table.cells[top:, i]).is_unique for i in found if len(said[i]) > 1
        ):
            return True
    if len(table.columns) != 3 or len(table.cells) < 6:
        return False
    places = pd.DataFrame(table.cells[1:, :2])
    return not places.duplicated().any() and places[0].duplicated().any()


def _from_list(table: Table, given: dict[str, str | None], markers: Collection[str]) -> Grid:
    roles = {role: table.find(name, role) for role, name in given.items() if name}
    for role, known in NAMES.items():
        named = [x for word in known for x in table.others(roles.values()) if words(x) == [word]]
        if role not in roles and named:
            roles[role] = named[0]
    for role in (role for role in given if role not in roles):
        rest = table.others(roles.values())
        if role == "value":
            rest = [x for x in rest if len(set(table.sample(x)) - set(markers)) == 2] or rest
        elif len(table.columns) == 3:
            rest = rest[:1]
        if not rest:
            raise DataError(f"{table.name} needs three columns: the row, the column and the value.")
        if len(rest) > 1:
            rest.sort(key=lambda x: not all(map(str.isdigit, table.sample(x))))
            raise table.ask(f"Which column of {table.name} holds each cell's {role}?", role, rest)
        roles[role] = rest[0]
    down, across = (_places(table, roles[role]) for role in NAMES)
    shape = int(down.max()) + 1, int(across.max()) + 1
    check_size(*shape)
    cell = down * shape[1] + across
    if (again := pd.Series(cell).duplicated().to_numpy()).any():
        first, second = table.lines[cell == cell[again.argmax()]][:2]
        raise DataError(
            f"{table.name}, lines {first} and {second}, have the same '{roles['row']}' and "
            f"'{roles['column']}'. Give each cell once; of several fields or dates, keep one."
        )
    cells = np.full(shape, "", object)
    cells[down, across] = table.column(roles["value"])
    said = ", ".join(f"{role} '{roles[role]}'" for role in given)
    grid = as_grid(cells, table.name, [*table.notes, f"Read {said}."], markers)
    return replace(grid, detected=roles, choices=dict.fromkeys(given, table.columns))


def _places(table: Table, name: str) -> Array:
    """A coordinate as places from 0. Numbers keep their gaps; names go in natural order."""
    codes, names = table.factor(name)
    if (codes < 0).any():
        raise DataError(
            f"{table.where(int(codes.argmin()), name)} is empty. Give the cell's place."
        )
    if not table.is_numeric(name):
        order = pd.Index(table.order(name) or natural(names))
        return order.get_indexer(names)[codes]
    numbers = table.numbers(name)
    gaps = np.diff(np.unique(numbers))
    places = (numbers - numbers.min()) / (
        np.median(gaps[gaps < 1.1 * gaps.min()]) if len(gaps) else 1
    )
    # A twentieth of a step allows for coordinates that were rounded.
    if (astray := np.abs(places - places.round()) > 0.05).any() or places.max() > 10 * len(names):
        at = int(astray.argmax() if astray.any() else places.argmax())
        raise DataError(
            f"{table.where(at, name)}: {numbers[at]:g} is not on an even grid with the other "
            "values. Number the rows and the columns 1, 2, 3, …"
        )
    return places.round().astype(int)


def _from_cells(table: Table, markers: Collection[str], guessing: bool) -> Grid:
    cells, notes = table.cells, list(table.notes)
    down, across, widths = np.cumsum(table.gaps + 1), table.places, table.widths
    if cells.shape[1] == 1 and _is_letters(cells[:, 0], markers):
        letters = cells[:, 0].astype(str)
        widths, cells = np.strings.str_len(letters), letters[:, None].view("U1").astype(object)
        across = np.arange(cells.shape[1])
    sample = cells[:: 1 + len(cells) // 100, :: 1 + cells.shape[1] // 100].ravel()
    common = Counter(label(x) for x in sample if x and x not in markers).most_common(2)
    colours, top, left = {name for name, _ in common}, 0, 0
    if guessing:
        while top < min(TOP, len(cells) - 1) and _are_names(cells[top], colours, markers):
            top += 1
    if cells.shape[1] > 1 and _are_names(cells[top:, 0], colours, markers):
        left = 1
        top = top or int(guessing and not cells[0, 0])  # as pandas writes two columns
        notes.append("Took the first column for the names of the rows.")
    if top:
        notes.append(f"Took {several(top, 'row')} above line {table.lines[top]} for names.")
    usual = np.bincount(widths[top:]).argmax()
    for at in top + np.flatnonzero(widths[top:] != usual)[:1]:
        raise DataError(
            f"{table.name} is ragged: line {table.lines[at]} has {several(widths[at], 'cell')}, "
            f"and most have {usual:,}. Make the rows equally long, with NA for a missing cell."
        )
    down, across = down[top:] - down[top], across[left:] - across[left]
    check_size(down[-1] + 1, across[-1] + 1)
    spread = np.full((down[-1] + 1, across[-1] + 1), "", object)
    spread[np.ix_(down, across)] = cells[top:, left:]
    return as_grid(spread, table.name, notes, markers)


def _is_letters(lines: Array, markers: Collection[str]) -> bool:
    """Whether lines such as YNNY hold a cell in each character."""
    distinct = set(lines[:TOP]) - set(markers)
    return len(distinct) > 2 and min(map(len, distinct)) > 1


def _are_names(line: Array, colours: set[str | None], markers: Collection[str]) -> bool:
    """Whether a row or column has no label twice, and several that are not the cells'."""
    labels = [label(x) for x in line if x and x not in markers]
    others = len(set(labels) - colours)
    # A line such as 0, 1, 2 could be numbers of columns, but also cells with a third label.
    return len(set(labels)) == len(labels) and others >= (1 if others == len(labels) else 2)
