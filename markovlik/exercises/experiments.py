"""Exercises on a wrong model, and on the length of a study."""

import numpy as np

from markovlik.common import cutoff
from markovlik.exercises.base import Exercise
from markovlik.models import two_state
from markovlik.theory.laws import efficiency


def one_chance(rng: np.random.Generator) -> Exercise:
    """With one chance of a switch for both states, ML tends to π₀α + π₁β = 2αβ / (α + β)."""
    alpha, beta = int(rng.integers(5, 21)) / 100, int(rng.integers(35, 71)) / 100
    share = beta / (alpha + beta)
    answer = share * alpha + (1 - share) * beta
    return Exercise(
        f"In truth a chain leaves state 0 with chance {alpha:g}, and state 1 with chance {beta:g}. "
        "Your model wrongly gives both states one chance of a switch, and you fit it by ML to a "
        "very long run.",
        "What is the least-false value to which the estimate tends?",
        answer,
        [
            "In that model, ML's estimate is the share of all steps that are switches.",
            f"The true chain spends {beta:g} / ({alpha:g} + {beta:g}) = {share:.4f} of its time in "
            "state 0.",
            f"So that share tends to {share:.4f} × {alpha:g} + {1 - share:.4f} × {beta:g} = "
            f"{answer:.4f}. More data bring the estimate closer to this, and to neither truth.",
        ],
        slips={
            "That is the plain mean. Weigh each state by the time spent in it.": (alpha + beta) / 2,
            "The weights are swapped: the state that is left less often is occupied more.": (
                (1 - share) * alpha + share * beta
            ),
        },
    )


def study_length(rng: np.random.Generator) -> Exercise:
    """ML's estimate of α has variance α(1 − α) / (n π₀)."""
    alpha, beta = (rng.integers(5, 41, size=2) / 100).tolist()
    margin = float(rng.choice([0.01, 0.015, 0.02, 0.025]))
    share = beta / (alpha + beta)
    visits = float(cutoff(0.95) / margin) ** 2 * alpha * (1 - alpha)
    answer = visits / share
    kept = efficiency(two_state(), [alpha, beta], "PL")[0]
    return Exercise(
        f"A chain leaves state 0 with chance α = {alpha:g}, and state 1 with chance β = {beta:g}. "
        "Each step from state 0 is like one toss of a coin that lands heads with chance α.",
        f"How many steps does ML need for a 95% interval of ± {margin:g} on α?",
        answer,
        [
            f"From N tosses the interval is ± 1.96 √(α (1 − α) / N). For ± {margin:g} that takes "
            f"N = {visits:,.0f}.",
            f"Only a share β / (α + β) = {share:.4f} of the steps begin in state 0.",
            f"So the run needs {visits:,.0f} / {share:.4f} = {answer:,.0f} steps. PL's efficiency "
            f"is {kept:.2f} here, so it would need {answer / kept:,.0f}.",
        ],
        slips={
            "That many steps must begin in state 0. The run also spends time in state 1.": visits,
            "State 0's share of the time is β / (α + β), not α / (α + β).": visits / (1 - share),
            "A 95% interval reaches 1.96 standard errors, not 2.": answer * (2 / 1.96) ** 2,
        },
    )
