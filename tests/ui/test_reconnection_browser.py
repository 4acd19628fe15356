"""A tab goes on after its line is cut, even if the server has lost the visit meanwhile."""

import re

import pytest
from browser import hold, send_file, settings, settle, slider
from line import Line
from playwright.sync_api import expect


def reconnect(line, *, lost=True):
    line.cut(lost=lost)
    line.release(slowly=True)
    settle(line.page)


def test_a_lesson_keeps_its_slider_and_the_latest_answers(visit):
    page = visit("lessons?lesson=longer&seed=4711")
    card = page.locator(".st-key-exercise")

    def answer(text):
        card.get_by_role("textbox").fill(text)
        card.get_by_role("textbox").press("Enter")

    answer("11")
    page.wait_for_function("Object.values(localStorage).includes('11')")
    line = Line(page)  # the reload tells the server of this answer
    expect(card.get_by_role("textbox")).to_have_value("11")
    answer("12")
    expect(card).to_contain_text("Yes, 12 is right.")
    page.get_by_text("QL gets worse").click()
    expect(page.get_by_text("A window holds one first state")).to_be_visible()
    slider(page, "order").press("End")
    expect(page).to_have_url(re.compile("order=100$"))

    reconnect(line)
    expect(card).to_contain_text("Yes, 12 is right.")
    expect(page.get_by_role("radio", name="QL gets worse")).to_be_checked()
    assert page.evaluate("Object.values(localStorage).includes('12')")
    assert settings(page)["order"] == slider(page, "order").get_attribute("aria-valuetext") == "100"


def test_figures_follow_the_sliders_again(visit):
    page = visit("two_state?beta=0.2")
    line, answer = Line(page), page.locator(".answer")
    page.get_by_text("Ellipses").click()  # after a whole run, Streamlit itself asks for none
    expect(page).to_have_url(re.compile("more=regions$"))
    settle(page)
    before = answer.inner_text()

    reconnect(line)
    assert settings(page) == {"beta": "0.2", "more": "regions"}
    hold(page, "alpha", 0.9)
    expect(answer).not_to_have_text(before)
    page.mouse.up()
    expect(page).to_have_url(re.compile("more=regions&alpha=0.[89]"))


def test_a_move_before_the_first_reply_counts(visit):
    page = visit("two_state")
    line = Line(page)
    slider(page, "alpha").press("End")
    expect(page).to_have_url(re.compile("alpha=0.999$"))

    line.cut(lost=True)
    line.unanswered(lambda: slider(page, "alpha").press("ArrowLeft"))
    line.release(slowly=True)
    expect(page).to_have_url(re.compile("alpha=0.998$"))
    settle(page)
    assert slider(page, "alpha").input_value() == "0.998"


@pytest.mark.parametrize("lost", [True, False])
def test_text_that_is_being_typed_stays(visit, lost):
    page = visit("own_model")
    line, box = Line(page), page.get_by_label("Transition matrix", exact=True)
    box.fill(typed := "rest, a\nb, rest")
    reconnect(line, lost=lost)
    assert box.input_value() == typed


def test_an_earlier_back_is_not_taken_again_and_a_later_one_is(visit):
    page = visit("noisy?theta.error=0.4")
    line, answer = Line(page), page.locator(".answer")
    preset = page.get_by_role("button", name="Almost no noise")
    preset.click()
    expect(answer).to_contain_text("The smallest window")
    page.go_back()
    expect(answer).to_contain_text("No window")
    preset.click()
    expect(answer).to_contain_text("The smallest window")

    reconnect(line)
    assert settings(page) == {"theta.error": "0.001"}
    page.go_back()
    expect(answer).to_contain_text("No window")


def test_an_upload_outlasts_a_cut_and_one_that_was_lost_is_asked_for(visit):
    page = visit("fit?level=0.9")
    line, read = Line(page), page.get_by_text("1,200").first
    file = {"name": "x.txt", "mimeType": "text/plain", "buffer": b"a b c a a b c c " * 150}
    send_file(page, file)
    expect(read).to_be_visible()
    settle(page)
    before = settings(page)

    reconnect(line, lost=False)
    assert read.is_visible()

    reconnect(line)
    expect(read).to_be_hidden()
    expect(page.get_by_text("a long break in the connection")).to_be_visible()
    send_file(page, file)
    expect(read).to_be_visible()
    settle(page)
    assert settings(page) == before
