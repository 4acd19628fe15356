"""Two lessons: a wrong model, and a short run.

Their controls have few positions, so all visitors share each result.
"""

import threading
from functools import lru_cache

import numpy as np

import markovlik as mk
from markovlik.composite.pieces import METHODS
from markovlik.plots import regions, study, style, wrong_model
from markovlik.simulation.result import Study
from markovlik.theory.robustness import Robustness
from markovlik.ui import kit, live
from markovlik.ui.explorer.views import built
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

KIMURA = {"alpha": 0.03, "beta": 0.04, "gamma": 0.12, "delta": 0.14}
STICKY = {"alpha": 0.05, "beta": 0.1}
PAIRS = {"alpha": ["alpha", "beta"], "gamma": ["gamma", "delta"]}
REPLICATES, LONG = 1000, 5000
_EPSILON = "ε is added to γ and δ between A and G, and taken from them between C and T."
_ONCE = threading.Lock()
"""A class that moves a slider together waits for one study, and does not run fifty."""
_KIMURA = ["model = mk.models.kimura4()", f"theta = {list(KIMURA.values())}"]


@lru_cache(maxsize=1)
def drift() -> Robustness:
    """The least-false values of figures 7.1 and 7.2."""
    epsilons = np.linspace(-0.1, 0.1, 41)
    theta = list(KIMURA.values())
    return mk.robustness(built("kimura4"), theta, mk.departures.unequal_transitions, epsilons)


@lru_cache(maxsize=8)
def wrong_study(epsilon: float) -> Study:
    model, theta = built("kimura4"), list(KIMURA.values())
    truth = mk.departures.unequal_transitions(model, theta, epsilon)
    return mk.study(model, theta, LONG, REPLICATES, truth=truth, methods=["QL"], rng=1)


@lru_cache(maxsize=8)
def short_study(n: int) -> Study:
    return mk.study(built("two_state"), list(STICKY.values()), n, REPLICATES, rng=1)


def _drift() -> Onward:
    labels = {"alpha": "α and β", "gamma": "γ and δ"}
    about = "α and β are the chances of transversions; γ and δ, those of transitions."
    first = kit.choice("Parameters", labels, key="pair", kind="buttons", help=about)
    result = drift()
    limits = result.table().least_false.xs((0.1, first), level=("epsilon", "parameter"))
    each = ", ".join(f"{value:.4f} for {method}" for method, value in limits.items())
    sign = labels[first][0]
    kit.say(f"At ε = 0.1, {sign} = {KIMURA[first]} becomes {each}.", "answer")
    live.plot(
        wrong_model.least_false_curves(result, PAIRS[first]),
        key="drift",
        alt=f"Each method's limit for {labels[first]} against ε. {result.bias_sentence(0.1)}",
        table=result.table,
    )
    python = [
        *_KIMURA,
        "departure = mk.departures.unequal_transitions",
        "print(mk.robustness(model, theta, departure, [-0.1, -0.05, 0, 0.05, 0.1]))",
    ]
    return Onward("wrong_model", "Try other wrong models", {"epsilon": 0.1, "of": first}, python)


def _trust() -> Onward:
    steps = [0.0, 0.025, 0.05, 0.075, 0.1]
    epsilon = kit.choice("How wrong, ε", steps, key="epsilon", kind="slider", help=_EPSILON)
    with kit.progress("Simulating and fitting"), _ONCE:
        result = wrong_study(epsilon)
    said = result.answer("gamma")
    kit.say(said, "answer")
    figure = study.coverage(result, "gamma")
    figure = style.amend(figure, height=HEIGHT - 50, yaxis={"range": [0.78, 1], "dtick": 0.05})
    live.plot(figure, key="trust", alt=said, table=result.rows("gamma"))
    python = [
        *_KIMURA,
        f"truth = mk.departures.unequal_transitions(model, theta, {epsilon})",
        f'print(mk.study(model, theta, {LONG}, {REPLICATES}, truth=truth, methods=["QL"], rng=1))',
    ]
    settings = {"view": "simulate", "epsilon": epsilon, "of": "gamma", "n": LONG}
    settings |= {"replicates": REPLICATES, "seed": 1}
    return Onward("wrong_model", "Run this study your way", settings, python)


