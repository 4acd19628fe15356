"""How often the Wald, r and r* intervals of an ML fit miss the truth, on each side.

An interval holds the true ψ when its statistic for that value lies within the cut-off. So each
sample needs its full fit and one fit at the truth, and no interval is searched for. The statistics
are kept, so any confidence level can be read from one experiment.

On the edge of the valid region r* is unavailable, and the sample is judged by the interval that
`Fit.interval` gives instead. Wald's interval may have no width there, and is then a miss.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.chains.counts import Counts
from markovlik.chains.interest import chain_interest
from markovlik.chains.objectives import estimate
from markovlik.chains.runs import Runs
from markovlik.common import (
    Array,
    Progress,
    Seed,
    cutoff,
    generator,
    reports_progress,
    silent,
    tail,
    whole,
)
from markovlik.composite.pieces import ML
from markovlik.engine import intervals
from markovlik.engine.interest import Interest
from markovlik.engine.profile import Profile
from markovlik.engine.rstar import RStar
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.significance import STATISTICS
from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.limits import MAX_TAIL_LENGTH, MAX_TAIL_SAMPLES
from markovlik.models import Model
from markovlik.models.checks import check_irreducible, check_model
from markovlik.numerics import chain
from markovlik.numerics.linalg import chunks
from markovlik.numerics.paths import Paths
from markovlik.summary import Result, Section, number
from markovlik.theory.departures import one_theta

LENGTHS = (20, 30, 50, 100, 200)


@dataclass(frozen=True, eq=False, repr=False)
class TailErrors(Result):
    """The result of `mk.tail_errors`. `samples` has a row for each chain; see `at_truth`.

    `dataclasses.replace(result, confidence_level=0.9)` reads the same chains at another level.
    """

    interest: str
    truth: float
    design: str
    samples: pd.DataFrame
    confidence_level: float = 0.95

    @cached_property
    def table(self) -> pd.DataFrame:
        """By n and interval, the shares of intervals that have the truth below, above and inside.

        Each comes with its Monte Carlo standard error. Samples with no interval are left out.
        """
        parts = {}
        for n, samples in self.samples.groupby("n"):
            side = sides(samples, self.confidence_level)
            count = side.count().where(lambda count: count > 0)
            columns: dict[str, pd.Series] = {}
            for name, value in (("below", -1), ("above", 1), ("coverage", 0)):
                share = side.eq(value).sum() / count
                columns |= {name: share, f"{name}_se": np.sqrt(share * (1 - share) / count)}
            parts[n] = pd.DataFrame(columns)
        return pd.concat(parts, names=["n", "interval"])

    @cached_property
    def counts(self) -> pd.DataFrame:
        """By n: all samples, those fitted on the edge, and those with no interval, by reason."""
        samples = self.samples
        judged = samples["r"].notna()
        held = sides(samples, self.confidence_level)["r*"].eq(0)
        kinds = {
            "samples": True,
            "on the edge": judged & samples["edge"],
            "of those, covered by r*": held & samples["edge"],
            "no estimate": samples["unidentified"],
            "not converged": ~judged & ~samples["unidentified"],
        }
        return pd.DataFrame(kinds).groupby(samples["n"]).sum()

    @property
    def answer(self) -> str:
        """The coverage at the shortest length at which few samples are irregular, or the last."""
        irregular = self.samples["edge"] | self.samples["r"].isna()
        share = irregular.groupby(self.samples["n"]).mean()
        n = next(iter(share.index[share <= 0.1]), share.index[-1])
        wald, r, rstar = self.table.loc[n, "coverage"]
        if np.isnan(r):
            return f"At n = {n:,}, no sample gives an interval for {self.interest}."
        return (
            f"At n = {n:,}, the {100 * self.confidence_level:g}% intervals hold the truth in "
            f"{wald:.1%} of samples for Wald, {r:.1%} for r and {rstar:.1%} for r*."
        )

    def sections(self) -> list[Section]:
        aim = (
            f"Below and above say where the truth lies when it is missed; each should be "
            f"{tail(self.confidence_level):.4g}. Columns that end in _se are Monte Carlo errors."
        )
        edge = (
            "On the edge a fitted probability is 0. There r* is unavailable and a widened profile "
            "interval stands in for it, and a Wald interval of no width is a miss. A sample has "
            "no estimate if the interest is not identified or is infinite. Those, and any that did "
            "not converge, have no interval and are left out of the shares."
        )
        return [
            Section("Tail errors", self.answer, self.table, [self.design, aim]),
            Section("Irregular samples", "", self.counts, [edge]),
        ]


@reports_progress
def tail_errors(
    model: Model,
    theta: ArrayLike,
    interest: str,
    n: int | Iterable[int] = LENGTHS,
    *,
    replicates: int = 2000,
    confidence_level: float = 0.95,
    states: Sequence[str] | None = None,
    rng: Seed = None,
    progress: Progress = silent,
) -> TailErrors:
    """Simulate short chains, and count the misses of the Wald, r and r* intervals on each side.

    Parameters
    ----------
    interest
        A parameter or a formula, as for `Fit.interval`.
    n
        The numbers of symbols. Chains begin in equilibrium, and the shorter are the beginnings of
        the longer. With the same seed they are those of `mk.simulate`.
    states
        The labels that the formula uses for the model's states, if not the model's own.

    Examples
    --------
    >>> import markovlik as mk
    >>> study = tail_errors(mk.models.two_state(), [0.2, 0.4], "pi(1)", 40, rng=1)
    >>> study.table["coverage"].round(2).tolist()
    [0.89, 0.94, 0.95]
    """
    size = check_model(model)
    check_irreducible(model, "The experiment")
    theta, replicates = one_theta(model, theta), whole("replicates", replicates, 1)
    model.check(theta, interior=True)
    tail(confidence_level)
    lengths = sorted({whole("n", x, 3) for x in (n if isinstance(n, Iterable) else [n])})
    if not lengths or len(states or model.states) != len(model.states):
        raise MarkovlikError("Give at least one length n, and in states one label for each state.")
    if replicates * len(lengths) > MAX_TAIL_SAMPLES or lengths[-1] > MAX_TAIL_LENGTH:
        raise LimitError(
            f"The experiment takes up to {MAX_TAIL_SAMPLES:,} samples over all lengths, of up to "
            f"{MAX_TAIL_LENGTH:,} symbols each. Ask for fewer or shorter ones."
        )
    quantity = chain_interest(interest, model, states)
    with np.errstate(all="ignore"):
        truth = float(quantity.values(theta)[0])
    if not (np.isfinite(truth) and np.abs(quantity.gradients(theta)).max() > 1e-12 * abs(truth)):
        raise NoEstimateError(f"{interest} must be finite at this θ, and vary with the parameters.")

    P, k, tables = model.matrix(theta), len(model.states), []
    paths = Paths(P, chain.stationary(P), np.arange(k), generator(rng))
    for part in chunks(replicates, max(size * len(lengths), lengths[-1] // 16, 64)):
        codes = np.hstack(list(paths.pieces(part, lengths[-1])))
        for i, length in enumerate(lengths):
            tables.append(at_truth(model, quantity, codes[:, :length], truth).assign(n=length))
            progress((part.start + len(codes) * (i + 1) / len(lengths)) / replicates)
    values = ", ".join(
        f"{name} = {number(x)}" for name, x in zip(model.parameters, theta, strict=True)
    )
    design = (
        f"Simulated: {replicates:,} chains of each length from the {model.name} model with "
        f"{values}, fitted by ML. The true {interest} is {number(truth)}."
    )
    samples = pd.concat(tables).sort_values("n", kind="stable", ignore_index=True)
    return TailErrors(interest, truth, design, samples, confidence_level)


def at_truth(model: Model, interest: Interest, codes: Array, truth: Array | float) -> pd.DataFrame:
    """For each path of state numbers, the statistics for the true value of the interest.

    The columns `Wald`, `r` and `r*` are NaN where there is no interval; `r*` is r where it is
    unavailable. `edge` marks an estimate on the edge, and `widened` one with a wider cut-off.
    """
    k, (count, n) = len(model.states), codes.shape
    cells = codes[:, :-1].astype(int) * k + codes[:, 1:] + k * k * np.arange(count)[:, None]
    pairs = np.bincount(cells.ravel(), minlength=count * k * k).reshape(count, -1)
    # Short chains often have the same counts, which are fitted once.
    rows = np.column_stack([np.broadcast_to(truth, count), codes[:, 0], pairs])
    _, first, same = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    runs = Runs.single(n - 1, codes[first, 0], k)
    counts = Counts.of_tables(pairs[first].reshape(-1, k, k), runs=runs)
    fitted = estimate(model, ML, counts, tries=4)
    numbers, flags = np.full((len(first), 3), np.nan), np.zeros((len(first), 3), bool)
    if len(found := np.flatnonzero(fitted.found)):
        values = rows[first[found], :1]
        profile = Profile(Sandwich(fitted.take(found)), interest)
        points = profile.at(values[..., None])
        r, miss = points.r[..., 0], profile.estimate - values
        wald = miss / intervals.wald_error(profile)
        wald = np.where(np.isnan(wald), np.copysign(np.inf, miss), wald)
        shift = np.nan_to_num(RStar(profile).parts(points).sum(axis=-1))[..., 0]
        numbers[found] = np.where(np.isnan(r), np.nan, np.hstack([wald, r, r + shift]))
        edge = profile.maxima.boundary[:, None]
        flags[found] = np.hstack([edge, intervals.against_edge(profile), ~profile.known])
    columns = zip(
        (*STATISTICS, "edge", "widened", "unidentified"), (*numbers.T, *flags.T), strict=True
    )
    return pd.DataFrame({name: column[same.ravel()] for name, column in columns})


def sides(samples: pd.DataFrame, confidence_level: float = 0.95) -> pd.DataFrame:
    """Where the truth lies for each sample and interval: −1 below, 0 inside, 1 above, or NaN."""
    reach = np.full((len(samples), 3), cutoff(confidence_level))
    reach[samples["widened"], 2] = intervals.edge_cutoff(confidence_level)
    statistics = samples[list(STATISTICS)]
    return -np.sign(statistics) * (statistics.abs() > reach)
