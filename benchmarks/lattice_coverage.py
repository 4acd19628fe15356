"""How often the default 95% intervals for a grid cover α and β, by method."""

import sys

import numpy as np

import markovlik as mk
from benchmarks.harness import report
from markovlik.lattice.field import sweep

REPLICATES = 300
CASES = {
    "10 × 10 at (0.1, 0.2)": ((10, 10), (0.1, 0.2), 0.0),
    "8 × 60 at (0, 0.4)": ((8, 60), (0.0, 0.4), 0.0),
    "10 × 100 at (−0.38, 0.2), a tenth missing": ((10, 100), (-0.38, 0.2), 0.1),
    "10 × 30 at (0.2, −0.3)": ((10, 30), (0.2, -0.3), 0.0),
    "32 × 32 at (0, 0.43), nearly critical": ((32, 32), (0.0, 0.43), 0.0),
    "48 × 48 at (0, 0.48), ordered": ((48, 48), (0.0, 0.48), 0.0),
}


def draw(
    shape: tuple[int, int], theta: tuple[float, float], gaps: float, rng: np.random.Generator
) -> np.ndarray:
    """A grid in which the share `gaps` of the places hold no cell."""
    cells = mk.lattice.simulate(theta, shape, rng=rng) * (rng.random(shape) >= gaps)
    for _ in range(30 if gaps else 0):  # so that the cells forget the neighbours that were removed
        cells = sweep(cells, np.array(theta), rng)
    return np.where(cells, cells, np.nan)


def main(replicates: int = REPLICATES) -> None:
    rng = np.random.default_rng(1)
    for case, (shape, theta, gaps) in CASES.items():
        found: dict[str, list[np.ndarray]] = {}
        for _ in range(replicates):
            try:
                fits = mk.lattice.compare(draw(shape, theta, gaps, rng)).fits
            except mk.MarkovlikError:
                continue
            for title, fit in fits.items():
                found.setdefault(title, []).append(fit.intervals().to_numpy().T)
        for title, tables in found.items():
            estimate, se, _, low, high = np.swapaxes(tables, 0, 1)
            covered = ((low <= theta) & (theta <= high)).mean(axis=0)
            ratios = np.median(se, axis=0) / estimate.std(axis=0)
            report(
                f"{case}, {title}",
                f"α {covered[0]:.1%}, β {covered[1]:.1%}",
                f"{len(tables):,} estimates; median SE over SD {ratios[0]:.2f} and {ratios[1]:.2f}",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
