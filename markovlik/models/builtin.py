"""The built-in models. Each is a formula for P and a box of bounds.

The formulas are functions of this module, and not closures, so that a model can be pickled.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from markovlik.common import Array, whole
from markovlik.errors import LimitError, ModelError
from markovlik.limits import MAX_STATES
from markovlik.models.base import Model, symbol
from markovlik.models.names import MoveNames

BASES = ["A", "G", "C", "T"]


def with_diagonal(k: int, entries: Array) -> Array:
    """The matrices with these entries off the diagonal, row by row, and the rest on it."""
    stack = entries.shape[:-1]
    cells = np.empty((*stack, k * k), entries.dtype)
    # Read row by row, a matrix has k entries between one on its diagonal and the next.
    cells[..., 1:].reshape(*stack, k - 1, k + 1)[..., :k] = entries.reshape(*stack, k - 1, k)
    cells[..., :: k + 1] = 1 - entries.reshape(*stack, k, k - 1) @ np.ones(k - 1)
    return cells.reshape(*stack, k, k)


def two_state() -> Model:
    """Rows (1 − α, α) and (β, 1 − β), on the states 0 and 1."""
    return Model(
        "two-state",
        code="mk.models.two_state()",
        states=["0", "1"],
        parameters=["alpha", "beta"],
        meanings=[
            "chance of leaving the first state",
            "chance of leaving the second state",
        ],
        function=partial(with_diagonal, 2),
        bounds=(0, 1),
        example=[0.05, 0.1],
        linear=True,
    )


def equicorrelation(*, p: ArrayLike | None = None, k: int | None = None) -> Model:
    """p_ab = (1 − ρ)p_b + ρδ_ab on the states 1 to k. Give `p` if it is known, or else `k`.

    >>> equicorrelation(k=3).parameters
    ['rho', 'p1', 'p2']
    """
    if (p is None) == (k is None):
        raise ModelError("Give either p, the known stationary law, or k, the number of states.")
    known = None if p is None else _law(p)
    size = _size(k, 2) if known is None else len(known)
    free = [f"p{i}" for i in range(1, size)] if known is None else []
    rarest = 1 / size if known is None else known.min()
    argument = f"k={size}" if known is None else f"p={known.tolist()}"
    if known is None:
        shares = [*map(symbol, free), f"(1 − {' − '.join(map(symbol, free))})"]
    else:
        shares = [f"{share:.4g}" for share in known]
    return Model(
        "equicorrelation",
        code=f"mk.models.equicorrelation({argument})",
        states=_numbered(size),
        parameters=["rho", *free],
        meanings=["correlation between neighbours"]
        + [f"long-run share of state {name[1:]}" for name in free],
        function=partial(_equicorrelated, known),
        bounds=[(-rarest / (1 - rarest), 1)] + [(0, 1)] * len(free),
        example=[0.5] + [1 / size] * len(free),
        linear=known is not None,
        entry=partial(_equicorrelated_entry, shares),
    )


def _equicorrelated(known: Array | None, theta: Array) -> Array:
    law = _complete(theta[..., 1:]) if known is None else known
    rho = theta[..., 0, None, None]
    return (1 - rho) * law[..., None, :] + rho * np.eye(law.shape[-1])


def _equicorrelated_entry(shares: list[str], a: int, b: int) -> str:
    return f"(1 − ρ)·{shares[b]} + ρ" if a == b else f"(1 − ρ)·{shares[b]}"


def reflecting_walk(k: int = 6) -> Model:
    """Up with probability p and down with 1 − p, on the states 1 to k. The ends step inward."""
    k = _size(k, 3)
    up, down = np.eye(k, k=1), np.eye(k, k=-1)
    up[-1], down[0] = down[-1], up[0]
    return Model(
        "reflecting walk",
        code=f"mk.models.reflecting_walk(k={k})",
        states=_numbered(k),
        parameters=["p"],
        meanings=["chance of a step up"],
        function=partial(_up_or_down, up, down),
        bounds=(0, 1),
        example=[0.3],
        linear=True,
        labels="ordered",
        departure="varying_walk" if k > 3 else "",
    )


def _up_or_down(up: Array, down: Array, theta: Array) -> Array:
    return down + theta[..., None] * (up - down)


def kimura6() -> Model:
    """Transversions α from a purine and β from a pyrimidine, and one rate for each transition."""
    moves = {"gamma1": "A to G", "delta1": "G to A", "gamma2": "C to T", "delta2": "T to C"}
    example = [0.03, 0.04, 0.17, 0.19, 0.07, 0.09]
    return _kimura("six-parameter Kimura", "kimura6", _ACROSS | moves, range(6), example)


def kimura4() -> Model:
    """Kimura's six-parameter model with γ₁ = γ₂ and δ₁ = δ₂."""
    moves = _ACROSS | {"gamma": "A to G, or C to T", "delta": "G to A, or T to C"}
    example = [0.03, 0.04, 0.12, 0.14]
    return _kimura("four-parameter Kimura", "kimura4", moves, [0, 1, 2, 3, 2, 3], example)


