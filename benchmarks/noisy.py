"""A chain seen through noise: QL's speed beside ML's, and simulated SDs beside the limit laws."""

from collections.abc import Callable
from functools import partial

import numpy as np

import markovlik as mk
from benchmarks.harness import best, report
from markovlik.composite.pieces import pairs

MODEL, THETA = mk.models.noisy_two_state(), [0.1, 0.2, 0.1]


def fitting(symbols: np.ndarray, method: str) -> Callable[[], object]:
    """From an array of integers to robust errors."""
    return lambda: mk.fit(symbols, MODEL, method).robust_se


def speed() -> None:
    symbols = (mk.simulate(MODEL, THETA, 10**7, rng=1)[0] == "1").astype(np.int64)
    methods = ["ML", "QL of order 3", "QL of order 8"]
    for n in (10**3, 10**5, 10**7):
        ml, *others = best(*(fitting(symbols[:n], method) for method in methods), repeat=3)
        for method, time in zip(methods[1:], others, strict=True):
            detail = f"{time * 1000:.0f} ms against {ml * 1000:.0f} ms"
            report(f"{method}, {n:,} symbols", f"{ml / time:.1f} × as fast as ML", detail)
    axes = dict.fromkeys(["alpha", "beta"], np.linspace(0.001, 0.4, 21))
    (time,) = best(partial(mk.efficiency_surface, MODEL, THETA, axes))
    report("ML, PL and QL on a 21 × 21 grid", f"{time * 1000:.0f} ms")


def spread() -> None:
    methods = ["QL", "PL of order 3", pairs(4).named("pairs")]
    for theta, n in ((THETA, 5000), ([0.05, 0.1, 0.2], 20_000)):
        table = mk.study(MODEL, theta, n, 1000, rng=1, methods=methods).table
        ratios = table.sd / table.limit_sd
        detail = f"Monte Carlo error {(table.sd_mc / table.limit_sd).max():.3f}; "
        detail += f"{table.no_estimate.max()} with no estimate"
        figure = f"{ratios.min():.2f} to {ratios.max():.2f}"
        report(f"SD over the limit law's at {theta}, n = {n:,}", figure, detail)


if __name__ == "__main__":
    speed()
    spread()
