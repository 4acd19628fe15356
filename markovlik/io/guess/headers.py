"""Column names: which row holds them, and what they say about a column's role.

A row is a header when its cells are unlike the columns under them: text above numbers, or a value
that never comes again above values that repeat.
"""

import re
from functools import lru_cache

import numpy as np

from markovlik.common import Array
from markovlik.data.labels import MISSING, label

TOP, SAMPLE = 60, 2_000
"""Rows searched for the header, and rows that they are compared with."""
FOOTER = 8
"""Rows searched for a footer."""
MOSTLY = 0.7
"""The share of a column's cells past which they count as filled, or as all different."""

WORDS = {
    "subject": [
        "subject subj patient ptnum participant person individual id pid uid userid patientid "
        "subjectid subjid usubjid session sessionid respondent",
        "user customer client case animal loan account firm company country device machine unit "
        "name record player student household sequence seq chain run replicate rep path sample "
        "station child member visitor employee mouse episode night game match trip journey",
    ],
    "time": [
        "time t date datetime timestamp ts",
        "year years yr month months day days week weeks hour hours minute minutes second seconds "
        "quarter",
        "step wave period visit round trial position pos order cycle turn frame epoch",
        "age start begin onset tstart",
    ],
    "state": ["state states status", "stage class category rating grade event symbol label value"],
    "from": ["from source origin previous prev before old current start lag lagged prior last"],
    "to": ["to target destination dest next after new end lead"],
    "count": ["count counts n freq frequency", "number total weight prob probability p"],
    "stop": ["end stop finish until tstop"],
    "duration": ["duration length dur", "years months weeks days hours minutes seconds"],
}
"""By role, the words that mark it, in tiers from the surest down."""
SURE, UNIT, NUMBERING, ANY = range(4)
"""Tiers. Those between the first and the last are named for what they hold for a time."""
TIERS = {
    role: {word: tier for tier, words in enumerate(tiers) for word in words.split()}
    for role, tiers in WORDS.items()
}
NAMES = {"x", "index", *TIERS["subject"], *TIERS["time"], *TIERS["state"], "from", "to"}
NAMES -= {"t", "start", "begin", "onset", "night", "game", "match", "trip"}  # states as well
PARTS = {
    "year": "year yr yyyy jahr año ano année annee anno jaar",
    "quarter": "quarter qtr",
    "month": "month mo mon mm monat mes mois mese maand",
    "week": "week wk",
    "day": "day dy dd doy yday tag día dia jour giorno dag",
    "hour": "hour hr hh",
    "minute": "minute",
}
"""The names of the columns over which a date is spread."""
DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b.*|(19|20)\d\d(-\d\d|\W?[QMW]\d\d?)|\d+:\d\d(:\d\d)?"
    r"|\d{4}-\d\d-\d\dT.*|\d\d?\W?({0})[a-z]*\W*\d*|({0})[a-z]*\W*\d\d?\W*\d*".replace(
        "{0}", "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    ),
    re.IGNORECASE,
)
TOTAL = re.compile(r"((grand|row|col|column) )?(totals?|sum|all):?", re.IGNORECASE)
CREDIT = re.compile(
    r"((data )?sources?|notes?|credits?|quelle|fuente|fonte)\s*:\s*\S|©|copyright ", re.I
)
RULE = re.compile(r":?[-=+]{3,}:?")
"""The line under the names of a table that was drawn in text."""
COMMENT = re.compile(r"^#+(?: |(?=[A-Za-z]{2,}[ :=]))([^#\n]*[^\W\d_]{2}[^#\n]*)$", re.MULTILINE)


def words(name: str) -> list[str]:
    """The words of a column name.

    >>> words("PatientID"), words("time (days)"), words("wave_2")
    (['patient', 'id'], ['time', 'days'], ['wave', '2'])
    """
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


@lru_cache(10_000)
def tier(name: str, role: str) -> float:
    """The surest tier in which a word of the name marks a role; infinity if none does."""
    return min((TIERS[role].get(word, np.inf) for word in words(name)), default=np.inf)


def marks(name: str, *roles: str, up_to: int = ANY) -> bool:
    """Whether a word of the name marks one of these roles, in a tier up to this one."""
    return any(tier(name, role) <= up_to for role in roles)


