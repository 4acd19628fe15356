"""Where subjects are, under a model: some time after a visit, and at uncertain visits."""

from collections.abc import Iterator

import numpy as np

from markovlik.common import Array
from markovlik.data.visits import Panel
from markovlik.numerics.chain import reachable
from markovlik.numerics.forward import Forward
from markovlik.numerics.linalg import chunks, divide
from markovlik.panel.model import RateModel
from markovlik.panel.parts import CELLS, Visits
from markovlik.panel.periods import in_turn
from markovlik.panel.transition import Transition, totals

USUAL_TERMS = 30
"""The usual length of the series for P(t), for sizing the work."""


def carry(visits: Visits, theta: Array, rows: Array, lengths: Array, laws: Array) -> Array:
    """Laws (n, any, 1, k) at some visits, carried on for `lengths` with those visits' covariates.

    If their derivatives in θ follow on the third axis, these are carried on too.
    """
    model, (m, k, _) = visits.model, visits.model.E.shape
    out, derive = laws.astype(float), laws.shape[2] > 1
    for part in chunks(len(rows), k * k * (USUAL_TERMS + m if derive else 8), CELLS):
        own, carried = rows[part], out[part]
        pieces = model.periods.ahead(visits.panel.time[own], lengths[part])
        for turn in in_turn(pieces.owner):
            on, t = pieces.owner[turn], pieces.length[turn] / model.unit
            z, which = visits.generators(own[on], pieces.period[turn])
            P = Transition(model.E, model.rates(z, theta), which, t, derive=derive).with_derivatives
            before, carried[on] = carried[on, :, 0], carried[on] @ P[:, None, :, 0]
            if derive:
                loads = np.tensordot(z, model.loading, 1)[which, None]
                carried[on, :, 1:] += loads.mT @ np.einsum("nra,najb->nrjb", before, P[:, :, 1:])
    return out


def products(visits: Visits, theta: Array) -> Iterator[tuple[Array, Forward, Array]]:
    """For groups of subjects: their visits, and a product with one matrix for each of those."""
    model, panel, k = visits.model, visits.panel, len(visits.model.states)
    first, first_laws = visits.first, model.first_laws(theta)[:, 0]
    heads, records = np.flatnonzero(first), model.codes @ model.confusion(theta).T
    cuts = heads[1:][np.diff(heads * k * k // CELLS) > 0]
    for rows in np.split(np.arange(len(first)), cuts):
        matrices = np.empty((len(rows), k, k))
        matrices[first[rows]] = first_laws[panel.state[rows[first[rows]]], None]
        later = rows[~first[rows]]
        eyes = np.broadcast_to(np.eye(k)[:, None], (len(later), k, 1, k))
        gaps, end = panel.time[later] - panel.time[later - 1], panel.state[later]
        P = carry(visits, theta, later - 1, gaps, eyes)[:, :, 0]
        if len(timed := np.flatnonzero(model.timed[end] & (end != panel.state[later - 1]))):
            pieces = visits.pieces(later[timed] - 1)
            z, which = visits.generators(later[timed] - 1, pieces.period[pieces.last])
            P[timed] @= np.tensordot(model.rates(z, theta), model.E.clip(0), 1)[which]
        matrices[~first[rows]] = P * records[end, None]
        forward = Forward(np.arange(len(rows)), len(rows), np.flatnonzero(first[rows]))
        yield rows, forward, matrices.transpose(1, 2, 0)


def filtered(visits: Visits, theta: Array) -> Iterator[tuple[Array, Array]]:
    """Groups of visits, with the chance of each true state and the record, given earlier visits.

    It is 0 from a subject's first impossible visit on.
    """
    for rows, forward, matrices in products(visits, theta):
        before = forward.filtered(matrices)
        if np.isnan(before).any():  # one impossible visit spoils a whole product
            before = _step_by_step(visits.panel.subject[rows], matrices)
        yield rows, np.einsum("an,abn->nb", before, matrices)


def _step_by_step(subject: Array, matrices: Array) -> Array:
    before = np.full(matrices.shape[1:], 1 / len(matrices))
    for turn in in_turn(subject)[1:]:
        after = np.einsum("an,abn->bn", before[:, turn - 1], matrices[..., turn - 1])
        before[:, turn] = divide(after, after.sum(axis=0))
    return before


def so_far(visits: Visits, theta: Array) -> Array:
    """(visits, k): the law of the true state at each visit, given its subject's visits so far."""
    laws = visits.model.codes[visits.panel.state].astype(float)
    if not visits.known.all():
        for rows, joint in filtered(visits, theta):
            laws[rows] = joint
    return laws / np.where(laws.any(axis=1), laws.sum(axis=1), np.nan)[:, None]


def stays(visits: Visits, theta: Array, opening: Array) -> tuple[Array, Array]:
    """For stays in a log, by state entered: the moves expected, and the rates at the end."""
    model, pieces = visits.model, visits.pieces(opening)
    visit = opening[pieces.owner]
    z, which = visits.generators(visit, pieces.period)
    leaving = model.moves[:, 0] == visits.panel.state[visit, None]
    entered = np.eye(len(model.states))[model.moves[:, 1]]
    rates = (model.rates(z, theta)[which] * leaving / model.unit) @ entered
    return totals(pieces.owner, rates * pieces.length[:, None], len(opening)), rates[pieces.last]


def likeliest(visits: Visits, theta: Array) -> tuple[Array, Array]:
    """Each visit's state on its subject's likeliest path, and its law given all their visits."""
    parts = [(f.path(M), f.posterior(M).T) for _, f, M in products(visits, theta)]
    path, laws = map(np.concatenate, zip(*parts, strict=True))
    return path, laws


def unexplained(model: RateModel, panel: Panel) -> Array:
    """Visits that open an interval which the model rules out; the first, if states are hidden."""
    allowed, k, labels = model.E.clip(0).sum(axis=0), len(model.states), len(model.codes)
    if model.sure.all():
        return panel.impossible(allowed)
    # The kinds of step are an interval that ends in each label, then a start in each state.
    steps = reachable(allowed)[:, :, None] * model.possible.T
    starts = model.first_laws(np.zeros(model.size))[:, 0].T
    matrices = np.concatenate([steps, np.broadcast_to(starts, (k, k, k))], axis=2)
    first = np.append(True, panel.last[:-1])
    kinds = np.append(panel.state + labels * first, labels)
    forward = Forward(kinds, labels + k, np.flatnonzero(first))
    if np.isfinite(forward.value(matrices)):
        return panel.opening[:0]
    return np.flatnonzero(np.isnan(forward.filtered(matrices)[0]))[:1] - 2
