"""The four ways to ask for the model of the next state. They share their terms and their result."""

from collections.abc import Iterable
from typing import TypedDict, Unpack

from markovlik import limits
from markovlik.common import Progress, Seed, reports_progress, silent, whole
from markovlik.errors import LimitError, MarkovlikError
from markovlik.io import as_data
from markovlik.text import listed
from markovlik.transitions.contexts.rows import ContextTable, in_sequence
from markovlik.transitions.contexts.solution import ContextSolution
from markovlik.transitions.frame import ModelFrame
from markovlik.transitions.latent.ladder import Ladder
from markovlik.transitions.latent.solution import LatentSolution
from markovlik.transitions.logits.solution import LogitSolution
from markovlik.transitions.result import TransitionFit
from markovlik.transitions.specification import Names, Specification


class Terms(TypedDict, total=False):
    """The options of `fit_covariates` that classes and regimes take too."""

    covariates: Names
    categorical: Names
    season: int | Iterable[int]
    period: float | Iterable[float | None] | None
    trend: bool
    duration: bool
    shared: bool | Names
    fill: bool


@reports_progress
def fit_order(
    data: object, order: int, *, merge: bool = False, progress: Progress = silent
) -> TransitionFit:
    """Fit the chain in which a symbol depends on the `order` symbols before it.

    With `merge`, contexts that the data cannot tell apart share a row: a variable-length chain.
    Every symbol after the first of its run is scored, the earliest by the shorter contexts that
    they have, so the log-likelihoods of different orders can be compared.

    Examples
    --------
    >>> fit = fit_order("AAB" * 30, 3, merge=True)
    >>> fit.contexts
    ['B', 'AA', 'BA']
    >>> fit.forecast("BA", 3)["B"].tolist(), fit.score("BAAB").loglik
    ([0.0, 1.0, 0.0], 0.0)
    """
    order = whole("order", order, 0, limits.MAX_ORDER)
    solution = ContextSolution(in_sequence(data), order, bool(merge), progress)
    progress(1.0)
    return TransitionFit(solution)


def context_table(data: object, order: int, *, confidence_level: float = 0.95) -> ContextTable:
    """Next-symbol probabilities, with intervals, after each context of `order` symbols.

    Examples
    --------
    >>> context_table("AABAABAAB", 2).search("aa")[["context", "next", "count", "probability"]]
      context next  count  probability
    0      AA    A      0          0.0
    1      AA    B      3          1.0
    """
    order = whole("order", order, 0, limits.MAX_ORDER)
    solution = ContextSolution(in_sequence(data), order, merge=False)
    return solution.table(shortest=order, confidence_level=confidence_level)


