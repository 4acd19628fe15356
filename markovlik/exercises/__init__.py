"""An exercise for each lesson, on numbers or data drawn from a seed."""

import zlib
from collections.abc import Callable

import numpy as np

from markovlik.common import whole
from markovlik.errors import MarkovlikError
from markovlik.exercises import composite, efficiency, experiments, noise, objectives
from markovlik.exercises.base import Exercise
from markovlik.limits import MAX_EXERCISE_SEED
from markovlik.text import listed

EXERCISES: dict[str, Callable[[np.random.Generator], Exercise]] = {
    "chain": objectives.weather,
    "onegin": objectives.triples,
    "windows": objectives.pseudo_likelihood,
    "loss": efficiency.lone_symbols,
    "longer": efficiency.window_length,
    "noise": noise.misreading,
    "wrong": experiments.one_chance,
    "composite": composite.weight_of_steps,
    "enough": experiments.study_length,
    "lattice": efficiency.block_cost,
}
"""By the lesson's name in the URL, in the order of the lessons."""


def exercise(lesson: str, seed: int = 1) -> Exercise:
    """The exercise that ends a lesson, as the dashboard sets it for this seed.

    Parameters
    ----------
    lesson : str
        The lesson's name in its link, such as "onegin".
    seed : int
        Any whole number that a student can call their own.

    Examples
    --------
    >>> import markovlik as mk
    >>> task = mk.exercise("enough", seed=7)
    >>> task.check(task.answer).right, task.check("1/3").right
    (True, False)
    """
    if not isinstance(lesson, str) or lesson not in EXERCISES:
        known = listed(list(EXERCISES), most=len(EXERCISES))
        raise MarkovlikError(f"There is no lesson {lesson!r:.60}. The lessons are {known}.")
    entropy = [whole("seed", seed, 0, MAX_EXERCISE_SEED), zlib.crc32(lesson.encode())]
    return EXERCISES[lesson](np.random.default_rng(entropy))
