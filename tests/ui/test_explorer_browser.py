import re
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest
from browser import leaves, open_page, pixel, plot, serve, settle, slider
from playwright.sync_api import expect
from support import ROOT

import markovlik as mk


def value(page, key):
    return float(slider(page, key).input_value())


def sentence(*theta):
    return mk.compare_methods(mk.models.kimura4(), theta).sentence(["alpha"])


def test_a_deep_link_to_a_new_server_then_sliders_clicks_drags_and_zoom(chromium):
    with serve() as (url, _):
        page = open_page(chromium, f"{url}/kimura?gamma=0.2&alpha=0.05")
        answer, contours = page.locator(".answer"), plot(page, "contours")
        expect(page.get_by_test_id("stTopNavSection").first).to_be_visible()
        expect(answer).to_have_text(sentence(0.05, 0.04, 0.2, 0.14))
        expect(contours).to_be_in_viewport(ratio=1)
        expect(page.locator(".st-key-order")).to_be_in_viewport(ratio=1)

        outline = contours.locator(".contourfill path").first
        before, steps = outline.get_attribute("d"), page.evaluate("history.length")
        slider(page, "gamma").fill("0.3")
        slider(page, "gamma").press("ArrowRight")
        expect(answer).to_have_text(sentence(0.05, 0.04, 0.301, 0.14))
        expect(outline).not_to_have_attribute("d", before)

        page.mouse.click(*pixel(page, 0.15, 0.1))
        expect(slider(page, "alpha")).to_have_value("0.15")
        expect(slider(page, "beta")).to_have_value("0.1")

        settle(page)
        page.mouse.down()
        page.mouse.move(*pixel(page, 0.08, 0.16), steps=4)
        readout = page.locator(".live-point").first
        expect(readout).to_contain_text("at 0.08, 0.16")
        expect(answer).to_have_text(sentence(0.08, 0.16, 0.301, 0.14))
        exact = mk.efficiency(mk.models.kimura4(), [0.08, 0.16, 0.301, 0.14], "PL")[0]
        assert float(readout.inner_text().removeprefix("≈").split()[0]) == pytest.approx(
            exact, abs=0.002
        )
        assert value(page, "alpha") == 0.15
        page.mouse.up()
        expect(slider(page, "alpha")).to_have_value("0.08")
        expect(slider(page, "beta")).to_have_value("0.16")

        contours.locator("[data-title='Zoom in']").click()
        page.wait_for_url(lambda address: "zoom.contours" in address)
        settle(page)  # the link's rounded ends are then those on the screen
        zoom = contours.evaluate("p => p.layout.xaxis.range")
        assert zoom[1] - zoom[0] < 0.11
        before = outline.get_attribute("d")
        slider(page, "delta").press("ArrowRight")
        expect(outline).not_to_have_attribute("d", before)
        assert contours.evaluate("p => p.layout.xaxis.range") == zoom

        settle(page)
        assert page.evaluate("history.length") == steps
        again = open_page(chromium, page.url)
        expect(again.locator(".answer")).to_have_text(sentence(0.08, 0.16, 0.301, 0.141))
        assert not page.failures and not [r for r in page.requests if leaves(r, url)]
        for visitor in (page, again):
            visitor.context.close()


def test_a_click_can_change_the_model_and_settings_stay_on_their_page(visit):
    page = visit("random_walk?order=3")
    page.mouse.click(*pixel(page, 0.7, 15))
    expect(slider(page, "k")).to_have_value("15")
    assert value(page, "p") == pytest.approx(0.7, abs=0.004)
    page.get_by_test_id("stTopNavSection").get_by_text("Efficiency").first.click()
    page.get_by_text("Equicorrelation").click()
    expect(slider(page, "rho")).to_have_value("0.5")
    assert (value(page, "k"), value(page, "order")) == (3, 2) and "?" not in page.url


