"""How often each method finds the order of simulated chains whose order is known.

Every replicate has a chain of its own. Its rows are independent uniforms, normalised ("random"),
or those mixed with three parts of the uniform law ("weak"). In a "lag" chain the symbol `order`
places back is repeated with probability 0.8, and no other lag matters.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, Seed, generator, reports_progress, silent, whole
from markovlik.errors import LimitError, MarkovlikError
from markovlik.limits import MAX_RECOVERY_CELLS, MAX_RECOVERY_SYMBOLS
from markovlik.numerics.chain import follow
from markovlik.order import select_order
from markovlik.order.result import DEFAULT
from markovlik.summary import Result, Section

CHAINS = {"random": "Random rows", "weak": "Weak dependence", "lag": "One lag only"}

_BURN_IN = 200


@dataclass(frozen=True, eq=False, repr=False)
class OrderRecovery(Result):
    """`found` holds each method's order (columns) in each replicate (rows)."""

    order: int
    found: pd.DataFrame
    design: str

    @property
    def table(self) -> pd.DataFrame:
        """By method, the shares of replicates below, at and above the true order."""
        found = self.found.to_numpy(float, na_value=np.nan)
        outcomes = {
            "too_low": found < self.order,
            "right": found == self.order,
            "too_high": found > self.order,
            "no_answer": np.isnan(found),
        }
        table = pd.DataFrame({name: x.mean(axis=0) for name, x in outcomes.items()})
        table = table.set_axis(self.found.columns)
        return table if table["no_answer"].any() else table.drop(columns="no_answer")

    @property
    def answer(self) -> str:
        right = self.table["right"]
        return (
            f"The default finds order {self.order} in {right[DEFAULT]:.0%} of the simulated "
            f"sequences; AIC does in {right['AIC']:.0%} and BIC in {right['BIC']:.0%}."
        )

    def sections(self) -> list[Section]:
        error = f"Each share has a standard error of at most {0.5 / len(self.found) ** 0.5:.3f}."
        return [Section("Recovery of the order", self.answer, self.table, [self.design, error])]


@reports_progress
def order_recovery(
    order: int,
    n: int,
    *,
    k: int = 2,
    chain: str = "random",
    replicates: int = 100,
    max_order: int = 7,
    surrogates: int | None = None,
    rng: Seed = None,
    progress: Progress = silent,
) -> OrderRecovery:
    """Simulate chains of a known order, and let every method estimate it.

    Parameters
    ----------
    order, n, k : int
        The true order, the length of each sequence and the number of states.
    chain : {"random", "weak", "lag"}
        How each replicate's chain is drawn.
    surrogates : int, optional
        If given, the two tests that need surrogates take part too. They are far slower.

    Examples
    --------
    >>> study = order_recovery(3, 1600, chain="lag", replicates=10, rng=1)
    >>> float(study.table.loc["BIC", "right"])
    1.0
    """
    order, k = whole("order", order, 0), whole("k", k, 2)
    replicates = whole("replicates", replicates, 1)
    max_order = whole("max_order", max_order, max(order, 1))
    n = whole("n", n, max_order + 2)
    if chain not in CHAINS:
        raise MarkovlikError(f"chain must be one of {', '.join(map(repr, CHAINS))}, not {chain!r}.")
    if (order + 1) * np.log2(k) > np.log2(MAX_RECOVERY_CELLS):
        raise LimitError(
            f"A simulated chain can have {MAX_RECOVERY_CELLS:,} probabilities, and this one has "
            f"{k} to the power {order + 1}. Lower the order or the number of states."
        )
    if n * replicates > MAX_RECOVERY_SYMBOLS:
        raise LimitError(
            f"n times replicates can be at most {MAX_RECOVERY_SYMBOLS:,}. Lower either."
        )
    # Separate streams keep the sequences the same with and without surrogates.
    for_paths, for_surrogates = generator(rng).spawn(2)
    slow, found = surrogates is not None, []
    select = partial(
        select_order, confirm=slow, randomise=slow, surrogates=surrogates, rng=for_surrogates
    )
    for i in range(replicates):
        P = _draw_rows(chain, k, order, for_paths)
        P = P if order else np.tile(P, (k, 1))  # a word is then the last symbol
        first = for_paths.integers(len(P), size=1)
        path = follow(P, first, for_paths.random((1, _BURN_IN + n)))[0, _BURN_IN:] % k
        found.append(select(path, max_order).comparison["order"])
        progress((i + 1) / replicates)
    design = (
        f"Simulated: {replicates:,} sequences of {n:,} symbols, {k} states, order {order}, "
        f"{CHAINS[chain].lower()}; orders up to {max_order} tried."
    )
    return OrderRecovery(order, pd.DataFrame(found).reset_index(drop=True), design)


def _draw_rows(chain: str, k: int, order: int, rng: np.random.Generator) -> Array:
    """Next-symbol laws, (contexts, k), a context's oldest symbol being its top digit."""
    if chain == "lag" and order:
        oldest = np.arange(k**order) // k ** (order - 1)
        return np.where(np.eye(k)[oldest], 0.8, 0.2 / (k - 1))
    rows = rng.random((k**order, k))
    rows /= rows.sum(axis=-1, keepdims=True)
    return 0.25 * rows + 0.75 / k if chain == "weak" else rows
