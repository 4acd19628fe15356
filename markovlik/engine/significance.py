"""A test of one value of a quantity of interest, by Wald's statistic, r and r*."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from markovlik.summary import Result, Section, number

STATISTICS = ("Wald", "r", "r*")


@dataclass(frozen=True, eq=False, repr=False)
class ValueTest(Result):
    """Three statistics for ψ = `value`. Each is standard normal, and positive if ψ̂ is larger.

    Attributes
    ----------
    wald, r, rstar : the statistics. For PL and QL, r is divided by its standard deviation.
    np, inf : the two parts of r* − r, for nuisance parameters and for limited information.
    notes : why a statistic is NaN, if one is.
    """

    public = "wald r rstar np inf pvalue"

    interest: str
    value: float
    estimate: float
    wald: float
    r: float
    np: float
    inf: float
    notes: tuple[str, ...] = ()

    @property
    def rstar(self) -> float:
        return self.r + self.np + self.inf

    @property
    def pvalue(self) -> float:
        """The two-sided p-value of r*, or of r where there is no r*."""
        return float(2 * ndtr(-abs(self.r if np.isnan(self.rstar) else self.rstar)))

    @property
    def table(self) -> pd.DataFrame:
        """Each statistic with its p-values against a different, a larger and a smaller ψ."""
        z = np.array([self.wald, self.r, self.rstar])
        columns = {"value": z, "p, two-sided": 2 * ndtr(-np.abs(z))}
        columns |= {"p, larger": ndtr(-z), "p, smaller": ndtr(z)}
        return pd.DataFrame(columns, index=pd.Index(STATISTICS, name="statistic"))

    def sections(self) -> list[Section]:
        text = f"The estimate is {number(self.estimate)}. The tests assume that the model holds."
        if np.isfinite(self.rstar):
            text += f" r* = r + NP + INF, with NP = {self.np:z.4f} and INF = {self.inf:z.4f}."
        return [Section(f"Test of {self.interest} = {self.value:g}", text, self.table, self.notes)]
