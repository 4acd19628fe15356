"""Do the limit laws hold at a given n? `study` asks at one n, and `sweep` at several."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import (
    Array,
    Progress,
    Seed,
    generator,
    reports_progress,
    silent,
    stages,
    tail,
    whole,
)
from markovlik.composite.names import MethodLike, as_methods
from markovlik.composite.pieces import METHODS, ML, Method
from markovlik.errors import MarkovlikError, ModelError, NoEstimateError
from markovlik.models import BaseModel, HiddenModel
from markovlik.models.checks import as_chain_model, check_irreducible, check_model
from markovlik.simulation.hidden import HiddenRunner
from markovlik.simulation.paths import check_no_truth
from markovlik.simulation.replicates import BaseRunner, Runner, work
from markovlik.simulation.result import Study
from markovlik.summary import Result, Section
from markovlik.text import joined
from markovlik.theory.departures import one_theta, position
from markovlik.theory.laws import covariances
from markovlik.theory.least_false import least_false_along
from markovlik.theory.target import targets
from markovlik.theory.truth import Truth

SIZES = (50, 100, 200, 500, 1000, 2000)
HOLDS = (
    "The limit law is taken to hold where two things are true. At most 1% of the chains have no "
    "estimate or one on the boundary. And, give or take a Monte Carlo error, the SD is within "
    "10% of the limit's, the mean within a quarter of an SD of it, and coverage within 2 points. "
    "Near those lines another seed can move the verdict a step."
)
FEWEST_TO_JUDGE = 200


@reports_progress
def study(
    model: BaseModel,
    theta: ArrayLike | None,
    n: int,
    replicates: int = 1000,
    *,
    rng: Seed = None,
    truth: ArrayLike | None = None,
    methods: Iterable[MethodLike] = METHODS,
    ql_order: int | None = None,
    pl_order: int = 1,
    confidence_level: float = 0.95,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Study:
    """Simulate chains that begin in equilibrium, fit each, and compare with the limit laws.

    Parameters
    ----------
    n : int
        The number of symbols in each chain.
    truth : array of shape (k, k), (k, k, k), ..., optional
        A chain to simulate in place of the model's, as for `least_false`. `theta` is not read.
        Coverage is then of each method's least-false value. Bias and RMSE are from the θ nearest
        the truth, as in `robustness`.
    methods : names among "ML", "PL" and "QL", or composite likelihoods
        ML is always fitted, since efficiency is measured against it.
    executor : concurrent.futures.Executor, optional
        Shares out the replicates, as a process pool or Dask's `client.get_executor()` does. A seed
        gives the same numbers with any executor, or with none.

    Examples
    --------
    >>> import markovlik as mk
    >>> table = study(mk.models.two_state(), [0.05, 0.1], 200, replicates=500, rng=1).table
    >>> table.no_estimate.xs("alpha", level="parameter").to_dict()
    {'ML': 0, 'PL': 178, 'QL': 0}
    """
    check_model(model, hidden=True)
    check_irreducible(model, "A study")
    n, replicates = whole("n", n, 3), whole("replicates", replicates, 1)
    tail(confidence_level)
    if executor is not None and not hasattr(executor, "submit"):
        raise MarkovlikError(
            "executor must be one such as concurrent.futures.ProcessPoolExecutor(), not "
            f"{executor!r:.60}."
        )
    chosen = {ML.name: ML} | as_methods(methods, ql_order, pl_order, model)
    runner: BaseRunner
    if isinstance(model, HiddenModel):
        check_no_truth(model, truth)
        point, wrong = one_theta(model, theta, hidden=True), None
        runner = HiddenRunner(model, point, n, list(chosen.values()))
    else:
        model = as_chain_model(model)
        source = Truth(model, model.matrix(one_theta(model, theta)) if truth is None else truth)
        point = one_theta(model, theta) if truth is None else targets([source])[0]
        runner, wrong = Runner(source, n, list(chosen.values())), None if truth is None else source
    limit, limit_sd, notes = {}, {}, []
    for name, method in chosen.items():
        limit[name], variance, why = _limit(model, point, wrong, method)
        limit_sd[name] = np.sqrt(np.maximum(variance, 0) / n)
        notes += why
    return Study(
        model,
        point,
        n,
        replicates,
        runner.run(replicates, rng, progress, executor),
        limit,
        limit_sd,
        truth is not None,
        runner.n_blocks,
        confidence_level,
        list(dict.fromkeys(notes)),
    )


def _limit(
    model: BaseModel, theta: Array, truth: Truth | None, method: Method
) -> tuple[Array, Array, list[str]]:
    """The centre and variances of the limit law, under any truth or else under the model at θ."""
    none = np.full(len(model.parameters), np.nan)
    if truth is not None:
        [limit] = least_false_along([truth], method)
        if isinstance(limit, str):
            return none, none, [limit]
        return limit.theta, np.diag(limit.sandwich), limit.notes
    try:
        return theta, np.diag(covariances(model, theta, [method])[method.name]), []
    except (ModelError, NoEstimateError) as error:
        return theta, none, [str(error)]


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """`table` has the columns of `Study.table` by n, method and parameter, and `holds`."""

    model: BaseModel
    replicates: int
    confidence_level: float
    wrong: bool
    table: pd.DataFrame
    notes: list[str]

    @cached_property
    def settled(self) -> pd.Series:
        """By method and parameter, the n from which the limit law holds; NaN if there is none."""
        # unstack(sort=False) would mislabel the cells in pandas 2.2.
        holds = pd.DataFrame({n: self.table.holds.loc[n] for n in self.table.index.unique("n")})
        onward = holds.iloc[:, ::-1].cummin(axis=1).iloc[:, ::-1]
        return onward.idxmax(axis=1).where(onward.any(axis=1)).rename("from_n")

    def answer(self, parameter: str | None = None) -> str:
        """From which n on the limit law holds for one parameter, by default the first."""
        name, sign = self.named(parameter)
        if self.replicates < FEWEST_TO_JUDGE:
            return f"It takes {FEWEST_TO_JUDGE} replicates to judge where the limit law holds."
        sizes, settled = self.table.index.unique("n"), self.settled.xs(name, level="parameter")
        parts = []
        for n, group in settled.groupby(settled.to_numpy(), dropna=False):
            when = f"already at n = {n:,.0f}" if n == sizes[0] else f"from about n = {n:,.0f}"
            when = f"does not hold by n = {sizes[-1]:,}" if np.isnan(n) else f"holds {when}"
            parts.append(f"{when} for {joined(group.index)}")
        return f"For {sign} the limit law {'; it '.join(parts)}."

    def named(self, parameter: str | None) -> tuple[str, str]:
        """A parameter's name and its symbol. None is the first."""
        i = position(self.model, parameter)
        return self.model.parameters[i], self.model.symbols[i]

    def sections(self) -> list[Section]:
        design = f"{self.replicates:,} simulated chains at each n."
        shown = ["boundary", "no_estimate", "bias", "sd", "limit_sd", "coverage", "robust_coverage"]
        verdicts = "\n".join(dict.fromkeys(map(self.answer, self.model.parameters)))
        return [
            Section("Where the limit law starts to hold", verdicts, notes=[HOLDS]),
            Section("By n", design, self.table[shown], self.notes),
        ]


