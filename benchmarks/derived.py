"""Coverage of the 95% intervals in a fitted chain's tables, in seeded simulations."""

import numpy as np

import markovlik as mk
from benchmarks.harness import report
from markovlik.chains.dynamics.longrun import LongRun
from markovlik.common import Array
from markovlik.numerics import chain

STICKY = np.array([[0.9, 0.08, 0.02], [0.1, 0.8, 0.1], [0.01, 0.19, 0.8]])
RATINGS = np.array(
    [
        [0.85, 0.12, 0.02, 0.008, 0.002],
        [0.1, 0.75, 0.1, 0.04, 0.01],
        [0.02, 0.13, 0.65, 0.05, 0.15],
        [0, 0, 0, 1, 0],
        [0, 0, 0, 0, 1],
    ]
)


def coverage(P: Array, n: int, records: int, replicates: int, sd: float = 0) -> dict[str, float]:
    """Each table's mean coverage, over the cells that are not certain and that get an interval.

    With `sd`, each record's log probabilities vary by that much, and the truth is the pooled chain.
    """
    rng, labels = np.random.default_rng(1), [str(i) for i in range(len(P))]
    ends = [labels[i] for i in np.flatnonzero(np.diag(P) == 1)]

    def matrices(count: int) -> Array:
        varied = P * np.exp(sd * rng.normal(size=(count, *P.shape)))
        return varied / varied.sum(axis=-1, keepdims=True)

    def sample() -> Array:
        if not sd:
            return chain.sample(P, n, records, rng, start=0 if ends else None)
        return np.vstack([chain.sample(one, n, rng=rng) for one in matrices(records)])

    pooled = P
    if sd:
        many = matrices(200_000)
        pooled = (chain.stationary(many)[..., None] * many).sum(axis=0)
    truth = LongRun(labels, pooled / pooled.sum(axis=1, keepdims=True))
    names = ["staying", "absorption"] if ends else ["staying", "stationary", "passage"]
    wanted = {name: getattr(truth, name) for name in names} | {"forecast": truth.forecast("0", 5)}
    held: dict[str, list[Array]] = {name: [] for name in wanted}
    for _ in range(replicates):
        data = mk.as_data(sample()).with_states(labels)
        fitted = mk.fitted_chain(mk.fit(data), absorbing=ends)
        for name, true in wanted.items():
            limits = fitted.interval(name) if name in names else fitted.forecast_interval("0", 5)
            low, high = (x.reindex_like(true).to_numpy() for x in limits)
            judged = ~np.isnan(low) & ~np.isin(true, (0, 1, np.inf))
            held[name].append(((low <= true) & (true <= high)).to_numpy()[judged])
    return {name: float(np.concatenate(x).mean()) for name, x in held.items()}


def main(replicates: int = 1000) -> None:
    sparse = np.random.default_rng(0).dirichlet(np.full(20, 0.3), 20)
    for what, P, n, records, sd in [
        ("2 states, 12 symbols", np.array([[0.6, 0.4], [0.45, 0.55]]), 12, 1, 0),
        ("3 sticky states, 100 symbols", STICKY, 100, 1, 0),
        ("3 sticky states, 2,000 symbols", STICKY, 2000, 1, 0),
        ("3 sticky states, 8 records of 300 that differ", STICKY, 300, 8, 0.5),
        ("20 states, 1,000 symbols", sparse, 1000, 1, 0),
        ("2 absorbing states, 60 records of 12", RATINGS, 12, 60, 0),
    ]:
        found = coverage(P, n, records, replicates // 10 if len(P) > 5 else replicates, sd)
        report(f"Derived intervals, {what}", ", ".join(f"{x} {y:.1%}" for x, y in found.items()))


if __name__ == "__main__":
    main()
