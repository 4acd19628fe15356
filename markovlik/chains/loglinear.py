"""A short way to PL's maximum for free rows.

PL does not change when P is replaced by any matrix Q with q_ab = c p_ab h_a / h_b, so its rows need
not sum to 1. An unseen move then only adds to the denominators, and has q = 0. In the logarithms of
the others PL is concave, where in P it can have a long curved ridge. Perron's vector of Q gives P.
"""

import numpy as np

from markovlik.common import Array
from markovlik.composite import by_lag
from markovlik.composite.pieces import Method
from markovlik.composite.scores import Scores
from markovlik.engine.objective import Single
from markovlik.engine.region import Free
from markovlik.engine.search import best_of
from markovlik.numerics import chain
from markovlik.numerics.linalg import row_shares


class LogLinear(Single):
    """The weights are per window, for a stack of one. θ is log q over the moves that were seen."""

    terms, tolerance = 1, 1e-13

    def __init__(self, weights: dict[int, Array], k: int) -> None:
        self.weights, self.step = weights, weights[1].reshape(1, k, k)
        self.a, self.b = self.step[0].nonzero()
        self.region = Free(len(self.a))

    def matrix(self, theta: Array) -> Array:
        Q = np.zeros(self.step.shape)
        Q[0, self.a, self.b] = np.exp(theta)
        return Q

    def height(self, theta: Array) -> float:
        return float(by_lag.value(self.matrix(theta), self.weights)[0])

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        Q, d = self.matrix(theta), len(theta)
        dQ, slope, hessian = np.zeros((1, d, *Q.shape[1:])), np.zeros(Q.shape), np.zeros((1, d, d))
        dQ[0, range(d), self.a, self.b] = np.exp(theta)
        by_lag.add_other_lags(Scores(Q, dQ), self.weights, slope, hessian)
        pull = (slope * Q)[0, self.a, self.b]
        flat = 1e-11 * np.eye(d)  # the k directions in which only c and h change
        return (
            self.height(theta),
            self.step[0, self.a, self.b] + pull,
            hessian[0] + np.diag(pull) - flat,
        )


def is_log_linear(method: Method) -> bool:
    """Whether it adds up pieces like PL's, each a stretch given the two symbols that flank it."""
    return all(
        weight > 0 and piece.given == (0, len(piece.sites) - 1) == (0, piece.width - 1)
        for piece, weight in method.terms
    )


def pseudo_maximum(weights: dict[int, Array], k: int) -> Array | None:
    """P at the maximum, or far on the way to a supremum. None for reducible moves."""
    step = weights[1].reshape(1, k, k)
    if not chain.reachable(step).all():
        return None
    objective, shares = LogLinear(weights, k), row_shares(step)
    best = best_of(objective, np.log(shares[step > 0]))
    if not best.found[0]:
        return None
    Q = objective.matrix(best.theta[0])[0]
    values, vectors = np.linalg.eig(Q)
    P = Q * np.abs(vectors[:, values.real.argmax()])
    return row_shares(P)
