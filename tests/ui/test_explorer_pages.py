import json
import re

import numpy as np
import pytest
from browser import app_test, errors, figures, words
from hypothesis import given
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

import markovlik as mk
from markovlik.plots.efficiency import curves
from markovlik.plots.style import to_json
from markovlik.ui.explorer.presets import PAPER, PRESETS, paper_figure
from markovlik.ui.explorer.shares import with_room

PAGES = ["start", "two_state", "equicorrelation", "random_walk", "kimura"]
LINKS = [
    *((page, {}) for page in PAGES),
    ("equicorrelation", {"known": "false", "more": "regions"}),
    ("random_walk", {"plot": "curves", "measure": "ratio", "more": "chain"}),
    ("kimura", {"model": "kimura6", "y": "gamma2", "more": "python"}),
]


def sound(app):
    """The page has a figure or says why not, and shows no exception and no nan."""
    text = words(app)
    assert not re.search(r"\b(nan|inf|None)\b", text)
    assert figures(app) or errors(app) or "exactly 1" in text or "No point" in text


def controls(app):
    kinds = ("slider", "number_input", "selectbox", "button_group", "toggle", "multiselect")
    return [control for kind in kinds for control in app.get(kind)]


@pytest.mark.parametrize(("page", "settings"), LINKS)
def test_every_control_at_both_ends(page, settings):
    app = app_test(page, **settings)
    assert figures(app) and not errors(app)
    keys = {control.key for control in (*app.slider, *app.number_input)}
    if settings:
        keys -= {control.key for control in controls(app_test(page))}
    for key in sorted(keys):
        start = app.get_by_key(key)
        value, ends = start.value, [start.min, start.max]
        if isinstance(value, tuple):
            ends = [(type(value[0])(end),) * 2 for end in ends]
        for moved in map(type(value), ends):
            sound(app.get_by_key(key).set_value(moved).run())
        app.get_by_key(key).set_value(value).run()


@pytest.mark.parametrize("page", ["equicorrelation", "kimura"])
def test_every_option_of_every_menu(page):
    app = app_test(page)
    for key in ("more", "measure", "y", "x", "of", "plot"):
        found = [control for control in controls(app) if control.key == key]
        for label in found[0].options[1:] if found else []:
            app.get_by_key(key).set_value(label).run()
            assert key in app.query_params and not errors(app)
            sound(app)


@pytest.mark.parametrize(("page", "settings"), LINKS)
def test_nonsense_in_every_setting_gives_its_default(page, settings):
    plain = app_test(page, **settings)
    assert all(control.help for control in controls(plain) if control.key != "more")
    keys = {control.key for control in controls(plain)} - set(settings)
    for nonsense in ("nan", "-1e9", "2,3,4,5,6,7,8,9,10,11,12"):
        app = app_test(page, **settings, **dict.fromkeys(keys, nonsense))
        assert words(app) == words(plain) and len(app.toast) == len(keys)


def test_a_link_gives_the_librarys_numbers_and_the_url_follows_the_sliders():
    app = app_test("kimura", gamma=0.2, order=3, of="delta", n=400)
    theta = [0.03, 0.04, 0.2, 0.14]
    variance = mk.limit_covariance(mk.models.kimura4(), theta, "QL", ql_order=3)[3, 3]
    assert f"δ QL {np.sqrt(variance / 400):.4g}" in words(app)
    app.slider(key="gamma").set_value(0.12).run()
    app.slider(key="beta").set_value(0.1).run()
    assert app.query_params == {"order": "3", "of": "delta", "n": "400", "beta": "0.1"}


def test_a_request_that_left_before_a_preset_arrived_cannot_split_slider_and_url():
    app = app_test("two_state", alpha=0.4)
    next(button for button in app.button if button.label == "Start over").click().run()
    app.slider(key="alpha").set_value(0.4).run()
    assert app.query_params == {"alpha": "0.4"} and app.slider(key="alpha").proto.set_value
    app.slider(key="alpha").set_value(0.5).run()  # an ordinary move is never sent back
    assert app.query_params == {"alpha": "0.5"} and not app.slider(key="alpha").proto.set_value


def test_an_invalid_point_names_its_constraint_and_keeps_the_plot():
    app = app_test("kimura", alpha=0.45, gamma=0.2)
    assert "1 − 2α − γ" in errors(app)[0] and "contours" in figures(app)
    assert app.query_params["range.alpha"] == "0,0.5"
    assert "add up to 1.1" in errors(app_test("equicorrelation", p1=0.5))[0]
    assert "ρ must lie between -0.1111" in errors(app_test("equicorrelation", rho=-0.3))[0]


def test_a_flat_surface_is_explained_and_not_drawn():
    app = app_test("two_state")
    assert {trace["name"] for trace in figures(app)["contours"]["data"]} == {"PL"}
    assert "QL's efficiency is exactly 1" in words(app)


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.title)
def test_a_preset_replaces_every_setting(preset):
    app = app_test(preset.page, order=7)
    next(button for button in app.button if button.label == preset.title).click().run()
    assert set(app.query_params) == set(preset.settings) and not errors(app) and not app.toast
    for number in (number for number in PAPER if PAPER[number] is preset):
        drawn = figures(app)[preset.settings.get("plot", "contours")]["data"]
        lines = [trace["y"] for trace in drawn if trace.get("mode") != "markers"]
        expected = json.loads(to_json(paper_figure(number)[0]))["data"]
        assert lines == [trace["y"] for trace in expected]


