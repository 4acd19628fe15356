"""What a text file holds: a table, bare DNA, other text, or a format that is not read."""

import re
from itertools import pairwise

import numpy as np

from markovlik.errors import DataError
from markovlik.io import grid, prose
from markovlik.io.guess import separators
from markovlik.io.guess.headers import MOSTLY, NAMES, numeric
from markovlik.io.options import TEXT_LAYOUTS, Options
from markovlik.io.questions import NONE

FOREIGN = [
    (r"#MEGA|#mega", "a MEGA alignment", "FASTA"),
    (r"ID {3}\S+;|@HD\t|@SQ\t|##fileformat|##gff", "EMBL, SAM, VCF or GFF", "FASTA"),
    (r"<\?xml|<!DOCTYPE|<!doctype|<html|%PDF|\{\\rtf", "HTML, XML, PDF or RTF", "CSV or text"),
    (r'[\[\s]*\{\s*"|\[\s*\[', "JSON", "CSV"),
    (r"version https://git-lfs", "a Git LFS pointer", "the file that it points to"),
]
"""Formats that would otherwise be misread as text: how they begin, their name and the remedy."""
ONE_COLUMN = "\x1f"
"""A delimiter that splits nothing."""


def refuse_foreign(name: str, written: str) -> None:
    for start, what, remedy in FOREIGN:
        if re.match(start, written[:200]):
            raise DataError(f"{name} looks like {what}, which cannot be read. Give {remedy}.")


def unbracket(written: str) -> str:
    """What R has printed, without its positions in brackets; other text as it is.

    >>> unbracket('[1] "a" "b c"\\n[3] "a"'), unbracket("  [,1]\\n[1,] 5")
    ('["a", "b c", "a"]', '  1\\n1 5')
    """
    if "[,1]" in written[:200]:
        return re.sub(r"\[,?(\d+),?\]", r"\1", written)
    if re.match(r"\s*(> .*\n\s*)?\[1\] ", written):
        lines = " ".join(re.findall(r"(?m)^ *\[\d+\] (.*)", written))
        return "[" + ", ".join(re.findall(r'"[^"]*"|\S+', lines)) + "]"
    return written


def is_dna(written: str) -> bool:
    """Whether text is bases and little else, perhaps with the numbers of positions.

    >>> is_dna("1 gatcacaggt nnatcaccct"), is_dna("WWDSW"), is_dna("ACG TGA ACG")
    (True, False, False)
    """
    sample = written[: 10**6].upper()
    if re.search(r"[^ACGTUNRYSWKMBDHV\s\d-]", sample):
        return False
    bases = [sample.count(base) for base in "ACGTU"]
    others = sum(map(sample.count, "RYSWKMBDHV"))
    sizes = [len(token) for token in sample[:10_000].split() if not token.isdigit()]
    # DNA has four bases and at most 5% of ambiguous ones. Words of 2 to 4 letters are states.
    if np.count_nonzero(bases) < 4 or 20 * others > sum(bases) or 1 < np.median(sizes or 0) < 5:
        return False
    # Numbers of positions take up far less than a quarter.
    return 4 * sum(map(sample.count, "0123456789")) <= sum(bases) + sample.count("N")


def table_delimiter(name: str, written: str, options: Options) -> str | None:
    """The delimiter if the text is a table, and None if it is letters or words.

    >>> [table_delimiter("f", x, Options()) for x in ("id state\\n1 a\\n1 b", "a b a\\nb b")]
    [' ', None]
    """
    lists = separators.LIST.fullmatch(written.lstrip()[:200_000].partition("\n")[0].strip())
    if options.layout in TEXT_LAYOUTS or lists or separators.LIST.fullmatch(written.strip()):
        return None
    found, rows = grid.find_delimiter(written), _first_rows(written)
    if options.sep and (chosen := _delimiter_given(written, options.sep, found)) != "":
        return chosen or (options.layout and ONE_COLUMN)
    if not found and (_is_printed_table(rows) or _is_headed(rows)):
        return " "
    even = _even(rows)
    columns = (options.subject, options.time, options.state, options.group, options.header)
    if options.layout or any(option is not None for option in columns):
        return found or (" " if even and options.layout != "column" else ONE_COLUMN)
    csv = re.search(r"\.(csv|tsv)(\.gz)?$", name, re.IGNORECASE) is not None
    if options.coding == "vowels" or (not csv and prose.is_prose(written)):
        return None
    cells = [" ".join(row) for row in rows]
    if "\n" not in written.strip():  # a sequence, unless nothing repeats, as in a lone header
        parts = cells[0].split(found or ONE_COLUMN)
        word = csv and 2 * len(set(parts[0])) > len(parts[0])
        return (found or ONE_COLUMN) if len(set(parts)) == len(parts) and (found or word) else None
    if found:
        return found
    if even and _has_columns(rows, written.strip().count("\n") + 1, csv) and not is_dna(written):
        return " "
    split = separators.splitter(cells[1:], options.sep) if len(rows[0]) == 1 else None
    titled = split and len(split(cells[0])) == 1 and cells[0] not in " ".join(cells[1:])
    if titled or cells[0].strip('"').lower() in NAMES:
        return ONE_COLUMN
    if options.coding or prose.are_sequences(cells):
        return None
    # A line that repeats a word is a sequence. One word, or a phrase that recurs, is a state.
    repeats = np.mean([len(set(row)) < len(row) for row in rows])
    phrases = 2 * len(set(cells)) <= len(cells) and repeats == 0
    single = np.mean([len(row) == 1 for row in rows]) > MOSTLY
    return ONE_COLUMN if single or phrases or (csv and repeats <= 0.3) else None


