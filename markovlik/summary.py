"""The one way to show a result: a list of sections, written as text, HTML, CSV, JSON or LaTeX.

Titles, sentences and labels may hold users' text, so each format escapes all of them.
"""

import csv
import html
import io
import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from markovlik.common import Array

if TYPE_CHECKING:
    import plotly.graph_objects as go

BLANK = "–"
TINY_P = "A p-value of 0 is below 1e-300."
SHOWN = 60
"""Rows or columns shown as text or HTML. CSV, JSON and LaTeX hold them all."""


@dataclass(frozen=True, eq=False)
class Section:
    """A titled table with plain sentences above it and notes below.

    A number that would be invalid is NaN in the table, and `notes` gives the reason. An index
    is shown unless it is an unnamed RangeIndex. Columns have one level.

    `key` names the section in JSON, so programs rely on it. To show other words, give a `heading`.
    """

    key: str
    text: str = ""
    table: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    heading: str | None = None

    @property
    def title(self) -> str:
        return self.key if self.heading is None else self.heading

    def flat(self) -> pd.DataFrame:
        """The table with its index as leading columns."""
        if self.table is None:
            return pd.DataFrame()
        index = self.table.index
        if isinstance(index, pd.RangeIndex) and index.name is None:
            return self.table
        names = [name or "" for name in index.names]
        return self.table.reset_index(names=names, allow_duplicates=True)

    def shown(self) -> tuple[list[Any], list[list[str]], list[str]]:
        """The table's columns and rows as text, cut to a readable size, and the notes under it."""
        if self.table is None:
            return [], [], list(self.notes)
        table, notes = self.flat(), list(self.notes)
        if max(table.shape) > SHOWN:
            rows, columns = table.shape
            notes.append(f"Part of a table of {rows:,} by {columns:,}; CSV and JSON hold it all.")
            table = table.iloc[:SHOWN, :SHOWN]
        cells = [[number(cell) for cell in row] for row in table.to_numpy(object)]
        return table.columns.tolist(), cells, notes

    def _framed(self) -> tuple[pd.DataFrame, list[str]]:
        columns, cells, notes = self.shown()
        return pd.DataFrame(cells, columns=columns, dtype=object), notes

    def to_text(self) -> str:
        table, notes = self._framed()
        body = "" if table.empty else table.to_string(index=False)
        parts = [self.title, "-" * len(self.title), _wrap(self.text), body, *map(_wrap, notes)]
        return "\n".join(filter(None, parts))

    def to_html(self) -> str:
        table, notes = self._framed()
        return "".join(
            [
                f"<h3>{html.escape(self.title)}</h3>" if self.title else "",
                f"<p>{html.escape(self.text)}</p>" if self.text else "",
                "" if table.empty else table.to_html(index=False, border=0, escape=True),
                *(f'<p class="note">{html.escape(note)}</p>' for note in notes),
            ]
        )

    def to_latex(self) -> str:
        table = self.flat()
        rows = [list(table.columns), *table.astype(object).to_numpy()]
        head, *body = ("{}" + " & ".join(_latex(number(x)) for x in row) + r" \\" for row in rows)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.title)}}}"]
        lines += [rf"\begin{{tabular}}{{{'r' * table.shape[1]}}}", r"\hline", head, r"\hline"]
        lines += [*body, r"\hline", r"\end{tabular}"]
        lines += [rf"\par {_latex(note)}" for note in self.notes]
        return "\n".join([*lines, r"\end{table}"])


class Public:
    """An object whose tab completion offers only what the manual shows.

    A class lists in `public`, with spaces between them, the names that it adds to its bases'.
    """

    public = ""

    def __dir__(self) -> list[str]:
        shown = " ".join(vars(base).get("public", "") for base in type(self).__mro__).split()
        return [name for name in super().__dir__() if name in shown or name.startswith("__")]


