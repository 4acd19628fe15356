"""An exercise on a chain seen through noise."""

import numpy as np

from markovlik.exercises.base import Exercise


def misreading(rng: np.random.Generator) -> Exercise:
    """With α = β, symbols h apart have the correlation (1 − 2e)² (1 − 2α)ʰ."""
    switch, error = int(rng.integers(4, 16)) / 100, int(rng.integers(17, 31)) / 100
    first, second = (round((1 - 2 * error) ** 2 * (1 - 2 * switch) ** lag, 4) for lag in (1, 2))
    memory = second / first
    kept = first / memory
    answer = (1 - kept**0.5) / 2
    return Exercise(
        "A chain leaves either of its two states with chance α, and each state is misread with a "
        "chance e below ½. Recorded symbols h steps apart then have the correlation "
        f"(1 − 2e)² (1 − 2α)ʰ. In a very long record it is {first:.4f} for neighbours, and "
        f"{second:.4f} for symbols two steps apart.",
        "What is e?",
        answer,
        [
            "Neighbours alone give one number for two unknowns, so adjacent pairs are not enough.",
            f"Their ratio has no e in it: 1 − 2α = {second:.4f} / {first:.4f} = {memory:.4f}.",
            f"So (1 − 2e)² = {first:.4f} / {memory:.4f} = {kept:.4f}, and "
            f"e = (1 − √{kept:.4f}) / 2 = {answer:.4f}.",
        ],
        slips={
            "That is α, the chance of a switch.": (1 - memory) / 2,
            "Both symbols of a pair can be misread, so take a square root.": (1 - kept) / 2,
            "That blames the noise for all that neighbours lose. The chain switches too.": (
                (1 - first**0.5) / 2
            ),
        },
    )
