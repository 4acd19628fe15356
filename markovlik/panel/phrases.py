"""The phrases that say where and when a panel fit's numbers hold.

Each begins with a space, or is empty where the model makes it needless.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from markovlik.data.visits import UNITS, Panel
from markovlik.panel.model import RateModel
from markovlik.transitions.seasons import Season


def units(panel: Panel) -> str:
    """What follows a length of time."""
    return f" {panel.unit}s" if panel.unit in UNITS else ""


def setting(values: Mapping[str, Any]) -> str:
    """The values of the covariates."""
    parts = [f"{name} = {x if isinstance(x, str) else f'{x:.5g}'}" for name, x in values.items()]
    return f" at {', '.join(parts)}" if parts else ""


def period(model: RateModel, time: float, *, chosen: bool) -> str:
    """When the rates at `time` hold. Unless it was `chosen`, a season stands at its average."""
    cuts, clocks = model.cuts, model.clocks.values()
    seasons = [isinstance(clock, Season) for clock in clocks]
    if clocks and chosen:
        return f" at time {time:g}"
    if clocks:
        first = "" if all(seasons) and not len(cuts) else f" at time {time:g}"
        return first + (" at the season's average" if any(seasons) else "")
    i = int(np.searchsorted(cuts, time, side="right"))
    since = f" from time {cuts[i - 1]:g}" if i else ""
    return since + (f" before time {cuts[i]:g}" if i < len(cuts) else "")
