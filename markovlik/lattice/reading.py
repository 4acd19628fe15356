"""A grid from a file: a table of cells, or a row for each cell with its row, column and value."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, reports_progress, silent
from markovlik.data.labels import MISSING, label, natural
from markovlik.errors import DataError
from markovlik.io.classes import are_measurements
from markovlik.io.guess.headers import TOP, words
from markovlik.io.loading import Content, as_table, fetch
from markovlik.io.options import Options
from markovlik.io.questions import Answer, ChoiceError, showing, with_outcomes
from markovlik.io.source import Source
from markovlik.io.states import merges_from, read_states, tidy
from markovlik.io.table import TextTable
from markovlik.io.values import BLANKS, is_number, plain_numbers
from markovlik.lattice.field import check_size
from markovlik.lattice.grid import Grid, check_two_colours
from markovlik.text import listed, several

RASTER = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*ncols\s.*\n(?:[ \t]*[a-z_]+[ \t]+\S+[ \t\r]*\n)+")
"""The header of an ESRI ASCII raster."""
NAMES = {"row": ["row", "y", "i"], "column": ["col", "column", "x", "j"]}
"""What the two coordinates are called."""


@reports_progress
def read_grid(
    source: Source,
    *,
    row: str | None = None,
    column: str | None = None,
    value: str | None = None,
    states: Iterable[object] | None = None,
    missing: Any = None,
    merge: Mapping[Any, Any] | None = None,
    cut: float | str | None = None,
    where: Mapping[str, Any] | str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    progress: Progress = silent,
) -> Grid:
    """Read a grid of two labels: a table of its cells, or a list of them with their places.

    Parameters
    ----------
    source : path, bytes, open file or DataFrame
    row, column, value : str, optional
        For a list of cells, its columns, where they are not to be detected.
    states : two labels, optional
        The label that is −1, and then the one that is +1. By default they go in natural order.
    missing, merge, cut, where, sheet, header, encoding, sep : optional
        As in `read`. An empty cell, and a place that a list leaves out, is always missing.

    Examples
    --------
    >>> read_grid(b"Y,N,N\\nN,,Y\\n")
    <Grid: 2 rows by 3 columns, with 1 cell missing. 'Y' is +1, in 2 cells, and 'N' is −1.>
    >>> read_grid(b"row,col,ill\\n1,1,0\\n1,2,1\\n2,2,1\\n").spins.tolist()
    [[-1, 1], [0, 1]]
    """
    options = Options().updated(
        states=states,
        missing=missing,
        merge=merge,
        cut=cut,
        where=where,
        sheet=sheet,
        header=header,
        encoding=encoding,
        sep=sep,
    )
    content, options, notes = _without_raster_header(fetch(source, progress), options)
    given = {"row": row, "column": column, "value": value}

    def attempt(**answer: Any) -> Grid:
        roles = {role: answer.pop(role, name) for role, name in given.items()}
        return _grid(content, roles, options.updated(**answer))

    grid = with_outcomes(attempt, lambda found: found.outline, content.size)
    return replace(grid, notes=[*notes, *grid.notes])


def _without_raster_header(
    content: Content, options: Options
) -> tuple[Content, Options, list[str]]:
    """An ESRI ASCII raster as its cells, with its own code among the missing values."""
    if not isinstance(content.held, bytes) or not (top := RASTER.match(content.held)):
        return content, options, []
    declared = re.findall(r"(?i)nodata_value\s+(\S+)", top[0].decode(errors="replace"))
    if declared:
        options = options.updated(missing=[*(options.missing or MISSING), *declared])
    cells = b"\n" * top[0].count(b"\n") + content.held[top.end() :]
    note = "Read as a raster, under its header."
    return Content(content.name, cells), options.updated(header=0), [note]


def _grid(content: Content, given: dict[str, str | None], options: Options) -> Grid:
    # In a table of cells, a first row that is unlike the others is still a row of cells.
    guessing = options.header is None and content.is_plain
    named = any(given.values()) or options.where is not None
    table = as_table(content, replace(options, header=0) if guessing and not named else options)
    if named or _is_list(table):
        table = as_table(content, options) if guessing and not named else table
        with showing(table.head):
            grid = _from_list(table, given, options)
    else:
        grid = _from_cells(table, options, guessing)
    return replace(grid, choices=grid.choices | ({"sheet": table.sheets} if table.sheets else {}))


def _coloured(table: TextTable, cells: Array, options: Options, notes: list[str]) -> Grid:
    """Cells as two colours, by the path that the states of a chain take."""
    data = tidy(read_states(table, cells.ravel(), table.name, options, layout="grid"), options)
    if len(data.states) > 2:
        raise DataError(
            f"{table.name} has {len(data.states):,} labels ({listed(data.states)}), and the model "
            "has two. Use the option merge, cut or missing to leave two."
        )
    check_two_colours(table.name, data.without_unseen().states)
    spins = np.array([-1, 1, 0], np.int8)[data.codes[:-1]].reshape(cells.shape)
    return Grid(spins, (data.states[0], data.states[1]), [*notes, *data.notes])


def _is_list(table: TextTable) -> bool:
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


def _from_list(table: TextTable, given: dict[str, str | None], options: Options) -> Grid:
    markers = options.missing or MISSING
    roles = {role: table.find(name, role) for role, name in given.items() if name}
    for role, known in NAMES.items():
        named = [x for word in known for x in table.others(roles.values()) if words(x) == [word]]
        if role not in roles and named:
            roles[role] = named[0]
    for role in (role for role in NAMES if role not in roles):
        rest = table.others(roles.values())
        roles[role] = _only(table, role, rest[:1] if len(table.columns) == 3 else rest)
    down, across = (_places(table, roles[role]) for role in NAMES)
    shape = int(down.max()) + 1, int(across.max()) + 1
    check_size(*shape)
    cell = down * shape[1] + across
    if (again := pd.Series(cell).duplicated().to_numpy()).any():
        places = [roles[role] for role in NAMES]
        for name in table.others(roles.values()):  # several fields, or several dates
            values = list(table.factor(name)[1])
            apart = len(pd.unique(table.combined([*places, name]))) == len(cell)
            if apart and 4 * len(values) <= len(cell):
                answers = [Answer(x, options={"where": f"{name}={x}"}) for x in values]
                question = f"{table.name} has a grid for each '{name}'. Which should be read?"
                raise ChoiceError(question, "where", answers)
        first, second = table.lines[cell == cell[again.argmax()]][:2]
        raise DataError(
            f"{table.name}, lines {first} and {second}, have the same '{roles['row']}' and "
            f"'{roles['column']}'. Give each cell once; of several fields or dates, keep one."
        )
    if "value" not in roles:
        rest = table.others(roles.values())
        two = [x for x in rest if len(table.labels(x) - set(markers)) == 2]
        roles["value"] = _only(
            table, "value", rest if options.cuts or options.merge else two or rest
        )
    cells = np.full(shape, "", object)
    cells[down, across] = table.column(roles["value"])
    said = ", ".join(f"{role} '{roles[role]}'" for role in given)
    grid = _coloured(table, cells, options, [*table.notes, f"Read {said}."])
    return replace(grid, detected=roles, choices=dict.fromkeys(given, table.columns))


def _only(table: TextTable, role: str, names: list[str]) -> str:
    """The one column that could have a role, or a question."""
    if not names:
        raise DataError(f"{table.name} needs three columns: the row, the column and the value.")
    if len(names) > 1:
        names.sort(key=lambda x: not all(map(str.isdigit, table.sample(x))))
        raise table.ask(f"Which column of {table.name} holds each cell's {role}?", role, names)
    return names[0]


def _places(table: TextTable, name: str) -> Array:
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


def _from_cells(table: TextTable, options: Options, guessing: bool) -> Grid:
    markers = options.missing or MISSING
    cells, notes = table.cells, list(table.notes)
    down, across, widths = np.cumsum(table.gaps + 1), table.places, table.widths
    if cells.shape[1] == 1 and _is_letters(cells[:, 0], markers):
        letters = cells[:, 0].astype(str)
        widths, cells = np.strings.str_len(letters), letters[:, None].view("U1").astype(object)
        across = np.arange(cells.shape[1])
    sample = cells[:: 1 + len(cells) // 100, :: 1 + cells.shape[1] // 100].ravel()
    common = Counter(label(x) for x in sample if x and x not in markers).most_common(2)
    colours, top, left = {name for name, _ in common} | {*merges_from(options.merge)}, 0, 0
    measured = options.cuts or are_measurements(list(set(sample)))

    def are_names(line: Array) -> bool:
        return _heads_numbers(line) if measured else _are_names(line, colours, markers)

    if guessing:
        while top < min(TOP, len(cells) - 1) and are_names(cells[top]):
            top += 1
    if cells.shape[1] > 1 and are_names(cells[top:, 0]):
        left = 1
        top = top or int(guessing and not cells[0, 0])  # as pandas writes two columns
        notes.append("Took the first column for the names of the rows.")
    if top:
        notes.append(f"Took {several(top, 'row')} above line {table.lines[top]} for names.")
    usual = np.bincount(widths[top:]).argmax()
    if len(ragged := np.flatnonzero(widths[top:] != usual)):
        at = top + ragged[0]
        raise DataError(
            f"{table.name} is ragged: line {table.lines[at]} has {several(widths[at], 'cell')}, "
            f"and most have {usual:,}. Make the rows equally long, with NA for a missing cell."
        )
    down, across = down[top:] - down[top], across[left:] - across[left]
    check_size(down[-1] + 1, across[-1] + 1)
    spread = np.full((down[-1] + 1, across[-1] + 1), "", object)
    spread[np.ix_(down, across)] = cells[top:, left:]
    return _coloured(table, spread, options, notes)


def _heads_numbers(line: Array) -> bool:
    """Whether a row or column beside measurements is words, or counts on by one."""
    cells = [x for x in line if x not in BLANKS]
    numbers = plain_numbers(np.array(cells, object))
    counts_on = len(cells) > 2 and (numbers[1:] == numbers[:-1] + 1).all()
    return bool(counts_on or (cells and not any(map(is_number, cells))))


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
