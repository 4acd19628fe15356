"""Exact ML on the endive field, PL on a large grid, and a move of the point on the lattice page."""

import numpy as np
from scipy.optimize import minimize

import markovlik as mk
from benchmarks.harness import best, report


def plain_ml(spins: np.ndarray) -> np.ndarray:
    """Add one site at a time to a table over the short side, and let SciPy climb from 0."""
    width, length = spins.shape
    bonds = (spins[1:] * spins[:-1]).sum() + (spins[:, 1:] * spins[:, :-1]).sum()
    x = np.array([-1.0, 1.0])

    def loss(theta: np.ndarray) -> float:
        own, bond = np.exp(theta[0] * x), np.exp(theta[1] * np.outer(x, x))
        table, log_z = np.full(1 << width, 0.5**width), 0.0
        for column in range(length):
            left = bond if column else np.ones((2, 2))
            for row in range(width):
                table = (own[:, None] * left) @ table.reshape(1 << row, 2, -1)
                if row:
                    table = table.reshape(-1, 2, 2, table.shape[-1]) * bond[:, :, None]
            log_z += np.log(table.sum())
            table /= table.sum()
        return (log_z - theta @ [spins.sum(), bonds]) / spins.size

    return minimize(loss, np.zeros(2)).x


def main() -> None:
    endive, found = mk.examples.endive(), []
    [plain] = best(lambda: found.append(plain_ml(np.where(endive == "Y", 1, -1))), repeat=1)
    [ours] = best(lambda: mk.lattice.fit(endive, "ML").intervals())
    gap = np.abs(mk.lattice.fit(endive, "ML").theta - found[0]).max()
    detail = f"{ours:.2f} s against {plain:.1f} s; the estimates differ by {gap:.0e}"
    report("Exact ML with errors, endive", f"{plain / ours:.0f} × a plain recursion", detail)

    cells = np.tile(mk.lattice.simulate([0, 0.3], (500, 500), rng=1) > 0, (4, 4)).astype(int)
    ours, whole, count = best(
        lambda: mk.lattice.fit(cells).estimate,
        lambda: mk.lattice.fit(cells).intervals(),
        lambda: np.bincount(cells.ravel()),
        repeat=3,
    )
    detail = f"{ours * 1e3:.0f} ms against {count * 1e3:.0f} ms; {whole:.1f} s with intervals"
    report("PL's estimate, 2,000 × 2,000", f"{ours / count:.1f} × np.bincount", detail)


if __name__ == "__main__":
    main()
