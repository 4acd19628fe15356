"""A button that saves a file.

`st.download_button` makes its file from the run before the click, which is stale if the click also
sent a typed setting, and leaves the file in the server's memory. Here the click is noted, and the
first run that gets to its end makes the file and sends it.
"""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

import streamlit as st

from markovlik.ui import kit, visits

_SCRIPT = """
export default function ({ data }) {
  if ((window.savedClicks ??= new Set()).has(data.click)) return;
  window.savedClicks.add(data.click);
  const href = URL.createObjectURL(new Blob([data.text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: data.name }).click();
  URL.revokeObjectURL(href);
}
"""
_BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel reads a CSV in the computer's old code page, and garbles arrows and accents."""


def button(label: str, make: Callable[[], str], name: str, *, key: str, **looks: Any) -> None:
    """Save the text that `make` gives, as UTF-8 under this name. It is called only on a click."""
    visit = visits.current()

    def ask() -> None:
        visit.saving[key] = uuid4().hex

    st.button(label, key=key, icon=":material/download:", on_click=ask, **looks)
    if click := visit.saving.get(key):
        with kit.guard(), st.spinner("Writing"):
            text = _BYTE_ORDER_MARK + make() if name.endswith(".csv") else make()
            st.components.v2.component("save", js=_SCRIPT)(
                key=f"save_{key}", data={"name": name, "text": text, "click": click}, width=1
            )
