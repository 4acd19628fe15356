"""What the explorer adds for a chain seen through noise: the curves by window, and a strip."""

import pandas as pd

from markovlik.models import HiddenModel
from markovlik.plots import chain as chain_plots
from markovlik.plots import windows as plots
from markovlik.simulation.paths import simulate
from markovlik.summary import Section
from markovlik.theory.windows import USUAL_WIDEST, WindowCurves
from markovlik.ui import kit, live
from markovlik.ui.explorer.paths import path_controls
from markovlik.ui.explorer.views import View

SHORT_STRIP = 60
KEY = (
    "In a window of w symbols, “pairs” takes every pair up to lag w − 1, and “prediction” takes "
    "each symbol given the w − 1 before it."
)


def window_curves(
    curves: WindowCurves, view: View, *, key: str = "windows", height: int = 250
) -> None:
    live.plot(
        plots.efficiency_by_window(curves, view.estimated[0], height=height, reach=USUAL_WIDEST),
        key=key,
        alt=f"Efficiency against the size of the window. {curves.sentence(view.estimated)}",
        table=curves.table,
    )


def strip(
    model: HiddenModel, view: View, *, key: str = "strip", steps: int = SHORT_STRIP, seed: int = 6
) -> None:
    """A simulated run of two symbols, each of which is the reading of one hidden state."""
    true = simulate(model, view.theta, steps, rng=seed, hidden=True)[0] == "2"
    recorded = simulate(model, view.theta, steps, rng=seed)[0] == model.states[1]
    true, recorded = true.astype(int), recorded.astype(int)
    table = pd.DataFrame({"step": range(1, steps + 1), "true": true, "recorded": recorded})
    wrong = (true != recorded).sum()
    alt = f"{steps} simulated states, true and as recorded. {wrong} are misread."
    live.plot(plots.strip(true, recorded, model.states), key=key, alt=alt, table=table)


def path(model: HiddenModel, view: View) -> None:
    """The left of the tab on the chain."""
    picture, steps, seed = path_controls()
    with picture:
        strip(model, view, key="path", steps=steps, seed=seed)
    kit.show(Section("Moves of the true state"))
    alt = "The hidden chain: an arrow for each possible move."
    live.plot(chain_plots.diagram(model.switches(view.theta), model.states), key="diagram", alt=alt)


def matrices(model: HiddenModel, view: View) -> None:
    """The right of that tab."""
    for title, key, matrix in (
        ("From one true state to the next", "matrix", model.switches(view.theta)),
        ("From a true state to its record", "emissions", model.emissions(view.theta)),
    ):
        kit.show(Section(title))
        alt = f"{title}: the chance of going from a row's state to a column's."
        live.plot(chain_plots.heat_map(matrix, model.states), key=key, alt=alt)


def python(view: View) -> list[str]:
    return [
        "windows = mk.efficiency_by_window(model, theta)",
        f"print(windows.sentence({list(view.estimated)}))",
    ]
