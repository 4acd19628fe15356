"""Where each estimator goes when the model is wrong.

It tends to its least-false value θ₀, the maximiser of its objective with the counts replaced by
the truth's probabilities. √n (θ̂ − θ₀) tends to N(0, J⁻¹KJ⁻¹), where J is minus the expected Hessian
and K the long-run variance of the score, both under the truth. Model-based standard errors tend to
something else, so their intervals have a limiting coverage of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from markovlik.chains.counts import Counts, Tally
from markovlik.chains.objectives import ChainObjective, estimate
from markovlik.chains.runs import Runs
from markovlik.common import Array, Progress, silent
from markovlik.composite.by_lag import patterns
from markovlik.composite.information import cells
from markovlik.composite.names import MethodLike, as_method
from markovlik.composite.pieces import Method
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, Outcome, best_of
from markovlik.errors import NoEstimateError
from markovlik.models import Model
from markovlik.models.checks import check_irreducible, check_model
from markovlik.numerics import chain
from markovlik.numerics.linalg import chunks, divide
from markovlik.summary import Result, Section
from markovlik.theory.truth import Truth

STARTS, FEW_STARTS = 8, 2
"""The model's candidates that each truth is climbed to from: as a rule, and for a quick look."""

_MILLION = 1_000_000
_VANISHING = "its objective is highest where a move that does happen has probability 0"
_REDUCIBLE = "its objective is highest at a chain with several equilibria"


@dataclass(frozen=True, eq=False, repr=False)
class LeastFalse(Result):
    """The limit of one estimator under one truth.

    The fields are plain arrays: θ₀, the real covariance, the one that the model claims, and the
    truth's stationary law. `notes` says why any of them is NaN.
    """

    public = "estimate covariance"

    model: Model
    method: str
    theta: Array
    sandwich: Array
    claimed: Array
    true_law: Array
    notes: list[str]

    @property
    def estimate(self) -> pd.Series:
        """The least-false value θ₀."""
        return pd.Series(self.theta, pd.Index(self.model.parameters, name="parameter"))

    @property
    def covariance(self) -> pd.DataFrame:
        """That of the limit of √n (θ̂ − θ₀)."""
        return pd.DataFrame(self.sandwich, self.model.parameters, self.model.parameters)

    @property
    def law(self) -> Array:
        """The stationary law that θ₀ implies."""
        return _law(self.model, self.theta)

    @property
    def law_error(self) -> float:
        """The total variation distance from the true stationary law to the implied one."""
        return float(law_errors(self.model, self.theta, self.true_law))

    @property
    def model_coverage(self) -> Array:
        """How often each model-based 95% Wald interval covers θ₀ in the limit."""
        claimed, real = np.abs(np.diag(self.claimed)), np.diag(self.sandwich)
        ratio = np.where(real > 0, divide(claimed, real), np.nan)
        return 2 * ndtr(ndtri(0.975) * np.sqrt(ratio)) - 1

    def gist(self) -> str:
        values = ", ".join(f"{name} = {value:.4g}" for name, value in self.estimate.items())
        return f"{self.method} in the {self.model.name} model tends to {values}"

    def sections(self) -> list[Section]:
        columns = {
            "least_false": self.estimate,
            "sd": np.sqrt(np.diag(self.sandwich)),
            "model_sd": np.sqrt(np.abs(np.diag(self.claimed))),
            "model_coverage": self.model_coverage,
        }
        text = (
            f"The limit of {self.method} in the {self.model.name} model. Divide by √n for the "
            "standard deviation at length n: sd is the real one, model_sd the one that the model "
            "claims. model_coverage is that of its 95% intervals, for the least-false value."
        )
        states = pd.Index(self.model.states, name="state")
        laws = pd.DataFrame({"true": self.true_law, "implied": self.law}, states)
        distance = f"The total variation distance is {round(self.law_error, 7):.3g}."
        return [
            Section("Least-false values", text, pd.DataFrame(columns), self.notes),
            Section("Stationary law", distance, laws),
        ]


def least_false(
    model: Model,
    truth: ArrayLike,
    method: MethodLike = "ML",
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
) -> LeastFalse:
    """The exact limit of a method's estimate, and its sandwich covariance, under any true chain.

    Parameters
    ----------
    model : Model
    truth : array of shape (k, k), (k, k, k), ... or a labelled DataFrame
        `truth[a, b, c]` is the probability of c after a and b, in the order of `model.states`.
    method : "ML", "PL", "QL" or a composite likelihood

    Examples
    --------
    >>> import markovlik as mk
    >>> truth = mk.models.kimura6().matrix([0.03, 0.04, 0.22, 0.24, 0.02, 0.04])
    >>> least_false(mk.models.kimura4(), truth, "PL").estimate.round(4).tolist()
    [0.2198, 0.0029, 0.1134, 0.1312]
    """
    check_model(model)
    check_irreducible(model, "A least-false value")
    [limit] = least_false_along([Truth(model, truth)], as_method(method, ql_order, pl_order))
    if isinstance(limit, str):
        raise NoEstimateError(limit)
    return limit


