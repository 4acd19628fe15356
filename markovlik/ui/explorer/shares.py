"""Sliders of shares that make room for each other. The last state has no slider, but the rest."""

import math
from collections.abc import Mapping

LEAST = 0.01
"""What is left to a share that makes room, if there is that much."""


def with_room(shares: Mapping[str, float], moved: str, step: float) -> dict[str, float]:
    """The shares, with all but the `moved` one shrunk in proportion if the last would have nothing.

    >>> with_room({"p1": 0.8, "p2": 0.6}, "p1", 0.01)
    {'p1': 0.8, 'p2': 0.19}
    """
    steps = {key: round(share / step) for key, share in shares.items() if key != moved}
    left = round((1 - shares[moved]) / step)
    if sum(steps.values()) < left:
        return dict(shares)
    least = max(min(round(LEAST / step), left // len(shares)), 1)
    spare, total = max(left - least * len(shares), 0), sum(steps.values())
    shrunk = {key: least + math.floor(spare * count / total) for key, count in steps.items()}
    return dict(shares) | {key: round(count * step, 12) for key, count in shrunk.items()}
