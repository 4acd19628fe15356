"""From a source of any format to a `TextTable`, for sequences, panels and grids alike."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, whole
from markovlik.data.labels import label
from markovlik.errors import DataError
from markovlik.io import grid
from markovlik.io.binary import format_of, read_objects
from markovlik.io.frames import split_array, split_frame
from markovlik.io.guess import headers
from markovlik.io.options import Options
from markovlik.io.questions import NONE, ChoiceError
from markovlik.io.selection import selected
from markovlik.io.source import Source, decode, opened
from markovlik.io.table import TextTable
from markovlik.text import listed, several

UNDER_NAMES = 2
"""Rows of units or descriptions that may stand under the column names."""


class Content(NamedTuple):
    """A source in memory, so that it can be read in more than one way."""

    name: str
    held: bytes | pd.DataFrame

    @property
    def is_plain(self) -> bool:
        """Whether it is only cells, so that nothing but its content says if it has a header."""
        return isinstance(self.held, bytes) and format_of(self.held) is None

    @property
    def size(self) -> int:
        """About the bytes that it would have as text. A workbook is packed."""
        if isinstance(self.held, pd.DataFrame):
            return 4 * self.held.size
        return len(self.held) * (10 if self.held.startswith((*grid.WORKBOOK, b"PAR1")) else 1)


def fetch(source: Source, progress: Progress = silent) -> Content:
    if isinstance(source, pd.DataFrame):
        return Content("DataFrame", source)
    with opened(source, progress) as file:
        return Content(file.name, file.content())


def read_table(source: Source, **options: Any) -> TextTable:
    """Any source as a table, under the options of `mk.read` that say where the table is.

    >>> table = read_table(b"Pump log\\n\\nhour;status\\n0,5;run\\n1;idle\\n")
    >>> table.columns, table.lines.tolist(), table.numbers("hour").tolist()
    (['hour', 'status'], [4, 5], [0.5, 1.0])
    """
    return as_table(fetch(source), Options().updated(**options))


def as_table(content: Content, options: Options) -> TextTable:
    """The table in a source that can be nothing else, as a panel or a grid can."""
    if table := stored_table(content, options):
        return table
    text, notes = as_text(content, options)
    delimiter = options.sep if options.sep != NONE else None
    if delimiter and len(delimiter) > 1:
        raise DataError(f"Between a table's cells, sep must be one character, not {delimiter!r}.")
    return text_table(
        content.name, text, delimiter or grid.find_delimiter(text) or " ", options, notes
    )


def stored_table(content: Content, options: Options, bystanders: bool = False) -> TextTable | None:
    """The table in a DataFrame, a workbook or a statistics package's file; None for text."""
    name, held = content
    if isinstance(held, pd.DataFrame):
        table = _from_frame(name, held, options, bystanders)
    elif held.startswith(grid.WORKBOOK):
        table = _from_workbook(name, held, options.sheet, options.header)
    elif objects := read_objects(name, held):
        sizes = {title: found.size for title, found in objects.items()}
        title, notes = _sheet(name, sizes, options.sheet, set())
        if isinstance(found := objects[title], pd.DataFrame):
            table = _from_frame(name, found, options, bystanders)
        else:
            cells = split_array(name, found)
            table = _table(name, cells, np.arange(len(cells)) + 1, options.header or 0)
        sheets = list(objects) if len(objects) > 1 or options.sheet else []
        table = replace(table, sheet=title, sheets=sheets, notes=notes + table.notes)
    else:
        return None
    return selected(table, options)


def as_text(content: Content, options: Options) -> tuple[str, list[str]]:
    """A text file without its comments, and notes."""
    assert isinstance(content.held, bytes)
    text, notes = decode(content.name, content.held, options.encoding)
    text, comments = headers.without_comments(text)
    if not text or text.isspace():
        raise DataError(f"{content.name} holds only comments. Check the export, and load it again.")
    return text, notes + comments


def text_table(
    name: str, text: str, delimiter: str, options: Options, notes: list[str]
) -> TextTable:
    cells, lines, widths = grid.split_text(name, text, delimiter)
    table = _table(name, cells, lines, options.header)
    rows = np.searchsorted(lines, table.lines)
    # An empty line is no row, but a row of empty cells is one, as it is to pandas and to R.
    numbers = (
        table.row_numbers
        - np.cumsum(widths == 0)[rows]
        + np.sum(widths[: rows[0] - table.gaps[0]] == 0)
    )
    table = replace(
        table,
        delimiter=delimiter,
        widths=widths[rows],
        row_numbers=numbers,
        notes=notes + table.notes,
    )
    return selected(table, options)


def _from_frame(name: str, frame: pd.DataFrame, options: Options, bystanders: bool) -> TextTable:
    """With `bystanders`, columns that can get no role from the options stay numbers."""

    def may_stand_by(column: str) -> bool:
        if not bystanders or options.header is not None or list(frame.columns).count(column) != 1:
            return False
        if (options.classes or options.layout) and options.state not in list(frame.columns):
            return False  # it may hold the states, or numbers to be cut into them
        named = column.casefold() in repr([x for x in vars(options).values() if x]).casefold()
        return not named and not headers.marks(column, *headers.WORDS)

    cells, kinds, exact = split_frame(name, frame, may_stand_by)
    header = 1 if options.header is None else options.header
    table = _table(name, cells, np.arange(len(cells)) + 1, header)
    return replace(
        table,
        kinds={label(column) or "": kind for column, kind in kinds.items()},
        exact={label(column) or "": x[table.lines - 2] for column, x in exact.items()},
    )


