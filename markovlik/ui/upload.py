"""The bar that loads data: an example, uploaded files or pasted text.

A visitor's files, and how they are to be read, are kept in that visitor's session and follow them
from page to page. Only the choice of an example goes into the URL, as `data`.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from markovlik import examples
from markovlik.data import Data
from markovlik.errors import LimitError, MarkovlikError
from markovlik.io import ChoiceError, UnevenTimesError, read
from markovlik.io.table import Table, read_table
from markovlik.limits import MAX_FILES, MAX_PASTED_CHARACTERS, MAX_UPLOAD, MB
from markovlik.text import listed, several
from markovlik.ui import kit, turns
from markovlik.ui.reading_options import Form, call_arguments

T = TypeVar("T")
PASTED = "pasted.txt"
OWN = "own"
_PEEK = 5 * MB
_LARGE = 2 * MB
"""Past this size, parsing would hold up other visitors for longer than a process takes to start."""
_NOTES_SHOWN = 6
_FORMATS = """<style>
.st-key-data_bar [data-testid=stFileUploaderDropzoneInstructions] span::before {
  content: "Drop FASTA, FASTQ, GenBank, CSV, Excel or text, one file or several. ";
}
.st-key-data_bar [data-testid=stFileUploaderDropzoneInstructions] span { white-space: normal; }
.st-key-data_bar > :has([data-testid=stFileUploader]) { min-width: 16rem; }
</style>"""


class Example(NamedTuple):
    """A menu's label, the Python expression for the data, and a function that gives them."""

    label: str
    code: str
    make: Callable[[], Data]


EXAMPLES = {
    "onegin": Example(
        "Example: Markov's Onegin counts", "mk.examples.onegin()", cache(examples.onegin)
    ),
    "mitochondrion": Example(
        "Example: human mitochondrion", "mk.examples.mitochondrion()", cache(examples.mitochondrion)
    ),
}


class Loaded(NamedTuple):
    """The data, the line `data = ...` that gives them in Python, and whether they are the user's.

    `data` is the same object until the files or their options change, so it can key a cache.
    """

    data: Data
    code: str
    own: bool


@dataclass
class Upload:
    """One visitor's files, with the options of `mk.read` and the outcome of the last reading."""

    files: list[tuple[str, bytes]] = field(default_factory=list)
    serial: int = 0
    form: Form = field(default_factory=Form)
    refusal: str = ""
    read_with: dict[str, Any] | None = None
    outcome: Data | MarkovlikError | None = None

    @property
    def label(self) -> str:
        names = [name for name, _ in self.files]
        return "Your pasted text" if names == [PASTED] else ", ".join(names)[:80]

    @property
    def source(self) -> str:
        """The first argument of `mk.read`, as Python."""
        names = [name for name, _ in self.files]
        if names == [PASTED] and len(content := self.files[0][1]) <= 2000:
            return repr(content)
        return repr(names[0] if len(names) == 1 else names)


def kept() -> Upload:
    """This visitor's upload, which has no files at first."""
    upload: Upload = st.session_state.setdefault("_upload", Upload())
    return upload


def choose_source(labels: Mapping[str, str], default: str) -> str:
    """A menu of examples, the upload box and the paste box. Returns an example's key, or OWN.

    The files are then in `kept().files`, as (name, content).
    """
    upload = kept()
    menu = ({OWN: upload.label} if upload.files else {}) | dict(labels)
    st.html(_FORMATS)
    with st.container(horizontal=True, vertical_alignment="center", gap="small", key="data_bar"):
        chosen = kit.choice(
            "Data",
            menu,
            OWN if upload.files else default,
            key="data",
            keep=True,
            width=300,
            label_visibility="collapsed",
            help="An example, or what you last uploaded or pasted.",
        )
        box = f"files_{upload.serial}"
        st.file_uploader(
            "Your files",
            accept_multiple_files=True,
            key=box,
            on_change=lambda: _keep([(x.name, x.getvalue()) for x in st.session_state[box]]),
            label_visibility="collapsed",
            help="FASTA, FASTQ, GenBank, CSV, Excel or text. Choose several to read them together.",
        )
        with st.popover("Paste", icon=":material/content_paste:"), st.form("paste", border=False):
            st.text_area(
                "A sequence, a table or a matrix of counts",
                upload.files[0][1].decode() if upload.label == "Your pasted text" else "",
                key=f"pasted_{upload.serial}",
                height=180,
                max_chars=MAX_PASTED_CHARACTERS,
                placeholder="sun sun rain sun fog rain rain sun",
                help="Anything that a file could hold. It is not stored, nor put in the link.",
            )
            st.form_submit_button(
                "Read it",
                type="primary",
                on_click=lambda: _keep(
                    [(PASTED, st.session_state[f"pasted_{upload.serial}"].encode(errors="replace"))]
                ),
            )
    if upload.refusal:
        kit.say(upload.refusal, "warning")
        upload.refusal = ""
    return chosen