def _delimiter_given(written: str, sep: str, found: str | None) -> str | None:
    """The delimiter under the option `sep`: None for text, and "" if that is still open.

    The mark parts a table's cells if it parts the column names. Otherwise it parts states.
    """
    if sep == NONE:
        return found or ONE_COLUMN
    lines = [line for line in written[:200_000].split("\n", 200)[:200] if line.strip()]
    rows = [separators.split_at(sep, line) for line in lines]
    if len(sep) == 1 and (sep == found or any(_is_headed(rows[i:]) for i in range(5))):
        return sep
    if len(rows[0]) == 1:
        return found or (ONE_COLUMN if lines[0] not in "".join(lines[1:]) else "")
    return sep if sep in grid.DELIMITERS else None


def _is_headed(rows: list[list[str]]) -> bool:
    """Whether even rows stand under different words, none of which comes again."""
    if len(rows) < 6 or {len(row) for row in rows} != {len(set(rows[0]))} or len(rows[0]) < 2:
        return False
    below = {cell for row in rows[1:] for cell in row}
    recurring = any(2 * len(set(column)) <= len(column) for column in zip(*rows[1:], strict=True))
    return recurring and not any(numeric(name) or name in below for name in rows[0])


def _first_rows(written: str) -> list[list[str]]:
    """The words of the first lines, without a line that was cut."""
    lines = written.lstrip()[:200_000].split("\n")
    lines = lines[:-1] if len(written) > 200_000 and len(lines) > 1 else lines
    return [line.split() for line in lines[:1_000] if line.strip()]


def _is_printed_table(rows: list[list[str]]) -> bool:
    """Whether the last lines are labelled numbers, under a line or three that repeat the labels."""
    body = [x for x in rows[1:] if len(x) == len(rows[-1]) > 2 and all(map(numeric, x[1:]))]
    labels = [row[0] for row in body if row[0] not in NAMES]
    distinct = len(set(labels)) == len(labels) > 1 and len(rows) - len(labels) <= 3
    return distinct and any(
        {*labels} <= {*row} and row[0] not in labels[1:] for row in rows[: -len(labels)]
    )


def _even(rows: list[list[str]]) -> bool:
    """Whether all lines have the same number of words, bar a header that may be one short."""
    widths = {len(row) for row in rows[1:]}
    return len(widths) == 1 and 0 <= max(widths) - len(rows[0]) <= 1 and len(rows[0]) > 1


def _has_columns(rows: list[list[str]], n_lines: int, csv: bool) -> bool:
    """Whether words parted by spaces are a table's cells, and not a sequence to a line."""
    top, *body = rows
    if sum(word.strip('"').lower() in NAMES for word in top) > 1:
        return True
    quoted = top[0].startswith('"') and top[0].endswith('"')
    kinds = [{numeric(row[i]) for row in body} for i in (0, 1, -1)]
    headed = kinds[-1] == {True} and (not numeric(top[-1]) or len(top) < len(body[0]))
    numbered = kinds[-1] == {False} and {True} in kinds[:2]
    square = n_lines == len(top) and all(map(numeric, top + body[-1]))
    listing = len(top) == 3 and all(row[1].isdigit() for row in rows) and len(rows) > 9
    listing = (
        listing and sum(a[0] == b[0] and a[1] != b[1] for a, b in pairwise(rows)) > len(body) / 2
    )
    named = len({row[0] for row in rows}) == len(rows) > 3 and len(top) > 2
    named = named and not {row[0] for row in rows} & {x for row in rows for x in row[1:]}
    return square or (not csv and (quoted or headed or numbered or listing or named))
