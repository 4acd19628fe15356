"""An exercise: a question with one number for its answer, and the marking of a typed answer.

An answer x is right if |x − answer| ≤ tolerance × |answer|. What is typed is read as a formula
(formula.py), so it may hold arithmetic and is never executed.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from markovlik import formula
from markovlik.errors import MarkovlikError, ModelError
from markovlik.limits import MAX_FORMULA_CHARACTERS
from markovlik.summary import Section

_THOUSANDS = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:[,.' ]\d{3})+(?!\d)")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_SPELLINGS = {"%": "/100", "÷": "/", "²": "^2", "³": "^3", "ln(": "log("}


@dataclass(frozen=True)
class Mark:
    """A typed answer as it was read, whether it is right, and the hint for a known slip."""

    value: float
    right: bool
    hint: str = ""

    def __str__(self) -> str:
        if self.right:
            return f"Yes, {self.value:,.6g} is right."
        return f"{self.value:,.6g} is not it. {self.hint}".strip()


@dataclass(frozen=True, eq=False)
class Exercise:
    """Printed, it shows only what a student gets, without the answer and the working.

    Attributes
    ----------
    scene : the situation, with this seed's numbers.
    question : what is asked for. It is one number, which is not 0.
    working : the steps to the answer, each a sentence or two.
    data : a table that the scene refers to.
    slips : by its hint, the number to which a common mistake leads.
    tolerance : how far off a right answer may be, as a share of the answer.
    """

    scene: str
    question: str
    answer: float
    working: Sequence[str]
    data: pd.DataFrame | None = None
    slips: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 0.01

    @property
    def given(self) -> Section:
        """The data, as a section that is empty if there are none."""
        return Section("", table=self.data)

    @property
    def accepted(self) -> tuple[float, float]:
        """The lowest and the highest answer that count as right."""
        slack = self.tolerance * abs(self.answer)
        return self.answer - slack, self.answer + slack

    @property
    def precision(self) -> str:
        """How close an answer must be, in words."""
        if not self.tolerance:
            return "Give a whole number."
        return f"Keep enough digits to be within {100 * self.tolerance:g}%."

    def check(self, typed: str | float) -> Mark:
        """Mark a number, or text such as "0.25", "0,25", "25%" or "α = 1/4"."""
        value = min(_readings(str(typed)), key=lambda reading: abs(reading - self.answer))
        if self._near(value, self.answer):
            return Mark(value, True)
        hints = (hint for hint, slip in self.slips.items() if self._near(value, slip))
        return Mark(value, False, next(hints, ""))

    def __str__(self) -> str:
        asked = f"{self.question} {self.precision}"
        return Section("Exercise", self.scene, self.data, [asked]).to_text()

    def _near(self, value: float, target: float) -> bool:
        return abs(value - target) <= self.tolerance * abs(target)


def _readings(typed: str) -> list[float]:
    """The values that a text can have: "2,700" is 2700 in some countries, and 2.7 in others."""
    if len(typed) > MAX_FORMULA_CHARACTERS:
        raise MarkovlikError(f"An answer can have at most {MAX_FORMULA_CHARACTERS} characters.")
    text = " ".join(re.split("[=≈]", typed)[-1].split())
    for sign, spelling in _SPELLINGS.items():
        text = text.replace(sign, spelling)
    grouped = _THOUSANDS.sub(lambda number: re.sub(r"\D", "", number.group()), text)
    values = []
    for reading in (text, grouped):
        try:
            values.append(float(formula.parse(_DECIMAL_COMMA.sub(".", reading), [])({})))
        except ModelError:
            continue
    if not values:
        raise MarkovlikError(
            f"{typed!r:.60} cannot be read as a number. Type one with no words or units, such as "
            "0.25, or a sum such as 3/8 * (1 - 0.2)."
        )
    return values
