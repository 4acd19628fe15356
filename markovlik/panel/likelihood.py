"""The log-likelihood of a panel, given each subject's first state, with exact derivatives.

An interval from state a to state b contributes

    L = eₐᵀ P₁ P₂ … v,

with one factor Pᵢ = exp(Qᵢtᵢ) for each period that it meets, so that the state at a change of
rates may be any. v = e_b for a visit. For an exactly timed entry to b, v is column b of Q: the
subject was in some other state just before, and moved then. Such an L is a density, so the
log-likelihood then shifts by a constant with the unit of time.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent
from markovlik.data.visits import Panel
from markovlik.panel.model import RateModel
from markovlik.panel.transition import LONG, Transition, fastest, series_length

BLOCK = 50_000
"""Intervals whose rates are held at once."""
CELLS = 600_000
"""Numbers in the working arrays of one chunk of intervals."""

Derivatives = tuple[float, Array, Array]
"""A log-likelihood, its gradient and its Hessian."""


@dataclass(frozen=True, eq=False)
class _Block:
    """Distinct intervals that each meet the same number of periods."""

    z: Array  # (generators, columns)
    which: Array  # (n, pieces): rows of z
    t: Array  # (n, pieces)
    start: Array
    end: Array
    repeats: Array


class Likelihood:
    """θ ↦ the log-likelihood with its gradient and Hessian, or −∞ where it underflows.

    Parameters
    ----------
    model, panel
    stride : int
        Use only every so many intervals, for a first approximation.
    """

    def __init__(self, model: RateModel, panel: Panel, stride: int = 1) -> None:
        self.model = model
        visit = panel.opening[::stride]
        visit = visit[~model.absorbing[panel.state[visit]]]
        self.n = len(visit)
        x = model.encode(panel.covariates)[visit]
        first = model.period(panel.time[visit])
        pieces = np.searchsorted(model.cuts, panel.time[visit + 1]) - first + 1
        pattern = row_codes(pieces, *x.T, first)
        order = np.argsort(pattern, kind="stable")
        self._blocks = []
        for count in np.unique(pieces):
            own = order[pieces[order] == count]
            for rows in np.array_split(own, -(-len(own) // BLOCK)):
                at = visit[rows]
                periods = first[rows, None] + np.arange(count)
                spans = model.spans(panel.time[at], panel.time[at + 1] - panel.time[at])
                t = np.take_along_axis(spans, periods, axis=1) / model.unit
                _, heads, group = np.unique(pattern[rows], return_index=True, return_inverse=True)
                z = model.z(x[rows[heads]].repeat(count, axis=0), periods[heads].ravel())
                ends = panel.state[at], panel.state[at + 1]
                codes = row_codes(group, *ends, *t.T)
                _, one, repeats = np.unique(codes, return_index=True, return_counts=True)
                which = group[one, None] * count + np.arange(count)
                self._blocks.append(_Block(z, which, t[one], ends[0][one], ends[1][one], repeats))
        self._shift = -np.log(model.unit) * model.exact[panel.state[visit + 1]].sum()
        self._column, self._move = model.terms[:, 0], model.terms[:, 1]
        self._on_move = [np.flatnonzero(self._move == j) for j in range(len(model.moves))]

    def __call__(self, theta: Array, progress: Progress = silent) -> Derivatives:
        model, size = self.model, len(self._move)
        value, gradient, half = self._shift, np.zeros(size), np.zeros((size, size))
        done, total = 0, sum(len(block.t) for block in self._blocks)
        for block in self._blocks:
            rates = model.rates(block.z, theta)
            for rows in self._chunks(block, rates):
                value += self._add(block, rates, rows, gradient, half)
                if value == -np.inf:
                    return -np.inf, theta * 0, np.eye(len(theta))
                done += len(rows)
                progress(done / total)
        return float(value), gradient @ model.ties, model.ties.T @ (half + half.T) @ model.ties

    def _chunks(self, block: _Block, rates: Array) -> Iterator[Array]:
        """Runs of intervals with similar λt, each small enough to work on in one go."""
        m, k, _ = self.model.E.shape
        n, pieces = block.t.shape
        jumps = (fastest(self.model.E, rates)[block.which] * block.t).max(axis=1)
        order = np.argsort(jumps)
        short = int((jumps <= LONG).sum())
        for run in filter(len, (order[:short], order[short:])):
            most = jumps[run[-1]]
            rows = k if most > LONG else 1 + k * (pieces - 1)
            terms = series_length(1 if most > LONG else jumps[run[len(run) * 9 // 10]], k)
            jet, own = (1 + m) * k, min(1.0, 20 * len(block.z) / (n * pieces))
            held = terms * own + (np.log2(most) if most > LONG else 1)
            width = rows * (terms + jet * held) + pieces * k * len(self._move)
            yield from np.array_split(run, min(len(run), int(len(run) * width / CELLS) + 1))

    def _add(self, block: _Block, rates: Array, rows: Array, gradient: Array, half: Array) -> float:
        """The log-likelihood of some intervals; adds to the gradient and half-Hessian by term."""
        model, n = self.model, len(rows)
        k = len(model.states)
        end, repeats = block.end[rows], block.repeats[rows]
        which = list(block.which[rows].T)
        factors = [
            Transition(model.E, rates, which[i], t, None if i else block.start[rows])
            for i, t in enumerate(block.t[rows].T)
        ]
        before, after = [np.ones((n, 1))], [factors[0].jet[:, 0]]
        for factor in factors[1:]:
            before.append(after[-1][:, 0])
            after.append(np.einsum("na,najb->njb", before[-1], factor.jet))

        z = [block.z.take(generator, axis=0)[:, self._column] for generator in which]
        timed = np.flatnonzero(model.exact[end])
        entering = rates[which[-1][timed]] * (model.moves[:, 1] == end[timed, None])
        sources = np.eye(k)[model.moves[:, 0]]
        v = np.eye(k).take(end, axis=0)
        v[timed] = entering @ sources
        L = np.einsum("nb,nb->n", after[-1][:, 0], v)
        if not L.min() > 1e-280:
            return -np.inf
        # Dividing v by L turns every derivative of L below into one of L relative to itself.
        v /= L[:, None]
        entering = entering[:, self._move] * z[-1][timed] / L[timed, None]
        dv = entering[:, :, None] * sources[self._move]
        parts = [np.einsum("njb,nb->nj", after[-1], v)[:, 1 + self._move] * z[-1]]
        parts[0][timed] += np.einsum("ntb,nb->nt", dv, after[-1][timed, 0])

        live: Array | slice = timed  # The intervals whose dv is not 0.
        for i, factor in reversed(list(enumerate(factors))):
            du = after[i][live][:, 1 + self._move] * (z[i][live] * repeats[live, None])[:, :, None]
            half += np.tensordot(du, dv, ((0, 2), (0, 2)))
            S, owner = factor.curvature((before[i] * repeats[:, None])[:, :, None] * v[:, None])
            own = block.z[owner][:, self._column]
            for j, terms in enumerate(self._on_move):
                half[terms] += own[:, terms].T @ (S[:, j, self._move] * own)
            if i:
                pulled = np.einsum("najb,nb->nja", factor.jet, v)
                carried = dv @ factor.jet[live, :, 0].mT
                v, dv = pulled[:, 0], pulled[:, 1 + self._move] * z[i][:, :, None]
                dv[live] += carried
                live = slice(None)
                parts.append(np.einsum("njb,nb->nj", after[i - 1], v)[:, 1 + self._move] * z[i - 1])

        scores = np.sum(parts, axis=0)
        same = self._move[:, None] == self._move
        half += (
            same
            * sum((part.T * repeats) @ own for part, own in zip(parts, z[::-1], strict=True))
            / 2
        )
        half -= (scores.T * repeats) @ scores / 2
        gradient += repeats @ scores
        return float(repeats @ np.log(L))


def row_codes(*columns: Array) -> Array:
    """A whole number for each row, equal for equal rows.

    >>> row_codes(np.array([1, 1, 2, 1]), np.array([0.5, 0.7, 0.5, 0.5])).tolist()
    [0, 1, 2, 0]
    """
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, values = pd.factorize(column)
        codes = pd.factorize(codes * len(values) + own)[0]
    return codes
