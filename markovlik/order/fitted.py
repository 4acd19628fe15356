"""A chain of higher order as a fit. Its estimates and errors have closed forms."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from markovlik.common import Array, Progress, silent, stage, whole
from markovlik.data import Data
from markovlik.data.words import step_positions, windows, words_of
from markovlik.engine.fit import LikelihoodFit
from markovlik.engine.objective import Blocks
from markovlik.engine.sandwich import Sandwich
from markovlik.engine.search import best_of
from markovlik.engine.shares import Shares
from markovlik.errors import DataError, LimitError, NoEstimateError
from markovlik.limits import (
    MAX_CONTEXT_ROWS,
    MAX_FORECAST_STEPS,
    MAX_MODEL_PARAMETERS,
    MAX_ORDER,
)
from markovlik.order.contexts import ContextTable, Rows, cells_by_block, in_sequence, steps_by_part
from markovlik.order.forecast import Forecast, Score, score
from markovlik.order.tree import Level, Tree, grow
from markovlik.summary import Section, Table
from markovlik.text import listed, several, split

_ROWS_WITH_ZEROS = 300_000
Start = str | Iterable[object] | None


@dataclass(eq=False, repr=False)
class OrderFit(LikelihoodFit):
    """The result of `fit_order`. A parameter such as "AB→C" is the chance of C after A and B.

    A context has a parameter for each move seen from its newest symbol, but for staying, or for
    the first of them where no stay was seen. `moves` marks them all, and is (k, k).
    """

    data: Data
    tree: Tree
    order: int
    merged: bool
    moves: Array

    closed_kind = "wilson"

    @property
    def description(self) -> str:
        return f"order {self.tree.depth}, {several(len(self.tree.owner), 'context')}"

    @cached_property
    def objective(self) -> float:
        tree, codes = self.tree, self.data.codes
        if not tree.depth:
            return float(self.data.counts(2).sum(axis=0)[tree.counts.indices] @ np.log(tree.p))
        fitted = slice(tree.counts.indptr[len(tree.owner)])
        value = tree.counts.data[fitted] @ np.log(tree.p[fitted])
        if codes is not None and tree.depth > 1:  # and the steps that come too early for a row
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
    def n_parameters(self) -> int:
        return int((self.moves.sum(axis=1) - 1)[self.tree.state].sum())

    @property
    def n_steps(self) -> int:
        if self.data.codes is None:
            return windows(self.data, max(self.order, 1) + 1)
        return self.data.n_pairs

    @property
    def sample_size(self) -> float:
        return self.n_steps

    @cached_property
    def contexts(self) -> list[str]:
        return self.tree.spell(self.data.states).tolist()

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """The chance of each next state, by context."""
        rows = len(self.contexts)
        _check_rows(rows * self.tree.k // 10, self.order)
        p = self.tree.counts[:rows].toarray() / self.tree.totals[:rows, None]
        index = pd.Index(self.contexts, name="context")
        return pd.DataFrame(p, index, pd.Index(self.data.states, name="next"))

    def table(self, *, shortest: int = 0, confidence_level: float = 0.95) -> ContextTable:
        """Each next state's count, chance and interval, for contexts of `shortest` or more."""
        tree, rows = self.tree, len(self.tree.owner)
        _check_rows(cells := int(tree.counts.indptr[rows]), self.order)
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
        if not self.widened:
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

    def forecast(self, start: Start = None, steps: int = 10) -> pd.DataFrame:
        """The law of each symbol after those of `start`, oldest first; by default the data's last.

        A state that was never left keeps what reaches it.
        """
        return self._frame(self._forecast(start, steps).laws)

    def forecast_interval(
        self, start: Start = None, steps: int = 10, *, confidence_level: float = 0.95
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and the upper limit of every entry of `forecast`."""
        ends = self._forecast(start, steps).limits(self._shares, confidence_level)
        return self._frame(ends[..., 0]), self._frame(ends[..., 1])

    def forecast_table(self, start: Start = None, steps: int = 10) -> Table:
        """`forecast` with its 95% intervals."""
        found, states = self._forecast(start, steps), self.data.states
        low, high = found.limits(self._shares, 0.95).reshape(-1, 2).T
        index = pd.MultiIndex.from_product([range(1, len(found.laws) + 1), states])
        table = pd.DataFrame({"probability": found.laws.ravel(), "low": low, "high": high}, index)
        history = listed([states[code] for code in self._start(start)], MAX_ORDER)
        notes = []
        if ends := [states[a] for a in found.ends if found.laws[-1, a] > 0]:
            notes.append(f"No step from {listed(ends)} was seen, so what reaches it stays there.")
        text = f"The chance of each state after {history}, with 95% intervals."
        return Table("Forecast", text, table.rename_axis(["step", "state"]), notes)

    def score(self, data: object) -> Score:
        """The log-likelihood of new sequences over the same states, in all and by record."""
        return score(self.tree, in_sequence(data).with_states(self.data.states))

    def predicted(self) -> Array:
        """The (steps, k) chances of each step's next state."""
        at, codes, tree = step_positions(self.data), self.data.codes, self.tree
        assert codes is not None
        # The last code is a break, and a history is read no further than its first.
        law = tree.read((codes[np.maximum(at - j, -1)] for j in range(tree.depth)), len(at))
        return tree.counts[law].toarray() / tree.totals[law, None]

    @cached_property
    def parameters(self) -> list[str]:  # type: ignore[override]
        row, following, _ = self._free
        pairs = zip(row.tolist(), following.tolist(), strict=True)
        return [f"{self.contexts[v]}→{self.data.states[a]}" for v, a in pairs]

    @cached_property
    def theta(self) -> Array:
        return np.append(self.tree.p, 0)[self._free[2]]

    def errors(self, *, robust: bool) -> Array:
        errors = self._shares.errors(robust=robust)
        return np.append(errors, 0 * errors[0])[self._free[2]]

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

    def closed_limits(self, at: slice | list[int], level: float) -> Array:
        return self._of_cells(self._free[0][at], self._free[2][at], level)

    @property
    def answer(self) -> str:
        rows, depth = several(len(self.tree.owner), "context"), self.tree.depth
        if not self.merged or self.order < 2:
            return f"The chain of order {self.order} has {rows}."
        if depth == 1:
            return f"No context of 2 to {self.order} symbols differs enough to be kept."
        return f"The data tell {rows} apart, the longest of {depth} symbols."

    def brief(self) -> list[Section]:
        found = self.table().sections()[0]
        contexts = Section("Contexts", found.text, found.table, found.notes)
        return [Section("Chain", self.answer, notes=[self.measures("step")]), contexts]

    def sections(self) -> list[Section]:
        return [*self.brief(), Section("Data", self.data.description, notes=self.data.notes)]

    def __repr__(self) -> str:
        return f"<OrderFit: {self.description}; {self.data.description}>"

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

    def _start(self, start: Start) -> list[int]:
        states, depth = self.data.states, max(self.tree.depth, 1)
        if start is None:
            if (codes := self.data.codes) is None:
                raise DataError("A table of counts has no last symbols. Say where to start.")
            assert self.data.runs is not None
            lengths, seen = self.data.runs[1], codes < len(states)
            ends = np.flatnonzero(seen[:-1] & ~seen[1:]) + 1
            end = ends[lengths >= depth][-1]
            return codes[end - depth : end].tolist()
        if isinstance(start, str) and start not in states:
            letters = all(len(state) == 1 for state in states) and set(start) <= set(states)
            start = list(start) if letters else split(start)
        given = [start] if isinstance(start, str) or not isinstance(start, Iterable) else start
        labels = [str(label) for label in given]
        if not labels or not set(labels) <= set(states):
            raise DataError(
                f"Start from some of the states {listed(states)}, oldest first, not from "
                f"{listed(labels) or 'nothing'}."
            )
        return [states.index(label) for label in labels[-depth:]]

    def _forecast(self, start: Start, steps: int) -> Forecast:
        steps = whole("steps", steps, 1, MAX_FORECAST_STEPS)
        return Forecast(self.tree, self._start(start), steps)

    def _frame(self, values: Array) -> pd.DataFrame:
        steps = pd.RangeIndex(1, len(values) + 1, name="step")
        return pd.DataFrame(values, steps, pd.Index(self.data.states, name="state"))


def fit_order(
    data: object, order: int, *, merge: bool = False, progress: Progress = silent
) -> OrderFit:
    """Fit the chain in which a symbol depends on the `order` symbols before it.

    With `merge`, contexts that the data cannot tell apart share a row: a variable-length chain.
    Every symbol after the first of its run is scored, the earliest by the shorter contexts that
    they have, so the log-likelihoods of different orders can be compared.

    Examples
    --------
    >>> fit = fit_order("AAB" * 30, 3, merge=True)
    >>> fit.contexts
    ['B', 'AA', 'BA']
    >>> fit.forecast("BA", 3)["B"].tolist(), fit.score("BAAB").loglik
    ([0.0, 1.0, 0.0], 0.0)
    """
    data, order = in_sequence(data), whole("order", order, 0, MAX_ORDER)
    if not windows(data, order + 1):
        raise DataError(f"The data hold no {order + 1} symbols in a row. Choose a lower order.")
    words, levels = words_of(data, order + 1, stage(progress, 0, 0.7)), list[Level]()
    for width in range(order + 1, 0, -1):
        levels.insert(0, Level(words.complete()))
        if width > 1:
            words = words.without_oldest() if data.codes is None else words.without_newest()
    moves, pairs = np.zeros((len(data.states),) * 2, bool), levels[min(order, 1)]
    moves[pairs.contexts.astype(np.intp)] = pairs.counts.toarray() > 0
    price = (moves.sum(axis=1) - 1) * np.log(pairs.totals.sum()) / 2
    tree = grow(levels, price if merge else None)
    progress(1.0)
    return OrderFit(data, tree, order, bool(merge), moves)


def context_table(data: object, order: int, *, confidence_level: float = 0.95) -> ContextTable:
    """Next-symbol probabilities, with intervals, after each context of `order` symbols.

    Examples
    --------
    >>> context_table("AABAABAAB", 2).search("aa")[["context", "next", "count", "probability"]]
      context next  count  probability
    0      AA    A      0          0.0
    1      AA    B      3          1.0
    """
    fit = fit_order(data, order)
    return fit.table(shortest=fit.order, confidence_level=confidence_level)


def _check_rows(rows: int, order: int) -> None:
    if rows > MAX_CONTEXT_ROWS:
        raise LimitError(
            f"The chain of order {order} has {rows:,} rows, and a table can hold "
            f"{MAX_CONTEXT_ROWS:,}. Choose a lower order."
        )
