"""`load`, which serves every page for data, whatever its reader."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from markovlik.chains.dynamics.result import FittedChain, fitted_chain
from markovlik.errors import LimitError, MarkovlikError
from markovlik.io import CODINGS, LAYOUTS, ChoiceError, ProbabilitiesError
from markovlik.io.loading import read_table
from markovlik.io.questions import NONE
from markovlik.limits import MB
from markovlik.summary import Section
from markovlik.text import call, listed, several
from markovlik.ui import kit
from markovlik.ui.upload import sources
from markovlik.ui.upload.bar import Example, draw_bar
from markovlik.ui.upload.elsewhere import elsewhere
from markovlik.ui.upload.options import Form, arguments
from markovlik.ui.upload.questions import ONWARD, ROWS, ask, preview
from markovlik.ui.upload.sources import OWN, NamedBytes, Upload, desk

T = TypeVar("T")
OptionValues = tuple[Mapping[str, Any], Mapping[str, list[str]]]
"""By option, the value that was detected and the values that it could take."""

_PEEK = 5 * MB
"""A refused file up to this size is parsed again, for the names of its columns."""
_LARGE = 2 * MB
"""Past this size, parsing would hold up other visitors for longer than a process takes to start."""
_NOTES = 3
"""The notes on a reading that are shown above its fold."""


class Reader(NamedTuple, Generic[T]):
    """How a page reads files. The form has a control for each option of `function`.

    Attributes
    ----------
    function : one of the library's readers. It takes `progress`, and its result has `notes`.
    variable : the name of its result in the Python lines.
    describe : says in a sentence or two what was read.
    offers : by option, what was detected and what else could be chosen.
    together : whether it reads several files at once.
    preview : the table's first rows as text, if they are known, and what some records became.
    matrices : whether the page takes a matrix of probabilities, as a `FittedChain`.
    pending : what must be settled about data that could be read, before they are analysed.
    formats : what the upload box asks for.
    """

    function: Callable[..., T]
    variable: str
    describe: Callable[[T], str]
    offers: Callable[[T], OptionValues] = lambda _: ({}, {})
    together: bool = False
    preview: Callable[[T], tuple[pd.DataFrame | None, list[str]]] = lambda _: (None, [])
    matrices: bool = False
    pending: Callable[[T], ChoiceError | None] = lambda _: None
    formats: str = "a CSV, Excel, Stata, SPSS or R file"


@dataclass(frozen=True)
class Loaded(Generic[T]):
    """What the bar gives a page.

    Attributes
    ----------
    data : the same object until the files or their options change, so it can key a cache.
    code : the line of Python that reads them.
    reading : how they were read, for the downloads.
    key : their name in a URL.
    name, form : an upload's name and the controls of its reading. An example has neither.
    """

    data: T
    code: str
    reading: Section
    key: str = OWN
    name: str = ""
    form: Form | None = None

    def link(self, page: str, label: str, settings: Mapping[str, object] | None = None) -> None:
        """A link to another page for the same data."""
        kit.link(page, label, {"data": self.key, **(settings or {})}, icon=ONWARD)


@dataclass
class _Reading:
    """What a reader last made of an upload. What it offered outlives an error."""

    asked: object = None
    outcome: Any = None
    detected: Mapping[str, Any] = field(default_factory=dict)
    choices: Mapping[str, list[str]] = field(default_factory=dict)
    head: pd.DataFrame | None = None
    lines: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return isinstance(self.outcome, MarkovlikError)


def load(reader: Reader[T], offered: Mapping[str, Example], default: str) -> Loaded[T]:
    """Draw the bar across the page, say what was read, and return it.

    Call it before the controls that depend on the data. Where there is nothing to analyse, the
    page stops here with the reason or the reader's question.
    """
    with st.container(gap="xsmall"):
        bar = st.container(horizontal=True, vertical_alignment="center", key="data_bar")
        # What comes and goes has a place of its own, so that the form below it is never rebuilt.
        with (above := st.container(gap="xsmall")):
            _try_new(reader)
            source = sources.current(list(offered), default)
            if isinstance(source, Upload):
                files = _files(reader, source)
                reading = _read(reader, source, files)
                if not reading.failed:
                    sources.accept(source)
            with bar:
                draw_bar(offered, source, reader.formats)
            if desk().refusal:
                kit.say(desk().refusal, "error")
            if source is None:
                _ask_for_file()
        if isinstance(source, Upload):
            return _uploaded(reader, source, files, reading, above)
        data: Any = offered[source].make()
        code = f"{reader.variable} = {offered[source].code}"
        said = " ".join([reader.describe(data), *data.notes])
        with above:
            kit.say(said, "note")
        return Loaded(data, code, Section("Reading", said, notes=[code]), source)


def _try_new(reader: Reader[Any]) -> None:
    """Turn to files that have just come, unless they fail where earlier ones were read."""
    mine = desk()
    if (upload := mine.arriving) is None:
        return
    reading = _read(reader, upload, upload.files if reader.together else upload.files[:1])
    mine.arriving, outcome = None, reading.outcome
    st.session_state["reading"] = False
    earlier = any(other.read for other in mine.uploads.values())
    if earlier and reading.failed and not isinstance(outcome, ChoiceError):
        mine.refusal = (
            f"{outcome}\nYour earlier data are kept. To read the new data in another way, choose "
            "them in the menu."
        )
    else:
        sources.show(upload)


def _ask_for_file() -> NoReturn:
    kit.say(
        "This view needs your own data, which a link does not hold. A reload or a long break in "
        "the connection also removes them. Upload the file or paste it, and the settings in the "
        "address are applied.",
        "info",
    )
    st.stop()


def _files(reader: Reader[Any], upload: Upload) -> list[NamedBytes]:
    if reader.together or len(upload.files) == 1:
        return upload.files
    about = "This page reads one table. Choose which of your files holds it."
    names = {i: name for i, (name, _) in enumerate(upload.files)}
    return [upload.files[kit.choice("File", names, key="file", help=about, width=300)]]


def _uploaded(
    reader: Reader[T],
    upload: Upload,
    files: list[NamedBytes],
    reading: _Reading,
    above: DeltaGenerator,
) -> Loaded[T]:
    """Say in `above` what was read, and draw the fold with the form."""
    accepted, outcome = inspect.signature(reader.function).parameters, reading.outcome
    prefix = f"read_{upload.mark}_{reader.variable}"
    form = Form(prefix, upload.options, accepted, reading.detected, reading.choices)
    matrix, said, notes = isinstance(outcome, FittedChain), "", []
    with above:
        if isinstance(outcome, ChoiceError):
            ask(form, outcome)
        elif reading.failed:
            kit.say(str(outcome), "error")
        else:
            said, notes = (_describe if matrix else reader.describe)(outcome), outcome.notes
            more = f"{several(len(notes) - _NOTES, 'more note')} below." if notes[_NOTES:] else ""
            first = " ".join(filter(None, [said, *notes[:_NOTES], more]))
            kit.say("\n".join([first, *reading.lines[:1]]), "note")
        if sources.unapplied(upload):
            kit.say("The link was made for another file, so its settings were not applied.", "info")
            st.button("Apply them to this file", on_click=sources.apply_link, args=(upload,))
    if reading.failed:
        st.session_state["reading"] = True
    # A new table's first rows stay in view, above the fold, until the visitor is content.
    checking = reading.head is not None and not reading.failed and sources.is_new(upload)
    if checking:
        with above.container(border=True, gap="xsmall"):
            shown = preview(form, reading.head, reading.lines)
            st.button("Looks right", icon=":material/check:", on_click=_content, args=(upload,))
    about = "Change how it is read"
    with st.expander(about, icon=":material/tune:", key="reading", on_change="rerun"):
        with st.container():
            if notes[_NOTES:]:
                kit.say(" ".join(notes[_NOTES:]), "note")
            if not checking:
                shown = preview(form, reading.head, reading.lines)
        form.draw(without=shown)
    if matrix and not reader.matrices:
        kit.say("This page needs observations or counts, not probabilities.", "info")
        kit.link("fit", "Explore the chain", {"data": OWN}, icon=ONWARD)
        st.stop()
    if reading.failed:
        st.stop()
    variable, function = ("chain", fitted_chain) if matrix else (reader.variable, reader.function)
    given = call(f"mk.{function.__name__}", sources.python(files), **form.values(accepted))
    code = f"{variable} = {given}"
    name = upload.label if reader.together or upload.pasted else files[0][0]
    section = Section("Reading", said, notes=[*reading.lines, *notes, code])
    return Loaded(outcome, code, section, OWN, name, form)


def _content(upload: Upload) -> None:
    upload.accepted = True


def _describe(chain: FittedChain) -> str:
    states = f"{several(len(chain.states), 'state')}: {listed(chain.states)}"
    return f"A matrix of probabilities; {states}."


def suited(function: Callable[..., T], files: list[NamedBytes]) -> Callable[..., T]:
    """A reading function, which for large files runs in another process."""
    large = sum(len(content) for _, content in files) > _LARGE
    return partial(elsewhere, function) if large else function


def _read(reader: Reader[Any], upload: Upload, files: list[NamedBytes]) -> _Reading:
    """Read the files, unless they were last read with the same options."""
    reading: _Reading = upload.readings.setdefault(reader.function, _Reading())
    accepted = inspect.signature(reader.function).parameters
    asked = (files, {name: text for name, text in upload.options.items() if name in accepted})
    if reading.asked == asked:
        return reading
    reading.asked, reading.outcome, reading.lines = None, None, []
    function = suited(reader.function, files)
    try:
        options = arguments(upload.options, accepted)
        with kit.progress("Reading") as progress:
            source = files if reader.together else files[0]
            reading.outcome = function(source, **options, progress=progress)
        reading.detected, reading.choices = reader.offers(reading.outcome)
        reading.head, reading.lines = reader.preview(reading.outcome)
        reading.outcome = reader.pending(reading.outcome) or reading.outcome
    except ProbabilitiesError as error:
        reading.outcome, reading.choices = fitted_chain(error), {"layout": LAYOUTS}
        reading.head = None
    except MarkovlikError as error:
        reading.outcome = error.with_traceback(None)
        _offer_remedies(reading, error, files[0])
    reading.asked = asked
    return reading


def _offer_remedies(reading: _Reading, error: MarkovlikError, file: NamedBytes) -> None:
    """Give a refused file's controls something to choose from."""
    if isinstance(error, ChoiceError) and error.head is not None:
        reading.head = error.head
    elif reading.head is None and len(file[1]) <= _PEEK and not isinstance(error, LimitError):
        with suppress(MarkovlikError):
            table = read_table(file)
            reading.head = pd.DataFrame(table.cells[:ROWS], columns=table.columns)
    names = [] if reading.head is None else list(reading.head.columns)
    columns = {"subject": [*names, NONE], "time": [*names, NONE], "state": names} if names else {}
    reading.choices = reading.choices or {"layout": LAYOUTS, "coding": CODINGS} | columns
    if isinstance(error, ChoiceError):
        offered = [x for x in error.choices if isinstance(x, str)]
        known = reading.choices.get(error.option, [])
        reading.choices = {**reading.choices, error.option: [*dict.fromkeys([*offered, *known])]}
