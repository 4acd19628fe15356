"""How often the default 95% interval holds the truth, in seeded simulations."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.special import expit, logit

import markovlik as mk
from benchmarks.harness import report
from markovlik.chains.objectives import STEPS_EACH, estimate
from markovlik.chains.result import SHORT
from markovlik.common import Array
from markovlik.composite.names import as_method
from markovlik.engine import intervals
from markovlik.engine.interest import Interest
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Sandwich
from markovlik.errors import NoEstimateError
from markovlik.models import Model
from markovlik.numerics import chain
from markovlik.simulation.paths import true_paths
from markovlik.simulation.replicates import Runner
from markovlik.theory.truth import Truth

SECOND_ORDER = np.array([[[0.9, 0.1], [0.6, 0.4]], [[0.3, 0.7], [0.15, 0.85]]])


def coverage(
    model: Model, truth: Array, theta: Array, method: str, n: int, replicates: int, kind: str = ""
) -> tuple[Array, float]:
    """Coverage by parameter among the samples with an estimate, and the share of those samples.

    An estimate with no interval counts as a miss.
    """
    chosen = as_method(method)
    runner, everyone = Runner(Truth(model, truth), n, [chosen]), np.arange(replicates)
    chunk = runner.count(true_paths(runner.truth, 1), slice(0, replicates))
    fitted = estimate(model, chosen, runner.counts(chunk, chosen, everyone))
    found = np.flatnonzero(fitted.found)
    profile = Profile(Sandwich(fitted.take(found)), Interest.of_parameters(range(len(theta))))
    default = "robust rstar" if chosen.is_likelihood and n - 1 < SHORT else "robust"
    ends = intervals.limits(profile, kind or default)
    held = (ends[..., 0] <= theta) & (theta <= ends[..., 1])
    return held.sum(axis=0) / profile.known.sum(axis=0), len(found) / replicates


def wilson_coverage(truth: Array, theta: Array, method: str, n: int, replicates: int) -> Array:
    """The same for the general model, whose default is Wilson's interval, one fit at a time."""
    model, held = mk.models.general(range(truth.shape[-1])), []
    for path in chain.sample(truth, n, replicates, rng=1):
        with suppress(NoEstimateError):
            table = mk.fit(path, model, method).intervals()
            inside = (table["low"] <= theta) & (theta <= table["high"])
            held.append(inside.where(table["estimate"].notna()).to_numpy(float))
    return np.nanmean(held, axis=0)


def subjects(
    lengths: Sequence[int], sd: float, replicates: int, model: str = "general", method: str = "ML"
) -> tuple[Array, float]:
    """Coverage when each record's two logits vary by `sd`, and the width over the model-based one.

    The truth is the pooled chain of very many such records.
    """
    rng, two = np.random.default_rng(1), mk.models.two_state()

    def rates(*shape: int) -> Array:
        return expit(logit([0.2, 0.3]) + sd * rng.normal(size=(*shape, 2)))

    P = two.values(rates(200_000))
    triples = np.einsum("sa,sab,sbc->abc", chain.stationary(P), P, P)
    theta = np.asarray(
        mk.least_false(two, triples / triples.sum(-1, keepdims=True), method).estimate
    )
    switches = rates(replicates, len(lengths))
    paths = np.zeros((max(lengths), *switches.shape[:2]), np.int8)
    paths[0] = rng.random(paths.shape[1:]) < switches[..., 0] / switches.sum(axis=-1)
    for t in range(1, len(paths)):
        chance = np.where(paths[t - 1], switches[..., 1], switches[..., 0])
        paths[t] = paths[t - 1] ^ (rng.random(chance.shape) < chance)
    held, widths = [], []
    for records in paths.transpose(1, 2, 0):
        fit = mk.fit([x[:n] for x, n in zip(records, lengths, strict=True)], model, method)
        low, high = fit.limits(None, fit.default_kind(True), 0.95)[0].T
        held.append((low <= theta) & (theta <= high))
        widths.append((high - low) / (2 * 1.96 * fit.errors(robust=False)))
    return np.mean(held, axis=0), float(np.median(widths))


def span(covered: Array) -> str:
    return f"{np.min(covered):.1%} to {np.max(covered):.1%}"


def records_that_differ(replicates: int) -> None:
    designs = {f"{count} records of 500": [500] * count for count in (3, 4, 8, 16)}
    designs["3 records of 40"] = [40] * 3
    designs["3 records of 130 to 1,000"] = [1000, 1000, 130]
    designs["4 records of 100 to 1,200"] = [100, 200, 500, 1200]
    designs["8 records of 20 to 2,560"] = [20 * 2**i for i in range(8)]
    designs["1 record of 2,000 and 5 of 100"] = [2000] + [100] * 5
    for what, lengths in designs.items():
        covered, width = subjects(lengths, 0.6, replicates)[0], subjects(lengths, 0, 200)[1]
        report(f"Coverage, {what} that differ", span(covered), f"width when alike {width:.2f}")
    for method in ("ML", "PL", "QL"):
        covered = subjects([500] * 4, 0.6, replicates // 3, "two_state", method)[0]
        report(f"Coverage, {method}, two-state, 4 records of 500 that differ", span(covered))


def one_sequence(replicates: int) -> None:
    models, two = mk.models, mk.models.two_state()
    right = [
        (two, [0.05, 0.1]),
        (two, [0.3, 0.6]),
        (models.equicorrelation(k=3), [0.5, 0.3, 0.6]),
        (models.reflecting_walk(6), [0.3]),
        (models.kimura4(), [0.03, 0.04, 0.12, 0.14]),
    ]
    for method in ("ML", "PL", "QL"):
        for n in (30, 50, 100, 199, 200, 2000):
            enough = [(m, t) for m, t in right if n > (method == "PL") * STEPS_EACH * len(t)]
            found = [
                coverage(m, m.matrix(t), np.array(t), method, n, replicates) for m, t in enough
            ]
            general = wilson_coverage(
                two.matrix(two.example), two.example, method, n, replicates // 4
            )
            covered = np.concatenate([*(x for x, _ in found), general])
            share = f"at least {min(share for _, share in found):.0%} estimated"
            report(f"Coverage, {method}, right model, n = {n}", span(covered), share)
        wrong = np.asarray(mk.least_false(two, SECOND_ORDER, method).estimate)
        for n in (100, 150, 199, 200, 2000):
            covered = coverage(two, SECOND_ORDER, wrong, method, n, replicates)[0]
            general = wilson_coverage(SECOND_ORDER, wrong, method, n, replicates // 4)
            report(
                f"Coverage, {method}, second-order truth, n = {n}", span(np.r_[covered, general])
            )


def main(replicates: int = 2000) -> None:
    records_that_differ(replicates)
    one_sequence(replicates)


if __name__ == "__main__":
    main()
