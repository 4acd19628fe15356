"""Substitution rates and evolutionary distance, for two aligned records read down their sites.

If each site evolves with the generator Q for a time t, then P = exp(Qt). So log P holds the rates
over the whole divergence, and the distance, in substitutions per site, is

    d = −Σ π_a (log P)_aa.

For K80 this is −½ log(1 − 2α − 2γ) − ¼ log(1 − 4α). Standard errors are by the delta method.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from markovlik.chains.result import Fit
from markovlik.common import Array
from markovlik.errors import DataError, NoEstimateError
from markovlik.numerics import chain
from markovlik.summary import Result, Section, number
from markovlik.text import listed

_ZERO = 1e-9
_STEP = 1e-3
"""Of a standard error, for central differences."""


@dataclass(frozen=True, eq=False, repr=False)
class Distance(Result):
    """The `distance` in substitutions per site, its `se`, and a table of `rates` with theirs."""

    public = "distance se rates"

    fit: Fit
    distance: float
    se: float
    rates: pd.DataFrame

    @property
    def sentence(self) -> str:
        first, second = self.fit.data.sites or ("", "")
        error = f"SE {number(self.se)}" if self.se else "no SE, since no site differs"
        return (
            f"Under the {self.fit.model.name} model, {first!r} and {second!r} are "
            f"{number(self.distance)} substitutions per site apart ({error})."
        )

    def sections(self) -> list[Section]:
        table = pd.DataFrame([{"distance": self.distance, "SE": self.se or np.nan}])
        assumed = "Sites are taken to evolve independently, and all at the same rate."
        notes = []
        if self.rates["rate"].isna().any():
            notes.append(
                "A dash means that the matrix logarithm of P is negative there, so no rate gives "
                "the fitted chance."
            )
        if (self.rates["rate"] == 0).any():
            notes.append("A rate of 0 has no SE: no such substitution was seen.")
        text = "The entries of log P: substitutions since divergence, per site with that letter."
        return [
            Section("Evolutionary distance", self.sentence, table, [assumed]),
            Section("Substitution rates", text, self.rates, notes),
        ]


def evolutionary_distance(fit: Fit) -> Distance:
    """The distance and the rates, from a fit to data that `mk.read` took down the sites.

    Raises
    ------
    NoEstimateError
        If the records are saturated: they differ as much as unrelated ones would.

    Examples
    --------
    >>> import markovlik as mk
    >>> data = mk.read(b">a\\nACGTACGTAC\\n>b\\nACGTACGTAT\\n", sites=["a", "b"])
    >>> round(evolutionary_distance(mk.fit(data, mk.models.jc69())).distance, 4)
    0.1073
    """
    if not isinstance(fit, Fit) or not fit.data.sites:
        raise DataError(
            "A distance needs a fit to two aligned records, as in mk.fit(mk.read(file, "
            "sites=[first, second]), mk.models.k80()). Along one sequence, the model only "
            "describes neighbouring letters."
        )
    if fit.model.memoryless:
        raise NoEstimateError(
            f"There is no distance under the {fit.model.name} model, which takes the two records "
            "as unrelated whatever the data say. Use K80 or JC69."
        )
    P, states = fit.matrix.to_numpy(), fit.data.states
    if blank := [states[i] for i in np.flatnonzero(np.isnan(P).any(axis=1))]:
        raise NoEstimateError(
            f"There is no distance: what becomes of {listed(blank)} cannot be estimated. Choose a "
            "model with fewer parameters."
        )
    values = np.linalg.eigvals(P)
    if ((values.real < _ZERO) & (abs(values.imag) < _ZERO)).any():
        raise NoEstimateError(
            "There is no distance: the records are saturated. They differ as much as unrelated "
            "ones would, so no finite time explains them. Check the alignment, or compare closer "
            "relatives."
        )
    log = _logarithm(P)
    even = np.ptp(np.diag(log)) < _ZERO  # then the distance is the same whatever π is
    if not even and sum(chain.classes(P)[1]) > 1:
        raise NoEstimateError(
            f"There is no distance under the {fit.model.name} model: some letters never change "
            "into one another, which leaves their long-run shares open. Use K80 or JC69."
        )
    single = sum(chain.classes(P)[1]) == 1

    def quantities(P: Array) -> Array:
        Q = _logarithm(P)
        pi = chain.stationary(P) if single else np.full(len(P), 1 / len(P))
        return np.append(-pi @ np.diag(Q), Q[~np.eye(len(P), dtype=bool)])

    variances, axes = np.linalg.eigh(fit.covariance.to_numpy())
    spread = (axes * np.sqrt(np.maximum(variances, 0))).T
    shifts = np.tensordot(spread, fit.model.derivative(fit.estimate.to_numpy()), axes=1)
    step = _STEP * min(1.0, np.abs(values).min() / max(np.abs(shifts).max(), _ZERO))
    slopes = [(quantities(P + step * x) - quantities(P - step * x)) / (2 * step) for x in shifts]
    estimate, se = quantities(P), np.linalg.norm(slopes, axis=0)
    estimate[abs(estimate) < 1e-12] = 0
    rates = np.where(estimate < 0, np.nan, estimate)[1:]
    moves = pd.Index([f"{a}→{b}" for a in states for b in states if a != b], name="substitution")
    table = pd.DataFrame({"rate": rates, "SE": np.where(rates > 0, se[1:], np.nan)}, moves)
    return Distance(fit, float(estimate[0]), float(se[0]) if estimate[0] else 0.0, table)


def _logarithm(P: Array) -> Array:
    from scipy.linalg import logm

    return np.real(logm(P))