def test_on_a_dark_phone_panels_stack_and_saved_files_suit_paper(visit):
    page = visit("", width=390, color_scheme="dark")
    layout = plot(page, "contours").evaluate("p => [p._fullLayout.grid.rows, p._fullLayout.font]")
    assert layout[0] == 2 and layout[1]["color"] == "#ecebf3"
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 390

    def saved(name):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        return Path(download.value.path()).read_bytes()

    svg = saved("SVG").decode()
    assert "fill: rgb(255, 255, 255)" in svg[:600] and "rgb(236, 235, 243)" not in svg
    assert "γ = 0.12; δ = 0.14; order of QL = 2; order of PL = 1" in svg
    levels = page.locator(".live-levels span").all_text_contents()
    assert svg.count('class="annotation-text"') > 8 and len(levels) > 8
    assert saved("PNG").startswith(b"\x89PNG")
    page.get_by_role("button", name="Numbers").click()
    table = pd.read_csv(BytesIO(saved("CSV")))
    row = table.iloc[500]
    assert list(table)[:3] == ["alpha", "beta", "PL efficiency, alpha"] and row.ql_order == 2
    exact = mk.efficiency(
        mk.models.kimura4(), row[["alpha", "beta", "gamma", "delta"]].tolist(), "PL"
    )
    assert row.iloc[2] == pytest.approx(exact[0])


def test_controls_that_were_cut_off_come_back_with_their_values(chromium):
    with serve(ROOT / "tests" / "remount.py") as (url, _):
        page = open_page(chromium, f"{url}/?menu=3&a=7")
        page.get_by_text("Stop").click()
        expect(page.locator(".answer")).to_be_hidden()
        page.get_by_text("Stop").click()
        page.get_by_text("Again").first.click()
        values = [3, 2, 2, 2, 7, 5, (2, 3), [2], True, "x", "y"]
        expect(page.locator(".answer")).to_have_text(f"{values} True")
        page.context.close()


DRAWN = """p => [
  [...p.querySelectorAll('.contour path, .clips path')]
    .map(x => [x.getAttribute('d'), x.style.fill, x.style.stroke]),
  [...p.parentElement.querySelectorAll('.live-levels span')].map(x => x.outerHTML),
]"""


@pytest.mark.parametrize("zoomed", [False, True])
def test_contours_redrawn_in_place_are_those_of_a_new_page(visit, zoomed):
    def drawn(page):
        return plot(page, "contours").evaluate(DRAWN)

    page = visit("kimura?y=gamma&range.alpha=0,0.5")
    if zoomed:  # the link then carries the zoom to the new page
        plot(page, "contours").locator("[data-title='Zoom in']").click()
        expect(page).to_have_url(re.compile("zoom.contours="))
        settle(page)
    before = drawn(page)
    for key in ("delta", "delta", "order", "beta", "delta"):
        slider(page, key).press("PageUp")
        settle(page)
    assert drawn(page) == drawn(visit("kimura?" + page.url.partition("?")[2])) != before


def test_a_page_opened_on_no_valid_chain_fills_when_a_slider_mends_it(visit):
    page = visit("kimura?alpha=0.431&range.alpha=0,0.5")
    expect(page.get_by_role("alert")).to_contain_text("No valid chain")
    slider(page, "alpha").press("PageDown")
    expect(page.locator("table")).to_contain_text("PL")
    expect(plot(page, "curves")).to_be_visible()
    slider(page, "alpha").press("End")
    expect(page.locator("table")).to_have_count(0)


def test_a_finger_drags_the_point_up_and_scrolls_from_anywhere_else(visit):
    page = visit("two_state", width=390, has_touch=True, is_mobile=True)
    touch = page.context.new_cdp_session(page)

    def scrolled():
        return page.get_by_test_id("stMain").evaluate("main => main.scrollTop")

    def swipe(start, end):
        (x, top), (_, bottom) = pixel(page, *start), pixel(page, *end)
        for kind, share in [("touchStart", 0), *(("touchMove", i / 8) for i in range(1, 9))]:
            point = {"x": x, "y": top + share * (bottom - top)}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.locator(".live-point").first.evaluate("dot => dot.scrollIntoView({block: 'center'})")
    level = scrolled()
    swipe((0.2, 0.3), (0.2, 0.8))
    expect(page).to_have_url(re.compile("beta="))
    settle(page)
    assert value(page, "beta") == pytest.approx(0.8, abs=0.02)
    assert scrolled() == pytest.approx(level, abs=1)

    swipe((0.8, 0.1), (0.8, 0.7))
    settle(page)
    assert scrolled() > level + 50
    assert value(page, "beta") == pytest.approx(0.8, abs=0.02)
