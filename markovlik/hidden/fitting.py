"""`fit_mixture` and `fit_hidden`: from data to a model within the limits, and on to its fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from markovlik import limits
from markovlik.common import Progress, Seed, generator, silent, stage, stages, whole
from markovlik.data.dataset import Data
from markovlik.errors import DataError, LimitError, MarkovlikError
from markovlik.hidden.classes import Classes, Tables
from markovlik.hidden.fits import HiddenFit, MixtureFit
from markovlik.hidden.latent import Windows
from markovlik.hidden.regimes import Regimes, Steps, free_in
from markovlik.hidden.search import Model, Peak, search
from markovlik.io import as_data
from markovlik.text import several


def fit_mixture(
    data: Any,
    classes: int = 2,
    *,
    starts: int | None = None,
    rng: Seed = 0,
    progress: Progress = silent,
) -> MixtureFit:
    """Fit classes of records, each with its own transition matrix.

    Parameters
    ----------
    data
        Several sequences, or what `mk.read` gives.
    starts, rng
        How many random starting points, and their seed. The default is 24 to 100.

    Examples
    --------
    >>> import markovlik as mk
    >>> stayers, movers = ["aaaaaabbbbbb"] * 30, ["abababbababa"] * 10
    >>> mk.fit_mixture([list(record) for record in stayers + movers]).shares.round(2).tolist()
    [0.75, 0.25]
    """
    data = as_data(data)
    peaks = _ladder(_classes(data, classes), starts, rng, stage(progress, 0, 0.7))
    return MixtureFit(data, peaks, stage(progress, 0.7, 1))


def fit_hidden(
    data: Any,
    regimes: int = 2,
    order: int = 0,
    *,
    starts: int | None = None,
    rng: Seed = 0,
    progress: Progress = silent,
) -> HiddenFit:
    """Fit regimes that switch along one sequence or many: a hidden Markov model.

    Parameters
    ----------
    data
        One sequence, several, or what `mk.read` gives. A regime runs on through missing values.
    order
        0 if each regime emits independent symbols, and 1 if it is a first-order chain.
    starts, rng
        How many random starting points, and their seed. The default is 24 to 100.

    Examples
    --------
    >>> import markovlik as mk
    >>> fit = mk.fit_hidden("ATTA" * 50 + "GCCGC" * 20 + "TATA" * 30)
    >>> fit.segments[["first", "last", "regime"]].to_numpy().tolist()
    [[1, 200, 1], [201, 300, 2], [301, 420, 1]]
    """
    data = _with_whole_gaps(as_data(data))
    peaks = _ladder(_regimes(data, regimes, order), starts, rng, stage(progress, 0, 0.7))
    return HiddenFit(data, peaks, stage(progress, 0.7, 1))


def _classes(data: Data, classes: int) -> Classes:
    """The likelihood, or the reason why these data cannot have one."""
    count = _count("classes", classes, limits.MAX_CLASSES)
    windows = _windows(data, 2)
    _check_parameters(count - 1 + count * windows.free, "classes")
    tables = Tables.of(data)
    if (records := int(tables.repeats @ (tables.steps > 0))) <= count:
        raise DataError(
            f"{count} classes need more than {count} records with a step, and the data have "
            f"{several(records, 'such record')}. For changes along a sequence, fit regimes."
        )
    return Classes(tables, count)


def _regimes(data: Data, regimes: int, order: int) -> Regimes:
    """The likelihood, or the reason why these data cannot have one."""
    count = _count("regimes", regimes, limits.MAX_REGIMES)
    if whole("order", order, 0) > 1:
        raise MarkovlikError(f"order must be 0 (independent symbols) or 1 (chains), not {order}.")
    windows = _windows(data, int(order) + 1)
    _check_parameters(parameters := free_in(windows, count), "regimes")
    assert data.codes is not None
    if (work := len(data.codes) * parameters * count**3) > limits.MAX_HIDDEN_WORK:
        raise LimitError(
            f"Symbols × parameters × regimes³ can be at most {limits.MAX_HIDDEN_WORK:,}, and here "
            f"it is {work:,}. Use fewer regimes or states, order 0, or a part of the data."
        )
    return Regimes(Steps.of(data, windows, count), count)


def _with_whole_gaps(data: Data) -> Data:
    """The data with a missing value for each step that their times skip, since regimes go on."""
    if data.codes is None or data.times is None or not data.times.step:
        return data
    timed = np.flatnonzero(~np.isnan(data.times.values))
    times, record = data.times.values[timed], data.starts.searchsorted(timed, "right")
    lacking = np.maximum(np.round(np.diff(times) / data.times.step) - np.diff(timed), 0)
    seen = data.codes[timed] < len(data.states)
    lacking[(np.diff(record) > 0) | (seen[:-1] & seen[1:] & (np.diff(timed) == 1))] = 0
    _check_length(len(data.codes) - len(data.starts) + int(lacking.sum()))
    places = timed[1:].repeat(lacking.astype(np.intp))
    positions = np.insert(np.arange(len(data.codes)), places, -1)
    filled = data.at(positions, data.starts + places.searchsorted(data.starts), data.record_names)
    values = np.interp(
        np.arange(len(positions)), timed + places.searchsorted(timed, "right"), times
    )
    missing = data.n_missing + len(places)
    return replace(filled, times=replace(data.times, values=values), n_missing=missing)


def _count(name: str, value: int, most: int) -> int:
    if (count := whole(name, value, 2)) > most:
        raise LimitError(f"There can be at most {most:,} {name}, not {count:,}.")
    return count


def _windows(data: Data, width: int) -> Windows:
    if data.codes is None or data.sites:
        raise DataError(
            "Hidden states need the sequences themselves, not counts or the sites of an alignment."
        )
    _check_length(len(data.codes) - len(data.starts))
    if not data.n_pairs:
        raise DataError("The data hold no two neighbouring symbols, so there is no step to fit.")
    windows = Windows.of(data, width)
    if not windows.free:
        what = "Every symbol is the same" if width == 1 else "Each state has only one next state"
        raise DataError(f"{what}, so hidden states have nothing to differ in.")
    return windows


def _check_length(count: int) -> None:
    if count > limits.MAX_HIDDEN_SYMBOLS:
        raise LimitError(
            f"Hidden states are fitted to at most {limits.MAX_HIDDEN_SYMBOLS:,} symbols, gaps "
            f"included, and there are {count:,}. Use a part of the data."
        )


def _check_parameters(count: int, plural: str) -> None:
    if count > limits.MAX_HIDDEN_PARAMETERS:
        raise LimitError(
            f"A model with hidden states can have {limits.MAX_HIDDEN_PARAMETERS} parameters, and "
            f"this one has {count:,}. Use fewer {plural}, or merge some states."
        )


def _ladder(model: Model, starts: int | None, seed: Seed, progress: Progress) -> list[Peak[Model]]:
    """The peak for each number of hidden states up to the model's."""
    rng, tries = (
        generator(seed),
        None if starts is None else _count("starts", starts, limits.MAX_HIDDEN_STARTS),
    )
    peaks, counts = [search(model.with_count(1), rng)], range(2, model.count + 1)
    for count, report in stages(progress, counts, (count**3 for count in counts)):
        peaks.append(search(model.with_count(count), rng, peaks[-1], tries, report))
    return peaks
