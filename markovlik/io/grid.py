"""Delimited text and workbooks as a grid of text cells, with the line on which each row begins."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import as_text
from markovlik.errors import DataError, LimitError
from markovlik.io.source import unpacked_limit
from markovlik.limits import MAX_CELLS, MAX_ROWS, MAX_WORKBOOK_BYTES, MB

WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
DELIMITERS = "\t;|,"
"""In order of preference: a file with semicolons may also hold commas, as decimal marks."""


def find_delimiter(text: str) -> str | None:
    """The delimiter that splits the most of the first rows, or None if none splits a third.

    >>> find_delimiter("Title\\nid;time\\na;1,5\\n"), find_delimiter("sun\\nrain\\n")
    (';', None)
    """
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    lines = [line[:10_000] for line in text[:MB].split("\n", 200)[:200] if line.strip()]
    lines = [re.sub(r'"[^"]*"', "x", line) for line in lines]
    split = {mark: sum(mark in line for line in lines) for mark in DELIMITERS}
    best = max(split, key=lambda mark: split[mark])
    return best if split[best] and 3 * split[best] >= len(lines) else None


def split_text(name: str, text: str, delimiter: str) -> tuple[Array, Array, Array]:
    """The cells of delimited text, and each row's line and width. Equal cells are shared."""
    if (count := text.count("\n")) > MAX_ROWS:
        raise LimitError(
            f"{name} has {count:,} lines, and the limit for a table is {MAX_ROWS:,}. Read a part "
            "of it, or write the sequence as letters, as in FASTA."
        )
    check_cells(name, text.count(delimiter) + count)
    batches = list(_batches(name, text, delimiter))
    widths = np.concatenate([batch.widths for batch in batches])
    lines = np.concatenate([batch.lines for batch in batches])
    shape = len(widths), int(widths.max())
    check_cells(name, shape[0] * shape[1])
    grid, at = np.full(shape, "", object), 0
    for batch in batches:
        rows = grid[at : at + len(batch.widths)]
        rows[np.arange(shape[1]) < batch.widths[:, None]] = batch.cells
        at += len(rows)
    return grid, lines, widths


class _Batch(NamedTuple):
    """Some rows: their cells end to end, and each one's width and first line."""

    cells: Array
    widths: Array
    lines: Array


def _batches(name: str, text: str, delimiter: str) -> Iterator[_Batch]:
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while True:
        cells: list[str] = []
        sizes: list[int] = []
        ends = [reader.line_num]
        try:
            for row in islice(reader, 5_000):
                if reader.line_num > ends[-1] + 1:
                    _check_quotes(name, row, ends[-1] + 1, delimiter, sizes[-1] if sizes else 2)
                cells += row
                sizes.append(len(row))
                ends.append(reader.line_num)
        except csv.Error as error:
            raise DataError(
                f"{name} has a cell of over {csv.field_size_limit():,} characters at line "
                f"{ends[-1] + 1:,}. Look there for a quotation mark that is never closed."
            ) from error
        if not sizes:
            return
        codes, distinct = pd.factorize(np.fromiter(cells, object, len(cells)))
        stripped = np.fromiter(map(str.strip, distinct), object, len(distinct))
        yield _Batch(stripped[codes], np.array(sizes, np.int32), np.array(ends[:-1], np.int32) + 1)


def _check_quotes(name: str, row: list[str], line: int, delimiter: str, width: int) -> None:
    """A stray quotation mark swallows the rows after it: a cell whose lines all look like rows."""
    for cell in row:
        inner = cell.split("\n")[1:-1]
        if inner and all(text.count(delimiter) >= width - 1 for text in inner):
            raise DataError(
                f"{name}, line {line:,}: a quotation mark opens a cell that swallows the rows "
                "below it. Close the quotation or remove the mark."
            )


def split_workbook(name: str, content: bytes) -> tuple[dict[str, Array], set[str]]:
    """The cells of each sheet that is not empty, from its first row, and which are hidden."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    grids = {}
    try:
        if content.startswith(WORKBOOK[0]):
            _check_archive(name, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in book.sheet_names:
            rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            grid = np.array([[cell_text(cell) for cell in row] for row in rows], object)
            if grid.size and (grid != "").any():
                grids[sheet] = grid
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DataError(
            f"{name} is not a workbook that can be opened: it is damaged, locked, or another "
            "kind of archive. Unpack it, or save the data as .xlsx or CSV."
        ) from error
    if not grids:
        raise DataError(f"{name} is empty. Check that the export finished, and load it again.")
    return grids, {x.name for x in book.sheets_metadata if x.visible != SheetVisibleEnum.Visible}


def _check_archive(name: str, content: bytes) -> None:
    """Refuse a workbook that is huge when unpacked, or has a stray cell in a far corner."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limit = min(MAX_WORKBOOK_BYTES, unpacked_limit(len(content)))
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise LimitError(f"{name} unpacks to over {limit // MB} MB. Save the data as CSV.")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                xml = archive.read(member)
                columns = set(re.findall(rb'c r="([A-Z]+)\d+"[^>]*(?<!/)>', xml))
                rows = re.findall(rb'c r="[A-Z]+(\d+)"[^>]*(?<!/)>', xml)
                places = ([letter - 64 for letter in column] for column in columns)
                width = max((int(np.polyval(place, 26)) for place in places), default=0)
                check_cells(name, width * max(map(int, rows), default=0))


def cell_text(cell: object) -> str:
    """A typed cell as a file would spell it. A duration is hours, however many, and minutes."""
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds(), 6), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".removesuffix(".000000")
    if isinstance(cell, bytes):
        return as_text(cell).strip()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise LimitError(
            f"{name} spans {cells:,} cells, and the limit is {MAX_CELLS:,}. Keep only the rows "
            "and columns that are needed."
        )
