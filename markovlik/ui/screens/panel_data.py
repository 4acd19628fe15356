"""The panel page's data: the simulated cohort, or the visitor's upload read as visits."""

from typing import Any

import streamlit as st

from markovlik.common import Progress
from markovlik.errors import MarkovlikError
from markovlik.io.questions import NONE, ChoiceError
from markovlik.panel import Panel, example, read_panel
from markovlik.text import several
from markovlik.ui import kit, upload
from markovlik.ui.reading_options import Form, call_arguments

OPTIONS = ("subject", "time", "state", "states", "missing", "merge", "dates", "sheet", "header")
File = tuple[str, bytes]


def load() -> tuple[Panel, str, str]:
    """Draw the data bar. Returns the visits, their Python and their file, or stops with why not."""
    if upload.choose_source({"cohort": "Example: a simulated cohort"}, "cohort") != upload.OWN:
        panel = example.cohort()
        kit.say(f"Simulated data: {panel.description}; time in years.", "note")
        return panel, "panel = mk.panel.example.cohort()", ""
    kept = upload.kept()
    place = 0
    if len(kept.files) > 1:
        names = {i: name for i, (name, _) in enumerate(kept.files)}
        about = "A panel is one table. Choose which of your files holds it."
        place = kit.choice("File", names, key="file", help=about, width=300)
    file = kept.files[place]
    # The answers are shared with the other pages; what is detected and offered is this page's.
    form = Form(f"{kept.form.prefix}_panel", kept.form.values)
    status = st.container()
    fold = st.expander("Change how it is read", icon=":material/tune:", key="reading")
    grouped = st.session_state.get(key := f"{form.prefix}_categorical", [])
    with status, kit.progress("Reading") as progress:
        settings = (kept.serial, place, dict(form.values), grouped)
        outcome, options, form.choices = kit.remember(
            "panel_read", settings, lambda: _read(file, form, grouped, progress)
        )
    form.detected = {"header": None} | (outcome.columns if isinstance(outcome, Panel) else {})
    with status:
        if isinstance(outcome, Panel):
            kit.say(_summary(outcome), "note")
        elif isinstance(outcome, ChoiceError):
            form.ask(outcome)
        else:
            kit.say(str(outcome), "error")
    with fold:
        form.draw()
        columns = list(dict.fromkeys([*form.choices.get("state", []), *grouped]))
        about = "Numeric columns whose values are codes for groups, such as a site's number."
        st.multiselect("Categorical covariates", columns, key=key, help=about, width=300)
        upload.forget_button()
    if not isinstance(outcome, Panel):
        st.stop()
    source = kept.source if len(kept.files) == 1 else repr(file[0])
    arguments = ", ".join([source, *call_arguments(options)])
    return outcome, f"panel = mk.read_panel({arguments})", file[0]


def _read(
    file: File, form: Form, grouped: list[str], progress: Progress
) -> tuple[Panel | MarkovlikError, dict[str, Any], dict[str, list[str]]]:
    """The visits or the error, the options that were used, and the choices to offer."""
    options: dict[str, Any] = {}
    outcome: Panel | MarkovlikError
    columns, sheets = [], []
    try:
        options = {name: value for name, value in form.options().items() if name in OPTIONS}
        options |= {"categorical": grouped} if grouped else {}
        outcome = upload.reader(read_panel)(file, **options, progress=progress)
        columns = [*filter(None, outcome.columns.values()), *outcome.covariates, *outcome.unusable]
        sheets = outcome.sheets
    except MarkovlikError as error:
        outcome = error.with_traceback(None)
        table = upload.peek(file, sheet=options.get("sheet"), header=options.get("header"))
        if table is not None:
            columns, sheets = table.columns, table.sheets
    choices = {"subject": [*columns, NONE], "time": columns, "state": columns}
    return outcome, options, choices | ({"sheet": sheets} if len(sheets) > 1 else {})


def _summary(panel: Panel) -> str:
    roles = ", ".join(f"{role} '{name}'" for role, name in panel.columns.items() if name)
    single = f" With only one visit: {several(panel.n_single, 'subject')}." * bool(panel.n_single)
    return " ".join([f"Read {roles}: {panel.description}.{single}", *panel.notes])
