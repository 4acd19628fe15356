"""Which layout a table has, judged from its column names and from which columns share values."""

import re
from collections import Counter, defaultdict
from itertools import pairwise, permutations

import numpy as np

from markovlik.data.labels import MISSING, label
from markovlik.io import prose
from markovlik.io.guess import roles, traits
from markovlik.io.guess.headers import (
    ANY,
    DATE,
    NUMBERING,
    SURE,
    TOTAL,
    date_part,
    doubt,
    is_called,
    marks,
    words,
)
from markovlik.io.guess.separators import split_at, splitter
from markovlik.io.options import Options
from markovlik.io.questions import ALL, NONE, Answer, ChoiceError, answer
from markovlik.io.table import TextTable
from markovlik.io.times import DAY, MONTH
from markovlik.limits import MAX_STATES
from markovlik.text import listed

ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
"""Values that unrelated columns share."""
WAVE_WORDS = {*"wymdq", "state", "status", "stage", "rating", "baseline"}
MEANINGS = {
    "wide": "each row is a sequence",
    "columns": "each column is a sequence",
    "pairs": "each row is one step",
    "long": "each row is one observation",
    "counts": "a matrix of counts",
}


def detect(table: TextTable, options: Options) -> str:
    """The name of the table's layout, or a `ChoiceError` if another would explain it as well.

    >>> from markovlik.io.loading import read_table
    >>> detect(read_table(b"id,t1,t2,t3\\n1,a,a,b\\n2,b,a,a\\n"), Options())
    'wide'
    """
    if len(table.columns) == 1:
        return "column"
    if isinstance(options.state, str) and options.state != ALL and "#" not in options.state:
        return "long"
    if options.state is None:
        if options.subject is None and options.time is None and _is_matrix(table):
            return "counts"
        axes = [x for x in table.columns if x.lower() in ("row", "col", "column")]
        if len(axes) == 2 and options.subject is None and options.time is None:
            along = [answer("subject", a, f"along each {a}", time=b) for a, b in permutations(axes)]
            question = (
                f"{table.name} is a grid. The page Lattices, `markovlik lattice` and mk.read_grid "
                "take it as a whole. To read it as chains instead, which way should they run?"
            )
            raise ChoiceError(question, "subject", along)
        if options.stop or options.duration or path_column(table, options.sep) or _has_copy(table):
            return "long"
        if ends := pair_columns(table, guess=False):
            others = table.others([*ends, *(options.where or ())])
            if rival := [x for x in traits.called(others, "state") if not table.is_flag(x)]:
                raise _ask(f"Are the states in '{ends[0]}' and '{ends[1]}', or in '{rival[0]}'?")
            return "pairs"
        if _is_long(table, options):
            return "long"
        if pair_columns(table, guess=True):
            return "pairs"
    columns = state_columns(table, options)
    return "long" if len(columns) < 2 else _direction(table, columns, options)


def _ask(question: str, *layouts: str) -> ChoiceError:
    return ChoiceError(question, "layout", {x: MEANINGS[x] for x in layouts or ("pairs", "long")})


def path_column(table: TextTable, sep: str | None) -> str | None:
    """The one column with a sequence in each cell, unless another is named as the state."""
    columns = [x for x in table.columns[: traits.SEARCHED] if not traits.is_dates(table, x)]
    paths = [x for x in columns if holds_paths(table, x, sep, letters=not table.is_numeric(x))]
    named = traits.called(table.others(paths), "state")
    if named and paths and sep is None and traits.is_timed(table):
        return None
    return paths[0] if len(paths) == 1 else None


def holds_paths(table: TextTable, name: str, sep: str | None, letters: bool = True) -> bool:
    """Whether cells hold several states. Where each row has a time, AAB is a state's name."""
    if sep is not None:
        return any(len(split_at(sep, cell)) > 1 for cell in table.sample(name))
    if not table.is_numeric(name) and splitter(table.factor(name)[1][:1_000].tolist()):
        return True
    return letters and prose.are_sequences(table.sample(name)) and not traits.is_timed(table)


