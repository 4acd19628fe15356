"""What the hidden layer is: the classes or the regimes, in tables and sentences."""

from functools import cached_property

import numpy as np
import pandas as pd

from markovlik.common import Array
from markovlik.prediction.decoding import Decoding
from markovlik.prediction.filtering import Filter
from markovlik.summary import Section, number
from markovlik.text import joined
from markovlik.transitions.latent.solution import LatentSolution

WELL_SEPARATED = 0.5
"""The least `separation` at which intervals were seen to hold their level."""


class HiddenStates:
    def __init__(self, solution: LatentSolution) -> None:
        self.solution, self.model, self.labels = solution, solution.model, solution.labels
        self.noun, self.plural = solution.ladder.noun, solution.ladder.plural

    @cached_property
    def decoding(self) -> Decoding:
        """Of the fitted data."""
        return Decoding(Filter(self.solution.process, self.solution.data))

    @property
    def shares(self) -> pd.Series:
        solution, shares = self.solution, self.solution.table(self.solution.theta)[:, 0]
        if self.model.switching and not solution.withheld:
            shares = self.model.shares(solution.counts)
        return pd.Series(shares, self.labels, name="share")

    @property
    def switches(self) -> pd.DataFrame:
        table = self.solution.table(self.solution.theta)[:, 1 : self.model.seen.start]
        return pd.DataFrame(table, self.labels.rename("from"), self.labels.rename("to"))

    @property
    def matrices(self) -> list[pd.DataFrame]:
        """Each hidden state's chances by context. A state that is never left has a row of NaN."""
        solution, states = self.solution, self.solution.data.states
        chances = solution.by_law(solution.table(solution.theta)[None, :, self.model.seen])[0]
        chances[np.isnan(chances).any(axis=1)] = np.nan
        table = pd.DataFrame(chances, solution.laws, pd.Index(states, name="to"))
        if not (order := solution.frame.specification.order):
            return [table.loc[[j]].set_axis(pd.Index([""], name="from")) for j in self.labels]
        frames = [table.loc[j] for j in self.labels]
        return frames if order > 1 else [x.reindex(pd.Index(states, name="from")) for x in frames]

    @property
    def emissions(self) -> pd.DataFrame:
        table = pd.concat(self.matrices, keys=self.labels)
        if self.solution.frame.specification.order:
            return table
        return table.droplevel("from").rename_axis(columns="symbol")

    @property
    def differences(self) -> Array:
        """By cell, Pearson's measure of how the hidden states differ; NaN for a first state."""
        solution, seen = self.solution, self.model.seen
        counts, totals = solution.counts[:, seen], self.model.totals(solution.counts)[:, seen]
        alike = totals * counts.sum(axis=0) / totals.sum(axis=0)
        return np.where(
            solution.is_first, np.nan, ((counts - alike) ** 2 / (alike + 1)).sum(axis=0)
        )

    @property
    def visits(self) -> Array:
        """The expected number of stays in each regime."""
        counts = self.solution.counts
        switches = counts[:, 1 : self.model.seen.start]
        return counts[:, 0] + switches.sum(axis=0) - switches.diagonal()

    def overview(self) -> pd.DataFrame:
        """A row for each hidden state."""
        solution, K = self.solution, len(self.labels)
        low, high = (solution.table(end) for end in solution.limits(slice(None), 0.95).T)
        table = self.shares.to_frame()
        if self.model.switching:
            stays = [
                x[:, 1 : 1 + K].diagonal() for x in (solution.table(solution.theta), low, high)
            ]
            with np.errstate(divide="ignore"):
                table[["mean stay", "low", "high"]] = 1 / (1 - np.transpose(stays))
            table["visits"] = self.visits
        else:
            likeliest = self.decoding.informed.argmax(axis=0)
            table = table.assign(
                low=low[:, 0], high=high[:, 0], records=np.bincount(likeliest, minlength=K)
            )
        return table.assign(separation=self.decoding.separation)

    @property
    def cautions(self) -> list[str]:
        """What makes these estimates less sure than their intervals say."""
        solution, separation, cautions = self.solution, self.decoding.separation, []
        if len(blurred := self.labels[separation < WELL_SEPARATED]):
            cautions.append(
                f"The data tell {self.noun} {joined(map(str, blurred))} poorly from the rest "
                f"(separation {separation.min():.2f}, under {WELL_SEPARATED}), so the "
                "intervals may be too narrow."
            )
        if (sparing := solution.comparison["BIC"].idxmin()) != len(self.labels):
            cautions.append(
                f"BIC prefers {sparing}: the evidence for {len(self.labels)} {self.plural} is not "
                "strong."
            )
        if solution.hits < 2:
            cautions.append(
                f"The likelihood has many peaks: {solution.hits} of {solution.tries} starts led "
                "straight to this one, so a higher one may exist. Try more starts, or another seed."
            )
        return cautions

    @property
    def about_search(self) -> str:
        solution = self.solution
        reached = f"{solution.hits} of {solution.tries} starts led straight to it"
        return f"The log-likelihood is {number(solution.loglik)}; {reached}."

    def section(self) -> Section:
        solution, key = self.solution, self.plural.capitalize()
        if solution.withheld:
            return Section(key, solution.withheld)
        text = f"{solution.description} in {solution.data.description}. {self.about_search}"
        return Section(key, text, self.overview(), self.cautions)

    def comparison_section(self) -> Section:
        text = (
            f"No χ² test holds for the number of {self.plural}. The lowest criterion is best, and "
            "the estimates are withheld if Hannan and Quinn's (HQ) prefers fewer."
        )
        return Section("Comparison", text, self.solution.comparison)
