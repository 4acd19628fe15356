"""Do the states look like states? Each check gives the question to ask, or None."""

import re
from difflib import get_close_matches

import numpy as np

from markovlik.data import Sequences
from markovlik.data.labels import spellings
from markovlik.io.classes import are_measurements
from markovlik.io.guess.gate.reading import Reading
from markovlik.io.guess.headers import DATE, is_called, marks
from markovlik.io.guess.separators import are_compounds, split_at
from markovlik.io.questions import Answer, ChoiceError, answer
from markovlik.io.times import DAY, MONTH
from markovlik.io.values import is_number
from markovlik.text import listed

CODE = re.compile(r"-\d+|7+|8+|9+[5-9]?")
"""What surveys write for a refusal, or for no answer."""
NO_VALUE = re.compile(
    r"\W*(missing|n\W?a|n\W?d|nan|null|-?inf(inity)?|no data|blank)\W*|[.:?_]+", re.I
)
PIECE = re.compile(r"""\[\d+\]|[(\[{].*[,'"].*[)\]}]""")
"""A position as R prints it, or a list in brackets."""
INTERVAL = re.compile(r"[(\[][^,]*(\d|inf), ?[-+]?([\d.]+\S*|inf)[)\]]", re.I)
"""A class as R's and pandas' cut name it."""


def seen_once(reading: Reading) -> ChoiceError | None:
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


def brackets(reading: Reading) -> ChoiceError | None:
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


def compounds(reading: Reading) -> ChoiceError | None:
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


def counter(reading: Reading) -> ChoiceError | None:
    """States that only count on, as a day's number does, or that are the calendar's own words."""
    states, pairs = list(reading.counts), reading.data.counts(2)
    # Each leads to one other and no more, as the names of visits do.
    fixed = (np.count_nonzero(pairs, axis=1) <= 1).all() and not np.trace(pairs)
    alike = len(set(np.diff(reading.data.starts))) <= 1  # a funnel's records differ in length
    fixed = fixed and alike and pairs.sum() >= 20 and len(states) > 2 and bool(reading.leftovers)
    if len(states) < 5 and not fixed:
        return None
    timing = fixed or all(x.lower() in MONTH | DAY or DATE.fullmatch(x) for x in states)
    onward = np.trace(pairs, 1) + pairs[-1, 0]
    # Stages of a disease also go only onward, but they are few, and they last.
    steps = pairs.sum() - (np.trace(pairs) if len(states) >= 12 else 0)
    if not timing and not (all(map(is_number, states)) and onward >= 0.9 * steps > 0):
        return None
    return reading.ask(
        f"The values in {reading.place} follow one another in a fixed order, like times or "
        f"identifiers: {listed(states, 4)}. Which column holds the states?"
    )


def many_numbers(reading: Reading) -> ChoiceError | None:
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


def standstill(reading: Reading) -> ChoiceError | None:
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


def misnamed(reading: Reading) -> ChoiceError | None:
    if len(reading.columns) != 1 or not is_called(reading.columns[0], "subject", "time"):
        return None
    if reading.data.layout == "column":  # such as t, above the only column
        return None
    return reading.ask(
        f"The states were taken from {reading.place}, which is named like a subject or a time. "
        "Is the column of states missing?"
    )


def slips(reading: Reading) -> ChoiceError | None:
    """Labels that come once, and are a slip of the hand away from a common one."""
    if len(reading.counts) > 50 or not isinstance(reading.data, Sequences):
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
        f"{listed(list(slips.values()))}. Is it a typing error?",
        "merge",
        [merge, keep],
    )


def _plain(label: str) -> str:
    return re.sub(r"<[^>]*>|&\w+;|\W", "", label).casefold()


def stray_codes(reading: Reading) -> ChoiceError | None:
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
    """Words among numbers, a few numbers among words, and numbers off the others' scale."""
    numbers = {x: int(x) for x in states if re.fullmatch(r"-?\d{1,9}", x)}
    # A class such as "6+" or "3 or more" is no stray, unless it comes only once.
    words = [x for x, n in states.items() if not re.search(r"\d", x) or (n == 1 and " " in x)]
    if len(words) > 1 and 10 * sum(states[x] for x in numbers) < sum(states[x] for x in words):
        return list(numbers)
    if (
        len(numbers) + len(words) < len(states)
        or len(numbers) < 2
        or len(words) > min(len(numbers), 5)
    ):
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