def _has_copy(table: TextTable) -> bool:
    """Whether a column is another shifted, and blank only where a sequence begins or ends."""
    columns = [x for x in table.columns[:12] if traits.could_be_states(table, x)]
    subject = next(iter(traits.by_name(table.columns, "subject")), None)
    edged = [
        x for x in columns if (table.codes(x) < 0).sum() == traits.combinations(table, subject)
    ]
    return any(traits.is_copy(table, x, y) for x in edged for y in columns if x != y)


def refuse_events(table: TextTable, options: Options) -> None:
    """Ask where each subject has one row, with times beside flags as in a survival analysis."""
    if options.events is not None or options.state is not None or options.layout is not None:
        return
    names, found = table.columns[: traits.SEARCHED], {}
    for a, b in pairwise(names):
        if a[:2] != b[:2] or not table.header_line:
            continue
        for time, flag in ((a, b), (b, a)):
            if table.is_flag(flag) and table.is_numeric(time) and len(table.labels(time)) > 8:
                found[time] = flag
    if len(set(found.values())) < 2 or any(traits.is_dates(table, x) for x in names):
        return
    if all(traits.is_unique(table, x) for x in traits.by_name(names, "subject", SURE)):
        events = {"events": [f"{time}: {flag}" for time, flag in found.items()]}
        raise ChoiceError(
            f"In {table.name}, {listed(list(found))} look like the times of events, and "
            f"{listed(list(found.values()))} like flags that say whether they happened. Are they?",
            "events",
            [
                Answer("Times of events", "a move at each time whose flag is 1", options=events),
                Answer("No", "they are ordinary columns", options={"events": NONE}),
            ],
        )


def label_column(table: TextTable) -> str | None:
    """The first or last column, if it names the same states as the header does."""
    for name in (table.columns[0], table.columns[-1]):
        codes, labels = table.factor(name)
        if table.header_line and len(labels) == np.count_nonzero(codes >= 0):
            rows = {x.casefold() for x in labels if not TOTAL.fullmatch(x)}
            columns = {x.casefold() for x in table.others([name]) if not TOTAL.fullmatch(x)}
            shared = rows & columns
            in_words = any(not x[0].isdigit() for x in shared) and len(rows) <= 2 * len(columns)
            if shared and (in_words or 2 * len(shared) >= len(rows | columns)):
                return name
    return None


def _is_matrix(table: TextTable) -> bool:
    """Numbers labelled alike on both sides, or a square of numbers too varied to be states."""
    rows, width = table.cells.shape
    side = label_column(table) if rows <= MAX_STATES + 2 else None
    if side is None and (width - rows not in (0, 1) or rows < 2):
        return False
    first = side or (table.columns[0] if width > rows else None)
    body = table.cells[:200, [name != first for name in table.columns]][:, :200]
    values = np.array(sorted(set(body.flat) - MISSING - {"", "-"}), object)
    numbers = table.parse(np.array([x.rstrip("% ") for x in values], object), table.name)
    words_allowed = 0 if side is None else (len(values) - 1) / 2
    if not len(values) or np.isnan(numbers).sum() > words_allowed:
        return False
    if first and marks(first, "subject", up_to=SURE):
        return False
    few = min(rows, 12)  # numbered states are seldom more, or much higher
    varied = (numbers > np.floor(numbers)).any() or (
        len(values) > few and np.nanmax(numbers) > 2 * few
    )
    if side is not None:
        numbered = table.is_numeric(side) and not marks(side, "from")
        if varied or not numbered or rows < max(5, len(values)):
            return True
    elif not varied or any(
        marks(x, "time", up_to=NUMBERING) or is_called(x, "time", up_to=ANY) for x in table.columns
    ):
        return False
    elif first is None or not traits.is_unique(table, first):
        return first is None
    raise _ask(f"Is {table.name} a matrix, or has it a sequence in each row?", "counts", "wide")


