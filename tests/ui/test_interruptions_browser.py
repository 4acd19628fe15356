"""A figure outlasts what interrupts it: a later rerun, Back in mid-drag, or a broken reply."""

import re

import pytest
from browser import hold, pixel, plot, settle, slider
from playwright.sync_api import expect


@pytest.mark.parametrize(
    ("path", "drawn"), [("two_state", ".live"), ("lessons?lesson=chain", ".hop-diagram")]
)
def test_a_rerun_that_overtakes_another_leaves_the_figures_mounted(visit, path, drawn):
    page = visit(path)
    first = page.locator(drawn).first.element_handle()
    page.evaluate(  # every component's script now waits, as in a busy browser
        """async () => {
          const folder = await markovlikFolder;
          markovlikFolder = new Promise((resolve) => (window.goOn = () => resolve(folder)));
        }"""
    )
    for _ in range(2):
        slider(page, "alpha").press("ArrowRight")
        settle(page)
    page.evaluate("goOn()")
    expect(page).to_have_url(re.compile("alpha="))
    settle(page)
    assert first.evaluate("element => element.isConnected")


def test_back_while_the_point_is_held_is_no_error(visit):
    page = visit("")
    page.get_by_test_id("stTopNavSection").filter(has_text="Efficiency").first.click()
    page.get_by_role("menuitem", name="Two states").click()
    expect(plot(page, "contours")).to_be_visible()
    settle(page)
    held, x, y = plot(page, "contours").element_handle(), *pixel(page, 0.5, 0.5)
    page.mouse.move(x, y)
    page.mouse.down()
    page.go_back()
    page.wait_for_function("plot => !plot.isConnected && !plot.data", arg=held)  # Plotly let go
    page.mouse.move(x + 20, y)
    page.mouse.up()
    settle(page)
    assert not page.failures


def test_a_frame_that_is_cut_short_leaves_the_answer_to_the_release(visit):
    page = visit("two_state")
    before = page.locator(".answer").inner_text()
    page.route("**/frame", lambda route: route.fulfill(body='{"keys": ['))
    with page.expect_request_finished(lambda request: request.url.endswith("/frame")):
        hold(page, "alpha", 0.6)
    page.mouse.up()
    expect(page.locator(".answer")).not_to_have_text(before)
    assert not page.failures
