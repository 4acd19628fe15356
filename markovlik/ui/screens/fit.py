"""The fit page's controls and its first screen: the verdict and the matrix."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from markovlik.analysis.brief import largest
from markovlik.analysis.conversion import Conversion
from markovlik.analysis.hidden import HiddenAnalysis
from markovlik.analysis.method_fits import MethodFits
from markovlik.analysis.ranking import suitable, suitable_models
from markovlik.analysis.result import Analysis, default_model
from markovlik.chains.result import SHORT
from markovlik.composite.pieces import ML
from markovlik.data import Data
from markovlik.limits import MAX_MODEL_PARAMETERS, MAX_PROFILED_PARAMETERS
from markovlik.models import BaseModel
from markovlik.models.registry import REGISTRY
from markovlik.plots.chain import MOST_DRAWN
from markovlik.plots.fit import intervals as intervals_figure
from markovlik.summary import Section
from markovlik.text import call
from markovlik.ui import kit, live
from markovlik.ui.downloads import Shown
from markovlik.ui.models import pl_slider, ql_slider
from markovlik.ui.own_model import UNIT, ModelPreset, typed_model
from markovlik.ui.own_model import settings as preset_settings
from markovlik.ui.screens import chain
from markovlik.ui.screens.visible import TINTS
from markovlik.ui.upload import Loaded

QUICK = 150
"""Parameters up to which PL and QL are fitted without being asked for: about a second."""
_TYPED = "own"
_DEFAULTS = {"confidence_level": 0.95, "absorbing": [], "pl_order": 1, "ql_order": 2}


def choose_model(
    data: Data, default: str | None = None, *, hidden: bool = False, **options: Any
) -> tuple[BaseModel, str]:
    """A menu of the models that suit the data. Gives the model, and the Python that builds it."""
    find: Callable[[Data], Mapping[str, BaseModel]] = suitable if hidden else suitable_models
    offered = kit.remember("suitable", (data, hidden), lambda: find(data))
    key = kit.choice(
        "Model",
        {key: REGISTRY[key].label for key in offered} | {_TYPED: "Your own model"},
        default or default_model(data),
        key="model",
        help="Only models that suit these states are listed. Kimura's need the bases of DNA or "
        "RNA; a walk needs ordered states and only steps to a neighbour.",
        **options,
    )
    if key == _TYPED and len(data.states) <= MOST_DRAWN:
        st.button(
            f"Start from {len(data.states)} states",
            help="Fill the box with a model of the data's size, in which every move has chance a.",
            on_click=lambda: kit.go(_template(len(data.states)), step=True),
        )
    model = typed_model() if key == _TYPED else offered[key]
    if model.free_rows or model.memoryless:
        return model, f"mk.models.{key}(data.states)"
    return model, model.code


def _template(k: int) -> dict[str, object]:
    rows = (", ".join("rest" if i == j else "a" for j in range(k)) for i in range(k))
    return preset_settings(ModelPreset("", "\n".join(rows), {"a": UNIT}))


def offer_distance(loaded: Loaded[Data]) -> None:
    """For an uploaded alignment, the choice of two records to compare."""
    if loaded.form and "sites" in loaded.form.choices and loaded.data.detected["coding"] == "dna":
        loaded.form.control("sites", "Distance between two records")


def choose_settings(data: Data, model: BaseModel) -> dict[str, Any]:
    """The arguments of `analyse` that bear on the matrix, where they are not its defaults."""
    level = kit.choice(
        "Level of the intervals",
        {level: f"{level:.0%}" for level in (0.8, 0.9, 0.95, 0.99)},
        0.95,
        key="level",
        help="How often such an interval covers the true value.",
    )
    left = data.counts(2).sum(axis=1)
    never_left = [x for x, n in zip(data.states, left, strict=True) if not n]
    absorbing = []
    if never_left and model.free_rows:
        about = "These states were never left. Pick those that cannot be left, such as death."
        absorbing = kit.choices("Absorbing states", never_left, key="absorbing", help=about)
    return _changed(confidence_level=level, absorbing=absorbing)


def choose_methods(model: BaseModel) -> dict[str, Any]:
    """Those that bear on the comparison of ML, PL and QL."""
    pl_order, ql_order = pl_slider(model=model), ql_slider(model)
    kinds = {"default": "Default", "wald": "Wald"}
    if len(model.parameters) <= MAX_PROFILED_PARAMETERS:
        kinds["profile"] = "Profile"
    kind = kit.choice(
        "Intervals of the parameters",
        kinds,
        key="interval",
        kind="buttons",
        help="The default stays in the valid range, has width at a count of zero, and widens "
        "where the robust error is the larger. Wald and profile intervals assume the model.",
    )
    settings = _changed(pl_order=pl_order, ql_order=ql_order)
    if kind != "default":
        settings["kind"] = kind
    about = f"With over {QUICK} parameters they take seconds, or up to half a minute."
    slow = QUICK < len(model.parameters) <= MAX_MODEL_PARAMETERS
    if slow and not kit.toggle("Fit PL and QL too", key="all", help=about):
        settings["methods"] = [ML.name]
    return settings


def _changed(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value != _DEFAULTS[name]}


def show_intervals(result: MethodFits) -> None:
    """The figure of each method's estimates and intervals."""
    with kit.progress("Finding the intervals"):
        figure = intervals_figure(result)
    live.plot(
        figure,
        key="intervals",
        alt=f"Estimates and intervals by {', '.join(result.fits)}.",
        table=lambda: result.estimates.join(result.intervals),
    )


