"""Simulated paths of a model, hidden or not, of a true chain outside it, or of any matrix."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from markovlik.chains.dynamics.longrun import LongRun
from markovlik.chains.dynamics.result import fitted_chain
from markovlik.common import Array, Seed
from markovlik.errors import MarkovlikError, ModelError
from markovlik.models import HiddenModel, Model
from markovlik.numerics.paths import Paths
from markovlik.theory.departures import one_theta
from markovlik.theory.truth import Truth


def simulate(
    model: Any,
    theta: ArrayLike | None = None,
    n: int | None = None,
    replicates: int = 1,
    *,
    rng: Seed = None,
    truth: ArrayLike | None = None,
    start: object = None,
    hidden: bool = False,
) -> Array:
    """Simulated chains as state labels, of shape (replicates, n), which `fit` takes as they are.

    With the same seed these are the very chains that `study` fits.

    Parameters
    ----------
    model
        A model. Or, with no `theta`, a matrix or a fit: whatever `fitted_chain` takes or gives.
    n : int
        The number of symbols in each chain.
    truth : array of shape (k, k), (k, k, k), ..., optional
        A chain to simulate in place of the model's, as for `least_false`. `theta` is not read.
    start : a state's label, optional
        The first symbol of every chain. By default they begin in equilibrium.
    hidden : bool
        For a hidden model, give the hidden states behind the same chains, as "1" and "2".

    Examples
    --------
    >>> import markovlik as mk
    >>> simulate(mk.models.reflecting_walk(k=3), [0.5], 4, replicates=2, rng=1, start=2).shape
    (2, 4)
    >>> simulate([[0, 1], [1, 0]], n=4, start=1).tolist()
    [['1', '0', '1', '0']]
    """
    if isinstance(model, HiddenModel):
        check_no_truth(model, truth)
        paths = hidden_paths(model, one_theta(model, theta, hidden=True), rng, start, hidden=hidden)
        return paths.labelled(["1", "2"] if hidden else model.states, n, replicates)
    if hidden:
        raise MarkovlikError(
            "Only a hidden model, such as mk.models.noisy_two_state(), has hidden states to give."
        )
    if not isinstance(model, Model):
        if theta is not None or truth is not None:
            raise MarkovlikError(
                "Only a model takes theta or truth. For a matrix or a fit, name the length, as in "
                "mk.simulate(matrix, n=100)."
            )
        chain: LongRun = fitted_chain(model)
    elif truth is None:
        chain = LongRun(model.states, model.matrix(one_theta(model, theta)))
    else:
        return true_paths(Truth(model, truth), rng, start).labelled(model.states, n, replicates)
    return chain.paths(rng, start).labelled(chain.states, n, replicates)


def true_paths(truth: Truth, rng: Seed, start: object = None) -> Paths:
    """Paths in equilibrium. Given a `start`, the past before it is as in equilibrium."""
    symbols, first = truth.words % truth.k, truth.law
    if start is not None:
        place = LongRun(truth.model.states, truth.one_step).place(start)
        first = np.where(symbols == place, first, 0)
    return Paths(truth.Q, first, symbols, rng)


def hidden_paths(
    model: HiddenModel, theta: Array, rng: Seed, start: object = None, *, hidden: bool = False
) -> Paths:
    """A hidden state and its symbol together are a chain. Its paths show one or the other."""
    law, switches, emissions = (part.clip(0, 1) for part in model.chain(theta))
    if np.isnan(law).any():
        raise ModelError("The hidden states never switch here, so they have no equilibrium.")
    k = len(model.states)
    states, symbols = np.divmod(np.arange(2 * k), k)
    first, Q = law[states] * emissions.ravel(), switches[states][:, states] * emissions.ravel()
    if start is not None:
        first = first * (symbols == LongRun(model.states, np.eye(k)).place(start))
        if not first.any():
            raise ModelError(f"At this theta the chain never shows {start!r}. Start elsewhere.")
    return Paths(Q, first, states if hidden else symbols, rng)


def check_no_truth(model: HiddenModel, truth: object) -> None:
    if truth is not None:
        raise MarkovlikError(
            f"The {model.name} model is a hidden one, which is simulated from its own theta. "
            "Leave out truth."
        )
