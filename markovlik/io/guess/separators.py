"""Which mark parts the states of a record that is written on one line, or in one cell."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from markovlik.io.questions import NONE

Splitter = Callable[[str], list[str]]

ARROW = re.compile(r"\s*(?:[-=]*>+|→)\s*")
SEPARATORS = {
    ",": re.compile(r"\s*[,;|\t]\s*"),
    "/": re.compile(r"\s*/\s*"),
    "-": re.compile(r"\s*-\s*"),
    " ": re.compile(r"\s+"),
}
LIST = re.compile(r"(?:\[|\{|c?\()([^\[\]{}]*)[\])}]")
"""As Python, R, JSON and SQL print one."""
ITEM = r"""\s*(?:np\.\w+\()?(?:'([^']*)'|"([^"]*)"|([^%s,()]+))\)?"""
SPELL = re.compile(r"\(([^(),]+), ?(\d{1,4})\)")
SPELLS = re.compile(rf"{SPELL.pattern}(-{SPELL.pattern})*")
"""States with their durations, as TraMineR writes them: (school,4)-(work,7)."""


def split_at(mark: str, record: str) -> list[str]:
    """A record's states, between the marks that the user named.

    >>> split_at(">", "a -> b > c"), split_at(" ", "on-air  news"), split_at(NONE, "a > b")
    (['a', 'b', 'c'], ['on-air', 'news'], ['a > b'])
    """
    if mark == NONE:
        return [record]
    if mark == ">":
        return ARROW.split(record)
    return record.split() if mark == " " else [x.strip() for x in record.split(mark)]


def are_compounds(parts: Iterable[list[str]]) -> bool:
    """Whether different labels, given in their parts, are short sequences of those parts.

    Half of them must be made wholly of parts that others have too. And some part must both lead
    and follow, as none does in "light rain", "heavy rain", "light snow" and "heavy snow".

    >>> are_compounds([["a", "b"], ["b", "c"], ["a", "c"]]), are_compounds([["a", "b"], ["b"]])
    (True, False)
    """
    parts = list(parts)
    holders = Counter(part for label in parts for part in set(label))
    several = [label for label in parts if len(label) > 1 and all(label)]
    shared = sum(all(holders[part] > 1 for part in label) for label in several)
    leading = {part for label in several for part in label[:-1]}
    following = {part for label in several for part in label[1:]}
    return 2 * shared >= len(parts) and bool(leading & following)


def splitter(records: list[str], sep: str | None = None) -> Splitter | None:
    """What splits a record into its states: `sep`, or else what the records show.

    An arrow is a separator if some state is on both sides of it, as "age > 65" is not. A name may
    hold any other mark, so of those that could be one, the one that gives the fewest states is.
    """
    if sep is not None:
        return None if sep == NONE else partial(split_at, sep)
    records = [x.strip() for x in list(dict.fromkeys(records))[:1_000]]
    if any(")-(" in x for x in records) and all(map(SPELLS.fullmatch, records)):
        return _spelled_out
    if records and all(map(LIST.fullmatch, records)):
        item = re.compile(ITEM % ("" if any("," in x for x in records) else r"\s"))
        if max(len(item.findall(x[:1_000])) for x in records) > 2 or "'" in "".join(records):
            return partial(_items, item)
    records = [x[:10_000] for x in records]
    split = [ARROW.split(x.rstrip("> ")) for x in records if "<" not in x]  # which is markup
    later = {token for parts in split if parts[0] for token in parts[1:] if token}
    if later & {token for parts in split for token in parts[:-1] or parts}:
        return ARROW.split
    if any(re.match(r"\d{4}-\d\d|\d+[-/]\d+[-/]\d\d", record) for record in records[:5]):
        return None
    sizes = {mark: size for mark in SEPARATORS if (size := _states_under(mark, records[:200]))}
    return partial(_between, SEPARATORS[min(sizes, key=sizes.__getitem__)]) if sizes else None


def _states_under(mark: str, records: list[str]) -> int:
    """How many states there would be if this mark were the separator; 0 if it cannot be."""
    split = [SEPARATORS[mark].split(record) for record in records]
    tokens = [token for parts in split for token in parts]
    states = len(set(tokens))
    repeats = any(len(set(parts)) < len(parts) > 2 and all(parts[:-1]) for parts in split)
    few = states <= len(tokens) / 2 or mark == ","
    # A name may be a phrase, so spaces part only records that are far longer than one.
    long = len(tokens) >= (8 if mark == " " else 2.5) * len(split)
    if repeats and few and (long or states < len(split)):
        return states
    paths = mark != " " and max(map(len, split), default=0) > 2 and are_compounds(split)
    return states if paths else 0


def _between(mark: re.Pattern[str], record: str) -> list[str]:
    return mark.split(record.rstrip(",;|"))


def _items(item: re.Pattern[str], record: str) -> list[str]:
    return ["".join(x) for x in item.findall(record.strip().removeprefix("c")[1:-1].strip())]


def _spelled_out(record: str) -> list[str]:
    return [state for state, duration in SPELL.findall(record) for _ in range(int(duration))]
