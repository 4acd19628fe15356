"""The page on which a visitor types a model, and that model on the other pages."""

import re
from urllib.parse import parse_qsl

import numpy as np
import pytest
from browser import app_test, errors, figures, plot, settle, words
from scipy.special import expit

import markovlik as mk
from markovlik.numerics import chain
from markovlik.theory.shortfall import shortfall
from markovlik.ui.own_model import PRESETS, build, settings

LINE = "rest, a, 0\nb, 0, rest\n0, a*b, rest"


def preset(name):
    return build(*PRESETS[name][1:4])


def test_the_ising_preset_has_the_gibbs_conditionals():
    h, J = 0.3, 0.7
    P, spin = preset("Ising").matrix({"h": h, "J": J}), np.array([-1, 1])
    up_between = np.outer(P[:, 1], P[1]) / (P @ P)
    assert up_between == pytest.approx(expit(2 * (h + J * np.add.outer(spin, spin))))


def test_the_hky_preset_is_reversible_and_holds_k80():
    model = preset("HKY")
    P = model.matrix({"mu": 0.2, "kappa": 3, "pA": 0.1, "pG": 0.2, "pC": 0.3})
    assert chain.stationary(P) == pytest.approx([0.1, 0.2, 0.3, 0.4])
    flow = chain.stationary(P)[:, None] * P
    assert flow == pytest.approx(flow.T)
    even = model.matrix({"mu": 0.2, "kappa": 3, "pA": 0.25, "pG": 0.25, "pC": 0.25})
    assert even == pytest.approx(mk.models.k80().matrix([0.05, 0.15]))


def test_shortfall_counts_a_chain_once_and_skips_invalid_points():
    model, ticks = preset("Birth and death"), np.array([0.1, 0.3, 0.65])
    surface = mk.efficiency_surface(model, model.example, {"b": ticks, "d": ticks})
    lowest = {
        (b, d): mk.efficiency(model, [b, d], "QL").min() for b in ticks for d in ticks if b + d < 1
    }
    under = sum(value < 0.9 for value in lowest.values())
    found = shortfall(surface)
    assert f"in {under} of this grid's 8 chains" in found.sentence
    there = mk.efficiency(model, found.point, "QL")[model.parameters.index(found.parameter)]
    assert there == pytest.approx(min(lowest.values()))
    assert f"{there:.3g} for {found.parameter}" in found.sentence
    assert not shortfall(surface, level=0.5).point


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_fills_the_boxes_and_opens_on_contours(name):
    app = app_test("own_model", **{"own.matrix": "nonsense", "own.states": "x, y"})
    assert errors(app)
    next(button for button in app.button if button.label == name).click().run()
    assert "QL" in words(app) and not errors(app)
    assert app.text_area("own.matrix").value == PRESETS[name].matrix
    assert figures(app)["contours"]["data"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"matrix": "rest, a\n2a, rest"}, "Row 2, column 1"),
        ({"matrix": "1 - alpha, alhpa\nb, rest"}, "Row 1 (state 1) sums to"),
        ({"matrix": "rest, a*b\na*b, rest"}, "a and b cannot be told apart"),
        ({"matrix": "rest, 9^9^9\na, rest"}, "beyond"),
        ({"matrix": "rest, a\n<img src=x>, rest"}, "'<img src=x>'"),
        ({"matrix": ""}, "two rows or more"),
        ({"matrix": "a" * 2001}, "2,000 characters"),
        ({"matrix": f"rest, {'+'.join('abcdefghijklm')}\na, rest"}, "12 parameters"),
        ({"range.b": "0 to 1"}, "The range of b"),
        ({"range.b": "0, inf"}, "The range of b"),
        ({"states": "a, b"}, "4 names of states"),
    ],
)
def test_a_mistake_is_named_and_the_text_stays(typed, message):
    app = app_test("own_model", **{f"own.{key}": value for key, value in typed.items()})
    assert words(app)
    assert message in errors(app)[0]
    for key, value in typed.items():
        assert app.session_state[f"own.{key}"] == value