def pair_columns(table: TextTable, *, guess: bool) -> tuple[str, str] | None:
    """The from and to columns: named so, or else guessed from what they hold."""
    columns = [x for x in table.columns[: traits.SEARCHED] if not table.numbers_rows(x)]
    for a, b in permutations(columns, 2):
        leaves, enters = marks(a, "from"), marks(b, "to")
        marked, plain = (a, b) if leaves else (b, a)
        stated = marks(plain, "state", up_to=SURE) or is_called(plain, "state", up_to=ANY)
        alike = (stated or {*words(plain)} < {*words(marked)}) and not marks(plain, "from", "to")
        if (leaves and enters) or ((leaves or enters) and alike):
            spell = marks(a, "time") and table.is_numeric(a) and not marks(a, "state")
            named = (a.lower(), b.lower()) == ("from", "to") and not traits.is_dates(table, a)
            if named or (_overlap(table, a, b) and traits.could_be_states(table, a) and not spell):
                return a, b
    if not guess or len(columns) != 3:
        return None
    a, b = columns[:2]
    if not _overlap(table, a, b):
        return None
    once = traits.combinations(table, a, b) == len(table.cells)
    tally = table.is_numeric(columns[2]) and not _overlap(table, a, columns[2])
    return (a, b) if once and tally and not traits.is_unique(table, a) else None


def _values(table: TextTable, name: str) -> set[str]:
    return {label(cell) or "" for cell in set(table.sample(name))}


def _overlap(table: TextTable, a: str, b: str) -> bool:
    first, second = _values(table, a), _values(table, b)
    return 2 * len(first & second) > min(len(first), len(second))


def _is_long(table: TextTable, options: Options) -> bool:
    """Whether one column is named as the state, or subjects have several rows each."""
    if not table.header_line:
        if len(table.columns) > 3 or not all(table.cells[:100].flat):
            return False
        first, second = table.columns[:2]
        runs = traits.in_blocks(table, first) and traits.rises(table, second, first)
        return not traits.is_unique(table, first) and (runs or not _overlap(table, first, second))
    longest = max(map(len, series(table.columns).values()), default=0)
    named = [options.subject] if options.subject else traits.by_name(table.columns, "subject")
    once = [traits.is_unique(table, table.find(x, "subject")) for x in named if x != NONE]
    # Three numbered columns, such as t1 to t3, begin to look like waves.
    if traits.called(table.columns, "state") and len(table.cells) > 1:
        return longest < 3 or (True not in once and (traits.is_timed(table) or once == [False]))
    return set(once) == {False} and (
        longest < 3 or (traits.is_timed(table) and 2 * longest < len(table.columns))
    )


def series(columns: list[str]) -> dict[str, list[str]]:
    """Columns that differ only in their numbers, such as t1, t2 and t3 under "t#"."""
    found = defaultdict(list)
    for name in columns:
        first_word = re.split(r"[ ,]", name.lower())[0]
        dated = DATE.fullmatch(name) or name.lower() in MONTH or first_word in DAY
        found["#" if dated else re.sub(r"\d+(\.\d+)?", "#", name.lower())].append(name)
    return {stem: names for stem, names in found.items() if len(names) > 1}


def index_column(table: TextTable, options: Options, role: str, taken: list[str]) -> str | None:
    """The column that names the rows: the subject of a wide table, the time beside sequences."""
    if (given := getattr(options, role)) is not None:
        return table.find_optional(given, role)
    free = table.others([*taken, options.group])[: traits.SEARCHED]
    if role == "time":
        # A column called just "age" or "start" is more likely one of the sequences.
        return roles.named_time(table, [x for x in free if doubt(x, role) != (ANY, False)])
    return next(
        (x for x in traits.by_name(free, role) + free[:1] if traits.is_unique(table, x)), None
    )


def state_columns(table: TextTable, options: Options) -> list[str]:
    """The columns that hold one kind of state, as in a wide table."""
    columns = table.others([options.subject, options.time, options.group, options.weight])
    sets = series(columns)
    if isinstance(options.state, str) and options.state != ALL:
        return sets.get(options.state.lower()) or [table.find(options.state, "state")]
    if options.state is not None and options.state != ALL:
        return [table.find(name, "state") for name in options.state]
    sets.pop("column #", None)
    able = [x for x, names in sets.items() if traits.could_be_states(table, names[0])]
    stems = traits.by_name(able, "state") or able or list(sets)
    # A dozen sets with the same values are one, as Jan.93, Jan.94, Feb.93 and so on.
    one = len(stems) >= 12 and _overlap(table, sets[stems[0]][0], sets[stems[1]][0])
    known: set[str] = set()
    if len(stems) == 1 or (stems and not one and options.state is None):
        known = set(sets[max(stems, key=lambda stem: len(sets[stem]))])
    core = [x for x in columns if x in known]
    if not core:
        core = [x for x in columns if not is_called(x, "subject", "time", up_to=ANY)]
        core = [x for x in core if not date_part(x)]
        core = core[1:] if len(core) > 2 and _names_rows(table, core) else core
    if len(columns) > MAX_STATES:
        return core
    values = {name: _values(table, name) for name in columns}
    shared = {x for x, n in Counter(x for name in core for x in values[name]).items() if n > 1}
    if not known:
        return [x for x in core if shared and 2 * len(values[x] & shared) >= len(values[x])]
    in_words = not any(x[:1].isdigit() or x.lower() in ANSWERS for x in shared)
    first = {x for x in columns if {"baseline", "base", "initial", "start"} & {*words(x)}}
    alike = {x for x in columns if values[x] and values[x] <= shared and (in_words or x in first)}
    return [x for x in columns if x in known or x in alike]


