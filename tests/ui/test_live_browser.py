"""Figures and headlines follow a held slider, and can be read."""

import json
from io import BytesIO
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from browser import hold, pixel, plot, settle, slider
from PIL import Image
from playwright.sync_api import expect

import markovlik as mk
from markovlik.ui.assets import FOLDER

KIMURA = mk.models.kimura4()


def value(page, key):
    return float(slider(page, key).input_value())


def sentence(page):
    theta = [value(page, name) for name in KIMURA.parameters]
    return mk.compare_methods(KIMURA, theta).sentence(["alpha"])


def drawn(page, name):
    return plot(page, name).evaluate("p => JSON.stringify([p.data, p.layout.shapes])")


def redrawn(page, name, before):
    changed = "([p, before]) => JSON.stringify([p.data, p.layout.shapes]) !== before"
    page.wait_for_function(changed, arg=[plot(page, name).element_handle(), before])


def test_contours_follow_a_drag_and_the_release_wins(visit):
    page = visit("kimura?gamma=0.2")
    answer, first = page.locator(".answer"), drawn(page, "contours")
    sketches = page.locator(".live-sketches canvas")
    hold(page, "gamma", 0.5)
    expect(answer).to_have_text(sentence(page))
    expect(sketches).to_have_count(2)
    assert page.url.endswith("?gamma=0.2")
    page.mouse.up()
    redrawn(page, "contours", first)
    expect(sketches).to_have_count(0)

    hold(page, "gamma", 0.99)
    expect(page.locator(".error")).to_contain_text("No valid chain")
    page.mouse.move(*slider(page, "gamma").evaluate("s => [60, s.getBoundingClientRect().y]"))
    page.mouse.up()
    expect(page).to_have_url(f"{page.url.partition('?')[0]}?gamma={value(page, 'gamma'):g}")
    settle(page)
    expect(answer).to_have_text(sentence(page))

    # A release where the drag began makes no rerun, so the frames must undo themselves.
    last, said = drawn(page, "contours"), sentence(page)
    start = hold(page, "gamma", 0.6)
    expect(sketches).to_have_count(2)
    page.mouse.move(*start)
    page.mouse.up()
    expect(answer).to_have_text(said)
    expect(sketches).to_have_count(0)
    assert drawn(page, "contours") == last


@pytest.mark.parametrize(
    ("view", "key", "share", "name"),
    [
        ("kimura", "gamma", 0.4, "contours"),
        ("kimura?measure=ratio&range.alpha=0,0.5", "gamma", 0.4, "contours"),
        ("noisy", "theta-error", 0.15, "windows"),
        ("noisy", "theta-error", 0.6, "strip"),
        ("lattice", "beta", 0.2, "field"),
        ("kimura", "range-alpha", 0.1, "contours"),
        ("kimura", "gamma", 0.4, "curves"),
        ("composite", "w2", 0.2, "lags"),
        ("wrong_model?view=winners", "alpha", 0.2, "rmse"),
    ],
)
def test_a_held_slider_s_sketch_looks_like_the_figure_that_its_release_draws(
    visit, view, key, share, name
):
    def picture():
        image = Image.open(BytesIO(page.screenshot(clip=plot(page, name).bounding_box())))
        return np.asarray(image.convert("RGB"), float)

    page = visit(view, height=1300)
    sketches = page.locator(f'.live[data-name="{name}"] canvas')
    before = picture()
    hold(page, key, share)
    expect(sketches).not_to_have_count(0)
    sketched = picture()
    page.mouse.up()
    expect(sketches).to_have_count(0)
    settle(page)
    after = picture()
    assert np.abs(sketched - after).mean() < 0.25 * np.abs(before - after).mean()


def test_a_sketch_on_new_ranges_has_the_ticks_that_its_release_draws(visit):
    page = visit("wrong_model?model=two_state&departure=typed&alpha=0.2")
    page.evaluate("""() => {
      window.written = [];
      CanvasRenderingContext2D.prototype.fillText = (text) => written.push(text);
    }""")
    ticks = plot(page, "least_false").locator(".yaxislayer-above text")
    before = ticks.all_text_contents()
    hold(page, "alpha", 0.4)
    expect(ticks.first).to_be_hidden()
    written = page.evaluate("written")
    page.mouse.up()
    expect(ticks.first).to_be_visible()
    after = ticks.all_text_contents()
    assert after != before and written[: len(after)] == after


