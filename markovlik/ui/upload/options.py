"""The controls that override a reader's guesses, one for each of its options.

An option is kept as text, as it is typed and as a URL holds it, and parsed when the file is read.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import streamlit as st

from markovlik.errors import DataError
from markovlik.io import ROLES
from markovlik.text import split

MOST_LISTED = 2000
"""Entries in a menu. Others can be typed."""


def _step(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _names(text: str) -> str | list[str]:
    names = split(text)
    return names[0] if len(names) == 1 else names


def _merges(text: str) -> dict[str, list[str]]:
    merges: dict[str, list[str]] = {}
    for merge in filter(str.strip, text.split(";")):
        old, _, new = merge.replace("→", "->").rpartition("->")
        if not split(old) or not new.strip():
            raise ValueError(merge)
        merges.setdefault(new.strip(), []).extend(split(old))
    return merges


class Option(NamedTuple):
    """A control's label, help and kind, the parser of its text, and what an empty one shows."""

    label: str
    about: str
    kind: Literal["menu", "several", "text", "switch"] = "menu"
    parse: Callable[[str], Any] = str
    example: str = "not set"


OPTIONS = {
    "layout": Option(
        "Layout",
        "column: one sequence. long: a row for each observation. wide: a row for each sequence. "
        "columns: a column for each. pairs: from and to. counts, probabilities: a matrix. "
        "text: one sequence. lines: a sequence on each line.",
    ),
    "sheet": Option(
        "Sheet", "The sheet of the workbook, or the object in R's file, with the data."
    ),
    "subject": Option("Subject column", "It says which sequence a row belongs to."),
    "time": Option("Time column", "It puts the rows in order."),
    "state": Option("State columns", "One, or in a wide table several.", "several", _names),
    "group": Option("Group column", "Groups are tested for having the same transition matrix."),
    "weight": Option("Times seen", "The column that says how many each row stands for."),
    "stop": Option("End of spell", "The column with the time at which a row's state ends."),
    "duration": Option("Length of spell", "The column that says how long a row's state lasts."),
    "totals": Option("Totals", "Whether a row or column that is the sum of the others is data."),
    "categorical": Option(
        "Categorical covariates",
        "Numeric columns whose values are codes for groups, such as a site's number.",
        "several",
        split,
    ),
    "row": Option("Rows", "In a list of cells, the column that gives each cell's row."),
    "column": Option("Columns", "In a list of cells, the column that gives each cell's column."),
    "value": Option("Values", "In a list of cells, the column that gives each cell's label."),
    "dates": Option("Dates", "The order of the parts of a date such as 03/04/2024."),
    "coding": Option("Coding", "What one symbol is. “vowels” codes prose as vowel or consonant."),
    "records": Option("Records", "The records to read.", "several", split, "all"),
    "sites": Option(
        "Down the sites: from, to",
        "Two aligned records. Each site is then one step from the first to the second, which "
        "gives substitution rates and the evolutionary distance.",
        "several",
        split,
        "choose two records",
    ),
    "pool": Option(
        "Pool records",
        "Read all of a set of near-identical records. Standard errors are then too small.",
        "switch",
        {"true": True}.__getitem__,
    ),
    "where": Option(
        "Keep only the rows with",
        "A column, = and the values to keep. Put a semicolon between two columns.",
        "text",
        example="status = 1",
    ),
    "events": Option(
        "Times of events",
        "Where each subject has one row: for each event, the column of its time, a colon, and the "
        "column that is 1 if it happened.",
        "text",
        split,
        "relapse_day: relapsed",
    ),
    "sep": Option(
        "Separator",
        "The mark between a table's cells, or between the states on a line or in a cell. "
        "“(none)” keeps each cell whole.",
        "text",
        example="; or > or space",
    ),
    "header": Option(
        "Line of the column names", "Counted from 1; 0 if there are none.", "text", int, "1"
    ),
    "step": Option(
        "Time between steps",
        "A number, in days for dates; any other gap breaks the sequence. “event” takes the rows "
        "in order of time whatever the gaps, and “weekday” lets Monday follow Friday.",
        "text",
        _step,
        "1, event or weekday",
    ),
    "cut": Option(
        "Cut measurements at",
        "The limits between classes, with commas between them. A value on a limit goes below it. "
        "Name the classes under “States, in order”.",
        "text",
        example="0.2, 5",
    ),
    "until": Option(
        "Stop a record at",
        "A record ends at its first of these states, which become absorbing.",
        "several",
        _names,
    ),
    "end": Option(
        "Other records end in",
        "A name for what happens where a record just stops. Without one, the record counts as "
        "censored.",
        "text",
        example="left",
    ),
    "states": Option(
        "States, in order",
        "All the states with commas between them, unseen ones too. Quote a name that has a comma. "
        "Of a grid's two labels, the second is +1.",
        "text",
        split,
        "low, middle, high",
    ),
    "missing": Option(
        "Missing values",
        "The markers of a missing value, in place of the usual ones. They apply to covariates too. "
        "A lone comma means none.",
        "text",
        split,
        "NA, NaN, NULL, ., ?",
    ),
    "merge": Option(
        "Merge states",
        "Old names, an arrow and the new name. Put a semicolon between two merges.",
        "text",
        _merges,
        "A, G -> purine; C, T -> pyrimidine",
    ),
    "encoding": Option(
        "Encoding", "Set it if letters come out garbled.", "text", example="cp1251 or shift_jis"
    ),
}
_OF_A_LAYOUT = (*ROLES, "totals", "dates", "step", "coding")
"""Options that mean nothing once the layout or the sheet changes."""


