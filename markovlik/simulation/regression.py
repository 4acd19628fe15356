"""Quasi-maximum likelihood outside chains: a normal likelihood for y = a + bx + error.

Its maximiser is least squares, whatever the errors' law. If the errors have mean μ and variance 1,
the least-false value is (a + μ, b), with covariance (XᵀX)⁻¹. So the slope is consistent under
normal and exponential errors alike, while uncentred exponential errors move the intercept by 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from markovlik.common import Array, Seed, generator, whole
from markovlik.errors import LimitError
from markovlik.limits import MAX_REGRESSION_SIZE
from markovlik.numerics.linalg import chunks
from markovlik.simulation import moments
from markovlik.summary import Result, Section

TRUE = {"intercept": 1.0, "slope": 3.0}


@dataclass(frozen=True, eq=False, repr=False)
class RegressionStudy(Result):
    """`estimates[errors, n, parameter]` holds each replicate's; `table` has a row for each key."""

    estimates: dict[tuple[str, int, str], Array]
    table: pd.DataFrame
    centred: bool

    def answer(self, parameter: str = "slope") -> str:
        """What the largest samples with exponential errors show."""
        n = self.table.index.unique("n").max()
        row = self.table.loc["exponential", n, parameter]
        verdict = "stays consistent" if row["limit"] == row["true"] else "is not consistent"
        return (
            f"With exponential errors the {parameter} {verdict}: at n = {n:,} it averages "
            f"{row['mean']:.3f}, and the truth is {row['true']:g}."
        )

    def sections(self) -> list[Section]:
        text = " ".join(self.answer(parameter) for parameter in TRUE)
        return [Section("A normal likelihood for simulated regressions", text, self.table)]


def regression_study(
    sizes: Iterable[int] = (50, 1000),
    replicates: int = 2000,
    *,
    centred: bool = False,
    rng: Seed = None,
) -> RegressionStudy:
    """Fit y = 1 + 3x + error by a normal likelihood, with normal and with exponential errors.

    x is evenly spread over [0, 1]. The exponential errors have mean 1, or 0 if `centred`.

    Examples
    --------
    >>> regression_study(rng=1).table["mean"].xs("exponential").xs(1000).round(1).to_dict()
    {'intercept': 2.0, 'slope': 3.0}
    """
    sizes = sorted({whole("n", n, 3) for n in sizes})
    replicates = whole("replicates", replicates, 2)
    if max(*sizes, replicates, 0) > MAX_REGRESSION_SIZE:
        raise LimitError(f"n and replicates can each be at most {MAX_REGRESSION_SIZE:,}.")
    random = generator(rng)
    true = np.array(list(TRUE.values()))
    laws = {"normal": (random.standard_normal, 0), "exponential": (random.standard_exponential, 1)}
    estimates, rows = {}, {}
    for (errors, (draw, mean)), n in product(laws.items(), sizes):
        X = np.column_stack([np.ones(n), np.linspace(0, 1, n)])
        solve, limit = np.linalg.pinv(X), true if centred else np.add(true, [mean, 0])
        noise = [(draw((p.stop - p.start, n)) - mean) @ solve.T for p in chunks(replicates, n)]
        fits = limit + np.vstack(noise)
        for i, (name, x) in enumerate(zip(TRUE, fits.T, strict=True)):
            estimates[errors, n, name], spread = x, np.linalg.norm(solve[i])
            rows[errors, n, name] = [true[i], limit[i], *moments.mean(x), *moments.sd(x), spread]
    columns = ["true", "limit", "mean", "mean_mc", "sd", "sd_mc", "limit_sd"]
    table = pd.DataFrame(rows, columns).T.rename_axis(["errors", "n", "parameter"])
    return RegressionStudy(estimates, table, centred)
