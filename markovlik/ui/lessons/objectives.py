"""Two lessons: what the three objectives read in a sequence."""

from functools import cache

import numpy as np
import pandas as pd

import markovlik as mk
from markovlik.chains.result import Fit
from markovlik.composite.pieces import METHODS
from markovlik.plots import lessons as plots
from markovlik.theory import teaching
from markovlik.ui import kit, live, own_model
from markovlik.ui.explorer.views import built
from markovlik.ui.lessons.frame import HEIGHT, Lesson, Onward, Step

SHORT = "000111000100"
SWITCH = [0.2, 0.2]
BETA_KNOWN = own_model.ModelPreset("", "rest, alpha\n0.2, rest", {"alpha": own_model.UNIT})


@cache
def _faded_fits(keep: int) -> list[Fit]:
    """They are the same for every visitor, and `keep` has 101 values at most."""
    data = teaching.fade_memory(mk.examples.onegin(), keep / 100)
    return [mk.fit(data, built("two_state"), method) for method in METHODS]


def _onegin() -> Onward:
    about = (
        "At 100% the triples are Markov's. At 0% they are a first-order chain's with the same "
        "counts of pairs."
    )
    keep = kit.slider("Memory of the letter before last, %", 0, 100, 100, 1, key="keep", help=about)
    fits = _faded_fits(keep)
    said = ", ".join(f"{fit.estimate['beta']:.3f} by {fit.method}" for fit in fits)
    live.plot(
        plots.estimates(fits, [(0.84, 0.96), (0.645, 0.765)], HEIGHT),
        key="onegin",
        alt=f"Three estimates of α and β. β is {said}.",
        table=lambda: pd.concat(
            {fit.method: pd.concat([fit.estimate, fit.se], axis=1) for fit in fits},
            names=["method"],
        ),
    )
    python = [
        f"data = mk.teaching.fade_memory(mk.examples.onegin(), {keep / 100})",
        'for method in ["ML", "PL", "QL"]:',
        "    print(mk.fit(data, mk.models.two_state(), method))",
    ]
    settings = {"data": "onegin", "model": "two_state"}
    return Onward("fit", "Fit Markov's counts yourself", settings, python)


def _windows() -> Onward:
    about = "The place of the symbol at which each method's window is marked."
    place = kit.slider("Place", 2, len(SHORT) - 1, 5, key="place", help=about)
    table = teaching.windows(SHORT, built("two_state"), SWITCH)
    said = ", ".join(f"{table.at[place, method]:.3f} by {method}" for method in METHODS)
    live.plot(
        plots.windows(table, place, HEIGHT - 20),
        key="windows",
        alt=f"The sequence {' '.join(SHORT)}. The window at place {place} has the chance {said}.",
        table=table,
    )
    python = [f"print(mk.teaching.windows({SHORT!r}, mk.models.two_state(), {SWITCH}))"]
    return Onward("methods", "The three objectives as formulas", {}, python)


def _penalties() -> Onward:
    about = "n is the length of a simulated two-state chain with α = β = 0.2."
    lengths = [100, 300, 1000, 3000, 10_000, 30_000]
    n = kit.choice("Simulated length n", lengths, key="length", kind="slider", help=about)
    model, alphas = built("two_state"), np.linspace(0.05, 0.5, 91)
    data = mk.simulate(model, SWITCH, n, rng=1)
    table = teaching.penalties(data, model, {"alpha": alphas, "beta": 0.2})  # type: ignore[arg-type]
    said = ", ".join(f"{alphas[table[method].argmax()]:.3f} for {method}" for method in METHODS)
    live.plot(
        plots.penalties("α", alphas, table, HEIGHT),
        key="penalties",
        alt=f"The log-likelihood, each penalty and their sum against α. The peak is at {said}.",
        table=table.set_index(pd.Index(alphas, name="α")),
    )
    python = [
        "import numpy as np",
        "model = mk.models.two_state()",
        f"data = mk.simulate(model, {SWITCH}, {n}, rng=1)",
        'thetas = {"alpha": np.linspace(0.05, 0.5, 91), "beta": 0.2}',
        "print(mk.teaching.penalties(data, model, thetas))",
    ]
    settings = own_model.settings(BETA_KNOWN) | {"alpha": 0.2, "plot": "curves"}
    return Onward("own_model", "What the penalties cost here", settings, python)


ONEGIN = Lesson(
    "Onegin",
    "Three likelihoods read one poem. Why does one of them disagree?",
    (
        Step(
            "onegin",
            "In 1913 Markov counted vowels and consonants in 20,000 letters of Eugene Onegin. Let "
            "α be the chance that a consonant follows a vowel, and β the reverse. Maximum "
            "likelihood (ML) and quasi-likelihood (QL) agree. Pseudo-likelihood (PL) does not.",
            "Erase all memory of the letter before last, keeping every pair count. What happens?",
            ("The gap stays", "ML and QL move to PL", "PL moves to ML and QL"),
            2,
            "ML and QL count pairs. PL counts triples, and Pushkin's are not those of a "
            "first-order chain: a consonant follows vowel–consonant 44% of the time, but follows "
            "two consonants only 13%. Such a gap is a sign of a wrong model.",
            _onegin,
        ),
    ),
)

WINDOWS = Lesson(
    "Windows",
    "What does each method look at?",
    (
        Step(
            "windows",
            "Each method slides a window along the data and multiplies the chances of what it "
            "sees. A filled box is predicted, and an open box is taken as given. This made-up "
            "sequence is scored by a chain that switches with chance 0.2.",
            "At place 10 a 1 stands alone. Which method finds it least likely?",
            ("ML", "PL", "QL"),
            1,
            "ML sees one switch, of chance 0.2. QL also pays for being in state 0, which halves "
            "that. PL knows that the next symbol is 0 again, so the 1 takes two switches where "
            "none was needed: 0.059. Lone symbols weigh heavily with PL.",
            _windows,
        ),
        Step(
            "penalties",
            "Add up the logarithms, and PL and QL each become the log-likelihood plus a penalty. "
            "QL's penalty rewards matching the share of time spent in each state. PL's penalty "
            "takes away half the log-likelihood of two-step moves. Here α, the chance of leaving "
            "state 0, varies, and β stays at 0.2.",
            "As the sequence grows, do the penalties fade beside the likelihood?",
            ("They fade, as a prior would", "They keep pace", "They take over"),
            1,
            "Every window adds to the penalty, so it grows with n just as the likelihood does: "
            "watch the vertical scale. All three peaks close in on the true 0.2, but the "
            "penalties never stop adding noise.",
            _penalties,
        ),
    ),
)
