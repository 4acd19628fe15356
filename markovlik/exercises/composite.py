"""An exercise on the weights by lag of a composite likelihood."""

import numpy as np

from markovlik.exercises.base import Exercise


def weight_of_steps(rng: np.random.Generator) -> Exercise:
    """A window of m sites has m − 1 steps, and a site between two given ones has 2."""
    sites = int(rng.integers(3, 8))
    window, between, apart = (rng.choice(np.arange(11, 100), 3, replace=False) / 10).tolist()
    answer = window * (sites - 1) + 2 * between
    return Exercise(
        f"A method for a chain gives the weight {window:g} to the joint law of {sites} neighbours, "
        f"{between:g} to the law of a site given both its neighbours, and {apart:g} to the joint "
        "law of two sites that lie 2 apart.",
        "In a long run, what weight does it come to at lag 1?",
        answer,
        [
            f"The law of {sites} neighbours is π times {sites - 1} steps.",
            "A site given both its neighbours is 2 steps over one move of lag 2. The pair that "
            "lies 2 apart is π times one move of lag 2, and has no step.",
            f"So lag 1 has the weight {window:g} × {sites - 1} + {between:g} × 2 = {answer:.1f}.",
        ],
        slips={
            f"{sites} neighbours have only {sites - 1} steps between them.": answer + window,
            "The site in the middle has a step on each side.": answer - between,
            "A pair 2 apart counts at lag 2, and not as two steps.": answer + 2 * apart,
        },
    )
