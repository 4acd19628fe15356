"""Order selection: speed, scaling, memory, and how often each method finds the true order.

All data are simulated. `--full` gives the tests that need surrogates as many realisations as the
others, which takes many minutes.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.harness import best, peak_bytes, report
from markovlik.order import select_order
from markovlik.order.result import DEFAULT
from markovlik.simulation.recovery import order_recovery

DESIGNS = [(2, 1600), (2, 6400), (4, 1600), (4, 6400)]
REALISATIONS = 100


def plain_count(bases: np.ndarray, width: int = 9) -> np.ndarray:
    n = len(bases) - width + 1
    words = np.zeros(n, np.int64)
    for j in range(width):
        words *= 4
        words += bases[j : j + n]
    return np.bincount(words, minlength=4**width)


def speed() -> None:
    long = np.random.default_rng(1).integers(4, size=10**7, dtype=np.uint8)
    bases = long[: 10**6]
    count, default, tenfold, everything = best(
        lambda: plain_count(bases),
        lambda: select_order(bases, 8).answer,
        lambda: select_order(long, 8).answer,
        lambda: select_order(bases, 8).comparison,
    )
    what = "Default order of 10^6 bases up to order 8, over a numpy count of 9-symbol words"
    report(what, f"{default / count:.1f}x", f"{default:.3f} s against {count:.3f} s; target 10x")
    report("Ten times the length", f"{tenfold / default:.1f}x", f"{tenfold:.3f} s")
    report("With every method that needs no surrogates", f"{everything:.2f} s")


def memory() -> None:
    setup = (
        "import numpy as np; from markovlik.order import select_order;"
        "x = np.random.default_rng(1).integers(27, size=10**6, dtype=np.uint8);"
    )
    idle, busy = (
        peak_bytes([sys.executable, "-c", setup + job]) for job in ("", "select_order(x, 6)")
    )
    detail = f"a full table of counts would take {8 * 27**7 / 1e9:.0f} GB"
    report("Memory for 10^6 of 27 letters at order 6", f"{(busy - idle) / 1e6:.0f} MB", detail)


def recovery(realisations: int, surrogates: int | None) -> pd.DataFrame:
    """Percent of true orders found: a column for each design, averaged over orders 0 to 5."""
    rng = np.random.default_rng(1)

    def right(order: int, n: int, **design: object) -> pd.Series:
        study = order_recovery(order, n, **design, surrogates=surrogates, rng=rng)
        return 100 * study.table["right"]

    table = pd.DataFrame(
        {
            f"k={k}, n={n}": sum(
                right(order, n, k=k, replicates=realisations) for order in range(6)
            )
            / 6
            for k, n in DESIGNS
        }
    )
    table["mean"] = table.mean(axis=1)
    table["lag 3"] = right(3, 1600, chain="lag", replicates=2 * realisations)
    return table


def main(full: bool = False) -> None:
    speed()
    memory()
    table = recovery(REALISATIONS, 199 if full else None)
    detail = f"{24 * REALISATIONS:,} simulated chains; target 93%"
    report("Orders recovered by the default", f"{table.loc[DEFAULT, 'mean']:.1f}%", detail)
    print(table.round(1).to_string())
    if not full:
        few = recovery(3, 199).drop(table.index)
        for method, mean in few["mean"].items():
            report(f"Orders recovered by {method}", f"{mean:.0f}%", "72 chains; --full for more")


if __name__ == "__main__":
    main("--full" in sys.argv[1:])
