"""The views of a wrong model. `about` says how the truth departs from it."""

from functools import partial

import numpy as np

from markovlik.errors import NoEstimateError
from markovlik.plots import study, wrong_model
from markovlik.simulation.result import Study
from markovlik.summary import Section
from markovlik.text import joined
from markovlik.theory.robustness import RELIABLE, TIE, Robustness
from markovlik.ui import kit, live
from markovlik.ui.screens import experiments


def _check(result: Robustness) -> None:
    if np.isnan(result.least_false).all():
        raise NoEstimateError("\n".join(["No method has a limit here.", *result.notes]))


def limits(result: Robustness, name: str, epsilon: float, n: int, about: str) -> None:
    """The least-false values of the chosen parameter and its neighbours, and their errors."""
    _check(result)
    names = result.model.parameters
    first = names.index(name) // 4 * 4
    answer = result.bias_sentence(epsilon)
    kit.say(answer, "answer")
    kit.say(
        f"{about} In a long chain each method settles on its least-false value. "
        "Click PL in the legend to see ML and QL close up.",
        "note",
    )
    close_up = kit.steady("close_up", partial(wrong_model.squeezed, result))
    shown = names[first : first + 4]
    live.plot(
        wrong_model.least_false_curves(result, shown, epsilon=epsilon, close_up=close_up),
        key="least_false",
        alt=f"Least-false values of {joined(result.limits)} against ε. {answer}",
        table=lambda: result.table(n),
    )
    if not kit.held():
        kit.show([result.brief(epsilon, n, name), Section("", notes=result.notes)])
    live.plot(
        wrong_model.error_curves(result, name, epsilon=epsilon),
        key="errors",
        alt="The bias, and the error of the implied stationary law, against ε.",
        table=lambda: result.table(n).xs(name, level="parameter")[["bias", "law_error"]],
    )


def winners(result: Robustness, name: str, epsilon: float, n: int, about: str) -> None:
    """The map of the least RMSE, and RMSE along its two axes."""
    _check(result)
    answer = result.rmse_sentence(epsilon, n)
    kit.say(answer, "answer")
    kit.say(f"{about} Bias matters more as n grows. Click the map to move the point.", "note")

    def pick(across: float, up: float) -> None:
        nearest = min(experiments.LENGTHS, key=lambda rung: max(rung / up, up / rung))
        kit.go({"epsilon": float(result.epsilons[result.nearest(across)]), "n": nearest})

    live.plot(
        wrong_model.winner_map(result, name, point=(epsilon, n)),
        key="winners",
        alt=f"A map of the method with the least RMSE, over ε and n. {answer}",
        table=partial(wrong_model.winner_table, result, name),
        on_pick=pick,
    )
    caveat = (
        f"RMSE, the root mean squared error, is √(bias² + variance/n) from the limit laws; within "
        f"{TIE:.1%} is a tie. A method is left out where it has no estimate in over "
        f"{RELIABLE:.0%} of chains. In a short chain the limit laws can still be far off: check a "
        "point under Simulate."
    )
    kit.show(Section("", notes=[caveat, *result.notes]))
    moving = bool(kit.moved() & {"epsilon", "n"})
    live.plot(
        wrong_model.rmse_curves(result, name, epsilon=epsilon, n=n, moving=moving),
        key="rmse",
        alt=f"The RMSE of {joined(result.limits)} against n and against ε. {answer}",
    )


def simulated(result: Study, name: str, about: str) -> None:
    """Who won a study under the departure, and then its coverage, histograms and statistics."""
    kit.say(result.rmse_sentence(name), "answer")
    kit.show(result.rmse_table(name))
    kit.say(result.answer(name))
    if result.rows(name).coverage.isna().all():
        kit.say(f"{about} Coverage needs a limit and two estimates of it.", "note")
    else:
        kit.say(f"{about} Bars on coverage are two Monte Carlo errors each way.", "note")
        live.plot(
            study.coverage(result, name),
            key="coverage",
            alt=f"Coverage of model-based and robust intervals. {result.answer(name)}",
            table=lambda: result.rows(name).loc[:, "coverage":],
        )
    experiments.show_histograms(result, name)
    kit.show(result.brief(name))
