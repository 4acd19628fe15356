"""Could anything that was left over change the answer? Each check gives a question, or None."""

import re

import numpy as np
from scipy.sparse.csgraph import connected_components

from markovlik.io.guess import layouts, traits
from markovlik.io.guess.gate.reading import Reading
from markovlik.io.guess.headers import ANY, SURE, date_part, is_called, marks
from markovlik.io.options import JOIN
from markovlik.io.questions import ALL, NONE, Answer, ChoiceError, answer
from markovlik.io.values import is_number
from markovlik.text import listed


def odd_column(reading: Reading) -> ChoiceError | None:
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


def longer_series(reading: Reading) -> ChoiceError | None:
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


def further_waves(reading: Reading) -> ChoiceError | None:
    """Columns of the same words as those that were read, which their names left out."""
    table, states = reading.table, set(reading.data.states)
    if not table or reading.data.layout not in ("wide", "columns") or not _are_words(states):
        return None
    alike = [
        x for x in reading.leftovers if len(seen := set(table.sample(x))) > 1 and seen <= states
    ]
    if not alike:
        return None
    every = [x for x in table.columns if x in alike or x in reading.columns]
    return ChoiceError(
        f"{listed(alike, 4)} of {reading.name} hold the same states as "
        f"{listed(reading.columns, 4)}. Do they belong to the sequences?",
        "state",
        [Answer("They do", options={"state": every}), reading.as_read("they are covariates")],
    )


def _are_words(labels: set[str]) -> bool:
    """Whether labels are so particular that two columns would not share them by chance."""
    return not any(is_number(x) or x.lower() in layouts.ANSWERS for x in labels)


def one_sided(reading: Reading) -> ChoiceError | None:
    """A matrix whose rows and columns have hardly a label in common."""
    pairs = reading.data.counts(2)
    left, entered = pairs.any(axis=1), pairs.any(axis=0)
    if len(pairs) < 5 or 4 * (left & entered).sum() >= (left | entered).sum():
        return None
    return ChoiceError(
        f"{reading.name} was taken for a matrix of counts, but its rows and its columns name "
        "different things. What is it?",
        "layout",
        {layout: layouts.MEANINGS[layout] for layout in ("wide", "columns", "counts")},
    )


def second_column(reading: Reading) -> ChoiceError | None:
    """Another column of the same labels: a second series, or the state at a row's other end."""
    if not (table := reading.table) or not reading.by_row:
        return None
    state = reading.columns[0]
    own, labels = table.column(state), table.labels(state)
    worded = _are_words(labels)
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


def rival_words(reading: Reading) -> ChoiceError | None:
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


def paths_in_a_log(reading: Reading) -> ChoiceError | None:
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


def flag(reading: Reading) -> ChoiceError | None:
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


def islands(reading: Reading) -> ChoiceError | None:
    """Sets of states that never lead to one another, and a column that says which set it is."""
    table, pairs = reading.table, reading.data.counts(2)
    if not table or not (reading.by_row or reading.data.layout == "pairs"):
        return None
    seen = pairs.any(axis=0) | pairs.any(axis=1)
    count, island = connected_components(pairs[np.ix_(seen, seen)], connection="weak")
    if np.count_nonzero(np.bincount(island) > 1) < 2:
        return None
    for name in reading.leftovers[: traits.SEARCHED]:
        kinds = table.factor(name)[1]
        if 1 < len(kinds) <= count and traits.is_fixed(table, reading.columns[0], name):
            answers = [Answer(f"Only {x}", options={"where": f"{name}={x}"}) for x in kinds]
            return ChoiceError(
                f"In {reading.name}, each '{name}' has states of its own, which never lead to "
                "those of another. Which rows should be read?",
                "where",
                [*answers, Answer("Every row", options={"where": NONE})],
            )
    return None


def numbered_columns(reading: Reading) -> ChoiceError | None:
    """Columns that were taken for sequences, though their names may be days or hours."""
    names = reading.columns
    if reading.data.layout != "columns" or not all(re.match(r"\d\d?\b", x) for x in names):
        return None
    return ChoiceError(
        f"The columns of {reading.name} are numbered, from '{names[0]}' to '{names[-1]}', as days "
        "or hours would be. Does each row hold a sequence, or each column?",
        "layout",
        [
            answer("layout", "wide", layouts.MEANINGS["wide"]),
            answer("layout", "columns", layouts.MEANINGS["columns"]),
        ],
    )


def stretches(reading: Reading) -> ChoiceError | None:
    """With no times, a column that numbers parts of each subject's rows, such as sessions."""
    table, subject = reading.table, reading.subject
    if not table or not reading.by_row or not subject or reading.data.detected.get("time"):
        return None
    before, after = traits.neighbours(table, subject)
    for name in reading.leftovers[: traits.SEARCHED]:
        codes = table.codes(name)
        changes = np.count_nonzero(codes[before] != codes[after])
        # A part never comes back, and holds several rows.
        parts = traits.combinations(table, subject, name) - traits.combinations(table, subject)
        if len(table.labels(subject)) <= changes == parts <= len(after) / 3 and codes.min() >= 0:
            return _nested(reading, name, f"each '{subject}' has its rows in blocks by '{name}'")
    return None


def _nested(reading: Reading, outer: str, finding: str) -> ChoiceError:
    nested = JOIN.join(filter(None, [reading.subject, outer]))
    return ChoiceError(
        f"In {reading.name}, {finding}. Does a new sequence begin with each '{outer}'?",
        "subject",
        [
            answer("subject", nested, f"each '{outer}' is a sequence"),
            answer("subject", reading.subject or NONE, "the sequence runs on"),
        ],
    )


def restart(reading: Reading) -> ChoiceError | None:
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
                return _nested(reading, outer, f"'{name}' begins again where '{outer}' changes")
    return None


def owners(reading: Reading) -> ChoiceError | None:
    """Rows that were merged into one line of time, though the file keeps them in blocks."""
    table, time = reading.table, reading.data.detected.get("time")
    if not table or not reading.by_row or reading.subject or not time:
        return None
    names = [x for x in reading.leftovers[: traits.SEARCHED] if traits.in_blocks(table, x)]
    names = [x for x in names if 1 < len(table.labels(x)) <= len(table.cells) / 2]
    if not names or (times := traits.as_times(table, time, None)) is None:
        return None
    in_time = np.argsort(times.values, kind="stable")
    for name in names:
        if np.count_nonzero(np.diff(table.codes(name)[in_time])) >= 2 * len(table.labels(name)):
            return _nested(
                reading, name, f"the rows come in blocks by '{name}', whose times overlap"
            )
    return None


def strangers(reading: Reading) -> ChoiceError | None:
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
