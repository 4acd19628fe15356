"""How often the default 95% interval holds the truth, in seeded simulations."""

import numpy as np

import markovlik as mk
from benchmarks.harness import report
from markovlik import chain
from markovlik.chains.methods import method_named
from markovlik.chains.objectives import estimate
from markovlik.chains.result import SHORT
from markovlik.common import Array
from markovlik.engine import intervals
from markovlik.engine.interest import Interest
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Sandwich
from markovlik.models import Model
from markovlik.simulation.paths import Paths
from markovlik.simulation.replicates import Runner
from markovlik.theory.truth import Truth

SECOND_ORDER = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.15, 0.85]]])


def coverage(
    model: Model, truth: Array, theta: Array, method: str, n: int, replicates: int, kind: str = ""
) -> tuple[Array, float]:
    """Coverage by parameter among the samples with an estimate, and the share of those samples.

    An estimate with no interval counts as a miss.
    """
    chosen = method_named(method)
    runner, everyone = Runner(Truth(model, truth), n, [chosen]), np.arange(replicates)
    chunk = runner.count(Paths.of(runner.truth, 1), slice(0, replicates))
    fitted = estimate(model, chosen, runner.counts(chunk, chosen.width, everyone))
    found = np.flatnonzero(fitted.found)
    profile = Profile(Sandwich(fitted.take(found)), Interest.of_parameters(range(len(theta))))
    default = "robust rstar" if chosen.is_likelihood and n - 1 < SHORT else "robust"
    ends = intervals.limits(profile, kind or default)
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