class Result(Public):
    """Base of all results: a subclass gives `sections` and gets every format.

    Its figure is registered in `plots/`, with `figure_of`.
    """

    public = "plot to_text to_csv to_json to_latex table notes"

    def sections(self) -> list[Section]:
        raise NotImplementedError

    def gist(self) -> str:
        """A few words for the repr. By default they are the first that the summary says."""
        sections = self.sections()
        return next((section.text for section in sections if section.text), sections[0].title)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {textwrap.shorten(self.gist(), 160, placeholder=' …')}>"

    def plot(self, *arguments: Any, **options: Any) -> "go.Figure":
        """The main figure, as a Plotly figure."""
        from markovlik.plots.dispatch import plot  # so that only a plot loads Plotly

        return plot(self, *arguments, **options)

    def to_text(self) -> str:
        return as_text(self.sections())

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return "".join(section.to_html() for section in self.sections())

    def to_latex(self) -> str:
        """One LaTeX table for each section that has a table."""
        return "\n\n".join(s.to_latex() for s in self.sections() if s.table is not None) + "\n"

    def to_csv(self) -> str:
        """The sections one under another, at full precision."""
        return "\r\n".join(
            _rows([line] for line in (s.title, s.text) if line)
            + ("" if s.table is None else to_csv(s.flat()))
            + _rows([note] for note in s.notes)
            for s in self.sections()
        )

    def to_json(self) -> str:
        """An object by the sections' keys; each has `text`, `columns`, `rows` and `notes`."""
        content = {
            s.key: {
                "text": s.text,
                "columns": [str(column) for column in s.flat().columns],
                "rows": [[_plain(x) for x in row] for row in s.flat().astype(object).to_numpy()],
                "notes": list(s.notes),
            }
            for s in self.sections()
        }
        return json.dumps(content, ensure_ascii=False, allow_nan=False)


@dataclass(frozen=True, eq=False, repr=False)
class Table(Section, Result):
    """A section that is a result by itself."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)

    __repr__ = Result.__repr__

    def gist(self) -> str:
        return f"{self.title}, {len(self.table):,} rows"

    def sections(self) -> list[Section]:
        return [self]


@dataclass(frozen=True, eq=False, repr=False)
class Extended(Result):
    """A result and further sections, which take the place of any of its own with their keys."""

    result: Result
    more: list[Section]

    def sections(self) -> list[Section]:
        more = {x.key: x for x in self.more}
        return [more.pop(x.key, x) for x in self.result.sections()] + list(more.values())


def sections_of(key: str, result: Result | str | None) -> list[Section]:
    """A result's sections, or one with the reason why there is no result."""
    if result is None:
        return []
    return [Section(key, result)] if isinstance(result, str) else result.sections()


def as_text(sections: Iterable[Section], *closing: str) -> str:
    return "\n\n".join([*(section.to_text() for section in sections), *closing])


def labelled(matrix: Array, states: Sequence[str]) -> pd.DataFrame:
    """A matrix from the row's state to the column's."""
    rows, columns = (pd.Index(states, name=name) for name in ("from", "to"))
    return pd.DataFrame(matrix, rows, columns, copy=True)


def number(value: object) -> str:
    """A cell as people read it: four significant digits, and a dash for a missing number.

    >>> [number(x) for x in (0.123456, 12345.678, 20000, float("nan"), 1e-9, "a")]
    ['0.1235', '12,345.68', '20,000', '–', '1e-09', 'a']
    """
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating) and not math.isnan(value):
        if 100 <= math.fabs(value) < 1e12:
            return f"{value:,.2f}".removesuffix(".00")
        return f"{value + 0.0:.4g}".replace("inf", "∞")
    return BLANK if _plain(value) is None else str(value)


def to_csv(table: pd.DataFrame) -> str:
    """A table's columns as CSV in which a spreadsheet finds no formula."""
    out = io.StringIO()
    csv.writer(out).writerows(zip(*(_cells(column) for _, column in table.items()), strict=True))
    return _rows([table.columns]) + out.getvalue()


def _cells(column: pd.Series) -> list[object]:
    """In a column of one type, each distinct value is made safe only once."""
    if column.dtype == object:
        return [_inert(cell) for cell in column]
    codes, distinct = pd.factorize(column)
    return np.array([*map(_inert, distinct.tolist()), None], object)[codes].tolist()


def _rows(rows: Any) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()


def _inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. A signed number is safe."""
    if isinstance(cell, str) and re.match(r"\s*(?![+-]\d+(\.\d+)?\Z)[=+\-@]", cell):
        return "'" + cell
    return _plain(cell)


def _plain(value: Any) -> object:
    """A cell as a JSON value: None when missing, and text for an infinity."""
    value = value.item() if isinstance(value, np.generic) else value
    if pd.isna(value) is True:
        return None
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def _wrap(text: str) -> str:
    return "\n".join(textwrap.fill(line, 100) for line in text.splitlines())


_GREEK = "alpha beta gamma delta epsilon theta lambda pi rho phi chi psi"
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{a: f"$\\{b}$" for a, b in zip("αβγδεθλπρφχψ", _GREEK.split(), strict=True)},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "},
    **{"→": r"$\to$", "∞": r"$\infty$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$"},
    **{"²": "$^2$", "−": "$-$", "–": "--", "Δ": r"$\Delta$"},
}


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
