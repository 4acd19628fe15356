"""One model in the running: its family, the options that fit it, and its score on the steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovlik.chains.fitting import fit
from markovlik.common import Progress, silent
from markovlik.covariates.fitting import fit_covariates
from markovlik.data import Data
from markovlik.engine import nested
from markovlik.hidden.fitting import fit_hidden, fit_mixture
from markovlik.hidden.result import LatentFit
from markovlik.order.fitted import fit_order
from markovlik.text import call

PLAIN = "first order"
FAMILIES: dict[str, Callable[..., Any]] = {
    PLAIN: fit,
    "season": fit_covariates,
    "trend": fit_covariates,
    "covariates": fit_covariates,
    "classes": fit_mixture,
    "regimes": fit_hidden,
    "memory": fit_order,
}
"""By cause, the public function that fits it."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """`loglik` is of each symbol after the first of its run. `parameters` counts moves seen."""

    cause: str
    options: dict[str, Any]
    fit: Any
    description: str
    loglik: float
    parameters: int
    steps: int

    @classmethod
    def of(
        cls, data: Data, cause: str, options: dict[str, Any], progress: Progress = silent
    ) -> "Candidate":
        found = FAMILIES[cause](data, **options, progress=progress)
        if cause == PLAIN:
            moves = np.count_nonzero(data.counts(2), axis=1)
            description, parameters = "one matrix", int(np.maximum(moves - 1, 0).sum())
        else:
            description, parameters = found.description, found.n_parameters
        loglik = found.step_loglik if isinstance(found, LatentFit) else found.loglik
        return cls(cause, options, found, description, loglik, parameters, data.n_pairs)

    @property
    def bic(self) -> float:
        return float(nested.bic(self.loglik, self.parameters, self.steps))

    @property
    def code(self) -> str:
        """The call that fits it."""
        return call(f"mk.{FAMILIES[self.cause].__name__}", "data", **self.options)
