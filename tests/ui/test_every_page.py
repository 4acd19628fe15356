"""Every page and view, with nonsense in its URL and with its controls at both ends.

The controls are found on the page, so a new one is swept as soon as it is added.
"""

import base64
import re

import numpy as np
import pytest
from browser import app_test, components, errors, figures, words

import markovlik as mk
from app import PAGES
from markovlik.ui.lessons import LESSONS
from markovlik.ui.upload.sequences import EXAMPLES

NONSENSE = ["nan", "-1e999,<b>'(\x00²"]
VIEWS = {
    "two_state": [{"more": "chain", "measure": "ratio"}],
    "kimura": [{"more": "regions", "plot": "curves"}],
    "finite_samples": [{"replicates": 10}, {"view": "sweep", "replicates": 10}],
    "wrong_model": [
        {"model": "jc69"},
        {"model": "jc69", "view": "winners"},
        {"model": "two_state", "view": "simulate", "replicates": 10},
        {"view": "regression"},
    ],
    "explain": [{}, {"view": "forecast"}],
    "small_samples": [{}, {"view": "coverage", "replicates": 100}],
    "lessons": [{"lesson": name} for name in LESSONS],
}
CASES = [
    pytest.param(page, view, id="-".join([page, *map(str, view.values())]))
    for section in PAGES.values()
    for page in section
    for view in VIEWS.get(page, [{}])
]


def has_points(trace):
    values = trace.get("z", trace.get("y", []))
    if isinstance(values, dict):
        return np.isfinite(np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"])).any()
    return any(value is not None for value in np.ravel(values))


def sound(app):
    """No traceback and no "nan", and every figure has a description, and points or a reason."""
    alts = [data["alt"] for data in components(app, "plot")]
    assert not re.search(r"\bnan\b", " ".join([words(app), *alts]), re.IGNORECASE)
    assert all(alts)
    for name, figure in figures(app).items():
        assert any(map(has_points, figure["data"])) or errors(app), name
    return app


def ends(app, side):
    """Settings at the low (0) or high (-1) end. Chances are apart: they can leave the model."""
    chances, others = {}, {}
    for control in [*app.slider, *app.number_input]:
        end = (control.min, control.max)[side]
        if isinstance(control.value, tuple):
            others[control.key] = f"{end},{end}"
        else:
            (chances if isinstance(control.value, float) else others)[control.key] = end
    others |= {control.key: control.options[side].replace(",", "") for control in app.select_slider}
    others |= {control.key: ("false", "true")[side] for control in app.toggle}
    if side:
        others.pop("replicates", None)  # only slow; the cap on work has its own test
    return filter(None, [chances, others])


@pytest.mark.parametrize(("page", "view"), CASES)
def test_a_page_stays_sound(page, view, monkeypatch):
    if page == "explain":  # each visit searches anew, which takes seconds on the whole example
        first_days = mk.examples.seattle().prefix(200)
        monkeypatch.setitem(
            EXAMPLES, "seattle", EXAMPLES["seattle"]._replace(make=lambda: first_days)
        )
    path = "" if page == "start" else page
    app = sound(app_test(path, **view))
    assert not errors(app) and (figures(app) or page == "methods")
    settings = set(app.session_state["_visit"].shown) - set(view)
    typed = settings & {box.key for box in [*app.text_input, *app.text_area]}

    for side in (0, -1):
        for pushed in ends(app, side):
            sound(app_test(path, **view | pushed))

    for nonsense in NONSENSE:
        lost = sound(app_test(path, **view | dict.fromkeys(settings - typed, nonsense)))
        assert words(lost) == words(app)
    for key in typed:
        sound(app_test(path, **view | {key: NONSENSE[-1]}))

    for name in figures(app):
        app.session_state[f"numbers_{name}"] = True
    offered = [button.label for button in sound(app.run()).button]
    assert offered.count("CSV") >= len(figures(app))
