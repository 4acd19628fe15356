"""Parameter names made on demand: the general model on 2,000 states has four million."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any


def move_place(a: Any, b: Any, k: int) -> Any:
    """The place of each move a→b among the entries off the diagonal, row by row."""
    diagonal_passed = b > a
    return a * (k - 1) + b - diagonal_passed


class MoveNames(Sequence[str]):
    """ "a→b" for each entry off the diagonal, row by row.

    >>> names = MoveNames(["x", "y", "z"])
    >>> names[3], names.index("z→y"), "x→x" in names, names[:2]
    ('y→z', 5, False, ['x→y', 'x→z'])
    """

    def __init__(self, labels: list[str]) -> None:
        self.labels, self.places = labels, {label: i for i, label in enumerate(labels)}

    def __len__(self) -> int:
        return len(self.labels) * (len(self.labels) - 1)

    def __iter__(self) -> Iterator[str]:
        return (f"{a}→{b}" for a in self.labels for b in self.labels if a != b)

    def __getitem__(self, at: Any) -> Any:
        found = range(len(self))[at]
        if isinstance(found, range):
            return [self[i] for i in found]
        a, b = divmod(found, len(self.labels) - 1)
        if b >= a:  # past the diagonal
            b += 1
        return f"{self.labels[a]}→{self.labels[b]}"

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._find(name))

    def index(self, value: Any, start: int = 0, stop: int = -1) -> int:
        [place, *_] = self._find(value)
        return place

    def _find(self, name: str) -> list[int]:
        cuts = (i for i, sign in enumerate(name) if sign == "→")
        pairs = ((self.places.get(name[:i]), self.places.get(name[i + 1 :])) for i in cuts)
        return [
            move_place(a, b, len(self.labels))
            for a, b in pairs
            if a is not None and b is not None and a != b
        ]


class PairNames(Sequence[str]):
    """ "a↔b" for each pair of states in order, but for the last with itself.

    >>> list(PairNames(["x", "y", "z"]))
    ['x↔x', 'x↔y', 'x↔z', 'y↔y', 'y↔z']
    """

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels) * (len(self.labels) + 1) // 2 - 1

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, at: Any) -> Any:
        return self._names[at]

    @cached_property
    def _names(self) -> list[str]:
        return [f"{a}↔{b}" for a, b in combinations_with_replacement(self.labels, 2)][:-1]