def k80() -> Model:
    """One probability α for each transversion and one, γ, for each transition."""
    moves = {"alpha": "each transversion", "gamma": "a transition (A with G, C with T)"}
    return _kimura("K80", "k80", moves, [0, 0, 1, 1, 1, 1], [0.03, 0.12])


def jc69() -> Model:
    """One probability α for every change of base."""
    return _kimura("JC69", "jc69", {"alpha": "each change of base"}, [0] * 6, [0.05])


class Independence(Model):
    proportions = memoryless = True


def independence(states: Iterable[object] | int) -> Model:
    """Equal rows. The parameters are the probabilities of all states but the last."""
    labels = state_labels(states)
    k = len(labels)
    return Independence(
        "independence",
        code=f"mk.models.independence({labels!r})",
        states=labels,
        parameters=[f"p{i}" for i in range(1, k)],
        meanings=[f"probability of state {label}" for label in labels[:-1]],
        function=_equal_rows,
        bounds=(0, 1),
        example=np.full(k - 1, 1 / k),
        linear=True,
        labels="fixed",
    )


def _equal_rows(theta: Array) -> Array:
    law = _complete(theta)
    return np.repeat(law[..., None, :], law.shape[-1], axis=-2)


class General(Model):
    proportions = free_rows = True

    def gram(self, dP: Array, weights: Array) -> Array:
        """A parameter moves its own entry, and its row's diagonal one."""
        k = len(self.states)
        row = np.arange(k).repeat(k - 1)
        total = (row[:, None] == row) * weights[:, row, row, None]
        total[:, range(len(row)), range(len(row))] += weights[:, ~np.eye(k, dtype=bool)]
        return total


def general(states: Iterable[object] | int) -> Model:
    """Free rows. The parameters are the entries off the diagonal, row by row.

    >>> general("AB").parameters
    ['A→B', 'B→A']
    """
    labels = state_labels(states)
    k = len(labels)
    names = MoveNames(labels) if k > 100 else list(MoveNames(labels))
    return General(
        "general",
        code=f"mk.models.general({labels!r})",
        states=labels,
        parameters=names,
        meanings=["probability of this move"] * len(names),
        function=partial(with_diagonal, k),
        bounds=(0, 1),
        example=np.full(len(names), 0.5 / k),
        linear=True,
        labels="fixed",
    )


_ACROSS = {"alpha": "each move from A or G to C or T", "beta": "each move from C or T to A or G"}


class Kimura(Model):
    substitution = True


def _kimura(
    name: str, function: str, moves: dict[str, str], tied: Sequence[int], example: list[float]
) -> Model:
    """A model in which `tied` says which parameter each of Kimura's six is."""
    a, b, g1, d1, g2, d2 = tied
    cells = [g1, a, a, d1, a, a, b, b, g2, b, b, d2]
    top = [1 / max(cells[i : i + 3].count(j) for i in (0, 3, 6, 9)) for j in range(len(moves))]
    return Kimura(
        name,
        code=f"mk.models.{function}()",
        states=BASES,
        parameters=list(moves),
        meanings=[f"chance of {move}" for move in moves.values()],
        function=partial(_substitutions, cells),
        bounds=[(0, high) for high in top],
        example=example,
        linear=True,
        labels="fixed",
        departure="unequal_transitions" if (g1, d1) == (g2, d2) else "",
    )


def _substitutions(cells: list[int], theta: Array) -> Array:
    return with_diagonal(4, theta[..., cells])


def _complete(shares: Array) -> Array:
    return np.concatenate([shares, 1 - shares.sum(axis=-1, keepdims=True)], axis=-1)


def _law(p: ArrayLike) -> Array:
    try:
        law = np.asarray(p, float)
    except (TypeError, ValueError):
        law = np.empty(0)
    if law.ndim != 1 or len(law) < 2 or not (law > 0).all() or abs(law.sum() - 1) > 1e-9:
        raise ModelError(f"p must be two or more positive probabilities that sum to 1, not {p!r}.")
    return law


def _size(k: object, least: int) -> int:
    size = whole("The number of states", k, least)
    if size > MAX_STATES:
        raise LimitError(f"A model can have {MAX_STATES:,} states, not {size:,}. Merge some.")
    return size


def _numbered(k: int) -> list[str]:
    return [str(i) for i in range(1, k + 1)]


def state_labels(states: Iterable[object] | int) -> list[str]:
    """The labels as text; a number k stands for 1 to k."""
    labels = (
        [str(s) for s in states] if isinstance(states, Iterable) else _numbered(_size(states, 2))
    )
    _size(len(labels), 2)
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise ModelError(f"The state {twice!r} is listed twice. List each state once.")
    return labels
