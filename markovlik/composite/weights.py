"""The best weights for some pieces, at one θ.

With weights w the limiting covariance is V = J⁻¹KJ⁻¹, where J = Σ w_i J_i and K = Σ w_i w_j K_ij.
The cost is a parameter's variance over ML's, or the mean of those ratios. Only the direction of w
matters, so the search is over the shares of tr J that the pieces bring, which sum to 1. The cost is
not convex in them, and is descended from several starts.

The least variance of one parameter may be reached only as J becomes singular and the others are
lost. So their ratios count too, but a millionth as much.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.composite.information import Basis, at_point, limit, ml_covariance, why_no_limit
from markovlik.composite.names import MethodLike, as_method
from markovlik.composite.pieces import Method
from markovlik.engine.objective import Objective
from markovlik.engine.optimise import maximise
from markovlik.engine.region import Region, Simplexes
from markovlik.errors import LimitError, MarkovlikError, ModelError, NoEstimateError
from markovlik.limits import MAX_WEIGHED_PARAMETERS
from markovlik.models import BaseModel
from markovlik.numerics.linalg import diagonal
from markovlik.summary import Result, Section
from markovlik.text import listed

OTHERS = 1e-6
STARTS = 8
MOST_SHARE = 1e3
"""The size that a share of tr J can reach, where weights may be negative."""


@dataclass(frozen=True, eq=False, repr=False)
class BestWeights(Result):
    """The result of `mk.composite.best`.

    Attributes
    ----------
    method : the sum of the pieces with these weights.
    weights : by piece. The largest in size is 1.
    efficiency : that method's, by parameter.
    of : the parameter that it is best for, or None for all.
    """

    public = "method weights efficiency"

    model: BaseModel
    method: Method
    weights: pd.Series
    efficiency: pd.Series
    of: str | None

    @property
    def sentence(self) -> str:
        name = self.of or self.efficiency.idxmin()
        sign = self.model.symbols[self.model.parameters.index(name)]
        kept = f"{self.efficiency[name]:.1%} of ML's efficiency"
        if self.of:
            return f"The best weights for {sign} keep {kept} for it."
        return (
            f"The best weights for all the parameters keep at least {kept}. They lose most for "
            f"{sign}."
        )

    def sections(self) -> list[Section]:
        note = "They are best at this θ, in a long run, if the model is right."
        return [
            Section("Best weights", self.sentence, self.weights.to_frame(), [note]),
            Section("Efficiency", table=self.efficiency.to_frame()),
        ]


def best(
    model: BaseModel,
    theta: ArrayLike,
    pieces: Iterable[MethodLike] | MethodLike,
    *,
    of: str | None = None,
    negative: bool = False,
) -> BestWeights:
    """The weights for some pieces that give the least variance in a long run.

    Parameters
    ----------
    pieces
        A list of pieces, each of which may be a sum. Or one method, for its own pieces.
    of
        One parameter. By default the weights minimise the mean of all the variance ratios to ML.
    negative
        Whether a weight may be below 0.

    Examples
    --------
    >>> import markovlik as mk
    >>> model, pieces = mk.models.kimura4(), [mk.composite.joint(0, 1), mk.composite.joint(0)]
    >>> best(model, model.example, pieces).method
    <Method: p(0,1)>
    >>> best(model, model.example, pieces, negative=True).weights.round(3).tolist()
    [1.0, -1.0]
    """
    chosen = as_pieces(pieces)
    point, known = at_point(model, theta, chosen)
    if of is not None and of not in model.parameters:
        raise ModelError(f"{of!r} is none of the parameters {listed(model.parameters, 12)}.")
    if (size := len(chosen) * len(point)) > MAX_WEIGHED_PARAMETERS:
        raise LimitError(
            f"Best weights are found for up to {MAX_WEIGHED_PARAMETERS:,} pieces times parameters, "
            f"not {size:,}. Choose fewer pieces."
        )
    ml, basis = diagonal(ml_covariance(known))[0], Basis(known, chosen)
    shares = np.abs((basis.J[..., 0] * ml_covariance(known)).sum(axis=(1, 2)))
    useful = shares > 1e-9 * np.array([method.scale for method in chosen])
    units = np.where(useful, 1 / np.where(useful, shares, 1), 0)
    if np.isnan(ml).any() or np.isnan(basis.covariance(units)).any():
        raise NoEstimateError(why_no_limit(model, point, sum(chosen, Method(()))))
    counted = np.array([1.0 if of in (None, name) else OTHERS for name in model.parameters])
    cost = Cost(basis, np.diag(units)[useful], counted / counted.sum() / ml, negative=negative)
    weights = cost.tidied(cost.least())
    method = sum(
        (weight * piece for weight, piece in zip(weights, chosen, strict=True)), Method(())
    )
    efficiency = np.minimum(ml / diagonal(limit(known, method))[0], 1)
    return BestWeights(
        model,
        method,
        pd.Series(weights, pd.Index([x.name for x in chosen], name="piece"), name="weight"),
        pd.Series(efficiency, pd.Index(model.parameters, name="parameter"), name="efficiency"),
        of,
    )


def as_pieces(given: Iterable[MethodLike] | MethodLike) -> list[Method]:
    """The distinct pieces of a list, or those of one method."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [Method(((piece, 1.0),)) for piece, _ in as_method(given).terms]
    pieces = list(dict.fromkeys(Method(as_method(piece).terms) for piece in given))
    if not pieces:
        raise MarkovlikError("Give at least one piece, such as mk.composite.joint(0, 1).")
    return pieces


