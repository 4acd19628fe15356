"""Hidden models: θ gives the switches between two hidden states, and the symbols that each shows.

The symbols are no Markov chain of any order. Their law is fixed by that of three in a row, so θ
can be identified if, and only if, it can be told from the chances of triples.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_EMITTED_SYMBOLS, MAX_WORD_SCORES
from markovlik.models import survey, typed
from markovlik.models.base import SLACK, BaseModel
from markovlik.numerics.words import HiddenChain, WordLaws
from markovlik.text import several

_STEP = 1e-30


class HiddenModel(BaseModel):
    """A family of hidden chains. Its `states` are the symbols that are seen.

    `values` is a table of four rows: each hidden state's switches, filled out with zeros, and then
    each one's emissions.
    """

    public = "states parameters bounds switches emissions valid"

    def chain(self, theta: Array) -> HiddenChain:
        """The hidden chain at a real or complex θ, which is not checked."""
        table = self.values(theta)
        leaving = table[..., [1, 0], [0, 1]]
        with np.errstate(all="ignore"):  # states that never switch have no equilibrium
            start = leaving / leaving.sum(axis=-1, keepdims=True)
        return HiddenChain(start, table[..., :2, :2], table[..., 2:, :])

    def with_slopes(self, theta: Array) -> tuple[HiddenChain, HiddenChain]:
        """The chain at a stack of θ, and its derivatives, by one complex step in each parameter."""
        moved = self.chain(theta[:, None] + 1j * _STEP * np.eye(theta.shape[-1]))
        slopes = HiddenChain(*(part.imag / _STEP for part in moved))
        return HiddenChain(*(part[:, 0].real for part in moved)), slopes

    def switches(self, theta: ArrayLike) -> Array:
        """The hidden states' transition matrix, checked as `Model.matrix` is."""
        return self.checked_values(theta)[..., :2, :2]

    def emissions(self, theta: ArrayLike) -> Array:
        """Each hidden state's chance of showing each symbol.

        >>> noisy_two_state().emissions([0.1, 0.2, 0.25]).tolist()
        [[0.75, 0.25], [0.25, 0.75]]
        """
        return self.checked_values(theta)[..., 2:, :]

    def shares(self, theta: Array, width: int) -> Array:
        """The chance of each word of this width, numbered as in `numerics.words`."""
        return WordLaws(self.chain(theta)).law(tuple(range(width)))[..., 0, :]

    def cell(self, a: int, b: int) -> str:
        return f"P({_event(self.states, a, b)})"

    @cached_property
    def possible(self) -> Array:
        """Which symbol can follow which."""
        return self.shares(self.probes[0], 2).reshape(len(self.states), -1).T > 0

    @cached_property
    def ql_order(self) -> int:  # type: ignore[override]
        """The smallest order of QL that identifies θ."""
        pairs = partial(_possible_shares, self, 2)
        lost = survey.tangled(self, pairs).any() or survey.twin(self, pairs) is not None
        return 3 if lost else 2

    @property
    def widest(self) -> int:
        """The most sites that a piece of a composite likelihood may span."""
        words = MAX_WORD_SCORES // len(self.parameters)
        return len(np.base_repr(words, len(self.states))) - 1

    def check_width(self, width: int, label: str) -> None:
        """Refuse a method that has too many words to list."""
        if width > self.widest:
            raise LimitError(
                f"{label} spans {width:,} sites, and in the {self.name} model a method can span "
                f"{self.widest}: all its words are listed, and words × parameters can be "
                f"{MAX_WORD_SCORES:,}. Use a lower order or shorter lags, or use ML."
            )


def noisy_two_state() -> HiddenModel:
    """The two-state chain, in which each state is misread with the chance `error`, below ½.

    >>> noisy_two_state().parameters
    ['alpha', 'beta', 'error']
    """
    model = HiddenModel(
        "noisy two-state",
        code="mk.models.noisy_two_state()",
        states=["0", "1"],
        parameters=["alpha", "beta", "error"],
        meanings=[
            "chance of leaving the first state",
            "chance of leaving the second state",
            "chance of misreading a state",
        ],
        function=_misread,
        bounds=[(0, 1), (0, 1), (0, 0.5)],
        example=[0.1, 0.2, 0.1],
        linear=True,
    )
    model.ql_order = 3  # pairs have two free chances, and there are three parameters
    return model


def _misread(theta: Array) -> Array:
    second = theta[..., [0, 1, 2, 2]]
    table = np.stack([1 - second, second], axis=-1)
    table[..., 1::2, :] = table[..., 1::2, ::-1].copy()
    return table


