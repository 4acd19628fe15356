"""Which layout a table has, judged from its column names and from which columns share values."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.data.labels import MISSING, label
from markovlik.io.guess import roles
from markovlik.io.guess.headers import TOTAL, rank, words
from markovlik.io.options import Options
from markovlik.io.questions import ALL, NONE, ChoiceError
from markovlik.io.table import Table
from markovlik.limits import MAX_STATES

ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
"""Values that unrelated columns share."""
WAVE_WORDS = {*"wymdq", "state", "status", "stage", "rating", "baseline", "jan", "mon", "monday"}


def detect(table: Table, options: Options) -> str:
    """The name of the table's layout, or a `ChoiceError` if two are equally likely.

    >>> from markovlik.io.table import read_table
    >>> detect(read_table(b"id,t1,t2,t3\\n1,a,a,b\\n2,b,a,a\\n"), Options())
    'wide'
    """
    if len(table.columns) == 1:
        return "column"
    if isinstance(options.state, str) and options.state != ALL and "#" not in options.state:
        return "long"
    if options.state is None:
        if options.subject is None and options.time is None and is_matrix(table):
            return "counts"
        if ends := pair_columns(table, guess=False):
            if rival := roles.by_name([x for x in table.columns if x not in ends], "state", 0):
                question = (
                    f"Are the states in '{ends[0]}' and '{ends[1]}' (pairs) or in '{rival[0]}'?"
                )
                raise ChoiceError(question, "layout", ["pairs", "long"])
            return "pairs"
        if _is_long(table, options):
            return "long"
        if pair_columns(table, guess=True):
            return "pairs"
    columns = state_columns(table, options)
    return "long" if len(columns) < 2 else _direction(table, columns, options)


def label_column(table: Table) -> str | None:
    """The first or last column, if it names the same states as the header does."""
    for name in (table.columns[0], table.columns[-1]):
        codes, labels = table.factor(name)
        rows = {x.casefold() for x in labels if not TOTAL.fullmatch(x)}
        columns = {x.casefold() for x in table.columns if x != name and not TOTAL.fullmatch(x)}
        once = table.header_line and len(labels) == np.count_nonzero(codes >= 0)
        shared = rows & columns
        in_words = any(not x[0].isdigit() for x in shared) and len(rows) <= 2 * len(columns)
        if once and shared and (in_words or 2 * len(shared) >= len(rows | columns)):
            return name
    return None


def is_matrix(table: Table) -> bool:
    rows, width = table.cells.shape
    if width > MAX_STATES + 2 and abs(rows - width) > 2:
        return False
    side = label_column(table)
    if side is None and width - rows not in (0, 1):
        return False
    first = side or (table.columns[0] if width > rows else None)
    body = table.cells[:200, [name != first for name in table.columns]][:, :200]
    values = np.array(sorted(set(body.flat) - MISSING - {"", "-"}), object)
    numbers = table.parse(np.array([x.rstrip("%") for x in values], object), table.name)
    words_allowed = 0 if side is None else (len(values) - 1) / 2
    if not len(values) or np.isnan(numbers).sum() > words_allowed or rows < 2 - bool(side):
        return False
    if first and rank(first, "subject") < 1:
        return False
    varied = (numbers > np.floor(numbers)).any() or (
        len(values) > min(rows, 12) and np.nanmax(numbers) > 2 * min(rows, 12)
    )
    if side is not None:
        numbered = table.is_numeric(side) and rank(side, "from") >= 1
        if varied or not numbered or rows < max(5, len(values)):
            return True
    if side is None and any(rank(x, "time") <= 3 for x in table.columns):
        return False
    if side is None and (not varied or (first and not roles.is_unique(table, first))):
        return False
    if side is None and first is None:
        return True
    question = f"{table.name} could be a matrix of counts, or hold a sequence in each row."
    raise ChoiceError(question, "layout", ["counts", "wide"])


def pair_columns(table: Table, *, guess: bool) -> tuple[str, str] | None:
    """The from and to columns: named so, or else guessed from what they hold."""
    columns = table.columns[: roles.SEARCHED]
    ends = [[x for x in columns if rank(x, role) < 1] for role in ("from", "to")]
    plain = roles.by_name([x for x in columns if x not in ends[0] + ends[1]], "state", worst=1)
    candidates = [(a, b) for a in ends[0] or plain for b in ends[1] or plain if a != b]
    for a, b in candidates if any(ends) else []:
        named = (a.lower(), b.lower()) == ("from", "to") and not roles.is_dates(table, a)
        if named or (_overlap(table, a, b) and roles.could_be_states(table, a)):
            return a, b
    if not guess or len(columns) not in (2, 3) or not _overlap(table, *columns[:2]):
        return None
    a, b = columns[:2]
    first, second = table.column(a), table.column(b)
    if len(columns) == 2:
        chained = len(first) > 10 and np.mean(first[1:] == second[:-1]) > 0.98
        return (a, b) if chained and np.mean(first[1:] == first[:-1]) < 0.9 else None
    once = len(set(zip(first, second, strict=True))) == len(first)
    tally = table.is_numeric(columns[2]) and not _overlap(table, a, columns[2])
    return (a, b) if once and tally and not roles.is_unique(table, a) else None


def _values(table: Table, name: str) -> set[str]:
    return {label(cell) or "" for cell in set(table.sample(name))}


def _overlap(table: Table, a: str, b: str) -> bool:
    first, second = _values(table, a), _values(table, b)
    return 2 * len(first & second) > min(len(first), len(second))


def _is_long(table: Table, options: Options) -> bool:
    """Whether one column is named as the state, or subjects have several rows each."""
    if not table.header_line:
        if len(table.columns) > 3 or not all(table.cells[:100].flat):
            return False
        first, second = table.columns[:2]
        blocks = np.count_nonzero(np.diff(table.factor(first)[0])) < len(table.factor(first)[1])
        runs = blocks and roles.rises(table, second, table.factor(first)[0])
        return not roles.is_unique(table, first) and (runs or not _overlap(table, first, second))
    series = max(map(len, _series(table.columns).values()), default=0)
    if 2 * series > len(table.columns) + 1:
        return False
    named = [options.subject] if options.subject else roles.by_name(table.columns, "subject", 0.5)
    once = [roles.is_unique(table, table.find(x, "subject")) for x in named if x != NONE]
    if roles.by_name(table.columns, "state", worst=0) and len(table.cells) > 1:
        return not (series > 2 and once == [True])
    return once == [False]


def _series(columns: list[str]) -> dict[str, list[str]]:
    """Columns that differ only in their numbers, such as t1, t2 and t3 under "t#"."""
    found = defaultdict(list)
    for name in columns:
        stem = "#" if roles.DATE.fullmatch(name) else re.sub(r"\d+(\.\d+)?", "#", name.lower())
        found[stem].append(name)
    return {stem: names for stem, names in found.items() if len(names) > 1}


def index_column(table: Table, options: Options, role: str, taken: list[str]) -> str | None:
    """The column that names the rows: the subject of a wide table, the time beside sequences."""
    if (given := getattr(options, role)) is not None:
        return None if given in (NONE, False) else table.find(given, role)
    free = table.others([*taken, options.group])[: roles.SEARCHED]
    if role == "time":
        named = [x for x in roles.by_name(free, role, 2.5) if roles.is_timelike(table, x)]
        return next(iter(named + [x for x in free if roles.is_dates(table, x)]), None)
    named = roles.by_name(free, role)
    first = [x for x in free[:1] if rank(x, "count") > 0]
    return next((x for x in named + first if roles.is_unique(table, x)), None)


def state_columns(table: Table, options: Options) -> list[str]:
    """The columns that hold one kind of state, as in a wide table."""
    columns = table.others([options.subject, options.time, options.group])
    series = _series(columns)
    if isinstance(options.state, str) and options.state != ALL:
        return series.get(options.state.lower()) or [table.find(options.state, "state")]
    if options.state is not None and options.state != ALL:
        return [table.find(name, "state") for name in options.state]
    series = {stem: names for stem, names in series.items() if stem != "column #"}
    series = {stem: x for stem, x in series.items() if roles.could_be_states(table, x[0])}
    if len(series) > 1 and options.state is None and min(map(len, series.values())) > 1:
        series = {x: series[x] for x in roles.by_name(list(series), "state", 1.5)} or series
        firsts = [names[0] for names in series.values()]
        if len(series) > 1 and (len(series) < 12 or not _overlap(table, *firsts[:2])):
            question = f"Which set of columns of {table.name} holds the states?"
            raise ChoiceError(question, "state", [*series, ALL])
    core = next(iter(series.values())) if len(series) == 1 else []
    if not core:
        core = [x for x in columns if min(rank(x, "subject"), rank(x, "time")) % 1 or _plain(x)]
        core = core[1:] if len(core) > 2 and _names_rows(table, core) else core
    sets = {name: _values(table, name) for name in columns[:2_000]}
    common = pd.Series([x for name in core[:2_000] for x in sets.get(name, ())]).value_counts()
    shared = set(common.index[common > 1])
    known = set(core) if len(series) == 1 or len(columns) > 2_000 else set()
    in_words = not any(value[:1].isdigit() or value.lower() in ANSWERS for value in shared)

    def belongs(name: str) -> bool:
        if name in known or name not in sets:
            return name in known
        if known:
            first = bool({"baseline", "base", "initial", "start"} & set(words(name)))
            return bool(sets[name]) and sets[name] <= shared and (in_words or first)
        return name in core and 2 * len(sets[name] & shared) >= len(sets[name])

    return [name for name in columns if belongs(name)] if shared or known else []


def _plain(name: str) -> bool:
    return rank(name, "subject") == rank(name, "time") == np.inf


def _names_rows(table: Table, columns: list[str]) -> bool:
    """Whether the first column names or numbers the rows, and so holds no states."""
    first, rest = columns[0], columns[1:20]
    others = set().union(*(_values(table, name) for name in rest))
    cells = table.column(first).tolist()
    counted = any(cells == list(map(str, range(i, i + len(cells)))) for i in (0, 1))
    unnamed = bool(table.header_line) and first == "column 1"
    mostly_new = 2 * len(_values(table, first) - others) > len(cells)
    return roles.is_unique(table, first) and (unnamed or mostly_new or (counted and len(cells) > 2))


def _direction(table: Table, columns: list[str], options: Options) -> str:
    """Whether sequences run along the rows ("wide") or down the columns."""
    if options.subject not in (None, NONE) or len(table.cells) == 1:
        return "wide"
    others = table.others(columns)[: roles.SEARCHED]
    stem = " ".join(word for word in words(columns[-1]) if not word.isdigit())
    numbered = stem != " ".join(words(columns[-1])) and bool(table.header_line)
    headings = table.header_line and stem not in ("v", "x", "column", "col")
    counter = not stem and columns[0] in ("0", "1")
    if numbered and rank(stem, "subject") < np.inf:
        return "columns"
    if numbered and (rank(stem, "time") < np.inf or WAVE_WORDS & {*stem.split()}):
        return "wide"
    if roles.by_name(others, "subject") or (numbered and not stem and not counter):
        return "wide"
    if roles.DATE.fullmatch(columns[-1]) or (WAVE_WORDS & {*words(columns[0])} and not numbered):
        return "wide"
    values = set().union(*(_values(table, name) for name in columns[:20]))
    generic = all(not value[:1].isalpha() or value.lower() in ANSWERS for value in values)
    timed = index_column(table, options, "time", columns)
    if headings and not numbered and generic and options.state is None:
        question = f"Which column of {table.name} holds the states, or do they all?"
        raise ChoiceError(question, "state", [*columns, ALL])
    if timed:
        return "columns"
    block = table.block(columns[:2_000])[:2_000]
    filled = block.astype(bool)
    ragged = [(x[:, 1:] <= x[:, :-1]).all() and not x.all() for x in (filled, filled.T)]
    if ragged[0] != ragged[1]:
        return "wide" if ragged[0] else "columns"
    along, down = _dependence(block), _dependence(block.T)
    if max(along, down) > 10 * max(min(along, down), 1):
        return "wide" if along > down else "columns"
    if any(roles.is_unique(table, x) and not table.is_numeric(x) for x in others[:1]):
        return "wide"
    if headings and not numbered and len(columns) > 2:
        return "columns"
    if len(columns) >= len(table.cells) or (not table.header_line and others):
        return "wide"
    question = f"Does each row of {table.name} hold a sequence (wide), or each column?"
    raise ChoiceError(question, "layout", ["wide", "columns", "pairs"][: 2 + (len(columns) == 2)])


def _dependence(block: Array) -> float:
    """Pearson's statistic for neighbours along the rows, over its degrees of freedom."""
    codes, values = pd.factorize(block.ravel())
    codes, k = codes.reshape(block.shape), len(values)
    if k > MAX_STATES or k < 2 or block.shape[1] < 2:
        return 0.0
    pairs = np.bincount((k * codes[:, :-1] + codes[:, 1:]).ravel(), minlength=k * k).reshape(k, k)
    expected = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / pairs.sum()
    some = expected > 0
    return float(((pairs - expected)[some] ** 2 / expected[some]).sum() / (k - 1) ** 2)