@pytest.mark.parametrize(
    ("page", "view"),
    [
        ("two_state", {"measure": "ratio"}),
        ("equicorrelation", {"pl_order": 3}),
        ("random_walk", {"plot": "curves", "y": "pl_order", "at": "1,2,5"}),
        ("kimura", {"x": "gamma", "y": "order", "of": "delta", "pl_order": 2}),
    ],
)
def test_the_python_lines_give_the_view_on_screen(page, view):
    app, names = app_test(page, more="python", n=5000, order=4, **view), {}
    exec(app.code[0].value, names)
    assert f"{names['comparison'].se('PL')[-1]:.4g}" in words(app)
    drawn, made = figures(app)[view.get("plot", "contours")], json.loads(to_json(names["figure"]))
    assert drawn["data"] == made["data"]
    assert drawn["layout"].get("shapes") == made["layout"].get("shapes")


def test_the_order_of_pl_reaches_the_headline():
    expected = mk.compare_methods(mk.models.kimura4(), mk.models.kimura4().example, pl_order=3)
    assert expected.sentence(["alpha"]) in words(app_test("kimura", pl_order=3))


def test_curves_that_run_together_have_a_legend_and_one_scale():
    figure = paper_figure("5.4")[0]
    listed = [trace for trace in figure["data"] if trace["showlegend"]]
    assert [trace["name"] for trace in listed] == ["k = 5", "k = 10", "k = 15"]
    assert all(len({x["line"][look] for x in listed}) == 3 for look in ("color", "dash"))
    assert figure["layout"]["showlegend"] and len(figure["layout"]["annotations"]) == 2
    assert figure["layout"]["yaxis2"]["matches"] == "y"


def test_curves_that_lie_apart_carry_their_names():
    axes = {"p": np.linspace(0.01, 0.99, 99), "ql_order": [2, 10, 100]}
    figure = curves(mk.efficiency_surface(mk.models.reflecting_walk(k=10), [0.5], axes), ["p"])
    names = figure["layout"]["annotations"][1:]
    for trace, label in zip(figure["data"], names, strict=True):
        assert label["text"] == trace["name"]
        assert label["y"] == pytest.approx(np.interp(label["x"], trace["x"], trace["y"]))


@pytest.mark.parametrize("settings", [{}, {"k": 5}, {"known": "false"}])
def test_the_other_shares_make_room_all_along_the_track(settings):
    app = app_test("equicorrelation", **settings)
    for share in (0.5, 0.8, 0.96, 0.1):
        app.slider(key="p1").set_value(share).run()
        assert not errors(app) and app.slider(key="p1").value == share
        assert share + app.slider(key="p2").value < 1 and "contours" in figures(app)


@given(st.lists(st.integers(1, 99), min_size=1, max_size=7))
def test_making_room_leaves_every_state_a_share(percents):
    percents[0] = min(percents[0], 100 - len(percents))
    shares = {i: percent / 100 for i, percent in enumerate(percents)}
    room = with_room(shares, 0, 0.01)
    assert room[0] == shares[0] and min(room.values()) >= 0.01 and sum(room.values()) < 0.9901
    assert sum(percents) > 99 or room == shares


def test_the_shares_stay_when_p_is_no_longer_known():
    app = app_test("equicorrelation", p2=0.5)
    for known in (False, True):
        app.toggle(key="known").set_value(known).run()
        assert [app.slider(key=key).value for key in ("p1", "p2")] == [0.3, 0.5]


def test_the_model_menu_forgets_the_last_models_parameters():
    def script():
        import streamlit as st

        from markovlik.ui import models

        model = models.choose_model()
        st.text(model.valid(models.theta_sliders(model)))

    app = AppTest.from_function(script, default_timeout=60)
    app.query_params["alpha"] = "0.49"
    app.run()
    for label in reversed(app.selectbox[0].options):
        assert app.selectbox[0].set_value(label).run().text[0].value == "True"
        assert "alpha" not in app.session_state["_visit"].address


def test_the_kit_keeps_text_literal_and_its_memory_bounded():
    def script():
        import pandas as pd
        import streamlit as st

        from markovlik.summary import Section
        from markovlik.ui import kit

        kit.say("<i>")
        kit.show(Section("<i>", "<i>", pd.DataFrame({"<i>": ["<i>"]}), ["<i>"]))
        calls = []
        for key in [0, 0, *range(1, kit.REMEMBERED + 1), 0]:
            kit.remember(str(key), "same", lambda key=key: calls.append(key))
        st.text(calls.count(0))

    app = AppTest.from_function(script, default_timeout=60).run()
    assert words(app).split() == ["<i>"] * 6 and app.text[0].value == "2"


def test_curves_with_no_valid_point_give_the_reason():
    app = app_test("kimura", plot="curves", alpha=0.499, beta=0.499)
    assert "No point in these ranges" in words(app) and not figures(app)


def test_curves_that_are_exactly_one_are_flat_and_explained():
    app = app_test("equicorrelation", plot="curves", y="order", at="2,3,10")
    assert "QL's efficiency is exactly 1" in words(app)
    axes = {"rho": [i / 20 for i in range(1, 20)], "ql_order": [2, 3, 10]}
    surface = mk.efficiency_surface(mk.models.equicorrelation(p=[0.3, 0.6, 0.1]), [0.5], axes)
    assert (surface.values("QL", "rho") == 1).all()


def test_moves_bring_no_new_widgets_which_streamlit_would_keep_for_the_whole_visit():
    app, seen = app_test("two_state"), []
    for value in (0.3, 0.4, 0.5):
        app.slider(key="alpha").set_value(value).run()
        assert app.query_params["alpha"] in (str(value), [str(value)])
        seen.append({element.proto.id for element in app.get("bidi_component")})
    assert seen[0] and seen[0] == seen[1] == seen[2]