def law_errors(model: Model, theta: Array, true_laws: Array) -> Array:
    """The total variation distance from each true stationary law to the one that its θ implies."""
    return np.abs(_law(model, theta) - true_laws).sum(axis=-1) / 2


def _law(model: Model, theta: Array) -> Array:
    return chain.stationary(np.maximum(model.values(theta), 0))


def least_false_along(
    truths: Sequence[Truth],
    method: Method,
    progress: Progress = silent,
    ml: Array | None = None,
    *,
    quick: bool = False,
    variances: bool = True,
) -> list[LeastFalse | str]:
    """The limit under each of a row of truths, or the reason why there is none.

    Each is climbed to from several of the model's candidates. If those do not all end together,
    it is climbed to from its neighbours' optima too.
    `ml` is ML's limit under each truth, if that is known already. A `quick` search makes do
    with a few starts for as long as they end together. Without `variances` those are NaN.
    """
    model = truths[0].model
    size = (
        (cells(model, [method]) + len(model.states) ** 3 // 16) * (method.in_chain.width + 1) // 3
    )
    limits: list[LeastFalse | str] = []
    for part in chunks(len(truths), STARTS * size, 1 << 18):
        tries = FEW_STARTS if quick else STARTS
        found = _search(truths[part], method, None if ml is None else ml[part], tries)
        limits += _judge(truths[part], found, variances)
        progress(part.stop / len(truths))
    return limits


def _search(
    truths: Sequence[Truth], method: Method, ml: Array | None, tries: int
) -> Maxima[ChainObjective]:
    model = truths[0].model
    pairs = _MILLION * np.stack([truth.shares(2) for truth in truths])
    tallies = {
        pattern: Tally.of_table(_MILLION * np.stack([x.words_at(pattern.sites) for x in truths]))
        for pattern in patterns(method, len(model.states))
    }
    runs = Runs.single(_MILLION, pairs.sum(axis=-1).argmax(axis=-1), len(model.states))
    found = estimate(model, method, Counts(pairs, runs, tallies), ml=ml, tries=tries)
    concave = method.is_likelihood and model.linear
    if concave or (found.hits > tries).all():
        return found
    if tries < STARTS:
        return _search(truths, method, ml, STARTS)
    beside = np.add.outer(range(len(truths)), [0, -1, 1]).clip(0, len(truths) - 1)
    for _ in range(len(truths) - 1):
        again = best_of(found.objective, found.theta[beside])
        higher = again.value > found.value + 1e-9
        if not higher.any():
            break
        again.tied[~higher] |= found.tied[~higher]
        found = again
    return found


def _judge(
    truths: Sequence[Truth], found: Maxima[ChainObjective], variances: bool
) -> list[LeastFalse | str]:
    model, method = truths[0].model, found.objective.method
    none = f"{method.name} has no least-false value here: "
    vanishing = found.objective.vanishing(found.theta).sum(axis=(1, 2)) > 0
    limits: list[LeastFalse | str] = [
        f"{none}{_VANISHING if lost else _REDUCIBLE}."
        if outcome == Outcome.DEGENERATE
        else f"{none}the search found no maximum of its objective."
        for outcome, lost in zip(found.outcome, vanishing, strict=True)
    ]
    if not len(index := np.flatnonzero(found.found)):
        return limits
    found = found.take(index)
    sandwich = Sandwich(found)
    lost, normal, on_edge = np.isnan(sandwich.errors()), _normal(found), found.boundary
    for j, i in enumerate(index.tolist()):
        if lost[j].any():
            signs = ", ".join(np.array(model.symbols)[lost[j]][:8])
            limits[i] = f"{none}several values of {signs} fit the true chain equally well."
            continue
        bread, notes = _MILLION * sandwich.observed[0][j], []
        covariance = np.full_like(bread, np.nan)
        if variances:
            scores = found.objective.scores(found.theta[j : j + 1])
            covariance = bread @ truths[i].score_variance(scores, method) @ bread
        if on_edge[j]:
            notes.append(f"{method.name} tends to the edge of the valid region.")
        if not normal[j]:
            covariance[:] = np.nan
            notes.append(
                f"No normal limit is known for {method.name} there, so it has no covariance."
            )
        claimed, law = _MILLION * sandwich.covariance[j], truths[i].shares(1)
        limits[i] = LeastFalse(model, method.name, found.theta[j], covariance, claimed, law, notes)
    return limits


def _normal(found: Maxima[ChainObjective]) -> Array:
    """Inside the region the limit is normal, and so it is along a flat edge that it presses on."""
    normal, model = ~found.boundary, found.objective.model
    if model.linear and len(edge := np.flatnonzero(found.boundary)):
        theta, active = found.theta[edge], found.active[edge]
        gradient = found.objective.take(edge).derivatives(theta)[0]
        normals = found.objective.region.normals(theta) * active[:, None, :]
        pressure = -(np.linalg.pinv(normals) @ gradient[..., None])[..., 0]
        normal[edge] = ((pressure > 1e-6) | ~active).all(axis=-1)
    return normal
