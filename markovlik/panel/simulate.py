"""Simulated panels: paths are drawn move by move, then read off at the visits."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik import common
from markovlik.common import Array, Seed
from markovlik.data.labels import declared
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_SIMULATED_JUMPS
from markovlik.panel.model import many, state_index


def simulate_panel(
    generator: ArrayLike,
    times: ArrayLike,
    *,
    states: Sequence[object] | None = None,
    start: object = None,
    exact: Iterable[object] = (),
    rng: Seed = None,
) -> pd.DataFrame:
    """Simulate subjects' states at their visits.

    Parameters
    ----------
    generator : (k, k) or (subjects, k, k) array
        Rates of moving from row to column. The diagonal is ignored.
    times : (subjects, visits) array
        Each subject's visits, in increasing order.
    states : list, optional
        Labels. By default those of a DataFrame `generator`, else 1 to k.
    start : label or one for each subject, optional
        The state at the first visit; by default the first state.
    exact : labels
        Absorbing states whose entry is recorded at its time, not at the next visit.
    rng : int or Generator, optional

    Returns
    -------
    DataFrame
        Columns subject (from 1), time and state. A subject's rows end on absorption.

    Examples
    --------
    >>> visits = simulate_panel([[0, 1], [2, 0]], [[0, 0.5, 2]] * 100, rng=1)
    >>> visits.shape
    (300, 3)
    """
    rates, grid = _checked(generator, times)
    (n, visits), k = grid.shape, rates.shape[1]
    if states is None:
        states = list(getattr(generator, "columns", range(1, k + 1)))
    names = declared(states)
    if len(names) != k:
        raise ModelError(f"The generator has {k} states, but {len(names)} are named.")
    first, given = pd.factorize(np.array(many(names[0] if start is None else start), object))
    if len(first) not in (1, n):
        raise ModelError(f"Give one starting state, or one for each of the {n:,} subjects.")
    state = np.broadcast_to(np.array([state_index(names, s) for s in given])[first], n).copy()
    timed = np.isin(np.arange(k), [state_index(names, s) for s in many(exact)])
    if rates[:, timed].any():
        raise ModelError("An exactly timed state must be absorbing: set its row of rates to 0.")

    random = common.generator(rng)
    ladder = np.broadcast_to(rates.cumsum(axis=2), (n, k, k))
    seen = np.full((n, visits), -1)
    seen[:, 0] = state
    for visit in range(1, visits):
        followed = np.flatnonzero(ladder[np.arange(n), state, -1] > 0)
        clock = grid[:, visit - 1].copy()
        for _ in jumps(ladder, state, clock, grid[:, visit], random):
            pass
        seen[followed, visit] = state[followed]
        ended = followed[timed[state[followed]]]
        grid[ended, visit] = clock[ended]
    kept = seen >= 0
    labels = pd.Categorical.from_codes(seen[kept], names)
    return pd.DataFrame({"subject": kept.nonzero()[0] + 1, "time": grid[kept], "state": labels})


def jumps(
    ladder: Array, state: Array, clock: Array, end: Array, random: np.random.Generator
) -> Iterator[Array]:
    """Move each `state` and `clock` on in place until the `end`, yielding those that just moved.

    `ladder` is (subjects, k, k): the running sums of the rates along each row.
    """
    moving = np.flatnonzero(ladder[np.arange(len(state)), state, -1] > 0)
    while len(moving):
        rungs = ladder[moving, state[moving]]
        clock[moving] += random.exponential(size=len(moving)) / rungs[:, -1]
        in_time = clock[moving] < end[moving]
        moving = moving[in_time]
        state[moving] = draw(rungs[in_time], random)
        yield moving
        moving = moving[ladder[moving, state[moving], -1] > 0]


def draw(rungs: Array, random: np.random.Generator) -> Array:
    """An outcome for each row of running sums of weights."""
    return (rungs <= random.random((len(rungs), 1)) * rungs[:, -1:]).sum(axis=1)


def _checked(generator: ArrayLike, times: ArrayLike) -> tuple[Array, Array]:
    try:
        rates, grid = np.array(generator, float, ndmin=3), np.array(times, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise ModelError("The generator and the times must be rectangular arrays.") from error
    if grid.ndim != 2 or not (grid.size and np.isfinite(grid).all() and (np.diff(grid) > 0).all()):
        raise ModelError("times needs a row for each subject, of finite times that increase.")
    k = rates.shape[-1]
    if rates.shape not in ((1, k, k), (len(grid), k, k)):
        raise ModelError("Give one square generator, or one for each subject.")
    rates[:, np.arange(k), np.arange(k)] = 0
    if not (np.isfinite(rates) & (rates >= 0)).all():
        raise ModelError("Rates off the diagonal must be finite and at least 0.")
    if rates.sum(axis=2).max() * np.ptp(grid, axis=1).max() > MAX_SIMULATED_JUMPS:
        raise LimitError(
            f"A subject could make over {MAX_SIMULATED_JUMPS:,} moves. Check that the rates and "
            "the times are in the same unit."
        )
    return rates, grid
