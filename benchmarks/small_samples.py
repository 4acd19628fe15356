"""The tail errors of Wald, r and r* intervals in short chains, and the cost of r*.

Here n counts transitions, and chains begin in equilibrium. Two-state figures are exact sums over
all tables of counts. The others are seeded simulations, with new parameters for every few chains;
an argument sets how many chains. Tail errors are written "truth below / truth above".

An estimate on the edge is often itself a tail event, so no interval covers 95% of those samples
alone. What the widened interval must keep is the worst coverage over all samples.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import comb, xlogy

import markovlik as mk
from benchmarks.harness import best, report
from markovlik.chains.counts import Counts
from markovlik.chains.interest import chain_interest
from markovlik.chains.objectives import estimate
from markovlik.chains.runs import Runs
from markovlik.common import Array
from markovlik.composite.pieces import ML
from markovlik.engine import intervals
from markovlik.engine.profile import Profile
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.wilson import wilson
from markovlik.io import as_data
from markovlik.models import Model
from markovlik.numerics import chain
from markovlik.simulation.tails import at_truth, sides

TWO = mk.models.two_state()
LENGTHS = (30, 50, 100)
Draw = Callable[[np.random.Generator], Array]


def tables(n: int) -> tuple[Array, Array, Array]:
    """Every two-state table of n transitions, its first state, and how many paths give it."""
    out, back, stay = (x.ravel() for x in np.indices((n + 1, 2, n + 1)))
    back = out - back
    other = n - out - back - stay
    possible = (back >= 0) & (other >= 0) & ((out > 0) | (other == 0))
    out, back, stay, other = (x[possible] for x in (out, back, stay, other))
    # The stays in each state are shared among its runs.
    paths = comb(stay + back, back) * np.where(out > 0, comb(other + out - 1, other), 1)
    pairs = np.stack([stay, out, back, other], axis=-1).reshape(-1, 2, 2)
    both = np.concatenate([pairs, pairs[:, ::-1, ::-1]])
    return both, np.repeat([0, 1], len(pairs)), np.tile(paths, 2)


def chances(pairs: Array, first: Array, paths: Array, theta: Array) -> Array:
    """The probability of each table at each θ, (points, tables)."""
    P = TWO.values(theta)
    logs = sum(xlogy(pairs[:, a, b], P[:, a, b, None]) for a, b in np.ndindex(2, 2))
    return paths * np.exp(logs) * chain.stationary(P)[:, first]


def square(low: float, high: float, count: int = 15) -> Array:
    """The centres of the cells of a grid on (α, β)."""
    axis = low + (high - low) * (np.arange(count) + 0.5) / count
    return np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)


def shares(ends: Array, truth: Array, weights: Array) -> Array:
    """At each θ, the percentage of intervals with the truth below and above, (points, 2)."""
    weights = weights * ~np.isnan(ends).any(axis=1)
    missed = truth[:, None] < ends[:, 0], truth[:, None] > ends[:, 1]
    return 100 * np.stack([(weights * x).sum(axis=1) / weights.sum(axis=1) for x in missed], -1)


def tails(percentages: Array) -> str:
    below, above = np.reshape(percentages, (-1, 2)).mean(axis=0)
    return f"{below:.2f} / {above:.2f}"


def enumerated(n: int) -> None:
    central, rare = square(0.1, 0.6), square(0.02, 0.2)
    pairs, first, paths = tables(n)
    weights = chances(pairs, first, paths, np.vstack([central, rare]))
    assert np.allclose(weights.sum(axis=1), 1)
    likely = weights.max(axis=0) > 1e-7
    pairs, first, weights = pairs[likely], first[likely], weights[:, likely]
    sandwich = Sandwich(estimate(TWO, ML, Counts.of_tables(pairs, runs=Runs.single(n, first, 2))))
    edge, (usual, slow) = sandwich.maxima.boundary[:, None], np.split(weights, 2)
    for text in ("alpha", "alpha/(alpha+beta)"):
        interest, what = chain_interest(text, TWO), f"{text}, n = {n}"
        profile, truth = Profile(sandwich, interest), interest.values(central)[:, 0]
        wald, r, rstar = (intervals.limits(profile, x)[:, 0] for x in ("wald", "profile", "rstar"))
        plain = {"Wald": wald, "r": r, "r*": rstar}
        figures = (
            f"{x} {tails(shares(np.where(edge, r, y), truth, usual))}" for x, y in plain.items()
        )
        share = f"{(usual @ edge).mean():.2%} on the edge"
        report(f"Tail errors in %, r on the edge, {what}", ", ".join(figures), share)
        on_edge = usual.mean(axis=0) * edge[:, 0] * profile.known[:, 0]
        held = [
            (usual * (on_edge > 0) * (x[:, 0] <= truth[:, None]) * (truth[:, None] <= x[:, 1]))
            .mean(axis=0)
            .sum()
            / on_edge.sum()
            for x in (rstar, r)
        ]
        report(f"Coverage among edge samples, {what}", f"{held[0]:.0%}", f"plain r: {held[1]:.0%}")
        rivals = {"r*": rstar, "r": r, "r widened on the edge": np.where(edge, rstar, r)}
        if text == "alpha":
            rivals["Wilson"] = np.column_stack(wilson(pairs[:, 0, 1], pairs[:, 0].sum(axis=1)))
        for where, points, chance in (("0.1 to 0.6", central, usual), ("0.02 to 0.2", rare, slow)):
            for name, ends in rivals.items():
                found = shares(ends, interest.values(points)[:, 0], chance)
                known = chance * ~np.isnan(ends[:, 0])
                width = (known @ np.nan_to_num(ends[:, 1] - ends[:, 0]) / known.sum(axis=1)).mean()
                detail = (
                    f"mean distance from 2.5: {np.abs(found - 2.5).mean():.2f}; worst coverage "
                    f"{100 - found.sum(axis=1).max():.1f}; mean width {width:.3f}"
                )
                report(f"  {name}, α and β from {where}, {what}", tails(found), detail)


def simulated(model: Model, text: str, draw: Draw, n: int, replicates: int) -> None:
    rng, interest, each = np.random.default_rng(n), chain_interest(text, model), 10
    thetas = np.array([draw(rng) for _ in range(replicates // each)])
    codes = np.vstack([chain.sample(P, n + 1, each, rng) for P in model.matrix(thetas)])
    truth = interest.values(thetas)[:, 0].repeat(each)
    samples = at_truth(model, interest, codes, truth)
    side, edge = sides(samples), samples["edge"] & samples["r"].notna()
    if model.name == "general":
        left = codes[:, :-1] == 0
        low, high = wilson((left & (codes[:, 1:] == 1)).sum(axis=1), left.sum(axis=1))
        side["Wilson"] = np.where(np.isnan(low), np.nan, 1.0 * (truth > high) - (truth < low))

    def figures(table: pd.DataFrame) -> str:
        found = 100 * np.stack([table.eq(x).sum() / table.count() for x in (-1, 1)], axis=-1)
        return ", ".join(f"{name} {tails(x)}" for name, x in zip(table, found, strict=True))

    what = f"{model.name} {text}, n = {n}"
    error = f"standard error {100 * (0.025 * 0.975 / side['r'].count()) ** 0.5:.2f}"
    report(f"Tail errors in %, {what}", figures(side), f"{edge.mean():.1%} on the edge; {error}")
    if model.name == "equicorrelation":
        report(f"  with r on the edge, {what}", figures(side.mask(edge, side["r"], axis=0)))
    if edge.sum() >= 30:
        held = side[edge].eq(0).mean()
        report(
            f"  coverage among edge samples, {what}",
            f"{held['r*']:.0%}",
            f"plain r: {held['r']:.0%}",
        )


def cost() -> None:
    models = mk.models
    cases = [
        (TWO, [0.2, 0.4], "alpha/(alpha+beta)"),
        (models.equicorrelation(k=3), [0.5, 0.3, 0.3], "rho"),
        (models.kimura4(), [0.1, 0.12, 0.2, 0.25], "gamma/alpha"),
        (models.reflecting_walk(6), [0.4], "passage(1, 6)"),
        (models.general(3), [0.3, 0.2, 0.3, 0.2, 0.2, 0.3], "pi(1)"),
    ]

    def distribution(data: object, model: Model, text: str) -> None:
        mk.fit(data, model).profile(text)

    for model, theta, text in cases:
        data = [as_data(mk.simulate(model, theta, n + 1, rng=1)) for n in (100, 10**4, 10**6)]
        jobs = [partial(distribution, x, model, text) for x in data]
        # The general model's estimate has a closed form, so its fit is timed with its covariance.
        fit, *times = best(lambda x=data[0], m=model: mk.fit(x, m).covariance, *jobs, repeat=3)
        growth = ", ".join(f"{time / times[0]:.2f}" for time in times[1:])
        report(
            f"Confidence distribution over one ML fit, {model.name} {text}",
            f"{times[0] / fit:.1f} times",
            f"{1000 * times[0]:.0f} ms at n = 100; times that at n = 10⁴ and 10⁶: {growth}",
        )


def main(replicates: int = 4000) -> None:
    def equicorrelated(rng: np.random.Generator) -> Array:
        return np.array([rng.uniform(0.1, 0.7), *rng.dirichlet([10] * 3)[:2]])

    def rows(rng: np.random.Generator) -> Array:
        return rng.dirichlet([3] * 3, 3)[~np.eye(3, dtype=bool)]

    def rates(rng: np.random.Generator) -> Array:
        return rng.uniform([0.04, 0.04, 0.1, 0.1], [0.15, 0.15, 0.4, 0.4])

    cost()
    for n in LENGTHS:
        enumerated(n)
        simulated(mk.models.equicorrelation(k=3), "rho", equicorrelated, n, replicates)
        simulated(mk.models.general(3), "1→2", rows, n, replicates // 2)
        simulated(mk.models.kimura4(), "gamma", rates, n, replicates // 2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