def load_data(default: str = "onegin", more: Mapping[str, Example] | None = None) -> Loaded:
    """Draw the bar across the page, say what was read, and return it.

    `default` is the example that the page opens on, and `more` adds examples of its own. Where the
    files cannot be read, the page stops here with the reason or the reader's question.
    """
    offered = EXAMPLES | dict(more or {})
    chosen = choose_source({key: example.label for key, example in offered.items()}, default)
    if chosen != OWN:
        data = offered[chosen].make()
        kit.say(" ".join([_summary(data), *data.notes]), "note")
        return Loaded(data, f"data = {offered[chosen].code}", False)
    upload = kept()
    outcome = _read(upload)
    if isinstance(outcome, Data):
        notes = outcome.notes[:_NOTES_SHOWN]
        if rest := len(outcome.notes) - len(notes):
            notes.append(f"The report has {several(rest, 'more note')}.")
        kit.say(" ".join([f"Layout: {outcome.layout}.", _summary(outcome), *notes]), "note")
    elif isinstance(outcome, ChoiceError):
        upload.form.ask(outcome)
    else:
        kit.say(str(outcome), "info" if isinstance(outcome, UnevenTimesError) else "error")
        if isinstance(outcome, UnevenTimesError):
            kit.link("panel", "Fit this file on the panel page", icon=":material/arrow_forward:")
    with st.expander("Change how it is read", icon=":material/tune:", key="reading"):
        upload.form.draw()
        forget_button()
    if not isinstance(outcome, Data):
        st.stop()
    arguments = ", ".join([upload.source, *call_arguments(upload.form.options())])
    return Loaded(outcome, f"data = mk.read({arguments})", True)


def reader(function: Callable[..., T]) -> Callable[..., T]:
    """A reading function, made to run in another process if this visitor's upload is large."""
    large = sum(len(content) for _, content in kept().files) > _LARGE
    return partial(turns.elsewhere, function) if large else function


def forget_button() -> None:
    st.button("Forget my data", on_click=_keep, args=([],), help="Remove it from the server.")


def _summary(data: Data) -> str:
    text = f"{data.description}; {several(len(data.states), 'state')}: {listed(data.states)}."
    return text[0].upper() + text[1:]


def _keep(files: list[tuple[str, bytes]]) -> None:
    """Replace the visitor's files. The new serial empties the boxes and every override."""
    upload, size = kept(), sum(len(content) for _, content in files)
    upload.serial += 1
    if len(files) > MAX_FILES or size > MAX_UPLOAD:
        upload.refusal = (
            f"Not loaded: {several(len(files), 'file')} of {size / MB:,.0f} MB. The limit here is "
            f"{MAX_FILES} files and {MAX_UPLOAD // MB} MB; `markovlik fit FILE` takes more."
        )
        return
    st.session_state["_upload"] = Upload(files, upload.serial, Form(f"read{upload.serial}"))
    st.session_state.pop("_remembered", None)
    st.session_state.pop("data", None)  # or the menu would go on showing the old file's name
    kit.go({"data": None})


def _read(upload: Upload) -> Data | MarkovlikError | None:
    """Read the files unless they were already read with these options."""
    form = upload.form
    if upload.read_with == form.values:
        return upload.outcome
    upload.read_with = upload.outcome = None
    try:
        with kit.progress("Reading") as progress:
            upload.outcome = reader(read)(upload.files, **form.options(), progress=progress)
        form.learn(upload.outcome)
    except MarkovlikError as error:
        upload.outcome = error.with_traceback(None)
        wanted = not form.choices and not isinstance(error, LimitError)
        if wanted and (table := peek(upload.files[0])) is not None:
            form.offer_columns(table.columns)
    upload.read_with = dict(form.values)
    return upload.outcome


def peek(file: tuple[str, bytes], **options: Any) -> Table | None:
    """A refused file as a bare table, for the names of its columns, if it is small and is one."""
    if len(file[1]) <= _PEEK:
        with suppress(MarkovlikError):
            return read_table(file, **options)
    return None
