"""The bar with the menu of data, the upload box and the paste box."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from markovlik.limits import MAX_FILES, MAX_PASTED_CHARACTERS, MAX_UPLOAD, MB
from markovlik.text import several
from markovlik.ui.upload import sources
from markovlik.ui.upload.sources import OWN, PASTED, NamedBytes, Upload, desk

_FORMATS = """<style>
.st-key-data_bar [data-testid=stFileUploaderDropzoneInstructions] span::before {
  content: "Drop %s. ";
}
.st-key-data_bar [data-testid=stFileUploaderDropzoneInstructions] span { white-space: normal; }
.st-key-data_bar > :has([data-testid=stFileUploader]) { min-width: 16rem; }
</style>"""


class Example(NamedTuple):
    """A menu's label, the Python expression for the data, and a function that gives them."""

    label: str
    code: str
    make: Callable[[], Any]


def draw_bar(offered: Mapping[str, Example], source: Upload | str | None, formats: str) -> None:
    mine, state = desk(), st.session_state
    files, pasted = f"files_{mine.serial}", f"pasted_{mine.serial}"
    uploads = {OWN if x is source else x.mark: x for x in reversed(mine.uploads.values())}
    menu = _labels(uploads)
    if source is None:
        menu[OWN] = "Your file (not loaded)"
    menu |= {key: example.label for key, example in offered.items()}
    state["data"] = source if isinstance(source, str) else OWN
    st.selectbox(
        "Data",
        list(menu),
        format_func=menu.__getitem__,
        key="data",
        on_change=lambda: sources.show(uploads.get(state["data"], state["data"])),
        width=290,
        label_visibility="collapsed",
    )
    st.file_uploader(
        "Your files",
        accept_multiple_files=True,
        key=files,
        on_change=lambda: _receive(in_box(files)),
        label_visibility="collapsed",
        help=f"Drop {formats}.",
    )
    with st.popover("Paste", icon=":material/content_paste:"), st.form("paste", border=False):
        latest = next(iter(uploads.values()), None)
        st.text_area(
            "A sequence, a table or a matrix of counts",
            latest.files[0][1].decode(errors="replace") if latest and latest.pasted else "",
            key=pasted,
            height=180,
            max_chars=MAX_PASTED_CHARACTERS,
            placeholder="sun sun rain sun fog rain rain sun",
            help="Anything that a file could hold. It is not stored, nor put in the link.",
        )
        st.form_submit_button("Read it", type="primary", on_click=lambda: _paste(state[pasted]))
    if uploads or mine.new:
        about = "Remove your files from the server, with all that was computed from them."
        st.button("Forget my data", icon=":material/delete:", on_click=sources.forget, help=about)
    st.html(_FORMATS % formats)


def _labels(uploads: Mapping[str, Upload]) -> dict[str, str]:
    """The menu's entries, the newest first. Later uploads of one name are numbered."""
    labels, seen = {}, Counter[str]()
    for key, upload in reversed(list(uploads.items())):
        seen[upload.label] += 1
        number = f" ({seen[upload.label]})" if seen[upload.label] > 1 else ""
        labels[key] = upload.label + number + ("" if upload.read else " (not read)")
    return {key: labels[key] for key in uploads}


def _paste(text: str) -> None:
    if text.strip():
        _receive([(PASTED, text.encode(errors="replace"))])
    else:
        desk().refusal = "Nothing was pasted. Put a sequence or a table in the box first."


def in_box(key: str) -> list[NamedBytes]:
    """The files in the upload box with this key."""
    return [(x.name, x.getvalue()) for x in st.session_state[key]]


def _receive(files: list[NamedBytes]) -> None:
    if admitted(files):
        sources.receive(files)


def admitted(files: list[NamedBytes]) -> bool:
    """Empty every box, and say whether there are files within the limits."""
    if context := get_script_run_ctx():  # Streamlit would keep its own copy until the visit ends
        context.uploaded_file_mgr.remove_session_files(context.session_id)
    desk().serial += 1
    size = sum(len(content) for _, content in files)
    if len(files) > MAX_FILES or size > MAX_UPLOAD:
        desk().refusal = (
            f"Not loaded: {several(len(files), 'file')} of {size / MB:,.0f} MB. The limit here is "
            f"{MAX_FILES} files and {MAX_UPLOAD // MB} MB; `markovlik fit FILE` takes more."
        )
        return False
    return bool(files)
