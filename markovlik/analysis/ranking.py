"""The models that suit some data, ranked, with likelihood-ratio tests between the nested ones.

Within one method, CLIC = −2 objective + 2 t and BIC = −2 objective + t log n, where n counts the
windows and t = tr(J⁻¹K). CLIC is the composite likelihood information criterion. For ML, t is the
number of parameters that the data identify, and CLIC is AIC.

Nesting is found and not declared: one model lies in another if that other can reproduce its
matrices. So it works for typed models too.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from markovlik.analysis.goodness import DRAWS, goodness_of_fit
from markovlik.chains.counts import Counts
from markovlik.chains.fitting import fit
from markovlik.chains.matching import match
from markovlik.chains.objectives import estimate
from markovlik.chains.result import Fit
from markovlik.common import Array, Progress, Seed, reports_progress, silent, stage
from markovlik.composite.names import MethodLike, as_method
from markovlik.composite.pieces import ML, Method
from markovlik.data import Sequences
from markovlik.engine import nested
from markovlik.engine.sandwich import Sandwich, variance
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.io import as_data
from markovlik.models import BaseModel, Model
from markovlik.models.checks import as_chain_model
from markovlik.models.registry import REGISTRY, as_model
from markovlik.numerics.linalg import divide
from markovlik.summary import TINY_P, Result, Section

MOST_WEIGHTED = 400
"""Parameters of the larger model in a test that needs weights."""
_EDGE = (
    "the smaller model, or its fit, lies on the edge of the larger or leaves it unidentified, "
    "where no χ² law holds."
)
_SPARSE = "too few of some moves are expected for a χ² law to hold."


def suitable_models(data: Any) -> dict[str, Model]:
    """The built-in models that these states and moves allow, by their names in `mk.models`.

    >>> list(suitable_models("ABBABAAB"))
    ['general', 'two_state', 'independence']
    """
    return {key: x for key, x in suitable(data).items() if isinstance(x, Model)}


def suitable(data: Any) -> dict[str, BaseModel]:
    """`suitable_models`, and the hidden ones too, which are not ranked."""
    data = as_data(data)
    k = len(data.states)
    if k < 2:
        raise DataError("The data hold only one state. A chain needs two or more.")
    found = {}
    for key, entry in REGISTRY.items():
        if entry.hidden and not (isinstance(data, Sequences) and data.has_triples):
            continue
        if k in entry.sizes or (data.sites and entry.substitution):
            with suppress(DataError):
                model = entry.build(data.states)
                match(data, model)
                found[key] = model
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """`table` ranks the models by the `criterion`, and `tests` has a row for each nested pair."""

    public = "tests"

    estimator: Method
    table: pd.DataFrame
    tests: pd.DataFrame
    table_notes: list[str]
    test_notes: list[str]

    @property
    def method(self) -> str:
        return self.estimator.name

    @property
    def criterion(self) -> str:
        return _criterion(self.estimator)

    @property
    def sentence(self) -> str:
        name, count = self.criterion, len(self.table)
        best, bic = self.table[name].idxmin(), self.table["BIC"].idxmin()
        if count == 1:
            return f"Only the {best} model could be fitted by {self.method}."
        if best == bic:
            return f"Of {count} models, {name} and BIC both prefer the {best} model."
        return f"Of {count} models, {name} prefers the {best} model and BIC the {bic} model."

    def sections(self) -> list[Section]:
        notes = list(self.table_notes)
        if not self.estimator.is_likelihood:
            notes.append(
                "CLIC is AIC for a composite likelihood. It and BIC use the effective number of "
                "parameters, tr(J⁻¹K), in their penalties. These numbers cannot be compared "
                "between methods."
            )
        ranked = Section(f"Models ranked by {self.method}", self.sentence, self.table, notes)
        if self.tests.empty:
            return [ranked]
        text = "A small p rejects the smaller model. Only nested models can be tested."
        title = f"Likelihood-ratio tests by {self.method}"
        return [ranked, Section(title, text, self.tests, self.test_notes)]


@reports_progress
def compare_models(
    data: Any,
    models: Iterable[Model | str] | Model | str | None = None,
    method: MethodLike = "ML",
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
    rng: Seed = 0,
    progress: Progress = silent,
) -> Ranking:
    """Rank models by AIC or CLIC, and by BIC, and test each against those that contain it.

    `models` are models or names in `mk.models`, and by default the `suitable_models`.
    `rng` is passed to `goodness_of_fit`.

    Examples
    --------
    >>> import markovlik as mk
    >>> compare_models(mk.examples.mitochondrion()).sentence
    'Of 8 models, AIC and BIC both prefer the general model.'
    """
    data, chosen = as_data(data), as_method(method, ql_order, pl_order)
    if models is None:
        models = suitable_models(data)
    if isinstance(models, Mapping):
        models = models.values()
    many = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
    compared = [as_chain_model(as_model(model, data.states)) for model in many]
    fits: dict[str, Fit] = {}
    notes, failure = [], "Give at least one model to compare."
    for i, model in enumerate(compared):
        name = model.name if model.name not in fits else f"{model.name} ({i + 1})"
        try:
            report = stage(progress, 0.5 * i / len(compared), 0.5 * (i + 1) / len(compared))
            fits[name] = fit(data, model, chosen, progress=report)
        except (NoEstimateError, LimitError) as error:
            notes.append(f"The {name} model is left out. {error}")
            failure = str(error) if i == 0 else failure
    if not fits:
        raise NoEstimateError(failure)

    inside = {(a, b) for a in fits for b in fits if a != b and _contains(fits[b], fits[a])}
    names = list(fits)
    for place, name in enumerate(names):
        if same := [x for x in names[:place] if {(x, name), (name, x)} <= inside]:
            notes.append(f"The {name} model is the {same[0]} model here.")
            del fits[name]
    pairs = [(a, b) for a in reversed(fits) for b in reversed(fits) if (a, b) in inside]
    rows = []
    reasons: dict[str, list[str]] = {}
    for i, (a, b) in enumerate(pairs):
        row, reason = _test(fits[a], fits[b], rng)
        rows.append({"smaller": a, "larger": b} | row)
        if reason:
            reasons.setdefault(reason, []).append(f"{a} in {b}")
        progress(0.5 + 0.5 * (i + 1) / len(pairs))
    tests = pd.DataFrame(rows, columns=["smaller", "larger", "statistic", "df", "p", "robust p"])
    tests[["p", "robust p"]] *= tests[["p", "robust p"]] >= 1e-300
    if tests["robust p"].isna().all():
        del tests["robust p"]
    return Ranking(chosen, _ranked(fits, chosen), tests, notes, _test_notes(chosen, tests, reasons))


def _criterion(method: Method) -> str:
    return "AIC" if method.is_likelihood else "CLIC"


def _ranked(fits: dict[str, Fit], method: Method) -> pd.DataFrame:
    rows, scored = {}, {}
    for name, one in fits.items():
        penalty = one.n_parameters
        row: dict[str, float] = {"parameters": penalty}
        if one.estimator.is_likelihood:
            row["log-likelihood"] = one.objective
        else:
            within = one.sandwich.inside
            penalty = method.scale * np.trace(within.bread[0] @ within.K[0])
            row |= {"tr(J⁻¹K)": penalty, "objective": one.objective}
        rows[name], scored[name] = row, (one.objective, penalty, one.sample_size)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    name = _criterion(method)
    criteria = nested.criteria(scored).rename(columns={"AIC": name, "ΔAIC": f"Δ{name}"})
    return table.join(criteria).sort_values(name, kind="stable")


def _reordered(P: Array, source: Fit, target: Fit) -> Array:
    """Matrices in the order of one fit's states, put in that of another's."""
    order = [source.data.states.index(state) for state in target.data.states]
    return P[..., order, :][..., order]


def _embed(P: Array, model: Model) -> Array:
    """The model's parameters that come closest to each of a stack of matrices."""
    if model.free_rows:
        return P[:, ~np.eye(P.shape[-1], dtype=bool)]
    return estimate(model, ML, Counts.of_tables(1e6 * np.maximum(P, 0))).theta


