"""What the fits of classes and of regimes share: their support, their intervals and their report.

Every probability is a parameter, so each law's sum to 1 and the covariance is singular. A default
interval is Clopper and Pearson's, at the number of trials that the wider of its two margins is
worth; Wilson's would miss a rare switch too often. For an estimate of 0 that number is the slope of
log L away from it, as it is for a plain count of zero.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Generic

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from markovlik.common import Array, Progress, silent, tail
from markovlik.data.dataset import Data
from markovlik.data.words import step_positions
from markovlik.engine import nested
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.interest import Interest
from markovlik.engine.sandwich import Sandwich, wider_error
from markovlik.errors import ModelError, NoEstimateError
from markovlik.hidden.search import Model, Peak
from markovlik.summary import Section, number
from markovlik.text import joined, listed

WELL_SEPARATED = 0.5
"""The least `separation` at which intervals were seen to hold their level."""
UNVISITED = 0.1
"""A law with a smaller expected count was in effect never used."""
LIGHT = 10**7
"""The work (size × parameters) up to which even a fit without support is taken to its top."""


class LatentFit(LikelihoodFit, Generic[Model]):
    """A fit with hidden states, numbered from 1 in order of their shares.

    Attributes
    ----------
    supported : whether Hannan and Quinn's criterion prefers this number to every smaller one. It
        is the mildest penalty that ends up right as the data grow; BIC's is harsher.
    converged : whether the climb ended at a maximum.
    hits, tries : how many starts reached the best peak, and how many there were.
    withheld : why there are no estimates, or "". They are then NaN, and only `loglik` stands.
    """

    closed_kind = "binomial"

    def __init__(
        self, data: Data, peaks: Sequence[Peak[Model]], progress: Progress = silent
    ) -> None:
        self.data, self._peaks, peak = data, peaks, peaks[-1]
        self.model, self.tries, self.hits = peak.model, peak.tries, int(peak.finalists.starts[0])
        self.point, self._loglik, self.converged = peak.point, peak.loglik, False
        self.labels = pd.RangeIndex(1, self.model.count + 1, name=self.model.noun)
        if self.supported or self.model.size * self.n_parameters < LIGHT:
            self._maxima = top = peak.top(progress)
            self.point, self.hits = self.model.point(top.theta[0]), int(top.hits[0])
            self._loglik = float(top.value[0] * self.model.terms)
            self.converged = bool(top.found[0])
        self.parameters = [f"{name}({', '.join(rest)})" for name, *rest in self.model.keys]
        self.shown = self._cells(range(self.point.size))

    @property
    def description(self) -> str:
        return f"{self.model.count} {self.model.plural}"

    def predicted(self) -> Array:
        """For each step in order, each next state's chance given the past: (steps, k)."""
        codes, k = self.data.codes, len(self.data.states)
        assert codes is not None
        at = step_positions(self.data)
        tables = self.model.windows.spread(self.point[:, self.model.seen])
        rows = codes[at] if self.model.windows.width == 2 else np.zeros(len(at), np.uint8)
        chances = np.zeros((len(at), k))
        for table, ahead in zip(tables, self.model.ahead(self.point, at), strict=True):
            chances += ahead[:, None] * table[rows]
        return chances

    @property
    def objective(self) -> float:
        return self._loglik

    @cached_property
    def step_loglik(self) -> float:
        """Of each symbol after the first of its run, given those first symbols."""
        return self.loglik - self.model.first_loglik(self.point)

    @property
    def n_parameters(self) -> int:
        return len(self.model.free)

    @property
    def sample_size(self) -> float:
        return float(self.model.terms)

    @property
    def comparison(self) -> pd.DataFrame:
        """The log-likelihood and criteria of each number of hidden states up to this one."""
        heights = [*(peak.loglik for peak in self._peaks[:-1]), self.loglik]
        sizes = [peak.n_parameters for peak in self._peaks]
        table = pd.DataFrame({"loglik": heights, "parameters": sizes})
        costs = nested.criteria(
            {str(i): (height, size, self.sample_size) for i, height, size in table.itertuples()}
        )
        table[["AIC", "BIC"]] = costs[["AIC", "BIC"]].to_numpy()
        penalty = 2 * np.log(np.log(max(self.sample_size, 16)))  # from 16 up it passes AIC's
        table.insert(3, "HQ", penalty * table["parameters"] - 2 * table["loglik"])
        return table.set_axis(self.labels.rename(self.model.plural))

    @property
    def best_count(self) -> int:
        """The number of hidden states that the data support, up to this one."""
        return int(self.comparison["HQ"].to_numpy().argmin()) + 1

    @property
    def supported(self) -> bool:
        return self.best_count == self.model.count

    @cached_property
    def withheld(self) -> str:
        count, plural, best = self.model.count, self.model.plural, self.best_count
        if not self.supported:
            fewer = self._peaks[best - 1]
            advice = f"Use {best} {plural}." if best > 1 else f"Fit the data without {plural}."
            return (
                f"The data do not support {count} {plural}: beside {best}, they gain only "
                f"{max(self.loglik - fewer.loglik, 0):,.1f} in log-likelihood for "
                f"{self.n_parameters - fewer.n_parameters} more parameters. {advice}"
            )
        if not self.converged:
            return (
                f"The best of {self.tries} starts did not converge to a maximum. "
                f"Try fewer {plural}, or another seed."
            )
        return ""

    def require_estimate(self) -> None:
        if self.withheld:
            raise NoEstimateError(self.withheld)

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        self.require_estimate()
        return Sandwich(self._maxima)

    @cached_property
    def counts(self) -> Array:
        """The expected count of each cell of the point."""
        return self.model.counts_at(self.sandwich.theta[0])

    @cached_property
    def _unvisited(self) -> Array:
        return self.model.totals(self.counts).ravel() < UNVISITED

    def errors(self, *, robust: bool) -> Array:
        if self.withheld:
            return np.full(self.point.size, np.nan)
        return np.where(self._unvisited, np.nan, super().errors(robust=robust))

    @cached_property
    def theta(self) -> Array:
        return self.point.ravel().round(14) + 0 * self.errors(robust=False)

    @cached_property
    def reasons(self) -> dict[str, str]:
        if self.withheld:
            return dict.fromkeys(self.parameters, self.withheld)
        reason = f"No step from there falls to this {self.model.noun}."
        return super().reasons | dict.fromkeys(self.index[self._unvisited], reason)

    @cached_property
    def posterior_chances(self) -> Array:
        self.require_estimate()
        return self.model.posterior(self.point)

    @cached_property
    def separation(self) -> pd.Series:
        """From 0 to 1, the share of the doubt about each hidden state that the data remove."""
        explained = [row.var() / (row.mean() * (1 - row.mean())) for row in self.informed()]
        return pd.Series(np.minimum(explained, 1), self.labels, name="separation")

    def informed(self) -> Array:
        """The posterior chances, where anything was seen."""
        raise NotImplementedError

    def quantity(self, interest: str) -> Interest:
        """A parameter, or a formula in them such as `1 / switch(1, 2)`."""
        self.require_estimate()
        if interest in self.parameters:
            return self._cells([self.parameters.index(interest)])
        calls = {name: partial(self._called, name) for name, *_ in self.model.keys}
        return Interest.of_formula(interest, [], calls)

    def _called(self, *key: str) -> Interest:
        if key not in self.model.keys:
            named = zip(self.parameters, self.model.keys, strict=True)
            like = [name for name, own in named if own[0] == key[0]]
            raise ModelError(
                f"There is no parameter {key[0]}({', '.join(key[1:])}). What the data never show "
                f"is taken to be impossible; the others are {listed(like)}."
            )
        return self._cells([self.model.keys.index(key)])

    def _cells(self, places: Sequence[int]) -> Interest:
        return Interest(lambda theta: self.model.cells_at(theta)[..., places], lambda *_: 0.0)

    def limits(self, interest: str | None, kind: str, level: float) -> tuple[Array, bool]:
        ends, stood_in = super().limits(interest, kind, level)
        return ends + 0 * self.theta[:, None] if interest is None else ends, stood_in

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        p, law = self.theta, self.model.law.ravel()
        error = wider_error(self.se.to_numpy(), self.robust_se.to_numpy(), self.blocks, level)
        gradient = self.model.slopes_at(self.sandwich.theta[0]).gradient
        total = self.model.totals(self.counts).ravel()
        # What log L loses for each unit of probability that is moved into a cell of 0.
        cost = np.where(p == 0, np.clip(total - gradient.ravel(), 1e-9, None), np.inf)
        rest = np.bincount(law, 1 / cost)[law]
        with np.errstate(all="ignore"):
            trials = np.select([p == 0, p == 1], [cost, 1 / rest], p * (1 - p) / error**2)
            hits, misses = p * trials, (1 - p) * trials
        low = np.where(p > 0, betaincinv(hits, misses + 1, tail(level)), 0)
        high = np.where(p < 1, betaincinv(hits + 1, misses, 1 - tail(level)), 1)
        low[np.isinf(trials)] = 1  # a law with one cell
        return (np.column_stack([low, high]) + 0 * p[:, None])[at]

    def frames(self, law: pd.Index) -> list[pd.DataFrame]:
        """Each hidden state's chances of what is seen. A row that is never left is NaN."""
        windows = self.model.windows
        tables = windows.spread(self.theta.reshape(self.point.shape)[:, self.model.seen])
        known = np.where(tables.sum(axis=-1, keepdims=True) > 0, tables, np.nan)
        return [pd.DataFrame(table, law, pd.Index(windows.states, name="to")) for table in known]

    @property
    def cautions(self) -> list[str]:
        """What makes these estimates less sure than their intervals say."""
        noun, cautions = self.model.noun, []
        if len(blurred := self.labels[self.separation < WELL_SEPARATED]):
            cautions.append(
                f"The data tell {noun} {joined(map(str, blurred))} poorly from the rest "
                f"(separation {self.separation.min():.2f}, under {WELL_SEPARATED}), so the "
                "intervals may be too narrow."
            )
        if (sparing := self.comparison["BIC"].idxmin()) != self.model.count:
            cautions.append(
                f"BIC prefers {sparing}: the evidence for {self.description} is not strong."
            )
        if self.hits < 2:
            cautions.append(
                f"The likelihood has many peaks: {self.hits} of {self.tries} starts led straight "
                "to this one, so a higher one may exist. Try more starts, or another seed."
            )
        return cautions

    @property
    def notes(self) -> list[str]:
        return [self.withheld] if self.withheld else [*self.cautions, *super().notes]

    @property
    def about_search(self) -> str:
        reached = f"{self.hits} of {self.tries} starts led straight to it"
        return f"The log-likelihood is {number(self.loglik)}; {reached}."

    @property
    def assignments(self) -> pd.DataFrame:
        """The likeliest hidden states, as a flat table to take away."""
        raise NotImplementedError

    def overview(self) -> pd.DataFrame:
        """A row for each hidden state."""
        raise NotImplementedError

    def sections(self) -> list[Section]:
        """The hidden states, the estimates, and the comparison with fewer."""
        key, plural = self.model.plural.capitalize(), self.model.plural
        compared = Section(
            "Comparison",
            f"No χ² test holds for the number of {plural}. The lowest criterion is best, and "
            "estimates are given only if that is so by Hannan and Quinn's (HQ).",
            self.comparison,
        )
        if self.withheld:
            return [Section(key, self.withheld), compared]
        text = f"{self.description} in {self.data.description}. {self.about_search}"
        table, description, _ = self.interval_table()
        estimates = Section("Estimates", f"Low and high are {description}.", table, super().notes)
        return [Section(key, text, self.overview(), self.cautions), estimates, compared]
