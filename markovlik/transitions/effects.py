"""Which parameter each column of the design has in each move.

By row, a column has a parameter for each move that was seen but the row's reference, which is
staying or else the commonest move. A shared column has one for each next state but the commonest,
whatever state is left. Duration has one for leaving each state, or if shared one for leaving any.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from markovlik.common import Array
from markovlik.transitions.design import Span
from markovlik.transitions.frame import ModelFrame
from markovlik.transitions.terms import Duration

ANY, OTHER = "(any)", "(any other)"
INFINITE = "No finite estimate: at some values this move, or its reference, was never seen."
ALIASED = (
    "No estimate: in the steps from this state, the term is constant or collinear with the others."
)


class Effects:
    """The parameters of a frame's columns, or of those that are `chosen`.

    Attributes
    ----------
    source, target, reference : for each move, its states and the number of its row's reference.
        Moves are in order of source, with each reference first.
    index : (moves, columns); the number of the parameter, or −1 for none.
    leaves, enters, column : for each parameter. The state k stands for any.
    """

    def __init__(self, frame: ModelFrame, chosen: Array | None = None) -> None:
        self.frame, pairs, k, design = frame, frame.pairs, frame.k, frame.design
        references = pairs.argmax(axis=1)
        if frame.specification.order:
            references = np.where(pairs.diagonal() > 0, np.arange(k), references)
        source, target = np.nonzero(pairs)
        order = np.lexsort((target != references[source], source))
        self.source, self.target = source, target = source[order], target[order]
        self.reference = np.searchsorted(source, source)
        self.commonest = int(pairs.sum(axis=0).argmax())

        shared = design.marks([term.name in frame.shared for term in design.terms])
        shared &= frame.specification.order > 0
        leaving = design.marks([isinstance(term, Duration) for term in design.terms])
        unknown = leaving & (design.within_term == Duration.UNKNOWN_AGE)
        shared &= ~unknown  # a first spell's odds differ from a later one's by state
        a, b = source[:, None], target[:, None]
        has = np.where(shared, b != self.commonest, b != references[a])
        has = np.where(leaving, (a != b) & (references[a] == a), has)
        has &= np.bincount(source)[a] > 1
        has &= ~leaving | (self._squares > 0)
        if chosen is not None:
            has &= chosen
        width = len(design.kept)
        keys = (np.where(shared, k, a) * (k + 1) + np.where(leaving, k, b)) * width
        distinct, numbers = np.unique((keys + np.arange(width))[has], return_inverse=True)
        self.index = np.full(has.shape, -1)
        self.index[has] = numbers
        move, self.column = np.divmod(distinct, width)
        self.leaves, self.enters = np.divmod(move, k + 1)
        self.tied = bool((shared | leaving)[slice(None) if chosen is None else chosen].any())
        """Whether any column does not have one parameter for each move against its reference."""

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def ties(self) -> sparse.csr_array:
        """From the parameters to the coefficients of each move against its row's reference.

        Those run by move, references aside, and then by column.
        """
        signs, coefficients, parameters = self._tie_entries
        shape = self.index[self._free].size, len(self)
        return sparse.csr_array((signs, (coefficients, parameters)), shape)

    @cached_property
    def shown(self) -> Array:
        """The matrix that turns the parameters into effects in the users' units."""
        units = self.frame.design.shown
        shown = np.diag(units.diagonal()[self.column])
        intercepts = np.flatnonzero(self.column == 0)
        # A move's intercept is shown where each term is 0, so it takes in all its coefficients.
        signs, coefficients, parameters = self._tie_entries
        move, column = np.divmod(coefficients, len(units))
        shown[intercepts] = 0
        np.add.at(shown, (intercepts[move], parameters), signs * units[0, column])
        return shown

    @cached_property
    def moves(self) -> list[tuple[str, str]]:
        """For each parameter, the state that it leaves and the one that it enters."""
        states, k = self.frame.data.states, self.frame.k
        sources = self.frame.source_names
        return [
            (ANY if a == k else sources[a], OTHER if b == k else states[b])
            for a, b in zip(self.leaves.tolist(), self.enters.tolist(), strict=True)
        ]

    @cached_property
    def names(self) -> list[str]:
        labels = self.frame.design.labels
        return [
            f"{move_name(*move)}: {labels[column]}"
            for move, column in zip(self.moves, self.column.tolist(), strict=True)
        ]

    @cached_property
    def rank(self) -> int:
        """The number of parameters that the design can tell apart, finite or not."""
        if self.tied:  # each move has its own intercept, so only what those leave is in doubt
            own, rest = np.flatnonzero(self.column == 0), np.flatnonzero(self.column)
            cross, effects = self._gram[own][:, rest], self._gram[rest][:, rest].toarray()
            left = effects - cross.T @ (cross / self._gram.diagonal()[own, None])
            return len(own) + Span(left, self._gram.diagonal().max(initial=1)).rank
        return sum((self.n_moves[a] - 1) * span.rank for a, span in self.spans.items())

    @cached_property
    def n_moves(self) -> list[int]:
        return np.bincount(self.source, minlength=len(self.frame.pairs)).tolist()

    @cached_property
    def spans(self) -> dict[int, Span]:
        """Of the steps from each source."""
        return {a: Span(gram) for a, gram in self._grams.items()}

    def reasons(self, blank: Array) -> list[str]:
        """Why these parameters have no estimate."""
        if not len(blank):
            return []
        return [INFINITE if held else ALIASED for held in self._span.holds(self.shown[blank].T)]

    def move_numbers(self, source: Array, target: Array) -> Array:
        known = pd.Index(self.source * self.frame.k + self.target)
        return known.get_indexer(source.astype(np.intp) * self.frame.k + target)

    @property
    def _free(self) -> Array:
        """The moves that are not their row's reference."""
        return np.flatnonzero(self.reference != np.arange(len(self.source)))

    @cached_property
    def _tie_entries(self) -> tuple[Array, Array, Array]:
        """The values, rows and columns of the entries of `ties`.

        A row has +1 for the move's own parameter and −1 for its reference's, unless they are one.
        """
        free = self._free
        own, reference = self.index[free].ravel(), self.index[self.reference[free]].ravel()
        parameters = np.column_stack([own, reference])
        rows, sides = np.nonzero((parameters >= 0) & (own != reference)[:, None])
        return np.where(sides, -1.0, 1.0), rows, parameters[rows, sides]

    @cached_property
    def _grams(self) -> dict[int, Array]:
        kept = np.ix_(self.frame.design.kept, self.frame.design.kept)
        return {a: gram[kept] for a, gram in self.frame.grams.items()}

    @property
    def _squares(self) -> Array:
        """(moves, columns): the sum of each column's squares over the steps from the source."""
        return np.array([self._grams[a].diagonal() for a in self.source.tolist()])

    @cached_property
    def _span(self) -> Span:
        return Span(self._gram.toarray())

    @cached_property
    def _gram(self) -> sparse.csr_array:
        """The sums of products of what multiplies each parameter, over all steps and moves."""
        grams = [gram for a, gram in self._grams.items() for _ in range(self.n_moves[a] - 1)]
        return sparse.csr_array(self.ties.T @ sparse.block_diag(grams) @ self.ties)


def move_name(leaves: str, enters: str) -> str:
    """A move as a parameter names it.

    >>> move_name("a", "b"), move_name(ANY, "b"), move_name("a", OTHER), move_name(ANY, OTHER)
    ('a→b', '→b', 'leaving a', 'leaving')
    """
    source = "" if leaves == ANY else leaves
    return f"leaving {source}".strip() if enters == OTHER else f"{source}→{enters}"
