"""The exact normaliser of a narrow block of sites, with its first two derivatives.

A table over the 2^m colourings of one row is carried down the block: the bonds to the next row mix
it, and that row's own terms weigh it. For each colouring the table holds its chance given the rows
so far, and that chance times the first and second central moments of the statistics
t = (Σ x_i, Σ x_i x_j). The mean of t is the gradient of log Z, and its variance the Hessian.

Where the rows are alike the table soon settles, and each further row adds the same amount.
"""

from functools import lru_cache

import numpy as np

from markovlik.common import Array, Progress, silent
from markovlik.lattice.field import lines

GROUP = 5
"""Bonds that are crossed in one matrix product."""
SETTLED = 1e-9
"""A table that changes by less than this in all has settled."""

_lines = lru_cache(maxsize=8)(lambda sites: lines(sites).T.copy())


def increments(theta: Array, present: Array, flanks: Array, progress: Progress = silent) -> Array:
    """What each row adds to log Z and to its derivatives, for several blocks side by side.

    Parameters
    ----------
    present : (rows, blocks, m), 1 at a site and 0 at a missing one.
    flanks : (rows, blocks, 2), the fixed sites to the left and right, or 0.

    Returns
    -------
    (6, rows, blocks) : log Z, and its derivatives by α, β, αα, αβ and ββ.

    >>> pair = increments(np.array([0, 0.5]), np.ones((2, 1, 1)), np.zeros((2, 1, 2)))
    >>> bool(np.isclose(pair[0].sum(), np.log(4 * np.cosh(0.5))))
    True
    """
    (rows, blocks, m), beta = present.shape, theta[1]
    groups = [_bonds(beta, len(group)) for group in np.array_split(range(m), -(-m // GROUP))]
    linked = present * np.concatenate([np.zeros_like(present[:1]), present[:-1]])
    layout = np.concatenate([present, linked, flanks], axis=-1)
    ends = np.append(np.flatnonzero((layout[1:] != layout[:-1]).any(axis=(1, 2))) + 1, rows)
    added, table = np.empty((6, rows, blocks)), np.zeros((6, blocks, 1 << m))
    table[0], start = 0.5**m, 0
    for end in ends:
        t = _statistics(present[start].astype(float), flanks[start])
        weight = np.exp(theta[0] * t[0] + beta * t[1])
        for row in range(start, end):
            before, table = table, _cross(_cut(table, linked[row]), groups)
            added[:, row] = _weigh(table, t, weight)
            progress(row / rows)
            if row + 1 < end and np.abs(table - before).sum() < SETTLED:
                added[:, row:end] = added[:, row, None]
                break
        start = int(end)
    # A cut bond was crossed too, which gave a factor cosh β, and a missing site had two colours.
    cut = m - linked.sum(axis=-1)
    added[0] -= cut * np.log(np.cosh(beta)) + (m - present.sum(axis=-1)) * np.log(2)
    added[2] -= cut * np.tanh(beta)
    added[5] -= cut / np.cosh(beta) ** 2
    return added


def _statistics(present: Array, flanks: Array) -> Array:
    """A row's own part of t for each colouring, of shape (2, blocks, 2^m)."""
    spins = _lines(present.shape[-1])
    beside = (flanks * present[:, [0, -1]]) @ spins[[0, -1]]
    within = (present[:, 1:] * present[:, :-1]) @ (spins[1:] * spins[:-1])
    return np.array([present @ spins, within + beside])


def _bonds(beta: float, count: int) -> list[Array]:
    """The weight of `count` bonds between any two colourings, and its two derivatives."""
    agreement = lines(count) @ lines(count).T
    return [np.exp(beta * agreement) * agreement**power for power in range(3)]


def _cut(table: Array, linked: Array) -> Array:
    """Forget the colour of each site that has no bond to the next row."""
    for site in np.flatnonzero(~linked.all(axis=0)):
        halves, loose = table.reshape(6, len(linked), 1 << site, 2, -1).copy(), linked[:, site] == 0
        halves[:, loose] = halves[:, loose].mean(axis=3, keepdims=True)
        table = halves.reshape(table.shape)
    return table


def _cross(table: Array, groups: list[list[Array]]) -> Array:
    """Cross the bonds to the next row. Each product moves its group of sites to the front."""
    blocks = table.shape[1]
    for weight, slope, bend in groups:
        old = table.reshape(6, -1, len(weight)).mT
        table, once = weight @ old, slope @ old[:3]
        table[2] += once[0]
        table[4] += once[1]
        table[5] += 2 * once[2] + bend @ old[0]
    return np.ascontiguousarray(table.reshape(6, -1, blocks).mT)


def _weigh(table: Array, t: Array, weight: Array) -> Array:
    """Take a row's own terms into the table, in place, and centre it. Gives what the row adds."""
    total = np.vecdot(table[0], weight)
    table *= weight / total[:, None]
    chance, first, second = table[0], table[1:3], table[3:]
    mean = first.sum(axis=-1) + np.vecdot(t, chance)
    t = t - mean[..., None]
    second[:2] += t[0] * first
    second[2] += t[1] * first[1]
    first += t * chance
    second[0] += t[0] * first[0]
    second[1:] += t[1] * first
    variance = second.sum(axis=-1)
    second -= variance[..., None] * chance
    return np.vstack([np.log(total), mean, variance])
