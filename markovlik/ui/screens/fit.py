"""The parts of the fit page. Each view draws itself and returns what the downloads add."""

from dataclasses import replace
from typing import Any, Literal

import streamlit as st

from markovlik.analysis.distance import Distance
from markovlik.analysis.ranking import suitable_models
from markovlik.analysis.result import Analysis, default_model
from markovlik.chains.result import SHORT
from markovlik.data import Data
from markovlik.errors import LimitError, NoEstimateError
from markovlik.io import read
from markovlik.limits import (
    MAX_FORECAST_STEPS,
    MAX_MODEL_PARAMETERS,
    MAX_PASTED_CHARACTERS,
    MAX_PROFILED_PARAMETERS,
)
from markovlik.models import Model
from markovlik.models.base import symbol
from markovlik.plots import chain as chain_plots
from markovlik.plots import fit as plots
from markovlik.summary import Section
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.models import NAMES
from markovlik.ui.own_model import UNIT, Preset, typed_model
from markovlik.ui.own_model import settings as preset_settings
from markovlik.ui.upload import Loaded, call_arguments, desk

MOST_PROFILED_STATES = MOST_TYPED = 12
QUICK = 400
"""Parameters up to which PL and QL are fitted without being asked for."""
_LABELS = NAMES | {"reflecting_walk": NAMES["walk"]}
_TINTS: dict[str, Literal["success", "warning", "info"]] = {
    "holds": "success",
    "doubtful": "warning",
    "fails": "warning",
    "unchecked": "info",
}


def choose_model(data: Data, default: str | None = None, **options: Any) -> tuple[Model, str]:
    """A menu of the models that suit the data. Gives the model, and the Python that builds it."""
    offered = kit.remember("suitable", (data,), lambda: suitable_models(data))
    name = kit.choice(
        "Model",
        {name: _LABELS[name] for name in [*offered, "own"]},
        default or default_model(data),
        key="model",
        help="Only models that suit these states are listed. Kimura's need the bases of DNA or "
        "RNA; a walk needs ordered states and only steps to a neighbour.",
        **options,
    )
    if name in ("general", "independence"):
        return offered[name], f"mk.models.{name}(data.states)"
    if name == "own" and len(data.states) <= MOST_TYPED:
        st.button(
            f"Start from {len(data.states)} states",
            help="Fill the box with a model of the data's size, in which every move has chance a.",
            on_click=kit.go,
            args=(_template(len(data.states)),),
        )
    model = typed_model() if name == "own" else offered[name]
    return model, model.code


def _template(k: int) -> dict[str, object]:
    rows = (", ".join("rest" if i == j else "a" for j in range(k)) for i in range(k))
    return preset_settings(Preset("", "\n".join(rows), {"a": UNIT}))


def offer_distance(loaded: Loaded[Data]) -> None:
    """For an uploaded alignment, the choice of two records to compare."""
    if loaded.form and "sites" in loaded.form.choices and loaded.data.detected["coding"] == "dna":
        loaded.form.control("sites", "Distance between two records")


def choose_settings(data: Data, model: Model) -> dict[str, Any]:
    """The other arguments of `analyse`, where they are not its defaults."""
    kinds = {"default": "Default", "wald": "Wald"}
    if len(model.parameters) <= MAX_PROFILED_PARAMETERS:
        kinds["profile"] = "Profile"
    with st.container(horizontal=True, gap="xsmall"):
        kind = kit.choice(
            "Intervals",
            kinds,
            key="interval",
            width=130,
            help="The default stays in the valid range, has width at a count of zero, and widens "
            "where the robust error is the larger. Wald and profile intervals assume the model.",
        )
        level = kit.choice(
            "Level",
            {level: f"{level:.0%}" for level in (0.8, 0.9, 0.95, 0.99)},
            0.95,
            key="level",
            width=100,
            help="How often such an interval covers the true value.",
        )
    about = "m is the number of neighbours in each of QL's windows. As it grows, QL nears ML."
    order = kit.slider("**m** &nbsp;:small[order of QL]", 2, 20, 2, key="order", help=about)
    never_left = [x for x, n in zip(data.states, data.counts(2).sum(axis=1), strict=True) if not n]
    absorbing = []
    if never_left and model.name == "general":
        about = "These states were never left. Pick those that cannot be, such as death."
        absorbing = kit.choices("Absorbing states", never_left, key="absorbing", help=about)
    slow = QUICK < len(model.parameters) <= MAX_MODEL_PARAMETERS
    about = f"With over {QUICK} parameters they can take half a minute."
    ml_only = slow and not kit.toggle("Fit PL and QL too", key="all", help=about)
    changed = {
        "methods": ml_only and ["ML"],
        "ql_order": order != 2 and order,
        "kind": kind != "default" and kind,
        "confidence_level": level != 0.95 and level,
        "absorbing": absorbing,
    }
    return {name: value for name, value in changed.items() if value}


