"""Exercises on what PL and QL lose, and on what they save."""

from functools import cache

import numpy as np

from markovlik.exercises.base import Exercise
from markovlik.lattice.tradeoff import cost, tradeoff
from markovlik.models import two_state
from markovlik.theory.laws import efficiency


def lone_symbols(rng: np.random.Generator) -> Exercise:
    """In equilibrium an inner place is 010 or 101 with chance π₀αβ + π₁βα = αβ."""
    alpha, beta = (rng.integers(2, 16, size=2) / 100).tolist()
    n = 100 * int(rng.integers(10, 51))
    share = beta / (alpha + beta)
    answer, switches = (n - 2) * alpha * beta, 2 * (n - 1) * share * alpha
    kept = efficiency(two_state(), [alpha, beta], "PL")[0]
    return Exercise(
        f"A chain in equilibrium leaves state 0 with chance α = {alpha:g}, and state 1 with chance "
        f"β = {beta:g}. You watch it for {n:,} symbols.",
        "How many lone symbols, as in 010 or 101, should you expect?",
        answer,
        [
            f"The chain spends a share π₀ = β / (α + β) = {share:.4f} of its time in state 0.",
            "Three symbols are 010 with chance π₀ α β, and 101 with chance (1 − π₀) β α. Together "
            f"that is α β = {alpha * beta:.4f}.",
            f"There are {n - 2:,} inner places, so expect {answer:.4g} lone symbols.",
            f"ML learns from all the switches, of which there are about {switches:,.0f}. PL's "
            f"efficiency for α is {kept:.2f} here.",
        ],
        slips={
            "That is the number of switches. A lone symbol takes two in a row.": switches,
            "That counts only 010. Add 101.": answer * share,
            "That counts only 101. Add 010.": answer * (1 - share),
        },
    )


def window_length(rng: np.random.Generator) -> Exercise:
    """Apart from the ends, QL of order m is (m − 1) × the log-likelihood plus one penalty."""
    lead = int(rng.integers(8, 31)) / 10
    penalty = round(lead * (int(rng.integers(2, 25)) + rng.uniform(0.2, 0.8)), 1)
    copies = int(penalty / lead) + 1
    return Exercise(
        "Two values of p are tried on one long walk. The log-likelihood is higher at the first, by "
        f"{lead:g}. QL's penalty, which rewards matching the time spent in each state, is higher "
        f"at the second, by {penalty:g}. Ignore the walk's two ends.",
        "What is the smallest order m at which QL sides with ML?",
        copies + 1,
        [
            "QL of order m is m − 1 copies of the log-likelihood, plus one penalty.",
            f"It prefers the first value once (m − 1) × {lead:g} > {penalty:g}, that is, once "
            f"m − 1 > {penalty / lead:.2f}.",
            f"That takes {copies} copies, so m = {copies + 1}.",
        ],
        slips={"A window of m symbols holds only m − 1 steps.": copies},
        tolerance=0,
    )


@cache
def _block_efficiency(beta: float, width: int, columns: int) -> float:
    return float(tradeoff([0, beta], width, [columns]).efficiency[0, 1])


def block_cost(rng: np.random.Generator) -> Exercise:
    """At equal precision a method's work is its cost for each site over its efficiency."""
    beta = int(rng.integers(25, 46)) / 100
    width, columns = int(rng.integers(6, 8)), int(rng.integers(1, 4))
    plants = width * 10 * int(rng.integers(10, 100))
    kept = round(_block_efficiency(beta, width, columns), 2)
    needed, each = plants / kept, cost(columns)
    answer, exact = needed * each, plants * 2**width
    return Exercise(
        f"ML is fitted to a bed of {width} rows and {plants:,} plants, at a cost of 2ʷ operations "
        f"for each plant in w rows. PL on blocks of b = {columns} costs b × 2ᵇ for each plant, and "
        f"at β = {beta:g} its efficiency is {kept:g}. So it needs a longer bed to be as precise.",
        "How many operations does block PL take on that longer bed?",
        answer,
        [
            f"To match ML, it needs {plants:,} / {kept:g} = {needed:,.0f} plants.",
            f"Each costs {columns} × {2**columns} = {each}, which makes {answer:,.0f} operations.",
            f"ML takes {plants:,} × {2**width} = {exact:,}, so block PL saves "
            f"{1 - answer / exact:.0%} of the work, if plants come free.",
        ],
        slips={
            "That is its cost on ML's bed. It needs more plants.": plants * each,
            "A lower efficiency needs more plants, so divide by it.": plants * kept * each,
        },
    )
