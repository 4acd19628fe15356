"""A visitor who types while a run is on its way loses neither the text nor the focus."""

import re
from itertools import pairwise

import pytest
from browser import ROOT, open_page, send_file, serve, settle
from line import Line
from playwright.sync_api import expect

import markovlik as mk
from markovlik.ui.lessons import LESSONS
from markovlik.ui.lessons.frame import glued


@pytest.fixture(scope="module")
def controls(chromium):
    with serve(ROOT / "tests" / "remount.py") as (url, _):
        page = open_page(chromium, url, height=1400)
        yield Line(page)
        assert not page.failures
        page.context.close()


@pytest.fixture
def line(controls):
    controls.page.goto(controls.page.url.partition("?")[0])
    expect(controls.page.locator(".answer")).to_contain_text("'x', 'y']")
    settle(controls.page)
    return controls


def box(page, key):
    return page.locator(f".st-key-{key} :is(input, textarea)")


@pytest.mark.parametrize(
    ("key", "before", "after", "value"),
    [("b", "0", "7", "7, (2, 3)"), ("f", "ac", "b", "'abc'"), ("g", "a\nc", "b", r"'a\nbc'")],
)
def test_typing_goes_on_in_a_box_that_a_run_moves(line, key, before, after, value):
    page = line.page
    line.unanswered(page.get_by_text("Move").click)
    box(page, key).fill(before)
    if key != "b":  # a box for a number does not tell where its caret is
        page.keyboard.press("ArrowLeft")
    old = box(page, key).element_handle()
    line.release(slowly=True)
    settle(page)
    assert not old.evaluate("box => box.isConnected")
    assert box(page, key).input_value() == before
    page.keyboard.type(after)
    page.keyboard.press("Tab")
    expect(page.locator(".answer")).to_contain_text(value)


def test_confirmed_text_gives_way_to_what_the_server_puts_in_its_place(line):
    page = line.page
    box(page, "f").fill("refused")
    old = box(page, "f").element_handle()
    line.unanswered(lambda: page.keyboard.press("Enter"))
    line.release(slowly=True)
    settle(page)
    assert not old.evaluate("box => box.isConnected")
    assert box(page, "f").input_value() == "x"
    expect(box(page, "f")).to_be_focused()


def test_a_box_that_comes_back_after_the_visitor_has_turned_away_is_left_alone(line):
    page = line.page
    line.unanswered(page.get_by_text("Stop").click)
    box(page, "f").fill("abandoned")
    line.release()
    expect(box(page, "f")).to_be_hidden()
    page.locator("h1").dispatch_event("pointerdown")  # a touch need not move the focus
    page.locator(".stCheckbox input").first.dispatch_event("click")
    expect(page.locator(".answer")).to_contain_text("'x', 'y']")
    assert box(page, "f").input_value() == "x"
    expect(box(page, "f")).not_to_be_focused()


def test_the_form_for_reading_a_file_is_never_rebuilt(visit):
    """A progress bar, the first rows and an error come and go above it."""
    page = visit("fit")
    line, body = Line(page), page.locator("body")
    table = "sky\n" + "sun\nrain\nrain\nfog\nsun\nsun\nfog\n" * 40
    send_file(page, {"name": "sky.csv", "mimeType": "text/plain", "buffer": table.encode()})
    expect(body).to_contain_text("3 states")
    settle(page)
    line.unanswered(page.get_by_text("Change how it is read").click)
    merges = page.get_by_role("textbox", name="Merge states")
    merges.fill("no arrow")
    first = merges.element_handle()
    line.release(slowly=True)
    for text, said in [("no arrow", "cannot be"), ("rain, fog -> grey", "2 states")]:
        merges.fill(text)
        line.unanswered(lambda: merges.press("Enter"))
        line.release(slowly=True)
        expect(body).to_contain_text(said)
    line.unanswered(page.get_by_role("button", name="Looks right").click)
    line.release(slowly=True)
    expect(body).not_to_contain_text("Looks right")
    assert first.evaluate("box => box.isConnected")


def test_a_seed_that_is_typed_while_the_next_lesson_comes_gives_its_exercise(visit):
    """The two lessons have different numbers of steps above the exercise."""
    first, second = next(
        pair for pair in pairwise(LESSONS) if len({len(LESSONS[name].steps) for name in pair}) > 1
    )
    page = visit(f"lessons?lesson={first}")
    line = Line(page)
    line.unanswered(page.get_by_role("button", name="Next:").click)
    box(page, "seed").fill("4711")
    line.unanswered(lambda: page.keyboard.press("Enter"))
    line.release(slowly=True)
    expect(page).to_have_url(re.compile("seed=4711"))
    expect(page.locator(".st-key-exercise")).to_contain_text(glued(mk.exercise(second, 4711).scene))
