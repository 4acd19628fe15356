"""Whether many runs may be taken to start in equilibrium, as QL assumes.

QL is withheld when both of these hold:

- The runs' first states reject π at p < 0.001. The test is a likelihood ratio, between giving the
  first states a law of their own and giving them π(θ).
- The bias that follows exceeds half a standard error. It is J⁻¹ Σ_a (E N_a) v_a, with the
  expected counts taken from the observed first states.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, xlogy

from markovlik.chains.runs import Runs
from markovlik.chains.search import Estimates, best_of
from markovlik.engine.region import Region
from markovlik.engine.sandwich import Spread
from markovlik.errors import NoEstimateError
from markovlik.linalg import apply, divide

LEVEL, MOST_BIAS = 0.001, 0.5


def check_equilibrium(ml: Estimates, ql: Spread, runs: Runs) -> None:
    """Raise the reason why QL would be biased for one sample, if it would."""
    first = runs.starts.sum(axis=0)
    count, n = first.sum(), ml.objective.n[0]
    if round(count) < 2:
        return
    starts = np.stack([ml.theta, ql.estimates.theta], axis=1)
    joint = best_of(replace(ml.objective, state=first / n), ml.pairs, starts)
    deviance = 2 * (n * (ml.value[0] - joint.value[0]) + xlogy(first, first / count).sum())
    pvalue = chdtrc(np.count_nonzero(ml.pairs[0].sum(axis=1)) - 1 or 1, max(deviance, 0))
    if pvalue >= LEVEL:
        return
    # QL's own estimate has already leaned toward the first states, so look from ML's as well.
    region, worst = Region(ml.objective.model), 0.0
    for theta in region.inward(starts[0], 1 / (n + 1))[:, None]:
        there = replace(ql.estimates, theta=theta, active=ql.estimates.active & False)
        spread, scores = Spread(there, runs), there.objective.scores(theta)
        bias = apply(spread.bread, apply(scores.v, runs.expected_rows(scores.P)))
        worst = max(worst, divide(np.abs(bias), spread.errors()).max())
    if worst > MOST_BIAS:
        what = f"the first states of the {count:,.0f} runs" if runs.known else "the table's rows"
        raise NoEstimateError(
            f"QL assumes that every run starts in equilibrium, but {what} are far from the "
            f"stationary law (p < {LEVEL}), which would bias it by about {worst:,.1f} standard "
            "errors. Use ML, which needs no equilibrium."
        )
