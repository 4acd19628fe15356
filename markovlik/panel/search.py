"""Where the search for the maximum of a panel likelihood starts, and when it starts again.

Rates that are fast beside the gaps can give several peaks. Unless the first peak is sharp and its
rates are slow, the search is repeated from other starts.

The effect of a continuous covariate on a rare move can grow without end, making the move certain
for a few subjects and impossible for the rest. There is then no maximum. The effect is left out,
which the result reports, and the smaller model is fitted.
"""

from dataclasses import replace

import numpy as np

from markovlik.common import Array, Progress, silent, stage
from markovlik.data.visits import Panel
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, best_of
from markovlik.errors import NoEstimateError
from markovlik.panel.likelihood import PanelLikelihood
from markovlik.panel.model import RateModel
from markovlik.panel.start import first_guess
from markovlik.panel.transition import fastest
from markovlik.transitions.design import Design

RESTARTS = 3, 8
FEW = 2_000
"""Further starts: the larger number is for fast rates in at most FEW intervals."""
PILOT = 20_000
"""A panel of several times this many intervals is searched on about this many, then refined."""
SHARP = 0.25
"""The least information of a sharp peak in any direction: a standard error of 2 in a log."""

PanelMaximum = Maxima[PanelLikelihood]


def search(model: RateModel, panel: Panel, progress: Progress = silent) -> Sandwich:
    """The highest peak that was found, of the model less any runaway effects.

    Raises `NoEstimateError` if the search does not settle.
    """
    start = first_guess(model, panel)
    stride = panel.n_intervals // PILOT
    if stride >= 3:
        pilot = _highest(model, panel, start, stride, stage(progress, 0, 0.3))
        peak = best_of(PanelLikelihood(model, panel), inward(pilot, start), stage(progress, 0.3, 1))
    else:
        peak = _highest(model, panel, start, 1, progress)
    if not peak.found[0] and model.runs_away(peak.theta[0]):
        smaller = model.without(int(abs(peak.theta * model.leverage).argmax()))
        return search(smaller, panel, progress)
    if not peak.found[0]:
        raise NoEstimateError(_unsettled(model, panel, peak, start))
    progress(1.0)
    return Sandwich(peak)


def _highest(
    model: RateModel, panel: Panel, start: Array, stride: int, progress: Progress
) -> PanelMaximum:
    likelihood = PanelLikelihood(model, panel, stride)
    rates = ~model.loading[1:].any(axis=(0, 1))  # and errors
    first = start.copy()
    if model.design.terms:
        terms = model.terms[: len(model.moves)]
        plain = PanelLikelihood(
            replace(model, design=Design.whole([]), cuts=model.cuts[:0], terms=terms), panel, stride
        )
        first[rates] = inward(best_of(plain, start[rates]), start[rates])
    best = best_of(likelihood, first, stage(progress, 0, 0.5))
    if model.runs_away(best.theta[0]):
        return best
    jumps = fastest(model.E, model.rates(np.eye(1, len(model.loading)), best.theta[0]))[0]
    slow = bool(best.found[0] and jumps * panel.median_gap / model.unit < 1)
    if slow and (
        likelihood.terms > FEW or not np.delete(_loose(best), model.starting.places).any()
    ):
        return best
    restarts, rng = RESTARTS[not slow and likelihood.terms <= FEW], np.random.default_rng(0)
    for i in range(restarts):
        other = start + model.loading[0].any(axis=0) * 0.8 * ((i + 1) % 4)
        other += rates * rng.normal(size=len(start)) * (i > 0)
        part = stage(progress, 0.5 + i / restarts / 2, 0.5 + (i + 1) / restarts / 2)
        peak = best_of(likelihood, other, part)
        gain = likelihood.n * (peak.value - best.value) + 1e-4 * (1.0 * peak.found - best.found)
        if gain[0] > 1e-5 and (peak.found[0] or not model.runs_away(peak.theta[0])):
            best = peak
    return best


def _loose(peak: PanelMaximum) -> Array:
    """The parameters that take part in a direction in which the peak is not sharp."""
    information, directions = np.linalg.eigh(-peak.objective.evaluated(peak.theta[0])[2])
    return (directions[:, information < SHARP] ** 2).sum(axis=1) > 0.01


def inward(peak: PanelMaximum, start: Array) -> Array:
    """A start for a larger search: the peak, drawn back where it has drifted far."""
    return np.where(_loose(peak), np.clip(peak.theta[0], start - 1.5, start + 1.5), peak.theta[0])


def _unsettled(model: RateModel, panel: Panel, peak: PanelMaximum, start: Array) -> str:
    """Why there is no estimate."""
    longest = int(panel.gaps.argmax())
    times = panel.gaps[longest] / panel.median_gap
    if times > 300:
        return (
            f"No maximum of the likelihood can be computed. {panel.place(panel.opening[longest])}: "
            f"this gap is {times:,.0f} times the median, so check those two times."
        )
    what = model.parameters[abs(peak.theta - start).argmax()]
    return (
        f"The likelihood does not settle at a maximum: '{what}' keeps drifting. "
        "The visits hold too little about it. Leave it out, or constrain it equal to another."
    )
