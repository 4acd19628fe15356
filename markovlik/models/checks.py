"""What a job asks of a model before it starts."""

from markovlik.errors import LimitError, MarkovlikError, NoEstimateError
from markovlik.limits import MAX_DERIVATIVE_CELLS, MAX_MODEL_PARAMETERS
from markovlik.models.base import BaseModel, Model


def as_chain_model(model: object) -> Model:
    """Refuse what has no transition matrix: a hidden model, or no model at all."""
    if isinstance(model, Model):
        return model
    if isinstance(model, BaseModel):
        raise MarkovlikError(
            f"This needs a chain whose states are seen, and the {model.name} model is a hidden "
            "one. A hidden model has limit laws, fits, simulations and studies."
        )
    raise MarkovlikError(f"The model must be one such as mk.models.two_state(), not {model!r:.60}.")


def check_model(model: object, *, hidden: bool = False) -> int:
    """Refuse what is no model, too large a one, or unless allowed a `hidden` one.

    Gives the size of its derivative.
    """
    if not (hidden and isinstance(model, BaseModel)):
        model = as_chain_model(model)
    d, k = len(model.parameters), len(model.states)
    if d > MAX_MODEL_PARAMETERS or d * k * k > MAX_DERIVATIVE_CELLS:
        raise LimitError(
            f"A model of {d:,} parameters on {k:,} states is too large: the limits are "
            f"{MAX_MODEL_PARAMETERS:,} parameters and {MAX_DERIVATIVE_CELLS:,} for parameters × "
            "states² (33 states in the general model). Merge states, or fit the general model by "
            "ML."
        )
    return d * k * k


def check_irreducible(model: BaseModel, needed_by: str) -> None:
    """A hidden model is checked when it is made."""
    if isinstance(model, Model) and model.unreachable:
        source, target = model.unreachable
        raise NoEstimateError(
            f"The {model.name} model is reducible: state {target!r} cannot be reached from "
            f"{source!r}. {needed_by} needs a chain with an equilibrium on all its states."
        )
