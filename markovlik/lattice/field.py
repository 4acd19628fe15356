"""Ising's model, which is Besag's autologistic one, and draws from it.

Each site holds −1 or +1 and has four neighbours; the edges are free. A grid has the weight

    exp(α Σ x_i + β Σ_{i~j} x_i x_j),    so that    logit P(x_i = +1 | rest) = 2α + 2β Σ_{j~i} x_j.

A missing site holds 0, which leaves it out with its bonds.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csgraph
from scipy.special import expit

from markovlik.common import Array, Progress, Seed, generator, reports_progress, silent, whole
from markovlik.errors import LimitError, MarkovlikError, ModelError
from markovlik.limits import MAX_GRID_CELLS

PARAMETERS = ["alpha", "beta"]
CRITICAL = math.log(1 + math.sqrt(2)) / 2
"""Past this β an endless lattice with α = 0 is ordered: one colour prevails."""
BOUNDS = np.array([12.0, 8.0])
"""The largest |α| and |β|. No row of 16 sites then has a weight that overflows."""
SUMS = np.arange(-4, 5)
"""What a site's neighbours can add up to."""


def as_theta(theta: ArrayLike, *, one: bool = False) -> Array:
    """(α, β) as floats on the last axis. A dict or Series goes by name."""
    try:
        if hasattr(theta, "keys"):
            named = [theta[name] for name in PARAMETERS]  # type: ignore[index]
            theta = np.stack(np.broadcast_arrays(*named), axis=-1)
        values = np.asarray(theta, float)
    except (KeyError, TypeError, ValueError):
        values = np.empty(0)
    if values.shape[-1:] != (2,) or (one and values.ndim > 1):
        raise ModelError(f"theta must be (alpha, beta), such as [0, 0.3], not {theta!r:.60}.")
    if values.ndim == 1 and not (np.abs(values) <= BOUNDS).all():
        raise ModelError(
            f"α must lie within ±{BOUNDS[0]:g} and β within ±{BOUNDS[1]:g}, but they are "
            f"{values[0]:g} and {values[1]:g}."
        )
    return values


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_GRID_CELLS:
        raise LimitError(
            f"A grid can have {MAX_GRID_CELLS:,} cells, not {rows:,} × {columns:,}. Take a part."
        )


def lines(sites: int) -> Array:
    """Every way to colour a line of sites, of shape (2^sites, sites)."""
    return (np.arange(1 << sites)[:, None] >> np.arange(sites)[::-1] & 1) * 2.0 - 1


def neighbour_sums(spins: Array) -> Array:
    """The sum of each site's neighbours, for a grid or a stack of them."""
    sums = np.zeros_like(spins)
    sums[..., 1:, :] += spins[..., :-1, :]
    sums[..., :-1, :] += spins[..., 1:, :]
    sums[..., 1:] += spins[..., :-1]
    sums[..., :-1] += spins[..., 1:]
    return sums


@reports_progress
def simulate(
    theta: ArrayLike, shape: Sequence[int], *, rng: Seed = None, progress: Progress = silent
) -> Array:
    """A grid of −1 and +1 with `shape` (rows, columns), drawn at θ = (α, β).

    It comes from Markov chain Monte Carlo. Updates of whole clusters, which cross from one phase
    to the other at any β, alternate with updates of single sites, which follow a strong α.

    Examples
    --------
    >>> import markovlik as mk
    >>> field = mk.lattice.simulate([0, 0.3], (64, 64), rng=1)
    >>> field.shape, np.unique(field).tolist()
    ((64, 64), [-1, 1])
    """
    theta, random = as_theta(theta, one=True), generator(rng)
    if np.shape(shape) != (2,):
        raise MarkovlikError(f"shape must be (rows, columns), such as (64, 64), not {shape!r:.60}.")
    rows, columns = whole("The rows", shape[0], 1), whole("The columns", shape[1], 1)
    check_size(rows, columns)
    return draw(theta, np.ones((rows, columns), bool), random, progress)


def draw(theta: Array, present: Array, random: np.random.Generator, progress: Progress) -> Array:
    """Spins for the sites that are `present`, and 0 for the others."""
    rows, columns = present.shape
    # Order melts in a few rounds but grows slowly, so begin with the most ordered grid.
    spins = np.where(_chequer(rows, columns) & (theta[1] < 0), -1, 1).astype(np.int8) * present
    site = np.arange(spins.size, dtype=np.int32).reshape(spins.shape)
    bonds = np.array([np.append(site[1:], site[:, 1:]), np.append(site[:-1], site[:, :-1])])
    rounds = 12 + 4 * min(rows, columns).bit_length()  # the critical β needs more as the side grows
    for done in range(rounds):
        spins = sweep(_turn_clusters(spins, bonds, theta, random), theta, random)
        progress((done + 1) / rounds)
    return spins


def sweep(spins: Array, theta: Array, random: np.random.Generator) -> Array:
    """Draw each site anew given its neighbours, in a grid or a stack of them."""
    chance = expit(2 * theta[0] + 2 * theta[1] * SUMS)
    uniform, black = random.random(spins.shape), _chequer(*spins.shape[-2:])
    for half in (black, ~black):
        up = uniform < chance.take(neighbour_sums(spins) + 4)
        spins = spins + half * (np.abs(spins) * (2 * up.view(np.int8) - 1) - spins)
    return spins


def _turn_clusters(spins: Array, bonds: Array, theta: Array, random: np.random.Generator) -> Array:
    """Swendsen and Wang's update: tie some of the bonds that β favours, and turn each cluster."""
    (alpha, beta), flat = theta, spins.ravel()
    favoured = flat[bonds[0]] * flat[bonds[1]] == np.sign(beta)
    tied = bonds.compress(favoured & (random.random(len(favoured)) > np.exp(-2 * abs(beta))), 1)
    graph = coo_array((np.ones(tied.shape[1]), tuple(tied)), (flat.size, flat.size))
    count, cluster = csgraph.connected_components(graph, directed=False)
    # One of its sites draws for each cluster, so that with one seed a nearby θ gives a like grid.
    leader = np.empty(count, int)
    leader[cluster] = np.arange(flat.size)
    led = flat * flat[leader][cluster]
    up = random.random(flat.size)[leader] < expit(2 * alpha * np.bincount(cluster, led))
    return np.where(up[cluster], led, -led).reshape(spins.shape)


def _chequer(rows: int, columns: int) -> Array:
    return np.not_equal.outer(np.arange(rows) % 2, np.arange(columns) % 2)
