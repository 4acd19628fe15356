"""`TextTable`: text cells under a header, from which sequences, panels and grids are all read."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.columns import Columns
from markovlik.data.labels import MISSING, label, natural, spellings
from markovlik.errors import DataError
from markovlik.io import values
from markovlik.io.options import JOIN
from markovlik.io.questions import FILE_ORDER, NONE, Answer, ChoiceError
from markovlik.text import listed

HEAD = 8
"""Rows that are shown beside their reading."""
TYPED = 100_000
"""More different values than this were not typed by hand, so their spellings are left alone."""


@dataclass(frozen=True, eq=False)
class TextTable:
    """Text cells, stripped of outer spaces, without the empty rows and columns.

    Attributes
    ----------
    columns : unique names; a column without one is called "column 3".
    cells : (rows, columns) array of strings.
    lines : for each row, the line of the file or row of the sheet on which it begins, from 1.
    row_numbers : each row's number among the data rows, from 1. It names a record with no id.
    gaps : for each row, the number of empty rows just above it.
    places, widths : each column's place in the file, from 0; the cells that each row had there.
    header_line : the line of the column names, or 0 if there are none.
    notes : what was skipped or assumed.
    kinds : for a DataFrame, the types of its categorical columns; None for a file.
    exact : a DataFrame's columns that were left as numbers; see frames.py.
    missing : the user's markers of a missing value.
    respelled : by column, a note on the stray spellings that `factor` has joined.
    """

    name: str
    columns: list[str]
    cells: Array
    lines: Array
    row_numbers: Array
    gaps: Array
    places: Array
    widths: Array
    header_line: int
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    kinds: dict[str, pd.CategoricalDtype] | None = None
    exact: dict[str, Array] = field(default_factory=dict, repr=False)
    missing: list[str] | None = None
    respelled: dict[str, str] = field(default_factory=dict)
    _factors: dict[str, tuple[Array, Array]] = field(default_factory=dict, repr=False)
    _numbers: dict[str, values.Measured] = field(default_factory=dict, repr=False)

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

    def take(self, rows: Array) -> "TextTable":
        by_row = "cells", "lines", "row_numbers", "gaps", "widths"
        exact = {name: numbers[rows] for name, numbers in self.exact.items()}
        taken = {name: getattr(self, name)[rows] for name in by_row}
        return replace(self, **taken, exact=exact, _factors={}, _numbers={})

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

    def labels(self, name: str) -> set[str]:
        return set(self.factor(name)[1])

    def is_flag(self, name: str) -> bool:
        """Whether a column is 0 and 1, or false and true."""
        flags = {"0", "1"}, {"false", "true"}
        few = len(set(self.sample(name))) <= 2
        return few and {x.lower() for x in self.labels(name)} in flags

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column is numbers. `numbers` names any cell that is not."""
        cells = Counter([] if self.categories(name) else self.sample(name))
        return 2 * sum(n for cell, n in cells.items() if values.is_number(cell)) > cells.total()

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

    def covariate(self, name: str, *, categorical: bool = False) -> pd.Series:
        """A column as floats if it is mostly numbers, and else as categories."""
        if not categorical and (name in self.exact or self.is_numeric(name)):
            return pd.Series(self._measured(name).numbers, copy=False)
        codes, labels = self.factor(name)
        order = self.categories(name) or natural(labels)
        absent = {*(self.missing or ())} | (set(order) - set(labels))
        found = pd.Categorical.from_codes(codes, labels)
        levels = [x for x in order if x not in absent]
        return pd.Series(found.set_categories(levels, ordered=bool(self.order(name))))

    def _measured(self, name: str) -> values.Measured:
        if name not in self._numbers:
            numbers = self.exact.get(name)
            if numbers is None:
                numbers = self.numbers(name, {*values.BLANKS, *(self.missing or ())})
            self._numbers[name] = values.without_codes(numbers, self.missing)
        return self._numbers[name]

    def missing_codes(self, names: list[str]) -> list[str]:
        """Notes on the codes for a missing value that these covariates hold."""
        notes = []
        for name in names:
            if name not in self.exact and not values.may_hold_codes(
                self.column(name), self.missing
            ):
                continue
            codes, kept = [x for x in self.missing or () if x in self.column(name)], []
            if name in self.exact or self.is_numeric(name):
                with suppress(DataError):  # which is raised if the column is used
                    numbers, codes = self._measured(name)
                    kept = [f"{x:.12g}" for x in values.sentinels(numbers)]
            if codes := [x for x in codes if x not in MISSING]:
                notes.append(f"Read {listed(codes)} in '{name}' as missing (option missing).")
            if kept:
                notes.append(f"Kept {listed(kept)} in '{name}' as a number (option missing).")
        return notes

    def covariates(self, names: list[str]) -> Columns:
        """These columns, to be parsed when they are wanted. The other cells are let go."""
        if not names:
            return Columns()
        part = replace(self, columns=names, cells=self.block(names), _factors={})
        return Columns(tuple(names), part.covariate, np.arange(len(self.cells), dtype=np.int32))

    def numbers(self, name: str, missing: Collection[str] = MISSING) -> Array:
        """A column as floats, with NaN where it is missing. Any other text is an error."""
        cells = self.column(name)
        absent = pd.Index(cells, object).isin(["", *missing])
        numbers = np.full(len(cells), np.nan)
        numbers[~absent] = self.parse(cells[~absent], f"{self.name}, column '{name}'")
        if (bad := ~absent & ~np.isfinite(numbers)).any():
            row = int(bad.argmax())
            raise DataError(
                f"{self.where(row, name)}: {listed([cells[row]])} is not a finite number. "
                "Correct it or leave the cell empty."
            )
        return numbers

    def parse(self, cells: Array, where: str) -> Array:
        """Cells as floats, NaN where they are not. Commas are decimal marks or group thousands."""
        return values.parse_numbers(cells, self.delimiter, where)
