"""A finished reading, as the gate sees it, and the answers that every question shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markovlik.data.dataset import Data
from markovlik.io.guess import traits
from markovlik.io.guess.headers import date_part
from markovlik.io.options import Options
from markovlik.io.questions import Answer, ChoiceError
from markovlik.io.states import as_labels, merges_from, missing_among
from markovlik.io.table import TextTable
from markovlik.text import listed


@dataclass(frozen=True)
class Reading:
    """What a file became, before missing values and merges. Text has no `table`."""

    name: str
    data: Data
    options: Options
    table: TextTable | None = None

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
        if len(self.columns) > 1 or self.data.layout == "column":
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


def _doubt(table: TextTable, name: str) -> tuple[bool, bool, bool]:
    """A key that sorts columns, the likeliest to hold states first."""
    timing = traits.names_a_time(name) or traits.is_dates(table, name) or bool(date_part(name))
    idle = timing or table.numbers_rows(name) or len(table.labels(name)) < 2
    return idle, not traits.could_be_states(table, name), table.is_numeric(name)
