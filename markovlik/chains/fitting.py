"""`fit`: from data, a model and a method to an estimate, or to the reason why there is none."""

from typing import Any, overload

from markovlik.chains.balance import Balanced, has_closed_form
from markovlik.chains.hidden import fitting as hidden
from markovlik.chains.hidden.result import HiddenModelFit
from markovlik.chains.matching import match
from markovlik.chains.result import Fit
from markovlik.chains.solutions import Numerical, RowShares
from markovlik.common import Progress, reports_progress, silent
from markovlik.composite.names import MethodLike, as_method
from markovlik.errors import DataError
from markovlik.io import as_data
from markovlik.models import BaseModel, HiddenModel, Model
from markovlik.models.checks import as_chain_model, check_model
from markovlik.models.registry import as_model


@overload
def fit(
    data: Any,
    model: Model | None = ...,
    method: MethodLike = ...,
    *,
    ql_order: int | None = ...,
    pl_order: int = ...,
    progress: Progress = ...,
) -> Fit: ...
@overload
def fit(
    data: Any,
    model: HiddenModel,
    method: MethodLike = ...,
    *,
    ql_order: int | None = ...,
    pl_order: int = ...,
    progress: Progress = ...,
) -> HiddenModelFit: ...
@overload
def fit(
    data: Any,
    model: BaseModel | str,
    method: MethodLike = ...,
    *,
    ql_order: int | None = ...,
    pl_order: int = ...,
    progress: Progress = ...,
) -> Fit | HiddenModelFit: ...
@reports_progress
def fit(
    data: Any,
    model: BaseModel | str | None = None,
    method: MethodLike = "ML",
    *,
    ql_order: int | None = None,
    pl_order: int = 1,
    progress: Progress = silent,
) -> Fit | HiddenModelFit:
    """Fit a model by maximum ("ML"), pseudo- ("PL") or quasi-likelihood ("QL").

    Parameters
    ----------
    data
        What `mk.read` or `mk.counts` gives, one sequence, or several.
    model
        One of `mk.models`, or its name. The default is the general model on the data's states.
    method
        One of those names, or any composite likelihood made with `mk.composite`.
    ql_order
        The number of neighbouring symbols in each of QL's windows; by default 2.
    pl_order
        The number of neighbours that PL judges together, given the two that flank them.
    progress
        Receives the share of the work that is done.

    Raises
    ------
    NoEstimateError
        Where the method has no valid estimate for these data; the message says why.

    Examples
    --------
    >>> import markovlik as mk
    >>> mk.fit(mk.examples.onegin(), mk.models.two_state(), "PL").estimate.round(4).to_dict()
    {'alpha': 0.9187, 'beta': 0.7515}
    """
    data = as_data(data)
    if not data.n_pairs:
        raise DataError("The data hold no two neighbouring symbols, so there is no step to fit.")
    if model is None and len(data.states) < 2:
        raise DataError(f"Every symbol is {data.states[0]!r}. A chain needs two states or more.")
    model = as_model("general" if model is None else model, data.states)
    estimator = as_method(method, ql_order, pl_order, model)
    if isinstance(model, HiddenModel):
        return hidden.fit(match(data, model), model, estimator, progress)
    model = as_chain_model(model)
    if model.free_rows and estimator.is_likelihood:
        data = match(data, model)
        return Fit(data, model, estimator, RowShares(data, model))
    if model.balanced:
        data = match(data, model)
        if has_closed_form(data, estimator):
            return Fit(data, model, estimator, Balanced(data, model, estimator))
    check_model(model)
    data = match(data, model)
    return Fit(data, model, estimator, Numerical(data, model, estimator, progress))
