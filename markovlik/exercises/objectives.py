"""Exercises on counting, and on what the three objectives read in a sequence."""

import math

import numpy as np
import pandas as pd

from markovlik.exercises.base import Exercise
from markovlik.io import as_data
from markovlik.models import two_state
from markovlik.numerics import chain
from markovlik.theory import teaching


def weather(rng: np.random.Generator) -> Exercise:
    """Estimate P from counts, and multiply its entries along a path."""
    while True:
        path = chain.sample(two_state().matrix(rng.uniform(0.25, 0.45, 2)), 30, rng=rng)[0]
        days = "".join("SR"[state] for state in path)
        pairs = np.bincount(2 * path[:-1] + path[1:], minlength=4)
        if pairs.min() >= 3:
            break
    sun_sun, sun_rain, rain_sun, rain_rain = pairs.tolist()
    sunny, rainy = sun_sun + sun_rain, rain_sun + rain_rain
    alpha, beta = sun_rain / sunny, rain_sun / rainy
    answer = (1 - alpha) * alpha * (1 - beta)
    return Exercise(
        f"Here are 30 simulated days of sun (S) and rain (R).\n{' '.join(days)}\n"
        "By counting, estimate α, the chance of rain after sun, and β, that of sun after rain. Now "
        "suppose that today is sunny.",
        "By your estimates, what is the chance that the next three days are sun, rain, rain?",
        answer,
        [
            f"Count the 29 moves: S→S {sun_sun} times, S→R {sun_rain}, R→S {rain_sun} and "
            f"R→R {rain_rain}.",
            f"Divide by the moves out of each state: α = {sun_rain}/{sunny} = {alpha:.4f} and "
            f"β = {rain_sun}/{rainy} = {beta:.4f}.",
            "The path stays sunny, turns to rain and stays rainy. Its chance is "
            f"(1 − α) × α × (1 − β) = {answer:.4g}.",
        ],
        slips={
            "Rain follows rain with chance 1 − β, not β.": (1 - alpha) * alpha * beta,
            "There are three moves, and the first is from sun to sun.": alpha * (1 - beta),
        },
    )


def triples(rng: np.random.Generator) -> Exercise:
    """The triples that a first-order chain expects: N_ab· N_·bc / N_·b·."""
    consonant = rng.uniform([[0.85, 0.4], [0.8, 0.12]], [[0.95, 0.5], [0.9, 0.2]])
    text = chain.sample(np.stack([1 - consonant, consonant], axis=-1), 2000, rng=rng)[0]
    counts = as_data(text).counts(3)
    (vcv, vcc), (ccv, ccc) = counts[:, 1].tolist()
    middle = vcv + vcc + ccv + ccc
    onward = (vcc + ccc) / middle
    answer = (ccv + ccc) * onward
    table = pd.DataFrame(
        counts.reshape(4, 2), pd.Index(["VV", "VC", "CV", "CC"], name="after"), ["then V", "then C"]
    )
    return Exercise(
        "These are the triples of vowels (V) and consonants (C) in a simulated text of 2,000 "
        "letters. In a first-order chain, what follows a C does not depend on what came before it.",
        "How many triples CCC would a first-order chain expect?",
        answer,
        [
            f"Pool the rows VC and CC. A C is followed by a C in {vcc} + {ccc} = {vcc + ccc} of "
            f"{middle:,} cases, which is a chance of {onward:.4f}.",
            f"{ccv + ccc} triples begin with CC, so the chain expects {ccv + ccc} × {onward:.4f} = "
            f"{answer:.1f} of CCC.",
            f"The text has {ccc}. PL reads that gap, while ML and QL see only pairs.",
        ],
        table,
        {"That is how many the text has. Pool the two rows that end in C.": ccc},
    )


def pseudo_likelihood(rng: np.random.Generator) -> Exercise:
    """Σ log P_ab P_bc / (P²)_ac over the inner places of a short sequence."""
    switch = int(rng.integers(10, 41)) / 100
    sequence = ""
    while not ("010" in sequence or "101" in sequence):
        sequence = "".join(map(str, rng.integers(2, size=7)))
    chances = teaching.windows(sequence, two_state(), [switch, switch])
    inner, stay = chances["PL"].dropna(), 1 - switch
    answer = float(np.log(inner).sum())
    lone = switch**2 / (switch**2 + stay**2)
    return Exercise(
        f"A chain switches between 0 and 1 with chance {switch:g}. It gives the sequence "
        f"{' '.join(sequence)}. PL judges each of the five inner symbols, given both neighbours.",
        "What is the natural logarithm of the pseudo-likelihood?",
        answer,
        [
            "Between unequal neighbours there is one switch either way, so each symbol has "
            "chance ½.",
            "Between equal neighbours, a symbol that differs from them takes two switches. Its "
            f"chance is {switch:g}² / ({switch:g}² + {stay:g}²) = {lone:.4f}, which leaves "
            f"{1 - lone:.4f} for one that agrees.",
            f"So places 2 to 6 have the chances {', '.join(f'{p:.4f}' for p in inner)}.",
            f"Their logarithms add up to {answer:.3f}.",
        ],
        slips={
            "That is ML's, which gives each symbol only the one before it.": float(
                np.log(chances["ML"].dropna()).sum()
            ),
            "That is the pseudo-likelihood itself. Take its logarithm.": math.exp(answer),
            "Use the natural logarithm, not that to base 10.": answer / math.log(10),
            "Mind the sign: the logarithm of a chance is negative.": -answer,
        },
    )