def _precision() -> Onward:
    lengths = [500, 1000, 2000, 4000, 8000, 16_000]
    about = "n is the number of steps in one long run."
    n = kit.choice("Length n", lengths, 1000, key="steps", kind="slider", help=about)
    here = mk.compare_methods(built("two_state"), list(STICKY.values()), n)
    reach = ", ".join(f"± {here.half_width(method)[0]:.4f} for {method}" for method in METHODS)
    said = f"The 95% interval for α is {reach}."
    kit.say(said, "answer")
    figure = style.amend(regions.intervals(here, "alpha"), xaxis={"range": [0.018, 0.082]})
    live.plot(figure, key="precision", alt=said, table=here.table(["alpha"]))
    python = [f"print(mk.compare_methods(mk.models.two_state(), {list(STICKY.values())}, {n}))"]
    return Onward("two_state", "Plan the length of your own study", STICKY | {"n": n}, python)


def _short() -> Onward:
    lengths = [100, 200, 500, 1000, 2000, 5000]
    about = "n is the number of symbols in each simulated chain."
    n = kit.choice("Length n", lengths, 5000, key="n", kind="slider", help=about)
    with kit.progress("Simulating and fitting"), _ONCE:
        result = short_study(n)
    said = result.answer("alpha")
    kit.say(said, "answer")
    alt = f"Histograms of {REPLICATES:,} simulated estimates of α by each method. {said}"
    live.plot(study.histograms(result, "alpha"), key="short", alt=alt, table=result.rows("alpha"))
    call = f"mk.study(mk.models.two_state(), {list(STICKY.values())}, {n}, {REPLICATES}, rng=1)"
    settings = STICKY | {"model": "two_state", "n": n, "replicates": REPLICATES, "seed": 1}
    return Onward("finite_samples", "Run this study your way", settings, [f"print({call})"])


WRONG = Lesson(
    "Wrong model",
    "QL is called robust. Against what?",
    (
        Step(
            "drift",
            "This DNA model gives the changes A↔G and C↔T the same chances, γ and δ. In truth, one "
            "pair has ε more and the other ε less. Each method now tends to its own best "
            "compromise, its least-false value. For α and β, the chances of crossing between the "
            "pairs, QL stays nearest the dotted truth.",
            "Which method stays nearest for γ and δ at ε = 0.1?",
            ("QL again", "ML", "PL"),
            2,
            "No method is best for every parameter. What QL's penalty guards is the long-run "
            "share of each base. At ε = 0.1 it misplaces 2.6% of those "
            "shares, against 5.7% for ML and 56% for PL.",
            _drift,
        ),
        Step(
            "trust",
            f"Now simulate {REPLICATES:,} chains of {LONG:,} bases. A 95% interval for γ should at "
            "least cover the value that its method tends to. Model-based intervals trust the model "
            "for their width. Robust ones measure it from the data.",
            "At ε = 0.1, how often do QL's model-based intervals cover?",
            ("Still 95% of the time", "About 85%", "Hardly ever"),
            1,
            "QL's robustness does not extend to its standard errors, which are as wrong as ML's. "
            "Robust intervals mend the width. They do not mend the centre: it is still the "
            "least-false value, 0.13 and not 0.12.",
            _trust,
            simulates=True,
        ),
    ),
)

ENOUGH = Lesson(
    "Enough data",
    "How much data is enough?",
    (
        Step(
            "precision",
            "A two-state chain leaves its states with chances α = 0.05 and β = 0.1. Large-sample "
            "theory says how closely a run of n steps will pin α down.",
            "How many steps make these intervals half as wide as at n = 1,000?",
            ("2,000", "4,000", "16,000"),
            1,
            "Width falls with the square root of n, for every method. Efficiency sets the price: "
            "to reach ± 0.01, ML and QL need about 2,700 steps and PL about 4,400.",
            _precision,
        ),
        Step(
            "short",
            f"Can that theory be trusted? The bars are estimates from {REPLICATES:,} simulated "
            "runs of the same chain, and the curves are what the theory predicts. At n = 5,000 "
            "they agree.",
            "What is the main trouble at n = 200?",
            ("There is none", "ML's spread is twice the theory's", "PL often has no estimate"),
            2,
            "Count the events that a method learns from, and not the symbols. In 200 steps ML can "
            "expect 13 switches. PL needs a lone symbol, as in 010, and can expect just one. Over "
            "a third of the runs have none, and PL then puts the chance of a switch at 0.",
            _short,
            simulates=True,
        ),
    ),
)