def test_the_point_and_its_readout_move_without_the_server(visit):
    page = visit("")
    hold(page, "alpha", 0.3)
    expect(page.locator(".mk-held")).to_be_attached()
    page.route("**/frame", lambda route: route.abort())
    page.mouse.move(page.locator(".st-key-alpha").bounding_box()["x"] + 250, 0)
    readout = page.locator(".live-point").first
    page.wait_for_function("document.querySelector('.live-point').innerText.includes('≈')")
    settle(page)
    alpha, box = value(page, "alpha"), readout.bounding_box()
    assert box["x"] + box["width"] / 2 == pytest.approx(pixel(page, alpha, 0.04)[0], abs=1)
    exact = mk.efficiency(KIMURA, [alpha, 0.04, 0.12, 0.14], "PL")[0]
    assert float(readout.inner_text()[1:]) == pytest.approx(exact, abs=0.002)
    covered = """() => [...document.querySelectorAll('.live-point span')].some(readout => {
      const a = readout.getBoundingClientRect();
      return [...document.querySelectorAll('.live-levels span')].some(label => {
        const b = label.getBoundingClientRect();
        return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      });
    })"""
    assert not page.evaluate(covered)
    page.mouse.up()


@pytest.mark.parametrize(
    ("path", "key", "name"),
    [
        ("equicorrelation", "k", "contours"),
        ("own_model", "order", "contours"),
        ("lessons?lesson=longer", "order", "longer"),
        ("wrong_model?model=two_state&view=winners", "n", "winners"),
        ("wrong_model?model=own&departure=typed", "epsilon", "least_false"),
    ],
)
def test_a_held_slider_shows_what_its_release_does(visit, path, key, name):
    page = visit(path)
    answer, frame = page.locator(".answer").first, page.locator(f'.live[data-name="{name}"]')
    figure = "frame => frame.parentElement.live.figure"  # whether it is sketched or drawn in full
    moves = "frame => frame.dataset.draws + frame.querySelector('.live-rule')?.style.left"
    said, address, first = answer.inner_text(), page.url, frame.evaluate(moves)
    hold(page, key, 0.7)
    moved = f"([frame, first]) => ({moves})(frame) !== first"
    page.wait_for_function(moved, arg=[frame.element_handle(), first])
    expect(answer).not_to_have_text(said)
    held = answer.inner_text(), frame.evaluate(figure)
    assert page.url == address
    page.mouse.up()
    expect(page).not_to_have_url(address)
    settle(page)
    assert (answer.inner_text(), frame.evaluate(figure)) == held
    expect(frame.locator("canvas")).to_have_count(0)


def test_a_simulation_waits_for_the_release(visit):
    page = visit("wrong_model?model=two_state")
    page.get_by_text("Simulate").click()
    expect(plot(page, "coverage")).to_be_visible()
    with page.expect_response("**/frame") as reply:
        hold(page, "epsilon", 0.2)
    assert reply.value.status == 204


def test_reset_axes_gives_the_ranges_of_the_figure_that_is_shown(visit):
    page = visit("kimura")
    page.get_by_role("button", name="Estimating a transition").click()
    contours = plot(page, "contours")
    expect(contours.locator(".xtitle")).to_have_text("γ")
    for tool in ("Zoom in", "Reset axes"):
        contours.locator(f"[data-title='{tool}']").click()
    assert contours.evaluate("p => p.layout.xaxis2.range") == [0.001, 0.9]


def test_a_ratio_axis_gives_whole_labels_and_a_phone_opens_on_the_figure(visit):
    page = visit("random_walk?plot=curves&measure=ratio", width=390, height=700)
    curves = plot(page, "curves")
    labels = filter(None, curves.locator(".ytick").all_text_contents())
    ticks = [float(label.replace(",", "")) for label in labels]
    assert ticks == sorted(set(ticks)) and ticks[-1] >= 10
    expect(curves).to_be_in_viewport(ratio=0.8)
    tools, figure = curves.locator(".modebar").bounding_box(), curves.bounding_box()
    assert tools["y"] >= figure["y"] + figure["height"] - 1


def test_scripts_are_packed_only_on_request_and_frames_only_drawn_for_a_visit(server):
    def fetch(name, data=None, **headers):
        request = Request(f"{server}/{FOLDER}/{name}", data, headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return reply.read()

    assert b"plotly.js" in fetch("plotly.js")[:200]
    assert fetch("plotly.js", **{"Accept-Encoding": "gzip, br"}).startswith(b"\x1f\x8b")
    for asked in ({"token": "unknown", "point": {"alpha": [0.1]}}, [], "x" * 20_000):
        with pytest.raises(HTTPError, match=r"400|413"):
            fetch("frame", json.dumps(asked).encode())


def test_the_mark_of_epsilon_follows_its_slider_without_a_redraw(visit):
    page = visit("wrong_model")
    figure = page.locator(".live[data-name=least_false]")
    draws = figure.get_attribute("data-draws")
    hold(page, "epsilon", 0.3)
    expect(page.locator(".answer")).to_contain_text(f"ε = {value(page, 'epsilon'):g} ")
    where = plot(page, "least_false").evaluate(
        "(p, x) => p._fullLayout.xaxis._offset + p._fullLayout.xaxis.d2p(x)", value(page, "epsilon")
    )
    left = figure.locator(".live-rule").first.evaluate("rule => parseFloat(rule.style.left)")
    assert left == pytest.approx(where, abs=1) and figure.get_attribute("data-draws") == draws
    page.mouse.up()