def arguments(texts: Mapping[str, str], accepted: Collection[str]) -> dict[str, Any]:
    """The options that a reader accepts, parsed."""
    parsed = {}
    for name in (name for name in texts if name in OPTIONS and name in accepted):
        option = OPTIONS[name]
        try:
            parsed[name] = option.parse(texts[name])
        except (ValueError, KeyError):
            raise DataError(
                f"“{option.label}” cannot be {texts[name]!r:.80}. Write it like this: "
                f"{option.example}"
            ) from None
    if len(parsed.get("sites", ())) == 1:  # the second record is yet to be picked
        del parsed["sites"]
    return parsed


def written(name: str, value: Any) -> str:
    """An option's value as the text that `arguments` reads."""
    if value is None or OPTIONS[name].kind == "switch":
        return "true" if value else ""
    if isinstance(value, Mapping) and name == "merge":
        return "; ".join(f"{written('states', [old])} -> {new}" for old, new in value.items())
    if OPTIONS[name].kind == "several" or isinstance(value, list):
        entries = map(str, value if isinstance(value, list) else [value])
        return ", ".join('"' + x.replace('"', '""') + '"' if {*x} & {*',"'} else x for x in entries)
    return str(value)


@dataclass(frozen=True)
class Form:
    """The controls for one upload and one reader. They write to `texts`, which is the upload's."""

    prefix: str
    texts: dict[str, str]
    accepted: Collection[str]
    detected: Mapping[str, Any]
    choices: Mapping[str, list[str]]

    def values(self, names: Collection[str]) -> dict[str, Any]:
        """Those of these options that the visitor has set, parsed."""
        return arguments(self.texts, names)

    def draw(self, without: Collection[str] = ()) -> None:
        offered = [
            name
            for name, option in OPTIONS.items()
            if name in self.accepted
            and name not in without
            and (name in self.texts or name in self.choices or option.kind == "text")
        ]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for name in offered:
                self.control(name)

    def control(self, name: str, label: str = "") -> None:
        """An option's control. With a label of its own, a page may show it a second time."""
        option, text = OPTIONS[name], self.texts.get(name, "")
        key = f"{self.prefix}_{name}_{label}"
        looks: dict[str, Any] = {
            "label": label or option.label,
            "key": key,
            "help": option.about,
            "on_change": lambda: self._change(name, st.session_state[key]),
        }
        shown = {"switch": bool(text), "text": text, "several": split(text), "menu": text or None}
        if st.session_state.get(key, shown[option.kind]) != shown[option.kind]:
            st.session_state[key] = shown[option.kind]  # it was changed by another control
        if option.kind == "switch":
            st.toggle(value=bool(text), **looks)
            return
        looks |= {"placeholder": self._hint(name), "width": 220}
        known = self.choices.get(name, [])[:MOST_LISTED]
        if option.kind == "text":
            st.text_input(value=text, **looks)
        elif option.kind == "several":
            looks["accept_new_options"] = len(known) == MOST_LISTED
            st.multiselect(
                options=[*dict.fromkeys(known + split(text))], default=split(text), **looks
            )
        else:
            entries = list(dict.fromkeys(filter(None, [*known, text])))
            st.selectbox(options=entries, index=entries.index(text) if text else None, **looks)

    def set(self, values: Mapping[str, Any]) -> None:
        """Change options. An empty value leaves its option to be detected."""
        for name, value in values.items():
            self.texts[name] = written(name, value)
            if not self.texts[name]:
                del self.texts[name]

    def _change(self, name: str, value: Any) -> None:
        stale = dict.fromkeys(_OF_A_LAYOUT) if name in ("layout", "sheet") else {}
        self.set(stale | {name: value})

    def _hint(self, name: str) -> str:
        found = self.detected.get(name)
        if isinstance(found, list) and len(found) > 4:
            found = [*found[:4], "…"]
        if found is not None and name not in self.texts:
            return f"{written(name, found)} (detected)"
        option = OPTIONS[name]
        return f"such as {option.example}" if option.kind == "text" else option.example
