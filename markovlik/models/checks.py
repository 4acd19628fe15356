"""What a job asks of a model before it starts."""

from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.limits import MAX_DERIVATIVE_CELLS, MAX_MODEL_PARAMETERS
from markovlik.models.base import Model


def check_model(model: Model) -> int:
    """Refuse what is no model, or too large a one. Gives the size of its derivative."""
    if not isinstance(model, Model):
        raise MarkovlikError(
            f"The model must be one such as mk.models.two_state(), not {model!r:.60}."
        )
    d, k = len(model.parameters), len(model.states)
    if d > MAX_MODEL_PARAMETERS or d * k * k > MAX_DERIVATIVE_CELLS:
        raise LimitError(
            f"A model of {d:,} parameters on {k:,} states is too large: the limits are "
            f"{MAX_MODEL_PARAMETERS:,} parameters and {MAX_DERIVATIVE_CELLS:,} for parameters × "
            "states² (33 states in the general model). Merge states, or fit the general model by "
            "ML."
        )
    return d * k * k


def check_irreducible(model: Model, needed_by: str) -> None:
    if model.unreachable:
        source, target = model.unreachable
        raise NoEstimateError(
            f"The {model.name} model is reducible: state {target!r} cannot be reached from "
            f"{source!r}. {needed_by} needs a chain with an equilibrium on all its states."
        )