@reports_progress
def sweep(
    model: BaseModel,
    theta: ArrayLike | None,
    sizes: Iterable[int] = SIZES,
    replicates: int = 1000,
    *,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Sweep:
    """A `study` at each length in `sizes`, with its options. Longer chains extend shorter ones.

    Examples
    --------
    >>> import markovlik as mk
    >>> sweep(mk.models.two_state(), [0.3, 0.4], [10, 1000], replicates=1000, rng=1).answer("beta")
    'For β the limit law holds from about n = 1,000 for ML, PL and QL.'
    """
    check_model(model, hidden=True)
    sizes = sorted({whole("n", n, 3) for n in sizes}) if isinstance(sizes, Iterable) else []
    if not sizes:
        raise MarkovlikError("sizes must be a list of lengths, such as [50, 200, 1000].")
    seed = rng if isinstance(rng, int) else int(generator(rng).integers(2**63))
    tables, notes = {}, []
    for n, report in stages(progress, sizes, (work(model, n) for n in sizes)):
        one = study(
            model, theta, n, replicates, rng=seed, executor=executor, progress=report, **options
        )
        tables[n] = one.table.assign(holds=_holds(one))
        notes += one.notes
    table = pd.concat(tables, names=["n"])
    return Sweep(
        model, one.replicates, one.confidence_level, one.wrong, table, list(dict.fromkeys(notes))
    )


def _holds(one: Study) -> pd.Series:
    table, kind = one.table, "robust_coverage" if one.wrong else "coverage"
    shift = one.estimates.mean() - table["limit"]
    return (
        (table.no_estimate + table.boundary <= 0.01 * one.replicates)
        & ((table.sd - table.limit_sd).abs() <= 0.1 * table.limit_sd + table.sd_mc)
        & (shift.abs() <= 0.25 * table.limit_sd + table.bias_mc)
        & ((table[kind] - one.confidence_level).abs() <= 0.02 + table[f"{kind}_mc"])
    )


def affordable(model: BaseModel, sizes: Iterable[int], seconds: float) -> int:
    """How many replicates at each of these lengths take about so long, to one significant digit."""
    count = int(1e6 * seconds / sum(work(model, n) for n in sizes))
    unit = 10 ** (len(str(count)) - 1)
    return count // unit * unit


def affordable_sizes(model: BaseModel, sizes: Iterable[int], seconds: float) -> list[int]:
    """As many of these lengths, evenly spread, as a sweep of so long can judge. It may be none.

    >>> import markovlik as mk
    >>> affordable_sizes(mk.models.two_state(), [100, 200, 500, 1000, 2000], 0.42)
    [100, 500, 2000]
    """
    sizes = sorted(sizes)
    for count in range(len(sizes), 0, -1):
        kept = [sizes[i] for i in np.linspace(0, len(sizes) - 1, count).round().astype(int)]
        if affordable(model, kept, seconds) >= FEWEST_TO_JUDGE:
            return kept
    return []
