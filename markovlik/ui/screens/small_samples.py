"""The examples and the two views of the small-samples page."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
import streamlit as st

import markovlik as mk
from markovlik import formula
from markovlik.chains.result import Fit
from markovlik.data import Data
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import (
    MAX_SMALL_SAMPLE_EXPERIMENT,
    MAX_SMALL_SAMPLE_FORMULA,
)
from markovlik.plots import small_samples as plots
from markovlik.summary import Section
from markovlik.text import call
from markovlik.ui import kit, live
from markovlik.ui.downloads import downloads
from markovlik.ui.models import theta_sliders
from markovlik.ui.screens import experiments
from markovlik.ui.upload import Example, Loaded

REPLICATES = [100, 200, 500, 1000, 2000, 5000, 10_000]
NP = "NP corrects r for having fitted the other, nuisance, parameters."
INF = "INF corrects r for limited information, which leaves it not quite normal."


def _simulated(label: str, model: mk.models.Model, theta: list[float], seed: int) -> Example:
    code = f"mk.as_data(mk.simulate({model.code}, {theta}, 40, rng={seed}))"

    @cache
    def make() -> Data:
        return mk.as_data(mk.simulate(model, theta, 40, rng=seed))

    return Example(label, code, make)


EXAMPLES = {
    "days": _simulated(
        "Example: 40 simulated days", mk.models.general(["dry", "wet"]), [0.2, 0.4], 13
    ),
    "three": _simulated(
        "Example: three states, simulated", mk.models.equicorrelation(k=3), [0.5, 0.3, 0.3], 2
    ),
}


def intervals(
    fit: Fit, interest: str, level: float, value: float | None, loaded: Loaded[Data], fitting: str
) -> None:
    """The confidence distributions, the intervals and the test."""
    d, k = len(fit.model.parameters), len(fit.model.states)
    if interest not in fit.model.parameters and d * k > MAX_SMALL_SAMPLE_FORMULA:
        raise LimitError(
            f"For a formula this page takes {MAX_SMALL_SAMPLE_FORMULA} parameters × states, not "
            f"{d * k:,}. Name a parameter, such as {fit.model.parameters[0]}, or choose a smaller "
            "model."
        )
    with kit.progress("Following the profile"):
        base = kit.remember("confidence", (fit, interest), lambda: mk.confidence(fit, interest))
        result = replace(base, value=value, confidence_level=level)
        answer = result.answer  # which finds the intervals
    caption = "The confidence distributions of Wald, r and r* with their intervals, and the profile"
    figures = {caption: plots.distributions(result)}
    kit.say(answer, "answer")
    alt = f"{caption}. {answer}"
    live.plot(figures[caption], key="confidence", alt=alt, table=lambda: result.curves)
    left, right = st.columns([1, 1.5], gap="medium")
    with left:
        notes = result.notes
        kit.show(Section("Intervals", table=result.intervals, notes=notes))
        kit.say(
            "Wald's interval treats the log-likelihood as a parabola. The signed root of the "
            "likelihood ratio, r, follows its real shape, and r* = r + NP + INF refines that. "
            "Each runs between the points where its curve crosses the grey lines.",
            "note",
        )
    with right, kit.guard():
        if test := result.test:
            kit.show(replace(test.sections()[0], text=""))
            kit.say("A small p is evidence of a different, a larger or a smaller value.", "note")
        else:
            kit.show(Section("Test", "Type a value to see its statistics and p-values."))
        if fit.estimator.is_likelihood:
            lines = [NP, INF]
            if test and np.isfinite(test.rstar):
                lines = [f"{NP} Here it is {test.np:z.3f}.", f"{INF} Here it is {test.inf:z.3f}."]
            kit.say("\n".join(lines), "note")
    tested = "" if value is None else f"value={value}, "
    code = ["import markovlik as mk", "", loaded.code, fitting]
    code.append(f"print(mk.confidence(fit, {interest!r}, {tested}confidence_level={level}))")
    title = "Small-sample inference"
    downloads(result, lambda: figures, code, "small_samples", title=title, loaded=loaded)
    kit.python(code)


def choose_truth(fit: Fit) -> tuple[list[float], int, int]:
    """The experiment's θ, which starts at the estimate, its replicates and its seed."""
    model = fit.model
    size = len(model.parameters) * len(model.states)
    if size > MAX_SMALL_SAMPLE_EXPERIMENT:
        raise LimitError(
            f"The experiment on this page takes {MAX_SMALL_SAMPLE_EXPERIMENT} parameters × states, "
            f"not {size:,}. Choose a smaller model, or use mk.tail_errors in Python."
        )
    seconds = (0.5 + size**2 / 40) / 1000  # for one chain at every length
    allowed = [n for n in REPLICATES if n * seconds <= experiments.SECONDS]
    quick = max(n for n in allowed if n == allowed[0] or n * seconds <= 2.5)
    about = "How many chains are simulated at each length. A larger model allows fewer."
    count = kit.choice("Replicates", allowed, quick, key="replicates", help=about)
    with kit.popover("True values and seed", key="true_values", width="stretch"):
        start = [float(f"{x:.4g}") for x in fit.sandwich.inside.theta[0]]
        return theta_sliders(model, start).tolist(), count, kit.seed()


def experiment(
    fit: Fit, interest: str, level: float, theta: list[float], count: int, seed: int
) -> None:
    """Both tail errors against n, in chains simulated from the fitted model."""
    model, options = fit.model, {"replicates": count, "rng": seed}
    labels = {} if fit.data.states == model.states else {"states": fit.data.states}
    given: dict = options | labels
    job = partial(mk.tail_errors, model, theta, interest, **given)
    base = kit.compute(
        f"Fitting {count:,} simulated chains of each length",
        "tail_errors",
        (model.code, theta, interest, given),
        job,
    )
    result = replace(base, confidence_level=level)
    caption = "How often the Wald, r and r* intervals miss on each side, against n"
    figures = {caption: plots.tails(result)}
    kit.say(result.answer, "answer")
    live.plot(figures[caption], key="tails", alt=f"{caption}. {result.answer}", table=result.table)
    key = "The grey line is the promised share; bars are two Monte Carlo errors each way."
    kit.say(f"{result.design} {key}", "note")
    kit.show(result.sections()[1])
    running = call(
        "mk.tail_errors", "model", theta, repr(interest), **given, confidence_level=level
    )
    code = ["import markovlik as mk", "", f"model = {model.code}", f"print({running})"]
    downloads(result, lambda: figures, code, "tail_errors", title="Tail errors of three intervals")
    kit.python(code)


def choose_value(default: str) -> float | None:
    """The value to test, if one is typed. A typing error leaves the rest of the page as it is."""
    about = "A value of the quantity of interest, taken as the null hypothesis."
    typed = kit.text("Test the value", default, key="value", help=about).strip()
    with suppress(MarkovlikError):
        if np.isfinite(value := float(formula.parse(typed.replace("−", "-"), [])({}))):
            return value
    if typed:
        kit.say(
            f"The value to test must be a number, such as 0.5 or 1/2, not {typed!r:.40}.", "error"
        )
    return None


def forget_interest() -> None:
    """A quantity of one model, and its values, mean nothing in the next."""
    stale = (key for key in kit.url() if key.startswith("theta."))
    kit.go(dict.fromkeys(["interest", "value", *stale]))
