"""Which of the data's states is which of the model's."""

import numpy as np

from markovlik.data import Data
from markovlik.errors import DataError
from markovlik.models import BaseModel
from markovlik.text import listed


def match(data: Data, model: BaseModel) -> Data:
    """The data with their states in the model's order, under the data's own labels.

    States go by label when every label in the data is one of the model's, U counting as T.
    Otherwise, for a model whose labels are arbitrary, they go by position. A transition that the
    model rules out is an error.

    >>> import markovlik as mk
    >>> match(mk.as_data("ACGU"), mk.models.k80()).states
    ['A', 'G', 'C', 'U']
    """
    seen = [state for state, n in zip(data.states, data.counts(1), strict=True) if n]
    for spell in (str, str.upper, str.lower):
        labels = [spell(state) for state in model.states]
        if {"A", "G", "C", "T"} == set(model.states) and spell("T") not in seen:
            labels = [spell("U") if x == spell("T") and spell("U") in seen else x for x in labels]
        if set(seen) <= set(labels) and (spell is str or set(model.states) == set("AGCT")):
            matched = data if labels == data.states else data.with_states(labels)
            break
    else:
        matched = _by_position(data, model, seen)
    if model.balanced:
        _check_returns(matched)
    if model.proportions:
        return matched
    cells = np.argwhere((matched.counts(2) > 0) & ~model.possible)
    if len(cells):
        a, b = cells[0]
        raise DataError(
            f"The {model.name} model has no move from {matched.states[a]!r} to "
            f"{matched.states[b]!r}, but the data hold {matched.counts(2)[a, b]:,}. Choose another "
            "model, or check the order of the states."
        )
    return matched


def matching_note(model: BaseModel, data: Data) -> list[str]:
    """A note on which state is which, if the labels of matched data are not the model's."""
    pairs = zip(model.states, data.states, strict=True)
    which = [f"{ours} is {theirs}" for ours, theirs in pairs if ours != theirs]
    if len(which) > 12:
        which[12:] = ["…"]
    return [f"The model's state {', '.join(which)}."] if which else []


def _check_returns(data: Data) -> None:
    """Every state must lead to the first, and be led to from it."""
    moves = data.counts(2) > 0
    for seen, backwards in ((moves, False), (moves.T, True)):
        reached = latest = np.arange(len(moves)) == 0
        while latest.any():
            latest = seen[latest].any(axis=0) & ~reached
            reached = reached | latest
        if not reached.all():
            source, target = data.states[0], data.states[reached.argmin()]
            if backwards:
                source, target = target, source
            raise DataError(
                f"A reversible chain comes back to every state, but in these data nothing leads "
                f"from {source!r} to {target!r}. Fit the general model, or merge rare states."
            )


def _by_position(data: Data, model: BaseModel, seen: list[str]) -> Data:
    if model.labels == "fixed":
        foreign = [state for state in seen if state not in model.states]
        raise DataError(
            f"The {model.name} model has the states {listed(model.states)}, but the data hold "
            f"{listed(foreign)}. Choose another model, or merge those states or mark them missing."
        )
    if len(data.states) != len(model.states):
        raise DataError(
            f"The {model.name} model has {len(model.states)} states, but the data have "
            f"{len(data.states)}: {listed(data.states)}. Choose a model of that size, or "
            "declare or merge states."
        )
    numbered = all(state.lstrip("-").replace(".", "", 1).isdecimal() for state in data.states)
    if model.labels == "ordered" and not (data.ordered or numbered):
        raise DataError(
            f"The {model.name} model needs the order of the states {listed(data.states)}. Number "
            "them, or declare their order with states=."
        )
    return data