class Cost(Objective):
    """Minus the logarithm of Σ counted_i V_ii, in the shares of all the pieces but the last.

    Row i of `units` is the weights at which the piece i alone brings a share of 1.
    """

    def __init__(self, basis: Basis, units: Array, counted: Array, *, negative: bool) -> None:
        self.basis, self.units, self.counted, self.n = basis, units, counted, np.ones(1)
        self.slopes = units[:-1] - units[-1]
        self.J, self.K = basis.J[..., 0], basis.K[..., 0]
        count = len(units)
        self.region = Simplexes([count])
        if negative:
            self.region = Region(-MOST_SHARE, MOST_SHARE, self.region.centre)
            self.region.stride = 1.0

    def least(self) -> Array:
        """The best weights, from equal shares and from near each of the best single pieces."""
        count = len(self.units)
        if count == 1:
            return self.units[0]
        corners = (0.9 * np.eye(count) + 0.1 / count)[:, :-1]
        starts = [self.region.centre, *corners[np.argsort(-self.value(corners))[: STARTS - 1]]]
        found = maximise(self, np.array(starts))
        return self.weights(found.theta[np.nanargmax(found.value)])

    def tidied(self, weights: Array) -> Array:
        """The same with the largest at 1, and no more digits than the cost can tell from."""
        weights = weights / np.abs(weights).max()
        options = [weights.round(digits) + 0.0 for digits in range(1, 16)]
        return next((x for x in options if self.of(x) <= self.of(weights) + 1e-7), weights)

    def weights(self, shares: Array) -> Array:
        return self.units[-1] + shares @ self.slopes

    def of(self, weights: Array) -> float:
        return float(np.log(diagonal(self.basis.covariance(weights))[0] @ self.counted))

    def take(self, index: Array | slice) -> "Cost":
        return self

    def value(self, theta: Array) -> Array:
        return np.array([-self.of(weights) for weights in self.weights(theta)])

    def derivatives(self, theta: Array) -> tuple[Array, Array]:
        gradients, hessians = zip(*map(self._of_weights, self.weights(theta)), strict=True)
        return -np.array(gradients) @ self.slopes.T, -self.slopes @ hessians @ self.slopes.T

    def _of_weights(self, w: Array) -> tuple[Array, Array]:
        """The gradient and Hessian of the log cost in the weights. B is J⁻¹, and A the counts."""
        B, half = np.linalg.inv(np.tensordot(w, self.J, 1)), np.tensordot(w, self.K, 1)
        V, dK = B @ np.tensordot(w, half, 1) @ B, half + half.mT
        A, turn = np.diag(self.counted), B @ self.J
        direct = B @ dK @ B
        change = direct - turn @ V - V @ turn.mT

        def traces(x: Array, y: Array) -> Array:
            return x.reshape(len(x), -1) @ y.mT.reshape(len(y), -1).T

        cross = traces(A @ turn, turn @ V + V @ turn.mT / 2 - direct)
        hessian = 2 * (np.tensordot(self.K, B @ A @ B) + cross + cross.T)
        cost = np.trace(A @ V)
        gradient = diagonal(change) @ self.counted / cost
        return gradient, hessian / cost - np.outer(gradient, gradient)
