"""Using any fitted model or published matrix: its forecast, its score of new data, its simulation.

`name` is the model's in the Python lines.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from markovlik.chains.dynamics.result import FittedChain
from markovlik.data import Data, in_time_order
from markovlik.errors import DataError
from markovlik.io import read, read_typed
from markovlik.limits import MAX_FORECAST_STEPS, MAX_PASTED_CHARACTERS, MAX_SIMULATED_ROWS
from markovlik.plots import prediction as plots
from markovlik.prediction.files import check_rows, reading_options, simulated_csv
from markovlik.prediction.verbs import SequenceFit
from markovlik.summary import Section
from markovlik.text import call
from markovlik.transitions.process import WithTerms
from markovlik.transitions.seasons import Season
from markovlik.transitions.terms import Trend
from markovlik.ui import kit, live, save
from markovlik.ui.downloads import Shown
from markovlik.ui.screens.decoding import SHOWN_ROWS, decoded
from markovlik.ui.screens.term_values import values_of
from markovlik.ui.upload import Loaded, bar, desk, sources
from markovlik.ui.upload.loading import suited

Predictor = SequenceFit | FittedChain

LABEL = "Forecast, score, simulate"
_SHORT_TEXT = 2000
"""Characters of pasted text that the Python lines still spell out."""


def view(model: Predictor, name: str, loaded: Loaded[Any]) -> Shown:
    shown = Shown()
    with kit.guard():
        shown += forecast(model, name)
    left, right = st.columns([1.5, 1], gap="medium")
    with left, st.container(gap="xsmall"), kit.guard():
        shown += score(model, name, loaded)
    with right, st.container(gap="xsmall"), kit.guard():
        shown += simulate(model, name)
    return shown


def forecast(model: Predictor, name: str) -> Shown:
    with st.container(horizontal=True):
        history: str | None
        if isinstance(model, FittedChain):
            history = kit.choice(
                "From", model.states, key="start", width=220, help="The state now."
            )
        else:
            about, empty = "The last states, oldest first, with commas.", "The end of the data"
            typed = kit.text("After", key="after", width=260, help=about, placeholder=empty)
            history = typed.strip() or None
        about = "How many steps to look ahead."
        steps = kit.number("Steps", 1, MAX_FORECAST_STEPS, 10, key="steps", width=160, help=about)
    values = {}
    if isinstance(model, SequenceFit) and isinstance(model.process, WithTerms):
        columns = [x for x in model.process.outside if not isinstance(x, Season | Trend)]
        values = values_of(columns, "ahead", "As noted below")
    with kit.progress("Forecasting"):
        found = kit.remember(
            "forecast",
            (model, history, steps, values),
            lambda: model.forecast_table(history, steps, values),
        )
    (section,), figure = found.sections(), plots.forecast(found)
    known = found.table.dropna(subset="probability").index.get_level_values("step")
    reach = known.max() if len(known) else steps
    last = found.table.loc[reach].sort_values("probability", ascending=False)
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        live.plot(figure, key="forecast", alt=section.text, table=section.flat)
    with right:
        kit.show(Section("", f"{section.text} At step {reach}:", last, section.notes))
    arguments = ", ".join(map(repr, [history, steps, *([values] if values else [])]))
    return Shown([section], {section.text: figure}, [f"print({name}.forecast_table({arguments}))"])


def score(model: Predictor, name: str, loaded: Loaded[Any]) -> Shown:
    kit.show(Section("Score new data"))
    if (given := _new_data(model, loaded)) is None:
        return Shown()
    new, reading = given
    with kit.progress("Scoring"):
        found = kit.remember("score", (model, new), lambda: model.score(new))
    section, *hidden = found.sections()
    said = " ".join([f"Read as {new.description}.", *new.notes])
    kit.say(found.sentence, "answer")
    kit.say(" ".join([said, *section.notes]), "note")
    if (records := len(found.table)) > 1:
        more = [f"The first {SHOWN_ROWS} of {records:,} records."] if records > SHOWN_ROWS else []
        kit.show(Section("", table=found.table.head(SHOWN_ROWS), notes=more))
    figures = {}
    if found.decoding is not None:
        drawn = decoded(found.decoding, "new").figures
        figures = {f"New data. {caption}": figure for caption, figure in drawn.items()}
    sections = [replace(section, notes=[*section.notes, said]), *hidden]
    return Shown(sections, figures, [f"new = {reading}", f"print({name}.score(new))"])


def _new_data(model: Predictor, loaded: Loaded[Any]) -> tuple[Data, str] | None:
    """What was typed or uploaded, whichever came last, and the Python that reads it."""
    fitted, states = _fitted(model), _states(model)
    files, box = desk().new, f"new_files_{desk().serial}"
    written = st.text_area(
        "How likely is a new sequence?",
        key=f"new_sequence_{desk().serial}",
        on_change=_drop,
        max_chars=MAX_PASTED_CHARACTERS,
        placeholder=" ".join(states[:2] * 2),
        help="Type or paste the same states, with a record on each line, and press Ctrl+Enter. A "
        "model with columns or dates needs a file that has them.",
    )
    label = "Or a file, which is read as the fitted data were"
    st.file_uploader(label, accept_multiple_files=True, key=box, on_change=_receive, args=(box,))
    if files:
        names = ", ".join(name for name, _ in files)[:80]
        st.button(kit.literal(f"Remove {names}"), icon=":material/delete:", on_click=_drop)
        given = loaded.form.values(loaded.form.accepted) if loaded.form else {}
        options = reading_options(states, fitted, given)
        return _read(files, options), call("mk.read", sources.python(files), **options)
    if not written.strip():
        return None
    options = {"states": states}
    if fitted is not None and (coding := fitted.detected.get("coding")):
        options["coding"] = coding
    text = repr(written) if len(written) <= _SHORT_TEXT else f"open({sources.PASTED!r}).read()"
    new = kit.remember("new data", (written, options), lambda: read_typed(written, **options))
    return new, call("mk.read_typed", text, **options)


def _receive(box: str) -> None:
    if bar.admitted(files := bar.in_box(box)):
        desk().new = files


def _drop() -> None:
    desk().new = []


def _read(files: list[sources.NamedBytes], options: dict[str, Any]) -> Data:
    job = partial(suited(read, files), files, **options)
    try:
        return kit.compute("Reading", "new data", (files, options), job)
    except DataError as error:
        raise DataError(f"The new file cannot be read as the fitted data were. {error}") from None


def simulate(model: Predictor, name: str) -> Shown:
    kit.show(Section("Simulate data"))
    fitted, shapes = _fitted(model), {"like": "Like the data", "one": "One record"}
    shape, options = "one", dict[str, Any]()
    if in_time_order(fitted):
        about = "Like the data: with their records, times, columns and first states."
        shape = kit.choice("Records", shapes, key="simulate", kind="buttons", help=about)
    with st.container(horizontal=True):
        if shape == "one":
            most = MAX_SIMULATED_ROWS
            options["n"] = kit.number("Symbols", 2, most, 1000, key="simulate.n", width=150)
            options["start"] = kit.choice("First", _states(model), key="simulate.start", width=150)
        elif fitted is not None:
            check_rows(fitted.n_symbols)
        about = "The same seed gives the same data, here and in Python."
        options["rng"] = kit.number("Seed", 0, 10**9, 1, key="simulate.seed", width=150, help=about)
    save.button(
        "Simulated data as CSV",
        lambda: simulated_csv(model.simulate(**options)),
        "simulated.csv",
        key="simulated",
        help="A row for each symbol, with its record, its time and any other columns.",
    )
    return Shown(code=[f"simulated = {call(f'{name}.simulate', **options)}.to_frame()"])


def _fitted(model: Predictor) -> Data | None:
    fit = model.fit if isinstance(model, FittedChain) else model
    return None if fit is None else fit.data


def _states(model: Predictor) -> list[str]:
    return model.states if isinstance(model, FittedChain) else model.data.states
