"""What the two pages of experiments share: their controls, the cap on work, and a study's view."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from markovlik.common import Array
from markovlik.composite.names import as_methods
from markovlik.composite.pieces import METHODS
from markovlik.errors import LimitError
from markovlik.limits import MAX_PAGE_STUDY_PL_ORDER
from markovlik.models import BaseModel
from markovlik.plots import study as plots
from markovlik.simulation.result import Study
from markovlik.simulation.studies import FEWEST_TO_JUDGE, affordable, affordable_sizes, study
from markovlik.text import joined, several
from markovlik.ui import kit, live
from markovlik.ui.design.further import further_method
from markovlik.ui.models import order_sliders

LENGTHS = [20, 30, 50, *(x * 10**e for e in (2, 3, 4) for x in (1, 2, 5)), 100_000]
REPLICATES = [1, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000]
SECONDS = 20
"""About the most computing that one visitor's request may take."""
_UNCAPPED = "In Python there is no such cap."


@dataclass(frozen=True)
class Draws:
    """How many chains a visitor asked for, and from which seed."""

    replicates: int
    seed: int
    seconds: float = SECONDS
    """Those that ML, PL and QL may take, which leaves time for any further method."""

    def capped(self, model: BaseModel, sizes: list[int]) -> "Draws":
        """The draws that the page runs. It says so if they are fewer than were asked for."""
        most = affordable(model, sizes, self.seconds)
        if not most:
            raise LimitError(f"This model is too large to simulate on this page. {_UNCAPPED}")
        if most < self.replicates:
            kit.say(
                f"To share the server, this page runs {most:,} of the {self.replicates:,} "
                f"replicates for this model and length. {_UNCAPPED}",
                "info",
            )
        return replace(self, replicates=min(most, self.replicates))

    def judged(self, model: BaseModel, sizes: list[int]) -> list[int]:
        """The lengths that a sweep runs: fewer, if all would leave too few replicates to judge."""
        if self.replicates < FEWEST_TO_JUDGE:
            return sizes
        if not (kept := affordable_sizes(model, sizes, self.seconds)):
            raise LimitError(
                f"It takes {FEWEST_TO_JUDGE} replicates to judge where the limit law holds, and "
                f"this page cannot run so many of this model at these lengths. {_UNCAPPED}"
            )
        if kept != sizes:
            kit.say(
                f"It takes {FEWEST_TO_JUDGE} replicates to judge a length, so this page runs only "
                f"{len(kept)} of your {len(sizes)} lengths: {joined([f'{n:,}' for n in kept])}.",
                "info",
            )
        return kept


def length(default: int) -> int:
    about = "n: the number of symbols in each chain."
    return kit.ladder("n · length of a chain", LENGTHS, default, key="n", help=about)


def at_least(n: float) -> int:
    """The first round length from n on, or else the longest."""
    return next((rung for rung in LENGTHS if rung >= n), LENGTHS[-1])


def orders(model: BaseModel | None = None) -> dict[str, Any]:
    """The orders of QL and PL, and any further method, as the library's keywords."""
    ql_order, pl_order = order_sliders(MAX_PAGE_STUDY_PL_ORDER, model)
    return {"ql_order": ql_order, "pl_order": pl_order} | further_method()


def draws(orders: dict[str, Any]) -> Draws:
    """For each three sites that it spans, a further method costs what ML, PL and QL do."""
    further = as_methods(orders.get("methods", METHODS)).values()
    seconds = SECONDS / (1 + sum(method.width for method in further if not method.order) / 3)
    about = "How many chains are simulated. Four times as many halve the Monte Carlo error."
    title = "Replicates · number of chains"
    replicates = kit.ladder(title, REPLICATES, 1000, key="replicates", help=about)
    return Draws(replicates, kit.seed(), seconds)


def parameter(model: BaseModel) -> str:
    """The parameter that figures and tables are about. All are estimated together."""
    if len(model.parameters) == 1:
        return model.parameters[0]
    few = len(model.parameters) <= 6
    signs = map(kit.literal, model.symbols) if few else model.symbols
    with kit.container(horizontal=True, vertical_alignment="center", width="content"):
        kit.word("for")
        return kit.choice(
            "Parameter",
            dict(zip(model.parameters, signs, strict=True)),
            key="of",
            kind="buttons" if few else "menu",
            help="The parameter that is shown. All of them are estimated together.",
            label_visibility="collapsed",
            width="content" if few else 140,
        )


def run_study(
    model: BaseModel, theta: Array, n: int, orders: dict, asked: Draws, truth: Array | None = None
) -> Study:
    count = asked.replicates
    source = None if truth is None else hash(truth.tobytes())
    job = partial(study, model, theta, n, count, rng=asked.seed, truth=truth, **orders)
    return kit.compute(
        f"Fitting {several(count, 'simulated chain')}",
        "study",
        (model.code, tuple(theta), n, orders, count, asked.seed, source),
        job,
    )


def show_histograms(result: Study, name: str) -> None:
    live.plot(
        plots.histograms(result, name),
        key="histograms",
        alt=f"Histograms of the estimates by {joined(result.fits)}. {result.answer(name)}",
        table=lambda: result.estimates.xs(name, axis=1, level="parameter"),
    )
    kit.say(
        f"Bars: {several(result.replicates, 'simulated chain')}. Curves: what the limit law "
        "expects of the same number of chains. Dotted: the value to be estimated.",
        "note",
    )


def opening(model: BaseModel, theta: Array) -> list[str]:
    """The first of the Python lines."""
    return ["import markovlik as mk", "", f"model = {model.code}", f"theta = {theta.tolist()}"]
