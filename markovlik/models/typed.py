"""A model typed as a matrix of formulas in named parameters.

Each distinct formula is parsed once and evaluated on the whole stack of θ. A cell that says
"rest" is 1 minus the others in its row. Derivatives come from the complex step, as for any model.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from markovlik.common import Array
from markovlik.data.labels import declared
from markovlik.errors import LimitError, ModelError
from markovlik.formula import FUNCTIONS, Formula, is_name, names_in, parse, spelled
from markovlik.limits import (
    MAX_TYPED_BOUND,
    MAX_TYPED_CHARACTERS,
    MAX_TYPED_PARAMETERS,
    MAX_TYPED_STATES,
)
from markovlik.models import survey
from markovlik.models.base import SLACK, BaseModel, Labels, Model
from markovlik.text import several

MIN_RANGE = 1e-9
REST = ("rest", "the rest")

Matrix = str | Iterable[Iterable[str | float]]
Kind = TypeVar("Kind", bound=BaseModel)


def custom(
    matrix: Matrix,
    bounds: Mapping[str, tuple[float, float]],
    *,
    states: Iterable[object] | None = None,
) -> Model:
    """A model of your own, which every limit law, fit and study accepts.

    Parameters
    ----------
    matrix
        Rows of formulas or numbers, or one text with a row to a line and commas between cells.
        One cell in a row may be "rest". Formulas are parsed, never executed.
    bounds
        The lowest and highest value of each parameter. θ is in this order. Part of this box may
        give no chain.
    states
        Labels, by which data are then matched. By default the states are 1 to k, and data with
        other labels are matched by position.

    Raises
    ------
    ModelError
        For a typing error, a row that does not sum to 1, bounds that hold no chain, or
        parameters that cannot be told apart. A reducible chain is accepted, since ML can fit
        it; whatever needs an equilibrium refuses it.

    Examples
    --------
    >>> model = custom([["1-a", "a"], ["a*b", "rest"]], bounds={"a": (0, 1), "b": (0, 1)})
    >>> model.matrix([0.5, 0.5]).tolist()
    [[0.5, 0.5], [0.25, 0.75]]
    """
    return typed_model(FormulaTable, "custom", matrix, bounds, states)


def typed_model(
    table: type["FormulaTable"],
    function: str,
    matrix: Matrix,
    bounds: Mapping[str, tuple[float, float]],
    states: Iterable[object] | None,
) -> Model:
    """What the `function` of that name in `mk.models` gives, by its kind of `table`."""
    rows = cells(matrix)
    labels = [str(i + 1) for i in range(len(rows))] if states is None else _labels(states, rows)
    box = box_of(bounds)
    given = "" if states is None else f", states={labels!r}"
    model = table(rows, list(box), labels).model(
        Model,
        "custom",
        code=f"mk.models.{function}({rows!r}, bounds={box!r}{given})",
        bounds=np.array(list(box.values())),
        labels="arbitrary" if states is None else "fixed",
    )
    survey.check_identified(
        model, lambda theta: model.values(theta)[..., model.moving], "matrix", linear=model.linear
    )
    return model


def rows_of(matrix: Matrix) -> list[list[str]]:
    """The text of each cell, row by row. Empty for what is no list of rows."""
    if isinstance(matrix, str):
        if matrix.lstrip().startswith("["):
            matrix = re.sub(r"\]\s*,?", "\n", matrix).translate(str.maketrans("", "", "['\""))
        lines = filter(None, map(str.strip, re.split("[\n;]", matrix)))
        matrix = [re.split(r"\s*,\s*|\s*\t\s*", line) for line in lines]
    rows: list[Any] = list(matrix) if isinstance(matrix, Iterable) else []
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        return []
    if len(rows) > MAX_TYPED_STATES:
        raise LimitError(
            f"A typed model can have {MAX_TYPED_STATES} states, not {len(rows):,}. Merge some."
        )
    texts = [[str(cell).strip() for cell in row] for row in rows]
    size = sum(map(len, {cell for row in texts for cell in row}))
    if size > MAX_TYPED_CHARACTERS:
        raise LimitError(
            f"A model's formulas can have {MAX_TYPED_CHARACTERS:,} characters, not {size:,}."
        )
    return texts


def cells(matrix: Matrix) -> list[list[str]]:
    """The text of each cell of a square matrix.

    >>> cells("rest, a \\n b, rest")
    [['rest', 'a'], ['b', 'rest']]
    >>> cells('[["1-a", "a"], [b, rest]]')
    [['1-a', 'a'], ['b', 'rest']]
    """
    texts = rows_of(matrix)
    k = len(texts)
    if k < 2:
        raise ModelError("The matrix needs two rows or more, each with a cell for every state.")
    for a, row in enumerate(texts, 1):
        if len(row) != k:
            raise ModelError(
                f"Row {a} has {several(len(row), 'cell')}, but {k} rows need {k} "
                "each. Put commas between cells, points in decimals and 0 for an impossible move."
            )
    return texts


def parameters_in(matrix: Matrix) -> list[str]:
    """The names in a matrix, in the order and spelling of their first use.

    >>> parameters_in("the rest, β; exp(-a) * beta, rest")
    ['β', 'a']
    """
    names: dict[str, str] = {}
    for cell in (cell for row in cells(matrix) for cell in row if cell.lower() not in REST):
        for name in names_in(cell):
            names.setdefault(spelled(name), name)
    return [name for name in names.values() if name.lower() not in REST]


class FormulaTable:
    """θ ↦ P, from the distinct formulas and the index of each cell's."""

    def __init__(self, rows: list[list[str]], names: list[str], states: list[str]) -> None:
        self.rows, self.names, self.states = rows, names, states
        self.rest = np.array([[cell.lower() in REST for cell in row] for row in rows])
        self.index = np.zeros(self.rest.shape, int)
        self.formulas: list[Formula] = [parse("0", names)]
        seen = {"0": 0}
        for a, b in np.argwhere(~self.rest):
            if rows[a][b] not in seen:
                seen[rows[a][b]] = len(seen)
                try:
                    self.formulas.append(parse(rows[a][b], names))
                except ModelError as error:
                    raise ModelError(f"{self.place(a, b)}. {error}") from None
            self.index[a, b] = seen[rows[a][b]]
        if len(repeated := np.flatnonzero(self.rest.sum(axis=1) > 1)):
            a = int(repeated[0])
            raise ModelError(f"{self.row(a)} has 'rest' more than once. Only one cell can be that.")
        used = {name for formula in self.formulas for name in formula.names}
        if unused := [name for name in names if name not in used]:
            raise ModelError(f"{unused[0]} is in no cell. Use it in a formula, or drop its bounds.")

    @property
    def linear(self) -> bool:
        return all(formula.linear for formula in self.formulas)

    def written(self, theta: Array) -> Array:
        """The value of each cell, with 0 for the rest."""
        named = dict(zip(self.names, np.moveaxis(theta, -1, 0), strict=True))
        values = np.empty((*theta.shape[:-1], len(self.formulas)), np.result_type(theta, float))
        for i, formula in enumerate(self.formulas):
            values[..., i] = formula(named)
        return values.take(self.index, axis=-1)

    def __call__(self, theta: Array) -> Array:
        P = self.written(theta)
        with np.errstate(all="ignore"):
            P[..., self.rest] = 1 - P.sum(axis=-1)[..., self.rest.any(axis=1)]
        return P

    def entry(self, a: int, b: int) -> str:
        return "the rest of its row" if self.rest[a, b] else self.rows[a][b]

    def model(
        self, kind: type[Kind], name: str, *, code: str, bounds: Array, labels: Labels
    ) -> Kind:
        """The model of this table, once its cells are checked and a valid θ is found."""
        points = survey.scatter(bounds, len(self.rows))
        moving = self.check(points)
        model = kind(
            name,
            code=code,
            states=self.states,
            parameters=self.names,
            meanings=[self.meaning(name) for name in self.names],
            function=self,
            bounds=bounds,
            example=survey.inner_point(lambda theta: self(theta)[..., moving], points, bounds),
            linear=self.linear,
            labels=labels,
            entry=self.entry,
        )
        survey.check_room(model, moving)
        return model

    def row(self, a: int) -> str:
        return f"Row {a + 1}"

    def state(self, a: int) -> str:
        """The state that a row belongs to."""
        return f"state {self.states[a]}"

    def move(self, a: int, b: int) -> str:
        return f"{self.states[a]} → {self.states[b]}"

    def place(self, a: int, b: int) -> str:
        return f"{self.row(a)}, column {b + 1} ({self.move(a, b)})"

    def meaning(self, name: str) -> str:
        uses = np.array([name in formula.names for formula in self.formulas])[self.index]
        moves = [self.move(a, b) for a, b in np.argwhere(uses)]
        more = f" and {len(moves) - 4} more" if len(moves) > 4 else ""
        return f"in the chance of {', '.join(moves[:4])}{more}"

    def check(self, points: Array) -> Array:
        """Test the cells and the sums of rows at these θ, and tell which cells vary.

        A cell that is 0 but for rounding becomes exactly 0, so that its move is impossible.
        """
        P = self(points)
        defined = np.abs(P) < 1e100
        if len(undefined := np.argwhere(~defined.any(axis=0) & ~self.rest)):
            a, b = undefined[0]
            raise ModelError(
                f"{self.place(a, b)}: {self.rows[a][b]} has no value within the ranges. Look for "
                "a division by 0, or a log, root or power of a negative number."
            )
        usable = defined.all(axis=(1, 2))
        if not usable.any():
            raise ModelError("No values were found at which every cell has one. Check the ranges.")
        P, points = P[usable], points[usable]
        rounding = np.abs(P).sum(axis=-1, keepdims=True) * 1e-14
        wrong_sum = np.abs(P.sum(axis=-1) - 1) > 1e4 * rounding[..., 0]
        if wrong_sum.any():
            a, i = np.argwhere(wrong_sum.T)[0]
            raise ModelError(
                f"{self.row(a)} ({self.state(a)}) sums to {P[i, a].sum():.12g} at "
                f"{survey.written(self.names, points[i])}, but must always sum to 1. Correct it, "
                "or write rest in one of its cells."
            )
        zero = (np.abs(P) <= rounding).all(axis=0)
        moving = (np.abs(P - P[0]) > rounding + rounding[0]).any(axis=0)
        if len(negative := np.argwhere(~moving & (P[0] < -SLACK))):
            a, b = negative[0]
            raise ModelError(
                f"{self.place(a, b)} is always {P[0, a, b]:.4g}, but a probability cannot be "
                "negative. Correct the row."
            )
        if not moving.any():
            raise ModelError("The matrix does not change with its parameters. Check the formulas.")
        self.index[zero], self.rest[zero] = 0, False
        return moving


