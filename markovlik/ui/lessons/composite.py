"""A lesson: a method of your own, from pieces and weights."""

import numpy as np

import markovlik as mk
from markovlik.composite import joint, pairs
from markovlik.limits import MAX_PAGE_LAG
from markovlik.plots import efficiency, style
from markovlik.plots.composite import costs_and_gains, lag_bars
from markovlik.ui import kit, live
from markovlik.ui.design.rows import NAME, settings_of
from markovlik.ui.explorer.views import built
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

SHARES, RHO = (0.3, 0.6, 0.1), [0.5]
SWITCHES, MEMORY, STEPS = [0.2, 0.3], 1.0, 3
_ONWARD = "Design your own"


def _longest_lag(key: str) -> int:
    about = "The method adds up the pairs at every lag from 1 to this one."
    return kit.slider("Longest lag", 1, MAX_PAGE_LAG, 1, key=key, help=about)


def _more_pairs() -> Onward:
    model, method = built("equicorrelation", p=SHARES), pairs(_longest_lag("lag")).named(NAME)
    here = mk.compare_methods(model, RHO, methods=[method])
    kit.say(here.sentence(), "answer")
    axes = {"rho": np.linspace(0.01, 0.99, 50)}
    surface = mk.efficiency_surface(model, RHO, axes, methods=[method])
    figure = efficiency.curves(surface, ["rho"], here=here, height=HEIGHT)
    live.plot(figure, key="more_pairs", alt=f"Efficiency against ρ. {here.sentence()}")
    python = [f"print(mk.compare_methods({model.code}, {RHO}, methods=[{method.code}]))"]
    return Onward("composite", _ONWARD, settings_of(method) | {"model": "equicorrelation"}, python)


def _single_sites() -> Onward:
    about = "The weight of the law of a single site. That of a pair is 1."
    weight = kit.slider("Weight of single sites", -1.0, 1.0, 0.0, 0.05, key="single", help=about)
    model, method = built("kimura4"), (joint(0, 1) + weight * joint(0)).named(NAME)
    theta = model.example.tolist()
    said = mk.compare_methods(model, theta, methods=[method]).sentence(["gamma"])
    kit.say(said, "answer")
    figure = style.amend(lag_bars(method, 3, HEIGHT - 60), yaxis={"range": [0, 2.1]})
    live.plot(figure, key="single_sites", alt=f"The method's weights by lag. {said}")
    python = [f"print(mk.compare_methods({model.code}, {theta}, methods=[{method.code}]))"]
    return Onward("composite", _ONWARD, settings_of(method), python)


def _forecasts() -> Onward:
    model, method = built("two_state"), pairs(_longest_lag("ahead")).named(NAME)
    truth = mk.departures.second_order(model, SWITCHES, MEMORY)
    found = mk.tradeoff(model, SWITCHES, truth, method, steps=STEPS)
    kit.say(found.sentence(), "note")
    alt = f"Errors against efficiency. {found.sentence()}"
    figure = style.amend(costs_and_gains(found), height=HEIGHT)
    live.plot(figure, key="forecasts", alt=alt, table=found.table)
    python = [
        f"model, theta = {model.code}, {SWITCHES}",
        f"truth = mk.departures.second_order(model, theta, {MEMORY})",
        f"print(mk.tradeoff(model, theta, truth, {method.code}, steps={STEPS}))",
    ]
    point = {"model": "two_state", "alpha": SWITCHES[0], "beta": SWITCHES[1], "view": "gain"}
    return Onward("composite", _ONWARD, settings_of(method) | point, python)


PIECES = Lesson(
    "Design your own",
    "What happens if I choose the pieces myself?",
    (
        Step(
            "more_pairs",
            "A composite likelihood, CL, multiplies the laws of small pieces of the data as if "
            "they were independent. QL uses adjacent pairs, and in this chain, where neighbours "
            "have correlation ρ = 0.5, it loses nothing. Now add the pairs that lie further apart.",
            "What does the efficiency do when pairs up to lag 5 are used?",
            ("It rises above ML's", "It stays at 1", "It falls"),
            2,
            "It falls to 63%. Adjacent pairs already hold all that a chain can tell. A distant "
            "pair repeats the same steps with more noise, and its equal weight lets that noise in.",
            _more_pairs,
        ),
        Step(
            "single_sites",
            "In a chain every design reduces to a weight on the stationary law π and one on each "
            "lag. The law of a pair is π times the chance of one step, and that of a single site "
            "is π alone. Here both are used in Kimura's model.",
            "Which weight on single sites is the most efficient?",
            ("−1", "0", "1"),
            0,
            "At −1 the two terms in π cancel and only the steps are left, which is ML. So if the "
            "model is right, the best design is the likelihood itself.",
            _single_sites,
        ),
        Step(
            "forecasts",
            "Now the model is wrong: the truth remembers two states, and the model only one. No "
            "amount of data mends that, so each method must choose what to get right.",
            "Against ML, how do pairs up to lag 3 forecast?",
            ("Better at any range", "Worse 1 step ahead, better 3 ahead", "Worse at any range"),
            1,
            "ML matches the next step exactly, and errs by 0.12 three steps ahead. The pairs err "
            "by 0.08 at one step and by 0.04 at three. A design is accurate where its pieces "
            "look. Here the price is 15% of the efficiency if the model had been right.",
            _forecasts,
        ),
    ),
)
