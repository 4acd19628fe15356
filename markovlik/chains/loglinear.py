"""A short way to PL's maximum for free rows.

PL does not change when P is replaced by any matrix Q with q_ab = c p_ab h_a / h_b, so its rows need
not sum to 1. An unseen move then only adds to the denominators, and has q = 0. In the logarithms of
the others PL is concave, where in P it can have a long curved ridge. Perron's vector of Q gives P.
"""

import numpy as np

from markovlik.chains.methods import Method, logs
from markovlik.chains.scores import Scores
from markovlik.common import Array
from markovlik.engine.objective import Single
from markovlik.engine.region import Free
from markovlik.engine.search import best_of
from markovlik.numerics import chain
from markovlik.numerics.linalg import row_shares


class LogLinear(Single):
    """The weights are per window, for a stack of one. θ is log q over the moves that were seen."""

    terms, tolerance = 1, 1e-13

    def __init__(self, method: Method, step: Array, penalty: Array) -> None:
        self.method, self.step, self.penalty = method, step, penalty
        self.a, self.b = step[0].nonzero()
        self.region = Free(len(self.a))

    def matrix(self, theta: Array) -> Array:
        Q = np.zeros(self.step.shape)
        Q[0, self.a, self.b] = np.exp(theta)
        return Q

    def height(self, theta: Array) -> float:
        Q = self.matrix(theta)
        return float(np.vdot(self.step, logs(Q)) + np.vdot(self.penalty, self.method.penalty(Q)))

    def evaluate(self, theta: Array) -> tuple[float, Array, Array]:
        Q, d = self.matrix(theta), len(theta)
        dQ, slope, hessian = np.zeros((1, d, *Q.shape[1:])), np.zeros(Q.shape), np.zeros((1, d, d))
        dQ[0, range(d), self.a, self.b] = np.exp(theta)
        self.method.add_penalty(Scores(Q, dQ), self.penalty, slope, hessian)
        pull = (slope * Q)[0, self.a, self.b]
        flat = 1e-11 * np.eye(d)  # the k directions in which only c and h change
        return (
            self.height(theta),
            self.step[0, self.a, self.b] + pull,
            hessian[0] + np.diag(pull) - flat,
        )


def pseudo_maximum(method: Method, step: Array, penalty: Array) -> Array | None:
    """P at the maximum, or far on the way to a supremum. None for reducible moves."""
    if not chain.reachable(step).all():
        return None
    objective, shares = LogLinear(method, step, penalty), row_shares(step)
    best = best_of(objective, np.log(shares[step > 0]))
    if not best.found[0]:
        return None
    Q = objective.matrix(best.theta[0])[0]
    values, vectors = np.linalg.eig(Q)
    P = Q * np.abs(vectors[:, values.real.argmax()])
    return row_shares(P)
