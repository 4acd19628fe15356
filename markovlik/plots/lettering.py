"""The words of a diagram: names that fit their discs, and numbers that cover nothing.

Points of the plane are complex numbers.
"""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from markovlik.common import Array
from markovlik.plots.labels import Label, placed, size_of
from markovlik.plots.style import PAPER, Spec, text

FONTS = (14, 13, 12, 11, 10)
_SMALL, _KEY_LINE, _MARGIN = 12, 16, 4
_LONGEST_IN_KEY = 36


class ArrowLabel(NamedTuple):
    """An arrow's number and its `places`, the best first. It is raised by `lift` pixels."""

    words: str
    places: Array
    lift: int


class Lettering(NamedTuple):
    """A diagram whose drawing spans `extent`, with a disc of this `radius` for each name."""

    names: Sequence[str]
    centres: Array
    radius: float
    numbers: Sequence[ArrowLabel]
    extent: complex

    def layout(self, width: int, height: int) -> Spec:
        """The annotations for a figure at least so wide, and the room that they need.

        Where the names do not fit, the discs hold their first letters or a number, over a key.
        """
        room = complex(width, height) - 2 * _MARGIN * (1 + 1j)
        scale = min(room.real / self.extent.real, room.imag / self.extent.imag)
        diameter = 2 * self.radius * scale
        shown, font = _fitted(self.names, diameter) or _shortened(self.names, diameter)
        notes: list[Spec] = [
            {"x": at.real, "y": at.imag, "text": text(name).replace("\n", "<br>")}
            | {"font": {"size": font}, "name": "state"}
            for at, name in zip(self.centres, shown, strict=True)
        ]
        notes += self._numbers(scale, [size_of(name, font, 0) for name in shown])
        if key := _key(self.names, shown, room.real):
            below = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0, "yanchor": "top"}
            notes.append(below | {"text": "<br>".join(map(text, key)), "font": {"size": _SMALL}})
        margin = dict.fromkeys("lrt", _MARGIN) | {
            "b": _MARGIN + _KEY_LINE * len(key),
            "autoexpand": False,
        }
        notes = [note | {"borderpad": 0, "borderwidth": 0} for note in notes]
        return {"annotations": notes, "margin": margin, "height": height + _KEY_LINE * len(key)}

    def _numbers(self, scale: float, taken: Sequence[complex]) -> list[Spec]:
        """A number for which there is no room shows only on pointing."""
        names = [
            Label(size, scale * at) for size, at in zip(taken, self.centres[:, None], strict=True)
        ]
        labels = [
            Label(size_of(x.words, _SMALL), scale * x.places + 1j * x.lift) for x in self.numbers
        ]
        chosen = placed([*names, *labels])[len(names) :]
        return [
            {"x": places[at].real, "y": places[at].imag, "text": words, "font": {"size": _SMALL}}
            | ({"yshift": lift} if lift else {"bgcolor": PAPER})
            for (words, places, lift), at in zip(self.numbers, chosen, strict=True)
            if at is not None
        ]


def _fits(words: str, font: int, diameter: float) -> bool:
    """Whether the letters, which fill less than the height of their lines, lie inside the disc."""
    return abs(size_of(words, font, 0) - 0.5j * font) <= diameter


def _fitted(names: Sequence[str], diameter: float) -> tuple[list[str], int] | None:
    """The names in lines that fit, and the largest font that allows it."""
    for font in FONTS:
        wrapped = [
            min(_wrappings(name), key=lambda words: abs(size_of(words, font, 0))) for name in names
        ]
        if all(_fits(words, font, diameter) for words in wrapped):
            return wrapped, font
    return None


def _wrappings(name: str) -> list[str]:
    widths = (len(name) // lines + 2 for lines in (1, 2, 3))
    return [textwrap.fill(name, width, break_long_words=False) or name for width in widths]


def _shortened(names: Sequence[str], diameter: float) -> tuple[list[str], int]:
    """The most first letters that fit and tell the names apart; failing that, numbers."""
    for letters in range(8, 0, -1):
        short = [x if len(x) <= letters + 1 else f"{x[:letters].rstrip()}." for x in names]
        if len(set(short)) == len(names) and (found := _fitted(short, diameter)):
            return found
    if max(map(len, names)) <= 3:
        return list(names), FONTS[-1]
    numbers = [name if name == "⋯" else str(i) for i, name in enumerate(names, 1)]
    return _fitted(numbers, diameter) or (numbers, FONTS[-1])


def _key(names: Sequence[str], shown: Sequence[str], width: float) -> list[str]:
    """Lines that say what each shortened name stands for."""
    lines: list[str] = []
    for name, short in zip(names, shown, strict=True):
        if "".join(name.split()) == "".join(short.split()):
            continue
        half = _LONGEST_IN_KEY // 2
        full = name if len(name) <= _LONGEST_IN_KEY else f"{name[:half]}…{name[-half:]}"
        entry = " ".join(f"{short} = {full}".split())
        if lines and size_of(f"{lines[-1]};  {entry}", _SMALL).real <= width:
            lines[-1] += f";  {entry}"
        else:
            lines.append(entry)
    return lines
