import base64
import re

import numpy as np
import pytest
from browser import app_test, errors, figures, plot, settle, slider, words
from plotly.graph_objects import Figure

import markovlik as mk
from markovlik.plots.study import histograms
from markovlik.plots.wrong_model import least_false_curves, winner_map
from markovlik.ui.models import NAMES
from markovlik.ui.screens import experiments


def values(array):
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])


KIMURA = mk.models.kimura4()


def answered(page, **settings):
    app = app_test(page, **settings)
    assert not re.search(r"\bnan\b", words(app), re.IGNORECASE)
    assert not errors(app) and not app.toast and figures(app)
    return app


def run_python(app):
    names = {}
    exec(app.code[-1].value, names)
    return names


def test_histograms_account_for_every_replicate():
    study = mk.study(mk.models.two_state(), [0.05, 0.1], 100, 1000, rng=1)
    figure = Figure(histograms(study, "beta"))
    for bars, curve, title in zip(
        figure.data[::2], figure.data[1::2], figure.layout.annotations, strict=True
    ):
        missed = re.findall(r"([\d,]+) (?:off the scale|with no estimate)", title.text)
        assert sum(bars.y) + sum(int(count.replace(",", "")) for count in missed) == 1000
        area = np.trapezoid(curve.y, curve.x) / (bars.x[1] - bars.x[0])
        assert area == pytest.approx(1000, rel=1e-3)


def test_the_map_and_the_curves_show_the_library_s_numbers():
    model = mk.models.kimura4()
    result = mk.robustness(model, model.example, mk.departures.unequal_transitions, [-0.1, 0, 0.1])
    curves = Figure(least_false_curves(result, ["gamma", "delta"])).data
    assert curves[4].name == "PL" and np.array_equal(curves[4].y, result.least_false[1, :, 3])
    regions = {t.name: t for t in Figure(winner_map(result, "gamma")).data}
    for name, epsilon in ("PL", result.epsilons[2]), ("ML", result.epsilons[1]):
        x, y = (np.reshape(corners, (-1, 5)) for corners in (regions[name].x, regions[name].y))
        assert ((x[:, 0] <= epsilon) & (epsilon <= x[:, 1]) & (y[:, 2] > 99_999)).any()


def test_finite_samples_opens_on_one_chain_and_many_and_its_python_gives_its_numbers():
    app = answered("finite_samples", alpha=0.07, n=137, replicates=100, seed=4, of="beta")
    assert set(figures(app)) == {"first_chain", "histograms"}
    names = run_python(app)
    assert (names["result"].n, names["theta"]) == (137, [0.07, 0.1])
    assert names["result"].answer("beta") in words(app)
    assert figures(app)["first_chain"]["data"][0]["y"] == names["chain"][0].tolist()
    assert "efficiency: not comparable for PL" in words(app)
    assert "Chains with no estimate" in words(app) and "on the boundary" in words(app)


def test_both_pages_use_the_order_of_ql_that_a_link_gives():
    walk = {"model": "walk", "k": 10, "p": 0.3, "order": 10, "replicates": 50}
    app = answered("finite_samples", **walk, n=2000)
    assert "for QL (in the limit, 0.914)" in words(app)
    assert run_python(app)["result"].efficiency_sentence() in words(app)
    app = answered("wrong_model", **walk, epsilon=0.1)
    shown = run_python(app)["result"].least_false[2, :, 0]
    assert values(figures(app)["least_false"]["data"][2]["y"]) == pytest.approx(shown)
    assert words(app) != words(answered("wrong_model", **walk | {"order": 2}, epsilon=0.1))


@pytest.mark.parametrize("model", NAMES)
def test_every_model_runs_on_both_pages(model):
    answered("finite_samples", model=model, n=20, replicates=10)
    if model != "noisy_two_state":  # it has no transition matrix to depart from
        answered("wrong_model", model=model, departure="typed")


def test_the_sweep_and_a_single_replicate():
    app = answered("finite_samples", view="sweep", replicates=200, alpha=0.4, beta=0.5)
    assert run_python(app)["result"].answer() in words(app)
    assert figures(app)["sweep"]["data"][0]["x"] == [50, 100, 200, 500, 1000, 2000]
    assert (
        words(answered("finite_samples", view="sweep", replicates=50)).count(
            "the objective is highest"
        )
        == 1
    )
    assert "at least two estimates" in words(answered("finite_samples", replicates=1))


def test_work_is_capped_and_the_library_is_offered(monkeypatch):
    monkeypatch.setattr(experiments, "SECONDS", 0.1)
    app = answered("finite_samples", n=100_000, replicates=10_000)
    assert "runs 10 of the 10,000 replicates" in words(app)
    assert run_python(app)["result"].replicates == 10


def test_a_sweep_gives_up_lengths_before_the_replicates_that_it_needs(monkeypatch):
    monkeypatch.setattr(experiments, "SECONDS", 0.3)
    app = answered("finite_samples", view="sweep", alpha=0.4, beta=0.5)
    assert "only 2 of your 6 lengths: 50 and 2,000" in words(app)
    assert "the limit law holds" in words(app) and run_python(app)["result"].answer() in words(app)
    app = app_test("finite_samples", view="sweep", model="walk", k=30)
    assert "cannot run so many" in errors(app)[0] and not figures(app)


def test_neither_view_names_pl_as_the_winner_where_it_mostly_has_no_estimate():
    app = answered("wrong_model", view="winners", n=100)
    assert re.search("PL is left out, as it has no estimate in about 6[05]%", words(app))
    assert not re.search(r"(under|;) PL", words(app))
    app = answered("wrong_model", view="simulate", n=100, of="gamma", replicates=200)
    rows = run_python(app)["result"].rows("gamma")
    assert rows.no_estimate["PL"] > 110 and "PL is left out" in words(app)
    assert rows.rmse.drop("PL").idxmin() in re.search(r"least under (.*?)\.", words(app))[1]
    large = mk.robustness(KIMURA, KIMURA.example, mk.departures.unequal_transitions, [0.1])
    assert f"{large.rmse(100)[0, 0, 2]:.4g}" in words(app).partition("Model-based")[0]


