"""Methods side by side at one θ, from their limit laws.

With limiting covariance Σ, a run of n steps has standard errors √(Σ_ii/n), an interval of
half-width h needs n = z²Σ_ii/h², and the confidence ellipse of two parameters is
n(θ̂ − θ)ᵀΣ⁻¹(θ̂ − θ) = χ²₂.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from markovlik.common import Array, cutoff, tail, whole
from markovlik.composite.information import why_no_limit
from markovlik.composite.names import MethodLike, as_methods
from markovlik.composite.pieces import METHODS, ML
from markovlik.errors import MarkovlikError, ModelError
from markovlik.models import BaseModel
from markovlik.models.checks import check_model
from markovlik.summary import Result, Section
from markovlik.text import joined
from markovlik.theory.laws import covariances
from markovlik.theory.surface import ROUNDING


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """What each method can do with n steps. `covariance` is that of √n (θ̂ − θ), by method.

    `reasons` says why it is NaN for any of them.
    """

    model: BaseModel
    theta: Array
    covariance: dict[str, Array]
    n: int
    margin: float
    confidence_level: float
    reasons: dict[str, str]

    def se(self, method: str) -> Array:
        """Each parameter's standard error from n steps."""
        return np.sqrt(np.diag(self.covariance[method]) / self.n)

    def efficiency(self, method: str) -> Array:
        return np.minimum((self.se(ML.name) / self.se(method)) ** 2, 1)

    def half_width(self, method: str) -> Array:
        """How far each confidence interval reaches on either side."""
        return cutoff(self.confidence_level) * self.se(method)

    def needed(self, method: str) -> Array:
        """The number of steps at which each confidence interval is ± `margin`."""
        return np.ceil(self.n * (self.half_width(method) / self.margin) ** 2)

    def ellipse(self, method: str, first: str, second: str) -> Array:
        """The outline of two parameters' joint confidence region about θ, as rows x and y."""
        pair = self._indices([first, second])
        (a, b), (_, c) = self.covariance[method][np.ix_(pair, pair)] / self.n
        root = np.array([[a, 0], [b, np.sqrt(np.maximum(a * c - b * b, 0))]]) / np.sqrt(a)
        angle = np.linspace(0, 2 * np.pi, 121)
        radius = np.sqrt(-2 * np.log1p(-self.confidence_level))
        return self.theta[pair, None] + radius * root @ [np.cos(angle), np.sin(angle)]

    def sentence(self, parameters: Sequence[str] | None = None) -> str:
        """The comparison in plain words, for these parameters or for all."""
        chosen = self._indices(parameters)
        said, compared = [], False
        for method in list(self.covariance)[1:]:
            ratios = 1 / self.efficiency(method)[chosen]
            first, *others = (self.model.symbols[i] for i in chosen)
            if np.isnan(ratios).any():
                said.append(f"{method} cannot tell the parameters apart here.")
            elif (ratios < 1 + ROUNDING).all():
                said.append(f"{method} loses nothing.")
            else:
                amount = f"data as ML for {first} here"
                if compared:
                    amount = f"for {first}" if others else ""
                compared = True
                parts = [f"{method} needs {_times(ratios[0])} times as much {amount}".strip()]
                parts += [
                    f"{_times(r)} times for {s}" for r, s in zip(ratios[1:], others, strict=True)
                ]
                last = f"and {parts[-1]}" if others else parts[-1]
                said.append(", ".join([*parts[:-1], last]) + ".")
        return " ".join(said)

    def table(self, parameters: Sequence[str] | None = None) -> pd.DataFrame:
        """One row for each parameter and method."""
        numbers = {
            m: np.array([self.se(m), self.efficiency(m), self.needed(m)]) for m in self.covariance
        }
        rows = [
            [self.model.symbols[i], method, *numbers[method][:, i]]
            for i in self._indices(parameters)
            for method in numbers
        ]
        names = [f"SE at n = {self.n:,}", "Efficiency", f"n for ± {self.margin:g}"]
        return pd.DataFrame(rows, columns=["Parameter", "Method", *names])

    def notes(self) -> list[str]:
        return [
            f"The last column is the n at which a {self.confidence_level * 100:g}% interval is "
            "that narrow. All are large-sample values: a short run can be far from them.",
            *self.reasons.values(),
        ]

    def sections(self) -> list[Section]:
        title = f"{joined(self.covariance)} in the {self.model.name} model"
        return [Section(title, self.sentence(), self.table(), self.notes())]

    def _indices(self, parameters: Sequence[str] | None) -> list[int]:
        known = self.model.parameters
        names = [parameters] if isinstance(parameters, str) else parameters or known
        for name in names:
            if name not in known:
                raise ModelError(f"{name!r} is none of the parameters {', '.join(known)}.")
        return [known.index(name) for name in names]


def compare_methods(
    model: BaseModel,
    theta: ArrayLike,
    n: int = 1000,
    *,
    margin: float = 0.01,
    methods: Iterable[MethodLike] = METHODS,
    ql_order: int | None = None,
    pl_order: int = 1,
    confidence_level: float = 0.95,
) -> Comparison:
    """Each method's standard errors at n, its efficiency, and the n it needs for ± `margin`.

    `methods` may hold any composite likelihoods. ML is always among them.

    Examples
    --------
    >>> import markovlik as mk
    >>> compare_methods(mk.models.kimura4(), [0.03, 0.04, 0.12, 0.14]).sentence(["alpha"])
    'PL needs 17 times as much data as ML for α here. QL needs 1.005 times as much.'
    """
    check_model(model, hidden=True)
    tail(confidence_level)
    if not isinstance(margin, Real) or not 1e-100 < margin < math.inf:
        raise MarkovlikError(f"margin must be a positive number, such as 0.01, not {margin!r}.")
    point = model.as_point(theta)
    chosen = ({ML.name: ML} | as_methods(methods, ql_order, pl_order, model)).values()
    found = {m: c[0] for m, c in covariances(model, point[None], chosen).items()}
    if np.isnan(found[ML.name]).any():
        covariances(model, point, [ML])  # for one θ, this raises with the reason
    lost = [method for method in chosen if np.isnan(found[method.name]).any()]
    reasons = {method.name: why_no_limit(model, point, method) for method in lost}
    return Comparison(model, point, found, whole("n", n, 1), margin, confidence_level, reasons)


def _times(ratio: float) -> str:
    """A ratio of at least 1, with just the digits that tell it from 1."""
    if ratio >= 9.95 or ratio < 1 + ROUNDING:
        return f"{ratio:,.0f}"
    digits = max(1, -math.floor(math.log10((ratio - 1) / 1.5)))
    return f"{ratio:.{digits}f}"
