"""The lessons keep a student's place and answers in the browser, and links keep their lesson."""

import re

import pytest
from browser import PATIENCE, app_test, figures, plot, settle, slider
from playwright.sync_api import expect

import markovlik as mk
from markovlik.ui.lessons import LESSONS

SCROLL = "document.querySelector('[data-testid=stMain]').scrollTop"
ANSWERS = "Object.keys(localStorage).filter(key => /guess|answer/.test(key))"


def is_at(page, top):
    page.wait_for_function(f"top => Math.abs({SCROLL} - top) < 3", arg=top)
    settle(page)
    assert page.evaluate(SCROLL) == pytest.approx(top, abs=3)


def menu(page, title):
    page.get_by_test_id("stTopNavSection").filter(has_text="Learn").first.click()
    page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).click()
    expect(page.locator("h1")).to_have_text(title)
    settle(page)


@pytest.mark.parametrize("settings", [{}, {"keep": "50"}, {"lesson": "onegin"}])
def test_a_link_that_names_no_lesson_opens_onegin_and_then_names_it(settings):
    app = app_test("lessons", **settings)
    assert list(figures(app)) == ["onegin"] and not app.toast
    assert app.query_params == settings | {"lesson": "onegin"}


def test_a_link_to_a_lesson_that_does_not_exist_says_so():
    app = app_test("lessons", lesson="nope")
    assert figures(app) and "does not exist" in app.toast[0].value


def test_back_and_a_reload_return_to_the_place_the_focus_and_the_answers(visit):
    page = visit("lessons?lesson=loss", width=390, height=700)
    page.get_by_text("Over ten times as much").click()
    explanation = page.get_by_text("What is given cannot be learnt from")
    expect(explanation).to_be_visible()
    link = page.get_by_role("link", name="Explore the random walk")
    link.focus()
    settle(page)
    top = page.evaluate(SCROLL)
    assert top > 1000
    page.keyboard.press("Enter")
    expect(plot(page, "curves")).to_be_visible()

    for come_back in (page.go_back, page.reload):
        come_back()
        expect(explanation).to_be_attached()
        is_at(page, top)
        expect(link).to_be_focused()

    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Python").last).to_be_focused()
    following = page.get_by_role("button", name="Next")
    following.focus()
    bottom = page.evaluate(SCROLL)
    page.keyboard.press("Enter")
    expect(plot(page, "longer")).to_be_attached()
    is_at(page, 0)
    expect(page.locator(".st-key-lesson")).to_be_focused()
    page.go_back()
    is_at(page, bottom)
    expect(following).to_be_focused()


def test_the_menu_reopens_the_last_lesson_in_this_browser_alone(visit):
    page = visit("methods")
    menu(page, "Lessons")
    expect(page).to_have_url(re.compile(f"lesson={next(iter(LESSONS))}$"))
    page.get_by_text("Longer windows").click()
    slider(page, "order").press("End")
    expect(page).to_have_url(re.compile("lesson=longer&order=100$"))
    page.get_by_text("QL gets worse").click()
    explanation = page.get_by_text("A window holds one first state")
    expect(explanation).to_be_visible()
    address = page.url

    for reload in (False, True):
        menu(page, "Methods")
        if reload:
            page.reload()
        menu(page, "Lessons")
        expect(page).to_have_url(address)
        expect(explanation).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Methods")

    other = visit("lessons?lesson=longer")
    expect(other.get_by_role("radio", name="QL gets worse")).not_to_be_checked()


def test_an_exercise_is_marked_kept_for_its_seed_and_forgotten(visit):
    task = mk.exercise("longer", 4711)
    page = visit("lessons?lesson=longer&seed=4711")
    card = page.locator(".st-key-exercise")
    box, working = card.get_by_role("textbox"), card.get_by_text("That takes")
    box.fill("<b>twelve</b>")
    box.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("'<b>twelve</b>' cannot be read as a number")
    box.fill(f"{task.answer} - 1")
    card.get_by_role("button", name="Check").dblclick()
    expect(card).to_contain_text("holds only m − 1 steps")
    expect(working).to_be_hidden()
    box.fill(str(task.answer))
    box.press("Enter")
    expect(working).to_be_visible()
    assert page.url.endswith("lesson=longer&seed=4711")

    page.reload()
    expect(card).to_contain_text(f"Yes, {task.answer} is right.")
    expect(box).to_have_value(str(task.answer))
    card.get_by_role("spinbutton").fill("5")
    card.get_by_role("spinbutton").press("Enter")
    expect(card).to_contain_text(mk.exercise("longer", 5).scene)
    expect(box).to_have_value("")

    page.get_by_text("QL gets worse").click()
    expect(page.get_by_text("A window holds one first state")).to_be_visible()
    page.get_by_role("button", name="Forget my answers").click()
    expect(page.get_by_role("radio", name="QL gets worse")).not_to_be_checked()
    assert not page.evaluate(ANSWERS)


def test_forgetting_reaches_the_answers_of_another_tab_and_spares_later_ones(chromium, server):
    with chromium.new_context() as browser:
        page, other = browser.new_page(), browser.new_page()
        for tab, lesson in ((page, "longer"), (other, "loss")):
            tab.goto(f"{server}/lessons?lesson={lesson}", timeout=PATIENCE)
            settle(tab)
        other.get_by_text("Over ten times as much").click()
        page.wait_for_function(f"{ANSWERS}.length === 1")
        page.get_by_role("button", name="Forget my answers").click()
        page.wait_for_function(f"{ANSWERS}.length === 0")

        page.get_by_text("QL gets worse").click()
        page.wait_for_function(f"{ANSWERS}.length === 1")
        for title in ("Methods", "Lessons"):
            menu(page, title)
        assert len(page.evaluate(ANSWERS)) == 1


@pytest.mark.parametrize("typed", ["</style><!-- --> ]]>", "\"'%41 & é 😀"])
def test_an_answer_is_kept_as_it_was_typed(visit, typed):
    page = visit("lessons?lesson=longer")
    card = page.locator(".st-key-exercise")
    card.get_by_role("textbox").fill(typed)
    card.get_by_role("textbox").press("Enter")
    expect(card.get_by_role("alert")).to_be_visible()
    page.reload()
    expect(card.get_by_role("textbox")).to_have_value(typed)


def test_the_menu_works_in_a_browser_that_blocks_storage(visit):
    page = visit("methods")
    page.evaluate("""() => ["localStorage", "sessionStorage"].forEach(kind =>
      Object.defineProperty(window, kind, {get() { throw new DOMException("blocked") }}))""")
    menu(page, "Lessons")
    page.get_by_text("Three in four").click()
    expect(page.get_by_text("Sunny spells last")).to_be_visible()