def _contains(large: Fit, small: Fit) -> bool:
    if set(small.data.states) != set(large.data.states):
        return False
    if len(small.model.parameters) > len(large.model.parameters):
        return False
    if large.model.free_rows:
        return True
    P = _reordered(small.model.values(small.model.candidates[:8]), small, large)
    if P[:, ~large.model.possible].any():
        return False
    return bool(np.abs(large.model.values(_embed(P, large.model)) - P).max() < 1e-5)


def _test(small: Fit, large: Fit, rng: Seed) -> tuple[dict[str, float], str]:
    """The statistic, df and p-values, and the reason if there is no p."""
    statistic = max(2 * (large.objective - small.objective), 0.0)
    row = {"statistic": statistic, "df": large.solution.identified - small.solution.identified}
    statistic /= large.estimator.scale  # to the units of its sandwich
    try:
        if small.estimator.is_likelihood and large.model.free_rows:
            goodness = goodness_of_fit(small, rng=rng)
            row |= {"df": goodness.df, "p": goodness.pvalue}
        null, contrasts = _null(small, large)
        if "p" not in row:
            row["p"] = nested.model_pvalue(null, contrasts, statistic)
    except NoEstimateError as error:
        return row, "" if "p" in row else str(error)
    if not (large.sandwich.maxima.boundary[0] or large.sandwich.flat.any()):
        row["robust p"] = nested.robust_pvalue(large.sandwich, contrasts, statistic)
    return row, ""