def hidden(
    switches: typed.Matrix,
    emissions: typed.Matrix,
    bounds: Mapping[str, tuple[float, float]],
    *,
    states: Iterable[object] | None = None,
) -> HiddenModel:
    """A hidden model of your own, with two hidden states. It is typed as for `custom`.

    Parameters
    ----------
    switches
        The 2 × 2 transition matrix of the hidden states.
    emissions
        A row for each hidden state, with its chance of showing each symbol.
    bounds
        The lowest and highest value of each parameter. They must keep the two hidden states from
        trading places, as an error below ½ does.
    states
        Labels of the symbols, by which data are then matched.

    Examples
    --------
    >>> model = hidden("0, 1; a, rest", "rest, b; 0, 1", {"a": (0, 1), "b": (0, 1)})
    >>> model.switches([0.75, 0.5]).tolist()
    [[0.0, 1.0], [0.75, 0.25]]
    """
    moves, shows = _two_rows(switches, "switches"), _two_rows(emissions, "emissions")
    k = len(shows[0])
    _check_shapes(moves, shows)
    labels = [str(i + 1) for i in range(k)] if states is None else _symbols(states, k)
    box = typed.box_of(bounds)
    table = _Table([row + ["0"] * (k - 2) for row in moves] + shows, list(box), labels)
    given = "" if states is None else f", states={labels!r}"
    model = table.model(
        HiddenModel,
        "hidden",
        code=f"mk.models.hidden({moves!r}, {shows!r}, bounds={box!r}{given})",
        bounds=np.array(list(box.values())),
        labels="arbitrary" if states is None else "fixed",
    )
    _check_mixing(model)
    survey.check_identified(model, partial(_possible_shares, model, 3), "law of the symbols")
    return model


class _Table(typed.FormulaTable):
    """The four rows of a hidden model, named in its own words."""

    def row(self, a: int) -> str:
        return f"Row {a % 2 + 1} of the {'switches' if a < 2 else 'emissions'}"

    def state(self, a: int) -> str:
        return f"hidden state {a % 2 + 1}"

    def move(self, a: int, b: int) -> str:
        return _event(self.states, a, b)


def _event(symbols: list[str], a: int, b: int) -> str:
    return f"hidden {a + 1} → hidden {b + 1}" if a < 2 else f"hidden {a - 1} shows {symbols[b]}"


def _possible_shares(model: HiddenModel, width: int, theta: Array) -> Array:
    return model.shares(theta, width)[..., model.shares(model.probes[0], width) > 0]


def _two_rows(matrix: typed.Matrix, name: str) -> list[list[str]]:
    rows = typed.rows_of(matrix)
    if len(rows) != 2:
        raise ModelError(
            f"The {name} need one row for each of the two hidden states, and have "
            f"{several(len(rows), 'row')}. For more hidden states, use mk.fit_hidden."
        )
    return rows


def _check_shapes(moves: list[list[str]], shows: list[list[str]]) -> None:
    advice = "Put commas between cells, points in decimals and 0 for what cannot happen."
    for a, row in enumerate(moves, 1):
        if len(row) != 2:
            raise ModelError(
                f"Row {a} of the switches has {several(len(row), 'cell')}, but needs 2. {advice}"
            )
    first, second = map(len, shows)
    if first != second or first < 2:
        raise ModelError(
            f"The rows of the emissions have {first} and {second} cells, but each needs one for "
            f"every symbol, and there must be two symbols or more. {advice}"
        )
    if first > MAX_EMITTED_SYMBOLS:
        raise LimitError(
            f"A hidden model can have {MAX_EMITTED_SYMBOLS} symbols, not {first:,}. Merge some."
        )


def _symbols(states: Iterable[object], k: int) -> list[str]:
    labels = typed.labels_of(states)
    if len(labels) != k:
        raise ModelError(
            f"The emissions have {k} columns, so they need {k} names of symbols, not "
            f"{len(labels)}. Give one for each column, or none."
        )
    return labels


def _check_mixing(model: HiddenModel) -> None:
    """The hidden chain must visit both its states, and forget where it began."""
    allowed = model.values(model.example)[:2, :2] > SLACK
    if len(never_left := np.flatnonzero(~allowed[[0, 1], [1, 0]])):
        a = never_left[0]
        raise ModelError(
            f"Hidden state {a + 1} is never left, so a long run shows only that state. Give each "
            "hidden state a chance of switching."
        )
    if not allowed.diagonal().any():
        raise ModelError(
            "The hidden states take strict turns, so the chain never forgets where it began. Give "
            "one of them a chance of staying, or fit a season of period 2 with mk.fit_covariates."
        )