def _from_workbook(name: str, content: bytes, sheet: str | None, header: int | None) -> TextTable:
    grids, hidden = grid.split_workbook(name, content)
    sizes = {title: int((cells != "").sum()) for title, cells in grids.items()}
    chosen, notes = _sheet(name, sizes, sheet, hidden)
    table = _table(name, grids[chosen], np.arange(len(grids[chosen])) + 1, header)
    return replace(table, sheet=chosen, sheets=list(grids), notes=notes + table.notes)


def _sheet(
    name: str, sizes: dict[str, int], sheet: str | None, hidden: set[str]
) -> tuple[str, list[str]]:
    """Which of a workbook's sheets, or of R's objects, to read; and a note if there are others."""
    if sheet is not None:
        if sheet not in sizes:
            raise ChoiceError(f"{name} has no sheet '{sheet}' with data.", "sheet", list(sizes))
        return sheet, []
    if not (shown := [title for title in sizes if title not in hidden]):
        raise ChoiceError(f"Only hidden sheets of {name} hold anything.", "sheet", list(sizes))
    chosen = max(shown, key=sizes.__getitem__)
    others = listed([title for title in sizes if title != chosen])
    note = f"Read the fullest visible sheet, '{chosen}', and not {others} (option sheet)."
    return chosen, [note] if others else []


def _table(name: str, cells: Array, lines: Array, header: int | None) -> TextTable:
    filled = cells.astype(bool)
    if not filled.any():
        raise DataError(f"{name} has only empty cells. Check the export, and load it again.")
    notes = []
    if footer := headers.footer_rows(cells, np.flatnonzero(filled.any(axis=1))):
        notes.append(
            f"Skipped {several(len(footer), 'row')} from line {lines[footer[0]]} on as a footer."
        )
        cells, filled = cells[: footer[0]], filled[: footer[0]]
    used = filled.any(axis=0)
    width, places = cells.shape[1], np.flatnonzero(used)
    if not used.all():
        cells, filled = cells[:, used], filled[:, used]
    if header is None:
        first, named = headers.find_header(cells)
    else:
        first, named = int(np.searchsorted(lines, whole("header", header, 0))), header > 0
    rows = np.flatnonzero(filled.any(axis=1))
    skipped, rows = rows[rows < first], rows[rows >= first + named]
    if not len(rows):
        raise DataError(f"{name} has column names but no data under them. Check the export.")
    header_line = int(lines[first]) * named
    if any(not cells[row, 0].startswith("sep=") for row in skipped):
        notes.append(f"Skipped {several(len(skipped), 'row')} above line {lines[first]} as titles.")
    names = cells[first].tolist() if named else [""] * cells.shape[1]
    if named and len(rows) > 1:
        if not names[-1] and all(names[:-1]) and _row_names(names, cells[rows[:1_000]]):
            names = ["", *names[:-1]]
        for _ in range(UNDER_NAMES):
            if len(rows) < 3 or not headers.is_units(
                cells[rows[0]], cells[rows[1 : headers.SAMPLE]]
            ):
                break
            notes.append(f"Skipped line {lines[rows[0]]} as a row of units or descriptions.")
            rows, first = rows[1:], first + 1
        again = rows[cells[rows, -1] == names[-1]] if names[-1] else rows[:0]
        if len(names) > 1 and len(again := again[(cells[again] == names).all(axis=1)]):
            notes.append(f"Skipped {several(len(again), 'repeat')} of the column names.")
            rows = np.setdiff1d(rows, again)
    if len(names) > 1 and len(rows) > 1 and _is_total(cells, rows):
        notes.append(f"Skipped line {lines[rows[-1]]} as a row of totals.")
        rows = rows[:-1]
    gaps = np.diff(rows, prepend=first + named - 1) - 1
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    cells = cells[rows[0] : rows[-1] + 1] if unbroken else cells[rows]
    if not (used := filled[rows].any(axis=0) | np.array(names, object).astype(bool)).all():
        cells, names, places = cells[:, used], np.array(names, object)[used].tolist(), places[used]
    if named and headers.is_written_once(cells):
        above = np.maximum.accumulate(np.arange(len(cells)) * cells[:, 0].astype(bool))
        cells[:, 0] = cells[above, 0]
        notes.append("An empty cell in the first column was read as the one above it.")
    widths = np.broadcast_to(width, len(rows))
    numbers = rows - (first + named) + 1
    return TextTable(
        name,
        _unique(names),
        cells,
        lines[rows],
        numbers,
        gaps,
        places,
        widths,
        header_line,
        notes=notes,
    )


def _row_names(names: list[str], body: Array) -> bool:
    """R writes no name for the column of row names, so its header is one cell short."""
    first, last = body[:, 0], body[:, -1]
    return all(last) and len(set(first)) == len(first) and not set(last) <= set(names)


def _is_total(cells: Array, rows: Array) -> bool:
    """A last row that has the word Total, as no row above it does, and otherwise only numbers."""
    last = cells[rows[-1]]
    texts = [i for i, cell in enumerate(last) if cell and not headers.numeric(cell)]
    if len(texts) != 1 or not headers.TOTAL.fullmatch(last[texts[0]]):
        return False
    return not (cells[rows[:-1], texts[0]] == last[texts[0]]).any()


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for i, cell in enumerate(names, 1):
        name = label(cell) or f"column {i}"
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique
