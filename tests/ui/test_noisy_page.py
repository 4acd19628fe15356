"""The noisy chain in the dashboard: its own page, its lesson, and the pages that offer it."""

import numpy as np
import pytest
from browser import app_test, errors, figures, hold, settings, settle, words
from playwright.sync_api import expect

import markovlik as mk
from markovlik.ui.explorer.presets import PRESETS
from markovlik.ui.lessons import LESSONS

NOISY, THETA = mk.models.noisy_two_state(), [0.05, 0.1, 0.2]


def opened(page, **link):
    app = app_test(page, **link)
    assert not app.exception and not errors(app)
    return app


def test_the_page_opens_on_the_smallest_window():
    app, curves = opened("noisy"), mk.efficiency_by_window(NOISY, THETA)
    assert curves.sentence("alpha") in words(app)
    assert mk.compare_methods(NOISY, THETA).sentence(["alpha"]) in words(app)
    drawn = figures(app)
    assert drawn["windows"]["data"][0]["y"] == pytest.approx(curves.efficiency["QL"][:, 0])
    assert [trace["name"] for trace in drawn["contours"]["data"]] == ["PL", "QL"]
    seen, true = (mk.simulate(NOISY, THETA, 60, rng=6, hidden=x)[0] for x in (False, True))
    misread = np.flatnonzero((seen == "1") != (true == "2")) + 1
    assert drawn["strip"]["data"][-1]["x"] == misread.tolist()


def test_near_no_noise_it_says_why_it_is_not_the_two_state_page():
    said = words(opened("noisy", **{"theta.error": 0.001}))
    assert "must be estimated too, even when it is near 0" in said
    assert mk.compare_methods(mk.models.two_state(), THETA[:2]).sentence(["alpha"]) in said
    kept = mk.efficiencies(NOISY, [0.05, 0.1, 0.001])
    assert kept["PL"][0] < 0.01 and kept["QL"][0] > 0.99


@pytest.mark.parametrize(
    "link",
    [
        *(preset.settings for preset in PRESETS if preset.page == "noisy"),
        {"more": "chain"},
        {"more": "regions", "of": "error", "measure": "ratio"},
        {"plot": "curves", "y": "pl_order", "at": "1,8"},
    ],
    ids=str,
)
def test_every_view_draws(link):
    assert "windows" in figures(opened("noisy", **link))


def test_independent_symbols_get_a_reason():
    [error] = errors(app_test("noisy", alpha=0.4, beta=0.6))
    assert "cannot tell the parameters apart" in error


def test_the_python_lines_print_the_headline(capsys):
    app = opened("noisy", more="python", of="beta", order=5)
    exec(app.code[0].value, {})
    headline, comparison = capsys.readouterr().out.split("\n")[:2]
    assert headline in words(app) and comparison in words(app)


def test_the_lesson_states_what_is_computed():
    misread, lags = LESSONS["noise"].steps
    curves = mk.efficiency_by_window(NOISY, THETA)
    triples, sixes = curves.efficiency["QL"][[0, 3], 0]
    assert f"keep {triples:.0%}, and windows of 6 keep {sixes:.0%}" in misread.explanation
    assert round(1 / triples) in (7, 8) and "eighth" in misread.options[misread.right]
    assert mk.efficiency(mk.models.two_state(), THETA[:2], "QL") == pytest.approx([1, 1])
    peak = curves.sizes[curves.efficiency["pairs"][:, 0].argmax()] - 1
    assert f"peaks at lag {peak}" in lags.explanation and "peaks" in lags.options[lags.right]
    assert (np.diff(curves.efficiency["QL"][:, 0]) > 0).all()
    said = words(opened("lessons", lesson="noise", lag=8))
    assert f"lag 8 keep {curves.efficiency['pairs'][6, 0]:.1%}" in said


def test_finite_samples_offers_the_model():
    app = opened("finite_samples", model="noisy_two_state", n=2000, replicates=10)
    assert mk.study(NOISY, NOISY.example, 2000, 10, rng=1).answer("alpha") in words(app)


def test_the_fit_page_offers_the_model_for_sequences_of_two_states():
    symbols = mk.simulate(NOISY, NOISY.example, 3000, rng=1)[0]
    app = app_test("fit")
    app.file_uploader[0].set_value([("x.txt", "".join(symbols).encode(), "text/plain")]).run()
    app.query_params["model"] = "noisy_two_state"
    said = words(app.run())
    assert not errors(app) and "Order 3 is the smallest" in said
    assert mk.fit(symbols, NOISY).check().headline in said
    for method in ("ML", "QL"):
        assert f"{mk.fit(symbols, NOISY, method).estimate['error']:.4g} (" in said
    assert "with noise" not in str(app_test("fit", data="onegin").selectbox(key="model").options)


def test_the_figures_follow_a_held_error_and_the_link_brings_them_back(visit):
    page = visit("noisy")
    answer, opening = page.locator(".mk-say.answer"), "The smallest window"
    contours = page.locator('.live[data-name="contours"]')
    drawn = contours.get_attribute("data-draws")
    hold(page, "theta-error", 0.6, 0.8)
    expect(answer).to_contain_text("No window of up to 12")
    expect(contours).not_to_have_attribute("data-draws", drawn)
    page.mouse.up()
    page.wait_for_url(lambda url: "theta.error" in url)
    settle(page)
    theta = [*THETA[:2], float(settings(page)["theta.error"])]
    page.reload()
    expect(answer).to_have_text(mk.efficiency_by_window(NOISY, theta).sentence("alpha"))
    page.get_by_role("button", name="Almost no noise").dblclick()
    expect(answer).to_contain_text(opening)
    page.wait_for_url(lambda url: url.endswith("theta.error=0.001"))
    settle(page)
    page.go_back()
    expect(answer).to_contain_text("No window of up to 12")
