"""`Study`: the estimates of many simulated chains, beside their limit laws."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from markovlik.common import Array, cutoff
from markovlik.composite.pieces import ML
from markovlik.data.store import FEWEST_STRETCHES
from markovlik.engine.search import Outcome
from markovlik.models import BaseModel
from markovlik.simulation import moments
from markovlik.simulation.replicates import Replicates
from markovlik.summary import Result, Section
from markovlik.text import joined
from markovlik.theory.departures import position
from markovlik.theory.robustness import RELIABLE, TIE

OUTCOMES = {
    "interior": "inside the valid region",
    "boundary": "on the boundary",
    "unidentified": "the data do not identify the parameter",
    "degenerate": "the objective is highest where an observed move has probability 0",
    "reducible": "the fitted chain is reducible, and so has no equilibrium",
    "unconverged": "the search did not converge",
}
FAILURES = tuple(OUTCOMES)[2:]
IRREGULAR = 0.05
"""The share of failed and boundary fits beyond which a variance says little of efficiency."""


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """The result of `mk.study`.

    Attributes
    ----------
    theta : array
        What bias and RMSE are measured from: the model's θ, or the θ nearest a given truth.
    limit, limit_sd : dict of arrays, by method
        The centre and the SD at this n of the limiting normal. Intervals should cover the centre.
    fits : dict of Replicates, by method
        Every replicate's `estimate`, `se` and `robust_se`, with NaN where it has none.
    wrong : bool
        Whether the chains came from a given truth and not from the model.
    """

    public = "estimates"

    model: BaseModel
    theta: Array
    n: int
    replicates: int
    fits: dict[str, Replicates]
    limit: dict[str, Array]
    limit_sd: dict[str, Array]
    wrong: bool
    n_blocks: int
    confidence_level: float
    limit_notes: list[str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method and parameter. A column named `*_mc` is a Monte Carlo error.

        Statistics cover the `used` replicates, of which `boundary` lie on the edge of the valid
        region; the rest are `no_estimate`.
        """
        rows = [self._row(m, i) for m in self.fits for i in range(len(self.model.parameters))]
        index = [list(self.fits), self.model.parameters]
        return pd.DataFrame(rows, pd.MultiIndex.from_product(index, names=["method", "parameter"]))

    @property
    def estimates(self) -> pd.DataFrame:
        """A row for each replicate and a column for each row of `table`; NaN for no estimate."""
        values = np.hstack([fits.estimate for fits in self.fits.values()])
        return pd.DataFrame(values, columns=self.table.index).rename_axis("replicate")

    @property
    def outcomes(self) -> pd.DataFrame:
        """How many replicates ended in each of `OUTCOMES`. A row adds up to `replicates`."""
        ends = (self._outcome(m, i) for m in self.fits for i in range(len(self.model.parameters)))
        rows = [[np.count_nonzero(end == name) for name in OUTCOMES] for end in ends]
        return pd.DataFrame(rows, self.table.index, list(OUTCOMES))

    def rows(self, parameter: str | None = None) -> pd.DataFrame:
        """The rows of `table` for one parameter, by method."""
        name = self.model.parameters[position(self.model, parameter)]
        return self.table.xs(name, level="parameter")

    def answer(self, parameter: str | None = None) -> str:
        """What the study shows for one parameter, in a sentence or two."""
        rows, sign = self.rows(parameter), self.model.symbols[position(self.model, parameter)]
        ratios, words = (rows.sd / rows.limit_sd.where(rows.limit_sd > 0)).dropna(), []
        if self.wrong and len(covered := rows.coverage.dropna()):
            robust = rows.robust_coverage.dropna()
            words.append(
                f"Model-based {self._level} intervals cover the least-false {sign} in "
                f"{_each(covered, '.0%', ' of chains')}"
                + (f"; robust ones in {_each(robust, '.0%')}." if len(robust) else ".")
            )
        elif len(ratios):
            each = _each(ratios, ".2f", " times the limit law's SD")
            words.append(f"At n = {self.n:,}, estimates of {sign} have {each}.")
        if len(failed := rows.no_estimate[rows.no_estimate > 0] / self.replicates):
            shares = (f"{moments.percent(x)} for {name}" for name, x in failed.items())
            words.append(f"Chains that give no estimate are left out: {', '.join(shares)}.")
        if not words and self.replicates < 2:
            return "One chain gives one estimate. Simulate more to see their spread."
        return " ".join(words) or f"There is no limit law to compare the estimates of {sign} with."

    def rmse_sentence(self, parameter: str | None = None) -> str:
        """Which method came nearest the target, of those that nearly always have an estimate."""
        i, rows = position(self.model, parameter), self.rows(parameter)
        reliable = rows.no_estimate <= RELIABLE * self.replicates
        left_out = "".join(
            f" {method} is left out, as it has no estimate in "
            f"{moments.percent(count / self.replicates)} of the chains."
            for method, count in rows.no_estimate[~reliable].items()
        )
        if not len(ranked := rows.rmse[reliable].dropna().sort_values(kind="stable")):
            return f"There are too few estimates to compare the methods.{left_out}"
        squares = {x: (self.fits[x].estimate[:, i] - self.theta[i]) ** 2 for x in ranked.index}
        best, tied = ranked.index[0], []
        for method in rows.index.intersection(ranked.index, sort=False):
            excess = squares[method] - squares[best]
            behind, error = moments.mean(excess[~np.isnan(excess)])
            if not behind > max(2 * error, 2 * TIE * ranked[best] ** 2):
                tied.append(method)
        alike = " alike, within Monte Carlo error" if len(tied) > 1 else ""
        return (
            f"At n = {self.n:,} the simulated RMSE of {self.model.symbols[i]} is least under "
            f"{joined(tied)}{alike}.{left_out}"
        )

    def rmse_table(self, parameter: str | None = None) -> Section:
        """One parameter's simulated RMSEs beside those of the limit laws."""
        rows = self.rows(parameter)
        columns = {
            "Simulated RMSE": list(map(moments.written, rows.rmse, rows.rmse_mc)),
            "Large-sample RMSE": np.hypot(rows["limit"] - rows.target, rows.limit_sd),
            "Chains with no estimate": [
                moments.percent(count / self.replicates) for count in rows.no_estimate
            ],
        }
        return Section("", table=pd.DataFrame(columns, rows.index))

    def efficiency_sentence(self, parameter: str | None = None) -> str:
        """The simulated efficiencies beside their limits, where the two can be compared."""
        rows, parts = self.rows(parameter), []
        irregular = rows.no_estimate + rows.boundary > IRREGULAR * self.replicates
        for method, row in rows.drop(ML.name).iterrows():
            if irregular[[ML.name, method]].any():
                parts.append(f"not comparable for {method}, as too many fits fail or hit an edge")
            elif not np.isnan(row.efficiency + row.limit_efficiency):
                measured = moments.written(row.efficiency, row.efficiency_mc)
                parts.append(f"{measured} for {method} (in the limit, {row.limit_efficiency:.3g})")
        return f"Simulated efficiency: {'; '.join(parts)}." if parts else ""

    def brief(self, parameter: str | None = None) -> Section:
        """One parameter's statistics as text, each with its Monte Carlo error."""
        rows, target = self.rows(parameter), self.theta[position(self.model, parameter)]

        def measured(name: str) -> list[str]:
            return list(map(moments.written, rows[name], rows[f"{name}_mc"]))

        lines = {
            "Chains with an estimate": rows.used,
            "… of them on the boundary": rows.boundary,
            "Chains with no estimate": rows.no_estimate,
            **(
                {"Target": [target] * len(rows), "Least-false value": rows["limit"]}
                if self.wrong
                else {}
            ),
            "Bias": measured("bias"),
            "SD": measured("sd"),
            "SD by the limit law": rows.limit_sd,
            "RMSE": measured("rmse"),
            "Efficiency against ML": measured("efficiency"),
            "Efficiency in the limit": rows.limit_efficiency,
            f"Coverage, model-based {self._level}": measured("coverage"),
            f"Coverage, robust {self._level}": measured("robust_coverage"),
        }
        cells = np.array([list(line) for line in lines.values()], object)
        table = pd.DataFrame(cells, pd.Index(list(lines), name=" "), list(rows.index))
        key = (
            "± one Monte Carlo standard error. Bias is the estimates' mean error, SD their spread "
            "and RMSE the root of their mean squared error. Coverage is the share of intervals "
            "that hit: model-based ones trust the model for their width, robust ones do not."
        )
        return Section("", table=table, notes=[key, *self.notes])

    def replicate(self, number: int = 0, parameter: str | None = None) -> Section:
        """One replicate's estimates and standard errors of one parameter."""
        i, rows, notes = position(self.model, parameter), {}, []
        for method, fits in self.fits.items():
            rows[method] = [x[number, i] for x in (fits.estimate, fits.se, fits.robust_se)]
            if (outcome := self._outcome(method, i)[number]) != "interior":
                verdict = "has no estimate:" if outcome in FAILURES else "lies"
                notes.append(f"{method} {verdict} {OUTCOMES[outcome]}.")
        table = pd.DataFrame(rows, [self.model.symbols[i], "SE", "robust SE"]).T
        return Section("", table=table.rename_axis("method"), notes=notes)

    @cached_property
    def notes(self) -> list[str]:
        """Which replicates the statistics cover, and why any number is missing."""
        counts = self.outcomes.groupby("method", sort=False).sum()
        notes = [
            "The statistics use every chain that has an estimate, even one on the boundary. "
            "Efficiency uses only those in which ML has an estimate too. Intervals are Wald's."
        ]
        for method, name in product(counts.index, FAILURES):
            if counts.at[method, name]:
                notes.append(f"In some chains {method} has no estimate: {OUTCOMES[name]}.")
        if counts["boundary"].any():
            notes.append("On the boundary a standard error can be 0, and its interval a point.")
        if self.wrong:
            notes.append(
                "Bias and RMSE are measured from the target, which is the θ nearest the true "
                "matrix. Coverage is of the least-false value."
            )
        if self.n_blocks < FEWEST_STRETCHES:
            notes.append(f"At n = {self.n} a chain is too short for a robust standard error.")
        if (self.table.used < 2).any():
            notes.append("A statistic needs at least two estimates.")
        return notes + self.limit_notes

    def sections(self) -> list[Section]:
        source = "the given truth, fitted by the" if self.wrong else "the"
        design = (
            f"{self.replicates:,} simulated chains of {self.n:,} symbols from {source} "
            f"{self.model.name} model."
        )
        table, errors = self.table, "A column named _mc is a Monte Carlo standard error."
        return [
            Section("Replicates", design, table.loc[:, :"no_estimate"]),
            Section("Bias and spread", "", table.loc[:, "limit":"rmse_mc"]),
            Section(
                f"Efficiency, and coverage of {self._level} intervals",
                table=table.loc[:, "efficiency":],
                notes=[errors, *self.notes],
            ),
        ]

    @property
    def _level(self) -> str:
        return f"{100 * self.confidence_level:g}%"

    def _outcome(self, method: str, i: int) -> Array:
        """Each replicate's key of `OUTCOMES`."""
        fits = self.fits[method]
        cases = {
            "reducible": fits.reducible,
            "degenerate": fits.outcome == Outcome.DEGENERATE,
            "unconverged": fits.outcome == Outcome.UNCONVERGED,
            "unidentified": np.isnan(fits.estimate[:, i]),
            "boundary": fits.boundary,
        }
        return np.select(list(cases.values()), list(cases), "interior")

    def _row(self, method: str, i: int) -> dict[str, float]:
        fits, limit, limit_sd = self.fits[method], self.limit[method][i], self.limit_sd[method][i]
        used = ~np.isnan(fits.estimate[:, i])
        x = fits.estimate[used, i]
        error = x - self.theta[i]

        def covered(errors: Array, quantile: float) -> moments.ValueAndError:
            room = quantile * errors[used, i] + 1e-9 - np.abs(x - limit)  # 1e-9: at an SE of 0
            return moments.share(room[~np.isnan(room)] >= 0)

        ml, z = self.fits[ML.name].estimate[:, i], cutoff(self.confidence_level)
        t = cutoff(self.confidence_level, self.n_blocks - 1)
        relative = (self.limit_sd[ML.name][i] / limit_sd) ** 2 if limit_sd else np.nan
        row = {"used": used.sum(), "boundary": fits.boundary[used].sum()}
        row["no_estimate"], row["limit"], row["target"] = (~used).sum(), limit, self.theta[i]
        row["bias"], row["bias_mc"] = moments.mean(error)
        row["sd"], row["sd_mc"], row["limit_sd"] = *moments.sd(x), limit_sd
        row["rmse"], row["rmse_mc"] = moments.root_mean_square(error)
        row["efficiency"], row["efficiency_mc"] = moments.variance_ratio(ml, fits.estimate[:, i])
        row["limit_efficiency"] = relative
        row["coverage"], row["coverage_mc"] = covered(fits.se, z)
        row["robust_coverage"], row["robust_coverage_mc"] = covered(fits.robust_se, t)
        return row


def _each(values: pd.Series, form: str, unit: str = "") -> str:
    """A value for each method. The unit is said once."""
    first, *rest = values.index
    others = [f"{values[method]:{form}} for {method}" for method in rest]
    return ", ".join([f"{values[first]:{form}}{unit} for {first}", *others])