@reports_progress
def fit_covariates(
    data: object,
    covariates: Names = (),
    *,
    season: int | Iterable[int] = 0,
    period: float | Iterable[float | None] | None = None,
    trend: bool = False,
    order: int = 1,
    duration: bool = False,
    shared: bool | Names = False,
    categorical: Names = (),
    fill: bool = False,
    progress: Progress = silent,
) -> TransitionFit:
    """Fit a chain whose transition probabilities depend on columns, on time and on its past.

    Each state has a multinomial logit over the moves seen from it. A step takes the values of its
    first observation.

    Parameters
    ----------
    covariates
        Names of columns. "group" means the data's groups or files, if no column has that name.
        "sex:age" is an interaction, which brings its parts with it. A part may be "season" or
        "trend".
    season, period
        The number of harmonics of a cycle, and its length in the units of the times, which are days
        for dates. The default is the year. Lists give several cycles, with None for the year.
    trend
        Whether the log odds change steadily with time.
    order
        Above 1, each of the earlier states is a categorical term too. At 0 the next state does not
        depend on the present one.
    duration
        Whether the odds of leaving a state depend on the log of the time spent in it.
    shared
        Whether the terms make each next state more or less likely alike from every state, which
        takes far fewer parameters. It may also name the terms that do.
    categorical
        Numeric columns whose values are codes for groups.
    fill
        Whether a step that lacks a value takes the usual one. By default it is left out. The notes
        count such steps.

    Examples
    --------
    >>> import pandas as pd
    >>> import markovlik as mk
    >>> table = pd.DataFrame({"state": [*"aabbaabba", *"aaaabbbba"], "arm": [*"x" * 9, *"y" * 9]})
    >>> fit = fit_covariates(mk.read(table, state="state", group="arm"), "arm")
    >>> fit.matrix_at(arm="y").round(2).to_numpy().tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    asked = Specification.of(
        covariates,
        categorical=categorical,
        season=season,
        period=period,
        trend=trend,
        order=order,
        duration=duration,
        shared=shared,
        fill=fill,
    )
    solution = LogitSolution(ModelFrame(as_data(data), asked), progress)
    progress(1.0)
    return TransitionFit(solution)


@reports_progress
def fit_mixture(
    data: object,
    classes: int = 2,
    *,
    order: int = 1,
    starts: int | None = None,
    rng: Seed = 0,
    progress: Progress = silent,
    **terms: Unpack[Terms],
) -> TransitionFit:
    """Fit latent classes of records, each with its own chain. A record's first state tells of it.

    Parameters
    ----------
    data
        Several sequences, or what `mk.read` gives.
    order
        That of each class's chain; 0 for independent symbols.
    starts, rng
        How many random starting points, and their seed. The default is 24 to 100.
    terms
        Those of `mk.fit_covariates`, such as `covariates=["dose"]`. The classes share them.

    Examples
    --------
    >>> import markovlik as mk
    >>> stayers, movers = ["aaaaaabbbbbb"] * 30, ["abababbababa"] * 10
    >>> mk.fit_mixture([list(record) for record in stayers + movers]).shares.round(2).tolist()
    [0.75, 0.25]
    """
    count = _count("classes", classes, limits.MAX_CLASSES)
    ladder = Ladder(as_data(data), _specification(order, terms), False, starts, rng)
    return TransitionFit(LatentSolution(ladder, count, progress))


@reports_progress
def fit_hidden(
    data: object,
    regimes: int = 2,
    order: int = 0,
    *,
    starts: int | None = None,
    rng: Seed = 0,
    progress: Progress = silent,
    **terms: Unpack[Terms],
) -> TransitionFit:
    """Fit regimes that switch along one sequence or many: a hidden Markov model.

    Parameters
    ----------
    data
        One sequence, several, or what `mk.read` gives. A regime runs on through missing values.
    order
        0 if each regime emits independent symbols, 1 if it is a first-order chain, and so on.
    starts, rng
        How many random starting points, and their seed. The default is 24 to 100.
    terms
        Those of `mk.fit_covariates`, such as `season=1`. The regimes share them.

    Examples
    --------
    >>> import markovlik as mk
    >>> fit = mk.fit_hidden("ATTA" * 50 + "GCCGC" * 20 + "TATA" * 30)
    >>> fit.segments[["first", "last", "regime"]].to_numpy().tolist()
    [[1, 200, 1], [201, 300, 2], [301, 420, 1]]
    """
    count = _count("regimes", regimes, limits.MAX_REGIMES)
    ladder = Ladder(as_data(data), _specification(order, terms), True, starts, rng)
    return TransitionFit(LatentSolution(ladder, count, progress))


def _specification(order: int, terms: Terms) -> Specification:
    if strange := [name for name in terms if name not in Terms.__annotations__]:
        raise MarkovlikError(
            f"There is no option {listed(strange)}. The terms are given by "
            f"{listed(list(Terms.__annotations__))}."
        )
    return Specification.of(order=order, **terms)


def _count(name: str, value: int, most: int) -> int:
    if (count := whole(name, value, 2)) > most:
        raise LimitError(f"There can be at most {most:,} {name}, not {count:,}.")
    return count
