"""Whatever a visitor does after typing uses what the box shows, however slow the server is."""

import json
import re

import pytest
from browser import plot, save, send_file, serve, settings, settle, slider
from playwright.sync_api import expect
from support import ROOT

LINE = "rest, a, 0\nb, 0, rest\n0, a*b, rest"
LETTERS = {"name": "x.txt", "mimeType": "text/plain", "buffer": b"a b c a a b c c " * 9}


@pytest.fixture(scope="module")
def server(chromium):
    flags = ["--runner.fastReruns=false", "--global.minCachedMessageSize=1e12"]
    with serve(ROOT / "tests" / "slow_app.py", *flags) as (url, _):
        yield url


def matrix(page):
    return page.get_by_label("Transition matrix", exact=True)


def test_a_link_carries_the_typed_model_and_a_menu_does_too(visit):
    page = visit("own_model")
    matrix(page).fill(LINE)
    page.get_by_role("link", name="Check this point by simulation").click()
    expect(page.locator("h1")).to_have_text("Finite samples")
    expect(page.locator(".answer")).to_contain_text("estimates of a")
    expect(matrix(page)).to_have_value(LINE)

    matrix(page).fill(edited := LINE.replace("a*b", "a/2"))
    page.get_by_test_id("stTopNavSection").filter(has_text="Design and try").first.click()
    page.get_by_role("menuitem", name="Your own model").click()
    expect(page.locator("h1")).to_have_text("Your own model")
    expect(plot(page, "contours")).to_be_visible()
    expect(matrix(page)).to_have_value(edited)


def test_a_preset_leaves_the_typed_model_one_step_back(visit):
    page = visit("own_model")
    matrix(page).fill(LINE)
    page.get_by_role("button", name="HKY").click()
    expect(slider(page, "theta-kappa")).to_be_attached()
    page.go_back()
    expect(matrix(page)).to_have_value(LINE)
    settle(page)
    assert settings(page) == {"own.matrix": LINE}


def test_a_view_without_the_box_does_not_lose_its_text(visit):
    page = visit("wrong_model?model=two_state&departure=typed")
    page.get_by_role("textbox", name="True matrix").fill("0.9 0.1\n0.3 0.7")
    page.get_by_text("Warm-up").click()
    expect(plot(page, "regression")).to_be_visible()
    page.get_by_text("Where they go").click()
    expect(page.get_by_role("textbox", name="True matrix")).to_have_value("0.9 0.1\n0.3 0.7")


def test_a_saved_figure_is_of_the_typed_model(visit):
    page = visit("own_model")
    matrix(page).fill("rest, zoo\nb, rest")
    assert "zoo" in save(page, "SVG").read_text("utf-8")


def test_a_download_has_the_typed_text_and_outlasts_the_next_click(visit):
    page = visit("fit?view=forecast")
    send_file(page, LETTERS)
    expect(page).to_have_url(re.compile("upload="))
    settle(page)
    page.get_by_text("Change how it is read").click()
    settle(page)
    page.get_by_role("textbox", name="Merge states").fill("b, c -> z")
    assert "z→a" in json.dumps(json.loads(save(page, "JSON").read_bytes()), ensure_ascii=False)

    settle(page)
    page.get_by_label("Steps", exact=True).fill("7")
    with page.expect_download() as download:
        page.locator(".st-key-download_fit_py button").first.click()
        page.get_by_text("Counts", exact=True).click()
    assert "merge={'z': ['b', 'c']}" in download.value.path().read_text("utf-8")
    expect(page).to_have_url(re.compile("steps=7"))


def test_old_histograms_are_veiled_until_the_new_ones_come(visit):
    page = visit("finite_samples")
    veil = """() => getComputedStyle(
        document.querySelector('.live[data-name=histograms]'), '::after').visibility"""
    assert page.evaluate(veil) == "hidden"
    slider(page, "n").press("ArrowRight")
    page.wait_for_function(f"({veil})() === 'visible'")
    expect(page.locator(".answer")).to_contain_text("n = 500")
    settle(page)
    assert page.evaluate(veil) == "hidden"


def test_the_copied_python_is_of_the_typed_model(visit):
    page = visit("own_model?more=python", permissions=["clipboard-read", "clipboard-write"])
    matrix(page).fill("rest, zoo\nb, rest")
    page.locator(".stCode").hover()
    page.locator(".stCode button").click()
    expect(page.locator("body")).not_to_have_class(re.compile("mk-waiting"))
    assert "zoo" in page.evaluate("navigator.clipboard.readText()")


def test_a_download_that_a_mistake_stopped_is_not_sent_later(visit):
    page, saved = visit("fit?view=counts"), []
    page.on("download", lambda file: saved.append(file))
    send_file(page, LETTERS)
    expect(page).to_have_url(re.compile("upload="))
    settle(page)
    page.get_by_text("Change how it is read").click()
    settle(page)
    merge = page.get_by_role("textbox", name="Merge states")
    merge.fill("nonsense")
    page.locator(".st-key-download_fit_csv button").first.click()
    expect(page.locator(".mk-say.error")).to_be_visible()
    settle(page)
    merge.fill("b, c -> z")
    merge.press("Enter")
    expect(page.locator(".st-key-download_fit_csv")).to_be_visible()
    save(page, "JSON")
    assert [file.suggested_filename for file in saved] == ["x_fit.json"]
