"""The one table reader, for sequences and for panels.

`read_table` turns CSV, TSV or a workbook into text cells under a header, with the line number of
each row. `roles.find_roles` then finds the subject, time and state columns, `times.read_times`
reads the times, and `states.read_states` the states.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, whole
from markovlik.data.columns import Columns
from markovlik.data.labels import MISSING, NUMBER, label, natural, spellings
from markovlik.errors import DataError
from markovlik.io import grid
from markovlik.io.frames import split_frame
from markovlik.io.guess import headers
from markovlik.io.options import JOIN, Options
from markovlik.io.questions import FILE_ORDER, NONE, Answer, ChoiceError
from markovlik.io.source import Source, decode, opened
from markovlik.text import listed, several

HEAD = 8
"""Rows that are shown beside their reading."""
TYPED = 100_000
"""More different values than this were not typed by hand, so their spellings are left alone."""


@dataclass(frozen=True, eq=False)
class Table:
    """Text cells, stripped of outer spaces, without the empty rows and columns.

    Attributes
    ----------
    columns : unique names; a column without one is called "column 3".
    cells : (rows, columns) array of strings.
    lines : for each row, the line of the file or row of the sheet on which it begins, from 1.
    gaps : for each row, the number of empty rows just above it.
    places, widths : each column's place in the file, from 0; the cells that each row had there.
    header_line : the line of the column names, or 0 if there are none.
    notes : what was skipped or assumed.
    kinds : for a DataFrame, the types of its categorical columns; None for a file.
    respelled : by column, a note on the stray spellings that `factor` has joined.
    """

    name: str
    columns: list[str]
    cells: Array
    lines: Array
    gaps: Array
    places: Array
    widths: Array
    header_line: int
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    kinds: dict[str, pd.CategoricalDtype] | None = None
    respelled: dict[str, str] = field(default_factory=dict)
    _factors: dict[str, tuple[Array, Array]] = field(default_factory=dict, repr=False)
    _numbers: dict[str, Array] = field(default_factory=dict, repr=False)

    def find(self, column: object, option: str) -> str:
        """The column that a user named, in any letter case, for the given option."""
        wanted = label(column) or ""
        if wanted in self._places:
            return wanted
        if matches := [name for name in self.columns if name.casefold() == wanted.casefold()]:
            return matches[0]
        if JOIN in wanted and option in ("subject", "time", "weight"):
            return JOIN.join(self.find(part, option) for part in wanted.split(JOIN))
        raise self.ask(f"{self.name} has no column '{column}'.", option, [])

    def find_optional(self, column: object, option: str) -> str | None:
        absent = column is None or (column in (NONE, FILE_ORDER) and option != "state")
        return None if absent else self.find(column, option)

    def parts(self, name: str) -> list[str]:
        """The columns that a name stands for: one, or several as in "year + month"."""
        return [name] if name in self._places else name.split(JOIN)

    def ask(self, question: str, option: str, likely: list[str], *last: Answer) -> ChoiceError:
        """A question that offers every column, the likely ones first."""
        names = dict.fromkeys([*likely, *self.columns])
        return ChoiceError(question, option, [*(self.describe(option, x) for x in names), *last])

    def describe(self, option: str, name: str) -> Answer:
        rows = (
            self.block(self.parts(name))[:200].tolist()
            if JOIN in name
            else self.column(name)[:200, None]
        )
        values = dict.fromkeys(filter(None, map(" ".join, rows)))
        return Answer(name, "", tuple(values)[:3], {option: name})

    @property
    def head(self) -> pd.DataFrame:
        """The first rows, by line."""
        lines = pd.Index(self.lines[:HEAD].copy(), name="line")
        return pd.DataFrame(self.cells[:HEAD], lines, self.columns, object, copy=True)

    @property
    def row_numbers(self) -> Array:
        """Each row's number among the data rows, from 1, which names a record that has no id."""
        return np.arange(1, len(self.cells) + 1)

    def column(self, name: str) -> Array:
        if name in self._places:
            return self.cells[:, self._places[name]]
        codes, labels = self.factor(name)
        return np.append(labels, "")[codes]

    def codes(self, name: str | None) -> Array:
        """The codes of `factor`; with no column, all rows have the same."""
        return np.zeros(len(self.cells), np.int32) if name is None else self.factor(name)[0]

    def combined(self, names: list[str]) -> Array:
        """A number for each row, the same where rows agree in all these columns."""
        keys = np.zeros(len(self.cells), np.int64)
        for i, name in enumerate(names):
            keys = (pd.factorize(keys)[0] if i > 1 else keys) << 32 | self.codes(name) + 1
        return keys

    def numbers_rows(self, name: str) -> bool:
        """Whether a column is the first, and only counts the rows from 0 or 1."""
        cells = self.column(name)[:1_000].tolist() if name == self.columns[0] else []
        return len(cells) > 2 and any(
            cells == [str(i + x) for x in range(len(cells))] for i in (0, 1)
        )

    def block(self, names: Iterable[str]) -> Array:
        """The cells of several columns."""
        return self.cells[:, [self._places[name] for name in names]]

    def others(self, names: Iterable[str | None]) -> list[str]:
        """The columns that are not among these."""
        taken = {part for name in names if name for part in self.parts(name)}
        return [name for name in self.columns if name not in taken]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.columns)}

    def where(self, row: int, column: str) -> str:
        """The place of a cell, to begin a message with."""
        return f"{self.name}, line {self.lines[row]}, column '{column}'"

    def sample(self, name: str) -> list[str]:
        """Up to about 1,000 of a column's cells that are not missing, evenly spread."""
        cells = self.column(name)[:: 1 + len(self.cells) // 1_000]
        markers = () if self.categories(name) else MISSING
        return [cell for cell in cells if cell and cell not in markers]

    def categories(self, name: str) -> list[str]:
        """The levels of a DataFrame's categorical column, in its order; none for any other."""
        kind = (self.kinds or {}).get(name)
        return [] if kind is None else [x for x in map(label, kind.categories) if x]

    def order(self, name: str) -> list[str]:
        """The levels of a column that is an ordered Categorical; none for any other."""
        return (
            self.categories(name)
            if self.categories(name) and (self.kinds or {})[name].ordered
            else []
        )

    def literal(self, name: str) -> set[str]:
        """Labels that mean what they say. A DataFrame has NaN, so its "NA" is a name."""
        if self.kinds is None or self.is_numeric(name):
            return set()
        return {"NA", *self.categories(name)}

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column is numbers. `numbers` names any cell that is not."""
        cells = [] if self.categories(name) else self.sample(name)
        return 2 * sum(bool(NUMBER.fullmatch(x.replace(",", "."))) for x in cells) > len(cells)

    def factor(self, name: str) -> tuple[Array, Array]:
        """Codes and labels in order of appearance, as for subjects. A missing cell has code -1."""
        if name not in self._factors and name not in self._places:
            parts = self.parts(name)
            known = np.flatnonzero(np.all([self.codes(x) >= 0 for x in parts], axis=0))
            codes = np.full(len(self.cells), -1, np.int32)
            codes[known] = pd.factorize(self.combined(parts)[known])[0]
            firsts = known[np.unique(codes[known], return_index=True)[1]]
            labels = [" ".join(row) for row in self.block(parts)[firsts].tolist()]
            self._factors[name] = codes, np.array(labels, object)
        elif name not in self._factors:
            codes, cells = pd.factorize(self.column(name))
            spell = label if len(cells) < TYPED else str  # too many to have been typed
            markers = MISSING - self.literal(name)
            spelled = [None if not x or x in markers else spell(x) for x in cells]
            merged, distinct = pd.factorize(np.array(spelled, object))
            codes = merged.astype(np.int32)[codes]
            self._factors[name] = self._respelled(name, codes, distinct)
        return self._factors[name]

    def _respelled(self, name: str, codes: Array, labels: Array) -> tuple[Array, Array]:
        """Join Oslo and OSLO. Codes such as aB3 may well differ by case, and are left alone."""
        if len(labels) >= TYPED or len({x.casefold().rstrip(".") for x in labels}) == len(labels):
            return codes, labels
        sizes = dict(zip(labels, np.bincount(codes[codes >= 0]).tolist(), strict=True))
        found, apart = spellings(sizes, self.literal(name))
        strays = {x: y for x, y in found.items() if re.fullmatch(r"\D{3,}", x)}
        notes = (
            [f"Read {listed(list(strays))} as {listed(list(strays.values()))}."] if strays else []
        )
        if apart := apart + [z for x, y in found.items() if x not in strays for z in (x, y)]:
            notes.append(f"Kept {listed(apart)} apart, though they differ only in case.")
        self.respelled[name] = " ".join(notes)
        merged, labels = pd.factorize(np.array([strays.get(x, x) for x in labels], object))
        return np.append(merged, -1)[codes], labels

    def values(self, name: str, *, categorical: bool = False) -> pd.Series:
        """A column as a covariate: floats if it is mostly numbers, and else categories."""
        if not categorical and (name in self._numbers or self.is_numeric(name)):
            if name not in self._numbers:
                self._numbers[name] = self.numbers(name)
            return pd.Series(self._numbers[name], copy=False)
        codes, labels = self.factor(name)
        values = pd.Categorical.from_codes(codes, labels)
        levels = [x for x in self.categories(name) if x in values.categories] or natural(labels)
        return pd.Series(values.set_categories(levels, ordered=bool(self.order(name))))

    def covariates(self, names: list[str]) -> Columns:
        """These columns, to be parsed when they are wanted. The other cells are let go."""
        if not names:
            return Columns()
        part = replace(self, columns=names, cells=self.block(names), _factors={})
        return Columns(tuple(names), part.values, np.arange(len(self.cells), dtype=np.int32))

    def numbers(self, name: str, missing: Collection[str] = MISSING) -> Array:
        """A column as floats, with NaN where it is missing. Any other text is an error."""
        codes, cells = pd.factorize(self.column(name))
        absent = np.array([not cell or cell in missing for cell in cells], bool)
        values = np.full(len(cells), np.nan)
        values[~absent] = self.parse(cells[~absent], f"{self.name}, column '{name}'")
        if (bad := ~absent & ~np.isfinite(values)).any():
            row = int(bad[codes].argmax())
            raise DataError(
                f"{self.where(row, name)}: {listed([cells[codes[row]]])} is not a finite number. "
                "Correct it or leave the cell empty."
            )
        return values[codes]

    def parse(self, cells: Array, where: str) -> Array:
        """Cells as floats, NaN where they are not. Commas are decimal marks or group thousands."""
        return grid.parse_numbers(cells, self.delimiter, where)


def read_table(
    source: Source,
    *,
    sheet: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Table:
    """Read CSV, TSV, text in columns or a workbook, gzipped or not.

    Parameters
    ----------
    source : path, bytes, open file, (name, bytes) or DataFrame
    sheet : the sheet of a workbook; by default the one with the most cells.
    header : the line of the column names, or 0 for none; found by default, also under titles.

    Examples
    --------
    >>> table = read_table(b"Pump log\\n\\nhour;status\\n0,5;run\\n1;idle\\n")
    >>> table.columns, table.lines.tolist(), table.numbers("hour").tolist()
    (['hour', 'status'], [4, 5], [0.5, 1.0])
    """
    if isinstance(source, pd.DataFrame):
        return from_frame(source, header)
    with opened(source, progress) as file:
        name, content = file.name, file.content()
    if content.startswith(grid.WORKBOOK):
        return from_workbook(name, content, sheet, header)
    text, notes = decode(name, content, encoding)
    del content
    text, comments = headers.without_comments(text)
    table = from_text(name, text, grid.find_delimiter(text) or " ", header)
    return replace(table, notes=notes + comments + table.notes)


def from_frame(frame: pd.DataFrame, header: int | None, options: Options | None = None) -> Table:
    """With the `options` of a reading, columns that can get no role from it stay numbers."""

    def may_stand_by(name: str) -> bool:
        if options is None or header is not None or list(frame.columns).count(name) != 1:
            return False
        if (options.classes or options.layout) and options.state not in list(frame.columns):
            return False  # it may hold the states, or numbers to be cut into them
        given = [options.state, options.subject, options.time, options.group]
        given += [options.weight, options.stop, options.duration]
        named = name.casefold() in str([x for x in given if x]).casefold()
        return not named and not headers.marks(name, *headers.WORDS)

    cells, kinds, exact = split_frame(frame, may_stand_by)
    table = _table("DataFrame", cells, np.arange(len(cells)) + 1, 1 if header is None else header)
    return replace(
        table,
        kinds={label(name) or "": kind for name, kind in kinds.items()},
        _numbers={label(name) or "": x[table.lines - 2] for name, x in exact.items()},
    )


def from_text(name: str, text: str, delimiter: str, header: int | None) -> Table:
    cells, lines, widths = grid.split_text(name, text, delimiter)
    table = _table(name, cells, lines, header)
    return replace(table, delimiter=delimiter, widths=widths[np.searchsorted(lines, table.lines)])


def from_workbook(name: str, content: bytes, sheet: str | None, header: int | None) -> Table:
    grids, hidden = grid.split_workbook(name, content)
    shown = [title for title in grids if title not in hidden]
    if sheet is None and not shown:
        raise ChoiceError(f"Only hidden sheets of {name} hold anything.", "sheet", list(grids))
    if sheet is not None and sheet not in grids:
        raise ChoiceError(f"{name} has no sheet '{sheet}' with data.", "sheet", list(grids))
    chosen = sheet or max(shown, key=lambda title: (grids[title] != "").sum())
    table = _table(name, grids[chosen], np.arange(len(grids[chosen])) + 1, header)
    if sheet is None and len(grids) > 1:
        others = listed([title for title in grids if title != chosen])
        table.notes.insert(
            0, f"Read the fullest visible sheet, '{chosen}', and not {others} (option sheet)."
        )
    return replace(table, sheet=chosen, sheets=list(grids))


def _table(name: str, cells: Array, lines: Array, header: int | None) -> Table:
    filled = cells.astype(bool)
    if not filled.any():
        raise DataError(f"{name} has only empty cells. Check the export, and load it again.")
    width, places = cells.shape[1], np.flatnonzero(used := filled.any(axis=0))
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
    header_line, notes = int(lines[first]) * named, []
    if any(not cells[row, 0].startswith("sep=") for row in skipped):
        notes.append(f"Skipped {several(len(skipped), 'row')} above line {lines[first]} as titles.")
    names = cells[first].tolist() if named else [""] * cells.shape[1]
    if named and len(rows) > 1:
        if not names[-1] and all(names[:-1]) and _row_names(names, cells[rows[:1_000]]):
            names = ["", *names[:-1]]
        if len(rows) > 2 and headers.is_units(cells[rows[0]], cells[rows[1 : headers.SAMPLE]]):
            notes.append(f"Skipped line {lines[rows[0]]} as a row of units.")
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
    widths = np.broadcast_to(width, len(rows))
    return Table(
        name, _unique(names), cells, lines[rows], gaps, places, widths, header_line, notes=notes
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
