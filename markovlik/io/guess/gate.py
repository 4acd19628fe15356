"""The gate that every reading must pass, however it was reached.

A reading stands unasked only if its states look like states, and nothing that was left over could
change the answer. Each check gives the question to ask, or None. A role or a list of states that
the user set is never questioned, so every question has an answer that settles it as it was read.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from markovlik.data.dataset import Data
from markovlik.data.labels import spellings
from markovlik.io.classes import are_measurements
from markovlik.io.guess import layouts, traits
from markovlik.io.guess.headers import ANY, DATE, SURE, date_part, is_called, marks
from markovlik.io.guess.separators import are_compounds, split_at
from markovlik.io.options import JOIN, Options
from markovlik.io.questions import ALL, NONE, Answer, ChoiceError, answer
from markovlik.io.states import as_labels, merges_from, missing_among
from markovlik.io.table import Table
from markovlik.io.times import DAY, MONTH
from markovlik.io.values import is_number
from markovlik.text import listed

CODE = re.compile(r"-\d+|7+|8+|9+[5-9]?")
"""What surveys write for a refusal, or for no answer."""
NO_VALUE = re.compile(r"\W*(missing|n\W?a|n\W?d|nan|null|-?inf(inity)?|no data|blank)\W*", re.I)
PIECE = re.compile(r"""\[\d+\]|[(\[{].*[,'"].*[)\]}]""")
"""A position as R prints it, or a list in brackets."""
INTERVAL = re.compile(r"[(\[][^,]*(\d|inf), ?[-+]?([\d.]+\S*|inf)[)\]]", re.I)
"""A class as R's and pandas' cut name it."""


@dataclass(frozen=True)
class Reading:
    """What a file became, before missing values and merges. Text has no `table`."""

    name: str
    data: Data
    options: Options
    table: Table | None = None

    @cached_property
    def markers(self) -> list[str]:
        """The labels that will be read as missing."""
        return missing_among(self.data, self.options.missing)

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each state was seen, bar those that the source or the user has named."""
        named = {*self.markers, *merges_from(self.options.merge), *self.data.literal}
        seen = zip(self.data.states, self.data.counts(1).tolist(), strict=True)
        return {state: count for state, count in seen if count and state not in named}

    @cached_property
    def columns(self) -> list[str]:
        """Those that the states came from."""
        return as_labels(self.data.detected.get("state"))

    @cached_property
    def leftovers(self) -> list[str]:
        roles = "subject", "time", "group", "weight", "stop", "duration"
        used = [self.data.detected.get(role) for role in roles]
        return self.table.others([*self.columns, *used]) if self.table else []

    @property
    def subject(self) -> str | None:
        return self.data.detected.get("subject")

    @property
    def by_row(self) -> bool:
        """Whether each row of a table is one observation."""
        return self.data.layout in ("long", "panel") and "coding" not in self.data.detected

    @property
    def place(self) -> str:
        return f"{listed(self.columns, 4)} of {self.name}" if self.columns else self.name

    def as_read(self, meaning: str = "these are the states") -> Answer:
        """The answer that lets the reading stand."""
        options: dict[str, Any] = {"coding": self.data.detected.get("coding")}
        if len(self.columns) > 1:
            options = {"layout": self.data.layout, "state": self.columns}
        elif self.columns:
            options = {"state": self.columns[0]}
        return Answer("Keep it as read", meaning, options=options)

    def ask(self, question: str, *first: Answer) -> ChoiceError:
        """A question about the states, whose answers also offer every other column."""
        others: list[Answer] = []
        if table := self.table:
            names = sorted(self.leftovers[: traits.SEARCHED], key=lambda x: _doubt(table, x))
            others = [table.describe("state", name) for name in names]
        likely = others[: max(0, 3 - len(first))]
        answers = [*first, *likely, self.as_read(), *others[len(likely) :]]
        return ChoiceError(question, next(iter(answers[0].options)), answers)


Check = Callable[[Reading], ChoiceError | None]


def judge(reading: Reading, *, whole: bool = True) -> None:
    """Raise the first question about a reading. Unless it is the `whole` data, it may be short."""
    options, data = reading.options, reading.data
    checks: list[Check] = []
    if options.state is None and options.states is None and options.coding is None:
        checks += [_odd_column, _longer_series, _second_column, _rival_words]
        if not options.cuts and data.store.codes is not None:
            checks += [_brackets, _counter, _numbers, _standstill, _misnamed]
            checks += [] if data.layout == "panel" else [_compounds]
            checks += [_seen_once] if whole else []
    if options.states is None and options.missing is None and not options.cuts:
        checks += [_stray_codes]
    if options.states is None and options.merge is None and not options.cuts:
        checks += [_slips]
    if options.sep is None and options.coding is None:
        checks += [_paths_in_a_log]
    if options.subject is None:
        checks += [_restart, _strangers]
    if options.where is None:
        checks += [_flag]
    for check in checks:
        if data.layout != "counts" and (question := check(reading)):
            raise question


def _doubt(table: Table, name: str) -> tuple[bool, bool, bool]:
    """A key that sorts columns, the likeliest to hold states first."""
    timing = traits.names_a_time(name) or traits.is_dates(table, name) or bool(date_part(name))
    idle = timing or table.numbers_rows(name) or len(table.labels(name)) < 2
    return idle, not traits.could_be_states(table, name), table.is_numeric(name)


# Do the states look like states?


def _seen_once(reading: Reading) -> ChoiceError | None:
    once = [state for state, count in reading.counts.items() if count == 1]
    states, symbols = len(reading.counts), sum(reading.counts.values())
    # A few typed words may well come once each, but a few letters that do are a message.
    fewest = 5 if reading.data.detected.get("coding") == "letters" else 8
    if not (
        2 * len(once) > states >= fewest
        or len(once) > max(2 if reading.table else 1, 0.6 * symbols)
    ):
        return None
    return reading.ask(
        f"Of the {len(reading.counts):,} states in {reading.place}, {len(once):,} occur only once, "
        f"such as {listed(once[:3])}. They look like identifiers, measurements or a message, and "
        "not like states. What should be read?"
    )


def _brackets(reading: Reading) -> ChoiceError | None:
    if reading.data.detected.get("coding") == "letters":  # brackets may be symbols of their own
        odd = ['"'] if '"' in reading.counts else []
    else:
        odd = [x for x in reading.counts if len(x) > 1 and _is_piece(x)]
    if not odd:
        return None
    return reading.ask(
        f"Some states in {reading.place} hold quotes or brackets: {listed(odd, 4)}. They may be "
        "pieces of a list, or of states with their durations. If so, remove those marks or set "
        "sep. What should be read?"
    )


def _is_piece(label: str) -> bool:
    """Whether a label is a list or a piece of one. Names such as "(direct)" are not."""
    unpaired = any(label.count(a) != label.count(b) for a, b in ("()", "[]", "{}"))
    quoted = label[0] in "\"'" and label.rstrip(",;")[-1] == label[0]
    return not INTERVAL.fullmatch(label) and (unpaired or quoted or bool(PIECE.fullmatch(label)))


def _compounds(reading: Reading) -> ChoiceError | None:
    if reading.options.sep is not None:
        return None
    for mark in ">,;|/- _+:.":
        parts = [split_at(mark, state) for state in reading.counts]
        if len(parts) > 2 and are_compounds(parts) and not all(map(is_number, reading.counts)):
            longest = sorted(reading.counts, key=len)[len(parts) // 2 :]
            sep = "space" if mark == " " else mark
            return reading.ask(
                f"The states in {reading.place} are made of one another, as {listed(longest[:3])} "
                "are. Is each of them a sequence?",
                Answer(f"Split at {sep}", "each is a sequence", options={"sep": sep}),
            )
    return None


def _counter(reading: Reading) -> ChoiceError | None:
    """States that only count on, as a day's number does, or that are the calendar's own words."""
    states, pairs = list(reading.counts), reading.data.counts(2)
    if len(states) < 5:
        return None
    calendar = all(x.lower() in MONTH | DAY or DATE.fullmatch(x) for x in states)
    onward = np.trace(pairs, 1) + pairs[-1, 0]
    # Stages of a disease also go only onward, but they are few, and they last.
    steps = pairs.sum() - (np.trace(pairs) if len(states) >= 12 else 0)
    if not calendar and not (all(map(is_number, states)) and onward >= 0.9 * steps > 0):
        return None
    return reading.ask(
        f"The values in {reading.place} only count on, like times or identifiers: "
        f"{listed(states, 4)}. Which column holds the states?"
    )


def _numbers(reading: Reading) -> ChoiceError | None:
    """Too many numbers for states, where the layout has not asked about them already."""
    states = list(reading.counts)
    named = any(marks(x, "state") for x in reading.columns)
    if len(reading.columns) < 2 or named or reading.options.cut is not None:
        return None
    if not are_measurements(states, whole=True):
        return None
    numbers = np.array([float(x) if x.lstrip("-").isdecimal() else np.nan for x in states])
    middle = np.nanmedian(np.repeat(numbers, list(reading.counts.values())))
    return reading.ask(
        f"{reading.place} hold {len(states):,} different numbers, which look like measurements "
        "and not states. What should be read?",
        answer("cut", f"{middle:g}", "two classes, cut at the median"),
    )


def _standstill(reading: Reading) -> ChoiceError | None:
    """States that describe a subject, or by which the rows were sorted."""
    pairs = reading.data.counts(2)
    moves, states = pairs.sum() - np.trace(pairs), len(reading.counts)
    one_record = len(reading.data.starts) == 1
    if (
        not reading.leftovers
        or states < 2
        or pairs.sum() < 20
        or moves >= (states if one_record else 1)
    ):
        return None
    return reading.ask(
        f"The values in {reading.place} hardly ever change from one step to the next, so they "
        "may name subjects or groups. Which column holds the states?"
    )


def _misnamed(reading: Reading) -> ChoiceError | None:
    if len(reading.columns) != 1 or not is_called(reading.columns[0], "subject", "time"):
        return None
    if reading.data.layout == "column":  # such as t, above the only column
        return None
    return reading.ask(
        f"The states were taken from {reading.place}, which is named like a subject or a time. "
        "Is the column of states missing?"
    )


def _slips(reading: Reading) -> ChoiceError | None:
    """Labels that come once, and are a slip of the hand away from a common one."""
    if len(reading.counts) > 50 or reading.data.store.codes is None:
        return None
    common = {_plain(x): x for x, count in reading.counts.items() if count >= 10}
    slips, joined = {}, spellings(reading.counts, set())[0]
    for state in (x for x, count in reading.counts.items() if count == 1):
        plain = _plain(state)
        spelled = state in joined  # differing only in case, it is joined unasked
        close = get_close_matches(plain, common, 1, 0.8) if len(plain) > 2 and not spelled else []
        # A digit or a sign, as in "stage 3" or "BBB+", is no slip.
        if close and re.findall(r"[\d+−-]", state) == re.findall(r"[\d+−-]", common[close[0]]):
            slips[state] = common[close[0]]
    if not slips or any(map(str.isupper, slips)):
        return None
    merge = Answer("Slips", "each is read as the common one", options={"merge": slips})
    keep = Answer("Keep it as read", "they are states", options={"merge": {x: x for x in slips}})
    return ChoiceError(
        f"In {reading.place}, {listed(list(slips))} comes only once, and is spelled nearly like "
        f"{listed(list(slips.values()))}. Is it a slip?",
        "merge",
        [merge, keep],
    )


def _plain(label: str) -> str:
    return re.sub(r"<[^>]*>|&\w+;|\W", "", label).casefold()


def _stray_codes(reading: Reading) -> ChoiceError | None:
    states = list(reading.counts)
    if reading.data.detected.get("coding") == "letters":
        return None
    strays = [x for x in states if NO_VALUE.fullmatch(x) and len(states) > 2]
    strays += [x for x in _outsiders(reading.counts) if x not in strays]
    if reading.data.layout == "panel":  # other codes may be for fit_panel's option censored
        strays = [x for x in strays if x.startswith("-") or NO_VALUE.fullmatch(x)]
    if not strays:
        return None
    rest = [x for x in states if x not in strays]
    usual = reading.markers or ["NA"]
    return ChoiceError(
        f"Among the states in {reading.place}, {listed(strays)} may stand for a missing value, "
        f"beside {listed(rest)}. What is it?",
        "missing",
        [
            Answer(
                "A missing value",
                "it breaks the sequence",
                options={"missing": strays + reading.markers},
            ),
            Answer("A state", "like the others", options={"missing": usual}),
        ],
    )


def _outsiders(states: dict[str, int]) -> list[str]:
    """Words among numbers, and numbers that lie off the scale of the others as codes do."""
    numbers = {x: int(x) for x in states if re.fullmatch(r"-?\d{1,9}", x)}
    # A class such as "6+" or "3 or more" is no stray, unless it comes only once.
    words = [x for x, n in states.items() if not re.search(r"\d", x) or (n == 1 and " " in x)]
    if len(numbers) + len(words) < len(states) or len(numbers) < 2 or len(words) > len(numbers):
        return []
    scale = sorted(n for x, n in numbers.items() if not CODE.fullmatch(x))
    if len(scale) < 2:
        return words
    top, step = scale[-1], max(np.diff(scale))
    for n in sorted(numbers.values()):  # 7, 8 and 9 belong to a scale that runs on to them
        top = n if top < n <= top + step else top
    below = sorted(n for n in numbers.values() if n < 0)
    signed = bool(below) and top < -2 * below[0] and max(np.diff([*below, 0])) <= step  # -2 to 2
    return words + [x for x, n in numbers.items() if n > top or (n < 0 and not signed)]


# Could anything that was left over change the answer?


def _odd_column(reading: Reading) -> ChoiceError | None:
    """A first or last column of a wide table that is unlike the rest: counts, or identifiers."""
    table, columns = reading.table, reading.columns
    if not table or reading.data.layout != "wide" or len(columns) < 3:
        return None
    for name, rest in ((columns[-1], columns[:-1]), (columns[0], columns[1:])):
        own, usual = table.labels(name), set().union(*map(table.labels, rest[:20] + rest[-20:]))
        if len(own - usual) < max(3, len(own) / 3):
            continue
        options = {"layout": "wide", "state": rest}
        answers = [Answer("Leave it out", "it only describes its row", options=options)]
        if all(map(str.isdecimal, own)) and traits.combinations(table, *rest) == len(table.cells):
            meaning = "how often its row was seen"
            counts = Answer("Times seen", meaning, options={**options, "weight": name})
            answers.insert(1 if table.numbers_rows(name) else 0, counts)
        question = (
            f"The column '{name}' of {reading.name} has values that no other has, such as "
            f"{listed(sorted(own - usual)[:3])}. What is it?"
        )
        return ChoiceError(question, "state", [*answers, reading.as_read("it holds states too")])
    return None


def _longer_series(reading: Reading) -> ChoiceError | None:
    """Another set of numbered columns, as long as the one that was read."""
    if reading.data.layout not in ("wide", "columns"):
        return None
    if all(marks(name, "state") for name in reading.columns):
        return None
    own, others = reading.columns, layouts.series(reading.leftovers)
    others.pop("column #", None)
    least = min(len(own), max(3, len(own) / 2))
    sets = {stem: names for stem, names in others.items() if len(names) >= least}
    if not sets:
        return None
    read = reading.as_read(f"'{own[0]}' to '{own[-1]}'")
    if list((stems := layouts.series(own)).values()) == [own]:
        read = answer("state", next(iter(stems)), read.meaning)
    sizes = [(len(own), read)]
    sizes += [(len(x), answer("state", stem, f"'{x[0]}' to '{x[-1]}'")) for stem, x in sets.items()]
    answers = [offer for _, offer in sorted(sizes, key=lambda pair: -pair[0])]
    question = f"Which set of columns of {reading.name} holds the states?"
    return ChoiceError(question, "state", [*answers, answer("state", ALL, "they all do")])


def _second_column(reading: Reading) -> ChoiceError | None:
    """Another column of the same labels: a second series, or the state at a row's other end."""
    if not (table := reading.table) or not reading.by_row:
        return None
    state = reading.columns[0]
    own, labels = table.column(state), table.labels(state)
    worded = not any(is_number(x) or x.lower() in layouts.ANSWERS for x in labels)
    for name in reading.leftovers[: traits.SEARCHED]:
        seen = set(table.sample(name))
        if 2 * len(seen & labels) < len(seen | labels):
            continue
        other = table.column(name)
        if traits.is_fixed(table, reading.subject, name) or (own == other).all():
            continue
        before, after = traits.neighbours(table, reading.subject)
        lags = len(after) > 9 and (other[after] == own[before]).all()
        leads = len(after) > 9 and (other[before] == own[after]).all()
        # A shifted copy that is blank where it runs out holds nothing new.
        if table.codes(name).min() >= 0 if lags or leads else worded:
            likeliest = [name, state] if lags else [state, name]
            return ChoiceError(
                f"'{name}' and '{state}' of {reading.name} have the same labels. Which holds the "
                "state at each row's time?",
                "state",
                [table.describe("state", x) for x in likeliest],
            )
    return None


def _rival_words(reading: Reading) -> ChoiceError | None:
    """Words that move as states do, beside states that were chosen on a mere hint of their name.

    A numeric "status" is such a hint, since it is often a server's reply or an event's flag.
    """
    if not (table := reading.table) or not reading.by_row:
        return None
    state = reading.columns[0]
    hinted = marks(state, "state") and not marks(state, "state", up_to=SURE)
    hinted = hinted and not is_called(state, "state", up_to=ANY)
    if not hinted and not (state.lower() == "status" and table.is_numeric(state)):
        return None
    for name in reading.leftovers[: traits.SEARCHED]:
        worded = not table.is_numeric(name) and traits.could_be_states(table, name)
        moves = worded and not traits.is_fixed(table, reading.subject, name)
        if moves and not traits.agree(table, [state, name]):
            return reading.ask(f"Does '{state}' of {reading.name} hold the states, or '{name}'?")
    return None


def _paths_in_a_log(reading: Reading) -> ChoiceError | None:
    """Cells that were split into states, though subjects have many rows, each with its time."""
    table = reading.table
    if not table or "coding" not in reading.data.detected or not traits.is_timed(table):
        return None
    subjects = traits.by_name(reading.leftovers[: traits.SEARCHED], "subject")
    if reading.subject and not subjects and not traits.names_a_time(reading.subject):
        return None
    whole = {"state": reading.columns[0], "sep": NONE}
    return ChoiceError(
        f"The rows of {reading.name} have times. Is each cell of '{reading.columns[0]}' one "
        "state, or a whole sequence?",
        "sep",
        [
            Answer("One state", "whatever signs it holds", options=whole),
            answer("coding", reading.data.detected["coding"], "each cell is a sequence"),
        ],
    )


def _flag(reading: Reading) -> ChoiceError | None:
    """A flag beside from and to, which may say whether the step happened."""
    if not (table := reading.table) or reading.data.layout != "pairs":
        return None
    flags = [x for x in reading.leftovers[: traits.SEARCHED] if table.is_flag(x)]
    flags.sort(key=lambda name: not marks(name, "state"))
    if not flags:
        return None
    raised = {name: max(table.labels(name), key=str.lower) for name in flags}
    answers = [
        Answer(f"Only {x} = {y}", "the other steps did not happen", options={"where": f"{x}={y}"})
        for x, y in raised.items()
    ]
    every = Answer("Every row", "each is a step that happened", options={"where": NONE})
    answers.insert(len(answers) if marks(flags[0], "state") else 0, every)
    question = (
        f"Each row of {reading.name} is a step from '{reading.columns[0]}' to "
        f"'{reading.columns[1]}'. Does {listed(flags)} say whether it happened?"
    )
    return ChoiceError(question, "where", answers)


def _restart(reading: Reading) -> ChoiceError | None:
    """A column that counts the rows and begins again, where another column changes."""
    table, times = reading.table, reading.data.times
    if not table or reading.data.layout != "long" or not reading.by_row or (times and times.unit):
        return None
    free = [x for x in reading.leftovers[: traits.SEARCHED] if not date_part(x) or not times]
    if len(free) < 2:
        return None
    before, after = traits.neighbours(table, reading.subject)
    for name in (x for x in free if all(map(str.isdecimal, table.sample(x))) and len(after) > 5):
        codes, labels = table.factor(name)
        values = np.append(table.parse(labels, table.name), np.nan)[codes]
        again = values[after] - values[before] != 1
        if not 0 < again.mean() <= 0.4 or (values[after][again] != np.nanmin(values)).any():
            continue
        for outer in (x for x in free if x != name):
            if ((table.codes(outer)[after] != table.codes(outer)[before]) == again).all():
                nested = JOIN.join(filter(None, [reading.subject, outer]))
                return ChoiceError(
                    f"In {reading.name}, '{name}' begins again with each '{outer}'. Does a new "
                    "sequence begin there?",
                    "subject",
                    [
                        answer("subject", nested, f"each '{outer}' is a sequence"),
                        answer("subject", reading.subject or NONE, "the sequence runs on"),
                    ],
                )
    return None


def _strangers(reading: Reading) -> ChoiceError | None:
    """Rows that were chained in the file's order, though each names another subject."""
    table = reading.table
    if not table or not reading.by_row or reading.subject or reading.data.detected.get("time"):
        return None
    for name in traits.by_name(reading.leftovers[: traits.SEARCHED], "subject", SURE):
        if name.lower() != "id":  # which may only number the rows
            return ChoiceError(
                f"Each row of {reading.name} has its own '{name}', and there are no times. A chain "
                "needs several observations of one subject. Do the rows follow one another?",
                "subject",
                [answer("subject", NONE, "the rows are one sequence, in the file's order")],
            )
    return None
