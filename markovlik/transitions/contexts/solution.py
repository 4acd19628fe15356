"""A chain of any order, in closed form: the chances after each context are its shares."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, stage
from markovlik.data import Data, Sequences
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import best_of
from markovlik.engine.shares import Shares
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.limits import MAX_CONTEXT_ROWS, MAX_MODEL_PARAMETERS
from markovlik.prediction.forecasting import Forecast, never_left
from markovlik.prediction.process import Process
from markovlik.prediction.steps import Past
from markovlik.text import several
from markovlik.transitions.contexts.forecast import TreeForecast
from markovlik.transitions.contexts.rows import ContextTable, Rows, cells_by_block, steps_by_part
from markovlik.transitions.contexts.tree import Level, Tree, grow
from markovlik.transitions.solution import Chances, Solution

_ROWS_WITH_ZEROS = 300_000


class TreeProcess(Process):
    def __init__(self, states: list[str], tree: Tree) -> None:
        self.states, self.tree, self.order = states, tree, tree.depth

    def chances(self, past: Past) -> Array:
        law = self._laws(past)
        found = self.tree.counts[law].toarray() / self.tree.totals[law, None]
        if self.order:
            found[~np.isin(past.state, self.tree.contexts[1])] = np.nan  # it was never left
        return found[None]

    def trials(self, past: Past, pairs: Array) -> Array:
        return self.tree.totals[self._laws(past)]

    def _laws(self, past: Past) -> Array:
        return self.tree.read(past.history, len(past.state))


def levels_of(data: Data, order: int, progress: Progress = silent) -> list[Level]:
    """The counts after the contexts of each length, from 0 to the order."""
    if not data.n_windows(order + 1):
        raise DataError(f"The data hold no {order + 1} symbols in a row. Choose a lower order.")
    words, levels = data.words(order + 1, progress), list[Level]()
    for width in range(order + 1, 0, -1):
        levels.insert(0, Level(words.complete()))
        if width > 1:
            words = (
                words.without_newest() if isinstance(data, Sequences) else words.without_oldest()
            )
    return levels


class ContextSolution(Solution):
    """A parameter such as "AB→C" is the chance of C after A and B.

    A context has a parameter for each move seen from its newest symbol, but for staying, or for
    the first of them where no stay was seen. `moves` marks them all, and is (k, k).
    """

    closed_kind = "wilson"

    def __init__(self, data: Data, order: int, merge: bool, progress: Progress = silent) -> None:
        self.data, self.order, self.merged = data, order, merge
        if order:
            levels = levels_of(data, order, stage(progress, 0, 0.7))
        else:  # like every other order, it is fitted to the symbols that follow another
            levels = [Level(levels_of(data, 1, stage(progress, 0, 0.7))[1].words.without_oldest())]
        self.moves, pairs = np.zeros((len(data.states),) * 2, bool), levels[min(order, 1)]
        self.moves[pairs.contexts.astype(np.intp)] = pairs.counts.toarray() > 0
        price = (self.moves.sum(axis=1) - 1) * np.log(pairs.totals.sum()) / 2
        self.tree = tree = grow(levels, price if merge else None)
        self.description = f"order {tree.depth}, {several(len(tree.owner), 'context')}"
        self.n_parameters = int((self.moves.sum(axis=1) - 1)[tree.state].sum())
        self.n_steps = (
            data.n_pairs if isinstance(data, Sequences) else data.n_windows(max(order, 1) + 1)
        )
        self.process = TreeProcess(data.states, tree)

    @cached_property
    def loglik(self) -> float:  # type: ignore[override]
        tree, data = self.tree, self.data
        fitted = slice(tree.counts.indptr[len(tree.owner)])
        value = tree.counts.data[fitted] @ np.log(tree.p[fitted])
        if isinstance(data, Sequences) and tree.depth > 1:
            codes = data.codes  # add the steps that come too early for a row
            first = np.flatnonzero((codes < tree.k) & (np.roll(codes, 1) == tree.k))
            places = np.minimum(first[:, None] + np.arange(tree.depth + 1), len(codes) - 1)
            heads = codes[places]
            heads[:, -1] = tree.k
            heads = np.maximum(heads, np.maximum.accumulate(heads * (heads == tree.k), axis=1))
            edges = np.array([0, heads.size])
            _, law, following, n = steps_by_part(tree, heads.ravel(), edges, tree.depth + 1)
            value += (n * (law >= len(tree.owner))) @ np.log(tree.p[tree.cell(law, following)])
        return float(value)

    @property
    def objective(self) -> float:  # type: ignore[override]
        return self.loglik

    @cached_property
    def contexts(self) -> list[str]:
        return self.tree.spell(self.data.states).tolist()

    @property
    def laws(self) -> pd.Index:
        return pd.Index(self.contexts, name="context")

    @property
    def matrix(self) -> Array:
        rows = len(self.tree.owner)
        _check_rows(rows * self.tree.k // 10, self.order)
        return self.tree.counts[:rows].toarray() / self.tree.totals[:rows, None]

    def chances(self, values: Mapping[str, Array], points: int, level: float) -> Chances:
        p = self.matrix[None]
        row, following = np.divmod(np.arange(p.size), self.tree.k)
        ends = self._of_cells(row, self.tree.cell(row, following), level)
        return Chances(p, *ends.T.reshape(2, *p.shape))

    def table(self, *, shortest: int = 0, confidence_level: float = 0.95) -> ContextTable:
        """Each next state's count, chance and interval, for contexts of `shortest` or more."""
        tree, rows = self.tree, len(self.tree.owner)
        cells = int(tree.counts.indptr[rows])
        _check_rows(cells, self.order)
        notes = ["A context that never occurs has no estimate and no row.", *self.caveats]
        if rows * tree.k <= _ROWS_WITH_ZEROS:
            row, following = np.divmod(np.arange(rows * tree.k), tree.k)
        else:
            row, following = tree.law[:cells], tree.counts.indices[:cells]
            notes.append("To keep the table short, a next symbol with a count of 0 has no row.")
        commonest = np.argsort(-tree.totals[row], kind="stable")
        commonest = commonest[tree.owner[row[commonest]] >= sum(map(len, tree.contexts[:shortest]))]
        row, following = row[commonest], following[commonest]
        cell = tree.cell(row, following)
        count, total = np.append(tree.counts.data, 0)[cell], tree.totals[row]
        low, high = self._of_cells(row, cell, confidence_level).T
        columns = {
            "context": np.array(self.contexts, object)[row],
            "next": np.array(self.data.states, object)[following],
            "count": count.astype(np.int64),
            "total": total.astype(np.int64),
        }
        table = pd.DataFrame(columns | {"probability": count / total, "low": low, "high": high})
        return ContextTable(self.order, table, confidence_level, notes)

    @property
    def caveats(self) -> list[str]:
        notes = ["Intervals allow for a longer memory, and for records that differ."]
        if self.blocks is None or not self.blocks.trust:
            notes = [f"Intervals assume that the order is at most {self.order}."]
        elif not self.data.clustered:
            notes = ["Intervals allow for a longer memory."]
        if self.merged:
            notes.append("The contexts were chosen by BIC, and the intervals take them as given.")
        return [*notes, self.legend] if self.legend else notes

    @property
    def legend(self) -> str:
        other = "(other)" if "*" in self.data.states else "*"
        said = f"{other} stands for any symbol that has no context of its own there."
        return said if self.tree.shared.any() else ""

    def forecast(self, start: list[int], steps: int, level: float | None) -> Forecast:
        states, start = self.data.states, start[-max(self.tree.depth, 1) :]
        found = TreeForecast(self.tree, start, steps)
        notes = never_left([states[a] for a in found.ends if found.laws[-1, a] > 0])
        limits = None if level is None else found.limits(self._shares, level)
        return Forecast(states, [states[a] for a in start], found.laws, notes, limits)

    @cached_property
    def parameters(self) -> list[str]:  # type: ignore[override]
        row, following, _ = self._free
        pairs = zip(row.tolist(), following.tolist(), strict=True)
        return [f"{self.contexts[v]}→{self.data.states[a]}" for v, a in pairs]

    @cached_property
    def theta(self) -> Array:  # type: ignore[override]
        return np.append(self.tree.p, 0)[self._free[2]]

    def errors(self, *, robust: bool) -> Array:
        errors = self._shares.errors(robust=robust)
        unseen = np.nan if robust and self.blocks is None else 0.0
        return np.append(errors, unseen)[self._free[2]]

    @property
    def blocks(self) -> Blocks | None:
        return self._shares.blocks

    @cached_property
    def sandwich(self) -> Sandwich:  # type: ignore[override]
        """Only formulas, profiles, tests and the covariance need it."""
        if self.n_parameters > MAX_MODEL_PARAMETERS:
            raise LimitError(
                f"Formulas, profiles, tests and the covariance take {MAX_MODEL_PARAMETERS:,} "
                f"parameters, and there are {self.n_parameters:,}. Merge contexts, or lower the "
                "order."
            )
        if not self.n_parameters:
            raise NoEstimateError("Each state is always followed by the same one.")
        last = self.tree.cell(np.arange(len(self.tree.owner)), self._last[self.tree.state])
        rows = Rows(self._shares, self._free[0], self._free[2], last)
        return Sandwich(best_of(rows, self.theta))

    def limits(self, at: slice | list[int], level: float) -> Array:
        return self._of_cells(self._free[0][at], self._free[2][at], level)

    @property
    def answer(self) -> str:
        rows, depth = several(len(self.tree.owner), "context"), self.tree.depth
        if not self.merged or self.order < 2:
            return f"The chain of order {self.order} has {rows}."
        if depth == 1:
            return f"No context of 2 to {self.order} symbols differs enough to be kept."
        return f"The data tell {rows} apart, the longest of {depth} symbols."

    @cached_property
    def _shares(self) -> Shares:
        return Shares(self.tree.counts, partial(cells_by_block, self.tree, self.data))

    def _of_cells(self, law: Array, cell: Array, level: float) -> Array:
        """The limits of some cells, of which -1 is a step that was never seen."""
        parts = self.tree.p, self._shares.errors(robust=False), self._shares.errors(robust=True)
        p, error, robust = (np.append(x, 0)[cell] for x in parts)
        return self._shares.limits(p, (error, robust), self.tree.totals[law], level)

    @cached_property
    def _last(self) -> Array:
        """For each state, the move that has no parameter."""
        return np.where(self.moves.diagonal(), np.arange(self.tree.k), self.moves.argmax(axis=1))

    @cached_property
    def _free(self) -> tuple[Array, Array, Array]:
        """The row, the next symbol and the cell of each parameter."""
        _check_rows(self.n_parameters, self.order)
        free = self.moves & (np.arange(self.tree.k) != self._last[:, None])
        row, following = np.nonzero(free[self.tree.state])
        return row, following, self.tree.cell(row, following)


def _check_rows(rows: int, order: int) -> None:
    if rows > MAX_CONTEXT_ROWS:
        raise LimitError(
            f"The chain of order {order} has {rows:,} rows, and a table can hold "
            f"{MAX_CONTEXT_ROWS:,}. Choose a lower order."
        )
