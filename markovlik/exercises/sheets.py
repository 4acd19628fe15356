"""A class's exercises: a sheet for each seed, the same with the working, and a table of answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2
import pandas as pd

from markovlik.common import Progress, reports_progress, silent, stages
from markovlik.exercises import EXERCISES, exercise
from markovlik.exercises.base import Exercise


@dataclass(frozen=True, eq=False)
class Sheets:
    """The `exercises` by seed, and then by lesson."""

    exercises: dict[int, dict[str, Exercise]]

    @property
    def answers(self) -> pd.DataFrame:
        """A row for each seed and lesson, with the lowest and the highest answer that count."""
        rows = [
            (seed, lesson, task.answer, *task.accepted)
            for seed, tasks in self.exercises.items()
            for lesson, task in tasks.items()
        ]
        return pd.DataFrame(rows, columns=["seed", "lesson", "answer", "lowest", "highest"])

    def html(self, *, working: bool) -> str:
        """One file to print, in which each seed begins a page."""
        template = (files(__package__) / "sheets.html").read_text(encoding="utf-8")
        numbers = {lesson: number for number, lesson in enumerate(EXERCISES, 1)}
        return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
            sheets=self.exercises, numbers=numbers, working=working
        )


@reports_progress
def sheets(
    seeds: Sequence[int], lessons: Iterable[str] | None = None, *, progress: Progress = silent
) -> Sheets:
    """The exercises of these lessons, or of all, for each seed.

    >>> sheets([7, 8], ["loss", "enough"]).answers.shape
    (4, 5)
    """
    lessons, drawn = list(lessons or EXERCISES), {}
    for seed, report in stages(progress, seeds):
        drawn[seed] = {lesson: exercise(lesson, seed) for lesson in lessons}
        report(1)
    return Sheets(drawn)