def _names_rows(table: TextTable, columns: list[str]) -> bool:
    """Whether the first column names or numbers the rows, and so holds no states."""
    others = set().union(*(_values(table, name) for name in columns[1:20]))
    mostly_new = 2 * len(_values(table, columns[0]) - others) > len(table.sample(columns[0]))
    return table.numbers_rows(columns[0]) or (traits.is_unique(table, columns[0]) and mostly_new)


def _direction(table: TextTable, columns: list[str], options: Options) -> str:
    """Whether sequences run along the rows ("wide") or down the columns, if the table says."""
    rows, others = len(table.cells), table.others(columns)[: traits.SEARCHED]
    stem = " ".join(word for word in words(columns[-1]) if not word.isdigit())
    numbered = stem != " ".join(words(columns[-1])) and bool(table.header_line)
    if options.subject not in (None, NONE) or options.weight or rows == 1:
        return "wide"
    if numbered and marks(stem, "subject"):
        return "columns"
    waves = marks(stem, "time") or WAVE_WORDS & {*stem.split()}
    dated = columns[-1] in series(columns).get("#", ()) and columns[0] not in ("0", "1")
    if (
        (numbered and waves)
        or dated
        or columns[0] == "baseline"
        or traits.by_name(others, "subject")
    ):
        return "wide"
    titled = bool(table.header_line) and not numbered
    values = set().union(*(_values(table, name) for name in columns[:20]))
    generic = all(not value[:1].isalpha() or value.lower() in ANSWERS for value in values)
    shifted = traits.is_copy(table, *columns[:2])
    able = [x for x in table.columns[: traits.SEARCHED] if traits.could_be_states(table, x)]
    blocks = [x for x in others if x in able and traits.in_blocks(table, x)]
    many = [x for x in blocks if len(_values(table, x)) > 9 and not traits.names_a_time(x)]
    if titled and many and options.state is None:
        return "long"  # each of many subjects has its rows
    if titled and (generic or shifted) and options.state is None:
        if able and not set(able) & set(columns):
            return "long"  # only measurements are alike
        able.sort(key=lambda x: x in blocks)
        every = answer("state", ALL, f"{len(columns)} columns hold one kind of state")
        question = f"Which column of {table.name} holds the states?"
        raise table.ask(question, "state", sorted(able, key=table.is_numeric), every)
    if index_column(table, options, "time", columns) and not shifted:
        return "columns"
    filled = table.block(columns[:2_000])[:2_000].astype(bool)
    ragged = [(x[:, 1:] <= x[:, :-1]).all() and not x.all() for x in (filled, filled.T)]
    if ragged[0] != ragged[1]:
        return "wide" if ragged[0] else "columns"
    named_rows = any(traits.is_unique(table, x) and not table.is_numeric(x) for x in others[:1])
    described = numbered and len(others) > 1  # such as a15 to a30, beside sex and birth year
    # Rows may be subjects too, so in any but a tiny table only far more columns are telling.
    if named_rows or described or (not titled and len(columns) >= rows * (1 if rows < 10 else 5)):
        return "wide"
    likely = ["columns", "wide"] if titled or rows > 100 * len(columns) else ["wide", "columns"]
    likely.insert(0 if shifted else 2, "pairs")
    question = f"Does each row of {table.name} hold a sequence, or each column?"
    raise _ask(question, *(x for x in likely if x != "pairs" or len(columns) == 2))