@pytest.mark.parametrize(("go", "longest"), [("Go there", 100_000), ("Go to a weak", 5000)])
def test_a_weak_point_is_round_and_is_simulated_at_a_length_that_can_confirm_it(go, longest):
    app = app_test("own_model", **{"own.matrix": "rest, a, a*b\nc, rest, c\n0, b^2, rest"})
    assert "The grid holds c = 0.35." in words(app)
    next(button for button in app.button if go in button.label).click().run()
    link = dict(parse_qsl(app.get("page_link")[0].proto.query_string))
    theta = [float(link[f"theta.{name}"]) for name in "abc"]
    assert theta == [round(value, 3) for value in theta]
    model = build(link["own.matrix"], dict.fromkeys("abc", "0, 1"), "")
    ql = mk.study(model, theta, int(link["n"]), 200, methods=["QL"], rng=1).rows("a").loc["QL"]
    assert ql.boundary == 0 and ql.limit_efficiency < 0.9 and int(link["n"]) <= longest
    assert ql.efficiency == pytest.approx(ql.limit_efficiency, abs=3 * ql.efficiency_mc)


def test_a_model_with_an_absorbing_state_leads_to_its_fit():
    app = app_test("own_model", **{"own.matrix": "rest, a\n0, 1"})
    assert "state 1 cannot be reached from state 2" in words(app) and not errors(app)
    records = b"1 1 1 2\n1 2\n1 1 2\n1 1 1\n"
    for link, page in zip(app.get("page_link"), ["fit", "small_samples"], strict=True):
        there = app_test(page, **dict(parse_qsl(link.proto.query_string)))
        there.file_uploader[0].set_value([("lives.txt", records, "text/plain")]).run()
        assert "0.375" in words(there) and not errors(there)


def test_a_typed_truth_takes_rest():
    app = app_test("wrong_model", model="two_state", departure="typed", truth2="rest .1;.3 Rest")
    assert "(α = 0.1, β = 0.3)" in words(app) and not errors(app)
    app.text_area("truth2").set_value("rest rest; .3 .7").run()
    assert "Row 1 of the true matrix has 'rest' more than once" in errors(app)[0]


def test_a_model_with_no_limit_gets_the_reason_in_place_of_empty_curves():
    typed = {"own.matrix": "rest, exp(x), 0\n0.2, rest, 0.3\n0, y, rest", "own.range.x": "-30, 0"}
    app = app_test("wrong_model", model="own", **typed, **{"theta.x": -27.5})
    assert "No method has a limit" in errors(app)[0] and not figures(app)


def test_parameters_may_be_named_like_the_pages_own_settings():
    matrix = "rest, n, order\nx, rest, seed\nql_order, k, rest"
    app = app_test("own_model", **{"own.matrix": matrix})
    assert "QL loses nothing" in words(app) and not errors(app)


@pytest.mark.parametrize("page", ["finite_samples", "wrong_model", "fit", "small_samples"])
def test_the_model_can_be_chosen_on_other_pages(page):
    app = app_test(page, model="own", replicates=100, **settings(PRESETS["Ising"]))
    assert words(app) and not errors(app)
    assert any("exp(-4*J)" in code.value for code in app.code)


def test_type_a_model_find_where_ql_is_weak_and_check_it_by_simulation(visit):
    from playwright.sync_api import expect

    page = visit("own_model?own.states=<b>x</b>,[y](z),$z$")
    page.get_by_label("Transition matrix", exact=True).fill(LINE)
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Go there").last.click()
    expect(plot(page, "contours")).to_contain_text("QL efficiency for b")
    settle(page)
    box = plot(page, "contours").locator(".nsewdrag").last.bounding_box()
    page.mouse.click(box["x"] + 0.3 * box["width"], box["y"] + 0.5 * box["height"])
    page.wait_for_url(re.compile(r"theta\.b=0\.[45]"))
    settle(page)
    b = page.locator('[class*="st-key-theta-b"] input').input_value()
    page.get_by_role("link", name="Check this point by simulation").click()
    expect(page.get_by_text("Efficiency in the limit")).to_be_visible()
    expect(page.get_by_label("Transition matrix", exact=True)).to_have_value(LINE)
    expect(page.locator('[class*="st-key-theta-b"] input')).to_have_value(b)
    expect(plot(page, "first_chain")).to_contain_text("<b>x</b>")


def test_a_table_of_pairs_is_a_model_and_is_carried_as_one():
    app = app_test("own_model", more="python", **{"own.pairs": "true", "own.matrix": "a,b;b,rest"})
    assert not errors(app) and "mk.models.from_pairs(" in app.code[0].value
    assert all("own.pairs=true" in link.proto.query_string for link in app.get("page_link"))
    app.text_area("own.matrix").set_value("a,b;a,rest").run()
    assert "long-run share of state 1" in errors(app)[0]