def script(reading: str, building: str, settings: dict[str, Any]) -> list[str]:
    analysing = call("mk.analyse", "data", "model", **settings)
    return [
        "import markovlik as mk",
        "",
        reading,
        f"model = {building}",
        f"result = {analysing}",
        "print(result)",
    ]


def checked(result: Analysis) -> Analysis:
    """The first analysis of these data and this model. Its checks hold whatever the settings."""
    return kit.remember("checked", (result.data, result.model.code), lambda: result)


def announce(result: Analysis | HiddenAnalysis, loaded: Loaded[Data]) -> None:
    """The verdict with its next step, after an alignment's distance or a log's conversion."""
    with kit.progress("Checking the model"):
        verdict = result.verdict
    finding = verdict.reasons
    found = None
    if isinstance(result, Analysis):
        rate = result.conversion if isinstance(result.conversion, Conversion) else None
        found = result.distance or rate
    if found is None:
        kit.say(verdict.headline, "answer")
    else:
        kit.say(found if isinstance(found, str) else found.sentence, "answer")
        finding = f"{verdict.headline} {finding}"
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        kit.say(f"{finding} {verdict.scope}".strip(), TINTS[verdict.grade])
        if verdict.explainable:
            loaded.link("explain", "Find a model that holds")
        if verdict.failed == ["memory"]:
            loaded.link("order", "See how far back it remembers")
        elif result.data.n_pairs < SHORT and isinstance(result, Analysis):
            model = {"model": st.session_state["model"]}
            loaded.link("small_samples", "Tests and intervals made for few data", model)


def matrix(result: Analysis) -> Shown:
    """ML's transition matrix with its default intervals, beside its diagram."""
    level, fitted = result.confidence_level, result.chain
    if len(fitted.states) > MOST_DRAWN:
        text, table, notes = kit.remember("matrix", result, lambda: largest(result.ml, None, level))
        chain.picture(fitted, Section("", text, table, notes))
        return Shown()
    with kit.progress("Finding the intervals"):
        low, high = kit.remember(
            "matrix", result, lambda: result.ml.matrix_interval(confidence_level=level)
        )
    text = (
        f"The chance of moving from the row's state to the column's, with its {level:.0%} interval."
    )
    chain.picture(fitted, chain.matrix_html(fitted, text, (low, high)))
    columns = {"estimate": result.ml.matrix, "low": low, "high": high}
    table = pd.DataFrame({name: x.T.unstack() for name, x in columns.items()})
    code = f"print(*result.ml.matrix_interval(confidence_level={level}), sep='\\n')"
    return Shown([Section("Intervals of the matrix", text, table)], code=[code])
