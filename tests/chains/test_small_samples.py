import json

import numpy as np
import pytest
from browser import app_test, errors, figures, plot, send_file, settle, slider, words
from plotly.graph_objects import Figure
from support import reference

import markovlik as mk
from markovlik.plots.small_samples import distributions
from markovlik.ui.screens.small_samples import EXAMPLES

CASE = reference("rstar")["cases"][2]


def test_the_intervals_are_quantiles_of_the_confidence_distributions():
    fit = mk.fit(CASE["sequence"], mk.models.equicorrelation(k=3))
    result = mk.confidence(fit, "rho", value=0.4)
    assert (result.estimate, result.se) == pytest.approx((CASE["psi_hat"], CASE["se"]), abs=1e-6)
    for name, key in (("Wald", "wald"), ("r", "r"), ("r*", "rstar")):
        curve, wanted = result.distributions[name], CASE["ci95_exact"][key]
        assert result.intervals.loc[name].tolist() == pytest.approx(wanted, abs=1e-6)
        assert np.interp([0.025, 0.975], curve, curve.index) == pytest.approx(wanted, abs=1e-3)
    assert list(json.loads(result.to_json())) == ["Intervals", "Test of rho = 0.4", "Profile"]


@pytest.mark.parametrize("method", ["ML", "QL"])
def test_on_the_edge_nothing_is_shown_as_rstar(method):
    fit = mk.fit("0010001000010001001000001", mk.models.two_state(), method)
    result = mk.confidence(fit, "beta")
    assert result.intervals.loc[["Wald", "r*"]].isna().all(axis=None)
    assert tuple(result.intervals.loc["in place of r*"]) == fit.interval("beta")
    assert "widened profile interval" in result.answer
    assert {trace.name for trace in Figure(distributions(result)).data} == {"r", "in place of r*"}


def test_an_endless_interval_is_drawn_with_an_arrow():
    result = mk.confidence(mk.fit("0011101000110"), "pi(1)")
    result.intervals.loc["r*", "high"] = np.inf
    shown = Figure(distributions(result))
    bar = next(trace for trace in shown.data if trace.name == "r*" and len(trace.x) == 2)
    assert bar.marker.symbol[1] == "triangle-right" and bar.x[1] == shown.layout.xaxis.range[1] < 1


def test_the_page_opens_on_an_answer_that_its_python_repeats(capsys):
    app = app_test("small_samples")
    exec(app.code[0].value, {})
    printed = " ".join(capsys.readouterr().out.split())
    answer = printed[printed.index("pi(wet) is") : printed.index(" interval low")]
    assert answer in words(app) and "95% r* interval" in answer
    assert "Test of pi(wet) = 0.5" in words(app) and "NP corrects" in words(app)
    assert list(figures(app)) == ["confidence"] and "Report" in [x.label for x in app.button]


@pytest.mark.parametrize("method", ["PL", "QL"])
@pytest.mark.parametrize("data", ["onegin", *EXAMPLES])
def test_other_methods_have_an_adjusted_r_and_no_rstar(data, method):
    app = app_test("small_samples", data=data, method=method)
    assert f"r* is not defined for {method}" in words(app) and "adjusted r interval" in words(app)
    assert {trace["name"] for trace in figures(app)["confidence"]["data"]} == {"Wald", "r"}


def test_a_typed_model_with_the_labels_of_the_data(capsys):
    own = {"model": "own", "own.matrix": "rest, a*b\na, rest", "interest": "passage(dry, wet)"}
    stay, leave = EXAMPLES["days"].make().pairs.loc["dry"]
    assert f"estimated at {(stay + leave) / leave:.4g};" in words(app_test("small_samples", **own))
    app = app_test("small_samples", **own, view="coverage", replicates=100, level=0.8)
    exec(app.code[0].value, {})
    assert capsys.readouterr().out.splitlines()[2] in words(app)
    assert "80% intervals" in words(app) and "Irregular samples" in words(app)


@pytest.mark.parametrize(
    ("settings", "message", "drawn"),
    [
        ({"interest": "pi(fog)"}, "needs 1 of the states", False),
        ({"interest": "<b>x</b>"}, "<", False),
        ({"value": "half"}, "must be a number", True),
        ({"value": 2}, "No valid fit", True),
        ({"model": "own"}, "4 states", False),
    ],
)
def test_a_mistake_gets_one_message(settings, message, drawn):
    app = app_test("small_samples", **settings)
    (error,) = errors(app)
    assert message in error and bool(figures(app)) == drawn and not app.exception


def test_other_data_forget_the_quantity_of_the_last():
    app = app_test("small_samples", interest="P(dry, wet)", value=0.2)
    app.selectbox(key="data").set_value("three").run()
    assert "rho is estimated" in words(app) and not errors(app)


def test_in_a_browser(visit):
    from playwright.sync_api import expect

    page = visit("small_samples")
    box = plot(page, "confidence").bounding_box()
    assert box["y"] + box["height"] <= 720
    slider(page, "level").press("ArrowLeft")
    expect(page.get_by_role("status").filter(has_text="94% r* interval")).to_be_visible()
    send_file(page, {"name": "short.txt", "mimeType": "text/plain", "buffer": b"B" * 6 + b"A" * 41})
    expect(page.get_by_role("status").filter(has_text="widened profile")).to_be_visible()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert "r* is unavailable" in download.value.path().read_text(encoding="utf-8")
