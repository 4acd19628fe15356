"""Composite likelihoods: the reversible chain beside deeptime, and intervals of random designs.

`python -m benchmarks.composite [DESIGNS]`. All data are simulated.
"""

import sys

import numpy as np

import markovlik as mk
from benchmarks.coverage import coverage
from benchmarks.harness import ROOT, best, report, skip
from markovlik.numerics import chain
from markovlik.numerics.linalg import row_shares

sys.path.append(str(ROOT / "tests"))
from every_word import random_design

K = 300


def tables():
    """Counts from three reversible chains: one that mixes fast, and two that do not."""
    rng = np.random.default_rng(1)
    noise, apart = rng.gamma(2, size=(K, K)), np.abs(np.subtract.outer(range(K), range(K)))
    wells = np.equal.outer(np.arange(K) // 50, np.arange(K) // 50)
    joint = {"dense": noise, "banded": noise * (apart < 6), "six wells": noise * (wells + 1e-3)}
    for name, table in joint.items():
        P = row_shares(table + table.T)
        yield f"{name}, one run", mk.as_data(chain.sample(P, 10**6, rng=1)[0]).counts(2)
        yield f"{name}, short runs", rng.multinomial(rng.integers(1000, 6000, K), P)


def reversible():
    try:
        from deeptime.markov.tools.estimation import transition_matrix
    except ImportError:
        return skip("Reversible ML", "deeptime is not installed")
    for name, pairs in tables():
        data = mk.counts(pairs)

        def ours(data=data):
            return mk.fit(data, "reversible").matrix.to_numpy()

        def theirs(pairs=pairs, **options):
            return transition_matrix(pairs * 1.0, reversible=True, **options)

        mine, peer = best(ours, theirs, repeat=5)
        gap = np.abs(ours() - theirs(maxerr=1e-13)).max()
        detail = f"{mine * 1e3:.1f} ms against {peer * 1e3:.1f} ms; they differ by {gap:.0e}"
        report(f"Reversible ML on {K} states, {name}", f"{peer / mine:.1f} × deeptime", detail)


def intervals(designs, replicates=400):
    models = mk.models.two_state(), mk.models.kimura4(), mk.models.equicorrelation(k=3)
    for n in (200, 1000):
        rng, covered, found = np.random.default_rng(n), [], []
        for i in range(designs):
            model, method = models[i % 3], random_design(rng, 6, negative=True)
            theta = (model.example + model.candidates[rng.integers(200)]) / 2
            shares, share = coverage(model, model.matrix(theta), theta, method, n, replicates)
            covered, found = [*covered, *shares], [*found, share]
        detail = f"{min(covered):.1%} to {max(covered):.1%}; {np.mean(found):.1%} have an estimate"
        what = f"Coverage for {designs} random designs, {replicates} chains of {n:,} each"
        report(what, f"{np.mean(covered):.1%}", detail)


def main():
    reversible()
    intervals(int(sys.argv[1]) if sys.argv[1:] else 24)


if __name__ == "__main__":
    main()
