"""A token that hops between sun and rain, along a path that the library drew.

browser/hop.js tallies the moves as it plays them, to the numbers of `mk.teaching.running`. To send
that table with each frame of a held slider would take ninety times as many bytes as the path.
"""

import json

import numpy as np

from markovlik.common import Array
from markovlik.numerics.chain import stationary
from markovlik.ui import assets, visits


def show(days: Array, P: Array, *, key: str) -> None:
    """Play `days` of "sun" and "rain" beside the `P` that made them. It follows a held slider."""
    path = "".join(np.where(days == "rain", "1", "0"))
    record = json.dumps({"path": path, "P": P.tolist(), "pi": stationary(P)[0]})
    visit = visits.current()
    if visit.frame is not None:
        visit.frame["figures"][key] = record
    else:
        # The count makes the record new to Streamlit, so that it replaces what frames have drawn.
        data = {"record": record, "name": key, "frames": visit.frames}
        assets.component("hop", "hop")(key=f"player_{key}", data=data)
