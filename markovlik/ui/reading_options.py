"""The controls that override the reader's guesses, one for each option of `mk.read`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from markovlik.data import Data
from markovlik.errors import DataError
from markovlik.io import CODINGS, LAYOUTS, ChoiceError
from markovlik.io.questions import NONE
from markovlik.text import split
from markovlik.ui import kit

MOST_LISTED = 2000
"""Entries in a menu. Others can be typed."""
_WIDTH = 220
_MENUS = {
    "layout": (
        "Layout",
        "column: one sequence. long: a row for each observation. wide: a row for each sequence. "
        "columns: a column for each. pairs: from and to. counts: a matrix. text: one sequence. "
        "lines: a sequence on each line.",
    ),
    "sheet": ("Sheet", "The sheet of the workbook that holds the data."),
    "subject": ("Subject column", "It says which sequence a row belongs to."),
    "time": ("Time column", "It puts the rows in order. A skipped step breaks the sequence."),
    "state": ("State column", "It holds the states."),
    "group": ("Group column", "Groups are tested for having the same transition matrix."),
    "dates": ("Dates", "The order of the parts of a date such as 03/04/2024."),
    "coding": ("Coding", "What one symbol is. “vowels” codes prose as vowel or consonant."),
}
_TYPED = {
    "states": (
        "States, in order",
        "All the states with commas between them, unseen ones too. Quote a name that has a comma.",
        "low, middle, high",
    ),
    "missing": (
        "Missing values",
        "The markers of a missing value, in place of the usual ones. A lone comma means none.",
        "NA, NaN, NULL, ., ?",
    ),
    "merge": (
        "Merge states",
        "Old names, an arrow and the new name. Put a semicolon between two merges.",
        "A, G -> purine; C, T -> pyrimidine",
    ),
}


@dataclass
class Form:
    """What the user has overridden, and what could be. Both outlive the widgets and any error."""

    prefix: str = "read"
    values: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)
    detected: dict[str, Any] = field(default_factory=dict)

    def options(self) -> dict[str, Any]:
        """The overrides as arguments of `mk.read`, less a list that awaits its second pick."""
        options = dict(self.values)
        for name in {"states", "missing"} & options.keys():
            options[name] = split(options[name])
        if "merge" in options:
            options["merge"] = _merges(options["merge"])
        unfinished = [
            x for x in ("sites", "state") if type(v := options.get(x)) is list and not v[1:]
        ]
        return {name: value for name, value in options.items() if name not in unfinished}

    def learn(self, data: Data) -> None:
        known = self.choices.get("state", [])
        self.detected, self.choices = data.detected, dict(data.choices)
        if isinstance(columns := data.detected.get("state"), list):
            self.choices["state"] = [
                *dict.fromkeys(known + columns + self.choices.get("group", []))
            ]
        if "dates" in data.detected:
            self.choices["dates"] = ["day first", "month first", "year first"]

    def offer_columns(self, columns: list[str]) -> None:
        self.choices = {"subject": [*columns, NONE], "time": [*columns, NONE], "state": columns}

    def ask(self, error: ChoiceError) -> None:
        """The reader's question, with its answers in a menu."""
        self.choices[error.option] = error.choices
        kit.say(error.question, "info")
        self._control(
            st.selectbox,
            error.option,
            "Your answer",
            None,
            place="question",
            options=error.choices[:MOST_LISTED],
            index=None,
            width=300,
            help="The file does not settle this. You can change the answer later.",
        )

    def draw(self) -> None:
        choices = self.choices or {"coding": CODINGS}
        if not self.detected:
            choices = choices | {"layout": LAYOUTS}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for name, (label, about) in _MENUS.items():
                if list in (type(self.detected.get(name)), type(self.values.get(name))):
                    about = "Two or more columns that hold the states, in order."
                    self._several(name, "State columns", choices.get(name, []), about)
                elif name in choices or name in self.values:
                    self._menu(name, label, choices.get(name, []), about)
            self._numbers()
            if len(choices.get("records", [])) > 1:
                self._records(choices)
        with st.container(horizontal=True):
            for name, (label, about, example) in _TYPED.items():
                typed = self.values.get(name, "")
                looks = {"value": typed, "placeholder": example, "help": about, "width": 300}
                self._control(st.text_input, name, label, typed, **looks)

    def sites(self, place: str = "form") -> None:
        """The two records of an alignment to compare. A page may show this a second time."""
        about = (
            "Two aligned records. Each site is then one step from the first to the second, "
            "which gives substitution rates and the evolutionary distance."
        )
        label = "Down the sites: from, to" if place == "form" else "Distance between two records"
        self._several("sites", label, self.choices["sites"], about, 2, place)

    def _numbers(self) -> None:
        boxes: dict[str, tuple[str, str, float]] = {
            "header": ("Line of the column names", "Counted from 1; 0 if there are none.", 0),
            "step": ("Time between steps", "Any other gap breaks the sequence. Dates: days.", 0.0),
        }
        for name, (label, about, least) in boxes.items():
            if name in self.detected or name in self.values or not self.detected:
                value = self.values.get(name)
                looks = self._looks(name, about, min_value=least, value=value)
                self._control(st.number_input, name, label, value, **looks)

    def _records(self, choices: dict[str, list[str]]) -> None:
        self._several("records", "Records", choices["records"], "The records to read.")
        if "sites" in choices:
            self.sites()
            about = "Read all of a set of near-identical records. Errors are then too small."
            pool = self.values.get("pool", False)
            self._control(st.toggle, "pool", "Pool records", pool, value=pool, help=about)

    def _menu(self, name: str, label: str, options: list[str], about: str) -> None:
        value = self.values.get(name)
        options = list(dict.fromkeys(options[:MOST_LISTED] + ([] if value is None else [value])))
        index = None if value is None else options.index(value)
        looks = self._looks(name, about, options=options, index=index)
        self._control(st.selectbox, name, label, value, **looks)

    def _several(
        self,
        name: str,
        label: str,
        options: list[str],
        about: str,
        most: int | None = None,
        place: str = "form",
    ) -> None:
        value = self.values.get(name, [])
        value = [value] if isinstance(value, str) else value
        self._control(
            st.multiselect,
            name,
            label,
            value,
            place,
            options=list(dict.fromkeys([*options[:MOST_LISTED], *value])),
            default=value,
            max_selections=most,
            accept_new_options=len(options) > MOST_LISTED,
            **self._looks(name, about, width=300),
        )

    def _looks(self, name: str, about: str, **more: Any) -> dict[str, Any]:
        found = self.detected.get(name)
        found = ", ".join(found[:4]) + "…" * (len(found) > 4) if type(found) is list else found
        unset = {"records": "all", "sites": "choose two records"}.get(name, "not set")
        hint = unset if found is None else f"{found} (detected)"
        return {"placeholder": hint, "help": about, "width": _WIDTH} | more

    def _control(
        self,
        widget: Callable[..., Any],
        name: str,
        label: str,
        shown: Any,
        place: str = "form",
        **looks: Any,
    ) -> None:
        """A widget that writes to `values`. It follows them when they change elsewhere."""
        key = f"{self.prefix}_{place}_{name}" + "_list" * (widget == st.multiselect)
        if key in st.session_state and st.session_state[key] != shown:
            st.session_state[key] = shown
        widget(label, key=key, on_change=lambda: self._set(name, st.session_state[key]), **looks)

    def _set(self, name: str, value: Any) -> None:
        if name in ("layout", "sheet"):  # the columns and their roles may all be different
            for other in ("subject", "time", "state", "group", "dates", "step", "coding"):
                self.values.pop(other, None)
        self.values[name] = value
        if value is None or value is False or value in ("", []):
            del self.values[name]


def call_arguments(options: Mapping[str, object]) -> list[str]:
    """Keyword arguments as Python."""
    return [f"{name}={value!r}" for name, value in options.items()]


def _merges(text: str) -> dict[str, list[str]]:
    merges: dict[str, list[str]] = {}
    for merge in filter(str.strip, text.split(";")):
        old, _, new = merge.replace("→", "->").rpartition("->")
        if not split(old) or not new.strip():
            raise DataError(f"Write a merge as 'old, other -> new', not as {merge.strip()!r:.80}.")
        merges.setdefault(new.strip(), []).extend(split(old))
    return merges
