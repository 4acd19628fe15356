"""What a panel fit assumes, and what its reader may have to act on, in sentences."""

import numpy as np

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.engine.calendar import Calendar
from markovlik.engine.sandwich import Sandwich
from markovlik.panel.model import RateModel
from markovlik.text import joined, listed


def cautions(sandwich: Sandwich) -> list[str]:
    model, panel, calendar = _parts(sandwich)
    notes = []
    if panel.exact_times and len(panel.open_ended):
        notes.append(
            f"Records that end on a move: {len(panel.open_ended):,}. If those subjects were "
            "followed for longer, the rates are too high. Give the time at which follow-up "
            "ended, as the option until."
        )
    if (seen := model.absorbing & ~model.exact).any() and not panel.exact_times:
        notes.append(
            "These absorbing states are taken to be entered at an unknown time before the visit "
            f"that records them: {_states(model, seen)}. If the time is that of the event itself, "
            "as for a death, mark the state as exact."
        )
    for term, move in dict.fromkeys((model.design.owner[c], j) for c, j in model.dropped):
        notes.append(
            f"Left out of the model, having no finite estimate: the effect of "
            f"'{model.design.terms[term].name}' on {model.names[move]}."
        )
    if calendar is not None and not calendar.enough:
        notes.append(calendar.note)
    if not sandwich.n_blocks:
        notes.append(
            "With fewer than three subjects there is no robust error, and the intervals "
            "describe these subjects alone."
        )
    return notes


def assumptions(sandwich: Sandwich) -> list[str]:
    model, panel, calendar = _parts(sandwich)
    k, notes = len(model.states), []
    if sandwich.n_blocks:
        notes.append(
            "SE assumes the model. The robust SE is clustered by subject, so it allows for "
            "subjects who differ, and each interval takes the wider of the two."
        )
    if calendar is not None and calendar.enough:
        notes.append(calendar.note)
    if model.clocks:
        terms = joined(clock.description for clock in model.clocks.values())
        notes.append(f"Rates follow {terms}, in steps of {model.periods.cell:.3g} in time.")
    if model.exact.any():
        notes.append(f"Entry to {_states(model, model.exact)} is exactly timed.")
    for code, meaning in zip(panel.states[k:], model.codes[k:], strict=True):
        notes.append(f"'{code}' stands for one of {_states(model, meaning)}.")
    if len(model.errors):
        first = "as fallible as the rest" if len(model.entries) else "taken as true"
        notes.append(f"Rates are between true states. A subject's first visit is {first}.")
    if len(model.cuts):
        notes.append(
            f"Rates change at {', '.join(f'{cut:g}' for cut in model.cuts)}. Between visits, "
            "the state at a change may be any, an absorbing one included."
        )
    notes.append(
        "Each row is taken as the moment of a move, with none unseen in between."
        if panel.exact_times
        else "Visits are assumed not to be prompted by the state, which would bias the rates."
    )
    return notes


def _parts(sandwich: Sandwich) -> tuple[RateModel, Panel, Calendar | None]:
    likelihood = sandwich.objective
    return likelihood.model, likelihood.panel, likelihood.calendar


def _states(model: RateModel, chosen: Array) -> str:
    return listed(np.array(model.states, object)[chosen].tolist(), 30)
