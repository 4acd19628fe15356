"""The page /composite, its design on the other pages, and its lesson."""

from urllib.parse import parse_qsl

import numpy as np
import pytest
from browser import app_test, errors, figures, hold, settings, settle, words

import markovlik as mk
from markovlik.composite import conditional, joint, pairs
from markovlik.ui.lessons import composite as lesson

KIMURA = mk.models.kimura4()
DEFAULT = joint(0, 1) + joint(0, 3) + conditional(1, given=(0, 2))


def cost(method, parameter="alpha", model=KIMURA):
    found = mk.compare_methods(model, model.example, methods=method.named("CL"))
    return found.sentence([parameter])


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not errors(app)


def links(app):
    found = app.get("page_link")
    return {link.proto.page: dict(parse_qsl(link.proto.query_string)) for link in found}


def test_clicks_build_the_design_that_the_link_and_the_python_hold(capsys):
    app = app_test("composite", w3=0.5, of="gamma")
    assert list(figures(app)) == ["contours_CL", "contours_PL", "contours_QL", "lags"]
    for label in ("Piece 2, site 5: off", "Piece 2, site 0: predicted", "Remove piece 1"):
        press(app, label)
    press(app, "Add a piece")
    assert app.query_params == {"of": "gamma", "pieces": "o..x.x,oxo,xx", "w2": "0.5"}
    method = conditional(3, 5, given=0) + 0.5 * conditional(1, given=(0, 2)) + joint(0, 1)
    assert cost(method, "gamma") in words(app)
    assert figures(app)["lags"]["data"][0]["y"] == [1, 2, 0.5, 1, 0, 0]
    exec(app.code[0].value, {})
    assert cost(method, "gamma") in capsys.readouterr().out


def test_the_presets_tell_their_stories():
    app = app_test("composite")
    for title, said in {
        "More pairs can be worse": "CL needs 1.6 times as much data as ML for ρ",
        "Pairs minus single sites give ML": "CL loses nothing.",
        "Single sites cannot identify the chain": "Single sites show only the stationary law",
        "Longer pairs forecast further": "3 steps ahead it is smaller than ML's",
        "Start over": cost(DEFAULT),
    }.items():
        press(app, title)
        assert said in words(app)


def test_the_button_sets_the_best_weights():
    app = app_test("composite", pieces="x.x,o,oxo,x.x", of="gamma")
    press(app, "Find the best weights")
    best = mk.composite.best(KIMURA, KIMURA.example, ["p(0,2)", "p(1|0,2)"], of="gamma")
    assert [app.slider(f"w{i}").value for i in (1, 3, 4)] == [*best.weights, 0]
    assert cost(best.method, "gamma") in words(app)


@pytest.mark.parametrize(
    "given",
    [
        {"model": "noisy_two_state"},
        {"model": "reflecting_walk", "pieces": "x.........x,x.x"},
        {"model": "reversible", "view": "gain"},
        {"model": "own", "own.matrix": "rest,a;a*b,rest"},
    ],
    ids=lambda given: given["model"],
)
def test_any_model_has_a_figure_and_python_that_runs(given):
    app = app_test("composite", **given)
    assert "CL" in words(app) and not errors(app)
    assert figures(app).keys() & {"contours_CL", "curves", "tradeoff"}
    exec(app.code[0].value, {})


@pytest.mark.parametrize(
    ("page", "given", "reason"),
    [
        ("composite", {"pieces": "x" * 12}, "rows of up to 11 sites"),
        ("composite", {"pieces": "oo"}, "no piece with a weight"),
        ("composite", {"pieces": "xx,xx", "w2": -1}, "no piece with a weight"),
        ("composite", {"pieces": "x.x"}, "With no weight at lag 1"),
        ("composite", {"model": "noisy_two_state", "view": "gain"}, "states are seen"),
        ("finite_samples", {"method": "p(0,11)"}, "up to 10 apart"),
        ("wrong_model", {"method": "a p(0,1)"}, "A weight must be a number"),
    ],
)
def test_a_bad_design_gets_its_reason_and_keeps_its_controls(page, given, reason):
    app = app_test(page, **given)
    assert reason in words(app)
    assert app.slider("w1") if page == "composite" else app.text_input("method")


