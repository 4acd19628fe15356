"""A setting changes only when the visitor changes it, whatever happens to its control."""

import pytest
from browser import app_test


@pytest.mark.parametrize("departure", ["varying", "memory"])
def test_a_choice_outlasts_other_options_and_another_default(departure):
    app = app_test("wrong_model", model="reflecting_walk", k=5, departure=departure)
    app.slider("k").set_value(3).run()
    assert app.selectbox("departure").value == "memory"
    assert app.query_params == {"model": "reflecting_walk", "k": "3"}
    app.slider("k").set_value(5).run()
    assert app.selectbox("departure").value == departure


def test_a_number_outlasts_a_range_that_excludes_it():
    app = app_test("wrong_model", epsilon=0.11, gamma=0.2)
    app.slider("delta").set_value(0.02).run()
    assert app.slider("epsilon").value < 0.02 and "epsilon" not in app.query_params
    app.slider("delta").set_value(0.2).run()
    assert app.slider("epsilon").value == 0.11 and app.query_params["epsilon"] == "0.11"


def test_a_zoom_lasts_until_its_axes_mean_something_else():
    app = app_test("kimura", **{"zoom.contours": "x~0.01~0.02"})
    app.slider("gamma").set_value(0.2).run()
    assert "zoom.contours" in app.query_params
    app.selectbox("x").set_value("gamma").run()
    assert "zoom.contours" not in app.query_params


def test_an_edited_preset_keeps_its_states_and_bounds():
    app = app_test("own_model")
    next(button for button in app.button if button.label == "HKY").click().run()
    box = app.text_area("own.matrix")
    box.set_value(box.value.replace("mu*pC", "mu*pC/2")).run()
    assert app.query_params["own.states"] == "A, G, C, T"
    assert app.query_params["own.range.kappa"] == "0, 200"