def test_an_invalid_theta_is_named_and_the_sliders_stay():
    for page in ("finite_samples", "wrong_model"):
        app = app_test(page, model="kimura4", alpha=0.4, gamma=0.5)
        assert "1 − 2α − γ" in errors(app)[0] and app.slider(key="alpha").value == 0.4


def test_the_wrong_model_opens_on_figures_7_1_and_7_2():
    app = answered("wrong_model")
    assert "least under QL for α, β; PL for γ, δ" in words(app) and "0.2198" in words(app)
    assert len(figures(app)["least_false"]["data"]) == 24  # four panels and two close views
    app.slider(key="epsilon").set_value(0.0).run()
    assert "all three methods tend to θ itself" in words(app)


@pytest.mark.parametrize(
    "settings",
    [
        {"view": "winners", "model": "walk", "p": 0.45, "epsilon": 0.123},
        {"view": "simulate", "model": "two_state", "pairs": "false", "replicates": 50},
        {"view": "regression", "line": "intercept"},
        {"model": "two_state", "departure": "typed", "truth2": ".8 .2; 0 1; 1 0; .3 .7"},
    ],
)
def test_each_view_answers_and_its_python_runs(settings):
    run_python(answered("wrong_model", **settings))


def test_a_typed_truth_sets_the_target_whatever_the_sliders_say():
    truth = ".74 .1 .08 .08; .1 .74 .08 .08; .08 .08 .64 .2; .08 .08 .2 .64"
    app = answered("wrong_model", departure="typed", truth4=truth)
    assert "nearest the true matrix (α = 0.08" in words(app)
    target = next(t for t in figures(app)["least_false"]["data"] if t["name"] == "target")
    assert values(target["y"])[[0, -1]] == pytest.approx([0.03, 0.08])


def test_the_order_of_pl_reaches_both_pages():
    app = answered("finite_samples", pl_order=3, n=2000, replicates=50)
    assert run_python(app)["result"].efficiency_sentence() in words(app)
    assert words(app) != words(answered("finite_samples", n=2000, replicates=50))
    shown = figures(answered("wrong_model", model="jc69", pl_order=2))["least_false"]["data"][1]
    model, departure = mk.models.jc69(), mk.departures.unequal_transitions
    exact = mk.robustness(model, model.example, departure, values(shown["x"]), pl_order=2)
    assert values(shown["y"]) == pytest.approx(exact.least_false[1, :, 0])


def test_a_preset_keeps_the_typed_model_and_a_view_keeps_n():
    app = app_test("wrong_model", model="own", **{"own.matrix": "rest, a; a, rest"})
    next(button for button in app.button if button.label == "A longer memory").click().run()
    app.selectbox(key="model").set_value("own").run()
    assert app.text_area(key="own.matrix").value == "rest, a; a, rest"
    app = app_test("wrong_model", model="two_state", view="simulate", n=50, replicates=10)
    for view in ("winners", "simulate"):
        app.button_group(key="view").set_value(view).run()
        assert app.select_slider(key="n").value == 50 and app.query_params["n"] == "50"


def test_a_typed_truth_gets_its_reason_and_stays_in_the_box():
    app = app_test("wrong_model", model="two_state", departure="typed", truth2="1 0\n0 1")
    assert "reducible" in errors(app)[0] and app.text_area(key="truth2").value == "1 0\n0 1"


def test_in_a_browser_a_changed_setting_stops_a_long_study(visit):
    from playwright.sync_api import expect

    page = visit("finite_samples?model=kimura6&n=50000&replicates=1")
    slider(page, "replicates").press("End")
    expect(page.get_by_role("progressbar").first).to_be_visible()
    expect(page.locator(".stSpinner")).to_contain_text("simulated chains")
    # On a busy computer the one chain that follows has a bar too, which runs to its end.
    page.evaluate("""() => {
      window.furthest = 0;
      const many = () => document.querySelector('.stSpinner')?.textContent.includes('chains');
      const look = () => many() && document.querySelectorAll('[role=progressbar]').forEach(
        bar => furthest = Math.max(furthest, Number(bar.ariaValueNow)));
      new MutationObserver(look).observe(document.body, {subtree: true, attributes: true});
      look();
    }""")
    slider(page, "replicates").press("Home")
    expect(page.get_by_role("progressbar")).to_have_count(0)
    expect(page.get_by_text("Bars: 1 simulated chain.")).to_be_visible()
    assert page.evaluate("furthest") < 80
    settle(page)

    slider(page, "replicates").press("End")
    expect(page.get_by_role("progressbar").first).to_be_visible()
    expect(page.locator(".stSpinner")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    expect(page.locator(".stSpinner")).to_be_hidden()
    notice = page.locator(".stSpinner").evaluate(
        "x => ['content', 'visibility'].map(name => getComputedStyle(x, '::after')[name])"
    )
    assert notice == ['"Stopped. Change a setting to go on."', "visible"]


def test_in_a_browser_a_click_on_the_map_sets_epsilon_and_n(visit):
    from playwright.sync_api import expect

    page = visit("wrong_model?view=winners")
    expect(plot(page, "winners")).to_be_visible()
    settle(page)
    box = plot(page, "winners").locator(".nsewdrag").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.27)
    expect(page.get_by_role("status").filter(has_text="At ε = 0 and n = 10,000")).to_be_visible()
