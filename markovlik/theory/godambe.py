"""The Godambe information of a method, G = J K⁻¹ J, per step of one long run.

J is the sensitivity and K the variability of its score. The estimate's limiting covariance is G⁻¹.
For ML all three are Fisher's information.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.composite.information import at_point, limit, ml_covariance, why_no_limit
from markovlik.composite.names import MethodLike, as_method
from markovlik.composite.pieces import Method
from markovlik.errors import NoEstimateError
from markovlik.models import BaseModel
from markovlik.summary import Result, Section
from markovlik.theory.laws import relative


@dataclass(frozen=True, eq=False, repr=False)
class Godambe(Result):
    """The result of `mk.godambe`: plain arrays, in the order of the model's parameters."""

    public = "sensitivity variability information covariance efficiency"

    model: BaseModel
    method: Method
    sensitivity: Array
    variability: Array
    covariance: Array
    efficiency: Array

    @property
    def information(self) -> Array:
        return np.linalg.inv(self.covariance)

    def sections(self) -> list[Section]:
        names = pd.Index(self.model.parameters, name="parameter")
        least = int(self.efficiency.argmin())
        text = (
            f"{self.method.label} keeps at least {self.efficiency[least]:.1%} of ML's efficiency. "
            f"It loses most for {self.model.symbols[least]}."
        )
        matrices = {
            "Sensitivity J": self.sensitivity,
            "Variability K": self.variability,
            "Godambe information J K⁻¹ J": self.information,
        }
        return [
            Section("Efficiency", text, pd.DataFrame({"efficiency": self.efficiency}, names)),
            *(Section(x, table=pd.DataFrame(m, names, list(names))) for x, m in matrices.items()),
        ]


def godambe(
    model: BaseModel,
    theta: ArrayLike,
    method: MethodLike,
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
) -> Godambe:
    """A method's sensitivity J, variability K and Godambe information J K⁻¹ J, per step.

    Examples
    --------
    >>> import markovlik as mk
    >>> found = godambe(mk.models.jc69(), [0.1], 2 * mk.composite.joint(0, 1))
    >>> [round(x.item(), 1) for x in (found.sensitivity, found.variability, found.information)]
    [85.7, 171.4, 42.9]
    """
    chosen = as_method(method, ql_order, pl_order, model)
    point, known = at_point(model, theta, [chosen])
    covariance = limit(known, chosen)[0]
    if np.isnan(covariance).any():
        raise NoEstimateError(why_no_limit(model, point, chosen))
    moments = (known.ml, known.ml) if chosen.is_likelihood else known.moments([chosen])
    J, K = (part.reshape(covariance.shape) for part in moments)
    return Godambe(model, chosen, J, K, covariance, relative(ml_covariance(known)[0], covariance))
