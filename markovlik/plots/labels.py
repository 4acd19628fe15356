"""Places for labels, such that none covers another.

A figure does not know how large it will be drawn. So labels are placed in pixels for the least size
that it may have, and on any larger one they only move apart. The dashboard shows a figure that is
under `WIDE` pixels with the changes of layout in its `meta.narrow`.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from markovlik.common import Array

WIDE, NARROW = 520, 288
"""The least width of a figure in pixels: as it is laid out by default, and on a phone."""
_LINE = 1.3
_NONE = np.empty(0, complex)


class Label(NamedTuple):
    """The `size` of its box and the `places` that its middle may have, the best first.

    Points are x + iy in pixels. The box must hold none of the points to `avoid`.
    """

    size: complex
    places: Array
    avoid: Array = _NONE


def size_of(words: str, font: float, padding: float = 1) -> complex:
    """The box of some lines of text, as width + i height, in a sans-serif at least as wide as ours.

    >>> size_of("mill", 10, 0), size_of("a\\nb", 10, 0)
    ((19+13j), (6+26j))
    """

    def ems(letter: str) -> float:
        if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
            return 1
        if letter in "ijl.,:' ":
            return 0.3
        return 0.75 if letter.isupper() else 0.6

    lines = words.split("\n")
    width = round(font * max(sum(map(ems, line)) for line in lines), 6)
    return complex(width + 2 * padding, _LINE * font * len(lines) + 2 * padding)


def placed(labels: Sequence[Label]) -> list[int | None]:
    """For each label in turn, which of its places is the first that is clear; None if none is.

    >>> one = Label(20 + 10j, np.array([0, 15, 30]))
    >>> placed([one, one, one])
    [0, 2, None]
    """
    middles, sizes, chosen = _NONE, _NONE, list[int | None]()
    for size, places, avoid in labels:
        gaps = places[:, None] - np.append(middles, avoid)
        needed = (size + np.append(sizes, np.zeros(len(avoid)))) / 2
        covers = (np.abs(gaps.real) < needed.real) & (np.abs(gaps.imag) < needed.imag)
        clear = np.flatnonzero(np.isfinite(places) & ~covers.any(axis=1))
        chosen.append(int(clear[0]) if len(clear) else None)
        if len(clear):
            middles, sizes = np.append(middles, places[clear[0]]), np.append(sizes, size)
    return chosen


def on_curves(curves: Array, names: Sequence[str], panel: complex, font: float) -> list[int] | None:
    """The point of each curve that takes its name. None unless all can be told from the others.

    `curves` holds x + iy as shares of the `panel`, whose size is in pixels. A name must lie inside
    the panel's sides, with no other curve through its box.

    >>> x = np.linspace(0, 1, 11)
    >>> on_curves(np.array([x, x + 1j * x]), ["flat", "rising"], 400 + 200j, 13)
    [9, 9]
    >>> on_curves(np.array([x, x + 0.02j * x]), ["flat", "rising"], 400 + 200j, 13) is None
    True
    """
    points = curves.real * panel.real + 1j * curves.imag * panel.imag
    between = np.linspace(points[:, :-1], points[:, 1:], 4, endpoint=False, axis=-1)
    labels, orders = [], []
    for i, (own, name) in enumerate(zip(points, names, strict=True)):
        size = size_of(name, font, padding=3)
        gaps = np.abs(np.delete(points, i, axis=0).imag - own.imag)
        order = np.argsort(-np.fmin.reduce(gaps, axis=0, initial=np.inf), kind="stable")
        order = order[np.abs(own.real[order] - panel.real / 2) <= (panel.real - size.real) / 2]
        labels.append(Label(size, own[order], np.delete(between, i, axis=0).ravel()))
        orders.append(order)
    chosen = placed(labels)
    found = [int(order[at]) for order, at in zip(orders, chosen, strict=True) if at is not None]
    return found if len(found) == len(names) else None