def is_called(name: str, *roles: str, up_to: int = SURE) -> bool:
    """Whether the whole name is such a word, which is surer than one within a phrase.

    >>> marks("visit_date", "time"), is_called("visit_date", "time"), is_called("Date", "time")
    (True, False, True)
    """
    return marks(name, *roles, up_to=up_to) and len(words(name)) == 1


def doubt(name: str, role: str) -> tuple[float, bool]:
    """A key that sorts the names for a role, the surest first."""
    return tier(name, role), marks(name, role) and len(words(name)) > 1


def date_part(name: str) -> str | None:
    return next((part for part, names in PARTS.items() if name.lower() in names.split()), None)


def without_comments(text: str) -> tuple[str, list[str]]:
    """Text with its comment lines emptied, and a note. NumPy writes column names as one."""

    def names(match: re.Match[str]) -> str:
        cells = re.split(r"[,;|\s]+", match[1].strip())
        return match[1] if 2 * _known(cells) >= max(len(cells), 3) else ""

    text, count = COMMENT.subn(names, text) if "#" in text else (text, 0)
    return text, ["Lines that begin with # were read as comments."] if count else []


def numeric(cell: str) -> bool:
    """Whether a cell is written in digits, as numbers and most dates are."""
    return bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,:/\- TZ+eE%]*", cell))


