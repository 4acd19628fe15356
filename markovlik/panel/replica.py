"""A fitted model's own version of some visits: the same subjects, times and covariates."""

from dataclasses import replace

import numpy as np

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.errors import LimitError
from markovlik.limits import MAX_SIMULATED_JUMPS
from markovlik.panel.parts import Visits
from markovlik.panel.periods import in_turn
from markovlik.panel.simulate import draw, jumps


def replica(visits: Visits, theta: Array, random: np.random.Generator) -> Panel:
    """Each subject starts from their first record, and is followed as long as they were.

    Visits record the simulated states, with the model's errors and without censoring. Rows end on
    a sure sight of an absorbing state. In a log every move is a row.
    """
    model, panel = visits.model, visits.panel
    first = np.flatnonzero(visits.first)
    start = draw(model.first_laws(theta)[panel.state[first], 0].cumsum(axis=1), random)
    true, (within, when, into) = _paths(visits, theta, start, random)
    state = draw(model.confusion(theta).cumsum(axis=1)[true], random)
    state[first] = panel.state[first]

    kept = np.ones(len(state), bool)
    if panel.exact_times:  # a row that is no move stays only where something else changes
        changed = (np.diff(visits.pattern) != 0) | panel.bridged[:-1] | panel.bridged[1:]
        kept = visits.first | panel.last | np.append(True, changed)
    timed = model.exact[into] | panel.exact_times
    source = np.append(np.flatnonzero(kept), within[timed])
    time, state = np.append(panel.time[kept], when[timed]), np.append(state[kept], into[timed])
    order = np.lexsort((time, source))
    source, time, state = source[order], time[order], state[order]

    final = (model.absorbing & model.sure[: len(model.states)])[state]
    subject = panel.subject[source]
    earlier: Array = np.cumsum(final) - final
    followed: Array = earlier == earlier[np.searchsorted(subject, subject)]
    new = panel.take(source[followed], "")
    lines = np.arange(followed.sum()) + 2
    return replace(
        new,
        time=time[followed],
        state=state[followed],
        line=lines,
        notes=["These data are simulated."],
        head=None,
    )


def _paths(
    visits: Visits, theta: Array, start: Array, random: np.random.Generator
) -> tuple[Array, list[Array]]:
    """The true state at each visit; and each move's interval, time and state entered."""
    model, opening = visits.model, visits.panel.opening
    subject, pieces = np.cumsum(visits.first) - 1, visits.pieces(opening)
    visit, state = opening[pieces.owner], start.copy()
    z, which = visits.generators(visit, pieces.period)
    rates, into = model.rates(z, theta) / model.unit, model.E.clip(0)
    if (
        np.bincount(subject[visit], rates.max(axis=1)[which] * pieces.length).max()
        > MAX_SIMULATED_JUMPS
    ):
        raise LimitError(
            f"A subject could make over {MAX_SIMULATED_JUMPS:,} moves, as a fitted rate is too "
            "fast for the visits to measure. Fit a model without that move."
        )
    true = np.full(len(subject), -1)
    true[visits.first] = start
    moves = [(visit[:0], pieces.start[:0], start[:0])]
    for turn in in_turn(subject[visit]):
        who, clock = subject[visit[turn]], pieces.start[turn]
        ladder, own = np.tensordot(rates[which[turn]], into, 1).cumsum(axis=2), state[who]
        for moved in jumps(ladder, own, clock, clock + pieces.length[turn], random):
            moves.append((visit[turn[moved]], clock[moved], own[moved]))
        state[who] = true[visit[turn] + 1] = own
    # Over a stay that the fit left out, nothing happens.
    true = true[np.maximum.accumulate((true >= 0) * np.arange(len(true)))]
    return true, [np.concatenate(part) for part in zip(*moves, strict=True)]