def test_one_click_carries_the_design_and_the_model():
    onward = links(app_test("composite", model="two_state", alpha=0.3, pieces="xx,x.x", w2=0.25))
    method, two = pairs({1: 1, 2: 0.25}).named("CL"), mk.models.two_state()
    app = app_test("finite_samples", replicates=50, **onward["finite_samples"])
    study = mk.study(two, [0.3, 0.1], 200, 50, rng=1, methods=["PL", "QL", method])
    assert study.answer() in words(app) and "for CL" in words(app)
    assert links(app)["composite"] == {"pieces": "xx,x.x", "w2": "0.25"}
    exec(app.code[0].value, {})
    for view, figure in (("limits", "least_false"), ("winners", "rmse")):
        app = app_test("wrong_model", view=view, **onward["wrong_model"])
        assert "CL" in [trace["name"] for trace in figures(app)[figure]["data"]]
    app = app_test("fit", data="mitochondrion", model="k80", **onward["fit"])
    low, high = mk.fit(mk.examples.mitochondrion(), "k80", method).interval("gamma")
    assert f"({low:.4g} to {high:.4g})" in words(app)
    app = app_test("fit", data="seattle", view="models", by="CL", **onward["fit"])
    assert "ΔCLIC" in [trace["name"] for trace in figures(app)["ranking"]["data"]]


def test_the_lessons_claims():
    steps = {step.key: step for step in lesson.PIECES.steps}
    known, two = mk.models.equicorrelation(p=lesson.SHARES), mk.models.two_state()
    kept = [mk.efficiency(known, lesson.RHO, pairs(lag))[0] for lag in (1, 5)]
    assert kept[0] == pytest.approx(1) and f"to {kept[1]:.0%}" in steps["more_pairs"].explanation
    by_weight = [mk.efficiency(KIMURA, KIMURA.example, pairs(1) + w * joint(0)) for w in (-1, 0, 1)]
    assert by_weight[0] == pytest.approx(1) and (np.diff(by_weight, axis=0) < 0).all()
    truth = mk.departures.second_order(two, lesson.SWITCHES, lesson.MEMORY)
    found = mk.tradeoff(two, lesson.SWITCHES, truth, pairs(3).named("CL"), steps=3)
    (ml_1, cl_1), _, (ml_3, cl_3) = found.forecast_error.to_numpy()
    assert ml_1 == 0
    for phrase in (
        f"errs by {ml_3:.2f} three steps",
        f"by {cl_1:.2f} at one step and by {cl_3:.2f} at three",
        f"{1 - found.efficiency['CL']:.0%} of the efficiency",
    ):
        assert phrase in steps["forecasts"].explanation


def test_in_a_browser(visit):
    from playwright.sync_api import expect

    page = visit("composite", height=1000)
    answer = page.locator(".mk-say.answer")
    page.get_by_role("button", name="Piece 1, site 2: off").dblclick()
    expect(page.get_by_role("button", name="Piece 1, site 2: off")).to_have_count(0)
    settle(page)
    assert settings(page)["pieces"] in ("xxo,x..x,oxo", "xxx,x..x,oxo")
    page.get_by_role("button", name="Start over").first.click()
    expect(answer).to_have_text(cost(DEFAULT))
    page.get_by_role("button", name="Remove piece 1").click()
    fewer = cost(DEFAULT - joint(0, 1))
    expect(answer).to_have_text(fewer)
    settle(page)
    page.reload()
    expect(answer).to_have_text(fewer)
    settle(page)
    page.go_back()
    expect(answer).to_have_text(cost(DEFAULT))
    settle(page)
    own, rival = (page.locator(f'.live[data-name="contours_{name}"]') for name in ("CL", "PL"))
    before = [figure.get_attribute("data-draws") for figure in (own, rival)]
    hold(page, "w1", 0.5)
    expect(answer).not_to_have_text(cost(DEFAULT))
    expect(own).not_to_have_attribute("data-draws", before[0])
    assert rival.get_attribute("data-draws") == before[1] and "w1" not in settings(page)
    page.mouse.up()
    page.get_by_role("link", name="Check it by simulation").click()
    expect(page.locator(".mk-say.answer")).to_contain_text("for CL")