def script(reading: str, building: str, settings: dict[str, Any]) -> list[str]:
    arguments = ", ".join(["data", "model", *call_arguments(settings)])
    lines = ["import markovlik as mk", "", reading, f"model = {building}"]
    return [*lines, f"result = mk.analyse({arguments})", "print(result)"]


def announce(result: Analysis, loaded: Loaded[Data]) -> None:
    """The verdict, and for an alignment the distance."""
    verdict = result.verdict
    if result.distance is not None:
        found = result.distance
        kit.say(found.sentence if isinstance(found, Distance) else found, "answer")
        kit.say(str(verdict), _TINTS[verdict.grade])
        return
    kit.say(verdict.headline, "answer")
    kit.say(verdict.reasons, _TINTS[verdict.grade])
    if verdict.longer_memory:
        loaded.link("order", "Find how far back it remembers")
    elif result.data.n_pairs < SHORT:
        model = {"model": st.session_state["model"]}
        loaded.link("small_samples", "Tests and intervals made for few data", model)


def estimates(result: Analysis) -> Shown:
    kit.show(result.estimates_section())
    left, right = st.columns([1.15, 1], gap="medium")
    with left:
        kit.show(result.intervals_section())
    with right:
        kit.show(result.matrix_section())
    if isinstance(result.distance, Distance):
        kit.show(result.distance.sections()[1])
    return Shown()


def profiles(result: Analysis) -> Shown:
    if result.model.name == "general" and len(result.data.states) > MOST_PROFILED_STATES:
        raise LimitError(
            f"Profiles of the general model are drawn for up to {MOST_PROFILED_STATES} states. "
            "Merge some states, or choose a smaller model."
        )
    names = list(result.fits["ML"].estimate.dropna().index)
    about = "At each of its values, the objective is maximised over the other parameters."
    name = kit.choice("Parameter", {x: symbol(x) for x in names}, key="of", width=300, help=about)

    def follow() -> tuple[dict[str, Any], list[str]]:
        curves, reasons = {}, []
        for method, fit in result.fits.items():
            try:
                curves[method] = fit.profile(name)
            except NoEstimateError as error:
                reasons.append(f"No {method} profile. {error}")
            progress((len(curves) + len(reasons)) / len(result.fits))
        return curves, reasons

    with kit.progress("Profiling") as progress:
        curves, reasons = kit.remember("profiles", (result, name), follow)
    figures = {}
    if curves:
        alt = f"The profiled objectives of {', '.join(curves)} for {name}."
        figures[alt] = plots.profiles(curves, name)
        live.plot(figures[alt], key="profiles", alt=alt)
    kit.say(
        "PL and QL use each step more than once, so their raw curves are too sharp. Adjusted, each "
        "curve meets the dotted line at the ends of its 95% profile interval. " + " ".join(reasons),
        "note",
    )
    sections = [Section(f"Profile by {x}", f"Along {name}.", curves[x]) for x in curves]
    code = [f"print(result.fits[{method!r}].profile({name!r}))" for method in curves]
    return Shown(sections, figures, code)


