"""The guided lessons, by their name in the URL. The tests check every claim in their texts."""

from markovlik.ui.lessons import (
    composite,
    efficiency,
    experiments,
    lattice,
    noise,
    objectives,
    weather,
)

LESSONS = {
    "chain": weather.FIRST,
    "onegin": objectives.ONEGIN,
    "windows": objectives.WINDOWS,
    "loss": efficiency.LOSS,
    "longer": efficiency.LONGER,
    "noise": noise.THROUGH_NOISE,
    "wrong": experiments.WRONG,
    "composite": composite.PIECES,
    "enough": experiments.ENOUGH,
    "lattice": lattice.WHY_NOT_ML,
}
