"""Whether the data have an equilibrium, and start in it, as a method with π in it assumes.

Such a method, like QL, is withheld if the chain fitted by ML is reducible. For many runs it is also
withheld when both of these hold:

- The runs' first states reject π at p < 0.001. The test is a likelihood ratio, between giving the
  first states a law of their own and giving them π(θ).
- The bias that follows exceeds half a standard error. For QL it is J⁻¹ Σ_a (E N_a) v_a, with the
  expected counts taken from the observed first states.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, xlogy

from markovlik.chains.objectives import ChainObjective
from markovlik.chains.runs import Runs
from markovlik.common import Array
from markovlik.composite.by_lag import patterns
from markovlik.composite.pieces import Method, quasi
from markovlik.composite.scores import Scores
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import Maxima, best_of
from markovlik.errors import NoEstimateError
from markovlik.numerics import chain
from markovlik.numerics.linalg import apply, divide

LEVEL, MOST_BIAS = 0.001, 0.5


def cut_off(ml: Sandwich) -> Array:
    """Whether no moves that the data support lead from one seen state to another: (s, k, k)."""
    s, pairs = ml.objective.scores(ml.theta), ml.objective.pairs
    unknown = ml.unidentified(s.dP.reshape(*ml.theta.shape, -1)).reshape(pairs.shape)
    visited = pairs.any(axis=-1) | pairs.any(axis=-2)
    moves = (pairs > 0) | (s.P > 0) & ~unknown
    targets = visited | (visited.sum(axis=-1, keepdims=True) == 1)  # if one is all, it is not left
    return ~chain.reachable(moves) & visited[:, :, None] & targets[:, None, :]


def check_communication(ml: Sandwich, states: list[str], method: Method) -> None:
    """Raise the reason why one sample has no equilibrium, if it has none."""
    apart = cut_off(ml)[0]
    if not apart.any():
        return
    a = apart.sum(axis=1).argmax()
    target = states[apart[a].argmax()]
    fact = f"nothing leads from {states[a]!r} to {target!r}, so the chain is reducible"
    if not np.delete(ml.objective.pairs[0, a], a).any():
        fact = f"{states[a]!r} is absorbing or never left"
    raise NoEstimateError(
        f"{method.name} needs an equilibrium on all the states, but in these data {fact}. Use ML, "
        "which needs none."
    )


def check_starts(ml: Maxima[ChainObjective], fitted: Sandwich) -> None:
    """Raise the reason why a fit to one sample would be biased, if it would."""
    runs, method = ml.objective.runs, fitted.objective.method
    first = runs.starts.sum(axis=0)
    count, n = first.sum(), ml.objective.n[0]
    if round(count) < 2:
        return
    starts = np.stack([ml.theta, fitted.theta], axis=1)
    tried = starts[:, :1] if ml.objective.model.proportions else starts  # those have one maximum
    weights = {0: first / n} | ml.objective.weights
    joint = best_of(replace(ml.objective, method=quasi(), weights=weights), tried)
    deviance = 2 * (n * (ml.value[0] - joint.value[0]) + xlogy(first, first / count).sum())
    pvalue = chdtrc(np.count_nonzero(ml.objective.pairs[0].sum(axis=1)) - 1 or 1, max(deviance, 0))
    if pvalue >= LEVEL:
        return
    # The method's own estimate has leaned toward the first states, so look from ML's as well.
    region, worst = ml.objective.region, 0.0
    for theta in region.inward(starts[0], 1 / (n + 1))[:, None]:
        sandwich, scores = Sandwich(fitted.maxima.moved(theta)), fitted.objective.scores(theta)
        bias = apply(sandwich.bread, _expected_score(scores, method, runs))
        worst = max(worst, divide(np.abs(bias), sandwich.errors()).max())
    if worst > MOST_BIAS:
        what = f"the first states of the {count:,.0f} runs" if runs.known else "the table's rows"
        raise NoEstimateError(
            f"{method.name} assumes that every run starts in equilibrium, but {what} are far from "
            f"the stationary law (p < {LEVEL}), which would bias it by about {worst:,.1f} standard "
            "errors. Use ML, which needs no equilibrium."
        )


def _expected_score(s: Scores, method: Method, runs: Runs) -> Array:
    """Given the runs' first states. Only the factors π have a mean other than 0."""
    if not runs.known:
        runs = replace(runs, lengths=np.array([max(method.in_chain.width - 1, 1)]))
    states = np.zeros(s.pi.shape)
    for pattern, factors in patterns(method, s.P.shape[-1]).items():
        for (site, lag), weight in factors.items():
            if lag == 0:
                first = runs.expected_rows(s.P, pattern.width)
                states += weight * (apply(s.power(site).mT, first) if site else first)
    return apply(s.v, states)