def checks(result: Analysis) -> Shown:
    kit.show(result.checks)
    goodness = result.goodness
    if isinstance(goodness, str):
        kit.show(Section("Goodness of fit", goodness))
        return Shown()
    test, residuals = goodness.sections()
    left, right = st.columns(2, gap="medium")
    with left:
        kit.show(test)
    with right:
        kit.show(replace(residuals, table=None, notes=()))
        alt = f"Residuals of each move. {goodness.sentence}"
        live.plot(plots.residuals(goodness), key="residuals", alt=alt, table=goodness.residuals)
    return Shown()


def rivals(result: Analysis) -> Shown:
    about = "Models are compared within one method; objectives of different methods are not."
    method = kit.choice("Method", result.fits.keys(), key="by", kind="buttons", help=about)
    with kit.progress("Fitting every model") as progress:
        ranking = result.ranking(method, progress=progress)
    table, *tests = ranking.sections()
    kit.say(ranking.sentence, "answer")
    left, right = st.columns([1.5, 1], gap="medium")
    with left:
        kit.show(replace(table, text=""))
    if len(ranking.table) > 1:
        with right:
            figure = plots.ranking(ranking)
            live.plot(figure, key="ranking", alt=ranking.sentence, table=ranking.table)
    kit.show(tests)
    return Shown(ranking.sections(), code=[f"print(result.ranking({method!r}))"])


def chain(result: Analysis) -> Shown:
    fitted = result.chain
    with kit.progress("Working out the long run"):
        *summary, passage = fitted.sections()
    left, right = st.columns(2, gap="medium")
    with left:
        alt = f"The chain fitted by ML. {fitted.sentence}"
        figure = chain_plots.diagram(fitted.P, fitted.states)
        live.plot(figure, key="diagram", alt=alt, table=result.fits["ML"].matrix)
    with right:
        kit.show(summary)
    kit.show(passage)
    return Shown(code=["print(result.chain)"])


def forecast(result: Analysis) -> Shown:
    fitted = result.chain
    with st.container(horizontal=True):
        start = kit.choice("From", fitted.states, key="start", width=220, help="The state now.")
        about = "How many steps to look ahead, by the chain that ML fitted."
        steps = kit.number("Steps", 1, MAX_FORECAST_STEPS, 10, key="steps", width=160, help=about)
    laws = fitted.forecast(start, steps)
    alt = f"The chance of each state up to {steps} steps after {start}."
    figure = plots.forecast(laws)
    live.plot(figure, key="forecast", alt=alt, table=laws)
    last = laws.dropna().tail(1)
    notes = [fitted.sentence] if last.index[0] < steps else []
    kit.show(Section("", table=last, notes=notes))
    sections = [Section("Forecast", alt, laws, notes)]
    lines = [f"print(result.chain.forecast({start!r}, {steps}))"]

    written = st.text_area(
        "How likely is a new sequence?",
        key=f"new_sequence_{desk().serial}",
        max_chars=MAX_PASTED_CHARACTERS,
        placeholder=" ".join(fitted.states[:2] * 2),
        help="Type or paste a sequence of the same states. Press Ctrl+Enter for its "
        "log-likelihood under the fitted chain.",
    )
    if written.strip():
        content = written.encode(errors="replace")
        options: dict[str, Any] = {"states": fitted.states}
        if (coding := result.data.detected.get("coding")) in ("dna", "vowels"):
            options["coding"] = coding
        new = read(("The new sequence", content), **options)
        sections.append(fitted.score(new))
        kit.say(sections[-1].text, "answer")
        kit.say(" ".join([f"Read as {new.description}.", *new.notes]), "note")
        source = repr(content) if len(content) <= 2000 else "'new_sequence.txt'"
        lines += [f"new = mk.read({', '.join([source, *call_arguments(options)])})"]
        lines += ["print(result.chain.loglik(new))"]
    return Shown(sections, {alt: figure}, lines)


def counts(result: Analysis) -> Shown:
    kit.show(
        replace(result.data.sections()[0], heading="Steps from the row's state to the column's")
    )
    return Shown(code=["print(data.pairs)"])