def labels_of(states: Iterable[object]) -> list[str]:
    return declared(states) if isinstance(states, Iterable) else []


def _labels(states: Iterable[object], rows: list[list[str]]) -> list[str]:
    labels = labels_of(states)
    if len(labels) != len(rows):
        raise ModelError(
            f"The matrix has {len(rows)} rows, so it needs {len(rows)} names of states, not "
            f"{len(labels)}. Give one for each row, or none."
        )
    return labels


def box_of(bounds: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    if not isinstance(bounds, Mapping) or not bounds:
        raise ModelError("A model needs a parameter with its range, such as bounds={'a': (0, 1)}.")
    if len(bounds) > MAX_TYPED_PARAMETERS:
        raise LimitError(
            f"A typed model can have {MAX_TYPED_PARAMETERS} parameters, not {len(bounds)}."
        )
    box: dict[str, tuple[float, float]] = {}
    for name, ends in bounds.items():
        if not is_name(name) or name in FUNCTIONS or name.lower() in REST:
            raise ModelError(
                f"{name!r:.60} cannot name a parameter. Use a letter and then letters or digits, "
                "other than 'rest' or the name of a function."
            )
        if spelled(name) in map(spelled, box):
            raise ModelError(
                f"{name} has two ranges: a Greek letter and its spelling are one name."
            )
        pair = list(ends) if isinstance(ends, Iterable) else []
        numbers = [float(x) for x in pair if isinstance(x, Real) and abs(x) <= MAX_TYPED_BOUND]
        if not len(pair) == len(numbers) == 2 or numbers[1] - numbers[0] < MIN_RANGE:
            raise ModelError(
                f"The range of {name} must be a lower and then a higher number, such as (0, 1), "
                f"within ±{MAX_TYPED_BOUND:,.0f} and at least {MIN_RANGE:g} apart, not "
                f"{ends!r:.60}."
            )
        box[name] = (numbers[0], numbers[1])
    return box
