"""The one way to show a figure: redrawn in place, in the visitor's theme, with its numbers.

`st.plotly_chart` builds its plot anew at every change, which is slow and loses the zoom, and it
reports no clicks on a contour. browser/plot.js redraws a plot that stays mounted.
"""

import html
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from markovlik.plots.style import Figure, to_json
from markovlik.summary import Section, to_csv
from markovlik.ui import assets, kit, save, visits


def plot(
    figure: Figure,
    *,
    key: str,
    alt: str,
    table: pd.DataFrame | Callable[[], pd.DataFrame] | None = None,
    on_pick: Callable[[float, float], None] | None = None,
) -> None:
    """Show a figure, with buttons for SVG and PNG and a fold with its numbers and their CSV.

    Parameters
    ----------
    key : str
        Unique on the page and the same at every rerun. It also names the saved files.
    alt : str
        What the figure shows, for those who cannot see it.
    table : DataFrame or a function that returns one, optional
        The numbers; a function is called only when the fold is open. By default they are read
        from the traces.
    on_pick : function of (x, y), optional
        Called before the rerun when the visitor clicks in the plot or ends a drag. The point that
        `plots.efficiency.contours` marks follows the pointer meanwhile. If `layout.meta.keys` names
        the sliders of the two axes, so does the headline, and those sliders move the point.

    A zoom is the setting `zoom.KEY`. It lasts until the title or given range of an axis changes.
    """
    name, visit = _name(key), visits.current()
    if visit.frame is not None:
        visit.frame["figures"][name] = to_json(figure)
        return

    def sent(event: str) -> Any:
        """None from a figure that the server had taken off the page by then."""
        return st.session_state.get(f"plot_{name}", {}).get(event)

    def picked() -> None:
        if on_pick and (point := sent("pick")):
            on_pick(*point)

    def zoomed() -> None:
        if zoom := sent("zoom"):
            visits.write({f"zoom.{name}": zoom["ranges"] or None})

    def fold() -> None:
        st.session_state[f"numbers_{name}"] = not opened

    opened = st.session_state.get(f"numbers_{name}", False)
    # The count makes the figure new to Streamlit, so that it replaces what frames have drawn.
    data = {"figure": to_json(figure), "alt": alt, "name": name, "frames": visit.frames}
    data |= {"zoom": _zoom(name, figure), "asked": visit.asked["count"]}
    assets.component("plot", "plot")(
        key=f"plot_{name}",
        data=data | {"picks": bool(on_pick), "opened": opened},
        on_pick_change=picked,
        on_fold_change=fold,
        on_zoom_change=zoomed,
    )
    if opened:
        with st.container(), kit.guard():
            table = _read(figure) if table is None else table
            _numbers(name, Section("", table=table() if callable(table) else table))


def wait(key: str) -> None:
    """In a frame, leave this figure as it is, but pale until the slider's release."""
    if (frame := visits.current().frame) is not None:
        frame["figures"][_name(key)] = None


def _name(key: str) -> str:
    """A key as the browser, the URL and saved files have it."""
    return re.sub(r"[\W_]+", "_", key)


def _zoom(name: str, figure: Figure) -> str:
    """The zoomed axes, written as x~0.1~0.4,y~0~1."""
    visit, key = visits.current(), f"zoom.{name}"
    axes = {axis: x for axis, x in figure["layout"].items() if axis[1:5] == "axis"}
    meaning = repr([(axis, x.get("title"), x.get("range")) for axis, x in axes.items()])
    if key in visit.settings and visit.shown.get(key) not in (None, meaning):
        visits.write({key: None})
    visit.shown[key] = meaning
    return visit.settings.get(key, "")


def _numbers(name: str, section: Section) -> None:
    about = "All the numbers of this figure, at full precision."
    save.button("CSV", lambda: to_csv(section.flat()), f"{name}.csv", key=f"csv_{name}", help=about)
    kit.show(section)


def _read(figure: Figure) -> pd.DataFrame:
    """The points of every trace, one to a row, unless the figure lists its `meta.numbers`."""
    layout = figure["layout"]
    if "numbers" in layout.get("meta", {}):
        return pd.DataFrame(layout["meta"]["numbers"])

    def plain(label: object) -> object:
        return html.unescape(re.sub("<[^>]*>", "", label)) if isinstance(label, str) else label

    parts = []
    for trace in figure["data"]:
        columns = {c: np.asarray(trace[c]) for c in "xyz" if c in trace}
        if len(columns) == 3:
            columns["x"], columns["y"] = np.meshgrid(columns["x"], columns["y"])
        part = pd.DataFrame({c: pd.Series(values.ravel()) for c, values in columns.items()})
        parts.append(part.assign(series=trace.get("name", ""))[["series", *columns]])
    titles = {c: plain(layout.get(f"{c}axis", {}).get("title", {}).get("text") or c) for c in "xy"}
    table = pd.concat(parts or [pd.DataFrame()], ignore_index=True).map(plain)
    return table.rename(columns=titles | {"z": "value"})
