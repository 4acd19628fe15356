"""How often the default 95% interval holds the truth, in seeded simulations."""

import numpy as np

import markovlik as mk
from benchmarks.harness import report
from markovlik import chain
from markovlik.chains.objectives import width
from markovlik.chains.runs import Runs
from markovlik.chains.search import estimate
from markovlik.common import Array
from markovlik.engine import intervals
from markovlik.engine.interest import Interest
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Spread
from markovlik.io import as_data
from markovlik.models import Model

SECOND_ORDER = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.15, 0.85]]])


def coverage(
    model: Model, truth: Array, theta: Array, method: str, n: int, replicates: int, kind: str = ""
) -> tuple[Array, float]:
    """Coverage by parameter among the samples with an estimate, and the share of those samples.

    An estimate with no interval counts as a miss.
    """
    k, paths = len(model.states), chain.sample(truth, n, replicates, rng=1)
    samples = [as_data(path).with_states(range(k)) for path in paths]
    pairs, triples = (np.array([data.counts(w) for data in samples]) for w in (2, 3))
    fitted = estimate(model, method, pairs, triples)
    found = np.flatnonzero(fitted.found)
    blocks = np.array([samples[i].block_counts(width(method)).toarray() for i in found])
    spread = Spread(fitted.take(found), Runs.single(n - 1, paths[found, 0], k), blocks)
    profile = Profile(spread, Interest.of_parameters(range(len(theta))))
    ends = intervals.limits(profile, kind or intervals.default_kind(method, n - 1))
    held = (ends[..., 0] <= theta) & (theta <= ends[..., 1])
    return held.sum(axis=0) / profile.known.sum(axis=0), len(found) / replicates


def wilson_coverage(truth: Array, theta: Array, method: str, n: int, replicates: int) -> Array:
    """The same for the general model, whose default is Wilson's interval."""
    model, held = mk.models.general(range(truth.shape[-1])), []
    for path in chain.sample(truth, n, replicates, rng=1):
        table = mk.fit(path, model, method).intervals()
        held.append((table["low"] <= theta) & (theta <= table["high"]))
    return np.mean(held, axis=0)


def main(replicates: int = 4000) -> None:
    models, two = mk.models, mk.models.two_state()
    right = [
        (two, [0.05, 0.1]),
        (two, [0.3, 0.6]),
        (models.equicorrelation(k=3), [0.5, 0.3, 0.6]),
        (models.reflecting_walk(6), [0.3]),
        (models.kimura4(), [0.03, 0.04, 0.12, 0.14]),
    ]
    for method in ("ML", "PL", "QL"):
        wrong = np.asarray(mk.least_false(two, SECOND_ORDER, method).estimate)
        cases = [(m, m.matrix(t), np.array(t), n) for m, t in right for n in (200, 2000)]
        for model, truth, theta, n in [*cases, (two, SECOND_ORDER, wrong, 2000)]:
            covered, share = coverage(model, truth, theta, method, n, replicates)
            where = "second-order truth" if truth.ndim == 3 else f"at {theta.tolist()}"
            what = f"Coverage, {method}, {model.name} {where}, n = {n}"
            report(what, f"{covered.min():.1%} to {covered.max():.1%}", f"{share:.0%} estimated")
        cases = [("second-order truth", SECOND_ORDER, wrong, 2000)]
        cases += [("at [0.05, 0.1]", two.matrix(two.example), two.example, 200)] * (method != "PL")
        for where, truth, theta, n in cases:
            covered = wilson_coverage(truth, theta, method, n, replicates // 2)
            what = f"Coverage, {method}, general {where}, n = {n}"
            report(what, f"{covered.min():.1%} to {covered.max():.1%}")


if __name__ == "__main__":
    main()