def find_header(grid: Array) -> tuple[int, bool]:
    """The row at which the table begins, and whether that row holds column names."""
    # A very wide table is sampled in fewer rows, and by its first columns.
    sample = grid[: TOP + max(5, min(SAMPLE, 200_000 // grid.shape[1])), :200]
    filled = (sample != "").sum(axis=1)
    used = np.flatnonzero(filled)
    if not len(used):
        return int((grid != "").any(axis=1).argmax()), False
    usual = np.median(filled[used[len(used) // 2 :]])
    with_corner = filled + (sample[:, 0] == "")  # a header may leave its first cell empty
    rows = [int(row) for row in used[:TOP] if not sample[row, 0].startswith("sep=")]
    rows = rows or [int(used[0])]
    for row in reversed(rows[1:]):  # export details end with an empty row
        above, below = sample[:row], sample[row + 1 :]
        if not filled[row - 1] and with_corner[row] >= usual and len(below) > 1:
            shared = {cell for cell in above.flat if cell and not numeric(cell)} & set(below.flat)
            few = (filled[:row] >= usual).sum() <= min(10, len(below))  # more would be data
            if few and not shared and _is_header(sample[row], below):
                rows = rows[rows.index(row) :]
                break
    headers = []
    for row in rows:
        if _is_header(sample[row], sample[row + 1 :]):
            headers.append(row)
        elif filled[row] >= usual:
            break
    if headers := [row for row in headers if with_corner[row] >= min(2, usual)]:
        return max(headers, key=lambda row: _merit(sample[row])), True
    titles = (row for row in rows if filled[row] > 1 or usual < 2 or _recurs(sample, row))
    return next(titles, rows[0]), False


def footer_rows(cells: Array, rows: Array) -> list[int]:
    """The last of these filled rows, if they are a credit or remarks under the table.

    A footer begins with a word such as "Source:", or is phrases that stand alone in their rows
    below full ones. Nothing in it occurs above.
    """
    above, last = cells[rows[-SAMPLE:-FOOTER]], rows[-FOOTER:].tolist()
    for at, row in enumerate(last):
        body = np.concatenate([above, cells[last[:at]]])
        if len(body) < 3 or cells[row, 0] in body[:, 0]:
            continue
        remarks = [[cell for cell in cells[x] if cell] for x in last[at:]]
        lone = all(len(x) == 1 and len(x[0].split()) > 2 for x in remarks)
        if CREDIT.match(remarks[0][0]) or (
            lone and (body[:, :200] != "").sum(axis=1)[-3:].min() > 1
        ):
            wide = np.median((body[:, :200] != "").sum(axis=1))
            if all(len(x) < max(wide, 2) or not numeric(x[0]) for x in remarks):
                return last[at:]
    return []


def is_written_once(cells: Array) -> bool:
    """Whether the first column names each subject only on its first row, as merged cells do."""
    sample = cells[:SAMPLE, :200]
    at = np.flatnonzero(sample[:, 0] != "")
    if len(at) < 2 or at[0] or 2 * len(at) > len(sample) or sample.shape[1] < 2:
        return False
    names = set(sample[at, 0])
    apart = len(names) == len(at) and np.median(np.diff(at)) > 1
    return bool(apart and (all(map(numeric, names)) or not names & set(sample[:, 1:].flat)))


def is_units(row: Array, below: Array) -> bool:
    """Whether the row under a header gives units: no data, and words above a column of numbers."""
    columns = [(cell, set(column)) for cell, column in zip(row, below.T, strict=True) if cell]
    if any(numeric(cell) or cell in column or cell in MISSING for cell, column in columns):
        return False
    bracketed = all(
        cell[0] + cell[-1] in ("()", "[]", "{}") or RULE.fullmatch(cell) for cell, _ in columns
    )
    return bracketed or (len(row) > 1 and any(_numbers(column) for _, column in columns))


def _merit(row: Array) -> tuple[int, int, int]:
    """A header is fuller than a title, has usual names, and has no holes as group names do."""
    filled = np.flatnonzero(row != "")
    return len(filled), _known(row), filled[0]


def _recurs(sample: Array, row: int) -> bool:
    return bool(set(sample[row]) - {""} & set(sample[row + 1 :].flat))


def _known(row: Array | list[str]) -> int:
    return sum(cell.lower() in NAMES for cell in row)


def _numbers(column: set[str]) -> bool:
    values = column - MISSING - {""}
    return 2 * sum(map(numeric, values)) > len(values)


def _is_header(row: Array, below: Array) -> bool:
    cells = [cell for cell in row if cell]
    if not len(below):
        return _known(row) > 0 and len(set(cells)) == len(cells)
    square = len(cells) == len(row) == len(below) + 1 and all(map(numeric, cells))
    if square and len(set(below.flat)) > len(row) and row[0] not in ("0", "1"):
        return False  # a matrix with no labels, whose first row may well match its first column
    for side, rest in ((below[:, 0], row[1:]), (below[:, -1], row[:-1]), (below[:, 0], row)):
        states, sides = [label(cell) for cell in rest if cell], [label(x) for x in side if x]
        if len(states) == len(sides) == len(set(sides)) > 1 and set(states) == set(sides):
            return True  # a matrix, labelled alike along both sides
    everywhere = {label(cell) for cell in set(below.flat)}
    numbers = [cell for cell in cells if numeric(cell)]
    if cells == ["0"] and (row[0] == "" or "0" not in everywhere):
        return len(below) > 10  # the name that pandas gives to a column
    counting = any(numbers == [str(i + x) for x in range(len(numbers))] for i in (0, 1))
    if counting and len(numbers) == len(row) == len(below) > 1:
        return len(everywhere) > len(row) + 1  # the states' numbers above a square of counts
    new = sum(x not in column for x, column in zip(row, below.T, strict=True) if numeric(x))
    waves = len(set(numbers)) == len(numbers) > 1 and 2 * new >= len(numbers)
    # A row that mostly repeats a few labels from below it holds states, whatever they are called.
    if 2 * len(set(cells)) <= len(cells) and {label(cell) for cell in cells} <= everywhere:
        return False
    unlike = alike = 0
    for cell, column in zip(row, below.T, strict=True):
        values = column[column != ""]
        distinct = set(values)
        again = label(cell) in {label(value) for value in distinct}
        repeats = len(distinct) <= MOSTLY * len(values)
        # A usual name heads its column, unless it fills a tenth of it and so is a state.
        if cell.lower() in NAMES and (values == cell).sum() <= len(values) / 10 * (len(row) > 1):
            return True
        if not cell or not distinct:
            continue
        if numeric(cell) and _numbers(distinct):
            unlike += waves and repeats
            alike += not (waves and repeats)
        elif (
            cell in MISSING or again or {len(cell)} == set(map(len, distinct)) == {len(row)} == {1}
        ):
            alike += 1
        elif numeric(cell) != _numbers(distinct) or (repeats and label(cell) not in everywhere):
            unlike += 1
        elif label(cell) in everywhere:
            alike += 1
    return unlike > alike or not (alike or numbers)