def _null(small: Fit, large: Fit) -> tuple[Sandwich, Array]:
    """The larger model at the smaller one's fit, and the contrasts, if a χ² law holds there."""
    model, fitted = large.model, small.sandwich.maxima
    if len(model.parameters) > MOST_WEIGHTED:
        raise NoEstimateError(f"the larger model has over {MOST_WEIGHTED} parameters.")
    P = _reordered(small.model.values(fitted.theta), small, large)
    theta = _embed(P, model)
    room = np.minimum(theta - model.bounds[:, 0], model.bounds[:, 1] - theta)
    if fitted.boundary[0] or small.sandwich.flat.any() or P[0, model.moving].min() < 1e-12:
        raise NoEstimateError(_EDGE)
    null = Sandwich(large.sandwich.maxima.moved(theta))
    flat = null.flat[..., : theta.size].any() or large.sandwich.flat.any()  # of J, not the Hessian
    if flat or (room < 1e-7 * np.ptp(model.bounds, axis=1)).any():
        raise NoEstimateError(_EDGE)
    # p²/var(p̂) is about the count that a probability rests on. The rule on it is Cochran's.
    slopes = model.derivative(theta)[0].reshape(theta.size, -1)
    moving = model.moving.ravel()
    counts = divide(P.ravel() ** 2, variance(null.covariance[0], slopes))[moving]
    if counts.min() < 1 or np.mean(counts < 5) > 0.2:
        raise NoEstimateError(_SPARSE)
    own = _reordered(small.model.derivative(fitted.theta)[0], small, large)
    return null, nested.across(np.linalg.lstsq(slopes.T, own.reshape(len(own), -1).T)[0])


def _test_notes(method: Method, tests: pd.DataFrame, reasons: dict[str, list[str]]) -> list[str]:
    notes = [
        "Against the general model, p is that of the goodness of fit. On a sparse table it is "
        f"simulated, and cannot fall below {1 / (DRAWS + 1):g}."
        if method.is_likelihood
        else f"{method.name}'s statistic is referred to a weighted sum of χ² variables."
    ]
    if "robust p" in tests:
        notes.append(
            "p assumes a chain of first order; robust p allows for longer memory and for "
            "clustering, and is left out where counts are small."
        )
    else:
        notes.append("p assumes a chain of first order. These data allow no robust version.")
    notes += [f"No p for {', '.join(pairs)}: {why}" for why, pairs in reasons.items()]
    if (tests.filter(["p", "robust p"]) == 0).any(axis=None):
        notes.append(TINY_P)
    return notes
