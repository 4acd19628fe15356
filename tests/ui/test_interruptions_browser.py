"""A page outlasts what interrupts it: a later rerun, Back in mid-drag, a late or broken reply."""

import re

import pytest
from browser import hold, pixel, plot, settle, slider
from line import Line
from playwright.sync_api import expect


def stall_components(page):
    """Make every component's script wait, as in a busy browser, until the page calls `goOn()`."""
    page.evaluate(
        """async () => {
          const folder = await markovlikFolder;
          markovlikFolder = new Promise((resolve) => (window.goOn = () => resolve(folder)));
        }"""
    )


def test_a_new_lesson_leaves_the_focus_on_a_control_that_was_already_reached(visit):
    page = visit("lessons?lesson=chain")
    stall_components(page)
    page.get_by_text("Longer windows").click()
    slider(page, "order").focus()
    page.evaluate("goOn()")
    page.wait_for_function("Object.values(localStorage).includes('lesson=longer')")
    expect(slider(page, "order")).to_be_focused()
    page.keyboard.press("End")
    expect(page).to_have_url(re.compile("order=100$"))


@pytest.mark.parametrize(
    ("path", "drawn"), [("two_state", ".live"), ("lessons?lesson=chain", ".hop-diagram")]
)
def test_a_rerun_that_overtakes_another_leaves_the_figures_mounted(visit, path, drawn):
    page = visit(path)
    first = page.locator(drawn).first.element_handle()
    stall_components(page)
    for _ in range(2):
        slider(page, "alpha").press("ArrowRight")
        settle(page)
    before = first.inner_html()
    page.evaluate("goOn()")
    page.wait_for_function("([figure, old]) => figure.innerHTML !== old", arg=[first, before])
    settle(page)
    assert first.evaluate("element => element.isConnected")


def test_the_address_is_never_behind_the_screen(visit):
    page = visit("noisy?theta.error=0.4")
    stall_components(page)
    page.get_by_role("button", name="Almost no noise").click()
    expect(page.locator(".answer")).to_contain_text("The smallest window")
    assert page.evaluate("location.search") == "?theta.error=0.001"


def test_a_reload_keeps_every_answer_that_was_shown_and_none_that_was_forgotten(visit):
    page = visit("lessons?lesson=longer&seed=4711")
    card, guess = page.locator(".st-key-exercise"), page.get_by_role("radio", name="QL gets worse")
    stall_components(page)
    page.get_by_text("QL gets worse").click()
    expect(page.get_by_text("A window holds one first state")).to_be_visible()
    card.get_by_role("textbox").fill("12")
    card.get_by_role("textbox").press("Enter")
    expect(card).to_contain_text("Yes, 12 is right.")
    page.reload()
    expect(card).to_contain_text("Yes, 12 is right.")
    expect(guess).to_be_checked()

    stall_components(page)
    page.get_by_role("button", name="Forget my answers").click()
    expect(guess).not_to_be_checked()
    assert not page.evaluate("Object.keys(localStorage).filter(key => /guess|answer/.test(key))")


def test_an_answer_that_is_still_on_the_page_is_not_kept_again_after_forget(visit):
    page = visit("lessons?lesson=longer&seed=4711")
    line, card = Line(page), page.locator(".st-key-exercise")
    card.get_by_role("textbox").fill("12")
    card.get_by_role("textbox").press("Enter")
    expect(card).to_contain_text("Yes, 12 is right.")
    settle(page)
    line.unanswered(page.get_by_role("button", name="Forget my answers").click)
    line.release(slowly=True)
    expect(card).not_to_contain_text("Yes, 12 is right.")
    assert not page.evaluate("Object.keys(localStorage).filter(key => /answer/.test(key))")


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


@pytest.mark.parametrize("late", ["zoom", "slider"])
def test_using_what_the_server_has_already_taken_off_the_page_is_no_error(visit, late):
    page = visit("two_state?more=chain")
    line = Line(page)
    uses = {
        "zoom": plot(page, "stationary_law").locator("[data-title='Zoom in']").click,
        "slider": lambda: slider(page, "steps").press("ArrowRight"),
    }
    line.unanswered(page.get_by_text("Ellipses").click)
    line.unanswered(uses[late])
    line.release()
    settle(page)
    assert page.locator(".stException").count() == 0
    expect(plot(page, "regions")).to_be_visible()


def test_back_undoes_a_preset_that_was_clicked_before_the_components_loaded(visit):
    page, waiting = visit("noisy?theta.error=0.4"), []
    answer = page.locator(".answer")
    page.route("**/BidiComponent.*.js", lambda route: waiting.append(route))
    page.reload(wait_until="commit")
    expect(answer).to_contain_text("No window")
    page.get_by_role("button", name="Almost no noise").click()
    expect(answer).to_contain_text("The smallest window")
    (script,) = waiting
    script.continue_()
    expect(page).to_have_url(re.compile("theta.error=0.001$"))
    settle(page)
    page.go_back()
    assert page.url.endswith("theta.error=0.4")
    expect(answer).to_contain_text("No window")
