"""The first lesson: a chain hops, its counts give estimates, and then the likelihood appears."""

from functools import cache

import numpy as np

import markovlik as mk
from markovlik.common import Array
from markovlik.plots import weather as plots
from markovlik.ui import kit, live
from markovlik.ui.lessons import hop
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

STATES = ["sun", "rain"]
MODEL = mk.models.general(STATES)
DAYS = 2000
HIDDEN, HIDDEN_SEED = [0.2, 0.35], 21
FORTNIGHT = 14
LENGTHS = sorted({int(float(f"{days:.2g}")) for days in np.geomspace(FORTNIGHT, DAYS, 60)})


def simulated(theta: list[float], seed: int) -> Array:
    return mk.simulate(MODEL, theta, DAYS, rng=seed, start="sun")[0]


def _python(theta: list[float], seed: int, days: int = DAYS) -> list[str]:
    return [
        f"model = mk.models.general({STATES})",
        f'days = mk.simulate(model, {theta}, {days}, rng={seed}, start="sun")[0]',
    ]


@cache
def hidden(days: int) -> mk.Data:
    return mk.as_data(simulated(HIDDEN, HIDDEN_SEED)[:days])


@cache
def inferred(days: int) -> tuple[float, tuple[float, float]]:
    """The estimate of α from the hidden chain's first days, and its interval."""
    fit, alpha = mk.fit(hidden(days), MODEL), MODEL.parameters[0]
    low, high = fit.interval(alpha, kind="profile")
    return fit.estimate[alpha], (low, high)


def _hop() -> Onward:
    with kit.container(horizontal=True, gap="medium", key="chances"):
        about = "The chance that a sunny day is followed by rain."
        alpha = kit.slider("α: sun → rain", 0.01, 0.99, 0.3, 0.01, key="alpha", help=about)
        about = "The chance that a rainy day is followed by sun."
        beta = kit.slider("β: rain → sun", 0.01, 0.99, 0.45, 0.01, key="beta", help=about)
        about = "Another seed rolls other dice, here and in Python."
        seed = kit.number("Dice", 0, 10**9, 1, key="dice", help=about, width=90)
    theta = [alpha, beta]
    hop.show(simulated(theta, seed), MODEL.matrix(theta), key="hop")
    python = [*_python(theta, seed), "print(mk.teaching.running(days, model.states))"]
    return Onward("two_state", "Explore this chain", {"alpha": alpha, "beta": beta}, python)


def _guess() -> Onward:
    about = "Each sunny day gives a factor: α if rain follows, and 1 − α if sun does."
    guess = kit.slider("Your guess at α", 0.01, 0.99, 0.6, 0.01, key="guess", help=about)
    data = hidden(FORTNIGHT)
    curve = mk.teaching.leaving(data, "sun", np.linspace(0, 1, 101))["likelihood"]
    value = mk.teaching.leaving(data, "sun", guess)["likelihood"].item()
    shown = np.format_float_positional(value, precision=3, fractional=False)
    said = f"The likelihood is {guess:.2f}² × {1 - guess:.2f}⁶ = {shown}."
    kit.say(said, "answer")
    days = _fortnight()
    live.plot(
        plots.factors(days, curve, guess, value, HEIGHT),
        key="likelihood",
        alt=f"The days are {', '.join(days)}. The likelihood against α peaks at 0.25. {said}",
        table=curve.rename_axis("α").to_frame,
    )
    python = _python(HIDDEN, HIDDEN_SEED, FORTNIGHT)
    python.append(f'print(mk.teaching.leaving(days, "sun", [{guess}]))')
    return Onward("methods", "The likelihood as a formula", {}, python)


@cache
def _fortnight() -> list[str]:
    return simulated(HIDDEN, HIDDEN_SEED)[:FORTNIGHT].tolist()


def _narrow() -> Onward:
    about = "How many days of the hidden chain you have seen."
    days = kit.choice("Days watched", LENGTHS, key="days", kind="slider", help=about)
    estimate, (low, high) = inferred(days)
    alphas = np.union1d(np.linspace(0, 0.8, 401), [low, high])
    curve = mk.teaching.leaving(hidden(days), "sun", alphas)["relative"]
    said = f"α is estimated as {estimate:.2f}, with a 95% interval from {low:.2f} to {high:.2f}."
    kit.say(said, "answer")
    live.plot(
        plots.narrowing(curve, (low, high), HIDDEN[0], HEIGHT - 20),
        key="narrowing",
        alt=f"The likelihood of α after {days:,} days. {said}",
        table=curve.rename_axis("α").to_frame,
    )
    python = _python(HIDDEN, HIDDEN_SEED, days)
    python.append('print(mk.fit(days, model).intervals(kind="profile"))')
    return Onward("fit", "Fit a chain to real data", {}, python)


FIRST = Lesson(
    "A first chain",
    "What is a Markov chain?",
    (
        Step(
            "hop",
            "Here is a little world with two kinds of day. Each night the token rolls the dice and "
            "follows an arrow. Where it goes depends on where it is, and not on how it got there. "
            "That is a Markov chain. Drag α and β to make long droughts, or weather that flips "
            "daily.",
            "With α = 0.1 and β = 0.3, what share of days is sunny in the long run?",
            ("One in two", "Three in four", "Nine in ten"),
            1,
            "Sunny spells last 10 days on average, and rainy ones a third as long. So the share of "
            "sun settles at π = β / (α + β). Each row of counts, over its total, settles on the "
            "arrows' chances: the matrix P.",
            _hop,
        ),
        Step(
            "likelihood",
            "In real life the arrows are hidden, and you see only the days. These 14 are simulated "
            "from a secret α. Guess it, and give each sunny day the chance of what came next: α "
            "for rain, and 1 − α for more sun. Multiply them all. That is your guess's likelihood.",
            "Rain followed 2 of the 8 sunny days that have a tomorrow. Which α makes these days "
            "most likely?",
            ("2 in 14", "2 in 8", "1 in 2"),
            1,
            "The peak is the maximum-likelihood (ML) estimate, and it is just what counting gave: "
            "0.25. Days after rain speak only of β. But the hill is broad: at 0.4 it still has "
            "two thirds of its height.",
            _guess,
        ),
        Step(
            "narrowing",
            "The curve's width shows how much is still unknown. Shade where it is above about a "
            "seventh of its peak, and you have a 95% interval for α. After 14 days that is very "
            "wide. Now keep watching the same hidden chain.",
            "What will the curve do over 2,000 days?",
            ("Narrow around 0.25", "Narrow around the true α", "Keep its width"),
            1,
            "The first estimate was partly luck, and luck washes out. Intervals made this way "
            "catch the truth in about 95% of long records. That is inference by likelihood. The "
            "next lessons meet two shortcuts to it, PL and QL, and ask what they cost.",
            _narrow,
        ),
    ),
)
